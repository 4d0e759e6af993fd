//! The problem of a model that has no mesh. Each kind lists its keys with their types, so one reader and one
//! writer serve them all; the model says what they mean and which of them it needs.

mod kinds;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::field::{Field, Result};
use crate::spelling::nearest;
use crate::write::{Writer, list, one_or_list, path, quoted, real, table};
use crate::{ProblemError, Sampler, keys, sampler};
use kinds::{KINDS, Key, Type};

const SECTIONS: [&str; 4] = ["model", "prior", "data", "checks"];
const LONGEST_LIST: usize = 10_000;

/// The value of a key.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A real.
    Number(f64),
    /// A whole number.
    Count(usize),
    /// True or false.
    Flag(bool),
    /// A word, a name or a formula.
    Text(String),
    /// The path of a file.
    Path(PathBuf),
    /// Some reals.
    Numbers(Vec<f64>),
    /// Some names or formulas.
    Texts(Vec<String>),
    /// Headings by role.
    Names(Vec<(String, String)>),
}

/// Everything that such a problem file says. Each accessor takes a key such as `model.start`, and gives nothing
/// if it was left out.
#[derive(Clone, Debug)]
pub struct MeshlessProblem {
    /// The word in `model.kind`.
    pub kind: &'static str,
    /// How the posterior is explored.
    pub sampler: Sampler,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    key: &'static str,
    value: Option<Value>,
    place: String,
}

impl PartialEq for MeshlessProblem {
    fn eq(&self, other: &Self) -> bool {
        self.to_toml() == other.to_toml()
    }
}

fn keys_of(kind: &str) -> impl Iterator<Item = Key> {
    KINDS.iter().filter(move |known| known.0 == kind).flat_map(|known| known.1.concat())
}

fn within(section: &str, key: &'static str) -> Option<&'static str> {
    key.strip_prefix(section)?.strip_prefix('.')
}

/// The keys that any of these kinds has in a section.
pub(crate) fn keys_in(section: &str) -> impl Iterator<Item = &'static str> {
    KINDS.iter().flat_map(|kind| keys_of(kind.0)).filter_map(move |key| within(section, key.0))
}

/// The choices for `model.kind`.
pub(crate) fn every_kind() -> Vec<(&'static str, &'static str)> {
    keys::KINDS.iter().map(|kind| kind.0).chain(KINDS.map(|kind| kind.0)).map(|kind| (kind, kind)).collect()
}

macro_rules! accessors {
    ($($(#[$doc:meta])* $name:ident: $variant:ident($value:ident) -> $result:ty = $convert:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, key: &str) -> Option<$result> {
            if let Value::$variant($value) = self.get(key)? { Some($convert) } else { None }
        }
    )*};
}

impl MeshlessProblem {
    accessors! {
        /// A real, or nothing for "unknown".
        number: Number(value) -> f64 = *value;
        /// A whole number.
        count: Count(value) -> usize = *value;
        /// True or false.
        flag: Flag(value) -> bool = *value;
        /// A word, a name or a formula.
        text: Text(value) -> &str = value;
        /// The path of a file.
        path: Path(value) -> &Path = value;
        /// Some reals.
        numbers: Numbers(value) -> &[f64] = value;
        /// Some names or formulas.
        texts: Texts(value) -> &[String] = value;
        /// Headings by role.
        names: Names(value) -> &[(String, String)] = value;
    }

