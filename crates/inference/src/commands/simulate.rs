//! Synthetic observations.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use driftwell_fem::Point;
use driftwell_models::{Correlated, correlated_noise};
use driftwell_param::{NOISE_SD, SCALE_SD};
use driftwell_problem::{Formula, Noise, Problem};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::Serialize;

use super::Output;
use super::forward::{known_fields, require_known_equation, rows, settled_values};
use crate::Error;
use crate::error::{Result, refuse};
use crate::setup::{DEFAULT_MODES, Readout, Setup, readouts};
use crate::store::Sites;

/// As many rows as a table may have.
const MOST_ROWS: usize = 50_000_000;

type Fields = Box<dyn Fn(&[Point]) -> Vec<Vec<f64>>>;

/// The truth behind a simulated table, which is saved beside it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Simulation {
    /// Where this was saved.
    #[serde(skip)]
    pub path: PathBuf,
    /// The coefficient, if it was given.
    pub coefficient: Option<String>,
    /// With several chromophores, that is the first one's concentration, and these are the others'.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<String>,
    /// Its modes, if it was drawn from the prior.
    pub theta: Vec<f64>,
    /// The prior's scale for that draw.
    pub scale: Option<f64>,
    /// The noise's sd, without any part that is proportional to the signal.
    pub noise: f64,
    /// The coefficient at the probes.
    pub probes: Vec<f64>,
}

/// Writes `count` noisy values at uniform points, for each light and wavelength, from a formula for each
/// field or else a draw of the prior. The seed is `sampler.seed`.
pub fn simulate(
    problem: &Problem,
    coefficient: &[Formula],
    count: usize,
    output: &Output,
) -> Result<Simulation> {
    let mut truth = Simulation { path: output.path.with_extension("truth.json"), ..Simulation::default() };
    [&output.path, &truth.path].into_iter().try_for_each(|path| output.require_free(path, ""))?;
    let mut setup = Setup::new(problem)?;
    let most = MOST_ROWS / setup.equation.channels();
    if !(1..=most).contains(&count) {
        refuse!("--count must be from 1 to {most}");
    }
    require_known_equation(&setup)?;
    let (probes, mut rng) = (setup.probes()?, ChaCha8Rng::seed_from_u64(problem.sampler.seed));
    let mut log_normal = |sd: f64| (sd * rng.sample::<f64, _>(StandardNormal)).exp();
    let (relative, correlated) = noise_shape(problem)?;
    truth.noise = match problem.data.as_ref().map(|data| (data.noise, data.noise_guess)) {
        Some((Some(Noise::Fixed(noise)), _)) => noise,
        Some((None, _)) if relative > 0.0 => 0.0,
        Some((_, Some(guess))) => guess * if coefficient.is_empty() { log_normal(NOISE_SD) } else { 1.0 },
        _ => refuse!(
            "simulate needs the noise's sd; give data.noise in a [data] section, or with --set data.noise=0.01"
        ),
    };
    let fields: Fields = match coefficient {
        [first, further @ ..] => {
            (truth.coefficient, truth.further) =
                (Some(first.to_string()), further.iter().map(Formula::to_string).collect());
            Box::new(known_fields(&setup, coefficient)?)
        }
        [] if setup.has_free_background() => {
            refuse!("a draw of the prior needs prior.background; give that, or --coefficient")
        }
        [] => {
            let parameterisation =
                setup.parameterisation(setup.basis(problem.prior.modes.unwrap_or(DEFAULT_MODES))?)?;
            let scale = setup.scale(&parameterisation.basis, count)?.unwrap_or_else(|| log_normal(SCALE_SD));
            let spectrum = setup.spectrum(&parameterisation.basis);
            let theta: Vec<_> =
                spectrum.iter().map(|share| scale * share * rng.sample::<f64, _>(StandardNormal)).collect();
            (truth.theta, truth.scale) = (theta.clone(), Some(scale));
            let count = parameterisation.fields();
            let alone = |field: usize| Readout {
                shares: (0..count).map(|other| f64::from(other == field)).collect(),
                ..Readout::only()
            };
            let each: Vec<_> = (0..count).map(alone).collect();
            Box::new(move |points| {
                let values = Sites::new(&parameterisation, points).digest(
                    faer::RowRef::from_slice(&theta).as_mat(),
                    &each,
                    |values| values[0],
                );
                (0..count).map(|field| values.iter().map(|point| point[field]).collect()).collect()
            })
        }
    };
    let (at_probes, readout) = (fields(&probes), &readouts(&setup.problem)[0]);
    truth.probes = (0..probes.len()).map(|probe| readout.of(|field| at_probes[field][probe])).collect();
    let points = setup.domain.outline().random_points(count, &mut rng);
    let sd = |signal: f64| truth.noise.hypot(relative * signal);
    // A smooth error matters once it rivals the noise of the mean of all rows.
    let good_enough = |values: &[f64]| {
        0.3 * values.iter().map(|&value| sd(value)).sum::<f64>() / values.len() as f64 / (count as f64).sqrt()
    };
    let mut values = settled_values(&setup, &fields, &points, &good_enough)?;
    for values in values.chunks_mut(count) {
        let errors = match correlated {
            Some(correlated) => correlated_noise(&points, correlated, &mut rng),
            None => (0..count).map(|_| rng.sample(StandardNormal)).collect(),
        };
        values.iter_mut().zip(errors).for_each(|(value, error)| *value += sd(*value) * error);
    }
    let table = rows(&setup, &points, vec!["value".into()], values.into_iter().map(|value| vec![value]));
    save(&output.path, |file| table.write(file))?;
    save(&truth.path, |file| Ok(serde_json::to_writer_pretty(file, &truth)?))?;
    Ok(truth)
}

/// The proportional part of the noise, and its correlation, which is all of it unless a share is given.
fn noise_shape(problem: &Problem) -> Result<(f64, Option<Correlated>)> {
    let Some(data) = &problem.data else { return Ok((0.0, None)) };
    let given = |noise: Option<Noise>, key: &str| match noise {
        Some(Noise::Unknown) => {
            refuse!("simulate needs a number for data.{key}; give one with --set data.{key}=VALUE")
        }
        Some(Noise::Fixed(value)) => Ok(Some(value)),
        None => Ok(None),
    };
    let share = if let Some(Noise::Fixed(share)) = data.correlated_share { share } else { 1.0 };
    let correlated =
        given(data.correlation_length, "correlation_length")?.map(|length| Correlated { length, share });
    Ok((given(data.relative_noise, "relative_noise")?.unwrap_or(0.0), correlated))
}

fn save(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
    let message = |error| format!("{} cannot be written: {error}", path.display());
    let mut file = BufWriter::new(File::create(path).map_err(|error| Error::Input(message(error)))?);
    write(&mut file).and_then(|()| file.flush()).map_err(|error| Error::Failure(message(error)))
}
