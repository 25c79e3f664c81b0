//! What training has to tell besides the model.

use arrowwood_table::{Column, Kind};
use serde::{Serialize, Serializer};

use crate::{Evaluation, FeatureScore, Model, OutOfBagReport, Tuning};

/// How a model came about. It serialises as `arrowwood train --json` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TrainReport {
    /// The number of rows trained on.
    pub rows: usize,
    /// The number of rows left out because they have no target.
    pub unlabelled_rows: usize,
    /// The number of trees.
    pub trees: usize,
    /// The number of nodes in all of them, leaves included.
    pub nodes: usize,
    /// The number of leaves.
    pub leaves: usize,
    /// The depth of the deepest leaf; the root is at 0.
    pub depth: usize,
    /// The columns that the tree could choose from, in the table's order.
    #[serde(skip)]
    pub columns: Vec<ColumnSummary>,
    /// How validation chose the tree's size, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Tuning>,
    /// The model's features, most important first, each with its [share](crate::Model::importances). They serialise as
    /// a map.
    /// A forest that was not scored out of bag has none here.
    #[serde(serialize_with = "as_map")]
    pub importances: Vec<(String, f64)>,
    /// The features that ranking has notes on, best first, if they were screened.
    #[serde(skip)]
    pub noted: Vec<FeatureScore>,
    /// How a forest does on the training rows that each tree did without.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub out_of_bag: Option<OutOfBagReport>,
    /// The scores on test rows, if there were any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Evaluation>,
    /// Whether the test table has a file of the training table, so that its scores say nothing of new rows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tested_on_training_rows: bool,
    /// Whatever else the user should know.
    pub notes: Vec<String>,
    /// Where the time went.
    pub seconds: Seconds,
}

/// What a column was taken for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The column's name.
    pub name: String,
    /// How its values were compared.
    pub kind: Kind,
    /// The size of its dictionary, unless it is [`Kind::Ordered`].
    pub levels: Option<usize>,
}

/// Elapsed times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// From the start until the columns are encoded.
    pub read: f64,
    /// From then until the tree is finished.
    pub grow: f64,
    /// The whole job, with scoring out of bag, saving and testing.
    pub total: f64,
}

impl ColumnSummary {
    pub(super) fn new(column: &Column) -> Self {
        let levels = column.levels().filter(|_| column.kind() != Kind::Ordered).map(|levels| levels.len());
        Self { name: column.name().to_owned(), kind: column.kind(), levels }
    }
}

/// A model's features, each with its importance, greatest first.
pub(super) fn ranked(model: &Model, importances: Vec<f64>) -> Vec<(String, f64)> {
    let mut ranked: Vec<_> =
        model.features().iter().map(|feature| feature.name.clone()).zip(importances).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

pub(super) fn as_map<S: Serializer>(importances: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(importances.iter().map(|(name, share)| (name, share)))
}
