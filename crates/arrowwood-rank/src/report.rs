//! Scores, as they are reported.

use std::fmt::Display;

use arrowwood_measure::Unit;
use arrowwood_model::{Number, Scalar};
use arrowwood_train::Outliers;
use serde::{Serialize, Serializer};

use crate::notes::mark_dominant;
use crate::outliers::Uncapped;
use crate::target_stats::TargetStats;
use crate::{Measure, Note, Scoring};

/// Scores that agree to this many bits are tied, and the earlier column wins.
const TIE_BITS: u32 = 40;

/// Features and their scores. It serialises as `arrowwood rank --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The number of rows scored, with the copies that any frequencies stand for.
    pub rows: u64,
    /// Their total weight.
    pub weight: Number,
    /// The number of rows left out because they have no target.
    pub unlabelled_rows: u64,
    /// The unit of every amount of information.
    #[serde(serialize_with = "as_text")]
    pub unit: Unit,
    /// The measure that orders the features, unless they were selected.
    #[serde(serialize_with = "as_text")]
    pub by: Measure,
    /// How uncertain the target is to begin with.
    #[serde(flatten)]
    pub target: TargetMeasures,
    /// The features, best first; or those selected, in the order chosen.
    pub features: Vec<FeatureScore>,
    /// The pairs that tell more together than apart, best first, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairs: Option<Vec<Pair>>,
    /// The values of a numeric target that were capped for the adjusted scores.
    #[serde(skip)]
    pub outliers: Option<Outliers>,
    /// Whatever else the user should know.
    pub notes: Vec<String>,
    /// The name and a level of each column of text that looks like numbers, even if it was not selected.
    #[serde(skip)]
    #[doc(hidden)]
    pub numbers_as_text: Vec<(String, String)>,
}

/// How uncertain a target is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum TargetMeasures {
    /// A target of classes.
    Classes {
        /// H(target).
        entropy: f64,
        /// The Gini impurity.
        gini: f64,
    },
    /// A numeric target.
    Numbers {
        /// The weighted mean.
        mean: f64,
        /// The weighted mean of the squared distances from it.
        variance: f64,
    },
}

/// One feature's scores.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FeatureScore {
    /// The column's name.
    pub name: String,
    /// The number of different known values, or `None` for a column of floats that has more than 65,536.
    pub distinct: Option<usize>,
    /// The weight of the missing rows.
    pub missing: Number,
    /// The number of levels that were scored: values or bins, and one for any missing rows.
    pub levels: usize,
    /// The scores.
    #[serde(flatten)]
    pub measures: FeatureMeasures,
    /// The best cut, if one was asked for: values up to it are on one side.
    pub threshold: Option<Scalar>,
    /// What it added to the features chosen before it, if it was selected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection_score: Option<f64>,
    /// Reasons to look twice.
    pub notes: Vec<Note>,
    /// One of its levels, if they are text that looks like numbers.
    #[serde(skip)]
    pub(crate) number_as_text: Option<String>,
    /// Its other scores, until it is settled whether the target's outliers are to be capped.
    #[serde(skip)]
    pub(crate) uncapped: Option<Box<Uncapped>>,
}

/// A feature's scores, for either kind of target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum FeatureMeasures {
    /// For a target of classes.
    Classes(ClassMeasures),
    /// For a numeric target.
    Numbers(NumberMeasures),
}

/// A feature's scores for a target of classes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "each is the `Measure` of its name")]
#[non_exhaustive]
pub struct ClassMeasures {
    pub conditional_entropy: f64,
    pub gain: f64,
    pub adjusted_gain: f64,
    pub split_info: f64,
    pub gain_ratio: f64,
    pub uncertainty: f64,
    pub symmetric_uncertainty: f64,
    pub gini_gain: f64,
}

/// A feature's scores for a numeric target.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "each is the `Measure` of its name")]
#[non_exhaustive]
pub struct NumberMeasures {
    pub variance_explained: f64,
    pub adjusted_variance_explained: f64,
}

/// Two features that tell more together than apart.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// Their names, in the table's order.
    pub features: [String; 2],
    /// The gain of their joint levels, less the gain of each. All three are adjusted if the order is.
    pub synergy: f64,
    /// The gain of their joint levels.
    pub gain: f64,
    /// That, less its mean when the target is shuffled.
    pub adjusted_gain: f64,
}

