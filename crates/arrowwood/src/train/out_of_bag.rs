//! A forest's scores on its own training rows, each predicted by the trees that did not draw it.

use arrowwood_tree::{Model, OutOfBag};
use serde::{Serialize, Serializer};

use crate::Evaluation;
use crate::evaluate::{Observed, Scorer};

/// How a forest does out of bag.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OutOfBagReport {
    /// The scores, as on test rows.
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// Each feature, most important first, with how much shuffling it raises a tree's error rate or mean
    /// squared error. They serialise as a map.
    #[serde(serialize_with = "as_map")]
    pub importances: Vec<(String, f64)>,
}

impl OutOfBagReport {
    /// There is none if every tree drew every row.
    pub(super) fn new(model: &Model, rows: &OutOfBag) -> Option<Self> {
        let OutOfBag { estimates, truths, weights, importances } = rows.clone();
        let mut scorer = Scorer::new(model, "", None);
        scorer.add(Observed::estimated(estimates, truths, weights)).ok()?;
        let mut importances: Vec<_> =
            model.features().iter().map(|feature| feature.name.clone()).zip(importances).collect();
        importances.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(Self { evaluation: scorer.finish().ok()?, importances })
    }
}

fn as_map<S: Serializer>(importances: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(importances.iter().map(|(name, rise)| (name, rise)))
}
