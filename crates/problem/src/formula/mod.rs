//! Formulas in the coordinates x, y and z, or in a model's own variables.

mod expression;
mod parser;
#[cfg(test)]
mod tests;
mod tokens;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::excerpt;
pub use expression::{Binary, Expression, Unary};

/// A real function of a point. Two formulas are equal if they parse to the same tree.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    tree: Expression,
}

/// Why a text is not a formula, and at which column.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("column {column} of \"{formula}\": {message}")]
pub struct FormulaError {
    formula: String,
    column: usize,
    message: String,
}

impl FormulaError {
    fn new(text: &str, byte: usize, message: impl Into<String>) -> Self {
        Self { formula: excerpt(text), column: text[..byte].chars().count() + 1, message: message.into() }
    }
}

impl Formula {
    /// Parses at most 100,000 characters, nested at most 64 deep. A constant must be finite.
    pub fn parse(text: &str) -> Result<Self, FormulaError> {
        Self::parse_in(text, &expression::COORDINATES)
    }

    /// The same in other `variables`, each a name with its index in a point.
    pub fn parse_in(text: &str, variables: &[(&str, usize)]) -> Result<Self, FormulaError> {
        let formula = Self { text: text.trim().to_owned(), tree: parser::parse(text, variables)? };
        match formula.as_constant() {
            Some(value) if !value.is_finite() => {
                Err(FormulaError::new(text, 0, format!("its value is {value}, not a finite number")))
            }
            _ => Ok(formula),
        }
    }

    /// The formula with this value everywhere.
    pub fn constant(value: f64) -> Self {
        let text = format!("{value:?}");
        Self { text: text.strip_suffix(".0").unwrap_or(&text).to_owned(), tree: Expression::Number(value) }
    }

    /// The value at a point. It is NaN or infinite where the mathematics is undefined.
    pub fn evaluate(&self, point: &[f64]) -> f64 {
        self.tree.evaluate(point)
    }

    /// Its tree, for differentiation.
    pub fn tree(&self) -> &Expression {
        &self.tree
    }

    /// The value, if the formula names no coordinate.
    pub fn as_constant(&self) -> Option<f64> {
        (self.dimension() == 0).then(|| self.evaluate(&[0.0; 3]))
    }

    /// The highest coordinate named: 0 for none, 1 for x, 2 for y and 3 for z.
    pub fn dimension(&self) -> usize {
        self.tree.dimension()
    }

    /// The value, if the text is a plain number. `2*pi` is not, and keeps its spelling when saved.
    pub(crate) fn as_literal(&self) -> Option<f64> {
        self.text.parse().ok()
    }
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.tree == other.tree
    }
}

impl FromStr for Formula {
    type Err = FormulaError;

    fn from_str(text: &str) -> Result<Self, FormulaError> {
        Self::parse(text)
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Serialize for Formula {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_literal() {
            Some(value) => serializer.serialize_f64(value),
            None => serializer.serialize_str(&self.text),
        }
    }
}

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a number or a formula")]
        enum Written {
            Number(f64),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(value) if value.is_finite() => Ok(Self::constant(value)),
            Written::Number(_) => Err(de::Error::custom("expected a finite number")),
            Written::Text(text) => Self::parse(&text).map_err(de::Error::custom),
        }
    }
}
