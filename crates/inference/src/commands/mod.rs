//! One function for each command.

mod export;
mod forward;
mod init;
mod inspect;
mod merge;
mod output;
mod predict;
mod profile;
mod report;
mod resume;
mod run;
mod sample;
mod simulate;
mod summarise;

pub use export::export;
pub(crate) use forward::known_fields;
pub use forward::{Rows, forward};
pub use init::{init, kinds};
pub use inspect::{Inspection, inspect};
pub use merge::{merge, merge_parts};
pub use output::Output;
pub use predict::predict;
pub use profile::{Profile, Step, StepProfile, SweepRow, profile};
pub use report::{picture, report};
pub use run::{map, run};
pub use sample::{Density, sample};
pub use simulate::simulate;
pub use summarise::summarise;
