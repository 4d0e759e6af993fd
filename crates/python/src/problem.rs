//! A checked problem, whose files have not been read yet.

use std::path::PathBuf;

use driftwell_inference::Problem;
use pyo3::prelude::*;

use crate::convert::exception;

#[pyclass(frozen, module = "driftwell._native")]
pub struct Specification(pub Problem);

#[pymethods]
impl Specification {
    #[staticmethod]
    fn load(path: PathBuf, overrides: Vec<String>) -> PyResult<Self> {
        Problem::load(&path, &overrides).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn parse(text: &str, overrides: Vec<String>) -> PyResult<Self> {
        Problem::parse(text, "".as_ref(), &overrides).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn keys(section: &str) -> Vec<&'static str> {
        Problem::keys(section)
    }

    fn to_toml(&self) -> String {
        self.0.to_toml()
    }

    fn ess(&self) -> Option<f64> {
        self.0.sampler().ess
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.clone().files_mut().into_iter().map(std::mem::take).collect()
    }

    /// The same problem with other paths in the place of `files()`.
    fn with_files(&self, paths: Vec<PathBuf>) -> Self {
        let mut problem = self.0.clone();
        problem.files_mut().into_iter().zip(paths).for_each(|(old, new)| *old = new);
        Self(problem)
    }
}
