use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;

#[test]
fn the_initialiser_lands_near_the_truth() {
    let case = cases::schrodinger_square(16);
    let start = case.model(&case.zeros()).initial_parameters(&[1.0; 8], 0.1).unwrap();
    let truth = ColRef::from_slice(&case.truth);
    assert!((ColRef::from_slice(&start) - truth).norm_l2() < 0.25 * truth.norm_l2(), "{start:?} {truth:?}");
}

/// u(x) = E[g(X_τ) exp(−∫f(X_s) ds)] for Brownian motion that leaves the unit disk at time τ.
#[test]
fn the_state_is_the_feynman_kac_expectation() {
    let f = |point: &Point| 3.0 + 4.0 * (2.0 * point[0] + point[1]).sin().powi(2);
    let (start, spaces) = ([0.3, -0.2, 0.0], [8, 16].map(|cells| space(&DISK, cells, 2, false)));
    let state =
        forward(&spaces, Equation::schrodinger(cases::tilted_boundary()), &[function(f)], &[start])[0];
    let (rng, step, paths) = (&mut seeded(2), 1e-3_f64, 30_000);
    // A walk that is seen only at its steps leaves late, by 0.5826 √step on average.
    let edge = 1.0 - 0.5826 * step.sqrt();
    let walk = |_| {
        let (mut point, mut exponent) = (start, -f(&start) * step / 2.0);
        while point[0].hypot(point[1]) < edge {
            exponent += f(&point) * step;
            point[..2].iter_mut().for_each(|x| *x += step.sqrt() * rng.sample::<f64, _>(StandardNormal));
        }
        (1.0 + 0.5 * point[0] / point[0].hypot(point[1])) * (-exponent - f(&point) * step / 2.0).exp()
    };
    let values: Vec<f64> = (0..paths).map(walk).collect();
    let mean = values.iter().sum::<f64>() / paths as f64;
    let error = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / paths as f64;
    assert!(error < 0.01 * mean && (state - mean).abs() < 4.0 * error, "{mean} ± {error}");
}
