//! The plane or the line in which a file placed a mesh.

use crate::error::MeshError;
use crate::point::{
    Jacobian, Point, add_scaled, bounds, difference, distance, dot, norm, rounding, with_length,
};

/// The share of its size by which a flat mesh may leave its plane. It admits files written with six digits.
const FLATNESS: f64 = 1e-5;

/// A rigid map between a flat mesh's own coordinates and those of its file.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    origin: Point,
    /// Orthonormal, one for each dimension of the mesh.
    axes: Vec<Point>,
}

impl Embedding {
    /// The mesh's coordinates of the nearest point in its plane, and the distance from that plane.
    pub fn flatten(&self, point: &Point) -> (Point, f64) {
        let offset = difference(point, &self.origin);
        let flat = std::array::from_fn(|axis| self.axes.get(axis).map_or(0.0, |axis| dot(axis, &offset)));
        (flat, norm(&rejection(&offset, &self.axes)))
    }

    /// The file's coordinates of a point of the mesh.
    pub fn lift(&self, point: &Point) -> Point {
        self.axes.iter().zip(point).fold(self.origin, |sum, (axis, &x)| add_scaled(&sum, x, axis))
    }

    /// False if the mesh is only offset, so that its coordinates mean the same as the file's.
    pub fn is_tilted(&self) -> bool {
        self.axes != Jacobian::IDENTITY.0[..self.axes.len()]
    }

    /// The embedding of the points, or `None` if their unused coordinates are already 0.
    pub(super) fn find(
        dimension: usize,
        points: impl Iterator<Item = Point> + Clone,
    ) -> Result<Option<Self>, MeshError> {
        let [low, high] = bounds(points.clone());
        let tolerance = FLATNESS * distance(&low, &high) + rounding(&low);
        if (dimension..3).all(|axis| high[axis] - low[axis] <= tolerance) {
            let origin =
                std::array::from_fn(
                    |axis| if axis < dimension { 0.0 } else { low[axis].midpoint(high[axis]) },
                );
            let axes = Jacobian::IDENTITY.0[..dimension].to_vec();
            return Ok((norm(&origin) > tolerance).then_some(Self { origin, axes }));
        }
        // Each point that spans the plane is the farthest from the span of those before it.
        let farthest = |from: &Point, span: &[Point]| {
            let measured =
                points.clone().map(|point| (point, norm(&rejection(&difference(&point, from), span))));
            measured.fold((*from, 0.0), |best, next| if next.1 > best.1 { next } else { best })
        };
        let (anchor, _) = farthest(&low, &[]);
        let mut span = Vec::new();
        for _ in 0..dimension {
            let (position, height) = farthest(&anchor, &span);
            if height <= 1e-7 * tolerance + rounding(&position) {
                return Err(MeshError::Degenerate { position: anchor });
            }
            span.push(with_length(&rejection(&difference(&position, &anchor), &span), 1.0));
        }
        match farthest(&anchor, &span) {
            (_, distance) if distance <= tolerance => Ok(Some(Self::through(&anchor, &span))),
            (position, distance) if dimension == 1 => Err(MeshError::CurvedLine { position, distance }),
            (position, distance) => Err(MeshError::CurvedSurface { position, distance }),
        }
    }

    /// The axes follow the file's as closely as they can: a mesh in the plane y = 0 gets (x, z).
    fn through(anchor: &Point, span: &[Point]) -> Self {
        let mut axes = Vec::new();
        for unit in Jacobian::IDENTITY.0 {
            let shadow = rejection(&difference(&unit, &rejection(&unit, span)), &axes);
            if norm(&shadow) > 0.4 {
                axes.push(with_length(&shadow, 1.0));
            }
        }
        Self { origin: rejection(anchor, &axes), axes }
    }
}

/// What is left of a vector without its components along some orthonormal axes.
fn rejection(vector: &Point, axes: &[Point]) -> Point {
    axes.iter().fold(*vector, |rest, axis| add_scaled(&rest, -dot(&rest, axis), axis))
}
