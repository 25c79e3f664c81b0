//! Runs the engine off Python's thread, so that other threads go on and Ctrl-C is heard.

use std::io;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arrowwood::count::Kernel;
use arrowwood::{Error, Progress};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Serialize;

pub const SIGNAL_POLL: Duration = Duration::from_millis(50);
/// How long an interrupted job is given to let go of its memory, before it is left to finish alone.
const WIND_DOWN: Duration = Duration::from_millis(300);

pyo3::create_exception!(arrowwood, ArrowwoodError, PyValueError, "The data or the options can't be used.");

/// Runs a job on the shared pool, or on one with the given number of threads.
pub fn run<T: Send + 'static>(
    py: Python,
    threads: Option<NonZeroUsize>,
    job: impl FnOnce(&Progress) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    Kernel::from_env().map_err(|error| ArrowwoodError::new_err(error.to_string()))?;
    let (progress, (sender, mut receiver)) = (Arc::new(Progress::default()), channel());
    let shared = Arc::clone(&progress);
    let work = move || {
        let job = || {
            if threads.is_some() { arrowwood::with_threads(threads, || job(&shared)) } else { job(&shared) }
        };
        // Nobody is listening if the job was interrupted.
        _ = sender.send(catch_unwind(AssertUnwindSafe(job)));
    };
    if threads.is_some() {
        drop(std::thread::Builder::new().spawn(work)?)
    } else {
        pool(py)?.spawn(work)
    }

    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    loop {
        match wait(SIGNAL_POLL) {
            Ok(outcome) => return outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(exception),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the job's thread ended"));
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                progress.cancel();
                _ = wait(WIND_DOWN);
            })?,
        }
    }
}

/// This process's pool. A forked child inherits its parent's without the threads, so it makes its own.
fn pool(_: Python) -> PyResult<&'static ThreadPool> {
    // Holding the GIL, no other thread can fork while this is locked.
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut current = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = current.filter(|&(owner, _)| owner == std::process::id()) {
        return Ok(pool);
    }
    let pool =
        ThreadPoolBuilder::new().build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(current.insert((std::process::id(), Box::leak(Box::new(pool)))).1)
}

/// An `OSError` of the right kind for a failed read or write, and otherwise an `ArrowwoodError`.
pub fn exception(error: Error) -> PyErr {
    match &error {
        Error::Read(arrowwood_table::Error::Io { cause, .. }) | Error::Write { cause, .. } => {
            io::Error::new(cause.kind(), error.to_string()).into()
        }
        _ => ArrowwoodError::new_err(error.to_string()),
    }
}

/// A report as the command line's `--json` gives it.
pub fn json(report: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(report).map_err(|error| PyRuntimeError::new_err(error.to_string()))
}
