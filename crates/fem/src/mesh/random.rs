//! Uniform points in a mesh.

use rand::{Rng, RngExt};

use super::Mesh;
use crate::cell::CellKind;
use crate::element::Element;
use crate::point::Point;

/// How far a determinant is taken to rise, between the nodes, above its greatest value at them.
const HEADROOM: f64 = 1.5;

impl Mesh {
    /// Independent points, uniform over the mesh.
    pub fn random_points(&self, count: usize, rng: &mut impl Rng) -> Vec<Point> {
        // Cells are drawn in proportion to a ceiling on their determinant, and rejection removes the excess.
        let gradients = self.cells.element.gradient_table(Element::new(self.kind(), 2).nodes());
        let ceiling = |cell: usize| match self.affine[cell] {
            true => self.cells.frame(cell).determinant(),
            false => {
                HEADROOM * self.cells.jacobians(cell, &gradients).map(|j| j.determinant()).fold(0.0, f64::max)
            }
        };
        let ceilings: Vec<f64> = (0..self.cell_count()).map(ceiling).collect();
        let mut total = 0.0;
        let mut cumulative = ceilings.clone();
        for entry in &mut cumulative {
            total += *entry;
            *entry = total;
        }
        let mut points = Vec::with_capacity(count);
        while points.len() < count {
            let target = total * rng.random::<f64>();
            let cell = cumulative.partition_point(|&sum| sum <= target).min(self.cell_count() - 1);
            let at = random_reference(self.kind(), rng);
            if self.affine[cell]
                || ceilings[cell] * rng.random::<f64>() < self.cells.jacobian_at(cell, &at).determinant()
            {
                points.push(self.position(cell, &at));
            }
        }
        points
    }
}

fn random_reference(kind: CellKind, rng: &mut impl Rng) -> Point {
    let mut at = [0.0; 3];
    let used = &mut at[..kind.dimension()];
    used.fill_with(|| rng.random());
    if kind.is_simplex() {
        // The gaps between sorted uniform numbers are uniform on the simplex.
        used.sort_unstable_by(f64::total_cmp);
        for axis in (1..used.len()).rev() {
            used[axis] -= used[axis - 1];
        }
    }
    at
}
