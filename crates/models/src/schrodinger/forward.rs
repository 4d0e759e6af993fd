//! Solutions for a known coefficient, on ever finer meshes.

use std::sync::Arc;

use driftwell_fem::{Point, Space, submatrix};
use driftwell_lanes::SharedFactor;

use super::solve_directly;
use crate::elliptic::{Multigrid, Scheme, Unknowns};
use crate::observations::locate;
use crate::{Dirichlet, Observations, Unsolvable};

/// The state on the finest mesh so far.
pub struct Forward {
    space: Arc<Space>,
    unknowns: Unknowns,
    state: Vec<f64>,
    boundary: Dirichlet,
    multigrid: Multigrid,
}

/// The coefficient at many points at once.
type Coefficient<'a> = &'a dyn Fn(&[Point]) -> Vec<f64>;

impl Forward {
    /// Solves on `space` by a Cholesky factor.
    pub fn solve(
        space: Arc<Space>,
        boundary: Dirichlet,
        coefficient: Coefficient<'_>,
    ) -> Result<Self, Unsolvable> {
        let scheme = Scheme::consistent(space.clone(), &|_| 1.0);
        let (values, symbolic) = (coefficient(&scheme.points), &scheme.ordered().0);
        let operator = scheme.operator(|point| values[point]);
        let factor = SharedFactor::new(symbolic.clone(), &submatrix(&operator, &scheme.interior.nodes))?;
        let state = solve_directly(&scheme, &operator, &factor, boundary.lift(&space));
        let unknowns = scheme.interior.reordered(symbolic, &space);
        Ok(Self { space, unknowns, state, boundary, multigrid: Multigrid::new(Arc::new(factor)) })
    }

    /// Solves on a finer `space`, by multigrid over the earlier ones.
    pub fn refine(&mut self, space: Arc<Space>, coefficient: Coefficient<'_>) -> Result<(), Unsolvable> {
        let scheme = Scheme::consistent(space.clone(), &|_| 1.0);
        let values = coefficient(&scheme.points);
        let (below, operator) =
            ((&*self.space, &self.unknowns, &self.state[..]), scheme.operator(|point| values[point]));
        self.state = self.multigrid.refine(below, &scheme, &operator, self.boundary.lift(&space))?;
        (self.space, self.unknowns) = (space, scheme.interior);
        Ok(())
    }

    /// The state at some points.
    pub fn at(&self, points: &[Point]) -> Vec<f64> {
        Observations::predictions(&self.space, &locate(&self.space, points), &self.state)
    }
}
