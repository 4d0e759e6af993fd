//! Finds the cell that holds a point.

mod inverse;

use std::array::from_fn;
use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};

use crate::cell::{Part, corners_of};
use crate::mesh::{Mesh, boundary_facets};
use crate::point::{Point, add_scaled, bounds, difference, distance, rounding};
use inverse::Flat;

/// Bins of the grid that guesses cells for a large set of points.
const BINS_PER_CELL: usize = 32;

/// A point of a mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    /// The cell that holds it.
    pub cell: u32,
    /// Its coordinates in the reference cell.
    pub reference: Point,
}

type Tree<const N: usize> = RTree<GeomWithData<Rectangle<[f64; N]>, u32>>;

/// A tree splits along all of its axes in turn, so an unused one would make its boxes overlap.
/// A line is laid along the diagonal of the plane for the same reason.
#[derive(Debug)]
enum Boxes {
    Plane(Tree<2>),
    Solid(Tree<3>),
}

/// An index of a mesh's cells by position.
#[derive(Debug)]
pub struct Locator {
    mesh: Arc<Mesh>,
    boxes: Boxes,
    flats: Vec<Flat>,
}

impl Locator {
    /// Indexes a mesh.
    pub fn new(mesh: Arc<Mesh>) -> Self {
        let boxes = if mesh.dimension() == 3 { Boxes::Solid(tree(&mesh)) } else { Boxes::Plane(tree(&mesh)) };
        Self { flats: Flat::all(mesh.kind()), mesh, boxes }
    }

    /// The closest point of the mesh, and the distance to it: 0 for a point inside or on the boundary,
    /// and infinite for a point that is not finite.
    pub fn nearest(&self, point: &Point) -> (Location, f64) {
        let dimension = self.mesh.dimension();
        let flat: Point = from_fn(|axis| if axis < dimension { point[axis] } else { 0.0 });
        if !point.iter().all(|x| x.is_finite()) {
            return (Location { cell: 0, reference: [0.0; 3] }, f64::INFINITY);
        }
        let (location, gap) = match &self.boxes {
            Boxes::Plane(tree) => self.search(tree, &flat),
            Boxes::Solid(tree) => self.search(tree, &flat),
        };
        (location, if flat == *point { gap } else { gap.hypot(distance(&flat, point)) })
    }

    /// Whether a point is in the mesh, which is quicker to tell than how far it is outside.
    pub fn holds(&self, point: &Point) -> bool {
        match &self.boxes {
            Boxes::Plane(tree) => self.search_inside(tree, point).is_some(),
            Boxes::Solid(tree) => self.search_inside(tree, point).is_some(),
        }
    }

    /// The closest point of the mesh to each of many points, found on all threads.
    pub fn locate_all(&self, points: &[Point]) -> Vec<Location> {
        let searched = |point: &Point| self.nearest(point).0;
        let bins = BINS_PER_CELL * self.mesh.cell_count();
        if points.len() < 4 * bins {
            return points.par_iter().with_min_len(256).map(searched).collect();
        }
        // With many points to a cell, the cell at the centre of a small bin holds most of the bin's points.
        let (dimension, [low, high]) = (self.mesh.dimension(), self.mesh.bounds());
        let side = (bins as f64).powf(1.0 / dimension as f64) as usize;
        let centre = |bin: usize| -> Point {
            let share = |axis: usize| ((bin / side.pow(axis as u32) % side) as f64 + 0.5) / side as f64;
            from_fn(|axis| low[axis] + share(axis) * (high[axis] - low[axis]))
        };
        let guesses: Vec<_> =
            (0..side.pow(dimension as u32)).into_par_iter().map(|bin| searched(&centre(bin)).cell).collect();
        let guessed = |point: &Point| {
            let step = |axis: usize| {
                (((point[axis] - low[axis]) / (high[axis] - low[axis]) * side as f64) as usize).min(side - 1)
            };
            let cell = guesses[(0..dimension).rev().fold(0, |bin, axis| bin * side + step(axis))];
            inverse::inside(&self.mesh, cell as usize, point).map(|reference| Location { cell, reference })
        };
        points
            .par_iter()
            .with_min_len(256)
            .map(|point| guessed(point).unwrap_or_else(|| searched(point)))
            .collect()
    }

