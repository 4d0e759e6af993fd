//! What `--resume` finds to go on from.

use driftwell_formats::journal::Journal;
use driftwell_problem::Sampler;

use super::Output;
use super::output::Claim;
use crate::Summary;
use crate::case::Case;
use crate::error::{Result, refuse};
use crate::store::{Description, Draws, PosteriorFile, journal_path};

pub(super) enum Start {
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
pub(super) fn find_saved(case: &dyn Case, options: &Sampler, output: &Output, shard: u64) -> Result<Start> {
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
