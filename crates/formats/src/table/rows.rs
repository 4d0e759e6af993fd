//! Streaming the rows of a table whose layout is known.

use super::Table;
use super::columns::{self, Assignment, ByRole, ROLES, VALUE, Wanted};
use super::fields::Fields;
use super::layout::Layout;
use super::lines::Lines;
use super::number::Numbers;
use super::records;
use crate::error::Fault;

const ROW_LIMIT: usize = 50_000_000;

struct Rows<'a> {
    assignment: Assignment,
    wanted: &'a Wanted<'a>,
    numbers: Numbers,
    /// How messages refer to the column of each role.
    labels: ByRole<String>,
    /// The first value of each coordinate beyond the dimension.
    constants: [Option<f64>; 3],
    /// The line and the role of the first missing value.
    first_gap: Option<(u32, usize)>,
    table: Table,
}

pub(super) fn read(lines: Lines, mut layout: Layout, wanted: &Wanted) -> Result<Table, Fault> {
    let assignment = layout.assignment;
    let mut rows = Rows {
        assignment,
        wanted,
        numbers: Numbers::new(layout.separator),
        labels: assignment.map(|column| column.map(|column| layout.label(column)).unwrap_or_default()),
        constants: [None; 3],
        first_gap: None,
        table: Table { notes: std::mem::take(&mut layout.notes), ..Table::with_roles(&assignment) },
    };
    let comments =
        records::for_each(lines, &layout, wanted.required().count(), |fields, line| rows.push(fields, line))?;
    rows.table.notes.extend(comments);
    rows.finish()
}

impl Rows<'_> {
    fn push(&mut self, fields: &Fields, line: u32) -> Result<(), Fault> {
        let row = self.numbers_of(fields, line)?;
        let dimension = self.wanted.dimension;
        let mut kept = (0..dimension).chain(VALUE..ROLES.len());
        if let Some(role) = kept.find(|&role| self.assignment[role].is_some() && row[role].is_none()) {
            if !self.wanted.values {
                let message = format!("{} has no number; fill it in or remove the row", self.labels[role]);
                return Err(Fault::on_line(line, message));
            }
            self.first_gap.get_or_insert((line, role));
            self.table.skipped += 1;
            return Ok(());
        }
        for (role, number) in row.into_iter().enumerate().skip(dimension) {
            match number {
                Some(number) if role < VALUE => self.check_constant(role, number, line)?,
                Some(number) => columns::check(role, number, &self.labels[role])
                    .map_err(|message| Fault::on_line(line, message))?,
                None => {}
            }
        }
        if self.table.points.len() == ROW_LIMIT {
            let message =
                format!("the table has more than the limit of {ROW_LIMIT} rows; average or thin them");
            return Err(Fault::on_line(line, message));
        }
        self.table.push(row, dimension, line);
        Ok(())
    }

    fn numbers_of(&mut self, fields: &Fields, line: u32) -> Result<ByRole<Option<f64>>, Fault> {
        let mut row = [None; _];
        for (role, column) in self.assignment.into_iter().enumerate() {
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
