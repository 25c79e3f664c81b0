//! Sharing out the memory that a source may hold.

/// What one thread needs to decode with: a page as it was read, decompressed and decoded.
const LANE_BYTES: usize = 3 << 20;
/// More cells than this for each thread make a wave no quicker.
const CELLS_PER_THREAD: usize = 8 << 20;

/// The bytes that a source, or one of its parts, may hold at once.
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

    /// The bytes that may stay from one wave to the next: parsed text, open pages, or what is read ahead.
    pub(crate) fn kept(self) -> usize {
        self.0 / 2
    }

    /// The bytes of one wave. Two may be alive, as one is decoded while the last is used.
    pub(crate) fn wave(self) -> usize {
        self.0 / 4
    }

    /// How many rows of `row_bytes` make a wave: enough to share out, and few enough to fit.
    pub(crate) fn wave_rows(self, columns: usize, row_bytes: usize, block_rows: usize) -> usize {
        let enough =
            (CELLS_PER_THREAD / columns.max(1)).clamp(1, 4 * block_rows) * rayon::current_num_threads();
        enough.min(self.rows_within_wave(row_bytes))
    }

    pub(crate) fn rows_within_wave(self, row_bytes: usize) -> usize {
        (self.wave() / row_bytes.max(1)).max(1)
    }

    /// How many threads there is room for.
    pub(crate) fn lanes(self) -> usize {
        (self.kept() / LANE_BYTES).clamp(1, rayon::current_num_threads())
    }

    /// The fewest of some tasks to give a thread, so that no more run at once than there is room for.
    pub(crate) fn tasks_per_lane(self, tasks: usize) -> usize {
        if self.lanes() == rayon::current_num_threads() { 1 } else { tasks.div_ceil(self.lanes()).max(1) }
    }
}
