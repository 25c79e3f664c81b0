//! A feature's weights by level and class, while they are being counted and may gain levels and classes.
//!
//! Most rows fall in the first few classes or levels, whose cells are arrays. The other cells go in a hash
//! map, so that many levels times many classes take memory only where rows occur.

use hashbrown::HashMap;

use crate::table::{Table, Totals};

/// The classes that have a weight for every level.
const DENSE_CLASSES: usize = 4;
/// Other cells are stored whether or not they occur only while level × class is below this.
const DENSE_CORNER: usize = 1 << 16;

/// Weights by level and class, in memory that grows with the cells that occur.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    by_class: Vec<Vec<f64>>,
    scattered: HashMap<(u32, u32), f64>,
    pub totals: Totals,
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, level: u32, class: u32, weight: f64) {
        match self.by_class.get_mut(class as usize).and_then(|weights| weights.get_mut(level as usize)) {
            Some(cell) => *cell += weight,
            None => self.add_new(level, class, weight),
        }
    }

    fn add_new(&mut self, level: u32, class: u32, weight: f64) {
        let (row, column) = (class as usize, level as usize);
        if row < DENSE_CLASSES || row.saturating_mul(column + 1) < DENSE_CORNER {
            *grow_to(grow_to(&mut self.by_class, row), column) += weight;
        } else {
            *self.scattered.entry((level, class)).or_default() += weight;
        }
    }

    /// The weight and the sum of each level up to `last`, for a numeric target.
    pub fn weights_and_sums(&mut self, last: u32) -> (&mut [f64], &mut [f64]) {
        let weights = grow_to(&mut self.by_class, 0);
        grow_to(weights, last as usize);
        grow_to(&mut self.totals.sums, last as usize);
        (weights, &mut self.totals.sums)
    }

    /// Adds a table whose levels and classes are numbered as these are.
    pub fn merge(&mut self, table: &Table) {
        table.cells.iter().for_each(|&(level, class, weight)| self.add(level, class, weight));
        self.totals.add(&table.totals, table.levels().map(|(level, _)| (level, level)));
    }

    /// Multiplies every weight.
    pub fn scale(&mut self, factor: f64) {
        self.by_class
            .iter_mut()
            .flatten()
            .chain(self.scattered.values_mut())
            .for_each(|cell| *cell *= factor);
        self.totals.scale(factor);
    }

    /// At least as many as the cells that have weight.
    pub fn cells(&self) -> usize {
        self.by_class.iter().map(Vec::len).sum::<usize>() + self.scattered.len()
    }

    pub fn table(&self) -> Table {
        let dense = self.by_class.iter().zip(0..).flat_map(|(weights, class)| {
            weights.iter().zip(0..).map(move |(&weight, level)| (level, class, weight))
        });
        let scattered = self.scattered.iter().map(|(&(level, class), &weight)| (level, class, weight));
        let mut cells: Vec<_> = dense.chain(scattered).filter(|cell| cell.2 > 0.0).collect();
        // A stable sort merges the classes' runs, which are in order already.
        cells.sort_by_key(|cell| (cell.0, cell.1));
        Table { cells, totals: self.totals.clone() }
    }
}

/// An element of a list that grows to have it.
#[inline]
pub(crate) fn grow_to<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if index >= list.len() {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}
