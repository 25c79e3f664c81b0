//! Polars' 128-bit integers, which are outside Arrow's format, and for which Arrow refuses a whole schema.
//!
//! A fixed-size binary type has the same buffers, and its table in a schema starts with a width too. So changing
//! two numbers gives a schema with which the other columns can be read.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema};
use arrow::error::ArrowError;
use arrow::ipc::{self, convert::try_fb_to_schema};
use flatbuffers::{ForwardsUOffset, Table, VOffsetT, Vector};

use crate::decode::extension::marked;

type StoredFields<'a> = Option<Vector<'a, ForwardsUOffset<ipc::Field<'a>>>>;

/// Converts a schema that `find` gives from a flatbuffer. Its 128-bit integers get an extension type.
pub(crate) fn read_schema(
    stored: ipc::Schema,
    find: impl Fn(&[u8]) -> Option<ipc::Schema>,
) -> Result<Schema, ArrowError> {
    try_fb_to_schema(stored).or_else(|refusal| {
        let mut bytes = stored._tab.buf().to_vec();
        rewrite(stored.fields(), &mut bytes);
        let schema = try_fb_to_schema(find(&bytes).ok_or(refusal)?)?;
        Ok(Schema::new(mark(schema.fields(), stored.fields())))
    })
}

fn as_int128<'a>(field: &ipc::Field<'a>) -> Option<ipc::Int<'a>> {
    field.type_as_int().filter(|int| int.bitWidth() == 128)
}

fn rewrite(fields: StoredFields, bytes: &mut [u8]) {
    let offset = |table: Table, slot: VOffsetT| table.loc() + usize::from(table.vtable().get(slot));
    for field in fields.into_iter().flatten() {
        if let Some(int) = as_int128(&field) {
            bytes[offset(field._tab, ipc::Field::VT_TYPE_TYPE)] = ipc::Type::FixedSizeBinary.0;
            bytes[offset(int._tab, ipc::Int::VT_BITWIDTH)] = size_of::<i128>() as u8;
        }
        rewrite(field.children(), bytes);
    }
}

fn mark(fields: &[FieldRef], stored: StoredFields) -> Vec<FieldRef> {
    let mark = |(field, stored): (&FieldRef, ipc::Field)| match field.data_type() {
        DataType::Struct(children) => {
            let children = DataType::Struct(mark(children, stored.children()).into());
            Arc::new(field.as_ref().clone().with_data_type(children))
        }
        _ if as_int128(&stored).is_some() => Arc::new(marked(field, "polars.int128")),
        _ => field.clone(),
    };
    fields.iter().zip(stored.into_iter().flatten()).map(mark).collect()
}
