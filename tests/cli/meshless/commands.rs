//! Every command on every kind.

use super::template;
use crate::sandbox::rows;

/// Each kind with its variable, a table of points, and settings that make it quick.
const KINDS: [(&str, &str, &str, &str); 6] = [
    ("bridge", "path", "t\n1\n", ""),
    (
        "vacancy",
        "path",
        "t\n0.01\n",
        "--set model.duration=0.02 --set model.points=12 --set model.cutoff=1.6",
    ),
    ("smoothing", "path", "t\n1\n", ""),
    ("lagrangian", "theta", "x,y\n0.2,0.3\n", "--set model.flow=stokes"),
    ("xray", "theta", "x,y\n0.2,0.3\n", "--set prior.modes=6 --set checks.mesh=false"),
    ("glm", "beta", "age,weight,dose\n0,1,2\n", ""),
];

#[test]
fn runs_resume_merge_and_stand_alone() {
    for (kind, variable, points, quick) in KINDS {
        let sandbox = template(kind);
        let run = |rest: &str| sandbox.finish(&format!("run problem.toml {quick} {rest}"));
        let draws = |file: &str| sandbox.open(file).read::<f64>("posterior", variable).unwrap();
        sandbox.succeed("check problem.toml");
        run("-o whole.h5 --set sampler.draws=12 --threads 2");
        run("-o parts.h5 --set sampler.draws=5");
        run("-o parts.h5 --set sampler.draws=12 --resume");
        assert_eq!(draws("parts.h5"), draws("whole.h5"), "{kind}");
        run("-o other.h5 --set sampler.draws=12 --shard 1");
        let _ = std::fs::remove_file(sandbox.path("observations.csv"));
        sandbox.finish("merge whole.h5 other.h5");
        assert_eq!(draws("posterior.h5"), [draws("whole.h5"), draws("other.h5")].concat(), "{kind}");
        sandbox.write("points.csv", points);
        let predicted = rows(&sandbox.succeed("predict posterior.h5 --at points.csv").stdout).remove(0);
        let [_, sd, low, median, high] = predicted[predicted.len() - 5..] else { unreachable!() };
        assert!(sd > 0.0 && low < median && median < high, "{kind}");
        sandbox.succeed("report posterior.h5");
        sandbox.succeed("export posterior.h5 -o field.csv");
        assert!(sandbox.table("field.csv").len() >= 12, "{kind}");
        sandbox.refuse("export posterior.h5 -o field.vtu").says(&["no mesh"]);
    }
}

#[test]
fn the_examples_with_data_are_trustworthy() {
    for kind in ["smoothing", "lagrangian", "xray", "glm"] {
        template(kind).succeed("run problem.toml");
    }
}

#[test]
fn mistakes_are_named_with_their_places() {
    let sandbox = template("xray");
    sandbox.refuse("run problem.toml --set model.raduis=2").says(&["did you mean `radius`"]);
    sandbox.refuse("run problem.toml --set model.noise=2").says(&["belongs in [data]"]);
    sandbox.refuse("run problem.toml --set domain.shape=disk").says(&["no such section"]);
    sandbox
        .refuse("run problem.toml --set model.radius=10")
        .says(&["observations.csv, line 2", "model.radius"]);
    sandbox.refuse("simulate problem.toml --count 9 --coefficient x -o new.csv").says(&["give it 3 time(s)"]);
    template("bridge").refuse("simulate problem.toml --count 9").says(&["no observations"]);
}
