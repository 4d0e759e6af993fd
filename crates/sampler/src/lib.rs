//! Finds the mode of a density and samples it. Knows no mesh: a [`Target`] is a function of plain matrices.
//!
//! Every kernel works in coordinates that a reference [`Gaussian`] whitens. An [`Ensemble`] moves all
//! chains with one frozen [`Tuning`], which [`warm_up`] finds beforehand. Random numbers are keyed by
//! chain and iteration, so draws do not depend on how chains are spread over threads.

mod band;
mod curvature;
mod descent;
mod ensemble;
mod gaussian;
mod kernel;
mod proxy;
mod random;
mod spectrum;
mod survey;
mod target;
mod warmup;
mod whitened;

#[cfg(test)]
mod tests;

pub use band::Band;
pub use curvature::Curvature;
pub use descent::{Descent, descend, descend_plainly, descend_within};
pub use ensemble::{Chains, Ensemble, Trace, Tuning};
pub use gaussian::Gaussian;
pub use kernel::{Hamiltonian, Kernel, Langevin, Preconditioner, Proposal, Report, Scheme, ThetaMethod};
pub use proxy::Proxy;
pub use random::Streams;
pub use spectrum::curvature_range;
pub use survey::{Unsurveyable, approximate};
pub use target::{Cost, Evaluator, Target, evaluate};
pub use warmup::{Bias, Method, NoFiniteStart, Radius, Settings, Warmed, retune, warm_up};
