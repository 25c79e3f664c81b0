//! A model, matched with a table's columns.

use std::sync::Arc;

use arrow::array::NullArray;
use arrow::datatypes::DataType;
use arrowwood_table::{Block, Piece, Source, Value, value_type};
use arrowwood_tree::{Model, Router, Routes, TypeMismatch};

use crate::Error;
use crate::columns::all_needed;

/// A forest's estimate of one class for one row, with its sum and the copies made as runs are joined.
const ESTIMATE_BYTES: usize = 64;

/// Routes one table's rows down a model.
pub(crate) struct Binding<'m> {
    router: Router<'m>,
    file: String,
    /// The features whose type is wrong, by position. Libraries give an empty column whatever type they like, so
    /// that is an error only once such a column has a value.
    misfits: Vec<(usize, TypeMismatch)>,
}

impl<'m> Binding<'m> {
    /// Finds a model's features in a source, and also returns their names there.
    pub fn new(model: &'m Model, source: &Source) -> Result<(Self, Vec<String>), Error> {
        let fields = all_needed(source, model.features().iter().map(|feature| feature.name.as_str()))?;
        let mut types: Vec<_> = fields.iter().map(|field| value_type(field.data_type()).clone()).collect();
        let mut misfits = Vec::new();
        for (position, (feature, found)) in model.features().iter().zip(&mut types).enumerate() {
            if let Err(mismatch) = TypeMismatch::check(&feature.name, &feature.data_type, found) {
                misfits.push((position, mismatch));
                *found = DataType::Null;
            }
        }
        let router = Router::new(model, &types).map_err(|cause| Error::mismatch(source.name(), cause))?;
        let names = fields.iter().map(|field| field.name().clone()).collect();
        Ok((Self { router, file: source.name().to_owned(), misfits }, names))
    }

    /// The most that routing makes of a row besides its node, and the part of a memory limit that is for that.
    pub fn demand(model: &Model, limit: u64) -> (usize, usize) {
        let estimates = model.targets().iter().map(|target| target.classes.len().max(1)).sum::<usize>();
        let row_bytes = if model.is_plain() { 0 } else { estimates * ESTIMATE_BYTES };
        (row_bytes, usize::try_from(limit / 4).unwrap_or(usize::MAX))
    }

    /// Routes a block whose first pieces are the model's features.
    pub fn route(&self, block: &mut Block) -> Result<Routes, Error> {
        for (position, mismatch) in &self.misfits {
            let cells = block.pieces[*position].to_arrow();
            if (0..block.rows).any(|row| Value::at(&cells, row).is_some()) {
                return Err(Error::mismatch(&self.file, mismatch.clone()));
            }
            block.pieces[*position] = Piece::Plain(Arc::new(NullArray::new(block.rows)));
        }
        Ok(self.router.route(block))
    }
}
