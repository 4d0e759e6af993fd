//! The main job, and its shorter form that stops at the mode.

use driftwell_formats::journal::Journal;
use driftwell_lanes::InstructionSet;
use driftwell_models::Elliptic;
use driftwell_problem::{Centre, Method, Problem};
use driftwell_sampler::Target;

use super::Output;
use super::output::Claim;
use crate::error::{Result, refuse};
use crate::plan::{Aim, Plan, settle};
use crate::progress::Stages;
use crate::sampling::{Diagnosis, Job, Quantities, functional_rules, unsampled_round};
use crate::setup::{Inputs, spectra_of};
use crate::store::{
    Description, Draws, Fingerprint, NoiseFound, PosteriorFile, Scene, decode, encode, journal_path,
    require_room_for_pointwise,
};
use crate::{Check, Progress, Simulation, Summary};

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
    let inputs = read(problem, &mut stages)?;
    let start = match fresh {
        Some(claim) => Start::Afresh(claim),
        None => find_saved(&inputs, output, shard)?,
    };
    let (plan, model, quantities, mut draws, settled) = match start {
        Start::Finished(summary) => return Ok(*summary),
        Start::Afresh(claim) => {
            let (plan, model, checks) = settle(&inputs, Aim::Sampling, &mut stages)?;
            let quantities = Quantities::new(&inputs, &model, &plan.layout)?;
            let mut description = describe(&inputs, &plan, &model, &quantities, checks, &stages);
            description.streams = vec![[problem.sampler.seed, shard]];
            let draws = Draws::begin(claim.into_journal(), description, &encode(&plan))?;
            stages = Stages::new(progress);
            (plan, model, quantities, draws, false)
        }
        Start::Saved { mut draws, settled } => {
            log::info!("resuming from {} draws in each chain", draws.count());
            let plan = match decode::<Plan>(&draws.state()?[0]) {
                Some(plan) => plan,
                None => {
                    let plan = settle(&inputs, Aim::Sampling, &mut stages)?.0;
                    draws.replace_plan(&encode(&plan))?;
                    plan
                }
            };
            stages.begin("basis");
            let model = plan.model(&inputs)?;
            let quantities = Quantities::new(&inputs, &model, &plan.layout)?;
            let description = &mut draws.description;
            if quantities.columns != description.columns {
                refuse!(
                    "this release chooses other modes than the saved run; start again under another name with -o"
                );
            }
            (description.problem, description.ess) =
                (plan.resolve(&inputs, &model).to_toml(), problem.sampler.ess);
            if description.instruction_set != InstructionSet::current().name() {
                let note = format!(
                    "begun with {} instructions: valid, but not identical to an unbroken run",
                    description.instruction_set
                );
                log::warn!("{note}");
                description.notes.push(note);
            }
            (plan, model, quantities, *draws, settled)
        }
    };
    let (model, target) = plan.target(&inputs, model);
    let (diagnosis, checks) = job(&inputs, &plan, (&model, &target), &quantities, shard)?.sample(
        &mut draws,
        settled,
        &mut stages,
    )?;
    output.finish(
        draws,
        Some(&Scene::new(&inputs, &model, plan.layout.noise)),
        &diagnosis,
        checks,
        &mut stages,
    )
}

/// Stops at the mode, and records draws of the Laplace approximation there.
pub fn map(problem: &Problem, output: &Output, progress: &dyn Progress) -> Result<Summary> {
    let (mut stages, claim) = (Stages::new(progress), output.claim("")?);
    let inputs = read(problem, &mut stages)?;
    let (plan, model, checks) = settle(&inputs, Aim::Mode, &mut stages)?;
    let (quantities, [chains, count]) = (Quantities::new(&inputs, &model, &plan.layout)?, LAPLACE_DRAWS);
    let description = Description {
        method: "laplace".into(),
        chains,
        ess: None,
        ..describe(&inputs, &plan, &model, &quantities, checks, &stages)
    };
    let mut draws = Draws::begin(claim.into_journal(), description, &[])?;
    draws.append(
        unsampled_round(&quantities, plan.laplace.fixed_draws(chains * count).as_ref()).as_ref(),
        &[],
    )?;
    let (diagnosis, model) = (Diagnosis::of_all(&draws)?, plan.target(&inputs, model).0);
    output.finish(
        draws,
        Some(&Scene::new(&inputs, &model, plan.layout.noise)),
        &diagnosis,
        Vec::new(),
        &mut Stages::new(progress),
    )
}

