//! Numbering a column's values as they turn up.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrowwood_table::{Kind, Value};
use hashbrown::{DefaultHashBuilder, HashTable};
use rayon::prelude::*;

use super::ColumnSpec;
use crate::Binning;
use crate::population::Population;
use crate::score::Evidence;
use crate::table::{MISSING, Table};

/// What a level takes, with the lists that put it in order and the least that text is allotted.
const LEVEL_BYTES: usize = 112;

/// A column's values, each with a level that never changes.
#[derive(Clone, Debug)]
pub(crate) struct Dictionary {
    pub column: ColumnSpec,
    /// The value of level 1, and so on.
    values: Vec<Value>,
    /// The bytes of their text.
    text_bytes: usize,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// The levels of an ordinal column's longest dictionary, whose order is the column's.
    declared: Vec<u32>,
    /// The dictionary of the last piece, which the next is likely to share, and the level of each code.
    latest: Option<(ArrayRef, Vec<u32>)>,
}

impl Dictionary {
    pub fn new(column: ColumnSpec) -> Self {
        let (index, hasher) = Default::default();
        Self { column, values: Vec::new(), text_bytes: 0, index, hasher, declared: Vec::new(), latest: None }
    }

    /// The number of known levels.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn bytes(&self) -> usize {
        self.len() * LEVEL_BYTES + 2 * self.text_bytes
    }

    /// The value of a known level.
    pub fn value(&self, level: u32) -> &Value {
        &self.values[level as usize - 1]
    }

    /// The level of each of a piece's codes.
    pub fn levels(&mut self, entries: &ArrayRef) -> &[u32] {
        let latest =
            self.latest.take().filter(|(known, _)| Arc::ptr_eq(known, entries)).unwrap_or_else(|| {
                let values = (0..entries.len()).map(|entry| Value::at(entries, entry));
                (entries.clone(), self.learn(values.chain([None])))
            });
        &self.latest.insert(latest).1
    }

    /// The level of each value of a dictionary.
    pub fn learn(&mut self, values: impl Iterator<Item = Option<Value>>) -> Vec<u32> {
        let levels: Vec<_> = values.map(|value| value.map_or(MISSING, |value| self.level(value))).collect();
        let known = levels.iter().copied().filter(|&level| level != MISSING);
        if self.column.kind == Kind::Ordinal && known.clone().count() > self.declared.len() {
            self.declared = known.collect();
        }
        levels
    }

    fn level(&mut self, value: Value) -> u32 {
        let Self { values, text_bytes, index, hasher, .. } = self;
        let hash = |value: &Value| match value {
            Value::Bool(flag) => hasher.hash_one(flag),
            Value::Exact { units, .. } => hasher.hash_one(units),
            Value::Float(number) => hasher.hash_one(number.to_bits()),
            Value::Text(_) | Value::Bytes(_) => hasher.hash_one(value.as_bytes()),
        };
        let of = |level: &u32| &values[*level as usize - 1];
        let entry = index.entry(hash(&value), |level| *of(level) == value, |level| hash(of(level)));
        let level = *entry.or_insert(values.len() as u32 + 1).get();
        if level as usize > values.len() {
            *text_bytes += value.as_bytes().map_or(0, <[u8]>::len);
            values.push(value);
        }
        level
    }

    /// Bins a table whose levels are places in `ordered`.
    pub fn evidence(&self, ordered: &[u32], table: Table, binning: Binning, all: &Population) -> Evidence {
        let value = |place: u32| Some(self.value(ordered[place as usize - 1]).clone());
        Evidence::of_values(&self.column, table, value, binning, all).0
    }

    /// Every known level, in the column's order.
    pub fn ordered(&self) -> Vec<u32> {
        let mut places = vec![usize::MAX; self.values.len() + 1];
        self.declared.iter().enumerate().rev().for_each(|(place, &level)| places[level as usize] = place);
        let mut levels: Vec<_> = (1..=self.values.len() as u32).collect();
        levels.par_sort_unstable_by(|&a, &b| {
            let by_value = || self.value(a).compare(self.value(b)).unwrap_or(Ordering::Equal);
            places[a as usize].cmp(&places[b as usize]).then_with(by_value)
        });
        levels
    }
}

/// Each level's place in `ordered`, numbered as levels are.
pub(super) fn places(ordered: &[u32]) -> Vec<u32> {
    let mut places = vec![MISSING; ordered.len() + 1];
    ordered.iter().zip(1..).for_each(|(&level, place)| places[level as usize] = place);
    places
}
