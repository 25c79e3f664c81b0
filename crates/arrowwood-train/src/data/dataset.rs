//! What a tree is trained on, and which of its rows count.

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use arrowwood_table::{Column, Value};
use serde::{Deserialize, Serialize};

use super::Pick;
use crate::error::{Error, MAX_CLASSES};
use crate::options::ClassWeight;
use crate::settings::Settings;

/// The classes to name when a class weight names none of them.
const EXAMPLE_CLASSES: usize = 10;

/// A numeric column, with NaN for missing rows.
#[derive(Clone, Debug)]
pub struct Numbers {
    /// The column's name.
    pub name: String,
    /// One value a row.
    pub values: Vec<f64>,
}

/// The column to predict.
#[derive(Clone, Debug)]
pub enum Labels {
    /// Classes: the column's levels.
    Classes(Column),
    /// A number.
    Numbers(Numbers),
}

/// The columns to train on, all of one length.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The columns to split on. Their codes are reordered in place, unless a clone shares them.
    pub features: Vec<Column>,
    /// The column to predict. Rows where it is missing are left out.
    pub labels: Labels,
    /// Each row's weight. Rows of weight 0 are left out.
    pub weights: Option<Numbers>,
    /// Rows to leave out.
    pub held_out: Option<BooleanBuffer>,
}

/// A [`ClassWeight`] whose labels have been looked up.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum ClassFactors {
    Balanced,
    /// A factor for each code.
    Given(Vec<f64>),
}

/// A change to every value of a numeric target, by where it lies against a range.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Recoding {
    /// The nearest value within the range.
    Within([f64; 2]),
    /// 1 outside the range, and 0 inside.
    Outside([f64; 2]),
}

/// Refuses an infinite target, where so many rows come before these.
#[inline]
pub fn check_targets(column: &str, values: &[f64], rows_before: usize) -> Result<(), Error> {
    match values.iter().position(|value| value.is_infinite()) {
        Some(row) => Err(Error::InfiniteTarget { column: column.to_owned(), row: rows_before + row + 1 }),
        None => Ok(()),
    }
}

/// Refuses a weight that is missing, negative or infinite, where so many rows come before these.
#[inline]
pub fn check_weights(column: &str, weights: &[f64], rows_before: usize) -> Result<(), Error> {
    let Some(row) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) else {
        return Ok(());
    };
    let value = if weights[row].is_nan() { "missing".to_owned() } else { weights[row].to_string() };
    Err(Error::BadWeight { column: column.to_owned(), row: rows_before + row + 1, value })
}

/// Refuses a frequency that is not a whole number from 0 up, where so many rows come before these.
#[inline]
pub fn check_frequencies(column: &str, frequencies: &[f64], rows_before: usize) -> Result<(), Error> {
    let is_count = |&frequency: &f64| frequency as u64 as f64 == frequency;
    let Some(row) = frequencies.iter().position(|frequency| !is_count(frequency)) else { return Ok(()) };
    let value = if frequencies[row].is_nan() { "missing".to_owned() } else { frequencies[row].to_string() };
    Err(Error::BadFrequency { column: column.to_owned(), row: rows_before + row + 1, value })
}

pub(crate) fn check_length(column: &str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected {
        Ok(())
    } else {
        Err(Error::UnevenColumns { column: column.to_owned(), found, expected })
    }
}

pub(crate) fn check_classes(target: &str, classes: usize) -> Result<(), Error> {
    if classes <= MAX_CLASSES {
        Ok(())
    } else {
        Err(Error::TooManyClasses { target: target.to_owned(), classes })
    }
}

impl Labels {
    /// Refuses an infinite number, and gives each class a code.
    pub(crate) fn validated(self) -> Result<Self, Error> {
        match self {
            Self::Classes(column) => Ok(Self::Classes(column.into_levels())),
            Self::Numbers(ref numbers) => check_targets(&numbers.name, &numbers.values, 0).map(|()| self),
        }
    }

