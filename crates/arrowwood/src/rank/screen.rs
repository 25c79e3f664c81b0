//! The notes on the columns that a tree is about to be grown from.

use arrowwood_rank::{FeatureScore, Ranking, Scoring};
use arrowwood_table::{Column, Progress, Source};
use arrowwood_tree::{Labels, Numbers};

use crate::train::{Plan, again};

/// The features that ranking has notes on, best first. Rows that it refuses are left for training to refuse.
pub(crate) fn screen(
    features: &[Column],
    labels: &Labels,
    weights: Option<&Numbers>,
    progress: &Progress,
) -> Vec<FeatureScore> {
    noted(arrowwood_rank::rank(features.to_vec(), labels, weights, &Scoring::default(), progress).ok())
}

/// What [`screen`] gives, for a settled source whose rows are not in memory, within about `memory` bytes.
///
/// It takes one pass if every feature is categorical, and otherwise about four. Call it before the rows are
/// loaded, so that the two don't hold memory at once.
#[expect(dead_code, reason = "training beyond memory doesn't screen its columns yet")]
pub(crate) fn screen_source(
    source: &Source,
    plan: &Plan,
    memory: u64,
    progress: &Progress,
) -> Vec<FeatureScore> {
    noted(super::rank_source(again(source), plan, &Scoring::default(), memory, progress).ok())
}

fn noted(ranking: Option<Ranking>) -> Vec<FeatureScore> {
    let features = ranking.map(|ranking| ranking.arranged(&Scoring::default()).features).unwrap_or_default();
    features.into_iter().filter(|feature| !feature.notes.is_empty()).collect()
}
