//! Models: each joins a discretisation and a parameterisation into a [`Likelihood`], and [`Posterior`]
//! makes a sampler's target of any of them.
//!
//! A model is anchored at reference parameters and solves for the change from the solution there. The
//! data then enter only through a few sums, formed around the residual so that nothing cancels: a step
//! costs the same for any number of observations, and single precision is enough for an approximation.

mod elliptic;
mod likelihood;
mod observations;
mod posterior;
mod schrodinger;
mod stopwatch;

#[cfg(test)]
mod tests;

pub use elliptic::{Dirichlet, Solver, Unsolvable};
pub use likelihood::{Likelihood, Linearised};
pub use observations::Observations;
pub use posterior::Posterior;
pub use schrodinger::{Coarse, Forward, Schrodinger, Statistics};
pub use stopwatch::{Phase, PhaseTime};
