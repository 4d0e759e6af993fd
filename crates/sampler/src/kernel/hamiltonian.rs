//! Hamiltonian Monte Carlo with the reference Gaussian's flow solved exactly.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Batch, Report, squared_length};

/// The rise in energy at which a path counts as divergent.
const DIVERGENCE: f64 = 1000.0;

/// Paths of half kick, rotation, half kick. They may follow an approximate gradient: it is a fixed
/// function of the position, so the accept step against the true density keeps the chain exact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hamiltonian {
    /// The longest step.
    pub step: f64,
    /// The mean length of a path. π/2 gives independent draws of the reference.
    pub length: f64,
    /// The share by which lengths vary, alike for all chains.
    pub jitter: f64,
    /// A cap on the steps of a path.
    pub most_steps: u32,
}

impl Hamiltonian {
    /// The mean number of steps in a path.
    pub(crate) fn mean_steps(&self) -> f64 {
        (self.length / self.step + 0.5).clamp(1.0, self.most_steps.into())
    }

    pub(super) fn advance(&self, batch: &mut Batch<'_>, iteration: u64) {
        let length =
            self.length * (1.0 + self.jitter * batch.streams.shared(iteration).random_range(-1.0..1.0));
        let steps = ((length / self.step).ceil() as u32).clamp(1, self.most_steps);
        let step = self.step.min(length / f64::from(steps));
        let (sin, cos) = step.sin_cos();
        batch.draw(iteration);
        for chain in batch.chains() {
            batch.proposal.adopt(&batch.current, chain);
            batch.energies[chain] = squared_length(batch.noise.col_as_slice(chain)) / 2.0;
            batch.reports[chain].diverged = false;
        }
        for _ in 0..steps {
            // A divergent chain waits at its start, where it cannot slow the solver for the others.
            for chain in batch.chains() {
                if batch.reports[chain].diverged {
                    continue;
                }
                kick(batch, chain, step / 2.0);
                for (z, p) in batch
                    .proposal
                    .points
                    .col_as_slice_mut(chain)
                    .iter_mut()
                    .zip(batch.noise.col_as_slice_mut(chain))
                {
                    (*z, *p) = (cos * *z + sin * *p, cos * *p - sin * *z);
                }
            }
            batch.steer();
            for chain in batch.chains() {
                if batch.reports[chain].diverged {
                    continue;
                }
                kick(batch, chain, step / 2.0);
                let rise = kinetic_rise(batch, chain) + batch.current.path_densities[chain]
                    - batch.proposal.path_densities[chain];
                if rise.is_nan() || rise > DIVERGENCE {
                    batch.reports[chain].diverged = true;
                    batch.proposal.adopt(&batch.current, chain);
                }
            }
        }
        batch.judge();
        for chain in batch.chains() {
            let gain =
                batch.proposal.densities[chain] - batch.current.densities[chain] - kinetic_rise(batch, chain);
            let diverged =
                batch.reports[chain].diverged || batch.proposal.densities[chain] == f64::NEG_INFINITY;
            batch.decide(
                chain,
                if diverged { f64::NAN } else { gain },
                Report { step, steps, diverged, ..Report::default() },
            );
        }
    }
}

/// p ← p + τ (∇log π + z): the force that the reference does not account for.
fn kick(batch: &mut Batch<'_>, chain: usize, time: f64) {
    let (points, gradients) =
        (batch.proposal.points.col_as_slice(chain), batch.proposal.gradients.col_as_slice(chain));
    for ((p, z), g) in batch.noise.col_as_slice_mut(chain).iter_mut().zip(points).zip(gradients) {
        *p += time * (g + z);
    }
}

fn kinetic_rise(batch: &Batch<'_>, chain: usize) -> f64 {
    squared_length(batch.noise.col_as_slice(chain)) / 2.0 - batch.energies[chain]
}
