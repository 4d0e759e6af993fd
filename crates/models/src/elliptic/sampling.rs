//! B, which takes a nodal function to some points, without storing it: there may be ten million of them.

use driftwell_fem::{Location, Locator, MAX_NODES, Matrix, Point, Space};
use rayon::prelude::*;

use crate::sparse::pruned;

/// The nearest place on a mesh to each point.
pub(crate) fn locate(space: &Space, points: &[Point]) -> Vec<Location> {
    Locator::new(space.mesh().clone()).locate_all(points)
}

/// B u
pub(crate) fn sample(space: &Space, locations: &[Location], nodal: &[f64]) -> Vec<f64> {
    locations.par_iter().with_min_len(1 << 14).map(|location| space.value(location, nodal)).collect()
}

/// Bᵀ v
pub(crate) fn spread(space: &Space, locations: &[Location], values: &[f64]) -> Vec<f64> {
    let (mut nodal, mut shapes) = (vec![0.0; space.node_count()], [0.0; MAX_NODES]);
    for (location, value) in locations.iter().zip(values) {
        space.element().values(&location.reference, &mut shapes);
        let nodes = space.cell_nodes(location.cell as usize).iter().zip(&shapes);
        nodes.for_each(|(&node, shape)| nodal[node as usize] += shape * value);
    }
    nodal
}

/// Bᵀ W B on the space's pattern.
pub(crate) fn weighted_square(space: &Space, locations: &[Location], weights: &[f64]) -> Matrix {
    let mut starts = vec![0; space.mesh().cell_count() + 1];
    locations.iter().for_each(|location| starts[location.cell as usize + 1] += 1);
    (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
    let (mut by_cell, mut next) = (vec![0u32; locations.len()], starts.clone());
    for (row, location) in locations.iter().enumerate() {
        by_cell[next[location.cell as usize]] = row as u32;
        next[location.cell as usize] += 1;
    }
    let (element, mut shapes) = (space.element(), vec![0.0; space.element().node_count()]);
    space.assemble(|cell, local| {
        for &row in &by_cell[starts[cell]..starts[cell + 1]] {
            element.values(&locations[row as usize].reference, &mut shapes);
            let weight = weights[row as usize];
            for (entries, left) in local.chunks_exact_mut(shapes.len()).zip(&shapes) {
                entries.iter_mut().zip(&shapes).for_each(|(entry, right)| *entry += weight * left * right);
            }
        }
    })
}

/// B as a matrix, without its zeros.
pub(crate) fn interpolation(space: &Space, locations: &[Location]) -> Matrix {
    pruned(&space.interpolation(locations), |_, _, value| value.abs() > 1e-14)
}
