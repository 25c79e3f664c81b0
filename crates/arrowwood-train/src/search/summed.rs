//! The search at a node whose rows are elsewhere, and which is known by its tables alone.
//!
//! It is the usual search, but for one thing: a bin that may hide the best cut can't be reopened on the spot.
//! The search names such bins, a pass over the rows cuts them into parts, and the search runs again with the
//! parts as bins, until none is in doubt.

use std::sync::{Mutex, PoisonError};

use arrowwood_model::{Split, Test};
use arrowwood_table::Column as Feature;
use serde::{Deserialize, Serialize};

use super::apply::split;
use super::{Choice, Rule, Search, Workspace, Worth};
use crate::data::Merge;
use crate::histogram::{Census, Codes, Column, Labels, Rows};
use crate::parallel::Hands;

/// A node's tables.
pub(crate) struct Summed {
    rows: usize,
    lanes: usize,
    columns: Vec<Cells>,
}

/// One feature's table, which ends with the lanes of the missing rows.
struct Cells {
    table: Vec<i64>,
    /// If the feature is binned, the keys of each cell. None of those cells is empty.
    ranges: Vec<Keys>,
}

/// A range of one bin's keys.
#[derive(Clone, Copy)]
struct Keys {
    bin: u8,
    low: u64,
    high: u64,
    /// Whether rows hold both ends.
    is_tight: bool,
}

/// A range of keys that the search needs to see inside.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub feature: u32,
    pub bin: u8,
    pub low: u64,
    pub high: u64,
    /// About how many rows it holds.
    pub rows: u64,
}

/// The lanes of each part of an opening, and the least and greatest key of each.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub table: Vec<i64>,
    pub keys: Vec<Reach>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reach(pub u64, pub u64);

impl Default for Reach {
    fn default() -> Self {
        Self(u64::MAX, u64::MIN)
    }
}

impl Merge for Reach {
    fn merge(&mut self, other: Self) {
        *self = Self(self.0.min(other.0), self.1.max(other.1));
    }
}

impl Merge for Parts {
    fn merge(&mut self, other: Self) {
        self.table.merge(other.table);
        self.keys.merge(other.keys);
    }
}

/// A node's best split.
pub(crate) struct Decision {
    pub split: Split,
    pub fork: Fork,
    pub worth: Worth,
    /// Each branch's share of the node's weight.
    pub shares: Vec<f64>,
}

/// A split in terms of a column's codes, which is how a pass sends rows through it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fork {
    pub feature: u32,
    pub shape: Shape,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// The first child takes the codes under `below`, the other `codes`, and any keys up to `last_key` in the
    /// bin `below`.
    Two { below: u32, codes: Vec<u32>, last_key: Option<u64> },
    /// A child for each of these codes, and a last for missing rows.
    Many(Vec<u32>),
}

/// One round of the search.
pub(super) struct Inquiry<'a> {
    node: &'a Summed,
    /// The features and cells that may hide a winner.
    put_off: Mutex<Vec<(u32, u32)>>,
}

impl Inquiry<'_> {
    pub fn rows(&self) -> usize {
        self.node.rows
    }

    pub fn holds_many(&self, feature: u32, cell: u32) -> bool {
        let keys = self.node.columns[feature as usize].ranges[cell as usize];
        keys.low < keys.high
    }

    pub fn put_off(&self, cells: impl Iterator<Item = (u32, u32)>) {
        self.put_off.lock().unwrap_or_else(PoisonError::into_inner).extend(cells);
    }
}

impl Summed {
    /// From a table for each feature, with `lanes` lanes for each of its codes and for missing rows.
    pub fn new(features: &[Feature], tables: Vec<Vec<i64>>, rows: usize, lanes: usize) -> Self {
        let cells = |(feature, table): (&Feature, Vec<i64>)| {
            let Some(bins) = feature.bins() else { return Cells { table, ranges: Vec::new() } };
            let (known, missing) = table.split_at(table.len() - lanes);
            let mut cells = Cells { table: Vec::new(), ranges: Vec::new() };
            for (bin, sums) in (0..=u8::MAX).zip(known.chunks_exact(lanes)) {
                let (low, high) = bins.keys(bin).into_inner();
                cells.push(Keys { bin, low, high, is_tight: low == high }, sums);
            }
            cells.table.extend(missing);
            cells
        };
        Self { rows, lanes, columns: features.iter().zip(tables).map(cells).collect() }
    }

    pub fn census(&self, labels: Labels) -> Vec<Census> {
        self.as_rows(labels).census()
    }

