//! How far a long job has come.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// A counter that workers advance and a user interface polls.
#[derive(Debug, Default)]
pub struct Progress {
    phase: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    is_cancelled: AtomicBool,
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

    /// Asks training to stop, which then fails.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    /// The phase's name, its steps done and its total.
    pub fn snapshot(&self) -> (&'static str, u64, u64) {
        let current = self.phase.lock().unwrap_or_else(PoisonError::into_inner);
        (current.0, self.done.load(Relaxed), current.1)
    }
}
