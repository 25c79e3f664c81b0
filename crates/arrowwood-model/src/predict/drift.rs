//! Drift: how a table differs from the one that a model was trained on, in unseen levels and missing values.

use std::fmt::{self, Display, Formatter};

use crate::model::Model;

/// Missing values have drifted if their share rose by this much, ...
const DRIFT_RISE: f64 = 0.1;
/// ... their odds rose by this factor, ...
const DRIFT_ODDS: f64 = 2.0;
/// ... and the rise is this many standard errors, so that a few rows don't show it by chance.
const DRIFT_ERRORS: f64 = 3.0;

/// Counts of the missing values and unseen levels in each of a model's features.
#[derive(Clone, Debug)]
pub struct DriftCounts {
    pub(super) rows: u64,
    pub(super) features: Vec<FeatureCounts>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct FeatureCounts {
    pub(super) missing: u64,
    pub(super) unseen: u64,
    /// The row, counted from 1, and the level.
    pub(super) first_unseen: Option<(u64, String)>,
}

/// A way in which a column is unlike what the model was trained on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Drift {
    /// It holds levels that training did not.
    UnseenLevels {
        /// The column's name.
        column: String,
        /// The number of rows that hold one.
        rows: u64,
        /// The first such row, counted from 1.
        first_row: u64,
        /// That row's level.
        first_level: String,
    },
    /// It is missing far more often than in training.
    MoreMissing {
        /// The column's name.
        column: String,
        /// The share of rows that have no value.
        share: f64,
        /// That share in training.
        trained_share: f64,
    },
}

impl DriftCounts {
    /// Counts of no rows, for a model's features.
    pub fn new(model: &Model) -> Self {
        Self { rows: 0, features: vec![FeatureCounts::default(); model.features.len()] }
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Adds the counts of later rows.
    pub fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        for (feature, later) in self.features.iter_mut().zip(later.features) {
            feature.missing += later.missing;
            feature.unseen += later.unseen;
            feature.first_unseen = feature.first_unseen.take().or(later.first_unseen);
        }
    }

    /// The drifts that the counts show, in the order of the model's features.
    pub fn drifts(&self, model: &Model) -> Vec<Drift> {
        let mut drifts = Vec::new();
        for (feature, counts) in model.features.iter().zip(&self.features) {
            if let Some((first_row, first_level)) = counts.first_unseen.clone() {
                let column = feature.name.clone();
                drifts.push(Drift::UnseenLevels { column, rows: counts.unseen, first_row, first_level });
            }
            let (share, trained_share) = (counts.missing as f64 / self.rows as f64, feature.missing_share);
            if has_drifted(trained_share, share, self.rows) {
                drifts.push(Drift::MoreMissing { column: feature.name.clone(), share, trained_share });
            }
        }
        drifts
    }
}

fn has_drifted(before: f64, now: f64, rows: u64) -> bool {
    let standard_error = (before * (1.0 - before) / rows as f64).sqrt();
    now - before >= DRIFT_RISE.max(DRIFT_ERRORS * standard_error)
        && now * (1.0 - before) >= DRIFT_ODDS * before * (1.0 - now)
}

impl Display for Drift {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnseenLevels { column, rows: 1, first_row, first_level } => {
                write!(
                    f,
                    "column {column:?} has a level unseen in training, {first_level:?}, in row {first_row}"
                )
            }
            Self::UnseenLevels { column, rows, first_row, first_level } => write!(
                f,
                "column {column:?} has levels unseen in training in {rows} rows, first {first_level:?} in row {first_row}"
            ),
            Self::MoreMissing { column, share, trained_share } => write!(
                f,
                "column {column:?} is missing in {:.1}% of rows, against {:.1}% in training",
                100.0 * share,
                100.0 * trained_share
            ),
        }
    }
}
