//! What is read from a posterior file, or made of one.

use std::path::PathBuf;

use driftwell_formats::netcdf::Reader;
use driftwell_inference::{self as inference, Output};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

use crate::convert::buffer;
use crate::supervision::supervise;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read, module)?)?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(picture, module)?)?;
    module.add_function(wrap_pyfunction!(report, module)?)?;
    module.add_function(wrap_pyfunction!(export, module)?)
}

/// A variable's values as reals and its shape, if the file has it.
#[pyfunction]
fn read<'py>(
    py: Python<'py>,
    path: PathBuf,
    group: &str,
    name: &str,
) -> PyResult<Option<(Bound<'py, PyByteArray>, Vec<usize>)>> {
    let found = supervise(py, Some(1), None, |_| {
        let file = Reader::open(&path)?;
        if !file.has(group, name) {
            return Ok(None);
        }
        let values = match (group, name) {
            ("mesh", "cells") => file.read::<i64>(group, name)?.into_iter().map(|node| node as f64).collect(),
            _ => file.read::<f64>(group, name)?,
        };
        Ok(Some((values, file.shape(group, name)?)))
    })?;
    Ok(found.map(|(values, shape)| (buffer(py, &values), shape)))
}

/// The names of the columns, and the rows.
#[pyfunction]
fn predict(py: Python<'_>, path: PathBuf, at: PathBuf) -> PyResult<(Vec<String>, Bound<'_, PyByteArray>)> {
    let rows = supervise(py, None, None, |_| inference::predict(&path, &at))?;
    Ok((rows.header, buffer(py, &rows.values.concat())))
}

#[pyfunction]
fn picture(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyBytes>> {
    Ok(PyBytes::new(py, &supervise(py, None, None, |_| inference::picture(&path))?))
}

#[pyfunction]
fn report(py: Python<'_>, path: PathBuf, output: PathBuf, force: bool) -> PyResult<()> {
    supervise(py, None, None, |_| inference::report(&path, &Output { path: output, force }))
}

#[pyfunction]
fn export(py: Python<'_>, path: PathBuf, output: PathBuf, force: bool) -> PyResult<()> {
    supervise(py, None, None, |_| inference::export(&path, &Output { path: output, force }))
}
