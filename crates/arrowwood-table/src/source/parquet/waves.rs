//! Scanning a Parquet file in bounded memory, whatever the size of its row groups.

use rayon::prelude::*;

use super::ParquetFile;
use super::chunk::Chunk;
use super::file_range::FileRange;
use crate::Error;
use crate::source::Selected;
use crate::source::guard::guard;
use crate::source::scan::{Block, Waves, wave_rows};

pub(in crate::source) struct ParquetWaves {
    file: ParquetFile,
    bytes: FileRange,
    columns: Vec<Selected>,
    block_rows: usize,
    /// A row group that the last wave ended inside.
    unfinished: Option<Group>,
    next_group: usize,
    next_row: u64,
}

/// A row group that is being read.
struct Group {
    index: usize,
    remaining: usize,
    /// Each column's chunk, once it is open and until it is finished.
    chunks: Vec<Option<Box<Chunk>>>,
}

impl ParquetWaves {
    pub(super) fn new(file: ParquetFile, bytes: FileRange, columns: &[Selected], block_rows: usize) -> Self {
        Self {
            file,
            bytes,
            columns: columns.to_vec(),
            block_rows,
            unfinished: None,
            next_group: 0,
            next_row: 0,
        }
    }

    fn next_group(&mut self) -> Option<Group> {
        self.unfinished.take().or_else(|| {
            let index = self.next_group;
            let remaining = self.file.footer.metadata.row_groups().get(index)?.num_rows() as usize;
            self.next_group += 1;
            Some(Group { index, remaining, chunks: self.columns.iter().map(|_| None).collect() })
        })
    }
}

impl Waves for ParquetWaves {
    fn next_wave(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let wave_rows = wave_rows(self.columns.len(), self.block_rows);
        let mut parts = Vec::new();
        let mut planned = 0;
        while planned < wave_rows
            && let Some(mut group) = self.next_group()
        {
            let rows = group.remaining.min(wave_rows);
            group.remaining -= rows;
            parts.push((group, self.next_row, rows));
            planned += rows;
            self.next_row += rows as u64;
        }

        let Self { file, bytes, columns, block_rows, .. } = self;
        let (file, bytes, columns, block_rows) = (&*file, &*bytes, &*columns, *block_rows);
        let decode = |(group, first_row, rows): &mut (Group, u64, usize)| {
            let (index, finishes, rows) = (group.index, group.remaining == 0, *rows);
            let take = |(slot, column): (&mut Option<Box<Chunk>>, &Selected)| {
                let pieces = guard(|| {
                    let open = || Chunk::open(file, bytes, index, column.position, rows).map(Box::new);
                    let mut chunk = slot.take().map_or_else(open, Ok)?;
                    chunk.take(file, rows, block_rows).inspect(|_| *slot = (!finishes).then_some(chunk))
                });
                pieces.map_err(|cause| file.damaged(column, cause))
            };
            let block = |start: usize| Block {
                first_row: *first_row + start as u64,
                rows: block_rows.min(rows - start),
                pieces: Vec::with_capacity(columns.len()),
            };
            let mut blocks: Vec<_> = (0..rows).step_by(block_rows).map(block).collect();
            for pieces in group.chunks.par_iter_mut().zip(columns).map(take).collect::<Vec<_>>() {
                blocks.iter_mut().zip(pieces?).for_each(|(block, piece)| block.pieces.push(piece));
            }
            Ok(blocks)
        };
        let decoded: Vec<Result<_, Error>> = parts.par_iter_mut().map(decode).collect();
        let wave =
            decoded.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect::<Vec<_>>();
        self.unfinished = parts.pop().map(|(group, ..)| group).filter(|group| group.remaining > 0);
        Ok((!wave.is_empty()).then_some(wave))
    }
}
