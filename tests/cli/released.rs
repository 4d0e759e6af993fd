//! Files that an earlier release wrote, beside the summaries that it gave of them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::posterior::{Draws, assert_near, assert_same_law, number};
use crate::sandbox::{Sandbox, rows};

fn format_1() -> Sandbox {
    fixtures("format-1")
}

fn fixtures(format: &str) -> Sandbox {
    let sandbox = Sandbox::new("");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(format);
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), sandbox.path(entry.file_name())).unwrap();
    }
    sandbox
}

fn released_summary(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&sandbox.bytes(&format!("{name}.json"))).unwrap()
}

/// Requires all that `released` holds. Entries may have been added since, and advice may be worded anew.
fn assert_holds(found: &Value, released: &Value, place: &str) {
    match released {
        Value::Object(entries) => (entries.iter().filter(|(key, _)| *key != "advice"))
            .for_each(|(key, value)| assert_holds(&found[key], value, &format!("{place}.{key}"))),
        Value::Array(items) => (items.iter().enumerate())
            .for_each(|(at, item)| assert_holds(&found[at], item, &format!("{place}[{at}]"))),
        Value::Number(_) => {
            let error = (number(found) - number(released)).abs();
            assert!(error <= 1e-9 * number(released).abs(), "{place}: {found} was {released}");
        }
        _ => assert_eq!(found, released, "{place}"),
    }
}

/// Requires the chains to go on from the old ones, with the same law.
fn assert_continues(all: &Draws, old: &Draws) {
    assert!(all.length == 1000 && all.extends(old));
    let values = (0..all.chains).flat_map(|chain| &all.chain(chain)[old.length * old.columns..]).copied();
    assert_same_law(&Draws { length: all.length - old.length, values: values.collect(), ..*all }, old);
}

#[test]
fn a_file_and_a_journal_have_their_released_summaries() {
    let sandbox = format_1();
    for name in ["finished", "interrupted"] {
        assert_holds(&sandbox.summary(&format!("{name}.h5")), &released_summary(&sandbox, name), name);
    }
}

#[test]
fn a_file_predicts_its_own_field_and_adds_its_noise() {
    let sandbox = format_1();
    let (file, observed) = (sandbox.open("finished.h5"), sandbox.table("finished.csv"));
    fs::remove_file(sandbox.path("finished.toml")).unwrap();
    let predict = |points: &str| rows(&sandbox.succeed(&format!("predict finished.h5 --at {points}")).stdout);
    let nodes = file.read::<f64>("mesh", "points").unwrap();
    sandbox.write_table("nodes.csv", "x,y", nodes.chunks(2).map(<[f64]>::to_vec));
    let at_nodes = predict("nodes.csv");
    assert_eq!(2 * at_nodes.len(), nodes.len());
    for (column, name) in (2..).zip(["mean", "sd", "q05", "q50", "q95"]) {
        let released = file.read::<f64>("field", name).unwrap();
        at_nodes.iter().zip(released).for_each(|(row, released)| assert_near(row[column], released, 1e-6));
    }
    at_nodes.iter().for_each(|row| assert_near(row[13] / row[8].hypot(0.02), 1.0, 0.04));
    sandbox.write_table("points.csv", "x,y", observed.iter().map(|row| row[..2].to_vec()));
    let residuals = observed.iter().zip(predict("points.csv")).map(|(row, found)| row[2] - found[7]);
    let count = observed.len() as f64;
    assert_near(residuals.map(|residual| (residual / 0.02).powi(2)).sum(), count, 4.0 * (2.0 * count).sqrt());
}

#[test]
fn a_file_is_drawn_and_exported() {
    let sandbox = format_1();
    sandbox.succeed("report finished.h5");
    assert!(String::from_utf8(sandbox.bytes("finished.html")).unwrap().contains("Data and residuals"));
    sandbox.succeed("export finished.h5 -o fields.csv");
    let means: Vec<_> = sandbox.table("fields.csv").iter().map(|row| row[2]).collect();
    assert_eq!(means, sandbox.open("finished.h5").read::<f64>("field", "mean").unwrap());
}

