//! Keeps text in CSV output from being run as a spreadsheet formula.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, LargeStringArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use arrowwood_io::is_formula;

/// Counts the cells that it defuses, which it does by putting an apostrophe first.
#[derive(Debug, Default)]
pub(crate) struct Defuser {
    pub(super) cells: usize,
}

impl Defuser {
    pub(super) fn batch(&mut self, batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
        let columns =
            batch.columns().iter().map(|column| self.column(column)).collect::<Result<Vec<_>, _>>()?;
        RecordBatch::try_from_iter(batch.schema_ref().fields().iter().map(|field| field.name()).zip(columns))
    }

    fn text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if !is_formula(text) {
            return Cow::Borrowed(text);
        }
        self.cells += 1;
        Cow::Owned(format!("'{text}"))
    }

    fn column(&mut self, column: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let is_text = match column.data_type() {
            DataType::Dictionary(_, values) => values.is_string(),
            other => other.is_string(),
        };
        if !is_text {
            return Ok(Arc::clone(column));
        }
        let column = cast(column, &DataType::LargeUtf8)?;
        let cells = column.as_string::<i64>();
        if !cells.iter().flatten().any(is_formula) {
            return Ok(column);
        }
        Ok(Arc::new(cells.iter().map(|cell| cell.map(|text| self.text(text))).collect::<LargeStringArray>()))
    }
}
