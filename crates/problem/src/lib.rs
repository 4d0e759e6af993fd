//! The problem file and its formulas: TOML and `--set` arguments in, a checked [`Problem`] out.
//!
//! The file and the arguments are merged into one tree whose every value remembers where it was written,
//! and one typed accessor reads that tree. So each error names a line or an argument, which serde's
//! derived readers cannot do across tagged enums or overrides. Whatever needs the mesh or the data,
//! such as the names of physical groups, is left to the caller.

mod array;
mod data;
mod description;
mod document;
mod error;
mod field;
mod formula;
mod keys;
mod load;
mod meshless;
mod model;
mod overrides;
mod parts;
mod sampler;
mod sections;
mod spelling;
#[cfg(test)]
mod tests;
mod units;
mod unused;
mod write;

pub use description::{
    BasisKind, Checks, Column, Data, Domain, ElementKind, Functional, Geometry, Grid, LinkKind, Mask, Noise,
    Output, PdeProblem, Prior, Region, Scale,
};
pub use error::ProblemError;
pub use formula::{Binary, Expression, Formula, FormulaError, Unary};
pub use meshless::{MeshlessProblem, Value};
pub use model::{
    BoundaryPrior, ByGroup, Darcy, Extinction, Given, Model, Photoacoustic, Spectra, Well, Wells,
};
pub use parts::Problem;
pub use sampler::{Centre, Descent, Method, Preconditioner, Proxy, Radius, Sampler, Scheme};
pub use units::Units;
pub use unused::no_effect;
