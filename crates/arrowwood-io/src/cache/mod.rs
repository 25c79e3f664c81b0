//! The rows of a stream, kept so that they can be read again.

mod spill_file;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::vec;

use arrow::array::{ArrayRef, RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrowwood_table::{Block, Error, Kind, Piece, Progress, bytes_of};

use self::spill_file::{Spool, SpoolWriter};
use crate::decode::batches::{self, BatchStream};
use crate::decode::budget::Budget;
use crate::decode::nested::Flat;
use crate::decode::{PIECE_ROWS, Selected, Waves};

#[derive(Clone)]
pub(crate) struct Stash {
    pub(crate) schema: SchemaRef,
    /// The columns that were kept, in order.
    positions: Arc<[usize]>,
    pub(crate) rows: u64,
    pub(crate) bytes: usize,
    store: Store,
}

#[derive(Clone)]
enum Store {
    Memory(Vec<Arc<Block>>),
    File(Arc<Spool>),
}

impl Stash {
    /// Reads some columns of a stream, which are in order of position, to its end.
    pub(crate) fn fill(
        reader: Box<dyn RecordBatchReader + Send>,
        flat: Flat,
        name: &str,
        columns: &[Selected],
        budget: Budget,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let (schema, positions) = (flat.schema.clone(), columns.iter().map(|column| column.position));
        let pulled = Arc::new(AtomicUsize::new(0));
        let batches = batches::project(metered(reader, pulled.clone()), flat, positions.clone().collect());
        let mut waves = BatchStream::new(batches, name, columns, PIECE_ROWS, budget);
        // Text is hashed and let go, but any other column keeps the whole of its batch alive.
        let borrows = columns
            .iter()
            .any(|column| column.kind != Kind::Categorical || column.field.dict_is_ordered().is_some());

        let (mut held, mut own_bytes, mut spool, mut rows) = (Vec::<Block>::new(), 0, None, 0);
        while let Some(wave) = waves.next_wave()? {
            progress.check()?;
            for block in wave {
                rows += block.rows as u64;
                progress.advance(block.rows as u64);
                own_bytes += fresh_bytes(&block, held.last());
                held.push(block);
            }
            let bytes = if borrows { own_bytes.max(pulled.load(Relaxed)) } else { own_bytes };
            if spool.is_none() && bytes > budget.kept() + budget.wave() {
                spool = Some(SpoolWriter::new(columns.len())?);
            }
            if let Some(spool) = &mut spool {
                held.drain(..).try_for_each(|block| spool.push(block))?;
            }
        }
        let store = match spool {
            Some(spool) => Store::File(Arc::new(spool.finish()?)),
            None => Store::Memory(held.into_iter().map(Arc::new).collect()),
        };
        Ok(Self { schema, positions: positions.collect(), rows, bytes: own_bytes, store })
    }

    /// Where a column is among those that were kept.
    pub(crate) fn slot(&self, column: &Selected) -> Result<usize, Error> {
        self.positions.binary_search(&column.position).map_err(|_| Error::Stream {
            cause: format!("it can be read only once, and column {:?} was not kept", column.field.name()),
        })
    }

    pub(crate) fn into_waves(
        self,
        columns: &[Selected],
        block_rows: usize,
        budget: Budget,
    ) -> Result<Box<dyn Waves>, Error> {
        let slots = columns.iter().map(|column| self.slot(column)).collect::<Result<Vec<_>, _>>()?;
        let wave_rows = budget.wave_rows(columns.len(), size_of::<u64>() * columns.len(), block_rows);
        let blocks: Vec<Load> = match self.store {
            Store::Memory(blocks) => blocks.into_iter().map(Load::Memory).collect(),
            Store::File(spool) => (0..spool.blocks()).map(|index| Load::File(spool.clone(), index)).collect(),
        };
        let dictionaries = vec![None; slots.len()];
        Ok(Box::new(StashWaves { blocks: blocks.into_iter(), slots, dictionaries, block_rows, wave_rows }))
    }
}

/// A reader that adds up the bytes of its batches.
fn metered(
    reader: Box<dyn RecordBatchReader + Send>,
    bytes: Arc<AtomicUsize>,
) -> Box<dyn RecordBatchReader + Send> {
    let schema = reader.schema();
    let batches = reader.inspect(move |batch| {
        let arrays = batch.iter().flat_map(|batch| batch.columns());
        bytes.fetch_add(arrays.map(batches::row_bytes).sum(), Relaxed);
    });
    Box::new(RecordBatchIterator::new(batches, schema))
}

/// A block's bytes, less the dictionaries that it shares with the one before.
fn fresh_bytes(block: &Block, before: Option<&Block>) -> usize {
    let bytes = |(slot, piece): (usize, &Piece)| match piece {
        Piece::Coded { values, .. }
            if before.is_none_or(|before| !Arc::ptr_eq(before.pieces[slot].values(), values)) =>
        {
            piece.row_bytes() + bytes_of(values)
        }
        _ => piece.row_bytes(),
    };
    block.pieces.iter().enumerate().map(bytes).sum()
}

/// A block that is yet to be read.
enum Load {
    Memory(Arc<Block>),
    File(Arc<Spool>, usize),
}

struct StashWaves {
    blocks: vec::IntoIter<Load>,
    slots: Vec<usize>,
    /// Each column's latest dictionary from the file, and its offset there.
    dictionaries: Vec<Option<(u64, ArrayRef)>>,
    block_rows: usize,
    wave_rows: usize,
}

impl Waves for StashWaves {
    fn next_wave(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let (mut wave, mut planned) = (Vec::new(), 0);
        while planned < self.wave_rows
            && let Some(load) = self.blocks.next()
        {
            let (rows, pieces) = match load {
                Load::Memory(block) => {
                    (block.rows, self.slots.iter().map(|&slot| block.pieces[slot].clone()).collect())
                }
                Load::File(spool, index) => spool.read(index, &self.slots, &mut self.dictionaries)?,
            };
            planned += rows;
            wave.extend((0..rows).step_by(self.block_rows).map(|start| {
                let rows = self.block_rows.min(rows - start);
                Block {
                    first_row: 0,
                    rows,
                    pieces: pieces
                        .iter()
                        .map(
                            |piece: &Piece| {
                                if rows == piece.len() { piece.clone() } else { piece.slice(start, rows) }
                            },
                        )
                        .collect(),
                }
            }));
        }
        Ok((planned > 0).then_some(wave))
    }
}
