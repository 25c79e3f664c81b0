//! The options of a forest: what is drawn at random for each tree and each node.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use arrowwood_model::Criterion;

use super::Options;

/// How many features a node draws, of those that vary in it. At least one is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MaxFeatures {
    /// The square root of their number, rounded down.
    Sqrt,
    /// Its logarithm to base 2, rounded down.
    Log2,
    /// This share of them, rounded down.
    Share(f64),
    /// This many.
    Count(usize),
}

/// The rows that each tree is grown on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Bootstrap {
    /// All of them, once each.
    None,
    /// This share of their number, drawn with replacement.
    Share(f64),
}

impl FromStr for MaxFeatures {
    type Err = &'static str;

    /// A whole number is a count, and any other a share.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "sqrt" => Ok(Self::Sqrt),
            "log2" => Ok(Self::Log2),
            "all" => Ok(Self::Share(1.0)),
            _ => (text.parse().map(Self::Count).or_else(|_| text.parse().map(Self::Share)))
                .map_err(|_| "expected sqrt, log2, all, a count such as 4, or a share such as 0.5"),
        }
    }
}

impl FromStr for Bootstrap {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "none" => Ok(Self::None),
            _ => text.parse().map(Self::Share).map_err(|_| "expected none, or a share such as 0.5"),
        }
    }
}

impl MaxFeatures {
    pub(crate) fn of(self, features: usize) -> usize {
        let count = match self {
            Self::Sqrt => features.isqrt(),
            Self::Log2 => features.max(1).ilog2() as usize,
            Self::Share(share) => (share * features as f64) as usize,
            Self::Count(count) => count,
        };
        count.min(features).max(1)
    }
}

/// Why a model is grown by the forest's builder, which has fewer options than that of one ordinary tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ForestMode {
    /// More than one tree.
    Forest,
    /// More than one target.
    SeveralTargets,
    /// One tree that draws its features or its rows.
    Draws,
}

impl Display for ForestMode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Forest => "a forest",
            Self::SeveralTargets => "several targets",
            Self::Draws => "--max-features or --bootstrap",
        })
    }
}

impl Options {
    /// Why these options, for so many targets, need the forest's builder, if they do.
    pub(crate) fn forest_mode(&self, targets: usize) -> Option<ForestMode> {
        let draws = self.max_features.is_some() || matches!(self.bootstrap, Some(Bootstrap::Share(_)));
        let reasons = [
            (self.trees > Some(1), ForestMode::Forest),
            (targets > 1, ForestMode::SeveralTargets),
            (draws, ForestMode::Draws),
        ];
        reasons.into_iter().find_map(|(holds, forest_mode)| holds.then_some(forest_mode))
    }

    /// The features that a node draws, or `None` for all of them in the table's order.
    pub(crate) fn drawn_features(&self, criterion: Criterion) -> Option<MaxFeatures> {
        let usual =
            if criterion == Criterion::SquaredError { MaxFeatures::Share(0.5) } else { MaxFeatures::Sqrt };
        self.max_features.or((self.trees > Some(1)).then_some(usual))
    }

    /// The share of the rows that is drawn for each tree, if any are.
    pub(crate) fn drawn_rows(&self) -> Option<f64> {
        match self.bootstrap {
            Some(Bootstrap::Share(share)) => Some(share),
            Some(Bootstrap::None) => None,
            None => (self.trees > Some(1)).then_some(1.0),
        }
    }
}
