//! The posterior of the coefficient, of the state and of a new observation, anywhere in the domain.

use std::path::Path;
use std::sync::Arc;

use driftwell_diagnostics::describe_values;
use driftwell_fem::Point;
use driftwell_models::{Forecast, Measurements, Observations};
use faer::Mat;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::export::named_statistics;
use super::forward::{Rows, near_wells, rows};
use crate::case::read_table;
use crate::error::{Result, refuse};
use crate::setup::{Setup, absorption, read_points, readouts};
use crate::store::{
    Description, MOST_DRAWS, MeshlessScene, PosteriorFile, Replay, STATISTICS, Scene, Sites, drawn_changes,
};

/// Draws times rows that are held at once.
const VALUES_AT_ONCE: usize = 1 << 25;
/// Draws whose states are held at once.
const DRAWS_AT_ONCE: usize = 128;

/// For each point of a table, and each light and wavelength: the mean, the sd and three quantiles of the
/// coefficient, of any concentrations and saturation, of the state, and of a new observation.
pub fn predict(path: &Path, at: &Path) -> Result<Rows> {
    let file = PosteriorFile::open(path)?;
    if let Some(scene) = file.meshless()? {
        let readout = &scene.model.readout;
        let sites = readout.locate(&read_table(at, &readout.axes().join(","))?)?;
        file.warn_if_untrustworthy();
        let statistics = readout.statistics(sites.as_ref(), MeshlessScene::draws(&file)?.as_ref());
        return Ok(Rows::at_sites(
            readout.axes(),
            sites.as_ref(),
            &named_statistics(&readout.quantities(), &statistics),
        ));
    }
    let Some(scene) = file.scene()? else { refuse!("{} has no field to predict", path.display()) };
    let mut replay = Replay::new(&file.description, &scene)?;
    let points = read_points(&mut replay.setup, at)?;
    file.warn_if_untrustworthy();
    warn_of_wells(&replay.setup, &points)?;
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

/// The mesh was chosen for the observations, and may be too coarse for a well's cone between them.
fn warn_of_wells(setup: &Setup, points: &[Point]) -> Result<()> {
    let domain = &setup.domain;
    let spacing = domain.mesh(domain.fixed.unwrap_or(0))?.spacing();
    if let near @ [first, ..] = &near_wells(setup, points, spacing).collect::<Vec<_>>()[..] {
        log::warn!(
            "{} point(s), such as {}, are within a cell of a well, where the mesh blunts the head's peak; for those, run with a higher {}",
            near.len(),
            domain.describe(first),
            domain.key()
        );
    }
    Ok(())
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
    // Correlated errors carry over to new points, so the model is also read where they were seen.
    let shape = description.noise.shape;
    let seen = shape.correlated.map(|_| Arc::new(replay.observations(scene)));
    let mut places = points.repeat(channels);
    let mut channel_of: Vec<_> = (0..count).map(|row| row / points.len()).collect();
    if let Some(seen) = &seen {
        places.extend(&seen.points);
        channel_of.extend(seen.channels());
    }
    let places =
        Observations::new(places, vec![0.0; channel_of.len()], None, channels, |row| channel_of[row]);
    let model = replay.model(scene, places, parameters.as_ref())?;
    let (states, signals) = (model.predicted_states(), model.predictions());
    let measured = seen.map(|seen| Measurements::independent(seen).reshaped(shape, &signals[count..]));
    let forecast = measured.transpose()?.map(|measurements| Forecast::new(measurements, points));

    let sds = forecast.as_ref().map_or(vec![1.0; count], Forecast::sds);
    let (noises, own_sd) = (noises(description, recorded), typical_sd(&scene.observations));
    let [mut drawn_states, mut observed] = [(); 2].map(|()| Mat::zeros(draws, count));
    let at_once = (VALUES_AT_ONCE / 4 / signals.len()).clamp(1, DRAWS_AT_ONCE);
    for first in (0..draws).step_by(at_once) {
        let changes =
            drawn_changes(&model, description, parameters.subrows(first, at_once.min(draws - first)));
        let signal = |row: usize, draw: usize| {
            signals[row] + changes[draw].absorbed.as_ref().unwrap_or(&changes[draw].states)[row]
        };
        let errors = Mat::from_fn(signals.len() - count, changes.len(), |row, draw| {
            scene.observations.values[row] - signal(count + row, draw)
        });
        let means = forecast.as_ref().map(|forecast| forecast.means(errors.as_ref()));
        for (row, draw) in (0..count).flat_map(|row| (0..changes.len()).map(move |draw| (row, draw))) {
            let error =
                means.as_ref().map_or(0.0, |means| means[(row, draw)]) + sds[row] * noises[first + draw];
            let signal = signal(row, draw);
            drawn_states[(first + draw, row)] = states[row] + changes[draw].states[row];
            observed[(first + draw, row)] = signal + error * own_sd.hypot(shape.proportion * signal);
        }
    }
    let of_row = |row: usize| {
        [&drawn_states, &observed].map(|values| describe_values(&mut values.col_as_slice(row).to_vec()))
    };
    Ok((0..count).into_par_iter().map(of_row).collect())
}

/// A standard normal value for each draw, times the noise's common factor there. Evenly spread scores in a
/// fixed order add the noise with less error than random ones would.
fn noises(description: &Description, recorded: &Mat<f64>) -> Vec<f64> {
    let draws = recorded.nrows();
    let mut scores: Vec<_> =
        (0..draws).map(|draw| Normal::standard().inverse_cdf((draw as f64 + 0.5) / draws as f64)).collect();
    scores.shuffle(&mut rand_chacha::ChaCha8Rng::seed_from_u64(0));
    scores.iter().zip(recorded.row_iter()).map(|(score, row)| score * description.noise_factor(row)).collect()
}

/// The root mean square of an sd column, which a new observation is taken to have.
fn typical_sd(observations: &Observations) -> f64 {
    let sds = observations.sds.as_deref();
    sds.map_or(1.0, |sds| faer::ColRef::from_slice(sds).norm_l2() / (sds.len() as f64).sqrt())
}
