//! Symmetric banded matrices, and their Cholesky factors.

use std::cell::RefCell;
use std::ops::Range;

use driftwell_lanes::{Pack, vectorised};
use faer::{ColMut, MatMut};
use serde::{Deserialize, Serialize};

/// A symmetric matrix that is zero beyond `width` places from its diagonal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    width: usize,
    /// For each row, the diagonal and then the entries to its left, the nearest first.
    entries: Vec<f64>,
}

/// The lower triangle L of a [`Band`] L Lᵀ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Factor(Band);

impl Band {
    /// From the entry at each row and column of the lower triangle.
    pub fn from_fn(rows: usize, width: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let at = |row: usize, gap: usize| row.checked_sub(gap).map_or(0.0, |column| entry(row, column));
        Self {
            width,
            entries: (0..rows * (width + 1)).map(|k| at(k / (width + 1), k % (width + 1))).collect(),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        self.entries.len() / (self.width + 1)
    }

    fn place(&self, row: usize, column: usize) -> usize {
        row * (self.width + 1) + row - column
    }

    /// An entry within the band, in either triangle.
    pub fn at(&self, row: usize, column: usize) -> f64 {
        self.entries[self.place(row.max(column), row.min(column))]
    }

    fn before(&self, row: usize) -> Range<usize> {
        row.saturating_sub(self.width)..row
    }

    fn after(&self, row: usize) -> Range<usize> {
        row + 1..self.rows().min(row + 1 + self.width)
    }

    /// A part on the diagonal, with each entry changed by a function of its row, its column and itself.
    pub(crate) fn mapped(&self, rows: Range<usize>, change: impl Fn(usize, usize, f64) -> f64) -> Self {
        Self::from_fn(rows.len(), self.width, |i, j| change(i, j, self.at(rows.start + i, rows.start + j)))
    }

    /// One entry of the product with a vector.
    pub(crate) fn row_times(&self, row: usize, vector: &[f64]) -> f64 {
        (self.before(row).start..self.after(row).end)
            .map(|column| self.at(row, column) * vector[column])
            .sum()
    }

    /// Nothing unless it is positive definite.
    pub(crate) fn factor(mut self) -> Option<Factor> {
        for row in 0..self.rows() {
            for column in self.before(row).start..=row {
                let known = (self.before(row).start..column).map(|k| self.at(row, k) * self.at(column, k));
                let (rest, place) = (self.at(row, column) - known.sum::<f64>(), self.place(row, column));
                self.entries[place] =
                    if column == row { rest.sqrt() } else { rest / self.at(column, column) };
            }
        }
        let is_definite = (0..self.rows()).all(|row| self.at(row, row).is_normal());
        is_definite.then_some(Factor(self))
    }
}

thread_local! {
    static PACKS: RefCell<Vec<Pack>> = const { RefCell::new(Vec::new()) };
}

/// Changes eight columns at a time, since a solve of one alone is a chain of dependent steps.
fn in_packs(mut columns: MatMut<'_, f64>, change: impl Fn(&mut [Pack])) {
    PACKS.with_borrow_mut(|packs| {
        packs.resize(columns.nrows(), Pack::ZERO);
        for first in (0..columns.ncols()).step_by(Pack::LANES) {
            let count = Pack::LANES.min(columns.ncols() - first);
            let part = columns.as_mut().subcols_mut(first, count);
            Pack::load(packs, part.as_ref());
            change(packs);
            Pack::store(packs, part);
        }
    });
}

impl Factor {
    /// X ← L⁻¹ X
    pub fn solve(&self, columns: MatMut<'_, f64>) {
        let Band { width, entries } = &self.0;
        in_packs(columns, |x| {
            vectorised(
                #[inline(always)]
                || {
                    for (row, entries) in entries.chunks_exact(width + 1).enumerate() {
                        let (mut rest, reach) = (x[row], row.min(*width));
                        for (&known, &entry) in
                            x[row - reach..row].iter().zip(entries[1..=reach].iter().rev())
                        {
                            rest -= known * entry;
                        }
                        x[row] = rest * entries[0].recip();
                    }
                },
            )
        });
    }

    /// X ← L⁻ᵀ X
    pub fn solve_transposed(&self, columns: MatMut<'_, f64>) {
        let Band { width, entries } = &self.0;
        in_packs(columns, |x| {
            vectorised(
                #[inline(always)]
                || {
                    for (row, entries) in entries.chunks_exact(width + 1).enumerate().rev() {
                        let solved = x[row] * entries[0].recip();
                        x[row] = solved;
                        for (rest, &entry) in x[..row].iter_mut().rev().zip(&entries[1..]) {
                            *rest -= solved * entry;
                        }
                    }
                },
            )
        });
    }

    /// x ← L x
    pub fn apply(&self, mut x: ColMut<'_, f64>) {
        for row in (0..self.0.rows()).rev() {
            x[row] = (self.0.before(row).start..=row).map(|k| self.0.at(row, k) * x[k]).sum();
        }
    }

    /// x ← Lᵀ x
    pub fn apply_transposed(&self, mut x: ColMut<'_, f64>) {
        for row in 0..self.0.rows() {
            x[row] = (row..self.0.after(row).end).map(|k| self.0.at(k, row) * x[k]).sum();
        }
    }

    /// L Lᵀ
    pub fn product(&self) -> Band {
        let band = &self.0;
        Band::from_fn(band.rows(), band.width, |row, column| {
            (band.before(row).start..=column).map(|k| band.at(row, k) * band.at(column, k)).sum()
        })
    }

    /// The diagonal of (L Lᵀ)⁻¹, by Takahashi's recurrence, which needs the inverse only within the band.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let (factor, mut inverse) = (&self.0, self.0.clone());
        for row in (0..factor.rows()).rev() {
            let pivot = factor.at(row, row);
            for column in (row..factor.after(row).end).rev() {
                let known: f64 = factor.after(row).map(|k| factor.at(k, row) * inverse.at(k, column)).sum();
                inverse.entries[factor.place(column, row)] =
                    (f64::from(column == row) / pivot - known) / pivot;
            }
        }
        (0..factor.rows()).map(|row| inverse.at(row, row)).collect()
    }

    /// The factor of S L Lᵀ S, and of a unit diagonal for any further scales.
    pub fn scaled(&self, scales: &[f64]) -> Self {
        Self(Band::from_fn(scales.len(), self.0.width, |row, column| match row < self.0.rows() {
            true => scales[row] * self.0.at(row, column),
            false => f64::from(row == column),
        }))
    }
}
