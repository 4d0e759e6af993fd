//! What a run needs of a problem, whether or not it has a mesh.

mod meshless;
mod pde;

use driftwell_problem::Problem;

pub(crate) use meshless::{MeshlessInputs, read_table};
pub(crate) use pde::{PdeFit, raised_modes};

use crate::error::Result;
use crate::plan::Aim;
use crate::progress::Stages;
use crate::sampling::Job;
use crate::store::{Appendix, Description, Fingerprint};

/// A problem whose files have been read.
pub(crate) trait Case {
    fn fingerprint(&self) -> Fingerprint;

    fn wants_log_likelihood(&self) -> bool {
        false
    }

    /// Makes every automatic choice.
    fn settle(&self, aim: Aim, stages: &mut Stages<'_>) -> Result<Box<dyn Fitted + '_>>;

    /// The same from a saved run, unless its plan is of another release.
    fn restore(&self, plan: &[u8], saved: &Description) -> Result<Option<Box<dyn Fitted + '_>>>;
}

/// A case that is ready to be sampled.
pub(crate) trait Fitted {
    /// What `Case::restore` takes.
    fn plan(&self) -> Vec<u8>;

    fn describe(&self) -> Description;

    fn job(&self, shard: u64) -> Result<Job<'_>>;

    fn appendix(&self) -> Box<dyn Appendix + '_>;

    /// The rows of data in use.
    fn observations(&self) -> usize;

    fn on_mesh(&self) -> Option<&PdeFit<'_>> {
        None
    }
}

pub(crate) fn read(problem: &Problem, stages: &mut Stages<'_>) -> Result<Box<dyn Case>> {
    stages.begin("reading");
    Ok(match problem {
        Problem::Pde(problem) => Box::new(pde::read(problem)?),
        Problem::Meshless(problem) => Box::new(MeshlessInputs::read(problem)?),
    })
}
