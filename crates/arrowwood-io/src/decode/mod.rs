//! What the readers of all formats share.

pub(crate) mod batches;
pub(crate) mod budget;
pub(crate) mod extension;
pub(crate) mod guard;
pub(crate) mod names;
pub(crate) mod nested;

use arrow::datatypes::{FieldRef, Schema};
use arrowwood_table::{Block, Error, Kind};

/// The most rows in a slice of a table. Larger columns are shared among threads.
pub(crate) const SLICE_ROWS: usize = 1 << 20;

/// What a format implements: it decodes a *block group* at a time, which is as many blocks as keep all threads
/// busy within the memory budget.
pub(crate) trait BlockReader: Send {
    /// The next blocks in row order, of which there may be none; or `None` at the end.
    fn next_block_group(&mut self) -> Result<Option<Vec<Block>>, Error>;
}

/// A column that is to be read.
#[derive(Clone)]
pub(crate) struct Selected {
    pub(crate) position: usize,
    pub(crate) field: FieldRef,
    pub(crate) kind: Kind,
}

impl Selected {
    /// The column as a fragment has it, unless the fragment's path gives its value.
    pub(crate) fn within(&self, schema: &Schema, positions: &[usize]) -> Option<Self> {
        let position = *positions.get(self.position)?;
        Some(Self { position, field: schema.fields()[position].clone(), kind: self.kind })
    }
}
