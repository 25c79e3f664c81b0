//! Turns a feature's cells into *keys*: 64-bit integers that compare as the values do, whatever their type. A
//! split then needs one integer comparison, and missing values are just the greatest key.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{ArrowNativeType, DECIMAL64_MAX_PRECISION, DataType, Decimal128Type, Int64Type};
use arrowwood_table::{
    Codes, ColumnSlice, DictionaryCache, Kind, LevelMatcher, Value, floor_key, has_order_keys,
};

use super::drift::FeatureCounts;
use crate::model::{Feature, Model, Test};

/// The key of a missing value, above all others.
pub(super) const MISSING: u64 = LevelMatcher::MISSING;
/// The key of a level that the model lacks.
pub(super) const UNSEEN: u64 = LevelMatcher::UNSEEN;

/// How one feature's cells become keys.
pub(super) enum Input {
    /// The order keys of this type. Values are clamped to fit, and to leave room for [`MISSING`].
    Ordered(DataType),
    /// The number of the feature's thresholds that lie below the value. It is slower, but serves types
    /// without order keys, and thresholds so extreme that clamping would cross them.
    Ranked { thresholds: Vec<Value>, memo: DictionaryCache },
    /// Positions in the model's levels.
    Levels { matcher: LevelMatcher, kind: Kind },
}

/// One block's cells of one feature.
pub(super) enum Cells {
    Ordered(ColumnSlice),
    Coded { codes: Codes, values: ArrayRef, keys: Arc<[u64]>, unseen_is_missing: bool },
}

impl Input {
    /// One for each of the model's features, whose cells will have these types.
    pub(super) fn all(model: &Model, types: &[DataType]) -> Vec<Self> {
        if let Some(forest) = &model.forest {
            let features = model.features.iter().zip(types).zip(&forest.thresholds);
            return features
                .map(|((feature, found), thresholds)| Self::of_forest(feature, thresholds, found))
                .collect();
        }
        let mut thresholds = vec![Vec::new(); types.len()];
        for split in model.tree.nodes.iter().filter_map(|node| node.split.as_ref()) {
            if let Test::Threshold(threshold) = &split.test {
                thresholds[split.feature].push(threshold);
            }
        }
        let features = model.features.iter().zip(types).zip(thresholds);
        features.map(|((feature, found), thresholds)| Self::new(feature, thresholds, found)).collect()
    }

    fn new(feature: &Feature, thresholds: Vec<&Value>, found: &DataType) -> Self {
        match &feature.levels {
            Some(levels) => Self::Levels { matcher: LevelMatcher::new(levels, found), kind: feature.kind },
            None => Self::ordered(thresholds, found),
        }
    }

    /// A forest's thresholds are many, and unless cells must be ranked, only the extremes matter.
    fn of_forest(feature: &Feature, thresholds: &ArrayRef, found: &DataType) -> Self {
        let extremes = [0, thresholds.len().saturating_sub(1)].map(|at| Value::at(thresholds, at));
        match Self::new(feature, extremes.iter().flatten().collect(), found) {
            Self::Ranked { memo, .. } => Self::Ranked { thresholds: values_of(thresholds).collect(), memo },
            input => input,
        }
    }

    fn ordered(mut thresholds: Vec<&Value>, found: &DataType) -> Self {
        let order = |a: &&Value, b: &&Value| a.compare(b).unwrap_or(Ordering::Equal);
        let key_type = match *found {
            DataType::Decimal128(_, scale) => DataType::Decimal64(DECIMAL64_MAX_PRECISION, scale),
            _ => found.clone(),
        };
        let key = |threshold| floor_key(threshold, &key_type);
        let lowest = thresholds.iter().copied().min_by(order).map(key);
        let highest = thresholds.iter().copied().max_by(order).and_then(key);
        let sees_clamping =
            highest.is_some_and(|key| key >= MISSING - 1) || (key_type != *found && lowest == Some(None));
        if has_order_keys(&key_type) && !sees_clamping {
            return Self::Ordered(key_type);
        }
        thresholds.sort_unstable_by(order);
        Self::Ranked {
            thresholds: thresholds.into_iter().cloned().collect(),
            memo: DictionaryCache::default(),
        }
    }

    /// The least key of the values above one of the feature's thresholds. It is less than [`MISSING`].
    pub(super) fn first_key_above(&self, threshold: &Value) -> u64 {
        match self {
            Self::Ordered(data_type) => floor_key(threshold, data_type).map_or(0, |key| key + 1),
            Self::Ranked { thresholds, .. } => rank(thresholds, threshold) + 1,
            Self::Levels { .. } => threshold.to_f64().map_or(0, |position| position as u64 + 1),
        }
    }

