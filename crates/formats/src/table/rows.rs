//! Streaming the rows of a table whose layout is known.

use super::Table;
use super::columns::{ROLES, SD, VALUE, Wanted};
use super::fields::Fields;
use super::layout::Layout;
use super::lines::{LONGEST, Lines, comment};
use super::number::{Numbers, is_number};
use crate::error::{Fault, quoted};

const ROW_LIMIT: usize = 50_000_000;

struct Rows<'a> {
    layout: Layout,
    wanted: &'a Wanted<'a>,
    numbers: Numbers,
    /// How messages refer to the column of each role.
    labels: [String; 5],
    /// The first value of each coordinate beyond the dimension.
    constants: [Option<f64>; 3],
    /// The line and the role of the first missing value.
    first_gap: Option<(u32, usize)>,
    table: Table,
}

pub(super) fn read(mut lines: Lines, mut layout: Layout, wanted: &Wanted) -> Result<Table, Fault> {
    let labels =
        layout.assignment.map(|column| match column.and_then(|column| layout.headings.get(column)) {
            Some(heading) => format!("column {}", quoted(&heading.text)),
            None => format!("column {}", column.unwrap_or_default() + 1),
        });
    let sds = layout.assignment[SD].map(|_| Vec::new());
    let table = Table { sds, notes: std::mem::take(&mut layout.notes), ..Table::default() };
    let (mut fields, numbers) = (Fields::new(layout.separator), Numbers::new(layout.separator));
    let mut rows = Rows { layout, wanted, numbers, labels, constants: [None; 3], first_gap: None, table };
    let (mut text, mut comments) = (Vec::new(), 0);
    while lines.next(&mut text)? {
        let line = lines.number;
        if line <= rows.layout.preamble {
            continue;
        }
        if comment(&text).is_some() {
            comments += 1;
            continue;
        }
        while !fields.feed(&text) {
            // Quotes may hold a line break, but a row inside them means that one was left open.
            if !lines.next(&mut text)? || fields.byte_count() > LONGEST || rows.resembles_row(&text) {
                return Err(Fault::on_line(line, "a quotation mark is never closed; close or remove it"));
            }
        }
        rows.push(&fields, line)?;
    }
    if comments > 0 {
        rows.table.notes.push(format!("{comments} line(s) among the rows were taken as comments"));
    }
    rows.finish()
}

impl Rows<'_> {
    fn resembles_row(&self, text: &[u8]) -> bool {
        let fields = || text.split(|&byte| byte == self.layout.separator);
        fields().count() >= self.layout.width
            && fields().filter(|field| is_number(field)).count() >= self.wanted.required().count()
    }

    fn push(&mut self, fields: &Fields, line: u32) -> Result<(), Fault> {
        if fields.iter().all(<[u8]>::is_empty) {
            return Ok(());
        }
        let row = match self.check_width(fields, line).and_then(|()| self.numbers_of(fields, line)) {
            Ok(row) => row,
            // Files joined end to end repeat their header.
            Err(_) if self.is_header(fields) => return Ok(()),
            Err(fault) => return Err(fault),
        };
        let dimension = self.wanted.dimension;
        let kept = (0..dimension).chain([VALUE, SD]);
        if let Some(role) =
            kept.into_iter().find(|&role| self.layout.assignment[role].is_some() && row[role].is_none())
        {
            if !self.wanted.values {
                let message = format!("{} has no number; fill it in or remove the row", self.labels[role]);
                return Err(Fault::on_line(line, message));
            }
            self.first_gap.get_or_insert((line, role));
            self.table.skipped += 1;
            return Ok(());
        }
        for (role, number) in row.into_iter().enumerate().take(VALUE).skip(dimension) {
            if let Some(number) = number {
                self.check_constant(role, number, line)?;
            }
        }
        if let Some(sd) = row[SD].filter(|&sd| sd <= 0.0) {
            let message = format!(
                "the sd in {} is {sd} but must be positive; correct or remove the row",
                self.labels[SD]
            );
            return Err(Fault::on_line(line, message));
        }
        if self.table.points.len() == ROW_LIMIT {
            let message =
                format!("the table has more than the limit of {ROW_LIMIT} rows; average or thin them");
            return Err(Fault::on_line(line, message));
        }
        self.table
            .points
            .push(std::array::from_fn(|axis| row[axis].filter(|_| axis < dimension).unwrap_or(0.0)));
        self.table.values.extend(row[VALUE]);
        if let Some(sds) = &mut self.table.sds {
            sds.extend(row[SD]);
        }
        self.table.lines.push(line);
        Ok(())
    }

    fn is_header(&self, fields: &Fields) -> bool {
        let texts = fields.texts();
        let headings =
            self.layout.headings.iter().map(|heading| &heading.text).filter(|text| !text.is_empty());
        texts.iter().filter(|text| !text.is_empty()).eq(headings)
    }

    fn check_width(&self, fields: &Fields, line: u32) -> Result<(), Fault> {
        let (count, width) = (fields.count(), self.layout.width);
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

    fn numbers_of(&mut self, fields: &Fields, line: u32) -> Result<[Option<f64>; 5], Fault> {
        let mut row = [None; 5];
        for (role, column) in self.layout.assignment.into_iter().enumerate() {
            if let Some(column) = column {
                row[role] = self.numbers.read(fields.get(column), line, &self.labels[role])?;
            }
        }
        Ok(row)
    }

    fn check_constant(&mut self, role: usize, number: f64, line: u32) -> Result<(), Fault> {
        let first = *self.constants[role].get_or_insert(number);
        // Exported planes carry rounding errors, on the scale of the other coordinates.
        let scale =
            self.table.points.last().into_iter().flatten().fold(first.abs(), |most, x| most.max(x.abs()));
        if (number - first).abs() <= 1e-12 * scale {
            return Ok(());
        }
        let dimension = self.wanted.dimension;
        let message = format!(
            "{} varies ({first}, then {number}) but the domain has dimension {dimension}; remove the column, \
             or name the coordinates ({}) in data.columns to ignore it",
            self.labels[role],
            ROLES[..dimension].join(", ")
        );
        Err(Fault::on_line(line, message))
    }

    fn finish(mut self) -> Result<Table, Fault> {
        self.numbers.finish()?;
        if self.table.points.is_empty() {
            let Some((line, role)) = self.first_gap else {
                return Err(Fault::whole("the table has a header but no rows; add the data below it"));
            };
            let message = format!(
                "all {} rows have a missing value, this one in {}; fill in or remove that column",
                self.table.skipped, self.labels[role]
            );
            return Err(Fault::on_line(line, message));
        }
        for (label, constant) in self.labels.iter().zip(self.constants) {
            self.table
                .notes
                .extend(constant.map(|constant| format!("{label} is {constant} throughout and was ignored")));
        }
        Ok(self.table)
    }
}
