//! A different factor in each lane, by one right-looking supernodal algorithm.

use std::sync::Arc;

use super::substitution;
use super::symbolic::Symbolic;
use crate::lane::{Lane, Real};
use crate::{Block, Width};

/// What one supernode subtracts from a later one.
struct Update {
    target_offset: usize,
    target_width: usize,
    /// The first of the source's lower rows that takes part.
    skipped: usize,
    /// How many of its rows are columns of the target.
    columns: usize,
}

/// Every update in order, with the row of the target's panel for each row of the source.
pub(super) struct Schedule {
    updates_of: Vec<u32>,
    updates: Vec<Update>,
    target_rows: Vec<u32>,
}

impl Schedule {
    fn new(symbolic: &Symbolic) -> Self {
        let mut schedule = Self { updates_of: Vec::new(), updates: Vec::new(), target_rows: Vec::new() };
        for node in &symbolic.supernodes {
            let rows = symbolic.rows_below(node);
            let (mut skipped, before) = (0, schedule.updates.len());
            while skipped < rows.len() {
                let target = &symbolic.supernodes[symbolic.supernode_of[rows[skipped] as usize] as usize];
                let columns =
                    rows[skipped..].partition_point(|&row| (row as usize) < target.first + target.width);
                let target_rows =
                    rows[skipped..].iter().map(|&row| symbolic.panel_row(target, row as usize) as u32);
                schedule.target_rows.extend(target_rows);
                schedule.updates.push(Update {
                    target_offset: target.offset,
                    target_width: target.width,
                    skipped,
                    columns,
                });
                skipped += columns;
            }
            schedule.updates_of.push((schedule.updates.len() - before) as u32);
        }
        schedule
    }
}

/// The Cholesky factor of a different matrix in each lane. A matrix that is not positive definite
/// leaves values that are not finite in its own lane only.
pub struct LaneFactor<T> {
    symbolic: Arc<Symbolic>,
    entries: Block<T>,
}

impl<T: Real> LaneFactor<T> {
    /// Room for the factors.
    pub fn new(symbolic: Arc<Symbolic>, width: Width) -> Self {
        Self { entries: Block::zeros(symbolic.entries() + 1, width), symbolic }
    }

    /// The matrices to factorise, at the rows that [`Symbolic::slot`] gives. One spare row at the end
    /// takes whatever an assembly wants to discard.
    pub fn entries_mut(&mut self) -> &mut Block<T> {
        &mut self.entries
    }

    /// Replaces the matrices by their factors.
    pub fn factorise(&mut self) {
        let schedule = self.symbolic.schedule.get_or_init(|| Schedule::new(&self.symbolic));
        dispatch!(T, self.entries.width(), factorise(&self.symbolic, schedule, self.entries.lanes_mut()))
    }

    /// x ← A⁻¹ x, in the order of elimination.
    pub fn solve(&self, x: &mut Block<T>) {
        #[inline(always)]
        fn kernel<L: Lane>(factor: &LaneFactor<L::Real>, x: &mut Block<L::Real>) {
            substitution::solve(&factor.symbolic, factor.entries.lanes::<L>(), x.lanes_mut::<L>(), |entry| {
                entry
            });
        }
        dispatch!(T, x.width(), kernel(self, x))
    }
}

#[inline(always)]
fn factorise<L: Lane>(symbolic: &Symbolic, schedule: &Schedule, entries: &mut [L]) {
    let (mut updates, mut target_rows) = (schedule.updates.iter(), &schedule.target_rows[..]);
    for (node, &count) in symbolic.supernodes.iter().zip(&schedule.updates_of) {
        let (width, end) = (node.width, node.entries().end);
        let (panel, later) = entries[node.offset..].split_at_mut(end - node.offset);
        let (square, lower) = panel.split_at_mut(width * width);
        factorise_square(square, width);
        let mut row = 0;
        while row + 4 <= node.below {
            divide_rows::<L, 4>(square, width, &mut lower[row * width..]);
            row += 4;
        }
        for row in row..node.below {
            divide_rows::<L, 1>(square, width, &mut lower[row * width..]);
        }
        for update in updates.by_ref().take(count as usize) {
            let rows;
            (rows, target_rows) = target_rows.split_at(node.below - update.skipped);
            let source =
                Source { panel: &lower[update.skipped * width..], width, rows, stride: update.target_width };
            let target = &mut later[update.target_offset - end..];
            let mut column = 0;
            while column < update.columns {
                column += match update.columns - column {
                    1 => subtract_columns::<L, 1>(&source, column, target),
                    2 | 4 => subtract_columns::<L, 2>(&source, column, target),
                    _ => subtract_columns::<L, 3>(&source, column, target),
                };
            }
        }
    }
}

