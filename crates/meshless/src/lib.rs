//! The models that have no mesh: one module for each, and one entry in [`KINDS`].
//!
//! A module turns its settings and its table into a [`Model`], which holds the density, what can be read out of
//! a draw, and the pictures. The unknown is either a path on a grid, whose reference is banded, or an expansion
//! in modes, which is fitted as a coefficient on a mesh is. Nothing here opens a file.

mod drawing;
mod expansion;
mod formula;
mod inputs;
mod model;
mod packed;
mod path;
mod readout;
mod settle;
mod synthesis;

mod bridge;
mod glm;
mod lagrangian;
mod smoothing;
mod vacancy;
mod xray;

#[cfg(test)]
mod tests;

pub use inputs::Table;
pub use model::{Model, Outcome, Plan, Portrait, Unknown, Vector};
pub use readout::{Exhibit, Readout};
pub use settle::{Settled, settle};
pub use synthesis::{Places, Synthetic, Truth};

use driftwell_models::Aim;
use driftwell_problem::{MeshlessProblem, ProblemError};
use inputs::Inputs;
use synthesis::Request;

type Result<T> = std::result::Result<T, ProblemError>;

/// A kind of model.
pub struct Kind {
    /// Its word in `model.kind`.
    pub name: &'static str,
    /// An example of its table's header.
    pub header: &'static str,
    /// A commented problem that runs as it stands.
    pub template: &'static str,
    /// The rows that are simulated for that problem.
    pub template_rows: usize,
    build: fn(&mut Inputs) -> Result<Model>,
    observe: Option<fn(&mut Inputs, &mut Request) -> Result<Synthetic>>,
}

/// Every kind.
pub const KINDS: [Kind; 6] =
    [bridge::KIND, vacancy::KIND, smoothing::KIND, lagrangian::KIND, xray::KIND, glm::KIND];

impl Kind {
    /// The kind of a problem.
    pub fn of(problem: &MeshlessProblem) -> &'static Self {
        KINDS.iter().find(|kind| kind.name == problem.kind).expect("each kind of problem has a module")
    }

    /// Whether there is anything to observe.
    pub fn has_observations(&self) -> bool {
        self.observe.is_some()
    }
}
