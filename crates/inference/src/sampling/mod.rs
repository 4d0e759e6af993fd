//! Warm-up, and rounds of sampling until the goal or the budget is reached. It assumes no mesh.
//!
//! Every decision falls between rounds and rests on counts that the checkpoint holds, so a resumed run
//! makes the decisions that an unbroken one would.

mod diagnosis;
mod quantities;
mod theory;

use driftwell_param::Layout;
use driftwell_problem::{Method, Preconditioner, Radius, Sampler, Scheme};
use driftwell_sampler as sampler;
use driftwell_sampler::{
    Chains, Ensemble, Gaussian, Kernel, Proposal, Proxy, Settings, Streams, Target, Trace, Warmed,
};
use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

pub(crate) use diagnosis::{Diagnosis, OF_DRAWS};
pub(crate) use quantities::{Quantities, functional_rules};

use crate::Check;
use crate::error::Result;
use crate::progress::Stages;
use crate::store::{Draws, Stat, decode, encode};

/// The work of a round, in the units of `Cost`: what a kill can lose.
const ROUND_WORK: f64 = 2.5e8;
const MOST_RETUNINGS: u32 = 6;
/// The slowest quantities, which alone are diagnosed until they suggest that the goal is reached.
const WATCHED: usize = 8;

/// A tuning with what goes with it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tuned {
    pub warmed: Warmed,
    pub thin: usize,
    retunings: u32,
}

/// Where a run stands after a round.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    chains: Chains,
    /// The number of draws at which the goal is next tested.
    next_test: usize,
    watched: Vec<usize>,
    divergences: f64,
    outside: f64,
}

impl Checkpoint {
    fn at(chains: Chains) -> Self {
        Self { chains, next_test: 0, watched: Vec::new(), divergences: 0.0, outside: 0.0 }
    }
}

/// From a sampler's states to the numbers that are recorded of them.
pub(crate) trait Recorder: Sync {
    /// A row for each state, and a column for each quantity. No row depends on the others.
    fn of(&self, states: MatRef<'_, f64>) -> Mat<f64>;

    /// The state's layout, if its modes are not recorded as they stand.
    fn layout(&self) -> Option<&Layout>;
}

/// What is to be sampled, and how.
pub(crate) struct Job<'a> {
    pub target: &'a dyn Target,
    pub laplace: &'a Gaussian,
    pub quantities: &'a dyn Recorder,
    pub options: &'a Sampler,
    pub shard: u64,
    /// What `sampler.proxy.radius = "theory"` means for this problem.
    pub theory_radius: f64,
    /// The state that `sampler.proxy.centre` names, unless that is the mode.
    pub centre: Option<Vec<f64>>,
}

