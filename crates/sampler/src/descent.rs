//! Gradient descent to the mode.

use faer::{Col, Mat, Scale};

use crate::whitened::{Frame, Whitened};
use crate::{Gaussian, Proxy, Target};

/// Step lengths that the line search tries at once, one in each lane.
const TRIALS: [f64; 4] = [1.0, 0.4, 0.1, 0.02];
/// The length of the whitened gradient, in standard deviations, at which the mode counts as found.
const TOLERANCE: f64 = 1e-3;

/// Where a descent ended.
pub struct Descent {
    /// The best position found.
    pub position: Vec<f64>,
    /// The estimated distance left to the mode, in standard deviations of the reference.
    pub distance: f64,
    /// The log density there.
    pub density: f64,
    /// The number of gradients taken.
    pub gradients: u64,
}

impl Descent {
    /// Whether the mode was reached.
    pub fn converged(&self) -> bool {
        self.distance < TOLERANCE
    }
}

/// θ ← θ + γ P ∇log π from the reference's mean, with a line search. P starts as the reference's
/// covariance and learns from each step by the BFGS update, which saves most refactorisations.
pub fn descend(target: &dyn Target, reference: &Gaussian, iterations: usize) -> Descent {
    descend_within(target, reference, iterations, TOLERANCE / 2.0)
}

/// The same, until the mode is within `distance` standard deviations.
pub fn descend_within(
    target: &dyn Target,
    reference: &Gaussian,
    iterations: usize,
    distance: f64,
) -> Descent {
    let dimension = reference.dimension();
    let mut whitened = Whitened::new(target, Frame::new(reference), TRIALS.len());
    let (mut point, mut densities) = (Col::<f64>::zeros(dimension), [0.0; TRIALS.len()]);
    let mut gradients = Mat::zeros(dimension, TRIALS.len());
    whitened.evaluate(point.as_mat(), None, &mut densities[..1], Some(gradients.subcols_mut(0, 1)));
    let (mut density, mut gradient) = (densities[0], gradients.col(0).to_owned());
    let (mut history, mut reach, mut count) = (Vec::new(), 1.0, 1);
    for _ in 0..iterations {
        if !density.is_finite() || gradient.norm_l2() < distance {
            break;
        }
        let direction = Scale(reach) * quasi_newton_direction(&gradient, &history);
        let trials =
            Mat::from_fn(dimension, TRIALS.len(), |k, trial| point[k] + TRIALS[trial] * direction[k]);
        whitened.evaluate(trials.as_ref(), None, &mut densities, Some(gradients.as_mut()));
        count += TRIALS.len() as u64;
        // Near the mode, rounding in a large density hides the gain; the gradient still shows it.
        let level = (densities[0] - density).abs() < 1e-4 && gradients.col(0).norm_l2() < gradient.norm_l2();
        let best = if level {
            0
        } else {
            (0..TRIALS.len()).rev().max_by(|&a, &b| densities[a].total_cmp(&densities[b])).unwrap_or(0)
        };
        if !level && densities[best] <= density {
            reach *= TRIALS[3] * TRIALS[1];
            history.clear();
            continue;
        }
        let (moved, change) = (trials.col(best) - &point, &gradient - gradients.col(best));
        if moved.transpose() * &change > 1e-10 * moved.squared_norm_l2() {
            history.push((moved, change));
        }
        (point, gradient, density) =
            (trials.col(best).to_owned(), gradients.col(best).to_owned(), densities[best]);
        reach = (reach / TRIALS[2]).min(1.0);
    }
    let distance = if density.is_finite() { gradient.norm_l2() } else { f64::INFINITY };
    Descent {
        position: reference.colour(point.as_mat()).col_as_slice(0).to_vec(),
        distance,
        density,
        gradients: count,
    }
}

fn quasi_newton_direction(gradient: &Col<f64>, history: &[(Col<f64>, Col<f64>)]) -> Col<f64> {
    let Some(((moved, change), earlier)) = history.split_last() else { return gradient.clone() };
    let bend = moved.transpose() * change;
    let share = moved.transpose() * gradient / bend;
    let inner = quasi_newton_direction(&(gradient - Scale(share) * change), earlier);
    Scale(share - change.transpose() * &inner / bend) * moved + inner
}

/// θ ← θ + γ ∇log π̃ on the proxy around the Laplace approximation's mean, with no preconditioner and the
/// fixed γ = 1/(greatest curvature). It converges linearly, at a rate that the condition number sets.
pub fn descend_plainly(target: &dyn Target, laplace: &Gaussian, iterations: usize) -> Descent {
    let dimension = laplace.dimension();
    let step = laplace.least_variance(&Gaussian::isotropic(laplace.mean.clone(), 1.0));
    let reference = Gaussian::isotropic(laplace.mean.clone(), step.sqrt());
    let widest = laplace
        .variance_ratios()
        .iter()
        .zip(&laplace.scales)
        .map(|(ratio, scale)| ratio * scale * scale)
        .sum::<f64>();
    let proxy = Proxy::new(target, &reference, 5.0 * (widest / step).sqrt());
    let mut whitened = Whitened::new(target, Frame::new(&reference), 1);
    let (mut point, mut gradient) = (Mat::zeros(dimension, 1), Mat::zeros(dimension, 1));
    let (mut distance, mut count, mut density) = (f64::INFINITY, 0, [0.0]);
    while count < iterations && distance >= TOLERANCE / 2.0 {
        whitened.evaluate(point.as_ref(), Some(&proxy), &mut density, Some(gradient.as_mut()));
        if !density[0].is_finite() {
            break;
        }
        if count % 64 == 0 {
            let slope = gradient.col_as_slice(0);
            distance = (laplace.covariance_times(slope).iter().zip(slope).map(|(a, b)| a * b).sum::<f64>()
                / step)
                .sqrt();
        }
        point += &gradient;
        let length = point.norm_l2();
        if proxy.is_outside(length) {
            point *= Scale(proxy.relax(length, 1.0) / length);
        }
        count += 1;
    }
    Descent {
        position: reference.colour(point.as_ref()).col_as_slice(0).to_vec(),
        distance,
        density: density[0],
        gradients: count as u64,
    }
}
