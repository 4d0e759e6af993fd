//! Formulas with exact derivatives: a graph that is differentiated, and a program that evaluates it in batches.

mod graph;
mod program;

pub(crate) use graph::{Graph, Term};
pub(crate) use program::{BATCH, Program, Register};
