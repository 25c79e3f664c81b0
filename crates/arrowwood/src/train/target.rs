//! Whether a target is classes or a number.

use arrow::datatypes::DataType;
use arrowwood_table::{Column, Kind, Value, is_numeric};
use arrowwood_train::{Labels, Numbers};
use strum::{Display, EnumString, VariantNames};

use crate::Error;

/// Up to this many different whole numbers could as well be classes as quantities.
const MAX_AMBIGUOUS_VALUES: usize = 32;

/// What a tree predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Task {
    /// One of the target's values.
    Classification,
    /// A number.
    Regression,
}

/// The target in the form that its task needs, which is guessed if it is not given.
pub(crate) fn labels(target: Column, task: Option<Task>, weights: Option<&Numbers>) -> Result<Labels, Error> {
    let task = task.map_or_else(|| guess(&target, weights), Ok)?;
    Ok(match suits(task, target.name(), target.data_type())? {
        Task::Classification => Labels::Classes(target.into_levels()),
        Task::Regression => Labels::Numbers(Numbers {
            name: target.name().to_owned(),
            values: target.numbers().unwrap_or_default(),
        }),
    })
}

/// The task, if a target of this type can serve it. One that has no values at all is taken for classes.
pub(crate) fn suits(task: Task, target: &str, data_type: &DataType) -> Result<Task, Error> {
    if task == Task::Classification || data_type.is_null() {
        Ok(Task::Classification)
    } else if is_numeric(data_type) {
        Ok(Task::Regression)
    } else {
        Err(Error::TemporalTarget { target: target.to_owned(), data_type: data_type.clone() })
    }
}

/// The task that a target's values imply, among the rows that have any weight.
pub(super) fn guess(target: &Column, weights: Option<&Numbers>) -> Result<Task, Error> {
    if target.kind() != Kind::Ordered {
        return Ok(Task::Classification);
    }
    let Some(values) = few_values(target, weights) else { return Ok(Task::Regression) };
    let numbers = || values.iter().filter_map(Value::to_f64);
    match values.len() {
        // Regression refuses an infinite target, and says in which row.
        2 if numbers().all(f64::is_finite) => Ok(Task::Classification),
        distinct @ 3..
            if target.data_type().is_numeric() && numbers().all(|number| number.fract() == 0.0) =>
        {
            Err(Error::AmbiguousTask { target: target.name().to_owned(), distinct })
        }
        _ => Ok(Task::Regression),
    }
}

/// The different values of the rows that have any weight, unless they are too many to be ambiguous.
fn few_values(target: &Column, weights: Option<&Numbers>) -> Option<Vec<Value>> {
    let (codes, known) = (target.codes(), target.cardinality());
    let mut is_held = vec![false; known];
    let mut held = Vec::new();
    for row in (0..target.len()).filter(|&row| weights.is_none_or(|weights| weights.values[row] != 0.0)) {
        let code = codes.get(row) as usize;
        if code < known && !std::mem::replace(&mut is_held[code], true) {
            held.push(code);
            if held.len() > MAX_AMBIGUOUS_VALUES {
                return None;
            } else if held.len() == known {
                break;
            }
        }
    }
    match target.levels() {
        Some(levels) => Some(held.into_iter().filter_map(|code| Value::at(levels, code)).collect()),
        // A few bins may yet hold many values.
        None => few_values(&target.clone().into_levels(), weights),
    }
}