    pub(crate) fn is_classes(&self) -> bool {
        matches!(self, Self::Classes(_))
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Classes(column) => column.name(),
            Self::Numbers(numbers) => &numbers.name,
        }
    }

    pub(crate) fn data_type(&self) -> &DataType {
        match self {
            Self::Classes(column) => column.data_type(),
            Self::Numbers(_) => &DataType::Float64,
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Classes(column) => column.len(),
            Self::Numbers(numbers) => numbers.values.len(),
        }
    }

    /// A row's class code, or 0 if the target is a number.
    #[inline]
    pub(crate) fn class(&self, row: usize) -> usize {
        match self {
            Self::Classes(column) => column.codes().get(row) as usize,
            Self::Numbers(_) => 0,
        }
    }

    pub(crate) fn recode(&mut self, recoding: Recoding) {
        let Self::Numbers(Numbers { values, .. }) = self else { return };
        for value in values.iter_mut().filter(|value| !value.is_nan()) {
            *value = match recoding {
                Recoding::Within([low, high]) => value.clamp(low, high),
                Recoding::Outside([low, high]) => f64::from(!(low..=high).contains(value)),
            };
        }
    }

    /// The value of each class code.
    pub(crate) fn classes(&self) -> Vec<Value> {
        match self {
            Self::Classes(column) => column
                .levels()
                .iter()
                .flat_map(|levels| (0..levels.len()).filter_map(|code| Value::at(levels, code)))
                .collect(),
            Self::Numbers(_) => Vec::new(),
        }
    }

    /// The rows that have a target, unless all do.
    pub(crate) fn labelled(&self) -> Option<BooleanBuffer> {
        match self {
            Self::Classes(column) => column.known_rows(),
            Self::Numbers(Numbers { values, .. }) => where_not_all(values, |value| !value.is_nan()),
        }
    }

    pub(crate) fn factors(&self, settings: &Settings) -> Result<Option<ClassFactors>, Error> {
        let given = match &settings.class_weight {
            Some(ClassWeight::Given(given)) => given,
            Some(ClassWeight::Balanced) => return Ok(Some(ClassFactors::Balanced)),
            None => return Ok(None),
        };
        let classes = self.classes();
        let mut factors = vec![1.0; classes.len()];
        for (label, factor) in given {
            let value = Value::parse(label, self.data_type());
            let is_named = |class: &Value| {
                value.as_ref().and_then(|value| value.compare(class)).is_some_and(|order| order.is_eq())
            };
            let class = classes.iter().position(is_named).ok_or_else(|| Error::UnknownClass {
                label: label.clone(),
                target: self.name().to_owned(),
                examples: classes
                    .iter()
                    .take(EXAMPLE_CLASSES)
                    .map(|class| class.display(self.data_type()))
                    .collect(),
            })?;
            factors[class] = *factor;
        }
        Ok(Some(ClassFactors::Given(factors)))
    }
}

impl Dataset {
    /// Refuses uneven columns, infinite targets, and weights that are not weights.
    pub fn validated(mut self) -> Result<Self, Error> {
        let expected = self.labels.len();
        let mut lengths = (self.features.iter().map(|feature| (feature.name(), feature.len())))
            .chain(self.weights.iter().map(|weights| (weights.name.as_str(), weights.values.len())))
            .chain(self.held_out.iter().map(|rows| ("held_out", rows.len())));
        lengths.try_for_each(|(column, found)| check_length(column, found, expected))?;
        self.labels = self.labels.validated()?;
        self.weights.iter().try_for_each(|Numbers { name, values }| check_weights(name, values, 0))?;
        Ok(self)
    }

    /// Leaves out some more rows, or copies of rows, where so many of the table's come before these.
    pub(crate) fn leave_out(&mut self, pick: &Pick, first_row: u64) {
        let rows = self.labels.len();
        match self.weights.as_mut().filter(|_| pick.divides_rows()) {
            Some(Numbers { values, .. }) => {
                let picked = pick.weights(first_row, rows, Some(values));
                values.iter_mut().zip(picked).for_each(|(frequency, picked)| *frequency -= picked);
            }
            None => self.hold_out(&pick.among(first_row, rows)),
        }
    }

    /// Leaves out some more rows.
    pub(crate) fn hold_out(&mut self, rows: &BooleanBuffer) {
        self.held_out = Some(self.held_out.as_ref().map_or_else(|| rows.clone(), |others| others | rows));
    }

    /// The rows that have a target and some weight and are not held out, unless that is all of them.
    pub(crate) fn kept(&self, factors: Option<&ClassFactors>) -> Option<BooleanBuffer> {
        let weighty_classes = match (&self.labels, factors) {
            (Labels::Classes(column), Some(ClassFactors::Given(factors))) if factors.contains(&0.0) => {
                let is_weighty = |row| factors.get(column.codes().get(row) as usize) != Some(&0.0);
                Some(BooleanBuffer::collect_bool(column.len(), is_weighty))
            }
            _ => None,
        };
        let weighty =
            self.weights.as_ref().and_then(|weights| where_not_all(&weights.values, |weight| weight > 0.0));
        let not_held_out = self.held_out.as_ref().map(|rows| !rows);
        [self.labels.labelled(), weighty, weighty_classes, not_held_out]
            .into_iter()
            .flatten()
            .reduce(|a, b| &a & &b)
    }
}

/// The values that pass a test, unless all do.
fn where_not_all(values: &[f64], passes: impl Fn(f64) -> bool) -> Option<BooleanBuffer> {
    let all = values.iter().fold(true, |all, &value| all & passes(value));
    (!all).then(|| BooleanBuffer::collect_bool(values.len(), |row| passes(values[row])))
}
