//! From one quantity's draws to its estimate.

use std::sync::Mutex;

use crate::Estimate;
use crate::autocovariance::{Transforms, mean, sum_pairs};
use crate::halves::Halves;
use crate::quantiles::quantile_of_sorted;
use crate::ranks::{NormalScores, Sorted};

/// Each half of a chain needs two draws to have a variance.
const LEAST_DRAWS: usize = 4;

/// Diagnoses any number of quantities with the same chains and draws, from any number of threads.
pub struct Diagnoser {
    chains: usize,
    draws: usize,
    scores: NormalScores,
    transforms: Transforms,
    /// Idle workspaces. Faulting in fresh memory for each quantity would cost as much as the sort.
    spare: Mutex<Vec<Workspace>>,
}

#[derive(Default)]
struct Workspace {
    sorted: Sorted,
    folded: Sorted,
    series: Vec<f64>,
}

impl Diagnoser {
    /// Prepares for `chains` chains of `draws` draws each.
    pub fn new(chains: usize, draws: usize) -> Self {
        let half = draws / 2;
        Self {
            chains,
            draws,
            scores: NormalScores::new(2 * chains * half),
            transforms: Transforms::new(half),
            spare: Mutex::default(),
        }
    }

    /// Summarises one quantity, whose `values` hold one whole chain after another.
    ///
    /// ESS, MCSE and R-hat are NaN if any chain never moves or there are under 4 draws, and every
    /// field is NaN if a value is not finite. The tail ESS is NaN if the 95% quantile is also the
    /// greatest value.
    ///
    /// # Panics
    /// If there are not chains × draws values.
    pub fn diagnose(&self, values: &[f64]) -> Estimate {
        assert_eq!(values.len(), self.chains * self.draws, "expected chains × draws values");
        if values.is_empty() || !values.iter().all(|value| value.is_finite()) {
            return Estimate::UNDEFINED;
        }
        let spare = || self.spare.lock().expect("nothing panics while holding the lock");
        let mut workspace = spare().pop().unwrap_or_default();
        let estimate = self.diagnose_finite(values, &mut workspace);
        spare().push(workspace);
        estimate
    }

    fn diagnose_finite(&self, values: &[f64], workspace: &mut Workspace) -> Estimate {
        let Workspace { sorted, folded, series } = workspace;
        sorted.sort(values);
        let [q05, q50, q95] = [0.05, 0.5, 0.95].map(|level| quantile_of_sorted(&sorted.values, level));

        // Squares are taken on a scale of one, so that no choice of units overflows or underflows.
        let range = (sorted.values[values.len() - 1] - sorted.values[0]).clamp(f64::MIN_POSITIVE, f64::MAX);
        let inverse_range = 1.0 / range;
        let standardise = |value: f64| (value - q50) * inverse_range;
        series.clear();
        series.extend(values.iter().map(|&value| standardise(value)));
        let (centre, spread) = mean_and_sd(series);
        let (mean, sd) = (q50 + range * centre, range * spread);
        let summary = Estimate { mean, sd, q05, q50, q95, ..Estimate::UNDEFINED };
        if self.draws < LEAST_DRAWS || self.any_chain_is_constant(values) {
            return summary;
        }

        let mcse = sd / self.ess_of(values, series, standardise).sqrt();
        let [lower, upper] =
            [q05, q95].map(|quantile| self.ess_of(values, series, |value| f64::from(value <= quantile)));
        let ess_tail = if lower.is_nan() || upper.is_nan() { f64::NAN } else { lower.min(upper) };

        if self.draws % 2 == 1 {
            sorted.drop_middles(self.draws);
        }
        self.scores.scatter(sorted, series);
        let bulk = Halves::new(series, self.draws / 2);
        let (bulk_rhat, ess_bulk) = (bulk.rhat(), bulk.ess(&self.transforms));
        sorted.fold(q50, folded);
        self.scores.scatter(folded, series);
        let rhat = bulk_rhat.max(Halves::new(series, self.draws / 2).rhat());
        Estimate { mcse, rhat, ess_bulk, ess_tail, ..summary }
    }

    /// The probability of an event and its MCSE, from draws that are 1 where it happened and else 0.
    ///
    /// A chain that never saw the event, or never left it, cannot tell a probability below 1/draws
    /// from zero, so the MCSE is then at least 1/draws. With under 4 draws it is at least
    /// 1/(2√chains), the most that one draw from each chain could have.
    ///
    /// # Panics
    /// If there are not chains × draws values.
    pub fn probability(&self, indicator: &[f64]) -> (f64, f64) {
        assert_eq!(indicator.len(), self.chains * self.draws, "expected chains × draws values");
        let (probability, sd) = mean_and_sd(indicator);
        if !probability.is_finite() {
            return (f64::NAN, f64::NAN);
        }
        if self.draws < LEAST_DRAWS {
            return (probability, 0.5 / (self.chains as f64).sqrt());
        }
        let mcse = sd / self.ess_of(indicator, &mut Vec::new(), |value| value).sqrt();
        let unresolved = mcse.is_nan() || self.any_chain_is_constant(indicator);
        (probability, if unresolved { mcse.max(1.0 / self.draws as f64) } else { mcse })
    }

    fn any_chain_is_constant(&self, values: &[f64]) -> bool {
        values.chunks_exact(self.draws).any(|chain| chain.iter().all(|&value| value == chain[0]))
    }

    /// The split ESS of `map` of the values. Leaves `series` as long as the halves are together.
    fn ess_of(&self, values: &[f64], series: &mut Vec<f64>, map: impl Fn(f64) -> f64) -> f64 {
        let half = self.draws / 2;
        series.clear();
        for chain in values.chunks_exact(self.draws) {
            for part in [&chain[..half], &chain[self.draws - half..]] {
                series.extend(part.iter().map(|&value| map(value)));
            }
        }
        Halves::new(series, half).ess(&self.transforms)
    }
}

fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let centre = mean(values);
    let squares = sum_pairs(values, values, |value, _| (value - centre).powi(2));
    (centre, (squares / (values.len() as f64 - 1.0)).sqrt())
}
