//! A trained tree, with what is needed to read it and to apply it to other tables.

mod binary_node;
mod build;
mod forest;
mod packed;
mod path;
mod shrink;
mod tree;
mod tuning;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use arrowwood_table::{Kind, Value};

use crate::criterion::{Algorithm, Criterion};

pub use path::{Path, PathStep, joint_path};
pub use tree::{Missing, Node, Outcome, Split, Test, Tree, likeliest};

pub use binary_node::{BinaryNode, BinarySplit, Leaf, MissingRoute, Predicate};
pub use forest::{Forest, ModelSize, class_ranges};
pub(crate) use packed::{MASKED_LEVELS, MISSING_KEY, PackedPredicate};
pub use packed::{NodeRef, PackedTree};
pub use shrink::Shrunk;

pub use tuning::{CurvePoint, Tuning, Validation};

/// A trained decision tree or forest. It holds no paths, dates or timings, so equal data gives equal models.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) algorithm: Algorithm,
    pub(crate) criterion: Criterion,
    pub(crate) target: Target,
    pub(crate) features: Vec<Feature>,
    pub(crate) tree: Tree,
    pub(crate) shrinkage: f64,
    pub(crate) tuning: Option<Tuning>,
    pub(crate) row_weight: Option<f64>,
    /// One for each feature, if they were measured on rows that the trees were not grown on.
    pub(crate) importances: Option<Vec<f64>>,
    pub(crate) matrix_width: Option<usize>,
    /// Every tree and target, if there are several of either. `tree` and `target` are then the first.
    pub(crate) forest: Option<Arc<Forest>>,
}

/// The column that a model predicts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Feature {
    /// The column's name.
    pub name: String,
    /// If it is a struct's field, the names of the structs around it and then its own. Otherwise none.
    pub path: Vec<String>,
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

    /// The column that the model predicts; of several, the first.
    #[inline]
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Records that the name of the target at a position is the condition that it was derived by.
    #[must_use]
    pub fn with_derived(mut self, target: usize) -> Self {
        self.target.is_derived |= target == 0;
        if let Some(target) =
            self.forest.as_mut().and_then(|forest| Arc::make_mut(forest).targets.get_mut(target))
        {
            target.is_derived = true;
        }
        self
    }

    /// The number of columns in the training table, if that was a matrix, whose columns have only positions.
    pub fn matrix_width(&self) -> Option<usize> {
        self.matrix_width
    }

    /// Records the [width](Self::matrix_width) of the matrix that it was trained on.
    #[must_use]
    pub fn with_matrix_width(self, matrix_width: Option<usize>) -> Self {
        Self { matrix_width, ..self }
    }

    /// Records each feature's [path](Feature::path), which `find` gives from its name.
    #[must_use]
    pub fn with_paths(mut self, find: impl Fn(&str) -> Vec<String>) -> Self {
        self.features.iter_mut().for_each(|feature| feature.path = find(&feature.name));
        self
    }

    /// The columns that the model tests, in the training table's order. [`Split::feature`] indexes them.
    #[inline]
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The tree; of a forest, the first. [`Self::member`] gives any other.
    #[inline]
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The weight with which each prediction is drawn towards those above it or, in a forest, the share of it
    /// that is the training rows' mean. It is 0 if predictions are not shrunk.
    pub fn shrinkage(&self) -> f64 {
        self.forest.as_ref().map_or(self.shrinkage, |forest| forest.shrinkage)
    }

    /// How validation chose the tree's size or the forest's settings, if it did.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.tuning.as_ref()
    }

    /// The weight that stands for one row of evidence, Σw² / Σw, if the training rows had weights. A node's
    /// effective number of rows is its weight, before any class weights, over this. Frequencies give `None`.
    pub fn row_weight(&self) -> Option<f64> {
        self.row_weight
    }

    /// The share of the training weight, before any class weights, in each class of the target at a position.
    pub fn class_shares(&self, target: usize) -> Vec<f64> {
        let Some(own) = self.targets().get(target).filter(|own| own.is_classes()) else { return Vec::new() };
        let unweighted = |(class, share): (usize, f64)| share / own.class_weights.get(class).unwrap_or(&1.0);
        shares(self.means(target).into_iter().enumerate().map(unweighted).collect())
    }

    /// The training rows' mean of the target at a position, if it is a number.
    pub fn mean(&self, target: usize) -> Option<f64> {
        self.targets().get(target).filter(|own| !own.is_classes()).map(|_| self.means(target)[0])
    }

    fn means(&self, target: usize) -> Vec<f64> {
        self.forest
            .as_ref()
            .map_or_else(|| self.tree.means(&self.target), |forest| forest.means[target].clone())
    }

    /// Whether [`Self::importances`] were measured on rows that the trees were not grown on.
    pub fn has_held_out_importances(&self) -> bool {
        self.importances.is_some()
    }

    /// Each feature's share of what the model gains over a constant: on validation or out-of-bag rows if it
    /// [had any](Self::has_held_out_importances), and otherwise as [`Self::impurity_importances`].
    pub fn importances(&self) -> Vec<f64> {
        self.importances.clone().unwrap_or_else(|| self.impurity_importances())
    }

    /// Each feature's share of the impurity that the tree removes, or the mean of those shares over a
    /// forest's trees. All are zero if none is removed.
    pub fn impurity_importances(&self) -> Vec<f64> {
        match &self.forest {
            Some(forest) => forest.importances(self.criterion),
            None => self.tree.importances(&self.tree.gains(self.criterion), self.features.len()),
        }
    }
}

impl Tree {
    /// The root's share of each of a target's classes, or its one mean.
    pub(crate) fn means(&self, target: &Target) -> Vec<f64> {
        let mut means = vec![[0.0]; target.classes.len().max(1)];
        self.nodes[0].add_means([1.0], &mut means);
        means.into_flattened()
    }

    /// The share of the nodes' `gains` that each of so many `features` has.
    fn importances(&self, gains: &[f64], features: usize) -> Vec<f64> {
        let mut sums = vec![0.0; features];
        for (node, gain) in self.nodes.iter().zip(gains) {
            node.split.iter().for_each(|split| sums[split.feature] += gain.max(0.0));
        }
        shares(sums)
    }
}

/// Each amount over their total, unless that is zero.
pub fn shares(amounts: Vec<f64>) -> Vec<f64> {
    let total: f64 = amounts.iter().sum();
    amounts.into_iter().map(|amount| if total > 0.0 { amount / total } else { 0.0 }).collect()
}

impl Feature {
    /// The number of its levels, which is 0 unless it is categorical or ordinal.
    pub fn level_count(&self) -> usize {
        self.levels.as_ref().map_or(0, |levels| levels.len())
    }
}

impl Target {
    /// Whether the target is a set of classes, not a number.
    #[inline]
    pub fn is_classes(&self) -> bool {
        !self.classes.is_empty()
    }
}

/// For each flag, the number of set ones before it.
pub fn positions(flags: &[bool]) -> Vec<u32> {
    flags.iter().scan(0, |count, &flag| Some(std::mem::replace(count, *count + u32::from(flag)))).collect()
}

/// The type of a feature's thresholds. Those of an ordinal feature are positions in its levels.
pub fn threshold_type(feature: &Feature) -> &DataType {
    if feature.kind == Kind::Ordinal { &DataType::UInt32 } else { &feature.data_type }
}
