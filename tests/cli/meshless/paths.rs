//! Bridges, the vacancy and smoothing.

use faer::{Mat, Side};

use super::{field, template};
use crate::posterior::{assert_near, number};
use crate::sandbox::{Sandbox, UNTRUSTWORTHY};

#[test]
fn draws_have_the_moments_of_the_ornstein_uhlenbeck_bridge() {
    let sandbox = Sandbox::new(
        "model = { kind = 'bridge', drift = '-3*x', gamma = 0.8, start = 2, end = -1, duration = 1 }",
    );
    sandbox.succeed("run problem.toml --set sampler.ess=4000");
    let (means, sds) = (field(&sandbox, "mean"), field(&sandbox, "sd"));
    for point in [5, 50, 80] {
        let [late, early] =
            [point as f64 / 100.0, 1.0 - point as f64 / 100.0].map(|t| (3.0 * t).sinh() / 3f64.sinh());
        let sd = (0.64 * late * early * 3f64.sinh() / 3.0).sqrt();
        assert_near(means[point], 2.0 * early - late, 0.08 * sd);
        assert_near(sds[point], sd, 0.06 * sd);
    }
}

/// Of the chain itself, on a grid of places and with short steps, which shares nothing with Girsanov's formula.
#[test]
fn a_double_well_has_the_marginals_of_its_transition_matrix() {
    let sandbox = template("bridge");
    sandbox
        .succeed("run problem.toml --set model.points=201 --set model.duration=4 --set model.gamma=1.2")
        .says(&["3 in", "chains changed"]);
    let (places, step): (Vec<_>, _) =
        ((-100..=100).map(|index| f64::from(index) / 40.0).collect(), 1.0 / 512.0);
    let mut transition = Mat::from_fn(201, 201, |from, to| {
        let x: f64 = places[from];
        let variance = 1.44 * step;
        (-(places[to] - x - step * (4.0 * x - 4.0 * x.powi(3))).powi(2) / (2.0 * variance)).exp()
            / (std::f64::consts::TAU * variance).sqrt()
            / 40.0
    });
    (0..9).for_each(|_| transition = &transition * &transition);
    let later = &transition * &transition * &transition;
    let moment = |power: i32| {
        (0..201).map(|k| transition[(60, k)] * later[(k, 140)] * places[k].powi(power)).sum::<f64>()
    };
    let (mean, square) = (moment(1) / moment(0), moment(2) / moment(0));
    assert_near(field(&sandbox, "mean")[50], mean, 0.09);
    assert_near(field(&sandbox, "sd")[50], (square - mean * mean).sqrt(), 0.06);
}

#[test]
fn chains_that_keep_their_crossings_are_not_trusted() {
    let outcome = template("bridge").execute("run problem.toml --set model.duration=30 --set model.gamma=0.75 --set sampler.draws=8 --set sampler.method=pcn");
    outcome.exits(UNTRUSTWORTHY).says(&["FAIL crossings", "no chain visited paths with different numbers"]);
}

#[test]
fn a_fixed_step_is_accepted_as_often_on_any_grid() {
    let sandbox = template("bridge");
    let rates = [100, 2000].map(|points| {
        sandbox.finish(&format!(
            "run problem.toml --force --set model.points={points} --set model.duration=1 --set sampler.method=theta --set sampler.step=1 --set sampler.draws=100"
        ));
        let rates: Vec<f64> = sandbox.open("posterior.h5").read("sample_stats", "acceptance_rate").unwrap();
        rates.iter().sum::<f64>() / rates.len() as f64
    });
    assert!((0.3..0.95).contains(&rates[0]), "{rates:?}");
    assert_near(rates[1], rates[0], 0.06);
}

#[test]
fn a_drift_that_jumps_and_a_coarse_grid_are_named() {
    let sandbox = template("bridge");
    sandbox.refuse("run problem.toml --set model.potential=abs(x)").says(&["model.potential", "may jump"]);
    sandbox
        .refuse("run problem.toml --set model.potential=x*y")
        .says(&["--set model.potential", "unknown name `y`"]);
    sandbox
        .execute("run problem.toml --set model.points=12 --set sampler.draws=20")
        .exits(UNTRUSTWORTHY)
        .says(&["FAIL resolution", "Raise model.points"]);
}

