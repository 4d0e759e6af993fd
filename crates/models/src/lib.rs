//! Models: each joins a discretisation and a parameterisation into a [`Likelihood`], and [`Posterior`]
//! makes a sampler's target of any of them.
//!
//! The three elliptic models are one [`Equation`], of which each has a module that fills it in. [`Elliptic`]
//! anchors it at reference parameters and solves for the change from the solution there. Data that are
//! linear in the state then enter only through a few sums, formed around the residual so that nothing
//! cancels: a step costs the same for any number of observations, and single precision is enough for an
//! approximation.

mod darcy;
mod elliptic;
mod equation;
mod evidence;
mod fit;
mod likelihood;
mod noise;
mod observations;
mod photoacoustic;
mod posterior;
mod schrodinger;
mod sparse;
mod stopwatch;

#[cfg(test)]
mod tests;

pub use elliptic::{Coarse, Elliptic, Forward, Prediction, Solver, Statistics, Unsolvable};
pub use equation::{Absorbed, Diffusion, Equation, Parts, Source};
pub use fit::{Aim, Fit, Hint};
pub use likelihood::{Likelihood, Linearised};
pub use noise::{Correlated, Forecast, Measurements, NoiseShape, correlated_noise};
pub use observations::Observations;
pub use photoacoustic::{Optics, reflection};
pub use posterior::Posterior;
pub use stopwatch::{Phase, PhaseTime};
