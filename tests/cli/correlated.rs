//! Correlated noise, against dense covariance matrices.

use std::f64::consts::TAU;

use driftwell_diagnostics::quantiles;
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, Mat, Side};

use crate::posterior::{Draws, assert_near, failed_checks, named, number};
use crate::predict::column;
use crate::sandbox::{Sandbox, UNTRUSTWORTHY};

/// Nothing flows, so the head is one constant, and its estimate is that of generalised least squares.
const STILL: &str = r#"
domain = { shape = "box", size = [1.0, 0.8], cells = 4 }
model = { kind = "darcy", boundary = { left = "unknown" }, boundary_modes = 1, boundary_scale = 1e3 }
prior = { modes = 1, background = 1, scale = 0.1 }
data = { file = "observations.csv", noise = 0.5, correlation_length = 0.2, correlated_share = 0.8 }
output = { log_likelihood = true }
"#;
const SIMULATE: &str = "simulate problem.toml --coefficient 1 --set model.boundary.left=7";
const VARIANCE: f64 = 0.25;

/// The covariance of the correlated parts of the errors in two rows.
fn shared(a: &[f64], b: &[f64]) -> f64 {
    VARIANCE * 0.8 * (-(a[0] - b[0]).hypot(a[1] - b[1]) / 0.2).exp()
}

fn covariance(table: &[Vec<f64>]) -> Mat<f64> {
    Mat::from_fn(
        table.len(),
        table.len(),
        |i, j| if i == j { VARIANCE } else { shared(&table[i], &table[j]) },
    )
}

#[test]
fn simulated_noise_is_whitened_by_its_dense_covariance() {
    let (sandbox, seeds, count) = (Sandbox::new(STILL), 24, 300);
    // The first few whitened errors carry the long range, and the last the short range and the share.
    let mut squares = vec![0.0; count];
    for seed in 0..seeds {
        sandbox.succeed(&format!("{SIMULATE} --count {count} --force --set sampler.seed={seed}"));
        let table = sandbox.table("observations.csv");
        let mut errors = Mat::from_fn(count, 1, |row, _| table[row][2] - 7.0);
        covariance(&table).llt(Side::Lower).unwrap().L().solve_lower_triangular_in_place(errors.as_mut());
        squares.iter_mut().zip(errors.col(0).iter()).for_each(|(sum, error)| *sum += error * error);
    }
    for part in [&squares[..10], &squares[10..80], &squares[80..]] {
        let terms = (seeds * part.len()) as f64;
        assert_near(part.iter().sum::<f64>() / terms, 1.0, 3.5 * (2.0 / terms).sqrt());
    }
}

#[test]
fn a_constant_head_has_the_posterior_and_the_predictions_of_kriging() {
    let sandbox = Sandbox::new(STILL);
    sandbox.succeed(&format!("{SIMULATE} --count 100"));
    sandbox.succeed("run problem.toml --set sampler.draws=250");
    let table = sandbox.table("observations.csv");
    let precision = covariance(&table).llt(Side::Lower).unwrap().inverse();
    let (values, ones) = (Col::from_fn(100, |row| table[row][2]), Col::<f64>::ones(100));
    let variance = 1.0 / (ones.transpose() * &precision * &ones);
    let mean = variance * (ones.transpose() * &precision * &values);

    let heads = Draws::read(&sandbox, "posterior.h5", "boundary");
    let head = heads.estimate(0);
    assert_near(head.mean, mean, 4.0 * head.mcse + 0.05 * head.sd);
    assert_near(head.sd / variance.sqrt(), 1.0, 0.06);

    // The sparse covariance differs a little from the dense one.
    let terms = sandbox.open("posterior.h5").read::<f64>("log_likelihood", "value").unwrap();
    let weighted = &precision * Col::from_fn(100, |row| values[row] - heads.values[0]);
    let exact = |row: usize| {
        ((precision[(row, row)] / TAU).ln() - weighted[row].powi(2) / precision[(row, row)]) / 2.0
    };
    assert_near((0..100).map(|row| (terms[row] - exact(row)).abs()).sum::<f64>() / 100.0, 0.0, 0.02);

    let points = [vec![0.5, 0.4], vec![0.0, 0.8], vec![0.9, 0.1], table[0][..2].into()];
    sandbox.write_table("points.csv", "x,y", points.clone());
    let predicted = sandbox.succeed("predict posterior.h5 --at points.csv");
    for (index, point) in points.iter().enumerate() {
        let with = Col::from_fn(100, |row| shared(point, &table[row]));
        let weights = &precision * &with;
        let (rest, explained) = (1.0 - weights.sum(), weights.transpose() * &with);
        let sd = (VARIANCE - explained + rest * rest * variance).sqrt();
        assert_near(
            column(&predicted, "observation_mean")[index],
            rest * mean + weights.transpose() * &values,
            0.05 * sd,
        );
        assert_near(column(&predicted, "observation_sd")[index], sd, 0.02 * sd);
    }
}

