//! Counting rows as they go by.
//!
//! Each column numbers its values as they first turn up, and a block's dictionary is translated to those
//! levels once. The tables are put in value order only when they are scored, so the order of the blocks
//! leaves no trace in them.

mod dictionary;
mod file;
mod long;
mod snapshot;

use arrow::array::new_empty_array;
use arrow::datatypes::DataType;
use arrowwood_io::IpcArray;
use arrowwood_table::{Block, Column, Kind, Place, Value, limits, value_type};
use arrowwood_train::check_targets;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::dictionary::Dictionary;
use self::dictionary::places;
use self::snapshot::Snapshot;
use crate::histogram::Histogram;
use crate::table::Table;
use crate::target_stats::{SHARE_BITS, TargetStats, unit_exponent};
use crate::targets::{Coded, Targets, check_weighting};
use crate::{Error, Ranking, Scoring};

/// What a cell takes, with the copies that are made to score it.
pub(crate) const CELL_BYTES: usize = 56;

/// A column, and what it is taken for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnSpec {
    /// Its name.
    pub name: String,
    /// The [`value_type`] of its slices.
    #[serde(with = "as_array")]
    pub data_type: DataType,
    /// How its values relate to each other.
    pub kind: Kind,
}

impl ColumnSpec {
    /// A column whose values are of this type, in any layout.
    pub fn new(name: &str, data_type: &DataType, kind: Kind) -> Self {
        Self { name: name.to_owned(), data_type: value_type(data_type).clone(), kind }
    }

    /// A column that is in memory.
    pub fn of(column: &Column) -> Self {
        Self::new(column.name(), column.data_type(), column.kind())
    }
}

/// A type serialises as an empty array of it.
mod as_array {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(data_type: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
        IpcArray(new_empty_array(data_type)).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
        IpcArray::deserialize(deserializer).map(|empty| empty.0.data_type().clone())
    }
}

/// What features are counted against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetSpec {
    /// The target.
    pub target: ColumnSpec,
    /// Whether its values are numbers, rather than classes.
    pub is_numeric: bool,
    /// The column of row weights.
    pub weight: Option<String>,
    /// Whether those are whole numbers that stand for copies of their rows.
    pub is_frequency: bool,
    /// What a numeric target's outliers are capped at, once they have been found.
    pub caps: Option<[f64; 2]>,
}

/// Counts that have outgrown their memory budget.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Overflow {
    /// The column that takes the most.
    pub column: String,
    /// Whether it takes a large part of the whole.
    pub is_to_blame: bool,
    /// The bytes that the counts would take if they went on growing as they have.
    pub bytes: u64,
}

/// Every feature's table, in memory that grows with the distinct values and not with the rows.
///
/// It serialises for another process of the same release. [`Self::to_json`] is for keeping.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Snapshot")]
pub struct Counter {
    target: Dictionary,
    is_numeric: bool,
    weight: Option<String>,
    caps: Option<[f64; 2]>,
    features: Vec<(Dictionary, Histogram)>,
    stats: TargetStats,
}

impl Counter {
    /// Empty tables.
    pub fn new(
        TargetSpec { target, is_numeric, weight, is_frequency, caps }: TargetSpec,
        features: Vec<ColumnSpec>,
    ) -> Self {
        let features =
            features.into_iter().map(|column| (Dictionary::new(column), Histogram::default())).collect();
        let target = Dictionary::new(ColumnSpec { kind: Kind::Categorical, ..target });
        Self { target, is_numeric, weight, caps, features, stats: TargetStats::new(None, is_frequency) }
    }

    /// What the features are counted against.
    pub fn target_spec(&self) -> TargetSpec {
        TargetSpec {
            target: self.target.column.clone(),
            is_numeric: self.is_numeric,
            weight: self.weight.clone(),
            is_frequency: self.stats.is_frequency,
            caps: self.caps,
        }
    }

    /// Says which share of a table it is about to count, so that it can name rows.
    pub(crate) fn begin_share(&mut self, share: usize) {
        self.stats.shares.push((share as u64, 0));
    }

    /// Counts weights in a unit of this exponent from now on, unless its own is larger.
    pub(crate) fn raise_unit(&mut self, exponent: Option<i32>) {
        if let Some(factor) = self.stats.raise_unit(exponent) {
            self.features.iter_mut().for_each(|(_, histogram)| histogram.scale(factor));
        }
    }

    /// The target, and then the features.
    pub fn columns(&self) -> impl Iterator<Item = &ColumnSpec> {
        self.dictionaries().map(|known| &known.column)
    }

    fn dictionaries(&self) -> impl Iterator<Item = &Dictionary> {
        [&self.target].into_iter().chain(self.features.iter().map(|feature| &feature.0))
    }

    /// The columns whose slices it takes: the target, the features and any weight.
    pub fn names(&self) -> Vec<String> {
        self.columns().map(|column| &column.name).chain(&self.weight).cloned().collect()
    }

    /// The column of row weights.
    pub fn weight(&self) -> Option<&str> {
        self.weight.as_deref()
    }

    /// The number of rows counted, and of those left out because they have no target.
    pub fn rows(&self) -> (u64, u64) {
        (self.stats.rows, self.stats.unlabelled_rows)
    }

    /// Counts a block, or else none of it.
    ///
    /// # Panics
    /// Unless the block starts with a slice for each of [`Self::names`].
    pub fn update(&mut self, block: &Block) -> Result<(), Error> {
        self.update_and(block, |_| {})
    }

