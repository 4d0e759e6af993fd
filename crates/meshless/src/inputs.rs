//! A model's settings and table, with the errors that name their places.

use std::collections::BTreeSet;
use std::fmt::Display;

use driftwell_formats::table::{Frame, Series};
use driftwell_problem::{Formula, MeshlessProblem, ProblemError, Value, no_effect};

use crate::Result;

/// Other headings for a role.
const SYNONYMS: [(&str, &[&str]); 3] = [
    ("t", &["time"]),
    ("tracer", &["id", "tracerid", "particle", "drifter", "float", "track"]),
    ("value", &["y", "response"]),
];

/// A table with the name of its file.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// What messages call it.
    pub source: String,
    /// Its columns.
    pub frame: Frame,
}

impl Table {
    /// Columns of numbers that have no file.
    pub(crate) fn of(columns: Vec<Series>) -> Self {
        let lines = (2..).take(columns[0].values.len()).collect();
        Self { source: "the simulated table".into(), frame: Frame { columns, lines, notes: Vec::new() } }
    }

    pub(crate) fn error(&self, row: Option<usize>, message: impl Into<String>) -> ProblemError {
        let line = row.map_or(String::new(), |row| format!(", line {}", self.frame.lines[row]));
        ProblemError::new(format!("{}{line}", self.source), message)
    }

    /// The column with this heading, or else the only one with a heading that means the same.
    pub(crate) fn find(&self, name: &str) -> Result<Option<&Series>> {
        let synonyms = SYNONYMS.iter().filter(|role| role.0 == name).flat_map(|role| role.1);
        let all = || self.frame.columns.iter();
        if let Some(exact) = all().find(|series| series.name == name) {
            return Ok(Some(exact));
        }
        for name in [&name].into_iter().chain(synonyms) {
            match all().filter(|series| series.is_named(name)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                [one, other, ..] => {
                    let message =
                        format!("{:?} and {:?} could both be {name}; rename one", one.name, other.name);
                    return Err(self.error(None, message));
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn column(&self, name: &str) -> Result<&Series> {
        self.find(name)?.ok_or_else(|| {
            let headings: Vec<_> = self.frame.columns.iter().take(20).map(|series| &series.name).collect();
            self.error(None, format!("there is no column {name:?} among {headings:?}; rename one, or name the right one in the problem"))
        })
    }

    /// Refuses a column of words.
    pub(crate) fn numbers<'a>(&self, series: &'a Series) -> Result<&'a [f64]> {
        match series.levels.first() {
            Some(word) => {
                Err(self.error(None, format!("column {:?} must hold numbers, but has {word:?}", series.name)))
            }
            None => Ok(&series.values),
        }
    }
}

/// What a model is built from.
pub(crate) struct Inputs<'a> {
    pub problem: &'a mut MeshlessProblem,
    pub table: Option<&'a Table>,
    pub notes: Vec<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(problem: &'a mut MeshlessProblem, table: Option<&'a Table>) -> Self {
        let mut notes = problem.unused_settings();
        notes.extend(
            table
                .iter()
                .flat_map(|table| table.frame.notes.iter().map(|note| format!("{}: {note}", table.source))),
        );
        Self { problem, table, notes }
    }

    pub fn refuse<T>(&self, key: &str, message: impl Display) -> Result<T> {
        Err(self.problem.error(key, message))
    }

    pub fn missing(&self, key: &str, meaning: &str) -> ProblemError {
        self.problem.error(key, format!("missing; give {meaning}"))
    }

    pub fn number(&self, key: &str, meaning: &str) -> Result<f64> {
        self.problem.number(key).ok_or_else(|| self.missing(key, meaning))
    }

    /// A value, or else its default, which is written into the problem.
    pub fn number_or(&mut self, key: &str, default: f64) -> f64 {
        let number = self.problem.number(key).unwrap_or(default);
        self.problem.set(key, Some(Value::Number(number)));
        number
    }

    /// The same for a whole number.
    pub fn count_or(&mut self, key: &str, default: usize) -> usize {
        let count = self.problem.count(key).unwrap_or(default);
        self.problem.set(key, Some(Value::Count(count)));
        count
    }

    /// Remarks on any of these keys that is given.
    pub fn ignore(&mut self, keys: &[&str], reason: &str) {
        let given = keys.iter().filter(|key| self.problem.get(key).is_some());
        self.notes.extend(given.map(|key| no_effect(key, reason)));
    }

    pub fn formulas(
        &self,
        key: &str,
        texts: &[String],
        variables: &[(String, usize)],
    ) -> Result<Vec<Formula>> {
        parse_all(texts, variables).or_else(|error| self.refuse(key, error))
    }

    /// Refuses a role in `data.columns` that is not among these.
    fn require_roles(&self, roles: &[&str]) -> Result<()> {
        match self
            .problem
            .names("data.columns")
            .unwrap_or_default()
            .iter()
            .find(|pair| !roles.contains(&pair.0.as_str()))
        {
            Some((role, _)) => self
                .refuse("data.columns", format!("{role:?} is no role; the roles are {}", roles.join(", "))),
            None => Ok(()),
        }
    }

    pub fn table(&self) -> Result<&'a Table> {
        self.table.ok_or_else(|| self.missing("data.file", "the table of observations"))
    }

    /// The column that plays a role, under the heading that `data.columns` gives it.
    pub fn column(&self, role: &str) -> Result<&'a Series> {
        let chosen =
            self.problem.names("data.columns").unwrap_or_default().iter().find(|pair| pair.0 == role);
        self.table()?.column(chosen.map_or(role, |pair| &pair.1))
    }

    pub fn columns(&self, roles: &[impl AsRef<str>]) -> Result<Vec<&'a [f64]>> {
        let usual = crate::Kind::of(self.problem).header.split(',');
        self.require_roles(
            &usual
                .chain(roles.iter().map(AsRef::as_ref))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>(),
        )?;
        roles.iter().map(|role| self.table()?.numbers(self.column(role.as_ref())?)).collect()
    }

    /// The rows in which none of these columns lacks a value. There is at least one.
    pub fn whole_rows(&mut self, columns: &[&[f64]]) -> Result<Vec<usize>> {
        let (table, all) = (self.table()?, columns[0].len());
        let rows: Vec<_> =
            (0..all).filter(|&row| columns.iter().all(|column| !column[row].is_nan())).collect();
        if rows.is_empty() {
            return Err(table.error(None, "every row has a missing value; fill in or remove that column"));
        }
        if rows.len() < all {
            self.notes.push(format!(
                "{}: {} rows with a missing value were skipped",
                table.source,
                all - rows.len()
            ));
        }
        Ok(rows)
    }
}

pub(crate) fn parse_all(
    texts: &[String],
    variables: &[(String, usize)],
) -> std::result::Result<Vec<Formula>, impl Display + use<>> {
    let variables: Vec<_> = variables.iter().map(|(name, index)| (name.as_str(), *index)).collect();
    texts.iter().map(|text| Formula::parse_in(text, &variables)).collect()
}

/// Variables that are numbered in the order of their names.
pub(crate) fn numbered(names: &[impl ToString]) -> Vec<(String, usize)> {
    names.iter().map(ToString::to_string).zip(0..).collect()
}
