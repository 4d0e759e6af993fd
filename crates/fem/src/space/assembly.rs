//! Integrals over the mesh.

use super::{Matrix, Pattern, Space};
use crate::element::MAX_NODES;
use crate::point::{Point, add_scaled, dot};
use crate::rule::Rule;

/// A rule laid over every cell of a space.
#[derive(Clone, Debug, PartialEq)]
pub struct Quadrature {
    /// The number of points in each cell.
    pub per_cell: usize,
    /// |J| w for the points of each cell in turn.
    pub weights: Vec<f64>,
    /// The shape functions' values at each of the rule's points in turn.
    pub values: Vec<f64>,
}

impl Space {
    /// The weights and shape values of a rule on this space.
    pub fn quadrature(&self, rule: &Rule) -> Quadrature {
        let geometry = &self.mesh.cells;
        let gradients = geometry.element.gradient_table(&rule.points);
        let mut weights = Vec::with_capacity(self.mesh.cell_count() * rule.weights.len());
        for (cell, &affine) in self.mesh.affine.iter().enumerate() {
            if affine {
                let determinant = geometry.frame(cell).determinant().abs();
                weights.extend(rule.weights.iter().map(|weight| determinant * weight));
            } else {
                let jacobians = geometry.jacobians(cell, &gradients);
                weights
                    .extend(jacobians.zip(&rule.weights).map(|(j, weight)| j.determinant().abs() * weight));
            }
        }
        Quadrature { per_cell: rule.weights.len(), weights, values: self.element().value_table(&rule.points) }
    }

    /// The positions of a rule's points, in each cell in turn.
    pub fn quadrature_points(&self, rule: &Rule) -> Vec<Point> {
        let geometry = &self.mesh.cells;
        let values = geometry.element.value_table(&rule.points);
        let mut points = Vec::with_capacity(self.mesh.cell_count() * rule.points.len());
        for (cell, &affine) in self.mesh.affine.iter().enumerate() {
            let (origin, frame) = (geometry.point(cell, 0), geometry.frame(cell));
            for (at, values) in rule.points.iter().zip(values.chunks_exact(geometry.element.node_count())) {
                let offset = if affine { frame.apply(at) } else { geometry.offset(cell, values) };
                points.push(add_scaled(origin, 1.0, &offset));
            }
        }
        points
    }

    /// Sums the cells' matrices on [`Self::pattern`]. `local(cell, matrix)` fills a zeroed square matrix, by rows.
    pub fn assemble(&self, mut local: impl FnMut(usize, &mut [f64])) -> Matrix {
        let Pattern { row_starts, columns } = self.pattern();
        let count = self.element().node_count();
        let (mut data, mut matrix) = (vec![0.0; columns.len()], vec![0.0; count * count]);
        let mut sorted = [(0, 0); MAX_NODES];
        for cell in 0..self.mesh.cell_count() {
            matrix.fill(0.0);
            local(cell, &mut matrix);
            let ascending = self.ascending_nodes(cell, &mut sorted);
            for (&row, values) in self.cell_nodes(cell).iter().zip(matrix.chunks_exact(count)) {
                let mut entry = row_starts[row as usize];
                for &(column, index) in ascending {
                    while columns[entry] != column {
                        entry += 1;
                    }
                    data[entry] += values[index as usize];
                }
            }
        }
        Matrix::new((self.node_count(), self.node_count()), row_starts.clone(), columns.clone(), data)
    }

