//! What kind of tree to grow.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::Error;

/// A named set of defaults for the one builder.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Algorithm {
    /// Binary splits by Gini or squared error, with subsets of levels.
    #[default]
    Cart,
    /// One branch a level, by information gain.
    Id3,
}

/// The score by which splits compete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Criterion {
    /// The fall in Gini impurity.
    Gini,
    /// Information gain.
    Entropy,
    /// Gain over split information, among the columns whose gain is at least average.
    GainRatio,
    /// The fall in variance: the criterion for a numeric target.
    SquaredError,
}

/// The shape of a split on a categorical column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum CategoricalSplit {
    /// Some levels against the others.
    Subset,
    /// One level against the others.
    OneVsRest,
    /// One branch a level.
    Multiway,
}

/// Factors by which the rows of each class are weighted.
#[derive(Clone, Debug, PartialEq)]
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
    /// The most leaves. The splits that gain most are made first.
    pub max_leaves: Option<usize>,
    /// Factors by which the rows of each class are weighted.
    pub class_weight: Option<ClassWeight>,
    /// Seeds every random draw.
    pub seed: u64,
}

impl Options {
    /// Refuses values that no table could satisfy, so that it can be done before reading one.
    pub fn validate(&self) -> Result<(), Error> {
        let given = match &self.class_weight {
            Some(ClassWeight::Given(weights)) => weights.as_slice(),
            _ => &[],
        };
        let sizes = [("min-leaf", self.min_leaf), ("min-split", self.min_split), ("min-gain", self.min_gain)];
        for (option, value) in sizes.into_iter().chain(given.iter().map(|&(_, x)| ("class-weight", Some(x))))
        {
            if let Some(value) = value.filter(|value| !(value.is_finite() && *value >= 0.0)) {
                return Err(Error::OutOfRange { option, value, expected: "a finite number, 0 or more" });
            }
        }
        if self.max_leaves == Some(0) {
            return Err(Error::OutOfRange { option: "max-leaves", value: 0.0, expected: "1 or more" });
        }
        Ok(())
    }
}
