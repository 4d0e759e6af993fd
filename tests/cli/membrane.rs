//! The Aristoff–Bangerth benchmark, against its published solutions.

use std::fs;

use crate::external::external;
use crate::posterior::{assert_near, named, number};
use crate::sandbox::{Sandbox, rows};

const PROBLEM: &str = r#"
domain = { shape = "box", size = [1.0, 1.0], cells = 32, element = "quadrilateral", order = 1 }
model = { kind = "darcy", source = 10, boundary = 0 }
prior = { blocks = [8, 8], background = "exp(4)", scale = 2.0 }
data = { file = "observations.csv", noise = 0.05 }
checks = { mesh = false }
"#;

fn benchmark() -> Sandbox {
    let sandbox = Sandbox::new(PROBLEM);
    fs::copy(external("aristoff-bangerth/observations.csv"), sandbox.path("observations.csv")).unwrap();
    sandbox
}

fn published(name: &str) -> Vec<f64> {
    let text = fs::read_to_string(external(&format!("aristoff-bangerth/testing/{name}.txt"))).unwrap();
    text.split_whitespace().map(|value| value.parse().unwrap()).collect()
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn the_ten_external_forward_vectors_are_met() {
    let sandbox = benchmark();
    for case in 0..10 {
        let term = |(block, value)| format!("{value}*(floor(8*x)+8*floor(8*y)=={block})");
        let terms: Vec<_> = published(&format!("input.{case}")).into_iter().enumerate().map(term).collect();
        let line = format!("forward problem.toml --at observations.csv --coefficient {}", terms.join("+"));
        let (found, expected) =
            (rows(&sandbox.succeed(&line).stdout), published(&format!("output.{case}.z")));
        assert_eq!(found.len(), expected.len());
        let worst =
            found.iter().zip(&expected).map(|(row, value)| (row[2] / value - 1.0).abs()).fold(0.0, f64::max);
        println!("vector {case}: {worst:.1e}");
        assert!(worst < 1e-9, "vector {case} is off by {worst}");
    }
}

#[test]
#[ignore = "needs DRIFTWELL_EXTERNAL"]
fn the_external_minimum_is_found() {
    let sandbox = benchmark();
    sandbox.succeed("map problem.toml");
    let summary = sandbox.summary("posterior.h5");
    let mode = named(&summary["checks"], "mode");
    let objective = mode["finding"].as_str().unwrap().rsplit(' ').next().unwrap();
    assert_near(objective.parse().unwrap(), 128.862900837, 2e-9);
    assert!(number(&mode["value"]) < 1e-5);
}
