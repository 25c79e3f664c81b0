//! Numbering a column's values as they turn up.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrowwood_table::{Kind, Value, float_key};
use hashbrown::{DefaultHashBuilder, HashTable};
use rayon::prelude::*;

use super::ColumnSpec;
use crate::Binning;
use crate::score::FeatureCounts;
use crate::table::{MISSING, Table};
use crate::target_stats::TargetStats;

/// What a level takes, with the lists that put it in order and the least that text is allotted.
const LEVEL_BYTES: usize = 112;

/// A column's values, each with a level that never changes.
#[derive(Clone, Debug)]
pub(crate) struct Dictionary {
    pub column: ColumnSpec,
    /// The value of level 1, and so on.
    values: Vec<Value>,
    /// The bytes of the values' text.
    text_bytes: usize,
    /// Each level, after some of its hash, so that neither a miss nor growth need look at a value.
    index: HashTable<[u32; 2]>,
    hasher: DefaultHashBuilder,
    /// The levels of an ordinal column's longest dictionary, whose order is the column's.
    declared: Vec<u32>,
    /// The dictionary of the last slice, which the next is likely to share, and the level of each code.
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

    /// The level of each of a slice's codes.
    pub fn levels(&mut self, entries: &ArrayRef) -> &[u32] {
        let latest =
            self.latest.take().filter(|(known, _)| Arc::ptr_eq(known, entries)).unwrap_or_else(|| {
                let levels = match entries.as_string_opt::<i32>() {
                    Some(texts) => texts
                        .iter()
                        .chain([None])
                        .map(|text| text.map_or(MISSING, |text| self.level_of_text(text)))
                        .collect(),
                    None => (0..=entries.len())
                        .map(|entry| Value::at(entries, entry).map_or(MISSING, |value| self.level(value)))
                        .collect(),
                };
                (entries.clone(), self.declare(levels))
            });
        &self.latest.insert(latest).1
    }

    /// The level of each value of a dictionary.
    pub fn learn(&mut self, values: impl Iterator<Item = Option<Value>>) -> Vec<u32> {
        let levels = values.map(|value| value.map_or(MISSING, |value| self.level(value))).collect();
        self.declare(levels)
    }

    /// Notes the order of a dictionary's levels.
    fn declare(&mut self, levels: Vec<u32>) -> Vec<u32> {
        let known = levels.iter().copied().filter(|&level| level != MISSING);
        if self.column.kind == Kind::Ordinal && known.clone().count() > self.declared.len() {
            self.declared = known.collect();
        }
        levels
    }

    fn level(&mut self, value: Value) -> u32 {
        let hash = match &value {
            Value::Bool(flag) => self.hasher.hash_one(flag),
            Value::Exact { units, .. } => self.hasher.hash_one(units),
            Value::Float(number) => self.hasher.hash_one(number.to_bits()),
            Value::Text(_) | Value::Bytes(_) => self.hasher.hash_one(value.as_bytes()),
        } as u32;
        self.find(hash, |known| *known == value).unwrap_or_else(|| self.insert(hash, value))
    }

    /// The level of a text, which is copied only if it is new.
    fn level_of_text(&mut self, text: &str) -> u32 {
        let bytes = Some(text.as_bytes());
        let hash = self.hasher.hash_one(bytes) as u32;
        self.find(hash, |known| known.as_bytes() == bytes)
            .unwrap_or_else(|| self.insert(hash, Value::Text(text.to_owned())))
    }

    fn find(&self, hash: u32, is_it: impl Fn(&Value) -> bool) -> Option<u32> {
        let found = self.index.find(widened(hash), |&[own, level]| own == hash && is_it(self.value(level)));
        found.map(|&[_, level]| level)
    }

    fn insert(&mut self, hash: u32, value: Value) -> u32 {
        self.text_bytes += value.as_bytes().map_or(0, <[u8]>::len);
        self.values.push(value);
        let level = self.values.len() as u32;
        self.index.insert_unique(widened(hash), [hash, level], |&[hash, _]| widened(hash));
        level
    }

    /// Bins a table whose levels are places in `ordered`.
    pub fn feature_counts(
        &self,
        ordered: &[u32],
        table: Table,
        binning: Binning,
        stats: &TargetStats,
    ) -> FeatureCounts {
        let value = |place: u32| Some(self.value(ordered[place as usize - 1]).clone());
        FeatureCounts::of_values(&self.column, table, value, binning, stats).0
    }

    /// Every known level, in the column's order.
    pub fn ordered(&self) -> Vec<u32> {
        let mut places = vec![u32::MAX; self.values.len() + 1];
        self.declared
            .iter()
            .enumerate()
            .rev()
            .for_each(|(place, &level)| places[level as usize] = place as u32);
        // The nearest float, or the first bytes in which text differs, mostly decide with no second look.
        let first = self.values.first().and_then(Value::as_bytes).unwrap_or_default();
        let shared = self.values.iter().filter_map(Value::as_bytes).fold(first.len(), |shared, text| {
            first[..shared].iter().zip(text).take_while(|(a, b)| a == b).count()
        });
        let entry = |(value, level): (&Value, u32)| {
            let (text, mut start) = (value.as_bytes().map_or(&[][..], |text| &text[shared..]), [0; 8]);
            start.iter_mut().zip(text).for_each(|(out, &byte)| *out = byte);
            (places[level as usize], value.to_f64().map_or(u64::from_be_bytes(start), float_key), level)
        };
        let mut entries: Vec<_> = self.values.iter().zip(1..).map(entry).collect();
        entries.par_sort_unstable_by(|a, b| {
            let by_value = || self.value(a.2).compare(self.value(b.2)).unwrap_or(Ordering::Equal);
            (a.0, a.1).cmp(&(b.0, b.1)).then_with(by_value)
        });
        entries.into_iter().map(|entry| entry.2).collect()
    }
}

/// A hash table takes its slots from the low bits and its tags from the high ones.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << u32::BITS | u64::from(hash)
}

/// Each level's place in `ordered`, numbered as levels are.
pub(super) fn places(ordered: &[u32]) -> Vec<u32> {
    let mut places = vec![MISSING; ordered.len() + 1];
    ordered.iter().zip(1..).for_each(|(&level, place)| places[level as usize] = place);
    places
}
