//! The header of a table whose names are not known beforehand: the numbers settle the separator, and the header
//! is sought above them.

use super::columns::{self, WAVELENGTH};
use super::fields::BLANKS;
use super::heading::{Heading, is_unit};
use super::layout::{Row, Split, comment_rows, most_numeric, splits};
use super::number::{Content, content};
use crate::error::Fault;

pub(super) struct Headed {
    pub separator: u8,
    /// The rows of the preview below the header.
    pub data: Vec<Row>,
    pub header: Row,
    pub unit_row: Option<Row>,
}

/// A comment serves as the header only if one of its headings `is_telling`.
pub(super) fn headed(
    head: &[Vec<u8>],
    example: &str,
    is_telling: fn(&Heading) -> bool,
) -> Result<Headed, Fault> {
    let splits = splits(head);
    // Words with blanks in them can make blanks look like the separator, so any other that fits the header comes first.
    let fits = |found: &Headed| {
        found.header.fields.len() > 1
            && found.data.iter().all(|row| row.fields.len() <= found.header.fields.len() + 1)
    };
    let marked = splits
        .iter()
        .filter(|split| split.separator != BLANKS)
        .filter_map(|split| under(head, split, example, is_telling).ok())
        .find(fits);
    marked.map_or_else(|| under(head, most_numeric(&splits), example, is_telling), Ok)
}

fn under(
    head: &[Vec<u8>],
    split: &Split,
    example: &str,
    is_telling: fn(&Heading) -> bool,
) -> Result<Headed, Fault> {
    // A table of categories alone has no numbers to go by.
    let has_numbers = || head.iter().flatten().any(u8::is_ascii_digit);
    let of_words = || split.rows.get(1).filter(|_| !has_numbers()).map(|row| (1, row.fields.len()));
    let Some((first, width)) = split.first_row_and_width().or_else(of_words) else {
        return Err(Fault::whole(format!("found no rows of numbers; give a table with columns {example}")));
    };
    let (above, data) = split.rows.split_at(first);
    let is_rule = |row: &&Row| row.fields.iter().all(|field| !field.contains(char::is_alphanumeric));
    let mut above = above.iter().rev().filter(|row| !is_rule(row)).peekable();
    let unit_row = above.next_if(|row| is_unit_row(row)).cloned();
    let plain = above.next().filter(|row| row.headings_above(data, split.separator).len() >= width);
    let line = data[0].line;
    let header = plain.cloned().or_else(|| {
        let is_header = |row: &Row| {
            row.fields.len() == width && row.headings().iter().any(is_telling) && !is_unit_row(row)
        };
        comment_rows(&head[..line as usize - 1]).into_iter().filter(is_header).max_by_key(|row| row.line)
    });
    let message = format!("no header above this row names its {width} column(s); add one, {example}");
    let header = header.ok_or_else(|| Fault::on_line(line, message))?;
    Ok(Headed { separator: split.separator, data: data.to_vec(), header, unit_row })
}

fn is_unit_row(row: &Row) -> bool {
    row.headings()
        .iter()
        .all(|heading| is_unit(&heading.text) && !columns::is_name(WAVELENGTH, &heading.name))
}

/// Whether a column has words, and no numbers.
pub(super) fn holds_only_text(rows: &[Row], column: usize) -> bool {
    let contents = || rows.iter().filter_map(|row| Some(content(row.fields.get(column)?.as_bytes())));
    contents().any(|it| it == Content::Text) && !contents().any(|it| matches!(it, Content::Number(..)))
}
