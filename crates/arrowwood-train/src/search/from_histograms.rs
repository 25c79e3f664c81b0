//! The search at a node whose rows are elsewhere, and which is known by its histograms alone.
//!
//! It is the usual search, but for one thing: a bin that may hide the best cut can't be reopened on the spot.
//! The search names such bins, a pass over the rows cuts them into parts, and the search runs again with the
//! parts as bins, until none is in doubt.

use std::sync::{Mutex, PoisonError};

use arrowwood_model::{Split, Test};
use arrowwood_table::Column as Feature;
use serde::{Deserialize, Serialize};

use super::apply::split;
use super::{Choice, Rule, Search, SplitGain, Workspace};
use crate::data::Merge;
use crate::histogram::{Codes, ColumnStatistics, NodeColumn, NodeLabels, Rows};
use crate::parallel::Parallelism;

/// A node's histograms.
pub(crate) struct NodeHistograms {
    rows: usize,
    channels: usize,
    columns: Vec<FeatureHistogram>,
}

/// One feature's histogram, which ends with the channels of the missing rows.
struct FeatureHistogram {
    histogram: Vec<i64>,
    /// If the feature is binned, the keys of each cell. None of those cells is empty.
    ranges: Vec<KeyRange>,
}

/// A range of one bin's keys.
#[derive(Clone, Copy)]
struct KeyRange {
    bin: u8,
    low: u64,
    high: u64,
    /// Whether some row has `low` and some row has `high`, so that they are not merely bounds.
    is_tight: bool,
}

/// A range of keys that the search needs to see inside.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct BinToRefine {
    pub feature: u32,
    pub bin: u8,
    pub low: u64,
    pub high: u64,
    /// About how many rows it holds.
    pub rows: u64,
}

/// What a pass finds in a [`BinToRefine`]: the channels of each of its parts, and their least and greatest keys.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RefinedBin {
    pub histogram: Vec<i64>,
    pub keys: Vec<KeyExtent>,
}

/// The least and greatest key of some rows.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct KeyExtent(pub u64, pub u64);

impl Default for KeyExtent {
    fn default() -> Self {
        Self(u64::MAX, u64::MIN)
    }
}

impl Merge for KeyExtent {
    fn merge(&mut self, other: Self) {
        *self = Self(self.0.min(other.0), self.1.max(other.1));
    }
}

impl Merge for RefinedBin {
    fn merge(&mut self, other: Self) {
        self.histogram.merge(other.histogram);
        self.keys.merge(other.keys);
    }
}

/// A node's best split.
pub(crate) struct Decision {
    pub split: Split,
    pub code_split: CodeSplit,
    pub split_gain: SplitGain,
    /// Each branch's share of the node's weight.
    pub shares: Vec<f64>,
}

/// A split in terms of a column's codes, which is how a pass sends rows through it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CodeSplit {
    pub feature: u32,
    pub predicate: CodePredicate,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum CodePredicate {
    /// The first child takes the codes under `below`, the other `codes`, and any keys up to `last_key` in the
    /// bin `below`.
    Two { below: u32, codes: Vec<u32>, last_key: Option<u64> },
    /// A child for each of these codes, and a last for missing rows.
    Many(Vec<u32>),
}

/// One run of the search, which collects the bins to refine before the next.
pub(super) struct SearchRound<'a> {
    node: &'a NodeHistograms,
    /// The features and cells that may hide a winner.
    deferred: Mutex<Vec<(u32, u32)>>,
}

impl SearchRound<'_> {
    pub fn rows(&self) -> usize {
        self.node.rows
    }

    pub fn holds_many(&self, feature: u32, cell: u32) -> bool {
        let keys = self.node.columns[feature as usize].ranges[cell as usize];
        keys.low < keys.high
    }

    pub fn defer(&self, cells: impl Iterator<Item = (u32, u32)>) {
        self.deferred.lock().unwrap_or_else(PoisonError::into_inner).extend(cells);
    }
}

impl NodeHistograms {
    /// From a histogram for each feature, with `channels` channels for each of its codes and for missing rows.
    pub fn new(features: &[Feature], histograms: Vec<Vec<i64>>, rows: usize, channels: usize) -> Self {
        let cells = |(feature, histogram): (&Feature, Vec<i64>)| {
            let Some(bins) = feature.bins() else {
                return FeatureHistogram { histogram, ranges: Vec::new() };
            };
            let (known, missing) = histogram.split_at(histogram.len() - channels);
            let mut cells = FeatureHistogram { histogram: Vec::new(), ranges: Vec::new() };
            for (bin, sums) in (0..=u8::MAX).zip(known.chunks_exact(channels)) {
                let (low, high) = bins.keys(bin).into_inner();
                cells.push(KeyRange { bin, low, high, is_tight: low == high }, sums);
            }
            cells.histogram.extend(missing);
            cells
        };
        Self { rows, channels, columns: features.iter().zip(histograms).map(cells).collect() }
    }

    pub fn statistics(&self, labels: NodeLabels) -> Vec<ColumnStatistics> {
        self.as_rows(labels).statistics()
    }

