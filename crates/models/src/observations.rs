//! Noisy point values of the state, and the sums through which a step sees them.

use driftwell_fem::{Location, Locator, MAX_NODES, Matrix, Point, Space};
use rayon::prelude::*;

/// Values at points of the domain.
pub struct Observations {
    /// Where.
    pub points: Vec<Point>,
    /// What.
    pub values: Vec<f64>,
    /// The sd of each, where they differ.
    pub sds: Option<Vec<f64>>,
}

impl Observations {
    /// 1/sd² of a row, or 1.
    pub fn weight(&self, row: usize) -> f64 {
        self.sds.as_ref().map_or(1.0, |sds| sds[row].powi(-2))
    }

    /// The nodal values at each point, given where the points lie.
    pub(crate) fn predictions(space: &Space, locations: &[Location], nodal: &[f64]) -> Vec<f64> {
        locations.par_iter().with_min_len(1 << 14).map(|location| space.value(location, nodal)).collect()
    }

    /// Bᵀ W r at every node and rᵀ W r, for the residual r of a state.
    pub(crate) fn residual_sums(
        &self,
        space: &Space,
        locations: &[Location],
        state: &[f64],
    ) -> (Vec<f64>, f64) {
        let (element, mut shapes) = (space.element(), [0.0; MAX_NODES]);
        let (mut at_nodes, mut squares) = (vec![0.0; space.node_count()], 0.0);
        for (row, location) in locations.iter().enumerate() {
            element.values(&location.reference, &mut shapes[..element.node_count()]);
            let nodes =
                || space.cell_nodes(location.cell as usize).iter().map(|&node| node as usize).zip(shapes);
            let residual = self.values[row] - nodes().map(|(node, shape)| shape * state[node]).sum::<f64>();
            let weighted = self.weight(row) * residual;
            nodes().for_each(|(node, shape)| at_nodes[node] += shape * weighted);
            squares += weighted * residual;
        }
        (at_nodes, squares)
    }

    /// Bᵀ W B over all nodes, without the entries that no observation touches.
    pub(crate) fn gram(&self, space: &Space, locations: &[Location]) -> Matrix {
        let mut starts = vec![0; space.mesh().cell_count() + 1];
        locations.iter().for_each(|location| starts[location.cell as usize + 1] += 1);
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        let (mut by_cell, mut next) = (vec![0u32; locations.len()], starts.clone());
        for (row, location) in locations.iter().enumerate() {
            by_cell[next[location.cell as usize]] = row as u32;
            next[location.cell as usize] += 1;
        }
        let (element, mut shapes) = (space.element(), vec![0.0; space.element().node_count()]);
        let gram = space.assemble(|cell, local| {
            for &row in &by_cell[starts[cell]..starts[cell + 1]] {
                element.values(&locations[row as usize].reference, &mut shapes);
                let weight = self.weight(row as usize);
                for (entries, left) in local.chunks_exact_mut(shapes.len()).zip(&shapes) {
                    entries
                        .iter_mut()
                        .zip(&shapes)
                        .for_each(|(entry, right)| *entry += weight * left * right);
                }
            }
        });
        crate::elliptic::pruned(&gram, |_, _, value| value != 0.0)
    }
}

/// The nearest place on a mesh to each point.
pub(crate) fn locate(space: &Space, points: &[Point]) -> Vec<Location> {
    Locator::new(space.mesh().clone()).locate_all(points)
}
