//! Joining shards.

use crate::posterior::{Draws, assert_near, bits, failed_checks, number};
use crate::sandbox::{Sandbox, UNTRUSTWORTHY};

/// Too short to be trusted alone, and long enough when three are joined.
const SHARD: &str = "run problem.toml --set sampler.chains=4 --set sampler.draws=75 --set sampler.thin=3";

fn three_shards() -> Sandbox {
    let sandbox = Sandbox::small();
    for shard in 0..3 {
        sandbox.execute(&format!("{SHARD} --shard {shard} -o {shard}.h5")).exits(UNTRUSTWORTHY);
    }
    sandbox
}

#[test]
fn shards_join_in_one_order_however_they_are_given() {
    let sandbox = three_shards();
    sandbox.succeed("merge 0.h5 1.h5 2.h5");
    let shards = ["0.h5", "1.h5", "2.h5"].map(|file| Draws::read(&sandbox, file, "theta").values);
    let merged = Draws::read(&sandbox, "posterior.h5", "theta");
    assert_eq!((merged.chains, merged.length), (12, 75));
    assert!(merged.values == shards.concat());
    sandbox.succeed("merge 2.h5 0.h5 1.h5 -o shuffled.h5");
    sandbox.finish("merge 1.h5 0.h5 -o pair.h5");
    sandbox.succeed("merge 2.h5 pair.h5 -o nested.h5");
    for file in ["shuffled.h5", "nested.h5"] {
        assert!(bits(&sandbox, file) == bits(&sandbox, "posterior.h5"), "{file}");
    }
}

#[test]
fn fields_and_verdict_come_from_all_the_draws() {
    let sandbox = three_shards();
    sandbox.succeed("merge 0.h5 1.h5 2.h5");
    assert!(failed_checks(&sandbox.summary("0.h5")).contains(&"ess"));
    let (summary, file) = (sandbox.summary("posterior.h5"), sandbox.open("posterior.h5"));
    assert_eq!(summary["trustworthy"], true);
    // The second probe is a node of the mesh.
    let middle = Draws::read(&sandbox, "posterior.h5", "probe").estimate(1);
    let node =
        file.read::<f64>("mesh", "points").unwrap().iter().position(|x| (x - 0.5).abs() < 1e-12).unwrap();
    for (name, expected) in
        [("mean", middle.mean), ("sd", middle.sd), ("q05", middle.q05), ("q95", middle.q95)]
    {
        assert_near(file.read::<f64>("field", name).unwrap()[node], expected, 1e-5);
        assert_near(number(&summary["probes"][1][name]), expected, 1e-12);
    }
}

#[test]
fn a_fault_of_the_model_survives_merging() {
    let sandbox = Sandbox::small();
    for shard in 0..2 {
        sandbox.finish(&format!("run problem.toml --set data.noise=0.005 --shard {shard} -o {shard}.h5"));
    }
    sandbox.execute("merge 0.h5 1.h5").exits(UNTRUSTWORTHY).says(&["data.noise"]);
}

#[test]
fn unequal_shards_are_cut_to_the_shortest_with_a_note() {
    let sandbox = three_shards();
    sandbox.finish(&format!("{SHARD} --shard 3 -o 3.h5 --set sampler.draws=90"));
    sandbox.finish("merge 0.h5 3.h5").says(&["75 to 90 draws"]);
    let [merged, longer] = ["posterior.h5", "3.h5"].map(|file| Draws::read(&sandbox, file, "theta"));
    assert!(merged.length == 75 && longer.chain(3).starts_with(merged.chain(7)));
}

#[test]
fn duplicates_and_strangers_are_refused() {
    let sandbox = three_shards();
    sandbox.write("copy.h5", sandbox.bytes("0.h5"));
    sandbox.finish("merge 0.h5 1.h5 -o pair.h5");
    sandbox.write_table("fewer.csv", "x,value", sandbox.table("observations.csv").into_iter().skip(1));
    sandbox.finish(&format!("{SHARD} --shard 5 -o data.h5 --set data.file=fewer.csv"));
    sandbox.finish(&format!("{SHARD} --shard 6 -o prior.h5 --set prior.scale=0.6"));
    sandbox.succeed("map problem.toml -o map.h5");
    for (file, phrase) in [
        ("0.h5", "duplicates"),
        ("copy.h5", "duplicates"),
        ("pair.h5", "duplicates"),
        ("data.h5", "observations differ"),
        ("prior.h5", "scale = 0.6"),
        ("map.h5", "`map`"),
        ("probes.csv", "HDF5"),
    ] {
        sandbox.refuse(&format!("merge 0.h5 {file}")).says(&[file, phrase]);
        assert!(!sandbox.path("posterior.h5").exists() && !sandbox.path("posterior.h5.journal").exists());
    }
}
