//! Finds degenerate and tangled cells.

use super::topology::for_each_facet;
use super::{CellPart, Mesh};
use crate::element::Element;
use crate::error::MeshError;
use crate::point::{Jacobian, Point, difference, dot, norm, rounding};
use crate::rule::Rule;

impl Mesh {
    /// Refuses the first cell that has no measure, or that folds over itself or a neighbour.
    pub(crate) fn check(&self) -> Result<(), MeshError> {
        let quadratic = Element::new(self.kind(), 2);
        let interior = self.cells.element.gradient_table(&Rule::gauss(quadratic).points);
        let rim = self.cells.element.gradient_table(self.cells.element.nodes());
        for cell in 0..self.cell_count() {
            let corners = self.cells.corners(cell);
            let sign = |jacobian: Jacobian| self.determinant_sign(cell, &jacobian);
            let repeats = (1..corners.len()).any(|corner| corners[..corner].contains(&corners[corner]));
            let (flat, folded) = if self.affine[cell] {
                (sign(self.cells.frame(cell)) <= 0, false)
            } else {
                let inside = || self.cells.jacobians(cell, &interior).map(sign);
                // A straight angle makes the determinant vanish at a corner, which does no harm.
                let mut on_rim = self.cells.jacobians(cell, &rim).map(sign);
                (
                    inside().all(|sign| sign == 0),
                    inside().any(|sign| sign <= 0) || on_rim.any(|sign| sign < 0),
                )
            };
            if repeats || flat {
                return Err(MeshError::Degenerate { position: self.place_in_file(cell) });
            }
            if folded {
                return Err(MeshError::Tangled { position: self.place_in_file(cell) });
            }
        }
        self.overlapping_cell()
            .map_or(Ok(()), |cell| Err(MeshError::Tangled { position: self.place_in_file(cell) }))
    }

    /// 0 if the determinant is no larger than rounding could make it, in any unit of length.
    fn determinant_sign(&self, cell: usize, jacobian: &Jacobian) -> i8 {
        let lengths = &jacobian.0.map(|column| norm(&column))[..self.dimension()];
        let shortest = lengths.iter().copied().fold(f64::INFINITY, f64::min);
        let noise =
            lengths.iter().product::<f64>() * (1e-12 + rounding(self.cells.point(cell, 0)) / shortest);
        i8::from(jacobian.determinant() > noise) - i8::from(jacobian.determinant() < -noise)
    }

    /// With either orientation allowed, a fold shows only as two cells on the same side of their facet.
    fn overlapping_cell(&self) -> Option<usize> {
        let kind = self.kind();
        let mut normals = [([0.0; 3], [0.0; 3]); 256];
        for part in kind.parts_of_dimension(kind.dimension() - 1) {
            let centre = kind.centre(part);
            let outward = difference(&centre, &kind.centre(kind.whole()));
            // A facet lies where one reference coordinate is 0 or 1, unless it is a simplex's slanted one.
            let slanted = kind.is_simplex() && part & 1 == 0;
            let normal = std::array::from_fn(|axis| match slanted || centre[axis].fract() == 0.0 {
                true => outward[axis],
                false => 0.0,
            });
            normals[part as usize] = (centre, normal);
        }
        let outward = |side: &CellPart| {
            let (cell, (centre, normal)) = (side.cell as usize, &normals[side.part as usize]);
            let jacobian =
                if self.affine[cell] { self.cells.frame(cell) } else { self.cells.jacobian_at(cell, centre) };
            jacobian.inverse_transpose().apply(normal)
        };
        let mut found = None;
        for_each_facet(&self.cells, |sides| match sides {
            [_] => {}
            [a, b] if dot(&outward(a), &outward(b)) < 0.0 => {}
            _ => found = found.or(sides.last().map(|side| side.cell as usize)),
        });
        found
    }

    fn place_in_file(&self, cell: usize) -> Point {
        let centre = self.cells.mean(cell, self.kind().whole());
        self.embedding().map_or(centre, |embedding| embedding.lift(&centre))
    }
}
