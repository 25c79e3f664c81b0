//! Scanning a Parquet file in bounded memory, whatever the size of its row groups.
//!
//! A wave may end inside a row group. Each chunk then stays open if there is room for its pages, and is
//! otherwise closed, at the price of decoding one page twice.

use std::ops::Range;

use arrowwood_table::{Block, Error, Kind, Piece, value_type};
use parquet::errors::Result as ParquetResult;
use rayon::prelude::*;

use super::ParquetFile;
use super::column_chunk::{Bookmark, Chunk};
use super::file_range::FileRange;
use super::prefetch::Supply;
use crate::decode::budget::Budget;
use crate::decode::guard::guard;
use crate::decode::{Selected, Waves};

pub(crate) struct ParquetWaves {
    scan: Scan,
    supply: Supply,
    /// A row group that the last wave ended inside.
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

/// How far one of its chunks has been read.
enum Cursor {
    Open(Box<Chunk>),
    Closed(Bookmark),
}

impl Default for Cursor {
    fn default() -> Self {
        Self::Closed(Bookmark::default())
    }
}

/// The rows that a wave takes of a row group.
#[derive(Clone, Copy)]
struct Stretch {
    group: usize,
    rows: usize,
    is_last: bool,
}

impl ParquetWaves {
    pub(super) fn new(
        file: ParquetFile,
        supply: Supply,
        columns: &[Selected],
        block_rows: usize,
        budget: Budget,
    ) -> Self {
        Self {
            unstarted: file.groups.clone(),
            supply,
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
            .supply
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

    /// The row groups of the next wave, each with its rows in it.
    fn plan(&mut self) -> Result<Vec<(Group, Stretch)>, Error> {
        let (mut plan, mut planned) = (Vec::new(), 0);
        while let Some(mut group) = self.next_group()? {
            let wave_rows =
                self.scan.budget.wave_rows(self.scan.columns.len(), group.row_bytes, self.scan.block_rows);
            if planned > 0 && planned + group.remaining > wave_rows {
                self.unfinished = Some(group);
                break;
            }
            let rows = group.remaining.min(wave_rows);
            group.remaining -= rows;
            planned += rows;
            let stretch = Stretch { group: group.index, rows, is_last: group.remaining == 0 };
            plan.push((group, stretch));
            if !stretch.is_last {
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
        stretch: Stretch,
    ) -> ParquetResult<Vec<Piece>> {
        let mut chunk = match std::mem::take(cursor) {
            Cursor::Open(chunk) => chunk,
            Cursor::Closed(at) => {
                Box::new(Chunk::open(&self.file, bytes, stretch.group, column.position, at)?)
            }
        };
        let mut pieces = chunk.take(&self.file, stretch.rows, self.block_rows)?;
        let allowance = self.budget.kept() / self.columns.len();
        let keeps_dictionary = chunk.dictionary_bytes() <= allowance || column.kind == Kind::Ordinal;
        let stays_open = chunk.held_bytes(&self.file).saturating_add(chunk.dictionary_bytes()) <= allowance;
        if !stays_open {
            for piece in &mut pieces {
                *piece = match &piece {
                    Piece::Coded { values, .. } if !keeps_dictionary && values.len() > stretch.rows => {
                        Piece::Plain(piece.expand()?)
                    }
                    _ => piece.detached(),
                };
            }
        }
        if !stretch.is_last {
            *cursor = if stays_open {
                Cursor::Open(chunk)
            } else {
                Cursor::Closed(chunk.into_bookmark(keeps_dictionary))
            };
        }
        Ok(pieces)
    }
}

impl Waves for ParquetWaves {
    fn next_wave(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let (mut plan, scan) = (self.plan()?, &self.scan);
        let tasks: Vec<_> = (plan.iter_mut())
            .flat_map(|(group, stretch)| {
                group.cursors.iter_mut().zip(&scan.columns).map(|task| (task, &group.bytes, *stretch))
            })
            .collect();
        let per_lane = scan.budget.tasks_per_lane(tasks.len());
        let taken = tasks.into_par_iter().with_min_len(per_lane).map(|((cursor, column), bytes, stretch)| {
            guard(|| scan.take(cursor, column, bytes, stretch))
                .map_err(|cause| scan.file.damaged(column, cause))
        });
        let mut taken = taken.collect::<Vec<_>>().into_iter();

        let mut wave = Vec::new();
        for &(_, Stretch { rows, .. }) in &plan {
            let first = wave.len();
            wave.extend((0..rows).step_by(scan.block_rows).map(|start| Block {
                first_row: 0,
                rows: scan.block_rows.min(rows - start),
                pieces: Vec::with_capacity(scan.columns.len()),
            }));
            for pieces in taken.by_ref().take(scan.columns.len()) {
                wave[first..].iter_mut().zip(pieces?).for_each(|(block, piece)| block.pieces.push(piece));
            }
        }
        let Some((last, _)) = plan.pop() else { return Ok(None) };
        if last.remaining > 0 {
            self.unfinished = Some(last);
        }
        Ok(Some(wave))
    }
}
