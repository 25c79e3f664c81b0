//! The machine that a benchmark runs on.

use arrowwood_count::Kernel;
use rayon::prelude::*;

/// The processor's name where the system lists it, and otherwise its architecture.
pub(super) fn processor() -> String {
    let listing = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name =
        listing.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(':')?.1.trim()));
    name.unwrap_or(std::env::consts::ARCH).to_owned()
}

/// More memory than a processor's caches hold.
pub(super) struct Memory(Vec<u64>);

impl Memory {
    pub(super) const BYTES: usize = 256 << 20;
    const TASK_WORDS: usize = 1 << 17;

    pub(super) fn new() -> Self {
        // Pages that were never written would all be one page of zeroes.
        Self(vec![1; Self::BYTES / size_of::<u64>()])
    }

    /// Reads every byte, on all threads.
    pub(super) fn read(&self, kernel: Kernel) -> u64 {
        let read = |words: &[u64]| {
            kernel.vectorise(
                #[inline(always)]
                || words.iter().fold(0, |all, word| all ^ word),
            )
        };
        self.0.par_chunks(Self::TASK_WORDS).map(read).sum()
    }
}
