//! Convergence diagnostics for Markov chains: rank-normalised split R-hat, bulk and tail effective
//! sample size (ESS), and the Monte Carlo standard error (MCSE) of the mean. The definitions are those
//! of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), as the R package posterior computes them.
//!
//! A run diagnoses thousands of quantities of one shape, several times over. So a [`Diagnoser`] holds
//! all that depends on the shape alone, and each quantity costs one sort and only as many
//! autocovariances as its ESS needs.

mod autocovariance;
mod check;
mod diagnoser;
mod estimate;
mod halves;
mod quantiles;
mod ranks;
#[cfg(test)]
mod tests;

pub use check::{Check, LEVEL, upper_tail};
pub use diagnoser::Diagnoser;
pub use estimate::Estimate;
pub use quantiles::{describe_values, quantiles};
