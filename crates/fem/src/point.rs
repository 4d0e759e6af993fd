//! Vectors and matrices of size three. Lower dimensions are padded, with zeros and with the identity.

use std::array::from_fn;

/// A position or a direction. Unused coordinates are 0.
pub type Point = [f64; 3];

pub(crate) fn difference(a: &Point, b: &Point) -> Point {
    from_fn(|axis| a[axis] - b[axis])
}

/// a + factor · b
pub(crate) fn add_scaled(a: &Point, factor: f64, b: &Point) -> Point {
    from_fn(|axis| a[axis] + factor * b[axis])
}

/// a · b
pub fn dot(a: &Point, b: &Point) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn norm(a: &Point) -> f64 {
    dot(a, a).sqrt()
}

/// ‖a − b‖
pub fn distance(a: &Point, b: &Point) -> f64 {
    norm(&difference(a, b))
}

pub(crate) fn with_length(a: &Point, length: f64) -> Point {
    let factor = length / norm(a);
    a.map(|x| x * factor)
}

/// How far rounding alone can have moved a position.
pub(crate) fn rounding(a: &Point) -> f64 {
    4.0 * f64::EPSILON * (a[0].abs() + a[1].abs() + a[2].abs())
}

fn cross(a: &Point, b: &Point) -> Point {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The lowest and the highest corner of the box around some points.
pub fn bounds(points: impl IntoIterator<Item = Point>) -> [Point; 2] {
    points.into_iter().fold([[f64::INFINITY; 3], [f64::NEG_INFINITY; 3]], |[low, high], point| {
        [from_fn(|axis| low[axis].min(point[axis])), from_fn(|axis| high[axis].max(point[axis]))]
    })
}

/// The derivative of a cell's map, by columns: entry `a` is ∂x/∂ξₐ.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jacobian(pub [Point; 3]);

impl Jacobian {
    pub const IDENTITY: Self = Self([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);

    pub fn determinant(&self) -> f64 {
        dot(&self.0[0], &cross(&self.0[1], &self.0[2]))
    }

    /// J v
    pub fn apply(&self, v: &Point) -> Point {
        from_fn(|axis| self.0[0][axis] * v[0] + self.0[1][axis] * v[1] + self.0[2][axis] * v[2])
    }

    /// J⁻ᵀ, which takes reference gradients and normals to physical ones.
    pub fn inverse_transpose(&self) -> Self {
        let [a, b, c] = &self.0;
        let factor = 1.0 / self.determinant();
        Self([cross(b, c), cross(c, a), cross(a, b)].map(|column| column.map(|x| x * factor)))
    }

    /// J⁻¹ v
    pub fn solve(&self, v: &Point) -> Point {
        self.inverse_transpose().0.map(|row| dot(&row, v))
    }
}
