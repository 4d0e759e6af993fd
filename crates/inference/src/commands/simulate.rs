//! Synthetic observations.

use driftwell_meshless::{Places, Synthetic};
use driftwell_models::{Correlated, correlated_noise};
use driftwell_param::{LEVEL_SD, NOISE_SD, SCALE_SD};
use driftwell_problem::{Formula, Noise, PdeProblem, Problem};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::Output;
use super::forward::{Rows, known_fields, parse_coefficient, require_known_equation, rows, settled_values};

use crate::error::{Result, refuse};
use crate::setup::{Setup, readouts};
use crate::truth::{Fields, Simulation, drawn_fields, hash_of, prior_of};

/// As many rows as a table may have.
const MOST_ROWS: usize = 50_000_000;

/// Points at which a draw is recorded, to know it again.
const WITNESSES: usize = 8;

/// Writes `count` noisy values at uniform points, for each light and wavelength, from a formula for each
/// field or else a draw of the prior. The seed is `sampler.seed`.
pub fn simulate(
    problem: &Problem,
    coefficient: &[String],
    count: usize,
    output: &Output,
) -> Result<Simulation> {
    output.require_no_stream()?;
    let beside = Output { path: Simulation::path(&output.path), ..*output };
    [output, &beside].into_iter().try_for_each(|output| output.require_free(""))?;
    let (table, mut truth) = match problem {
        Problem::Pde(problem) => on_mesh(problem, &parse_coefficient(coefficient)?, count)?,
        Problem::Meshless(problem) => {
            let made = Synthetic::new(problem, coefficient, Places::Random(count))?;
            let (readout, mut formulas) = (Some(made.truth(problem)?), coefficient.iter().cloned());
            let (coefficient, further) = (formulas.next(), formulas.collect());
            (
                Rows::of(&made.table),
                Simulation {
                    coefficient,
                    further,
                    theta: made.theta,
                    noise: made.noise,
                    readout,
                    ..Simulation::default()
                },
            )
        }
    };
    output.save(|file| table.write(file))?;
    beside.save(|file| {
        truth.table_hash = hash_of(&output.path)?;
        Ok(if truth.readout.is_some() {
            serde_json::to_writer(file, &truth)
        } else {
            serde_json::to_writer_pretty(file, &truth)
        }?)
    })?;
    Ok(truth)
}

fn on_mesh(problem: &PdeProblem, coefficient: &[Formula], count: usize) -> Result<(Rows, Simulation)> {
    let mut truth = Simulation::default();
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
            let parameterisation = prior_of(&setup)?;
            let scale = setup.scale(&parameterisation.basis, count)?.unwrap_or_else(|| log_normal(SCALE_SD));
            let mut sds: Vec<_> =
                setup.spectrum(&parameterisation.basis).iter().map(|share| scale * share).collect();
            sds.resize(parameterisation.dimension(), LEVEL_SD);
            let theta: Vec<_> = sds.iter().map(|sd| sd * rng.sample::<f64, _>(StandardNormal)).collect();
            (truth.theta, truth.scale) = (theta.clone(), Some(scale));
            truth.problem = setup.problem.to_toml();
            drawn_fields(parameterisation, theta)
        }
    };
    truth.probes = readouts(&setup.problem)[0].at_each(&fields(&probes));
    let points = setup.domain.outline().random_points(count, &mut rng);
    if coefficient.is_empty() {
        let first = &points[..count.min(WITNESSES)];
        truth.witnesses = first.iter().copied().zip(fields(first).swap_remove(0)).collect();
    }
    let sd = |signal: f64| truth.noise.hypot(relative * signal);
    let mut values = settled_values(&setup, &fields, &points, Some(&sd))?;
    for values in values.chunks_mut(count) {
        let errors = match correlated {
            Some(correlated) => correlated_noise(&points, correlated, &mut rng),
            None => (0..count).map(|_| rng.sample(StandardNormal)).collect(),
        };
        values.iter_mut().zip(errors).for_each(|(value, error)| *value += sd(*value) * error);
    }
    Ok((rows(&setup, &points, vec!["value".into()], values.into_iter().map(|value| vec![value])), truth))
}

/// The proportional part of the noise, and its correlation, which is all of it unless a share is given.
fn noise_shape(problem: &PdeProblem) -> Result<(f64, Option<Correlated>)> {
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
