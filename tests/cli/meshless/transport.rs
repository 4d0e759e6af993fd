//! Rays and tracers.

use std::f64::consts::{PI, TAU};

use faer::{Mat, Scale};

use super::template;
use crate::posterior::assert_near;
use crate::sandbox::{Sandbox, UNTRUSTWORTHY, rows};

fn skew([x, y, z]: [f64; 3]) -> Mat<f64> {
    faer::mat![[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]]
}

/// U along the chord of the disk of radius 2 at y = 1.2, from left to right.
fn exit(field: [&str; 3]) -> Mat<f64> {
    let sandbox = Sandbox::new("model = { kind = 'xray', radius = 2 }");
    sandbox.write("rays.csv", "x0,y0,x1,y1\n-5,1.2,3,1.2\n");
    let row = rows(
        &sandbox
            .succeed(&format!(
                "forward problem.toml --at rays.csv --coefficient {}",
                field.join(" --coefficient ")
            ))
            .stdout,
    )
    .remove(0);
    Mat::from_fn(3, 3, |i, j| row[4 + 3 * i + j])
}

#[test]
fn a_commuting_field_turns_by_its_integral() {
    let (axis, angle) = (skew([0.6, 0.0, -0.8]), 2.0 * 1.2 * 1.6f64.sinh());
    let expected =
        Mat::<f64>::identity(3, 3) - Scale(angle.sin()) * &axis + Scale(1.0 - angle.cos()) * &axis * &axis;
    assert!((exit(["0.6*y*exp(x)", "0", "-0.8*y*exp(x)"]) - expected).norm_max() < 1e-5);
}

#[test]
fn any_other_field_matches_many_small_steps() {
    let (mut expected, step) = (Mat::<f64>::identity(3, 3), 3.2 / 2e4);
    for x in (0..20_000).map(|index| -1.6 + step * (f64::from(index) + 0.5)) {
        let turn = Scale(-step) * skew([x, 1.2, (2.0 * x).cos()]);
        expected = &expected + &turn * &expected + Scale(0.5) * &turn * &turn * &expected;
    }
    assert!((exit(["x", "y", "cos(2*x)"]) - expected).norm_max() < 1e-5);
}

/// Each tracer's places at the times of a table, on a torus of side 2.
fn tracks(flow: &str, viscosity: f64, stream: &str, table: &str) -> Vec<Vec<f64>> {
    let sandbox = Sandbox::new(&format!(
        "model = {{ kind = 'lagrangian', flow = '{flow}', viscosity = {viscosity}, size = 2 }}"
    ));
    sandbox.write("times.csv", table);
    rows(&sandbox.succeed(&format!("forward problem.toml --at times.csv --coefficient {stream}")).stdout)
}

/// A tracer moves along the crests of one wave, so its speed only decays, under either flow.
#[test]
fn a_single_fourier_mode_carries_tracers_in_straight_lines() {
    for flow in ["stokes", "navier-stokes"] {
        let found = tracks(
            flow,
            0.02,
            "0.1*sin(pi*(x+2*y))",
            "tracer,t,x,y\n1,0,0.3,0.4\n1,0.7,,\n1,2,,\n2,0.5,1.9,0.1\n2,1.1,,\n",
        );
        let rate = 0.02 * 5.0 * PI * PI;
        for (release, seen) in [(0, 1), (0, 2), (3, 4)].map(|(release, seen)| (&found[release], &found[seen]))
        {
            let way = 0.1
                * PI
                * (PI * (release[2] + 2.0 * release[3])).cos()
                * ((-rate * release[1]).exp() - (-rate * seen[1]).exp())
                / rate;
            assert_near(seen[2], release[2] + 2.0 * way, 1e-5);
            assert_near(seen[3], release[3] - way, 1e-5);
        }
    }
}

/// For ψ = a sin πx + b sin 2πy, advection adds (6/5)π²ab cos πx cos 2πy to ∂ψ/∂t, and so half its velocity times t²
/// to a tracer's place.
#[test]
fn two_modes_feed_a_third() {
    let [plain, inertial] = ["stokes", "navier-stokes"].map(|flow| {
        tracks(flow, 1e-6, "0.3*sin(pi*x)+0.2*sin(2*pi*y)", "tracer,t,x,y\n1,0,0.2,0.15\n1,0.005,,\n")
    });
    let (size, (x, y)) = (1.2 * PI * PI * 0.06 * 0.005f64.powi(2) / 2.0, (0.2 * PI, 0.15 * TAU));
    for (axis, expected) in [(2, -size * TAU * x.cos() * y.sin()), (3, size * PI * x.sin() * y.cos())] {
        assert_near(inertial[1][axis] - plain[1][axis], expected, 0.05 * expected.abs());
    }
}

#[test]
fn an_unknown_noise_does_not_hide_a_poor_fit() {
    for kind in ["xray", "lagrangian"] {
        let outcome = template(kind).execute("map problem.toml --set data.noise=unknown --set prior.modes=3");
        outcome.exits(UNTRUSTWORTHY).says(&["FAIL residual_pattern"]);
    }
}

#[test]
fn wrapped_places_and_named_tracers_in_any_order_give_the_same_fit() {
    let sandbox = template("lagrangian");
    let mode = |name: &str| {
        sandbox.succeed(&format!("map problem.toml -o {name}"));
        sandbox.open(name).read::<f64>("field", "mean").unwrap()
    };
    let (clean, rows) = (mode("clean.h5"), sandbox.table("observations.csv"));
    assert!(rows.iter().any(|row| !(0.0..1.0).contains(&row[2])));
    let line = |row: &Vec<f64>| {
        format!("{}\tbuoy {}\t{}\t{}\n", row[1], row[0], row[3].rem_euclid(1.0), row[2].rem_euclid(1.0))
    };
    sandbox.write(
        "observations.csv",
        format!("Drifters\n\nTime\tID\tY\tX\n{}", rows.iter().rev().map(line).collect::<String>()),
    );
    mode("messy.h5").iter().zip(clean).for_each(|(&messy, clean)| assert_near(messy, clean, 0.02));
}
