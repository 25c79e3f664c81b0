//! Scoring columns that are in memory.
//!
//! Each feature, in parallel, is binned if it is ordered, counted against the target and scored. Its rows are
//! then dropped, unless pairs or a selection need them, which count the joint levels of two features in the
//! same way.

mod labels;
mod levels;
mod many_values;
mod pairs;
mod select;

use arrowwood_table::{Codes, Column, Kind, Progress, Value, has_order_keys};
use arrowwood_train::{Dataset, Labels, Numbers, check_targets};
use rayon::prelude::*;

pub use self::labels::binned;
use self::levels::Levels;
use self::many_values::is_narrow;
use crate::binning::Quantiles;
use crate::notes::mark_dominant;
use crate::score::{FeatureCounts, Gain, MAX_COUNTED_VALUES, Scorer};
use crate::table::Table;
use crate::target_stats::TargetStats;
use crate::targets::{Coded, Targets, in_order};
use crate::{Binning, ColumnSpec, Error, FeatureScore, Note, Ranking, Scoring, check_weighting};

/// A numeric target is cut into this many classes of equal weight, for looking at features together.
const NUMERIC_CLASSES: u16 = 8;
/// Keys are gathered in runs that stay in the cache.
const RUN_ROWS: usize = 4096;

/// Scores features against a target, with any weights or frequencies.
///
/// They come in their own order, ready for `Ranking::arranged`, unless they are selected.
///
/// # Panics
/// If the columns differ in length.
pub fn rank(
    features: Vec<Column>,
    labels: &Labels,
    weights: Option<&Numbers>,
    is_frequency: bool,
    scoring: &Scoring,
    progress: &Progress,
) -> Result<Ranking, Error> {
    weights.map(|weights| check_weighting(&weights.name, &weights.values, is_frequency, 0)).transpose()?;
    let row_weights = weights.map(|weights| &weights.values[..]);
    let (target, frame) = match labels {
        Labels::Classes(column) => {
            (column.name(), Frame::new(column.codes(), column.cardinality(), row_weights, is_frequency))
        }
        Labels::Numbers(Numbers { name, values }) => {
            check_targets(name, values, 0)?;
            let frame = |caps| {
                let mut stats = TargetStats::new(row_weights, is_frequency);
                Frame { targets: Targets::numbers(values, row_weights, caps, 0, &mut stats), stats }
            };
            let mut found = frame(None);
            if let Some(caps) = found.stats.caps(scoring.bins) {
                drop(found);
                found = frame(Some(caps));
            }
            (name.as_str(), found)
        }
    };
    let stats = &frame.stats;
    stats.check(target)?;
    let by = scoring.measure(target, stats.moments.is_some())?;

    progress.begin("scoring", features.len() as u64);
    let examine =
        |column| progress.check().map(|()| frame.examine(column, scoring.bins, scoring.needs_rows()));
    let examined = features.into_par_iter().with_max_len(1).map(examine).inspect(|_| progress.advance(1));
    let (mut counts, retained): (Vec<_>, Vec<_>) = examined.collect::<Result<_, _>>()?;
    let (mut uncut, mut levels) = (Vec::new(), Vec::new());
    for (counts, rows) in counts.iter_mut().zip(retained) {
        match rows {
            Retained::Uncut(column) => uncut.push((counts, column)),
            Retained::Levels(kept) => levels.push(kept),
            Retained::Nothing => {}
        }
    }
    if !uncut.is_empty() {
        let (counts, features): (Vec<_>, _) = uncut.into_iter().unzip();
        frame.cut(
            counts,
            Dataset { features, labels: labels.clone(), weights: weights.cloned(), held_out: None },
        )?;
    }
    let scores =
        counts.into_par_iter().map(|counts| progress.check().map(|()| counts.score(stats, scoring.unit)));
    let mut ranking = Ranking::new(stats, by, scoring.unit, scores.collect::<Result<_, _>>()?);

    match labels {
        _ if !scoring.needs_rows() => {}
        Labels::Classes(_) => frame.relate(&levels, &mut ranking, scoring, progress),
        Labels::Numbers(numbers) => {
            ranking.settle_outliers();
            let target = Column::from_numbers(&numbers.name, numbers.values.clone());
            let classes = frame.levels(target, Binning::Equal(NUMERIC_CLASSES));
            let frame = Frame::new(&classes.codes, classes.known, row_weights, is_frequency);
            frame.relate(&levels, &mut ranking, scoring, progress);
        }
    }
    // Pairs and selections stop short when they are cancelled.
    progress.check()?;
    Ok(ranking)
}

/// A target whose rows are all in memory.
struct Frame<'a> {
    targets: Targets<'a>,
    stats: TargetStats,
}

/// What is kept of a column once it has been counted, for the steps that need its rows.
enum Retained {
    Nothing,
    /// Each row's scored level.
    Levels(Levels),
    /// The column, whose best cut is yet to be found.
    Uncut(Column),
}

