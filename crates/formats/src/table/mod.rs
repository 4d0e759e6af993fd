//! Tables of points and observations, as people and their programs save them.
//!
//! The first lines settle the separator, the header and which column plays which role. The rest is streamed
//! and held to that layout, so that memory goes only to the numbers kept.

pub(crate) mod columns;
mod fields;
mod frame;
mod headed;
mod heading;
mod layout;
mod lines;
mod number;
mod records;
mod rows;
mod spectra;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use self::columns::{Assignment, ByRole, LIGHT, SD, VALUE, WAVELENGTH};
pub use self::frame::{Frame, Series};
pub use self::spectra::Spectra;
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
    /// Whether rows may belong to several images, and so have `light` and `wavelength`.
    pub series: bool,
    /// The user's `data.columns`: a column for any of `x`, `y`, `z`, `value`, `sd`, `light` and `wavelength`.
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
    /// The light of each row, counted from 0, if there is a column or an axis of lights.
    pub lights: Option<Vec<u32>>,
    /// The wavelength of each row, which is positive, if there is such a column.
    pub wavelengths: Option<Vec<f64>>,
    /// The index of each row along an axis of wavelengths, counted from 0.
    pub bands: Option<Vec<u32>>,
    /// The grid that the rows lie on, if they come from an image.
    pub image: Option<Image>,
    /// The line of the file on which each row begins, counted from 1.
    pub lines: Vec<u32>,
    /// The number of rows left out for a missing value.
    pub skipped: usize,
    /// What the user may want to know, such as ignored columns and the units seen.
    pub notes: Vec<String>,
}

/// The grid of an image, or of every image in a stack.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// The coordinates in the order of the array's axes, such as `"yx"`.
    pub axes: String,
    /// For each of those axes, the coordinate at each index.
    pub centres: Vec<Vec<f64>>,
    /// The flat index of each row in its image, with the last axis running fastest.
    pub pixels: Vec<u32>,
}

impl Table {
    /// No rows yet, but a list for each optional role that has a column.
    pub(crate) fn with_roles(assignment: &Assignment) -> Self {
        Self {
            sds: assignment[SD].map(|_| Vec::new()),
            lights: assignment[LIGHT].map(|_| Vec::new()),
            wavelengths: assignment[WAVELENGTH].map(|_| Vec::new()),
            ..Self::default()
        }
    }

    /// Adds a row whose numbers have passed [`columns::check`].
    pub(crate) fn push(&mut self, row: ByRole<Option<f64>>, dimension: usize, line: u32) {
        self.points.push(std::array::from_fn(|axis| row[axis].filter(|_| axis < dimension).unwrap_or(0.0)));
        self.values.extend(row[VALUE]);
        self.sds.iter_mut().for_each(|sds| sds.extend(row[SD]));
        self.lights.iter_mut().for_each(|lights| lights.extend(row[LIGHT].map(|light| light as u32 - 1)));
        self.wavelengths.iter_mut().for_each(|wavelengths| wavelengths.extend(row[WAVELENGTH]));
        self.lines.push(line);
    }
}

/// Reads a table of at most 50 million rows.
///
/// # Panics
///
/// If the dimension requested is not 1, 2 or 3.
pub fn read(path: impl AsRef<Path>, request: &Request) -> Result<Table, Error> {
    parse_file(path.as_ref(), |source| parse(source, request))
}

/// Reads a table of at most 10 million numbers, with a column of wavelengths and one for each chromophore.
pub fn read_spectra(path: impl AsRef<Path>) -> Result<Spectra, Error> {
    parse_file(path.as_ref(), spectra::parse)
}

/// Reads every named column of a table of at most 200 million numbers. Errors show an `example` of a header.
pub fn read_frame(path: impl AsRef<Path>, example: &str) -> Result<Frame, Error> {
    parse_file(path.as_ref(), |source| frame::parse(source, &format!("such as {example}")))
}

fn parse_file<T>(path: &Path, parse: impl FnOnce(&mut dyn Read) -> Result<T, Fault>) -> Result<T, Error> {
    let mut file = File::open(path).map_err(|cause| Error::reading(path, &cause))?;
    parse(&mut file).map_err(|fault| fault.in_file(path))
}

fn parse(source: &mut dyn Read, request: &Request) -> Result<Table, Fault> {
    assert!((1..=3).contains(&request.dimension), "a table has one to three coordinates");
    let wanted = columns::Wanted::new(request)?;
    let mut lines = lines::Lines::new(source);
    let head = lines.preview()?;
    // Titles and comments often speak of a head or a rate, so those words count only if nothing else serves.
    let layout =
        layout::detect(head, &wanted).or_else(|_| layout::detect(head, &wanted.with_quantities()))?;
    rows::read(lines, layout, &wanted)
}

/// Writes comma-separated values, each with the fewest digits that read back as the same number.
pub fn write(out: impl Write, header: &[&str], rows: impl Iterator<Item = Vec<f64>>) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let escape = |name: &&str| {
        // A spreadsheet would run a heading that starts like a formula.
        let name = format!("{}{name}", if name.starts_with(['=', '+', '-', '@']) { "'" } else { "" });
        if name.contains([',', '"', '\n', '\r']) {
            format!("\"{}\"", name.replace('"', "\"\""))
        } else {
            name
        }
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
