//! The bias of an unadjusted chain, from its step and from any approximation that it follows.

use faer::{Mat, RowRef};
use serde::{Deserialize, Serialize};

/// The error that an unadjusted chain has, in the worst of the quantities watched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bias {
    /// In a mean, in standard deviations, less twice the standard error of that estimate.
    pub mean: f64,
    /// In a standard deviation, as a share of it, less twice the standard error.
    pub sd: f64,
    /// The largest of those standard errors.
    pub error: f64,
}

impl Bias {
    /// The most that a mean may be off.
    pub const MEAN_LIMIT: f64 = 0.03;
    /// The most that a standard deviation may be off.
    pub const SD_LIMIT: f64 = 0.02;

    /// Whether both are within their limits, and were measured well enough to tell.
    pub fn is_small(&self) -> bool {
        self.mean <= Self::MEAN_LIMIT && self.sd <= Self::SD_LIMIT && self.error <= 0.05
    }
}

/// For each quantity that varies, its index and a function that gives half of the standardised square or
/// the standardised value itself. A change in their means is a bias in sd or in mean.
fn moments(quantities: &Mat<f64>) -> impl Iterator<Item = (usize, impl Fn(f64, i32) -> f64)> {
    let moment = |(index, values): (usize, RowRef<'_, f64>)| {
        let centre = values.sum() / values.ncols() as f64;
        let sd =
            (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / values.ncols() as f64).sqrt();
        (sd > 1e-12 * centre.abs()).then_some((index, move |value: f64, power| {
            ((value - centre) / sd).powi(power) / f64::from(power)
        }))
    };
    quantities.row_iter().enumerate().filter_map(moment)
}

/// `min` turns NaN into this, so that a failed measurement fails the check.
const CAP: f64 = 1e3;

impl Bias {
    /// From the quantities of chains and of their twins at half the step, in independent groups of draws.
    pub(super) fn of_step(coarse: &Mat<f64>, fine: &Mat<f64>, groups: usize) -> Self {
        let (mut bias, per_group) = (Self { mean: 0.0, sd: 0.0, error: 0.0 }, fine.ncols() / groups);
        for (row, moment) in moments(fine) {
            for (power, worst) in [(1, &mut bias.mean), (2, &mut bias.sd)] {
                let difference = |draw: usize| {
                    2.0 * (moment(coarse[(row, draw)], power) - moment(fine[(row, draw)], power))
                        / per_group as f64
                };
                let by_group: Vec<f64> = (0..groups)
                    .map(|group| (group * per_group..(group + 1) * per_group).map(difference).sum())
                    .collect();
                let mean = by_group.iter().sum::<f64>() / groups as f64;
                let error = (by_group.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
                    / (groups * (groups - 1)) as f64)
                    .sqrt();
                *worst = worst.max((mean.abs() - 2.0 * error).min(CAP));
                bias.error = bias.error.max(error.min(CAP));
            }
        }
        bias
    }

    /// Adds what small errors of the log density at some draws cause: to first order, their covariance
    /// with each moment.
    pub(super) fn with_errors(mut self, quantities: &Mat<f64>, errors: &[f64]) -> Self {
        for (power, total) in [(1, &mut self.mean), (2, &mut self.sd)] {
            let covariances = moments(quantities).map(|(row, moment)| {
                errors
                    .iter()
                    .enumerate()
                    .map(|(draw, error)| error * moment(quantities[(row, draw)], power))
                    .sum::<f64>()
                    / errors.len() as f64
            });
            *total += covariances.map(|covariance| covariance.abs().min(CAP)).fold(0.0, f64::max);
        }
        self
    }
}
