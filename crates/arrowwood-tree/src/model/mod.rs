//! A trained tree, with what is needed to read it and to apply it to other tables.

mod file;
mod file_gaps;
mod file_model;
mod file_scalar;
mod file_tree;
mod shrink;
mod tree;
mod tuning;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrowwood_table::{Kind, Value};

pub use file::FileError;
pub use file_scalar::{Number, Scalar};
pub use tree::{Missing, Node, Outcome, Split, Test, Tree};

pub(crate) use tree::likeliest;
pub use tuning::{CurvePoint, Tuning, Validation};

use crate::{Algorithm, Criterion};

/// A trained decision tree. It holds no paths, dates or timings, so equal data gives equal models.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) algorithm: Algorithm,
    pub(crate) criterion: Criterion,
    pub(crate) target: Target,
    pub(crate) features: Vec<Feature>,
    pub(crate) tree: Tree,
    pub(crate) shrinkage: f64,
    pub(crate) tuning: Option<Tuning>,
}

/// The column that a model predicts.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The column's name.
    pub name: String,
    /// The type of its values.
    pub data_type: DataType,
    /// The classes in value order, or none for regression.
    pub classes: Vec<Value>,
    /// The factor by which each class's rows were weighted, or none if they were not.
    pub class_weights: Vec<f64>,
    /// Whether the name is a condition on a table's columns, from which the values are derived.
    pub is_derived: bool,
}

/// A column that a model tests.
#[derive(Clone, Debug, PartialEq)]
pub struct Feature {
    /// The column's name.
    pub name: String,
    /// The type of its values.
    pub data_type: DataType,
    /// How its values were compared.
    pub kind: Kind,
    /// Categorical: the levels seen in training, in value order. Ordinal: the levels as declared.
    pub levels: Option<ArrayRef>,
    /// The share of the training weight that had no value.
    pub missing_share: f64,
}

impl Model {
    /// The algorithm that grew the tree.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The criterion by which splits were chosen.
    pub fn criterion(&self) -> Criterion {
        self.criterion
    }

    /// The column that the model predicts.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Records that the target's name is the condition that it was derived by.
    #[must_use]
    pub fn with_derived_target(mut self) -> Self {
        self.target.is_derived = true;
        self
    }

    /// The columns that the tree tests, in the training table's order. [`Split::feature`] indexes them.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The tree.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The weight with which each prediction is drawn towards those above it; 0 if none is.
    pub fn shrinkage(&self) -> f64 {
        self.shrinkage
    }

    /// How validation chose the tree's size, if it did.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.tuning.as_ref()
    }

    /// Replaces the tree by one pruned from it, and forgets the features that it no longer tests.
    pub(crate) fn pruned(mut self, prune: impl FnOnce(Tree) -> Tree) -> Self {
        self.tree = prune(self.tree);
        self.features = self.tree.renumber_features(self.features.into_iter());
        self
    }

    /// Each feature's share of the impurity that the tree removes. All are zero if it removes none.
    pub fn importances(&self) -> Vec<f64> {
        let mut gains = vec![0.0; self.features.len()];
        for (node, gain) in self.tree.nodes.iter().zip(self.tree.gains(self.criterion)) {
            node.split.iter().for_each(|split| gains[split.feature] += gain.max(0.0));
        }
        let total: f64 = gains.iter().sum();
        gains.iter().map(|gain| if total > 0.0 { gain / total } else { 0.0 }).collect()
    }
}

impl Target {
    /// Whether the target is a set of classes, not a number.
    pub fn is_classes(&self) -> bool {
        !self.classes.is_empty()
    }
}

/// For each flag, the number of set ones before it.
pub(crate) fn positions(flags: &[bool]) -> Vec<u32> {
    flags.iter().scan(0, |count, &flag| Some(std::mem::replace(count, *count + u32::from(flag)))).collect()
}