#[test]
fn the_residual_check_recommends_a_length_which_is_then_found() {
    let sandbox = Sandbox::new(STILL);
    sandbox.succeed(&format!("{SIMULATE} --count 1500 --set data.correlation_length=0.04"));
    let line = "map problem.toml --force --set data.correlated_share= --set data.noise=unknown --set output=";
    let independent = sandbox.execute(&format!("{line} --set data.correlation_length="));
    independent.exits(UNTRUSTWORTHY).says(&["data.correlation_length = \"unknown\""]);
    assert_eq!(failed_checks(&sandbox.summary("posterior.h5")), ["residual_pattern"]);

    sandbox.succeed(&format!("{line} --set data.correlation_length=unknown"));
    let problem = sandbox.open("posterior.h5").text("", "problem").unwrap();
    let found = |key: &str| -> f64 {
        problem
            .lines()
            .find_map(|line| line.strip_prefix(key))
            .unwrap()
            .trim_matches([' ', '='])
            .parse()
            .unwrap()
    };
    assert_near(found("correlation_length"), 0.04, 0.015);
    assert_near(found("correlated_share"), 0.8, 0.1);
    assert_near(number(&named(&sandbox.summary("posterior.h5")["scalars"], "noise")["mean"]), 0.5, 0.07);
}

#[test]
fn shards_resume_and_merge_with_their_log_likelihood() {
    let sandbox = Sandbox::new(STILL);
    sandbox.succeed(&format!("{SIMULATE} --count 40"));
    let line = "run problem.toml --set data.correlation_length=unknown --set data.noise=unknown --set sampler.chains=2";
    for (draws, rest) in [(10, "-o a.h5"), (20, "-o a.h5 --resume"), (20, "-o b.h5 --shard 1")] {
        sandbox.finish(&format!("{line} --set sampler.draws={draws} {rest}"));
    }
    sandbox.finish("merge a.h5 b.h5 -o both.h5");
    let [a, b, both] = ["a.h5", "b.h5", "both.h5"]
        .map(|file| sandbox.open(file).read::<f64>("log_likelihood", "value").unwrap());
    assert_eq!([a.len() + b.len(), both.len()], [4 * 20 * 40; 2]);
    a.iter().chain(&b).zip(both).for_each(|(&apart, merged)| assert_near(merged, apart, 1e-6));
}

#[test]
fn the_interval_of_the_noise_allows_for_its_unknown_shape() {
    let sandbox = Sandbox::new(STILL);
    sandbox.succeed(&format!("{SIMULATE} --count 150"));
    let unknown =
        "--set data.correlation_length=unknown --set data.correlated_share= --set data.noise=unknown";
    sandbox.succeed(&format!("run problem.toml {unknown} --set data.noise_guess=0.5 --set sampler.ess=3000"));
    let mut logarithms: Vec<_> =
        Draws::read(&sandbox, "posterior.h5", "noise").values.iter().map(|sd| sd.ln()).collect();
    let found = quantiles(&mut logarithms, [0.05, 0.95]);

    // The posterior on a grid of ln noise, ln length and the share's log odds, with the head integrated out.
    let table = sandbox.table("observations.csv");
    let (values, ones) = (Col::from_fn(150, |row| table[row][2]), Col::<f64>::ones(150));
    let (steps, mut weights) = (|count: i32| (-count..=count).map(f64::from), vec![0.0; 401]);
    for (a, b) in steps(15).flat_map(|a| steps(15).map(move |b| (0.2 * a, 0.2 * b))) {
        let (length, odds) = (1f64.hypot(0.8) / 15.0 * (1.5 * a).exp(), 3.0 * (2.5 * b).exp());
        let apart = |i: usize, j: usize| (table[i][0] - table[j][0]).hypot(table[i][1] - table[j][1]);
        let correlation = Mat::from_fn(150, 150, |i, j| {
            (f64::from(i == j) + odds * (-apart(i, j) / length).exp()) / (1.0 + odds)
        });
        let factor = correlation.llt(Side::Lower).unwrap();
        let (of_values, of_ones) = (factor.solve(&values), factor.solve(&ones));
        let squares = values.transpose() * &of_values - of_values.sum().powi(2) / of_ones.sum();
        let volume = factor.L().diagonal().column_vector().iter().map(|entry| entry.ln()).sum::<f64>()
            + of_ones.sum().ln() / 2.0;
        for (weight, change) in weights.iter_mut().zip(steps(200).map(|step| 0.01 * step)) {
            let (sd, prior) = (0.5 * change.exp(), a * a + b * b + change * change / 4.0);
            *weight += (-149.0 * sd.ln() - volume - (squares / (sd * sd) + prior) / 2.0).exp();
        }
    }
    let total: f64 = weights.iter().sum();
    let exact = [0.05, 0.95].map(|share| {
        let below = (0..weights.len()).take_while(|&end| weights[..=end].iter().sum::<f64>() < share * total);
        0.5f64.ln() + 0.01 * (below.count() as f64 - 200.0)
    });
    // At a known shape the interval would be 3.3/√(2 · 150) wide.
    let width = exact[1] - exact[0];
    assert!(width > 2.0 * 0.19, "{width}");
    (0..2).for_each(|end| assert_near(found[end], exact[end], 0.25 * width));

    // The pointwise terms go with the estimated shape, at which a wider noise would lose tens of nats.
    let terms = sandbox.open("posterior.h5").read::<f64>("log_likelihood", "value").unwrap();
    let mut totals: Vec<f64> = terms.chunks(150).map(|terms| terms.iter().sum()).collect();
    let [low, high] = quantiles(&mut totals, [0.05, 0.95]);
    assert!(high - low < 5.0, "{low} to {high}");
}
