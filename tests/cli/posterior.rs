//! Reading results: draws from a posterior file, and numbers and checks from JSON.

use driftwell_diagnostics::{Diagnoser, Estimate};
use serde_json::Value;

use crate::sandbox::Sandbox;

/// A variable of the `posterior` group, by chain, draw and column.
#[derive(PartialEq)]
pub struct Draws {
    pub chains: usize,
    pub length: usize,
    pub columns: usize,
    pub values: Vec<f64>,
}

impl Draws {
    pub fn read(sandbox: &Sandbox, file: &str, name: &str) -> Self {
        let file = sandbox.open(file);
        let (shape, values) = (file.shape("posterior", name).unwrap(), file.read("posterior", name).unwrap());
        Self { chains: shape[0], length: shape[1], columns: shape.get(2).copied().unwrap_or(1), values }
    }

    pub fn chain(&self, chain: usize) -> &[f64] {
        self.values.chunks(self.length * self.columns).nth(chain).unwrap()
    }

    /// One column, chain after chain.
    pub fn column(&self, column: usize) -> Vec<f64> {
        self.values.iter().skip(column).step_by(self.columns).copied().collect()
    }

    pub fn estimate(&self, column: usize) -> Estimate {
        Diagnoser::new(self.chains, self.length).diagnose(&self.column(column))
    }

    /// Whether every chain starts with the whole of the other's.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.chains == earlier.chains
            && (0..self.chains).all(|chain| self.chain(chain).starts_with(earlier.chain(chain)))
    }
}

/// The bits of the modes, the probes and the sampler's record of every draw.
pub fn bits(sandbox: &Sandbox, file: &str) -> Vec<u64> {
    let file = sandbox.open(file);
    [("posterior", "theta"), ("posterior", "probe"), ("sample_stats", "lp"), ("sample_stats", "step_size")]
        .into_iter()
        .flat_map(|(group, name)| file.read::<f64>(group, name).unwrap())
        .map(f64::to_bits)
        .collect()
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

/// The entry of a list of checks or quantities that has this name.
#[track_caller]
pub fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let entry = list.as_array().unwrap().iter().find(|entry| entry["name"] == name);
    entry.unwrap_or_else(|| panic!("no {name} in {list}"))
}

pub fn failed_checks(summary: &Value) -> Vec<&str> {
    let failed = summary["checks"].as_array().unwrap().iter().filter(|check| check["passed"] == false);
    failed.map(|check| check["name"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance:e} of {expected}");
}

/// Requires two posteriors to have the same means and sds, within Monte Carlo error.
#[track_caller]
pub fn assert_same_law(first: &Draws, second: &Draws) {
    assert_eq!(first.columns, second.columns);
    for column in 0..first.columns {
        let [a, b] = [first, second].map(|draws| draws.estimate(column));
        assert_near(a.mean, b.mean, 4.5 * a.mcse.hypot(b.mcse));
        assert_near((a.sd / b.sd).ln(), 0.0, 4.5 * (1.0 / a.ess() + 1.0 / b.ess()).sqrt());
    }
}
