//! Whether the equations suit the data, judged at some draws of the path.

use driftwell_diagnostics::{Check, LEVEL, upper_tail};
use faer::{Mat, Row};

use super::System;

/// A step times the drift's slope. Sds are too large by up to a quarter of it.
const COARSEST: f64 = 0.2;

pub(super) fn all(system: &System, record: &Mat<f64>, noise: f64, paths: &[Vec<f64>]) -> Vec<Check> {
    vec![
        resolution(system, record, paths),
        residual_check(system, record, noise, paths),
        pattern(system, record, noise, paths),
    ]
}

/// At the start of each step of some paths: the formulas' variables, and the step in t and in y.
fn steps<'a>(
    system: &'a System,
    record: &'a Mat<f64>,
    paths: &'a [Vec<f64>],
) -> impl Iterator<Item = (Vec<f64>, Row<f64>)> {
    paths.iter().flat_map(|path| path.chunks(system.hidden.len()).take(record.nrows() - 1).enumerate()).map(
        |(step, hidden)| {
            let now = record.row(step);
            (
                hidden.iter().chain(now.iter().skip(1)).chain([&now[0]]).copied().collect(),
                record.row(step + 1) - now,
            )
        },
    )
}

/// Whether Euler's steps follow the drift.
fn resolution(system: &System, record: &Mat<f64>, paths: &[Vec<f64>]) -> Check {
    let pull = |(point, rise): (Vec<f64>, Row<f64>)| {
        let nudge = system.gamma * rise[0].sqrt();
        let along = |k: usize| {
            let mut beside = point.clone();
            beside[k] += nudge;
            system
                .drift
                .iter()
                .map(|drift| (drift.evaluate(&beside) - drift.evaluate(&point)).powi(2))
                .sum::<f64>()
        };
        rise[0] * ((0..system.hidden.len()).map(along).sum::<f64>() / system.hidden.len() as f64).sqrt()
            / nudge
    };
    let coarseness = steps(system, record, paths).map(pull).filter(|pull| pull.is_finite()).sum::<f64>()
        / (paths.len() * (record.nrows() - 1)) as f64;
    let finding = format!(
        "a step between rows is {coarseness:.2} of the time in which the drift acts; the limit is {COARSEST}"
    );
    let advice = "The rows are too far apart for the signal's equation. Observe more often; or if Euler's steps are the model that you mean, set checks.mesh = false.";
    Check::new("resolution", coarseness <= COARSEST, coarseness, finding, advice)
}

/// At a draw of the posterior, what G leaves of the observed steps is the noise itself.
fn residual_check(system: &System, record: &Mat<f64>, noise: f64, paths: &[Vec<f64>]) -> Check {
    let square = |(point, rise): (Vec<f64>, Row<f64>)| {
        system
            .observation
            .iter()
            .zip(1..)
            .map(|(formula, k)| (rise[k] - rise[0] * formula.evaluate(&point)).powi(2) / rise[0])
            .sum::<f64>()
    };
    let (count, squares) =
        ((record.nrows() - 1) * system.observed.len(), steps(system, record, paths).map(square).sum::<f64>());
    let found = (squares / (count * paths.len()) as f64).sqrt();
    let advice = format!(
        "The residuals have a size of {found:.3e}, and σ may be further from {noise} than that. Correct data.noise, which is the sd of \
         a step over the root of its length, or model.observation; and check that y is the running integral of what is measured."
    );
    Check::residual_size(found / noise, count, advice)
}

/// At a draw, what either equation leaves of its steps is white noise. A signal that is held too tightly, or
/// pulled the wrong way, leaves sums over long stretches that are too large.
fn pattern(system: &System, record: &Mat<f64>, noise: f64, paths: &[Vec<f64>]) -> Check {
    let (count, hidden) = (record.nrows() - 1, system.hidden.len());
    let surprises = |path: &Vec<f64>, k: usize| -> Vec<_> {
        let of_step = |(step, (point, rise)): (usize, (Vec<f64>, Row<f64>))| match k.checked_sub(hidden) {
            None => {
                (path[(step + 1) * hidden + k] - point[k] - rise[0] * system.drift[k].evaluate(&point))
                    / (system.gamma * rise[0].sqrt())
            }
            Some(k) => {
                (rise[k + 1] - rise[0] * system.observation[k].evaluate(&point)) / (noise * rise[0].sqrt())
            }
        };
        steps(system, record, std::slice::from_ref(path)).enumerate().map(of_step).collect()
    };
    let mut chances = Vec::new();
    for k in 0..hidden + system.observed.len() {
        let series: Vec<_> = paths.iter().map(|path| surprises(path, k)).collect();
        for length in (1..).map(|power| 4usize.pow(power)).take_while(|length| 4 * length <= count) {
            let squares = series
                .iter()
                .flat_map(|series| series.chunks_exact(length))
                .map(|stretch| stretch.iter().sum::<f64>().powi(2));
            chances.push(upper_tail(squares.sum::<f64>() / (length * paths.len()) as f64, count / length));
        }
    }
    let chance = chances.iter().map(|chance| chance * chances.len() as f64).fold(1.0, f64::min);
    let finding = format!(
        "what the equations leave of the steps shows {} pattern in time",
        if chance >= LEVEL { "no" } else { "a" }
    );
    let advice = "The signal cannot follow the data. Raise model.gamma, or check model.drift and data.noise.";
    Check::new("residual_pattern", chance >= LEVEL, chance, finding, advice)
}
