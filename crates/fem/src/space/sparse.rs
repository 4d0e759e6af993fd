//! Sparse matrices over the nodes of a space.

use crate::mesh::{Cells, cells_around};

/// A sparse matrix. All that this crate makes are stored by rows, with sorted columns.
pub type Matrix = sprs::CsMatI<f64, u32, usize>;

/// The entries that a space's matrices store: both triangles, by rows, with sorted columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// Where each row begins in `columns`, and then where the last one ends.
    pub row_starts: Vec<usize>,
    /// The column of each entry.
    pub columns: Vec<u32>,
}

impl Pattern {
    pub(super) fn new(cells: &Cells) -> Self {
        let (around, node_count) = (cells_around(cells), cells.points.len());
        let (mut row_starts, mut columns) = (vec![0], Vec::new());
        let mut last_row = vec![usize::MAX; node_count];
        for row in 0..node_count {
            for &node in around.get(row).iter().flat_map(|&cell| cells.nodes(cell as usize)) {
                if std::mem::replace(&mut last_row[node as usize], row) != row {
                    columns.push(node);
                }
            }
            columns[row_starts[row]..].sort_unstable();
            row_starts.push(columns.len());
        }
        Self { row_starts, columns }
    }
}

/// The rows and columns `keep`, which ascend, of a square matrix.
pub fn submatrix(matrix: &Matrix, keep: &[u32]) -> Matrix {
    assert!(matrix.is_csr(), "the matrix is stored by rows");
    let mut renumbered = vec![None; matrix.cols()];
    for (new, &old) in keep.iter().enumerate() {
        renumbered[old as usize] = Some(new as u32);
    }
    let (mut row_starts, mut columns, mut data) = (vec![0], Vec::new(), Vec::new());
    for &row in keep {
        let range = matrix.indptr().outer_inds_sz(row as usize);
        for (&column, &value) in matrix.indices()[range.clone()].iter().zip(&matrix.data()[range]) {
            if let Some(column) = renumbered[column as usize] {
                columns.push(column);
                data.push(value);
            }
        }
        row_starts.push(columns.len());
    }
    Matrix::new((keep.len(), keep.len()), row_starts, columns, data)
}