#[test]
fn a_file_is_extended_in_the_same_basis() {
    let sandbox = format_1();
    sandbox.write("old.h5", sandbox.bytes("finished.h5"));
    sandbox.succeed("run finished.toml -o finished.h5 --resume");
    assert!(sandbox.bytes("finished.h5") == sandbox.bytes("old.h5"));
    sandbox.succeed("run finished.toml -o finished.h5 --resume --set sampler.draws=1000");
    for name in ["theta", "probe"] {
        let [all, old] = ["finished.h5", "old.h5"].map(|file| Draws::read(&sandbox, file, name));
        assert_continues(&all, &old);
    }
    let [new, old] =
        ["finished.h5", "old.h5"].map(|file| sandbox.open(file).read::<f64>("basis", "values").unwrap());
    assert_eq!(new.len(), old.len());
    new.into_iter().zip(old).for_each(|(new, old)| assert_near(new, old, 1e-6));
}

#[test]
fn a_journal_is_resumed_with_its_draws() {
    let sandbox = format_1();
    let released = released_summary(&sandbox, "interrupted");
    sandbox.write("old.h5.journal", sandbox.bytes("interrupted.h5.journal"));
    sandbox.finish(&format!(
        "run interrupted.toml -o old.h5 --resume --set sampler.draws={}",
        released["draws"]
    ));
    let closed = sandbox.summary("old.h5");
    for key in ["draws", "scalars", "probes", "functionals"] {
        assert_holds(&closed[key], &released[key], key);
    }
    sandbox.succeed("run interrupted.toml -o interrupted.h5 --resume");
    assert!(!sandbox.path("interrupted.h5.journal").exists());
    for name in ["theta", "background", "scale", "noise", "probe", "left"] {
        let [all, old] = ["interrupted.h5", "old.h5"].map(|file| Draws::read(&sandbox, file, name));
        assert_continues(&all, &old);
    }
}

#[test]
fn a_file_merges_with_a_new_shard() {
    let sandbox = format_1();
    sandbox.finish("run finished.toml -o new.h5 --shard 1");
    sandbox.succeed("merge new.h5 finished.h5");
    let [old, new, merged] =
        ["finished.h5", "new.h5", "posterior.h5"].map(|file| Draws::read(&sandbox, file, "theta"));
    assert_same_law(&old, &new);
    assert!(merged.values == [old.values, new.values].concat());
    sandbox.succeed("predict posterior.h5 --at finished-probes.csv");
    sandbox.finish("run finished.toml -o other.h5 --shard 2 --set data.noise=0.021");
    sandbox.refuse("merge finished.h5 other.h5 -o refused.h5").says(&["noise = 0.021"]);
}

#[test]
fn files_and_journals_of_format_2_open_and_go_on() {
    let sandbox = fixtures("format-2");
    for (name, variable) in [("darcy", "theta"), ("bridge", "path"), ("glm", "beta")] {
        let interrupted = format!("{name}-interrupted");
        for file in [name, &interrupted] {
            assert_holds(&sandbox.summary(&format!("{file}.h5")), &released_summary(&sandbox, file), file);
        }
        sandbox.succeed(&format!("report {name}.h5"));
        let draws =
            |file: &str| sandbox.open(&format!("{file}.h5")).read::<f64>("posterior", variable).unwrap();
        let old = draws(name);
        for file in [name, &interrupted] {
            let outcome =
                sandbox.finish(&format!("run {name}.toml -o {file}.h5 --resume --set sampler.draws=1000"));
            assert!(!outcome.stderr.contains("warm-up"), "the state of {file} was dropped");
            // The interrupted run had the same seed, so both start with the finished file's first chain.
            let all = draws(file);
            assert!(all.len() > 4 * old.len() && all.starts_with(&old[..old.len() / 4]), "{file}");
        }
    }
}
