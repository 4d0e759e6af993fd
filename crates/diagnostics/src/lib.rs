//! The diagnostics crate.
