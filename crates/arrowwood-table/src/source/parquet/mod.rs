//! Parquet files.

mod chunk;
mod data_page;
mod file_range;
mod pages;
mod plain;
mod waves;

use std::fs::File;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetStatisticsPolicy};
use rayon::prelude::*;

use self::chunk::Chunk;
use self::file_range::FileRange;
use self::waves::ParquetWaves;
use super::guard::guard;
use super::{PIECE_ROWS, Selected};
use crate::{Error, Piece, Place};

pub(super) struct ParquetFile {
    name: String,
    file: Arc<File>,
    bytes: u64,
    metadata: Arc<ParquetMetaData>,
    schema: SchemaRef,
    /// The first leaf column of each field.
    leaves: Vec<usize>,
    rows: u64,
    /// What the Arrow reader needs, made only if it is used.
    arrow_metadata: OnceLock<Result<ArrowReaderMetadata, String>>,
}

impl ParquetFile {
    pub(super) fn open(file: File, name: &str) -> Result<Self, Error> {
        let bytes = file.metadata().map_err(|cause| Error::Io { file: name.to_owned(), cause })?.len();
        guard(|| Self::load(Arc::new(file), bytes, name)).map_err(|cause| damaged(Place::file(name), cause))
    }

    fn load(file: Arc<File>, bytes: u64, name: &str) -> Result<Self, ParquetError> {
        let options = ArrowReaderOptions::new()
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
        let loaded = ArrowReaderMetadata::load(&FileRange::new(file.clone(), bytes), options)?;
        let metadata = loaded.metadata().clone();

        let descriptor = loaded.parquet_schema();
        let mut leaves = vec![0; descriptor.root_schema().get_fields().len()];
        (0..descriptor.num_columns())
            .rev()
            .for_each(|leaf| leaves[descriptor.get_column_root_idx(leaf)] = leaf);
        if leaves.len() != loaded.schema().fields().len() {
            return Err(ParquetError::General("a group of columns is empty".to_owned()));
        }
        let writer = metadata.file_metadata().created_by().unwrap_or_default();
        let fields = loaded.schema().fields().iter().zip(&leaves).map(|(field, &leaf)| {
            match readable_type(field, descriptor.column(leaf).physical_type(), writer) {
                Some(data_type) => Arc::new(Field::new(field.name(), data_type, field.is_nullable())),
                None => field.clone(),
            }
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));

        let mut counts = metadata.row_groups().iter().map(|group| u64::try_from(group.num_rows()).ok());
        let rows = counts.try_fold(0_u64, |sum, rows| sum.checked_add(rows?));
        // Some writers leave the file's own count at zero.
        let rows = rows.filter(|&rows| [0, rows].contains(&(metadata.file_metadata().num_rows() as u64)));
        let rows = rows.ok_or_else(|| ParquetError::General("its row counts disagree".to_owned()))?;
        Ok(Self {
            name: name.to_owned(),
            file,
            bytes,
            metadata,
            schema,
            leaves,
            rows,
            arrow_metadata: OnceLock::new(),
        })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub(super) fn rows(&self) -> u64 {
        self.rows
    }

    /// Decodes a whole column, with its row groups in parallel.
    pub(super) fn read_column(&self, column: &Selected) -> Result<Vec<Piece>, Error> {
        let read = |group| {
            let mut chunk = Chunk::open(self, group, column.position, PIECE_ROWS)?;
            std::iter::from_fn(|| chunk.next_piece(self).transpose()).collect::<Result<Vec<_>, _>>()
        };
        let groups = (0..self.metadata.num_row_groups()).into_par_iter().map(|group| guard(|| read(group)));
        let groups: Result<Vec<_>, _> = groups.collect::<Vec<_>>().into_iter().collect();
        Ok(groups.map_err(|cause| self.damaged(column, cause))?.into_iter().flatten().collect())
    }

    pub(super) fn into_waves(self, columns: &[Selected], block_rows: usize) -> ParquetWaves {
        ParquetWaves::new(self, columns, block_rows)
    }

    fn damaged(&self, column: &Selected, cause: String) -> Error {
        damaged(Place::column(&self.name, column.field.name()), cause)
    }

    /// Has the Arrow reader give plain values, since it panics if a dictionary outgrows its keys.
    fn arrow_metadata(&self) -> Result<ArrowReaderMetadata, ParquetError> {
        let load = || {
            let fields = self.schema.fields().iter().map(|field| match field.data_type() {
                DataType::Dictionary(_, values) => {
                    Arc::new(field.as_ref().clone().with_data_type(*values.clone()))
                }
                _ => field.clone(),
            });
            let options =
                ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
            ArrowReaderMetadata::try_new(self.metadata.clone(), options).map_err(|error| error.to_string())
        };
        self.arrow_metadata.get_or_init(load).clone().map_err(ParquetError::General)
    }
}

/// The type to read a field as, where the one that the file suggests would mislead.
fn readable_type(field: &Field, physical_type: PhysicalType, writer: &str) -> Option<DataType> {
    match (field.data_type(), physical_type) {
        // Nanoseconds would wrap around outside the years 1677 to 2262.
        (DataType::Timestamp(TimeUnit::Nanosecond, zone), PhysicalType::INT96) => {
            Some(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))
        }
        // Writers keep the declared order only of dictionaries of strings, and parquet-rs not even that.
        (DataType::Dictionary(_, values), other)
            if other != PhysicalType::BYTE_ARRAY || writer.starts_with("parquet-rs") =>
        {
            Some(*values.clone())
        }
        _ => None,
    }
}

fn damaged(place: Place, cause: String) -> Error {
    Error::Damaged { place, format: "Parquet", cause: cause.trim_start_matches("Parquet error: ").to_owned() }
}
