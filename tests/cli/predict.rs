//! `predict` and the pointwise log-likelihood, against `forward` at each draw and against held-out data.

use std::f64::consts::TAU;
use std::fs;

use crate::grid;
use crate::posterior::{Draws, assert_near};
use crate::sandbox::{Outcome, Sandbox, rows};

/// The column of a printed table that has this name.
#[track_caller]
pub fn column(outcome: &Outcome, name: &str) -> Vec<f64> {
    let place = outcome.stdout.lines().next().unwrap().split(',').position(|found| found == name);
    rows(&outcome.stdout).iter().map(|row| row[place.unwrap()]).collect()
}

/// How many of some values lie within the 90% intervals of a predicted quantity.
pub fn covered(predicted: &Outcome, quantity: &str, values: impl IntoIterator<Item = f64>) -> usize {
    let [low, high] = ["q05", "q95"].map(|end| column(predicted, &format!("{quantity}_{end}")));
    values.into_iter().enumerate().filter(|&(row, value)| (low[row]..=high[row]).contains(&value)).count()
}

/// Requires the log-likelihood and `predict` to agree with `forward` at each of a few draws.
fn assert_agrees_with_forward(model: &str, background: f64, noise: f64) {
    let sandbox = Sandbox::new(&format!(
        "domain = {{ shape = 'box', size = [1, 1], cells = 16 }}\nmodel = {{ {model} }}\n\
         prior = {{ modes = 3, background = {background}, scale = 0.3 }}\n\
         data = {{ file = 'observations.csv', noise = {noise} }}\n\
         sampler = {{ chains = 2, draws = 4 }}\noutput.log_likelihood = true"
    ));
    sandbox.succeed("simulate problem.toml --count 20");
    sandbox.finish("run problem.toml");
    let (file, observed) = (sandbox.open("posterior.h5"), sandbox.table("observations.csv"));
    sandbox.write_table("points.csv", "x,y", observed[..20].iter().map(|row| row[..2].into()));
    let (theta, waves) =
        (Draws::read(&sandbox, "posterior.h5", "theta"), file.read::<i64>("basis", "half_waves").unwrap());
    let terms = file.read::<f64>("log_likelihood", "value").unwrap();
    assert_eq!(terms.len(), 8 * observed.len());
    let mut means = vec![0.0; observed.len()];
    for (theta, terms) in theta.values.chunks(3).zip(terms.chunks(observed.len())) {
        let mode =
            |(weight, n): (&f64, &[i64])| format!("({weight})*2*sin({}*pi*x)*sin({}*pi*y)", n[0], n[1]);
        let field = theta.iter().zip(waves.chunks(2)).map(mode).collect::<Vec<_>>().join("+");
        let line = format!("forward problem.toml --at points.csv --coefficient {background}*exp({field})");
        for (row, signal) in column(&sandbox.succeed(&line), "value").into_iter().enumerate() {
            let standard = (observed[row][2] - signal) / noise;
            assert_near(terms[row], -(standard * standard + (TAU * noise * noise).ln()) / 2.0, 0.02);
            means[row] += signal / 8.0;
        }
    }
    let predicted = sandbox.succeed("predict posterior.h5 --at points.csv");
    let [coefficients, states, observations] =
        ["coefficient_mean", "state_mean", "observation_mean"].map(|name| column(&predicted, name));
    assert_eq!(observations.len(), means.len());
    for (row, mean) in means.into_iter().enumerate() {
        assert_near(observations[row], mean, 0.01 * noise);
        // The mean of μ φ is near the product of their means.
        let (factor, tolerance) =
            if model.contains("photo") { (coefficients[row], 0.2) } else { (1.0, 0.01) };
        assert_near(factor * states[row], mean, tolerance * noise);
    }
}

#[test]
fn schrodinger_agrees_with_forward() {
    assert_agrees_with_forward("kind = 'schrodinger', boundary = '1 + x/2'", 5.0, 0.01);
}

#[test]
fn darcy_agrees_with_forward() {
    assert_agrees_with_forward(
        "kind = 'darcy', boundary.left = 1000, flux.top = 1e-5, source = 2e-5",
        1e-5,
        0.05,
    );
}

#[test]
fn photoacoustics_agrees_with_forward() {
    assert_agrees_with_forward(
        "kind = 'photoacoustic', scattering = 20, illumination = [1, '1 + x']",
        0.2,
        0.005,
    );
}

#[test]
fn intervals_hold_nine_in_ten_of_held_out_data() {
    let sandbox = Sandbox::interval("4*exp(0.5*sin(pi*x))");
    sandbox.succeed(
        "simulate problem.toml --count 2000 --coefficient 4*exp(0.5*sin(pi*x)) -o new.csv --set sampler.seed=1",
    );
    for command in ["run", "map"] {
        sandbox.succeed(&format!("{command} problem.toml --force"));
        let predicted = sandbox.succeed("predict posterior.h5 --at new.csv");
        let count = covered(&predicted, "observation", sandbox.table("new.csv").iter().map(|row| row[1]));
        assert_near(count as f64, 1800.0, 3.5 * (2000.0f64 * 0.9 * 0.1).sqrt());
    }
}

#[test]
fn the_file_alone_gives_the_coefficient_on_a_tilted_mesh() {
    let sandbox = Sandbox::new(
        "domain.mesh = 'grid.msh'\nmodel = { kind = 'darcy', boundary = { left = 1, right = 2 }, source = 3 }\n\
         prior = { modes = 6, scale = 0.3 }\ndata = { file = 'observations.csv', noise = 0.01 }\n\
         sampler.draws = 20\noutput.probes = 'probes.csv'",
    );
    sandbox.write("grid.msh", grid::rectangle(grid::tilted));
    sandbox.write_table(
        "probes.csv",
        "x,y,z",
        [[0.3, 0.3], [0.8, 0.55]].map(|[x, y]| grid::tilted(x, y).into()),
    );
    sandbox.succeed("simulate problem.toml --count 50 --coefficient 2");
    sandbox.finish("run problem.toml");
    ["grid.msh", "observations.csv", "problem.toml"]
        .iter()
        .for_each(|name| fs::remove_file(sandbox.path(name)).unwrap());
    let predicted = sandbox.succeed("predict posterior.h5 --at probes.csv");
    for probe in 0..2 {
        let kept = Draws::read(&sandbox, "posterior.h5", "probe").estimate(probe);
        assert_near(column(&predicted, "coefficient_mean")[probe], kept.mean, 0.02 * kept.sd);
        assert_near(column(&predicted, "coefficient_sd")[probe], kept.sd, 0.02 * kept.sd);
    }
}

#[test]
fn bad_points_are_refused() {
    let sandbox = Sandbox::small();
    sandbox.succeed("map problem.toml");
    sandbox.write("far.csv", "x\n0.5\n1.5\n");
    sandbox.refuse("predict posterior.h5 --at far.csv").says(&["far.csv, line 3", "outside the domain"]);
    sandbox.write("words.csv", "x\n0.5\n0.6\nmiddle\n");
    sandbox.refuse("predict posterior.h5 --at words.csv").says(&["words.csv", "line 4"]);
    sandbox.write("none.csv", "x\n");
    sandbox.refuse("predict posterior.h5 --at none.csv").says(&["none.csv"]);
    sandbox.refuse("predict posterior.h5 --at absent.csv").says(&["absent.csv"]);
    sandbox.refuse("predict problem.toml --at probes.csv").says(&["problem.toml"]);
}
