//! Keeps the allocator from holding on to freed memory past a limit.
//!
//! It keeps what each thread has freed, of each size, for a second or so. That is much of its speed, but can
//! double what a job under a small limit appears to use.

use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Threads can't touch more than a few megabytes each in this time.
const INTERVAL: Duration = Duration::from_millis(2);

/// About what the program itself takes, before it has any rows.
const OWN_BYTES: u64 = 16 << 20;

/// About what the allocator's pages for one busy thread take, with its buffers. Those can't be given back.
const BYTES_A_THREAD: u64 = 32 << 20;

/// Under a smaller limit, huge pages would waste much of it.
#[cfg(target_os = "linux")]
const LEAST_FOR_HUGE_PAGES: u64 = 96 << 20;

/// From now on, gives freed memory back to the system whenever the process holds more than `limit` bytes.
pub fn keep_within(limit: u64) {
    // Each of the allocator's pages would otherwise take 2 MiB as soon as it was touched.
    #[cfg(target_os = "linux")]
    if limit < LEAST_FOR_HUGE_PAGES {
        _ = rustix::thread::disable_transparent_huge_pages(true);
    }
    // Without a thread the job merely holds more, which is no reason to stop it.
    _ = thread::Builder::new().spawn(move || watch(limit));
}

/// As many of the threads that were asked for as there is room for.
pub fn threads_within(limit: u64, threads: Option<NonZeroUsize>) -> Option<NonZeroUsize> {
    let threads = threads.or_else(|| thread::available_parallelism().ok())?;
    NonZeroUsize::new((limit / BYTES_A_THREAD).max(2).min(threads.get() as u64) as usize)
}

fn watch(limit: u64) -> Option<()> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    loop {
        thread::sleep(INTERVAL);
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
        if system.process(id)?.memory() > limit.saturating_add(OWN_BYTES) {
            mimalloc::collect(true);
        }
    }
}
