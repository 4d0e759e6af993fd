//! Fill-reducing orderings: minimum degree, or nested dissection where that is cheaper.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;

use crate::Matrix;

pub(super) const ROOT: usize = usize::MAX;

/// An order of elimination, with the tree and the column counts of its factor.
pub(super) struct Elimination {
    /// The unknown that is eliminated at each position.
    pub order: Vec<usize>,
    /// The inverse of `order`.
    pub position: Vec<usize>,
    pub parent: Vec<usize>,
    /// Entries below the diagonal in each column.
    pub below: Vec<usize>,
}

impl Elimination {
    /// The cheaper of the two orderings, postordered so that supernodes are contiguous.
    pub fn cheapest(matrix: &Matrix) -> Self {
        let mut best = Self::of(matrix, minimum_degree(matrix));
        if let Some(dissected) = nested_dissection(matrix).map(|order| Self::of(matrix, order))
            && dissected.multiply_adds() < best.multiply_adds()
        {
            best = dissected;
        }
        best.postordered()
    }

    pub fn multiply_adds(&self) -> f64 {
        self.below.iter().map(|&count| (count * (count + 3)) as f64 / 2.0).sum()
    }

    /// Row i of the factor is the union of the tree's paths from row i of the matrix up to i.
    fn of(matrix: &Matrix, order: Vec<usize>) -> Self {
        let (size, position) = (order.len(), inverse(&order));
        let (mut parent, mut below, mut seen_in) = (vec![ROOT; size], vec![0; size], vec![ROOT; size]);
        for (row, &unknown) in order.iter().enumerate() {
            for &neighbour in neighbours(matrix, unknown) {
                let mut column = position[neighbour as usize];
                while column < row && seen_in[column] != row {
                    seen_in[column] = row;
                    below[column] += 1;
                    parent[column] = parent[column].min(row);
                    column = parent[column];
                }
            }
        }
        Self { order, position, parent, below }
    }

    fn postordered(self) -> Self {
        let size = self.order.len();
        let mut descendants = vec![1; size];
        for column in (0..size).filter(|&column| self.parent[column] != ROOT) {
            descendants[self.parent[column]] += descendants[column];
        }
        // Each subtree takes the last free stretch of its parent's range.
        let (mut moved, mut free_end, mut forest_end) = (vec![0; size], vec![0; size], size);
        for column in (0..size).rev() {
            let end = free_end.get_mut(self.parent[column]).unwrap_or(&mut forest_end);
            moved[column] = *end - 1;
            *end -= descendants[column];
            free_end[column] = moved[column];
        }
        let source = inverse(&moved);
        let order: Vec<_> = source.iter().map(|&column| self.order[column]).collect();
        Self {
            position: inverse(&order),
            order,
            parent: source
                .iter()
                .map(|&column| moved.get(self.parent[column]).copied().unwrap_or(ROOT))
                .collect(),
            below: source.iter().map(|&column| self.below[column]).collect(),
        }
    }
}

pub(super) fn neighbours(matrix: &Matrix, row: usize) -> &[u32] {
    &matrix.indices()[matrix.indptr().outer_inds_sz(row)]
}

fn inverse(permutation: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().enumerate().for_each(|(index, &image)| inverse[image] = index);
    inverse
}

fn minimum_degree(matrix: &Matrix) -> Vec<usize> {
    let size = matrix.rows();
    let (starts, indices) = (matrix.proper_indptr(), matrix.indices().iter().map(|&index| index as usize));
    let indices: Vec<_> = indices.collect();
    let pattern = SymbolicSparseColMatRef::new_checked(size, size, &starts, None, &indices);
    let (mut order, mut position) = (vec![0; size], vec![0; size]);
    let mut scratch = MemBuffer::new(amd::order_scratch::<usize>(size, indices.len()));
    amd::order(&mut order, &mut position, pattern, amd::Control::default(), MemStack::new(&mut scratch))
        .expect("the scratch space was sized for this pattern");
    order
}

fn nested_dissection(matrix: &Matrix) -> Option<Vec<usize>> {
    let starts: Vec<_> =
        matrix.proper_indptr().iter().map(|&start| i32::try_from(start).ok()).collect::<Option<_>>()?;
    let pattern =
        feral_metis::CscPattern::new(matrix.rows(), &starts, bytemuck::cast_slice(matrix.indices()))?;
    Some(feral_metis::metis_order(&pattern).ok()?.into_iter().map(|index| index as usize).collect())
}
