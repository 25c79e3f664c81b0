//! The Arrow types of a file's columns, by Parquet's logical types and by what its writer stored beside them.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Schema, TimeUnit};
use arrow::ipc::root_as_message;
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Encoding, LogicalType, Type as PhysicalType};
use parquet::errors::Result;
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData};
use parquet::schema::types::{Type, TypePtr};

use super::column_chunk::invalid;
use crate::decode::extension::{ENUM, UUID, is_plain, marked};
use crate::ipc::CONTINUATION;
use crate::ipc::int128::read_schema;

/// Arrow can't parse the schema that it stores beside Parquet's when it is nested more deeply than this.
const MAX_STORED_SCHEMA_DEPTH: usize = 58;
/// The writers whose dictionary page is the declared dictionary. Others make their own, in order of appearance.
const ORDERLY_WRITERS: [&str; 2] = ["parquet-cpp", "Polars"];

/// A file's types.
pub(super) struct Types {
    /// The schema as we read it.
    pub(super) nested: Schema,
    /// The same as the Arrow reader is to give it.
    pub(super) plain: Schema,
    /// The first leaf of each flat column.
    pub(super) leaves: Vec<usize>,
    /// Each flat column that declares an order, and whether the file has kept it.
    pub(super) orders: Vec<(usize, bool)>,
}

impl Types {
    pub(super) fn of(metadata: &ParquetMetaData, depth: usize) -> Result<Self> {
        let file = metadata.file_metadata();
        let stored = file.key_value_metadata().filter(|_| depth <= MAX_STORED_SCHEMA_DEPTH);
        let suggested = parquet_to_arrow_schema(file.schema_descr(), stored).or_else(|refusal| {
            parquet_to_arrow_schema(file.schema_descr(), Some(&vec![without_int128(file).ok_or(refusal)?]))
        })?;
        // GeoParquet 1 has no logical type, and lists its columns here.
        let geo: serde_json::Value =
            entry(file, "geo").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let locate = |field: &FieldRef| match geo["columns"].get(field.name()) {
            Some(_) => Arc::new(marked(field, "parquet.geometry")),
            None => field.clone(),
        };
        let fields: Vec<_> = suggested.fields().iter().map(locate).collect();
        let mut walk = Walk { metadata, leaves: Vec::new(), orders: Vec::new(), next_leaf: 0 };
        let (nested, plain) = walk.fields(&fields, file.schema().get_fields())?;
        let Walk { leaves, orders, .. } = walk;
        Ok(Self { nested: Schema::new(nested), plain: Schema::new(plain), leaves, orders })
    }
}

/// What decides a file's Arrow types, besides its Parquet schema and [`keeps_order`].
pub(super) fn hints(file: &FileMetaData) -> [Option<&str>; 2] {
    [file.created_by(), entry(file, ARROW_SCHEMA_META_KEY)]
}

/// Whether the dictionaries that we read of a leaf are in the order that it declares.
pub(super) fn keeps_order(metadata: &ParquetMetaData, leaf: usize) -> bool {
    let file = metadata.file_metadata();
    let (writer, column) = (file.created_by().unwrap_or_default(), file.schema_descr().column(leaf));
    let is_coded = |encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
    let mut groups = metadata.row_groups().iter().filter(|group| group.num_rows() > 0);
    // Writers keep only dictionaries of strings, and the Arrow reader, which takes nested columns, keeps none.
    ORDERLY_WRITERS.iter().any(|known| writer.starts_with(known))
        && column.physical_type() == PhysicalType::BYTE_ARRAY
        && column.max_def_level() <= 1
        && groups.all(|group| group.column(leaf).encodings().any(is_coded))
}

fn entry<'a>(file: &'a FileMetaData, key: &str) -> Option<&'a str> {
    file.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref()
}

