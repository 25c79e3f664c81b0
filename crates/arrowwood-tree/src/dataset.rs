//! What a tree is trained on, and which of its rows count.

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use arrowwood_table::{Column, Value};

use crate::{ClassWeight, Error};

/// The most classes that a tree can be trained on.
pub const MAX_CLASSES: usize = 10_000;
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
pub(crate) enum ClassFactors {
    Balanced,
    /// A factor for each code.
    Given(Vec<f64>),
}

impl Labels {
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
            Self::Classes(column) => column.has_missing().then(|| {
                BooleanBuffer::collect_bool(column.len(), |row| {
                    (column.codes().get(row) as usize) < column.cardinality()
                })
            }),
            Self::Numbers(Numbers { values, .. }) => where_not_all(values, |value| !value.is_nan()),
        }
    }

    /// Refuses more than [`MAX_CLASSES`] among some rows.
    pub(crate) fn check_classes(&self, rows: &BooleanBuffer) -> Result<(), Error> {
        let Self::Classes(column) = self else { return Ok(()) };
        if column.cardinality() <= MAX_CLASSES {
            return Ok(());
        }
        let mut is_held = vec![false; column.cardinality() + 1];
        rows.set_indices().for_each(|row| is_held[column.codes().get(row) as usize] = true);
        match is_held.into_iter().filter(|&is_held| is_held).count() {
            ..=MAX_CLASSES => Ok(()),
            classes => Err(Error::TooManyClasses { target: column.name().to_owned(), classes }),
        }
    }

    pub(crate) fn factors(&self, class_weight: &ClassWeight) -> Result<ClassFactors, Error> {
        let ClassWeight::Given(given) = class_weight else { return Ok(ClassFactors::Balanced) };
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
        Ok(ClassFactors::Given(factors))
    }
}

impl Dataset {
    /// Refuses uneven columns, infinite targets, and weights that are not weights.
    pub fn validated(mut self) -> Result<Self, Error> {
        let expected = self.labels.len();
        let lengths = (self.features.iter().map(|feature| (feature.name(), feature.len())))
            .chain(self.weights.iter().map(|weights| (weights.name.as_str(), weights.values.len())))
            .chain(self.held_out.iter().map(|rows| ("held_out", rows.len())));
        for (column, found) in lengths {
            if found != expected {
                return Err(Error::UnevenColumns { column: column.to_owned(), found, expected });
            }
        }
        if let Labels::Numbers(Numbers { name, values }) = &self.labels
            && let Some(row) = values.iter().position(|value| value.is_infinite())
        {
            return Err(Error::InfiniteTarget { column: name.clone(), row: row + 1 });
        }
        if let Some(Numbers { name, values }) = &self.weights
            && let Some(row) = values.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight))
        {
            let value = if values[row].is_nan() { "missing".to_owned() } else { values[row].to_string() };
            return Err(Error::BadWeight { column: name.clone(), row: row + 1, value });
        }
        if let Labels::Classes(column) = self.labels {
            self.labels = Labels::Classes(column.into_levels());
        }
        Ok(self)
    }

    /// The same, less some more rows.
    pub(crate) fn without(&self, rows: &BooleanBuffer) -> Self {
        Self {
            held_out: Some(self.held_out.as_ref().map_or_else(|| rows.clone(), |others| others | rows)),
            ..self.clone()
        }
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
