//! What the draws say: estimates, the checks on mixing, and the verdict.

use std::ops::Range;

use driftwell_diagnostics::{Diagnoser, Estimate};
use driftwell_sampler::Proxy;
use rayon::prelude::*;

use crate::error::Result;
use crate::store::{Draws, Stat};
use crate::{Check, Quantity, Stage, Summary};

/// The effective sample size below which a fixed number of draws is too few to trust.
const ENOUGH: f64 = 400.0;
/// The least that a smaller `sampler.ess` can lower that to.
const BARELY_ENOUGH: f64 = 100.0;
/// Beyond this many draws, or eight times the size sought, the diagnostics thin them to bound their
/// memory. That can only understate an effective sample size.
const MOST_DRAWS: usize = 1 << 18;
/// The checks that are computed afresh from the draws whenever they change.
pub(crate) const OF_DRAWS: [&str; 6] = ["ess", "rhat", "divergences", "proxy", "crossings", "crystal"];

/// Whether so many divergent draws could hide a part of the posterior.
pub(super) fn too_many_divergences(count: f64, draws: usize) -> bool {
    count > 2.0 + 0.002 * draws as f64
}

/// The greatest R-hat that chains which agree still show at this effective sample size.
fn rhat_limit(chains: usize, ess: f64) -> f64 {
    (1.0 + 2.0 * chains as f64 / ess).max(1.01)
}

/// Estimates of some quantities.
pub(crate) struct Diagnosis {
    columns: Vec<usize>,
    pub estimates: Vec<Estimate>,
}

fn stride(draws: &Draws) -> usize {
    let most = MOST_DRAWS.max(8 * draws.description.ess.unwrap_or(0.0) as usize);
    (draws.count() * draws.description.chains).div_ceil(most).max(1)
}

impl Diagnosis {
    pub fn of_all(draws: &Draws) -> Result<Self> {
        let (count, length) =
            (draws.description.columns.quantities(), draws.count() * draws.description.chains);
        let group = Draws::at_once(length).min(count.div_ceil(4 * rayon::current_num_threads()));
        Self::of(draws, (0..count).step_by(group).map(|first| first..count.min(first + group)).collect())
    }

    pub fn of_some(draws: &Draws, columns: &[usize]) -> Result<Self> {
        Self::of(draws, columns.iter().map(|&column| column..column + 1).collect())
    }

    fn of(draws: &Draws, groups: Vec<Range<usize>>) -> Result<Self> {
        let stride = stride(draws);
        let diagnoser = Diagnoser::new(draws.description.chains, draws.count().div_ceil(stride));
        let estimates = groups.par_iter().map(|group| {
            let values = draws.read(group.clone(), stride)?;
            Ok((0..group.len()).map(|column| diagnoser.diagnose(values.col_as_slice(column))).collect())
        });
        let estimates = estimates.collect::<Result<Vec<Vec<_>>>>()?.concat();
        Ok(Self { columns: groups.into_iter().flatten().collect(), estimates })
    }

    /// The quantities that can move. A probe where the prior pins the coefficient cannot, and says nothing
    /// of the chains; if they are stuck, the modes show it.
    fn free(&self, draws: &Draws) -> impl Iterator<Item = (usize, &Estimate)> {
        let first_probe = draws.description.columns.probes().start;
        let pinned = move |column: usize, estimate: &Estimate| {
            column >= first_probe && estimate.sd <= 1e-10 * estimate.mean.abs()
        };
        self.columns
            .iter()
            .copied()
            .zip(&self.estimates)
            .filter(move |(column, estimate)| !pinned(*column, estimate))
    }

    /// Columns with their effective sample sizes, the least first.
    pub fn slowest(&self, draws: &Draws) -> Vec<(usize, f64)> {
        let mut sizes: Vec<_> = self.free(draws).map(|(column, estimate)| (column, estimate.ess())).collect();
        sizes.sort_by(|a, b| a.1.total_cmp(&b.1));
        sizes.extend(sizes.is_empty().then_some((0, 0.0)));
        sizes
    }

