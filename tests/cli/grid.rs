//! A mesh file of the rectangle 1 × 0.8, placed anywhere in space.

use std::fmt::Write;

const CELLS: usize = 8;
pub const HEIGHT: f64 = 0.8;

/// Triangles in Gmsh's format 2.2. The groups of edges are `left`, `right` and `walls`, and those of cells
/// are `west` for x < 1/4 and `east` for the rest.
pub fn rectangle(place: impl Fn(f64, f64) -> [f64; 3]) -> String {
    let node = |i: usize, j: usize| 1 + i + j * (CELLS + 1);
    let mut text = String::from(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n5\n1 1 \"left\"\n1 2 \"right\"\n1 3 \"walls\"\n\
         2 4 \"west\"\n2 5 \"east\"\n$EndPhysicalNames\n",
    );
    writeln!(text, "$Nodes\n{}", node(CELLS, CELLS)).unwrap();
    for (j, i) in (0..=CELLS).flat_map(|j| (0..=CELLS).map(move |i| (j, i))) {
        let [x, y, z] = place(i as f64 / CELLS as f64, HEIGHT * j as f64 / CELLS as f64);
        writeln!(text, "{} {x} {y} {z}", node(i, j)).unwrap();
    }
    let mut elements = Vec::new();
    for i in 0..CELLS {
        for (group, side) in [(1, 0), (2, CELLS)] {
            elements.push(format!("1 2 {group} {group} {} {}", node(side, i), node(side, i + 1)));
            elements.push(format!("1 2 3 3 {} {}", node(i, side), node(i + 1, side)));
        }
        let group = if 4 * i < CELLS { 4 } else { 5 };
        for j in 0..CELLS {
            for corner in [node(i + 1, j), node(i, j + 1)] {
                elements.push(format!("2 2 {group} {group} {} {corner} {}", node(i, j), node(i + 1, j + 1)));
            }
        }
    }
    writeln!(text, "$EndNodes\n$Elements\n{}", elements.len()).unwrap();
    for (tag, element) in (1..).zip(elements) {
        writeln!(text, "{tag} {element}").unwrap();
    }
    text + "$EndElements\n"
}

pub fn flat(x: f64, y: f64) -> [f64; 3] {
    [x, y, 0.0]
}

/// Turned and shifted out of every coordinate plane.
pub fn tilted(x: f64, y: f64) -> [f64; 3] {
    [1.0 + (2.0 * x - 2.0 * y) / 3.0, (2.0 * x + y) / 3.0 - 2.0, 0.5 + (x + 2.0 * y) / 3.0]
}
