//! Reading a place in the tree as a number, a choice, a path or a formula.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::document::{Node, Origin, Source, Value};
use crate::error::excerpt;
use crate::keys::{explain_unknown, keys_of, plain_key, plain_spelling};
use crate::spelling::{BACKSLASH, DECIMAL_COMMA, has_decimal_comma, nearest};
use crate::{Formula, ProblemError};

pub(crate) type Result<T> = std::result::Result<T, ProblemError>;

/// Above this, a real no longer stands for one whole number.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// A key and its value, which may be absent. Reading an absent value is an error that asks for it.
pub(crate) struct Field<'a> {
    source: &'a Source<'a>,
    key: String,
    value: &'a Value,
    /// For an absent value, that of the section around it.
    origin: Origin,
}

impl<'a> Field<'a> {
    pub fn root(source: &'a Source<'a>, node: &'a Node) -> Self {
        Self { source, key: String::new(), value: &node.value, origin: node.origin }
    }

    pub fn error(&self, message: impl Display) -> ProblemError {
        self.source.error(self.origin, format!("{}: {message}", excerpt(&self.key)))
    }

    /// Where the value was written.
    pub fn place(&self) -> String {
        self.source.error(self.origin, String::new()).place
    }

    /// The error for a value that is absent or is not what is `wanted`.
    pub fn expected(&self, wanted: impl Display) -> ProblemError {
        self.error(match self.value {
            Value::Removed => format!("missing; give {wanted}"),
            Value::Text(text) => format!("expected {wanted}, found \"{}\"", excerpt(text)),
            Value::Bare(text) => format!("expected {wanted}, found {}", excerpt(text)),
            Value::List(items) => format!("expected {wanted}, found a list of {}", items.len()),
            Value::Table(_) => format!("expected {wanted}, found a table"),
        })
    }

    pub fn is_given(&self) -> bool {
        !matches!(self.value, Value::Removed)
    }

    pub fn is_table(&self) -> bool {
        matches!(self.value, Value::Table(_))
    }

    /// Whether this is a table with at least one key that is given.
    pub fn has_entries(&self) -> bool {
        self.entries().next().is_some()
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_bare(&self) -> bool {
        matches!(self.value, Value::Bare(_))
    }

    /// `None` if the value is absent, and else what `read` makes of it.
    pub fn optional<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        self.is_given().then(|| read(self)).transpose()
    }

    fn child(&self, key: &str, node: Option<&'a Node>) -> Self {
        Self {
            source: self.source,
            key: if self.key.is_empty() { key.to_owned() } else { format!("{}.{key}", self.key) },
            value: node.map_or(&Value::Removed, |node| &node.value),
            origin: node.map_or(self.origin, |node| node.origin),
        }
    }

    fn table(&self) -> &'a [(String, Node)] {
        if let Value::Table(entries) = self.value { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Self {
        self.child(key, self.table().iter().find(|(other, _)| plain_key(other) == key).map(|(_, node)| node))
    }

    /// The keys that are given, in the order written.
    pub fn entries(&self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.table().iter().map(|(key, node)| (key.as_str(), self.child(key, Some(node))));
        entries.filter(|(_, field)| field.is_given())
    }

    /// A table whose keys are the user's own names, in the order written.
    pub fn named<T>(&self, read: impl Fn(&Self) -> Result<T>) -> Result<Vec<(String, T)>> {
        self.entries().map(|(name, field)| Ok((name.to_owned(), read(&field)?))).collect()
    }

    /// Checks that this is absent, or a section with none but its own keys.
    pub fn check_keys(&self) -> Result<()> {
        let keys = keys_of(&self.key);
        if self.is_given() && !self.is_table() {
            return Err(self.expected(format!(
                "a section [{}] with keys among {}",
                self.key,
                keys.join(", ")
            )));
        }
        for (index, (key, node)) in self.table().iter().enumerate() {
            let (field, plain) = (self.child(key, Some(node)), plain_key(key));
            if !keys.contains(&plain) {
                return Err(field.error(explain_unknown(&self.key, plain)));
            }
            if self.table()[..index].iter().any(|(earlier, _)| plain_key(earlier) == plain) {
                return Err(field.error("this key is given in another spelling too; keep one of them"));
            }
        }
        Ok(())
    }

    /// A list whose length lies in `lengths`.
    pub fn list<T>(
        &self,
        lengths: RangeInclusive<usize>,
        wanted: &str,
        mut read: impl FnMut(&Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let item =
            |node: &'a Node| Self { key: self.key.clone(), value: &node.value, origin: node.origin, ..*self };
        match self.value {
            Value::List(items) if lengths.contains(&items.len()) => {
                items.iter().map(|node| read(&item(node))).collect()
            }
            _ => Err(self.expected(wanted)),
        }
    }

    /// As [`list`](Self::list), where a single item needs no brackets.
    pub fn one_or_list<T>(
        &self,
        lengths: RangeInclusive<usize>,
        wanted: &str,
        mut read: impl FnMut(&Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        match !self.is_list() && lengths.contains(&1) {
            true => Ok(vec![read(self)?]),
            false => self.list(lengths, wanted, read),
        }
    }

    /// A single value as written. Quotes make no difference, since each key knows its own type.
    fn scalar(&self) -> Option<&'a str> {
        match self.value {
            Value::Text(text) | Value::Bare(text) => Some(text),
            _ => None,
        }
    }

    /// Text that is not blank.
    pub fn text(&self, wanted: &str) -> Result<&'a str> {
        match self.scalar() {
            Some(text) if text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(self.error("a letter here is not UTF-8; save the file as UTF-8"))
            }
            Some(text) if !text.trim().is_empty() => Ok(text),
            _ => Err(self.expected(wanted)),
        }
    }

