//! The notes on the columns that a tree is about to be grown from.

use arrowwood_rank::{FeatureScore, Scoring};
use arrowwood_table::{Column, Progress};
use arrowwood_train::{Labels, Numbers};

/// The features that ranking has notes on, best first. Rows that it refuses are left for training to refuse.
pub(crate) fn screen(
    features: &[Column],
    labels: &Labels,
    weights: Option<&Numbers>,
    is_frequency: bool,
    progress: &Progress,
) -> Vec<FeatureScore> {
    let scoring = Scoring::default();
    let ranking = arrowwood_rank::rank(features.to_vec(), labels, weights, is_frequency, &scoring, progress);
    let features = ranking.map(|ranking| ranking.arranged(&scoring).features).unwrap_or_default();
    features.into_iter().filter(|feature| !feature.notes.is_empty()).collect()
}
