//! Quadrature on the reference cells.

use crate::cell::CellKind;
use crate::element::Element;
use crate::point::Point;

/// A quadrature rule. Its weights sum to the measure of the reference cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// Reference coordinates.
    pub points: Vec<Point>,
    /// One weight per point.
    pub weights: Vec<f64>,
}

impl Rule {
    /// A small rule with positive weights that is exact for the element's mass matrix on an affine cell.
    pub fn gauss(element: Element) -> Self {
        let mut rule = Self { points: Vec::new(), weights: Vec::new() };
        match (element.kind(), element.order()) {
            (CellKind::Triangle, 1) => rule.add_corner_orbit(2, 1.0 / 6.0, 1.0 / 6.0),
            (CellKind::Triangle, _) => {
                rule.add_corner_orbit(2, 0.445_948_490_915_964_9, 0.111_690_794_839_005_73);
                rule.add_corner_orbit(2, 0.091_576_213_509_770_74, 0.054_975_871_827_660_935);
            }
            (CellKind::Tetrahedron, 1) => rule.add_corner_orbit(3, (5.0 - 5f64.sqrt()) / 20.0, 1.0 / 24.0),
            (CellKind::Tetrahedron, _) => {
                rule.add_corner_orbit(3, 0.310_885_919_263_300_6, 0.018_781_320_953_002_643);
                rule.add_corner_orbit(3, 0.092_735_250_310_891_22, 0.012_248_840_519_393_659);
                rule.add_edge_orbit(0.045_503_704_125_649_65, 0.007_091_003_462_846_911);
            }
            (kind, order) => rule.add_product(kind.dimension(), order),
        }
        rule
    }

    /// The rule on the element's own nodes, weighted by the integrals of the shape functions.
    /// At the corners of a quadratic simplex these are zero or negative.
    pub fn nodal(element: Element) -> Self {
        let gauss = Self::gauss(element);
        let mut weights = vec![0.0; element.node_count()];
        let values = element.value_table(&gauss.points);
        for (row, weight) in values.chunks_exact(element.node_count()).zip(&gauss.weights) {
            weights.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        }
        Self { points: element.nodes().to_vec(), weights }
    }

    fn add(&mut self, point: Point, weight: f64) {
        self.points.push(point);
        self.weights.push(weight);
    }

    /// The points of a simplex whose barycentric coordinates are all `a`, except for one.
    fn add_corner_orbit(&mut self, dimension: usize, a: f64, weight: f64) {
        let base: Point = std::array::from_fn(|axis| if axis < dimension { a } else { 0.0 });
        self.add(base, weight);
        for axis in 0..dimension {
            let mut point = base;
            point[axis] = 1.0 - dimension as f64 * a;
            self.add(point, weight);
        }
    }

    /// The points of a tetrahedron with two barycentric coordinates of `a` and two of ½ − `a`.
    fn add_edge_orbit(&mut self, a: f64, weight: f64) {
        let b = 0.5 - a;
        for point in [[a, a, b], [a, b, a], [b, a, a], [a, b, b], [b, a, b], [b, b, a]] {
            self.add(point, weight);
        }
    }

    /// The Gauss–Legendre rule of `order + 1` points along each axis.
    fn add_product(&mut self, dimension: usize, order: usize) {
        let (two, three) = (0.5 / 3f64.sqrt(), 0.15f64.sqrt());
        let line: &[(f64, f64)] = if order == 1 {
            &[(0.5 - two, 0.5), (0.5 + two, 0.5)]
        } else {
            &[(0.5 - three, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.5 + three, 5.0 / 18.0)]
        };
        let along = |axis| if axis < dimension { line } else { &[(0.0, 1.0)] };
        for (z, wz) in along(2) {
            for (y, wy) in along(1) {
                for (x, wx) in along(0) {
                    self.add([*x, *y, *z], wx * wy * wz);
                }
            }
        }
    }
}
