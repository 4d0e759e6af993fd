//! What `init` writes runs as it stands.

use crate::posterior::{assert_near, number, numbers};
use crate::sandbox::Sandbox;

#[test]
fn each_kind_is_trustworthy_and_finds_its_truth() {
    for kind in ["schrodinger", "darcy", "photoacoustic"] {
        let sandbox = Sandbox::new("");
        sandbox.succeed(&format!("init {kind} new/folder")).says(&["driftwell run new/folder/problem.toml"]);
        sandbox.succeed("run new/folder/problem.toml");
        let truth: serde_json::Value =
            serde_json::from_slice(&sandbox.bytes("new/folder/observations.truth.json")).unwrap();
        let (summary, truths) = (sandbox.summary("posterior.h5"), numbers(&truth["probes"]));
        assert_eq!(truths.len(), 2);
        for (probe, truth) in summary["probes"].as_array().unwrap().iter().zip(truths) {
            assert_near(number(&probe["mean"]), truth, 4.0 * number(&probe["sd"]));
        }
    }
}

#[test]
fn nothing_is_replaced_unasked() {
    let sandbox = Sandbox::new("mine");
    sandbox.refuse("init schrodinger .").says(&["problem.toml already exists", "--force"]);
    assert_eq!(sandbox.bytes("problem.toml"), b"mine");
    sandbox.refuse("init darsy new").says(&["darcy"]);
    sandbox.succeed("init schrodinger . --force");
    sandbox.succeed("check problem.toml");
}

#[test]
fn completions_know_the_commands() {
    Sandbox::new("").succeed("completions bash").says(&[
        "complete -F _driftwell",
        "--resume",
        "photoacoustic",
    ]);
}
