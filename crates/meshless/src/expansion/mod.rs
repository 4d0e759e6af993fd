//! An unknown that is a list of modes with a Gaussian prior, and perhaps a scale and a noise.

mod least_squares;

use std::sync::Arc;

use driftwell_diagnostics::Check;
use driftwell_models::{Fit, Hint, Linearised, Posterior};
use driftwell_param::Layout;
use driftwell_problem::ProblemError;
use driftwell_sampler::Target;
use faer::{ColRef, Mat};

pub(crate) use least_squares::{Forward, LeastSquares, Misfit};

use crate::model::{Outcome, mode_check};
use crate::{Aim, Inputs, Plan, Request, Result, Unknown, Vector};

/// The most that a finer solver may move any mode, in its posterior sds.
const SHIFT_LIMIT: f64 = 0.1;
/// The share of their prior variance that the highest modes keep if there are enough modes.
const UNINFORMED: f64 = 0.8;
/// Over its prior median.
const BOLD_SCALE: f64 = 1000.0;
const PATTERN_LIMIT: f64 = 3.5;
/// The share of a variance that rounding may spoil.
const ROUNDING_LIMIT: f64 = 0.02;

/// A likelihood, with what its fit needs beside.
pub(crate) trait Observed: Linearised {
    /// Parts of the data that have fewer false modes, the easiest first.
    fn easier(&self) -> Vec<Self> {
        Vec::new()
    }

    /// For each key that sets a resolution, a higher value and the likelihood at that.
    fn finer(&self) -> Vec<(&'static str, usize, Self)> {
        Vec::new()
    }

    /// The mean of each observation at the anchor.
    fn predictions(&self) -> Vec<f64>;

    /// Whether the data scatter as stated about the anchor, to which `fitted` numbers' worth were fitted.
    fn residual_checks(&self, layout: &Layout, fitted: f64) -> Vec<Check>;
}

/// The log-likelihood at the anchor, at unit noise, and its gradient.
fn at_anchor(likelihood: &impl Linearised) -> (f64, Mat<f64>) {
    let (mut value, mut gradient) = ([0.0], Mat::zeros(likelihood.anchor().len(), 1));
    likelihood.evaluator(1).evaluate(
        ColRef::from_slice(likelihood.anchor()).as_mat(),
        &mut value,
        Some(gradient.as_mut()),
    );
    (value[0], gradient)
}

pub(crate) fn gaussian_residuals(
    likelihood: &impl Linearised,
    layout: &Layout,
    fitted: f64,
) -> Option<Check> {
    let (count, noise) = (likelihood.observations(), layout.noise);
    let ratio = ((-2.0 * at_anchor(likelihood).0 / (noise * noise) + fitted) / count as f64).sqrt();
    let advice = format!(
        "The noise looks like {:.3e}, not {noise}. Correct data.noise, or set it to \"unknown\". If it is right, the model cannot \
         follow the data: check [model] and [prior].",
        ratio * noise
    );
    layout.noise_guess.is_none().then(|| Check::residual_size(ratio, count, advice))
}

/// The modes' prior: sds of scale × spectrum.
pub(crate) struct Spectrum {
    pub shares: Vec<f64>,
    /// The prior median of an unknown scale.
    pub unit: f64,
}

impl Spectrum {
    /// The state, with Gaussian noise that is about `noise` if that is unknown, or else with none.
    pub fn layout(&self, inputs: &mut Inputs, noise: Option<f64>) -> Layout {
        if inputs.problem.number("data.noise").is_some() && noise.is_some() {
            inputs.ignore(&["data.noise_guess", "prior.noise_scale"], "data.noise fixes the noise");
        }
        let (scale, known) = (inputs.problem.number("prior.scale"), inputs.problem.number("data.noise"));
        let guess = noise.map(|noise| inputs.problem.number("data.noise_guess").unwrap_or(noise));
        Layout {
            spectrum: self.shares.iter().map(|share| share * self.unit).collect(),
            scale: scale.map_or(1.0, |scale| scale / self.unit),
            decentring: (scale.is_none() && !self.shares.is_empty()).then(|| vec![0.0; self.shares.len()]),
            extras: Vec::new(),
            noise: guess.map_or(1.0, |guess| known.unwrap_or(guess)),
            noise_guess: guess.filter(|_| known.is_none()),
        }
    }
}

/// Whether residuals are like those before them: some pairs, against all `squares` of `count` residuals.
pub(crate) fn likeness(products: f64, squares: f64, count: usize) -> f64 {
    products / squares.max(f64::MIN_POSITIVE) * (count as f64).sqrt()
}

/// Of a statistic in standard errors that needs no stated noise.
pub(crate) fn pattern_check(statistic: f64, advice: &str) -> Check {
    let finding = format!(
        "the residuals depart from noise by {:.1} standard errors; the limit is {PATTERN_LIMIT}",
        statistic.clamp(0.0, 999.0)
    );
    Check::new("residual_pattern", statistic <= PATTERN_LIMIT, statistic, finding, advice)
}

