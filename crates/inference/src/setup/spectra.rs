//! Chromophores: their extinction at the wavelengths in use, and what is reported of them.

use driftwell_formats::table;
use driftwell_problem::{Extinction, Model, PdeProblem, Spectra};
use serde::{Deserialize, Serialize};

use super::Site;
use crate::error::{Result, refuse};

const MOST_CHROMOPHORES: usize = 16;
/// Headings of oxygenated and of deoxygenated haemoglobin.
const HAEMOGLOBIN: [&[&str]; 2] = [&["hbo2", "hbo", "o2hb", "oxyhb"], &["hb", "hhb", "hbr", "deoxyhb"]];

/// A weighted sum of the fields, or the ratio of two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Readout {
    /// Empty for the coefficient itself.
    pub name: String,
    pub shares: Vec<f64>,
    pub over: Option<Vec<f64>>,
}

impl Readout {
    /// The coefficient of a model with one field.
    pub fn only() -> Self {
        Self { name: String::new(), shares: vec![1.0], over: None }
    }

    pub fn of(&self, field: impl Fn(usize) -> f64) -> f64 {
        let sum = |shares: &[f64]| {
            shares.iter().enumerate().map(|(index, share)| share * field(index)).sum::<f64>()
        };
        sum(&self.shares) / self.over.as_deref().map_or(1.0, sum)
    }

    /// At each point, given each field there.
    pub fn at_each(&self, fields: &[Vec<f64>]) -> Vec<f64> {
        (0..fields[0].len()).map(|point| self.of(|field| fields[field][point])).collect()
    }

    /// `stem` alone for the coefficient, and else joined with the name.
    pub fn label(&self, stem: &str) -> String {
        if self.name.is_empty() { stem.into() } else { format!("{stem}_{}", self.name) }
    }
}

/// A user's name as that of a variable.
pub(crate) fn plain_name(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

pub(crate) fn spectra_of(problem: &PdeProblem) -> Option<&Spectra> {
    if let Model::Photoacoustic(model) = &problem.model { model.spectra.as_ref() } else { None }
}

/// Each chromophore's name and extinctions, once the problem is resolved.
pub(crate) fn chromophores(problem: &PdeProblem) -> &[(String, Vec<f64>)] {
    if let Some(Spectra { extinction: Extinction::Table(table), .. }) = spectra_of(problem) {
        table
    } else {
        &[]
    }
}

/// The absorption at one wavelength, in the user's unit.
pub(crate) fn absorption(problem: &PdeProblem, wavelength: usize) -> Readout {
    match chromophores(problem) {
        [] => Readout::only(),
        table => {
            Readout { shares: table.iter().map(|column| column.1[wavelength]).collect(), ..Readout::only() }
        }
    }
}

/// The coefficient, at the first wavelength if there are several; then each concentration, and the saturation.
pub(crate) fn readouts(problem: &PdeProblem) -> Vec<Readout> {
    let table = chromophores(problem);
    let among = |names: &[String]| {
        table.iter().map(|column| f64::from(names.contains(&column.0))).collect::<Vec<_>>()
    };
    let mut readouts = vec![absorption(problem, 0)];
    readouts.extend(table.iter().map(|(name, _)| Readout {
        name: plain_name(name),
        shares: among(std::slice::from_ref(name)),
        over: None,
    }));
    if let Some(pair) = spectra_of(problem).and_then(|spectra| spectra.saturation.as_ref()) {
        readouts.push(Readout {
            name: "saturation".into(),
            shares: among(&pair[..1]),
            over: Some(among(pair)),
        });
    }
    readouts
}

/// Writes the chosen chromophores' extinctions into `spectra`, and gives a row of them for each wavelength.
pub(super) fn resolve_spectra(site: &mut Site, spectra: &mut Spectra) -> Result<Vec<Vec<f64>>> {
    let (source, mut table) = match &spectra.extinction {
        Extinction::Table(table) => ("model.extinction".into(), table.clone()),
        Extinction::File(path) => {
            let (read, path) = (table::read_spectra(path)?, path.display().to_string());
            read.notes.iter().for_each(|note| site.note(format!("{path}: {note}")));
            let at_each = |column: &Vec<f64>| {
                spectra.wavelengths.iter().map(|&at| interpolate(&read.wavelengths, column, at)).collect()
            };
            (path, read.names.iter().cloned().zip(read.columns.iter().map(at_each)).collect())
        }
    };
    if !spectra.chromophores.is_empty() {
        let chosen = spectra
            .chromophores
            .iter()
            .map(|name| Ok(table[find(&table, name, "model.chromophores")?].clone()));
        table = chosen.collect::<Result<_>>()?;
    }
    if table.len() > MOST_CHROMOPHORES {
        refuse!(
            "{source} has {} chromophores; name at most {MOST_CHROMOPHORES} of them in model.chromophores",
            table.len()
        );
    }
    let mut taken = vec!["saturation".to_owned()];
    for (name, values) in &table {
        if let Some(at) = values.iter().position(|value| value.is_nan() || *value < 0.0) {
            refuse!(
                "{source} has no extinction of at least 0 for {name:?} at the wavelength {}; check that its rows cover that, \
                 in the unit of model.wavelengths",
                spectra.wavelengths[at]
            );
        }
        if values.iter().all(|&value| value == 0.0) {
            refuse!(
                "{source}: {name:?} absorbs at none of model.wavelengths; leave it out of model.chromophores"
            );
        }
        if taken.contains(&plain_name(name)) {
            refuse!(
                "{source}: the name {name:?} is taken, by another chromophore or by the saturation; change it"
            );
        }
        taken.push(plain_name(name));
    }
    let recognised = HAEMOGLOBIN.map(|names| {
        table.iter().position(|column| names.contains(&&*column.0.to_lowercase().replace('₂', "2")))
    });
    let pair = match &spectra.saturation {
        Some([oxygenated, other]) => {
            Some((find(&table, oxygenated, "model.saturation")?, find(&table, other, "model.saturation")?))
        }
        None => recognised[0].zip(recognised[1]),
    };
    let rows =
        (0..spectra.wavelengths.len()).map(|at| table.iter().map(|column| column.1[at]).collect()).collect();
    spectra.saturation =
        pair.map(|(oxygenated, other)| [oxygenated, other].map(|index| table[index].0.clone()));
    (spectra.extinction, spectra.chromophores) = (Extinction::Table(table), Vec::new());
    Ok(rows)
}

/// The place of a name in a list, in any letter case.
pub(super) fn find<T>(named: &[(String, T)], name: &str, key: &str) -> Result<usize> {
    let exact = named.iter().position(|item| item.0 == name);
    match exact.or_else(|| named.iter().position(|item| item.0.eq_ignore_ascii_case(name))) {
        Some(index) => Ok(index),
        None => {
            refuse!("{key}: {name:?} is not among {:?}", named.iter().map(|item| &item.0).collect::<Vec<_>>())
        }
    }
}

/// Linearly between the rows that have a value, and NaN beyond them.
fn interpolate(wavelengths: &[f64], values: &[f64], at: f64) -> f64 {
    let rows = || wavelengths.iter().zip(values).filter(|row| !row.1.is_nan());
    match (rows().rfind(|row| *row.0 <= at), rows().find(|row| *row.0 >= at)) {
        (Some((low, below)), Some((high, above))) if low < high => {
            below + (above - below) * (at - low) / (high - low)
        }
        (Some((_, &exact)), Some(_)) => exact,
        _ => f64::NAN,
    }
}
