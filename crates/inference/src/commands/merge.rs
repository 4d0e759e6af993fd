//! Joins shards of one problem.

use std::path::PathBuf;

use super::Output;
use crate::error::{Result, refuse};
use crate::progress::{Stages, combined};
use crate::sampling::{Diagnosis, OF_DRAWS};
use crate::store::{Appendix, Description, Draws, PosteriorFile, Replay};
use crate::{Check, Problem, Progress, Simulation, Summary};

/// Puts the chains of several finished runs side by side, and recomputes the fields and the verdict.
/// The result does not depend on the order of the files.
pub fn merge(paths: &[PathBuf], output: &Output, progress: &dyn Progress) -> Result<Summary> {
    merge_parts(paths, None, output, progress)
}

/// The same for shards that may have shared the goal of a `whole` problem, on copies of its files. The result
/// is then judged by that goal, and names the original files.
pub fn merge_parts(
    paths: &[PathBuf],
    whole: Option<&Problem>,
    output: &Output,
    progress: &dyn Progress,
) -> Result<Summary> {
    let (mut stages, claim) = (Stages::new(progress), output.claim("")?);
    stages.begin("merging");
    let mut files = paths.iter().map(|path| PosteriorFile::open(path)).collect::<Result<Vec<_>>>()?;
    files.sort_by(|a, b| a.description.streams.cmp(&b.description.streams));
    let Some(first) = files.first() else { refuse!("there is nothing to merge; name the shards' files") };
    for (index, file) in files.iter().enumerate() {
        require_sibling(file, &files[..index])?;
    }
    let lengths = || files.iter().map(|file| file.summary.draws);
    let (shortest, longest) = (lengths().min().unwrap_or(0), lengths().max().unwrap_or(0));
    let mut notes = first.description.notes.clone();
    if shortest < longest {
        notes.push(format!("the shards have {shortest} to {longest} draws in a chain, and the first {shortest} of each were merged; set sampler.draws to make them equal"));
    }
    let mut description = Description {
        streams: files.iter().flat_map(|file| file.description.streams.iter().copied()).collect(),
        chains: files.iter().map(|file| file.description.chains).sum(),
        checks: worst_checks(&files),
        notes,
        stages: combined(files.iter().flat_map(|file| file.summary.stages.iter().cloned())),
        ..first.description.clone()
    };
    if let Some((mut whole, mut resolved)) = whole.cloned().zip(description.any_problem()) {
        for (copy, original) in resolved.files_mut().into_iter().zip(whole.files_mut()) {
            copy.clone_from(original);
            description.truth = description.truth.or_else(|| Simulation::behind(&[original]));
        }
        (description.ess, *resolved.sampler_mut()) = (whole.sampler().ess, whole.sampler().clone());
        description.problem = resolved.to_toml();
    }
    let mut scene = first.scene()?;
    if let Some(scene) = scene.as_mut().filter(|_| files.iter().any(PosteriorFile::has_log_likelihood)) {
        let typical = description.columns.parameters(first.spaced_draws(64)?.as_ref());
        scene.pointwise = Some(
            Replay::new(&description, scene)?.fitted_model(&description, scene, typical.as_ref())?.into(),
        );
    }
    let meshless = first.meshless()?;
    let appendix =
        scene.as_ref().map(|scene| scene as &dyn Appendix).or(meshless.as_ref().map(|scene| scene as _));
    let mut draws = Draws::begin(claim.into_journal(), description, &[])?;
    PosteriorFile::copy_draws(&files, shortest, &mut draws, &[])?;
    drop(files);
    let diagnosis = Diagnosis::of_all(&draws)?;
    output.finish(draws, appendix, &diagnosis, Vec::new(), &mut stages)
}

fn require_sibling(file: &PosteriorFile, earlier: &[PosteriorFile]) -> Result<()> {
    let (path, description) = (file.path.display(), &file.description);
    if description.streams.is_empty() {
        refuse!("{path} comes from `map`, and has no chains to merge");
    }
    for other in earlier {
        let differs =
            description.columns != other.description.columns || description.model != other.description.model;
        let difference = other.description.fingerprint.difference(&description.fingerprint);
        if let Some(difference) =
            difference.or_else(|| differs.then(|| "they chose different modes or meshes".into()))
        {
            refuse!("{} and {path} are not shards of the same problem: {difference}", other.path.display());
        }
        if let Some([seed, shard]) =
            description.streams.iter().find(|stream| other.description.streams.contains(stream))
        {
            refuse!(
                "{} and {path} both hold shard {shard} of seed {seed}, so their chains are duplicates; give each run its own --shard",
                other.path.display()
            );
        }
    }
    Ok(())
}

/// Of each check that the draws do not give afresh, a failed one if any shard has that.
fn worst_checks(files: &[PosteriorFile]) -> Vec<Check> {
    let all = || files.iter().flat_map(|file| &file.summary.checks);
    let kept = files[0].summary.checks.iter().filter(|check| !OF_DRAWS.contains(&check.name.as_str()));
    kept.map(|check| all().find(|other| other.name == check.name && !other.passed).unwrap_or(check).clone())
        .collect()
}
