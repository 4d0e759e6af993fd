//! The lanes crate.
