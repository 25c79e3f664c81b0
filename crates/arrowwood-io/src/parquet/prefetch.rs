//! The bytes of each row group in turn. Those of a remote file are asked for ahead of time.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use super::ParquetFile;
use super::file_range::FileRange;
use crate::decode::Selected;
use crate::decode::budget::Budget;
use crate::storage::handle::{Handle, Later, REQUEST_BYTES};

/// More than this on its way keeps no network busier.
const MOST_BYTES_AHEAD: usize = 256 << 20;

pub(super) struct Supply {
    /// What holds the row groups before some end.
    current: (usize, FileRange),
    coming: VecDeque<Order>,
    unordered: Range<usize>,
    leaves: Vec<usize>,
    room: u64,
}

/// The chunks of a run of row groups, which are on their way.
struct Order {
    end: usize,
    bytes: u64,
    later: Later<Handle>,
}

impl Supply {
    pub(super) fn new(file: &ParquetFile, columns: &[Selected], budget: Budget) -> io::Result<Self> {
        let (bytes, Range { start, end }) = (FileRange::of(&file.object)?, file.groups.clone());
        let leaves: Vec<_> = columns.iter().map(|column| file.footer.shape.leaves[column.position]).collect();
        let wants_most = 2 * leaves.len() > file.footer.shape.leaves.len();
        let current = match file.object.remote() {
            Some(_) => (start, bytes),
            None => (end, if wants_most { bytes.prefetched()? } else { bytes }),
        };
        let mut supply = Self {
            unordered: current.0..end,
            current,
            coming: VecDeque::new(),
            leaves,
            room: budget.wave().min(MOST_BYTES_AHEAD) as u64,
        };
        supply.order(file);
        Ok(supply)
    }

    /// What holds the chunks of a row group, which is the one after the last that was asked for.
    pub(super) fn of(&mut self, file: &ParquetFile, group: usize) -> io::Result<FileRange> {
        if group == self.current.0
            && let Some(Order { end, later, .. }) = self.coming.pop_front()
        {
            self.current = (end, FileRange::within(later()?, file.object.len()));
            self.order(file);
        }
        Ok(self.current.1.clone())
    }

    /// Asks for as many more row groups as there is room for, and for one if none is on its way.
    fn order(&mut self, file: &ParquetFile) {
        while !self.unordered.is_empty() {
            let (mut end, mut ranges, mut bytes) = (self.unordered.start, Vec::new(), 0_u64);
            // Small row groups go together, so that their chunks can share a request.
            while end < self.unordered.end && bytes <= (self.room / 4).min(REQUEST_BYTES as u64) {
                for &leaf in &self.leaves {
                    let chunk = file.footer.metadata.row_group(end).column(leaf);
                    // A range that makes no sense is refused when the chunk is opened.
                    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
                    ranges.push(start..start.saturating_add(chunk.compressed_size() as u64));
                    bytes = bytes.saturating_add(chunk.compressed_size() as u64);
                }
                end += 1;
            }
            let ahead = self.coming.iter().fold(bytes, |sum, order| sum.saturating_add(order.bytes));
            if ahead > self.room && !self.coming.is_empty() {
                break;
            }
            self.unordered.start = end;
            self.coming.push_back(Order { end, bytes, later: file.object.fetch(ranges, self.room as usize) });
        }
    }
}