    /// The best admissible split, if there is one; or else what must be opened to find it.
    pub fn best(
        &self,
        search: &Search,
        labels: Labels,
        hands: &mut Hands<Workspace>,
    ) -> Result<Option<Decision>, Vec<Opening>> {
        let (weight, mut rows) = (labels.weight(), self.as_rows(labels));
        let inquiry = Inquiry { node: self, put_off: Mutex::default() };
        let best = Search { inquiry: Some(&inquiry), ..*search }.best(&mut rows, hands);
        let decide = |(Choice { feature, rule, missing, branch_weights }, fall)| {
            let source = &search.features[feature as usize];
            let missing_code = source.cardinality() as u32;
            let two = |below, codes: &[u32], last_key| {
                let codes = codes.iter().copied().chain((missing == Some(0)).then_some(missing_code));
                Shape::Two { below, codes: codes.collect(), last_key }
            };
            let (shape, test) = match rule {
                Rule::Cut(cut) => {
                    let (cells, ranges) =
                        (self.neighbours(feature, cut.code), &self.columns[feature as usize].ranges);
                    // The threshold lies midway between two values, which only opening their bins can show.
                    let is_loose = |cell: &u32| ranges.get(*cell as usize).is_some_and(|keys| !keys.is_tight);
                    inquiry.put_off(cells.into_iter().filter(is_loose).map(|cell| (feature, cell)));
                    let (shape, [below, above]) = match cells.map(|cell| ranges.get(cell as usize)) {
                        [Some(below), Some(above)] => {
                            let last_key = (below.bin == above.bin).then_some(below.high);
                            (two(above.bin.into(), &[], last_key), [below.high, above.low])
                        }
                        _ => (two(cells[1], &[], None), cells.map(u64::from)),
                    };
                    (shape, Test::Threshold(source.threshold(below, above)))
                }
                Rule::IsKnown => (two(missing_code, &[], None), Test::IsKnown),
                Rule::Subset(sides) => (two(0, &sides[0], None), Test::Subset(sides)),
                Rule::Multiway(levels) => (Shape::Many(levels.clone()), Test::Multiway(levels)),
            };
            Decision {
                split: split(feature, test, missing, &branch_weights),
                fork: Fork { feature, shape },
                worth: Worth { gain: fall * weight, branches: branch_weights.len() },
                shares: branch_weights.iter().map(|branch| branch / weight).collect(),
            }
        };
        let decision = best.map(decide);
        self.settled(inquiry, &rows.labels).map(|()| decision)
    }

    /// Each column's own best split and whether it is more than chance; or else what must be opened.
    pub fn each_best(
        &self,
        search: &Search,
        labels: Labels,
        hands: &mut Hands<Workspace>,
    ) -> Result<Vec<Option<(Choice, bool)>>, Vec<Opening>> {
        let (mut rows, inquiry) = (self.as_rows(labels), Inquiry { node: self, put_off: Mutex::default() });
        let best = Search { inquiry: Some(&inquiry), ..*search }.each_best(&mut rows, false, hands);
        self.settled(inquiry, &rows.labels).map(|()| best)
    }

    /// Replaces the cells that were opened, which come in order, by their parts.
    pub fn open(&mut self, opened: &[(Opening, Parts)]) {
        for opened in opened.chunk_by(|a, b| a.0.feature == b.0.feature) {
            let column = &mut self.columns[opened[0].0.feature as usize];
            let (table, ranges) = (std::mem::take(&mut column.table), std::mem::take(&mut column.ranges));
            let (mut sums, mut opened) = (table.chunks_exact(self.lanes), opened.iter().peekable());
            for (keys, sums) in ranges.into_iter().zip(&mut sums) {
                let Some((_, parts)) = opened.next_if(|(opening, _)| opening.low == keys.low) else {
                    column.push(keys, sums);
                    continue;
                };
                for (&Reach(low, high), sums) in parts.keys.iter().zip(parts.table.chunks_exact(self.lanes)) {
                    column.push(Keys { low, high, is_tight: true, ..keys }, sums);
                }
            }
            column.table.extend(sums.flatten());
        }
    }

    /// The cells, in order, that a round left in doubt.
    fn settled(&self, inquiry: Inquiry, labels: &Labels) -> Result<(), Vec<Opening>> {
        let mut cells = inquiry.put_off.into_inner().unwrap_or_else(PoisonError::into_inner);
        cells.sort_unstable();
        cells.dedup();
        let opening = |(feature, cell): (u32, u32)| {
            let column = &self.columns[feature as usize];
            let Keys { bin, low, high, .. } = column.ranges[cell as usize];
            let mass = labels.mass_of(&column.table[cell as usize * self.lanes..][..self.lanes]);
            Opening { feature, bin, low, high, rows: (self.rows as u64).min(mass as u64) }
        };
        if cells.is_empty() { Ok(()) } else { Err(cells.into_iter().map(opening).collect()) }
    }

    /// The nearest cells with any rows, either side of the cut that follows a cell.
    fn neighbours(&self, feature: u32, cell: u32) -> [u32; 2] {
        let table = &self.columns[feature as usize].table;
        let has_rows = |cell: &u32| has_rows(&table[*cell as usize * self.lanes..][..self.lanes]);
        let cells = (table.len() / self.lanes) as u32;
        [(0..=cell).rfind(has_rows), (cell + 1..cells).find(has_rows)].map(|found| found.unwrap_or(cell))
    }

    /// Rows of which there is nothing but their tables.
    fn as_rows<'a>(&self, labels: Labels<'a>) -> Rows<'a> {
        let column = |(feature, cells): (u32, &Cells)| {
            let slots = (cells.table.len() / self.lanes) as u32;
            Column {
                feature,
                slots,
                missing: slots - 1,
                codes: Codes::U8(&mut []),
                table: cells.table.clone(),
            }
        };
        Rows { depth: 0, labels, ids: &mut [], columns: (0..).zip(&self.columns).map(column).collect() }
    }
}

impl Cells {
    fn push(&mut self, keys: Keys, sums: &[i64]) {
        if has_rows(sums) {
            self.ranges.push(keys);
            self.table.extend(sums);
        }
    }
}

fn has_rows(sums: &[i64]) -> bool {
    sums.iter().any(|&sum| sum != 0)
}
