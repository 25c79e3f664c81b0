//! The record of how validation chose a tree's size, or a forest's settings.

use serde::{Deserialize, Serialize};

/// What validation found. A loss is the Brier score, or for a numeric target the root mean squared error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Tuning {
    /// Where the validation rows came from.
    pub validation: Validation,
    /// The price of a leaf that was chosen, in the unit of the pruning method.
    pub alpha: f64,
    /// The loss at the size chosen. Being the best of several, it is a little optimistic.
    pub loss: f64,
    /// The loss of a single leaf.
    pub baseline_loss: f64,
    /// The accuracy at the size chosen; `None` for a numeric target.
    pub accuracy: Option<f64>,
    /// The accuracy of always predicting the commonest class.
    pub baseline_accuracy: Option<f64>,
    /// Whether these figures are weighted, by row weights or by class weights.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub weighted: bool,
    /// The sizes that were tried, smallest first. A forest has none.
    pub curve: Vec<CurvePoint>,
}

/// One size of tree that was tried.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The leaves that the tree would have had.
    pub leaves: usize,
    /// Its loss on validation rows.
    pub loss: f64,
}

/// A source of validation rows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Validation {
    /// Trees were grown without one of `of` equal folds of the training rows, this many `times`.
    Folds {
        /// The number of trees grown.
        times: usize,
        /// The number of folds.
        of: usize,
    },
    /// A table that the user gave.
    Table,
    /// The rows that each of a forest's trees did without, on which these settings were chosen.
    OutOfBag {
        /// The least weight in a leaf.
        min_leaf: f64,
        /// The number of features that a node draws.
        max_features: usize,
    },
}
