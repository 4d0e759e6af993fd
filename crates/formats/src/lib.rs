//! Bytes to plain data and back: tables, arrays, mesh files, the journal of a run and the posterior file.
//!
//! Nothing here knows what the numbers mean. The main decision is that a file is either read as its
//! author meant it or refused with the place and the mend: where two readings are possible, none is taken.

pub mod array;
mod disk;
mod error;
pub mod export;
pub mod journal;
pub mod mesh;
pub mod netcdf;
pub mod table;

pub use disk::Replacement;
pub use error::Error;

/// Property tests draw the same cases on every run and leave no files behind.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
