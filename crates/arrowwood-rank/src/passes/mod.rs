//! Ranking in passes, in memory that doesn't grow with the rows.
//!
//! A categorical feature is counted in one pass. An ordered one is first probed, which finds its values if
//! they are few, and otherwise starts a search of its [`spans`] for where its bins end. A last pass counts it.
//! Each pass takes as many features as fit, whatever stage each has reached.

mod distinct;
mod edges;
mod pass;
mod spans;

use arrowwood_table::{Kind, has_order_keys};
use rayon::prelude::*;

pub use self::distinct::count_keys;
pub use self::pass::{Answer, Pass};
use self::pass::{Probe, ProbeResult};
use self::spans::{Bucket, QuantileSearch};
use crate::binning::Quantiles;
use crate::score::FeatureCounts;
use crate::table::Table;
use crate::target_stats::TargetStats;
use crate::{Binning, ColumnSpec, Error, FeatureScore, Overflow, Ranking, Scoring, TargetSpec};

/// What probing a column takes: its buckets, and the set of its keys at each size that it grows through.
const PROBE_BYTES: usize = 4 << 20;
/// What a key takes while its shuffle partition is counted.
const SHUFFLED_KEY_BYTES: u64 = 24;

/// Runs passes over a table's rows: on this machine, or on each *share* of them that a cluster's workers hold.
pub trait Executor {
    /// Why the rows couldn't be read, or can't be ranked.
    type Error;

    /// [Runs](Pass::run) a pass on every share, and [merges](Pass::merge) the answers.
    fn run_pass(&self, pass: Pass) -> Result<Answer, Self::Error>;

    /// Has every share [scatter](Pass::scatter) its keys, and [counts](count_keys) the distinct ones of each
    /// shuffle partition.
    fn count_partitions(
        &self,
        pass: Pass,
        partitions_each: usize,
        partitions: usize,
    ) -> Result<Vec<u64>, Self::Error>;

    /// Turns an error of ranking into the executor's own, which names the table.
    fn refuse(&self, cause: Error) -> Self::Error;
}

/// What the next pass must do for a feature.
enum Stage {
    /// It is to be counted by each of its values, as they turn up.
    Levels,
    /// It is ordered, and is to be probed for its distinct values.
    Unseen,
    /// It is to be counted by each of these keys.
    Keys(Vec<u64>),
    /// It has many values, whose number may be known. It is to be counted once the search is over.
    Bins(QuantileSearch, Option<usize>),
    Scored(FeatureScore),
}

/// Scores features as [`rank`](crate::rank) does, with counts that take at most `budget` bytes at a time.
///
/// The scores are the same to the last bit if the rows are in one share, or are classes without weights.
pub fn rank_in_passes<E: Executor>(
    executor: &E,
    target_spec: &TargetSpec,
    features: &[ColumnSpec],
    scoring: &Scoring,
    budget: usize,
) -> Result<Ranking, E::Error> {
    scoring.require_tables_only().map_err(|cause| executor.refuse(cause))?;
    let by = scoring
        .measure(&target_spec.target.name, target_spec.is_numeric)
        .map_err(|cause| executor.refuse(cause))?;
    let stage = |column: &ColumnSpec| {
        let is_probed = column.kind == Kind::Ordered
            && has_order_keys(&column.data_type)
            && scoring.bins.works_in_passes();
        if is_probed { Stage::Unseen } else { Stage::Levels }
    };
    let stages = features.iter().map(stage).collect();
    let mut job = Job {
        executor,
        target_spec: target_spec.clone(),
        features,
        scoring,
        budget,
        stages,
        quantiles: None,
    };
    if target_spec.weight.is_some() && job.stages.iter().any(|stage| matches!(stage, Stage::Unseen)) {
        // The unit of weight depends on the total.
        let stats = job.advance(&[])?.map_err(|overflow| executor.refuse(Error::Overflow(overflow)))?;
        job.quantiles = Quantiles::new(scoring.bins, &stats);
    }

    let (mut width, mut alone) = (usize::MAX, None);
    let stats = loop {
        let group = alone.take().map_or_else(|| job.next_group(width), |feature| vec![feature]);
        match job.advance(&group)? {
            Ok(stats) if job.next_group(1).is_empty() => break stats,
            Ok(_) => {}
            Err(overflow) if group.len() <= 1 => return Err(executor.refuse(Error::Overflow(overflow))),
            Err(Overflow { column, is_to_blame, .. }) => {
                alone =
                    group.iter().copied().find(|&feature| is_to_blame && features[feature].name == column);
                width = if alone.is_some() { width } else { group.len() / 2 };
            }
        }
    };
    let scores = job
        .stages
        .into_iter()
        .filter_map(|stage| if let Stage::Scored(score) = stage { Some(score) } else { None });
    Ok(Ranking::new(&stats, by, scoring.unit, scores.collect()))
}

struct Job<'a, E> {
    executor: &'a E,
    target_spec: TargetSpec,
    features: &'a [ColumnSpec],
    scoring: &'a Scoring,
    budget: usize,
    stages: Vec<Stage>,
    /// Known before any column is probed, if rows are weighted.
    quantiles: Option<Quantiles>,
}

