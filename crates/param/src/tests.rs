use std::f64::consts::PI;
use std::sync::Arc;

use driftwell_fem::{Boundary, Rule, Shape, Space, box_mesh};
use driftwell_lanes::{Block, Width};
use faer::{Col, Mat};

use crate::*;

#[test]
fn box_modes_are_orthonormal_in_the_mean_and_match_the_eigensolver() {
    for (size, counts) in
        [(vec![2.5], vec![60]), (vec![2.0, 0.7], vec![30, 12]), (vec![1.0, 0.8, 1.3], vec![7, 6, 9])]
    {
        for boundary in [Boundary::Dirichlet, Boundary::Neumann] {
            let space = Arc::new(Space::new(Arc::new(box_mesh(&size, &counts, true)), 2));
            let (exact, rule) = (Basis::waves(&size, boundary, 7), Rule::gauss(space.element()));
            let (values, weights) =
                (exact.sample(&space.quadrature_points(&rule)).matrix(), space.quadrature(&rule).weights);
            let weighted = Mat::from_fn(values.nrows(), 7, |point, k| {
                values[(point, k)] * weights[point] / space.mesh().measure()
            });
            assert!((values.transpose() * weighted - Mat::<f64>::identity(7, 7)).norm_max() < 1e-9);
            let numerical = Basis::numerical(space, boundary, 7).unwrap();
            for (a, b) in exact.spectrum(2.0).iter().zip(numerical.spectrum(2.0)) {
                assert!((a / b - 1.0).abs() < 5e-3, "{size:?} {boundary:?}: {a} {b}");
            }
        }
    }
}

#[test]
fn a_repeated_eigenvalue_is_never_split() {
    // On the square, 50 = 1 + 49 = 25 + 25 is the eigenvalue of modes 31 to 33.
    let square = Basis::waves(&[1.0, 1.0], Boundary::Dirichlet, 31);
    assert_eq!(square.modes(), 33);
    assert!((square.eigenvalues()[32] / (PI * PI) - 50.0).abs() < 1e-9);
    for (shape, cells, asked, given) in
        [(Shape::Disk { radius: 1.0 }, 16, 7, 8), (Shape::Ball { radius: 1.0 }, 8, 5, 9)]
    {
        let space = Arc::new(Space::new(Arc::new(shape.mesh(cells, false).unwrap()), 2));
        assert_eq!(Basis::numerical(space, Boundary::Dirichlet, asked).unwrap().modes(), given);
    }
}

#[test]
fn the_field_in_lanes_is_the_sum_written_out_and_its_derivatives_are_adjoint() {
    let size = [1.0, 2.0, 0.5];
    let grid = Space::new(Arc::new(box_mesh(&size, &[3, 4, 2], false)), 2).points().to_vec();
    let scattered: Vec<_> = (1..40)
        .map(|i| {
            std::array::from_fn(|axis| size[axis] * (f64::from(i) * [0.618, 0.414, 0.732][axis]).fract())
        })
        .collect();
    let bases = [
        Basis::waves(&size, Boundary::Dirichlet, 20),
        Basis::waves(&size, Boundary::Neumann, 20),
        Basis::blocks([[0.0; 3], size], &[2, 3, 1]),
    ];
    for (basis, link) in bases.iter().flat_map(|basis| [Link::Exp, Link::Softplus].map(|link| (basis, link)))
    {
        for sampled in [basis.sample(&grid), basis.sample(&scattered)] {
            let (field, modes) = (Field::<f64>::new(&sampled, link, true), basis.modes());
            let written_out = |p: &Col<f64>| {
                (sampled.matrix() * p.subrows(0, modes))
                    .iter()
                    .map(|&x| link.value(x) * p[modes].exp())
                    .collect::<Col<f64>>()
            };
            let [p, v] =
                [1.0, 2.0].map(|seed| Col::from_fn(modes + 1, |k| 0.3 * (seed * (k * k + 1) as f64).sin()));
            let mut space = field.at(&p.iter().copied().collect::<Vec<_>>(), Width::Narrow);
            assert!((space.values.column(1).collect::<Col<f64>>() - written_out(&p)).norm_max() < 1e-11);

            let (mut change, mut sites) =
                (Block::zeros(modes + 1, Width::Narrow), Block::zeros(field.sites(), Width::Narrow));
            change.load(v.as_mat());
            field.push_forward(&change, &mut space, &mut sites);
            let (pushed, step) = (sites.column(0).collect::<Col<f64>>(), faer::Scale(1e-6));
            assert!(
                ((written_out(&(&p + step * &v)) - written_out(&(&p - step * &v))) / 2e-6 - &pushed)
                    .norm_max()
                    < 1e-6
            );
            field.pull_back(&mut sites, &mut space, &mut change);
            assert!(
                (change.column(0).collect::<Col<f64>>().transpose() * &v / pushed.squared_norm_l2() - 1.0)
                    .abs()
                    < 1e-10
            );
        }
    }
}

#[test]
fn links_are_one_at_zero_and_invert() {
    for link in [Link::Exp, Link::Softplus] {
        assert!((link.value(0.0) - 1.0).abs() < 1e-15);
        for x in [-20.0, -0.5, 3.0, 200.0] {
            assert!((link.inverse(link.value(x)) - x).abs() < 1e-9);
            assert!(
                ((link.value(x + 1e-6) - link.value(x - 1e-6)) / 2e-6 / link.slope(x) - 1.0).abs() < 1e-6
            );
        }
    }
}
