//! Keeping a share of the training table for testing.

use arrow::buffer::BooleanBuffer;
use arrowwood_table::{Block, Column, Progress};
use arrowwood_tree::{Model, Numbers, Router, draw};
use hashbrown::HashSet;
use rayon::prelude::*;

use crate::evaluate::{Observer, Scorer};
use crate::{Error, Evaluation};

const BLOCK_ROWS: usize = 32 * 1024;

/// The rows that are held out, and the table that they are rows of.
pub(super) struct Holdout {
    share: f64,
    rows: BooleanBuffer,
    features: Vec<Column>,
    target: Column,
    weights: Option<Vec<f64>>,
}

impl Holdout {
    pub(super) fn check(share: f64) -> Result<(), Error> {
        if share > 0.0 && share < 1.0 {
            return Ok(());
        }
        let expected = "between 0 and 1, such as 0.2";
        Err(Error::Options(arrowwood_tree::Error::OutOfRange { option: "holdout", value: share, expected }))
    }

    /// Draws each row by its position alone, so that neither threads nor layout can change the result.
    pub(super) fn draw(
        share: f64,
        seed: u64,
        features: &[Column],
        target: &Column,
        weights: Option<&Numbers>,
    ) -> Result<Self, Error> {
        let limit = (share * u64::MAX as f64) as u64;
        let rows = BooleanBuffer::collect_bool(target.len(), |row| draw(seed, row as u64) < limit);
        let held = rows.count_set_bits();
        if !target.is_empty() && (held == 0 || held == rows.len()) {
            return Err(Error::EmptyHoldout {
                share,
                purpose: if held == 0 { "test on" } else { "train on" },
            });
        }
        let weights = weights.map(|weights| weights.values.clone());
        Ok(Self { share, rows, features: features.to_vec(), target: target.clone(), weights })
    }

    pub(super) fn rows(&self) -> BooleanBuffer {
        self.rows.clone()
    }

    /// Scores a model that was trained on the other rows.
    pub(super) fn evaluate(
        self,
        model: &Model,
        file: &str,
        progress: &Progress,
    ) -> Result<Evaluation, Error> {
        let Self { share, rows, features: mut columns, target, weights } = self;
        let used: HashSet<_> = model.features().iter().map(|feature| feature.name.as_str()).collect();
        columns.retain(|column| used.contains(column.name()));
        let types: Vec<_> = columns.iter().map(|column| column.data_type().clone()).collect();
        let router = Router::new(model, &types).expect("a model fits the columns that it was trained on");
        let observer = Observer::new(model, router, [target.data_type()])?;
        columns.push(target);

        progress.begin("testing", rows.len() as u64);
        let mut scorer = Scorer::new(model, file, None);
        for wave in Block::cut(&columns, BLOCK_ROWS).chunks(4 * rayon::current_num_threads()) {
            for mut seen in wave.par_iter().map(|block| observer.observe(block)).collect::<Vec<_>>() {
                let span = seen.first_row as usize..seen.first_row as usize + seen.nodes.len();
                progress.advance(span.len() as u64);
                // To the scorer, a row of no weight is no row.
                let weight =
                    |row| if rows.value(row) { weights.as_ref().map_or(1.0, |all| all[row]) } else { 0.0 };
                seen.weights = Some(span.map(weight).collect());
                // Training rows would dilute the tally.
                seen.tally = None;
                scorer.add(seen)?;
            }
        }
        scorer.finish().map_err(|_| Error::EmptyHoldout { share, purpose: "test on" })
    }
}
