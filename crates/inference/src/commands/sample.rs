//! The samplers, the verdict and the posterior file, for a density that the caller supplies.

use driftwell_lanes::Interrupt;
use driftwell_param::{Extra, Layout, Role};
use driftwell_problem::{Centre, Sampler};
use driftwell_sampler::{Cost, Evaluator, Gaussian, Target, approximate};
use faer::{MatMut, MatRef};

use super::Output;
use crate::error::{Result, refuse};
use crate::progress::Stages;
use crate::sampling::{Job, Quantities};
use crate::store::{Description, Draws};
use crate::{Error, Progress, Summary};

/// The Laplace approximation is a dense matrix.
const MOST_COORDINATES: usize = 4096;
/// A guess, which sets only the length of a round and the default budget.
const COST: Cost = Cost { density: 1e5, gradient: 1e5 };

/// The log density and its gradient at each of some finite points that follow one another.
pub type Density<'a> = dyn Fn(&[f64]) -> (Vec<f64>, Vec<f64>) + Sync + 'a;

/// Samples a density into a file with no mesh, searching for its bulk from `initial`. Each coordinate is a
/// variable of its own if there are `names`, and else a part of `theta`.
pub fn sample(
    density: &Density<'_>,
    initial: &[f64],
    names: &[String],
    options: &Sampler,
    output: &Output,
    progress: &dyn Progress,
) -> Result<Summary> {
    if options.proxy.centre != Centre::Mode {
        refuse!("sampler.proxy.centre: a function has no initialiser; leave it out");
    }
    let quantities = Quantities::of_state(&layout(initial.len(), names)?);
    let (mut stages, claim) = (Stages::new(progress), output.claim("")?);
    stages.begin("mode");
    let mut target =
        Supplied { density, prior: Gaussian::diagonal(initial.to_vec(), vec![1.0; initial.len()]) };
    let (laplace, gradients) =
        approximate(&target, initial).map_err(|error| Error::Input(error.to_string()))?;
    stages.count(gradients);
    // The proxy falls back on a prior, so split off a Gaussian factor that is wider than the density.
    target.prior =
        Gaussian::diagonal(laplace.mean.clone(), laplace.scales.iter().map(|scale| 3.0 * scale).collect());
    let size = format!("a function of {} coordinates", initial.len());
    let description = Description {
        streams: vec![[options.seed, 0]],
        ..Description::new(options, "theta", size, quantities.columns.clone())
    };
    let mut draws = Draws::begin(claim.into_journal(), description, &[])?;
    let job = Job {
        target: &target,
        laplace: &laplace,
        quantities: &quantities,
        options,
        shard: 0,
        theory_radius: 1.0,
        centre: None,
    };
    let (diagnosis, checks) = job.sample(&mut draws, false, &mut stages)?;
    output.finish(draws, None, &diagnosis, checks, &mut stages)
}

/// A state whose coordinates are recorded as they stand.
fn layout(dimension: usize, names: &[String]) -> Result<Layout> {
    if !(1..=MOST_COORDINATES).contains(&dimension) {
        refuse!("the initial point has {dimension} coordinates; it must have 1 to {MOST_COORDINATES}");
    }
    if ![0, dimension].contains(&names.len()) {
        refuse!("there are {} names for {dimension} coordinates", names.len());
    }
    for (index, name) in names.iter().enumerate() {
        let is_word =
            !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        if !is_word || ["chain", "draw"].contains(&name.as_str()) || names[..index].contains(name) {
            refuse!(
                "the name {name:?} must be unique, of letters, digits and underscores, and neither chain nor draw"
            );
        }
    }
    Ok(Layout {
        spectrum: vec![1.0; dimension - names.len()],
        scale: 1.0,
        decentring: None,
        extras: names
            .iter()
            .map(|name| Extra { role: Role::Plain(name.clone()), mean: 0.0, sd: 1.0 })
            .collect(),
        noise: 1.0,
        noise_guess: None,
    })
}

struct Supplied<'a> {
    density: &'a Density<'a>,
    prior: Gaussian,
}

impl Target for Supplied<'_> {
    fn prior(&self) -> &Gaussian {
        &self.prior
    }

    fn evaluator(&self, _: usize) -> Box<dyn Evaluator + '_> {
        Box::new(self)
    }

    fn cost(&self) -> Cost {
        COST
    }
}

impl Evaluator for &Supplied<'_> {
    fn evaluate(
        &mut self,
        positions: MatRef<'_, f64>,
        densities: &mut [f64],
        mut gradients: Option<MatMut<'_, f64>>,
    ) {
        densities.fill(f64::NEG_INFINITY);
        gradients.iter_mut().for_each(|gradients| gradients.fill(0.0));
        // A path that has diverged would only make the caller's function raise errors.
        let chains: Vec<_> =
            (0..positions.ncols()).filter(|&chain| positions.col(chain).is_all_finite()).collect();
        if chains.is_empty() {
            return;
        }
        let points: Vec<_> = chains.iter().flat_map(|&chain| positions.col(chain).iter().copied()).collect();
        let (values, slopes) = (self.density)(&points);
        Interrupt::check();
        let slopes = MatRef::from_column_major_slice(&slopes, positions.nrows(), chains.len());
        for ((chain, value), slope) in chains.into_iter().zip(values).zip(slopes.col_iter()) {
            if value.is_finite() && slope.is_all_finite() {
                densities[chain] = value;
                gradients.iter_mut().for_each(|gradients| gradients.as_mut().col_mut(chain).copy_from(slope));
            }
        }
    }
}
