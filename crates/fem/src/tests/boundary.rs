//! Integrals over the boundary, and the stiffness that they balance.

use std::f64::consts::PI;

use super::*;
use crate::{BoundaryRule, Rule, box_mesh, distance, dot};

const SIZE: Point = [2.0, 0.5, 1.5];

fn cuboid(kind: CellKind, order: usize) -> Space {
    space(box_mesh(&SIZE[..kind.dimension()], &[3, 2, 2][..kind.dimension()], kind.is_tensor()), order)
}

fn over_group(space: &Space, rule: &BoundaryRule, group: usize, integrand: impl Fn(&Point) -> f64) -> f64 {
    let members = rule.in_group(space.mesh(), group);
    (0..members.len())
        .filter(|&at| members[at])
        .map(|at| rule.weights[at] * integrand(&rule.points[at]))
        .sum()
}

#[test]
fn each_side_of_a_box_has_its_own_points_and_integrates_quartics() {
    for (kind, order) in KINDS.into_iter().flat_map(|kind| [(kind, 1), (kind, 2)]) {
        let space = cuboid(kind, order);
        let (rule, mut total) = (space.boundary_rule(), 0.0);
        for side in 0..2 * kind.dimension() {
            let (axis, along) = (side / 2, (side / 2 + 1) % kind.dimension());
            let area = space.mesh().measure() / SIZE[axis];
            assert_close(over_group(&space, &rule, side, |_| 1.0), area, 1e-12);
            assert_close(
                over_group(&space, &rule, side, |x| x[axis]),
                area * (side % 2) as f64 * SIZE[axis],
                1e-12,
            );
            if along != axis {
                assert_close(
                    over_group(&space, &rule, side, |x| x[along].powi(4)),
                    area * SIZE[along].powi(4) / 5.0,
                    1e-11,
                );
            }
            total += area;
        }
        assert_close(rule.weights.iter().sum(), total, 1e-12);
    }
}

#[test]
fn a_circle_and_a_sphere_have_their_measures() {
    for kind in KINDS.into_iter().skip(1) {
        let space = space(round(kind, 8), 2);
        let (rule, measure) = (space.boundary_rule(), 2.0 * PI * (kind.dimension() - 1) as f64);
        assert_close(rule.weights.iter().sum::<f64>() / measure, 1.0, 5e-4);
        assert_close(
            over_group(&space, &rule, 0, |x| x[1] * x[1]) / measure,
            1.0 / kind.dimension() as f64,
            5e-4,
        );
        let heights: Vec<_> = space.points().iter().map(|x| x[1]).collect();
        for (point, location) in rule.points.iter().zip(&rule.locations) {
            assert_close(distance(point, &[0.0; 3]), 1.0, 2e-3);
            assert_close(space.value(location, &heights), point[1], 1e-13);
        }
    }
}

#[test]
fn a_hole_has_its_own_perimeter_after_refinement_too() {
    let shape = Shape::Polygon {
        vertices: vec![[0., 0.], [8., 0.], [0., 6.]],
        holes: vec![vec![[1., 1.], [3., 1.], [3., 2.], [1., 2.]]],
    };
    for mesh in [false, true].map(|tensor| shape.mesh(8, tensor).unwrap()) {
        for space in [mesh.refined(), mesh].map(|mesh| space(mesh, 1)) {
            let rule = space.boundary_rule();
            assert_close(over_group(&space, &rule, 0, |_| 1.0), 24.0, 1e-11);
            assert_close(over_group(&space, &rule, 1, |_| 1.0), 6.0, 1e-11);
        }
    }
}

/// ∫ a ∇u·∇v + ∫ v ∇·(a∇u) = ∮ a v ∂u/∂n, with a = 3 + x, u = |x|²/2 and v = 1 + x − y.
#[test]
fn the_weighted_stiffness_obeys_the_divergence_theorem() {
    let boxes = KINDS.into_iter().map(|kind| (cuboid(kind, 2), false));
    for (space, is_round) in
        boxes.chain(KINDS.into_iter().skip(1).map(|kind| (space(round(kind, 8), 2), true)))
    {
        let (a, v) = (|x: &Point| 3.0 + x[0], |x: &Point| 1.0 + x[0] - x[1]);
        let (rule, dimension) = (Rule::gauss(space.element()), space.mesh().dimension());
        let (points, weights) = (space.quadrature_points(&rule), space.quadrature(&rule).weights);
        let stiffness = space.weighted_stiffness(&rule, |at| weights[at] * a(&points[at]));
        let nodes = space.points();
        let energy: f64 = (stiffness.iter())
            .map(|(entry, (i, j))| {
                v(&nodes[i as usize]) * entry * dot(&nodes[j as usize], &nodes[j as usize]) / 2.0
            })
            .sum();
        let source: f64 = points
            .iter()
            .zip(&weights)
            .map(|(x, weight)| weight * v(x) * (x[0] + dimension as f64 * a(x)))
            .sum();
        let boundary = space.boundary_rule();
        // ∂u/∂n = x·n is 1 on the sphere, and on a box's high sides their distance from the origin.
        let through = |group| over_group(&space, &boundary, group, |x| a(x) * v(x));
        let flux = if is_round {
            through(0)
        } else {
            (0..dimension).map(|axis| SIZE[axis] * through(2 * axis + 1)).sum()
        };
        assert_close((energy + source) / flux, 1.0, if is_round { 5e-4 } else { 1e-12 });
    }
}
