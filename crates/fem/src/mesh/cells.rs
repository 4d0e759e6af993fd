//! Points and the cells that join them, with each cell's map x(ξ) = Σ xᵢ φᵢ(ξ).
//!
//! Maps are evaluated relative to the cell's first corner, so small cells far from the origin keep their digits.

use super::topology::number_nodes;
use crate::cell::{CellKind, Part, corners_of, is_within};
use crate::element::{Element, MAX_NODES};
use crate::point::{Jacobian, Point, add_scaled, difference, norm, rounding};

/// One part of one cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CellPart {
    pub cell: u32,
    pub part: Part,
}

#[derive(Clone, Debug)]
pub(crate) struct Cells {
    pub element: Element,
    /// The vertices, then any second-order nodes.
    pub points: Vec<Point>,
    pub vertex_count: usize,
    /// The nodes of each cell in turn.
    pub connectivity: Vec<u32>,
}

impl Cells {
    pub fn straight(kind: CellKind, points: Vec<Point>, connectivity: Vec<u32>) -> Self {
        Self { element: Element::new(kind, 1), vertex_count: points.len(), points, connectivity }
    }

    /// Straight cells, mirrored where needed to make each Jacobian determinant positive.
    pub fn oriented(kind: CellKind, points: Vec<Point>, connectivity: Vec<u32>) -> Self {
        let mut cells = Self::straight(kind, points, connectivity);
        let gradients = cells.element.gradient_table(&[kind.centre(kind.whole())]);
        let mirror: &[[usize; 2]] = match kind {
            CellKind::Segment => &[[0, 1]],
            CellKind::Triangle | CellKind::Tetrahedron => &[[1, 2]],
            CellKind::Quadrilateral => &[[1, 3]],
            CellKind::Hexahedron => &[[1, 3], [5, 7]],
        };
        for cell in 0..cells.count() {
            if cells.jacobian(cell, &gradients).determinant() < 0.0 {
                let start = cell * kind.corner_count();
                mirror.iter().for_each(|[a, b]| cells.connectivity.swap(start + a, start + b));
            }
        }
        cells
    }

    /// The same cells with the given order: second-order nodes are dropped, or added where they bend nothing.
    pub fn with_order(&self, order: usize) -> Self {
        let kind = self.kind();
        if order == self.element.order() {
            return self.clone();
        }
        if order == 1 {
            let corners = (0..self.count()).flat_map(|cell| self.corners(cell)).copied().collect();
            return Self::straight(kind, self.points[..self.vertex_count].to_vec(), corners);
        }
        let parts = kind.node_parts();
        let (connectivity, points) = number_nodes(self, parts, |cell, node| self.mean(cell, parts[node]));
        Self { element: Element::new(kind, order), points, vertex_count: self.vertex_count, connectivity }
    }

    pub fn kind(&self) -> CellKind {
        self.element.kind()
    }

    pub fn count(&self) -> usize {
        self.connectivity.len() / self.element.node_count()
    }

    pub fn nodes(&self, cell: usize) -> &[u32] {
        let count = self.element.node_count();
        &self.connectivity[cell * count..][..count]
    }

    pub fn corners(&self, cell: usize) -> &[u32] {
        &self.nodes(cell)[..self.kind().corner_count()]
    }

    pub fn nodes_on(&self, at: CellPart) -> impl Iterator<Item = u32> {
        let nodes = self.nodes(at.cell as usize).iter().zip(self.kind().node_parts());
        nodes.filter(move |(_, part)| is_within(**part, at.part)).map(|(node, _)| *node)
    }

    pub fn point(&self, cell: usize, node: usize) -> &Point {
        &self.points[self.nodes(cell)[node] as usize]
    }

    /// The mean of a part's corners.
    pub fn mean(&self, cell: usize, part: Part) -> Point {
        let origin = self.point(cell, part.trailing_zeros() as usize);
        let sum = corners_of(part).fold([0.0; 3], |sum, corner| {
            add_scaled(&sum, 1.0, &difference(self.point(cell, corner), origin))
        });
        add_scaled(origin, 1.0 / f64::from(part.count_ones()), &sum)
    }

    /// x(ξ) − x(0), given the shape functions' values at ξ.
    pub fn offset(&self, cell: usize, values: &[f64]) -> Point {
        let origin = self.point(cell, 0);
        self.nodes(cell).iter().zip(values).skip(1).fold([0.0; 3], |sum, (&node, &value)| {
            add_scaled(&sum, value, &difference(&self.points[node as usize], origin))
        })
    }

    pub fn offset_at(&self, cell: usize, at: &Point) -> Point {
        let mut values = [0.0; MAX_NODES];
        self.element.values(at, &mut values);
        self.offset(cell, &values)
    }

    /// ∂x/∂ξ, given the shape functions' gradients at ξ.
    pub fn jacobian(&self, cell: usize, gradients: &[Point]) -> Jacobian {
        let origin = self.point(cell, 0);
        let mut columns = [[0.0; 3]; 3];
        for (&node, gradient) in self.nodes(cell).iter().zip(gradients).skip(1) {
            let offset = difference(&self.points[node as usize], origin);
            for (column, &slope) in columns.iter_mut().zip(gradient) {
                *column = add_scaled(column, slope, &offset);
            }
        }
        let dimension = self.kind().dimension();
        columns[dimension..].copy_from_slice(&Jacobian::IDENTITY.0[dimension..]);
        Jacobian(columns)
    }

    pub fn jacobian_at(&self, cell: usize, at: &Point) -> Jacobian {
        let mut gradients = [[0.0; 3]; MAX_NODES];
        self.element.gradients(at, &mut gradients);
        self.jacobian(cell, &gradients)
    }

    /// The Jacobians at the points of a table from [`Element::gradient_table`].
    pub fn jacobians(&self, cell: usize, table: &[Point]) -> impl Iterator<Item = Jacobian> {
        table.chunks_exact(self.element.node_count()).map(move |gradients| self.jacobian(cell, gradients))
    }

    /// The edges from the first corner, which are the Jacobian if the cell is affine.
    pub fn frame(&self, cell: usize) -> Jacobian {
        let nodes = self.nodes(cell);
        let origin = &self.points[nodes[0] as usize];
        let mut frame = Jacobian::IDENTITY;
        for (column, &corner) in frame.0.iter_mut().zip(self.kind().axis_corners()) {
            *column = difference(&self.points[nodes[corner] as usize], origin);
        }
        frame
    }

    /// Whether every node lies, up to rounding, where the cell's frame puts it.
    pub fn is_affine(&self, cell: usize) -> bool {
        if self.element.order() == 1 && self.kind().is_simplex() {
            return true;
        }
        let (origin, frame) = (self.point(cell, 0), self.frame(cell));
        let tolerance = 1e-12 * norm(&frame.0[0]) + rounding(origin);
        self.element.nodes().iter().enumerate().all(|(node, at)| {
            norm(&difference(&difference(self.point(cell, node), origin), &frame.apply(at))) <= tolerance
        })
    }
}
