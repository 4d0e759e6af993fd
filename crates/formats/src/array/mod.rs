//! Arrays and images as observations: NumPy's `.npy` and `.npz`, HDF5, netCDF-4 and MATLAB's `.mat`.
//!
//! Each format first lists what it holds, so that the array is chosen and its size checked before any of it
//! is read. An index means what it means in the program that wrote the file, however the elements are stored.

mod catalogue;
mod hdf5;
mod image;
mod matlab;
mod numpy;
mod rows;
mod scalar;
mod stored;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::catalogue::Choice;
use self::stored::Array;
use crate::error::Error;
use crate::table::{Column, Table};

const EXTENSIONS: [&str; 6] = ["npy", "npz", "h5", "hdf5", "nc", "mat"];

/// What to take from an array file.
#[derive(Clone, Debug)]
pub struct Request {
    /// The number of coordinates, from 1 to 3.
    pub dimension: usize,
    /// The array to read. `None` serves if the file has one numeric array besides the mask.
    pub name: Option<String>,
    /// With a grid the array is an image. Without one it is a table with a row for each observation.
    pub grid: Option<Grid>,
    /// Which elements of an image, or rows of a table, are kept.
    pub mask: Option<Mask>,
    /// Whether the array may hold several images: as a stack, or as a table with `light` and `wavelength`.
    pub series: bool,
    /// For a table, the user's `data.columns`: a position for any role.
    pub columns: BTreeMap<String, Column>,
}

/// Where the elements of an image lie.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// The step from one element to the next along x, y and z, or one step for all. A negative one mirrors.
    pub spacing: Vec<f64>,
    /// The centre of the first element in x, y and z, or one number for all. If empty, the image covers
    /// 0 to its size along every axis, mirrored or not.
    pub origin: Vec<f64>,
    /// The coordinate along which each index runs, such as `"yx"`, and in a stack `l` for lights and `w` for
    /// wavelengths. It may be empty in one dimension.
    pub axes: String,
}

/// An array that is neither zero nor NaN where the observations are kept. That of a stack has the shape of
/// the stack or of one image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    /// `None` means the file of the observations.
    pub file: Option<PathBuf>,
    /// `None` means the file's only array.
    pub name: Option<String>,
}

/// Whether the extension, in any letter case, is that of a file for [`read`].
pub fn is_array_file(path: impl AsRef<Path>) -> bool {
    let extension = path.as_ref().extension();
    extension.is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// Reads observations from an array of at most 50 million elements. The content decides the format.
///
/// [`Table::lines`] counts from 1. For a table it holds the row. For an image it holds the flat index, in
/// which the last index runs fastest, or in a MATLAB file the first. So the images of a stack may be
/// interleaved, but each has its rows in the same order.
///
/// # Panics
///
/// If the dimension requested is not 1, 2 or 3.
pub fn read(path: impl AsRef<Path>, request: &Request) -> Result<Table, Error> {
    assert!((1..=3).contains(&request.dimension), "observations have one to three coordinates");
    let path = path.as_ref();
    let mask_path = request.mask.as_ref().and_then(|mask| mask.file.as_deref()).unwrap_or(path);
    let mask = request.mask.as_ref().map(|mask| {
        let key = if mask.file.is_some() { "data.mask.array" } else { "data.mask" };
        Array::read(mask_path, &Choice { key, name: mask.name.as_deref(), besides: None })
    });
    let mask = mask.transpose()?;
    let besides = mask.as_ref().filter(|_| mask_path == path).map(|mask| mask.name.as_str());
    let array = Array::read(path, &Choice { key: "data.array", name: request.name.as_deref(), besides })?;
    let table = match &request.grid {
        Some(grid) => image::observations(&array, mask.as_ref(), grid, request),
        None => rows::observations(&array, mask.as_ref(), request),
    };
    table.and_then(|(table, masked)| array.account(table, masked)).map_err(|fault| fault.in_file(path))
}
