//! Sharing out the memory that a source may hold.
//!
//! A source has a third of the job's memory. Half of that is for state that lasts through a scan, and a
//! quarter for each of two block groups: one is decoded while the one before it is used.

/// What one thread needs to decode with: a page as it was read, decompressed and decoded.
const THREAD_BYTES: usize = 3 << 20;
/// More cells than this for each thread make a block group no quicker.
const CELLS_PER_THREAD: usize = 8 << 20;

/// The bytes that a source, or one of its files, may hold at once.
#[derive(Clone, Copy)]
pub(crate) struct Budget(usize);

impl Budget {
    /// A third of a job's memory. The rest is for what the job makes of the rows.
    pub(crate) fn of(memory: usize) -> Self {
        Self(memory / 3)
    }

    /// One of several equal parts.
    pub(crate) fn split(self, parts: usize) -> Self {
        Self(self.0 / parts.max(1))
    }

    /// The bytes that may stay from one block group to the next: parsed text, open pages, or what is read ahead.
    pub(crate) fn kept(self) -> usize {
        self.0 / 2
    }

    /// The bytes of one block group. Two may be alive, as one is decoded while the last is used.
    pub(crate) fn block_group(self) -> usize {
        self.0 / 4
    }

    /// How many rows of `row_bytes` make a block group: enough to share out, and few enough to fit.
    pub(crate) fn block_group_rows(self, columns: usize, row_bytes: usize, block_rows: usize) -> usize {
        let enough =
            (CELLS_PER_THREAD / columns.max(1)).clamp(1, 4 * block_rows) * rayon::current_num_threads();
        enough.min(self.rows_within_block_group(row_bytes))
    }

    pub(crate) fn rows_within_block_group(self, row_bytes: usize) -> usize {
        (self.block_group() / row_bytes.max(1)).max(1)
    }

    /// How many threads there is room for.
    pub(crate) fn threads(self) -> usize {
        (self.kept() / THREAD_BYTES).clamp(1, rayon::current_num_threads())
    }

    /// The fewest of some tasks to give a thread, so that no more run at once than there is room for.
    pub(crate) fn tasks_per_thread(self, tasks: usize) -> usize {
        if self.threads() == rayon::current_num_threads() { 1 } else { tasks.div_ceil(self.threads()).max(1) }
    }
}
