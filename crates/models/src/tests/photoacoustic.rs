use driftwell_fem::distance;

use super::*;
use crate::{Absorbed, Optics, Parts, reflection};

const SCATTERING: [f64; 2] = [4.0, 2.5];
const LIGHTS: [f64; 2] = [1.0, 3.5];
const REFLECTION: f64 = 2.759;

/// The greatest relative error of any channel in a uniform body of radius 1, in which the fluence is
/// proportional to cosh(kr), I₀(kr) or sinh(kr)/kr.
fn greatest_error(spaces: &[Arc<Space>], centre: Point, out_of_plane: f64) -> f64 {
    let radial = |z: f64| match spaces[0].mesh().dimension() {
        1 => [z.cosh(), z.sinh()],
        2 => [bessel(0, z), bessel(1, z)],
        _ => [z.sinh() / z, z.cosh() / z - z.sinh() / (z * z)],
    };
    let optics = Optics {
        scattering: SCATTERING.map(constant).to_vec(),
        extinction: vec![vec![0.1, 0.2], vec![0.15, 0.05]],
        reflection: REFLECTION,
        out_of_plane,
    };
    let (fields, absorptions) = ([constant(2.0), constant(0.5)], [0.3, 0.325]);
    let signal = Absorbed { grueneisen: function(|x| 2.0 + x[0]), gain: Some(7.0), offset: Some(0.25) };
    let lights = LIGHTS.map(|light| Parts::everywhere(constant(light))).to_vec();
    let points = spaces[0].mesh().random_points(200, &mut seeded(1));
    let found = forward(spaces, Equation::photoacoustic(optics, lights, signal), &fields, &points);
    assert_eq!(found.len(), 4 * points.len());
    let error = |row: usize| {
        let (channel, point) = (row / points.len(), &points[row % points.len()]);
        let absorption = absorptions[channel / 2];
        let kappa = 1.0 / (3.0 * (absorption + SCATTERING[channel / 2]));
        let k = (absorption / kappa + out_of_plane.powi(2)).sqrt();
        let [edge, slope] = radial(k);
        let fluence = LIGHTS[channel % 2] * radial(k * distance(point, &centre))[0]
            / (edge + 2.0 * REFLECTION * kappa * k * slope);
        (found[row] - 0.25) / (7.0 * (2.0 + point[0]) * absorption * fluence) - 1.0
    };
    let errors = Col::from_fn(found.len(), error);
    assert!(errors.is_all_finite());
    errors.norm_max()
}

/// I₀ or I₁, by its series.
fn bessel(order: i32, z: f64) -> f64 {
    let ratio = |n: i32| z * z / f64::from(4 * n * (n + order));
    (z / 2.0).powi(order) * (1..30).rev().fold(1.0, |sum, n| 1.0 + ratio(n) * sum)
}

#[test]
fn the_fluence_on_a_disk_is_the_bessel_solution() {
    for (tensor, out_of_plane) in [(false, 0.0), (false, 1.2), (true, 1.2)] {
        let spaces = [20, 40].map(|cells| space(&DISK, cells, 2, tensor));
        assert_small(greatest_error(&spaces, [0.0; 3], out_of_plane), 1e-4, (tensor, out_of_plane));
    }
}

#[test]
fn the_fluence_in_a_ball_is_the_sinh_solution() {
    let spaces = [6, 12].map(|cells| space(&Shape::Ball { radius: 1.0 }, cells, 2, false));
    assert_small(greatest_error(&spaces, [0.0; 3], 0.0), 2e-3, "ball");
}

#[test]
fn the_fluence_on_an_interval_is_the_cosh_solution() {
    let spaces = [space(&Shape::Box { size: vec![2.0] }, 100, 2, false)];
    for out_of_plane in [0.0, 1.2] {
        assert_small(greatest_error(&spaces, [1.0, 0.0, 0.0], out_of_plane), 2e-6, out_of_plane);
    }
}

#[test]
fn the_reflection_has_its_tabulated_values() {
    for (index, expected) in [(1.0, 1.0), (1.33, 2.515), (1.37, 2.759), (1.4, 2.948)] {
        assert_small(reflection(index) - expected, 5e-4, index);
    }
}
