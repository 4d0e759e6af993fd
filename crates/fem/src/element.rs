//! Lagrange shape functions of order 1 and 2.

use crate::cell::CellKind;
use crate::point::Point;

/// The most nodes that an element has.
pub const MAX_NODES: usize = 27;

/// The ends of a tetrahedron's edges. A triangle has the first three.
const SIMPLEX_EDGES: [[usize; 2]; 6] = [[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]];

/// A Lagrange element on a reference cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    kind: CellKind,
    order: usize,
}

impl Element {
    /// The element of the given order.
    ///
    /// # Panics
    /// If the order is not 1 or 2.
    pub fn new(kind: CellKind, order: usize) -> Self {
        assert!(order == 1 || order == 2, "elements have order 1 or 2");
        Self { kind, order }
    }

    /// The reference cell.
    pub fn kind(&self) -> CellKind {
        self.kind
    }

    /// 1 or 2.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The number of nodes, and of shape functions.
    pub fn node_count(&self) -> usize {
        if self.order == 1 { self.kind.corner_count() } else { self.kind.quadratic_nodes().len() }
    }

    /// The reference coordinates of the nodes, in VTK's order.
    pub fn nodes(&self) -> &'static [Point] {
        &self.kind.quadratic_nodes()[..self.node_count()]
    }

    /// Writes each shape function's value into the first `node_count()` entries of `out`.
    pub fn values(&self, at: &Point, out: &mut [f64]) {
        let out = &mut out[..self.node_count()];
        if self.kind.is_tensor() {
            let ([x, y, z], _) = self.axis_factors(at);
            for (value, node) in out.iter_mut().zip(self.nodes()) {
                let [i, j, k] = node.map(factor_index);
                *value = x[i] * y[j] * z[k];
            }
            return;
        }
        // φ = λᵢ, or λᵢ(2λᵢ − 1) at a corner and 4λᵢλⱼ on an edge.
        let lambda = barycentric(at);
        let (corners, edges) = out.split_at_mut(self.kind.corner_count());
        for (value, l) in corners.iter_mut().zip(lambda) {
            *value = if self.order == 1 { l } else { l * (2.0 * l - 1.0) };
        }
        for (value, [i, j]) in edges.iter_mut().zip(SIMPLEX_EDGES) {
            *value = 4.0 * lambda[i] * lambda[j];
        }
    }

    /// Writes each shape function's reference gradient into the first `node_count()` entries of `out`.
    pub fn gradients(&self, at: &Point, out: &mut [Point]) {
        let out = &mut out[..self.node_count()];
        if self.kind.is_tensor() {
            let ([x, y, z], [dx, dy, dz]) = self.axis_factors(at);
            for (gradient, node) in out.iter_mut().zip(self.nodes()) {
                let [i, j, k] = node.map(factor_index);
                *gradient = [dx[i] * y[j] * z[k], x[i] * dy[j] * z[k], x[i] * y[j] * dz[k]];
            }
            return;
        }
        let lambda = barycentric(at);
        let depth = if self.kind.dimension() == 3 { -1.0 } else { 0.0 };
        let slopes = [[-1.0, -1.0, depth], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        let (corners, edges) = out.split_at_mut(self.kind.corner_count());
        for (i, gradient) in corners.iter_mut().enumerate() {
            let factor = if self.order == 1 { 1.0 } else { 4.0 * lambda[i] - 1.0 };
            *gradient = slopes[i].map(|slope| factor * slope);
        }
        for (gradient, [i, j]) in edges.iter_mut().zip(SIMPLEX_EDGES) {
            *gradient = std::array::from_fn(|a| 4.0 * (lambda[i] * slopes[j][a] + lambda[j] * slopes[i][a]));
        }
    }

    /// The values at each point in turn.
    pub(crate) fn value_table(&self, points: &[Point]) -> Vec<f64> {
        let mut table = vec![0.0; points.len() * self.node_count()];
        for (row, at) in table.chunks_exact_mut(self.node_count()).zip(points) {
            self.values(at, row);
        }
        table
    }

    /// The gradients at each point in turn.
    pub(crate) fn gradient_table(&self, points: &[Point]) -> Vec<Point> {
        let mut table = vec![[0.0; 3]; points.len() * self.node_count()];
        for (row, at) in table.chunks_exact_mut(self.node_count()).zip(points) {
            self.gradients(at, row);
        }
        table
    }

    /// Along each axis, the values and the slopes of the polynomials for the nodes at 0, ½ and 1.
    fn axis_factors(&self, at: &Point) -> ([[f64; 3]; 3], [[f64; 3]; 3]) {
        let (mut values, mut slopes) = ([[1.0; 3]; 3], [[0.0; 3]; 3]);
        for (axis, &t) in at.iter().enumerate().take(self.kind.dimension()) {
            (values[axis], slopes[axis]) = if self.order == 1 {
                ([1.0 - t, 0.0, t], [-1.0, 0.0, 1.0])
            } else {
                (
                    [(1.0 - t) * (1.0 - 2.0 * t), 4.0 * t * (1.0 - t), t * (2.0 * t - 1.0)],
                    [4.0 * t - 3.0, 4.0 - 8.0 * t, 4.0 * t - 1.0],
                )
            };
        }
        (values, slopes)
    }
}

fn factor_index(coordinate: f64) -> usize {
    usize::from(coordinate > 0.25) + usize::from(coordinate > 0.75)
}

fn barycentric(at: &Point) -> [f64; 4] {
    [1.0 - at[0] - at[1] - at[2], at[0], at[1], at[2]]
}
