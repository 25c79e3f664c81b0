//! A table's columns as Arrow dictionary arrays.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use arrowwood_io::{ReadOptions, Request};
use arrowwood_table::{Column, Kind, Progress};
use rayon::prelude::*;

use crate::memory::value_bytes;
use crate::rank::MemoryBudget;
use crate::{Data, Error};

/// What a cell may take besides its value: a bin, and a key of up to four bytes.
const CODE_BYTES: usize = 5;

/// Reads some columns into memory, or all of them if none is named, each as one dictionary array.
///
/// They are encoded as for training. A dictionary holds each distinct value once, in order, and its keys are the
/// narrowest unsigned integers that will do. A row that is null or NaN has a null key.
/// [`count::dictionary_tables`](crate::count::dictionary_tables) counts them.
///
/// ```
/// use arrowwood::Progress;
/// use arrowwood::arrow::array::AsArray;
///
/// # std::env::set_current_dir("../../testdata")?;
/// let days = arrowwood::dictionaries("weather.csv", &["outlook", "play"], &Progress::default())?;
/// assert_eq!((days.num_rows(), days["outlook"].as_any_dictionary().values().len()), (14, 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn dictionaries(
    data: impl Into<Data>,
    columns: &[&str],
    progress: &Progress,
) -> Result<RecordBatch, Error> {
    let data = data.into().cancelled_by(progress);
    let limit = data.memory_limit();
    let source = data.open_with(ReadOptions::default())?;
    let schema = source.schema();
    let fields: Vec<&Field> = match columns {
        [] => schema.fields().iter().map(AsRef::as_ref).collect(),
        names => names.iter().map(|name| source.resolve(name)).collect::<Result<_, _>>()?,
    };
    let names: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
    // A number with many distinct values is held twice: as it was read, and in its dictionary.
    let row_bytes: usize = fields.iter().map(|field| 2 * value_bytes(field.data_type()) + CODE_BYTES).sum();

    let source = source.cache(&names, progress)?;
    let budget = MemoryBudget { file: source.name().to_owned(), limit };
    let rows = source.most_rows().unwrap_or(u64::MAX);
    if !budget.holds(rows, row_bytes as u64) {
        let bytes = rows.saturating_mul(row_bytes as u64);
        return Err(budget.refusal("holding the columns".to_owned(), bytes, "read fewer of them"));
    }
    let table = source.read(&names.into_iter().map(Request::Feature).collect::<Vec<_>>(), progress)?;
    let encode = |column: Column| {
        let array = column.to_arrow();
        let field = Field::new(column.name(), array.data_type().clone(), true);
        (field.with_dict_is_ordered(column.kind() == Kind::Ordinal), array)
    };
    let (fields, arrays): (Vec<_>, Vec<_>) = table.columns.into_par_iter().map(encode).unzip();
    let options = RecordBatchOptions::new().with_row_count(Some(table.rows));
    let batch = RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options);
    Ok(batch.expect("the columns are of one table"))
}
