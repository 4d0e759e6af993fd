//! The models crate.
