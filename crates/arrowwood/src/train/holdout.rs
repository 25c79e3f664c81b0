//! Keeping a share of the training table for testing.

use arrowwood_io::Source;
use arrowwood_model::Model;
use arrowwood_table::Progress;
use arrowwood_train::{Pick, TrainingSet};

use crate::evaluate::evaluate_some;
use crate::weighting::Weighting;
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
        Err(Error::Options(arrowwood_train::Error::OutOfRange { option: "holdout", value: share, expected }))
    }

    /// Draws among some rows, which were read from a source.
    pub(super) fn draw(
        (share, seed): (f64, u64),
        source: Source,
        table: &TrainingSet,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let rows =
            table.holdout(share, seed, progress).map_err(|cause| Error::training(source.name(), cause))?;
        let purpose = if share < 0.5 { "test on" } else { "train on" };
        Ok(Self { share, rows: rows.ok_or(Error::EmptyHoldout { share, purpose })?, source })
    }

    /// Scores a model that was trained on the other rows.
    pub(super) fn evaluate(
        self,
        model: &Model,
        weighting: Option<&Weighting>,
        progress: &Progress,
    ) -> Result<Evaluation, Error> {
        evaluate_some(model, self.source, weighting, &self.rows, progress).map_err(|error| match error {
            Error::NothingToScore { .. } => Error::EmptyHoldout { share: self.share, purpose: "test on" },
            other => other,
        })
    }
}
