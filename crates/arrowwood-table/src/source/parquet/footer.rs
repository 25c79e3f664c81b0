//! A file's metadata, and the columns that it describes.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, parquet_to_arrow_schema};
use parquet::basic::Type as PhysicalType;
use parquet::errors::Result;
use parquet::file::metadata::{
    FileMetaData, FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};
use parquet::schema::types::{Type, TypePtr};

use super::chunk::invalid;
use super::{damaged, thrift};
use crate::source::guard::guard;
use crate::source::nested::Flat;
use crate::source::object::Object;
use crate::{Error, Place, limits};

const TAIL_BYTES: usize = 8;
/// Arrow can't parse the schema that it stores beside Parquet's when it is nested more deeply than this.
const MAX_STORED_SCHEMA_DEPTH: usize = 58;

#[derive(Clone)]
pub(super) struct Footer {
    pub(super) metadata: Arc<ParquetMetaData>,
    pub(super) shape: Arc<Shape>,
}

/// A file's columns. Files that are alike share one.
pub(super) struct Shape {
    /// The footer up to the end of its schema.
    prefix: Vec<u8>,
    pub(super) flat: Flat,
    /// The first leaf of each flat column.
    pub(super) leaves: Vec<usize>,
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

        let shape = match other.filter(|other| hints(other.metadata.file_metadata()) == hints(file)) {
            Some(other) => other.shape.clone(),
            None => {
                let outline = known_outline.map_or_else(outline, Ok)?;
                let (nested, plain, leaves) = guard(|| schemas(file, outline.depth)).map_err(fail)?;
                let flat = Flat::new(&nested, object.name())?;
                Arc::new(Shape {
                    prefix: bytes[..outline.bytes].to_vec(),
                    flat,
                    leaves,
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

/// What decides a file's Arrow types, besides its Parquet schema.
fn hints(file: &FileMetaData) -> (Option<&str>, Option<&str>) {
    let stored =
        file.key_value_metadata().into_iter().flatten().find(|pair| pair.key == ARROW_SCHEMA_META_KEY);
    (file.created_by(), stored.and_then(|pair| pair.value.as_deref()))
}

/// The file's schema as we read it, the same with no dictionaries, and the first leaf of each flat column.
fn schemas(file: &FileMetaData, depth: usize) -> Result<(Schema, Schema, Vec<usize>)> {
    let stored = file.key_value_metadata().filter(|_| depth <= MAX_STORED_SCHEMA_DEPTH);
    let suggested = parquet_to_arrow_schema(file.schema_descr(), stored)?;
    let mut walk = Walk { writer: file.created_by().unwrap_or_default(), leaves: Vec::new(), next_leaf: 0 };
    let (nested, plain) = walk.fields(suggested.fields(), file.schema().get_fields())?;
    Ok((Schema::new(nested), Schema::new(plain), walk.leaves))
}

/// Goes through Arrow's fields beside Parquet's, in the order of a [`Flat`] schema.
struct Walk<'a> {
    writer: &'a str,
    leaves: Vec<usize>,
    next_leaf: usize,
}

impl Walk<'_> {
    fn fields(&mut self, fields: &[FieldRef], nodes: &[TypePtr]) -> Result<(Vec<FieldRef>, Vec<FieldRef>)> {
        if fields.len() != nodes.len() {
            return Err(invalid("a group of columns is empty"));
        }
        fields.iter().zip(nodes).map(|(field, node)| self.field(field, node)).collect()
    }

    fn field(&mut self, field: &FieldRef, node: &Type) -> Result<(FieldRef, FieldRef)> {
        let retyped = |data_type| Arc::new(field.as_ref().clone().with_data_type(data_type));
        if let DataType::Struct(children) = field.data_type()
            && !children.is_empty()
        {
            let (nested, plain) = self.fields(children, node.get_fields())?;
            return Ok((retyped(DataType::Struct(nested.into())), retyped(DataType::Struct(plain.into()))));
        }
        self.leaves.push(self.next_leaf);
        self.next_leaf += count_leaves(node);
        Ok(match (field.data_type(), node.is_primitive().then(|| node.get_physical_type())) {
            // Nanoseconds would wrap around outside the years 1677 to 2262.
            (DataType::Timestamp(TimeUnit::Nanosecond, zone), Some(PhysicalType::INT96)) => {
                let coarser = retyped(DataType::Timestamp(TimeUnit::Microsecond, zone.clone()));
                (coarser.clone(), coarser)
            }
            (DataType::Dictionary(_, values), physical_type) => {
                let plain = retyped(*values.clone());
                // Writers keep the declared order only of dictionaries of strings, and parquet-rs not even that.
                let keeps_order =
                    physical_type == Some(PhysicalType::BYTE_ARRAY) && !self.writer.starts_with("parquet-rs");
                (if keeps_order { field.clone() } else { plain.clone() }, plain)
            }
            _ => (field.clone(), field.clone()),
        })
    }
}

fn count_leaves(node: &Type) -> usize {
    if node.is_primitive() { 1 } else { node.get_fields().iter().map(|child| count_leaves(child)).sum() }
}