    /// A point where a cell touches another with which it shares no facet, as when two parts were meshed
    /// apart or a node hangs. Such a facet would count as boundary.
    pub fn inner_wall(&self) -> Option<Point> {
        let corners = &self.mesh.cells.element.nodes()[..self.mesh.kind().corner_count()];
        let mean = |part: Part| {
            corners_of(part).fold([0.0; 3], |sum, corner| {
                add_scaled(&sum, 1.0 / f64::from(part.count_ones()), &corners[corner])
            })
        };
        let whole = mean(Part::MAX >> (Part::BITS as usize - corners.len()));
        boundary_facets(&self.mesh.cells).into_iter().find_map(|facet| {
            let beyond = add_scaled(&mean(facet.part), 1e-3, &difference(&mean(facet.part), &whole));
            let point = self.mesh.position(facet.cell as usize, &beyond);
            let (location, gap) = self.nearest(&point);
            (gap == 0.0 && location.cell != facet.cell).then_some(point)
        })
    }

    /// How far outside a point may lie and still be moved to this location: a quarter of the cell's
    /// diameter, and at most 2% of the diagonal of the mesh's bounding box.
    pub fn tolerance(&self, location: &Location) -> f64 {
        let corner = |index| self.mesh.cells.point(location.cell as usize, index);
        let pairs = (0..self.mesh.kind().corner_count()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let diameter = pairs.map(|(a, b)| distance(corner(a), corner(b))).fold(0.0, f64::max);
        let [low, high] = self.mesh.bounds();
        (0.25 * diameter).min(0.02 * distance(&low, &high))
    }

    fn search_inside<const N: usize>(&self, tree: &Tree<N>, point: &Point) -> Option<Location> {
        let found =
            tree.locate_all_at_point_int(tree_key(&self.mesh, point), |entry| {
                match inverse::inside(&self.mesh, entry.data as usize, point) {
                    Some(reference) => ControlFlow::Break(Location { cell: entry.data, reference }),
                    None => ControlFlow::Continue(()),
                }
            });
        found.break_value()
    }

    fn search<const N: usize>(&self, tree: &Tree<N>, point: &Point) -> (Location, f64) {
        if let Some(location) = self.search_inside(tree, point) {
            return (location, 0.0);
        }
        let key = tree_key(&self.mesh, point);
        let stretch = if self.mesh.dimension() == 1 { 2.0 } else { 1.0 };
        let mut best = (Location { cell: 0, reference: [0.0; 3] }, f64::INFINITY);
        for (entry, square) in tree.nearest_neighbor_iter_with_distance_2(key) {
            if square >= stretch * best.1 * best.1 {
                break;
            }
            let (reference, gap) = inverse::closest(&self.mesh, &self.flats, entry.data as usize, point);
            if gap < best.1 {
                best = (Location { cell: entry.data, reference }, gap);
            }
        }
        let noise = 1e-9 * self.tolerance(&best.0) + rounding(point);
        (best.0, if best.1 <= noise && best.1.is_finite() { 0.0 } else { best.1 })
    }
}

fn tree_key<const N: usize>(mesh: &Mesh, point: &Point) -> [f64; N] {
    from_fn(|axis| point[axis.min(mesh.dimension() - 1)])
}

fn tree<const N: usize>(mesh: &Mesh) -> Tree<N> {
    let entry = |cell: usize| {
        let [low, high] = cell_bounds(mesh, cell).map(|corner| tree_key(mesh, &corner));
        GeomWithData::new(Rectangle::from_corners(low, high), cell as u32)
    };
    RTree::bulk_load((0..mesh.cell_count()).map(entry).collect())
}

/// A curved cell is its straight one plus Σ bulgeᵢ φᵢ, and Σ |φᵢ| over those nodes is below 2 for every element.
fn cell_bounds(mesh: &Mesh, cell: usize) -> [Point; 2] {
    let (cells, corner_count) = (&mesh.cells, mesh.kind().corner_count());
    let [low, high] = bounds((0..corner_count).map(|corner| *cells.point(cell, corner)));
    if mesh.affine[cell] {
        return [low, high];
    }
    let bulges = (corner_count..cells.element.node_count())
        .map(|node| difference(cells.point(cell, node), &cells.mean(cell, mesh.kind().node_parts()[node])));
    let [_, bulge] = bounds(bulges.map(|bulge| bulge.map(f64::abs)).chain([[0.0; 3]]));
    [add_scaled(&low, -2.0, &bulge), add_scaled(&high, 2.0, &bulge)]
}
