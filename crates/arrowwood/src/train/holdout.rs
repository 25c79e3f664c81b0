//! Keeping a share of the training table for testing.

use arrowwood_table::{Progress, Source};
use arrowwood_tree::{Model, Pick};

use crate::evaluate::evaluate_some;
use crate::{Error, Evaluation};

/// The rows that are held out, and the table that they are rows of.
pub(super) struct Holdout {
    share: f64,
    pub(super) rows: Pick,
    source: Source,
}

impl Holdout {
    pub(super) fn check(share: f64) -> Result<(), Error> {
        if share > 0.0 && share < 1.0 {
            return Ok(());
        }
        let expected = "between 0 and 1, such as 0.2";
        Err(Error::Options(arrowwood_tree::Error::OutOfRange { option: "holdout", value: share, expected }))
    }

    /// Draws among the rows of a source, of which there are so many.
    pub(super) fn draw(share: f64, seed: u64, source: Source, table_rows: u64) -> Result<Self, Error> {
        let rows = Pick::Drawn { seed, draws: 0..(share * u64::MAX as f64) as u64 };
        let has_any = |is_held| (0..table_rows).any(|row| rows.among(row, 1).value(0) == is_held);
        match [(true, "test on"), (false, "train on")].into_iter().find(|&(is_held, _)| !has_any(is_held)) {
            Some((_, purpose)) if table_rows > 0 => Err(Error::EmptyHoldout { share, purpose }),
            _ => Ok(Self { share, rows, source }),
        }
    }

    /// Scores a model that was trained on the other rows.
    pub(super) fn evaluate(
        self,
        model: &Model,
        weight: Option<&str>,
        progress: &Progress,
    ) -> Result<Evaluation, Error> {
        evaluate_some(model, self.source, weight, &self.rows, progress).map_err(|error| match error {
            Error::NothingToScore { .. } => Error::EmptyHoldout { share: self.share, purpose: "test on" },
            other => other,
        })
    }
}
