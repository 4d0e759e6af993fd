//! Synthetic observations.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use driftwell_fem::Point;
use driftwell_lanes::Width;
use driftwell_param::{NOISE_SD, SCALE_SD};
use driftwell_problem::{Formula, Noise, Problem};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::Serialize;

use super::Output;
use super::forward::{known_coefficient, rows, settled_values};
use crate::Error;
use crate::error::{Result, refuse};
use crate::setup::{DEFAULT_MODES, Setup};

/// As many rows as a table may have.
const MOST_ROWS: usize = 50_000_000;
/// Points at which a drawn coefficient is evaluated at once.
const POINTS_AT_ONCE: usize = 1 << 12;

type Coefficient = Box<dyn Fn(&[Point]) -> Vec<f64>>;

/// The truth behind a simulated table, which is saved beside it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Simulation {
    /// Where this was saved.
    #[serde(skip)]
    pub path: PathBuf,
    /// The coefficient, if it was given.
    pub coefficient: Option<String>,
    /// Its modes, if it was drawn from the prior.
    pub theta: Vec<f64>,
    /// The prior's scale for that draw.
    pub scale: Option<f64>,
    /// The noise's sd.
    pub noise: f64,
    /// The coefficient at the probes.
    pub probes: Vec<f64>,
}

/// Writes `count` noisy values at uniform points, for a formula or else a draw of the prior. The seed is
/// `sampler.seed`.
pub fn simulate(
    problem: &Problem,
    coefficient: Option<&Formula>,
    count: usize,
    output: &Output,
) -> Result<Simulation> {
    let mut truth = Simulation { path: output.path.with_extension("truth.json"), ..Simulation::default() };
    [&output.path, &truth.path].into_iter().try_for_each(|path| output.require_free(path, ""))?;
    if !(1..=MOST_ROWS).contains(&count) {
        refuse!("--count must be from 1 to {MOST_ROWS}");
    }
    let mut setup = Setup::new(problem)?;
    let (probes, mut rng) = (setup.probes()?, ChaCha8Rng::seed_from_u64(problem.sampler.seed));
    let mut log_normal = |sd: f64| (sd * rng.sample::<f64, _>(StandardNormal)).exp();
    truth.noise = match problem.data.as_ref().map(|data| (data.noise, data.noise_guess)) {
        Some((Some(Noise::Fixed(noise)), _)) => noise,
        Some((_, Some(guess))) => guess * if coefficient.is_none() { log_normal(NOISE_SD) } else { 1.0 },
        _ => refuse!(
            "simulate needs the noise's sd; give data.noise in a [data] section, or with --set data.noise=0.01"
        ),
    };
    let function: Coefficient = match coefficient {
        Some(formula) => {
            truth.coefficient = Some(formula.to_string());
            Box::new(known_coefficient(&setup, formula)?)
        }
        None if problem.prior.background.is_none() => {
            refuse!("a draw of the prior needs prior.background; give that, or --coefficient")
        }
        None => {
            let parameterisation =
                setup.parameterisation(setup.basis(problem.prior.modes.unwrap_or(DEFAULT_MODES))?)?;
            let scale = setup.scale(&parameterisation.basis, count)?.unwrap_or_else(|| log_normal(SCALE_SD));
            let spectrum = parameterisation.basis.spectrum(problem.prior.smoothness);
            let theta: Vec<_> =
                spectrum.iter().map(|share| scale * share * rng.sample::<f64, _>(StandardNormal)).collect();
            (truth.theta, truth.scale) = (theta.clone(), Some(scale));
            Box::new(move |points| {
                let of_chunk = |points: &[Point]| -> Vec<f64> {
                    let field = parameterisation
                        .field::<f64>(&parameterisation.basis.sample(points))
                        .at(&theta, Width::Narrow);
                    field
                        .values
                        .column(0)
                        .zip(points)
                        .map(|(value, point)| value * (parameterisation.background)(point))
                        .collect()
                };
                points.chunks(POINTS_AT_ONCE).flat_map(of_chunk).collect()
            })
        }
    };
    truth.probes = function(&probes);
    let points = setup.domain.outline().random_points(count, &mut rng);
    // A smooth error matters once it rivals the noise of the mean of all rows.
    let mut values = settled_values(&setup, &function, &points, 0.3 * truth.noise / (count as f64).sqrt())?;
    values.iter_mut().for_each(|value| *value += truth.noise * rng.sample::<f64, _>(StandardNormal));
    let (header, rows) = rows(&setup, &points, values);
    save(&output.path, |file| driftwell_formats::table::write(file, &header, rows.into_iter()))?;
    save(&truth.path, |file| Ok(serde_json::to_writer_pretty(file, &truth)?))?;
    Ok(truth)
}

fn save(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
    let message = |error| format!("{} cannot be written: {error}", path.display());
    let mut file = BufWriter::new(File::create(path).map_err(|error| Error::Input(message(error)))?);
    write(&mut file).and_then(|()| file.flush()).map_err(|error| Error::Failure(message(error)))
}
