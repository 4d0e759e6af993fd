//! The extension module behind the Python package: each library call, with the GIL released and Ctrl-C heeded.
//!
//! Arrays cross as bytes, so the module needs neither NumPy's C interface nor more than the stable ABI.

mod commands;
mod convert;
mod model;
mod posterior;
mod problem;
mod supervision;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<problem::Specification>()?;
    module.add_class::<model::Model>()?;
    commands::register(module)?;
    posterior::register(module)
}
