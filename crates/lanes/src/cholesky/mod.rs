//! Sparse Cholesky factors on one supernodal layout: a factor in each lane, or one that all lanes share.

mod batched;
mod ordering;
mod shared;
mod substitution;
mod symbolic;

pub use batched::LaneFactor;
pub use shared::{NotPositiveDefinite, SharedFactor};
pub use symbolic::Symbolic;