pub(crate) fn smoothness(inputs: &mut Inputs) -> Result<f64> {
    match inputs.number_or("prior.smoothness", 2.0) {
        smoothness @ ..=20.0 => Ok(smoothness),
        _ => inputs.refuse("prior.smoothness", "give a positive number up to 20"),
    }
}

/// A draw of modes whose sds are these shares of `prior.scale`.
pub(crate) fn drawn_modes(inputs: &Inputs, request: &mut Request, shares: &[f64]) -> Result<Vec<f64>> {
    let scale = inputs.number(
        "prior.scale",
        "a number, so that a truth can be drawn, or give the truth with --coefficient",
    )?;
    Ok(shares.iter().map(|share| scale * share * request.normal()).collect())
}

pub(crate) struct Expansion<L> {
    pub likelihood: L,
    pub layout: Layout,
    /// What a scale of 1 in the layout stands for.
    pub unit: f64,
    /// A higher `prior.modes`, if there may be more.
    pub more_modes: Option<usize>,
    /// Whether the prior of an unknown noise is to be centred on its estimate.
    pub follows_noise: bool,
    /// The scale of a half-normal prior in the place of that.
    pub noise_scale: Option<f64>,
    pub vector: Vector,
    /// The last parameter is recorded less these multiples of the others.
    pub centres: Vec<f64>,
}

impl<L: Observed> Expansion<L> {
    pub fn new(inputs: &Inputs, likelihood: L, layout: Layout, unit: f64, more_modes: Option<usize>) -> Self {
        let vector = Vector {
            name: "theta".into(),
            dimension: "mode".into(),
            length: layout.parameters(),
            ..Vector::default()
        };
        let follows_noise = inputs.problem.get("data.noise_guess").is_none();
        Self {
            likelihood,
            layout,
            unit,
            more_modes,
            follows_noise,
            noise_scale: None,
            vector,
            centres: Vec::new(),
        }
    }

    fn descend(
        &self,
        earlier: Option<&Plan>,
        solves: &mut u64,
    ) -> std::result::Result<Fit<L>, driftwell_models::Unsolvable> {
        let (mut layout, mut start) = (self.layout.clone(), self.layout.conditional().prior().0);
        if let Some(Plan { layout: Some(old), reference }) = earlier {
            start[..old.modes()].copy_from_slice(&reference.mean[..old.modes()]);
            start[layout.modes()..].copy_from_slice(&reference.mean[old.modes()..old.parameters()]);
            (layout.scale, layout.noise) = (old.scale, old.noise);
        } else {
            for part in self.likelihood.easier() {
                start =
                    Fit::new(part.anchored(&start)?, layout.conditional(), Hint::default(), false, solves)?
                        .laplace
                        .mean;
            }
        }
        let fit =
            Fit::new(self.likelihood.anchored(&start)?, layout.clone(), Hint::default(), false, solves)?;
        if layout.decentring.is_none() || !has_pattern(&fit.model.residual_checks(&fit.layout, 0.0)) {
            return Ok(fit);
        }
        // A small scale that calls fine detail noise is a false mode of the evidence, so come down from a large one too.
        let bold = Layout { scale: BOLD_SCALE, ..layout };
        let other = Fit::new(self.likelihood.anchored(&start)?, bold, Hint::default(), false, solves).ok();
        Ok(other.filter(|other| other.white_log_evidence() > fit.white_log_evidence()).unwrap_or(fit))
    }
}

fn has_pattern(checks: &[Check]) -> bool {
    checks.iter().any(|check| check.name == "residual_pattern" && !check.passed)
}

/// Whether rounding in the greatest curvature has drowned the least, which only the Laplace approximation suffers from.
fn rounding_check<L>(fit: &Fit<L>) -> Option<Check> {
    let variances = ColRef::from_slice(fit.laplace.variances());
    let error = f64::EPSILON * variances.max()? / variances.min()?;
    let finding =
        "the data fix some combinations of the terms so much better than others that rounding spoils the sds";
    let advice = "Subtract its mean from any column that is far from zero, or use `run`.";
    (error > ROUNDING_LIMIT).then(|| Check::new("rounding", false, error, finding.into(), advice))
}

