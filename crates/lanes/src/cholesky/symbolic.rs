//! The layout of a factor, which depends on the sparsity pattern alone.

use std::sync::OnceLock;

use super::batched::Schedule;
use super::ordering::{Elimination, neighbours};
use crate::Matrix;

/// Wider panels would no longer stay in the first-level cache with a vector in each entry.
const WIDEST_SUPERNODE: usize = 12;

/// Adjacent columns with one pattern, stored as a row-major panel: the square on the diagonal, whose
/// own diagonal holds reciprocals, and then the rows below.
#[derive(Clone, Copy)]
pub(super) struct Supernode {
    pub first: usize,
    pub width: usize,
    pub below: usize,
    rows_start: usize,
    pub offset: usize,
}

impl Supernode {
    #[inline(always)]
    pub fn entries(&self) -> std::ops::Range<usize> {
        self.offset..self.offset + (self.width + self.below) * self.width
    }
}

/// The order of elimination and the supernodes of a symmetric pattern.
pub struct Symbolic {
    pub(super) order: Vec<usize>,
    position: Vec<usize>,
    pub(super) supernodes: Vec<Supernode>,
    pub(super) supernode_of: Vec<u32>,
    rows: Vec<u32>,
    multiply_adds: f64,
    pub(super) schedule: OnceLock<Schedule>,
}

impl Symbolic {
    /// Analyses a matrix that holds both of its triangles.
    pub fn analyse(matrix: &Matrix) -> Self {
        let elimination = Elimination::cheapest(matrix);
        let multiply_adds = elimination.multiply_adds();
        let Elimination { order, position, parent, below } = elimination;
        let size = order.len();
        let (mut supernodes, mut rows) = (Vec::<Supernode>::new(), Vec::<u32>::new());
        let (mut supernode_of, mut children) = (Vec::with_capacity(size), vec![Vec::new(); size]);
        let (mut first, mut offset, mut pattern) = (0, 0, Vec::new());
        let mut seen_in = vec![usize::MAX; size];
        while first < size {
            let mut last = first;
            while parent[last] == last + 1
                && below[last] == below[last + 1] + 1
                && last + 1 - first < WIDEST_SUPERNODE
            {
                last += 1;
            }
            pattern.clear();
            for column in first..=last {
                let own = neighbours(matrix, order[column]).iter().map(|&other| position[other as usize]);
                let inherited = children[column].iter().flat_map(|&child: &usize| {
                    rows[supernodes[child].rows_start..][..supernodes[child].below]
                        .iter()
                        .map(|&row| row as usize)
                });
                for row in own.chain(inherited) {
                    if row > last && std::mem::replace(&mut seen_in[row], first) != first {
                        pattern.push(row as u32);
                    }
                }
                supernode_of.push(supernodes.len() as u32);
            }
            pattern.sort_unstable();
            if let Some(&parent) = pattern.first() {
                children[parent as usize].push(supernodes.len());
            }
            let node = Supernode {
                first,
                width: last + 1 - first,
                below: pattern.len(),
                rows_start: rows.len(),
                offset,
            };
            rows.extend_from_slice(&pattern);
            supernodes.push(node);
            (first, offset) = (last + 1, node.entries().end);
        }
        Self { order, position, supernodes, supernode_of, rows, multiply_adds, schedule: OnceLock::new() }
    }

    /// The number of unknowns.
    pub fn size(&self) -> usize {
        self.order.len()
    }

    /// Where each unknown of the matrix stands in the order of elimination, which solves use.
    pub fn positions(&self) -> &[usize] {
        &self.position
    }

    /// The number of stored entries of a factor.
    pub fn entries(&self) -> usize {
        self.supernodes.last().map_or(0, |node| node.entries().end)
    }

    /// The multiply-adds of one factorisation.
    pub fn multiply_adds(&self) -> f64 {
        self.multiply_adds
    }

    /// Where a factor stores the entry that joins two positions, which the pattern must hold.
    pub fn slot(&self, a: usize, b: usize) -> usize {
        let (row, column) = (a.max(b), a.min(b));
        let node = &self.supernodes[self.supernode_of[column] as usize];
        node.offset + self.panel_row(node, row) * node.width + column - node.first
    }

    /// The lower triangle of a matrix with this pattern, laid out as a factor.
    pub fn lay_out(&self, matrix: &Matrix) -> Vec<f64> {
        let mut entries = vec![0.0; self.entries()];
        for (&value, (row, column)) in matrix.iter().filter(|(_, (row, column))| row >= column) {
            entries[self.slot(self.position[row as usize], self.position[column as usize])] = value;
        }
        entries
    }

    pub(super) fn panel_row(&self, node: &Supernode, row: usize) -> usize {
        if row < node.first + node.width {
            return row - node.first;
        }
        node.width + self.rows_below(node).binary_search(&(row as u32)).expect("an entry of the pattern")
    }

    #[inline(always)]
    pub(super) fn rows_below(&self, node: &Supernode) -> &[u32] {
        &self.rows[node.rows_start..][..node.below]
    }
}
