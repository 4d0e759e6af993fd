//! The search for the fewest modes and the coarsest mesh that leave the answer unchanged.

use driftwell_fem::Space;
use driftwell_models::{Likelihood, Linearised, Posterior, Schrodinger};
use driftwell_param::{Basis, Layout};
use driftwell_problem::BasisKind;
use driftwell_sampler::evaluate;
use faer::{ColRef, Mat};

use super::boundary::boundary_check;
use super::gauge::Gauge;
use super::residuals::residual_checks;
use super::{Fit, Plan};
use crate::Check;
use crate::error::{Result, refuse};
use crate::progress::Stages;
use crate::setup::Inputs;

/// The most that a finer mesh, or twice the modes, may move a mean, in posterior sds.
const SHIFT_LIMIT: f64 = 0.1;
/// The most that twice the modes may change an sd.
const WIDENING_LIMIT: f64 = 0.05;
const FIRST_MODES: usize = 32;
/// The most modes that are tried unasked: on a box, and where they must be computed.
const MOST_MODES: [usize; 2] = [8192, 2048];
/// The most nodes that are chosen unasked, by dimension.
const MOST_NODES: [f64; 3] = [1e5, 4e5, 1.5e5];

/// Fits the problem, and gives the plan, the model at its mode, and the checks on the fit.
pub(crate) fn settle(inputs: &Inputs, stages: &mut Stages<'_>) -> Result<(Plan, Schrodinger, Vec<Check>)> {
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
    planner.stages.begin("checks");
    checks.extend(truncation.or_else(|| planner.truncation_advice(&fit)));
    checks.extend(residual_checks(inputs, &fit));
    if setup.problem.prior.basis == BasisKind::Dirichlet {
        checks.push(planner.judge_boundary(&fit, resolution)?);
    }
    let finding = format!("the search for the mode ended {:.1e} sd from it", fit.distance);
    let advice = "The descent did not converge. Check the units of prior.background and data.noise, and leave out sampler.descent.";
    checks.push(Check::new("mode", fit.distance < SHIFT_LIMIT, fit.distance, finding, advice));
    let plan = Plan {
        resolution,
        basis_request: planner.request,
        informed: fit.informed,
        laplace: fit.reference(),
        layout: fit.layout,
    };
    Ok((plan, fit.model, checks))
}

struct Planner<'a, 'b> {
    inputs: &'a Inputs,
    gauge: Gauge,
    stages: &'a mut Stages<'b>,
    /// The number of modes for which the current basis was computed.
    request: usize,
}

impl Planner<'_, '_> {
    fn model(&self, basis: Basis, resolution: usize, anchor: &[f64]) -> Result<Schrodinger> {
        let (setup, observations) = (&self.inputs.setup, self.inputs.observations.clone());
        let space = setup.space(resolution, basis.modes())?;
        if space.is_boundary().iter().all(|&on| on) {
            refuse!("the mesh has no interior node; raise {}", setup.domain.key());
        }
        Ok(Schrodinger::new(
            space,
            setup.boundary.clone(),
            observations,
            setup.parameterisation(basis)?,
            anchor,
        )?)
    }

    fn fit(&mut self, model: Schrodinger, layout: Layout) -> Result<Fit<Schrodinger>> {
        Ok(Fit::new(model, layout, self.inputs.setup.problem.sampler.descent, self.stages)?)
    }

