//! How far a long job has come.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use crate::Error;

/// A counter that workers advance and a user interface polls.
#[derive(Debug, Default)]
pub struct Progress {
    phase: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    cancellation: Cancellation,
}

/// The cancellation flag of a [`Progress`], for work that reports no steps. The default is never cancelled.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Fails if the job has been cancelled.
    pub fn check(&self) -> Result<(), Error> {
        if self.0.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

impl Progress {
    /// Starts a phase of `total` steps, where 0 means that the total is unknown.
    pub fn begin(&self, phase: &'static str, total: u64) {
        let mut current = self.phase.lock().unwrap_or_else(PoisonError::into_inner);
        *current = (phase, total);
        self.done.store(0, Relaxed);
    }

    /// Records that more steps are done.
    pub fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
    }

    /// Asks the job to stop, which then fails.
    pub fn cancel(&self) {
        self.cancellation.0.store(true, Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.0.load(Relaxed)
    }

    /// Fails if [`Self::cancel`] has been called.
    pub fn check(&self) -> Result<(), Error> {
        self.cancellation.check()
    }

    /// A handle to the flag that [`Self::cancel`] sets, which can outlive this.
    pub fn cancellation(&self) -> Cancellation {
        self.cancellation.clone()
    }

    /// The phase's name, its steps done and its total.
    pub fn snapshot(&self) -> (&'static str, u64, u64) {
        let current = self.phase.lock().unwrap_or_else(PoisonError::into_inner);
        (current.0, self.done.load(Relaxed), current.1)
    }
}
