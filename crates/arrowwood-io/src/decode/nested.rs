//! The fields of structs as columns of their own, with dotted names.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::nullif;
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrowwood_table::{Error, limits};

use super::extension::{Decoder, is_plain, meaning};

/// A schema with no structs, and where each of its columns is in the nested schema that it came from.
#[derive(Clone)]
pub(crate) struct FlatSchema {
    pub(crate) schema: SchemaRef,
    /// Each column's position among the top-level fields, and then within each struct.
    pub(crate) paths: Vec<Vec<usize>>,
    decoders: Vec<Option<Decoder>>,
    /// The top-level fields.
    roots: Fields,
}

impl FlatSchema {
    pub(crate) fn new(nested: &Schema, file: &str) -> Result<Self, Error> {
        if !nested.fields().iter().all(|field| nests_within(field.data_type(), limits::NESTING)) {
            return Err(Error::too_deep(file));
        }
        let mut columns = Vec::with_capacity(nested.fields().len());
        for (position, field) in nested.fields().iter().enumerate() {
            flatten(field.clone(), vec![position], &mut columns);
        }
        if columns.len() > limits::COLUMNS {
            return Err(Error::too_many_columns(file));
        }
        let decode = |(field, path): (FieldRef, _)| match is_plain(&field) {
            true => (field, path, None),
            false => {
                let (field, decoder) = meaning(&field);
                (Arc::new(field), path, decoder)
            }
        };
        let (fields, paths, decoders): (Vec<_>, _, _) = columns.into_iter().map(decode).collect();
        Ok(Self { schema: Arc::new(Schema::new(fields)), paths, decoders, roots: nested.fields().clone() })
    }

    /// The names of the structs around a column, and then its own.
    pub(crate) fn names(&self, position: usize) -> Vec<String> {
        let (mut fields, mut names) = (&self.roots, Vec::new());
        for &step in &self.paths[position] {
            names.push(fields[step].name().clone());
            if let DataType::Struct(children) = fields[step].data_type() {
                fields = children;
            }
        }
        names
    }

    /// A column's values, from what is stored of them.
    pub(crate) fn decode(&self, position: usize, stored: ArrayRef) -> Result<ArrayRef, ArrowError> {
        self.decoders[position].map_or_else(|| Ok(stored.clone()), |decoder| decoder.decode(&stored))
    }

    /// Some of the flat columns of a batch, in which `root` finds a top-level field by its position.
    pub(crate) fn select(
        &self,
        batch: &RecordBatch,
        positions: &[usize],
        root: impl Fn(usize) -> usize,
    ) -> Result<RecordBatch, ArrowError> {
        let column = |&position: &usize| {
            let path = &self.paths[position];
            let array = descend(batch.column(root(path[0])), path[1..].iter().copied())?;
            let array = self.decode(position, array)?;
            Ok((Field::new("", array.data_type().clone(), true), array))
        };
        let (fields, arrays): (Vec<_>, _) =
            positions.iter().map(column).collect::<Result<_, ArrowError>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
    }
}

/// A field within structs, which is null wherever any of them is.
pub(crate) fn descend(
    array: &ArrayRef,
    mut path: impl Iterator<Item = usize>,
) -> Result<ArrayRef, ArrowError> {
    path.try_fold(array.clone(), |parent, position| {
        let child = parent.as_struct_opt().and_then(|parent| parent.columns().get(position));
        let child =
            child.ok_or_else(|| ArrowError::SchemaError("a struct is not as its schema says".to_owned()))?;
        let nulls = parent.nulls().filter(|nulls| nulls.null_count() > 0);
        nulls.map_or_else(|| Ok(child.clone()), |nulls| nullif(child, &(!nulls.inner()).into()))
    })
}

fn flatten(field: FieldRef, path: Vec<usize>, columns: &mut Vec<(FieldRef, Vec<usize>)>) {
    match field.data_type() {
        DataType::Struct(children) if !children.is_empty() && is_plain(&field) => {
            for (position, child) in children.iter().enumerate() {
                let child = child.as_ref().clone().with_name(format!("{}.{}", field.name(), child.name()));
                flatten(Arc::new(child.with_nullable(true)), [&path[..], &[position]].concat(), columns);
            }
        }
        _ => columns.push((field, path)),
    }
}

fn nests_within(data_type: &DataType, levels: usize) -> bool {
    use DataType::*;
    let holds = |field: &FieldRef| levels > 0 && nests_within(field.data_type(), levels - 1);
    match data_type {
        Struct(fields) => fields.iter().all(holds),
        Union(fields, _) => fields.iter().all(|(_, field)| holds(field)),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            holds(item)
        }
        // Its entries are a struct, which counts for it.
        Map(entries, _) => nests_within(entries.data_type(), levels),
        _ => true,
    }
}
