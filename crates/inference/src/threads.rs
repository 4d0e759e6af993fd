//! The threads on which all work runs. Dense algebra stays on one for each product, so that no sum depends
//! on their number.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use driftwell_lanes::Interrupt;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::Error;

fn builder(count: Option<usize>) -> ThreadPoolBuilder {
    faer::set_global_parallelism(faer::Par::Seq);
    ThreadPoolBuilder::new().num_threads(count.unwrap_or(0))
}

fn not_started(error: ThreadPoolBuildError) -> Error {
    Error::Failure(format!("the threads cannot be started: {error}"))
}

/// Sets the process's number of threads, or with none takes one for each core. Call it once, before any command.
pub fn use_threads(count: Option<usize>) -> Result<(), Error> {
    builder(count).use_current_thread().build_global().map_err(not_started)
}

/// Threads for a caller that does not own the process, whose work can be interrupted.
pub struct Threads {
    pool: ThreadPool,
    interrupt: Interrupt,
}

impl Threads {
    /// With no count, one for each core.
    pub fn new(count: Option<usize>) -> Result<Self, Error> {
        let interrupt = Interrupt::default();
        let watched = interrupt.clone();
        let pool = builder(count).start_handler(move |_| watched.watch()).build().map_err(not_started)?;
        Ok(Self { pool, interrupt })
    }

    /// Does some work on these threads. Gives nothing if it was interrupted; a run's journal is then kept.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Option<T> {
        match catch_unwind(AssertUnwindSafe(|| self.pool.install(work))) {
            Ok(result) => Some(result),
            Err(payload) if payload.is::<Interrupt>() => None,
            Err(payload) => resume_unwind(payload),
        }
    }

    /// Stops all present and later work on these threads, at its next solve or step.
    pub fn interrupt(&self) {
        self.interrupt.raise();
    }
}
