//! An equation on a mesh, as a case.

use std::sync::Arc;

use driftwell_models::{Elliptic, Posterior};
use driftwell_param::Basis;
use driftwell_problem::{BasisKind, Centre, Method, PdeProblem};

use super::{Case, Fitted};
use crate::error::Result;
use crate::plan::{Aim, Plan, settle};
use crate::progress::Stages;
use crate::sampling::{Job, Quantities, functional_rules};
use crate::setup::{Inputs, spectra_of};
use crate::store::{
    Appendix, Description, Fingerprint, NoiseFound, Scene, decode, encode, require_room_for_pointwise,
};
use crate::{Check, Simulation};

pub(super) fn read(problem: &PdeProblem) -> Result<Inputs> {
    let mut inputs = Inputs::read(problem)?;
    let (domain, is_smooth) = (
        inputs.setup.domain.clone(),
        matches!(problem.prior.basis, BasisKind::Dirichlet | BasisKind::Neumann),
    );
    let mut regions =
        problem.functionals.iter().flat_map(|functional| functional.region.iter().chain(&functional.minus));
    if let Some(zone) =
        regions.find(|region| is_smooth && domain.group(&region.0, domain.dimension(), "").is_ok())
    {
        inputs.setup.note(format!(
            "the prior is smooth across the edge of {:?}; if the coefficient jumps there, its contrast is understated, and \
             prior.basis = \"regions\" suits it",
            zone.0
        ));
    }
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
}

fn fitted(inputs: &Inputs, plan: Plan, model: Elliptic, checks: Vec<Check>) -> Result<Box<dyn Fitted + '_>> {
    let quantities = Quantities::new(inputs, &model, &plan.layout)?;
    let (model, target) = plan.target(inputs, model);
    Ok(Box::new(PdeFit { inputs, plan, model, quantities, target, checks }))
}

impl Case for Inputs {
    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::new(self)
    }

    fn wants_log_likelihood(&self) -> bool {
        self.setup.problem.output.log_likelihood
    }

    fn settle(&self, aim: Aim, stages: &mut Stages<'_>) -> Result<Box<dyn Fitted + '_>> {
        let (plan, model, checks) = settle(self, aim, stages)?;
        fitted(self, plan, model, checks)
    }

    fn restore(&self, plan: &[u8], _: &Description) -> Result<Option<Box<dyn Fitted + '_>>> {
        let Some(plan) = decode::<Plan>(plan) else { return Ok(None) };
        let model = plan.model(self)?;
        fitted(self, plan, model, Vec::new()).map(Some)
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
        notes.extend(plan.noise_notes(inputs));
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
            plan.resolution
        );
        Description {
            noise: NoiseFound { sd: plan.layout.noise, shape: plan.noise },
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
