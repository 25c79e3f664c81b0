//! Choosing how many threads a job uses.

use std::num::NonZeroUsize;

use rayon::ThreadPoolBuilder;

use crate::Error;

/// Far more than helps, and few enough that starting them is quick.
const MAX_THREADS: usize = 1024;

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
