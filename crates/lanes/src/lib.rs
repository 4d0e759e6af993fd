//! Numbers that carry several chains at once, and the kernels that work on them.
//!
//! Every chain solves a PDE with the same sparsity pattern, so a [`Block`] stores each value as a short
//! vector over chains, and each kernel is one scalar algorithm run on those vectors. No kernel mixes
//! lanes, so a chain's result never depends on its neighbours or on the width of its block. The
//! instruction set is picked at run time, once per call. Models whose arithmetic is their own write
//! it on [`Pack`]s.

#[macro_use]
mod dispatch;

mod block;
mod cholesky;
mod elementwise;
mod interrupt;
mod lane;
mod linear;
mod pack;
mod symmetric;

#[cfg(test)]
mod tests;

pub use block::{Block, Width};
pub use cholesky::{LaneFactor, NotPositiveDefinite, SharedFactor, Symbolic};
pub use dispatch::{InstructionSet, peak_multiply_adds, vectorised};
pub use interrupt::Interrupt;
pub use lane::Real;
pub use linear::Linear;
pub use pack::Pack;
pub use symmetric::Symmetric;

/// A sparse matrix in compressed rows.
pub type Matrix = sprs::CsMatI<f64, u32, usize>;
