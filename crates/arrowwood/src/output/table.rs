//! Record batches as CSV, Parquet or Arrow IPC.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::csv::WriterBuilder;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::writer::FileWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;

use super::formula::Defuser;
use super::wide::WideWriter;
use crate::Error;

/// Parquet holds a row group in memory until it is complete, which would be gigabytes for many columns.
const ROW_GROUP_BYTES: usize = 64 << 20;
/// About what Parquet's writer holds for each column: a dictionary, an open page and a compressor.
const COLUMN_WRITER_BYTES: usize = 256 << 10;
/// The cells that one thread formats at a time.
const CSV_RUN_CELLS: usize = 8192;

/// How a table is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableFormat {
    /// CSV, with an apostrophe before any text that a spreadsheet would run as a formula.
    Csv,
    /// CSV with all text as it is.
    RawCsv,
    /// Parquet, compressed with Snappy.
    Parquet,
    /// The Arrow IPC file format, uncompressed.
    Arrow,
}

impl TableFormat {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Result<Self, Error> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => Ok(Self::Csv),
            Some("parquet" | "pq") => Ok(Self::Parquet),
            Some("arrow" | "feather" | "ipc") => Ok(Self::Arrow),
            _ => Err(Error::UnknownExtension { path: arrowwood_io::shown_path(path).into() }),
        }
    }

    /// Whether the format has no types of its own.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::RawCsv)
    }

    /// The same format, with no text changed.
    pub fn raw(self) -> Self {
        if self == Self::Csv { Self::RawCsv } else { self }
    }
}

/// Writes batches of one schema.
pub(crate) enum TableWriter<W: Write + Send> {
    Csv { out: W, defuser: Option<Defuser> },
    Parquet(Box<ArrowWriter<W>>),
    WideParquet(Box<WideWriter<W>>),
    Arrow(Box<FileWriter<BufWriter<W>>>),
}

impl<W: Write + Send> TableWriter<W> {
    /// It holds about a quarter of the job's memory `limit` at most.
    pub(crate) fn new(mut out: W, schema: &SchemaRef, format: TableFormat, limit: u64) -> io::Result<Self> {
        let budget = usize::try_from(limit / 8).unwrap_or(usize::MAX);
        Ok(match format {
            TableFormat::Csv | TableFormat::RawCsv => {
                let mut defuser = (format == TableFormat::Csv).then(Defuser::default);
                let names = schema.fields().iter().map(|field| field.name());
                let names =
                    names.map(|name| (name, Arc::new(StringArray::from_iter_values([name])) as ArrayRef));
                let header = RecordBatch::try_from_iter(names).map_err(from_arrow)?;
                write_csv(&header, defuser.as_mut(), &mut out)?;
                Self::Csv { out, defuser }
            }
            TableFormat::Parquet if schema.fields().len() * COLUMN_WRITER_BYTES > budget => {
                Self::WideParquet(Box::new(WideWriter::new(out, schema, budget).map_err(from_parquet)?))
            }
            TableFormat::Parquet => {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_max_row_group_bytes(Some(ROW_GROUP_BYTES.min(budget)))
                    .build();
                let writer = ArrowWriter::try_new(out, Arc::clone(schema), Some(properties));
                Self::Parquet(Box::new(writer.map_err(from_parquet)?))
            }
            TableFormat::Arrow => {
                Self::Arrow(Box::new(FileWriter::try_new_buffered(out, schema).map_err(from_arrow)?))
            }
        })
    }

    pub(crate) fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        match self {
            Self::Csv { out, defuser } => write_csv(batch, defuser.as_mut(), out),
            Self::Parquet(writer) => writer.write(batch).map_err(from_parquet),
            Self::WideParquet(writer) => writer.write(batch).map_err(from_parquet),
            Self::Arrow(writer) => writer.write(batch).map_err(from_arrow),
        }
    }

    /// Completes the table, and returns the number of cells that were defused.
    pub(crate) fn finish(self) -> io::Result<usize> {
        match self {
            Self::Csv { mut out, defuser } => {
                out.flush().map(|()| defuser.map_or(0, |defuser| defuser.cells))
            }
            Self::Parquet(writer) => writer.close().map(|_| 0).map_err(from_parquet),
            Self::WideParquet(writer) => writer.close().map(|()| 0).map_err(from_parquet),
            Self::Arrow(mut writer) => writer.finish().map(|()| 0).map_err(from_arrow),
        }
    }
}

/// Formats on all threads. Going through memory also keeps an I/O error whole: Arrow's CSV writer would
/// turn it into text, hiding a closed pipe.
fn write_csv(batch: &RecordBatch, defuser: Option<&mut Defuser>, out: &mut dyn Write) -> io::Result<()> {
    let defused = defuser.map(|defuser| defuser.batch(batch)).transpose().map_err(from_arrow)?;
    let batch = defused.as_ref().unwrap_or(batch);
    let run_rows = CSV_RUN_CELLS.div_ceil(batch.num_columns());
    let format = |start: usize| {
        let mut writer = WriterBuilder::new().with_header(false).build(Vec::new());
        writer.write(&batch.slice(start, run_rows.min(batch.num_rows() - start)))?;
        Ok(writer.into_inner())
    };
    let runs: Result<Vec<_>, _> =
        (0..batch.num_rows()).into_par_iter().step_by(run_rows).map(format).collect();
    runs.map_err(from_arrow)?.iter().try_for_each(|run| out.write_all(run))
}

fn from_arrow(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}

fn from_parquet(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