    fn first_fit(&mut self, basis: Basis, resolution: usize) -> Result<Fit<Schrodinger>> {
        self.stages.begin("mode");
        let (inputs, setup) = (self.inputs, &self.inputs.setup);
        let scale = setup.scale(&basis, inputs.observations.values.len())?;
        // Where the background is unknown, the search starts from one that dims u about as much as it diffuses.
        let background =
            setup.problem.prior.background.is_none().then(|| (5.0 / setup.domain.extent().powi(2)).ln());
        let mut layout = Layout {
            spectrum: basis.spectrum(setup.problem.prior.smoothness),
            scale: scale.unwrap_or(0.5),
            decentring: scale.is_none().then(|| vec![0.0; basis.modes()]),
            background,
            noise: inputs.noise,
            noise_guess: (!inputs.noise_is_known).then_some(inputs.noise),
        };
        if layout.spectrum.iter().any(|share| !(1e-150..1e150).contains(&(share * layout.scale))) {
            refuse!(
                "the prior's sds are beyond what can be computed with; change prior.smoothness or prior.scale"
            );
        }
        let mut model = self.model(basis, resolution, &layout.conditional().prior().0)?;
        if background.is_some() {
            model = fit_constant(model)?;
            layout.background = model.anchor().last().copied();
        }
        self.initialised_fit(model, layout)
    }

    /// From a model anchored at θ = 0, by way of the initialiser if that beats it.
    fn initialised_fit(&mut self, model: Schrodinger, layout: Layout) -> Result<Fit<Schrodinger>> {
        let is_dirichlet = self.inputs.setup.problem.prior.basis == BasisKind::Dirichlet;
        let sds = layout.conditional().prior().1;
        let Some(start) = is_dirichlet.then(|| model.initial_parameters(&sds, layout.noise)).flatten() else {
            return self.fit(model, layout);
        };
        let both = Mat::from_fn(start.len(), 2, |k, column| [model.anchor(), &start][column][k]);
        let model = std::sync::Arc::new(model);
        let densities = evaluate(&Posterior::new(model.clone(), layout.conditional()), both.as_ref());
        log::debug!("the initialiser raises the log density by {:.1}", densities[1] - densities[0]);
        let model = std::sync::Arc::into_inner(model).expect("the posterior was dropped");
        let model = if densities[1] > densities[0] { model.anchored(&start)? } else { model };
        self.fit(model, layout)
    }

    /// A fit with another basis or mesh, starting from an old one. `nested` says that the two bases
    /// agree in their leading modes.
    fn refit(
        &mut self,
        old: &Fit<Schrodinger>,
        basis: Basis,
        resolution: Option<usize>,
        nested: bool,
    ) -> Result<Fit<Schrodinger>> {
        let (setup, modes) = (&self.inputs.setup, basis.modes());
        let (theta, background) = old.model.anchor().split_at(old.layout.modes());
        let kept = |k: usize| theta.get(k).copied().filter(|_| nested).unwrap_or(0.0);
        let anchor: Vec<_> = (0..modes).map(kept).chain(background.iter().copied()).collect();
        let layout = Layout {
            spectrum: basis.spectrum(setup.problem.prior.smoothness),
            decentring: old.layout.decentring.as_ref().map(|_| vec![0.0; modes]),
            ..old.layout.clone()
        };
        let model = match resolution {
            Some(resolution) => self.model(basis, resolution, &anchor)?,
            None => old.model.reparameterised(setup.parameterisation(basis)?, &anchor)?,
        };
        if nested { self.fit(model, layout) } else { self.initialised_fit(model, layout) }
    }

