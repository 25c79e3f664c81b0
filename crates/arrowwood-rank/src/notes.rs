//! Reasons to look twice at a feature.

use serde::Serialize;
use strum::Display;

use crate::score::{FeatureCounts, Gain, Scorer};
use crate::table::MISSING;
use crate::target_stats::square;
use crate::{FeatureScore, TargetMeasures};

/// The least share of the known rows that the distinct values of an identifier come to.
const IDENTIFIER_SHARE: f64 = 0.9;
/// With fewer rows, any text might be all different.
const IDENTIFIER_MIN_LEVELS: usize = 10;
/// Measurements in whole numbers are often all different in a table of fewer rows than this.
const IDENTIFIER_MIN_INTEGERS: usize = 100;
/// A score is no fluke if it is this many times what chance gives: for two levels and classes, p < 0.002.
const TIMES_CHANCE: f64 = 10.0;
/// Or if it is this many standard deviations above chance, which is less to ask of many levels.
const DEVIATIONS_ABOVE_CHANCE: f64 = 6.0;
/// Levels must score this many times what bins do, for `try_categorical`.
const TIMES_BINNED: f64 = 2.0;
/// A dominant feature scores this many times the runner-up, and explains this share of the target.
const TIMES_RUNNER_UP: f64 = 3.0;
const DOMINANT_SHARE: f64 = 0.25;

/// A reason to look twice at a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Note {
    /// Every row has the same value.
    Constant,
    /// No row has a value.
    AllMissing,
    /// Nearly every row has a value of its own.
    Identifier,
    /// Whether the value is missing gives most of the score.
    MostlyMissingness,
    /// It is far above the runner-up.
    Dominant,
    /// An integer column scores far higher as levels.
    TryCategorical,
}

impl Note {
    /// What the note means, and what to do about it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Constant => "every row has the same value",
            Self::AllMissing => "no row has a value",
            Self::Identifier => "nearly every row has a value of its own; consider --exclude",
            Self::MostlyMissingness => "most of the score comes from whether the value is missing",
            Self::Dominant => "far above every other column; check that it doesn't leak the target",
            Self::TryCategorical => "scores far higher as levels than as a number; try --categorical",
        }
    }
}

impl FeatureCounts {
    fn is_identifier(&self) -> bool {
        let known_rows: f64 = self.table.rows().filter(|level| level.0 != MISSING).map(|level| level.1).sum();
        let least = match (self.is_ordered, self.is_integer) {
            (false, _) => IDENTIFIER_MIN_LEVELS,
            (true, true) => IDENTIFIER_MIN_INTEGERS,
            (true, false) => return false,
        };
        self.distinct
            .is_some_and(|distinct| distinct >= least && distinct as f64 >= IDENTIFIER_SHARE * known_rows)
    }

    /// The notes that don't depend on other features.
    pub(crate) fn notes(&self, scorer: Scorer, gain: Gain) -> Vec<Note> {
        let has_missing = self.table.missing_weight() > 0.0;
        let is_missingness = || {
            let mask = scorer.gain(&self.table.grouped(|level| level.min(1)));
            mask.raw > TIMES_CHANCE * mask.chance && mask.raw > 0.5 * gain.raw
        };
        let is_better_as_levels = self.as_levels.as_ref().is_some_and(|table| {
            let levels = scorer.gain(table);
            // Chance is about chi-squared, with at least a degree of freedom for each level but one. A few levels of
            // heavy rows give most of it, so they are counted as effective rows are.
            let effective = square(table.draws().sum()) / table.draws().map(square).sum::<f64>();
            let deviation = levels.chance * (2.0 / (effective - 1.0).max(1.0)).sqrt();
            levels.adjusted() > (DEVIATIONS_ABOVE_CHANCE * deviation).max(TIMES_BINNED * gain.adjusted())
        });
        let notes = [
            (Note::Constant, self.distinct == Some(1) && !has_missing),
            (Note::AllMissing, self.distinct == Some(0)),
            (Note::Identifier, self.is_identifier()),
            (Note::MostlyMissingness, has_missing && is_missingness()),
            (Note::TryCategorical, is_better_as_levels),
        ];
        notes.into_iter().filter_map(|(note, applies)| applies.then_some(note)).collect()
    }
}

/// Notes the best feature if it is far above the runner-up.
pub(crate) fn mark_dominant(features: &mut [FeatureScore], target: TargetMeasures) {
    let whole = match target {
        TargetMeasures::Classes { entropy, .. } => entropy,
        TargetMeasures::Numbers { .. } => 1.0,
    };
    let mut ordered: Vec<_> = features.iter_mut().collect();
    ordered.sort_by(|a, b| b.adjusted().total_cmp(&a.adjusted()));
    if let [best, second, ..] = &mut ordered[..]
        && best.adjusted() > (TIMES_RUNNER_UP * second.adjusted()).max(DOMINANT_SHARE * whole)
    {
        best.notes.push(Note::Dominant);
    }
}
