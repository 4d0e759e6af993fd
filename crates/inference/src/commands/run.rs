//! The main job, and its shorter form that stops at the mode.

use driftwell_formats::journal::Journal;
use driftwell_lanes::InstructionSet;
use driftwell_problem::{Problem, Sampler};

use super::Output;
use super::output::Claim;
use crate::case::{Case, read};
use crate::error::{Result, refuse};
use crate::plan::Aim;
use crate::progress::Stages;
use crate::sampling::{Diagnosis, unsampled_round};
use crate::store::{Description, Draws, PosteriorFile, journal_path};
use crate::{Progress, Summary};

/// Chains and draws of the Laplace approximation that `map` records.
const LAPLACE_DRAWS: [usize; 2] = [4, 1000];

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
            let draws = Draws::begin(claim.into_journal(), description, &fitted.plan())?;
            stages = Stages::new(progress);
            (fitted, draws, false)
        }
        Start::Saved { mut draws, settled } => {
            log::info!("resuming from {} draws in each chain", draws.count());
            stages.begin("basis");
            let fitted = match case.restore(&draws.state()?[0], &draws.description)? {
                Some(fitted) => fitted,
                None => {
                    let fitted = case.settle(Aim::Sampling, &mut stages)?;
                    draws.replace_plan(&fitted.plan())?;
                    fitted
                }
            };
            let (description, now) = (&mut draws.description, fitted.describe());
            if now.columns != description.columns {
                refuse!(
                    "this release chooses other modes than the saved run; start again under another name with -o"
                );
            }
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
    draws.append(
        unsampled_round(job.quantities, job.laplace.fixed_draws(chains * count).as_ref()).as_ref(),
        &[],
    )?;
    let diagnosis = Diagnosis::of_all(&draws)?;
    output.finish(draws, Some(&*fitted.appendix()), &diagnosis, Vec::new(), &mut Stages::new(progress))
}

enum Start {
    Afresh(Claim),
    /// `settled` if these draws were once a finished run.
    Saved {
        draws: Box<Draws>,
        settled: bool,
    },
    /// Nothing more is asked of the file than it has.
    Finished(Box<Summary>),
}

/// What `--resume` has to go on from: the journal, unless the finished file is further on.
fn find_saved(case: &dyn Case, options: &Sampler, output: &Output, shard: u64) -> Result<Start> {
    let (fingerprint, path) = (case.fingerprint(), journal_path(&output.path));
    let difference = |saved: &Description| match saved.streams[..] {
        [] => Some("it comes from `map`, which has no chains".to_string()),
        [stream] if stream == [options.seed, shard] => saved.fingerprint.difference(&fingerprint),
        [[seed, shard]] => Some(format!("it has seed {seed} and shard {shard}")),
        _ => Some("it joins several shards; extend those, and merge them again".into()),
    };
    let refusal = |path: &std::path::Path, difference: String| {
        refuse!(
            "{} is not a run of this problem: {difference}. Start again with --force in place of --resume, or with -o",
            path.display()
        )
    };
    let saved = match Draws::load(
        if path.exists() { Journal::open(&path)? } else { Journal::create(&path)? },
        &path,
    )? {
        Ok(draws) => match difference(&draws.description) {
            Some(difference) => return refusal(&path, difference),
            None => Ok(draws),
        },
        Err(journal) => Err(Claim::renewing(journal, &path)?),
    };
    let file = match output.path.exists().then(|| PosteriorFile::open(&output.path)).transpose() {
        Ok(Some(file)) => match difference(&file.description) {
            Some(difference) if saved.is_err() => return refusal(&output.path, difference),
            difference => difference.is_none().then_some(file),
        },
        // The journal is of a run that was told to replace the file.
        Err(_) if saved.is_ok() => None,
        other => other?,
    };
    let (file, claim) = match (file, saved) {
        (None, Err(claim)) => return Ok(Start::Afresh(claim)),
        (Some(file), Ok(draws)) if draws.count() <= file.summary.draws => {
            (file, Claim::renewing(draws.into_journal(), &path)?)
        }
        (Some(file), Err(claim)) => (file, claim),
        (file, Ok(draws)) => return Ok(Start::Saved { draws: Box::new(draws), settled: file.is_some() }),
    };
    let summary = &file.summary;
    let has_mixed =
        summary.checks.iter().all(|check| check.passed || !["ess", "rhat"].contains(&check.name.as_str()));
    let same_budget = file
        .description
        .any_problem()
        .is_some_and(|saved| saved.sampler().max_gradients == options.max_gradients);
    let is_enough = match (options.draws, options.ess) {
        (Some(draws), _) => draws <= summary.draws,
        (None, ess) => {
            (has_mixed && ess <= Some(summary.ess)) || (ess == file.description.ess && same_budget)
        }
    };
    if is_enough && (file.has_log_likelihood() || !case.wants_log_likelihood()) {
        log::info!("{} is finished, and nothing more is asked for", output.path.display());
        return Ok(Start::Finished(Box::new(file.summary)));
    }
    let [plan, tuning, checkpoint] = file.state()?;
    let description = Description { stages: summary.stages.clone(), ..file.description.clone() };
    let mut draws = Draws::begin(claim.into_journal(), description, &plan)?;
    draws.tune(&tuning, false)?;
    PosteriorFile::copy_draws(std::slice::from_ref(&file), summary.draws, &mut draws, &checkpoint)?;
    Ok(Start::Saved { draws: Box::new(draws), settled: true })
}
