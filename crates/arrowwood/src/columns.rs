//! Finding the columns that options and models name.

use arrow::datatypes::{DataType, Field};
use arrowwood_io::{Expected, Source};
use arrowwood_model::{Model, Target};
use arrowwood_table::{Place, array_of, is_numeric, value_type};
use hashbrown::HashSet;

use crate::Error;

/// The columns that a list names. An entry is a column's or a struct's name, or else several with commas between.
pub(crate) fn resolve_list<'s>(source: &'s Source, list: &[String]) -> Result<Vec<&'s Field>, Error> {
    let mut fields = Vec::new();
    for entry in list {
        match source.resolve_group(entry) {
            Ok(group) => fields.extend(group),
            Err(_) => {
                for name in entry.split(',') {
                    fields.extend(source.resolve_group(name)?);
                }
            }
        }
    }
    Ok(fields)
}

/// Requires a column to hold numbers, or nothing.
pub(crate) fn require_numbers(source: &Source, field: &Field) -> Result<(), Error> {
    let data_type = value_type(field.data_type());
    if is_numeric(data_type) || data_type.is_null() {
        return Ok(());
    }
    let place = Place { file: source.name().to_owned(), column: Some(field.name().clone()), row: None };
    Err(arrowwood_table::Error::NotNumeric { place, data_type: data_type.clone() }.into())
}

/// The columns that a model tests, as they were in training.
pub(crate) fn expected_features(model: &Model) -> impl Iterator<Item = Expected> {
    model.features().iter().map(|feature| Expected {
        levels: feature.levels.clone(),
        ..Expected::new(&feature.name, feature.data_type.clone())
    })
}

/// A model's target, as it was in training.
pub(crate) fn expected_target(target: &Target) -> Expected {
    match target.is_classes() {
        true => Expected {
            levels: array_of(&target.classes, &target.data_type).ok(),
            ..Expected::new(&target.name, target.data_type.clone())
        },
        false => Expected::new(&target.name, DataType::Float64),
    }
}

/// A column that a model needs, by the name that it had in training.
pub(crate) fn needed<'s>(source: &'s Source, name: &str) -> Result<&'s Field, Error> {
    source.resolve(name).map_err(|cause| Error::NeededColumn { cause: Box::new(cause) })
}

/// Several such columns. One column never stands for two whose names differ only in case.
pub(crate) fn all_needed<'s>(
    source: &'s Source,
    names: impl Iterator<Item = &'s str> + Clone,
) -> Result<Vec<&'s Field>, Error> {
    let mut taken: HashSet<_> = names.clone().collect();
    let find = |name| {
        let field = needed(source, name)?;
        if field.name() == name || taken.insert(field.name()) {
            return Ok(field);
        }
        let (file, column) = (source.name().to_owned(), name.to_owned());
        Err(Error::NeededColumn {
            cause: Box::new(arrowwood_table::Error::UnknownColumn { file, column, nearest: None }),
        })
    };
    names.map(find).collect()
}
