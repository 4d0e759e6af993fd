//! An array in memory, from a file of any of the formats.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use super::catalogue::{Choice, Entry, describe_name, describe_shape};
use super::{hdf5, matlab, numpy};
use crate::error::{Error, Fault, Place, printable};
use crate::table::Table;

/// How the elements are stored and numbered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    /// The last index runs fastest.
    C,
    /// The first index runs fastest in storage, but the user numbers the elements as in C.
    Fortran,
    /// The first index runs fastest.
    Matlab,
}

/// At least one element, of which NaN marks those that are missing.
pub(super) struct Array {
    pub name: String,
    pub shape: Vec<usize>,
    pub order: Order,
    values: Vec<f64>,
}

impl Array {
    /// Joins a chosen entry to its elements.
    pub fn new(entry: &Entry, order: Order, values: Vec<f64>) -> Result<Self, Fault> {
        if values.len() as u64 != entry.length() {
            return Err(damaged("an array does not have as many elements as its shape says"));
        }
        let shape = entry.shape.iter().map(|&length| length as usize).collect();
        Ok(Self { name: entry.name.clone(), shape, order, values })
    }

    pub fn read(path: &Path, choice: &Choice) -> Result<Self, Error> {
        let reading = |cause: io::Error| Error::reading(path, &cause);
        if !fs::metadata(path).map_err(reading)?.is_file() {
            return Err(Error::input(path, Place::Whole, "an array must be in an ordinary file"));
        }
        let mut file = BufReader::new(File::open(path).map_err(reading)?);
        let mut start = Vec::new();
        file.by_ref().take(matlab::HEADER_BYTES).read_to_end(&mut start).map_err(reading)?;
        file.rewind().map_err(reading)?;
        let array = match start[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => numpy::read_single(file, choice),
            [b'P', b'K', ..] => numpy::read_archive(file, choice),
            [b'C', b'D', b'F', ..] => Err(Fault::whole(
                "this is netCDF 3; convert it to netCDF-4, as with `nccopy -k nc4 old.nc new.nc`",
            )),
            [0x89, b'H', b'D', b'F', ..] => hdf5::read(path, choice, Order::C),
            // MATLAB's version and byte order. The text before them is no guide: some files of 7.3 say 7.0.
            _ => match start.get(124..) {
                Some(b"\x00\x01IM") => matlab::read(file, false, choice),
                Some(b"\x01\x00MI") => matlab::read(file, true, choice),
                Some(b"\x00\x02IM" | b"\x02\x00MI") => hdf5::read(path, choice, Order::Matlab),
                _ => hdf5::read(path, choice, Order::C),
            },
        };
        array.map_err(|fault| fault.in_file(path))
    }

    pub fn squeezed(&self) -> Vec<usize> {
        squeezed(&self.shape)
    }

    /// The element at `index`, where `shape` differs from the array's own only by axes of length 1.
    pub fn at(&self, shape: &[usize], index: &[usize]) -> f64 {
        let step = |offset: usize, (length, index): (&usize, &usize)| offset * length + index;
        let axes = shape.iter().zip(index);
        self.values[if self.order == Order::C { axes.fold(0, step) } else { axes.rev().fold(0, step) }]
    }

    /// As a mask: whether the observation at `index` is kept.
    pub fn keeps(&self, shape: &[usize], index: &[usize]) -> bool {
        self.at(shape, index).abs() > 0.0
    }

    /// Its name and shape.
    pub fn describe(&self) -> String {
        format!("{} ({})", describe_name(&self.name), describe_shape(&self.shape))
    }

    /// Refuses a table that has no rows left, and otherwise notes how many were `masked` out.
    pub fn account(&self, mut table: Table, masked: usize) -> Result<Table, Fault> {
        if table.points.is_empty() {
            return Err(Fault::whole(format!(
                "{} gives no observations: {} are missing and {masked} are masked out; check the array, \
                 and that any mask is non-zero where observations are to be kept",
                self.describe(),
                table.skipped
            )));
        }
        if masked > 0 {
            let total = masked + table.skipped + table.points.len();
            table.notes.push(format!("the mask leaves out {masked} of {total} observations"));
        }
        Ok(table)
    }
}

/// A shape without its axes of length 1.
pub(super) fn squeezed(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&length| length != 1).collect()
}

pub(super) fn damaged(cause: impl Display) -> Fault {
    let cause = printable(&cause.to_string());
    Fault::whole(format!("the file is damaged or cut short ({cause}); copy or save it again"))
}
