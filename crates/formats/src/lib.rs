//! The formats crate.
