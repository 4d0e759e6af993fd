//! TOML as a tree whose values remember where they were written.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use crate::ProblemError;
use crate::error::excerpt;
use crate::spelling::{BACKSLASH, DECIMAL_COMMA, has_decimal_comma};

/// Where a value was written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// Nowhere in particular: the file as a whole.
    File,
    /// At this byte of the file.
    Byte(usize),
    /// In the override of this index.
    Override(usize),
}

pub(crate) struct Node {
    pub value: Value,
    pub origin: Origin,
}

pub(crate) enum Value {
    Text(String),
    /// A number, truth value or date as written. A key that takes text reads `--set data.file=2024` too.
    Bare(String),
    List(Vec<Node>),
    /// Keys in the order written.
    Table(Vec<(String, Node)>),
    /// Taken out by an empty override, and kept so that the spelling of its key is still checked.
    Removed,
}

impl Node {
    /// Converts a parsed value, whose depth the TOML parser has bounded.
    pub fn new(value: &DeValue, start: usize, locate: &impl Fn(usize) -> Origin) -> Self {
        let value = match value {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Integer(integer) => Value::Bare(
                i128::from_str_radix(integer.as_str(), integer.radix())
                    .map_or_else(|_| integer.to_string(), |integer| integer.to_string()),
            ),
            DeValue::Float(real) => Value::Bare(real.as_str().to_owned()),
            DeValue::Boolean(flag) => Value::Bare(flag.to_string()),
            DeValue::Datetime(date) => Value::Bare(date.to_string()),
            DeValue::Array(items) => Value::List(
                items.iter().map(|item| Self::new(item.get_ref(), item.span().start, locate)).collect(),
            ),
            DeValue::Table(table) => {
                let mut entries: Vec<_> = table.iter().collect();
                entries.sort_by_key(|(key, _)| key.span().start);
                let entries = entries.into_iter().map(|(key, value)| {
                    (key.get_ref().to_string(), Self::new(value.get_ref(), key.span().start, locate))
                });
                Value::Table(entries.collect())
            }
        };
        Self { value, origin: locate(start) }
    }
}

/// The text and arguments that a problem is read from.
pub(crate) struct Source<'a> {
    /// What messages call the file.
    pub name: &'a str,
    pub text: &'a str,
    pub folder: &'a Path,
    pub overrides: &'a [String],
}

impl Source<'_> {
    /// The tree of the file alone.
    pub fn parse(&self) -> Result<Node, ProblemError> {
        let table = DeTable::parse(self.text).map_err(|error| self.syntax_error(&error))?;
        let root = Node::new(&DeValue::Table(table.into_inner()), 0, &Origin::Byte);
        Ok(Node { origin: Origin::File, ..root })
    }

    pub fn error(&self, origin: Origin, message: String) -> ProblemError {
        let place = match origin {
            Origin::File => self.name.to_owned(),
            Origin::Byte(byte) => format!("{}, line {}", self.name, self.line_index(byte) + 1),
            Origin::Override(index) => format!("--set {}", excerpt(&self.overrides[index])),
        };
        ProblemError { place, message }
    }

    fn line_index(&self, byte: usize) -> usize {
        self.text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
    }

    fn syntax_error(&self, error: &toml::de::Error) -> ProblemError {
        let Some(span) = error.span() else {
            return self.error(Origin::File, format!("not valid TOML: {}", error.message()));
        };
        let line = self.text.lines().nth(self.line_index(span.start)).unwrap_or_default();
        let cause = likely_cause(line).unwrap_or(error.message());
        self.error(Origin::Byte(span.start), format!("`{}` is not valid TOML: {cause}", excerpt(line.trim())))
    }
}

/// The habit from another program that most likely broke this line.
fn likely_cause(line: &str) -> Option<&'static str> {
    let setting = line.split('#').next().unwrap_or_default();
    let value = setting.split_once('=').map_or("", |(_, value)| value.trim());
    if line.contains('\r') {
        Some("its lines end in a carriage return alone; save the file with LF or CRLF line ends")
    } else if setting.starts_with("```") {
        Some("it is a Markdown code fence; remove it, and the one that closes it")
    } else if setting.contains(['“', '”', '„', '‘', '’']) {
        Some("it has curly quotes, as word processors write; use straight ones (\")")
    } else if setting.contains(['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}']) {
        Some("it has a non-breaking or invisible space, as text from a web page may; type the line again")
    } else if value.starts_with('"') && value.contains('\\') {
        Some(BACKSLASH)
    } else if has_decimal_comma(value) && value.chars().all(|letter| "0123456789,.+-eE".contains(letter)) {
        Some(DECIMAL_COMMA)
    } else if ["True", "False", "TRUE", "FALSE"].contains(&value) {
        Some("write true or false in small letters")
    } else if value.trim_start_matches(['+', '-']).starts_with('.') && !value.contains('/') {
        Some("a number needs a digit before its point, as in 0.5")
    } else {
        None
    }
}
