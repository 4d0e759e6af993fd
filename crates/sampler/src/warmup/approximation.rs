//! Picks the approximation that gives the most effective samples for the work.

use faer::MatRef;

use crate::{Target, evaluate};

/// The best level for paths of `steps` steps, judged at `positions`; nothing if the exact gradient is best.
/// `peak` is the density at the mode: far below it an error matters less, and chains do not stay there.
pub(super) fn choose(
    target: &dyn Target,
    positions: MatRef<'_, f64>,
    steps: f64,
    peak: f64,
) -> Option<usize> {
    target.approximation(0)?;
    let exact = evaluate(target, positions);
    let typical_fall = positions.nrows() as f64 + 10.0;
    let depth = (median(exact.iter().map(|density| peak - density).collect()) / typical_fall).max(1.0);
    let (mut best, mut least_work) = (None, steps * target.cost().gradient);
    for (level, approximation) in (0..).map_while(|level| Some((level, target.approximation(level)?))) {
        let work = target.cost().density + steps * approximation.cost().gradient;
        if work >= least_work {
            break;
        }
        let sd = spread(&without_strays(errors(approximation, positions, &exact))) / depth;
        // An error of sd s rejects 0.56 s of the paths, and each rejection repeats a draw. The rest of the
        // exponent allows for the errors' heavy tails, in which chains stick.
        let work_per_sample = work * (1.6 * sd).exp();
        log::debug!(
            "approximation {level}: error {sd:.3}, work {:.1} µs, per sample {:.1} µs",
            work / 1e3,
            work_per_sample / 1e3
        );
        if work_per_sample < least_work {
            (best, least_work) = (Some(level), work_per_sample);
        }
        // A finer one could gain less than the error of these estimates.
        if sd < 0.05 {
            break;
        }
    }
    best
}

/// The cheapest level whose log density is right to within `tolerance` at `positions`, if any is.
pub(super) fn cheapest_within(
    target: &dyn Target,
    positions: MatRef<'_, f64>,
    tolerance: f64,
) -> Option<usize> {
    target.approximation(0)?;
    let exact = evaluate(target, positions);
    (0..)
        .map_while(|level| {
            target.approximation(level).filter(|cheap| cheap.cost().gradient < target.cost().gradient)
        })
        .position(|cheap| spread(&errors(cheap, positions, &exact)) < tolerance)
}

/// Drops the worst of each 32 errors. The positions were drawn from an approximation, so one may be where only
/// that goes, and would otherwise decide alone.
fn without_strays(mut errors: Vec<f64>) -> Vec<f64> {
    let middle = median(errors.clone());
    errors.sort_by(|a, b| (a - middle).abs().total_cmp(&(b - middle).abs()));
    errors.truncate(errors.len() - errors.len() / 32);
    errors
}

/// The errors of an approximation's log density, less their mean.
pub(super) fn errors(approximation: &dyn Target, positions: MatRef<'_, f64>, exact: &[f64]) -> Vec<f64> {
    let errors: Vec<_> = evaluate(approximation, positions).iter().zip(exact).map(|(a, b)| a - b).collect();
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    errors.into_iter().map(|error| error - mean).collect()
}

fn spread(errors: &[f64]) -> f64 {
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    (errors.iter().map(|error| (error - mean).powi(2)).sum::<f64>() / errors.len() as f64).sqrt()
}

pub(super) fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
