//! What kind of tree to grow.

mod forest;

use arrowwood_model::{Algorithm, Criterion};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

pub use self::forest::{Bootstrap, ForestMode, MaxFeatures};

/// The shape of a split on a categorical column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum CategoricalSplit {
    /// Some levels against the others.
    Subset,
    /// One level against the others.
    OneVsRest,
    /// One branch a level.
    Multiway,
}

/// A way to cut a grown tree back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Pruning {
    /// Keep every split.
    None,
    /// Keep the splits that lower an upper confidence limit on the errors.
    Pessimistic,
    /// Minimise the leaves' mean impurity plus α a leaf.
    CostComplexity,
    /// Minimise the leaves' total entropy, in bits, plus α a leaf.
    EntropyLoss,
    /// Keep the splits that lower the errors on validation rows.
    ReducedError,
}

/// Factors by which the rows of each class are weighted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ClassWeight {
    /// Every class gets the same total weight.
    Balanced,
    /// A factor for each class named; the others get 1.
    Given(Vec<(String, f64)>),
}

/// Training options. Whatever is `None` is left to the algorithm. Sizes are in row weight.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The defaults to start from.
    pub algorithm: Algorithm,
    /// The score by which splits compete.
    pub criterion: Option<Criterion>,
    /// The shape of a split on a categorical column.
    pub categorical_split: Option<CategoricalSplit>,
    /// The depth at which every node is a leaf. The root is at 0.
    pub max_depth: Option<usize>,
    /// The least weight in any branch.
    pub min_leaf: Option<f64>,
    /// The least weight in a node that is split.
    pub min_split: Option<f64>,
    /// The least fall in a node's own impurity for which it is split.
    pub min_gain: Option<f64>,
    /// The same, times the node's share of all the weight: scikit-learn's `min_impurity_decrease`.
    pub min_decrease: Option<f64>,
    /// The most leaves. The splits that gain most are made first.
    pub max_leaves: Option<usize>,
    /// Factors by which the rows of each class are weighted.
    pub class_weight: Option<ClassWeight>,
    /// How to prune. An `alpha` alone implies cost-complexity, and a `confidence` alone pessimistic pruning.
    pub prune: Option<Pruning>,
    /// The price of a leaf. Without it, validation chooses.
    pub alpha: Option<f64>,
    /// The confidence of pessimistic pruning, 0.25 by default. Less prunes more.
    pub confidence: Option<f64>,
    /// The number of trees. More than one makes a random forest.
    pub trees: Option<usize>,
    /// How many features each node draws. In a forest, by default, the square root of their number for
    /// classes and half of them for numbers.
    pub max_features: Option<MaxFeatures>,
    /// The rows that each tree is grown on. In a forest, by default, as many are drawn as there are.
    pub bootstrap: Option<Bootstrap>,
    /// Seeds every random draw.
    pub seed: u64,
}

impl Options {
    /// The setting, if there is one, for which the rows can't be read in passes, given so many targets.
    pub fn needs_memory(&self, targets: usize) -> Option<&'static str> {
        match self.forest_mode(targets) {
            Some(ForestMode::Forest) => Some("--trees"),
            Some(ForestMode::SeveralTargets) => Some("more than one --target"),
            Some(ForestMode::Draws) => Some("--max-features or --bootstrap"),
            None => (self.algorithm == Algorithm::C45).then_some("--algorithm c45"),
        }
    }
}
