//! A result that is wrong must be called untrustworthy, with its cause and its mend.

use crate::posterior::{assert_near, failed_checks, named, number};
use crate::sandbox::{Sandbox, UNTRUSTWORTHY};

/// Enough to write a file, where the fault is found before sampling.
const SHORT: &str = "--set sampler.draws=10";

/// Requires a run to fail this check, and to print advice that names the setting to change.
#[track_caller]
fn assert_fails(sandbox: &Sandbox, settings: &str, check: &str, setting: &str) {
    let outcome = sandbox.execute(&format!("run problem.toml --force {settings}")).exits(UNTRUSTWORTHY);
    let summary = sandbox.summary("posterior.h5");
    assert_eq!(summary["trustworthy"], false);
    assert!(failed_checks(&summary).contains(&check), "{}", outcome.stdout);
    let advice = named(&summary["checks"], check)["advice"].as_str().unwrap();
    assert!(advice.contains(setting), "{advice}");
    outcome.says(&[advice]);
}

#[test]
fn a_coarse_mesh_fails() {
    assert_fails(
        &Sandbox::example("square"),
        &format!("{SHORT} --set domain.cells=6"),
        "mesh",
        "domain.cells",
    );
}

#[test]
fn an_understated_noise_fails() {
    let settings = format!("{SHORT} --set data.noise=0.002");
    assert_fails(&Sandbox::example("square"), &settings, "residual_size", "data.noise");
}

#[test]
fn too_few_modes_fail() {
    assert_fails(&Sandbox::example("square"), "--set prior.modes=3", "residual_pattern", "prior.modes");
}

#[test]
fn a_short_random_walk_fails() {
    let settings = "--set sampler.method=rwm --set sampler.draws=50";
    assert_fails(&Sandbox::example("square"), settings, "ess", "sampler.method");
}

#[test]
fn an_unknown_noise_is_found() {
    let sandbox = Sandbox::example("square");
    sandbox.succeed("run problem.toml --set data.noise=unknown --set sampler.ess=200");
    assert_near(number(&named(&sandbox.summary("posterior.h5")["scalars"], "noise")["mean"]), 0.01, 0.0003);
}

#[test]
fn a_wrong_value_at_the_boundary_fails_until_the_basis_frees_it() {
    let sandbox = Sandbox::interval("16");
    assert_fails(&sandbox, "", "boundary", "neumann");
    sandbox.succeed("run problem.toml --force --set prior.basis=neumann");
}

#[test]
fn a_long_unadjusted_step_fails() {
    let settings = "--set sampler.method=ula --set sampler.scheme=euler --set sampler.step=0.8";
    assert_fails(&Sandbox::small(), settings, "step_bias", "sampler.step");
}

#[test]
fn a_tiny_proxy_ball_fails() {
    let settings = "--set sampler.method=ula --set sampler.proxy.radius=0.5 --set sampler.draws=500";
    assert_fails(&Sandbox::small(), settings, "proxy", "sampler.proxy.radius");
}

#[test]
fn chains_that_never_move_fail() {
    let settings = "--set sampler.method=rwm --set sampler.step=1e6 --set sampler.draws=500";
    assert_fails(&Sandbox::small(), settings, "ess", "sampler.method");
}

#[test]
fn a_spent_budget_fails_until_it_is_raised() {
    let sandbox = Sandbox::small();
    assert_fails(
        &sandbox,
        "--set sampler.max_gradients=500 --set sampler.ess=5000",
        "ess",
        "sampler.max_gradients",
    );
    sandbox.succeed("run problem.toml --resume --set sampler.ess=5000");
}
