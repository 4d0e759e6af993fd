//! The ϑ-method family of Metropolis–Hastings proposals, preconditioned by the reference.

use serde::{Deserialize, Serialize};

use super::{Batch, Report, State};

/// For π ∝ exp(−Φ − q|x|²/2), the proposal (1 + ϑΔt q) y = (1 − (1 − ϑ)Δt q) x − Δt β∇Φ(x) + √(2Δt) ξ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThetaMethod {
    /// Δt.
    pub step: f64,
    /// ϑ, from explicit at 0 to implicit at 1.
    pub implicitness: f64,
    /// Whether q is 1, so that proposals lean towards the reference, or 0.
    pub uses_reference: bool,
    /// Whether β is 1 or 0.
    pub uses_gradient: bool,
}

impl ThetaMethod {
    /// The random walk: q = 0 and β = 0.
    pub fn random_walk(step: f64) -> Self {
        Self { step, implicitness: 0.0, uses_reference: false, uses_gradient: false }
    }

    /// β∇Φ in one coordinate.
    fn force(&self, x: f64, gradient: f64) -> f64 {
        if self.uses_gradient { -gradient - f64::from(self.uses_reference) * x } else { 0.0 }
    }

    /// ρ(x, y) = Φ(x) + ½⟨y − x, b⟩ + (Δt/2)⟨q(ϑy + (1 − ϑ)x), b⟩ + (Δt/4)|b|² + (Δt/4)(1 − 2ϑ) q|x|²
    fn rho(&self, from: &State, to: &State, chain: usize) -> f64 {
        let (q, theta) = (f64::from(self.uses_reference), self.implicitness);
        let coordinates = from.points.col_as_slice(chain).iter().zip(to.points.col_as_slice(chain));
        let terms = coordinates.zip(from.gradients.col_as_slice(chain)).map(|((&x, &y), &gradient)| {
            let b = self.force(x, gradient);
            let of_step =
                2.0 * q * (theta * y + (1.0 - theta) * x) * b + b * b + (1.0 - 2.0 * theta) * q * x * x;
            ((y - x) * b - q * x * x) / 2.0 + self.step / 4.0 * of_step
        });
        terms.sum::<f64>() - from.densities[chain]
    }

    pub(super) fn advance(&self, batch: &mut Batch<'_>, iteration: u64) {
        let pull = self.step * f64::from(self.uses_reference);
        let (explicit, implicit) = (1.0 - (1.0 - self.implicitness) * pull, 1.0 + self.implicitness * pull);
        batch.draw(iteration);
        for chain in batch.chains() {
            let from = batch
                .current
                .points
                .col_as_slice(chain)
                .iter()
                .zip(batch.current.gradients.col_as_slice(chain));
            let to =
                batch.proposal.points.col_as_slice_mut(chain).iter_mut().zip(batch.noise.col_as_slice(chain));
            for ((&x, &gradient), (y, noise)) in from.zip(to) {
                *y = (explicit * x - self.step * self.force(x, gradient) + (2.0 * self.step).sqrt() * noise)
                    / implicit;
            }
        }
        if self.uses_gradient {
            batch.steer();
            batch.judge();
        } else {
            batch.exact.evaluate(batch.proposal.points.as_ref(), None, &mut batch.proposal.densities, None);
        }
        for chain in batch.chains() {
            let log_ratio = self.rho(&batch.current, &batch.proposal, chain)
                - self.rho(&batch.proposal, &batch.current, chain);
            batch.decide(chain, log_ratio, Report { step: self.step, steps: 1, ..Report::default() });
        }
    }
}
