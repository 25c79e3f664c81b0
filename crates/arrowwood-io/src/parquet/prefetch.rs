//! The bytes of each row group in turn. Those of a remote file are asked for ahead of time.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use super::ParquetFile;
use super::file_range::FileRange;
use crate::decode::Selected;
use crate::decode::budget::Budget;
use crate::storage::handle::{Handle, Pending, REQUEST_BYTES};

/// More than this on its way keeps no network busier.
const MOST_BYTES_AHEAD: usize = 256 << 20;

pub(super) struct Prefetcher {
    /// What holds the row groups before some end.
    current: (usize, FileRange),
    coming: VecDeque<Request>,
    unrequested: Range<usize>,
    leaves: Vec<usize>,
    max_bytes: u64,
}

/// The column chunks of a run of row groups, which are on their way.
struct Request {
    end: usize,
    bytes: u64,
    pending: Pending<Handle>,
}

impl Prefetcher {
    pub(super) fn new(file: &ParquetFile, columns: &[Selected], budget: Budget) -> io::Result<Self> {
        let (bytes, Range { start, end }) = (FileRange::of(&file.object)?, file.groups.clone());
        let leaves: Vec<_> = columns.iter().map(|column| file.footer.shape.leaves[column.position]).collect();
        let wants_most = 2 * leaves.len() > file.footer.shape.leaves.len();
        let current = match file.object.remote() {
            Some(_) => (start, bytes),
            None => (end, if wants_most { bytes.prefetched()? } else { bytes }),
        };
        let mut prefetcher = Self {
            unrequested: current.0..end,
            current,
            coming: VecDeque::new(),
            leaves,
            max_bytes: budget.block_group().min(MOST_BYTES_AHEAD) as u64,
        };
        prefetcher.request(file);
        Ok(prefetcher)
    }

    /// What holds the column chunks of a row group, which is the one after the last that was asked for.
    pub(super) fn of(&mut self, file: &ParquetFile, group: usize) -> io::Result<FileRange> {
        if group == self.current.0
            && let Some(Request { end, pending, .. }) = self.coming.pop_front()
        {
            self.current = (end, FileRange::within(pending()?, file.object.len()));
            self.request(file);
        }
        Ok(self.current.1.clone())
    }

    /// Asks for as many more row groups as there is room for, and for one if none is on its way.
    fn request(&mut self, file: &ParquetFile) {
        while !self.unrequested.is_empty() {
            let (mut end, mut ranges, mut bytes) = (self.unrequested.start, Vec::new(), 0_u64);
            // Small row groups go together, so that their column chunks can share a request.
            while end < self.unrequested.end && bytes <= (self.max_bytes / 4).min(REQUEST_BYTES as u64) {
                for &leaf in &self.leaves {
                    let chunk = file.footer.metadata.row_group(end).column(leaf);
                    // A range that makes no sense is refused when the column chunk is opened.
                    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
                    ranges.push(start..start.saturating_add(chunk.compressed_size() as u64));
                    bytes = bytes.saturating_add(chunk.compressed_size() as u64);
                }
                end += 1;
            }
            let ahead = self.coming.iter().fold(bytes, |sum, request| sum.saturating_add(request.bytes));
            if ahead > self.max_bytes && !self.coming.is_empty() {
                break;
            }
            self.unrequested.start = end;
            self.coming.push_back(Request {
                end,
                bytes,
                pending: file.object.fetch(ranges, self.max_bytes as usize),
            });
        }
    }
}
