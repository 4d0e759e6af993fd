//! A smooth prior on a mesh whose regions differ sharply.

use crate::grid;
use crate::posterior::{Draws, assert_near, failed_checks, number, numbers};
use crate::predict::column;
use crate::sandbox::{Sandbox, UNTRUSTWORTHY};

const PROBLEM: &str = "domain.mesh = 'mesh.msh'
model = { kind = 'schrodinger', boundary = 1 }
prior = { background = 3, basis = 'neumann', smoothness = 3 }
data = { file = 'observations.csv', noise = 0.005 }
sampler.ess = 300
output.probes = 'probes.csv'
functional = [{ name = 'west', region = 'west' }]";
/// Either side of the edge, at which the smooth part is 3.
const PROBES: [[f64; 2]; 2] = [[0.24, 0.4], [0.26, 0.4]];

fn simulated(factor: f64) -> Sandbox {
    let sandbox = Sandbox::new(PROBLEM);
    sandbox.write("mesh.msh", grid::rectangle(grid::flat));
    sandbox.write_table("probes.csv", "x,y", PROBES.map(Vec::from));
    let truth = format!("if(x<0.25,{factor},1)*3*exp(0.3*cos(pi*y/0.8))");
    sandbox.succeed(&format!("simulate problem.toml --count 400 --coefficient {truth}"));
    sandbox
}

#[test]
fn a_jump_is_found_unasked_and_every_result_has_it() {
    let sandbox = simulated(5.0);
    sandbox.succeed("run problem.toml").says(&["may jump"]);
    let [jump, west, probes] =
        ["jump_west", "west", "probe"].map(|name| Draws::read(&sandbox, "posterior.h5", name));
    // The mean of exp(0.3 cos) is I₀(0.3).
    let found = [jump.estimate(0), west.estimate(0), probes.estimate(0), probes.estimate(1)];
    for (found, truth) in found.iter().zip([5.0, 15.0 * 1.0226, 15.0, 3.0]) {
        assert_near(found.mean, truth, 3.5 * found.sd);
        assert!(found.sd < 0.25 * truth);
    }
    let predicted = column(&sandbox.succeed("predict posterior.h5 --at probes.csv"), "coefficient_mean");
    (0..2).for_each(|probe| assert_near(predicted[probe], found[2 + probe].mean, 0.1 * found[2 + probe].sd));

    sandbox.succeed("export posterior.h5 -o fields.csv");
    for row in sandbox.table("fields.csv").iter().filter(|row| (row[0] - 0.25).abs() > 1e-9) {
        let truth = if row[0] < 0.25 { 15.0 } else { 3.0 }
            * (0.3 * (std::f64::consts::PI * row[1] / 0.8).cos()).exp();
        assert_near(row[2], truth, 4.0 * row[3]);
    }
    sandbox.succeed("run problem.toml --resume --set sampler.ess=1000");
    assert!(Draws::read(&sandbox, "posterior.h5", "jump_west").extends(&jump));
}

#[test]
fn a_smooth_truth_has_no_jump() {
    let sandbox = simulated(1.0);
    sandbox.succeed("run problem.toml");
    let jump = Draws::read(&sandbox, "posterior.h5", "jump_west").estimate(0);
    assert_near(jump.mean, 1.0, 3.5 * jump.sd);
    let without = "run problem.toml --resume --set sampler.ess=1000 --set prior.jumps=false";
    sandbox.refuse(without).says(&["prior.jumps"]);
    sandbox.succeed("run problem.toml --resume --set sampler.ess=1000");
    sandbox.succeed("map problem.toml --force --set prior.modes=30").says(&["do not show"]);
}

#[test]
fn given_modes_are_kept_and_the_verdict_asks_for_jumps() {
    let sandbox = simulated(5.0);
    sandbox
        .execute("map problem.toml --set prior.modes=30")
        .exits(UNTRUSTWORTHY)
        .says(&["prior.jumps = true"]);
    assert!(failed_checks(&sandbox.summary("posterior.h5")).contains(&"jumps"));
    sandbox.succeed("map problem.toml --force --set prior.modes=30 --set prior.jumps=true");
}

#[test]
fn a_draw_of_the_prior_has_jumps_if_they_are_asked_for() {
    let (sandbox, options) =
        (simulated(1.0), "--set prior.jumps=true --set prior.modes=1 --set prior.scale=0.1");
    sandbox.succeed(&format!("simulate problem.toml --count 400 --force {options}"));
    let truth: serde_json::Value = serde_json::from_slice(&sandbox.bytes("observations.truth.json")).unwrap();
    let (probes, jump) = (numbers(&truth["probes"]), number(&truth["theta"][1]).exp());
    assert_near(probes[0] / probes[1], jump, 1e-6);
    sandbox.succeed(&format!("run problem.toml {options}"));
    let found = Draws::read(&sandbox, "posterior.h5", "jump_west").estimate(0);
    assert_near(found.mean, jump, 3.5 * found.sd);
}
