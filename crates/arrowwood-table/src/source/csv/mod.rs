//! Comma-separated UTF-8 text under a header row.
//!
//! The file is read twice: once to find each column's type from all of its cells, and once to
//! convert them.

mod infer;

use std::fs::File;
use std::io::{Read, Seek};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow::compute::{cast, nullif, take};
use arrow::csv::reader::{Format, Reader, ReaderBuilder};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use hashbrown::HashMap;
use rayon::prelude::*;

use self::infer::{Evidence, is_missing};
use super::ReadOptions;
use super::batches::Batches;
use crate::types::Family;
use crate::{Error, Place, Value, array_of};

/// About how many cells are parsed at a time.
const BATCH_CELLS: usize = 256 * 1024;

pub(super) struct CsvFile {
    name: String,
    file: File,
    columns: Vec<CsvColumn>,
    rows: u64,
}

#[derive(Clone)]
struct CsvColumn {
    name: String,
    data_type: DataType,
    /// Whether the column was taken for numbers in spite of a few words.
    has_strays: bool,
}

impl CsvFile {
    pub(super) fn open(file: File, name: &str, options: &ReadOptions) -> Result<Self, Error> {
        let fail = |error| malformed(name, error);
        let (header, _) = Format::default().with_header(true).infer_schema(&file, Some(0)).map_err(fail)?;
        let width = header.fields().len();
        if width == 0 {
            return Err(fail(ArrowError::CsvError("it has no header row".to_owned())));
        }

        let mut evidence = vec![Evidence::default(); width];
        let mut rows = 0;
        for batch in read_text(&file, width, (0..width).collect()).map_err(fail)? {
            let batch = batch.map_err(fail)?;
            rows += batch.num_rows() as u64;
            evidence.par_iter_mut().zip(batch.columns()).for_each(|(evidence, cells)| {
                cells.as_string::<i32>().iter().flatten().for_each(|cell| evidence.add(cell));
            });
        }

        let wanted: HashMap<_, _> = options.types.iter().map(|(name, data_type)| (name, data_type)).collect();
        let column = |(field, evidence): (&Arc<Field>, &Evidence)| {
            let wanted = wanted.get(field.name()).and_then(|wanted| evidence.type_like(wanted));
            CsvColumn {
                name: field.name().clone(),
                has_strays: wanted.is_none() && evidence.has_strays(),
                data_type: wanted.unwrap_or_else(|| evidence.best_type()),
            }
        };
        let columns = header.fields().iter().zip(&evidence).map(column).collect();
        Ok(Self { name: name.to_owned(), file, columns, rows })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        schema_of(&self.columns)
    }

    pub(super) fn rows(&self) -> u64 {
        self.rows
    }

    /// Makes a column text if it has stray words, and says whether it had.
    pub(super) fn admit_text(&mut self, position: usize) -> bool {
        let column = &mut self.columns[position];
        if column.has_strays {
            column.data_type = DataType::Utf8;
        }
        column.has_strays
    }

    pub(super) fn into_batches(self, positions: Vec<usize>) -> Result<Batches, Error> {
        let Self { name, file, columns: all, .. } = self;
        let columns: Vec<_> = positions.iter().map(|&position| all[position].clone()).collect();
        let schema = schema_of(&columns);
        let reader = read_text(file, all.len(), positions).map_err(|error| malformed(&name, error))?;
        let mut first_row = 0;
        Ok(Box::new(reader.map(move |batch| {
            let batch = batch.map_err(|error| malformed(&name, error))?;
            let converted = columns.par_iter().zip(batch.columns());
            let arrays: Vec<_> =
                converted.map(|(column, cells)| column.convert(cells, &name, first_row)).collect();
            first_row += batch.num_rows() as u64;
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            let arrays = arrays.into_iter().collect::<Result<_, _>>()?;
            RecordBatch::try_new_with_options(schema.clone(), arrays, &options)
                .map_err(|error| malformed(&name, error))
        })))
    }
}

impl CsvColumn {
    fn convert(&self, cells: &ArrayRef, file: &str, first_row: u64) -> Result<ArrayRef, Error> {
        let fail = |error| malformed(file, error);
        let cells =
            nullif(cells, &BooleanArray::from_unary(cells.as_string::<i32>(), is_missing)).map_err(fail)?;
        let text = cells.as_string::<i32>();
        // Either way, a cell that is not of the type becomes null.
        let values = match self.data_type {
            DataType::Null => return Ok(arrow::array::new_null_array(&DataType::Null, cells.len())),
            DataType::Utf8 | DataType::Boolean | DataType::Int64 | DataType::Float32 | DataType::Float64 => {
                cast(&cells, &self.data_type).map_err(fail)?
            }
            _ => {
                let mut known = Vec::new();
                let mut parse = |cell: &str| {
                    known.push(Value::parse(cell.trim(), &self.data_type)?);
                    Some(known.len() as u32 - 1)
                };
                let positions: UInt32Array = text.iter().map(|cell| parse(cell?)).collect();
                take(&array_of(&known, &self.data_type)?, &positions, None).map_err(fail)?
            }
        };
        if values.null_count() > text.null_count()
            && let Some(row) = (0..text.len()).find(|&row| values.is_null(row) && text.is_valid(row))
        {
            let place = Place { row: Some(first_row + row as u64 + 1), ..Place::column(file, &self.name) };
            return Err(self.bad_cell(place, text.value(row)));
        }
        Ok(values)
    }

    fn bad_cell(&self, place: Place, text: &str) -> Error {
        let expected = match Family::of(&self.data_type) {
            Some(Family::Boolean) => "true or false",
            Some(Family::Instant) => "a date or timestamp such as 2024-01-31T09:30:00",
            Some(Family::Time) => "a time such as 09:30:00",
            Some(Family::Duration) => "a duration such as PT90S",
            Some(Family::Bytes) => "hexadecimal such as 0x1f",
            _ => "a number",
        };
        let cure = if self.has_strays {
            "correct the cell, leave it empty, or treat the column as categorical"
        } else {
            "correct the cell or leave it empty"
        };
        Error::BadCell { place, text: text.to_owned(), expected, cure }
    }
}

fn schema_of(columns: &[CsvColumn]) -> SchemaRef {
    let fields = columns.iter().map(|column| Field::new(&column.name, column.data_type.clone(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Reads some of a file's `width` columns as text, from the start.
fn read_text<R: Read + Seek>(
    mut file: R,
    width: usize,
    positions: Vec<usize>,
) -> Result<Reader<R>, ArrowError> {
    file.rewind()?;
    let schema = Schema::new(vec![Field::new("", DataType::Utf8, true); width]);
    ReaderBuilder::new(Arc::new(schema))
        .with_header(true)
        .with_batch_size((BATCH_CELLS / width).max(256))
        .with_projection(positions)
        .build(file)
}

fn malformed(file: &str, error: ArrowError) -> Error {
    match error {
        ArrowError::IoError(_, cause) => Error::Io { file: file.to_owned(), cause },
        ArrowError::CsvError(cause) => Error::NotCsv { file: file.to_owned(), cause },
        other => Error::NotCsv { file: file.to_owned(), cause: other.to_string() },
    }
}