/// The stored schema, in a form that Arrow can parse.
fn without_int128(file: &FileMetaData) -> Option<KeyValue> {
    let bytes = BASE64_STANDARD.decode(entry(file, ARROW_SCHEMA_META_KEY)?).ok()?;
    let message = if bytes.starts_with(CONTINUATION) { bytes.get(2 * CONTINUATION.len()..)? } else { &bytes };
    let stored = root_as_message(message).ok()?.header_as_schema()?;
    let schema = read_schema(stored, |bytes| root_as_message(bytes).ok()?.header_as_schema()).ok()?;
    Some(KeyValue::new(ARROW_SCHEMA_META_KEY.to_owned(), encode_arrow_schema(&schema)))
}

/// The extension type for a logical type that Arrow reads as mere bytes, or as a struct of them.
fn extension(node: &Type) -> Option<&'static str> {
    let info = node.get_basic_info();
    Some(match (info.logical_type_ref(), info.converted_type()) {
        (Some(LogicalType::Enum), _) | (None, ConvertedType::ENUM) => ENUM,
        (Some(LogicalType::Uuid), _) => UUID,
        (Some(LogicalType::Bson), _) | (None, ConvertedType::BSON) => "parquet.bson",
        (Some(LogicalType::Variant(_)), _) => "parquet.variant",
        (Some(LogicalType::Geometry(_)), _) => "parquet.geometry",
        (Some(LogicalType::Geography(_)), _) => "parquet.geography",
        (Some(LogicalType::File), _) => "parquet.file",
        (Some(LogicalType::_Unknown { .. }), _) => "parquet.unrecognised",
        _ => return None,
    })
}

/// Goes through Arrow's fields beside Parquet's, in the order of a flat schema.
struct Walk<'a> {
    metadata: &'a ParquetMetaData,
    leaves: Vec<usize>,
    orders: Vec<(usize, bool)>,
    next_leaf: usize,
}

impl Walk<'_> {
    fn fields(&mut self, fields: &[FieldRef], nodes: &[TypePtr]) -> Result<(Vec<FieldRef>, Vec<FieldRef>)> {
        if fields.len() != nodes.len() {
            return Err(invalid("a group of columns is empty"));
        }
        fields.iter().zip(nodes).map(|(field, node)| self.field(field, node)).collect()
    }

    fn field(&mut self, field: &Field, node: &Type) -> Result<(FieldRef, FieldRef)> {
        // A repeated node is a list, whatever its elements are.
        let name = extension(node).filter(|_| !matches!(field.data_type(), DataType::List(_)));
        let field = name.map_or_else(|| field.clone(), |name| marked(field, name));
        let retyped = |data_type| Arc::new(field.clone().with_data_type(data_type));
        if let DataType::Struct(children) = field.data_type()
            && !children.is_empty()
            && is_plain(&field)
        {
            let (nested, plain) = self.fields(children, node.get_fields())?;
            return Ok((retyped(DataType::Struct(nested.into())), retyped(DataType::Struct(plain.into()))));
        }
        let is_ordered = field.dict_is_ordered() == Some(true) && node.is_primitive();
        let is_kept = is_ordered && keeps_order(self.metadata, self.next_leaf);
        self.orders.extend(is_ordered.then_some((self.leaves.len(), is_kept)));
        self.leaves.push(self.next_leaf);
        self.next_leaf += count_leaves(node);

        let values = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        };
        let plain = retyped(match values {
            // Spark and Hive mean instants. Nanoseconds would wrap around outside the years 1677 to 2262.
            DataType::Timestamp(unit, zone)
                if node.is_primitive() && node.get_physical_type() == PhysicalType::INT96 =>
            {
                DataType::Timestamp(TimeUnit::Microsecond.min(*unit), zone.clone().or(Some("UTC".into())))
            }
            other => other.clone(),
        });
        let is_text = node.is_primitive() && node.get_physical_type() == PhysicalType::BYTE_ARRAY;
        Ok((if is_kept || is_text && !is_ordered { Arc::new(field) } else { plain.clone() }, plain))
    }
}

fn count_leaves(node: &Type) -> usize {
    if node.is_primitive() { 1 } else { node.get_fields().iter().map(|child| count_leaves(child)).sum() }
}
