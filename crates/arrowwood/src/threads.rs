//! Choosing how many threads a job uses.

use std::num::NonZeroUsize;

use rayon::ThreadPoolBuilder;

use crate::Error;

/// Far more than helps, and few enough that starting them is quick.
const MAX_THREADS: usize = 1024;

/// About what a busy thread holds in buffers, and in the allocator's pages for it.
const BYTES_A_THREAD: u64 = 32 << 20;

/// Runs `job` on the current pool, or on a smaller one if so much memory has no room for all its threads.
pub(crate) fn within_memory<T: Send>(
    memory: u64,
    job: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    match (memory / BYTES_A_THREAD).max(2) as usize {
        threads if threads < rayon::current_num_threads() => with_threads(NonZeroUsize::new(threads), job),
        _ => job(),
    }
}

/// Runs `job` on a pool of its own, with one thread for each core unless `threads` says otherwise.
///
/// The number of threads never changes a result.
pub fn with_threads<T: Send>(
    threads: Option<NonZeroUsize>,
    job: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let threads = threads.map_or(0, |threads| threads.get().min(MAX_THREADS));
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::Threads { cause: cause.to_string() })?.install(job)
}
