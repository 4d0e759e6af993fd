//! Where a step's time goes, and how long a run will take.

use std::sync::Arc;
use std::time::Instant;

use driftwell_diagnostics::Diagnoser;
use driftwell_lanes::{InstructionSet, Real, peak_multiply_adds};
use driftwell_models::{Elliptic, Measurements, Observations, Statistics};
use driftwell_problem::Problem;
use driftwell_sampler::{Ensemble, Target};
use faer::{Mat, MatRef};
use serde::Serialize;

use crate::case::read;
use crate::error::{Result, refuse};
use crate::plan::{Aim, Plan};
use crate::progress::Stages;
use crate::sampling::Job;
use crate::setup::{Inputs, estimate_memory, require_room_without_mesh};
use crate::{Progress, Stage};

/// Seconds for which each kind of gradient is timed.
const TIMING: f64 = 0.4;
/// The work of the pilot run, in the units of the cost model, and the bounds on its draws in each chain.
const PILOT_WORK: f64 = 3e9;
const PILOT_DRAWS: [usize; 2] = [50, 1000];

/// The cost of one kind of gradient.
#[derive(Clone, Debug, Serialize)]
pub struct StepProfile {
    /// For each chain, in microseconds of one core.
    pub gradient_us: f64,
    /// The rate over all phases.
    pub gflops: f64,
    /// The rate of one core on arithmetic alone, in the same precision.
    pub peak_gflops: f64,
    /// Sizes and phases.
    #[serde(flatten)]
    pub statistics: Statistics,
}

/// The cost of a gradient, in phases if the model has any.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Step {
    /// Of an equation on a mesh.
    Phased(StepProfile),
    /// Of any other model.
    Whole {
        /// The length of the state.
        unknowns: usize,
        /// For each chain, in microseconds of one core.
        gradient_us: f64,
        /// Empty.
        phases: [(); 0],
    },
}

/// The exact gradient on one variation of the problem.
#[derive(Clone, Debug, Serialize)]
pub struct SweepRow {
    /// `mesh`, `modes` or `observations`.
    pub varied: &'static str,
    /// The number of modes.
    pub modes: usize,
    /// The number of observations.
    pub observations: usize,
    /// Its cost.
    #[serde(flatten)]
    pub step: StepProfile,
}

/// The cost of a problem.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// The exact gradient.
    #[serde(flatten)]
    pub exact: Step,
    /// The cheaper one that steers paths, if any does.
    pub path: Option<Step>,
    /// The number of modes.
    pub modes: usize,
    /// The number of observations.
    pub observations: usize,
    /// The vector instructions in use.
    pub instruction_set: &'static str,
    /// The number of threads.
    pub threads: usize,
    /// An estimate of a run's peak memory, without the observations.
    pub memory_bytes: u64,
    /// Steps of the sampler for each effective draw of the slowest quantity, in a pilot run.
    pub gradients_per_ess: f64,
    /// Exact evaluations for each of those draws.
    pub exact_solves_per_ess: f64,
    /// What set-up and warm-up took.
    pub stages: Vec<Stage>,
    /// The forecast of a whole run, by the wall clock.
    pub forecast_seconds: f64,
    /// Empty unless asked for.
    pub sweep: Vec<SweepRow>,
}