    /// Doubles the modes until that no longer changes the Laplace approximation. Each pair is compared on
    /// one mesh, fine enough for the larger.
    fn choose_modes(
        &mut self,
        mut fit: Fit<Schrodinger>,
        start: usize,
        mut whole: Basis,
    ) -> Result<(Fit<Schrodinger>, usize, Check)> {
        let (setup, mut resolution) = (&self.inputs.setup, start);
        let is_box = setup.domain.box_size().is_some();
        loop {
            self.stages.begin("modes");
            let finer = Some(setup.least_resolution(&whole)).filter(|&needed| needed > resolution);
            let nested = is_box || self.request == 2 * FIRST_MODES;
            let richer = self.refit(&fit, whole.clone(), finer, nested)?;
            resolution = finer.unwrap_or(resolution);
            if finer.is_some() || !nested {
                fit = self.refit(&richer, whole.leading(self.request / 2), None, true)?;
            }
            let [shift, widening] =
                self.gauge.read(&fit).differences(&self.gauge.read(&richer), setup.domain.dimension());
            let mut finding = format!(
                "going from {} to {} modes moves the means by {shift:.2} sd and the sds by {:.0}%",
                fit.layout.modes(),
                richer.layout.modes(),
                100.0 * widening
            );
            log::info!("{finding}");
            let has_enough = shift < SHIFT_LIMIT && widening < WIDENING_LIMIT;
            // Once the data say nothing of the new modes, the next doubling only adds the prior's variance,
            // which is known without computing a basis that would cost eight times this one.
            let next_widening = widening * (1.0 - self.decay()).exp2();
            let will_have = shift < SHIFT_LIMIT
                && richer.informed <= fit.layout.modes()
                && next_widening < WIDENING_LIMIT;
            if will_have && !has_enough {
                finding += &format!("; doubling again would add {:.0}%", 100.0 * next_widening);
            }
            let passed = has_enough || will_have;
            let next_mesh = setup.domain.finer(resolution, (1.0 / setup.domain.dimension() as f64).exp2());
            let is_last = 2 * self.request > MOST_MODES[usize::from(!is_box)]
                || (setup.domain.is_shape() && !self.may_choose(next_mesh));
            if passed || is_last {
                let advice = "The answer still depends on the number of modes. Raise prior.smoothness, or give prior.modes to make \
                              the truncation part of your prior.";
                let mut chosen = if has_enough { fit } else { richer };
                let basis = chosen.model.parameterisation().basis.clone();
                let coarsest = setup.first_resolution(&basis);
                if coarsest != resolution {
                    chosen = self.refit(&chosen, basis, Some(coarsest), true)?;
                }
                return Ok((chosen, coarsest, Check::new("modes", passed, shift, finding, advice)));
            }
            self.stages.begin("basis");
            self.request *= 2;
            (fit, whole) = (richer, setup.basis(self.request)?);
        }
    }

    /// The prior variance of mode k falls as k to minus this power, by Weyl's law.
    fn decay(&self) -> f64 {
        2.0 * self.inputs.setup.problem.prior.smoothness / self.inputs.setup.domain.dimension() as f64
    }

    fn may_choose(&self, resolution: usize) -> bool {
        let domain = &self.inputs.setup.domain;
        domain.nodes(resolution, domain.order) <= MOST_NODES[domain.dimension() - 1]
    }

    /// Refines until one Newton step on a mesh twice as fine hardly moves the mode.
    fn choose_mesh(
        &mut self,
        mut fit: Fit<Schrodinger>,
        mut resolution: usize,
    ) -> Result<(Fit<Schrodinger>, usize, Check)> {
        let (setup, domain) = (&self.inputs.setup, &self.inputs.setup.domain);
        loop {
            self.stages.begin("mesh check");
            let finer = Space::new(fit.model.space().mesh().refined().into(), domain.order);
            let change: Vec<_> = fit
                .model
                .gradient_change(finer.into())?
                .iter()
                .map(|change| change / fit.layout.noise.powi(2))
                .collect();
            self.stages.count(2);
            let step = fit.laplace.covariance_times(&change);
            let shift = self.gauge.read(&fit).shift(&step);
            let finding = format!(
                "at {} = {resolution}, a finer mesh would move the means by {shift:.3} sd",
                domain.key()
            );
            log::info!("{finding}");
            // The error falls as the cell size to twice the order. Far from the limit that is a poor guide.
            let factor = (shift / (0.85 * SHIFT_LIMIT)).powf(0.5 / domain.order as f64);
            let next = setup.aligned(domain.finer(resolution, factor.clamp(1.05, 2.0)));
            if shift < SHIFT_LIMIT || domain.fixed.is_some() || !self.may_choose(next) {
                let enough = domain.finer(resolution, factor.clamp(1.05, 16.0));
                let rest = if domain.fixed.is_some() { ", or leave it out to have it chosen" } else { "" };
                let order = if domain.order == 1 {
                    " Quadratic elements, domain.order = 2, need far fewer cells."
                } else {
                    ""
                };
                let advice = format!(
                    "The mesh is too coarse for these data. Raise {} to about {enough}{rest}.{order}",
                    domain.key()
                );
                return Ok((
                    fit,
                    resolution,
                    Check::new("mesh", shift < SHIFT_LIMIT, shift, finding, advice),
                ));
            }
            self.stages.begin("mode");
            fit = self.refit(&fit, fit.model.parameterisation().basis.clone(), Some(next), true)?;
            resolution = next;
        }
    }

