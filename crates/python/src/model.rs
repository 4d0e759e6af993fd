//! A problem's forward map and log posterior. The Python side has checked every length.

use driftwell_inference::{self as inference, Threads};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::convert::{buffer, exception, numbers};
use crate::problem::Specification;
use crate::supervision::supervise_on;

/// Points between two looks for a signal.
const POINTS_AT_ONCE: usize = 256;

#[pyclass(frozen, module = "driftwell._native")]
pub struct Model {
    model: inference::Model,
    threads: Threads,
    /// The process that has those threads. A fork of it does not.
    process: u32,
}

impl Model {
    fn on_threads<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
        py.check_signals()?;
        let own = (std::process::id() != self.process)
            .then(|| Threads::new(Some(1)))
            .transpose()
            .map_err(exception)?;
        Ok(py
            .detach(|| own.as_ref().unwrap_or(&self.threads).run(work))
            .expect("nothing interrupts these threads"))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(
        py: Python<'_>,
        problem: &Specification,
        threads: Option<usize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let threads = Threads::new(threads).map_err(exception)?;
        let model = supervise_on(py, &threads, progress.as_ref(), |caller| {
            inference::Model::new(&problem.0, caller)
        })?;
        Ok(Self { model, threads, process: std::process::id() })
    }

    fn names(&self) -> Vec<String> {
        self.model.names()
    }

    fn mode(&self) -> Vec<f64> {
        self.model.mode().to_vec()
    }

    fn observations(&self) -> usize {
        self.model.observations()
    }

    fn forward<'py>(&self, py: Python<'py>, point: &[u8]) -> PyResult<Bound<'py, PyByteArray>> {
        Ok(buffer(py, &self.on_threads(py, || self.model.forward(&numbers(point)))?.map_err(exception)?))
    }

    /// On the caller's own thread, so that a sampler's threads do not wait for ours or for each other.
    fn at_point<'py>(&self, py: Python<'py>, point: &[u8]) -> (f64, Bound<'py, PyByteArray>) {
        let (densities, gradient) = py.detach(|| self.model.log_density_and_gradient(&numbers(point)));
        (densities[0], buffer(py, &gradient))
    }

    fn at_points<'py>(
        &self,
        py: Python<'py>,
        points: &[u8],
    ) -> PyResult<(Bound<'py, PyByteArray>, Bound<'py, PyByteArray>)> {
        let (mut densities, mut gradients) = (Vec::new(), Vec::new());
        for part in numbers(points).chunks(POINTS_AT_ONCE * self.model.dimension()) {
            let (values, slopes) = self.on_threads(py, || self.model.log_density_and_gradient(part))?;
            densities.extend(values);
            gradients.extend(slopes);
        }
        Ok((buffer(py, &densities), buffer(py, &gradients)))
    }
}
