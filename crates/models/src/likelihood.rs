//! What the stages of a run need of a model.

use std::sync::Arc;

use driftwell_sampler::{Cost, Evaluator};
use faer::{Mat, MatRef};

use crate::Unsolvable;

/// −½ Σ wᵢ (yᵢ − Gᵢ(p))², the log-likelihood of parameters p at unit noise.
pub trait Likelihood: Send + Sync {
    /// The number of observations.
    fn observations(&self) -> usize;

    /// Working memory for up to `chains` parameter vectors at a time.
    fn evaluator(&self, chains: usize) -> Box<dyn Evaluator + '_>;

    /// What an evaluation costs.
    fn cost(&self) -> Cost;

    /// Builds an approximation, from the cheapest at level 0 to the closest.
    fn approximation(&self, _level: usize) -> Option<Arc<dyn Likelihood>> {
        None
    }
}

/// A likelihood that knows its Jacobian J at an anchor.
pub trait Linearised: Likelihood + Sized + 'static {
    /// The same likelihood, anchored at these parameters.
    fn anchored(&self, parameters: &[f64]) -> Result<Self, Unsolvable>;

    /// The parameters of the anchor.
    fn anchor(&self) -> &[f64];

    /// Jᵀ W J times each column: the Gauss–Newton Hessian at the anchor.
    fn curvature(&self, directions: MatRef<'_, f64>) -> Mat<f64>;
}