    /// The column with the greatest R-hat, and that R-hat, which is NaN if a chain never moves.
    fn least_agreed(&self, draws: &Draws) -> (usize, f64) {
        let rhats = self.free(draws).map(|(column, estimate)| (column, estimate.rhat.abs()));
        rhats.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, f64::NAN))
    }

    pub fn chains_agree(&self, draws: &Draws, ess: f64) -> bool {
        self.least_agreed(draws).1 <= rhat_limit(draws.description.chains, ess)
    }

    fn checks(&self, draws: &Draws, finished: bool) -> Result<Vec<Check>> {
        let description = &draws.description;
        let (columns, total) = (&description.columns, draws.count() * description.chains);
        let ((slowest, ess), (worst, rhat)) = (self.slowest(draws)[0], self.least_agreed(draws));
        let needed = description.ess.map_or(ENOUGH, |ess| ess.max(BARELY_ENOUGH));
        let limit = rhat_limit(description.chains, description.ess.map_or(ess.max(ENOUGH), |_| needed));
        let other = if description.method == "auto" {
            ""
        } else {
            " The default sampler.method, \"auto\", mixes much faster."
        };
        let longer = match description.ess {
            None => "Raise sampler.draws, or set sampler.ess in its place,",
            Some(asked) if asked < needed && ess >= asked => "Raise sampler.ess to 100 or more",
            Some(_) => "The run stopped at its budget of gradients. Raise sampler.max_gradients",
        };
        let longer = if finished {
            format!("{longer} and go on with --resume.{other}")
        } else {
            "The run is not finished.".into()
        };
        let (size, agreement) = match rhat.is_nan() {
            true => (
                "the effective sample size is undefined".into(),
                "R-hat is undefined: a chain never moves, or is too short".into(),
            ),
            false => (
                format!(
                    "the least effective sample size is {ess:.0}, for {}; {needed:.0} are needed",
                    columns.name(slowest)
                ),
                format!(
                    "the greatest R-hat is {rhat:.3}, for {}; the limit is {limit:.3}",
                    columns.name(worst)
                ),
            ),
        };
        let mut checks = vec![
            Check::new(
                "ess",
                ess >= needed,
                if rhat.is_nan() { rhat } else { ess },
                size,
                format!("There are too few effective draws. {longer}"),
            ),
            Check::new(
                "rhat",
                rhat <= limit,
                rhat,
                agreement,
                match rhat.is_nan() {
                    true => longer,
                    false => format!("The chains disagree; the posterior may have several modes. {longer}"),
                },
            ),
        ];
        let options = description.any_problem().map(|problem| problem.sampler().clone()).unwrap_or_default();
        let has_proxy = description.method == "ula";
        let is_unadjusted = has_proxy || (description.method == "theta" && !options.adjusted);
        // A kept draw counts as divergent if any step before it was.
        let thin = options.thin.unwrap_or(1);
        let divergences = draws.total(columns.stat(Stat::Diverging))?;
        checks.push(Check::new(
            "divergences",
            if is_unadjusted { divergences == 0.0 } else { !too_many_divergences(divergences, total * thin) },
            divergences,
            format!("{divergences} of {total} draws diverged"),
            "The step is too long for a part of the posterior. Leave out sampler.step or lower it, or narrow the prior.",
        ));
        if has_proxy {
            let outside = draws.total(columns.stat(Stat::Outside))? / total as f64;
            checks.push(Check::new(
                "proxy",
                outside <= Proxy::OUTSIDE_LIMIT,
                outside,
                format!("the chains spent {:.2}% of their time where the proxy is not the posterior", 100.0 * outside),
                "The proxy cannot stand in for this posterior. Leave out sampler.proxy.radius, or use sampler.method = \"auto\".",
            ));
        }
        Ok(checks)
    }

    /// The verdict on a diagnosis of every quantity, with further checks on the sampler.
    pub fn summary(
        &self,
        draws: &Draws,
        more: Vec<Check>,
        stages: Vec<Stage>,
        finished: bool,
    ) -> Result<Summary> {
        let (description, columns) = (&draws.description, &draws.description.columns);
        let mixing = if description.method == "laplace" { Vec::new() } else { self.checks(draws, finished)? };
        let checks: Vec<_> = description.checks.iter().cloned().chain(mixing).chain(more).collect();
        let quantity = |column: usize, name: &String| Quantity {
            name: name.clone(),
            of: None,
            estimate: self.estimates[column],
            threshold: None,
            probability: None,
            probability_mcse: None,
        };
        let mut functionals = Vec::new();
        for (column, (name, threshold)) in columns.functionals().zip(&columns.functionals) {
            let mut functional = Quantity { threshold: *threshold, ..quantity(column, name) };
            if let Some(threshold) = threshold.filter(|_| draws.count() > 0) {
                let above: Vec<_> = draws
                    .read(column..column + 1, stride(draws))?
                    .col(0)
                    .iter()
                    .map(|&value| f64::from(value > threshold))
                    .collect();
                let (probability, error) =
                    Diagnoser::new(description.chains, above.len() / description.chains).probability(&above);
                (functional.probability, functional.probability_mcse) = (Some(probability), Some(error));
            }
            functionals.push(functional);
        }
        let further = columns
            .placed_vectors()
            .filter_map(|(vector, range)| Some((Some(vector.name.strip_prefix("probe_")?), range)));
        let mut probes = Vec::new();
        for (of, range) in [(None, columns.probes())].into_iter().chain(further) {
            probes.extend(
                range
                    .zip(&columns.probes)
                    .map(|(column, name)| Quantity { of: of.map(Into::into), ..quantity(column, name) }),
            );
        }
        Ok(Summary {
            trustworthy: finished && checks.iter().all(|check| check.passed),
            finished,
            method: description.method.clone(),
            model: description.model.clone(),
            coefficient: description.coefficient.clone(),
            chains: description.chains,
            draws: draws.count(),
            ess: self.slowest(draws)[0].1,
            checks,
            scalars: (columns.placed_vectors())
                .flat_map(|(vector, range)| range.zip(&vector.labels))
                .chain((columns.modes..).zip(&columns.scalars))
                .map(|(column, name)| quantity(column, name))
                .collect(),
            probes,
            functionals,
            field: None,
            notes: description.notes.clone(),
            stages: crate::progress::combined(description.stages.iter().cloned().chain(stages)),
        })
    }
}
