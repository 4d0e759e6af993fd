//! Checks that the fitted model explains the data: the residuals' size and their pattern.

use driftwell_fem::Point;
use driftwell_models::{Observations, Schrodinger};
use faer::Mat;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::Fit;
use crate::Check;
use crate::setup::Inputs;

/// The chance that a test fails on a correct model.
pub(super) const LEVEL: f64 = 1e-3;
/// Draws that measure how much of each sum of squares the fit has absorbed.
const DRAWS: usize = 8;
/// The finest grid on which a pattern is sought.
const MOST_BINS: usize = 4096;

pub(super) fn upper_tail(statistic: f64, freedom: usize) -> f64 {
    ChiSquared::new(freedom as f64)
        .map_or(1.0, |law| if statistic.is_finite() { law.sf(statistic.max(0.0)) } else { 0.0 })
}

/// At a draw of the posterior, a correct model's residuals are distributed as the noise itself. So the
/// mode's sums of squares, plus what a draw adds to them on average, allow for the parameters fitted.
pub(super) fn residual_checks(inputs: &Inputs, fit: &Fit<Schrodinger>) -> Vec<Check> {
    let (observations, count) = (&*inputs.observations, inputs.observations.values.len());
    let grids = Grids::new(observations, inputs.setup.domain.dimension());
    let residuals: Vec<_> = observations
        .values
        .iter()
        .zip(fit.model.predictions())
        .map(|(value, fitted)| value - fitted)
        .collect();
    let mut sums = grids.sums_of_squares(&residuals);
    drop(residuals);
    let draws = fit.laplace.fixed_draws(2 * DRAWS);
    let changes = Mat::from_fn(draws.nrows(), DRAWS, |k, draw| draws[(k, 2 * draw)] - fit.laplace.mean[k]);
    for change in fit.model.prediction_changes(changes.as_ref()) {
        sums.iter_mut()
            .zip(grids.sums_of_squares(&change))
            .for_each(|(sum, more)| sum.0 += more.0 / DRAWS as f64);
    }
    let variance = sums[0].0 / count as f64;
    let chance = sums[1..]
        .iter()
        .map(|&(sum, bins)| upper_tail(sum / variance, bins) * (sums.len() - 1) as f64)
        .fold(1.0, f64::min);

    let mend = match inputs
        .setup
        .problem
        .prior
        .modes
        .filter(|_| !fit.model.parameterisation().basis.is_piecewise())
    {
        Some(_) => {
            "The model cannot follow the data. Raise prior.modes, or leave it out to have it chosen. If the pattern stays, check"
        }
        None => "The model cannot follow the data, or their noise is correlated. Check",
    };
    let pattern = Check::new(
        "residual_pattern",
        chance >= LEVEL,
        chance,
        format!(
            "the residuals show {} spatial pattern (p {})",
            if chance >= LEVEL { "no" } else { "a" },
            probability(chance)
        ),
        format!("{mend} model.boundary, prior.basis, prior.background and prior.scale."),
    );
    if !inputs.noise_is_known {
        return vec![pattern];
    }
    let ratio = variance.sqrt() / fit.layout.noise;
    let above = upper_tail(ratio * ratio * count as f64, count);
    let advice = match (pattern.passed, &observations.sds) {
        (false, _) => "Mend the pattern in the residuals first. If the size stays wrong, set data.noise = \"unknown\".".into(),
        (true, Some(_)) => "The sd column misstates the noise. Correct it, or set data.noise = \"unknown\" to infer a common factor.".into(),
        (true, None) => format!("The noise looks like {:.3e}, not {}. Correct data.noise, or set it to \"unknown\".", variance.sqrt(), inputs.noise),
    };
    let finding = format!("the residuals are {ratio:.3} times the stated noise");
    vec![Check::new("residual_size", above.min(1.0 - above) >= LEVEL / 2.0, ratio, finding, advice), pattern]
}

pub(super) fn probability(chance: f64) -> String {
    match chance {
        0.5.. => "> 0.5".into(),
        0.01.. => format!("= {chance:.2}"),
        1e-12.. => format!("= {chance:.0e}"),
        _ => "< 1e-12".into(),
    }
}

/// Nested grids over the observations, each with half the side of the last.
struct Grids<'a> {
    observations: &'a Observations,
    dimension: usize,
    halvings: usize,
    /// Each observation's bin in the finest grid, with the axes' bits interleaved so that bins nest.
    bins: Vec<u16>,
}

impl<'a> Grids<'a> {
    fn new(observations: &'a Observations, dimension: usize) -> Self {
        let points = &observations.points;
        let halvings = (points.len() / 2).clamp(1, MOST_BINS).ilog2() as usize / dimension;
        let spans: Vec<_> = (0..dimension)
            .map(|axis| {
                points.iter().fold([f64::MAX, f64::MIN], |[low, high], point| {
                    [low.min(point[axis]), high.max(point[axis])]
                })
            })
            .collect();
        let bin = |point: &Point| {
            let of_axis = spans.iter().enumerate().map(|(axis, [low, high])| {
                let step = (((point[axis] - low) / (high - low) * (1 << halvings) as f64) as u16)
                    .min((1 << halvings) - 1);
                (0..halvings).map(|bit| (step >> bit & 1) << (bit * dimension + axis)).sum::<u16>()
            });
            of_axis.sum()
        };
        Self { observations, dimension, halvings, bins: points.iter().map(bin).collect() }
    }

    /// Σ w r² over the rows, and then for each grid Σ (Σ w r)²/Σ w over its bins, each with its number of terms.
    fn sums_of_squares(&self, residuals: &[f64]) -> Vec<(f64, usize)> {
        let (mut bins, mut squares) = (vec![[0.0; 2]; 1 << (self.halvings * self.dimension)], 0.0);
        for (row, (&bin, residual)) in self.bins.iter().zip(residuals).enumerate() {
            let (weight, [sum, total]) = (self.observations.weight(row), &mut bins[bin as usize]);
            (*sum, *total, squares) =
                (*sum + weight * residual, *total + weight, squares + weight * residual * residual);
        }
        let mut sums = vec![(squares, residuals.len())];
        while bins.len() > 1 {
            let filled = || bins.iter().filter(|bin| bin[1] > 0.0);
            sums.push((filled().map(|[sum, total]| sum * sum / total).sum(), filled().count()));
            bins = bins
                .chunks(1 << self.dimension)
                .map(|parts| [0, 1].map(|k| parts.iter().map(|part| part[k]).sum()))
                .collect();
        }
        sums
    }
}
