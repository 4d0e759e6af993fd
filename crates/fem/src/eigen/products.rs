//! Products with tall matrices. Threads take fixed runs of rows, so the sums never depend on their number.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::space::Matrix;

/// The number of vectors that advance together.
pub(super) const BLOCK: usize = 16;

const ROWS: usize = 1024;

/// A X, for at most [`BLOCK`] columns.
pub(super) fn sparse(matrix: &Matrix, x: MatRef<f64>) -> Mat<f64> {
    // By rows, each entry of the matrix is read once and meets one short vector.
    let mut rows = vec![[0.0; BLOCK]; x.nrows()];
    rows.par_chunks_mut(ROWS).zip(x.par_row_chunks(ROWS)).for_each(|(rows, x)| {
        for (lane, column) in x.col_iter().enumerate() {
            rows.iter_mut().zip(column.iter()).for_each(|(row, value)| row[lane] = *value);
        }
    });
    let mut product = Mat::zeros(x.nrows(), x.ncols());
    product.as_mut().par_row_chunks_mut(ROWS).enumerate().for_each(|(chunk, product)| {
        let row_sum = |row: usize| {
            let range = matrix.indptr().outer_inds_sz(chunk * ROWS + row);
            let mut sum = [0.0; BLOCK];
            for (&column, value) in matrix.indices()[range.clone()].iter().zip(&matrix.data()[range]) {
                let x = &rows[column as usize];
                sum = std::array::from_fn(|lane| sum[lane] + value * x[lane]);
            }
            sum
        };
        let sums: Vec<_> = (0..product.nrows()).map(row_sum).collect();
        for (lane, column) in product.col_iter_mut().enumerate() {
            column.iter_mut().zip(&sums).for_each(|(value, sum)| *value = sum[lane]);
        }
    });
    product
}

/// A B, on one thread.
pub(super) fn small(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(a.nrows(), b.ncols());
    matmul(&mut product, Accum::Replace, a, b, 1.0, Par::Seq);
    product
}

/// Aᵀ B
pub(super) fn inner(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let chunks = a.par_row_chunks(ROWS).zip(b.par_row_chunks(ROWS));
    let terms: Vec<_> = chunks.map(|(a, b)| small(a.transpose(), b)).collect();
    terms.iter().fold(Mat::zeros(a.ncols(), b.ncols()), |sum, term| sum + term)
}

/// X ← X − A C
pub(super) fn subtract(x: MatMut<f64>, a: MatRef<f64>, c: MatRef<f64>) {
    let chunks = x.par_row_chunks_mut(ROWS).zip(a.par_row_chunks(ROWS));
    chunks.for_each(|(x, a)| matmul(x, Accum::Add, a, c, -1.0, Par::Seq));
}

/// Overwrites the first columns of X with X C.
pub(super) fn combine(x: MatMut<f64>, c: MatRef<f64>) {
    x.par_row_chunks_mut(ROWS).for_each(|x| {
        let product = small(x.as_ref(), c);
        x.subcols_mut(0, c.ncols()).copy_from(product);
    });
}
