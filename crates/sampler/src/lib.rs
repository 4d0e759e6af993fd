//! The sampler crate.
