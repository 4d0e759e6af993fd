//! An equation on a mesh, as a case.

use std::sync::Arc;

use driftwell_models::{Elliptic, Posterior};
use driftwell_param::Basis;
use driftwell_problem::{Centre, Method, PdeProblem};

use super::{Case, Fitted};
use crate::error::Result;
use crate::plan::{Aim, Plan, Settled, settle};
use crate::progress::Stages;
use crate::sampling::{Job, Quantities, functional_rules};
use crate::setup::{Inputs, spectra_of};
use crate::store::{
    Appendix, Description, Fingerprint, NoiseFound, Scene, decode, encode, require_room_for_pointwise,
};
use crate::{Check, Simulation};

pub(super) fn read(problem: &PdeProblem) -> Result<Inputs> {
    let inputs = Inputs::read(problem)?;
    // A mistake in a region should not wait for the fit.
    functional_rules(&inputs.setup)?;
    require_room_for_pointwise(&inputs)?;
    Ok(inputs)
}

pub(crate) struct PdeFit<'a> {
    pub inputs: &'a Inputs,
    pub plan: Plan,
    pub model: Arc<Elliptic>,
    pub quantities: Quantities,
    target: Posterior,
    checks: Vec<Check>,
    noise: NoiseFound,
}

fn fitted(
    inputs: &Inputs,
    Settled { plan, model, checks, widening }: Settled,
) -> Result<Box<dyn Fitted + '_>> {
    let noise = NoiseFound { sd: plan.layout.noise, shape: plan.noise, widening };
    let quantities = Quantities::new(inputs, &model, &plan.layout, noise)?;
    let (model, target) = plan.target(inputs, model);
    Ok(Box::new(PdeFit { inputs, plan, model, quantities, target, checks, noise }))
}

impl Case for Inputs {
    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::new(self)
    }

    fn wants_log_likelihood(&self) -> bool {
        self.setup.problem.output.log_likelihood
    }

    fn settle(&self, aim: Aim, stages: &mut Stages<'_>) -> Result<Box<dyn Fitted + '_>> {
        fitted(self, settle(self, aim, stages)?)
    }

    fn restore(&self, plan: &[u8], saved: &Description) -> Result<Option<Box<dyn Fitted + '_>>> {
        let Some(plan) = decode::<Plan>(plan) else { return Ok(None) };
        // A resolution means another mesh if the run's release chose other cells.
        let (then, mut now) = (saved.parsed_problem()?.domain, self.setup.problem.domain.clone());
        self.setup.domain.pin(plan.resolution, &mut now);
        let has_other_prior = plan.has_jumps() && self.setup.problem.prior.jumps == Some(false);
        if (then.cells, then.element) != (now.cells, now.element) || has_other_prior {
            return Ok(None);
        }
        let model = plan.model(self)?;
        fitted(self, Settled { plan, model, checks: Vec::new(), widening: saved.noise.widening }).map(Some)
    }
}

impl Fitted for PdeFit<'_> {
    fn plan(&self) -> Vec<u8> {
        encode(&self.plan)
    }

    fn describe(&self) -> Description {
        let Self { inputs, plan, model, .. } = self;
        let (problem, space, modes) =
            (&inputs.setup.problem, model.space(), model.parameterisation().basis.modes());
        let is_piecewise = model.parameterisation().basis.is_piecewise();
        let mut notes = inputs.setup.notes.clone();
        notes.extend(raised_modes(problem, &model.parameterisation().basis));
        notes.extend(plan.notes(inputs));
        let first_wavelength = spectra_of(problem).map(|spectra| spectra.wavelengths[0]);
        notes.extend(
            first_wavelength
                .map(|first| format!("the absorption that is reported is that at the wavelength {first}")),
        );
        let size = format!(
            "{} observations, {modes} {}, {} mesh nodes ({} = {})",
            self.observations(),
            if is_piecewise { "pieces" } else { "modes" },
            space.node_count(),
            inputs.setup.domain.key(),
            inputs.setup.domain.setting_text(plan.resolution)
        );
        Description {
            noise: self.noise,
            problem: plan.resolve(inputs, model).to_toml(),
            fingerprint: inputs.fingerprint(),
            checks: self.checks.clone(),
            notes,
            truth: problem.data.as_ref().and_then(|data| Simulation::behind(&data.files)),
            ..Description::new(
                &problem.sampler,
                inputs.setup.coefficient_name(),
                size,
                self.quantities.columns.clone(),
            )
        }
    }

    fn job(&self, shard: u64) -> Result<Job<'_>> {
        let Self { inputs, plan, model, target, quantities, .. } = self;
        let (modes, observations) = (plan.layout.modes() as f64, inputs.observations.values.len() as f64);
        let theory_radius =
            modes.powf(-4.0 / inputs.setup.domain.dimension() as f64) / observations.max(3.0).ln();
        let options = &inputs.setup.problem.sampler;
        let is_centred_apart = options.method == Method::Ula && options.proxy.centre == Centre::Initialiser;
        let centre = is_centred_apart.then(|| plan.initialiser(inputs, model)).transpose()?;
        Ok(Job { target, laplace: &plan.laplace, quantities, options, shard, theory_radius, centre })
    }

    fn appendix(&self) -> Box<dyn Appendix + '_> {
        Box::new(Scene::new(self.inputs, &self.model, self.plan.layout.noise))
    }

    fn observations(&self) -> usize {
        self.inputs.observations.values.len()
    }

    fn on_mesh(&self) -> Option<&PdeFit<'_>> {
        Some(self)
    }
}

/// A remark, also logged, if the basis has more modes than the user gave.
pub(crate) fn raised_modes(problem: &PdeProblem, basis: &Basis) -> Option<String> {
    let given = problem.prior.modes.filter(|&given| given < basis.modes() && !basis.is_piecewise())?;
    let note = format!(
        "prior.modes was raised from {given} to {}, so as not to split a repeated eigenvalue",
        basis.modes()
    );
    log::warn!("{note}");
    Some(note)
}
