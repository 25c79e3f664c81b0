//! The rows of a stream, kept so that they can be read again.
//!
//! They stay in memory until they pass the memory budget, and from then on all go to a [`spill_file`].

mod spill_file;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::vec;

use arrow::array::{ArrayRef, RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrowwood_table::{Block, ColumnSlice, Error, Kind, Progress, bytes_of};

use self::spill_file::{SpillFile, SpillWriter};
use crate::decode::batches::{self, BatchStream};
use crate::decode::budget::Budget;
use crate::decode::nested::FlatSchema;
use crate::decode::{BlockReader, SLICE_ROWS, Selected};

#[derive(Clone)]
pub(crate) struct Cache {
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
    File(Arc<SpillFile>),
}

impl Cache {
    /// Reads some columns of a stream, which are in order of position, to its end.
    pub(crate) fn fill(
        reader: Box<dyn RecordBatchReader + Send>,
        flat: FlatSchema,
        name: &str,
        columns: &[Selected],
        budget: Budget,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let (schema, positions) = (flat.schema.clone(), columns.iter().map(|column| column.position));
        let pulled = Arc::new(AtomicUsize::new(0));
        let batches = batches::project(metered(reader, pulled.clone()), flat, positions.clone().collect());
        let mut block_reader = BatchStream::new(batches, name, columns, SLICE_ROWS, budget);
        // Text is hashed and let go, but any other column keeps the whole of its batch alive.
        let borrows = columns
            .iter()
            .any(|column| column.kind != Kind::Categorical || column.field.dict_is_ordered().is_some());

        let (mut held, mut own_bytes, mut spill, mut rows) = (Vec::<Block>::new(), 0, None, 0);
        while let Some(block_group) = block_reader.next_block_group()? {
            progress.check()?;
            for block in block_group {
                rows += block.rows as u64;
                progress.advance(block.rows as u64);
                own_bytes += fresh_bytes(&block, held.last());
                held.push(block);
            }
            let bytes = if borrows { own_bytes.max(pulled.load(Relaxed)) } else { own_bytes };
            if spill.is_none() && bytes > budget.kept() + budget.block_group() {
                spill = Some(SpillWriter::new(columns.len())?);
            }
            if let Some(spill) = &mut spill {
                held.drain(..).try_for_each(|block| spill.push(block))?;
            }
        }
        let store = match spill {
            Some(spill) => Store::File(Arc::new(spill.finish()?)),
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

    pub(crate) fn into_reader(
        self,
        columns: &[Selected],
        block_rows: usize,
        budget: Budget,
    ) -> Result<Box<dyn BlockReader>, Error> {
        let slots = columns.iter().map(|column| self.slot(column)).collect::<Result<Vec<_>, _>>()?;
        let block_group_rows =
            budget.block_group_rows(columns.len(), size_of::<u64>() * columns.len(), block_rows);
        let blocks: Vec<Load> = match self.store {
            Store::Memory(blocks) => blocks.into_iter().map(Load::Memory).collect(),
            Store::File(spill) => (0..spill.blocks()).map(|index| Load::File(spill.clone(), index)).collect(),
        };
        let dictionaries = vec![None; slots.len()];
        Ok(Box::new(CacheReader {
            blocks: blocks.into_iter(),
            slots,
            dictionaries,
            block_rows,
            block_group_rows,
        }))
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
    let bytes = |(slot, slice): (usize, &ColumnSlice)| match slice {
        ColumnSlice::Coded { values, .. }
            if before.is_none_or(|before| !Arc::ptr_eq(before.slices[slot].values(), values)) =>
        {
            slice.row_bytes() + bytes_of(values)
        }
        _ => slice.row_bytes(),
    };
    block.slices.iter().enumerate().map(bytes).sum()
}

/// A block that is yet to be read.
enum Load {
    Memory(Arc<Block>),
    File(Arc<SpillFile>, usize),
}

struct CacheReader {
    blocks: vec::IntoIter<Load>,
    slots: Vec<usize>,
    /// Each column's latest dictionary from the file, and its offset there.
    dictionaries: Vec<Option<(u64, ArrayRef)>>,
    block_rows: usize,
    block_group_rows: usize,
}

impl BlockReader for CacheReader {
    fn next_block_group(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let (mut block_group, mut planned) = (Vec::new(), 0);
        while planned < self.block_group_rows
            && let Some(load) = self.blocks.next()
        {
            let (rows, slices) = match load {
                Load::Memory(block) => {
                    (block.rows, self.slots.iter().map(|&slot| block.slices[slot].clone()).collect())
                }
                Load::File(spill, index) => spill.read(index, &self.slots, &mut self.dictionaries)?,
            };
            planned += rows;
            block_group.extend((0..rows).step_by(self.block_rows).map(|start| {
                let rows = self.block_rows.min(rows - start);
                Block {
                    first_row: 0,
                    rows,
                    slices: slices
                        .iter()
                        .map(
                            |slice: &ColumnSlice| {
                                if rows == slice.len() { slice.clone() } else { slice.slice(start, rows) }
                            },
                        )
                        .collect(),
                }
            }));
        }
        Ok((planned > 0).then_some(block_group))
    }
}
