//! Products and selections of sparse matrices.

use driftwell_fem::Matrix;
use driftwell_lanes::Linear;
use faer::{Mat, MatRef};

/// The matrix with these rows, each a list of distinct columns with their values.
pub(crate) fn from_rows<R: IntoIterator<Item = (u32, f64)>>(
    rows: impl Iterator<Item = R>,
    columns: usize,
) -> Matrix {
    let (mut starts, mut indices, mut values, mut entries) = (vec![0], Vec::new(), Vec::new(), Vec::new());
    for row in rows {
        entries.extend(row);
        entries.sort_unstable_by_key(|entry| entry.0);
        for (index, value) in entries.drain(..) {
            indices.push(index);
            values.push(value);
        }
        starts.push(indices.len());
    }
    Matrix::new((starts.len() - 1, columns), starts, indices, values)
}

/// A row's columns and values.
pub(crate) fn row(matrix: &Matrix, row: usize) -> impl Iterator<Item = (u32, f64)> {
    let range = matrix.indptr().outer_inds_sz(row);
    matrix.indices()[range.clone()].iter().copied().zip(matrix.data()[range].iter().copied())
}

/// The entries of a matrix that `keep` accepts.
pub(crate) fn pruned(matrix: &Matrix, keep: impl Fn(usize, usize, f64) -> bool) -> Matrix {
    let keep = &keep;
    let kept = |at: usize| row(matrix, at).filter(move |&(column, value)| keep(at, column as usize, value));
    from_rows((0..matrix.rows()).map(kept), matrix.cols())
}

/// The matrix with each row multiplied by a factor.
pub(crate) fn scaled_rows(mut matrix: Matrix, factor: impl Fn(usize) -> f64) -> Matrix {
    matrix
        .outer_iterator_mut()
        .enumerate()
        .for_each(|(at, mut row)| row.map_inplace(|value| value * factor(at)));
    matrix
}

pub(crate) fn transposed(matrix: &Matrix) -> Matrix {
    matrix.transpose_view().to_csr()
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

/// A X
pub(crate) fn times(matrix: &Matrix, columns: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(matrix.rows(), columns.ncols());
    Linear::<f64>::sparse(matrix).apply_to_columns(columns, result.as_mut());
    result
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    faer::ColRef::from_slice(a).transpose() * faer::ColRef::from_slice(b)
}

pub(crate) fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The greatest size of any value, and never zero.
pub(crate) fn magnitude<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    Some(values.into_iter().fold(0.0, |most, value| value.abs().max(most)))
        .filter(|&most| most > 0.0)
        .unwrap_or(1.0)
}
