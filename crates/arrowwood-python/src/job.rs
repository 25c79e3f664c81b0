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
/// Starting threads takes longer than a small job, so this many pools are kept for later ones.
const MAX_IDLE_POOLS: usize = 16;

pyo3::create_exception!(arrowwood, ArrowwoodError, PyValueError, "The data or the options can't be used.");

/// Runs a job on threads that no other job is using: one for each core, or the given number.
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
    let pool = threads.is_none().then(|| idle_pool(py)).transpose()?;
    match &pool {
        Some(pool) => pool.spawn(work),
        None => drop(std::thread::Builder::new().spawn(work)?),
    }

    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    loop {
        match wait(SIGNAL_POLL) {
            Ok(outcome) => {
                // An interrupted job's pool is dropped instead, and its threads end when the job does.
                with_idle_pools(py, |idle| idle.extend(pool.filter(|_| idle.len() < MAX_IDLE_POOLS)));
                return outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(exception);
            }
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

/// A pool for one job. In a shared one, a job would wait until another ran out of tasks.
fn idle_pool(py: Python) -> PyResult<ThreadPool> {
    let pool = with_idle_pools(py, Vec::pop).map_or_else(|| ThreadPoolBuilder::new().build(), Ok);
    pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

fn with_idle_pools<T>(_: Python, change: impl FnOnce(&mut Vec<ThreadPool>) -> T) -> T {
    // Holding the GIL, no other thread can fork while this is locked.
    static IDLE: Mutex<(u32, Vec<ThreadPool>)> = Mutex::new((0, Vec::new()));
    let (owner, pools) = &mut *IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    if *owner != std::process::id() {
        // A forked child inherits its parent's pools without their threads, and perhaps with their locks held.
        std::mem::forget(std::mem::take(pools));
        *owner = std::process::id();
    }
    change(pools)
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
