//! One feature's weights, by level and class.

use arrowwood_measure::Contingency;
use serde::{Deserialize, Serialize};

/// The level of missing rows. Known levels count from 1.
pub(crate) const MISSING: u32 = 0;

/// A level, a class and their weight.
pub(crate) type Cell = (u32, u32, f64);

/// One feature's weights, by level and class. A numeric target is a single class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Table {
    /// The cells that have weight, in order of level and then class.
    pub cells: Vec<Cell>,
    /// For a numeric target, each level's weighted sum of offsets from the population's origin.
    pub sums: Vec<f64>,
    /// For weighted rows, each level's sum of squared weights.
    pub squares: Vec<f64>,
}

impl Table {
    /// Each level that some row holds, and its weight.
    pub fn levels(&self) -> impl Iterator<Item = (u32, f64)> {
        levels_of(&self.cells)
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
        let size = cells.last().map_or(0, |cell| cell.0 as usize + 1);
        let moved = |amounts: &[f64]| {
            let mut moved = Vec::new();
            if !amounts.is_empty() {
                moved.resize(size, 0.0);
                self.levels().for_each(|(old, _)| moved[level(old) as usize] += amounts[old as usize]);
            }
            moved
        };
        Self { sums: moved(&self.sums), squares: moved(&self.squares), cells }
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
