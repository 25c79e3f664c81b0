//! Finds the few values of a numeric target that stand far apart from all the others, as mistyped ones do.
//!
//! Squared error lets one such row outweigh the rest of a table. A long tail is not the same thing: its values
//! thin out gradually, while outliers lie beyond a gap.

use serde::{Deserialize, Serialize};

/// The values kept from each end of a column.
const KEPT: usize = 128;
/// At most one row in this many, at each end, can be an outlier.
const RARITY: u64 = 100;
/// A smaller table has too few values to show what is usual.
const LEAST_ROWS: u64 = 30;
/// An outlier lies beyond the other values by this many times their range.
const GAP: f64 = 4.0;

/// One value of a column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outlier {
    /// The number of the table's rows that come before it.
    pub row: u64,
    /// The value.
    pub value: f64,
}

/// The lowest and the highest values of a column. Parts of a column can be merged in any order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tails {
    rows: u64,
    /// The lowest values negated, and the highest, so that each list descends.
    ends: [Vec<Outlier>; 2],
}

/// The values that stand apart.
#[derive(Clone, Debug, PartialEq)]
pub struct Outliers {
    /// The least and the greatest of the other values.
    pub usual: [f64; 2],
    /// The farthest first.
    pub rows: Vec<Outlier>,
}

impl Tails {
    /// Takes in the value of a row, which must be finite.
    #[inline]
    pub fn add(&mut self, row: u64, value: f64) {
        self.rows = self.rows.saturating_add(1);
        for (end, value) in self.ends.iter_mut().zip([-value, value]) {
            if end.get(KEPT - 1).is_none_or(|last| last.value <= value) {
                insert(end, Outlier { row, value });
            }
        }
    }

    /// Takes in a value that stands for so many copies of its row.
    #[inline]
    pub fn add_copies(&mut self, row: u64, value: f64, copies: u64) {
        let kept = copies.min(KEPT as u64);
        (0..kept).for_each(|_| self.add(row, value));
        self.rows = self.rows.saturating_add(copies - kept);
    }

    /// Takes in the values of other rows.
    pub fn merge(&mut self, other: Self) {
        self.rows = self.rows.saturating_add(other.rows);
        for (end, others) in self.ends.iter_mut().zip(other.ends) {
            others.into_iter().for_each(|other| insert(end, other));
        }
    }

    /// The values that lie beyond a wide gap, if there are any.
    pub fn outliers(&self) -> Option<Outliers> {
        if self.rows < LEAST_ROWS {
            return None;
        }
        let most = (self.rows.div_ceil(RARITY) as usize).min(KEPT - 1);
        let [low, high] = [0, 1].map(|side| {
            // The range is measured from inside the other end, which may have outliers of its own.
            let (end, floor) = (&self.ends[side], -self.ends[1 - side][most].value);
            let is_gap = |&at: &usize| {
                0.5 * end[at - 1].value - 0.5 * end[at].value > GAP * (0.5 * end[at].value - 0.5 * floor)
            };
            // In a column that is nearly all one value, the rest are its whole point.
            (1..=most).rev().find(is_gap).filter(|_| end[most].value > floor).unwrap_or(0)
        });
        let usual = [-self.ends[0][low].value, self.ends[1][high].value];
        let lowest = self.ends[0][..low].iter().map(|&own| Outlier { value: -own.value, ..own });
        let mut rows: Vec<_> = lowest.chain(self.ends[1][..high].iter().copied()).collect();
        let distance = |own: &Outlier| (own.value - usual[0].midpoint(usual[1])).abs();
        rows.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        (!rows.is_empty()).then_some(Outliers { usual, rows })
    }
}

/// Of equal values, the earlier row comes first.
fn insert(end: &mut Vec<Outlier>, new: Outlier) {
    let comes_first = |own: &Outlier| own.value > new.value || own.value == new.value && own.row < new.row;
    if end.get(KEPT - 1).is_none_or(|last| !comes_first(last)) {
        end.insert(end.partition_point(comes_first), new);
        end.truncate(KEPT);
    }
}
