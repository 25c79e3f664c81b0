//! The rules that look at a column in the whole training set, and not only at a node.

use arrowwood_table::{Column, Kind, Value};

use super::reaches;
use crate::histogram::ColumnStatistics;

/// Neighbouring values must be further apart than this, or than a thousandth of their column's range.
const GAP: f64 = 1e-5;
/// A column with levels for this share of the rows is many-valued, and left out of the average gain.
const MANY_VALUED: f64 = 0.3;

/// What a search needs to know of a column in the whole training set.
pub(super) struct Attribute<'a> {
    pub column: &'a Column,
    is_present: &'a [bool],
    /// Whether its gain counts towards the average.
    pub is_averaged: bool,
    /// The value of each rank, if values can be too close to cut between, and how close that is.
    inexact: Option<(Vec<f64>, f64)>,
}

impl<'a> Attribute<'a> {
    pub fn new(column: &'a Column, statistics: &'a ColumnStatistics, rows: f64) -> Self {
        let is_present = &statistics.is_present[..];
        let levels = is_present.iter().filter(|&&is_present| is_present).count();
        let is_many_valued = column.kind() == Kind::Categorical && reaches(levels as f64, MANY_VALUED * rows);
        let is_inexact = column.kind() == Kind::Ordered
            && column.data_type().is_numeric()
            && !column.data_type().is_integer();
        let inexact = column.levels().filter(|_| is_inexact).map(|levels| {
            let values: Vec<f64> =
                (0..levels.len()).filter_map(|rank| Value::at(levels, rank)?.to_f64()).collect();
            let mut finite =
                values.iter().zip(is_present).filter(|&(value, &is_present)| is_present && value.is_finite());
            let range = finite.next().zip(finite.next_back()).map_or(0.0, |(low, high)| high.0 - low.0);
            (values, GAP.min(range / 1000.0))
        });
        Self { column, is_present, is_averaged: levels > 1 && !is_many_valued, inexact }
    }

    pub fn can_cut(&self, below: u32, above: u32) -> bool {
        self.inexact
            .as_ref()
            .is_none_or(|(values, gap)| values[below as usize] + gap < values[above as usize])
    }

    /// The rank of the greatest training value that is not above the midpoint of two others.
    pub fn threshold(&self, below: u32, above: u32) -> u32 {
        let (low, high) = (below as usize, above as usize);
        let is_up_to_middle = |rank: usize| match (&self.inexact, self.column.levels()) {
            (Some((values, _)), _) => values[rank] <= values[low].midpoint(values[high]),
            (None, Some(levels)) if self.column.kind() == Kind::Ordered => {
                let middle = self.column.threshold(below.into(), above.into());
                Value::at(levels, rank)
                    .and_then(|value| value.compare(&middle))
                    .is_some_and(|order| order.is_le())
            }
            _ => rank <= low.midpoint(high),
        };
        let (mut within, mut beyond) = (low, high);
        while beyond - within > 1 {
            let rank = within.midpoint(beyond);
            *(if is_up_to_middle(rank) { &mut within } else { &mut beyond }) = rank;
        }
        (low..=within).rfind(|&rank| self.is_present[rank]).unwrap_or(low) as u32
    }
}
