//! Meshes, Lagrange elements, assembly, point location and eigenpairs of the Laplacian.
//!
//! Dimension, cell kind and order are run-time tables, never type parameters, so one code path serves
//! all ten elements. Every part of a cell (a corner, an edge, a face, the whole) is named by a bit mask
//! of the cell's corners. Node numbering, refinement and groups all work on those masks, by sorting
//! and not by hashing, so their results are the same on every run.

mod builder;
mod cell;
mod eigen;
mod element;
mod error;
mod locator;
mod mesh;
mod point;
mod rule;
mod shape;
mod space;

#[cfg(test)]
mod tests;

pub use builder::{Census, Embedding, MeshBuilder};
pub use cell::CellKind;
pub use eigen::{Boundary, EigenError, Eigenpairs, eigenpairs};
pub use element::{Element, MAX_NODES};
pub use error::MeshError;
pub use locator::{Location, Locator};
pub use mesh::{Group, Mesh};
pub use point::{Point, bounds, distance, dot};
pub use rule::Rule;
pub use shape::{Shape, box_mesh, checked_box_mesh, square_counts};
pub use space::{BoundaryRule, Matrix, Pattern, Quadrature, Space, submatrix};
