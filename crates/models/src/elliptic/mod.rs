//! The operator −Δ/2 + f: its discretisation, its solvers, and its misfit and adjoint in lanes.

mod cost;
mod increment;
mod multigrid;
mod scheme;
mod workspace;

use std::sync::Arc;

use driftwell_fem::{Matrix, Point, Space};

pub use cost::Solver;
pub(crate) use increment::{Correction, Increment, Misfit};
pub(crate) use multigrid::Multigrid;
pub(crate) use scheme::{Kernels, Scheme, Unknowns};

/// The equation has no solution that can be computed for this coefficient.
#[derive(Debug, thiserror::Error)]
#[error("the equation cannot be solved: its operator is not positive definite, or the coefficient overflows")]
pub struct Unsolvable;

impl From<driftwell_lanes::NotPositiveDefinite> for Unsolvable {
    fn from(_: driftwell_lanes::NotPositiveDefinite) -> Self {
        Self
    }
}

/// A function of position.
type Function = Arc<dyn Fn(&Point) -> f64 + Send + Sync>;

/// The state's values on the boundary.
#[derive(Clone)]
pub struct Dirichlet {
    /// Each function with the index of the mesh's group on which it holds, or none for the whole boundary.
    /// Where groups meet, the later one holds.
    pub parts: Vec<(Option<usize>, Function)>,
}

impl Dirichlet {
    /// The values at boundary nodes, NaN where none is given, and zero inside.
    pub fn lift(&self, space: &Space) -> Vec<f64> {
        let on_boundary = space.is_boundary();
        let mut values: Vec<_> = on_boundary.iter().map(|&on| if on { f64::NAN } else { 0.0 }).collect();
        for (group, function) in &self.parts {
            let nodes = group
                .map_or_else(|| (0..space.node_count() as u32).collect(), |group| space.group_nodes(group));
            for node in nodes.into_iter().map(|node| node as usize).filter(|&node| on_boundary[node]) {
                values[node] = function(&space.points()[node]);
            }
        }
        values
    }
}

/// The entries of a matrix that `keep` accepts.
pub(crate) fn pruned(matrix: &Matrix, keep: impl Fn(usize, usize, f64) -> bool) -> Matrix {
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for (row, entries) in matrix.outer_iterator().enumerate() {
        for (column, &value) in entries.iter().filter(|&(column, &value)| keep(row, column, value)) {
            indices.push(column as u32);
            values.push(value);
        }
        starts.push(indices.len());
    }
    Matrix::new(matrix.shape(), starts, indices, values)
}

/// A x
pub(crate) fn product(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    matrix
        .outer_iterator()
        .map(|row| row.iter().map(|(column, value)| value * vector[column]).sum())
        .collect()
}

/// Aᵀ x
pub(crate) fn transposed_product(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    let mut result = vec![0.0; matrix.cols()];
    sprs::prod::mul_acc_mat_vec_csc(matrix.transpose_view(), vector, &mut result[..]);
    result
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    faer::ColRef::from_slice(a).transpose() * faer::ColRef::from_slice(b)
}
