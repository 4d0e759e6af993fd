//! The order in which a solver holds the nodes.

use driftwell_fem::Matrix;
use driftwell_lanes::Symbolic;

use crate::sparse::{from_rows, row};

/// The free nodes, and after them those at which the state is given.
pub(crate) struct Unknowns {
    /// The node in each place.
    pub nodes: Vec<u32>,
    /// The place of each node.
    pub of_node: Vec<u32>,
    /// The number of free nodes.
    pub free: usize,
}

impl Unknowns {
    pub fn in_node_order(is_fixed: &[bool]) -> Self {
        let (fixed, mut nodes): (Vec<_>, Vec<_>) =
            (0..is_fixed.len() as u32).partition(|&node| is_fixed[node as usize]);
        let free = nodes.len();
        nodes.extend(fixed);
        Self::new(nodes, free)
    }

    fn new(nodes: Vec<u32>, free: usize) -> Self {
        let mut of_node = vec![0; nodes.len()];
        nodes.iter().enumerate().for_each(|(place, &node)| of_node[node as usize] = place as u32);
        Self { nodes, of_node, free }
    }

    /// The same with the free nodes in the order of elimination.
    pub fn reordered(&self, symbolic: &Symbolic) -> Self {
        let mut nodes = self.nodes.clone();
        self.nodes.iter().zip(symbolic.positions()).for_each(|(&node, &position)| nodes[position] = node);
        Self::new(nodes, self.free)
    }

    pub fn free_nodes(&self) -> &[u32] {
        &self.nodes[..self.free]
    }

    /// Nodal values in this order.
    pub fn arrange(&self, nodal: &[f64]) -> Vec<f64> {
        self.nodes.iter().map(|&node| nodal[node as usize]).collect()
    }

    /// Those of the free nodes alone.
    pub fn restrict(&self, nodal: &[f64]) -> Vec<f64> {
        self.free_nodes().iter().map(|&node| nodal[node as usize]).collect()
    }

    /// `nodal` with values in this order added, of all nodes or of the first few.
    pub fn extend(&self, values: impl IntoIterator<Item = f64>, mut nodal: Vec<f64>) -> Vec<f64> {
        self.nodes.iter().zip(values).for_each(|(&node, value)| nodal[node as usize] += value);
        nodal
    }

    /// A matrix whose columns are nodes, with the columns of the first `places` of this order and no zeros.
    pub fn columns_of(&self, matrix: &Matrix, places: usize) -> Matrix {
        self.selection(matrix, 0..matrix.rows(), places)
    }

    /// A matrix over the nodes, with its rows and columns in this order.
    pub fn arrange_matrix(&self, matrix: &Matrix) -> Matrix {
        self.selection(matrix, self.nodes.iter().map(|&node| node as usize), self.nodes.len())
    }

    fn selection(&self, matrix: &Matrix, rows: impl Iterator<Item = usize>, places: usize) -> Matrix {
        let placed = |at: usize| {
            let entries = row(matrix, at).map(|(node, value)| (self.of_node[node as usize], value));
            entries.filter(move |&(place, value)| (place as usize) < places && value != 0.0)
        };
        from_rows(rows.map(placed), places)
    }
}
