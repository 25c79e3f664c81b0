//! Streaming a source's rows in bounded memory.
//!
//! Rows are decoded a block group at a time, and its blocks are mapped in parallel. The results of one group are
//! consumed in row order while the next group is decoded.

use arrowwood_table::Block;
use arrowwood_table::{Error, Kind, Progress, share_dictionary};
use rayon::prelude::*;

use super::Source;
use crate::decode::{BlockReader, Selected};

/// The most rows in a block that is scanned.
pub(crate) const BLOCK_ROWS: usize = 32 * 1024;
/// Mapping more than this at once is no quicker.
const MAX_SLICE_BYTES: usize = 64 << 20;

impl Source {
    /// Streams the named columns: `map` sees blocks on all threads, and `sink` takes its results
    /// in row order. The first error, in row order, ends the scan.
    pub fn scan<T: Send, E: From<Error> + Send>(
        self,
        columns: &[String],
        progress: &Progress,
        map: impl Fn(Block) -> Result<T, E> + Sync,
        sink: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let columns = columns.iter().map(|name| self.select(name)).collect::<Result<Vec<_>, _>>()?;
        self.scan_selected(&columns, progress, map, sink)
    }

    /// Like [`Self::scan`], for a `map` that makes `row_bytes` of each row and uses all threads itself. If the
    /// results of whole block groups might take more than `max_bytes` bytes, it is given a few rows at a time.
    pub fn scan_within<T: Send, E: From<Error> + Send>(
        self,
        columns: &[String],
        (row_bytes, max_bytes): (usize, usize),
        progress: &Progress,
        map: impl Fn(Block) -> Result<T, E> + Sync,
        mut sink: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let block_group_rows = self.budget.block_group_rows(columns.len(), 1, BLOCK_ROWS);
        if block_group_rows.saturating_mul(row_bytes) <= max_bytes {
            return self.scan(columns, progress, map, sink);
        }
        let most = (max_bytes.min(MAX_SLICE_BYTES) / row_bytes).max(1);
        self.scan(columns, progress, Ok, |block| {
            (0..block.rows).step_by(most).try_for_each(|start| {
                progress.check()?;
                let rows = most.min(block.rows - start);
                let slices = block.slices.iter().map(|slice| slice.slice(start, rows)).collect();
                sink(map(Block { first_row: block.first_row + start as u64, rows, slices })?)
            })
        })
    }

    /// About the [memory](crate::ReadOptions::memory) within which it is scanned.
    pub fn memory(&self) -> usize {
        self.budget.kept().saturating_mul(6)
    }

    pub(crate) fn scan_selected<T: Send, E: From<Error> + Send>(
        self,
        columns: &[Selected],
        progress: &Progress,
        map: impl Fn(Block) -> Result<T, E> + Sync,
        mut sink: impl FnMut(T) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let mut block_reader = self.into_rows(columns, BLOCK_ROWS, progress)?;
        let mut map_group = || -> Result<Option<Vec<_>>, Error> {
            let Some(mut block_group) = block_reader.next_block_group()? else { return Ok(None) };
            share_dictionaries(&mut block_group, columns);
            Ok(Some(
                block_group
                    .into_par_iter()
                    .map(|block| progress.check().map_err(E::from).and_then(|()| map(block)))
                    .collect(),
            ))
        };
        let mut ready = map_group()?;
        while let Some(results) = ready {
            let drain = || {
                results.into_iter().try_for_each(|result: Result<T, E>| {
                    progress.check()?;
                    sink(result?)
                })
            };
            let (drained, next) = rayon::join(drain, &mut map_group);
            drained?;
            ready = next?;
        }
        Ok(())
    }
}

/// Small files and row groups each have their own dictionaries, which every reader would have to look up.
fn share_dictionaries(block_group: &mut [Block], columns: &[Selected]) {
    let mut slices: Vec<Vec<_>> = columns.iter().map(|_| Vec::with_capacity(block_group.len())).collect();
    for block in block_group {
        slices.iter_mut().zip(&mut block.slices).for_each(|(slices, slice)| slices.push(slice));
    }
    let categorical =
        slices.par_iter_mut().zip(columns).filter(|(_, column)| column.kind == Kind::Categorical);
    categorical.for_each(|(slices, _)| share_dictionary(slices));
}
