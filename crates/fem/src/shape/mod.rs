//! The domains that need no mesh file.

mod grading;
mod grid;
mod outline;
mod polygon;
mod round;

pub use grid::box_mesh;

use crate::error::MeshError;
use crate::mesh::{Group, Mesh};
use crate::point::bounds;

/// More cells than this would take gigabytes before anything was solved.
const MOST_CELLS: f64 = 2e7;

/// Outside this range of lengths, products of a few of them leave the range of `f64`.
const LENGTHS: std::ops::RangeInclusive<f64> = 1e-30..=1e30;

/// A domain that can be meshed at any resolution.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A box from the origin, with the groups of [`box_mesh`].
    Box {
        /// One to three sides.
        size: Vec<f64>,
    },
    /// A disk about the origin, with the group `boundary`.
    Disk {
        /// The radius.
        radius: f64,
    },
    /// A ball about the origin, with the group `boundary`.
    Ball {
        /// The radius.
        radius: f64,
    },
    /// A polygon, with the groups `outer`, `hole1`, `hole2` and so on, and then `side1`, `side2` and so on.
    Polygon {
        /// The outline in either direction. The first vertex may be repeated at the end.
        vertices: Vec<[f64; 2]>,
        /// The outlines of holes, which touch neither each other nor the outer one.
        holes: Vec<Vec<[f64; 2]>>,
    },
}

impl Shape {
    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Box { size } => size.len(),
            Self::Disk { .. } | Self::Polygon { .. } => 2,
            Self::Ball { .. } => 3,
        }
    }

    /// The longest side of the bounding box.
    pub fn extent(&self) -> f64 {
        match self {
            Self::Box { size } => size.iter().copied().fold(0.0, f64::max),
            Self::Disk { radius } | Self::Ball { radius } => 2.0 * radius,
            Self::Polygon { vertices, .. } => {
                let [low, high] = bounds(vertices.iter().map(|&[x, y]| [x, y, 0.0]));
                (high[0] - low[0]).max(high[1] - low[1]).max(0.0)
            }
        }
    }

    /// A mesh with about `cells` cells along the longest side: simplices, or with `tensor` quadrilaterals
    /// or hexahedra. Disks and balls round `cells` up to a multiple of 2, or with `tensor` of 4.
    pub fn mesh(&self, cells: usize, tensor: bool) -> Result<Mesh, MeshError> {
        self.graded_mesh(cells, tensor, &[])
    }

    /// The same with smaller cells towards point `sources`, if this is a polygon, or a rectangle of triangles.
    pub fn graded_mesh(&self, cells: usize, tensor: bool, sources: &[[f64; 2]]) -> Result<Mesh, MeshError> {
        if cells == 0 {
            return Err(MeshError::InvalidShape("the number of cells is 0; give at least 1".into()));
        }
        // Splitting a simplex into tensor cells halves its edges.
        let coarse = if tensor { cells.div_ceil(2) } else { cells };
        let pieces = if tensor { self.dimension() as f64 + 1.0 } else { 1.0 };
        let layers = coarse.div_ceil(2);
        let simplices = match self {
            Self::Box { size } if size.len() == 2 && !tensor && !sources.is_empty() => {
                let vertices = vec![[0.0, 0.0], [size[0], 0.0], [size[0], size[1]], [0.0, size[1]]];
                let mesh =
                    Self::Polygon { vertices, holes: Vec::new() }.graded_mesh(cells, false, sources)?;
                let side =
                    |(name, side): (&&str, usize)| Group::new(name, 1, mesh.groups()[side].parts.clone());
                let groups = grid::SIDES.iter().zip([4, 2, 1, 3]).map(side).collect();
                return Ok(Mesh::new(mesh.cells, groups));
            }
            Self::Box { size } => return checked_box_mesh(size, &square_counts(size, cells), tensor),
            Self::Disk { radius } => {
                check_length("the disk's radius", *radius)?;
                check_cell_count(6.0 * pieces * (layers as f64).powi(2))?;
                round::disk(*radius, layers)
            }
            Self::Ball { radius } => {
                check_length("the ball's radius", *radius)?;
                check_cell_count(48.0 * pieces * (layers as f64).powi(3))?;
                round::ball(*radius, layers)
            }
            Self::Polygon { vertices, holes } => {
                let outlines = outline::checked(vertices, holes)?;
                check_length("the polygon's extent", self.extent())?;
                check_cell_count(3.0 * pieces * (coarse as f64).powi(2))?;
                polygon::mesh(&outlines, outlines[0][0] != vertices[0], sources, self.extent(), coarse)?
            }
        };
        Ok(if tensor { simplices.split_into_tensor_cells() } else { simplices })
    }
}

/// The cells along each side of a box that are nearest to square, with `cells` along the longest.
pub fn square_counts(size: &[f64], cells: usize) -> Vec<usize> {
    let extent = size.iter().copied().fold(0.0, f64::max);
    size.iter().map(|side| ((cells as f64 * side / extent).round() as usize).max(1)).collect()
}

/// [`box_mesh`], unless its sides or its number of cells are beyond what can be computed with.
pub fn checked_box_mesh(size: &[f64], counts: &[usize], tensor: bool) -> Result<Mesh, MeshError> {
    if !(1..=3).contains(&size.len()) {
        return Err(MeshError::InvalidShape(format!("the box has {} sides; give 1, 2 or 3", size.len())));
    }
    size.iter().try_for_each(|&side| check_length("a side of the box", side))?;
    let per_cube = if tensor { 1.0 } else { [1.0, 2.0, 6.0][size.len() - 1] };
    check_cell_count(per_cube * counts.iter().map(|&count| count as f64).product::<f64>())?;
    Ok(box_mesh(size, counts, tensor))
}

fn check_length(name: &str, length: f64) -> Result<(), MeshError> {
    if LENGTHS.contains(&length) {
        return Ok(());
    }
    Err(MeshError::InvalidShape(format!("{name} is {length:?}; give a positive length, from 1e-30 to 1e30")))
}

fn check_cell_count(cells: f64) -> Result<(), MeshError> {
    if cells > MOST_CELLS { Err(MeshError::TooLarge { cells, limit: MOST_CELLS }) } else { Ok(()) }
}
