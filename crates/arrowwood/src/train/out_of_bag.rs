//! A forest's scores on its own training rows, each predicted by the trees that did not draw it.

use arrowwood_model::Model;
use arrowwood_train::OutOfBag;
use serde::Serialize;

use super::report::{as_map, ranked};
use crate::Evaluation;
use crate::evaluate::{Observed, Scorer};
use crate::weighting::Weighting;

/// How a forest does out of bag.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OutOfBagReport {
    /// The scores, as on test rows.
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// Each feature, most important first, with its share of the rises in a tree's loss that shuffling each
    /// brings. They serialise as a map.
    #[serde(serialize_with = "as_map")]
    pub importances: Vec<(String, f64)>,
}

impl OutOfBagReport {
    /// There is none if every tree drew every row.
    pub(super) fn new(model: &Model, rows: &OutOfBag, weighting: Option<&Weighting>) -> Option<Self> {
        let OutOfBag { estimates, truths, weights, importances, .. } = rows.clone();
        let mut scorer = Scorer::new(model, "", weighting);
        scorer.add(Observed::estimated(estimates, truths, weights)).ok()?;
        Some(Self { evaluation: scorer.finish().ok()?, importances: ranked(model, importances) })
    }
}
