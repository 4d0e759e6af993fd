//! Tables of points and observations, as people and their programs save them.
//!
//! The first lines settle the separator, the header and which column plays which role. The rest is streamed
//! and held to that layout, so that memory goes only to the numbers kept.

pub(crate) mod columns;
mod fields;
mod heading;
mod layout;
mod lines;
mod number;
mod rows;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use crate::error::{Error, Fault};

/// The user's choice of a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// By its heading, in any letter case, with or without its unit.
    Name(String),
    /// By its position, counted from 1.
    Position(usize),
}

/// What to take from a table.
#[derive(Clone, Debug)]
pub struct Request {
    /// The number of coordinates, from 1 to 3.
    pub dimension: usize,
    /// Whether these are observations, which need `value` and may have `sd`, rather than points alone.
    pub values: bool,
    /// The user's `data.columns`: a column for any of the roles `x`, `y`, `z`, `value` and `sd`.
    pub columns: BTreeMap<String, Column>,
}

/// The rows kept, of which there is at least one. Every number is finite.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The coordinates; those beyond the dimension are zero.
    pub points: Vec<[f64; 3]>,
    /// The observed values; empty for a table of points.
    pub values: Vec<f64>,
    /// The standard deviations, all positive, if the table has them.
    pub sds: Option<Vec<f64>>,
    /// The line of the file on which each row begins, counted from 1.
    pub lines: Vec<u32>,
    /// The number of rows left out for a missing value.
    pub skipped: usize,
    /// What the user may want to know, such as ignored columns and the units seen.
    pub notes: Vec<String>,
}

/// Reads a table of at most 50 million rows.
///
/// # Panics
///
/// If the dimension requested is not 1, 2 or 3.
pub fn read(path: impl AsRef<Path>, request: &Request) -> Result<Table, Error> {
    let path = path.as_ref();
    let mut file = File::open(path).map_err(|cause| Error::reading(path, &cause))?;
    parse(&mut file, request).map_err(|fault| fault.in_file(path))
}

fn parse(source: &mut dyn Read, request: &Request) -> Result<Table, Fault> {
    assert!((1..=3).contains(&request.dimension), "a table has one to three coordinates");
    let wanted = columns::Wanted::new(request)?;
    let mut lines = lines::Lines::new(source);
    let layout = layout::detect(lines.preview()?, &wanted)?;
    rows::read(lines, layout, &wanted)
}

/// Writes comma-separated values, each with the fewest digits that read back as the same number.
pub fn write(out: impl Write, header: &[&str], rows: impl Iterator<Item = Vec<f64>>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let escape = |name: &&str| match name.contains([',', '"', '\n', '\r']) {
        true => format!("\"{}\"", name.replace('"', "\"\"")),
        false => name.to_string(),
    };
    writeln!(out, "{}", header.iter().map(escape).collect::<Vec<_>>().join(","))?;
    for row in rows {
        for (column, number) in row.iter().enumerate() {
            // Unlike `Display`, `Debug` turns to an exponent for very large and very small numbers.
            write!(out, "{}{number:?}", if column == 0 { "" } else { "," })?;
        }
        out.write_all(b"\n")?;
    }
    out.flush()
}
