//! Feature scores, selections, counts and entropies.

mod bins;
mod counts;
mod notes;
mod outliers;
mod passes;
mod peers;
mod scores;
mod together;
mod weights;

use std::path::{Path, PathBuf};

use arrowwood::{Data, Error, FeatureScore, Measure, Progress, RankOptions, Ranking};

fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(name)
}

/// Ranks against the target `y`.
fn try_rank(data: impl Into<Data>, adjust: impl FnOnce(&mut RankOptions)) -> Result<Ranking, Error> {
    let mut options = RankOptions::new("y");
    adjust(&mut options);
    arrowwood::rank(data, &options, &Progress::default())
}

#[track_caller]
fn rank_with(data: impl Into<Data>, adjust: impl FnOnce(&mut RankOptions)) -> Ranking {
    try_rank(data, adjust).unwrap()
}

#[track_caller]
fn rank(data: impl Into<Data>) -> Ranking {
    rank_with(data, |_| {})
}

fn weigh(options: &mut RankOptions) {
    options.columns.weight = Some("w".to_owned());
}

fn names(ranking: &Ranking) -> Vec<&str> {
    ranking.features.iter().map(|feature| feature.name.as_str()).collect()
}

#[track_caller]
fn feature<'a>(ranking: &'a Ranking, name: &str) -> &'a FeatureScore {
    ranking.features.iter().find(|feature| feature.name == name).unwrap()
}

/// The gain, or the share of the variance explained.
fn raw(feature: &FeatureScore) -> f64 {
    feature.measure(Measure::Gain).or(feature.measure(Measure::VarianceExplained)).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

/// Requires the same features to have the same levels and scores, but for rounding.
#[track_caller]
fn assert_alike(found: &Ranking, expected: &Ranking) {
    assert_eq!(found.features.len(), expected.features.len());
    for expected in &expected.features {
        let found = feature(found, &expected.name);
        let facts = |of: &FeatureScore| (of.name.clone(), of.distinct, of.levels, of.threshold.clone());
        assert_eq!(facts(found), facts(expected));
        assert_near(raw(found), raw(expected), 1e-10);
        assert_near(found.adjusted(), expected.adjusted(), 1e-10);
    }
}
