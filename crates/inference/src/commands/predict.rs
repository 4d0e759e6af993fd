//! The posterior of the coefficient, of the state and of a new observation, anywhere in the domain.

use std::path::Path;

use driftwell_fem::Point;
use driftwell_models::{Observations, Prediction};
use faer::Mat;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::forward::{Rows, rows};
use crate::error::{Result, refuse};
use crate::setup::{absorption, read_points, readouts};
use crate::store::{MOST_DRAWS, PosteriorFile, Replay, STATISTICS, Scene, Sites, describe_values};

/// Draws times rows that are held at once.
const VALUES_AT_ONCE: usize = 1 << 25;
/// Draws whose states are held at once.
const DRAWS_AT_ONCE: usize = 128;

/// For each point of a table, and each light and wavelength: the mean, the sd and three quantiles of the
/// coefficient, of any concentrations and saturation, of the state, and of a new observation with fresh noise.
pub fn predict(path: &Path, at: &Path) -> Result<Rows> {
    let file = PosteriorFile::open(path)?;
    let Some(scene) = file.scene()? else { refuse!("{} has no field to predict", path.display()) };
    let mut replay = Replay::new(&file.description, &scene)?;
    let points = read_points(&mut replay.setup, at)?;
    if !file.summary.trustworthy {
        log::warn!(
            "{} failed its checks, so these predictions are not to be trusted; see `driftwell summary`",
            path.display()
        );
    }
    let (recorded, problem, equation) =
        (file.spaced_draws(MOST_DRAWS)?, &replay.setup.problem, &replay.setup.equation);
    let (parameters, channels, lights) =
        (file.description.columns.parameters(recorded.as_ref()), equation.channels(), equation.sources.len());
    let others = readouts(problem).split_off(1);
    let all: Vec<_> = (0..equation.shares.len())
        .map(|band| absorption(problem, band))
        .chain(others.iter().cloned())
        .collect();
    let fields =
        Sites::new(&replay.parameterisation, &points).digest(parameters.as_ref(), &all, describe_values);

    let mut table = vec![Vec::new(); channels * points.len()];
    let at_once = (VALUES_AT_ONCE / (channels * recorded.nrows())).max(1);
    for (first, part) in (0..).step_by(at_once).zip(points.chunks(at_once)) {
        for (row, [state, observation]) in
            observe(&file, &scene, &replay, &recorded, part)?.into_iter().enumerate()
        {
            let (channel, point) = (row / part.len(), first + row % part.len());
            let (absorptions, later) = fields[point].split_at(equation.shares.len());
            let statistics =
                [&absorptions[channel / lights]].into_iter().chain(later).chain([&state, &observation]);
            table[channel * points.len() + point] = statistics.flatten().copied().collect();
        }
    }
    let names = ["coefficient"]
        .into_iter()
        .chain(others.iter().map(|readout| readout.name.as_str()))
        .chain(["state", "observation"]);
    let names =
        names.flat_map(|name| STATISTICS[..5].iter().map(move |statistic| format!("{name}_{statistic}")));
    Ok(rows(&replay.setup, &points, names.collect(), table.into_iter()))
}

/// The statistics of the state and of a new observation at some points, for each channel in turn.
fn observe(
    file: &PosteriorFile,
    scene: &Scene,
    replay: &Replay,
    recorded: &Mat<f64>,
    points: &[Point],
) -> Result<Vec<[[f64; 5]; 2]>> {
    let (description, channels, draws) =
        (&file.description, replay.setup.equation.channels(), recorded.nrows());
    let (parameters, count) = (description.columns.parameters(recorded.as_ref()), channels * points.len());
    let places = Observations::new(points.repeat(channels), vec![0.0; count], None, channels, |row| {
        row / points.len()
    });
    let model = replay.model(scene, places, parameters.as_ref())?;
    let mut changes: Vec<Prediction> = Vec::with_capacity(draws);
    for first in (0..draws).step_by(DRAWS_AT_ONCE) {
        changes.par_extend(model.prediction_changes(
            parameters.subrows(first, DRAWS_AT_ONCE.min(draws - first)).transpose(),
            false,
        ));
    }
    // Evenly spread normal scores in a fixed order add the noise with far less error than draws would.
    let mut scores: Vec<_> =
        (0..draws).map(|draw| Normal::standard().inverse_cdf((draw as f64 + 0.5) / draws as f64)).collect();
    scores.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
    let own_sd = scene
        .observations
        .sds
        .as_deref()
        .map_or(1.0, |sds| faer::ColRef::from_slice(sds).norm_l2() / (sds.len() as f64).sqrt());
    let factor = |draw: usize| {
        description.columns.scalar("noise").map_or(description.noise.sd, |column| recorded[(draw, column)])
    };
    let noises: Vec<_> = scores.iter().enumerate().map(|(draw, score)| score * factor(draw)).collect();
    let (states, signals) = (model.predicted_states(), model.predictions());
    let of_row = |row: usize| {
        let mut drawn_states: Vec<_> =
            changes.iter().map(|change| states[row] + change.states[row]).collect();
        let observed = |(change, noise): (&Prediction, &f64)| {
            let signal = signals[row] + change.absorbed.as_ref().unwrap_or(&change.states)[row];
            signal + noise * own_sd.hypot(description.noise.shape.proportion * signal)
        };
        [
            describe_values(&mut drawn_states),
            describe_values(&mut changes.iter().zip(&noises).map(observed).collect::<Vec<_>>()),
        ]
    };
    Ok((0..count).into_par_iter().map(of_row).collect())
}
