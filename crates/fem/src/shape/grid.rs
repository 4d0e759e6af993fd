//! Regular grids.

use std::array::from_fn;

use crate::cell::CellKind;
use crate::mesh::{Cells, Group, Mesh, boundary_facets};
use crate::point::Point;

pub(super) const SIDES: [&str; 6] = ["left", "right", "bottom", "top", "back", "front"];

/// The cells of a grid with `counts` cubes along each axis, whose vertices `place` positions by their
/// indices. A cube is reflected in each axis along which its index is `mirrored`.
pub(super) fn grid(
    counts: &[usize],
    tensor: bool,
    mirrored: impl Fn(usize) -> bool,
    place: impl Fn([usize; 3]) -> Point,
) -> Cells {
    let kind = CellKind::of(counts.len(), tensor);
    let cubes: [usize; 3] = from_fn(|axis| counts.get(axis).copied().unwrap_or(1));
    let vertices: [usize; 3] = from_fn(|axis| counts.get(axis).map_or(1, |count| count + 1));
    // Bit `a` of an entry is a step along axis `a`. Each of Kuhn's simplices is a path across the cube.
    let steps: &[usize] = match kind {
        CellKind::Segment => &[0, 1],
        CellKind::Triangle => &[0, 1, 3, 0, 2, 3],
        CellKind::Quadrilateral => &[0, 1, 3, 2],
        CellKind::Tetrahedron => &[0, 1, 3, 7, 0, 1, 5, 7, 0, 2, 3, 7, 0, 2, 6, 7, 0, 4, 5, 7, 0, 4, 6, 7],
        CellKind::Hexahedron => &[0, 1, 3, 2, 4, 5, 7, 6],
    };
    let mut corners = Vec::with_capacity(cubes.iter().product::<usize>() * steps.len());
    for cube in indices(cubes) {
        corners.extend(steps.iter().map(|step| {
            let [i, j, k] =
                from_fn(|axis| cube[axis] + ((step >> axis & 1) ^ usize::from(mirrored(cube[axis]))));
            (i + vertices[0] * (j + vertices[1] * k)) as u32
        }));
    }
    Cells::oriented(kind, indices(vertices).map(place).collect(), corners)
}

fn indices([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}

/// A box from the origin, with `counts` cells along each axis. Without `tensor`, each square is two
/// triangles, with diagonals that alternate so that the error favours no direction, and each cube is six
/// tetrahedra around the rising diagonal. Vertices are numbered along x first.
/// The groups are `left` and `right` (x), `bottom` and `top` (y), `back` and `front` (z).
///
/// # Panics
/// Unless there are one to three positive sides, each with a positive count.
pub fn box_mesh(size: &[f64], counts: &[usize], tensor: bool) -> Mesh {
    assert!((1..=3).contains(&size.len()) && size.len() == counts.len(), "a box has 1 to 3 sides and counts");
    assert!(size.iter().all(|&side| side > 0.0) && !counts.contains(&0), "sides and counts are positive");
    let alternates = size.len() == 2 && !tensor;
    let cells = grid(
        counts,
        tensor,
        |index| alternates && index % 2 == 1,
        |index| {
            from_fn(|axis| {
                size.get(axis).map_or(0.0, |side| side * (index[axis] as f64 / counts[axis] as f64))
            })
        },
    );
    let facets = boundary_facets(&cells);
    let side = |index: usize| {
        let (axis, level) = (index / 2, (index % 2) as f64 * size[index / 2]);
        let mut facets = facets.clone();
        facets.retain(|&facet| cells.nodes_on(facet).all(|node| cells.points[node as usize][axis] == level));
        Group::new(SIDES[index], size.len() - 1, facets)
    };
    let groups = (0..2 * size.len()).map(side).collect();
    Mesh::new(cells, groups)
}
