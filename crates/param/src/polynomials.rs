//! Smooth modes on any part of any boundary.

use driftwell_fem::{Point, bounds};
use faer::{Col, Mat};

/// A product whose new part is under this share of it only tells a meshed curve from the true one.
const DEPENDENT: f64 = 0.05;

/// How a polynomial follows from the earlier ones: (coordinate × parent − Σ overlap × earlier)/length.
#[derive(Clone, Debug)]
struct Step {
    axis: usize,
    parent: usize,
    overlaps: Col<f64>,
    length: f64,
}

/// Polynomials in the coordinates, by rising degree, that are orthogonal with mean square one under a
/// quadrature rule. On a circle they are the Fourier modes, on a sphere the spherical harmonics, and on a
/// straight side Legendre's. The first is 1.
#[derive(Clone, Debug)]
pub struct Polynomials {
    centre: Point,
    radii: Point,
    steps: Vec<Step>,
    /// The degree of each.
    pub degrees: Vec<usize>,
}

impl Polynomials {
    /// `count` of them and the rest of the last degree, or as many as the points can tell apart.
    pub fn orthogonal(points: &[Point], weights: &[f64], count: usize) -> Self {
        let [low, high] = bounds(points.iter().copied());
        let radius = (0..3).map(|axis| (high[axis] - low[axis]) / 2.0).fold(f64::MIN_POSITIVE, f64::max);
        // A thin body's two faces are told apart, but not the rounding across a straight side.
        let radii = std::array::from_fn(|axis| ((high[axis] - low[axis]) / 2.0).max(radius / 100.0));
        let centre = std::array::from_fn(|axis| low[axis].midpoint(high[axis]));
        let mut found = Self { centre, radii, steps: Vec::new(), degrees: vec![0] };
        // Weighted values, so that the columns are orthonormal as they stand.
        let total: f64 = weights.iter().sum();
        let mut columns = Mat::from_fn(points.len(), 1, |point, _| (weights[point] / total).sqrt());
        let mut parents = 0..1;
        while columns.ncols() < count && !parents.is_empty() {
            for (parent, axis) in parents.clone().flat_map(|parent| (0..3).map(move |axis| (parent, axis))) {
                let mut fresh = Col::from_fn(points.len(), |at| {
                    found.coordinate(&points[at], axis) * columns[(at, parent)]
                });
                let mut overlaps = Col::zeros(columns.ncols());
                for _ in 0..2 {
                    let more = columns.transpose() * &fresh;
                    fresh -= &columns * &more;
                    overlaps += more;
                }
                let length = fresh.norm_l2();
                if length > DEPENDENT {
                    columns.resize_with(points.len(), overlaps.nrows() + 1, |at, _| fresh[at] / length);
                    found.degrees.push(found.degrees[parent] + 1);
                    found.steps.push(Step { axis, parent, overlaps, length });
                }
            }
            parents = parents.end..columns.ncols();
        }
        found
    }

    fn coordinate(&self, point: &Point, axis: usize) -> f64 {
        (point[axis] - self.centre[axis]) / self.radii[axis]
    }

    /// The number of polynomials.
    pub fn count(&self) -> usize {
        self.degrees.len()
    }

    /// Their values, with a row for each point.
    pub fn at(&self, points: &[Point]) -> Mat<f64> {
        let mut values = Mat::<f64>::ones(points.len(), self.count());
        for (Step { axis, parent, overlaps, length }, column) in self.steps.iter().zip(1..) {
            let earlier = values.subcols(0, column) * overlaps;
            for (at, point) in points.iter().enumerate() {
                values[(at, column)] =
                    (self.coordinate(point, *axis) * values[(at, *parent)] - earlier[at]) / length;
            }
        }
        values
    }
}
