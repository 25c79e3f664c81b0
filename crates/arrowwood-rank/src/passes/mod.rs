//! Ranking in passes, in memory that doesn't grow with the rows.
//!
//! A categorical feature is counted in one pass. An ordered one is first probed, which finds its values if
//! they are few, and otherwise starts a search of its [`spans`] for where its bins end. A last pass counts it.
//! Each pass takes as many features as fit, whatever stage each has reached.

mod distinct;
mod marks;
mod pass;
mod spans;

use arrowwood_table::{Kind, has_order_keys};
use rayon::prelude::*;

pub use self::distinct::count_keys;
pub use self::pass::{Answer, Pass};
use self::pass::{Finding, Probe};
use self::spans::{Part, Search};
use crate::binning::Quantiles;
use crate::population::Population;
use crate::score::Evidence;
use crate::table::Table;
use crate::{Binning, ColumnSpec, Error, FeatureScore, Overflow, Ranking, Scoring, Subject};

/// What probing a column takes: its parts, and the set of its keys at each size that it grows through.
const PROBE_BYTES: usize = 4 << 20;
/// What a key takes while its pile is counted.
const PILED_KEY_BYTES: u64 = 24;

/// A table's rows, wherever they are.
pub trait Shares {
    /// Why they couldn't be read, or can't be ranked.
    type Error;

    /// [Runs](Pass::run) a pass on every share, and [merges](Pass::merge) the answers.
    fn ask(&self, pass: Pass) -> Result<Answer, Self::Error>;

    /// Has every share [scatter](Pass::scatter) its keys, and [counts](count_keys) each of all the piles.
    fn count_piles(&self, pass: Pass, piles_each: usize, piles: usize) -> Result<Vec<u64>, Self::Error>;

    /// Says which table is at fault.
    fn refuse(&self, cause: Error) -> Self::Error;
}

/// How far a feature has got.
enum Stage {
    /// It is to be counted by each of its values, as they turn up.
    Levels,
    Unseen,
    /// It is to be counted by each of these keys.
    Keys(Vec<u64>),
    /// It has many values, whose number may be known. It is to be counted once the search is over.
    Bins(Search, Option<usize>),
    Scored(FeatureScore),
}

