//! Single solves on meshes finer than the one that has a factor, which in 3D could not afford their own.

use std::sync::Arc;

use driftwell_fem::{Matrix, Space};
use driftwell_lanes::{Block, SharedFactor, Width};

use super::{Scheme, Unknowns, Unsolvable, dot, product, transposed_product};
use crate::observations::locate;

const MOST_ITERATIONS: usize = 2000;

struct Level {
    operator: Matrix,
    /// Where each row's diagonal entry is stored.
    diagonal: Vec<usize>,
    /// From the unknowns of the level below.
    prolongation: Matrix,
}

/// Conjugate gradients, preconditioned by a V-cycle that ends at a Cholesky factor.
pub(crate) struct Multigrid {
    coarsest: Arc<SharedFactor<f64>>,
    levels: Vec<Level>,
}

impl Multigrid {
    pub fn new(coarsest: Arc<SharedFactor<f64>>) -> Self {
        Self { coarsest, levels: Vec::new() }
    }

    /// Adds a finer level above `below`, and gives its state, starting from the state there.
    pub fn refine(
        &mut self,
        (space, unknowns, state): (&Space, &Unknowns, &[f64]),
        scheme: &Scheme,
        operator: &Matrix,
        lift: Vec<f64>,
    ) -> Result<Vec<f64>, Unsolvable> {
        let points: Vec<_> =
            scheme.interior.nodes.iter().map(|&node| scheme.space.points()[node as usize]).collect();
        let interpolation = space.interpolation(&locate(space, &points));
        let (operator, source) = scheme.interior.system(operator, &lift);
        let diagonal =
            (0..points.len()).filter_map(|row| operator.nnz_index(row, row)).map(|index| index.0).collect();
        self.levels.push(Level {
            operator,
            diagonal,
            prolongation: unknowns.columns_of(&interpolation, 0..points.len()),
        });
        Ok(scheme.interior.extend(self.solve(&source, product(&interpolation, state), 1e-5)?, lift))
    }

    /// Solves on the finest level, until the error of `guess` has shrunk by `reduction`.
    pub fn solve(&self, source: &[f64], guess: Vec<f64>, reduction: f64) -> Result<Vec<f64>, Unsolvable> {
        let operator = &self.levels[self.levels.len() - 1].operator;
        let mut x = guess;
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
            let mut block = Block::zeros(source.len(), Width::Narrow);
            block.assign_rows(source);
            self.coarsest.solve(&mut block);
            return block.column(0).collect();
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

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}
