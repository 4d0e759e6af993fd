//! R-hat and the effective sample size of chains that have been split in two.

use crate::autocovariance::{Transforms, at_lag, mean};

/// Lags summed directly. By then the sums have cost about what the transforms cost.
const DIRECT_LAGS: usize = 24;

/// Half chains, each centred on its own mean.
pub(crate) struct Halves<'a> {
    centred: &'a [f64],
    length: usize,
    /// W, the mean of the halves' variances.
    within: f64,
    /// V = W (n − 1)/n + the variance of the halves' means.
    pooled: f64,
}

impl<'a> Halves<'a> {
    /// Centres `series` in place. It holds two or more halves, each of `length` ≥ 2.
    pub fn new(series: &'a mut [f64], length: usize) -> Self {
        let centre = |half: &mut [f64]| {
            let centre = mean(half);
            half.iter_mut().for_each(|value| *value -= centre);
            centre
        };
        let means: Vec<f64> = series.chunks_exact_mut(length).map(centre).collect();
        let overall = mean(&means);
        let between =
            means.iter().map(|mean| (mean - overall).powi(2)).sum::<f64>() / (means.len() - 1) as f64;
        let variance = at_lag(series, length, 0);
        let within = variance * length as f64 / (length - 1) as f64;
        Self { centred: series, length, within, pooled: variance + between }
    }

    /// R̂ = √(V/W).
    pub fn rhat(&self) -> f64 {
        (self.pooled / self.within).sqrt()
    }

    /// ESS = S/τ, with τ = −1 + 2 Σ_k (ρ_2k + ρ_2k+1) and ρ_t = 1 − (W − γ(t))/V; NaN for a constant.
    ///
    /// The sum is Geyer's initial monotone sequence: it ends before the first pair that is not
    /// positive, and no pair counts for more than the one before it.
    pub fn ess(&self, transforms: &Transforms) -> f64 {
        if !self.pooled.is_normal() {
            return f64::NAN;
        }
        let mut all_lags = None;
        let mut correlation = |lag: usize| {
            let covariance = if lag < DIRECT_LAGS {
                at_lag(self.centred, self.length, lag)
            } else {
                all_lags.get_or_insert_with(|| transforms.all_lags(self.centred))[lag]
            };
            1.0 - (self.within - covariance) / self.pooled
        };
        let (mut even, mut pair) = (1.0, 1.0 + correlation(1));
        let (mut lag, mut sum, mut least) = (0, 0.0, f64::INFINITY);
        while lag + 5 < self.length && pair > 0.0 {
            least = least.min(pair);
            sum += least;
            lag += 2;
            even = correlation(lag);
            pair = even + correlation(lag + 1);
        }
        // The last even lag steadies the estimate for antithetic chains.
        let last = if pair >= 0.0 { even } else { even.max(0.0) };
        // With no pair to go on, posterior counts every second draw.
        let time = if lag == 0 { 2.0 } else { 2.0 * sum - 1.0 + last };
        let count = self.centred.len() as f64;
        count / time.max(1.0 / count.log10())
    }
}
