//! Numbers and errors on their way between the two languages.

use driftwell_inference::Error;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

/// The numbers in the bytes of an array of `float64`.
pub fn numbers(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect()
}

/// Memory that `numpy.frombuffer` makes a writable array of.
pub fn buffer<'py>(py: Python<'py>, numbers: &[f64]) -> Bound<'py, PyByteArray> {
    let bytes: Vec<_> = numbers.iter().map(|number| number.to_ne_bytes()).collect();
    PyByteArray::new(py, bytes.as_flattened())
}

/// The package's exception for an error. Its classes are Python's, since one of them has two bases.
pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    Python::attach(|py| {
        py.import("driftwell._errors")
            .and_then(|errors| errors.call_method1("exception", (error.to_string(), error.is_bad_input())))
            .map_or_else(|failure| failure, PyErr::from_value)
    })
}
