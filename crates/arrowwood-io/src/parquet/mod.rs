//! Parquet files.
//!
//! The [`footer`] locates each column chunk. Common [`pages`] are decoded here, because Arrow's reader would
//! widen their dictionary codes or expand them into values; any other page goes to that reader
//! ([`column_chunk`]).

mod column_chunk;
mod data_page;
mod file_range;
mod footer;
mod pages;
mod plain;
mod prefetch;
mod reader;
mod schema;
mod thrift;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use arrowwood_table::{ColumnSlice, Error, Place};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::errors::ParquetError;
use rayon::prelude::*;

use self::column_chunk::{Bookmark, ColumnChunkReader};
use self::file_range::FileRange;
use self::footer::Footer;
use self::prefetch::Prefetcher;
use self::reader::ParquetReader;
use crate::decode::budget::Budget;
use crate::decode::guard::guard;
use crate::decode::nested::FlatSchema;
use crate::decode::{SLICE_ROWS, Selected};
use crate::storage::object::Object;

#[derive(Clone)]
pub(crate) struct ParquetFile {
    object: Arc<Object>,
    footer: Footer,
    /// The row groups to read.
    groups: Range<usize>,
    /// What the Arrow reader needs, made only if it is used.
    arrow_metadata: Arc<OnceLock<Result<ArrowReaderMetadata, String>>>,
}

impl ParquetFile {
    /// Reads a file's footer, which is quicker if its schema is that of `other`.
    pub(crate) fn open(object: Arc<Object>, other: Option<&Self>) -> Result<Self, Error> {
        let footer = Footer::read(&object, other.map(|other| &other.footer))?;
        Ok(Self {
            object,
            groups: 0..footer.metadata.num_row_groups(),
            footer,
            arrow_metadata: Arc::default(),
        })
    }

    pub(crate) fn schema(&self) -> SchemaRef {
        self.footer.shape.flat.schema.clone()
    }

    pub(crate) fn flat(&self) -> &FlatSchema {
        &self.footer.shape.flat
    }

    /// Whether a column declares an order of its levels, which the file has not kept.
    pub(crate) fn has_lost_order(&self, position: usize) -> bool {
        self.footer.shape.orders.binary_search(&(position, false)).is_ok()
    }

    pub(crate) fn rows(&self) -> u64 {
        self.group_rows().sum()
    }

    pub(crate) fn group_rows(&self) -> impl Iterator<Item = u64> {
        self.footer.metadata.row_groups()[self.groups.clone()].iter().map(|group| group.num_rows() as u64)
    }

    /// The bytes of its pages once they are decompressed, if the footer is to be believed.
    pub(crate) fn page_bytes(&self) -> u64 {
        let chunks =
            self.footer.metadata.row_groups()[self.groups.clone()].iter().flat_map(|group| group.columns());
        chunks.map(|chunk| chunk.uncompressed_size().max(0) as u64).fold(0, u64::saturating_add)
    }

    /// Leaves out all but some of the row groups that were to be read.
    pub(crate) fn narrow(&mut self, kept: Range<usize>) {
        self.groups = self.groups.start + kept.start..self.groups.start + kept.end;
    }

    /// Decodes whole columns, opening the file just once.
    pub(crate) fn read_columns(&self, columns: &[Selected]) -> Result<Vec<Vec<ColumnSlice>>, Error> {
        let bytes = FileRange::of(&self.object).map_err(|cause| self.object.unreadable(cause))?;
        columns.iter().map(|column| self.read_column(&bytes, column)).collect()
    }

    /// Decodes a whole column, with its row groups in parallel.
    fn read_column(&self, bytes: &FileRange, column: &Selected) -> Result<Vec<ColumnSlice>, Error> {
        let read = |group| {
            let mut chunk =
                ColumnChunkReader::open(self, bytes, group, column.position, Bookmark::default())?;
            std::iter::from_fn(|| chunk.next_slice(self, SLICE_ROWS).transpose())
                .collect::<Result<Vec<_>, _>>()
        };
        let groups = self.groups.clone().into_par_iter().map(|group| guard(|| read(group)));
        let groups: Result<Vec<_>, _> = groups.collect::<Vec<_>>().into_iter().collect();
        Ok(groups.map_err(|cause| self.damaged(column, cause))?.into_iter().flatten().collect())
    }

    pub(crate) fn into_reader(
        self,
        columns: &[Selected],
        block_rows: usize,
        budget: Budget,
    ) -> Result<ParquetReader, Error> {
        let prefetcher =
            Prefetcher::new(&self, columns, budget).map_err(|cause| self.object.unreadable(cause))?;
        Ok(ParquetReader::new(self, prefetcher, columns, block_rows, budget))
    }

    fn damaged(&self, column: &Selected, cause: String) -> Error {
        damaged(Place::column(self.object.name(), column.field.name()), cause)
    }

    fn arrow_metadata(&self) -> Result<ArrowReaderMetadata, ParquetError> {
        let load = || {
            let options = ArrowReaderOptions::new().with_schema(self.footer.shape.plain.clone());
            ArrowReaderMetadata::try_new(self.footer.metadata.clone(), options)
                .map_err(|error| error.to_string())
        };
        self.arrow_metadata.get_or_init(load).clone().map_err(ParquetError::General)
    }
}

fn damaged(place: Place, cause: String) -> Error {
    Error::Damaged { place, format: "Parquet", cause: cause.trim_start_matches("Parquet error: ").to_owned() }
}
