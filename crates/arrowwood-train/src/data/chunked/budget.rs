//! Shares out the memory that training in passes may use.

use arrowwood_io::Scheme;
use serde::{Deserialize, Serialize};

use crate::data::{Dataset, Labels, MOMENT_CHANNELS};
use crate::error::Error;

/// The bytes that a thread holds while it works on a chunk, for each byte of the chunk.
const CHUNK_COPIES: usize = 3;
/// What a row takes besides its cells while its branch is grown: its place, and scratch space.
const WORK_BYTES_A_ROW: usize = 8;
/// And more if its bins may be reopened.
const REOPENING_BYTES_A_ROW: usize = 24;
/// The most pairs of a node and a class that one pass sums up.
const MOST_GROUPS: usize = 1 << 18;
/// The most channels in the parts that one pass counts. More would cost more to clear than they would save.
const MOST_PART_CHANNELS: usize = 1 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Budget {
    /// The most chunks in hand at once, each with a thread's own sums.
    pub readers: usize,
    /// The most nodes whose tables one pass counts.
    pub counted_nodes: usize,
    /// The most nodes that one pass or one partition deals with.
    pub nodes: usize,
    /// The most parts that one pass cuts bins into.
    pub parts: usize,
    /// The most rows in a partition.
    pub partition_rows: u64,
    /// The channels of each cell of a table.
    pub channels: usize,
}

impl Budget {
    pub fn new(scheme: &Scheme, columns: &Dataset, memory: usize) -> Result<Self, Error> {
        let channels = match &columns.labels {
            Labels::Classes(column) => column.cardinality().max(1),
            Labels::Numbers(_) => MOMENT_CHANNELS,
        };
        let slots: usize = columns.features.iter().map(|column| column.cardinality() + 1).sum();
        let node_bytes = slots.max(1) * channels * size_of::<i64>();
        // The dictionaries, and as much again for the indexes into them.
        let fixed = 2 * scheme.dictionary_bytes();
        // One node's tables are held by a reader, by the search, and by its working copy.
        let least = fixed + 3 * node_bytes;
        if let Some(largest) = columns.features.iter().max_by_key(|column| column.cardinality())
            && least > memory
        {
            let (column, levels) = (largest.name().to_owned(), largest.cardinality());
            return Err(Error::TablesOverLimit { column, levels, bytes: least });
        }

        let free = memory.saturating_sub(fixed);
        let reader_bytes = node_bytes + CHUNK_COPIES * scheme.chunk_bytes();
        let readers = (free / 2 / reader_bytes).clamp(1, rayon::current_num_threads());
        let sums_bytes = free / 2 / (readers + 1);
        let nodes = (MOST_GROUPS / channels).max(1);
        let has_bins = columns.features.iter().any(|column| column.bins().is_some());
        let row_bytes = scheme.row_bytes() + WORK_BYTES_A_ROW + usize::from(has_bins) * REOPENING_BYTES_A_ROW;
        // A branch has tables for a few nodes at a time, but none larger than its rows. And an allocator can't
        // fit each partition exactly into what the last one freed.
        let partition_bytes = (free - (4 * node_bytes).min(free / 2)) / 3 * 2;
        Ok(Self {
            readers,
            counted_nodes: (sums_bytes / node_bytes).clamp(1, nodes),
            nodes,
            parts: (sums_bytes / 2 / size_of::<i64>()).min(MOST_PART_CHANNELS) / (channels + 2),
            partition_rows: (partition_bytes / row_bytes).clamp(1, u32::MAX as usize) as u64,
            channels,
        })
    }
}
