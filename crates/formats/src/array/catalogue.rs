//! What a file holds, and which of it the user means.

use crate::error::{Fault, list, quoted};

/// The most elements in an array. Fuzzing caps memory far below what an honest array of that size takes.
#[allow(unexpected_cfgs)]
pub(super) const LIMIT: u64 = if cfg!(fuzzing) { 100_000 } else { 50_000_000 };
/// NumPy's own limit.
pub(super) const MOST_AXES: usize = 64;

/// A named thing in a file.
pub(super) struct Entry {
    /// Empty for the one array of a `.npy` file.
    pub name: String,
    pub shape: Vec<u64>,
    pub content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Numbers,
    /// The coordinates of a netCDF dimension, which are read only if asked for by name.
    Coordinates,
    /// What it holds instead of real numbers.
    Other(&'static str),
}

impl Entry {
    pub fn length(&self) -> u64 {
        element_count(&self.shape)
    }

    fn describe(&self) -> String {
        match self.content {
            Content::Other(content) => format!("{} ({content})", quoted(&self.name)),
            _ => format!("{} ({})", quoted(&self.name), describe_shape(&self.shape)),
        }
    }
}

pub(super) fn element_count(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |count, &length| count.saturating_mul(length))
}

pub(super) fn describe_shape(shape: &[impl ToString]) -> String {
    match shape {
        [] => "one number".into(),
        _ => shape.iter().map(ToString::to_string).collect::<Vec<_>>().join(" × "),
    }
}

pub(super) fn describe_name(name: &str) -> String {
    if name.is_empty() { "the array".into() } else { format!("the array {}", quoted(name)) }
}

/// The user's choice of an array.
pub(super) struct Choice<'a> {
    /// The key of the problem file that makes this choice.
    pub key: &'a str,
    pub name: Option<&'a str>,
    /// An array that has another role.
    pub besides: Option<&'a str>,
}

impl Choice<'_> {
    /// The position of the chosen entry, which holds from 1 to [`LIMIT`] real numbers.
    pub fn among(&self, entries: &[Entry]) -> Result<usize, Fault> {
        let position = self.find(entries).map_err(Fault::whole)?;
        let entry = &entries[position];
        let trouble = match (entry.content, entry.length()) {
            (Content::Other(content), _) => {
                format!("holds {content}; save the numbers as a plain array of reals")
            }
            _ if entry.shape.len() > MOST_AXES => format!("has more than {MOST_AXES} axes; save it again"),
            (_, 0) => "is empty; save it again with its content".into(),
            (_, 1..=LIMIT) => return Ok(position),
            _ => format!(
                "is {}, which is over the limit of {LIMIT} elements; crop it or average it in blocks",
                describe_shape(&entry.shape)
            ),
        };
        Err(Fault::whole(format!("{} {trouble}", describe_name(&entry.name))))
    }

    fn find(&self, entries: &[Entry]) -> Result<usize, String> {
        let key = self.key;
        // Single numbers are the settings that are saved beside an image.
        let is_candidate = |entry: &Entry| {
            entry.content == Content::Numbers && entry.length() > 1 && Some(&*entry.name) != self.besides
        };
        let contents = || {
            let (likely, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| is_candidate(entry));
            list(likely.into_iter().chain(others).map(Entry::describe))
        };
        match (self.name, entries) {
            (_, []) => Err("the file holds no arrays; save it again with its content".into()),
            (Some(name), [only]) if only.name.is_empty() => Err(format!(
                "{key} asks for {}, but a .npy file holds one array without a name; remove the key, or \
                 save named arrays with numpy.savez",
                quoted(name)
            )),
            (Some(name), _) => {
                let name = name.trim_start_matches('/');
                entries.iter().position(|entry| entry.name == name).ok_or_else(|| {
                    format!("there is no array {} among {}; correct {key}", quoted(name), contents())
                })
            }
            (None, [only]) if Some(&*only.name) != self.besides => Ok(0),
            (None, _) => {
                let mut candidates = (0..entries.len()).filter(|&position| is_candidate(&entries[position]));
                match (candidates.next(), candidates.next()) {
                    (Some(position), None) => Ok(position),
                    _ => Err(format!("the file holds {}; name the array to read as {key}", contents())),
                }
            }
        }
    }
}
