//! Long work runs on threads of its own. The caller's thread waits without the GIL, looks for signals, and
//! runs whatever Python the work needs, so that callbacks see the caller's thread-local state.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use driftwell_inference::{Error, Progress, Threads};
use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

use crate::convert::exception;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

type Errand<'a> = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send + 'a>;

/// The work's line to the caller's thread.
pub struct Caller<'a> {
    errands: Sender<Errand<'a>>,
    listener: Option<&'a Py<PyAny>>,
    threads: &'a Threads,
}

impl<'a> Caller<'a> {
    /// Waits for the result of some Python. If that raises, the work is interrupted and there is none.
    pub fn ask<T: Send + 'a>(
        &self,
        question: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'a,
    ) -> Option<T> {
        let (reply, answer) = channel();
        // An errand that is not run drops `reply`, which ends the wait.
        drop(self.errands.send(Box::new(move |py| question(py).map(|value| drop(reply.send(value))))));
        answer.recv().inspect_err(|_| self.threads.interrupt()).ok()
    }

    fn tell(&self, share: Option<f64>, text: &str) {
        if let Some(listener) = self.listener {
            self.ask({
                let text = text.to_owned();
                move |py| listener.call1(py, (text, share)).map(drop)
            });
        }
    }
}

impl Progress for Caller<'_> {
    fn stage(&self, name: &str) {
        self.tell(None, name);
    }

    fn advance(&self, share: f64, detail: &str) {
        self.tell(Some(share.min(1.0)), detail);
    }
}

/// Does the work on new threads, and tells `listener` of its progress.
pub fn supervise<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    listener: Option<&Py<PyAny>>,
    work: impl FnOnce(&Caller<'_>) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let threads = Threads::new(threads).map_err(exception)?;
    supervise_on(py, &threads, listener, work)
}

/// The same on given threads, which are of no more use if the work is interrupted.
pub fn supervise_on<'a, T: Send>(
    py: Python<'_>,
    threads: &'a Threads,
    listener: Option<&'a Py<PyAny>>,
    work: impl FnOnce(&Caller<'a>) -> Result<T, Error> + Send,
) -> PyResult<T> {
    // Not on import, since the installed command has a logger of its own.
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
    let (served, outcome) = py.detach(|| {
        let (errands, inbox) = channel();
        let caller = Caller { errands, listener, threads };
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || threads.run(|| work(&caller)));
            let served = serve(&inbox).inspect_err(|_| threads.interrupt());
            drop(inbox);
            (served, worker.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)))
        })
    });
    served?;
    LOGGER.pass_on(py)?;
    outcome.expect("only an exception interrupts the work").map_err(exception)
}

/// Runs errands until the work ends or Python raises.
fn serve(inbox: &Receiver<Errand<'_>>) -> PyResult<()> {
    loop {
        let errand = match inbox.recv_timeout(SIGNAL_INTERVAL) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            received => received.ok(),
        };
        Python::attach(|py| {
            py.check_signals()?;
            LOGGER.pass_on(py)?;
            errand.map_or(Ok(()), |errand| errand(py))
        })?;
    }
}

/// Holds the library's records until a thread with the GIL hands them to `logging`.
struct Logger(Mutex<Vec<(Level, String)>>);

static LOGGER: Logger = Logger(Mutex::new(Vec::new()));

impl Logger {
    fn pass_on(&self, py: Python<'_>) -> PyResult<()> {
        let records = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        for (level, message) in records {
            let method = if level <= Level::Warn { "warning" } else { "info" };
            py.import("logging")?
                .call_method1("getLogger", ("driftwell",))?
                .call_method1(method, (message,))?;
        }
        Ok(())
    }
}

impl Log for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let entry = (record.level(), record.args().to_string());
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(entry);
    }

    fn flush(&self) {}
}
