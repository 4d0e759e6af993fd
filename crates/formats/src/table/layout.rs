//! Finding the separator, the header and the first row among the first lines of a table.
//!
//! A line that names the wanted columns settles everything at once. Failing that, the numbers settle the
//! separator and the first row, and the header is sought just above them.

use super::columns::{Assignment, ByRole, ROLES, SD, VALUE, Wanted};
use super::fields::{BLANKS, Fields};
use super::heading::{Heading, unit_in};
use super::lines::comment;
use super::number::{Content, content, is_number};
use crate::error::{Fault, list, quoted};

/// In order of preference: a comma may be a decimal mark, and a blank may be part of anything.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', BLANKS];

pub(super) struct Layout {
    pub separator: u8,
    /// Everything up to and including this line precedes the data.
    pub preamble: u32,
    /// Empty if the table has no header.
    pub headings: Vec<Heading>,
    /// The number of fields in a row, without trailing separators.
    pub width: usize,
    pub assignment: Assignment,
    pub notes: Vec<String>,
}

impl Layout {
    /// How messages refer to a column.
    pub fn label(&self, column: usize) -> String {
        match self.headings.get(column) {
            Some(heading) => format!("column {}", quoted(&heading.text)),
            None => format!("column {}", column + 1),
        }
    }
}

/// A row of the preview that is neither empty nor a comment.
#[derive(Clone)]
pub(super) struct Row {
    pub line: u32,
    last_line: u32,
    pub fields: Vec<String>,
}

impl Row {
    fn numbers(&self) -> usize {
        self.fields.iter().filter(|field| is_number(field)).count()
    }

    pub fn headings(&self) -> Vec<Heading> {
        self.fields.iter().map(|field| Heading::new(field)).collect()
    }

    /// The headings of the rows `below`, with an empty one for a column of row numbers.
    pub fn headings_above(&self, below: &[Row], separator: u8) -> Vec<Heading> {
        // R and pandas can print row numbers under no heading. After a comma, they might be half of a decimal.
        let numbered = below.len() > 1
            && separator != b','
            && below.iter().all(|row| row.fields.len() == self.fields.len() + 1)
            && (0..2).any(|start| counts_from(start, below.iter().map(|row| &row.fields[0])));
        numbered.then(|| Heading::new("")).into_iter().chain(self.headings()).collect()
    }

    fn is_header(&self, wanted: &Wanted) -> bool {
        self.numbers() < self.fields.len() && wanted.is_header(&self.headings())
    }
}

/// The preview as one separator splits it.
pub(super) struct Split {
    pub separator: u8,
    pub rows: Vec<Row>,
}

impl Split {
    fn new(head: &[Vec<u8>], separator: u8) -> Self {
        // Spreadsheets let a heading run over a few lines.
        const TALLEST: usize = 5;
        let (mut fields, mut rows, mut next) = (Fields::new(separator), Vec::new(), 0);
        while next < head.len() {
            let first = next;
            next += 1;
            if comment(&head[first]).is_some() || declared_separator(&head[first]).is_some() {
                continue;
            }
            // A stray quote in a title must not swallow the header and the numbers below it.
            let is_text =
                |line: &&Vec<u8>| !line.split(|&byte| byte == separator).next().is_some_and(is_number);
            let mut lines =
                [&head[first]].into_iter().chain(head[next..].iter().take_while(is_text)).take(TALLEST);
            let texts = match lines.position(|line| fields.feed(line)) {
                Some(further) => {
                    next += further;
                    trimmed(fields.texts())
                }
                None => {
                    fields.abandon();
                    let pieces = head[first].split(|&byte| byte == separator);
                    pieces.map(|piece| String::from_utf8_lossy(piece).into()).collect()
                }
            };
            if !texts.is_empty() {
                rows.push(Row { line: first as u32 + 1, last_line: next as u32, fields: texts });
            }
        }
        Self { separator, rows }
    }

    /// The row that names the wanted columns. A title may do so too, so it is the last such before numbers.
    fn header(&self, wanted: &Wanted) -> Option<usize> {
        let first = self.rows.iter().position(|row| row.is_header(wanted))?;
        let needed = wanted.required().count();
        let before_numbers =
            (first + 1..self.rows.len()).take_while(|&row| self.rows[row].numbers() < needed.min(2));
        Some(before_numbers.filter(|&row| self.rows[row].is_header(wanted)).last().unwrap_or(first))
    }

