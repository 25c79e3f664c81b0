//! One table from the columns of several files.
//!
//! Columns are matched by name to the first file's, and each takes the narrowest type that holds it in every
//! file. CSV columns get their types only now, from all the files together. Hive partitions then add columns.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use arrowwood_table::{Error, Kind, Printable, TypeConflict, common_type, has_offset, value_type};

use super::fragment::{Format, Fragment};
use crate::csv::Inference;
use crate::decode::names::{Miss, Names, same_name};
use crate::files::hive;

/// The table's columns, and notes on some of them by position.
pub(super) struct Union {
    pub(super) fields: Vec<FieldRef>,
    pub(super) notes: Vec<(usize, String)>,
}

/// Matches each fragment's columns to the first fragment's, and finds types that hold them all.
pub(super) fn union_of(fragments: &mut [Fragment], inference: &Inference) -> Result<Union, Error> {
    let names = Names::of(&fragments[0].schema);
    match_columns(fragments, &names)?;
    let mut fields = common_fields(fragments)?;
    let typed: Vec<_> = fields.iter().map(|field| value_type(field.data_type()).clone()).collect();
    let mut texts: Vec<_> = (fragments.iter_mut())
        .filter_map(
            |Fragment { format, positions, .. }| {
                if let Format::Csv(file) = format { Some((file, &**positions)) } else { None }
            },
        )
        .collect();
    let mut notes = inference.assign_types(&mut texts, &names, &typed);
    if !texts.is_empty() {
        fragments.iter_mut().for_each(|fragment| fragment.schema = fragment.format.schema());
        fields = common_fields(fragments)?;
    }
    for (column, field) in fields.iter().enumerate() {
        if let Some(fragment) = fragments.iter().find(|fragment| fragment.has_lost_order(column)) {
            let note = format!(
                "{:?} is read without its declared order, which {} has not kept; \
                 save it as Arrow IPC, or as a column of text with pyarrow's default options",
                field.name(),
                Printable(&fragment.name)
            );
            notes.push((column, note));
        }
    }
    notes.sort_by_key(|&(column, _)| column);
    fields.extend(partition_fields(fragments, &names, inference)?);
    Ok(Union { fields, notes })
}

fn match_columns(fragments: &mut [Fragment], names: &Names) -> Result<(), Error> {
    let [first, others @ ..] = fragments else { return Ok(()) };
    first.positions = (0..names.len()).collect();
    for fragment in others {
        let own_names = fragment.schema.fields().iter().map(|field| field.name());
        let is_alike = Arc::ptr_eq(&fragment.schema, &first.schema)
            || own_names.eq(first.schema.fields().iter().map(|field| field.name()));
        fragment.positions =
            if is_alike { first.positions.clone() } else { positions(fragment, first, names)?.into() };
    }
    Ok(())
}

/// The position in `fragment` of each of the first fragment's columns, which must be all of its own.
fn positions(fragment: &Fragment, first: &Fragment, names: &Names) -> Result<Vec<usize>, Error> {
    let own = Names::of(&fragment.schema);
    let find = |name: &str, within: (&Names, &Fragment), other: &Fragment| match within.0.find(name) {
        Ok(position) => Ok(position),
        Err(Miss::Absent) => Err(absent(name, within.1, other)),
        Err(shared) => Err(within.0.error(shared, &within.1.name, name)),
    };
    let positions = (0..names.len()).map(|column| find(names.get(column), (&own, fragment), first));
    let positions = positions.collect::<Result<Vec<_>, _>>()?;
    for position in 0..own.len() {
        if positions[find(own.get(position), (names, first), fragment)?] != position {
            return Err(absent(own.get(position), first, fragment));
        }
    }
    // Two names that differ only in case may have found one column.
    match (0..names.len()).find(|&column| names.find(own.get(positions[column])).ok() != Some(column)) {
        Some(column) => Err(absent(names.get(column), fragment, first)),
        None => Ok(positions),
    }
}

fn absent(column: &str, from: &Fragment, other: &Fragment) -> Error {
    Error::AbsentColumn { file: from.name.clone(), column: column.to_owned(), other: other.name.clone() }
}