impl<E: Executor> Job<'_, E> {
    /// Up to `width` features that are yet to be scored, with no more ordered ones than the budget can probe.
    fn next_group(&self, width: usize) -> Vec<usize> {
        let mut probes = 0..(self.budget / PROBE_BYTES).max(1);
        let is_taken = |&feature: &usize| match self.stages[feature] {
            Stage::Scored(_) => false,
            Stage::Levels => true,
            _ => probes.next().is_some(),
        };
        (0..self.features.len()).filter(is_taken).take(width).collect()
    }

    fn pass(&self) -> Pass {
        Pass {
            target_spec: self.target_spec.clone(),
            counted: Vec::new(),
            probed: Vec::new(),
            quantiles: self.quantiles,
            budget: self.budget,
        }
    }

    /// Takes some features a stage further, unless their counts overflow.
    fn advance(&mut self, group: &[usize]) -> Result<Result<TargetStats, Overflow>, E::Error> {
        let (mut pass, mut counted, mut probed) = (self.pass(), Vec::new(), Vec::new());
        for &feature in group {
            let (column, stage) = (&self.features[feature], &self.stages[feature]);
            let spans = match stage {
                Stage::Unseen => vec![Bucket::WHOLE],
                Stage::Bins(search, _) => search.spans(),
                _ => Vec::new(),
            };
            if spans.is_empty() {
                let firsts = match stage {
                    Stage::Keys(keys) => Some(keys.clone()),
                    Stage::Bins(search, _) => Some(search.firsts()),
                    _ => None,
                };
                pass.counted.push((column.clone(), firsts));
                counted.push(feature);
            } else {
                pass.probed.push(Probe {
                    name: column.name.clone(),
                    spans,
                    wants_keys: matches!(stage, Stage::Unseen),
                });
                probed.push(feature);
            }
        }
        pass.budget -= (probed.len() * PROBE_BYTES).min(self.budget / 2);
        let (counter, results) = match self.executor.run_pass(pass)?.0 {
            Ok(answer) => answer,
            Err(overflow) => return Ok(Err(overflow)),
        };
        let stats = counter.ordered_stats();
        stats.check(&self.target_spec.target.name).map_err(|cause| self.executor.refuse(cause))?;

        if self.target_spec.caps.is_none()
            && let Some(caps) = stats.caps(self.scoring.bins)
        {
            // Outliers show only once every row has been seen. Probes take no notice of them, but counts do.
            self.target_spec.caps = Some(caps);
            if !counted.is_empty() {
                drop((counter, results));
                return self.advance(group);
            }
        }

        let (features, stages, Scoring { bins, unit, .. }) = (self.features, &self.stages, *self.scoring);
        let scores =
            counter.ordered_tables().zip(&counted).map(|((dictionary, ordered, table), &feature)| {
                let counts = match stages[feature] {
                    Stage::Bins(_, distinct) => FeatureCounts::new(&features[feature], distinct, table),
                    // Only a threshold needs the values themselves.
                    Stage::Keys(_) => {
                        FeatureCounts::of_values(&features[feature], table, |_| None, bins, &stats).0
                    }
                    _ => dictionary.feature_counts(&ordered, table, bins, &stats),
                };
                (feature, counts.score(&stats, unit))
            });
        for (feature, score) in scores.collect::<Vec<_>>() {
            self.stages[feature] = Stage::Scored(score);
        }
        drop(counter);

        let mut uncounted = Vec::new();
        for (feature, result) in probed.into_iter().zip(results) {
            match &mut self.stages[feature] {
                Stage::Bins(search, _) => search.narrow(&result.buckets),
                stage => {
                    let column = &self.features[feature];
                    uncounted.extend(
                        (result.keys.is_none() && !column.data_type.is_floating()).then_some(feature),
                    );
                    *stage = stage_after_probe(column, result, bins, &stats);
                }
            }
        }
        self.count_distinct(&uncounted).map(|()| Ok(stats))
    }

    /// Finds how many values some features have. Only that shows whether whole numbers are an identifier.
    fn count_distinct(&mut self, features: &[usize]) -> Result<(), E::Error> {
        let rows = |&feature: &usize| {
            if let Stage::Bins(search, _) = &self.stages[feature] { search.rows } else { 0 }
        };
        let Some(rows) = features.iter().map(rows).max() else { return Ok(()) };
        let partitions_each =
            rows.saturating_mul(SHUFFLED_KEY_BYTES).div_ceil(self.budget.max(PROBE_BYTES) as u64) as usize;
        let probe = |&feature: &usize| Probe {
            name: self.features[feature].name.clone(),
            spans: Vec::new(),
            wants_keys: true,
        };
        let pass = Pass { probed: features.iter().map(probe).collect(), ..self.pass() };
        let counts =
            self.executor.count_partitions(pass, partitions_each, partitions_each * features.len())?;
        for (&feature, counts) in features.iter().zip(counts.chunks(partitions_each)) {
            if let Stage::Bins(_, distinct) = &mut self.stages[feature] {
                *distinct = Some(counts.iter().sum::<u64>() as usize);
            }
        }
        Ok(())
    }
}

/// What is to be done with an ordered column, once it has been probed whole.
fn stage_after_probe(
    column: &ColumnSpec,
    ProbeResult { buckets, keys }: ProbeResult,
    binning: Binning,
    stats: &TargetStats,
) -> Stage {
    let distinct = keys.as_ref().map(Vec::len);
    match (keys, Quantiles::new(binning, stats)) {
        (Some(keys), _) if FeatureCounts::new(column, distinct, Table::default()).takes_every_value() => {
            Stage::Keys(keys)
        }
        (_, Some(quantiles)) => Stage::Bins(QuantileSearch::new(quantiles, &buckets), distinct),
        (_, None) => Stage::Levels,
    }
}
