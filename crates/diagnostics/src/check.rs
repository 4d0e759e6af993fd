//! A test of a result, of which a verdict is made.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF};

/// The chance that a statistical test fails on a correct model.
pub const LEVEL: f64 = 1e-3;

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
    pub fn new(name: &str, passed: bool, value: f64, finding: String, advice: impl Into<String>) -> Self {
        let advice = if passed { String::new() } else { advice.into() };
        Self { name: name.into(), passed, value: value.is_finite().then_some(value), finding, advice }
    }

    /// The same, as information that cannot fail a run.
    pub fn advisory(self) -> Self {
        Self { passed: true, ..self }
    }
}

/// The chance that a χ² variable exceeds a statistic.
pub fn upper_tail(statistic: f64, freedom: usize) -> f64 {
    ChiSquared::new(freedom as f64)
        .map_or(1.0, |law| if statistic.is_finite() { law.sf(statistic.max(0.0)) } else { 0.0 })
}

impl Check {
    /// Whether `count` residuals, whose root mean square is `ratio` times the stated noise, can be that noise.
    pub fn residual_size(ratio: f64, count: usize, advice: impl Into<String>) -> Self {
        let above = upper_tail(ratio * ratio * count as f64, count);
        let finding = format!("the residuals are {ratio:.3} times the stated noise");
        Self::new("residual_size", above.min(1.0 - above) >= LEVEL / 2.0, ratio, finding, advice)
    }
}
