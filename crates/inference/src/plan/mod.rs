//! Settles the modes, the mesh and the hyperparameters. Nothing here depends on the seed or the shard.

mod boundary;
mod evidence;
mod fit;
mod gauge;
mod planner;
mod residuals;

use std::sync::Arc;

use driftwell_models::{Posterior, Schrodinger};
use driftwell_param::Layout;
use driftwell_problem::{Noise, Problem};
use driftwell_sampler::Gaussian;
use serde::{Deserialize, Serialize};

pub(crate) use fit::Fit;
pub(crate) use planner::settle;

use crate::error::Result;
use crate::setup::Inputs;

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
}

impl Plan {
    /// The parameters at the mode.
    pub fn mode(&self) -> &[f64] {
        &self.laplace.mean[..self.layout.parameters()]
    }

    /// The model, anchored at the mode.
    pub fn model(&self, inputs: &Inputs) -> Result<Schrodinger> {
        let setup = &inputs.setup;
        let parameterisation =
            setup.parameterisation(setup.basis(self.basis_request)?.leading(self.layout.modes()))?;
        if parameterisation.dimension() != self.layout.parameters() {
            crate::error::refuse!(
                "the saved run has another number of modes than this machine finds; start again with --force"
            );
        }
        let space = setup.space(self.resolution, self.layout.modes())?;
        Ok(Schrodinger::new(
            space,
            setup.boundary.clone(),
            inputs.observations.clone(),
            parameterisation,
            self.mode(),
        )?)
    }

    /// The model with its ladder of approximations, and its posterior.
    pub fn target(&self, inputs: &Inputs, model: Schrodinger) -> (Arc<Schrodinger>, Posterior) {
        let (domain, resolution) = (inputs.setup.domain.clone(), self.resolution);
        let mut typical = faer::Mat::zeros(self.layout.parameters(), 8);
        for (draw, state) in self.laplace.fixed_draws(typical.ncols()).col_iter().enumerate() {
            self.layout.parameters_at(state, typical.col_as_slice_mut(draw));
        }
        let model = Arc::new(model.for_sampling(
            typical,
            move |level| domain.rung(resolution, level),
            (self.informed * 2 / 3).clamp(16, 256),
        ));
        (model.clone(), Posterior::new(model, self.layout.clone()))
    }

    /// The problem with the choices written in.
    pub fn resolve(&self, inputs: &Inputs, model: &Schrodinger) -> Problem {
        let mut problem = inputs.setup.problem.clone();
        let resolution = Some(self.resolution);
        (problem.domain.cells, problem.domain.refine) =
            if inputs.setup.domain.is_shape() { (resolution, None) } else { (None, resolution) };
        if !model.parameterisation().basis.is_piecewise() {
            problem.prior.modes = Some(self.layout.modes());
        }
        if let Some(data) = problem.data.as_mut().filter(|_| !inputs.noise_is_known) {
            (data.noise, data.noise_guess) = (Some(Noise::Unknown), self.layout.noise_guess);
        }
        problem
    }
}
