//! `run`, `map` and `profile`: the answer, exit statuses, files, and repeatability.

use serde_json::Value;

use crate::posterior::{Draws, assert_near, assert_same_law, bits, number};
use crate::sandbox::{Sandbox, UNTRUSTWORTHY};

#[test]
fn the_square_example_matches_an_independent_solver() {
    let sandbox = Sandbox::example("square");
    sandbox.succeed("run problem.toml").says(&["TRUSTWORTHY"]);
    assert_eq!(sandbox.open("posterior.h5").integer("", "trustworthy").unwrap(), 1);
    let (mut probes, reference) =
        (Draws::read(&sandbox, "posterior.h5", "probe"), sandbox.table("reference.csv"));
    probes.values.iter_mut().for_each(|value| *value = value.ln());
    assert_eq!(probes.columns, reference.len());
    for (probe, row) in reference.iter().enumerate() {
        let (found, [mean, sd, ess]) = (probes.estimate(probe), [row[2], row[3], row[4]]);
        // The mesh check allows a shift of a tenth of an sd.
        assert_near(found.mean, mean, 0.1 * sd + 3.5 * found.mcse.hypot(sd / ess.sqrt()));
        assert_near(found.sd, sd, 3.5 * sd * (1.0 / found.ess() + 1.0 / ess).sqrt());
    }
}

#[test]
fn bad_input_exits_with_2_and_leaves_no_file() {
    let sandbox = Sandbox::small();
    sandbox.write("words.csv", "x,value\n0.5,1\n0.6,high\n");
    for (line, phrase) in [
        ("run absent.toml", "absent.toml"),
        ("run problem.toml --set prior.mode=3", "modes"),
        ("run problem.toml --set data.noise=-1", "noise"),
        ("run problem.toml --set data=", "[data]"),
        ("run problem.toml --set data.file=absent.csv", "absent.csv"),
        ("run problem.toml --set data.file=words.csv", "line 3"),
        ("run problem.toml -o absent/posterior.h5", "absent"),
        ("run problem.toml --resume --force", "--force"),
        ("run problem.toml --threads 0", "--threads"),
        ("summary posterior.h5", "posterior.h5"),
        ("summary problem.toml", "problem.toml"),
    ] {
        assert_eq!(sandbox.refuse(line).says(&[phrase]).stdout, "");
        assert!(
            !sandbox.path("posterior.h5").exists() && !sandbox.path("posterior.h5.journal").exists(),
            "{line}"
        );
    }
}

#[test]
fn a_failed_check_exits_with_3_and_still_writes_the_file() {
    let sandbox = Sandbox::small();
    sandbox.execute("run problem.toml --set sampler.draws=8").exits(UNTRUSTWORTHY);
    assert_eq!(sandbox.open("posterior.h5").integer("", "trustworthy").unwrap(), 0);
    sandbox.execute("summary posterior.h5").exits(UNTRUSTWORTHY).says(&["sampler.draws"]);
}

#[test]
fn no_file_is_replaced_without_force() {
    let sandbox = Sandbox::small();
    sandbox.succeed("run problem.toml");
    for command in
        ["run problem.toml", "map problem.toml", "merge posterior.h5", "simulate problem.toml --count 5"]
    {
        sandbox.write("kept", "precious");
        sandbox.refuse(&format!("{command} -o kept")).says(&["kept", "--force"]);
        sandbox.refuse("run problem.toml -o kept --resume");
        sandbox.refuse("run problem.toml -o kept --force --set data.file=absent.csv");
        assert_eq!(sandbox.bytes("kept"), b"precious");
        sandbox.succeed(&format!("{command} -o kept --force"));
        assert_ne!(sandbox.bytes("kept"), b"precious");
    }
    for input in ["problem.toml", "observations.csv", "probes.csv"] {
        let before = sandbox.bytes(input);
        for command in ["run", "map"] {
            sandbox.refuse(&format!("{command} problem.toml -o {input} --force")).says(&["is an input"]);
        }
        assert!(sandbox.bytes(input) == before);
    }
}

#[test]
fn the_draws_do_not_depend_on_the_threads() {
    let square = "--set domain.cells=10 --set prior.modes=13 --set prior.scale=unknown --set data.noise=unknown \
                  --set sampler.chains=19 --set sampler.draws=30";
    for (sandbox, settings) in [(Sandbox::small(), ""), (Sandbox::example("sparse"), square)] {
        let [one, two, three] = [1, 2, 3].map(|threads| {
            sandbox.finish(&format!("run problem.toml --force --threads {threads} {settings}"));
            bits(&sandbox, "posterior.h5")
        });
        assert!(one == two && one == three, "{settings}");
    }
}

