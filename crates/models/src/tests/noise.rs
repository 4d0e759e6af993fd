//! The covariance of the errors, against the dense matrix.

use driftwell_fem::distance;
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Mat, MatRef, Side};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;
use crate::{Correlated, Measurements, NoiseShape, Observations, correlated_noise};

const CORRELATED: Correlated = Correlated { length: 0.3, share: 0.7 };

/// Points in a unit box, of which the last few repeat the first.
fn scattered(dimension: usize, count: usize, repeats: usize) -> Vec<Point> {
    let rng = &mut seeded(count as u64);
    let mut points: Vec<Point> = (repeats..count)
        .map(|_| std::array::from_fn(|axis| if axis < dimension { rng.random() } else { 0.0 }))
        .collect();
    points.extend_from_within(..repeats);
    points
}

fn correlation(points: &[Point], Correlated { length, share }: Correlated, i: usize, j: usize) -> f64 {
    if i == j { 1.0 } else { share * (-distance(&points[i], &points[j]) / length).exp() }
}

/// Rows with their own sds and a proportional part, and their dense covariance.
fn measured(channels: &[Vec<Point>], correlated: Option<Correlated>) -> (Measurements, Mat<f64>) {
    let mut rows: Vec<_> = (channels.iter().enumerate())
        .flat_map(|(channel, points)| (0..points.len()).map(move |at| (at, channel)))
        .collect();
    rows.sort_unstable();
    let points: Vec<_> = rows.iter().map(|&(at, channel)| channels[channel][at]).collect();
    let (own, signal): (Vec<_>, Vec<_>) =
        (0..rows.len()).map(|row| (0.5 + 0.1 * (row % 4) as f64, 3.0 * (row as f64).sin())).unzip();
    let sd = |row: usize| (own[row].powi(2) + (0.2 * signal[row]).powi(2)).sqrt();
    let covariance = Mat::from_fn(rows.len(), rows.len(), |i, j| {
        let within = correlated.filter(|_| rows[i].1 == rows[j].1);
        sd(i) * sd(j) * within.map_or((i == j).into(), |correlated| correlation(&points, correlated, i, j))
    });
    let observations =
        Observations::new(points, vec![0.0; rows.len()], Some(own), channels.len(), |row| rows[row].1);
    let shape = NoiseShape { proportion: 0.2, correlated };
    (Measurements::independent(Arc::new(observations)).reshaped(shape, &signal).unwrap(), covariance)
}

/// The relative errors of the precision and of its diagonal, and the error of the log determinant for each row.
fn errors(measurements: &Measurements, covariance: &Mat<f64>) -> [f64; 3] {
    let (factor, count) = (covariance.llt(Side::Lower).unwrap(), covariance.nrows());
    let (precision, found) =
        (factor.inverse(), measurements.precision_times(Mat::identity(count, count).as_ref()));
    let diagonal = column(&measurements.conditional_precisions());
    assert!(relative_error(&diagonal, &found.diagonal().column_vector().to_owned()) < 1e-10);
    let log_determinant: f64 = (0..count).map(|row| 2.0 * factor.L()[(row, row)].ln()).sum();
    [
        (found - &precision).norm_l2() / precision.norm_l2(),
        relative_error(&diagonal, &precision.diagonal().column_vector().to_owned()),
        (measurements.log_determinant() - log_determinant) / count as f64,
    ]
}

/// The greatest error of any second moment of the columns, in its standard errors.
fn moment_error(draws: MatRef<'_, f64>, covariance: MatRef<'_, f64>) -> f64 {
    assert!(draws.is_all_finite());
    let (sums, count) = (draws * draws.transpose(), draws.ncols() as f64);
    let standardised = Mat::from_fn(sums.nrows(), sums.nrows(), |i, j| {
        let variance = covariance[(i, i)] * covariance[(j, j)] + covariance[(i, j)].powi(2);
        (sums[(i, j)] - count * covariance[(i, j)]) / (count * variance).sqrt()
    });
    standardised.norm_max()
}

#[test]
fn up_to_thirteen_points_in_a_channel_have_the_exact_covariance() {
    for (dimension, correlated) in
        (1..=3).flat_map(|dimension| [None, Some(CORRELATED)].map(|kind| (dimension, kind)))
    {
        let channels = [(13, 0), (1, 0), (0, 0), (13, 0), (9, 3), (2, 1)]
            .map(|(count, repeats)| scattered(dimension, count, repeats));
        let (measurements, covariance) = measured(&channels, correlated);
        assert_small(column(&errors(&measurements, &covariance)).norm_l2(), 1e-9, (dimension, correlated));
    }
}

