//! The param crate.