/// One Newton step under each finer solver tells how far the answer would move.
fn resolution<L: Observed>(fit: &Fit<L>, wishes: &mut Vec<(&'static str, usize)>) -> Option<Check> {
    let (laplace, coarse) = (&fit.laplace, at_anchor(&fit.model).1);
    let sds: Vec<_> = laplace
        .variance_ratios()
        .iter()
        .zip(&laplace.scales)
        .map(|(ratio, scale)| ratio.sqrt() * scale)
        .collect();
    let shifts = fit.model.finer().into_iter().map(|(key, value, finer)| {
        let moves = laplace.covariance_times((at_anchor(&finer).1 - &coarse).col_as_slice(0));
        let shift = moves
            .iter()
            .zip(&sds)
            .map(|(change, sd)| change.abs() / sd)
            .max_by(f64::total_cmp)
            .unwrap_or(0.0)
            / fit.layout.noise.powi(2);
        wishes.extend((shift.is_nan() || shift > SHIFT_LIMIT).then_some((key, value)));
        (shift, key)
    });
    let (shift, key) = shifts.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()))?;
    let finding =
        format!("a finer solver would move the answer by {shift:.3} sd; the limit is {SHIFT_LIMIT}");
    Some(Check::new(
        "resolution",
        shift <= SHIFT_LIMIT,
        shift,
        finding,
        format!("The solver is too coarse. Raise {key}, or leave it out."),
    ))
}

impl<L: Observed> Unknown for Expansion<L> {
    fn recorded(&self) -> (Vec<String>, Vector) {
        let hypers = [("scale", self.layout.scale_index()), ("noise", self.layout.noise_index())];
        (
            hypers.iter().filter_map(|(name, index)| index.map(|_| name.to_string())).collect(),
            self.vector.clone(),
        )
    }

    fn record(&self, plan: &Plan, state: ColRef<'_, f64>, values: &mut [f64]) {
        let layout = plan.layout.as_ref().unwrap_or(&self.layout);
        let (scalars, vector) = values.split_at_mut(layout.dimension() - layout.parameters());
        let hypers = [
            layout.scale_index().map(|index| self.unit * state[index].exp()),
            layout.noise_index().map(|index| state[index].exp()),
        ];
        scalars.iter_mut().zip(hypers.into_iter().flatten()).for_each(|(to, from)| *to = from);
        layout.parameters_at(state, vector);
        let shift: f64 = self.centres.iter().zip(&*vector).map(|(centre, value)| centre * value).sum();
        vector.last_mut().into_iter().for_each(|last| *last -= shift);
    }

    fn names(&self) -> Vec<String> {
        self.layout.names()
    }

    fn fit(&self, aim: Aim, earlier: Option<&Plan>) -> Result<Outcome> {
        let (mut solves, mut wishes) = (0, Vec::new());
        let fit = self
            .descend(earlier, &mut solves)
            .and_then(|fit| if aim == Aim::Mode { fit.polished(&mut solves) } else { Ok(fit) });
        let Ok(mut fit) = fit else {
            let message = "the likelihood is not finite on the way to the mode; check the units of the data and of prior.scale, and raise any resolution that is given";
            return Err(ProblemError::new("[model]", message));
        };
        let fitted = fit.laplace.variances().iter().map(|variance| 1.0 - variance).sum();
        let mut checks = Vec::from_iter((aim == Aim::Mode).then(|| mode_check(fit.distance)));
        checks.extend(rounding_check(&fit).filter(|_| aim == Aim::Mode));
        checks.extend(
            resolution(&fit, &mut wishes).into_iter().chain(fit.model.residual_checks(&fit.layout, fitted)),
        );
        let highest = &fit.laplace.variance_ratios()[fit.layout.modes() * 3 / 4..fit.layout.modes()];
        let are_informed = highest.iter().sum::<f64>() < UNINFORMED * highest.len() as f64;
        wishes.extend(
            self.more_modes
                .filter(|_| are_informed || has_pattern(&checks))
                .map(|modes| ("prior.modes", modes)),
        );
        if !highest.is_empty() {
            let kept = highest.iter().sum::<f64>() / highest.len() as f64;
            let finding =
                format!("the data leave the highest modes {:.0}% of their prior variance", 100.0 * kept);
            let advice = "Finer detail would widen the intervals. Raise prior.modes, or prior.smoothness.";
            checks.push(Check::new("modes", !are_informed, kept, finding, advice));
        }
        if self.follows_noise {
            fit.layout.noise_guess = fit.layout.noise_guess.map(|_| fit.layout.noise);
        }
        Ok(Outcome {
            plan: Plan { reference: fit.reference(), layout: Some(fit.layout) },
            checks,
            wishes,
            solves,
        })
    }

    fn target(self: Arc<Self>, plan: &Plan) -> Arc<dyn Target + Send> {
        let layout = plan.layout.as_ref().unwrap_or(&self.layout).clone();
        let anchored = self
            .likelihood
            .anchored(&plan.reference.mean[..layout.parameters()])
            .expect("an anchor is only kept");
        Arc::new(Posterior::new(Arc::new(anchored), layout).with_noise_scale(self.noise_scale))
    }

    fn predictions(&self, state: &[f64]) -> Option<Vec<f64>> {
        Some(self.likelihood.anchored(&state[..self.layout.parameters()]).ok()?.predictions())
    }
}
