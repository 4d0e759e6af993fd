//! What the stages of a run need of a model that has no mesh.

use std::sync::Arc;

use driftwell_diagnostics::Check;
use driftwell_param::Layout;
use driftwell_problem::MeshlessProblem;
use driftwell_report::Figure;
use driftwell_sampler::{Gaussian, Target};
use faer::{ColRef, MatRef};
use serde::{Deserialize, Serialize};

use crate::{Aim, Exhibit, Inputs, Kind, Readout, Result, Table};

/// A problem with its data, at one resolution.
#[derive(Clone)]
pub struct Model {
    /// What is unknown, such as "the path".
    pub subject: &'static str,
    /// The problem's size, in words.
    pub size: String,
    /// The rows in use.
    pub observations: usize,
    /// The density.
    pub unknown: Arc<dyn Unknown>,
    /// What a draw says at a point.
    pub readout: Arc<dyn Readout>,
    /// The pictures, and the checks on the draws.
    pub portrait: Arc<dyn Portrait>,
}

impl Model {
    /// Checks the settings and the table, and writes each default into the problem. Gives remarks on the input too.
    pub fn new(problem: &mut MeshlessProblem, table: Option<&Table>) -> Result<(Self, Vec<String>)> {
        let mut inputs = Inputs::new(problem, table);
        Ok(((Kind::of(inputs.problem).build)(&mut inputs)?, inputs.notes))
    }
}

/// With the resolved problem, enough to build the same target again without searching.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The state of an expansion.
    pub layout: Option<Layout>,
    /// A Gaussian approximation of the state.
    pub reference: Gaussian,
}

/// What a fit found.
pub struct Outcome {
    /// The reference.
    pub plan: Plan,
    pub(crate) checks: Vec<Check>,
    /// Higher values of keys, which should be taken if the user has left those out.
    pub(crate) wishes: Vec<(&'static str, usize)>,
    pub(crate) solves: u64,
}

pub(crate) fn mode_check(distance: f64) -> Check {
    let finding = match distance.is_finite() {
        true => format!("the search ended {distance:.0e} sd from the mode"),
        false => "the search ended where the density has no peak".into(),
    };
    Check::new(
        "mode",
        distance < 0.1,
        distance,
        finding,
        "A Gaussian does not describe this posterior. `run` does not need one to.",
    )
}

/// How the unknown is recorded: a variable of the posterior file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vector {
    /// The variable's name.
    pub name: String,
    /// Its dimension after chain and draw.
    pub dimension: String,
    /// The number of values in a draw.
    pub length: usize,
    /// The name of each index along that dimension, if they have names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// The names along a last dimension, `component`, if there is one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<String>,
}

/// The posterior of a state, and the numbers that are recorded of one.
pub trait Unknown: Send + Sync {
    /// The names of the recorded scalars, and the vector that follows them.
    fn recorded(&self) -> (Vec<String>, Vector);

    /// Fills in those numbers.
    fn record(&self, plan: &Plan, state: ColRef<'_, f64>, values: &mut [f64]);

    /// The name of each coordinate of the state.
    fn names(&self) -> Vec<String>;

    /// Finds the reference, starting from an `earlier` fit at a lower resolution if there was one.
    fn fit(&self, aim: Aim, earlier: Option<&Plan>) -> Result<Outcome>;

    /// The posterior.
    fn target(self: Arc<Self>, plan: &Plan) -> Arc<dyn Target + Send>;

    /// The predicted observations at a state, if there are any.
    fn predictions(&self, _state: &[f64]) -> Option<Vec<f64>> {
        None
    }
}

/// What is particular to a model in its results.
pub trait Portrait: Send + Sync {
    /// Figures with their captions, the most telling first.
    fn figures(&self, exhibit: &Exhibit) -> Vec<(Figure, String)>;

    /// Checks on evenly spaced draws of the vector, in rows, chain after chain.
    fn checks(&self, _draws: MatRef<'_, f64>, _chains: usize) -> Vec<Check> {
        Vec::new()
    }
}

impl Plan {
    /// The same with the modes as they are recorded, and not partly relative to an unknown scale.
    pub fn centred(mut self) -> Self {
        self.layout.iter_mut().flat_map(|layout| &mut layout.decentring).for_each(|shares| shares.fill(0.0));
        self
    }
}
