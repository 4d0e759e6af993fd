//! Continuous piecewise polynomials on a mesh.

mod assembly;
mod boundary;
mod sparse;

pub use assembly::Quadrature;
pub use boundary::BoundaryRule;
pub use sparse::{Matrix, Pattern, submatrix};

use std::sync::{Arc, OnceLock};

use crate::element::{Element, MAX_NODES};
use crate::locator::Location;
use crate::mesh::{Cells, Mesh, boundary_facets};
use crate::point::Point;

/// The Lagrange space of one order. Its first nodes are the mesh's vertices, in the mesh's order.
#[derive(Clone, Debug)]
pub struct Space {
    mesh: Arc<Mesh>,
    /// The nodes. Geometry always comes from the mesh, which may be of the other order.
    cells: Cells,
    is_boundary: OnceLock<Vec<bool>>,
    pattern: OnceLock<Pattern>,
}

impl Space {
    /// The space of order 1 or 2. Both follow a curved mesh's geometry.
    ///
    /// # Panics
    /// If the order is not 1 or 2.
    pub fn new(mesh: Arc<Mesh>, order: usize) -> Self {
        Self {
            cells: mesh.cells.with_order(order),
            mesh,
            is_boundary: OnceLock::new(),
            pattern: OnceLock::new(),
        }
    }

    /// The mesh.
    pub fn mesh(&self) -> &Arc<Mesh> {
        &self.mesh
    }

    /// The element on every cell.
    pub fn element(&self) -> Element {
        self.cells.element
    }

    /// The number of nodes, with those on the boundary.
    pub fn node_count(&self) -> usize {
        self.cells.points.len()
    }

    /// The position of each node.
    pub fn points(&self) -> &[Point] {
        &self.cells.points
    }

    /// A cell's nodes, in the element's order.
    pub fn cell_nodes(&self, cell: usize) -> &[u32] {
        self.cells.nodes(cell)
    }

    /// The nodes of each cell in turn.
    pub fn connectivity(&self) -> &[u32] {
        &self.cells.connectivity
    }

    /// For each node, whether it lies on a facet that only one cell has.
    pub fn is_boundary(&self) -> &[bool] {
        self.is_boundary.get_or_init(|| {
            let mut is_boundary = vec![false; self.node_count()];
            for facet in boundary_facets(&self.cells) {
                self.cells.nodes_on(facet).for_each(|node| is_boundary[node as usize] = true);
            }
            is_boundary
        })
    }

    /// The nodes on the members of `mesh.groups()[group]`, ascending.
    pub fn group_nodes(&self, group: usize) -> Vec<u32> {
        let group = &self.mesh.groups()[group];
        let mut nodes: Vec<u32> = group.parts.iter().flat_map(|&part| self.cells.nodes_on(part)).collect();
        nodes.extend(group.cells.iter().flat_map(|&cell| self.cell_nodes(cell as usize)));
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// The pairs of nodes that share a cell. Built on first use.
    pub fn pattern(&self) -> &Pattern {
        self.pattern.get_or_init(|| Pattern::new(&self.cells))
    }

    /// The value at a location of the function with the given values at the nodes.
    pub fn value(&self, location: &Location, nodal: &[f64]) -> f64 {
        let mut values = [0.0; MAX_NODES];
        self.element().values(&location.reference, &mut values);
        self.cell_nodes(location.cell as usize)
            .iter()
            .zip(&values)
            .map(|(&node, value)| nodal[node as usize] * value)
            .sum()
    }

    /// The matrix that takes nodal values to values at the locations.
    /// Every row has one entry for each node of its cell, even where that entry is 0.
    pub fn interpolation(&self, locations: &[Location]) -> Matrix {
        let count = self.element().node_count();
        let mut columns = Vec::with_capacity(locations.len() * count);
        let mut data = Vec::with_capacity(locations.len() * count);
        let (mut values, mut sorted) = ([0.0; MAX_NODES], [(0, 0); MAX_NODES]);
        for location in locations {
            self.element().values(&location.reference, &mut values);
            for &(node, index) in self.ascending_nodes(location.cell as usize, &mut sorted) {
                columns.push(node);
                data.push(values[index as usize]);
            }
        }
        let row_starts = (0..=locations.len()).map(|row| row * count).collect();
        Matrix::new((locations.len(), self.node_count()), row_starts, columns, data)
    }

    /// A cell's nodes in ascending order, each with its index in the element.
    fn ascending_nodes<'a>(&self, cell: usize, sorted: &'a mut [(u32, u32); MAX_NODES]) -> &'a [(u32, u32)] {
        let nodes = self.cell_nodes(cell);
        // For so few nodes, counting the smaller ones has no branch to mispredict and beats sorting.
        for (index, &node) in nodes.iter().enumerate() {
            sorted[nodes.iter().filter(|&&other| other < node).count()] = (node, index as u32);
        }
        &sorted[..nodes.len()]
    }
}
