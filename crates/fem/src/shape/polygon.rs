//! Meshes a polygon: an equilateral lattice inside, joined to the outlines by Delaunay refinement.

use std::collections::HashSet;

use spade::{AngleLimit, ConstrainedDelaunayTriangulation, Point2, RefinementParameters, Triangulation};

use super::grading::{Grading, SMALLEST_SIZE};
use super::outline::{Outline, edges};
use crate::cell::CellKind;
use crate::error::MeshError;
use crate::mesh::{CellPart, Cells, Group, Mesh, boundary_facets};
use crate::point::bounds;

type Delaunay = ConstrainedDelaunayTriangulation<Point2<f64>>;

/// The height of an equilateral triangle of side 1.
const HEIGHT: f64 = 0.866_025_403_784_438_6;

/// Each round of grading shrinks cells by a constant factor, so far fewer than this reach the smallest size.
const MOST_ROUNDS: usize = 60;

/// `reversed` if the outer outline was given the other way round.
pub(super) fn mesh(
    outlines: &[Outline],
    reversed: bool,
    sources: &[[f64; 2]],
    extent: f64,
    cells: usize,
) -> Result<Mesh, MeshError> {
    // At unit size, thresholds and rounding do not depend on the unit of length or on the origin.
    let [low, high] = bounds(outlines[0].iter().map(|&[x, y]| [x, y, 0.0]));
    let to_unit = |&[x, y]: &[f64; 2]| [(x - low[0]) / extent, (y - low[1]) / extent];
    let unit: Vec<Outline> = outlines.iter().map(|outline| outline.iter().map(to_unit).collect()).collect();
    let spacing = 1.0 / cells as f64;

    let (mut seeds, mut constraints, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for outline in &unit {
        let start = seeds.len();
        seeds.extend(edges(outline).flat_map(|(a, b)| steps_along(a, b, spacing)));
        constraints
            .extend((start..seeds.len()).map(|i| [i, if i + 1 < seeds.len() { i + 1 } else { start }]));
        starts.push(start);
    }
    seeds.extend(lattice(&unit, to_unit(&[high[0], high[1]]), spacing));
    let seed_count = seeds.len();
    let seeds = seeds.into_iter().map(|seed| spade::mitigate_underflow(seed.into())).collect();
    let mut crossed = false;
    let mut delaunay =
        Delaunay::try_bulk_load_cdt(seeds, constraints, |_| crossed = true).map_err(|_| too_fine())?;
    if crossed || delaunay.num_vertices() != seed_count {
        return Err(too_fine());
    }
    let inside = refine(&mut delaunay, &Grading::new(&unit, sources.iter().map(to_unit).collect(), spacing));

    let mut numbers = vec![u32::MAX; delaunay.num_vertices()];
    let (mut points, mut corners) = (Vec::new(), Vec::new());
    for vertex in delaunay.inner_faces().filter(|face| inside[face.index()]).flat_map(|face| face.vertices())
    {
        if numbers[vertex.index()] == u32::MAX {
            numbers[vertex.index()] = points.len() as u32;
            points.push([low[0] + extent * vertex.position().x, low[1] + extent * vertex.position().y, 0.0]);
        }
        corners.push(numbers[vertex.index()]);
    }
    let cells = Cells::straight(CellKind::Triangle, points, corners);
    let mut groups =
        outline_groups(&cells, starts.iter().map(|&start| numbers[start])).ok_or_else(too_fine)?;
    let steps = edges(&unit[0]).map(|(a, b)| steps_along(a, b, spacing).count());
    let turns = steps.scan(0, |seed, steps| Some(numbers[std::mem::replace(seed, *seed + steps)])).collect();
    groups.extend(side_groups(&cells, &groups[0], &turns, reversed));
    let mesh = Mesh::new(cells, groups);
    mesh.check()?;
    Ok(mesh)
}

fn too_fine() -> MeshError {
    MeshError::InvalidShape(
        "parts of the polygon's outlines all but touch; merge them or move them apart".into(),
    )
}

/// Equal steps of at most `spacing` from `a`, up to but not including `b`.
fn steps_along(a: [f64; 2], b: [f64; 2], spacing: f64) -> impl Iterator<Item = [f64; 2]> {
    let count = ((b[0] - a[0]).hypot(b[1] - a[1]) / spacing - 1e-6).ceil().max(1.0);
    (0..count as usize)
        .map(move |step| [0, 1].map(|axis| a[axis] + step as f64 / count * (b[axis] - a[axis])))
}

/// The lattice points that are clear of the outlines. It overhangs them, so that no outline is on the
/// convex hull, where rounding would make slivers of the points along an edge.
fn lattice(outlines: &[Outline], size: [f64; 2], spacing: f64) -> Vec<[f64; 2]> {
    const MARGIN: f64 = 2.0;
    let index =
        |[x, y]: [f64; 2]| [x / spacing + MARGIN, y / (HEIGHT * spacing) + MARGIN].map(|i| i as usize);
    let point = |column: usize, row: usize| {
        [
            (column as f64 + 0.5 * (row % 2) as f64 - MARGIN) * spacing,
            (row as f64 - MARGIN) * HEIGHT * spacing,
        ]
    };
    let [columns, rows] = index(size).map(|last| last + 4);
    let mut clear = vec![true; columns * rows];
    for at in
        outlines.iter().flat_map(|outline| edges(outline)).flat_map(|(a, b)| steps_along(a, b, spacing / 4.0))
    {
        let [near_column, near_row] = index(at);
        for row in near_row - 1..=near_row + 1 {
            for column in near_column - 1..=near_column + 1 {
                let [x, y] = point(column, row);
                clear[row * columns + column] &= (x - at[0]).hypot(y - at[1]) > 0.55 * spacing;
            }
        }
    }
    (0..clear.len()).filter(|&i| clear[i]).map(|i| point(i % columns, i / columns)).collect()
}

/// Adds vertices until the triangles are well shaped and small enough. Tells for each face if it is inside.
fn refine(delaunay: &mut Delaunay, grading: &Grading) -> Vec<bool> {
    // A thin sliver of a domain would otherwise take vertices without end; it keeps some thin triangles instead.
    let most_vertices = 10 * delaunay.num_vertices() + 100_000;
    let mut round = 0;
    loop {
        let parameters = RefinementParameters::new()
            .exclude_outer_faces(true)
            .with_angle_limit(AngleLimit::from_deg(25.0))
            .with_min_required_area(0.01 * SMALLEST_SIZE * SMALLEST_SIZE)
            .with_max_additional_vertices(most_vertices.saturating_sub(delaunay.num_vertices()));
        let outside = delaunay.refine(parameters).excluded_faces;
        let mut inside = vec![true; delaunay.num_all_faces()];
        outside.iter().for_each(|face| inside[face.index()] = false);
        let oversized = delaunay.inner_faces().filter(|face| {
            inside[face.index()] && face.area() > HEIGHT * grading.size(face.center().into()).powi(2)
        });
        let centres: Vec<_> = oversized.map(|face| face.center()).collect();
        round += 1;
        if centres.is_empty() || round == MOST_ROUNDS || delaunay.num_vertices() >= most_vertices {
            return inside;
        }
        for centre in centres {
            delaunay.insert(spade::mitigate_underflow(centre)).expect("a centre is as finite as its corners");
        }
    }
}

/// Walks around the boundary from one vertex of each outline. `None` if the boundary is not those loops.
fn outline_groups(cells: &Cells, starts: impl Iterator<Item = u32>) -> Option<Vec<Group>> {
    let mut onward: Vec<Option<(CellPart, u32)>> = vec![None; cells.vertex_count];
    for facet in boundary_facets(cells) {
        let [from, to] = ends(cells, &facet);
        onward[from as usize] = Some((facet, to));
    }
    let walk = |(index, start): (usize, u32)| {
        let (mut facets, mut vertex) = (Vec::new(), start);
        while facets.is_empty() || vertex != start {
            let (facet, next) = onward.get_mut(vertex as usize)?.take()?;
            facets.push(facet);
            vertex = next;
        }
        Some(Group::new(&if index == 0 { "outer".into() } else { format!("hole{index}") }, 1, facets))
    };
    starts.enumerate().map(walk).collect()
}

/// Cuts the outer outline at the polygon's vertices, and numbers the sides in the order that those were given.
fn side_groups(cells: &Cells, outer: &Group, turns: &HashSet<u32>, reversed: bool) -> Vec<Group> {
    let mut sides: Vec<_> = outer.parts.chunk_by(|_, next| !turns.contains(&ends(cells, next)[0])).collect();
    if reversed {
        sides[..turns.len() - 1].reverse();
    }
    sides
        .iter()
        .zip(1..)
        .map(|(side, number)| Group::new(&format!("side{number}"), 1, side.to_vec()))
        .collect()
}

fn ends(cells: &Cells, facet: &CellPart) -> [u32; 2] {
    let opposite = (!facet.part).trailing_zeros() as usize;
    [1, 2].map(|step| cells.corners(facet.cell as usize)[(opposite + step) % 3])
}
