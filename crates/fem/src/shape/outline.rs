//! Checks the outlines of a polygon and its holes.

use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation, mitigate_underflow};

use crate::error::MeshError;

/// The vertices of a closed curve, none repeated, with the domain on their left.
pub(super) type Outline = Vec<[f64; 2]>;

/// Each vertex with the next one.
pub(super) fn edges<T: Copy>(outline: &[T]) -> impl Iterator<Item = (T, T)> {
    outline.iter().copied().zip(outline.iter().copied().cycle().skip(1))
}

/// The outer outline followed by the holes, if together they bound a domain.
pub(super) fn checked(vertices: &[[f64; 2]], holes: &[Vec<[f64; 2]>]) -> Result<Vec<Outline>, MeshError> {
    let mut outlines: Vec<Outline> =
        std::iter::once(vertices.to_vec()).chain(holes.iter().cloned()).collect();
    for (index, outline) in outlines.iter_mut().enumerate() {
        outline.dedup();
        if outline.len() > 1 && outline.first() == outline.last() {
            outline.pop();
        }
        if outline.len() < 3 {
            return Err(invalid(index, format!("has {} distinct vertices; give at least 3", outline.len())));
        }
    }
    check_crossings(&outlines)?;
    for (index, hole) in outlines.iter().enumerate().skip(1) {
        if !encloses(&outlines[0], hole[0]) {
            return Err(invalid(index, "lies outside the polygon; move it inside or remove it".into()));
        }
        if let Some(other) =
            (1..outlines.len()).find(|&other| other != index && encloses(&outlines[other], hole[0]))
        {
            return Err(invalid(index, format!("lies inside hole {other}; remove it")));
        }
    }
    for (index, outline) in outlines.iter_mut().enumerate() {
        let [x, y] = outline[0];
        let area: f64 = edges(outline).map(|(a, b)| (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)).sum();
        if (area > 0.0) != (index == 0) {
            outline.reverse();
        }
    }
    Ok(outlines)
}

fn invalid(index: usize, fault: String) -> MeshError {
    MeshError::InvalidShape(match index {
        0 => format!("the polygon {fault}"),
        _ => format!("hole {index} {fault}"),
    })
}

/// Outlines neither cross nor touch exactly if each of their edges can be an edge of one triangulation.
fn check_crossings(outlines: &[Outline]) -> Result<(), MeshError> {
    let mut triangulation = ConstrainedDelaunayTriangulation::<Point2<f64>>::new();
    let mut handles = Vec::new();
    for (index, outline) in outlines.iter().enumerate() {
        let mut insert = |&[x, y]: &[f64; 2]| {
            let before = triangulation.num_vertices();
            match triangulation.insert(mitigate_underflow(Point2::new(x, y))) {
                Ok(handle) if triangulation.num_vertices() > before => Ok((handle, [x, y])),
                Ok(_) => {
                    Err(invalid(index, format!("touches itself or another outline at ({x}, {y}); part them")))
                }
                Err(_) => Err(invalid(
                    index,
                    format!("has the vertex ({x:?}, {y:?}); give finite numbers below 1e30"),
                )),
            }
        };
        handles.push(outline.iter().map(&mut insert).collect::<Result<Vec<_>, _>>()?);
    }
    for (index, handles) in handles.iter().enumerate() {
        for ((from, a), (to, b)) in edges(handles) {
            // An edge through another vertex comes back in two pieces, and a crossing one in none.
            if triangulation.try_add_constraint(from, to).len() != 1 {
                let fault = format!(
                    "intersects itself or another outline between ({}, {}) and ({}, {}); \
                     list the vertices in order, and keep the outlines apart",
                    a[0], a[1], b[0], b[1]
                );
                return Err(invalid(index, fault));
            }
        }
    }
    Ok(())
}

/// Whether a ray from the point crosses the outline an odd number of times.
fn encloses(outline: &Outline, [x, y]: [f64; 2]) -> bool {
    let crosses = |(a, b): &([f64; 2], [f64; 2])| {
        (a[1] > y) != (b[1] > y) && x - a[0] < (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
    };
    edges(outline).filter(crosses).count() % 2 == 1
}
