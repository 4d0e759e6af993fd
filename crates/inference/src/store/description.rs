//! What a set of draws is of. It is stored as JSON, so that later releases can read it.

use std::ops::Range;

use driftwell_lanes::InstructionSet;
use driftwell_meshless::Vector;
use driftwell_models::NoiseShape;
use driftwell_problem::{Noise, PdeProblem, Problem, Sampler};
use driftwell_sampler::Report;
use faer::{Mat, MatRef, RowRef};
use serde::{Deserialize, Serialize};

use super::Fingerprint;
use crate::plan::Widening;
use crate::{Check, Simulation, Stage};

/// Everything about a run that is fixed before it samples.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub format_version: i64,
    /// The resolved problem, as TOML.
    pub problem: String,
    pub fingerprint: Fingerprint,
    /// The seed and shard of each run whose chains these are.
    pub streams: Vec<[u64; 2]>,
    pub instruction_set: String,
    pub method: String,
    pub model: String,
    /// The effective sample size that was asked for, if any.
    pub ess: Option<f64>,
    pub chains: usize,
    pub columns: Columns,
    /// The checks that need no draws.
    pub checks: Vec<Check>,
    pub notes: Vec<String>,
    pub stages: Vec<Stage>,
    #[serde(default = "crate::summary::first_coefficient")]
    pub coefficient: String,
    #[serde(default)]
    pub noise: NoiseFound,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truth: Option<Simulation>,
}

/// The noise's common factor, or its estimate if it is sampled, and its shape.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct NoiseFound {
    pub sd: f64,
    pub shape: NoiseShape,
    /// Chains hold an estimated shape fixed, and `noise` is recorded through this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub widening: Option<Widening>,
}

impl NoiseFound {
    /// What is recorded of a chain's common factor.
    pub fn recorded(&self, drawn: f64) -> f64 {
        self.widening.map_or(drawn, |widening| self.sd * widening.forward((drawn / self.sd).ln()).exp())
    }
}

impl Description {
    /// Of draws that have no problem file, no checks and no stream yet.
    pub fn new(options: &Sampler, subject: &str, model: String, columns: Columns) -> Self {
        Self {
            format_version: super::FORMAT_VERSION,
            problem: String::new(),
            fingerprint: Fingerprint::default(),
            streams: Vec::new(),
            instruction_set: InstructionSet::current().name().into(),
            method: options.method.name().into(),
            model,
            ess: options.ess,
            chains: options.chains,
            columns,
            checks: Vec::new(),
            notes: Vec::new(),
            stages: Vec::new(),
            coefficient: subject.into(),
            noise: NoiseFound::default(),
            truth: None,
        }
    }

    /// The noise's common factor that goes with its shape, in a row of recorded quantities.
    pub fn noise_factor(&self, recorded: RowRef<'_, f64>) -> f64 {
        let NoiseFound { sd, widening, .. } = self.noise;
        let recorded = self.columns.scalar("noise").map_or(sd, |column| recorded[column]);
        widening.map_or(recorded, |widening| sd * widening.backward((recorded / sd).ln()).exp())
    }

    /// Nothing for a density that a caller supplied.
    pub fn any_problem(&self) -> Option<Problem> {
        Problem::parse(&self.problem, "".as_ref(), &[]).ok()
    }

    pub fn parsed_problem(&self) -> crate::error::Result<PdeProblem> {
        Ok(PdeProblem::parse(&self.problem, "".as_ref(), &[])?)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("plain data")
    }

    pub fn from_json(text: &[u8], path: &std::path::Path) -> crate::error::Result<Self> {
        match serde_json::from_slice::<Self>(text) {
            Ok(mut description) if description.format_version == 1 => {
                // Its noise is in the problem alone, unless a column of sds overrides that.
                let noise = description.parsed_problem().ok().and_then(|problem| problem.data?.noise);
                let is_overridden =
                    description.notes.iter().any(|note| note.starts_with("data.noise has no effect"));
                description.noise.sd =
                    if let (Some(Noise::Fixed(sd)), false) = (noise, is_overridden) { sd } else { 1.0 };
                Ok(Self { format_version: super::FORMAT_VERSION, ..description })
            }
            Ok(description) if description.format_version == super::FORMAT_VERSION => Ok(description),
            _ => crate::error::refuse!(
                "{} is not in a format that this release reads; a newer Driftwell may have written it",
                path.display()
            ),
        }
    }
}

