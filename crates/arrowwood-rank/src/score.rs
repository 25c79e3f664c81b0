//! From a feature's table to its scores.
//!
//! A feature with many levels gains something from any target. So its gain, or the variance that it explains,
//! is set beside the mean that it would score if it were shuffled, and the adjusted score is the difference.

use arrowwood_io::number_among;
use arrowwood_measure::{Sample, Unit, expected_gain, expected_variance_explained};
use arrowwood_model::{Number, Scalar};
use arrowwood_table::{Kind, Value};

use crate::binning::Cuts;
use crate::outliers::{Uncapped, segment_chance};
use crate::table::{Table, levels_of};
use crate::target_stats::TargetStats;
use crate::{Binning, ClassMeasures, ColumnSpec, FeatureMeasures, FeatureScore, NumberMeasures};

/// A score this near to chance differs from it only by rounding.
const ROUNDING: f64 = 1e-11;
/// The most values that a column of floats is searched for, or an integer column is tried as levels with.
pub(crate) const MAX_COUNTED_VALUES: usize = 1 << 16;

/// A feature's table, with what its scores and notes need to know of its column.
pub(crate) struct FeatureCounts {
    pub name: String,
    pub is_ordered: bool,
    pub is_integer: bool,
    pub distinct: Option<usize>,
    /// The levels that are scored.
    pub table: Table,
    /// The table of every value of an integer column that was binned.
    pub as_levels: Option<Table>,
    pub threshold: Option<Scalar>,
    pub number_as_text: Option<String>,
}

impl FeatureCounts {
    pub fn new(column: &ColumnSpec, distinct: Option<usize>, table: Table) -> Self {
        let is_ordered = column.kind != Kind::Categorical;
        let is_uncounted =
            |&distinct: &usize| is_ordered && column.data_type.is_floating() && distinct > MAX_COUNTED_VALUES;
        Self {
            name: column.name.clone(),
            is_ordered,
            is_integer: column.kind == Kind::Ordered && column.data_type.is_integer(),
            distinct: distinct.filter(|distinct| !is_uncounted(distinct)),
            table,
            as_levels: None,
            threshold: None,
            number_as_text: None,
        }
    }

    /// Bins the table of a feature's every value, where `value` gives that of a known level.
    pub fn of_values(
        column: &ColumnSpec,
        table: Table,
        value: impl Fn(u32) -> Option<Value>,
        binning: Binning,
        stats: &TargetStats,
    ) -> (Self, Option<Cuts>) {
        let mut counts = Self::new(column, Some(table.distinct()), table);
        if !counts.is_ordered {
            let held: Vec<_> = levels_of(counts.table.known()).map(|(level, _)| level).collect();
            counts.number_as_text = number_among(held.len(), |position| value(held[position]));
        }
        let cuts = counts.is_ordered.then(|| Cuts::choose(&counts.table, binning, stats)).flatten();
        if let Some(cuts) = &cuts {
            let threshold = |(below, above): (u32, u32)| match column.kind {
                Kind::Ordinal => value(below),
                _ => Some(value(below)?.midpoint(&value(above)?, &column.data_type)),
            };
            let threshold =
                cuts.neighbours(&counts.table).filter(|_| binning == Binning::Threshold).and_then(threshold);
            counts.threshold = threshold.map(|value| Scalar::new(value, &column.data_type));
            let binned = counts.table.grouped(|level| cuts.bin(level));
            let values = std::mem::replace(&mut counts.table, binned);
            counts.as_levels = counts.may_be_levels().then_some(values);
        }
        (counts, cuts)
    }

    /// Whether an ordered column of so many values is binned by way of a table of them all.
    pub fn takes_every_value(&self) -> bool {
        self.distinct.is_some_and(|distinct| distinct <= u8::MAX.into()) || self.may_be_levels()
    }

    /// Whether the feature might be codes that only look like quantities.
    fn may_be_levels(&self) -> bool {
        self.is_integer && self.distinct.is_some_and(|distinct| distinct <= MAX_COUNTED_VALUES)
    }

