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
        let errors: Vec<_> =
            evaluate(approximation, positions).iter().zip(&exact).map(|(a, b)| (a - b) / depth).collect();
        let mean = errors.iter().sum::<f64>() / errors.len() as f64;
        let sd =
            (errors.iter().map(|error| (error - mean).powi(2)).sum::<f64>() / errors.len() as f64).sqrt();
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

pub(super) fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
