//! The unadjusted Langevin algorithm on the proxy posterior.

use serde::{Deserialize, Serialize};

use super::{Batch, Report, State, squared_length};
use crate::Proxy;

/// How the Langevin equation is discretised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// The mean of this step's noise and the next one's, which is exact for a Gaussian.
    LeimkuhlerMatthews,
    /// The theory's.
    Euler,
}

/// y ← y + γ ∇log π̃(x) + √(2γ) ξ, with the draw x = y for Euler, and x = y + √(2γ) ξ/2 for
/// Leimkuhler–Matthews: that scheme in a form that needs no memory of the last noise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Langevin {
    /// γ.
    pub step: f64,
    /// The discretisation.
    pub scheme: Scheme,
    /// The proxy, whose penalty is taken implicitly.
    pub proxy: Proxy,
    /// The longest move that the drift may make, for chains that start far out.
    pub longest_drift: Option<f64>,
}

impl Langevin {
    pub(super) fn advance(&self, batch: &mut Batch<'_>, iteration: u64) {
        let spread = (2.0 * self.step).sqrt();
        let lead = if self.scheme == Scheme::Euler { 0.0 } else { spread / 2.0 };
        batch.draw(iteration);
        for chain in batch.chains() {
            let noise = batch.noise.col_as_slice(chain);
            let (draw, state) =
                (batch.proposal.points.col_as_slice_mut(chain), batch.current.points.col_as_slice(chain));
            draw.iter_mut().zip(state).zip(noise).for_each(|((x, y), noise)| *x = y + lead * noise);
        }
        let State { points, densities, gradients, .. } = &mut batch.proposal;
        batch.approximate.as_mut().unwrap_or(&mut batch.exact).evaluate(
            points.as_ref(),
            Some(&self.proxy),
            densities,
            Some(gradients.as_mut()),
        );
        for (chain, report) in batch.reports.iter_mut().enumerate() {
            let (state, gradient) =
                (batch.current.points.col_as_slice_mut(chain), gradients.col_as_slice(chain));
            let distance = squared_length(points.col_as_slice(chain)).sqrt();
            let diverged = !densities[chain].is_finite();
            let shrink = if diverged {
                // There is no step to reject, so the chain retreats; the count makes the caller retune.
                0.5
            } else {
                let time = self
                    .longest_drift
                    .map_or(self.step, |cap| self.step.min(cap / squared_length(gradient).sqrt()));
                for ((y, g), noise) in state.iter_mut().zip(gradient).zip(batch.noise.col_as_slice(chain)) {
                    *y += time * g + spread * noise;
                }
                let length = squared_length(state).sqrt();
                if self.proxy.is_outside(length) { self.proxy.relax(length, self.step) / length } else { 1.0 }
            };
            state.iter_mut().for_each(|y| *y *= shrink);
            *report = Report {
                density: densities[chain] - self.proxy.penalty(distance)[0],
                acceptance: 1.0,
                step: self.step,
                steps: 1,
                diverged,
                outside: self.proxy.is_outside(distance).into(),
            };
        }
    }
}