    /// Too few modes leave a misfit that a free boundary would partly take up. So before the boundary is
    /// blamed, a user's modes are given the chance of more.
    fn judge_boundary(&mut self, fit: &Fit<Schrodinger>, resolution: usize) -> Result<Check> {
        let (check, setup) = (boundary_check(self.inputs, fit, self.stages)?, &self.inputs.setup);
        let is_truncated = setup.problem.prior.modes.is_some() && 2 * fit.informed > fit.layout.modes();
        if check.passed || !is_truncated {
            return Ok(check);
        }
        let basis = setup.basis((2 * fit.layout.modes()).max(4 * FIRST_MODES))?;
        let finer = Some(setup.least_resolution(&basis)).filter(|&needed| needed > resolution);
        let richer = self.refit(fit, basis, finer, false)?;
        boundary_check(self.inputs, &richer, self.stages)
    }

    /// For modes that the user chose: how much the prior's next as many would widen the sds, with their
    /// eigenvalues from Weyl's law and as if the data said nothing of them.
    fn truncation_advice(&self, fit: &Fit<Schrodinger>) -> Option<Check> {
        let parameterisation = fit.model.parameterisation();
        parameterisation.basis.fundamental()?;
        let (modes, decay) = (fit.layout.modes(), self.decay());
        let last = fit.layout.spectrum[modes - 1] * fit.layout.scale * parameterisation.link.slope(0.0);
        let tail: f64 =
            (modes + 1..=2 * modes).map(|k| last * last * (k as f64 / modes as f64).powf(-decay)).sum();
        let widening = (1.0 + tail / self.gauge.read(fit).typical_sd().powi(2)).sqrt() - 1.0;
        let amount = if widening < 1.0 {
            format!("by up to about {:.0}%", 100.0 * widening)
        } else {
            "greatly".into()
        };
        let finding = format!("twice your {modes} modes could widen the sds {amount}");
        let advice = "The intervals hold for a field of exactly these modes. If yours may have finer detail, raise prior.modes or leave it out.";
        Some(Check::new("modes", widening < WIDENING_LIMIT, widening, finding, advice).advisory())
    }
}

/// Gauss–Newton in ln background alone, with the field at zero.
fn fit_constant(mut model: Schrodinger) -> Result<Schrodinger> {
    let last = model.anchor().len() - 1;
    let direction = Mat::from_fn(last + 1, 1, |k, _| f64::from(k == last));
    for _ in 0..12 {
        let (mut anchor, mut gradient) = (model.anchor().to_vec(), direction.clone());
        model.evaluator(1).evaluate(
            ColRef::from_slice(&anchor).as_mat(),
            &mut [0.0],
            Some(gradient.as_mut()),
        );
        let step = (gradient[(last, 0)] / model.curvature(direction.as_ref())[(last, 0)]).clamp(-1.0, 1.5);
        if step.is_nan() || step.abs() < 1e-3 {
            break;
        }
        anchor[last] += step;
        model = model.anchored(&anchor)?;
    }
    Ok(model)
}
