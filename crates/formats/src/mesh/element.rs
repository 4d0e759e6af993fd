//! The kinds of cell, by their numbers in Gmsh and in VTK.

/// A kind of cell as one format lists it.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub dimension: u8,
    /// For each node in VTK's order, its position in the file's list.
    pub order: &'static [u8],
}

/// The most nodes in a cell.
pub(super) const MOST_NODES: usize = 27;

static IN_ORDER: [u8; MOST_NODES] =
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26];

// Gmsh sorts the edges of a solid by their corners; VTK goes round the bottom, round the top, then up.
static TETRAHEDRON: [u8; 10] = [0, 1, 2, 3, 4, 5, 6, 7, 9, 8];
static HEXAHEDRON: [u8; 27] =
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 13, 9, 16, 18, 19, 17, 10, 12, 14, 15, 22, 23, 21, 24, 20, 25, 26];
static WEDGE: [u8; 18] = [0, 1, 2, 3, 4, 5, 6, 9, 7, 12, 14, 13, 8, 10, 11, 15, 17, 16];
static PYRAMID: [u8; 14] = [0, 1, 2, 3, 4, 5, 8, 10, 6, 7, 9, 11, 12, 13];

impl Element {
    pub fn from_gmsh(number: i64) -> Result<Self, String> {
        let (dimension, order) = match number {
            15 => (0, &IN_ORDER[..1]),
            1 => (1, &IN_ORDER[..2]),
            8 => (1, &IN_ORDER[..3]),
            2 => (2, &IN_ORDER[..3]),
            9 => (2, &IN_ORDER[..6]),
            3 => (2, &IN_ORDER[..4]),
            16 => (2, &IN_ORDER[..8]),
            10 => (2, &IN_ORDER[..9]),
            4 => (3, &TETRAHEDRON[..4]),
            11 => (3, &TETRAHEDRON[..]),
            5 => (3, &HEXAHEDRON[..8]),
            17 => (3, &HEXAHEDRON[..20]),
            12 => (3, &HEXAHEDRON[..]),
            6 => (3, &WEDGE[..6]),
            18 => (3, &WEDGE[..15]),
            13 => (3, &WEDGE[..]),
            7 => (3, &PYRAMID[..5]),
            19 => (3, &PYRAMID[..13]),
            14 => (3, &PYRAMID[..]),
            _ => {
                let name = match number {
                    26..=28 | 62..=66 => "a segment of order 3 or more",
                    20..=25 | 42..=46 | 52..=56 => "a triangle of order 3 or more",
                    36..=41 | 47..=51 | 57..=61 => "a quadrilateral of order 3 or more",
                    29..=33 | 71..=75 | 79..=83 | 137 => "a tetrahedron of order 3 or more",
                    92..=105 => "a hexahedron of order 3 or more",
                    90 | 91 | 106..=117 => "a wedge of order 3 or more",
                    118..=131 => "a pyramid of order 3 or more",
                    _ => "an unknown kind of cell",
                };
                return Err(format!(
                    "element type {number} is {name}, which is not supported; mesh with `-order 1` or `-order 2`"
                ));
            }
        };
        Ok(Self { dimension, order })
    }

    pub fn from_vtk(number: i64, node_count: usize) -> Result<Self, String> {
        let (dimension, order): (u8, &[u8]) = match (number, node_count) {
            (1 | 2, 1) => (0, &IN_ORDER[..1]),
            (3 | 4 | 68, 2) | (21 | 68, 3) => (1, &IN_ORDER[..node_count]),
            (5..=7 | 69, 3) | (22 | 69, 6) | (7 | 9 | 70, 4) | (23, 8) | (28 | 70, 9) => {
                (2, &IN_ORDER[..node_count])
            }
            (10 | 71, 4) | (24 | 71, 10) | (12 | 72, 8) | (25, 20) | (29, 27) => (3, &IN_ORDER[..node_count]),
            (13 | 73, 6) | (26, 15) | (32, 18) | (14, 5) | (27, 13 | 14) => (3, &IN_ORDER[..node_count]),
            // Pixels and voxels list their corners row by row.
            (8, 4) => (2, &[0, 1, 3, 2]),
            (11, 8) => (3, &[0, 1, 3, 2, 4, 5, 7, 6]),
            _ => {
                let name = match number {
                    2 => "a set of points",
                    4 => "a polyline",
                    6 => "a triangle strip",
                    7 => "a polygon",
                    41 | 42 => "a polyhedron",
                    35 | 60..=67 => "a cell of higher order",
                    68..=74 => "a Lagrange cell of higher order",
                    75..=81 => "a Bézier cell",
                    _ => "an unknown kind of cell",
                };
                return Err(format!(
                    "VTK type {number} with {node_count} nodes is {name}, which is not supported; export \
                     linear or quadratic cells of the ordinary shapes"
                ));
            }
        };
        Ok(Self { dimension, order })
    }
}
