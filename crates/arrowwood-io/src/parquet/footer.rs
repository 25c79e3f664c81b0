//! A file's metadata, and the columns that it describes.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use arrowwood_table::{Error, Place, limits};
use parquet::errors::Result;
use parquet::file::metadata::{
    FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::column_chunk::invalid;
use super::schema::{Types, hints, keeps_order};
use super::{damaged, thrift};
use crate::decode::guard::guard;
use crate::decode::nested::FlatSchema;
use crate::storage::object::Object;

const TAIL_BYTES: usize = 8;

#[derive(Clone)]
pub(super) struct Footer {
    pub(super) metadata: Arc<ParquetMetaData>,
    pub(super) shape: Arc<Shape>,
}

/// A file's columns. Files that are alike share one.
pub(super) struct Shape {
    /// The footer up to the end of its schema.
    prefix: Vec<u8>,
    pub(super) flat: FlatSchema,
    /// The first leaf of each flat column.
    pub(super) leaves: Vec<usize>,
    /// Each flat column that declares an order, and whether the file has kept it.
    pub(super) orders: Vec<(usize, bool)>,
    /// The types to ask of the Arrow reader. They are plain, since it panics if a dictionary outgrows its keys.
    pub(super) plain: SchemaRef,
}

impl Footer {
    /// Reads a footer, which is quicker if its schema is that of `other`.
    pub(super) fn read(object: &Object, other: Option<&Self>) -> Result<Self, Error> {
        let fail = |cause: String| damaged(Place::file(object.name()), cause);
        let bytes = guard(|| footer_bytes(object)).map_err(fail)?;
        let other = other.filter(|other| bytes.starts_with(&other.shape.prefix));
        let outline = || {
            let outline =
                thrift::outline(&bytes).ok_or_else(|| fail("its schema is malformed".to_owned()))?;
            // A list or a map takes two groups for its one level.
            if outline.depth > 2 * limits::NESTING {
                Err(Error::too_deep(object.name()))
            } else {
                Ok(outline)
            }
        };
        let known_outline = other.is_none().then(outline).transpose()?;
        let metadata = Arc::new(guard(|| parse(&bytes, other)).map_err(fail)?);
        let file = metadata.file_metadata();

        let is_alike = |Self { metadata: other, shape }: &&Self| {
            hints(other.file_metadata()) == hints(file)
                && shape
                    .orders
                    .iter()
                    .all(|&(at, is_kept)| keeps_order(&metadata, shape.leaves[at]) == is_kept)
        };
        let shape = match other.filter(is_alike) {
            Some(other) => other.shape.clone(),
            None => {
                let outline = known_outline.map_or_else(outline, Ok)?;
                let Types { nested, plain, leaves, orders } =
                    guard(|| Types::of(&metadata, outline.depth)).map_err(fail)?;
                let flat = FlatSchema::new(&nested, object.name())?;
                Arc::new(Shape {
                    prefix: bytes[..outline.bytes].to_vec(),
                    flat,
                    leaves,
                    orders,
                    plain: Arc::new(plain),
                })
            }
        };
        let mut counts = metadata.row_groups().iter().map(|group| u64::try_from(group.num_rows()).ok());
        let rows = counts.try_fold(0_u64, |sum, rows| sum.checked_add(rows?));
        // Some writers leave the file's own count at zero.
        let rows = rows.filter(|&rows| [0, rows].contains(&(file.num_rows() as u64)));
        rows.ok_or_else(|| fail("its row counts disagree".to_owned()))?;
        Ok(Self { metadata, shape })
    }
}

fn footer_bytes(object: &Object) -> Result<Vec<u8>> {
    let before =
        |end: u64, length: usize| end.checked_sub(length as u64).ok_or_else(|| invalid("it is cut short"));
    let end = before(object.len(), TAIL_BYTES)?;
    let tail = FooterTail::try_from(object.read(end, TAIL_BYTES)?.as_slice())?;
    if tail.is_encrypted_footer() {
        return Err(invalid("it is encrypted"));
    }
    Ok(object.read(before(end, tail.metadata_length())?, tail.metadata_length())?)
}

fn parse(bytes: &[u8], alike: Option<&Footer>) -> Result<ParquetMetaData> {
    let mut options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    if let Some(alike) = alike {
        options.set_schema(alike.metadata.file_metadata().schema_descr_ptr());
    }
    let decode = |bytes: &[u8]| ParquetMetaDataReader::decode_metadata_with_options(bytes, Some(&options));
    let has_zero_offset = |metadata: &ParquetMetaData| {
        let mut columns = metadata.row_groups().iter().flat_map(|group| group.columns());
        columns.any(|column| column.dictionary_page_offset() == Some(0))
    };
    match decode(bytes) {
        Ok(metadata) if !has_zero_offset(&metadata) => Ok(metadata),
        first => thrift::essentials(bytes).and_then(|bytes| decode(&bytes).ok()).map_or(first, Ok),
    }
}
