//! One function for each command.

mod forward;
mod inspect;
mod merge;
mod output;
mod predict;
mod profile;
mod run;
mod simulate;
mod summarise;

pub use forward::{Rows, forward};
pub use inspect::{Inspection, inspect};
pub use merge::merge;
pub use output::Output;
pub use predict::predict;
pub use profile::{Profile, StepProfile, SweepRow, profile};
pub use run::{map, run};
pub use simulate::{Simulation, simulate};
pub use summarise::summarise;