/// Lᵢⱼ = (Aᵢⱼ − Σₖ Lᵢₖ Lⱼₖ)/Lⱼⱼ, keeping 1/Lⱼⱼ on the diagonal.
#[inline(always)]
fn factorise_square<L: Lane>(square: &mut [L], width: usize) {
    for j in 0..width {
        let mut reciprocal = L::zeroed();
        for i in j..width {
            let mut value = square[i * width + j];
            for (&a, &b) in square[i * width..][..j].iter().zip(&square[j * width..][..j]) {
                value = value.sub_product(a, b);
            }
            if i == j {
                reciprocal = L::constant(1.0).div(value.sqrt());
            }
            square[i * width + j] = if i == j { reciprocal } else { value.mul(reciprocal) };
        }
    }
}

/// The same equation for `R` rows beneath the square, together so that their latencies overlap.
#[inline(always)]
fn divide_rows<L: Lane, const R: usize>(square: &[L], width: usize, rows: &mut [L]) {
    let rows = &mut rows[..R * width];
    for j in 0..width {
        let pivot_row = &square[j * width..][..=j];
        let mut values = [L::zeroed(); R];
        for (r, value) in values.iter_mut().enumerate() {
            let row = &rows[r * width..][..=j];
            *value = row[j];
            for k in 0..j {
                *value = value.sub_product(row[k], pivot_row[k]);
            }
        }
        for (r, value) in values.iter().enumerate() {
            rows[r * width + j] = value.mul(pivot_row[j]);
        }
    }
}

struct Source<'a, L> {
    panel: &'a [L],
    width: usize,
    /// The target's row for each row of `panel`; the first few are also its columns.
    rows: &'a [u32],
    stride: usize,
}

/// Updates `C` columns of the target from `column` down, and returns `C`.
#[inline(always)]
fn subtract_columns<L: Lane, const C: usize>(
    source: &Source<'_, L>,
    column: usize,
    target: &mut [L],
) -> usize {
    let mut row = column;
    while !L::PAIRED && row + 4 <= source.rows.len() {
        subtract_tile::<L, 4, C>(source, row, column, target);
        row += 4;
    }
    while row + 2 <= source.rows.len() {
        subtract_tile::<L, 2, C>(source, row, column, target);
        row += 2;
    }
    if row < source.rows.len() {
        subtract_tile::<L, 1, C>(source, row, column, target);
    }
    C
}

/// Tᵢⱼ −= Σₖ Lᵢₖ Lⱼₖ on a tile that is held in registers.
#[inline(always)]
#[allow(unsafe_code, clippy::needless_range_loop)]
fn subtract_tile<L: Lane, const R: usize, const C: usize>(
    source: &Source<'_, L>,
    row: usize,
    column: usize,
    target: &mut [L],
) {
    let width = source.width;
    // SAFETY: the callers keep the tile within `source.rows`, which has one entry for each row of the
    // panel, and `Schedule::new` took those entries from the target's own pattern. Checking each index
    // here would cost more than the arithmetic on the narrow supernodes that most of a 2D factor has.
    unsafe {
        let (left, right) =
            (source.panel.as_ptr().add(row * width), source.panel.as_ptr().add(column * width));
        let mut sums = [[L::zeroed(); C]; R];
        for k in 0..width {
            let mut factors = [L::zeroed(); C];
            for c in 0..C {
                factors[c] = *right.add(c * width + k);
            }
            for r in 0..R {
                let value = *left.add(r * width + k);
                for c in 0..C {
                    sums[r][c] = value.mul_add(factors[c], sums[r][c]);
                }
            }
        }
        for r in 0..R {
            let start = *source.rows.get_unchecked(row + r) as usize * source.stride;
            for c in 0..C {
                let at = start + *source.rows.get_unchecked(column + c) as usize;
                debug_assert!(at < target.len());
                let entry = target.get_unchecked_mut(at);
                *entry = entry.sub(sums[r][c]);
            }
        }
    }
}
