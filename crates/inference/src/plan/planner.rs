//! The order of the fits and the checks that make a plan, and how one fit starts from another.

use std::sync::Arc;

use driftwell_models::{Elliptic, Linearised, Measurements, Posterior};
use driftwell_param::{Basis, Layout, Parameterisation};
use driftwell_problem::{BasisKind, Descent};
use driftwell_sampler::evaluate;
use faer::Mat;

use super::boundary::boundary_check;
use super::gauge::Gauge;
use super::jumps::{jumps_check, with_jumps};
use super::levels::Levels;
use super::noise::NoiseSearch;
use super::physics::physics_checks;
use super::residuals::residual_checks;
use super::{Aim, Fit, Hint, Plan, Settled, Widening, with_noise};
use crate::Check;
use crate::error::{Result, refuse};
use crate::progress::Stages;
use crate::setup::{Factor, Inputs, Zones, require_room_at_observations};

/// The most that a finer mesh, or twice the modes, may move a mean, in posterior sds.
pub(super) const SHIFT_LIMIT: f64 = 0.1;
/// Times that the shape of the noise may be improved for one basis and mesh.
const NOISE_ROUNDS: usize = 12;
const LAST_WEIGHTINGS: usize = 2;
pub(super) const FIRST_MODES: usize = 32;

pub(crate) fn settle(inputs: &Inputs, aim: Aim, stages: &mut Stages<'_>) -> Result<Settled> {
    let (setup, given_modes) = (&inputs.setup, inputs.setup.problem.prior.modes);
    let mut planner = Planner {
        inputs,
        gauge: Gauge::new(inputs),
        stages,
        request: given_modes.unwrap_or(2 * FIRST_MODES),
    };
    planner.stages.begin("basis");
    let whole = setup.basis(planner.request)?;
    let basis = whole.leading(given_modes.unwrap_or(FIRST_MODES));
    let mut resolution = setup.first_resolution(&basis);
    let mut fit = planner.first_fit(basis, resolution)?;
    let zones = setup.zones();
    // The user's own modes make the prior theirs, so it is only checked.
    let may_jump = setup.problem.prior.jumps.unwrap_or(given_modes.is_none());
    if let Some(zones) = zones.as_ref().filter(|_| may_jump) {
        fit = planner.jumping_fit(&fit, zones)?;
    }
    let mut truncation = None;
    if given_modes.is_none() && !whole.is_piecewise() {
        let found;
        (fit, resolution, found) = planner.choose_modes(fit, resolution, whole)?;
        truncation = Some(found);
    }
    let mut checks = Vec::new();
    // A shape with no resolution has no discrete model to stand by, so one is chosen even without the check.
    if setup.problem.checks.mesh || (setup.domain.is_shape() && setup.domain.fixed.is_none()) {
        let check;
        (fit, resolution, check) = planner.choose_mesh(fit, resolution)?;
        checks.push(if setup.problem.checks.mesh { check } else { check.advisory() });
    }
    // The plan must give the same weights again, so they are set again at known parameters. Where the
    // residuals are large, even that last small change moves the mode by many sds.
    let (noise, mut weighted_at) = (fit.model.measurements().shape, fit.model.anchor().to_vec());
    for _ in (0..LAST_WEIGHTINGS).filter(|_| noise.proportion > 0.0) {
        weighted_at = fit.model.anchor().to_vec();
        planner.stages.begin("mode");
        let hint = Hint { informed: fit.informed, laplace: Some(fit.laplace) };
        fit = Fit::new(
            with_noise(fit.model, noise)?,
            fit.layout,
            hint,
            setup.problem.sampler.descent == Descent::Plain,
            planner.stages.solves(),
        )?;
        if fit.laplace.distance(faer::ColRef::from_slice(&weighted_at)) < SHIFT_LIMIT / 10.0 {
            break;
        }
    }
    if aim == Aim::Mode && setup.problem.sampler.descent == Descent::Preconditioned {
        fit = fit.polished(planner.stages.solves())?;
    }
    planner.stages.begin("checks");
    checks.extend(truncation.or_else(|| planner.truncation_advice(&fit)));
    checks.extend(residual_checks(inputs, &fit));
    if setup.problem.prior.basis == BasisKind::Dirichlet {
        checks.push(planner.judge_boundary(&fit, resolution)?);
    }
    if let Some(zones) = zones.as_ref().filter(|_| !may_jump) {
        checks.push(jumps_check(&fit, &planner.jumping_fit(&fit, zones)?, setup.coefficient_name()));
    }
    checks.extend(physics_checks(inputs, &fit, &planner.gauge));
    let finding = format!(
        "the search for the mode ended {:.1e} sd from it, with the objective at {:.9}",
        fit.distance, fit.objective
    );
    let advice = "The descent did not converge. Check the units of prior.background and data.noise, and leave out sampler.descent.";
    checks.push(Check::new("mode", fit.distance < SHIFT_LIMIT, fit.distance, finding, advice));
    let widening = Widening::measure(&inputs.noise, &fit, planner.stages.solves());
    let plan = Plan {
        resolution,
        basis_request: planner.request,
        informed: fit.informed,
        laplace: fit.reference(),
        noise,
        weighted_at,
        layout: fit.layout,
    };
    Ok(Settled { plan, model: fit.model, checks, widening })
}

