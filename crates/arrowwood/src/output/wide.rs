//! Parquet with more columns than can be written at once within the memory limit.
//!
//! Small row groups would be no cure, since the footer holds an entry for each column of each. So a row group
//! waits in a temporary file, and is then written a few columns at a time.

use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use arrowwood_io::Spill;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::compute_leaves;
use parquet::basic::Compression;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use zstd::bulk::{Compressor, Decompressor};

/// The columns that are written together, and are spilled as one column group.
const GROUP_COLUMNS: usize = 16;

pub(crate) struct WideWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    /// The columns of each column group.
    schemas: Vec<SchemaRef>,
    /// The open row group, as a compressed Arrow stream for each batch of each column group.
    spill: Option<Spill>,
    /// The bytes of each column group's columns.
    bytes: Vec<usize>,
    longest_stream: usize,
    budget: usize,
}

impl<W: Write + Send> WideWriter<W> {
    /// A row group ends once the columns of any column group take `budget` bytes.
    pub(super) fn new(out: W, schema: &SchemaRef, budget: usize) -> Result<Self> {
        let (file, _) =
            ArrowWriter::try_new(out, Arc::clone(schema), Some(properties()))?.into_serialized_writer()?;
        let schemas: Vec<_> = schema
            .fields()
            .chunks(GROUP_COLUMNS)
            .map(|fields| Arc::new(Schema::new(fields.to_vec())))
            .collect();
        Ok(Self { file, bytes: vec![0; schemas.len()], schemas, spill: None, longest_stream: 0, budget })
    }

    pub(super) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::new(self.schemas.len()).map_err(external)?),
        };
        let mut compressor = Compressor::new(1)?;
        for (column_group, (schema, columns)) in
            self.schemas.iter().zip(batch.columns().chunks(GROUP_COLUMNS)).enumerate()
        {
            let mut writer = StreamWriter::try_new(Vec::new(), schema)?;
            writer.write(&RecordBatch::try_new(Arc::clone(schema), columns.to_vec())?)?;
            let stream = writer.into_inner()?;
            spill.push(column_group, &compressor.compress(&stream)?).map_err(external)?;
            self.longest_stream = self.longest_stream.max(stream.len());
            for column in columns {
                self.bytes[column_group] += column.to_data().get_slice_memory_size()?;
            }
        }
        if self.bytes.iter().any(|&bytes| bytes >= self.budget) { self.end_row_group() } else { Ok(()) }
    }

    fn end_row_group(&mut self) -> Result<()> {
        let Some(spill) = self.spill.take() else { return Ok(()) };
        let (mut group, mut decompressor) = (self.file.next_row_group()?, Decompressor::new()?);
        for (column_group, schema) in self.schemas.iter().enumerate() {
            let own = ArrowWriter::try_new(io::sink(), Arc::clone(schema), Some(properties()))?;
            let mut writers = own.into_serialized_writer()?.1.create_column_writers(0)?;
            for record in spill.records(column_group) {
                let stream = decompressor.decompress(&record.map_err(external)?, self.longest_stream)?;
                for batch in StreamReader::try_new(&stream[..], None)? {
                    // No output column is nested, so each is one leaf.
                    for ((writer, field), column) in
                        writers.iter_mut().zip(schema.fields()).zip(batch?.columns())
                    {
                        compute_leaves(field, column)?.iter().try_for_each(|leaf| writer.write(leaf))?;
                    }
                }
            }
            writers.into_iter().try_for_each(|writer| writer.close()?.append_to_row_group(&mut group))?;
        }
        self.bytes.fill(0);
        group.close().map(drop)
    }

    pub(super) fn close(mut self) -> Result<()> {
        self.end_row_group()?;
        self.file.close().map(drop)
    }
}

/// Statistics and indexes would be held for every page until the end.
fn properties() -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .build()
}

fn external(cause: arrowwood_table::Error) -> ParquetError {
    ParquetError::External(Box::new(cause))
}