/// A mirror and a reversal of time take the hop to itself.
#[test]
fn the_hop_is_symmetric() {
    let sandbox = template("vacancy");
    sandbox.finish("run problem.toml --set model.lattice=[3,4] --set model.cutoff=1.8 --set model.duration=0.05 --set sampler.ess=300");
    let time = &sandbox.summary("posterior.h5")["scalars"][0];
    assert_near(number(&time["mean"]), 0.025, 4.0 * number(&time["mcse"]));
    let (means, sds) = (field(&sandbox, "mean"), field(&sandbox, "sd"));
    let (last, early) = (means.len() - 22, means.len() / 22 / 3 * 22);
    assert!(means[last] - means[0] > 0.8);
    assert_near(means[early] - means[0], means[last] - means[last - early], 0.3 * sds[early]);
    assert_near(sds[early], sds[last - early], 0.2 * sds[early]);
}

/// In a cold crystal that ends where it starts, each normal mode is an Ornstein–Uhlenbeck bridge.
#[test]
fn a_cold_crystal_is_harmonic() {
    let (spacing, height) = (1.1, 1.1 * 0.75f64.sqrt());
    let sandbox = Sandbox::new(&format!(
        "model = {{ kind = 'vacancy', box = [3.3, {}], cutoff = 1.6, temperature = 1e-4, duration = 0.02, points = 41 }}\ndata.file = 'atoms.csv'",
        4.0 * height
    ));
    let atoms: Vec<_> = (0..12)
        .map(|k| [spacing * (f64::from(k % 3) + 0.5 * f64::from(k / 3 % 2)), height * f64::from(k / 3)])
        .collect();
    sandbox.write_table("atoms.csv", "x0,y0,x1,y1", atoms.iter().map(|atom| atom.repeat(2)));
    sandbox.succeed("run problem.toml --set sampler.ess=3000");
    // Only nearest neighbours interact, and they are nearer than the taper.
    let (pull, bend) = (
        24.0 * (spacing.powi(-8) - 2.0 * spacing.powi(-14)),
        24.0 * (26.0 * spacing.powi(-14) - 7.0 * spacing.powi(-8)),
    );
    let mut hessian = Mat::<f64>::zeros(24, 24);
    for (a, b) in (0..12).flat_map(|a| (0..12).map(move |b| (a, b))) {
        let gap = [(0, 3.3), (1, 4.0 * height)].map(|(axis, period)| {
            (atoms[a][axis] - atoms[b][axis] + period / 2.0).rem_euclid(period) - period / 2.0
        });
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)]
            .into_iter()
            .filter(|_| (gap[0].hypot(gap[1]) - spacing).abs() < 1e-9)
        {
            let entry = (bend - pull) * gap[i] * gap[j] / (spacing * spacing) + f64::from(i == j) * pull;
            hessian[(2 * a + i, 2 * a + j)] += entry;
            hessian[(2 * a + i, 2 * b + j)] -= entry;
        }
    }
    let (eigen, sds) = (hessian.self_adjoint_eigen(Side::Lower).unwrap(), field(&sandbox, "sd"));
    for axis in 0..2 {
        let variance =
            |mode: usize| (eigen.S()[mode].max(1e-6) * 0.01).tanh() / eigen.S()[mode].max(1e-6) * 1e-4;
        let expected = (0..24).map(|mode| eigen.U()[(axis, mode)].powi(2) * variance(mode)).sum::<f64>();
        let found = (0..12).map(|atom| sds[20 * 24 + 2 * atom + axis].powi(2)).sum::<f64>() / 12.0;
        assert_near(found, expected, 0.04 * expected);
    }
}

#[test]
fn a_rate_in_the_place_of_its_integral_is_not_trusted() {
    let sandbox = template("smoothing");
    let rows = sandbox.table("observations.csv");
    sandbox.write_table(
        "observations.csv",
        "Time (s),y",
        rows.windows(2).take(100).map(|pair| vec![pair[0][0], (pair[1][1] - pair[0][1]) / 0.02]),
    );
    sandbox
        .execute("run problem.toml --set sampler.draws=20 --set model.drift=-x")
        .exits(UNTRUSTWORTHY)
        .says(&["FAIL residual_size", "running integral"]);
}

#[test]
fn rows_too_far_apart_for_the_drift_are_not_trusted() {
    let sandbox = template("smoothing");
    let settings = "--force --set model.drift=-15*x";
    sandbox.succeed(&format!("simulate problem.toml --count 101 {settings}"));
    sandbox
        .execute(&format!("run problem.toml {settings}"))
        .exits(UNTRUSTWORTHY)
        .says(&["FAIL resolution", "1.50 of the time"]);
    sandbox.succeed(&format!("run problem.toml {settings} --set checks.mesh=false"));
}

#[test]
fn a_signal_that_is_held_too_tightly_is_not_trusted() {
    let outcome =
        template("smoothing").execute("run problem.toml --set model.gamma=0.1 --set sampler.draws=20");
    outcome.exits(UNTRUSTWORTHY).says(&["FAIL residual_pattern", "Raise model.gamma"]);
}