fn common_fields(fragments: &[Fragment]) -> Result<Vec<FieldRef>, Error> {
    let mut unlike: Vec<_> = fragments.iter().collect();
    unlike.dedup_by(|a, b| Arc::ptr_eq(&a.schema, &b.schema));
    (0..fragments[0].positions.len()).map(|column| common_field(&unlike, column)).collect()
}

/// The field that holds one of the table's columns in all of some fragments, of which there is at least one.
pub(super) fn common_field(fragments: &[&Fragment], column: usize) -> Result<FieldRef, Error> {
    let field_of = |fragment: &Fragment| fragment.schema.fields()[fragment.positions[column]].clone();
    let name = field_of(fragments[0]).name().clone();
    // The fragment that last had a say in the type.
    let (mut common, mut witness) = (field_of(fragments[0]), fragments[0]);
    for &fragment in &fragments[1..] {
        let field = field_of(fragment);
        let [is_ordinal, was_ordinal] = [&field, &common].map(|field| Kind::of(field) == Some(Kind::Ordinal));
        let (own, so_far) = (value_type(field.data_type()), value_type(common.data_type()));
        // A column that is supported nowhere can only be left out.
        if own.is_null()
            || own == so_far && is_ordinal == was_ordinal
            || (Kind::of(&field), Kind::of(&common)) == (None, None)
        {
            continue;
        }
        let is_plain =
            !is_ordinal && !was_ordinal || fragments.iter().any(|fragment| fragment.has_lost_order(column));
        common = match common_type(own, so_far) {
            _ if so_far.is_null() => Arc::new(field.as_ref().clone().with_name(&name)),
            Some(wider) if is_plain => Arc::new(Field::new(&name, wider, true)),
            _ => {
                let sides = [witness, fragment]
                    .map(|fragment| (fragment.name.clone(), describe(&field_of(fragment))));
                return Err(Error::TypesDiffer(Box::new(TypeConflict { column: name, sides })));
            }
        };
        witness = fragment;
    }
    Ok(common)
}

fn describe(field: &Field) -> String {
    let order = if Kind::of(field) == Some(Kind::Ordinal) { " in a declared order" } else { "" };
    format!("{}{order}", value_type(field.data_type()))
}

/// Adds the columns that only the names of folders hold.
fn partition_fields(
    fragments: &mut [Fragment],
    names: &Names,
    inference: &Inference,
) -> Result<Vec<FieldRef>, Error> {
    let mut fields: Vec<Field> = Vec::new();
    for holder in 0..fragments.len() {
        for (name, _) in fragments[holder].partitions.clone() {
            if names.find(&name).is_ok()
                || fields.iter().any(|field| *field.name() == name || same_name(field.name(), &name))
            {
                continue;
            }
            let texts = fragments.iter().map(|fragment| {
                let found =
                    fragment.partitions.iter().find(|(other, _)| *other == name || same_name(other, &name));
                found
                    .map(|(_, text)| text.as_deref())
                    .ok_or_else(|| absent(&name, fragment, &fragments[holder]))
            });
            let expected = inference.expected(&Names::new([&name]))[0];
            let texts = texts.collect::<Result<Vec<_>, _>>()?;
            let expected = expected.map(|expected| match value_type(&expected.data_type) {
                // As in CSV, only the text says whether it is an instant.
                DataType::Timestamp(unit, zone) => {
                    let is_zoned = texts.iter().flatten().all(|text| has_offset(text));
                    DataType::Timestamp(*unit, is_zoned.then(|| zone.clone().unwrap_or("UTC".into())))
                }
                other => other.clone(),
            });
            let values = hive::column(&texts, expected.as_ref())?;
            fragments
                .iter_mut()
                .enumerate()
                .for_each(|(index, fragment)| fragment.constants.push(values.slice(index, 1)));
            fields.push(Field::new(name, values.data_type().clone(), true));
        }
    }
    Ok(fields.into_iter().map(Arc::new).collect())
}
