//! Tables whose every named column is kept, for models that pick their own.

use std::collections::HashMap;
use std::io::Read;

use super::columns::UNASSIGNED;
use super::headed::{Headed, headed, holds_only_text};
use super::heading::Heading;
use super::layout::Layout;
use super::lines::Lines;
use super::number::{Content, Numbers, content};
use super::records;
use crate::error::{Fault, quoted};

const NUMBER_LIMIT: usize = 200_000_000;

/// Named columns of one length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// In the order of the file.
    pub columns: Vec<Series>,
    /// The line of the file on which each row begins, counted from 1.
    pub lines: Vec<u32>,
    /// What the user may want to know.
    pub notes: Vec<String>,
}

/// One column of a [`Frame`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// The heading as written.
    pub name: String,
    /// Finite, or NaN where one is missing. In a column of words, each is an index into `levels`.
    pub values: Vec<f64>,
    /// The distinct words, in order of appearance. Empty in a column of numbers.
    pub levels: Vec<String>,
}

impl Series {
    /// A column of numbers.
    pub fn new(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self { name: name.into(), values: values.into_iter().collect(), levels: Vec::new() }
    }

    /// Whether the heading is this name, in any letter case, with or without its unit and punctuation.
    pub fn is_named(&self, name: &str) -> bool {
        Heading::new(&self.name).name == Heading::new(name).name
    }
}

pub(super) fn parse(source: &mut dyn Read, example: &str) -> Result<Frame, Fault> {
    let mut lines = Lines::new(source);
    let Headed { separator, data, header, .. } = headed(lines.preview()?, example, |_| true)?;
    let headings = header.headings_above(&data, separator);
    let (preamble, width) = (data[0].line - 1, headings.len());
    let layout = Layout { separator, preamble, headings, width, assignment: UNASSIGNED, notes: Vec::new() };
    let mut frame = Frame::default();
    // Each named column's place and label, and the index of each word if it holds words.
    let mut sources = Vec::new();
    for (place, heading) in layout.headings.iter().enumerate().filter(|(_, heading)| !heading.text.is_empty())
    {
        if frame.columns.iter().any(|earlier| earlier.name == heading.text) {
            let message = format!("two columns are named {}; rename one", quoted(&heading.text));
            return Err(Fault::on_line(header.line, message));
        }
        frame.columns.push(Series::new(&heading.text, []));
        sources.push((place, layout.label(place), holds_only_text(&data, place).then(HashMap::new)));
    }
    let (mut numbers, mut row) = (Numbers::new(separator), Vec::new());
    let comments = records::for_each(lines, &layout, 1, |fields, line| {
        // Numbers first, so that a repeated header is refused before it adds words.
        row.clear();
        for (place, label, words) in &sources {
            row.push(if words.is_some() { None } else { numbers.read(fields.get(*place), line, label)? });
        }
        for (((place, _, words), series), number) in sources.iter_mut().zip(&mut frame.columns).zip(&row) {
            let word =
                words.as_mut().filter(|_| content(fields.get(*place)) != Content::Missing).map(|words| {
                    let word = String::from_utf8_lossy(fields.get(*place));
                    *words.entry(word.to_lowercase()).or_insert_with(|| {
                        series.levels.push(word.into());
                        series.levels.len() as f64 - 1.0
                    })
                });
            series.values.push(number.or(word).unwrap_or(f64::NAN));
        }
        frame.lines.push(line);
        if frame.lines.len() * sources.len() > NUMBER_LIMIT {
            return Err(Fault::on_line(
                line,
                format!("the table has more than the limit of {NUMBER_LIMIT} numbers; thin it"),
            ));
        }
        Ok(())
    })?;
    numbers.finish()?;
    frame.notes.extend(comments);
    Ok(frame)
}
