//! The stages of a run, from a problem file to a posterior file: the library behind every command.
//!
//! `setup` turns a problem into meshes, data and bases. `plan` settles modes, mesh and hyperparameters
//! without looking at the seed. `sampling` moves chains in rounds, each of which `store` appends to a
//! journal, so a run may be killed at any moment. Only `setup` and `plan` know that there is a mesh.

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
    Density, Inspection, Output, Profile, Rows, StepProfile, SweepRow, TEMPLATES, Template, export, forward,
    init, inspect, map, merge, merge_parts, picture, predict, profile, report, run, sample, simulate,
    summarise,
};
pub use driftwell_problem::{Formula, Problem, ProblemError, Sampler};
pub use driftwell_report::number;
pub use error::Error;
pub use model::Model;
pub use progress::{Progress, Silent, Stage};
pub use studies::{Findings, STUDIES, Study};
pub use summary::{Check, Quantity, Summary};
pub use threads::{Threads, use_threads};
pub use truth::Simulation;
