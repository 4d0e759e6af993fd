//! HDF5, and the conventions that netCDF-4 and MATLAB 7.3 lay over it.

use std::path::Path;

use super::catalogue::{Choice, Content, Entry, LIMIT, describe_name, element_count};
use super::stored::{Array, Order, damaged};
use crate::error::{Fault, printable};
use crate::netcdf::{Dataset, ForeignFile};

/// What netCDF stores in a real element that was never written: 15 · 2¹¹⁹, exact in both widths.
const UNWRITTEN: f64 = 9.969_209_968_386_869e36;

const NUMERIC_CLASSES: [&str; 11] =
    ["double", "single", "logical", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"];

/// `order` is [`Order::Matlab`] for a MATLAB file, and else [`Order::C`].
pub(super) fn read(path: &Path, choice: &Choice, order: Order) -> Result<Array, Fault> {
    let file = ForeignFile::open(path).map_err(|_| {
        Fault::whole(
            "this is not an intact .npy, .npz, HDF5, netCDF-4 or MATLAB file of version 5 or later; save it \
             again with numpy.save, or with save -v7 in MATLAB or Octave",
        )
    })?;
    let mut paths = file.dataset_paths().map_err(damaged)?;
    // MATLAB keeps the contents of cells and objects in the groups #refs# and #subsystem#.
    paths.retain(|path| order != Order::Matlab || !path.starts_with('#'));
    // A dataset is listed under one path only, but links may give it others.
    let asked = choice.name.map(|name| name.trim_start_matches('/').to_owned());
    paths.extend(
        asked.filter(|name| order == Order::C && !paths.contains(name) && file.dataset(name).is_ok()),
    );
    let entries: Vec<Entry> = paths.iter().map(|path| entry(&file, path, order)).collect();
    let chosen = choice.among(&entries)?;
    let (entry, dataset) = (&entries[chosen], file.dataset(&paths[chosen]).map_err(damaged)?);
    if element_count(&dataset.chunk) > LIMIT {
        return Err(Fault::whole(format!(
            "{} is stored in chunks over the limit of {LIMIT} elements; save it with smaller ones",
            describe_name(&entry.name)
        )));
    }
    let mut values = dataset.values().map_err(|cause| {
        Fault::whole(format!(
            "{} cannot be read ({}); save it again, with gzip compression or none",
            describe_name(&entry.name),
            printable(&cause)
        ))
    })?;
    unpack(&dataset, &mut values);
    Array::new(entry, order, values)
}

fn entry(file: &ForeignFile, path: &str, order: Order) -> Entry {
    let name = if order == Order::Matlab { path.replace('/', ".") } else { path.into() };
    let Ok(dataset) = file.dataset(path) else {
        return Entry { name, shape: Vec::new(), content: Content::Other("something unreadable") };
    };
    let mut shape = dataset.shape.clone();
    let mut content = match dataset.text("CLASS").as_deref() {
        _ if !dataset.is_numeric => Content::Other("text, complex numbers, records or references"),
        _ if dataset.is_elsewhere => Content::Other("links to data elsewhere"),
        Some("DIMENSION_SCALE") => Content::Coordinates,
        _ => Content::Numbers,
    };
    if order == Order::Matlab {
        // MATLAB writes its columns as they lie in memory, and reverses the shape to match.
        shape.reverse();
        if !dataset.numbers("MATLAB_empty").is_empty() {
            shape = vec![0, 0];
        }
        // The parts of a sparse matrix have no class.
        if !dataset.text("MATLAB_class").is_some_and(|class| NUMERIC_CLASSES.contains(&class.as_str())) {
            content = Content::Other("text, cells, an object or part of a sparse matrix");
        }
    }
    Entry { name, shape, content }
}

/// value = stored · scale_factor + add_offset, unless the stored number marks a missing one.
fn unpack(dataset: &Dataset, values: &mut [f64]) {
    // Real files have one or two marks; the bound keeps the search short.
    let marks = ["_FillValue", "missing_value"].map(|name| dataset.numbers(name).into_iter().take(16));
    let marks: Vec<f64> = marks.into_iter().flatten().chain([UNWRITTEN]).collect();
    let scale = dataset.numbers("scale_factor").first().copied().unwrap_or(1.0);
    let offset = dataset.numbers("add_offset").first().copied().unwrap_or(0.0);
    // A mark may be given in double precision for an array in single.
    let is_mark = |value: f64| marks.iter().any(|&mark| value == mark || value == f64::from(mark as f32));
    for value in values {
        *value = if is_mark(*value) { f64::NAN } else { *value * scale + offset };
    }
}
