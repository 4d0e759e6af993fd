//! Arrays and images as observations: NumPy's `.npy` and `.npz`, HDF5, netCDF-4 and MATLAB's `.mat`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Place};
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
    /// For a table, the user's `data.columns`: a position for any of `x`, `y`, `z`, `value` and `sd`.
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
    /// The coordinate along which each index runs, such as `"yx"`. It may be empty in one dimension.
    pub axes: String,
}

/// An array that is neither zero nor NaN where the observations are kept.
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

/// Reads observations from an array of at most 50 million elements.
pub fn read(path: impl AsRef<Path>, _request: &Request) -> Result<Table, Error> {
    Err(Error::input(path.as_ref(), Place::Whole, "arrays cannot be read by this build; save a CSV table"))
}
