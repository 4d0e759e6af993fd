//! What a sampler needs of a density.

use faer::{MatMut, MatRef};
use rayon::prelude::*;

use crate::Gaussian;

/// A log density, up to a constant, on unconstrained vectors.
pub trait Target: Sync {
    /// The diagonal or banded Gaussian factor of the density. The rest is its likelihood.
    fn prior(&self) -> &Gaussian;

    /// Working memory for evaluating up to `chains` positions at a time.
    fn evaluator(&self, chains: usize) -> Box<dyn Evaluator + '_>;

    /// What an evaluation costs.
    fn cost(&self) -> Cost;

    /// What it costs to store and diagnose a draw, where that rivals a gradient.
    fn recording_cost(&self) -> f64 {
        0.0
    }

    /// Fixed approximations of this density, from the cheapest at level 0 to the closest.
    fn approximation(&self, _level: usize) -> Option<&dyn Target> {
        None
    }
}

/// Evaluates a density for several chains at once.
pub trait Evaluator: Send {
    /// One column, and one density, for each chain. A density that is not finite marks a failure of that
    /// chain alone, and no column's result depends on the others.
    fn evaluate(
        &mut self,
        positions: MatRef<'_, f64>,
        densities: &mut [f64],
        gradients: Option<MatMut<'_, f64>>,
    );
}

/// Work per chain in units of about a nanosecond. It is counted, never timed, so that choices repeat.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// For the density alone.
    pub density: f64,
    /// For the density with its gradient.
    pub gradient: f64,
}

/// The density at any number of positions, spread over threads.
pub fn evaluate(target: &dyn Target, positions: MatRef<'_, f64>) -> Vec<f64> {
    let share = positions.ncols().div_ceil(rayon::current_num_threads()).next_multiple_of(8);
    let mut densities = vec![0.0; positions.ncols()];
    densities.par_chunks_mut(share).zip(positions.par_col_chunks(share)).for_each(
        |(densities, positions)| {
            target.evaluator(densities.len()).evaluate(positions, densities, None);
        },
    );
    densities
}
