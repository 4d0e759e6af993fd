//! Single solves on meshes finer than the one that has a factor, which in 3D could not afford their own.

use std::sync::Arc;

use driftwell_fem::Matrix;
use driftwell_lanes::SharedFactor;

use super::Unsolvable;
use crate::sparse::{difference, dot, product, transposed_product};

const MOST_ITERATIONS: usize = 2000;

struct Level {
    operator: Matrix,
    /// Where each row's diagonal entry is stored.
    diagonal: Vec<usize>,
    /// From the unknowns of the level below.
    prolongation: Matrix,
}

/// Conjugate gradients, preconditioned by a V-cycle that ends at a Cholesky factor.
#[derive(Clone)]
pub(crate) struct Multigrid {
    pub coarsest: Arc<SharedFactor<f64>>,
    levels: Vec<Arc<Level>>,
}

impl Multigrid {
    pub fn new(coarsest: Arc<SharedFactor<f64>>) -> Self {
        Self { coarsest, levels: Vec::new() }
    }

    /// Whether the factor is all there is.
    pub fn is_direct(&self) -> bool {
        self.levels.is_empty()
    }

    /// The same with a finer level on top.
    pub fn refined(&self, operator: Matrix, prolongation: Matrix) -> Self {
        let diagonal = (0..operator.rows())
            .filter_map(|row| operator.nnz_index(row, row))
            .map(|index| index.0)
            .collect();
        let mut refined = self.clone();
        refined.levels.push(Arc::new(Level { operator, diagonal, prolongation }));
        refined
    }

    /// Solves on the finest level, from the solution on the one below if there is any.
    pub fn solve(&self, source: &[f64], guess: Option<Vec<f64>>) -> Result<Vec<f64>, Unsolvable> {
        let Some(Level { operator, .. }) = self.levels.last().map(|level| &**level) else {
            return Ok(self.cycle(0, source));
        };
        let reduction = if guess.is_some() { 1e-5 } else { 1e-6 };
        let mut x = guess.unwrap_or_else(|| vec![0.0; source.len()]);
        let mut residual = difference(source, &product(operator, &x));
        let mut direction = self.cycle(self.levels.len(), &residual);
        let first = dot(&residual, &direction);
        let mut size = first;
        for _ in 0..MOST_ITERATIONS {
            if size.abs() <= reduction * reduction * first.abs() {
                return Ok(x);
            }
            let image = product(operator, &direction);
            let step = size / dot(&direction, &image);
            if !step.is_finite() {
                break;
            }
            x.iter_mut().zip(&direction).for_each(|(x, direction)| *x += step * direction);
            residual.iter_mut().zip(&image).for_each(|(residual, image)| *residual -= step * image);
            let preconditioned = self.cycle(self.levels.len(), &residual);
            let previous = std::mem::replace(&mut size, dot(&residual, &preconditioned));
            direction
                .iter_mut()
                .zip(preconditioned)
                .for_each(|(direction, fresh)| *direction = fresh + size / previous * *direction);
        }
        Err(Unsolvable)
    }

    fn cycle(&self, height: usize, source: &[f64]) -> Vec<f64> {
        let Some(level) = self.levels[..height].last() else {
            let mut x = source.to_vec();
            self.coarsest.solve_in_order(faer::ColMut::from_slice_mut(&mut x).as_mat_mut());
            return x;
        };
        let mut x = vec![0.0; source.len()];
        level.relax(0..source.len(), source, &mut x);
        let residual = difference(source, &product(&level.operator, &x));
        let below = self.cycle(height - 1, &transposed_product(&level.prolongation, &residual));
        x.iter_mut().zip(product(&level.prolongation, &below)).for_each(|(x, correction)| *x += correction);
        level.relax((0..source.len()).rev(), source, &mut x);
        x
    }
}

impl Level {
    /// One Gauss–Seidel sweep.
    fn relax(&self, rows: impl Iterator<Item = usize>, source: &[f64], x: &mut [f64]) {
        let (starts, indices, values) =
            (self.operator.indptr(), self.operator.indices(), self.operator.data());
        for row in rows {
            let range = starts.outer_inds_sz(row);
            let sum: f64 = indices[range.clone()]
                .iter()
                .zip(&values[range])
                .map(|(&column, value)| value * x[column as usize])
                .sum();
            x[row] += (source[row] - sum) / values[self.diagonal[row]];
        }
    }
}
