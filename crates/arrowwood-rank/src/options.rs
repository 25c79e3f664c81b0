//! How features are scored and ordered.

use std::num::NonZeroUsize;
use std::str::FromStr;

use arrowwood_measure::Unit;
use arrowwood_train::Error::{NeedsClasses, NeedsNumbers};
use strum::{Display, EnumString, VariantNames};

use crate::Error;

/// The features to select, and the pairs to report, unless [`Scoring::top`] says otherwise.
const DEFAULT_TOP: usize = 10;

/// How features are scored and ordered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scoring {
    /// The order; `None` for the gain or the variance explained, less what chance would give.
    pub by: Option<Measure>,
    /// How an ordered column becomes levels.
    pub bins: Binning,
    /// The unit of every amount of information.
    pub unit: Unit,
    /// The most features and pairs to report; `None` for every feature, or ten of a selection, and ten pairs.
    pub top: Option<NonZeroUsize>,
    /// Report only features that don't repeat each other, in the order chosen.
    pub select: Option<Selection>,
    /// Also find the pairs that tell more together than apart.
    pub pairs: bool,
}

/// A score by which features can be ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Measure {
    /// The gain, less its mean when the target is shuffled.
    AdjustedGain,
    /// H(target) − H(target | feature), or mutual information.
    Gain,
    /// The gain over H(feature).
    GainRatio,
    /// The gain over H(target).
    Uncertainty,
    /// The gain over the mean of H(target) and H(feature).
    SymmetricUncertainty,
    /// The fall in Gini impurity.
    GiniGain,
    /// H(target | feature). The least is the best.
    ConditionalEntropy,
    /// H(feature).
    SplitInfo,
    /// The share of a numeric target's variance that is explained, less its mean when the target is shuffled.
    AdjustedVarianceExplained,
    /// The share of a numeric target's variance that lies between the feature's levels.
    VarianceExplained,
}

/// How an ordered column becomes levels. Missing rows are always a level of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binning {
    /// Bins of equal weight, as many as the cube root of the effective rows, but from 4 to 32.
    #[default]
    Auto,
    /// At most this many bins of equal weight.
    Equal(u16),
    /// The two sides of the best exact cut.
    Threshold,
    /// Fayyad and Irani's intervals.
    Mdl,
    /// A level for each value.
    Values,
}

/// A way to choose features that don't repeat each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Selection {
    /// Next, the feature whose least gain beside any one chosen feature is greatest.
    Cmim,
    /// Next, the feature whose gain most exceeds its mean mutual information with the chosen ones.
    Mrmr,
}

impl Scoring {
    /// Whether features are looked at together, which takes their rows and not just their tables.
    #[doc(hidden)]
    pub fn needs_rows(&self) -> bool {
        self.option_needing_rows().is_some()
    }

    /// The option, if any, that looks at features together and so needs their rows.
    #[doc(hidden)]
    pub fn option_needing_rows(&self) -> Option<&'static str> {
        self.pairs.then_some("--pairs").or(self.select.map(|_| "--select"))
    }

    pub(crate) fn require_tables_only(&self) -> Result<(), Error> {
        self.option_needing_rows().map_or(Ok(()), |option| Err(Error::NeedsRows { option }))
    }

    pub(crate) fn limit(&self) -> usize {
        self.top.map_or(DEFAULT_TOP, NonZeroUsize::get)
    }

    /// The measure to order by, if these options suit the target.
    pub(crate) fn measure(&self, target: &str, is_numeric: bool) -> Result<Measure, Error> {
        let default = if is_numeric { Measure::AdjustedVarianceExplained } else { Measure::AdjustedGain };
        let (by, target) = (self.by.unwrap_or(default), target.to_owned());
        let needs_numbers = matches!(by, Measure::AdjustedVarianceExplained | Measure::VarianceExplained);
        let refusal = match (is_numeric, needs_numbers) {
            (true, false) => NeedsClasses { setting: format!("--by {by}"), target },
            (false, true) => NeedsNumbers { setting: format!("--by {by}"), target },
            (true, _) if self.bins == Binning::Mdl => {
                NeedsClasses { setting: "--bins mdl".to_owned(), target }
            }
            _ => return Ok(by),
        };
        Err(refusal.into())
    }
}

impl Binning {
    /// Whether a column of many values can be binned so without all of its values at hand.
    #[doc(hidden)]
    pub fn works_in_passes(self) -> bool {
        matches!(self, Self::Auto | Self::Equal(..=255))
    }
}

impl Measure {
    /// Whether what chance would give is taken off.
    pub fn is_adjusted(self) -> bool {
        matches!(self, Self::AdjustedGain | Self::AdjustedVarianceExplained)
    }
}

impl FromStr for Binning {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.parse()) {
            ("auto", _) => Ok(Self::Auto),
            ("threshold", _) => Ok(Self::Threshold),
            ("mdl", _) => Ok(Self::Mdl),
            ("values", _) => Ok(Self::Values),
            (_, Ok(bins @ 2..)) => Ok(Self::Equal(bins)),
            _ => Err("expected a number of bins from 2 to 65535, or auto, threshold, mdl or values"),
        }
    }
}
