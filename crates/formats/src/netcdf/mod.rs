//! HDF5 files laid out as netCDF-4, so that ArviZ and xarray open them with named dimensions.
//!
//! This is the only module that touches the HDF5 library. HDF5 checksums its own structures but neither
//! arrays nor text, so each variable carries the attribute `checksum`, and each text attribute `NAME` is
//! accompanied by `NAME_checksum`. The reader returns nothing that it has not checked.

mod checksum;
mod foreign;
mod reader;
#[cfg(test)]
mod tests;
mod value;
mod writer;

pub(crate) use foreign::{Dataset, ForeignFile};
pub use reader::Reader;
pub use value::{Attribute, Value};
pub use writer::Writer;

/// The most elements held at once when a variable is generated or checked.
const PIECE_LENGTH: usize = 1 << 18;

/// The path of an object within the file.
fn path_of(group: &str, name: &str) -> String {
    if group.is_empty() { name.into() } else { format!("{group}/{name}") }
}

fn widen(lengths: &[usize]) -> Vec<u64> {
    lengths.iter().map(|&length| length as u64).collect()
}

/// Whether the block of `count` elements from `start` lies within `shape`.
fn fits(shape: &[usize], start: &[usize], count: &[usize]) -> bool {
    start.len() == shape.len()
        && count.len() == shape.len()
        && (0..shape.len()).all(|axis| start[axis].saturating_add(count[axis]) <= shape[axis])
}