pub(super) struct Planner<'a, 'b> {
    pub inputs: &'a Inputs,
    pub gauge: Gauge,
    pub stages: &'a mut Stages<'b>,
    /// The number of modes for which the current basis was computed.
    pub request: usize,
}

impl Planner<'_, '_> {
    fn model(
        &self,
        parameterisation: Parameterisation,
        resolution: usize,
        measurements: Arc<Measurements>,
        anchor: &[f64],
    ) -> Result<Elliptic> {
        let setup = &self.inputs.setup;
        require_room_at_observations(self.inputs, &parameterisation.basis)?;
        let space = setup.space(resolution, parameterisation.modes())?;
        if setup.equation.fixed.at_nodes(&space).iter().all(Option::is_some) {
            refuse!("the mesh has no interior node; raise {}", setup.domain.key());
        }
        Ok(Elliptic::new(space, setup.equation.clone(), measurements, parameterisation, anchor)?)
    }

    /// The mode, in turns with the shape of the noise.
    fn fit(&mut self, model: Elliptic, layout: Layout, hint: Hint) -> Result<Fit<Elliptic>> {
        let (descent, mut search) =
            (self.inputs.setup.problem.sampler.descent, NoiseSearch::new(&self.inputs.noise));
        let mut fit = Fit::new(model, layout, hint, descent == Descent::Plain, self.stages.solves())?;
        for _ in 0..NOISE_ROUNDS {
            let Some((measurements, noise)) = search.next(&fit)? else { break };
            let model = fit.model.reweighted(Arc::new(measurements))?;
            let hint = Hint { informed: fit.informed, laplace: Some(fit.laplace) };
            fit = Fit::new(
                model,
                Layout { noise, ..fit.layout },
                hint,
                descent == Descent::Plain,
                self.stages.solves(),
            )?;
        }
        Ok(fit)
    }

    fn first_fit(&mut self, basis: Basis, resolution: usize) -> Result<Fit<Elliptic>> {
        self.stages.begin("mode");
        let (inputs, setup) = (self.inputs, &self.inputs.setup);
        let scale = setup.scale(&basis, inputs.observations.values.len())?;
        let (mut levels, spectrum) = (Levels::new(inputs), setup.spectrum(&basis));
        let mut layout = Layout {
            scale: scale.unwrap_or(0.5),
            decentring: scale.is_none().then(|| vec![0.0; spectrum.len()]),
            spectrum,
            extras: levels.extras.clone(),
            noise: inputs.noise.sd,
            noise_guess: (inputs.noise.factor == Factor::Sampled).then_some(inputs.noise.sd),
        };
        if layout.spectrum.iter().any(|share| !(1e-150..1e150).contains(&(share * layout.scale))) {
            refuse!(
                "the prior's sds are beyond what can be computed with; change prior.smoothness or prior.scale"
            );
        }
        let measurements = Measurements::independent(inputs.observations.clone())
            .reshaped(inputs.noise.shape, &inputs.observations.values)?;
        let model = levels.fit(self.model(
            setup.parameterisation(basis, None)?,
            resolution,
            Arc::new(measurements),
            &layout.conditional().prior().0,
        )?)?;
        layout.extras = levels.extras;
        self.initialised_fit(model, layout)
    }

