//! Settles the modes, the mesh and the hyperparameters. Nothing here depends on the seed or the shard.

mod boundary;
mod gauge;
mod initialiser;
mod jumps;
mod levels;
mod mesh;
mod modes;
mod noise;
mod physics;
mod planner;
mod residuals;
mod widening;

use std::sync::Arc;

use driftwell_models::{Diffusion, Elliptic, Linearised, Measurements, NoiseShape, Posterior};
use driftwell_param::{Layout, Role};
use driftwell_problem::{Noise, PdeProblem};
use driftwell_sampler::Gaussian;
use serde::{Deserialize, Serialize};

pub(crate) use driftwell_models::{Aim, Fit, Hint};
pub(crate) use initialiser::initialiser;
pub(crate) use planner::settle;
pub(crate) use widening::Widening;

use crate::Check;
use crate::error::Result;
use crate::setup::{Factor, Inputs, JUMP, Zones};

/// Every automatic choice, and enough to build the same target again without searching.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub resolution: usize,
    /// How many modes the basis was computed for, which may be more than are in use.
    basis_request: usize,
    /// The number of directions that the data inform.
    informed: usize,
    pub layout: Layout,
    /// The Laplace approximation of the state.
    pub laplace: Gaussian,
    pub noise: NoiseShape,
    /// The parameters whose signal any proportional noise follows.
    weighted_at: Vec<f64>,
}

/// A plan, with the model at its mode and the checks on that fit.
pub(crate) struct Settled {
    pub plan: Plan,
    pub model: Elliptic,
    pub checks: Vec<Check>,
    pub widening: Option<Widening>,
}

/// A model whose noise has this shape, with any proportional part following the signal at its anchor.
pub(crate) fn with_noise(model: Elliptic, shape: NoiseShape) -> Result<Elliptic> {
    if shape == NoiseShape::default() {
        return Ok(model);
    }
    Ok(model.reweighted(Arc::new(model.measurements().reshaped(shape, &model.predictions())?))?)
}

impl Plan {
    /// The parameters at the mode.
    pub fn mode(&self) -> &[f64] {
        &self.laplace.mean[..self.layout.parameters()]
    }

    pub fn has_jumps(&self) -> bool {
        self.layout
            .extras
            .iter()
            .any(|extra| matches!(&extra.role, Role::Logarithm(name) if name.starts_with(JUMP)))
    }

    /// The model, anchored at the mode.
    pub fn model(&self, inputs: &Inputs) -> Result<Elliptic> {
        let setup = &inputs.setup;
        let parameterisation = setup.parameterisation(
            setup.basis(self.basis_request)?.leading(self.layout.modes() / setup.equation.shares[0].len()),
            setup.zones().filter(|_| self.has_jumps()).map(|zones| zones.pieces),
        )?;
        if parameterisation.modes() != self.layout.modes() {
            crate::error::refuse!(
                "the saved run has another number of modes than this machine finds; start again with --force"
            );
        }
        let space = setup.space(self.resolution, self.layout.modes())?;
        let measurements = Arc::new(Measurements::independent(inputs.observations.clone()));
        let at =
            |anchor| Elliptic::new(space, setup.equation.clone(), measurements, parameterisation, anchor);
        if self.noise.proportion == 0.0 {
            return with_noise(at(self.mode())?, self.noise);
        }
        Ok(with_noise(at(&self.weighted_at)?, self.noise)?.anchored(self.mode())?)
    }

    /// The model with its ladder of approximations, and its posterior.
    pub fn target(&self, inputs: &Inputs, model: Elliptic) -> (Arc<Elliptic>, Posterior) {
        let (domain, resolution) = (inputs.setup.domain.clone(), self.resolution);
        let lumps = matches!(model.equation().diffusion, Diffusion::Constant(_))
            && model.parameterisation().is_continuous();
        // Coarse cells should not straddle blocks either.
        let step = (1..=resolution).find(|&cells| inputs.setup.is_aligned(cells)).unwrap_or(1);
        let mut typical = faer::Mat::zeros(self.layout.parameters(), 8);
        for (draw, state) in self.laplace.fixed_draws(typical.ncols()).col_iter().enumerate() {
            self.layout.parameters_at(state, typical.col_as_slice_mut(draw));
        }
        let model = Arc::new(model.for_sampling(
            typical,
            move |level| domain.rung(resolution, level, step, lumps),
            (self.informed * 2 / 3).clamp(16, 256),
        ));
        (model.clone(), Posterior::new(model, self.layout.clone()))
    }

    /// The state at the estimate that needs no iteration, with any unknown scale and noise at their estimates.
    pub fn initialiser(&self, inputs: &Inputs, model: &Elliptic) -> Result<Vec<f64>> {
        let found = initialiser(&inputs.setup, model, &self.layout)?;
        Ok([&found, &self.laplace.mean[found.len()..]].concat())
    }

    /// What the jumps are, and what was estimated of the noise's shape, in words.
    pub fn notes(&self, inputs: &Inputs) -> Vec<String> {
        let ([proportion, length, share], NoiseShape { proportion: ratio, correlated }) =
            (inputs.noise.unknown, self.noise);
        let (constant, relative) = (self.layout.noise, 100.0 * self.layout.noise * ratio);
        let parts = proportion.then(|| format!("the noise was found to have a constant part of {constant:.3e} and {relative:.2}% of the signal"));
        let correlation = correlated.filter(|_| length || share).map(|found| {
            format!(
                "{:.0}% of the noise's variance was found to be correlated, over a length of {:.3e}",
                100.0 * found.share,
                found.length
            )
        });
        let jumps = inputs.setup.zones().filter(|_| self.has_jumps()).map(|Zones { first, renamings, .. }| {
            let name = inputs.setup.coefficient_name();
            format!("{name} may jump from {first:?} to the other regions by the factors `{JUMP}`, unless prior.jumps = false{renamings}")
        });
        [jumps, parts, correlation].into_iter().flatten().collect()
    }

    /// The problem with the choices written in.
    pub fn resolve(&self, inputs: &Inputs, model: &Elliptic) -> PdeProblem {
        let mut problem = inputs.setup.problem.clone();
        inputs.setup.domain.pin(self.resolution, &mut problem.domain);
        if inputs.setup.zones().is_some() {
            problem.prior.jumps = Some(self.has_jumps());
        }
        if !model.parameterisation().basis.is_piecewise() {
            problem.prior.modes = Some(model.parameterisation().basis.modes());
        }
        if let Some(data) = &mut problem.data {
            if inputs.noise.factor == Factor::Sampled {
                (data.noise, data.noise_guess) = (Some(Noise::Unknown), self.layout.noise_guess);
            } else if inputs.noise.unknown[0] && inputs.observations.sds.is_none() {
                let parts = [self.layout.noise, (self.layout.noise * self.noise.proportion).min(1.0)];
                [data.noise, data.relative_noise] = parts.map(|part| Some(Noise::Fixed(part)));
            }
            if let Some(correlated) = self.noise.correlated {
                [data.correlation_length, data.correlated_share] =
                    [correlated.length, correlated.share].map(|value| Some(Noise::Fixed(value)));
            }
        }
        problem
    }
}