/// Scores features as [`rank`](crate::rank) does, with counts that take at most `room` bytes at a time.
///
/// The scores are the same to the last bit if the rows are in one share, or are classes without weights.
pub fn rank_in_passes<S: Shares>(
    shares: &S,
    subject: &Subject,
    features: &[ColumnSpec],
    scoring: &Scoring,
    room: usize,
) -> Result<Ranking, S::Error> {
    scoring.require_tables_only().map_err(|cause| shares.refuse(cause))?;
    let by =
        scoring.measure(&subject.target.name, subject.is_numeric).map_err(|cause| shares.refuse(cause))?;
    let stage = |column: &ColumnSpec| {
        let is_probed = column.kind == Kind::Ordered
            && has_order_keys(&column.data_type)
            && scoring.bins.works_in_passes();
        if is_probed { Stage::Unseen } else { Stage::Levels }
    };
    let stages = features.iter().map(stage).collect();
    let mut job = Job { shares, subject: subject.clone(), features, scoring, room, stages, quantiles: None };
    if subject.weight.is_some() && job.stages.iter().any(|stage| matches!(stage, Stage::Unseen)) {
        // The unit of weight depends on the total.
        let all = job.advance(&[])?.map_err(|overflow| shares.refuse(Error::Overflow(overflow)))?;
        job.quantiles = Quantiles::new(scoring.bins, &all);
    }

    let (mut width, mut alone) = (usize::MAX, None);
    let all = loop {
        let group = alone.take().map_or_else(|| job.next_group(width), |feature| vec![feature]);
        match job.advance(&group)? {
            Ok(all) if job.next_group(1).is_empty() => break all,
            Ok(_) => {}
            Err(overflow) if group.len() <= 1 => return Err(shares.refuse(Error::Overflow(overflow))),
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
    Ok(Ranking::new(&all, by, scoring.unit, scores.collect()))
}

struct Job<'a, S> {
    shares: &'a S,
    subject: Subject,
    features: &'a [ColumnSpec],
    scoring: &'a Scoring,
    room: usize,
    stages: Vec<Stage>,
    /// Known before any column is probed, if rows are weighted.
    quantiles: Option<Quantiles>,
}

impl<S: Shares> Job<'_, S> {
    /// The first few features that are yet to be scored, of which only so many are ordered as there is room to probe.
    fn next_group(&self, width: usize) -> Vec<usize> {
        let mut probes = 0..(self.room / PROBE_BYTES).max(1);
        let is_taken = |&feature: &usize| match self.stages[feature] {
            Stage::Scored(_) => false,
            Stage::Levels => true,
            _ => probes.next().is_some(),
        };
        (0..self.features.len()).filter(is_taken).take(width).collect()
    }

    fn pass(&self) -> Pass {
        Pass {
            subject: self.subject.clone(),
            counted: Vec::new(),
            probed: Vec::new(),
            quantiles: self.quantiles,
            room: self.room,
        }
    }

    /// Takes some features a stage further, unless their counts overflow.
    fn advance(&mut self, group: &[usize]) -> Result<Result<Population, Overflow>, S::Error> {
        let (mut pass, mut counted, mut probed) = (self.pass(), Vec::new(), Vec::new());
        for &feature in group {
            let (column, stage) = (&self.features[feature], &self.stages[feature]);
            let spans = match stage {
                Stage::Unseen => vec![Part::WHOLE],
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
        pass.room -= (probed.len() * PROBE_BYTES).min(self.room / 2);
        let (counter, findings) = match self.shares.ask(pass)?.0 {
            Ok(answer) => answer,
            Err(overflow) => return Ok(Err(overflow)),
        };
        let all = counter.ordered_population();
        all.check(&self.subject.target.name).map_err(|cause| self.shares.refuse(cause))?;

        if self.subject.caps.is_none()
            && let Some(caps) = all.caps(self.scoring.bins)
        {
            // Outliers show only once every row has been seen. Probes take no notice of them, but counts do.
            self.subject.caps = Some(caps);
            if !counted.is_empty() {
                drop((counter, findings));
                return self.advance(group);
            }
        }

        let (features, stages, Scoring { bins, unit, .. }) = (self.features, &self.stages, *self.scoring);
        let scores =
            counter.ordered_tables().zip(&counted).map(|((dictionary, ordered, table), &feature)| {
                let evidence = match stages[feature] {
                    Stage::Bins(_, distinct) => Evidence::new(&features[feature], distinct, table),
                    // Only a threshold needs the values themselves.
                    Stage::Keys(_) => Evidence::of_values(&features[feature], table, |_| None, bins, &all).0,
                    _ => dictionary.evidence(&ordered, table, bins, &all),
                };
                (feature, evidence.score(&all, unit))
            });
        for (feature, score) in scores.collect::<Vec<_>>() {
            self.stages[feature] = Stage::Scored(score);
        }
        drop(counter);

        let mut uncounted = Vec::new();
        for (feature, finding) in probed.into_iter().zip(findings) {
            match &mut self.stages[feature] {
                Stage::Bins(search, _) => search.narrow(&finding.parts),
                stage => {
                    let column = &self.features[feature];
                    uncounted.extend(
                        (finding.keys.is_none() && !column.data_type.is_floating()).then_some(feature),
                    );
                    *stage = first_sight(column, finding, bins, &all);
                }
            }
        }
        self.count_distinct(&uncounted).map(|()| Ok(all))
    }

    /// Finds how many values some features have. Only that shows whether whole numbers are an identifier.
    fn count_distinct(&mut self, features: &[usize]) -> Result<(), S::Error> {
        let rows = |&feature: &usize| {
            if let Stage::Bins(search, _) = &self.stages[feature] { search.rows } else { 0 }
        };
        let Some(rows) = features.iter().map(rows).max() else { return Ok(()) };
        let piles_each =
            rows.saturating_mul(PILED_KEY_BYTES).div_ceil(self.room.max(PROBE_BYTES) as u64) as usize;
        let probe = |&feature: &usize| Probe {
            name: self.features[feature].name.clone(),
            spans: Vec::new(),
            wants_keys: true,
        };
        let pass = Pass { probed: features.iter().map(probe).collect(), ..self.pass() };
        let counts = self.shares.count_piles(pass, piles_each, piles_each * features.len())?;
        for (&feature, counts) in features.iter().zip(counts.chunks(piles_each)) {
            if let Stage::Bins(_, distinct) = &mut self.stages[feature] {
                *distinct = Some(counts.iter().sum::<u64>() as usize);
            }
        }
        Ok(())
    }
}

/// What is to be done with an ordered column, once it has been probed whole.
fn first_sight(
    column: &ColumnSpec,
    Finding { parts, keys }: Finding,
    binning: Binning,
    all: &Population,
) -> Stage {
    let distinct = keys.as_ref().map(Vec::len);
    match (keys, Quantiles::new(binning, all)) {
        (Some(keys), _) if Evidence::new(column, distinct, Table::default()).takes_every_value() => {
            Stage::Keys(keys)
        }
        (_, Some(quantiles)) => Stage::Bins(Search::new(quantiles, &parts), distinct),
        (_, None) => Stage::Levels,
    }
}