    /// From a model anchored at θ = 0, by way of the initialiser if that beats it.
    fn initialised_fit(&mut self, model: Elliptic, layout: Layout) -> Result<Fit<Elliptic>> {
        let is_dirichlet = self.inputs.setup.problem.prior.basis == BasisKind::Dirichlet;
        let sds = layout.conditional().prior().1;
        let Some(start) = is_dirichlet.then(|| model.initial_parameters(&sds, layout.noise)).flatten() else {
            return self.fit(model, layout, Hint::default());
        };
        let both = Mat::from_fn(start.len(), 2, |k, column| [model.anchor(), &start][column][k]);
        let model = Arc::new(model);
        let densities = evaluate(&Posterior::new(model.clone(), layout.conditional()), both.as_ref());
        log::debug!("the initialiser raises the log density by {:.1}", densities[1] - densities[0]);
        let model = Arc::into_inner(model).expect("the posterior was dropped");
        let model = if densities[1] > densities[0] { model.anchored(&start)? } else { model };
        self.fit(model, layout, Hint::default())
    }

    fn jumping_fit(&mut self, smooth: &Fit<Elliptic>, zones: &Zones) -> Result<Fit<Elliptic>> {
        let (model, layout) = with_jumps(smooth, zones)?;
        self.fit(model, layout, Hint { informed: smooth.informed + zones.jumps.len(), laplace: None })
    }

    /// A fit with another basis or mesh, starting from an old one. `nested` says that the two bases
    /// agree in their leading modes.
    pub fn refit(
        &mut self,
        old: &Fit<Elliptic>,
        basis: Basis,
        resolution: Option<usize>,
        nested: bool,
    ) -> Result<Fit<Elliptic>> {
        let spectrum = self.inputs.setup.spectrum(&basis);
        let (theta, extras) = old.model.anchor().split_at(old.layout.modes());
        let old_basis = &old.model.parameterisation().basis;
        let theta = theta.chunks(old_basis.modes()).flat_map(|theta| match nested {
            true => theta.iter().copied().chain(std::iter::repeat(0.0)).take(basis.modes()).collect(),
            false => basis.project(old_basis, theta),
        });
        let anchor: Vec<_> = theta.chain(extras.iter().copied()).collect();
        // Where the data informed every mode, they are likely to inform the new ones.
        let informed = if 4 * old.informed > 3 * old.layout.modes() { anchor.len() } else { old.informed };
        let decentring = old.layout.decentring.as_ref().map(|_| vec![0.0; spectrum.len()]);
        let layout = Layout { spectrum, decentring, ..old.layout.clone() };
        let parameterisation = Parameterisation { basis, ..old.model.parameterisation().clone() };
        let model = match resolution {
            Some(resolution) => {
                self.model(parameterisation, resolution, old.model.measurements().clone(), &anchor)?
            }
            None => {
                require_room_at_observations(self.inputs, &parameterisation.basis)?;
                old.model.reparameterised(parameterisation, &anchor)?
            }
        };
        let laplace = (nested && anchor.len() == old.laplace.dimension()).then(|| old.laplace.clone());
        self.fit(model, layout, Hint { informed, laplace })
    }

    /// Too few modes leave a misfit that a free boundary would partly take up. So before the boundary is
    /// blamed, a user's modes are given the chance of more.
    fn judge_boundary(&mut self, fit: &Fit<Elliptic>, resolution: usize) -> Result<Check> {
        let (check, setup) = (boundary_check(self.inputs, fit, self.stages)?, &self.inputs.setup);
        let is_truncated = setup.problem.prior.modes.is_some() && 2 * fit.informed > fit.layout.modes();
        if check.passed || !is_truncated {
            return Ok(check);
        }
        let basis = setup.basis((2 * fit.model.parameterisation().basis.modes()).max(4 * FIRST_MODES))?;
        let finer = Some(setup.least_resolution(&basis)).filter(|&needed| needed > resolution);
        let richer = self.refit(fit, basis, finer, false)?;
        boundary_check(self.inputs, &richer, self.stages)
    }
}