    pub fn score(self, stats: &TargetStats, unit: Unit) -> FeatureScore {
        let scorer = Scorer::new(stats);
        let uncapped = stats.uncapped.map(|_| {
            let score = self.scored_by(Scorer { is_capped: false, ..scorer }, unit);
            Box::new(Uncapped { score, log_chance: segment_chance(&self.table) })
        });
        FeatureScore { uncapped, ..self.scored_by(scorer, unit) }
    }

    fn scored_by(&self, scorer: Scorer, unit: Unit) -> FeatureScore {
        let (stats, gain) = (scorer.stats, scorer.gain(&self.table));
        let measures = if stats.moments.is_some() {
            FeatureMeasures::Numbers(NumberMeasures {
                variance_explained: stats.uncapped.map_or(gain.raw, |_| stats.explained(&self.table, false)),
                adjusted_variance_explained: gain.adjusted(),
            })
        } else {
            let table = self.table.contingency();
            FeatureMeasures::Classes(ClassMeasures {
                conditional_entropy: unit.express(table.conditional_entropy()),
                gain: unit.express(gain.raw),
                adjusted_gain: unit.express(gain.adjusted()),
                split_info: unit.express(table.split_information()),
                gain_ratio: table.gain_ratio(),
                uncertainty: table.uncertainty(),
                symmetric_uncertainty: table.symmetric_uncertainty(),
                gini_gain: table.gini_gain(),
            })
        };
        FeatureScore {
            notes: self.notes(scorer, gain),
            distinct: self.distinct,
            missing: Number(self.table.missing_weight() * stats.unit()),
            levels: self.table.levels().count(),
            measures,
            threshold: self.threshold.clone(),
            selection_score: None,
            number_as_text: self.number_as_text.clone(),
            name: self.name.clone(),
            uncapped: None,
        }
    }
}

/// A table's gain in bits, or its share of the variance explained, beside what chance would give.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gain {
    pub raw: f64,
    pub chance: f64,
}

impl Gain {
    pub fn adjusted(self) -> f64 {
        excess(self.raw, self.chance)
    }
}

/// A difference of two scores, which is exactly 0 if they differ only by rounding.
pub(crate) fn excess(score: f64, baseline: f64) -> f64 {
    if (score - baseline).abs() <= ROUNDING * baseline { 0.0 } else { score - baseline }
}

/// Scores any tables that were counted against one target, on the same rows.
#[derive(Clone, Copy)]
pub(crate) struct Scorer<'a> {
    pub stats: &'a TargetStats,
    /// Whether any outliers are taken as capped.
    is_capped: bool,
}

impl<'a> Scorer<'a> {
    pub fn new(stats: &'a TargetStats) -> Self {
        Self { stats, is_capped: true }
    }

    pub fn gain(self, table: &Table) -> Gain {
        let stats = self.stats;
        if stats.moments.is_some_and(|moments| moments.is_constant()) {
            return Gain { raw: 0.0, chance: 0.0 };
        }
        let classes = stats.moments.is_none().then(|| table.contingency());
        let raw = classes
            .as_ref()
            .map_or_else(|| stats.explained(table, self.is_capped), |own| own.information_gain());
        let samples: Vec<_> = table
            .levels()
            .map(|(level, weight)| Sample { weight, draws: table.rows_of(level, weight) })
            .collect();
        // Rounding must not make a feature with a value for each row look better or worse than chance.
        let are_rows = samples.len() == table.cells.len() && samples.iter().all(|sample| sample.draws == 1.0);
        let chance = match (stats.permutation_null(), classes) {
            _ if are_rows => raw,
            (Some(permutation_null), classes) => {
                let (weight, whole) = (stats.weight(), classes.map_or(1.0, |classes| classes.entropy()));
                let levels = samples.iter().zip(table.draws());
                let chance: f64 =
                    levels.map(|(level, draw)| permutation_null.expected(level.draws, draw / weight)).sum();
                chance.max(0.0).min(whole)
            }
            (None, Some(classes)) => expected_gain(&samples, classes.class_totals()),
            (None, None) => expected_variance_explained(&samples),
        };
        Gain { raw, chance }
    }
}
