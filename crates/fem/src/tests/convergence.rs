//! Δu/2 = f u with u given on the boundary, against closed forms.

use driftwell_lanes::{SharedFactor, Symbolic};
use faer::Mat;

use super::*;
use crate::point::norm;
use crate::{Element, Location, Rule, submatrix};

/// k = √(2f)
const WAVENUMBER: f64 = 2.0;

fn slab(point: &Point) -> f64 {
    (WAVENUMBER * point[0]).cosh()
}

/// I₀(kr) = Σ (kr/2)²ⁿ / n!²
fn disk(point: &Point) -> f64 {
    (1..20).rev().fold(1.0, |sum, n| 1.0 + sum * (0.5 * WAVENUMBER * norm(point) / f64::from(n)).powi(2))
}

fn ball(point: &Point) -> f64 {
    let radius = norm(point).max(1e-100);
    (WAVENUMBER * radius).sinh() / radius
}

/// The L² error relative to the solution's norm.
fn error(space: &Space, exact: fn(&Point) -> f64) -> f64 {
    let rule = Rule::gauss(space.element());
    let matrix = &space.stiffness(&rule) + &space.mass(&space.quadrature(&rule), |_| WAVENUMBER * WAVENUMBER);
    let free: Vec<u32> =
        (0..space.node_count() as u32).filter(|&node| !space.is_boundary()[node as usize]).collect();
    let mut nodal: Vec<f64> = space.points().iter().map(exact).collect();
    free.iter().for_each(|&node| nodal[node as usize] = 0.0);
    let mut solution = Mat::from_fn(free.len(), 1, |row, _| {
        -matrix
            .outer_view(free[row] as usize)
            .unwrap()
            .iter()
            .map(|(node, value)| value * nodal[node])
            .sum::<f64>()
    });
    let inner = submatrix(&matrix, &free);
    SharedFactor::<f64>::new(Arc::new(Symbolic::analyse(&inner)), &inner)
        .unwrap()
        .solve_columns(solution.as_mut());
    free.iter().enumerate().for_each(|(row, &node)| nodal[node as usize] = solution[(row, 0)]);

    // The error is unusually small at an element's own Gauss points, so take those of the cell's children.
    let fine = rule_on_children(space.mesh().kind());
    let (weights, points) = (space.quadrature(&fine).weights, space.quadrature_points(&fine));
    let (mut squared_error, mut squared_norm) = (0.0, 0.0);
    for (index, (weight, point)) in weights.iter().zip(&points).enumerate() {
        let (cell, local) = (index / fine.points.len(), index % fine.points.len());
        let value = space.value(&Location { cell: cell as u32, reference: fine.points[local] }, &nodal);
        squared_error += weight * (value - exact(point)).powi(2);
        squared_norm += weight * exact(point).powi(2);
    }
    (squared_error / squared_norm).sqrt()
}

fn rule_on_children(kind: CellKind) -> Rule {
    let corners = Element::new(kind, 1).nodes();
    let mut builder = MeshBuilder::new(corners.to_vec());
    builder.add_cell(kind.dimension(), &(0..corners.len() as u32).collect::<Vec<_>>(), &[]);
    let children = space(builder.build().unwrap().0.refined(), 2);
    let rule = Rule::gauss(children.element());
    Rule { points: children.quadrature_points(&rule), weights: children.quadrature(&rule).weights }
}

/// For orders 1 and 2: halving the cells divides the error by 2^(order + 1), to below its ceiling.
#[track_caller]
fn assert_converges(coarse: Mesh, fine: Mesh, exact: fn(&Point) -> f64, ceilings: [f64; 2]) {
    for (order, ceiling) in [1, 2].into_iter().zip(ceilings) {
        let [before, after] = [&coarse, &fine].map(|mesh| error(&space(mesh.clone(), order), exact));
        let rate = (before / after).log2();
        let label = format!("{:?} of order {order}: error {after:.2e}, rate {rate:.2}", fine.kind());
        assert!(after < ceiling && (rate - order as f64 - 1.0).abs() < 0.35, "{label}");
    }
}

#[test]
fn every_element_converges_on_a_box() {
    for kind in KINDS {
        assert_converges(unit_box(kind, 4), unit_box(kind, 4).refined(), slab, [7e-3, 1e-4]);
    }
}

#[test]
fn curved_cells_converge_on_a_disk() {
    for kind in [Triangle, Quadrilateral] {
        assert_converges(round(kind, 16), round(kind, 32), disk, [1e-3, 1e-5]);
        assert_converges(round(kind, 16), round(kind, 16).refined(), disk, [1e-3, 1e-5]);
    }
}

#[test]
fn curved_cells_converge_in_a_ball() {
    assert_converges(round(Tetrahedron, 6), round(Tetrahedron, 12), ball, [5e-3, 1.2e-4]);
    assert_converges(round(Tetrahedron, 6), round(Tetrahedron, 6).refined(), ball, [5e-3, 1.2e-4]);
    assert_converges(round(Hexahedron, 4), round(Hexahedron, 4).refined(), ball, [7e-3, 2e-4]);
}
