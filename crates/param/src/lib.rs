//! From a sampler's state to a coefficient: bases, links and priors.
//!
//! The coefficient is f = background · link(Σ θₖ eₖ). A [`Basis`] is a set of functions of position that
//! belongs to no solver's mesh, so θ means the same on every mesh; it is [`Sampled`] wherever a mesh, a
//! probe or a check needs its values.

mod basis;
mod field;
mod layout;
mod link;
mod mixture;
mod polynomials;

#[cfg(test)]
mod tests;

pub use basis::{Basis, Sampled, Waves};
pub use field::{Field, FieldSpace, Function, Parameterisation};
pub use layout::{Extra, LEVEL_SD, Layout, NOISE_SD, Role, SCALE_SD};
pub use link::Link;
pub use mixture::{Mixture, MixtureSpace};
pub use polynomials::Polynomials;