    /// The best admissible split, if there is one; or else the bins that must be refined to find it.
    pub fn best(
        &self,
        search: &Search,
        labels: NodeLabels,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Result<Option<Decision>, Vec<BinToRefine>> {
        let (weight, mut rows) = (labels.weight(), self.as_rows(labels));
        let round = SearchRound { node: self, deferred: Mutex::default() };
        let best = Search { round: Some(&round), ..*search }.best(&mut rows, parallelism);
        let decide = |(Choice { feature, rule, missing, branch_weights }, fall)| {
            let source = &search.features[feature as usize];
            let missing_code = source.cardinality() as u32;
            let two = |below, codes: &[u32], last_key| {
                let codes = codes.iter().copied().chain((missing == Some(0)).then_some(missing_code));
                CodePredicate::Two { below, codes: codes.collect(), last_key }
            };
            let (predicate, test) = match rule {
                Rule::Cut(cut) => {
                    let (cells, ranges) =
                        (self.neighbours(feature, cut.code), &self.columns[feature as usize].ranges);
                    // The threshold lies midway between two values, which only refining their bins can show.
                    let is_loose = |cell: &u32| ranges.get(*cell as usize).is_some_and(|keys| !keys.is_tight);
                    round.defer(cells.into_iter().filter(is_loose).map(|cell| (feature, cell)));
                    let (predicate, [below, above]) = match cells.map(|cell| ranges.get(cell as usize)) {
                        [Some(below), Some(above)] => {
                            let last_key = (below.bin == above.bin).then_some(below.high);
                            (two(above.bin.into(), &[], last_key), [below.high, above.low])
                        }
                        _ => (two(cells[1], &[], None), cells.map(u64::from)),
                    };
                    (predicate, Test::Threshold(source.threshold(below, above)))
                }
                Rule::IsKnown => (two(missing_code, &[], None), Test::IsKnown),
                Rule::Subset(sides) => (two(0, &sides[0], None), Test::Subset(sides)),
                Rule::Multiway(levels) => (CodePredicate::Many(levels.clone()), Test::Multiway(levels)),
            };
            Decision {
                split: split(feature, test, missing, &branch_weights),
                code_split: CodeSplit { feature, predicate },
                split_gain: SplitGain { gain: fall * weight, branches: branch_weights.len() },
                shares: branch_weights.iter().map(|branch| branch / weight).collect(),
            }
        };
        let decision = best.map(decide);
        self.settled(round, &rows.labels).map(|()| decision)
    }

    /// Each column's own best split and whether it is more than chance; or else the bins that must be refined.
    pub fn each_best(
        &self,
        search: &Search,
        labels: NodeLabels,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Result<Vec<Option<(Choice, bool)>>, Vec<BinToRefine>> {
        let (mut rows, round) =
            (self.as_rows(labels), SearchRound { node: self, deferred: Mutex::default() });
        let best = Search { round: Some(&round), ..*search }.each_best(&mut rows, false, parallelism);
        self.settled(round, &rows.labels).map(|()| best)
    }

    /// Replaces the bins that were refined, which come in order, by their parts.
    pub fn refine(&mut self, refined: &[(BinToRefine, RefinedBin)]) {
        for refined in refined.chunk_by(|a, b| a.0.feature == b.0.feature) {
            let column = &mut self.columns[refined[0].0.feature as usize];
            let (histogram, ranges) =
                (std::mem::take(&mut column.histogram), std::mem::take(&mut column.ranges));
            let (mut sums, mut refined) = (histogram.chunks_exact(self.channels), refined.iter().peekable());
            for (keys, sums) in ranges.into_iter().zip(&mut sums) {
                let Some((_, parts)) = refined.next_if(|(request, _)| request.low == keys.low) else {
                    column.push(keys, sums);
                    continue;
                };
                for (&KeyExtent(low, high), sums) in
                    parts.keys.iter().zip(parts.histogram.chunks_exact(self.channels))
                {
                    column.push(KeyRange { low, high, is_tight: true, ..keys }, sums);
                }
            }
            column.histogram.extend(sums.flatten());
        }
    }

    /// Fails with the bins, in order, that a round left in doubt.
    fn settled(&self, round: SearchRound, labels: &NodeLabels) -> Result<(), Vec<BinToRefine>> {
        let mut cells = round.deferred.into_inner().unwrap_or_else(PoisonError::into_inner);
        cells.sort_unstable();
        cells.dedup();
        let request = |(feature, cell): (u32, u32)| {
            let column = &self.columns[feature as usize];
            let KeyRange { bin, low, high, .. } = column.ranges[cell as usize];
            let int_weight =
                labels.int_weight_of(&column.histogram[cell as usize * self.channels..][..self.channels]);
            BinToRefine { feature, bin, low, high, rows: (self.rows as u64).min(int_weight as u64) }
        };
        if cells.is_empty() { Ok(()) } else { Err(cells.into_iter().map(request).collect()) }
    }

    /// The nearest cells with any rows, either side of the cut that follows a cell.
    fn neighbours(&self, feature: u32, cell: u32) -> [u32; 2] {
        let histogram = &self.columns[feature as usize].histogram;
        let has_rows = |cell: &u32| has_rows(&histogram[*cell as usize * self.channels..][..self.channels]);
        let cells = (histogram.len() / self.channels) as u32;
        [(0..=cell).rfind(has_rows), (cell + 1..cells).find(has_rows)].map(|found| found.unwrap_or(cell))
    }

    /// The node as the search takes it: with histograms, but no rows.
    fn as_rows<'a>(&self, labels: NodeLabels<'a>) -> Rows<'a> {
        let column = |(feature, cells): (u32, &FeatureHistogram)| {
            let slots = (cells.histogram.len() / self.channels) as u32;
            NodeColumn {
                feature,
                slots,
                missing: slots - 1,
                codes: Codes::U8(&mut []),
                histogram: cells.histogram.clone(),
            }
        };
        Rows { depth: 0, labels, ids: &mut [], columns: (0..).zip(&self.columns).map(column).collect() }
    }
}

impl FeatureHistogram {
    fn push(&mut self, keys: KeyRange, sums: &[i64]) {
        if has_rows(sums) {
            self.ranges.push(keys);
            self.histogram.extend(sums);
        }
    }
}

fn has_rows(sums: &[i64]) -> bool {
    sums.iter().any(|&sum| sum != 0)
}
