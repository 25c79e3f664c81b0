//! How many independent rows a table is worth.
//!
//! Every test against chance, and every division into folds, assumes rows that are independent and count
//! alike. Weights, class weights and duplicated rows each break that. Their effect is summed up as the weight
//! of one *effective row*: Kish's Σw² / Σw, taken class by class.

mod duplicates;
mod row_numbers;
mod totals;
mod variety;

use arrowwood_table::Progress;

use self::totals::ClassTotal;
use crate::data::{Audit, ClassFactors, TrainingSet};
use crate::error::Error;

pub(crate) use self::duplicates::{Duplicates, FindKeys, Hashes};
pub(crate) use self::row_numbers::{Repeats, Spans};
pub(crate) use self::totals::Totals;
pub(crate) use self::variety::CountLevels;

/// What the rows that count amount to.
pub(crate) struct Evidence {
    pub rows: usize,
    pub unlabelled_rows: usize,
    /// Any class weights.
    pub factors: Option<ClassFactors>,
    /// One for each class code, or just one for a numeric target. There are none if no job needs them.
    classes: Vec<ClassTotal>,
    /// The greatest weight of any row.
    heaviest: f64,
    weighting: Weighting,
    /// Whether each feature numbers the rows.
    pub is_row_number: Vec<bool>,
    /// How rows repeat, if they do so more than chance explains.
    pub duplicates: Option<Duplicates>,
}

#[derive(Clone, Copy, PartialEq)]
enum Weighting {
    None,
    Weights,
    Frequencies,
}

/// The scale of chance in a table, in weight.
#[derive(Clone, Copy)]
pub(crate) struct RowWeight {
    /// The weight of one effective row.
    pub usual: f64,
    /// The most that one row weighs, with its duplicates.
    pub greatest: f64,
}

impl Evidence {
    /// Counts and weighs the rows, or refuses a table that has none. Unless the job `validates`, the features
    /// are not looked at.
    pub fn new(
        table: &TrainingSet,
        factors: Option<ClassFactors>,
        validates: bool,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let findings = table.ask(&Audit(factors.clone()), progress)?.checked(table.data.labels.name())?;
        let weighting = match (&table.data.weights, table.has_frequencies) {
            (None, _) => Weighting::None,
            (_, false) => Weighting::Weights,
            (_, true) => Weighting::Frequencies,
        };
        let heaviest = findings.weights.high;
        let mut evidence = Self {
            rows: findings.rows as usize,
            unlabelled_rows: findings.unlabelled_rows as usize,
            classes: match validates || weighting != Weighting::None || factors.is_some() {
                true => Totals::find(table, factors.clone(), heaviest, progress)?,
                false => Vec::new(),
            },
            factors,
            heaviest,
            weighting,
            is_row_number: Vec::new(),
            duplicates: None,
        };
        if validates {
            evidence.is_row_number = row_numbers::find(table, progress)?;
            evidence.duplicates = Duplicates::find(table, &evidence, progress)?;
        }
        Ok(evidence)
    }

    /// The number of rows, with those that frequencies stand for.
    pub fn copies(&self) -> usize {
        if self.weighting == Weighting::Frequencies { self.weight() as usize } else { self.rows }
    }

    /// The weight of all the rows, before any class weights.
    pub fn weight(&self) -> f64 {
        self.classes.iter().map(|class| class.weight).sum()
    }

    /// The Gini impurity of the rows, unweighted.
    pub fn gini(&self) -> f64 {
        1.0 - self.class_rows().map(|rows| (rows as f64 / self.rows as f64).powi(2)).sum::<f64>()
    }

    /// About how many rows there would be without duplicates.
    pub fn distinct_rows(&self) -> f64 {
        let copies = |class| {
            self.duplicates
                .as_ref()
                .filter(|_| self.weighting != Weighting::Frequencies)
                .map_or(1.0, |found| found.copies(class))
        };
        self.class_rows().enumerate().map(|(class, rows)| rows as f64 / copies(class)).sum()
    }

    /// Tells of duplicates, which change what the validated figures mean.
    pub fn note(&self) -> Option<String> {
        let note = "rows repeat more than chance explains, so copies of a row were counted as one case, and \
                    kept together in validation";
        self.duplicates.as_ref().map(|_| note.to_owned())
    }

    /// The number of rows in each class.
    pub fn class_rows(&self) -> impl Iterator<Item = u64> {
        self.classes.iter().map(|class| class.rows)
    }

    /// Whether the weights are frequencies, whose copies are as good as separate rows.
    pub fn has_separate_copies(&self) -> bool {
        self.weighting == Weighting::Frequencies && self.duplicates.is_none()
    }

    /// Σw² / Σw, if the rows have weights other than frequencies, or than 1.
    pub fn effective_weight(&self) -> Option<f64> {
        let total = self.weight();
        let parts = self.classes.iter().map(|class| class.weight / total * class.effective_weight);
        (self.weighting == Weighting::Weights)
            .then(|| parts.sum())
            .filter(|&weight: &f64| (self.heaviest, self.weight()) != (1.0, self.rows as f64) && weight > 0.0)
    }

    /// The scale of chance, with any class weights or without.
    ///
    /// A row sways a gain by how far its target lies from the mean, so a rare class sets the scale. That
    /// matters where a common class was thinned out and weighted back up, which loses little.
    pub fn row_weight(&self, with_class_weights: bool) -> RowWeight {
        if self.classes.is_empty() {
            return RowWeight { usual: 1.0, greatest: 1.0 };
        }
        let present = || self.classes.iter().enumerate().filter(|(_, class)| class.weight > 0.0);
        let (total, count) = (self.weight(), present().count());
        let factor = |code: usize| match self.factors.as_ref().filter(|_| with_class_weights) {
            Some(ClassFactors::Balanced) => total / count as f64 / self.classes[code].weight,
            Some(ClassFactors::Given(factors)) => factors[code],
            None => 1.0,
        };
        let weighted = |code: usize| self.classes[code].weight / total * factor(code);
        let whole: f64 = present().map(|(code, _)| weighted(code)).sum();
        let squares: f64 = present().map(|(code, _)| (weighted(code) / whole).powi(2)).sum();

        let (mut usual, mut spreads, mut greatest) = (0.0, 0.0, 0.0_f64);
        for (code, class) in present() {
            let [own, most] = match self.weighting {
                Weighting::Frequencies => [1.0, 1.0],
                _ => [class.effective_weight, self.heaviest],
            };
            let times = factor(code) * self.duplicates.as_ref().map_or(1.0, |found| found.copies(code));
            let share = weighted(code) / whole;
            let spread =
                if count == 1 { 1.0 } else { (share * (1.0 - 2.0 * share + squares)).max(f64::EPSILON) };
            (usual, spreads, greatest) =
                (usual + spread * own * times, spreads + spread, greatest.max(most * times));
        }
        RowWeight { usual: usual / spreads, greatest }
    }
}

impl RowWeight {
    /// The weight of an effective row among rows of so much `weight`, at worst: that is, with the heaviest.
    pub fn within(self, weight: f64) -> f64 {
        let share = (self.greatest / weight).min(1.0);
        (share * self.greatest.min(weight) + (1.0 - share) * self.usual).max(self.usual)
    }
}
