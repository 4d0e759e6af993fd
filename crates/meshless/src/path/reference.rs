//! A banded Gaussian near the posterior of a path, at a cost that is linear in its length.
//!
//! The Hessian is banded, so a few differences of gradients give all of it. Newton's method finds the mode. A
//! path's mode is smooth and its draws are not, so for sampling the gradient and the Hessian are then averaged
//! over draws of the Gaussian itself, which is variational inference by natural gradients.

use driftwell_problem::ProblemError;
use driftwell_sampler::{Band, Gaussian, Target, evaluate};
use faer::{Col, ColRef, Mat, MatRef, Scale};
use rayon::prelude::*;

use super::Path;
use crate::{Aim, Result};

const NEWTON_STEPS: usize = 200;
const AVERAGINGS: usize = 12;
const DRAWS: usize = 16;
/// The step of a difference, over the sd of a point given its neighbours.
const DIFFERENCE: f64 = 1e-3;

pub(super) struct Found {
    pub gaussian: Gaussian,
    pub precision: Band,
    /// The distance left to the mode, in sds; infinite at a saddle.
    pub distance: f64,
    /// Whether the posterior is this Gaussian, or needs no other.
    pub is_exact: bool,
    pub gradients: u64,
}

struct Search<'a> {
    path: &'a Path,
    width: usize,
    gradients: u64,
}

pub(super) fn find(path: &Path, aim: Aim) -> Result<Found> {
    let count = path.components.len();
    let width = if path.action.is_entangled() { 2 * count - 1 } else { count };
    let mut search = Search { path: path.guide.as_deref().unwrap_or(path), width, gradients: 0 };
    let Some(mut found) = search.mode(if aim == Aim::Mode { 1e-4 } else { 0.1 }) else {
        let message = "the density of the straight path is not finite; check that the formulas hold from its start to its end";
        return Err(ProblemError::new("[model]", message));
    };
    (search.path, found.is_exact) = (path, aim == Aim::Mode);
    for round in (0..AVERAGINGS).filter(|_| aim == Aim::Sampling) {
        let Some((gaussian, precision, change)) = search.averaged(&found) else { break };
        (found.gaussian, found.precision, found.is_exact) =
            (gaussian, precision, round == 0 && change < 1e-3);
        if found.is_exact {
            break;
        }
    }
    Ok(Found { gradients: search.gradients, ..found })
}

