//! Sparse symmetric matrices with one pattern and other entries in each lane.

use crate::Block;
use crate::lane::{Lane, Real};

/// The pattern. A block of entries holds the diagonal, and then the entries below it row by row.
pub struct Symmetric {
    starts: Vec<usize>,
    columns: Vec<u32>,
}

impl Symmetric {
    /// From the columns that each row couples with. Those from the diagonal on are ignored.
    pub fn new<R: Iterator<Item = u32>>(rows: impl Iterator<Item = R>) -> Self {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for (row, others) in rows.enumerate() {
            columns.extend(others.filter(|&column| (column as usize) < row));
            columns[starts[row]..].sort_unstable();
            starts.push(columns.len());
        }
        Self { starts, columns }
    }

    /// The number of rows.
    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    /// The length of a block of entries.
    pub fn entries(&self) -> usize {
        self.size() + self.columns.len()
    }

    /// Where the entry that joins two rows is held, which the pattern must have.
    pub fn slot(&self, a: usize, b: usize) -> usize {
        if a == b {
            return a;
        }
        let (start, end) = (self.starts[a.max(b)], self.starts[a.max(b) + 1]);
        let found = self.columns[start..end].binary_search(&(a.min(b) as u32));
        self.size() + start + found.expect("an entry of the pattern")
    }

    /// The row and the column of each entry.
    pub fn positions(&self) -> impl Iterator<Item = [usize; 2]> {
        let below = self.starts.windows(2).enumerate().flat_map(|(row, range)| {
            self.columns[range[0]..range[1]].iter().map(move |&column| [row, column as usize])
        });
        (0..self.size()).map(|row| [row, row]).chain(below)
    }

    /// y ← y + A x
    pub fn add_product<T: Real>(&self, entries: &Block<T>, x: &Block<T>, y: &mut Block<T>) {
        #[inline(always)]
        fn kernel<L: Lane>(pattern: &Symmetric, entries: &[L], x: &[L], y: &mut [L]) {
            let (diagonal, below) = entries.split_at(pattern.size());
            for (row, (range, &own)) in pattern.starts.windows(2).zip(diagonal).enumerate() {
                let (value, range) = (x[row], range[0]..range[1]);
                let mut sum = own.mul_add(value, y[row]);
                for (&column, &entry) in pattern.columns[range.clone()].iter().zip(&below[range]) {
                    sum = entry.mul_add(x[column as usize], sum);
                    y[column as usize] = entry.mul_add(value, y[column as usize]);
                }
                y[row] = sum;
            }
        }
        if self.columns.is_empty() {
            return y.add_product(entries, x);
        }
        dispatch!(T, x.width(), kernel(self, entries.lanes(), x.lanes(), y.lanes_mut()))
    }

    /// Adds the derivative of pᵀ A u in each entry.
    pub fn add_slopes<T: Real>(&self, p: &Block<T>, u: &Block<T>, slopes: &mut Block<T>) {
        #[inline(always)]
        fn kernel<L: Lane>(pattern: &Symmetric, p: &[L], u: &[L], slopes: &mut [L]) {
            let below = &mut slopes[pattern.size()..];
            for (range, (&own_p, &own_u)) in pattern.starts.windows(2).zip(p.iter().zip(u)) {
                let range = range[0]..range[1];
                for (&column, slope) in pattern.columns[range.clone()].iter().zip(&mut below[range]) {
                    *slope = own_p.mul_add(u[column as usize], own_u.mul_add(p[column as usize], *slope));
                }
            }
        }
        slopes.add_product(p, u);
        if !self.columns.is_empty() {
            dispatch!(T, p.width(), kernel(self, p.lanes(), u.lanes(), slopes.lanes_mut()))
        }
    }
}
