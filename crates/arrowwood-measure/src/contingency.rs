//! Measures of how much a feature tells about a class.

use std::f64::consts::LOG2_E;
use std::sync::OnceLock;

use crate::impurity::{entropy, gini, ratio, self_information};

/// The weight of each pair of a feature's value and a class. Only pairs that occur take up memory.
#[derive(Clone, Debug, Default)]
pub struct Contingency {
    cells: Vec<Cell>,
    by_value: Vec<f64>,
    by_class: Vec<f64>,
    total: f64,
    /// Several measures need each of these, which takes a logarithm for every cell or value.
    gain: OnceLock<f64>,
    split_information: OnceLock<f64>,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    value: usize,
    class: usize,
    weight: f64,
}

impl Contingency {
    /// A table from one row of class weights for each value.
    pub fn from_rows<R: IntoIterator<Item = f64>>(rows: impl IntoIterator<Item = R>) -> Self {
        Self::from_cells(rows.into_iter().enumerate().flat_map(|(value, row)| {
            row.into_iter().enumerate().map(move |(class, weight)| (value, class, weight))
        }))
    }

    /// A table from `(value, class, rows)` cells, as the count kernel gives them.
    pub fn from_counts(cells: impl IntoIterator<Item = (u32, u32, u64)>) -> Self {
        Self::from_cells(
            cells.into_iter().map(|(value, class, rows)| (value as usize, class as usize, rows as f64)),
        )
    }

    /// A table from `(value, class, weight)` cells, each pair given at most once.
    ///
    /// Values and classes are numbered from 0: memory grows with the largest of each.
    pub fn from_cells(cells: impl IntoIterator<Item = (usize, usize, f64)>) -> Self {
        let mut table = Self::default();
        for (value, class, weight) in cells.into_iter().filter(|&(.., weight)| weight > 0.0) {
            table.cells.push(Cell { value, class, weight });
            add_at(&mut table.by_value, value, weight);
            add_at(&mut table.by_class, class, weight);
            table.total += weight;
        }
        table
    }

    /// The weight of the whole table.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// The weight of each class, up to the last that occurs.
    pub fn class_totals(&self) -> &[f64] {
        &self.by_class
    }

    /// H(class), in bits.
    pub fn entropy(&self) -> f64 {
        entropy(&self.by_class)
    }

    /// H(value), in bits.
    pub fn split_information(&self) -> f64 {
        *self.split_information.get_or_init(|| entropy(&self.by_value))
    }

    /// H(class | value), in bits: the entropy that is left once the value is known.
    pub fn conditional_entropy(&self) -> f64 {
        self.mean(|cell| self_information(cell.weight, self.by_value[cell.value])).min(self.entropy())
    }

    /// H(class) − H(class | value), in bits, also called mutual information.
    pub fn information_gain(&self) -> f64 {
        *self.gain.get_or_init(|| self.divergence_in_bits())
    }

    fn divergence_in_bits(&self) -> f64 {
        // Subtracting the entropies would cancel most digits of a weak feature's gain.
        let nats = self.divergence(|observed, expected| {
            let excess = (observed - expected) / expected;
            let log_ratio = if excess.abs() < 0.5 {
                libm::log1p(excess)
            } else {
                libm::log(observed) - libm::log(expected)
            };
            (observed * log_ratio - (observed - expected)).max(0.0)
        });
        let bits = (nats + self.expected_of_empty_cells(|_| 1.0)) * LOG2_E;
        bits.min(self.entropy()).min(self.split_information())
    }

    /// Information gain over split information, or 0 for a constant feature.
    pub fn gain_ratio(&self) -> f64 {
        ratio(self.information_gain(), self.split_information())
    }

    /// Information gain over H(class), or 0 for a constant class.
    pub fn uncertainty(&self) -> f64 {
        ratio(self.information_gain(), self.entropy())
    }

    /// Information gain over the mean of H(class) and H(value), or 0 when both are constant.
    pub fn symmetric_uncertainty(&self) -> f64 {
        ratio(2.0 * self.information_gain(), self.entropy() + self.split_information())
    }

    /// The Gini impurity of the class.
    pub fn gini(&self) -> f64 {
        gini(&self.by_class)
    }

    /// The fall in Gini impurity from the whole table to the weighted mean over its values.
    pub fn gini_gain(&self) -> f64 {
        // The same as the mean squared distance of each value's class shares from the table's.
        let of_cells = self.cells.iter().fold(0.0, |sum, cell| {
            let distance = cell.weight / self.by_value[cell.value] - self.class_share(cell.class);
            sum + self.value_share(cell.value) * distance * distance
        });
        (of_cells + self.expected_of_empty_cells(|class| self.class_share(class))).min(self.gini())
    }

    fn value_share(&self, value: usize) -> f64 {
        self.by_value[value] / self.total
    }

    fn class_share(&self, class: usize) -> f64 {
        self.by_class[class] / self.total
    }

    /// The weighted mean of `term` over the cells.
    fn mean(&self, term: impl Fn(&Cell) -> f64) -> f64 {
        self.cells.iter().fold(0.0, |sum, cell| sum + cell.weight / self.total * term(cell))
    }

    /// Adds `term` of each cell's share of the weight, and the share that independence would give it.
    fn divergence(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        self.cells.iter().fold(0.0, |sum, cell| {
            let expected = self.value_share(cell.value) * self.class_share(cell.class);
            sum + term(cell.weight / self.total, expected.max(f64::MIN_POSITIVE))
        })
    }

    /// The share that independence would give to the pairs that never occur, each times `factor(class)`.
    fn expected_of_empty_cells(&self, factor: impl Fn(usize) -> f64) -> f64 {
        let mut met = vec![0.0; self.by_class.len()];
        let mut cells = vec![0; self.by_class.len()];
        for cell in &self.cells {
            met[cell.class] += self.by_value[cell.value];
            cells[cell.class] += 1;
        }
        let values = self.by_value.iter().filter(|&&weight| weight > 0.0).count();
        (0..met.len()).filter(|&class| cells[class] < values).fold(0.0, |sum, class| {
            let never_met = (self.total - met[class]).max(0.0) / self.total;
            sum + never_met * self.class_share(class) * factor(class)
        })
    }
}

fn add_at(totals: &mut Vec<f64>, index: usize, weight: f64) {
    if index >= totals.len() {
        totals.resize(index + 1, 0.0);
    }
    totals[index] += weight;
}