#[test]
fn a_few_hundred_points_have_nearly_the_exact_covariance() {
    for (dimension, tolerance) in [(1, 1e-3), (2, 2e-2), (3, 5e-2)] {
        for (length, share) in [(0.03, 0.9), (0.3, 0.7), (2.0, 0.2), (0.3, 0.99)] {
            let (measurements, covariance) =
                measured(&[scattered(dimension, 300, 20)], Some(Correlated { length, share }));
            for error in errors(&measurements, &covariance) {
                assert_small(error, tolerance, (dimension, length, share));
            }
        }
    }
}

#[test]
fn a_change_of_shape_leaves_nothing_of_the_old_one() {
    let (channels, other) = ([scattered(2, 13, 2)], Correlated { length: 1.1, share: 0.4 });
    let signal: Vec<_> = (0..13).map(|row| 3.0 * f64::from(row).sin()).collect();
    let (old, shape) =
        (measured(&channels, Some(CORRELATED)).0, |correlated| NoiseShape { proportion: 0.2, correlated });
    for (new, correlated) in [
        (old.reshaped(shape(Some(other)), &signal), Some(other)),
        (old.perturbed(shape(Some(other)), &signal), Some(other)),
        (old.reshaped(shape(None), &signal), None),
    ] {
        assert_small(
            column(&errors(&new.unwrap(), &measured(&channels, correlated).1)).norm_l2(),
            1e-9,
            correlated,
        );
    }
}

/// Only some of so many points carry the field, and a weak error of long range is what limits a smooth mode.
#[test]
fn thousands_of_points_give_the_right_information_on_smooth_signals() {
    let (count, correlated) = (3000, Correlated { length: 0.5, share: 0.1 });
    for dimension in 1..=3 {
        let points = scattered(dimension, count, 0);
        let signals =
            Mat::from_fn(count, 2, |row, j| (j as f64 * (6.0 * points[row][0] + 3.0 * points[row][1])).cos());
        let dense =
            Mat::from_fn(
                count,
                count,
                |i, j| if j <= i { correlation(&points, correlated, i, j) } else { 0.0 },
            );
        let expected = signals.transpose() * dense.llt(Side::Lower).unwrap().solve(&signals);
        let observations = Arc::new(Observations::new(points, vec![0.0; count], None, 1, |_| 0));
        let shape = NoiseShape { proportion: 0.0, correlated: Some(correlated) };
        let measurements = Measurements::independent(observations).reshaped(shape, &[]).unwrap();
        assert!(measurements.latent(0).unwrap().0.cols() < count);
        for (j, signal) in ["constant", "wave"].into_iter().enumerate() {
            let ratio = measurements.squares(signals.subcols(j, 1)) / expected[(j, j)];
            assert_small(ratio - 1.0, 0.1, (dimension, signal, ratio));
        }
    }
}

#[test]
fn simulated_noise_has_the_covariance() {
    let (points, rng) = (scattered(2, 44, 4), &mut seeded(1));
    let draws: Vec<_> = (0..1500).map(|_| correlated_noise(&points, CORRELATED, rng)).collect();
    let draws = Mat::from_fn(points.len(), draws.len(), |row, j| draws[j][row]);
    let covariance = Mat::from_fn(points.len(), points.len(), |i, j| correlation(&points, CORRELATED, i, j));
    assert_small(moment_error(draws.as_ref(), covariance.as_ref()), 4.5, "second moments");
    let squares = (draws.transpose() * covariance.llt(Side::Lower).unwrap().solve(&draws))
        .diagonal()
        .column_vector()
        .sum();
    let count = (draws.nrows() * draws.ncols()) as f64;
    assert_small((squares - count) / (2.0 * count).sqrt(), 4.0, "χ²");
}

#[test]
fn a_draw_of_the_white_part_is_standard_normal_about_its_expectation() {
    let (channels, rng) = ([scattered(2, 13, 3), Vec::new(), scattered(3, 8, 0)], &mut seeded(1));
    let ((measurements, covariance), count) = (measured(&channels, Some(CORRELATED)), 21);
    let factor = covariance.llt(Side::Lower).unwrap();
    let errors = factor.L() * Mat::<f64>::from_fn(count, 10_000, |_, _| rng.sample(StandardNormal));
    let drawn = measurements.white_part(errors.as_ref(), Some(rng));
    assert_small(moment_error(drawn.as_ref(), Mat::identity(count, count).as_ref()), 4.5, "second moments");

    // The white part's covariance with the errors is the diagonal √(1 − share) S.
    let coupling = Col::from_fn(count, |row| ((1.0 - CORRELATED.share) * covariance[(row, row)]).sqrt());
    let expected = coupling.as_diagonal() * factor.solve(&errors);
    assert_small(
        (measurements.white_part(errors.as_ref(), None) - &expected).norm_l2() / expected.norm_l2(),
        1e-9,
        "expectation",
    );
    let remainder = (drawn - expected) * errors.transpose() / errors.ncols() as f64;
    assert_small(remainder.norm_max(), 0.04, "what the errors say of the remainder");
}
