//! What the uncertainty of the noise's shape adds to that of its size, which chains at one shape cannot show.

use std::sync::Arc;

use driftwell_models::Elliptic;
use driftwell_param::Layout;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use super::noise::NoiseSearch;
use super::{Fit, Hint};
use crate::setup::NoiseSetting;

/// From one fit to the next, in sds of the shape given the field.
const STRIDE: f64 = 2.0;
const MOST_STRIDES: usize = 5;
/// Nats below the best fit at which a side has been followed far enough to extrapolate.
const FAR: f64 = 1.5;
/// Points of the quadrature in each stride.
const POINTS: usize = 20;

/// A map from ln noise at the estimated shape, about its mode, onto ln noise over all shapes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Widening {
    /// The median's distance from that mode: at the estimated shape, and over all.
    medians: [f64; 2],
    /// The slopes below and above the median, which give the right 5% and 95% points.
    slopes: [f64; 2],
}

impl Widening {
    pub fn forward(&self, change: f64) -> f64 {
        let [from, to] = self.medians;
        to + (change - from) * self.slopes[usize::from(change > from)]
    }

    pub fn backward(&self, change: f64) -> f64 {
        let [to, from] = self.medians;
        to + (change - from) / self.slopes[usize::from(change > from)]
    }

    /// From the evidence of a few more fits. Nothing unless the noise is sampled and its shape estimated.
    pub fn measure(setting: &NoiseSetting, fit: &Fit<Elliptic>, solves: &mut u64) -> Option<Self> {
        setting.unknown.contains(&true).then_some(())?;
        let (search, signal) = (NoiseSearch::new(setting), fit.model.predictions());
        let line = search.line(fit, &signal)?;
        let reading = |other: &Fit<Elliptic>| {
            let prior = search.log_prior(&other.model.measurements().shape, other.layout.noise);
            [other.log_evidence() + prior, (other.layout.noise / fit.layout.noise).ln()]
        };
        let mut refit = |reach: f64| {
            let (shape, noise) = Some(line(reach)).filter(|(_, noise)| noise.is_finite())?;
            let model = fit
                .model
                .reweighted(Arc::new(fit.model.measurements().reshaped(shape, &signal).ok()?))
                .ok()?;
            let hint = Hint { informed: fit.informed, laplace: None };
            Fit::new(model, Layout { noise, ..fit.layout.clone() }, hint, false, solves).ok()
        };
        let mut profile = vec![reading(fit)];
        for side in [-STRIDE, STRIDE] {
            profile.reverse();
            for other in (1..=MOST_STRIDES).map_while(|strides| refit(side * strides as f64)) {
                profile.push(reading(&other));
                if profile.iter().any(|earlier| earlier[0] > reading(&other)[0] + FAR) {
                    break;
                }
            }
        }
        (profile.len() > 2).then(|| Self::of_profile(&profile, fit.hyper_sds[fit.hyper_sds.len() - 1]))
    }

    /// From the log density and the mode of ln noise at evenly spaced shapes, and its sd at any one.
    fn of_profile(profile: &[[f64; 2]], sd: f64) -> Self {
        let last = profile.len() - 1;
        // On the parabola through the nearest three, to a stride beyond each end, where the density only falls.
        let point = |index: usize| {
            let place = index as f64 / POINTS as f64 - 1.0;
            let middle = (place.round() as usize).clamp(1, last - 1);
            let [density, mode] = [0, 1].map(|k| {
                let ([before, at, after], t) =
                    ([0, 1, 2].map(|step| profile[middle + step - 1][k]), place - middle as f64);
                at + t * (after - before) / 2.0 + t * t * (after + before - 2.0 * at) / 2.0
            });
            let ceiling = if place < 0.0 {
                profile[0][0]
            } else if place > last as f64 {
                profile[last][0]
            } else {
                density
            };
            [density.min(ceiling), mode]
        };
        let points: Vec<_> = (0..=(last + 2) * POINTS).map(point).collect();
        let top = points.iter().map(|point| point[0]).fold(f64::MIN, f64::max);
        let mass_below = |x: f64| -> f64 {
            points
                .iter()
                .map(|[density, mode]| (density - top).exp() * Normal::standard().cdf((x - mode) / sd))
                .sum()
        };
        let [low, median, high] = [0.05, 0.5, 0.95].map(|share| {
            let wanted = share * mass_below(f64::INFINITY);
            (0..40).fold(0.0, |x, halvings| {
                x + (wanted - mass_below(x)).signum() * 16.0 / f64::from(halvings).exp2()
            })
        });
        // At one shape 1/noise² has a gamma law, whose slight skew the slopes would magnify.
        let [own_low, own_median, own_high] = [0.05, 0.5, 0.95].map(|share| {
            let score = Normal::standard().inverse_cdf(share);
            sd * score + sd * sd * (score * score + 2.0) / 3.0
        });
        let slopes = [(median - low) / (own_median - own_low), (high - median) / (own_high - own_median)];
        Self { medians: [own_median, median], slopes }
    }
}
