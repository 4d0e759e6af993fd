//! One factor for all lanes. faer computes it; it is then copied into the layout that lanes solve with.

use std::sync::Arc;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::supernodal::SupernodalLltRef;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{MatMut, Par, Side};
use rayon::prelude::*;

use super::substitution;
use super::symbolic::Symbolic;
use crate::lane::{Lane, Real};
use crate::{Block, Matrix, Width};

/// A matrix had no Cholesky factor.
#[derive(Debug, thiserror::Error)]
#[error("the operator is not positive definite")]
pub struct NotPositiveDefinite;

/// The Cholesky factor of one matrix, applied to a different right-hand side in each lane.
pub struct SharedFactor<T> {
    symbolic: Arc<Symbolic>,
    entries: Vec<T>,
}

impl<T: Real> SharedFactor<T> {
    /// Factorises a matrix that has the pattern which `symbolic` analysed.
    pub fn new(symbolic: Arc<Symbolic>, matrix: &Matrix) -> Result<Self, NotPositiveDefinite> {
        if !matrix.data().iter().all(|value| value.is_finite()) {
            return Err(NotPositiveDefinite);
        }
        let size = symbolic.size();
        if size == 0 {
            return Ok(Self { symbolic, entries: Vec::new() });
        }
        let starts = matrix.proper_indptr();
        let indices: Vec<_> = matrix.indices().iter().map(|&index| index as usize).collect();
        let pattern = SymbolicSparseColMatRef::new_checked(size, size, &starts, None, &indices);
        let order =
            SymmetricOrdering::Custom(PermRef::new_checked(&symbolic.order, symbolic.positions(), size));
        let parameters = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            ..Default::default()
        };
        let layout =
            factorize_symbolic_cholesky(pattern, Side::Lower, order, parameters).expect("a factor that fits");
        let mut values = vec![0.0; layout.len_val()];
        // One thread, so that the sums do not depend on how many there are.
        let mut scratch =
            MemBuffer::new(layout.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()));
        let (matrix, stack) = (SparseColMatRef::new(pattern, matrix.data()), MemStack::new(&mut scratch));
        layout
            .factorize_numeric_llt(
                &mut values,
                matrix,
                Side::Lower,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .map_err(|_| NotPositiveDefinite)?;
        let entries = match layout.raw() {
            SymbolicCholeskyRaw::Supernodal(layout) => {
                relay(&symbolic, SupernodalLltRef::new(layout, &values))
            }
            // faer keeps a diagonal matrix simplicial whatever it is asked.
            SymbolicCholeskyRaw::Simplicial(_) => {
                values.iter().map(|value| T::from_f64(value.recip())).collect()
            }
        };
        Ok(Self { symbolic, entries })
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    /// ln det A
    pub fn log_determinant(&self) -> f64 {
        let reciprocal = |column: usize| self.entries[self.symbolic.slot(column, column)].into();
        -2.0 * (0..self.symbolic.size()).map(|column| f64::ln(reciprocal(column))).sum::<f64>()
    }

    /// x ← A⁻¹ x, in the order of elimination.
    pub fn solve(&self, x: &mut Block<T>) {
        crate::Interrupt::check();
        #[inline(always)]
        fn kernel<L: Lane>(factor: &SharedFactor<L::Real>, x: &mut Block<L::Real>) {
            substitution::solve(
                &factor.symbolic,
                &factor.entries,
                x.lanes_mut::<L>(),
                #[inline(always)]
                |entry| L::splat(entry),
            );
        }
        dispatch!(T, x.width(), kernel(self, x))
    }

    /// The same factor in another precision.
    pub fn converted<U: Real>(&self) -> SharedFactor<U> {
        let entries = self.entries.iter().map(|&entry| U::from_f64(entry.into())).collect();
        SharedFactor { symbolic: self.symbolic.clone(), entries }
    }

    /// X ← A⁻¹ X, in the order of elimination, with the columns spread over lanes and threads.
    pub fn solve_in_order(&self, x: MatMut<'_, f64>) {
        let width = Width::fitting::<T>(x.ncols());
        x.par_col_chunks_mut(width.lanes::<T>()).for_each(|columns| {
            let mut block = Block::<T>::zeros(columns.nrows(), width);
            block.load(columns.as_ref());
            self.solve(&mut block);
            block.store(columns);
        });
    }

    /// X ← A⁻¹ X, in the matrix's own numbering, with the columns spread over lanes and threads.
    pub fn solve_columns(&self, x: MatMut<'_, f64>) {
        let (width, positions) = (Width::fitting::<T>(x.ncols()), self.symbolic.positions());
        x.par_col_chunks_mut(width.lanes::<T>()).for_each(|mut columns| {
            let mut block = Block::<T>::zeros(positions.len(), width);
            for (row, &position) in columns.as_ref().row_iter().zip(positions) {
                block
                    .row_mut(position)
                    .iter_mut()
                    .zip(row.iter())
                    .for_each(|(to, &from)| *to = T::from_f64(from));
            }
            self.solve(&mut block);
            for (row, &position) in columns.as_mut().row_iter_mut().zip(positions) {
                row.iter_mut().zip(block.row(position)).for_each(|(to, &from)| *to = from.into());
            }
        });
    }
}

/// Copies faer's factor, whose supernodes are wider and hold some zeros, into our panels.
fn relay<T: Real>(symbolic: &Symbolic, factor: SupernodalLltRef<'_, usize, f64>) -> Vec<T> {
    let mut entries = vec![T::zeroed(); symbolic.entries()];
    let mut source_row = vec![0; symbolic.size()];
    for source in (0..factor.symbolic().n_supernodes()).map(|index| factor.supernode(index)) {
        let (values, start) = (source.val(), source.start());
        let end = start + values.ncols();
        for (local, row) in (start..end).chain(source.pattern().iter().copied()).enumerate() {
            source_row[row] = local;
        }
        let mut first = start;
        while first < end {
            let node = &symbolic.supernodes[symbolic.supernode_of[first] as usize];
            let last = end.min(node.first + node.width);
            let rows = (node.first..node.first + node.width)
                .chain(symbolic.rows_below(node).iter().map(|&row| row as usize));
            for (row, target) in rows.zip(entries[node.entries()].chunks_exact_mut(node.width)) {
                for column in first..last.min(row + 1) {
                    let value = values[(source_row[row], column - start)];
                    target[column - node.first] =
                        T::from_f64(if row == column { value.recip() } else { value });
                }
            }
            first = last;
        }
    }
    entries
}
