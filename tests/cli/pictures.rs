//! `report` and `export`: what they refuse, and when they know the truth.

use crate::posterior::{assert_near, numbers};
use crate::sandbox::Sandbox;

fn page(sandbox: &Sandbox, file: &str) -> String {
    sandbox.succeed(&format!("report {file} -o page.html --force"));
    String::from_utf8(sandbox.bytes("page.html")).unwrap()
}

#[test]
fn the_truth_stays_with_its_own_data() {
    let sandbox = Sandbox::small();
    for shard in 0..2 {
        sandbox.finish(&format!("run problem.toml --set sampler.draws=40 --shard {shard} -o {shard}.h5"));
    }
    sandbox.finish("run problem.toml --set sampler.draws=60 -o 0.h5 --resume");
    sandbox.write("observations.csv", [sandbox.bytes("observations.csv"), b"0.5,0.6\n".into()].concat());
    sandbox.finish("map problem.toml -o edited.h5");
    assert!(!page(&sandbox, "edited.h5").contains("simulated"));

    std::fs::remove_file(sandbox.path("observations.truth.json")).unwrap();
    sandbox.finish("merge 0.h5 1.h5");
    assert!(page(&sandbox, "posterior.h5").contains("The data were simulated"));
    sandbox.succeed("export posterior.h5 -o fields.csv");
    assert!(sandbox.bytes("fields.csv").starts_with(b"x,mean,sd,q05,q50,q95,map,truth\n"));
    for row in sandbox.table("fields.csv") {
        assert_near(row[7], 4.0 * (0.5 * (std::f64::consts::PI * row[0]).sin()).exp(), 1e-12);
    }
}

#[test]
fn a_drawn_truth_is_that_of_the_prior_that_drew_it() {
    let sandbox = Sandbox::small();
    sandbox
        .succeed("simulate problem.toml --count 200 --force --set prior.modes=9 --set prior.link=softplus");
    sandbox.finish("map problem.toml");
    sandbox.succeed("export posterior.h5 -o fields.csv");
    let truth: serde_json::Value = serde_json::from_slice(&sandbox.bytes("observations.truth.json")).unwrap();
    for (x, truth) in [0.25, 0.5, 0.75].into_iter().zip(numbers(&truth["probes"])) {
        let row = sandbox.table("fields.csv").into_iter().find(|row| (row[0] - x).abs() < 1e-9).unwrap();
        assert_near(row[7], truth, 1e-9);
    }
}

#[test]
fn the_verdict_comes_first() {
    let sandbox = Sandbox::small();
    for (line, verdict) in [
        ("run problem.toml", "Trustworthy: every check passed"),
        ("map problem.toml", "the intervals are approximate"),
        ("map problem.toml --set data.noise=0.002", "Not trustworthy"),
    ] {
        sandbox.finish(&format!("{line} --force"));
        assert!(
            page(&sandbox, "posterior.h5").split_once("</header>").unwrap().0.contains(verdict),
            "{line}"
        );
    }
    sandbox.succeed("export posterior.h5 -o fields.vtu").says(&["not to be trusted"]);
}

#[test]
fn nothing_is_lost_to_a_wrong_name() {
    let sandbox = Sandbox::small();
    sandbox.finish("map problem.toml");
    sandbox.succeed("report posterior.h5").says(&["posterior.html"]);
    sandbox.refuse("report posterior.h5").says(&["posterior.html already exists"]);
    sandbox.refuse("report posterior.h5 -o ./posterior.h5 --force").says(&["is an input"]);
    sandbox.refuse("export posterior.h5 -o observations.csv").says(&["--force"]);
    sandbox.refuse("export posterior.h5 -o fields.vtk").says(&[".vtu, .csv, .npz or .png"]);
    sandbox
        .refuse("export posterior.h5 -o nowhere/fields.png")
        .says(&["nowhere/fields.png cannot be written"]);
    sandbox.refuse("report problem.toml").says(&["not an intact HDF5 file"]);
    sandbox.summary("posterior.h5");
}
