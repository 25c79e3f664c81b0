//! Record batches as blocks of slices.

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, RecordBatch, RecordBatchReader};
use arrow::compute::cast;
use arrow::datatypes::{ArrowNativeType, ArrowPrimitiveType};
use arrow::downcast_dictionary_array;
use arrow::error::ArrowError;
use arrowwood_table::{
    Block, Code, Codes, ColumnSlice, Error, Kind, Place, bytes_of, fill_nulls, hash, value_type, with_width,
};
use rayon::prelude::*;

use super::budget::Budget;
use super::nested::FlatSchema;
use super::{BlockReader, Selected};

/// Batches of the selected columns, in the order selected.
pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch, Error>> + Send>;

/// Selects columns from a caller's stream, whose batches must keep to its schema.
pub(crate) fn project(
    reader: Box<dyn RecordBatchReader + Send>,
    flat: FlatSchema,
    positions: Vec<usize>,
) -> Batches {
    let schema = reader.schema();
    let failed = |error: ArrowError| Error::Stream { cause: error.to_string() };
    let differs =
        |name: &str| Error::Stream { cause: format!("a batch does not match the schema at column {name:?}") };
    Box::new(reader.map(move |batch| {
        let batch = batch.map_err(failed)?;
        for root in positions.iter().map(|&position| flat.paths[position][0]) {
            let name = schema.field(root).name();
            if batch.schema_ref().fields().get(root).is_none_or(|found| found.name() != name) {
                return Err(differs(name));
            }
        }
        let batch = flat.select(&batch, &positions, |root| root).map_err(failed)?;
        let mut columns = positions.iter().map(|&position| flat.schema.field(position)).zip(batch.columns());
        match columns.find(|(field, found)| value_type(found.data_type()) != value_type(field.data_type())) {
            Some((field, _)) => Err(differs(field.name())),
            None => Ok(batch),
        }
    }))
}

/// Cuts batches into blocks, and hashes their categorical columns so that the text can be freed.
pub(crate) struct BatchStream {
    batches: std::iter::Fuse<Batches>,
    /// What is left of the current batch.
    rest: Option<RecordBatch>,
    file: String,
    columns: Vec<Selected>,
    /// Each column's latest dictionary, as it came and as slices share it.
    dictionaries: Vec<Option<(ArrayRef, ArrayRef)>>,
    block_rows: usize,
    block_group_rows: usize,
    block_group_bytes: usize,
    next_row: u64,
}

impl BatchStream {
    pub(crate) fn new(
        batches: Batches,
        file: &str,
        columns: &[Selected],
        block_rows: usize,
        budget: Budget,
    ) -> Self {
        let row_bytes = size_of::<u64>() * columns.len();
        Self {
            batches: batches.fuse(),
            rest: None,
            file: file.to_owned(),
            columns: columns.to_vec(),
            dictionaries: vec![None; columns.len()],
            block_rows: block_rows.min(budget.rows_within_block_group(row_bytes)),
            block_group_rows: budget.block_group_rows(columns.len(), row_bytes, block_rows),
            block_group_bytes: budget.block_group(),
            next_row: 0,
        }
    }

    /// The next rows, at least one and at most `limit`.
    fn next_batch(&mut self, limit: usize) -> Result<Option<RecordBatch>, Error> {
        while let Some(batch) = self.rest.take().map(Ok).or_else(|| self.batches.next()).transpose()? {
            if batch.num_rows() > limit {
                self.rest = Some(batch.slice(limit, batch.num_rows() - limit));
                return Ok(Some(batch.slice(0, limit)));
            } else if batch.num_rows() > 0 {
                return Ok(Some(batch));
            }
        }
        Ok(None)
    }

    /// The dictionary of a column's array, if it has one. Batches that share a dictionary get the
    /// same `Arc`, so that whatever is derived from it need be derived only once.
    fn dictionary(&mut self, column: usize, array: &ArrayRef) -> Result<Option<ArrayRef>, Error> {
        let Some(values) = array.as_any_dictionary_opt().map(|array| array.values()) else { return Ok(None) };
        if !self.dictionaries[column]
            .as_ref()
            .is_some_and(|(last, _)| last.to_data().ptr_eq(&values.to_data()))
        {
            let shared = normalise(values).map_err(|_| too_much_text(&self.file, &self.columns[column]))?;
            self.dictionaries[column] = Some((values.clone(), shared));
        }
        Ok(self.dictionaries[column].as_ref().map(|(_, shared)| shared.clone()))
    }
}

impl BlockReader for BatchStream {
    fn next_block_group(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let end = self.next_row + self.block_group_rows as u64;
        let (mut block_group, mut arrays, mut bytes) = (Vec::new(), Vec::new(), 0);
        while self.next_row < end
            && bytes <= self.block_group_bytes
            && let Some(batch) = self.next_batch(self.block_rows)?
        {
            block_group.push(Block { first_row: self.next_row, rows: batch.num_rows(), slices: Vec::new() });
            self.next_row += batch.num_rows() as u64;
            for (column, array) in batch.columns().iter().enumerate() {
                bytes += row_bytes(array);
                arrays.push((column, array.clone(), self.dictionary(column, array)?));
            }
        }
        let (file, columns) = (&self.file, &self.columns);
        let slices = arrays.into_par_iter().map(|(column, array, dictionary)| {
            slice(&array, dictionary, columns[column].kind).map_err(|_| too_much_text(file, &columns[column]))
        });
        let mut slices = slices.collect::<Result<Vec<_>, _>>()?.into_iter();
        block_group
            .iter_mut()
            .for_each(|block| block.slices.extend(slices.by_ref().take(self.columns.len())));
        Ok((!block_group.is_empty()).then_some(block_group))
    }
}

fn slice(array: &ArrayRef, dictionary: Option<ArrayRef>, kind: Kind) -> Result<ColumnSlice, ArrowError> {
    if let Some(values) = dictionary {
        let codes = downcast_dictionary_array!(
            array => narrow(array.keys(), values.len()),
            _ => unreachable!("only dictionary arrays have a dictionary")
        );
        Ok(ColumnSlice::Coded { codes, values })
    } else if kind == Kind::Categorical || array.data_type().is_null() {
        let (codes, values) = hash::encode(array);
        Ok(ColumnSlice::Coded { codes, values: normalise(&values)? })
    } else {
        normalise(array).map(ColumnSlice::Plain)
    }
}

/// The bytes of an array's rows, apart from any dictionary, which its neighbours are likely to share.
pub(crate) fn row_bytes(array: &ArrayRef) -> usize {
    bytes_of(array.as_any_dictionary_opt().map_or(array, |array| array.keys()))
}

fn too_much_text(file: &str, column: &Selected) -> Error {
    Error::TooMuchText { place: Place::column(file, column.field.name()) }
}

/// The array in its [`value_type`], which fails only if its text overflows 32-bit offsets.
pub(crate) fn normalise(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    let data_type = value_type(array.data_type());
    if data_type == array.data_type() { Ok(array.clone()) } else { cast(array, data_type) }
}

fn narrow<K: ArrowPrimitiveType>(keys: &PrimitiveArray<K>, missing: usize) -> Codes {
    with_width!(missing, C => {
        if size_of::<C>() == size_of::<K::Native>() && keys.null_count() == 0 {
            return C::wrap(keys.values().inner().clone().into());
        }
        let mut codes: Vec<_> = keys.values().iter().map(|key| C::usize_as(key.as_usize())).collect();
        fill_nulls(&mut codes, keys.nulls(), C::usize_as(missing));
        C::wrap(codes.into())
    })
}
