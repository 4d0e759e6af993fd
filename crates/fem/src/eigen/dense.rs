//! Dense eigenproblems, on one thread so that rounding does not depend on the number of threads.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Col, Mat, MatRef, Par};

use super::EigenError;
use crate::space::Matrix;

/// The eigenvalues, descending, and the eigenvectors of a symmetric matrix given by its lower triangle.
pub(super) fn decompose(matrix: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>), EigenError> {
    let size = matrix.nrows();
    // The solver has absolute thresholds, and the entries may be in any unit.
    let scale = matrix.norm_max().max(f64::MIN_POSITIVE);
    let scaled = Mat::from_fn(size, size, |i, j| -matrix[(i.max(j), i.min(j))] / scale);
    let (mut values, mut vectors) = (Col::<f64>::zeros(size), Mat::zeros(size, size));
    let scratch =
        self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    self_adjoint_evd(
        scaled.as_ref(),
        values.as_diagonal_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| EigenError::NotConverged)?;
    Ok((values.iter().map(|value| -value * scale).collect(), vectors))
}

/// With A = L Lᵀ, the eigenvectors y of L⁻¹ M L⁻ᵀ give those of A v = λ M v as v = L⁻ᵀ y.
pub(super) fn lowest(shifted: &Matrix, mass: &Matrix, count: usize) -> Result<Mat<f64>, EigenError> {
    let (mut factor, mut reduced) = (to_dense(shifted), to_dense(mass));
    let mut buffer =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(mass.rows(), Par::Seq, Default::default()));
    cholesky_in_place(
        factor.as_mut(),
        Default::default(),
        Par::Seq,
        MemStack::new(&mut buffer),
        Default::default(),
    )
    .map_err(|_| EigenError::Singular)?;
    solve_lower_triangular_in_place(factor.as_ref(), reduced.as_mut(), Par::Seq);
    solve_lower_triangular_in_place(factor.as_ref(), reduced.as_mut().transpose_mut(), Par::Seq);
    let mut vectors = decompose(reduced.as_ref())?.1.subcols(0, count).to_owned();
    solve_upper_triangular_in_place(factor.transpose(), vectors.as_mut(), Par::Seq);
    Ok(vectors)
}

fn to_dense(matrix: &Matrix) -> Mat<f64> {
    let mut dense = Mat::zeros(matrix.rows(), matrix.cols());
    for (&value, (row, column)) in matrix {
        dense[(row as usize, column as usize)] = value;
    }
    dense
}
