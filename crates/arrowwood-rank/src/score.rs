//! From a feature's table to its scores.

use arrowwood_measure::{Sample, Unit, expected_gain, expected_variance_explained};
use arrowwood_model::{Number, Scalar};
use arrowwood_table::{Kind, Value, number_among};

use crate::binning::Cuts;
use crate::outliers::{Uncapped, segment_chance};
use crate::population::Population;
use crate::table::{Table, levels_of};
use crate::{Binning, ClassMeasures, ColumnSpec, FeatureMeasures, FeatureScore, NumberMeasures};

/// A score this near to chance differs from it only by rounding.
const ROUNDING: f64 = 1e-11;
/// The most values that a column of floats is searched for, or an integer column is tried as levels with.
pub(crate) const MAX_COUNTED_VALUES: usize = 1 << 16;

/// What is known of a feature once its rows are counted.
pub(crate) struct Evidence {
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

impl Evidence {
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
        all: &Population,
    ) -> (Self, Option<Cuts>) {
        let mut evidence = Self::new(column, Some(table.distinct()), table);
        if !evidence.is_ordered {
            let held: Vec<_> = levels_of(evidence.table.known()).map(|(level, _)| level).collect();
            evidence.number_as_text = number_among(held.len(), |position| value(held[position]));
        }
        let cuts = evidence.is_ordered.then(|| Cuts::choose(&evidence.table, binning, all)).flatten();
        if let Some(cuts) = &cuts {
            let threshold = |(below, above): (u32, u32)| match column.kind {
                Kind::Ordinal => value(below),
                _ => Some(value(below)?.midpoint(&value(above)?, &column.data_type)),
            };
            let threshold = cuts
                .neighbours(&evidence.table)
                .filter(|_| binning == Binning::Threshold)
                .and_then(threshold);
            evidence.threshold = threshold.map(|value| Scalar::new(value, &column.data_type));
            let binned = evidence.table.grouped(|level| cuts.bin(level));
            let values = std::mem::replace(&mut evidence.table, binned);
            evidence.as_levels = evidence.may_be_levels().then_some(values);
        }
        (evidence, cuts)
    }

    /// Whether an ordered column of so many values is binned by way of a table of them all.
    pub fn takes_every_value(&self) -> bool {
        self.distinct.is_some_and(|distinct| distinct <= u8::MAX.into()) || self.may_be_levels()
    }

    /// Whether the feature might be codes that only look like quantities.
    fn may_be_levels(&self) -> bool {
        self.is_integer && self.distinct.is_some_and(|distinct| distinct <= MAX_COUNTED_VALUES)
    }

    pub fn score(self, all: &Population, unit: Unit) -> FeatureScore {
        let judge = Judge::new(all);
        let uncapped = all.uncapped.map(|_| {
            let score = self.judged(Judge { is_capped: false, ..judge }, unit);
            Box::new(Uncapped { score, log_chance: segment_chance(&self.table) })
        });
        FeatureScore { uncapped, ..self.judged(judge, unit) }
    }

    fn judged(&self, judge: Judge, unit: Unit) -> FeatureScore {
        let (all, strength) = (judge.population, judge.strength(&self.table));
        let measures = if all.spread.is_some() {
            FeatureMeasures::Numbers(NumberMeasures {
                variance_explained: all.uncapped.map_or(strength.raw, |_| all.explained(&self.table, false)),
                adjusted_variance_explained: strength.adjusted(),
            })
        } else {
            let table = self.table.contingency();
            FeatureMeasures::Classes(ClassMeasures {
                conditional_entropy: unit.express(table.conditional_entropy()),
                gain: unit.express(strength.raw),
                adjusted_gain: unit.express(strength.adjusted()),
                split_info: unit.express(table.split_information()),
                gain_ratio: table.gain_ratio(),
                uncertainty: table.uncertainty(),
                symmetric_uncertainty: table.symmetric_uncertainty(),
                gini_gain: table.gini_gain(),
            })
        };
        FeatureScore {
            notes: self.notes(judge, strength),
            distinct: self.distinct,
            missing: Number(self.table.missing_weight() * all.unit()),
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
pub(crate) struct Strength {
    pub raw: f64,
    pub chance: f64,
}

impl Strength {
    pub fn adjusted(self) -> f64 {
        excess(self.raw, self.chance)
    }
}

/// A difference of two scores, which is exactly 0 if they differ only by rounding.
pub(crate) fn excess(score: f64, baseline: f64) -> f64 {
    if (score - baseline).abs() <= ROUNDING * baseline { 0.0 } else { score - baseline }
}

/// Scores tables of one population.
#[derive(Clone, Copy)]
pub(crate) struct Judge<'a> {
    pub population: &'a Population,
    /// Whether any outliers are taken as capped.
    is_capped: bool,
}

impl<'a> Judge<'a> {
    pub fn new(population: &'a Population) -> Self {
        Self { population, is_capped: true }
    }

    pub fn strength(self, table: &Table) -> Strength {
        let all = self.population;
        if all.spread.is_some_and(|spread| spread.is_constant()) {
            return Strength { raw: 0.0, chance: 0.0 };
        }
        let classes = all.spread.is_none().then(|| table.contingency());
        let raw = classes
            .as_ref()
            .map_or_else(|| all.explained(table, self.is_capped), |own| own.information_gain());
        let samples: Vec<_> = table
            .levels()
            .map(|(level, weight)| Sample { weight, draws: table.rows_of(level, weight) })
            .collect();
        // Rounding must not make a feature with a value for each row look better or worse than chance.
        let are_rows = samples.len() == table.cells.len() && samples.iter().all(|sample| sample.draws == 1.0);
        let chance = match (all.shuffles(), classes) {
            _ if are_rows => raw,
            (Some(shuffles), classes) => {
                let (weight, whole) = (all.weight(), classes.map_or(1.0, |classes| classes.entropy()));
                let levels = samples.iter().zip(table.draws());
                let chance: f64 =
                    levels.map(|(level, draw)| shuffles.expected(level.draws, draw / weight)).sum();
                chance.max(0.0).min(whole)
            }
            (None, Some(classes)) => expected_gain(&samples, classes.class_totals()),
            (None, None) => expected_variance_explained(&samples),
        };
        Strength { raw, chance }
    }
}
