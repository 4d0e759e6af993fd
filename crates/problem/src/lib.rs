//! The problem crate.
