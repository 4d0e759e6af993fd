//! What is reported about one quantity.

use serde::{Deserialize, Deserializer, Serialize};

/// The summary of one quantity's draws. A field is NaN where it is undefined, which JSON holds as null.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Estimate {
    /// The mean of all draws.
    #[serde(deserialize_with = "null_as_nan")]
    pub mean: f64,
    /// Their standard deviation.
    #[serde(deserialize_with = "null_as_nan")]
    pub sd: f64,
    /// The 5% quantile.
    #[serde(deserialize_with = "null_as_nan")]
    pub q05: f64,
    /// The median.
    #[serde(deserialize_with = "null_as_nan")]
    pub q50: f64,
    /// The 95% quantile.
    #[serde(deserialize_with = "null_as_nan")]
    pub q95: f64,
    /// The Monte Carlo standard error of the mean.
    #[serde(deserialize_with = "null_as_nan")]
    pub mcse: f64,
    /// The greater of the split R-hats of the ranks and of the ranks folded about the median.
    #[serde(deserialize_with = "null_as_nan")]
    pub rhat: f64,
    /// The effective sample size of the normal scores of the ranks.
    #[serde(deserialize_with = "null_as_nan")]
    pub ess_bulk: f64,
    /// The lesser of the effective sample sizes of the 5% and 95% quantiles.
    #[serde(deserialize_with = "null_as_nan")]
    pub ess_tail: f64,
}

impl Estimate {
    pub(crate) const UNDEFINED: Self = Self {
        mean: f64::NAN,
        sd: f64::NAN,
        q05: f64::NAN,
        q50: f64::NAN,
        q95: f64::NAN,
        mcse: f64::NAN,
        rhat: f64::NAN,
        ess_bulk: f64::NAN,
        ess_tail: f64::NAN,
    };

    /// The lesser of the bulk and tail ESS, or 0 when either is undefined.
    pub fn ess(&self) -> f64 {
        if self.ess_bulk.is_nan() || self.ess_tail.is_nan() { 0.0 } else { self.ess_bulk.min(self.ess_tail) }
    }
}

fn null_as_nan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}
