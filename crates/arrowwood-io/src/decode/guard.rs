//! Turning a decoder's panics into errors.
//!
//! The arrow and parquet crates assert on some damaged files rather than return an error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would be a decoder's, which is caught and returned as an error.
///
/// A program's panic hook can ask this, to keep such panics off standard error.
pub fn is_decoding() -> bool {
    GUARDED.get()
}

/// Runs a decoder on this thread, and gives the message of its error or its panic.
pub(crate) fn guard<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outer = GUARDED.replace(true);
    // Callers discard a decoder that has failed, so its broken state is never seen.
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    GUARDED.set(outer);
    match outcome {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err("its structure is inconsistent".to_owned()),
    }
}