impl FeatureScore {
    /// A score, if it is one for this kind of target.
    pub fn measure(&self, measure: Measure) -> Option<f64> {
        use FeatureMeasures::{Classes, Numbers};
        Some(match (measure, self.measures) {
            (Measure::AdjustedGain, Classes(scores)) => scores.adjusted_gain,
            (Measure::Gain, Classes(scores)) => scores.gain,
            (Measure::GainRatio, Classes(scores)) => scores.gain_ratio,
            (Measure::Uncertainty, Classes(scores)) => scores.uncertainty,
            (Measure::SymmetricUncertainty, Classes(scores)) => scores.symmetric_uncertainty,
            (Measure::GiniGain, Classes(scores)) => scores.gini_gain,
            (Measure::ConditionalEntropy, Classes(scores)) => scores.conditional_entropy,
            (Measure::SplitInfo, Classes(scores)) => scores.split_info,
            (Measure::AdjustedVarianceExplained, Numbers(scores)) => scores.adjusted_variance_explained,
            (Measure::VarianceExplained, Numbers(scores)) => scores.variance_explained,
            _ => return None,
        })
    }

    /// The score that is corrected for chance.
    pub fn adjusted(&self) -> f64 {
        match self.measures {
            FeatureMeasures::Classes(scores) => scores.adjusted_gain,
            FeatureMeasures::Numbers(scores) => scores.adjusted_variance_explained,
        }
    }
}

impl Ranking {
    /// A ranking of features that are yet to be [arranged](Self::arranged).
    pub(crate) fn new(stats: &TargetStats, by: Measure, unit: Unit, features: Vec<FeatureScore>) -> Self {
        let target =
            match stats.uncapped.or(stats.moments).map(|moments| moments.mean_and_variance(stats.weight())) {
                Some((mean, variance)) => TargetMeasures::Numbers { mean, variance },
                None => TargetMeasures::Classes {
                    entropy: unit.express(arrowwood_measure::entropy(&stats.class_weights)),
                    gini: arrowwood_measure::gini(&stats.class_weights),
                },
            };
        let TargetStats { rows, unlabelled_rows, .. } = *stats;
        let (weight, outliers) = (Number(stats.weight() * stats.unit()), stats.outliers());
        let example =
            |feature: &FeatureScore| feature.number_as_text.clone().map(|text| (feature.name.clone(), text));
        let numbers_as_text = features.iter().filter_map(example).collect();
        Self {
            rows,
            weight,
            unlabelled_rows,
            unit,
            by,
            target,
            features,
            pairs: None,
            outliers,
            notes: Vec::new(),
            numbers_as_text,
        }
    }

    /// Puts features that are in the table's order into their final one, and keeps the top of it.
    #[doc(hidden)]
    pub fn arranged(mut self, scoring: &Scoring) -> Self {
        if scoring.select.is_some() {
            return self;
        }
        self.settle_outliers();
        mark_dominant(&mut self.features, self.target);
        let by = self.by;
        let sign = if by == Measure::ConditionalEntropy { 1.0 } else { -1.0 };
        let key = |feature: &FeatureScore| sign * coarse(feature.measure(by).unwrap_or(0.0));
        self.features.sort_by(|a, b| key(a).total_cmp(&key(b)));
        // When nothing beats chance, an identifier's exact 0 would otherwise lead.
        let is_idle =
            |feature: &FeatureScore| feature.notes.contains(&Note::Identifier) && feature.adjusted() <= 0.0;
        if let Some(first) =
            self.features.iter().position(|feature| !is_idle(feature)).filter(|_| by.is_adjusted())
        {
            self.features[..=first].rotate_right(1);
        }
        self.features.truncate(scoring.top.map_or(usize::MAX, Into::into));
        self
    }
}

/// A score without the last bits, in which two features with the same table in another order may differ.
pub(crate) fn coarse(score: f64) -> f64 {
    let dropped = 1 << (f64::MANTISSA_DIGITS - TIE_BITS);
    f64::from_bits((score.to_bits() + dropped / 2) & !(dropped - 1)) + 0.0
}

pub(crate) fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