/// The numbers that are recorded of each draw, in order: θ, the unknown scalars, the probes, the
/// functionals, any further vectors, and then each [`Stat`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Columns {
    pub modes: usize,
    pub scalars: Vec<String>,
    /// Each probe's position, in words.
    pub probes: Vec<String>,
    /// Each functional's name and threshold.
    pub functionals: Vec<(String, Option<f64>)>,
    #[serde(default)]
    pub vectors: Vec<Vector>,
}

/// The name of the boundary's modes.
pub(crate) const BOUNDARY: &str = "boundary";

impl Columns {
    pub fn scalar(&self, name: &str) -> Option<usize> {
        Some(self.modes + self.scalars.iter().position(|scalar| scalar == name)?)
    }

    pub fn probes(&self) -> Range<usize> {
        self.modes + self.scalars.len()..self.modes + self.scalars.len() + self.probes.len()
    }

    pub fn functionals(&self) -> Range<usize> {
        self.probes().end..self.probes().end + self.functionals.len()
    }

    /// Each further vector with its columns.
    pub fn placed_vectors(&self) -> impl Iterator<Item = (&Vector, Range<usize>)> {
        self.vectors.iter().scan(self.functionals().end, |end, vector| {
            *end += vector.length;
            Some((vector, *end - vector.length..*end))
        })
    }

    /// The model's parameters, from rows of recorded quantities.
    pub fn parameters(&self, recorded: MatRef<'_, f64>) -> Mat<f64> {
        let scalars = (self.modes..)
            .zip(&self.scalars)
            .filter(|(_, name)| !["scale", "noise"].contains(&name.as_str()));
        let boundary = self
            .placed_vectors()
            .filter(|(vector, _)| vector.name == BOUNDARY)
            .flat_map(|(_, columns)| columns);
        let sources: Vec<_> = ((0..self.modes).map(|column| (column, false)))
            .chain(scalars.map(|(column, name)| (column, name != "offset")))
            .chain(boundary.map(|column| (column, false)))
            .collect();
        Mat::from_fn(recorded.nrows(), sources.len(), |row, k| match sources[k] {
            (column, true) => recorded[(row, column)].ln(),
            (column, false) => recorded[(row, column)],
        })
    }

    /// The number of columns that describe the posterior, and not the sampler.
    pub fn quantities(&self) -> usize {
        self.functionals().end + self.vectors.iter().map(|vector| vector.length).sum::<usize>()
    }

    pub fn stat(&self, stat: Stat) -> usize {
        self.quantities() + stat as usize
    }

    pub fn count(&self) -> usize {
        self.quantities() + Stat::ALL.len()
    }

    /// A quantity's name, as in the posterior file.
    pub fn name(&self, column: usize) -> String {
        if column < self.modes {
            format!("theta[{column}]")
        } else if column < self.probes().start {
            self.scalars[column - self.modes].clone()
        } else if column < self.probes().end {
            format!("probe[{}]", column - self.probes().start)
        } else if let Some((vector, columns)) =
            self.placed_vectors().find(|placed| placed.1.contains(&column))
        {
            let (index, count) = (column - columns.start, vector.components.len().max(1));
            let first =
                vector.labels.get(index / count).cloned().unwrap_or_else(|| (index / count).to_string());
            let last = vector.components.get(index % count).map(|name| format!(", {name}"));
            format!("{}[{first}{}]", vector.name, last.unwrap_or_default())
        } else {
            self.functionals[column - self.probes().end].0.clone()
        }
    }
}

/// What is recorded of the step that gave a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stat {
    Density,
    Acceptance,
    Step,
    Steps,
    Diverging,
    Outside,
}

impl Stat {
    pub const ALL: [Self; 6] =
        [Self::Density, Self::Acceptance, Self::Step, Self::Steps, Self::Diverging, Self::Outside];

    /// ArviZ's name for it.
    pub fn name(self) -> &'static str {
        ["lp", "acceptance_rate", "step_size", "n_steps", "diverging", "outside_proxy"][self as usize]
    }

    pub fn of(self, report: &Report) -> f64 {
        [
            report.density,
            report.acceptance,
            report.step,
            report.steps.into(),
            report.diverged.into(),
            report.outside,
        ][self as usize]
    }
}