    /// A function that gives, for a cell, the gradient of each shape function at each of a rule's points in turn.
    pub fn gradients(&self, rule: &Rule) -> impl Fn(usize, &mut Vec<Point>) + use<'_> {
        let (geometry, count) = (&self.mesh.cells, self.element().node_count());
        let gradients = self.element().gradient_table(&rule.points);
        let geometry_gradients = geometry.element.gradient_table(&rule.points);
        move |cell, physical| {
            physical.clear();
            if self.mesh.affine[cell] {
                let inverse = geometry.frame(cell).inverse_transpose();
                return physical.extend(gradients.iter().map(|gradient| inverse.apply(gradient)));
            }
            for (jacobian, row) in
                geometry.jacobians(cell, &geometry_gradients).zip(gradients.chunks_exact(count))
            {
                let inverse = jacobian.inverse_transpose();
                physical.extend(row.iter().map(|gradient| inverse.apply(gradient)));
            }
        }
    }

    /// Kᵢⱼ = ∫ ∇φᵢ · ∇φⱼ
    pub fn stiffness(&self, rule: &Rule) -> Matrix {
        if !self.mesh.affine.iter().all(|&affine| affine) {
            let weights = self.quadrature(rule).weights;
            return self.weighted_stiffness(rule, |point| weights[point]);
        }
        let gradients = self.element().gradient_table(&rule.points);
        let axes = (0..self.mesh.dimension()).flat_map(|a| (0..=a).map(move |b| (a, b)));
        let reference: Vec<_> =
            axes.map(|(a, b)| (a, b, reference_stiffness(rule, &gradients, a, b))).collect();
        // K = |J| Σ (∇ξₐ · ∇ξᵦ) Sₐᵦ, where S does not depend on the cell.
        self.assemble(|cell, matrix| {
            let frame = self.mesh.cells.frame(cell);
            let (slopes, determinant) = (frame.inverse_transpose().0, frame.determinant().abs());
            for (a, b, terms) in &reference {
                let factor = determinant * dot(&slopes[*a], &slopes[*b]);
                matrix.iter_mut().zip(terms).for_each(|(entry, term)| *entry += factor * term);
            }
        })
    }

    /// Kᵢⱼ = Σ w ∇φᵢ · ∇φⱼ over a rule's points in each cell in turn, where `weight` gives w by their index.
    pub fn weighted_stiffness(&self, rule: &Rule, weight: impl Fn(usize) -> f64) -> Matrix {
        let (count, gradients, mut physical) =
            (self.element().node_count(), self.gradients(rule), Vec::new());
        self.assemble(|cell, matrix| {
            gradients(cell, &mut physical);
            for (point, physical) in (cell * rule.weights.len()..).zip(physical.chunks_exact(count)) {
                let weight = weight(point);
                for (i, row) in matrix.chunks_exact_mut(count).enumerate() {
                    for (entry, other) in row[..=i].iter_mut().zip(physical) {
                        *entry += weight * dot(&physical[i], other);
                    }
                }
            }
            mirror_lower_triangle(matrix, count);
        })
    }

    /// Mᵢⱼ = ∫ c φᵢ φⱼ, where `coefficient` gives c by the index into `quadrature.weights`.
    pub fn mass(&self, quadrature: &Quadrature, coefficient: impl Fn(usize) -> f64) -> Matrix {
        let count = self.element().node_count();
        let rows = quadrature.values.chunks_exact(count);
        let products: Vec<f64> =
            rows.flat_map(|row| row.iter().flat_map(move |a| row.iter().map(move |b| a * b))).collect();
        self.assemble(|cell, matrix| {
            for (point, products) in (cell * quadrature.per_cell..).zip(products.chunks_exact(count * count))
            {
                let weight = quadrature.weights[point] * coefficient(point);
                matrix.iter_mut().zip(products).for_each(|(entry, product)| *entry += weight * product);
            }
        })
    }
}

/// Sₐᵦ = ∫ ∂ₐφᵢ ∂ᵦφⱼ + ∂ᵦφᵢ ∂ₐφⱼ on the reference cell, halved if a = b.
fn reference_stiffness(rule: &Rule, gradients: &[Point], a: usize, b: usize) -> Vec<f64> {
    let count = gradients.len() / rule.weights.len();
    let share = if a == b { 0.5 } else { 1.0 };
    let entry = |i: usize, j: usize| -> f64 {
        let points = gradients.chunks_exact(count).zip(&rule.weights);
        points.map(|(g, weight)| share * weight * (g[i][a] * g[j][b] + g[i][b] * g[j][a])).sum()
    };
    (0..count * count).map(|index| entry(index / count, index % count)).collect()
}

fn mirror_lower_triangle(matrix: &mut [f64], count: usize) {
    for i in 0..count {
        for j in 0..i {
            matrix[j * count + i] = matrix[i * count + j];
        }
    }
}
