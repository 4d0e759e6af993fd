//! The coefficient behind simulated data. It is saved beside them, and kept with the posteriors of them.

use std::path::{Path, PathBuf};

use driftwell_fem::Point;
use driftwell_param::Parameterisation;
use driftwell_problem::{Formula, PdeProblem};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::commands::known_fields;
use crate::error::{Result, refuse};
use crate::setup::{DEFAULT_MODES, Readout, Setup};
use crate::store::Sites;

/// Each field at some points.
pub(crate) type Fields = Box<dyn Fn(&[Point]) -> Vec<Vec<f64>>>;

/// The truth behind a simulated table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Simulation {
    /// The coefficient, if it was given.
    pub coefficient: Option<String>,
    /// With several chromophores, that is the first one's concentration, and these are the others'.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<String>,
    /// Its modes and any jumps, if it was drawn from the prior.
    pub theta: Vec<f64>,
    /// The prior's scale for that draw.
    pub scale: Option<f64>,
    /// The noise's sd, without any part that is proportional to the signal.
    pub noise: f64,
    /// The coefficient at the probes.
    pub probes: Vec<f64>,
    /// For a draw, the problem whose prior it is of, as TOML.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) problem: String,
    /// A few points with a draw's first field there, since another mesh may turn an eigenfunction's sign.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) witnesses: Vec<(Point, f64)>,
    /// For a model without a mesh, what is true at the points of its results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) readout: Option<driftwell_meshless::Truth>,
    /// So that other data which take the table's name do not inherit its truth.
    pub(crate) table_hash: String,
}

pub(crate) fn hash_of(table: &Path) -> std::io::Result<String> {
    Ok(format!("{:016x}", xxh3_64(&std::fs::read(table)?)))
}

impl Simulation {
    /// Where the truth of a table is saved.
    pub fn path(table: &Path) -> PathBuf {
        table.with_extension("truth.json")
    }

    /// The truth of a problem's observations, if they are as `simulate` wrote them.
    pub(crate) fn behind(files: &[impl AsRef<Path>]) -> Option<Self> {
        let [table] = files else { return None };
        let table = table.as_ref();
        let truth: Self = serde_json::from_slice(&std::fs::read(Self::path(table)).ok()?).ok()?;
        (truth.table_hash == hash_of(table).ok()?).then_some(truth)
    }

    /// The true fields on the domain of a `fit`.
    pub(crate) fn fields(&self, fit: &Setup) -> Result<Fields> {
        if self.coefficient.is_some() {
            let formulas = self.coefficient.iter().chain(&self.further).map(|text| text.parse::<Formula>());
            let Ok(formulas) = formulas.collect::<std::result::Result<Vec<_>, _>>() else {
                refuse!("its coefficient is not a formula")
            };
            return Ok(Box::new(known_fields(fit, &formulas)?));
        }
        let setup =
            Setup::with_mesh(&PdeProblem::parse(&self.problem, "".as_ref(), &[])?, fit.domain.file.clone())?;
        let prior = prior_of(&setup)?;
        if prior.fields() != fit.equation.shares[0].len() || prior.dimension() != self.theta.len() {
            refuse!("it was drawn with other modes or chromophores");
        }
        let (fields, (points, values)): (_, (Vec<_>, Vec<f64>)) =
            (drawn_fields(prior, self.theta.clone()), self.witnesses.iter().copied().unzip());
        if fields(&points)[0].iter().zip(values).any(|(now, then)| (now / then - 1.0).abs() > 1e-3) {
            refuse!("it was drawn on another mesh");
        }
        Ok(fields)
    }
}

/// The prior from which truths are drawn.
pub(crate) fn prior_of(setup: &Setup) -> Result<Parameterisation> {
    setup.parameterisation(
        setup.basis(setup.problem.prior.modes.unwrap_or(DEFAULT_MODES))?,
        setup.given_zones(),
    )
}

pub(crate) fn drawn_fields(prior: Parameterisation, theta: Vec<f64>) -> Fields {
    let count = prior.fields();
    let alone = |field: usize| Readout {
        shares: (0..count).map(|other| f64::from(other == field)).collect(),
        ..Readout::only()
    };
    let each: Vec<_> = (0..count).map(alone).collect();
    Box::new(move |points| {
        let draw = faer::RowRef::from_slice(&theta).as_mat();
        let values = Sites::new(&prior, points).digest(draw, &each, |values| values[0]);
        (0..count).map(|field| values.iter().map(|point| point[field]).collect()).collect()
    })
}