    /// The index of the first row of data, and the usual number of fields. `None` if there are no numbers.
    pub fn first_row_and_width(&self) -> Option<(usize, usize)> {
        let rows = &self.rows;
        let mut widths: Vec<usize> =
            rows.iter().filter(|row| row.numbers() > 0).map(|row| row.fields.len()).collect();
        widths.sort_unstable();
        let width = *widths.get(widths.len() / 2)?;
        // Anything that might be a row counts as one, so that a mistyped first row is not dropped as a title.
        let might_be_data =
            |row: &Row| content(row.fields[0].as_bytes()) != Content::Text || row.fields.len() >= width;
        let first = rows.iter().position(|row| row.numbers() > 0 && might_be_data(row)).unwrap_or(0);
        Some((rows[..first].iter().rposition(|row| !is_all_missing(row)).map_or(0, |text| text + 1), width))
    }

    /// How much the end of the preview looks like numbers.
    fn score(&self) -> i64 {
        let fields = self.rows.iter().rev().take(20).flat_map(|row| &row.fields);
        let points = fields.map(|field| match content(field.as_bytes()) {
            Content::Number(..) => 2,
            Content::Missing => 0,
            Content::Text => -1,
        });
        points.sum()
    }
}

fn trimmed(mut fields: Vec<String>) -> Vec<String> {
    while fields.pop_if(|field| field.is_empty()).is_some() {}
    fields
}

/// The separator in Excel's `sep=;` line.
fn declared_separator(line: &[u8]) -> Option<u8> {
    let (key, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    rest.first().copied().filter(|separator| key.eq_ignore_ascii_case(b"sep=") && *separator != b'"')
}

/// The preview as each possible separator splits it.
pub(super) fn splits(head: &[Vec<u8>]) -> Vec<Split> {
    let declared = head.first().and_then(|line| declared_separator(line));
    let separators = declared.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    separators.into_iter().map(|separator| Split::new(head, separator)).collect()
}

pub(super) fn most_numeric(splits: &[Split]) -> &Split {
    splits.iter().min_by_key(|split| -split.score()).expect("there is at least one separator")
}

pub(super) fn detect(head: &[Vec<u8>], wanted: &Wanted) -> Result<Layout, Fault> {
    let splits = splits(head);
    let named = splits.iter().filter_map(|split| Some((split, split.header(wanted)?)));
    // A title can name the columns between blanks, so the numbers below must bear the header out.
    let borne_out = |&(split, header): &(&Split, usize)| {
        split.rows[header + 1..].iter().any(|row| row.numbers() >= wanted.required().count())
    };
    match named.min_by_key(|found| !borne_out(found)) {
        Some((split, header)) => {
            with_header(split.separator, &split.rows[header], &split.rows[header + 1..], wanted)
        }
        None => from_numbers(head, most_numeric(&splits), wanted),
    }
}

fn from_numbers(head: &[Vec<u8>], split: &Split, wanted: &Wanted) -> Result<Layout, Fault> {
    let Split { separator, rows } = split;
    let Some((first, width)) = split.first_row_and_width() else {
        return Err(Fault::whole(format!(
            "found no rows of numbers; give a table with the columns {}, separated by commas",
            list(wanted.required().map(|role| ROLES[role].into()))
        )));
    };
    let (above, data) = rows.split_at(first);
    let headers = above.iter().rev().take(2).filter(|row| row.fields.len() >= width);
    if let Some(header) = headers.min_by_key(|row| usize::MAX - wanted.count_named(&row.headings())) {
        let below = rows.partition_point(|row| row.line <= header.line);
        return with_header(*separator, header, &rows[below..], wanted);
    }
    if let Some(header) = commented_header(&head[..data[0].line as usize - 1], width, wanted)? {
        return with_header(*separator, &header, data, wanted)
            .map(|layout| Layout { preamble: data[0].line - 1, ..layout });
    }
    let fault = |message| Fault::on_line(data[0].line, message);
    let labels = data[0].fields.iter().skip_while(|field| field.is_empty());
    let is_whole = |row: &Row| row.fields.iter().all(|field| field.parse::<i64>().is_ok());
    if width > 1 && counts_from(0, labels) && !data[1..].iter().all(is_whole) {
        return Err(fault("this line could be data or the column numbers that pandas writes; name the columns in a header line".into()));
    }
    let assignment = wanted.by_count(width).map_err(fault)?;
    let roles = (0..width).map(|column| assignment.iter().position(|&taken| taken == Some(column)));
    let roles = list(roles.map(|role| role.map_or("(ignored)", |role| ROLES[role]).into()));
    let notes = vec![format!("the table has no header, so its columns were taken as {roles}")];
    Ok(Layout {
        separator: *separator,
        preamble: data[0].line - 1,
        headings: Vec::new(),
        width,
        assignment,
        notes,
    })
}

fn is_all_missing(row: &Row) -> bool {
    row.fields.iter().all(|field| content(field.as_bytes()) == Content::Missing)
}

fn counts_from<'a>(start: usize, fields: impl Iterator<Item = &'a String>) -> bool {
    fields.zip(start..).all(|(field, number)| *field == number.to_string())
}

