//! The algorithms and criteria that a model records, and the impurities behind the criteria.

use arrowwood_measure::{entropy_cost, gini_cost};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::float::rough_log2;

/// A named set of defaults for the one builder.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Algorithm {
    /// The best single tree with no tuning: binary splits corrected for chance, with the size and the
    /// shrinkage of predictions chosen by validation.
    #[default]
    Auto,
    /// Binary splits by Gini or squared error, with subsets of levels.
    Cart,
    /// C4.5, as Weka's J48 computes it.
    C45,
    /// One branch a level, by information gain.
    Id3,
}

/// The score by which splits compete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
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

/// How mixed some classes are. A *cost* is their total weight times that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Impurity {
    /// The chance that two rows differ in class.
    Gini,
    /// The information in a row's class, in bits.
    Entropy,
}

impl Impurity {
    /// The impurity that a criterion measures classes by.
    #[inline]
    pub fn of(criterion: Criterion) -> Self {
        match criterion {
            Criterion::Entropy | Criterion::GainRatio => Self::Entropy,
            Criterion::Gini | Criterion::SquaredError => Self::Gini,
        }
    }

    /// The cost of some class weights, with a small relative error.
    #[inline]
    pub fn cost(self, weights: impl Iterator<Item = f64> + Clone) -> f64 {
        let total = weights.clone().sum();
        match self {
            Self::Gini => gini_cost(weights, total),
            Self::Entropy => entropy_cost(weights, total),
        }
    }

    /// An estimate of a cost follows from the total weight and the sum of this term over the classes.
    #[inline(always)]
    pub const fn term(self, weight: f64) -> f64 {
        match self {
            Self::Gini => weight * weight,
            Self::Entropy => weight * rough_log2(weight),
        }
    }

    /// The cost of classes with this total `weight`, whose own term is `whole`, and this sum of `terms`.
    #[inline]
    pub fn cost_from_terms(self, weight: f64, whole: f64, terms: f64) -> f64 {
        match self {
            Self::Gini if weight > 0.0 => weight - terms / weight,
            Self::Gini => 0.0,
            Self::Entropy => whole - terms,
        }
    }
}
