//! The search for the fewest modes that leave the answer unchanged.

use driftwell_models::Elliptic;
use driftwell_param::Basis;

use super::Fit;
use super::planner::{FIRST_MODES, Planner, SHIFT_LIMIT};
use crate::Check;
use crate::error::Result;

/// The most that twice the modes may change an sd.
const WIDENING_LIMIT: f64 = 0.05;
/// The most modes that are tried unasked: on a box, and where they must be computed.
const MOST_MODES: [usize; 2] = [8192, 2048];
/// The informed directions from which the modes are not doubled unasked, since the cost goes as their cube.
const MOST_INFORMED: usize = 3000;
/// Nats of evidence by which the data rule a number of modes out, and the least number that they may.
const RULED_OUT: (f64, usize) = (10.0, 500);

impl Planner<'_, '_> {
    /// Doubles the modes until that no longer changes the Laplace approximation. Each pair is compared on
    /// one mesh, fine enough for the larger.
    pub fn choose_modes(
        &mut self,
        mut fit: Fit<Elliptic>,
        start: usize,
        mut whole: Basis,
    ) -> Result<(Fit<Elliptic>, usize, Check)> {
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
                fit.model.parameterisation().basis.modes(),
                richer.model.parameterisation().basis.modes(),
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
            // Images can inform every mode that is affordable, and then the sds never settle.
            let loss = fit.log_evidence() - richer.log_evidence();
            let is_ruled_out =
                loss > RULED_OUT.0 && richer.informed >= RULED_OUT.1.max(richer.layout.modes() * 3 / 4);
            if is_ruled_out {
                finding += &format!(", but the data rule that detail out, by {loss:.0} nats of evidence");
            }
            let passed = has_enough || will_have || is_ruled_out;
            let next_mesh = setup.domain.finer(resolution, (1.0 / setup.domain.dimension() as f64).exp2());
            let is_last = 2 * richer.model.parameterisation().fields() * self.request
                > MOST_MODES[usize::from(!is_box)]
                || richer.informed > MOST_INFORMED
                || (setup.domain.is_shape() && !self.may_choose(next_mesh));
            if passed || is_last {
                let advice = "The answer still depends on the number of modes. Raise prior.smoothness, or give prior.modes to make \
                              the truncation part of your prior.";
                let mut chosen = if has_enough || is_ruled_out { fit } else { richer };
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

    /// For modes that the user chose: how much the prior's next as many would widen the sds, with their
    /// eigenvalues from Weyl's law and as if the data said nothing of them.
    pub fn truncation_advice(&self, fit: &Fit<Elliptic>) -> Option<Check> {
        let parameterisation = fit.model.parameterisation();
        parameterisation.basis.fundamental()?;
        let (modes, decay) = (parameterisation.basis.modes(), self.decay());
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
