//! What the readers of all formats share.

pub(crate) mod batches;
pub(crate) mod budget;
pub(crate) mod extension;
pub(crate) mod guard;
pub(crate) mod names;
pub(crate) mod nested;

use arrow::datatypes::{FieldRef, Schema};
use arrowwood_table::{Block, Error, Kind};

/// The most rows in a piece of a table. Larger columns are shared among threads.
pub(crate) const PIECE_ROWS: usize = 1 << 20;

/// Decodes a source a few blocks at a time, using all threads for each such wave.
pub(crate) trait Waves: Send {
    /// The next blocks in row order, of which there may be none; or `None` at the end.
    fn next_wave(&mut self) -> Result<Option<Vec<Block>>, Error>;
}

/// A column that is to be read.
#[derive(Clone)]
pub(crate) struct Selected {
    pub(crate) position: usize,
    pub(crate) field: FieldRef,
    pub(crate) kind: Kind,
}

impl Selected {
    /// The column as a part has it, unless the part's path gives its value.
    pub(crate) fn within(&self, schema: &Schema, positions: &[usize]) -> Option<Self> {
        let position = *positions.get(self.position)?;
        Some(Self { position, field: schema.fields()[position].clone(), kind: self.kind })
    }
}
