//! What a run found, and whether to believe it.

use driftwell_diagnostics::Estimate;
use serde::{Deserialize, Serialize};

use crate::Stage;

/// One test of a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// A fixed identifier.
    pub name: String,
    /// False makes the result untrustworthy. A check that only informs always passes.
    pub passed: bool,
    /// What was measured, if it is defined.
    pub value: Option<f64>,
    /// What the value is, in words.
    pub finding: String,
    /// What to change, or nothing.
    pub advice: String,
}

impl Check {
    /// A check whose advice stands only if it fails.
    pub(crate) fn new(
        name: &str,
        passed: bool,
        value: f64,
        finding: String,
        advice: impl Into<String>,
    ) -> Self {
        let advice = if passed { String::new() } else { advice.into() };
        Self { name: name.into(), passed, value: value.is_finite().then_some(value), finding, advice }
    }

    /// The same, as information that cannot fail a run.
    pub(crate) fn advisory(self) -> Self {
        Self { passed: true, ..self }
    }
}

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
    /// The backgrounds, the gain, the offset, the scale and the noise, where unknown.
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
