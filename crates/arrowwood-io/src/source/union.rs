//! One table from the columns of several files.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef};
use arrowwood_table::{Clash, Error, Kind, Printable, common_type, has_offset, value_type};

use super::fragment::{Format, Part};
use crate::csv::Survey;
use crate::decode::names::{Miss, Names, same_name};
use crate::files::hive;

/// The table's columns, and notes on some of them by position.
pub(super) struct Union {
    pub(super) fields: Vec<FieldRef>,
    pub(super) notes: Vec<(usize, String)>,
}

/// Matches each part's columns to the first part's, and finds types that hold them all.
pub(super) fn unite(parts: &mut [Part], survey: &Survey) -> Result<Union, Error> {
    let names = Names::of(&parts[0].schema);
    match_columns(parts, &names)?;
    let mut fields = common_fields(parts)?;
    let typed: Vec<_> = fields.iter().map(|field| value_type(field.data_type()).clone()).collect();
    let mut texts: Vec<_> = (parts.iter_mut())
        .filter_map(
            |Part { format, positions, .. }| {
                if let Format::Csv(file) = format { Some((file, &**positions)) } else { None }
            },
        )
        .collect();
    let mut notes = survey.settle(&mut texts, &names, &typed);
    if !texts.is_empty() {
        parts.iter_mut().for_each(|part| part.schema = part.format.schema());
        fields = common_fields(parts)?;
    }
    for (column, field) in fields.iter().enumerate() {
        if let Some(part) = parts.iter().find(|part| part.has_lost_order(column)) {
            let note = format!(
                "{:?} is read without its declared order, which {} has not kept; \
                 save it as Arrow IPC, or as a column of text with pyarrow's default options",
                field.name(),
                Printable(&part.name)
            );
            notes.push((column, note));
        }
    }
    notes.sort_by_key(|&(column, _)| column);
    fields.extend(partition_fields(parts, &names, survey)?);
    Ok(Union { fields, notes })
}

fn match_columns(parts: &mut [Part], names: &Names) -> Result<(), Error> {
    let [first, others @ ..] = parts else { return Ok(()) };
    first.positions = (0..names.len()).collect();
    for part in others {
        let own_names = part.schema.fields().iter().map(|field| field.name());
        let is_alike = Arc::ptr_eq(&part.schema, &first.schema)
            || own_names.eq(first.schema.fields().iter().map(|field| field.name()));
        part.positions =
            if is_alike { first.positions.clone() } else { positions(part, first, names)?.into() };
    }
    Ok(())
}

/// The position in `part` of each of the first part's columns, which must be all of its own.
fn positions(part: &Part, first: &Part, names: &Names) -> Result<Vec<usize>, Error> {
    let own = Names::of(&part.schema);
    let find = |name: &str, within: (&Names, &Part), other: &Part| match within.0.find(name) {
        Ok(position) => Ok(position),
        Err(Miss::Absent) => Err(absent(name, within.1, other)),
        Err(shared) => Err(within.0.error(shared, &within.1.name, name)),
    };
    let positions = (0..names.len()).map(|column| find(names.get(column), (&own, part), first));
    let positions = positions.collect::<Result<Vec<_>, _>>()?;
    for position in 0..own.len() {
        if positions[find(own.get(position), (names, first), part)?] != position {
            return Err(absent(own.get(position), first, part));
        }
    }
    // Two names that differ only in case may have found one column.
    match (0..names.len()).find(|&column| names.find(own.get(positions[column])).ok() != Some(column)) {
        Some(column) => Err(absent(names.get(column), part, first)),
        None => Ok(positions),
    }
}

fn absent(column: &str, from: &Part, other: &Part) -> Error {
    Error::AbsentColumn { file: from.name.clone(), column: column.to_owned(), other: other.name.clone() }
}

fn common_fields(parts: &[Part]) -> Result<Vec<FieldRef>, Error> {
    let mut unlike: Vec<_> = parts.iter().collect();
    unlike.dedup_by(|a, b| Arc::ptr_eq(&a.schema, &b.schema));
    (0..parts[0].positions.len()).map(|column| common_field(&unlike, column)).collect()
}

/// The field that holds one of the table's columns in all of some parts, of which there is at least one.
pub(super) fn common_field(parts: &[&Part], column: usize) -> Result<FieldRef, Error> {
    let field_of = |part: &Part| part.schema.fields()[part.positions[column]].clone();
    let name = field_of(parts[0]).name().clone();
    // The part that last had a say in the type.
    let (mut common, mut witness) = (field_of(parts[0]), parts[0]);
    for &part in &parts[1..] {
        let field = field_of(part);
        let [is_ordinal, was_ordinal] = [&field, &common].map(|field| Kind::of(field) == Some(Kind::Ordinal));
        let (own, so_far) = (value_type(field.data_type()), value_type(common.data_type()));
        // A column that is supported nowhere can only be left out.
        if own.is_null()
            || own == so_far && is_ordinal == was_ordinal
            || (Kind::of(&field), Kind::of(&common)) == (None, None)
        {
            continue;
        }
        let is_plain = !is_ordinal && !was_ordinal || parts.iter().any(|part| part.has_lost_order(column));
        common = match common_type(own, so_far) {
            _ if so_far.is_null() => Arc::new(field.as_ref().clone().with_name(&name)),
            Some(wider) if is_plain => Arc::new(Field::new(&name, wider, true)),
            _ => {
                let sides = [witness, part].map(|part| (part.name.clone(), describe(&field_of(part))));
                return Err(Error::TypesDiffer(Box::new(Clash { column: name, sides })));
            }
        };
        witness = part;
    }
    Ok(common)
}

fn describe(field: &Field) -> String {
    let order = if Kind::of(field) == Some(Kind::Ordinal) { " in a declared order" } else { "" };
    format!("{}{order}", value_type(field.data_type()))
}

/// Adds the columns that only the names of folders hold.
fn partition_fields(parts: &mut [Part], names: &Names, survey: &Survey) -> Result<Vec<FieldRef>, Error> {
    let mut fields: Vec<Field> = Vec::new();
    for holder in 0..parts.len() {
        for (name, _) in parts[holder].partitions.clone() {
            if names.find(&name).is_ok()
                || fields.iter().any(|field| *field.name() == name || same_name(field.name(), &name))
            {
                continue;
            }
            let texts = parts.iter().map(|part| {
                let found =
                    part.partitions.iter().find(|(other, _)| *other == name || same_name(other, &name));
                found.map(|(_, text)| text.as_deref()).ok_or_else(|| absent(&name, part, &parts[holder]))
            });
            let expected = survey.expected(&Names::new([&name]))[0];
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
            parts
                .iter_mut()
                .enumerate()
                .for_each(|(index, part)| part.constants.push(values.slice(index, 1)));
            fields.push(Field::new(name, values.data_type().clone(), true));
        }
    }
    Ok(fields.into_iter().map(Arc::new).collect())
}
