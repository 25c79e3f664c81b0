//! Turning a decoder's panics into errors.
//!
//! The arrow and parquet crates assert on some damaged files rather than return an error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a decoder on this thread, and gives the message of its error or its panic.
///
/// The first call wraps the process's panic hook, to keep it quiet for these panics alone.
pub(crate) fn guard<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    static WRAP_HOOK: Once = Once::new();
    WRAP_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                report(info);
            }
        }));
    });

    let outer = GUARDED.replace(true);
    // Callers discard a decoder that has failed, so its broken state is never seen.
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    GUARDED.set(outer);
    match outcome {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err("its structure is inconsistent".to_owned()),
    }
}
