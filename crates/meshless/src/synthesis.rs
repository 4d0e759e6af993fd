//! Observations of a known truth, for `simulate` and `forward`.

use driftwell_problem::{Formula, MeshlessProblem, ProblemError};
use faer::MatRef;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::inputs::parse_all;
use crate::{Inputs, Kind, Model, Result, Table};

const MOST_ROWS: usize = 10_000_000;
/// Doublings of a resolution after which predictions are taken as they are.
const MOST_DOUBLINGS: u32 = 4;

/// Where observations are made.
#[derive(Clone, Copy)]
pub enum Places<'a> {
    /// At so many random places, with noise.
    Random(usize),
    /// At the rows of a table, with none.
    At(&'a Table),
}

pub(crate) struct Request<'a> {
    /// The truth, or nothing for a draw of the prior.
    formulas: &'a [String],
    /// The number of random places, unless the inputs' table gives them.
    pub count: Option<usize>,
    pub rng: ChaCha8Rng,
}

/// For each readout, its true value at each of some sites.
pub(crate) type TrueValues = Box<dyn Fn(MatRef<'_, f64>) -> Vec<Vec<f64>>>;

/// A table of observations, and what is behind it.
pub struct Synthetic {
    /// The observations.
    pub table: Table,
    /// The vector, if it was drawn from the prior.
    pub theta: Vec<f64>,
    /// The noise's sd.
    pub noise: f64,
    pub(crate) truth: TrueValues,
}

/// The true value of each readout at a model's own sites.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Truth {
    /// A row of coordinates for each site.
    pub sites: Vec<Vec<f64>>,
    /// For each readout, a value for each site.
    pub values: Vec<Vec<f64>>,
}

impl Synthetic {
    /// Observes the truth that some formulas give, or else a draw of the prior with the seed `sampler.seed`.
    pub fn new(problem: &MeshlessProblem, formulas: &[String], design: Places<'_>) -> Result<Self> {
        let Some(observe) = Kind::of(problem).observe else {
            let message = format!(
                "a {} has no observations to simulate or predict; `run` draws its paths",
                problem.kind
            );
            return Err(problem.error("model.kind", message));
        };
        let (count, table) = match design {
            Places::Random(count @ 2..=MOST_ROWS) => (Some(count), None),
            Places::Random(_) => {
                return Err(ProblemError::new("--count", format!("it must be from 2 to {MOST_ROWS}")));
            }
            Places::At(table) => (None, Some(table)),
        };
        let rng = ChaCha8Rng::seed_from_u64(problem.sampler.seed);
        let made =
            observe(&mut Inputs::new(&mut problem.clone(), table), &mut Request { formulas, count, rng })?;
        match made
            .table
            .frame
            .columns
            .iter()
            .find(|series| !series.values.iter().all(|value| value.is_finite()))
        {
            Some(series) => {
                let message =
                    format!("{} is not finite; check the formulas and the size of the truth", series.name);
                Err(made.table.error(None, message))
            }
            None => Ok(made),
        }
    }

    /// What a fit of these observations should find.
    pub fn truth(&self, problem: &MeshlessProblem) -> Result<Truth> {
        let sites = Model::new(&mut problem.clone(), Some(&self.table))?.0.readout.sites();
        let mut values = (self.truth)(sites.as_ref());
        // JSON has no NaN, which a formula may give outside the domain.
        values.iter_mut().flatten().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
        Ok(Truth { values, sites: sites.row_iter().map(|row| row.iter().copied().collect()).collect() })
    }
}

impl Request<'_> {
    pub fn normal(&mut self) -> f64 {
        self.rng.sample(StandardNormal)
    }

    /// The `count` formulas of the truth, or nothing for a draw of the prior.
    pub fn formulas(
        &self,
        count: usize,
        meaning: &str,
        variables: &[(String, usize)],
    ) -> Result<Option<Vec<Formula>>> {
        let fault = |message: String| ProblemError::new("--coefficient", message);
        match self.formulas.len() {
            0 => Ok(None),
            given if given == count => {
                parse_all(self.formulas, variables).map(Some).map_err(|error| fault(error.to_string()))
            }
            given => {
                Err(fault(format!("it is given {given} time(s); give it {count} time(s), for {meaning}")))
            }
        }
    }

    /// The sd of the noise to add.
    pub fn noise(&self, inputs: &Inputs) -> Result<f64> {
        match self.count {
            Some(_) => inputs.number("data.noise", "the noise's sd, for example with --set data.noise=0.01"),
            None => Ok(0.0),
        }
    }

    /// The values at doubled resolutions once they move by far less than the noise, with that noise added.
    pub fn converged(
        &mut self,
        noise: f64,
        size: f64,
        mut at_factor: impl FnMut(usize) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let (mut values, mut change) = (at_factor(1)?, f64::INFINITY);
        let tolerance = (0.3 * noise / (values.len() as f64).sqrt()).max(1e-5 * size);
        for doubling in 1..=MOST_DOUBLINGS {
            let Ok(finer) = at_factor(1 << doubling) else { break };
            let squares: f64 = finer.iter().zip(&values).map(|(a, b)| (a - b).powi(2)).sum();
            (change, values) = ((squares / finer.len() as f64).sqrt(), finer);
            if change <= tolerance {
                break;
            }
        }
        if change > tolerance {
            log::warn!(
                "the values had not settled at the finest resolution: they last moved by {change:.1e}"
            );
        }
        Ok(values.into_iter().map(|value| value + noise * self.normal()).collect())
    }
}
