//! What a run found, and whether to believe it.

use driftwell_diagnostics::{Check, Estimate};
use serde::{Deserialize, Serialize};

use crate::{Stage, number};

/// More probes than this are left out of a table.
const MOST_PROBES: usize = 12;

/// The posterior of one recorded number.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quantity {
    /// Its name, or for a probe its position.
    pub name: String,
    /// For a probe of a concentration or of the saturation, which.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of: Option<String>,
    /// Its moments, quantiles and diagnostics.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// For a functional with a threshold, that threshold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// The probability of exceeding the threshold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// The Monte Carlo standard error of that probability.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability_mcse: Option<f64>,
}

/// Estimates, diagnostics and the verdict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// Whether the run is finished and every check passed.
    pub trustworthy: bool,
    /// False while a run is going, or after it was interrupted.
    pub finished: bool,
    /// The sampler, or `laplace` for draws of the Laplace approximation.
    pub method: String,
    /// The problem's size, in words.
    pub model: String,
    /// What the coefficient is called.
    #[serde(default = "first_coefficient")]
    pub coefficient: String,
    /// The number of chains.
    pub chains: usize,
    /// The number of draws in each.
    pub draws: usize,
    /// The least bulk or tail effective sample size of any quantity.
    pub ess: f64,
    /// Every check.
    pub checks: Vec<Check>,
    /// A regression's coefficients; and the backgrounds, the gain, the offset, the scale and the noise, where unknown.
    pub scalars: Vec<Quantity>,
    /// The coefficient at each probe, and then any concentrations and saturation there.
    pub probes: Vec<Quantity>,
    /// Each functional.
    pub functionals: Vec<Quantity>,
    /// Over the mesh's points: the least and greatest posterior mean of the coefficient, and its median sd.
    pub field: Option<[f64; 3]>,
    /// Remarks on the input and on automatic choices.
    pub notes: Vec<String>,
    /// What each stage took.
    pub stages: Vec<Stage>,
}

/// The only coefficient that files of version 1 can be of.
pub(crate) fn first_coefficient() -> String {
    "f".into()
}

impl Summary {
    /// Whether the draws are of the Laplace approximation.
    pub fn is_approximate(&self) -> bool {
        self.method == "laplace"
    }

    /// Sentences on what was run, and on the coefficient as a whole.
    pub fn introduction(&self) -> Vec<String> {
        let Self { coefficient, model, chains, draws, method, ess, .. } = self;
        let run = (!self.is_approximate()).then(|| {
            format!(
                "{chains} chains of {draws} draws by `{method}`, worth at least {ess:.0} independent draws."
            )
        });
        let field = self.field.map(|[least, greatest, sd]| {
            let (least, greatest, sd) = (number(least, 3), number(greatest, 3), number(sd, 2));
            format!(
                "Over the domain the mean of {coefficient} runs from {least} to {greatest}, with a typical uncertainty (sd) of {sd}."
            )
        });
        [format!("Posterior of {coefficient} from {model}.")].into_iter().chain(run).chain(field).collect()
    }

    /// A header and a row for each of the first probes, each functional and each scalar; or nothing.
    pub fn table(&self) -> Vec<Vec<String>> {
        let row = |name: String, Quantity { estimate, .. }: &Quantity| {
            // Enough digits to show the sd's first two in the mean.
            let digits = (2.0 + (estimate.mean / estimate.sd).abs().log10().ceil()).clamp(3.0, 7.0) as usize;
            let [mean, low, high] =
                [estimate.mean, estimate.q05, estimate.q95].map(|value| number(value, digits.max(3)));
            vec![name, mean, number(estimate.sd, 2), format!("{low} to {high}"), number(estimate.mcse, 1)]
        };
        let probes =
            (self.kinds_of_probe().flat_map(|probes| probes.iter().take(MOST_PROBES))).map(|probe| {
                row(format!("{} at {}", probe.of.as_ref().unwrap_or(&self.coefficient), probe.name), probe)
            });
        let others = self.functionals.iter().chain(&self.scalars).map(|each| row(each.name.clone(), each));
        let header = ["", "mean", "sd", "90% interval", "sampling error"].map(String::from).into();
        let rows: Vec<_> = [header].into_iter().chain(probes).chain(others).collect();
        if rows.len() == 1 || self.draws == 0 { Vec::new() } else { rows }
    }

    /// What that table leaves out.
    pub fn footnotes(&self) -> Vec<String> {
        let more = (self.kinds_of_probe().find(|probes| probes.len() > MOST_PROBES))
            .map(|probes| format!("({} more probes are in `summary --json`)", probes.len() - MOST_PROBES));
        let exceedance = |each: &Quantity| {
            let (name, threshold, probability, error) =
                (&each.name, each.threshold?, each.probability?, each.probability_mcse?);
            Some(format!(
                "The probability that {name} exceeds {threshold} is {probability:.3}, with a sampling error of {error:.3}."
            ))
        };
        more.into_iter().chain(self.functionals.iter().filter_map(exceedance)).collect()
    }

    fn kinds_of_probe(&self) -> impl Iterator<Item = &[Quantity]> {
        self.probes.chunk_by(|a, b| a.of == b.of)
    }
}
