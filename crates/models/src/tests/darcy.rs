use std::f64::consts::TAU;

use driftwell_fem::{distance, dot};

use super::*;
use crate::{Parts, Source};

/// u = sin(w·x + 0.3) and a = exp(c·x), with heads on the low sides and inflows through the high ones.
#[test]
fn the_head_converges_to_a_manufactured_solution() {
    for (dimension, cells, tensor) in
        [(1, 8, false), (2, 8, false), (2, 8, true), (3, 4, false), (3, 4, true)]
    {
        let [w, c]: [Point; 2] = [[1.0, 2.0, -0.7], [1.0, -0.5, 0.8]]
            .map(|full| std::array::from_fn(|axis| if axis < dimension { full[axis] } else { 0.0 }));
        let (phase, conductivity) = (move |x: &Point| dot(&w, x) + 0.3, move |x: &Point| dot(&c, x).exp());
        let inflow = |axis: usize| function(move |x| conductivity(x) * w[axis] * phase(x).cos());
        let source = Source {
            inflow: Parts((0..dimension).map(|axis| (Some(2 * axis + 1), Some(inflow(axis)))).collect()),
            density: Some(function(move |x| {
                conductivity(x) * (dot(&w, &w) * phase(x).sin() - dot(&c, &w) * phase(x).cos())
            })),
            ..Source::default()
        };
        let head = function(move |x| phase(x).sin());
        let heads = Parts((0..dimension).map(|axis| (Some(2 * axis), Some(head.clone()))).collect());
        let spaces = [cells, 2 * cells].map(|cells| space(&unit_box(dimension), cells, 2, tensor));
        let points = spaces[0].mesh().random_points(500, &mut seeded(1));
        let [coarse, fine] = [1, 2].map(|levels| {
            let equation = Equation::darcy(heads.clone(), source.clone());
            let found = forward(&spaces[..levels], equation, &[function(conductivity)], &points);
            relative_error(&column(&found), &points.iter().map(&*head).collect())
        });
        assert_small(fine, 0.2 / (2.0 * cells as f64).powi(3), (dimension, tensor));
        assert_small((coarse / fine).log2() - 3.0, 0.3, (dimension, tensor));
    }
}

#[test]
fn a_side_with_no_condition_lets_nothing_through() {
    let heads = Parts(vec![(Some(0), Some(constant(0.0))), (Some(1), Some(constant(1.0)))]);
    let (space, equation) = (space(&unit_box(2), 12, 2, false), Equation::darcy(heads, Source::default()));
    let points = space.mesh().random_points(100, &mut seeded(1));
    let found = forward(&[space], equation, &[function(|x| x[0].exp())], &points);
    let expected = points.iter().map(|x| (-x[0]).exp_m1() / (-1.0_f64).exp_m1()).collect();
    assert_small(relative_error(&column(&found), &expected), 2e-5, "layers");
}

/// Off the centre of the disk, an image of the well outside it keeps the head on the circle level.
#[test]
fn a_well_draws_the_head_down_by_thiems_logarithm() {
    let (rate, conductivity, level, space) = (-3.0, 2.5, 100.0, space(&DISK, 32, 2, false));
    for well in [[0.0; 3], [0.31, -0.17, 0.0]] {
        let mut points = space.mesh().random_points(200, &mut seeded(1));
        points.retain(|x| distance(x, &well) > 0.25);
        let source = Source { wells: vec![(well, rate)], ..Source::default() };
        let equation = Equation::darcy(Parts::everywhere(constant(level)), source);
        let found = forward(std::slice::from_ref(&space), equation, &[constant(conductivity)], &points);
        let rise = |x: &Point| {
            let image = (1.0 - 2.0 * dot(x, &well) + dot(x, x) * dot(&well, &well)).sqrt();
            rate / (TAU * conductivity) * (image / distance(x, &well)).ln()
        };
        let found = found.iter().map(|head| head - level).collect();
        assert_small(relative_error(&found, &points.iter().map(rise).collect()), 2e-4, well);
    }
}