impl Search<'_> {
    fn band(&self, entry: impl Fn(usize, usize) -> f64) -> Band {
        Band::from_fn(self.path.prior.dimension(), self.width, entry)
    }

    fn density(&self, point: ColRef<'_, f64>) -> f64 {
        evaluate(self.path, point.as_mat())[0]
    }

    /// The gradient of the log density and the Hessian of its negative, averaged over some points.
    fn derivatives(&mut self, points: MatRef<'_, f64>) -> Option<(Vec<f64>, Band)> {
        let (dimension, colours, count) = (points.nrows(), 2 * self.width + 1, points.ncols() as f64);
        let steps: Vec<_> =
            (0..dimension).map(|row| DIFFERENCE / self.path.brownian.at(row, row).sqrt()).collect();
        let mut sums = Mat::<f64>::zeros(dimension, colours + 1);
        // Columns that share no row of the band are moved together, and the last column is not moved.
        sums.par_col_chunks_mut(8).enumerate().for_each(|(part, mut sums)| {
            let (mut evaluator, mut gradients) =
                (self.path.evaluator(sums.ncols()), Mat::zeros(dimension, sums.ncols()));
            for point in points.col_iter() {
                let moved = Mat::from_fn(dimension, sums.ncols(), |row, colour| {
                    point[row] + f64::from(row % colours == 8 * part + colour) * steps[row]
                });
                evaluator.evaluate(moved.as_ref(), &mut [0.0; 8][..sums.ncols()], Some(gradients.as_mut()));
                sums += &gradients;
            }
        });
        self.gradients += (points.ncols() * (colours + 1)) as u64;
        let bend = |row: usize, column: usize| {
            (sums[(row, colours)] - sums[(row, column % colours)]) / steps[column] / count
        };
        sums.is_all_finite().then(|| {
            (
                sums.col(colours).iter().map(|sum| sum / count).collect(),
                self.band(|row, column| bend(row, column).midpoint(bend(column, row))),
            )
        })
    }

    /// Newton's method, with a multiple of the Brownian motion's diagonal added where its step would not do.
    fn mode(&mut self, tolerance: f64) -> Option<Found> {
        let mut point = ColRef::from_slice(&self.path.prior.mean).to_owned();
        let (mut density, mut damping, mut found) = (self.density(point.as_ref()), 0.0, None);
        let least_damping = 0.1 / (self.path.times.len() as f64).powi(2);
        'steps: for _ in 0..NEWTON_STEPS {
            let (gradient, hessian) = self.derivatives(point.as_mat()).filter(|_| density.is_finite())?;
            damping = if damping > least_damping { damping / 8.0 } else { 0.0 };
            while damping < 1e12 {
                let precision = self.band(|row, column| {
                    hessian.at(row, column)
                        + f64::from(row == column) * damping * self.path.brownian.at(row, row)
                });
                if let Some(gaussian) = Gaussian::banded(point.iter().copied().collect(), precision.clone()) {
                    let step = Col::from_iter(gaussian.covariance_times(&gradient));
                    let left = (step.transpose() * ColRef::from_slice(&gradient)).abs().sqrt();
                    let (trial, distance) =
                        (&point + step, if damping == 0.0 { left } else { f64::INFINITY });
                    found = Some(Found { gaussian, precision, distance, is_exact: false, gradients: 0 });
                    if left < if damping == 0.0 { tolerance } else { 1e-4 } {
                        break 'steps;
                    }
                    let reached = self.density(trial.as_ref());
                    if reached > density {
                        log::debug!("Newton: damping {damping:.1e}, move {left:.1e}");
                        (point, density) = (trial, reached);
                        continue 'steps;
                    }
                }
                damping = (4.0 * damping).max(least_damping);
            }
            break;
        }
        found
    }

    /// Part of the way to the averages over draws, and how far those were: the mean's move in sds.
    fn averaged(&mut self, found: &Found) -> Option<(Gaussian, Band, f64)> {
        let mean = ColRef::from_slice(&found.gaussian.mean);
        let (drawn, peak) = (found.gaussian.fixed_draws(DRAWS), self.density(mean));
        // A direction that is nearly flat at the mode would throw draws far beyond the posterior.
        let draws = (0..40).map(|shrinking| 0.8f64.powi(shrinking)).find_map(|spread| {
            let draws = Mat::from_fn(drawn.nrows(), DRAWS, |row, draw| {
                mean[row] + spread * (drawn[(row, draw)] - mean[row])
            });
            let fall = peak - evaluate(self.path, draws.as_ref()).iter().sum::<f64>() / DRAWS as f64;
            let dimension = draws.nrows() as f64;
            (fall <= spread * spread * (dimension / 2.0 + 3.0 * dimension.sqrt() + 5.0) + 5.0)
                .then_some(draws)
        })?;
        let (gradient, hessian) = self.derivatives(draws.as_ref())?;
        let blend = |share: f64| {
            self.band(|row, column| {
                share * hessian.at(row, column) + (1.0 - share) * found.precision.at(row, column)
            })
        };
        // That half as much again would still be definite keeps the widest direction from growing without bound.
        let share = (1..12)
            .map(|halvings| 0.5f64.powi(halvings))
            .find(|share| Gaussian::banded(found.gaussian.mean.clone(), blend(1.5 * share)).is_some())?;
        let gaussian = Gaussian::banded(found.gaussian.mean.clone(), blend(share))?;
        let step = Col::from_iter(gaussian.covariance_times(&gradient));
        let length = (step.transpose() * ColRef::from_slice(&gradient)).abs().sqrt();
        let widening = gaussian
            .scales
            .iter()
            .zip(&found.gaussian.scales)
            .map(|(new, old)| (new / old - 1.0).abs())
            .fold(0.0, f64::max);
        let moved = mean + Scale(share.min(3.0 / length)) * step;
        log::debug!("reference: share {share}, move {length:.3}, widening {widening:.3}");
        Some((gaussian.moved_to(moved.iter().copied().collect()), blend(share), length + widening))
    }
}