pub(super) fn read(problem: &Problem, stages: &mut Stages<'_>) -> Result<Inputs> {
    stages.begin("reading");
    let inputs = Inputs::read(problem)?;
    // A mistake in a region should not wait for the fit.
    functional_rules(&inputs.setup)?;
    require_room_for_pointwise(&inputs)?;
    Ok(inputs)
}

pub(super) fn job<'a>(
    inputs: &'a Inputs,
    plan: &'a Plan,
    (model, target): (&Elliptic, &'a dyn Target),
    quantities: &'a Quantities,
    shard: u64,
) -> Result<Job<'a>> {
    let (modes, observations) = (plan.layout.modes() as f64, inputs.observations.values.len() as f64);
    let theory_radius =
        modes.powf(-4.0 / inputs.setup.domain.dimension() as f64) / observations.max(3.0).ln();
    let options = &inputs.setup.problem.sampler;
    let is_centred_apart = options.method == Method::Ula && options.proxy.centre == Centre::Initialiser;
    let centre = is_centred_apart.then(|| plan.initialiser(inputs, model)).transpose()?;
    Ok(Job { target, laplace: &plan.laplace, quantities, options, shard, theory_radius, centre })
}

fn describe(
    inputs: &Inputs,
    plan: &Plan,
    model: &Elliptic,
    quantities: &Quantities,
    checks: Vec<Check>,
    stages: &Stages<'_>,
) -> Description {
    let (problem, space, modes) =
        (&inputs.setup.problem, model.space(), model.parameterisation().basis.modes());
    let is_piecewise = model.parameterisation().basis.is_piecewise();
    let mut notes = inputs.setup.notes.clone();
    notes.extend(super::inspect::raised_modes(problem, &model.parameterisation().basis));
    notes.extend(plan.noise_notes(inputs));
    let first_wavelength = spectra_of(problem).map(|spectra| spectra.wavelengths[0]);
    notes.extend(
        first_wavelength
            .map(|first| format!("the absorption that is reported is that at the wavelength {first}")),
    );
    Description {
        coefficient: inputs.setup.coefficient_name().into(),
        noise: NoiseFound { sd: plan.layout.noise, shape: plan.noise },
        format_version: Description::FORMAT_VERSION,
        problem: plan.resolve(inputs, model).to_toml(),
        fingerprint: Fingerprint::new(inputs),
        streams: Vec::new(),
        instruction_set: InstructionSet::current().name().into(),
        method: problem.sampler.method.name().into(),
        model: format!(
            "{} observations, {modes} {}, {} mesh nodes ({} = {})",
            inputs.observations.values.len(),
            if is_piecewise { "pieces" } else { "modes" },
            space.node_count(),
            inputs.setup.domain.key(),
            plan.resolution
        ),
        ess: problem.sampler.ess,
        chains: problem.sampler.chains,
        columns: quantities.columns.clone(),
        checks,
        notes,
        stages: stages.so_far(),
        truth: Simulation::behind(problem),
    }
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
fn find_saved(inputs: &Inputs, output: &Output, shard: u64) -> Result<Start> {
    let (options, fingerprint, path) =
        (&inputs.setup.problem.sampler, Fingerprint::new(inputs), journal_path(&output.path));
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
        .parsed_problem()
        .is_ok_and(|saved| saved.sampler.max_gradients == options.max_gradients);
    let is_enough = match (options.draws, options.ess) {
        (Some(draws), _) => draws <= summary.draws,
        (None, ess) => {
            (has_mixed && ess <= Some(summary.ess)) || (ess == file.description.ess && same_budget)
        }
    };
    if is_enough && (file.has_log_likelihood() || !inputs.setup.problem.output.log_likelihood) {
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
