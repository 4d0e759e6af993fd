//! The main job, and its shorter form that stops at the mode.

use driftwell_lanes::InstructionSet;
use driftwell_problem::Problem;

use super::Output;
use super::resume::{Start, find_saved};
use crate::case::read;
use crate::error::{Result, refuse};
use crate::plan::Aim;
use crate::progress::Stages;
use crate::sampling::{Diagnosis, unsampled_round};
use crate::store::{Description, Draws};
use crate::{Progress, Summary};

/// Chains and draws of the Laplace approximation that `map` records.
const LAPLACE_DRAWS: [usize; 2] = [4, 1000];

fn require_inputs_kept(problem: &Problem, output: &Output) -> Result<()> {
    problem.clone().files_mut().into_iter().try_for_each(|input| output.require_apart_from(input))
}

/// Samples the posterior of a problem into a file. With `resume` it goes on from the file or its journal.
/// Runs that differ only in `shard` give independent chains.
pub fn run(
    problem: &Problem,
    output: &Output,
    resume: bool,
    shard: u64,
    progress: &dyn Progress,
) -> Result<Summary> {
    let mut stages = Stages::new(progress);
    require_inputs_kept(problem, output)?;
    let fresh = (!resume).then(|| output.claim("extend it with --resume, ")).transpose()?;
    let (case, options) = (read(problem, &mut stages)?, problem.sampler());
    let start = match fresh {
        Some(claim) => Start::Afresh(claim),
        None => find_saved(&*case, options, output, shard)?,
    };
    let (fitted, mut draws, settled) = match start {
        Start::Finished(summary) => return Ok(*summary),
        Start::Afresh(claim) => {
            let fitted = case.settle(Aim::Sampling, &mut stages)?;
            let description = Description {
                streams: vec![[options.seed, shard]],
                stages: stages.so_far(),
                ..fitted.describe()
            };
            for check in description.checks.iter().filter(|check| !check.passed) {
                log::warn!(
                    "before sampling, the check `{}` has failed: {}. {}",
                    check.name,
                    check.finding,
                    check.advice
                );
            }
            let draws = Draws::begin(claim.into_journal(), description, &fitted.plan())?;
            stages = Stages::new(progress);
            (fitted, draws, false)
        }
        Start::Saved { mut draws, settled } => {
            log::info!("resuming from {} draws in each chain", draws.count());
            stages.begin("basis");
            let restored = case.restore(&draws.state()?[0], &draws.description)?;
            let is_new = restored.is_none();
            let fitted = restored.map_or_else(|| case.settle(Aim::Sampling, &mut stages), Ok)?;
            let now = fitted.describe();
            if now.columns != draws.description.columns {
                refuse!(
                    "the saved run has other modes or jumps than this one would; match its prior.jumps, or start again \
                     under another name with -o"
                );
            }
            if is_new {
                draws.replace_plan(&fitted.plan())?;
                (draws.description.model, draws.description.noise) = (now.model, now.noise);
            }
            let description = &mut draws.description;
            (description.problem, description.ess) = (now.problem, now.ess);
            if description.instruction_set != InstructionSet::current().name() {
                let note = format!(
                    "begun with {} instructions: valid, but not identical to an unbroken run",
                    description.instruction_set
                );
                log::warn!("{note}");
                description.notes.push(note);
            }
            (fitted, *draws, settled)
        }
    };
    let (diagnosis, checks) = fitted.job(shard)?.sample(&mut draws, settled, &mut stages)?;
    output.finish(draws, Some(&*fitted.appendix()), &diagnosis, checks, &mut stages)
}

/// Stops at the mode, and records draws of the Laplace approximation there.
pub fn map(problem: &Problem, output: &Output, progress: &dyn Progress) -> Result<Summary> {
    require_inputs_kept(problem, output)?;
    let (mut stages, claim) = (Stages::new(progress), output.claim("")?);
    let case = read(problem, &mut stages)?;
    let (fitted, [chains, count]) = (case.settle(Aim::Mode, &mut stages)?, LAPLACE_DRAWS);
    let description = Description {
        method: "laplace".into(),
        chains,
        ess: None,
        stages: stages.so_far(),
        ..fitted.describe()
    };
    let (mut draws, job) = (Draws::begin(claim.into_journal(), description, &[])?, fitted.job(0)?);
    let at_once = (8 * Draws::at_once(chains * job.laplace.dimension())).min(count);
    for (batch, first) in (0..).zip((0..count).step_by(at_once)) {
        let states = job.laplace.fixed_batch(batch, chains * at_once.min(count - first));
        draws.append(unsampled_round(job.quantities, states.as_ref()).as_ref(), &[])?;
    }
    let diagnosis = Diagnosis::of_all(&draws)?;
    output.finish(draws, Some(&*fitted.appendix()), &diagnosis, Vec::new(), &mut Stages::new(progress))
}
