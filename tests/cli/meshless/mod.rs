//! The models that have no mesh, each against an answer found another way.

mod commands;
mod coverage;
mod paths;
mod regression;
mod transport;

use crate::sandbox::Sandbox;

/// A statistic of each quantity at each point, the quantities running fastest.
fn field(sandbox: &Sandbox, name: &str) -> Vec<f64> {
    sandbox.open("posterior.h5").read("field", name).unwrap()
}

/// What `init` writes for a kind.
fn template(kind: &str) -> Sandbox {
    let sandbox = Sandbox::new("");
    sandbox.succeed(&format!("init {kind} . --force"));
    sandbox
}
