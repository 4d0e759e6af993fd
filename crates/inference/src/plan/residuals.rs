//! Checks that the fitted model explains the data: the residuals' size and their pattern.

use driftwell_diagnostics::{LEVEL, upper_tail};
use driftwell_fem::Point;
use driftwell_models::{Elliptic, Observations};
use rand::SeedableRng;

use super::Fit;
use crate::Check;
use crate::setup::{Factor, Inputs};

/// Draws that measure how much of each sum of squares the fit has absorbed.
const DRAWS: usize = 8;
/// The finest grid on which a pattern is sought.
const MOST_BINS: usize = 4096;

/// At a draw of the posterior, a correct model's residuals are distributed as the noise itself. So the
/// mode's sums of squares, plus what a draw adds to them on average, allow for the parameters fitted.
pub(super) fn residual_checks(inputs: &Inputs, fit: &Fit<Elliptic>) -> Vec<Check> {
    let (observations, count) = (&*inputs.observations, inputs.observations.values.len());
    let grids = Grids::new(observations, inputs.setup.domain.dimension());
    let (measurements, mut roots) =
        (fit.model.measurements(), fit.residual_roots(&fit.model.predictions(), DRAWS));
    let variance =
        roots.col_iter().map(|root| measurements.squares(root.as_mat())).sum::<f64>() / count as f64;
    // A pattern that is lost in the stated noise cannot mislead.
    let stated = if inputs.noise.factor == Factor::Sampled { 0.0 } else { fit.layout.noise };
    roots /= faer::Scale(variance.sqrt().max(stated));
    // Of correlated noise, only the independent part is searched for a pattern.
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    // Few points fill only coarse grids, so for those the likeness of neighbours counts as one more test.
    let pairs = measurements.neighbours(MOST_BINS);
    let likeness =
        |white: &[f64]| pairs.iter().map(|&[a, b]| white[a as usize] * white[b as usize]).sum::<f64>();
    let white = measurements.white_part(roots.subcols(0, 1), Some(&mut rng));
    let (mut sums, mut alike) =
        (grids.sums_of_squares(white.col_as_slice(0)), likeness(white.col_as_slice(0)));
    for root in roots.col_iter().skip(1) {
        let white = measurements.white_part(root.as_mat(), None);
        sums.iter_mut()
            .zip(grids.sums_of_squares(white.col_as_slice(0)))
            .for_each(|(sum, more)| sum.0 += more.0);
        alike += likeness(white.col_as_slice(0));
    }
    sums.extend((!pairs.is_empty()).then(|| (alike.max(0.0).powi(2) / pairs.len() as f64, 1)));
    let chance =
        sums.iter().map(|&(sum, bins)| upper_tail(sum, bins) * sums.len() as f64).fold(1.0, f64::min);

    let setup = &inputs.setup;
    let mend = match setup.problem.prior.modes.filter(|_| !fit.model.parameterisation().basis.is_piecewise())
    {
        Some(_) => "Raise prior.modes, or leave it out to have it chosen. If the pattern stays, check",
        None => "Check",
    };
    let otherwise = match !inputs.noise.unknown[1] {
        true => {
            " If the noise is correlated, or the model is known to be imperfect, set data.correlation_length = \"unknown\"."
        }
        false => "",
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
        format!(
            "The model cannot follow the data. {mend} {}, prior.basis, prior.background and prior.scale.{otherwise}",
            setup.boundary_key()
        ),
    );
    if inputs.noise.factor == Factor::Sampled {
        return vec![pattern];
    }
    let ratio = variance.sqrt() / fit.layout.noise;
    let advice = match (pattern.passed, &observations.sds) {
        (false, _) => "Mend the pattern in the residuals first. If the size stays wrong, set data.noise = \"unknown\".".into(),
        (true, _) if measurements.shape.proportion > 0.0 => "Correct data.noise and data.relative_noise, or set both to \"unknown\".".into(),
        (true, Some(_)) => "The sd column misstates the noise. Correct it, or set data.noise = \"unknown\" to infer a common factor.".into(),
        (true, None) => format!("The noise looks like {:.3e}, not {}. Correct data.noise, or set it to \"unknown\".", variance.sqrt(), inputs.noise.sd),
    };
    let size = Check::residual_size(ratio, count, advice);
    // A benchmark defines its noise as it does its mesh, and often adds none to its data.
    vec![if ratio < 1.0 && !setup.problem.checks.mesh { size.advisory() } else { size }, pattern]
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
        let halvings =
            (points.len() / observations.rows.len() / 2).clamp(1, MOST_BINS).ilog2() as usize / dimension;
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

    /// For each grid, Σ (Σ r)²/n over the bins of every channel, with its number of terms.
    fn sums_of_squares(&self, residuals: &[f64]) -> Vec<(f64, usize)> {
        let mut sums = vec![(0.0, 0); self.halvings];
        for rows in &self.observations.rows {
            let mut bins = vec![[0.0; 2]; 1 << (self.halvings * self.dimension)];
            for row in rows.iter().map(|&row| row as usize) {
                let [sum, count] = &mut bins[self.bins[row] as usize];
                (*sum, *count) = (*sum + residuals[row], *count + 1.0);
            }
            for (squares, terms) in &mut sums {
                for [sum, count] in bins.iter().filter(|bin| bin[1] > 0.0) {
                    (*squares, *terms) = (*squares + sum * sum / count, *terms + 1);
                }
                let merged = |parts: &[[f64; 2]]| [0, 1].map(|k| parts.iter().map(|part| part[k]).sum());
                bins = bins.chunks(1 << self.dimension).map(merged).collect();
            }
        }
        sums
    }
}
