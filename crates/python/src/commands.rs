//! The commands that write a posterior file, and the command line itself.

use std::ffi::OsString;
use std::path::PathBuf;

use driftwell_cli::text;
use driftwell_inference::{self as inference, Error, Output, Sampler, Summary};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::convert::{buffer, exception, numbers};
use crate::problem::Specification;
use crate::supervision::{Caller, supervise};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Job>()?;
    module.add_function(wrap_pyfunction!(summarise, module)?)?;
    module.add_function(wrap_pyfunction!(command_line, module)?)
}

/// A summary as JSON and as text.
type Verdict = (String, String);

/// Where a posterior goes, and how the work is done.
#[pyclass(frozen, module = "driftwell._native")]
struct Job {
    output: Output,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
}

impl Job {
    fn write(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Caller<'_>) -> Result<Summary, Error> + Send,
    ) -> PyResult<Verdict> {
        let summary = supervise(py, self.threads, self.progress.as_ref(), work)?;
        Ok((text::json(&summary), text::summary(&summary, &self.output.path)))
    }
}

#[pymethods]
impl Job {
    #[new]
    fn new(path: PathBuf, force: bool, threads: Option<usize>, progress: Option<Py<PyAny>>) -> Self {
        Self { output: Output { path, force }, threads, progress }
    }

    fn run(&self, py: Python<'_>, problem: &Specification, resume: bool, shard: u64) -> PyResult<Verdict> {
        self.write(py, |caller| inference::run(&problem.0, &self.output, resume, shard, caller))
    }

    fn map(&self, py: Python<'_>, problem: &Specification) -> PyResult<Verdict> {
        self.write(py, |caller| inference::map(&problem.0, &self.output, caller))
    }

    fn merge(&self, py: Python<'_>, paths: Vec<PathBuf>, whole: Option<&Specification>) -> PyResult<Verdict> {
        self.write(py, |caller| {
            inference::merge_parts(&paths, whole.map(|whole| &whole.0), &self.output, caller)
        })
    }

    /// `function` takes the bytes of some points, and gives those of their log densities and of their gradients.
    fn sample(
        &self,
        py: Python<'_>,
        function: Py<PyAny>,
        initial: Vec<f64>,
        names: Vec<String>,
        overrides: Vec<String>,
    ) -> PyResult<Verdict> {
        let (options, function) =
            (Sampler::parse(&overrides).map_err(exception)?, std::sync::Arc::new(function));
        self.write(py, |caller| {
            let density = |points: &[f64]| {
                let (function, points) = (function.clone(), points.to_vec());
                let answer = caller.ask(move |py| {
                    let (densities, gradients): (PyBackedBytes, PyBackedBytes) =
                        function.bind(py).call1((buffer(py, &points),))?.extract()?;
                    Ok((numbers(&densities), numbers(&gradients)))
                });
                // With no answer the work has been interrupted, and nothing reads these.
                answer.unwrap_or_default()
            };
            inference::sample(&density, &initial, &names, &options, &self.output, caller)
        })
    }
}

#[pyfunction]
fn summarise(py: Python<'_>, path: PathBuf) -> PyResult<Verdict> {
    Job::new(path.clone(), false, None, None).write(py, |_| inference::summarise(&path))
}

#[pyfunction]
fn command_line(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| driftwell_cli::main(words))
}
