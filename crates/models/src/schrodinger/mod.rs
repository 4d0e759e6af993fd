//! Δu/2 − f u = 0 with given boundary values, observed at points.

mod approximation;
mod checks;
mod forward;
mod initialiser;

use std::sync::Arc;

use driftwell_fem::{Location, Matrix, Space};
use driftwell_lanes::{Block, SharedFactor, Width};
use driftwell_param::Parameterisation;
use driftwell_sampler::{Cost, Evaluator};
use faer::{Mat, MatRef};
use serde::Serialize;

pub use approximation::Coarse;
pub use forward::Forward;

use crate::elliptic::{Increment, Kernels, Misfit, Scheme};
use crate::observations::locate;
use crate::{Dirichlet, Likelihood, Linearised, Observations, PhaseTime, Solver, Unsolvable};

/// What depends on the mesh and the data, and on neither basis nor anchor.
struct Meshed {
    scheme: Scheme,
    boundary: Dirichlet,
    observations: Arc<Observations>,
    locations: Vec<Location>,
    /// BᵀWB on the unknowns.
    gram: Matrix,
}

/// The likelihood of the Schrödinger problem on one mesh, anchored at reference parameters.
pub struct Schrodinger {
    meshed: Arc<Meshed>,
    parameterisation: Parameterisation,
    increment: Increment<f64>,
    /// u* at every node.
    state: Vec<f64>,
    ladder: Option<approximation::Ladder>,
}

/// The size of a discrete problem, and where the time of a gradient goes.
#[derive(Clone, Debug, Serialize)]
pub struct Statistics {
    /// The number of interior nodes.
    pub unknowns: usize,
    /// The number of entries of a Cholesky factor.
    pub fill: usize,
    /// How each chain's equation is solved.
    pub solver: Solver,
    /// The width of a floating-point number.
    pub bits: usize,
    /// Each phase of a gradient.
    pub phases: Vec<PhaseTime>,
}

impl Statistics {
    fn of<T: driftwell_lanes::Real>(
        increment: &Increment<T>,
        parameters: MatRef<'_, f64>,
        seconds: f64,
    ) -> Self {
        let kernels = &increment.kernels;
        Self {
            unknowns: kernels.symbolic.size(),
            fill: kernels.symbolic.entries(),
            solver: increment.solver(),
            bits: 8 * size_of::<T>(),
            phases: increment.profile(parameters, seconds),
        }
    }
}

impl Schrodinger {
    /// Discretises the problem on `space`.
    pub fn new(
        space: Arc<Space>,
        boundary: Dirichlet,
        observations: Arc<Observations>,
        parameterisation: Parameterisation,
        anchor: &[f64],
    ) -> Result<Self, Unsolvable> {
        let scheme = Scheme::consistent(space, &*parameterisation.background);
        let (locations, _) = rayon::join(|| locate(&scheme.space, &observations.points), || scheme.ordered());
        let unknowns = &scheme.ordered().1;
        let gram = unknowns.columns_of(
            &observations.gram(&scheme.space, &locations),
            unknowns.nodes.iter().map(|&node| node as usize),
        );
        let kernels = Arc::new(Kernels::new(&scheme, &parameterisation, &gram));
        Self::at(
            Arc::new(Meshed { scheme, boundary, observations, locations, gram }),
            parameterisation,
            kernels,
            anchor,
        )
    }

    /// The same mesh and data with another basis.
    pub fn reparameterised(
        &self,
        parameterisation: Parameterisation,
        anchor: &[f64],
    ) -> Result<Self, Unsolvable> {
        let kernels = Arc::new(Kernels::new(&self.meshed.scheme, &parameterisation, &self.meshed.gram));
        Self::at(self.meshed.clone(), parameterisation, kernels, anchor)
    }

    fn at(
        meshed: Arc<Meshed>,
        parameterisation: Parameterisation,
        kernels: Arc<Kernels<f64>>,
        anchor: &[f64],
    ) -> Result<Self, Unsolvable> {
        let Meshed { scheme, boundary, observations, locations, .. } = &*meshed;
        let mut state = Vec::new();
        let increment = Increment::new(scheme, kernels, anchor, |operator, factor| {
            state = solve_directly(scheme, operator, factor, boundary.lift(&scheme.space));
            let (residual, squares) = observations.residual_sums(&scheme.space, locations, &state);
            let residual = scheme.ordered().1.restrict(&residual);
            (scheme.at_points(&state), Misfit { observations: locations.len(), gain: 1.0, squares, residual })
        })?;
        if !increment.misfit.squares.is_finite() {
            return Err(Unsolvable);
        }
        Ok(Self { meshed, parameterisation, increment, state, ladder: None })
    }

    /// The same, with a Cholesky factor for each chain in place of the anchor's.
    pub fn with_direct_solver(mut self) -> Self {
        self.increment.solve_directly(&self.meshed.scheme);
        self
    }

    /// The finite element space.
    pub fn space(&self) -> &Arc<Space> {
        &self.meshed.scheme.space
    }

    /// How parameters give the coefficient.
    pub fn parameterisation(&self) -> &Parameterisation {
        &self.parameterisation
    }

    /// Times gradients at these parameters for about `seconds`, on this mesh or on a level of approximation.
    pub fn statistics(&self, level: Option<usize>, parameters: MatRef<'_, f64>, seconds: f64) -> Statistics {
        match level.and_then(|level| self.coarsened(level)) {
            Some(coarse) => Statistics::of(&coarse, parameters, seconds),
            None => Statistics::of(&self.increment, parameters, seconds),
        }
    }
}

/// The state at every node, from the operator on all nodes and the factor of its interior part.
fn solve_directly(
    scheme: &Scheme,
    operator: &Matrix,
    factor: &SharedFactor<f64>,
    lift: Vec<f64>,
) -> Vec<f64> {
    let unknowns = &scheme.ordered().1;
    let mut block = Block::zeros(unknowns.count(), Width::Narrow);
    block.assign_rows(&unknowns.restrict(&crate::elliptic::product(operator, &lift)));
    factor.solve(&mut block);
    unknowns.extend(block.column(0).map(|value| -value), lift)
}

impl Likelihood for Schrodinger {
    fn observations(&self) -> usize {
        self.increment.observations()
    }

    fn evaluator(&self, chains: usize) -> Box<dyn Evaluator + '_> {
        self.increment.evaluator(chains)
    }

    fn cost(&self) -> Cost {
        self.increment.cost()
    }

    fn approximation(&self, level: usize) -> Option<Arc<dyn Likelihood>> {
        Some(Arc::new(self.coarsened(level)?))
    }
}

impl Linearised for Schrodinger {
    fn anchored(&self, parameters: &[f64]) -> Result<Self, Unsolvable> {
        Self::at(
            self.meshed.clone(),
            self.parameterisation.clone(),
            self.increment.kernels.clone(),
            parameters,
        )
    }

    fn anchor(&self) -> &[f64] {
        &self.increment.anchor
    }

    fn curvature(&self, directions: MatRef<'_, f64>) -> Mat<f64> {
        self.increment.map_columns(directions, directions.nrows(), |workspace, directions, products| {
            workspace.perturb(directions);
            workspace.respond();
            workspace.observe_and_pull_back(products);
        })
    }
}
