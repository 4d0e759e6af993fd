//! The ϑ-method family of proposals, from the random walk to pCN and the Langevin algorithms.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Batch, Report, State, squared_length};
use crate::{Band, Gaussian, Kernel, Tuning};

/// The covariance A that shapes a proposal's steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preconditioner {
    /// The identity.
    None,
    /// The prior's.
    Prior,
    /// The Laplace approximation's, which then also takes the prior's place as the reference Gaussian.
    #[default]
    Laplace,
}

/// For π ∝ exp(−Φ − ⟨x, Qx⟩/2): (I + ϑΔt AQ) y = (I − (1 − ϑ)Δt AQ) x − Δt β A∇Φ(x) + √(2Δt A) ξ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proposal {
    /// ϑ, from explicit at 0 to implicit at 1.
    pub implicitness: f64,
    /// Whether Q is the precision of the reference Gaussian, or 0.
    pub uses_reference: bool,
    /// Whether β is 1 or 0.
    pub uses_gradient: bool,
    /// Whether there is an accept step.
    pub is_adjusted: bool,
    /// The runs of coordinates that move in turn.
    pub blocks: usize,
}

impl Proposal {
    /// The Metropolis-adjusted Langevin algorithm.
    pub const MALA: Self =
        Self { implicitness: 0.0, uses_reference: true, uses_gradient: true, is_adjusted: true, blocks: 1 };
    /// The preconditioned Crank–Nicolson method.
    pub const PCN: Self = Self { implicitness: 0.5, uses_gradient: false, ..Self::MALA };
    /// Random-walk Metropolis.
    pub const RANDOM_WALK: Self = Self { uses_reference: false, uses_gradient: false, ..Self::MALA };

    /// Its kernel at one Δt for all blocks.
    pub fn tuning(
        self,
        preconditioner: Preconditioner,
        prior: &Gaussian,
        laplace: &Gaussian,
        step: f64,
    ) -> Tuning {
        let (reference, pull, time_unit) = match preconditioner {
            Preconditioner::Laplace => (laplace.clone(), Pull::Identity, 1.0),
            Preconditioner::Prior => (prior.clone(), Pull::Identity, 1.0),
            // In units of the prior's widest coordinate, so that the slowest takes a time of about one.
            Preconditioner::None => {
                let (unit, all) = (prior.scales.iter().copied().fold(0.0, f64::max), 0..prior.dimension());
                let precision = prior.banded_precision().mapped(all, |_, _, entry| entry * unit * unit);
                (Gaussian::isotropic(prior.mean.clone(), unit), Pull::Banded(precision), unit * unit)
            }
        };
        let (dimension, count) = (reference.dimension(), self.blocks.min(reference.dimension()));
        let kernel = ThetaMethod {
            step: step / time_unit,
            implicitness: self.implicitness,
            pull: if self.uses_reference { pull } else { Pull::Zero },
            uses_gradient: self.uses_gradient,
            is_adjusted: self.is_adjusted,
            blocks: (0..count).map(|k| (k * dimension / count..(k + 1) * dimension / count, 1.0)).collect(),
        };
        Tuning { time_unit, ..Tuning::new(reference, Kernel::Theta(kernel)) }
    }
}

/// Q, in the coordinates that A whitens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Pull {
    Zero,
    Identity,
    Banded(Band),
}

/// A [`Proposal`] in the coordinates that A whitens. With the drift d = −Qx − β∇Φ, a block moves by
/// (I + ϑΔt Q)(y − x) = Δt d(x) + √(2Δt) ξ, so the noise that would move it back is −ξ − √(Δt/2)(d(x) + d(y)).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThetaMethod {
    pub(crate) step: f64,
    implicitness: f64,
    pull: Pull,
    pub(crate) uses_gradient: bool,
    pub(crate) is_adjusted: bool,
    /// Each with its Δt over `step`.
    pub(crate) blocks: Vec<(Range<usize>, f64)>,
}

impl ThetaMethod {
    pub(super) fn advance(&self, batch: &mut Batch<'_>, iteration: u64) {
        batch.draw(iteration);
        batch.reports.fill(Report { step: self.step, steps: self.blocks.len() as u32, ..Report::default() });
        for (rows, share) in &self.blocks {
            let step = share * self.step;
            self.propose(batch, rows, step);
            if self.uses_gradient {
                batch.steer();
                batch.judge();
            } else {
                let State { points, densities, .. } = &mut batch.proposal;
                batch.exact.evaluate(points.as_ref(), None, densities, None);
            }
            for chain in batch.chains() {
                let back = &mut batch.noise.col_as_slice_mut(chain)[rows.clone()];
                self.add_drift(&batch.proposal, chain, rows, (step / 2.0).sqrt(), back);
                let (report, density) = (batch.reports[chain], batch.proposal.densities[chain]);
                let diverged = !self.is_adjusted && !density.is_finite();
                let log_ratio = match self.is_adjusted {
                    true => {
                        density - batch.current.densities[chain] + batch.energies[chain]
                            - squared_length(back) / 2.0
                    }
                    false if diverged => f64::NAN,
                    false => 0.0,
                };
                batch.decide(chain, log_ratio, Report { diverged: report.diverged || diverged, ..report });
                let acceptance = &mut batch.reports[chain].acceptance;
                *acceptance = report.acceptance + *acceptance / self.blocks.len() as f64;
            }
        }
    }

    /// Leaves |ξ|²/2 in the energies, and ξ + √(Δt/2) d(x) in the noise.
    fn propose(&self, batch: &mut Batch<'_>, rows: &Range<usize>, step: f64) {
        let (lag, mut reach) = (self.implicitness * step, (2.0 * step).sqrt());
        for chain in batch.chains() {
            let noise = &mut batch.noise.col_as_slice_mut(chain)[rows.clone()];
            batch.energies[chain] = squared_length(noise) / 2.0;
            self.add_drift(&batch.current, chain, rows, (step / 2.0).sqrt(), noise);
            let moves = batch.proposal.points.col_as_slice_mut(chain);
            moves.fill(0.0);
            moves[rows.clone()].copy_from_slice(noise);
        }
        match &self.pull {
            Pull::Identity => reach /= 1.0 + lag,
            Pull::Banded(precision) if lag > 0.0 => {
                let matrix = precision.mapped(rows.clone(), |i, j, entry| f64::from(i == j) + lag * entry);
                let factor = matrix.factor().expect("a precision is positive definite");
                let mut moves = batch.proposal.points.subrows_mut(rows.start, rows.len());
                factor.solve(moves.as_mut());
                factor.solve_transposed(moves);
            }
            _ => {}
        }
        for chain in batch.chains() {
            let (to, from) =
                (batch.proposal.points.col_as_slice_mut(chain), batch.current.points.col_as_slice(chain));
            to.iter_mut().zip(from).for_each(|(y, x)| *y = x + reach * *y);
        }
    }

    fn add_drift(&self, state: &State, chain: usize, rows: &Range<usize>, weight: f64, sums: &mut [f64]) {
        let point = state.points.col_as_slice(chain);
        let mut add = |weight: f64, values: &[f64]| {
            sums.iter_mut().zip(&values[rows.clone()]).for_each(|(sum, value)| *sum += weight * value);
        };
        match &self.pull {
            _ if self.uses_gradient => add(weight, state.gradients.col_as_slice(chain)),
            Pull::Zero => {}
            Pull::Identity => add(-weight, point),
            Pull::Banded(precision) => {
                sums.iter_mut()
                    .zip(rows.clone())
                    .for_each(|(sum, row)| *sum -= weight * precision.row_times(row, point));
            }
        }
    }
}
