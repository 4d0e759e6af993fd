//! A conforming mesh of one kind of cell.

mod cells;
mod check;
mod random;
mod refine;
mod topology;

pub(crate) use cells::{CellPart, Cells};
pub(crate) use topology::{boundary_facets, cells_around};

use crate::builder::Embedding;
use crate::cell::{CellKind, corners_of};
use crate::element::Element;
use crate::point::{self, Point, add_scaled, distance, with_length};
use crate::rule::Rule;

/// A named set of cells, or of faces, edges or vertices.
#[derive(Clone, Debug)]
pub struct Group {
    /// The name by which a problem refers to it.
    pub name: String,
    /// The dimension of its members.
    pub dimension: usize,
    pub(crate) cells: Vec<u32>,
    /// The members, if their dimension is below the mesh's.
    pub(crate) parts: Vec<CellPart>,
}

impl Group {
    pub(crate) fn new(name: &str, dimension: usize, parts: Vec<CellPart>) -> Self {
        Self { name: name.to_owned(), dimension, cells: Vec::new(), parts }
    }

    /// The group's cells, ascending. Empty if its dimension is not the mesh's.
    pub fn cells(&self) -> &[u32] {
        &self.cells
    }
}

/// A mesh of one kind of cell, straight or with quadratic geometry. Every cell is positively oriented.
#[derive(Clone, Debug)]
pub struct Mesh {
    pub(crate) cells: Cells,
    pub(crate) affine: Vec<bool>,
    pub(crate) groups: Vec<Group>,
    pub(crate) embedding: Option<Embedding>,
    measures: Vec<f64>,
    bounds: [Point; 2],
    /// The radius of the sphere about the origin that the first group stands for.
    sphere: Option<f64>,
}

impl Mesh {
    pub(crate) fn new(cells: Cells, groups: Vec<Group>) -> Self {
        let kind = cells.kind();
        let affine: Vec<bool> = (0..cells.count()).map(|cell| cells.is_affine(cell)).collect();
        // The determinant is a polynomial that this rule integrates exactly.
        let rule = Rule::gauss(Element::new(kind, cells.element.order()));
        let gradients = cells.element.gradient_table(&rule.points);
        let measure = |cell: usize| match affine[cell] {
            true => cells.frame(cell).determinant() * kind.measure(),
            false => {
                cells.jacobians(cell, &gradients).zip(&rule.weights).map(|(j, w)| j.determinant() * w).sum()
            }
        };
        let measures = (0..cells.count()).map(measure).collect();
        let bounds = point::bounds(cells.points.iter().copied());
        Self { cells, affine, groups, embedding: None, measures, bounds, sphere: None }
    }

    /// A mesh whose first group is moved onto a sphere about the origin, now and after each refinement.
    pub(crate) fn on_sphere(mut cells: Cells, groups: Vec<Group>, radius: f64) -> Self {
        let nodes: Vec<u32> = groups[0].parts.iter().flat_map(|&facet| cells.nodes_on(facet)).collect();
        for node in nodes {
            cells.points[node as usize] = with_length(&cells.points[node as usize], radius);
        }
        Self { sphere: Some(radius), ..Self::new(cells, groups) }
    }

    /// 1, 2 or 3.
    pub fn dimension(&self) -> usize {
        self.kind().dimension()
    }

    /// The kind of every cell.
    pub fn kind(&self) -> CellKind {
        self.cells.kind()
    }

    /// The number of cells.
    pub fn cell_count(&self) -> usize {
        self.measures.len()
    }

    /// The number of distinct corners.
    pub fn vertex_count(&self) -> usize {
        self.cells.vertex_count
    }

    /// The length, area or volume, with curvature.
    pub fn measure(&self) -> f64 {
        self.measures.iter().sum()
    }

    /// The lowest and the highest corner of the box around the nodes.
    pub fn bounds(&self) -> [Point; 2] {
        self.bounds
    }

    /// A typical edge length: each cell's mean, weighted by the cell's measure, so that the many tiny
    /// cells of a graded mesh do not hide its coarse part.
    pub fn spacing(&self) -> f64 {
        let edges = self.kind().parts_of_dimension(1);
        let ends: Vec<usize> = edges.iter().flat_map(|&edge| corners_of(edge)).collect();
        let lengths = |cell| -> f64 {
            let end = |index: usize| self.cells.point(cell, ends[index]);
            (0..edges.len()).map(|edge| distance(end(2 * edge), end(2 * edge + 1))).sum()
        };
        let total: f64 =
            self.measures.iter().enumerate().map(|(cell, measure)| measure * lengths(cell)).sum();
        total / (self.measure() * edges.len() as f64)
    }

    /// The point of a cell that has the given reference coordinates.
    pub fn position(&self, cell: usize, reference: &Point) -> Point {
        add_scaled(self.cells.point(cell, 0), 1.0, &self.offset(cell, reference))
    }

    /// The position relative to the cell's first corner.
    pub(crate) fn offset(&self, cell: usize, reference: &Point) -> Point {
        match self.affine[cell] {
            true => self.cells.frame(cell).apply(reference),
            false => self.cells.offset_at(cell, reference),
        }
    }

    /// The named groups, in the order in which they were declared.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Where the mesh's file placed it, if that was not the plane z = 0 or the x axis.
    pub fn embedding(&self) -> Option<&Embedding> {
        self.embedding.as_ref()
    }
}