/// Fits the problem, warms up, and times gradients and a pilot run.
pub fn profile(problem: &Problem, sweep: bool, progress: &dyn Progress) -> Result<Profile> {
    let mut stages = Stages::new(progress);
    let case = read(problem, &mut stages)?;
    let fitted = case.settle(Aim::Sampling, &mut stages)?;
    let (job, options, on_mesh) = (fitted.job(0)?, problem.sampler(), fitted.on_mesh());
    if sweep && on_mesh.is_none() {
        refuse!("--sweep varies a mesh, and this model has none; vary its keys with --set");
    }
    let Job { target, quantities, .. } = job;
    let tuned = job.warm_up(&mut stages)?;
    let (tuning, chains, before) = (&tuned.warmed.tuning, options.chains, stages.so_far());

    stages.begin("pilot run");
    let draws = ((PILOT_WORK / tuning.cost(target) / (chains * tuned.thin) as f64) as usize)
        .clamp(PILOT_DRAWS[0], PILOT_DRAWS[1]);
    let mut ensemble = Ensemble::new(target, tuning, job.streams(), &tuned.warmed.chains);
    let start = Instant::now();
    let trace = ensemble.advance(draws, tuned.thin);
    let (values, seconds) = (quantities.of(trace.positions.as_ref()), start.elapsed().as_secs_f64());
    drop(ensemble);
    let diagnoser = Diagnoser::new(chains, draws);
    let sizes = (0..values.ncols()).map(|column| diagnoser.diagnose(values.col_as_slice(column)).ess());
    let ess = sizes.filter(|&ess| ess > 0.0).fold(f64::NAN, f64::min);
    let gradients = trace.reports.iter().map(|report| f64::from(report.steps)).sum::<f64>();
    let pilots =
        options.draws.map_or(options.ess.unwrap_or(0.0) / ess, |wanted| wanted as f64 / draws as f64);

    stages.begin("timing");
    let last_of = |chain: usize| (chain + 1) * draws - 1;
    let last_draws = Mat::from_fn(chains.min(16), values.ncols(), |chain, k| values[(last_of(chain), k)]);
    let last_states = Mat::from_fn(trace.positions.nrows(), chains.min(16), |k, chain| {
        trace.positions[(k, last_of(chain))]
    });
    let on_mesh = on_mesh
        .map(|fit| (fit, fit.quantities.columns.parameters(last_draws.as_ref()).transpose().to_owned()));
    let step = |level: Option<usize>| match &on_mesh {
        Some((fit, parameters)) => Step::Phased(time(&fit.model, level, parameters.as_ref())),
        None => time_whole(
            level.and_then(|level| target.approximation(level)).unwrap_or(target),
            last_states.as_ref(),
        ),
    };
    let modes = on_mesh.as_ref().map_or(last_states.nrows(), |(fit, _)| fit.plan.layout.modes());
    Ok(Profile {
        exact: step(None),
        path: tuning.approximation.map(|level| step(Some(level))),
        modes,
        observations: fitted.observations(),
        instruction_set: InstructionSet::current().name(),
        threads: rayon::current_num_threads(),
        memory_bytes: on_mesh.as_ref().map_or(require_room_without_mesh(modes)?, |(fit, _)| {
            estimate_memory(&fit.inputs.setup, fit.plan.resolution, modes) as u64
        }),
        gradients_per_ess: gradients / ess,
        exact_solves_per_ess: if tuning.approximation.is_some() {
            trace.reports.len() as f64 * tuned.thin as f64
        } else {
            gradients
        } / ess,
        forecast_seconds: before.iter().map(|stage| stage.seconds).sum::<f64>() + pilots * seconds,
        stages: before,
        sweep: match &on_mesh {
            Some((fit, parameters)) if sweep => {
                variations(fit.inputs, &fit.plan, &fit.model, parameters.as_ref())?
            }
            _ => Vec::new(),
        },
    })
}

fn time_whole(target: &dyn Target, states: MatRef<'_, f64>) -> Step {
    let (unknowns, chains) = states.shape();
    let (mut evaluator, mut densities, mut gradients) =
        (target.evaluator(chains), vec![0.0; chains], Mat::zeros(unknowns, chains));
    let (start, mut count) = (Instant::now(), 0);
    while start.elapsed().as_secs_f64() < TIMING {
        evaluator.evaluate(states, &mut densities, Some(gradients.as_mut()));
        count += chains;
    }
    Step::Whole { unknowns, gradient_us: 1e6 * start.elapsed().as_secs_f64() / count as f64, phases: [] }
}

