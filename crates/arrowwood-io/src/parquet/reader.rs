//! Scanning a Parquet file in bounded memory, whatever the size of its row groups.
//!
//! A block group may end inside a row group. Each column chunk then stays open if there is room for its
//! pages, and is otherwise closed, at the price of decoding one page twice.

use std::ops::Range;

use arrowwood_table::{Block, ColumnSlice, Error, Kind, value_type};
use parquet::errors::Result as ParquetResult;
use rayon::prelude::*;

use super::ParquetFile;
use super::column_chunk::{Bookmark, ColumnChunkReader};
use super::file_range::FileRange;
use super::prefetch::Prefetcher;
use crate::decode::budget::Budget;
use crate::decode::guard::guard;
use crate::decode::{BlockReader, Selected};

pub(crate) struct ParquetReader {
    scan: Scan,
    prefetcher: Prefetcher,
    /// A row group that the last block group ended inside.
    unfinished: Option<Group>,
    unstarted: Range<usize>,
}

/// What is read, which all threads share.
struct Scan {
    file: ParquetFile,
    columns: Vec<Selected>,
    block_rows: usize,
    budget: Budget,
}

/// A row group that is being read.
struct Group {
    index: usize,
    bytes: FileRange,
    remaining: usize,
    /// About how many bytes a row takes once it is decoded.
    row_bytes: usize,
    cursors: Vec<Cursor>,
}

/// How far one of its column chunks has been read.
enum Cursor {
    Open(Box<ColumnChunkReader>),
    Closed(Bookmark),
}

impl Default for Cursor {
    fn default() -> Self {
        Self::Closed(Bookmark::default())
    }
}

/// The rows that a block group takes of a row group.
#[derive(Clone, Copy)]
struct Portion {
    group: usize,
    rows: usize,
    is_last: bool,
}

impl ParquetReader {
    pub(super) fn new(
        file: ParquetFile,
        prefetcher: Prefetcher,
        columns: &[Selected],
        block_rows: usize,
        budget: Budget,
    ) -> Self {
        Self {
            unstarted: file.groups.clone(),
            prefetcher,
            scan: Scan { file, columns: columns.to_vec(), block_rows, budget },
            unfinished: None,
        }
    }

    fn next_group(&mut self) -> Result<Option<Group>, Error> {
        if self.unfinished.is_some() {
            return Ok(self.unfinished.take());
        }
        let Some(index) = self.unstarted.next() else { return Ok(None) };
        let bytes = self
            .prefetcher
            .of(&self.scan.file, index)
            .map_err(|cause| self.scan.file.object.unreadable(cause))?;
        let group = self.scan.file.footer.metadata.row_group(index);
        let rows = group.num_rows() as usize;
        let row_bytes = self.scan.columns.iter().fold(0_usize, |sum, column| {
            let stored =
                group.column(self.scan.file.footer.shape.leaves[column.position]).uncompressed_size();
            let stored = (stored as usize).div_ceil(rows.max(1));
            // Numbers are widened unless they are so few that they stay as codes. Text has offsets.
            let width = value_type(column.field.data_type()).primitive_width();
            sum.saturating_add(if stored <= 1 { 2 } else { width.unwrap_or(stored.saturating_add(2)) })
        });
        let cursors = self.scan.columns.iter().map(|_| Cursor::default()).collect();
        Ok(Some(Group { index, bytes, remaining: rows, row_bytes, cursors }))
    }

    /// The row groups of the next block group, each with its rows in it.
    fn plan(&mut self) -> Result<Vec<(Group, Portion)>, Error> {
        let (mut plan, mut planned) = (Vec::new(), 0);
        while let Some(mut group) = self.next_group()? {
            let block_group_rows = self.scan.budget.block_group_rows(
                self.scan.columns.len(),
                group.row_bytes,
                self.scan.block_rows,
            );
            if planned > 0 && planned + group.remaining > block_group_rows {
                self.unfinished = Some(group);
                break;
            }
            let rows = group.remaining.min(block_group_rows);
            group.remaining -= rows;
            planned += rows;
            let portion = Portion { group: group.index, rows, is_last: group.remaining == 0 };
            plan.push((group, portion));
            if !portion.is_last {
                break;
            }
        }
        Ok(plan)
    }
}

impl Scan {
    fn take(
        &self,
        cursor: &mut Cursor,
        column: &Selected,
        bytes: &FileRange,
        portion: Portion,
    ) -> ParquetResult<Vec<ColumnSlice>> {
        let mut chunk = match std::mem::take(cursor) {
            Cursor::Open(chunk) => chunk,
            Cursor::Closed(at) => {
                Box::new(ColumnChunkReader::open(&self.file, bytes, portion.group, column.position, at)?)
            }
        };
        let mut slices = chunk.take(&self.file, portion.rows, self.block_rows)?;
        let allowance = self.budget.kept() / self.columns.len();
        let keeps_dictionary = chunk.dictionary_bytes() <= allowance || column.kind == Kind::Ordinal;
        let stays_open = chunk.held_bytes(&self.file).saturating_add(chunk.dictionary_bytes()) <= allowance;
        if !stays_open {
            for slice in &mut slices {
                *slice = match &slice {
                    ColumnSlice::Coded { values, .. } if !keeps_dictionary && values.len() > portion.rows => {
                        ColumnSlice::Plain(slice.expand()?)
                    }
                    _ => slice.detached(),
                };
            }
        }
        if !portion.is_last {
            *cursor = if stays_open {
                Cursor::Open(chunk)
            } else {
                Cursor::Closed(chunk.into_bookmark(keeps_dictionary))
            };
        }
        Ok(slices)
    }
}

impl BlockReader for ParquetReader {
    fn next_block_group(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let (mut plan, scan) = (self.plan()?, &self.scan);
        let tasks: Vec<_> = (plan.iter_mut())
            .flat_map(|(group, portion)| {
                group.cursors.iter_mut().zip(&scan.columns).map(|task| (task, &group.bytes, *portion))
            })
            .collect();
        let per_thread = scan.budget.tasks_per_thread(tasks.len());
        let taken =
            tasks.into_par_iter().with_min_len(per_thread).map(|((cursor, column), bytes, portion)| {
                guard(|| scan.take(cursor, column, bytes, portion))
                    .map_err(|cause| scan.file.damaged(column, cause))
            });
        let mut taken = taken.collect::<Vec<_>>().into_iter();

        let mut block_group = Vec::new();
        for &(_, Portion { rows, .. }) in &plan {
            let first = block_group.len();
            block_group.extend((0..rows).step_by(scan.block_rows).map(|start| Block {
                first_row: 0,
                rows: scan.block_rows.min(rows - start),
                slices: Vec::with_capacity(scan.columns.len()),
            }));
            for slices in taken.by_ref().take(scan.columns.len()) {
                block_group[first..]
                    .iter_mut()
                    .zip(slices?)
                    .for_each(|(block, slice)| block.slices.push(slice));
            }
        }
        let Some((last, _)) = plan.pop() else { return Ok(None) };
        if last.remaining > 0 {
            self.unfinished = Some(last);
        }
        Ok(Some(block_group))
    }
}