    fn number<T>(&self, wanted: impl Display, convert: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.scalar().unwrap_or_default().trim();
        convert(text).ok_or_else(|| {
            let mut error = self.expected(wanted);
            if has_decimal_comma(text) {
                error.message += &format!("; {DECIMAL_COMMA}");
            }
            error
        })
    }

    /// A finite number that `accept` accepts.
    pub fn real(&self, wanted: impl Display, accept: impl Fn(f64) -> bool) -> Result<f64> {
        self.number(wanted, |text| {
            text.parse().ok().filter(|&value: &f64| value.is_finite() && accept(value))
        })
    }

    pub fn finite(&self) -> Result<f64> {
        self.real("a finite number", |_| true)
    }

    pub fn positive(&self) -> Result<f64> {
        self.real("a positive number", |value| value > 0.0)
    }

    pub fn not_negative(&self) -> Result<f64> {
        self.real("a number from 0 up", |value| value >= 0.0)
    }

    /// `None` for the word "unknown", and else what `read` makes of the value.
    pub fn unless_unknown<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        let text = self.scalar().unwrap_or_default().trim();
        if text.chars().all(char::is_alphabetic) && nearest(text, ["unknown"]).is_some() {
            return self.choice(&[("unknown", ())]).map(|()| None);
        }
        read(self).map(Some)
    }

    /// A positive number, or one of some words that stand for other choices.
    pub fn positive_or<T: Clone>(&self, fixed: fn(f64) -> T, words: &[(&str, T)]) -> Result<T> {
        let wanted = format!("a positive number or {}", alternatives(words));
        if self.scalar().is_some_and(|text| text.trim().starts_with(char::is_alphabetic)) {
            self.word(&wanted, words)
        } else {
            self.real(wanted, |value| value > 0.0).map(fixed)
        }
    }

    /// A whole number, which may be written as a real.
    pub fn whole(&self, range: RangeInclusive<u64>) -> Result<u64> {
        self.number(format!("a whole number from {} to {}", range.start(), range.end()), |text| {
            let exact = |real: &f64| real.fract() == 0.0 && (0.0..EXACT_INTEGERS).contains(real);
            let from_real = || text.parse().ok().filter(exact).map(|real: f64| real as u64);
            text.parse().ok().or_else(from_real).filter(|value| range.contains(value))
        })
    }

    pub fn count(&self, least: usize, most: usize) -> Result<usize> {
        Ok(self.whole(least as u64..=most as u64)? as usize)
    }

    pub fn flag(&self) -> Result<bool> {
        self.word("true or false", &[("true", true), ("false", false)])
    }

    pub fn choice<T: Clone>(&self, choices: &[(&str, T)]) -> Result<T> {
        self.word(&alternatives(choices), choices)
    }

    fn word<T: Clone>(&self, wanted: &str, choices: &[(&str, T)]) -> Result<T> {
        let word = plain_spelling(self.text(wanted)?);
        let found = choices.iter().find(|(name, _)| *name == word);
        found.map(|(_, choice)| choice.clone()).ok_or_else(|| {
            let mut error = self.expected(wanted);
            if let Some(meant) = nearest(&word, choices.iter().map(|(name, _)| *name)) {
                error.message += &format!("; did you mean \"{meant}\"?");
            }
            error
        })
    }

    /// A path, joined to the problem's folder unless it comes from the command line.
    pub fn path(&self) -> Result<PathBuf> {
        let text = self.text("the path of a file")?;
        // "data\new.csv" is valid TOML, with a line break in it.
        if text.contains(char::is_control) {
            return Err(self.error(BACKSLASH));
        }
        Ok(match self.origin {
            Origin::Override(_) => PathBuf::from(text),
            _ => self.source.folder.join(text),
        })
    }

    pub fn formula(&self) -> Result<Formula> {
        if self.is_bare() {
            return self.real("a finite number or a formula", |_| true).map(Formula::constant);
        }
        Formula::parse(self.text("a number or a formula, such as \"1 + x/2\"")?)
            .map_err(|error| self.error(error))
    }

    /// A formula that is positive if it is constant. Only the mesh can tell whether any other is.
    pub fn positive_formula(&self, wanted: &str) -> Result<Formula> {
        self.text(wanted)?;
        let formula = self.formula()?;
        if formula.as_constant().is_some_and(|value| value <= 0.0) {
            return Err(self.expected(wanted));
        }
        Ok(formula)
    }
}

/// `"a", "b" or "c"`.
fn alternatives<T>(choices: &[(&str, T)]) -> String {
    let words: Vec<String> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}