#[test]
fn no_two_seeds_shards_or_chains_share_a_draw() {
    let (sandbox, mut seen) = (Sandbox::small(), Vec::new());
    let largest = u64::from(u32::MAX);
    for (seed, shard) in [(0, 0), (1, 0), (0, 1), (largest, 0), (largest + 1, 0), (0, largest), (u64::MAX, 0)]
    {
        sandbox.finish(&format!(
            "run problem.toml --force --set sampler.draws=20 --set sampler.seed={seed} --shard {shard}"
        ));
        for chain in Draws::read(&sandbox, "posterior.h5", "theta").column(0).chunks(20) {
            assert!(!chain.iter().any(|draw| seen.contains(draw)), "seed {seed}, shard {shard}");
            seen.extend(chain);
        }
    }
}

#[test]
fn thinning_keeps_every_tenth_step_until_the_draws_are_complete() {
    let sandbox = Sandbox::small();
    sandbox.succeed("run problem.toml --set sampler.draws=128 --set sampler.thin=10 -o thinned.h5");
    sandbox.succeed("run problem.toml --set sampler.draws=1280 -o whole.h5");
    let [thinned, whole] = ["thinned.h5", "whole.h5"].map(|file| Draws::read(&sandbox, file, "theta"));
    assert_eq!((thinned.chains, thinned.length, thinned.columns), (16, 128, 6));
    assert!(thinned.column(5).into_iter().eq(whole.column(5).into_iter().skip(9).step_by(10)));
}

#[test]
fn every_method_samples_the_same_law() {
    let sandbox = Sandbox::small();
    let [auto, others @ ..] = [
        "auto",
        "hmc",
        "ula",
        "rwm",
        "mala",
        "pcn",
        "theta",
        "theta --set sampler.adjusted=false",
        "theta --set sampler.theta=1 --set sampler.gradient=false --set sampler.blocks=2",
        "pcn --set sampler.preconditioner=prior --set sampler.blocks=6",
        "mala --set sampler.preconditioner=none",
        "ula --set sampler.proxy.centre=initialiser",
    ]
    .map(|method| {
        assert_eq!(
            sandbox.succeed(&format!("run problem.toml --force -q --set sampler.method={method}")).stderr,
            ""
        );
        Draws::read(&sandbox, "posterior.h5", "theta")
    });
    others.iter().for_each(|other| assert_same_law(&auto, other));
}

#[test]
fn map_is_close_to_a_nearly_gaussian_posterior() {
    let sandbox = Sandbox::small();
    sandbox.succeed("map problem.toml -o map.h5");
    sandbox.succeed("run problem.toml");
    assert_eq!(sandbox.summary("map.h5")["method"], "laplace");
    let [laplace, exact] = ["map.h5", "posterior.h5"].map(|file| Draws::read(&sandbox, file, "probe"));
    for probe in 0..3 {
        let (laplace, exact) = (laplace.estimate(probe), exact.estimate(probe));
        assert_near(laplace.mean, exact.mean, 0.25 * exact.sd);
        assert_near(laplace.sd, exact.sd, 0.15 * exact.sd);
    }
    let [first, second] =
        ["map.h5", "posterior.h5"].map(|file| sandbox.open(file).read::<f64>("field", "map").unwrap());
    // `map` polishes the mode further than a run needs to.
    let sds = sandbox.open("posterior.h5").read::<f64>("field", "sd").unwrap();
    assert_eq!(first.len(), second.len());
    (0..first.len()).for_each(|node| assert_near(first[node], second[node], 1e-3 * sds[node] + 1e-12));
    sandbox.refuse("run problem.toml --resume -o map.h5").says(&["`map`"]);
}

#[test]
fn profile_reports_sizes_and_phases_and_writes_nothing() {
    let sandbox = Sandbox::small();
    let profile: Value = sandbox.succeed("profile problem.toml --json").json();
    assert_eq!(["unknowns", "modes", "observations"].map(|key| number(&profile[key])), [47.0, 6.0, 200.0]);
    assert!(
        ["gradient_us", "gradients_per_ess", "forecast_seconds"]
            .iter()
            .all(|key| number(&profile[key]) > 0.0)
    );
    assert!(profile["phases"].as_array().unwrap().len() > 1);
    assert!(!sandbox.path("posterior.h5").exists());
}
