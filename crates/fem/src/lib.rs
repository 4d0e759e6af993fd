//! The fem crate.
