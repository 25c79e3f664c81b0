//! Counts of classes as JSON.

use arrow::datatypes::{DataType, Field};
use arrowwood_model::Number;
use arrowwood_table::{Kind, Value, value_type};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::snapshot::{Feature, Snapshot};
use super::{ColumnSpec, Counter, TargetSpec};
use crate::Error;
use crate::sketch::WeightSketch;
use crate::table::{Cell, Table, Totals};
use crate::target_stats::{MAX_EXPONENT, TargetStats};

const FORMAT: &str = "arrowwood-counts";
/// Version 1 is the same but for weighted rows, of which it kept too little to score them.
const VERSION: u32 = 2;
/// Sums of the same weights in another order differ by far less than this share.
const ROUNDING: f64 = 1e-6;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    format: String,
    version: u32,
    rows: u64,
    unlabelled_rows: u64,
    weight: Option<String>,
    #[serde(default)]
    is_frequency: bool,
    #[serde(default)]
    weights: SavedWeights,
    #[serde(default, skip_serializing, rename = "has_fractions")]
    _of_version_1: IgnoredAny,
    target: SavedColumn,
    class_weights: Vec<Number>,
    features: Vec<SavedFeature>,
}

/// What [`TargetStats`] keeps of weights that are not frequencies.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedWeights {
    exponent: Option<i32>,
    squares: f64,
    sketch: WeightSketch,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedColumn {
    name: String,
    r#type: String,
    #[serde(with = "SavedKind")]
    kind: Kind,
    values: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind", rename_all = "snake_case")]
enum SavedKind {
    Categorical,
    Ordered,
    Ordinal,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedFeature {
    column: SavedColumn,
    /// A value's position from 1, or 0 for missing; a class's position from 0; and their weight.
    cells: Vec<(u32, u32, Number)>,
    #[serde(default)]
    rows: Vec<Number>,
    squares: Vec<Number>,
}

impl Counter {
    /// The counts of classes as JSON, which depends only on the rows counted.
    pub fn to_json(&self) -> Vec<u8> {
        let Snapshot { classes, features, stats, .. } = self.snapshot();
        let TargetStats {
            rows, unlabelled_rows, class_weights, is_frequency, exponent, squares, sketch, ..
        } = stats;
        let numbers = |amounts: Vec<f64>| amounts.into_iter().map(Number).collect();
        let features = features.into_iter().map(|(column, values, table)| SavedFeature {
            column: SavedColumn::new(&column, &values),
            cells: table
                .cells
                .into_iter()
                .map(|(level, class, weight)| (level, class, Number(weight)))
                .collect(),
            rows: numbers(table.totals.rows),
            squares: numbers(table.totals.squares),
        });

        let saved = Saved {
            format: FORMAT.to_owned(),
            version: VERSION,
            rows,
            unlabelled_rows,
            weight: self.weight.clone(),
            is_frequency,
            weights: SavedWeights { exponent, squares, sketch },
            _of_version_1: IgnoredAny,
            target: SavedColumn::new(&self.target.column, &classes),
            class_weights: numbers(class_weights),
            features: features.collect(),
        };
        serde_json::to_vec(&saved).expect("every key is text")
    }

    /// The inverse of [`Self::to_json`].
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let saved: Saved =
            serde_json::from_slice(json).map_err(|cause| Error::NotCounts { cause: cause.to_string() })?;
        saved.restore().map_err(|cause| Error::NotCounts { cause: cause.to_owned() })
    }
}

impl Saved {
    fn restore(self) -> Result<Counter, &'static str> {
        let SavedWeights { exponent, squares, sketch } = self.weights;
        if self.format != FORMAT || !(1..=VERSION).contains(&self.version) {
            return Err("their format or version is unknown");
        } else if self.version < VERSION && self.weight.is_some() {
            return Err("an earlier release weighted them; count the rows again");
        } else if exponent.is_some_and(|exponent| !(-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent)) {
            return Err("their unit of weight is out of range");
        }
        let (target, classes) = self.target.restore()?;
        let weights: Vec<_> = self.class_weights.iter().map(|weight| weight.0).collect();
        if classes.len() != weights.len() || weights.iter().any(|&weight| weight <= 0.0) {
            return Err("the classes and their weights disagree");
        }
        let restore =
            |feature: SavedFeature| feature.restore(&weights, self.weight.is_some() && !self.is_frequency);
        let features = self.features.into_iter().map(restore).collect::<Result<_, _>>()?;
        let Self { rows, unlabelled_rows, is_frequency, weight, .. } = self;
        let stats = TargetStats {
            rows,
            unlabelled_rows,
            class_weights: weights,
            exponent,
            squares,
            sketch,
            ..TargetStats::new(None, is_frequency)
        };
        let target_spec = TargetSpec { target, is_numeric: false, weight, is_frequency, caps: None };
        Ok(Snapshot { target_spec, classes, stats, features }.into())
    }
}

impl SavedFeature {
    fn restore(self, class_weights: &[f64], is_weighted: bool) -> Result<Feature, &'static str> {
        let (column, values) = self.column.restore()?;
        let cells: Vec<_> =
            self.cells.iter().map(|&(level, class, weight)| (level, class, weight.0)).collect();
        let [rows, squares] =
            [self.rows, self.squares].map(|sums| sums.iter().map(|sum| sum.0).collect::<Vec<_>>());
        let fits = |&(level, class, weight): &Cell| {
            let (level, class) = (level as usize, class as usize);
            let has_square = if is_weighted {
                level < squares.len() && rows.get(level) >= Some(&1.0)
            } else {
                squares.is_empty() && rows.is_empty()
            };
            level <= values.len() && class < class_weights.len() && weight > 0.0 && has_square
        };
        let (total, whole): (f64, f64) = (cells.iter().map(|cell| cell.2).sum(), class_weights.iter().sum());
        if !cells.iter().all(fits) {
            Err("a cell is out of range")
        } else if (total - whole).abs() > ROUNDING * whole {
            Err("a feature's cells don't add up")
        } else {
            Ok((column, values, Table { cells, totals: Totals { rows, squares, ..Totals::default() } }))
        }
    }
}

impl SavedColumn {
    fn new(ColumnSpec { name, data_type, kind }: &ColumnSpec, values: &[Value]) -> Self {
        let values = values.iter().map(|value| value.display(data_type)).collect();
        Self { name: name.clone(), r#type: data_type.to_string(), kind: *kind, values }
    }

    fn restore(self) -> Result<(ColumnSpec, Vec<Value>), &'static str> {
        let is_supported = |data_type: &DataType| {
            data_type == value_type(data_type) && Kind::of(&Field::new("", data_type.clone(), true)).is_some()
        };
        let data_type = self.r#type.parse().ok().filter(is_supported).ok_or("a column's type is unknown")?;
        let values = self.values.iter().map(|text| Value::parse(text, &data_type)).collect::<Option<_>>();
        Ok((
            ColumnSpec { name: self.name, data_type, kind: self.kind },
            values.ok_or("a value is not of its type")?,
        ))
    }
}
