//! The gain that a column shows by chance, when it has nothing to do with the target.
//!
//! One fixed split's gain is a multiple of a chi-square variable. The best of many is larger, by an amount
//! that grows slowly with the cuts tried and in proportion to the levels sorted.

use std::sync::LazyLock;

use arrowwood_model::internal::Impurity;

use crate::options::CategoricalSplit;

/// A gain this many units above the mean of chance comes up less than once in a thousand.
const SIGNIFICANT_UNITS: f64 = 12.0;

/// The gain of one fixed binary split on a useless column.
#[derive(Clone, Copy)]
pub(crate) struct Chance {
    mean: f64,
    /// Its standard deviation over √2, which is also what each unit of [`selection_bias`] adds to it.
    pub unit: f64,
}

impl Chance {
    /// For a numeric target, at a node with this cost a row.
    pub fn of_numbers(cost_a_row: f64) -> Self {
        Self { mean: cost_a_row, unit: cost_a_row }
    }

    /// For classes with these weights, where an effective row weighs `row_weight`.
    pub fn of_classes(
        impurity: Impurity,
        weights: impl Iterator<Item = f64> + Clone,
        row_weight: f64,
    ) -> Self {
        let (mean, degrees) = match impurity {
            Impurity::Gini => {
                let gini = impurity.cost(weights.clone()) / weights.sum::<f64>();
                // Rare classes hardly move Gini, so they count for less.
                (gini, (gini / (1.0 - gini)).max(1.0))
            }
            Impurity::Entropy => {
                let degrees = (weights.clone().count() as f64 - 1.0).max(1.0);
                // Levels of a row or two gain more than the chi-square says: up to all of their entropy.
                let entropy = impurity.cost(weights.clone()) / weights.sum::<f64>();
                (entropy.max(degrees / (2.0 * std::f64::consts::LN_2)), degrees)
            }
        };
        Self { mean: mean * row_weight, unit: mean * row_weight / degrees.sqrt() }
    }

    /// For the sum of several targets' gains, each times a factor, taking them to be independent.
    pub fn of_sum(parts: impl Iterator<Item = (Self, f64)>) -> Self {
        let add = |(mean, squares), (part, factor): (Self, f64)| {
            (mean + factor * part.mean, squares + (factor * part.unit).powi(2))
        };
        let (mean, squares): (f64, f64) = parts.fold((0.0, 0.0), add);
        Self { mean, unit: squares.sqrt() }
    }

    /// The least gain, net of its penalty, that is too much for chance.
    pub fn significant_gain(self) -> f64 {
        self.mean + SIGNIFICANT_UNITS * self.unit
    }
}

/// The units that searching adds to a chance gain, for a column with this many `values`, split in this
/// `shape` or else at a threshold.
pub(crate) fn selection_bias(shape: Option<CategoricalSplit>, values: usize) -> f64 {
    let others = values.max(2) as f64 - 1.0;
    match shape {
        // Neighbouring cuts are much alike, so they count for less than as many separate levels.
        None => 0.8 * log(values.max(2) - 1),
        Some(CategoricalSplit::OneVsRest) => 1.3 * log(values.max(2) - 1),
        // Parting normal variables by sign explains 2/π of their variance.
        Some(CategoricalSplit::Subset) => std::f64::consts::FRAC_2_PI * (others - 1.0),
        Some(CategoricalSplit::Multiway) => others - 1.0,
    }
}

/// Small nodes ask for the same few logarithms millions of times.
fn log(number: usize) -> f64 {
    static SMALL: LazyLock<[f64; 256]> =
        LazyLock::new(|| std::array::from_fn(|number| libm::log(number as f64)));
    SMALL.get(number).copied().unwrap_or_else(|| libm::log(number as f64))
}
