//! `--resume` on runs that ended by themselves.

use crate::posterior::{Draws, bits, number};
use crate::sandbox::Sandbox;

#[test]
fn with_nothing_saved_it_starts_afresh() {
    let sandbox = Sandbox::small();
    sandbox.succeed("run problem.toml -o fresh.h5");
    sandbox.succeed("run problem.toml --resume");
    assert!(bits(&sandbox, "posterior.h5") == bits(&sandbox, "fresh.h5"));
}

#[test]
fn a_finished_run_is_not_changed_by_a_byte() {
    let sandbox = Sandbox::small();
    for (goal, less) in [("ess=1000", "ess=500"), ("draws=100", "draws=50"), ("draws=10", "draws=5")] {
        let status = sandbox.finish(&format!("run problem.toml --force --set sampler.{goal}")).status;
        let before = sandbox.bytes("posterior.h5");
        for goal in [goal, less] {
            assert_eq!(
                sandbox.finish(&format!("run problem.toml --resume --set sampler.{goal}")).status,
                status
            );
            assert!(sandbox.bytes("posterior.h5") == before, "{goal}");
            assert!(!sandbox.path("posterior.h5.journal").exists());
        }
    }
}

#[test]
fn a_higher_goal_extends_the_run_and_keeps_its_draws() {
    let sandbox = Sandbox::small();
    let extend = |goal: &str| {
        sandbox.succeed(&format!("run problem.toml --resume --set sampler.{goal}"));
        Draws::read(&sandbox, "posterior.h5", "theta")
    };
    let (first, second) = (extend("ess=500"), extend("ess=3000"));
    assert!(second.length > first.length && second.extends(&first));
    assert!(number(&sandbox.summary("posterior.h5")["ess"]) >= 3000.0);
    let third = extend("draws=700");
    assert!(third.length == 700 && third.extends(&second));
}

#[test]
fn more_draws_equal_those_of_a_run_that_asked_for_them_at_once() {
    let sandbox = Sandbox::small();
    for method in ["auto", "ula", "rwm", "pcn --set sampler.blocks=2"] {
        let run = format!("run problem.toml --set sampler.method={method}");
        sandbox.finish(&format!("{run} --force --set sampler.draws=333 -o whole.h5"));
        sandbox.finish(&format!("{run} --force --set sampler.draws=77"));
        sandbox.finish(&format!("{run} --resume --set sampler.draws=333 --threads 2"));
        assert!(bits(&sandbox, "posterior.h5") == bits(&sandbox, "whole.h5"), "{method}");
    }
}

#[test]
fn changed_settings_or_data_are_refused() {
    let sandbox = Sandbox::small();
    sandbox.succeed("run problem.toml");
    let before = sandbox.bytes("posterior.h5");
    let mut rows = sandbox.table("observations.csv");
    sandbox.write_table("renamed.csv", "x,value", rows.clone());
    rows[100][1] += 1e-9;
    sandbox.write_table("observations.csv", "x,value", rows);
    sandbox.write("others.csv", "x\n0.2\n0.5\n0.75\n");
    sandbox.refuse("run problem.toml --resume").says(&["observations differ"]);
    let resume = "run problem.toml --resume --set data.file=renamed.csv --set sampler.ess=2000";
    for (change, phrase) in [
        ("--set prior.scale=0.6", "scale = 0.6"),
        ("--set domain.cells=30", "cells = 30"),
        ("--set sampler.chains=8", "chains = 8"),
        ("--set output.probes=others.csv", "probes differ"),
        ("--set sampler.seed=1", "seed 0"),
        ("--shard 1", "shard 0"),
    ] {
        sandbox.refuse(&format!("{resume} {change}")).says(&[phrase]);
    }
    assert!(sandbox.bytes("posterior.h5") == before);
    sandbox.succeed(resume);
}

#[test]
fn a_damaged_posterior_file_is_refused_and_left_alone() {
    let sandbox = Sandbox::small();
    sandbox.succeed("run problem.toml");
    let (whole, draw) =
        (sandbox.bytes("posterior.h5"), Draws::read(&sandbox, "posterior.h5", "theta").values[99]);
    let mut flipped = whole.clone();
    flipped[whole.windows(8).position(|bytes| bytes == draw.to_le_bytes()).unwrap()] ^= 1;
    for damaged in [&flipped, &whole[..whole.len() / 2], &whole[..100], &[]] {
        sandbox.write("damaged.h5", damaged);
        for line in [
            "summary damaged.h5",
            "merge damaged.h5 -o merged.h5",
            "run problem.toml --resume --set sampler.ess=2000 -o damaged.h5",
        ] {
            sandbox.refuse(line).says(&["damaged.h5"]);
        }
        assert!(sandbox.bytes("damaged.h5") == damaged);
    }
}