    /// Counts a block, and shows its targets to `visit`.
    pub(crate) fn update_and(&mut self, block: &Block, visit: impl FnOnce(&Targets)) -> Result<(), Error> {
        let rows_before = block.first_row as usize;
        let (target, features) = (&block.slices[0], &block.slices[1..=self.features.len()]);
        let weights = self.weight.as_ref().map(|name| {
            let weights = block.slices[features.len() + 1].numbers();
            check_weighting(name, &weights, self.stats.is_frequency, rows_before).map(|()| weights)
        });
        let weights = weights.transpose()?;
        let exponent = weights.as_deref().filter(|_| !self.stats.is_frequency).and_then(unit_exponent);
        self.raise_unit(exponent);
        let first_row = self.stats.shares.last_mut().map_or(block.first_row, |(share, length)| {
            *length += block.rows as u64;
            (*share << SHARE_BITS) + block.first_row
        });
        let (labels, entries);
        let targets = if self.is_numeric {
            let numbers = target.numbers();
            check_targets(&self.target.column.name, &numbers, rows_before)?;
            Targets::numbers(&numbers, weights.as_deref(), self.caps, first_row, &mut self.stats)
        } else {
            (labels, entries) = target.clone().into_coded();
            Targets::classes(&labels, self.target.levels(&entries), weights.as_deref(), &mut self.stats)
        };
        self.features.par_iter_mut().zip(features).for_each(|((dictionary, histogram), slice)| {
            let (codes, entries) = slice.clone().into_coded();
            targets.count(Coded { codes: &codes, levels: dictionary.levels(&entries) }, histogram);
        });
        visit(&targets);
        Ok(())
    }

    /// Refuses more levels than a column of `file` may have, and counts that need more than `budget` bytes.
    /// `seen` is the share of the rows that it has counted.
    pub fn check(&self, file: &str, budget: usize, seen: f64) -> Result<(), Error> {
        let is_over =
            |known: &&Dictionary| known.column.kind != Kind::Ordered && known.len() > limits::LEVELS;
        if let Some(known) = self.dictionaries().find(is_over) {
            let place = Place { file: file.to_owned(), column: Some(known.column.name.clone()), row: None };
            return Err(arrowwood_table::Error::too_many_levels(place).into());
        }
        let features = self
            .features
            .iter()
            .map(|(known, histogram)| (known.bytes() + histogram.cells() * CELL_BYTES, known));
        let sizes = features.chain([(self.target.bytes(), &self.target)]);
        let bytes: usize = sizes.clone().map(|size| size.0).sum();
        match sizes.max_by_key(|size| size.0).filter(|_| bytes > budget) {
            Some((largest, known)) => Err(Error::Overflow(Overflow {
                is_to_blame: largest > bytes / 4,
                column: known.column.name.clone(),
                bytes: (bytes as f64 / seen) as u64,
            })),
            None => Ok(()),
        }
    }

    /// Adds the features of another counter, which has counted the same rows against the same target.
    pub fn widen(&mut self, other: Self) {
        self.features.extend(other.features);
        (self.target, self.stats) = (other.target, other.stats);
    }

    /// The classes that rows have held, in order.
    fn classes(&self) -> Vec<Value> {
        self.held_classes().map(|(level, _)| self.target.value(level).clone()).collect()
    }

    /// The level and the weight of each class that rows have held, in order.
    fn held_classes(&self) -> impl Iterator<Item = (u32, f64)> {
        let weighed = |level: u32| Some((level, *self.stats.class_weights.get(level as usize - 1)?));
        self.target.ordered().into_iter().filter_map(weighed).filter(|class| class.1 > 0.0)
    }

    /// The place of each class among those that rows have held.
    fn class_places(&self) -> Vec<u32> {
        let mut places = vec![0; self.stats.class_weights.len()];
        self.held_classes().zip(0..).for_each(|((level, _), place)| places[level as usize - 1] = place);
        places
    }

    /// The target's statistics, with its classes in order.
    pub(crate) fn ordered_stats(&self) -> TargetStats {
        let mut stats = self.stats.clone();
        if !self.is_numeric {
            stats.class_weights = self.held_classes().map(|class| class.1).collect();
            stats.sketch = stats.sketch.of_classes(self.held_classes().map(|class| class.0 as usize - 1));
        }
        stats
    }

    /// Each feature's dictionary, its levels in order, and its table by their places and those of the classes.
    pub(crate) fn ordered_tables(
        &self,
    ) -> impl IndexedParallelIterator<Item = (&Dictionary, Vec<u32>, Table)> {
        self.ordered_tables_of(0..self.features.len())
    }

    fn ordered_tables_of(
        &self,
        features: std::ops::Range<usize>,
    ) -> impl IndexedParallelIterator<Item = (&Dictionary, Vec<u32>, Table)> {
        let classes = if self.is_numeric { vec![0] } else { self.class_places() };
        self.features[features].par_iter().map(move |(dictionary, histogram)| {
            let ordered = dictionary.ordered();
            let places = places(&ordered);
            let table =
                histogram.table().renumbered(|level| places[level as usize], |class| classes[class as usize]);
            (dictionary, ordered, table)
        })
    }

    /// Scores the rows so far. The features are in their own order, ready for `Ranking::arranged`.
    pub fn score(&self, scoring: &Scoring) -> Result<Ranking, Error> {
        scoring.require_tables_only()?;
        let (stats, target) = (self.ordered_stats(), &self.target.column.name);
        stats.check(target)?;
        let by = scoring.measure(target, stats.moments.is_some())?;
        let features = self.ordered_tables().map(|(dictionary, ordered, table)| {
            dictionary.feature_counts(&ordered, table, scoring.bins, &stats).score(&stats, scoring.unit)
        });
        Ok(Ranking::new(&stats, by, scoring.unit, features.collect()))
    }
}
