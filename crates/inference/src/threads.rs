//! The threads on which all work runs.

use crate::Error;

/// Sets the number of threads, or with none takes one for each core. Call it once, before any command.
/// It also keeps dense algebra on one thread for each product, so that no sum depends on that number.
pub fn use_threads(count: Option<usize>) -> Result<(), Error> {
    faer::set_global_parallelism(faer::Par::Seq);
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).use_current_thread().build_global();
    pool.map_err(|error| Error::Failure(format!("the threads cannot be started: {error}")))
}