    /// The same for each of an array of thresholds.
    pub(super) fn first_keys_above(&self, thresholds: &ArrayRef) -> Vec<u64> {
        let trained = thresholds.data_type();
        match self {
            // Floats of every width have the same keys.
            Self::Ordered(found) if found == trained || found.is_floating() && trained.is_floating() => {
                let mut keys = Vec::new();
                ColumnSlice::Plain(Arc::clone(thresholds)).order_keys(&mut keys);
                keys.into_iter().map(|key| key + 1).collect()
            }
            _ => values_of(thresholds).map(|threshold| self.first_key_above(&threshold)).collect(),
        }
    }

    /// Does whatever work a slice's rows share.
    pub(super) fn open(&self, slice: &ColumnSlice) -> Cells {
        match self {
            Self::Ordered(_) => Cells::Ordered(narrowed(slice)),
            Self::Ranked { thresholds, memo } => {
                let (codes, values) = slice.clone().into_coded();
                let key = |entry| Value::at(&values, entry).map_or(MISSING, |value| rank(thresholds, &value));
                let keys = memo.keys(&values, || (0..values.len()).map(key).collect());
                Cells::Coded { codes, values, keys, unseen_is_missing: false }
            }
            Self::Levels { matcher, kind } => {
                let (codes, values) = slice.clone().into_coded();
                let keys = matcher.keys(&values);
                // An unseen level has no place in a declared order.
                Cells::Coded { codes, values, keys, unseen_is_missing: *kind == Kind::Ordinal }
            }
        }
    }
}

/// 128-bit decimals as their units clamped to 64 bits, which have the keys of 64-bit decimals.
fn narrowed(slice: &ColumnSlice) -> ColumnSlice {
    if !matches!(slice.data_type(), DataType::Decimal128(..)) {
        return slice.clone();
    }
    let clamp = |units: i128| units.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    ColumnSlice::Plain(Arc::new(
        slice.to_arrow().as_primitive::<Decimal128Type>().unary::<_, Int64Type>(clamp),
    ))
}

fn values_of(array: &ArrayRef) -> impl Iterator<Item = Value> {
    (0..array.len()).filter_map(|at| Value::at(array, at))
}

fn rank(thresholds: &[Value], value: &Value) -> u64 {
    thresholds.partition_point(|threshold| threshold.compare(value) == Some(Ordering::Less)) as u64
}

impl Cells {
    /// Replaces `out` with the keys of `rows`, and counts those that are missing or unseen. The block starts
    /// after `first_row` rows.
    pub(super) fn read(
        &self,
        rows: Range<usize>,
        first_row: u64,
        out: &mut Vec<u64>,
        counts: &mut FeatureCounts,
    ) {
        match self {
            Self::Ordered(slice) => {
                let nulls = slice.slice(rows.start, rows.len()).order_keys(out);
                if slice.data_type().primitive_width() == Some(8) {
                    out.iter_mut().for_each(|key| *key = (MISSING - 1).min(*key));
                }
                if let Some(nulls) = nulls {
                    (!nulls.inner()).set_indices().for_each(|row| out[row] = MISSING);
                    counts.missing += nulls.null_count() as u64;
                }
            }
            Self::Coded { codes, values, keys, unseen_is_missing } => {
                let (missing, unseen) = match codes {
                    Codes::U8(codes) => look_up(&codes[rows.clone()], keys, out),
                    Codes::U16(codes) => look_up(&codes[rows.clone()], keys, out),
                    Codes::U32(codes) => look_up(&codes[rows.clone()], keys, out),
                };
                counts.missing += missing;
                counts.unseen += unseen;
                if unseen > 0 && counts.first_unseen.is_none() {
                    let row = rows.start + out.iter().take_while(|&&key| key != UNSEEN).count();
                    let level = Value::at(values, codes.get(row) as usize);
                    counts.first_unseen =
                        level.map(|level| (first_row + row as u64 + 1, level.display(values.data_type())));
                }
                if unseen > 0 && *unseen_is_missing {
                    out.iter_mut().filter(|key| **key == UNSEEN).for_each(|key| *key = MISSING);
                }
            }
        }
    }
}

/// Replaces `out` with each code's key, and returns how many are missing and how many unseen.
fn look_up<C: ArrowNativeType>(codes: &[C], keys: &[u64], out: &mut Vec<u64>) -> (u64, u64) {
    out.clear();
    out.extend(codes.iter().map(|code| keys[code.as_usize()]));
    // Only those two keys have the top bit, and only `MISSING` also has the lowest. Shifts vectorise
    // on every processor, which 64-bit comparisons don't.
    let (either, missing) = out.iter().fold((0, 0), |(a, b), key| (a + (key >> 63), b + (key >> 63 & key)));
    (missing, either - missing)
}
