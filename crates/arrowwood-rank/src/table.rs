//! One feature's class-by-value table: the cells of a finished histogram that have weight, in order.

use arrowwood_measure::Contingency;
use serde::{Deserialize, Serialize};

use crate::histogram::grow_to;

/// The level of missing rows. Known levels count from 1.
pub(crate) const MISSING: u32 = 0;

/// A level, a class and their weight.
pub(crate) type Cell = (u32, u32, f64);

/// One feature's weights, by level and class. A numeric target is a single class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Table {
    /// The cells that have weight, in order of level and then class.
    pub cells: Vec<Cell>,
    pub totals: Totals,
}

/// What is added up for each level, whatever the class. A list that doesn't apply is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    /// For a numeric target, the weighted offsets from the origin of the target's moments.
    pub sums: Vec<f64>,
    /// For rows that have weights and not frequencies, their number and their squared weights.
    pub rows: Vec<f64>,
    pub squares: Vec<f64>,
    /// The number of outliers that were capped, and the weighted amounts taken off them. These lists may end early.
    pub outliers: Vec<f64>,
    pub excess: Vec<f64>,
}

impl Totals {
    /// Adds each level of other totals to the level that it is paired with here.
    pub fn add(&mut self, other: &Self, levels: impl Iterator<Item = (u32, u32)>) {
        let mut lists = [
            (&mut self.sums, &other.sums),
            (&mut self.rows, &other.rows),
            (&mut self.squares, &other.squares),
            (&mut self.outliers, &other.outliers),
            (&mut self.excess, &other.excess),
        ];
        if lists.iter().all(|list| list.1.is_empty()) {
            return;
        }
        for (theirs, ours) in levels {
            for (own, other) in lists.iter_mut().filter(|list| !list.1.is_empty()) {
                *grow_to(own, ours as usize) += other.get(theirs as usize).unwrap_or(&0.0);
            }
        }
    }

    /// Multiplies every weight.
    pub fn scale(&mut self, factor: f64) {
        self.sums.iter_mut().chain(&mut self.excess).for_each(|sum| *sum *= factor);
        self.squares.iter_mut().for_each(|sum| *sum *= factor * factor);
    }
}

impl Table {
    /// Each level that some row holds, and its weight.
    pub fn levels(&self) -> impl Iterator<Item = (u32, f64)> {
        levels_of(&self.cells)
    }

    /// Each level that some row holds, and its number of rows, with any copies.
    pub fn rows(&self) -> impl Iterator<Item = (u32, f64)> {
        self.levels().map(|(level, weight)| (level, self.rows_of(level, weight)))
    }

    /// The number of rows, with any copies, of a level that has this weight.
    pub fn rows_of(&self, level: u32, weight: f64) -> f64 {
        self.totals.rows.get(level as usize).copied().unwrap_or(weight)
    }

    /// For each level that some row holds, the weight of one of its effective rows: Σw² / Σw.
    pub fn draws(&self) -> impl Iterator<Item = f64> {
        let squares = &self.totals.squares;
        self.levels().map(|(level, weight)| squares.get(level as usize).map_or(1.0, |sum| sum / weight))
    }

    /// The cells of the rows that are not missing.
    pub fn known(&self) -> &[Cell] {
        &self.cells[self.cells.partition_point(|cell| cell.0 == MISSING)..]
    }

    /// The number of known levels that some row holds.
    pub fn distinct(&self) -> usize {
        levels_of(self.known()).count()
    }

    pub fn missing_weight(&self) -> f64 {
        self.levels().next().filter(|level| level.0 == MISSING).map_or(0.0, |level| level.1)
    }

    pub fn contingency(&self) -> Contingency {
        Contingency::from_cells(
            self.cells.iter().map(|&(level, class, weight)| (level as usize, class as usize, weight)),
        )
    }

    /// The table with other numbers for its levels and classes. Levels that get the same one are merged.
    pub fn renumbered(&self, level: impl Fn(u32) -> u32, class: impl Fn(u32) -> u32) -> Self {
        let mut cells: Vec<_> =
            self.cells.iter().map(|cell| (level(cell.0), class(cell.1), cell.2)).collect();
        cells.sort_by_key(|cell| (cell.0, cell.1));
        cells.dedup_by(|next, kept| {
            let is_same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 += if is_same { next.2 } else { 0.0 };
            is_same
        });
        let mut totals = Totals::default();
        totals.add(&self.totals, self.levels().map(|(old, _)| (old, level(old))));
        Self { cells, totals }
    }

    /// The table with each level merged into its group.
    pub fn grouped(&self, group: impl Fn(u32) -> u32) -> Self {
        self.renumbered(group, |class| class)
    }
}

/// Each level among ordered cells, and its weight.
pub(crate) fn levels_of(cells: &[Cell]) -> impl Iterator<Item = (u32, f64)> {
    cells.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.iter().map(|cell| cell.2).sum()))
}