fn time(model: &Elliptic, level: Option<usize>, parameters: MatRef<'_, f64>) -> StepProfile {
    let statistics = model.statistics(level, parameters, TIMING);
    let (gradient_us, flops) =
        statistics.phases.iter().fold((0.0, 0.0), |(us, flops), phase| (us + phase.us, flops + phase.flops));
    let peak_gflops = if statistics.bits == 64 { peak::<f64>() } else { peak::<f32>() };
    StepProfile { gradient_us, gflops: flops / gradient_us / 1e3, peak_gflops, statistics }
}

fn peak<T: Real>() -> f64 {
    let start = Instant::now();
    2e-9 * peak_multiply_adds::<T>(5_000_000) as f64 / start.elapsed().as_secs_f64()
}

/// The exact gradient with a coarser and a finer mesh, fewer and more modes, and a thousand to a million
/// observations, made by repeating or leaving out rows.
fn variations(
    inputs: &Inputs,
    plan: &Plan,
    model: &Elliptic,
    parameters: MatRef<'_, f64>,
) -> Result<Vec<SweepRow>> {
    let (setup, domain, given) = (&inputs.setup, &inputs.setup.domain, &inputs.observations);
    let (resolution, modes, count) =
        (plan.resolution, model.parameterisation().basis.modes(), given.values.len());
    let coarser =
        if domain.is_shape() { Some(resolution.div_ceil(2).max(2)) } else { resolution.checked_sub(1) };
    let finer = domain.finer(resolution, if domain.dimension() == 3 { 1.5 } else { 2.0 });
    let basis = &model.parameterisation().basis;
    let mut cases: Vec<_> = [coarser, Some(resolution), Some(finer)]
        .into_iter()
        .flatten()
        .map(|at| ("mesh", at, basis.clone(), count))
        .collect();
    if !basis.is_piecewise() {
        let larger = setup.basis(2 * modes)?;
        cases.extend(
            [basis.leading(modes.div_ceil(2)), basis.clone(), larger]
                .map(|basis| ("modes", resolution, basis, count)),
        );
    }
    cases.extend(
        [1_000, 10_000, 100_000, 1_000_000].map(|count| ("observations", resolution, basis.clone(), count)),
    );
    let row = |(varied, resolution, basis, observations): (_, _, driftwell_param::Basis, usize)| {
        let repeated = |values: &[f64]| values.iter().copied().cycle().take(observations).collect();
        let points = given.points.iter().copied().cycle().take(observations).collect();
        let (sds, channels) = (given.sds.as_deref().map(repeated), given.channels());
        let data = Observations::new(points, repeated(&given.values), sds, given.rows.len(), |row| {
            channels[row % count]
        });
        // Further modes stand at zero, and the other parameters stay last.
        let (used, space) = (basis.modes(), setup.space(resolution, basis.modes())?);
        let parameterisation = setup.parameterisation(basis, model.parameterisation().zones.clone())?;
        let all_modes = parameterisation.modes();
        let source = |k: usize| match k.checked_sub(all_modes) {
            Some(extra) => Some(plan.layout.modes() + extra),
            None => (k % used < modes).then_some(k / used * modes + k % used),
        };
        let anchor: Vec<_> = (0..all_modes + plan.layout.extras.len())
            .map(|k| source(k).map_or(0.0, |k| plan.mode()[k]))
            .collect();
        let at = Mat::from_fn(anchor.len(), parameters.ncols(), |k, chain| {
            source(k).map_or(0.0, |k| parameters[(k, chain)])
        });
        let model = Elliptic::new(
            space,
            setup.equation.clone(),
            Arc::new(Measurements::independent(Arc::new(data))),
            parameterisation,
            &anchor,
        )?
        .for_sampling(at.subcols(0, at.ncols().min(8)).to_owned(), |_| None, 0);
        Ok(SweepRow { varied, modes: used, observations, step: time(&model, None, at.as_ref()) })
    };
    cases.into_iter().map(row).collect()
}
