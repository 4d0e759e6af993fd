//! Streaming the fields of each row below the header.

use super::fields::Fields;
use super::layout::Layout;
use super::lines::{LONGEST, Lines, comment};
use super::number::is_number;
use crate::error::{Fault, quoted};

/// Hands `take` each row that has the layout's width, with its line, and returns a note on any comments.
///
/// A line with `least_numbers` numbers or more looks like a row, even inside quotes.
pub(super) fn for_each(
    mut lines: Lines,
    layout: &Layout,
    least_numbers: usize,
    mut take: impl FnMut(&Fields, u32) -> Result<(), Fault>,
) -> Result<Option<String>, Fault> {
    let resembles_row = |text: &[u8]| {
        let fields = || text.split(|&byte| byte == layout.separator);
        fields().count() >= layout.width && fields().filter(|field| is_number(field)).count() >= least_numbers
    };
    let (mut fields, mut text, mut comments) = (Fields::new(layout.separator), Vec::new(), 0);
    while lines.next(&mut text)? {
        let line = lines.number;
        if line <= layout.preamble {
            continue;
        }
        if comment(&text).is_some() {
            comments += 1;
            continue;
        }
        while !fields.feed(&text) {
            // Quotes may hold a line break, but a row inside them means that one was left open.
            if !lines.next(&mut text)? || fields.byte_count() > LONGEST || resembles_row(&text) {
                return Err(Fault::on_line(line, "a quotation mark is never closed; close or remove it"));
            }
        }
        if fields.iter().all(<[u8]>::is_empty) {
            continue;
        }
        match check_width(&fields, layout.width, line).and_then(|()| take(&fields, line)) {
            // Files joined end to end repeat their header.
            Err(_) if is_header(&fields, layout) => {}
            outcome => outcome?,
        }
    }
    Ok((comments > 0).then(|| format!("{comments} line(s) among the rows were taken as comments")))
}

fn is_header(fields: &Fields, layout: &Layout) -> bool {
    let headings = layout.headings.iter().map(|heading| &heading.text).filter(|text| !text.is_empty());
    fields.texts().iter().filter(|text| !text.is_empty()).eq(headings)
}

fn check_width(fields: &Fields, width: usize, line: u32) -> Result<(), Fault> {
    let count = fields.count();
    let surplus = (width..count).map(|column| fields.get(column)).find(|field| !field.is_empty());
    let problem = match surplus {
        Some(field) if comment(field).is_none() => format!(
            "{} has no column; give each column a heading, and quote fields that hold the separator, such \
                 as numbers with decimal commas",
            quoted(field)
        ),
        _ if count < width => format!(
            "it ends with {}; write NA where a field is missing, or remove the line",
            quoted(fields.get(count - 1))
        ),
        _ => return Ok(()),
    };
    Err(Fault::on_line(line, format!("the row has {count} field(s) instead of {width}, and {problem}")))
}
