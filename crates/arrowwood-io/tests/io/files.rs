//! Sources made from arrays.

use std::io::Write;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator};
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrowwood_io::{CsvOptions, ReadOptions, Request, Source, Table};
use arrowwood_table::{Column, Error, Kind, Progress};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use tempfile::NamedTempFile;

use crate::oracle::rows_of;

/// Three rows with what only pyarrow writes: page checksums, INT96 timestamps and declared dictionaries.
pub const FROM_PYARROW: &[u8] = include_bytes!("from_pyarrow.parquet");

pub fn batch(array: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("x", array, true)]).unwrap()
}

pub fn stream(batches: Vec<RecordBatch>) -> Source {
    let schema = batches[0].schema();
    Source::from_reader(Box::new(RecordBatchIterator::new(batches.into_iter().map(Ok), schema))).unwrap()
}

pub fn parquet(batch: &RecordBatch, properties: WriterProperties) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn ipc(batch: &RecordBatch) -> Vec<u8> {
    ipc_with(std::slice::from_ref(batch), false, None)
}

pub fn ipc_with(batches: &[RecordBatch], is_stream: bool, compression: Option<CompressionType>) -> Vec<u8> {
    let (schema, options) =
        (batches[0].schema(), IpcWriteOptions::default().try_with_compression(compression).unwrap());
    if is_stream {
        let mut writer = StreamWriter::try_new_with_options(Vec::new(), &schema, options).unwrap();
        batches.iter().try_for_each(|batch| writer.write(batch)).and_then(|()| writer.into_inner()).unwrap()
    } else {
        let mut writer = FileWriter::try_new_with_options(Vec::new(), &schema, options).unwrap();
        batches.iter().try_for_each(|batch| writer.write(batch)).and_then(|()| writer.into_inner()).unwrap()
    }
}

pub fn with_csv(csv: CsvOptions) -> ReadOptions {
    ReadOptions { csv, ..ReadOptions::default() }
}

pub fn open_with(bytes: &[u8], options: &ReadOptions) -> Result<Source, Error> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Source::open(&[file.path()], options)
}

pub fn open(bytes: &[u8]) -> Result<Source, Error> {
    open_with(bytes, &ReadOptions::default())
}

pub fn read_all(source: Source) -> Result<Table, Error> {
    let schema = source.schema();
    let supported = schema.fields().iter().filter(|field| Kind::of(field).is_some());
    let requests: Vec<_> = supported.map(|field| Request::Feature(field.name().clone())).collect();
    source.read(&requests, &Progress::default())
}

/// The only column of a table.
pub fn read_column(batches: Vec<RecordBatch>) -> Column {
    read_all(stream(batches)).unwrap().columns.remove(0)
}

/// A column's values with `|` between them, and `∅` for missing rows.
pub fn texts(column: &Column) -> String {
    let values = rows_of(&column.to_arrow()).into_iter();
    values
        .map(|value| value.map_or("∅".into(), |value| value.display(column.data_type())))
        .collect::<Vec<_>>()
        .join("|")
}

/// Each column's name, type and values, or else the message of the error.
pub fn shown(source: Result<Source, Error>) -> Result<String, String> {
    let table = source.and_then(read_all).map_err(|error| error.to_string())?;
    let columns = table
        .columns
        .iter()
        .map(|column| format!("{} {} {}", column.name(), column.data_type(), texts(column)));
    Ok(columns.collect::<Vec<_>>().join("; "))
}