/// The comments as rows, as `numpy.savetxt` writes a header, split by every separator.
pub(super) fn comment_rows(above: &[Vec<u8>]) -> Vec<Row> {
    let mut candidates = Vec::new();
    for separator in SEPARATORS {
        let mut fields = Fields::new(separator);
        for (line, text) in (1..).zip(above).filter_map(|(line, text)| Some((line, comment(text)?))) {
            let after_label = text.splitn(2, |&byte| byte == b':').last().unwrap_or(text);
            for text in [text, after_label] {
                if fields.feed(text) {
                    candidates.push(Row { line, last_line: line, fields: trimmed(fields.texts()) });
                }
                fields.abandon();
            }
        }
    }
    candidates
}

/// The comment that best names the columns.
fn commented_header(above: &[Vec<u8>], width: usize, wanted: &Wanted) -> Result<Option<Row>, Fault> {
    let mut candidates = comment_rows(above);
    let rank = |row: &Row| (wanted.count_named(&row.headings()), row.fields.len() == width, row.line);
    candidates.retain(|row| rank(row).0 > 0 && (row.fields.len() == width || row.is_header(wanted)));
    match candidates.into_iter().max_by_key(rank) {
        Some(row) if row.fields.len() != width => {
            // Prose that mentions the columns is harmless if it gives them in the usual order.
            let usual =
                wanted.by_headings(&row.headings()).is_ok_and(|found| found.iter().flatten().is_sorted());
            let message =
                "this comment names columns but does not match the rows; make it a plain header line";
            if usual { Ok(None) } else { Err(Fault::on_line(row.line, message)) }
        }
        found => Ok(found),
    }
}

fn with_header(separator: u8, header: &Row, below: &[Row], wanted: &Wanted) -> Result<Layout, Fault> {
    let mut headings = header.headings_above(below, separator);
    let mut preamble = header.last_line;
    let fault = |message| Fault::on_line(header.line, message);
    let assignment = wanted.by_headings(&headings).map_err(fault)?;
    if let Some(row) = below.first().filter(|row| is_unit_row(row, &assignment, wanted)) {
        for (heading, field) in headings.iter_mut().zip(&row.fields) {
            heading.unit = heading.unit.take().or_else(|| unit_in(field));
        }
        preamble = row.last_line;
    }
    let units = assignment.map(|column| headings[column?].unit.as_deref());
    check_units(&units, wanted.dimension).map_err(fault)?;
    let stated =
        ROLES.iter().zip(units).filter_map(|(role, unit)| Some(format!("{role} in {}", quoted(unit?))));
    let ignored = (0..headings.len()).filter(|&column| !assignment.contains(&Some(column)));
    let notes = notes(ignored.map(|column| &headings[column]), list(stated));
    Ok(Layout { separator, preamble, width: headings.len(), notes, headings, assignment })
}

/// Notes on the columns that were `ignored`, and on a list of the `units` stated.
pub(super) fn notes<'a>(ignored: impl Iterator<Item = &'a Heading>, units: String) -> Vec<String> {
    let ignored = ignored.map(|heading| &heading.text).filter(|text| !text.is_empty()).map(quoted);
    let notes = [("ignored columns", list(ignored)), ("units stated, and not converted", units)];
    notes
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(topic, items)| format!("{topic}: {items}"))
        .collect()
}

/// Whether a row has units, and nothing like a number, where the coordinates belong.
fn is_unit_row(row: &Row, assignment: &Assignment, wanted: &Wanted) -> bool {
    let field =
        |role: usize| assignment[role].and_then(|column| row.fields.get(column)).map_or("", String::as_str);
    let is_unit = |role| match role {
        VALUE => field(role) == "1" || !is_number(field(role)),
        _ => !field(role).contains(|letter: char| letter.is_ascii_digit()),
    };
    // A dash says that a quantity has no unit.
    let is_stated = |role| field(role) == "-" || content(field(role).as_bytes()) == Content::Text;
    wanted.required().all(is_unit) && wanted.required().any(is_stated)
}

fn check_units(units: &ByRole<Option<&str>>, dimension: usize) -> Result<(), String> {
    let coordinates = [(0, 1), (0, 2), (1, 2)].into_iter().filter(|&(_, second)| second < dimension);
    for (first, second) in coordinates.chain([(VALUE, SD)]) {
        if let (Some(one), Some(other)) = (units[first], units[second])
            && one != other
        {
            let (first, second, one, other) = (ROLES[first], ROLES[second], quoted(one), quoted(other));
            return Err(format!("{first} is in {one} but {second} is in {other}; convert them to one unit"));
        }
    }
    if units[SD] == Some("%") && units[VALUE].is_none() {
        return Err("sd is in \"%\"; give it in the unit of the value, not relative to it".into());
    }
    Ok(())
}
