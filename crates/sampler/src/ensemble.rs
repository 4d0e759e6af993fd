//! All chains of a run, moved together with one tuning.

use std::sync::Arc;

use faer::Mat;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::kernel::Batch;
use crate::whitened::{Frame, Whitened};
use crate::{Gaussian, Kernel, Report, Streams, Target};

/// Everything that is frozen while draws are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The Gaussian that whitens the target.
    pub reference: Gaussian,
    /// The step.
    pub kernel: Kernel,
    /// The level of the target's approximation whose gradient moves the chains, if any.
    pub approximation: Option<usize>,
    /// The step that users give and see, for a unit step of the kernel.
    pub time_unit: f64,
}

impl Tuning {
    /// A kernel that follows the target itself.
    pub fn new(reference: Gaussian, kernel: Kernel) -> Self {
        Self { reference, kernel, approximation: None, time_unit: 1.0 }
    }

    /// The step as users know it.
    pub fn step(&self) -> f64 {
        self.time_unit * self.kernel.step()
    }

    /// The target whose gradient moves the chains.
    pub fn steering<'a>(&self, target: &'a dyn Target) -> &'a dyn Target {
        self.approximation.and_then(|level| target.approximation(level)).unwrap_or(target)
    }

    /// The work of one iteration of one chain, in the units of [`crate::Cost`].
    pub fn cost(&self, target: &dyn Target) -> f64 {
        match &self.kernel {
            Kernel::Hamiltonian(kernel) => {
                let judging = if self.approximation.is_some() { target.cost().density } else { 0.0 };
                target.recording_cost()
                    + judging
                    + kernel.mean_steps() * self.steering(target).cost().gradient
            }
            Kernel::Theta(kernel) => {
                kernel.blocks.len() as f64
                    * if kernel.uses_gradient { target.cost().gradient } else { target.cost().density }
            }
            Kernel::Langevin(_) => self.steering(target).cost().gradient,
        }
    }
}

/// Where the chains stand. With a [`Tuning`] and the [`Streams`], it fixes all later draws.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chains {
    /// The number of chains.
    pub count: usize,
    /// The next iteration, which keys its random numbers.
    pub iteration: u64,
    /// Gradients taken so far by all chains, counting a step without one as one.
    pub gradients: u64,
    /// Whitened points, chain after chain.
    points: Vec<f64>,
}

impl Chains {
    /// Chains that start at these columns.
    pub fn at(positions: faer::MatRef<'_, f64>, tuning: &Tuning) -> Self {
        Self::new(&tuning.reference.whiten(positions), 1, 0)
    }

    pub(crate) fn new(points: &Mat<f64>, iteration: u64, gradients: u64) -> Self {
        let values = points.col_iter().flat_map(|point| point.iter().copied()).collect();
        Self { count: points.ncols(), iteration, gradients, points: values }
    }

    pub(crate) fn points(&self) -> faer::MatRef<'_, f64> {
        faer::MatRef::from_column_major_slice(&self.points, self.points.len() / self.count, self.count)
    }

    /// The state of each chain.
    pub fn positions(&self, tuning: &Tuning) -> Mat<f64> {
        tuning.reference.colour(self.points())
    }
}

/// Kept draws, chain after chain.
pub struct Trace {
    /// One column for each draw.
    pub positions: Mat<f64>,
    /// One for each draw.
    pub reports: Vec<Report>,
}

/// Chains in batches, one batch to a thread.
pub struct Ensemble<'a> {
    pub(crate) kernel: Kernel,
    pub(crate) batches: Vec<Batch<'a>>,
    time_unit: f64,
    iteration: u64,
    gradients: u64,
}

impl<'a> Ensemble<'a> {
    /// Readies the chains to go on from where they stand.
    pub fn new(target: &'a dyn Target, tuning: &Tuning, streams: Streams, chains: &Chains) -> Self {
        let frame = Frame::new(&tuning.reference);
        let approximation = tuning.approximation.map(|_| tuning.steering(target));
        // Single precision fills eight lanes of the narrowest register, and double precision four.
        let least = if approximation.is_some() { 8 } else { 4 };
        let share = chains.count.div_ceil(rayon::current_num_threads()).next_multiple_of(least);
        let batches = (chains.points().par_col_chunks(share).enumerate())
            .map(|(index, points)| {
                let whiten = |target| Whitened::new(target, Arc::clone(&frame), points.ncols());
                Batch::new(whiten(target), approximation.map(whiten), streams, index * share, points)
            })
            .collect();
        Self {
            kernel: tuning.kernel.clone(),
            batches,
            time_unit: tuning.time_unit,
            iteration: chains.iteration,
            gradients: chains.gradients,
        }
    }

    /// Where the chains stand now.
    pub fn chains(&self) -> Chains {
        Chains::new(&self.gather(|batch| &batch.current.points), self.iteration, self.gradients)
    }

    pub(crate) fn gather(&self, part: impl for<'b> Fn(&'b Batch<'a>) -> &'b Mat<f64>) -> Mat<f64> {
        let columns: Vec<_> = self.batches.iter().flat_map(|batch| part(batch).col_iter()).collect();
        Mat::from_fn(columns[0].nrows(), columns.len(), |k, chain| columns[chain][k])
    }

    /// Takes `draws × thin` steps of every chain, and keeps each `thin`-th.
    pub fn advance(&mut self, draws: usize, thin: usize) -> Trace {
        let (dimension, share) = self.batches[0].current.points.shape();
        let columns = draws * self.batches.iter().map(|batch| batch.reports.len()).sum::<usize>();
        let mut trace =
            Trace { positions: Mat::zeros(dimension, columns), reports: vec![Report::default(); columns] };
        let (kernel, start, time_unit) = (&self.kernel, self.iteration, self.time_unit);
        let parts = trace
            .positions
            .par_col_chunks_mut(share * draws)
            .zip(trace.reports.par_chunks_mut(share * draws));
        self.batches.par_iter_mut().zip(parts).for_each(|(batch, (mut positions, reports))| {
            // Gathered apart from the trace, whose ends share a cache line with other threads' parts.
            let mut gathered = vec![Report::default(); batch.reports.len()];
            for index in 0..draws * thin {
                kernel.advance(batch, start + index as u64);
                let drawn =
                    if matches!(kernel, Kernel::Langevin(_)) { &batch.proposal } else { &batch.current };
                for (chain, (latest, kept)) in batch.reports.iter().zip(&mut gathered).enumerate() {
                    *kept = Report {
                        acceptance: kept.acceptance + latest.acceptance / thin as f64,
                        step: time_unit * latest.step,
                        steps: kept.steps.saturating_add(latest.steps),
                        diverged: kept.diverged || latest.diverged,
                        outside: kept.outside + latest.outside / thin as f64,
                        ..*latest
                    };
                    if (index + 1) % thin == 0 {
                        let column = chain * draws + index / thin;
                        reports[column] = std::mem::take(kept);
                        positions.as_mut().col_mut(column).copy_from(drawn.points.col(chain));
                    }
                }
            }
            batch.exact.colour(positions);
        });
        self.iteration += (draws * thin) as u64;
        self.gradients += trace.reports.iter().map(|report| u64::from(report.steps)).sum::<u64>();
        trace
    }
}