/// A feature that may be selected or paired, with its position in the table and its gain alone.
struct Candidate<'a> {
    position: usize,
    levels: &'a Levels,
    alone: Gain,
}

impl<'a> Frame<'a> {
    /// A target of classes, whose codes from `classes` on are missing.
    fn new(labels: &'a Codes, classes: usize, weights: Option<&[f64]>, is_frequency: bool) -> Self {
        let mut stats = TargetStats::new(weights, is_frequency);
        Self { targets: Targets::classes(labels, &in_order(classes), weights, &mut stats), stats }
    }

    fn table(&self, levels: &Levels) -> Table {
        self.targets.table(Coded { codes: &levels.codes, levels: &in_order(levels.known)[..levels.size()] })
    }

    fn gain(&self, levels: &Levels) -> Gain {
        Scorer::new(&self.stats).gain(&self.table(levels))
    }

    /// Whether every row counts once.
    fn is_plain(&self) -> bool {
        !self.targets.is_weighted() && self.stats.unlabelled_rows == 0
    }

    /// Each row's weight, unless all are 1.
    fn weights(&self, rows: usize) -> Option<Vec<f64>> {
        (!self.is_plain()).then(|| (0..rows).map(|row| self.targets.weight(row)).collect())
    }

    fn examine(&self, column: Column, binning: Binning, keep_levels: bool) -> (FeatureCounts, Retained) {
        let spec = ColumnSpec::of(&column);
        let keep = |levels: &dyn Fn() -> Levels| {
            if keep_levels { Retained::Levels(levels()) } else { Retained::Nothing }
        };
        let quantiles = Quantiles::new(binning, &self.stats).filter(|_| binning.works_in_passes());
        // The tree's search doesn't give the rows and squared weights on each side of its cut.
        let is_cut_later = binning == Binning::Threshold && !keep_levels && self.stats.sketch.is_empty();

        let ranked = is_narrow(&column).then(|| Levels::of(&column));
        let ranked = ranked.filter(|(levels, _)| levels.known <= MAX_COUNTED_VALUES);

        // A table of every value takes a sort, which equal bins and a single cut can both avoid.
        if ranked.is_none()
            && let Some(bins) =
                column.bins().filter(|_| spec.kind == Kind::Ordered && has_order_keys(&spec.data_type))
            && (quantiles.is_some() || is_cut_later)
        {
            let mut counts = FeatureCounts::new(&spec, self.distinct(&column, bins), Table::default());
            if !counts.takes_every_value() {
                let Some(quantiles) = quantiles else {
                    return (FeatureCounts { table: self.uncut(&column), ..counts }, Retained::Uncut(column));
                };
                let levels = self.equal_bins(&column, bins, quantiles);
                counts.table = self.table(&levels);
                return (counts, keep(&|| levels.clone()));
            }
        }

        let (levels, values) = ranked.unwrap_or_else(|| Levels::of(&column));
        let value = |level: u32| Value::at(&values, level as usize - 1);
        let (counts, cuts) =
            FeatureCounts::of_values(&spec, self.table(&levels), value, binning, &self.stats);
        (counts, keep(&|| cuts.as_ref().map_or_else(|| levels.clone(), |cuts| levels.binned(cuts))))
    }

    /// Each row's level of a column, once it is binned.
    fn levels(&self, column: Column, binning: Binning) -> Levels {
        match self.examine(column, binning, true) {
            (_, Retained::Levels(levels)) => levels,
            _ => unreachable!("the levels were asked for"),
        }
    }

    /// Finds the pairs and the selection that `scoring` asks for.
    fn relate(&self, levels: &[Levels], ranking: &mut Ranking, scoring: &Scoring, progress: &Progress) {
        let is_adjusted = ranking.by.is_adjusted();
        let is_useless = |feature: &FeatureScore| {
            feature.levels < 2
                || is_adjusted
                    && feature.notes.contains(&Note::Identifier)
                    && feature.distinct <= Some(feature.levels)
        };
        let useful =
            levels.par_iter().enumerate().filter(|&(position, _)| !is_useless(&ranking.features[position]));
        let candidates: Vec<_> = useful
            .map(|(position, levels)| Candidate { position, levels, alone: self.gain(levels) })
            .collect();
        if scoring.pairs {
            ranking.pairs = Some(self.pairs(&candidates, ranking, scoring.limit(), progress));
        }
        if let Some(selection) = scoring.select {
            mark_dominant(&mut ranking.features, ranking.target);
            let chosen = self.select(&candidates, selection, is_adjusted, scoring.limit(), progress);
            let scored = chosen.into_iter().map(|(position, bits)| FeatureScore {
                selection_score: Some(scoring.unit.express(bits)),
                ..ranking.features[position].clone()
            });
            ranking.features = scored.collect();
        }
    }
}