impl Job<'_> {
    pub fn streams(&self) -> Streams {
        Streams { seed: self.options.seed, shard: self.shard }
    }

    fn with_settings<T>(&self, work: impl FnOnce(&Settings<'_>) -> T) -> T {
        let options = self.options;
        let scheme = if options.scheme == Scheme::Euler {
            sampler::Scheme::Euler
        } else {
            sampler::Scheme::LeimkuhlerMatthews
        };
        let by_blocks = |proposal| sampler::Method::Theta(Proposal { blocks: options.blocks, ..proposal });
        work(&Settings {
            method: match options.method {
                Method::Auto => sampler::Method::Auto,
                Method::Hmc => sampler::Method::Hamiltonian,
                Method::Rwm => by_blocks(Proposal::RANDOM_WALK),
                Method::Mala => by_blocks(Proposal::MALA),
                Method::Pcn => by_blocks(Proposal::PCN),
                Method::Theta => by_blocks(Proposal {
                    implicitness: options.theta,
                    uses_gradient: options.gradient,
                    is_adjusted: options.adjusted,
                    ..Proposal::MALA
                }),
                Method::Ula => sampler::Method::Langevin(scheme),
            },
            chains: options.chains,
            ess: options.ess.unwrap_or(0.0),
            streams: self.streams(),
            step: options.step,
            preconditioner: options.preconditioner.map(|choice| match choice {
                Preconditioner::None => sampler::Preconditioner::None,
                Preconditioner::Prior => sampler::Preconditioner::Prior,
                Preconditioner::Laplace => sampler::Preconditioner::Laplace,
            }),
            centre: self.centre.as_deref(),
            radius: options.proxy.radius.map(|radius| match radius {
                Radius::Fixed(radius) => sampler::Radius::Whitened(radius),
                Radius::Theory => sampler::Radius::Euclidean(self.theory_radius),
            }),
            quantities: &|states| self.quantities.of(states).transpose().to_owned(),
        })
    }

    pub fn warm_up(&self, stages: &mut Stages<'_>) -> Result<Tuned> {
        stages.begin("warm-up");
        let warmed = self.with_settings(|settings| sampler::warm_up(self.target, self.laplace, settings))?;
        stages.count(warmed.chains.gradients);
        Ok(Tuned { thin: self.thin(&warmed), warmed, retunings: 0 })
    }

    /// Unless told, keep about the draws that are not nearly equal to the last.
    fn thin(&self, warmed: &Warmed) -> usize {
        self.options.thin.unwrap_or(match warmed.tuning.kernel {
            _ if self.options.draws.is_some() => 1,
            // A second path is cheap where a draw costs more to store, unless one already forgets the last.
            Kernel::Hamiltonian(_) => {
                let is_costly = 2.0 * self.target.recording_cost() > warmed.tuning.cost(self.target);
                1 + usize::from(is_costly && !warmed.tuning.reference.variances().is_empty())
            }
            _ => (1.0 / warmed.tuning.kernel.step()).round().clamp(1.0, 1000.0) as usize,
        })
    }

    /// Gradients for all chains together: a few CPU minutes' worth, within bounds for each effective draw.
    fn budget(&self, tuned: &Tuned) -> u64 {
        let affordable = 3e11 / tuned.warmed.tuning.steering(self.target).cost().gradient;
        let automatic = |ess: f64| affordable.clamp(500.0 * ess.max(400.0), 2e4 * ess.max(400.0)) as u64;
        self.options.max_gradients.or(self.options.ess.map(automatic)).unwrap_or(u64::MAX)
    }

    /// Samples into the journal from wherever it stands. The draws of a run that was once finished are
    /// `settled`: no retuning discards them. Gives the diagnosis of all draws and the checks on the sampler.
    pub fn sample(
        &self,
        draws: &mut Draws,
        settled: bool,
        stages: &mut Stages<'_>,
    ) -> Result<(Diagnosis, Vec<Check>)> {
        let [_, tuning, checkpoint] = draws.state()?;
        let (mut tuned, mut checkpoint) = match (decode::<Tuned>(&tuning), decode::<Checkpoint>(&checkpoint))
        {
            (Some(tuned), Some(checkpoint)) => (tuned, checkpoint),
            (tuned, _) => {
                let mut tuned = tuned.map_or_else(|| self.warm_up(stages), Ok)?;
                if draws.count() > 0 {
                    // State from another release: the new chains must not reuse the kept draws' numbers.
                    tuned.warmed.chains.iteration += (draws.count() as u64) << 24;
                }
                draws.tune(&encode(&tuned), true)?;
                let chains = tuned.warmed.chains.clone();
                (tuned, Checkpoint::at(chains))
            }
        };
        stages.begin("sampling");
        let before = checkpoint.chains.gradients;
        let mut ensemble =
            Ensemble::new(self.target, &tuned.warmed.tuning, self.streams(), &checkpoint.chains);
        let diagnosis = loop {
            let (count, chains) = (draws.count(), checkpoint.chains.count);
            let per_draw = tuned.warmed.tuning.cost(self.target) * (chains * tuned.thin) as f64;
            let round = ((ROUND_WORK / per_draw) as usize)
                .clamp(1, Draws::at_once(chains * draws.description.columns.count()).min(256));
            if !settled
                && (count.is_multiple_of(round) || count >= checkpoint.next_test)
                && let Some(safer) = self.retuned(&tuned, &checkpoint, count * chains)
            {
                draws.tune(&encode(&safer), false)?;
                (checkpoint, tuned) = (Checkpoint::at(safer.warmed.chains.clone()), safer);
                ensemble =
                    Ensemble::new(self.target, &tuned.warmed.tuning, self.streams(), &checkpoint.chains);
                continue;
            }
            let spent = count > 0 && checkpoint.chains.gradients >= self.budget(&tuned);
            match (self.options.draws, self.options.ess) {
                _ if spent => break Diagnosis::of_all(draws)?,
                (Some(wanted), _) if count >= wanted => break Diagnosis::of_all(draws)?,
                (Some(wanted), _) => checkpoint.next_test = wanted,
                (None, ess) if count >= checkpoint.next_test => {
                    if let Some(diagnosis) = self.test(draws, ess.unwrap_or(0.0), &tuned, &mut checkpoint)? {
                        break diagnosis;
                    }
                }
                (None, _) => {}
            }
            let trace =
                ensemble.advance((round - count % round).min(checkpoint.next_test - count), tuned.thin);
            checkpoint.chains = ensemble.chains();
            checkpoint.divergences +=
                trace.reports.iter().map(|report| f64::from(report.diverged)).sum::<f64>();
            checkpoint.outside += trace.reports.iter().map(|report| report.outside).sum::<f64>();
            draws.append(self.recorded(&trace).as_ref(), &encode(&checkpoint))?;
            let expected =
                checkpoint.next_test.max((self.options.ess.unwrap_or(0.0) / chains as f64) as usize);
            stages.progress.advance(
                draws.count() as f64 / expected as f64,
                &format!("{chains} chains are at draw {}", draws.count()),
            );
        };
        drop(ensemble);
        stages.count(checkpoint.chains.gradients - before);
        stages.begin("checks");
        let mut checks = theory::theory_checks(self.target, self.laplace, &tuned.warmed, &checkpoint.chains);
        checks.extend(self.budget_note(draws, &diagnosis, &tuned, checkpoint.chains.gradients));
        Ok((diagnosis, checks))
    }

    /// Says so if the run stopped short of its goal.
    fn budget_note(&self, draws: &Draws, diagnosis: &Diagnosis, tuned: &Tuned, spent: u64) -> Option<Check> {
        let reached = match (self.options.draws, self.options.ess) {
            (Some(wanted), _) => draws.count() >= wanted,
            (None, goal) => goal.is_none_or(|goal| {
                diagnosis.slowest(draws)[0].1 >= goal && diagnosis.chains_agree(draws, goal)
            }),
        };
        let budget = self.budget(tuned);
        let why = if spent < budget { "which was clearly going to be too few" } else { "all that it had" };
        let finding = format!(
            "the run stopped short of its goal after {spent} gradients of a budget of {budget}, {why}"
        );
        (!reached).then(|| {
            Check::new(
                "budget",
                false,
                spent as f64,
                finding,
                "Raise sampler.max_gradients, and go on with --resume.",
            )
            .advisory()
        })
    }

    fn recorded(&self, trace: &Trace) -> Mat<f64> {
        let mut values = self.quantities.of(trace.positions.as_ref());
        let count = values.ncols();
        values.resize_with(trace.reports.len(), count + Stat::ALL.len(), |draw, column| {
            let stat = Stat::ALL[column - count];
            // The density is that of what is recorded.
            let layout = self.quantities.layout().filter(|_| stat == Stat::Density);
            stat.of(&trace.reports[draw])
                - layout.map_or(0.0, |layout| layout.log_stretch(trace.positions.col(draw)))
        });
        values
    }

    /// A safer tuning, if the `total` draws so far call for one.
    fn retuned(&self, tuned: &Tuned, checkpoint: &Checkpoint, total: usize) -> Option<Tuned> {
        let diverged = match tuned.warmed.bias {
            Some(_) => checkpoint.divergences > 0.0,
            // Half the verdict's rate, so that a run which goes on is unlikely to fail at its end.
            _ => diagnosis::too_many_divergences(
                checkpoint.divergences,
                total * self.options.thin.unwrap_or(1) / 2,
            ),
        };
        if tuned.retunings == MOST_RETUNINGS
            || !(diverged || checkpoint.outside > Proxy::OUTSIDE_LIMIT * total as f64)
        {
            return None;
        }
        let latest = Warmed { chains: checkpoint.chains.clone(), ..tuned.warmed.clone() };
        let warmed =
            self.with_settings(|settings| sampler::retune(self.target, &latest, diverged, settings))?;
        log::info!(
            "{}, and discarding {total} draws",
            if diverged {
                "draws diverged: shortening the step"
            } else {
                "chains left the proxy's ball: widening it"
            }
        );
        Some(Tuned { thin: self.thin(&warmed), warmed, retunings: tuned.retunings + 1 })
    }

    /// The diagnosis if the run should stop. Otherwise sets the next test at the length that is forecast.
    fn test(
        &self,
        draws: &Draws,
        goal: f64,
        tuned: &Tuned,
        checkpoint: &mut Checkpoint,
    ) -> Result<Option<Diagnosis>> {
        let count = draws.count();
        if count == 0 {
            checkpoint.next_test = ((goal / checkpoint.chains.count as f64 / 4.0) as usize).max(40);
            return Ok(None);
        }
        let mut ess = f64::INFINITY;
        if !checkpoint.watched.is_empty() {
            ess = Diagnosis::of_some(draws, &checkpoint.watched)?.slowest(draws)[0].1;
        }
        let sampled = checkpoint.chains.gradients - tuned.warmed.chains.gradients;
        let budget = self.budget(tuned) as f64;
        // A tenth of the budget has shown that four times the whole would not do.
        let hopeless = self.options.max_gradients.is_none()
            && sampled as f64 > budget / 10.0
            && sampled as f64 * goal > 4.0 * budget * ess;
        if ess >= goal || hopeless {
            let diagnosis = Diagnosis::of_all(draws)?;
            let slowest = diagnosis.slowest(draws);
            ess = slowest[0].1;
            if hopeless || (ess >= goal && diagnosis.chains_agree(draws, goal)) {
                return Ok(Some(diagnosis));
            }
            checkpoint.watched = slowest.iter().take(WATCHED).map(|&(column, _)| column).collect();
        }
        log::debug!("{count} draws: ESS {ess:.0}");
        // The least of many noisy estimates is low while they are short, so a long way is not gone at once.
        let growth = match goal / ess {
            ..=1.0 => 1.25,
            ratio @ ..=1.6 => 1.04 * ratio,
            ratio => (0.75 * ratio).min(if count < 100 { 2.5 } else { 4.0 }),
        };
        checkpoint.next_test = (count as f64 * growth).ceil() as usize;
        Ok(None)
    }
}

/// The quantities at some states as one round, with no sampler behind them.
pub(crate) fn unsampled_round(quantities: &dyn Recorder, states: MatRef<'_, f64>) -> Mat<f64> {
    let mut values = quantities.of(states);
    values.resize_with(states.ncols(), values.ncols() + Stat::ALL.len(), |_, _| 0.0);
    values
}
