//! Why a mesh could not be made.

use crate::point::Point;

/// A shape or a mesh file that gives no usable mesh. Positions are in the coordinates of the input.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MeshError {
    /// There are no cells, or only points.
    #[error("the mesh has no lines, surfaces or volumes; mesh the domain and save its cells")]
    Empty,
    /// No kind of cell has this dimension and number of nodes.
    #[error(
        "a cell of dimension {dimension} has {nodes} nodes, which is not supported; save the mesh with order 1 or 2"
    )]
    UnknownCell {
        /// The cell's dimension.
        dimension: usize,
        /// The cell's number of nodes.
        nodes: usize,
    },
    /// A cell names a node that is not there.
    #[error("a cell uses node {node} (counting from 0), but there are {count} nodes; save the mesh again")]
    MissingNode {
        /// The index that the cell gave.
        node: u32,
        /// The number of nodes.
        count: usize,
    },
    /// A coordinate is infinite or NaN.
    #[error("node {node} (counting from 0) has a coordinate that is not a finite number; correct it")]
    NotFinite {
        /// The node's index.
        node: u32,
    },
    /// A cell has no length, area or volume.
    #[error("the cell at {} is degenerate: it has no length, area or volume; remove it or mesh again", place(.position))]
    Degenerate {
        /// The cell's centre.
        position: Point,
    },
    /// A cell is folded over itself or over a neighbour.
    #[error("the cell at {} is tangled: it folds over itself or overlaps a neighbour; mesh again", place(.position))]
    Tangled {
        /// The cell's centre.
        position: Point,
    },
    /// Two-dimensional cells do not lie in one plane.
    #[error(
        "the mesh is a curved surface: {} lies {distance:.3e} from the plane through its extremes; \
         give a flat mesh, or mesh the volume and save its cells too, in Gmsh with a Physical Volume",
        place(.position)
    )]
    CurvedSurface {
        /// The node farthest from the plane.
        position: Point,
        /// Its distance from the plane.
        distance: f64,
    },
    /// One-dimensional cells do not lie on one line.
    #[error(
        "the mesh is a curved line: {} lies {distance:.3e} from the line through its extremes; \
         give a straight mesh, or mesh the surface and save its cells too, in Gmsh with a Physical Surface",
        place(.position)
    )]
    CurvedLine {
        /// The node farthest from the line.
        position: Point,
        /// Its distance from the line.
        distance: f64,
    },
    /// A shape's description is impossible. The text says why and what to change.
    #[error("{0}")]
    InvalidShape(String),
    /// The resolution asked for would exhaust the memory.
    #[error("the mesh would have about {cells:.1e} cells, and the limit is {limit:.1e}; ask for fewer cells")]
    TooLarge {
        /// The estimated number of cells.
        cells: f64,
        /// The most that a shape is given.
        limit: f64,
    },
}

fn place(position: &Point) -> String {
    // Ten digits place a cell even near 10⁶, and hide the rounding in its centre.
    let [x, y, z] = position.map(|x| format!("{x:.9e}").parse().unwrap_or(x));
    format!("({x:?}, {y:?}, {z:?})")
}
