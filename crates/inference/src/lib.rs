//! The stages of a run, from a problem file to a posterior file: the library behind every command.
//!
//! A `case` is a problem with its files read. For an equation on a mesh, `setup` builds meshes, data and bases,
//! and `plan` settles modes, mesh and hyperparameters without looking at the seed. `sampling` moves chains in
//! rounds, each of which `store` appends to a journal, so a run may be killed at any moment.

mod case;
mod commands;
mod error;
mod model;
mod pictures;
mod plan;
mod progress;
mod sampling;
mod setup;
mod store;
mod studies;
mod summary;
mod threads;
mod truth;

#[cfg(test)]
mod tests;

pub use commands::{
    Density, Inspection, Output, Profile, Rows, Step, StepProfile, SweepRow, export, forward, init, inspect,
    kinds, map, merge, merge_parts, picture, predict, profile, report, run, sample, simulate, summarise,
};
pub use driftwell_diagnostics::Check;
pub use driftwell_problem::{Problem, ProblemError, Sampler};
pub use driftwell_report::number;
pub use error::Error;
pub use model::Model;
pub use progress::{Progress, Stage};
pub use studies::{Findings, STUDIES, Study};
pub use summary::{Quantity, Summary};
pub use threads::{Threads, use_threads};
pub use truth::Simulation;