    /// The value, of whatever type.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries.iter().find(|entry| entry.key == key)?.value.as_ref()
    }

    /// Writes in a choice, or takes a key out.
    pub fn set(&mut self, key: &str, value: Option<Value>) {
        self.entries.iter_mut().find(|entry| entry.key == key).expect("a key of this kind").value = value;
    }

    /// A fault in a key, at the place where that or its section was written.
    pub fn error(&self, key: &str, message: impl Display) -> ProblemError {
        let entry = self.entries.iter().find(|entry| entry.key == key).unwrap_or(&self.entries[0]);
        ProblemError::new(&entry.place, format!("{key}: {message}"))
    }

    /// One sentence for each setting of the sampler that differs from its default and has no effect.
    pub fn unused_settings(&self) -> Vec<String> {
        let unused = self.sampler.unused().into_iter().filter(|setting| setting.0);
        unused.map(|(_, key, reason)| crate::no_effect(key, &reason)).collect()
    }

    /// The problem as a file.
    pub fn to_toml(&self) -> String {
        let mut file = Writer::default();
        for section in SECTIONS {
            let given = |entry: &Entry| Some((within(section, entry.key)?, written(entry.value.as_ref()?)));
            let kind = (section == "model").then(|| ("kind", quoted(self.kind)));
            for (index, (key, value)) in
                kind.into_iter().chain(self.entries.iter().filter_map(given)).enumerate()
            {
                if index == 0 {
                    file.section(&format!("[{section}]"));
                }
                file.key(key, value);
            }
        }
        self.sampler.write(&mut file);
        file.text
    }

    pub(crate) fn files_mut(&mut self) -> Vec<&mut PathBuf> {
        let values = self.entries.iter_mut().filter_map(|entry| entry.value.as_mut());
        values.filter_map(|value| if let Value::Path(path) = value { Some(path) } else { None }).collect()
    }

    /// Nothing if the kind has a mesh, or is missing.
    pub(crate) fn read(root: &Field) -> Result<Option<Self>> {
        let kind = root.get("model").get("kind").optional(|field| field.choice(&every_kind()))?;
        let Some(kind) = kind.filter(|&kind| KINDS.iter().any(|known| known.0 == kind)) else {
            return Ok(None);
        };
        root.check_keys()?;
        root.get("sampler").check_keys()?;
        root.entries()
            .filter(|entry| entry.0 != "sampler")
            .try_for_each(|(name, section)| check_keys(kind, name, &section))?;
        let entry = |(key, wanted): Key| {
            let (section, name) = key.split_once('.').expect("a section and a key");
            let field = root.get(section).get(name);
            Ok(Entry { key, value: field.optional(|field| value(field, wanted))?, place: field.place() })
        };
        let entries = keys_of(kind).map(entry).collect::<Result<_>>()?;
        Ok(Some(Self { kind, sampler: sampler::read(&root.get("sampler"))?, entries }))
    }
}

fn check_keys(kind: &str, name: &str, section: &Field) -> Result<()> {
    let known: Vec<_> = keys_of(kind).filter_map(|key| within(name, key.0)).collect();
    if known.is_empty() && (section.has_entries() || !section.is_table()) {
        return Err(section.error(format!("the kind \"{kind}\" has no such section; remove it")));
    }
    if !section.is_table() {
        return Err(section.expected(format!("a section [{name}] with keys among {}", known.join(", "))));
    }
    let is_known = |key: &str| known.contains(&key) || (name, key) == ("model", "kind");
    let Some((key, field)) = section.entries().find(|entry| !is_known(entry.0)) else { return Ok(()) };
    let home = keys_of(kind).find_map(|known| known.0.strip_suffix(key)?.strip_suffix('.'));
    Err(field.error(
        match (
            home.or(keys::keys_of("sampler").contains(&key).then_some("sampler")),
            nearest(key, known.iter().copied()),
        ) {
            (Some(home), _) => format!("this key belongs in [{home}]"),
            (_, Some(meant)) => format!("unknown key; did you mean `{meant}`?"),
            _ => format!("unknown key; for the kind \"{kind}\" the keys here are {}", known.join(", ")),
        },
    ))
}

fn value(field: &Field, wanted: Type) -> Result<Value> {
    let text = |field: &Field| Ok(field.text("a name or a formula")?.trim().to_owned());
    Ok(match wanted {
        Type::Positive => Value::Number(field.positive()?),
        Type::PositiveOrUnknown => {
            field.positive_or(Value::Number, &[("unknown", Value::Text("unknown".into()))])?
        }
        Type::Count(least, most) => Value::Count(field.count(least, most)?),
        Type::Flag => Value::Flag(field.flag()?),
        Type::Word(words) => {
            Value::Text(field.choice(&words.iter().map(|&word| (word, word)).collect::<Vec<_>>())?.into())
        }
        Type::Text => Value::Text(text(field)?),
        Type::Path => Value::Path(field.path()?),
        Type::Numbers => Value::Numbers(field.one_or_list(
            1..=LONGEST_LIST,
            "a number, or a list of them",
            Field::finite,
        )?),
        Type::Texts => Value::Texts(field.one_or_list(
            0..=LONGEST_LIST,
            "a name or a formula, or a list of them",
            text,
        )?),
        Type::Names if field.is_table() => Value::Names(field.named(text)?),
        Type::Names => return Err(field.expected("a table of headings, such as { t = \"seconds\" }")),
    })
}

fn written(value: &Value) -> String {
    match value {
        Value::Number(number) => real(*number),
        Value::Count(count) => count.to_string(),
        Value::Flag(flag) => flag.to_string(),
        Value::Text(text) => quoted(text),
        Value::Path(file) => path(file),
        Value::Numbers(numbers) => one_or_list(numbers, |&number| real(number)),
        Value::Texts(texts) => list(texts, |text| quoted(text)),
        Value::Names(names) => table(names, |name| quoted(name)),
    }
}
