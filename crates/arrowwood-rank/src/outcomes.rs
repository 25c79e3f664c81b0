//! The targets and weights of some rows, prepared once for counting every feature against.

use arrowwood_count::{ClassCounter, Kernel};
use arrowwood_table::Codes;

use crate::population::{Population, square};
use crate::table::{MISSING, Table};
use crate::tally::{Tally, slot};

/// Codes, and the level that each stands for. The last code is that of missing rows.
#[derive(Clone, Copy)]
pub(crate) struct Coded<'a> {
    pub codes: &'a Codes,
    pub levels: &'a [u32],
}

/// The levels of codes that are in order already, of which `known` are not missing.
pub(crate) fn in_order(known: usize) -> Vec<u32> {
    (1..=known as u32).chain([MISSING]).collect()
}

/// The targets of some rows. A target's level 1 is class 0, and a row that is left out has weight 0.
pub(crate) enum Outcomes<'a> {
    Counted { labels: &'a Codes, levels: Vec<u32>, counter: ClassCounter<'a> },
    Weighted { classes: Vec<u32>, weights: Vec<f64> },
    Numbers { weights: Vec<f64>, offsets: Vec<f64>, is_weighted: bool },
}

impl<'a> Outcomes<'a> {
    /// Prepares rows of classes, and adds them to the population.
    pub fn classes(labels: &'a Codes, levels: &[u32], weights: Option<&[f64]>, all: &mut Population) -> Self {
        let Some(weights) = weights else { return Self::counted(labels, levels, all) };
        let admit = |(code, &weight): (u32, &f64)| {
            let class = levels[code as usize].checked_sub(1);
            (class.unwrap_or(0), admit(class, weight, all))
        };
        let (classes, weights) = labels.iter().zip(weights).map(admit).unzip();
        Self::Weighted { classes, weights }
    }

    fn counted(labels: &'a Codes, levels: &[u32], all: &mut Population) -> Self {
        let counter = ClassCounter::new(Kernel::detect(), labels.as_slice(), levels.len() - 1);
        let mut labelled = 0;
        for (code, rows) in counter.class_sizes() {
            if let Some(class) = levels[code as usize].checked_sub(1) {
                *slot(&mut all.class_weights, class as usize) += rows as f64;
                labelled += rows;
            }
        }
        all.rows += labelled;
        all.unlabelled_rows += labels.len() as u64 - labelled;
        Self::Counted { labels, levels: levels.to_vec(), counter }
    }

    /// Prepares rows of numbers, where NaN is missing, and adds them to the population.
    pub fn numbers(values: &[f64], weights: Option<&[f64]>, all: &mut Population) -> Self {
        let mut spread = all.spread.unwrap_or_default();
        let admit = |(row, &value): (usize, &f64)| {
            let weight =
                admit((!value.is_nan()).then_some(0), weights.map_or(1.0, |weights| weights[row]), all);
            (weight, if weight > 0.0 { spread.add(value, weight) } else { 0.0 })
        };
        let (kept, offsets) = values.iter().enumerate().map(admit).unzip();
        all.spread = Some(spread);
        Self::Numbers { weights: kept, offsets, is_weighted: weights.is_some() }
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        match self {
            Self::Counted { labels, levels, .. } => f64::from(levels[labels.get(row) as usize] != MISSING),
            Self::Weighted { weights, .. } | Self::Numbers { weights, .. } => weights[row],
        }
    }

    pub fn is_weighted(&self) -> bool {
        matches!(self, Self::Weighted { .. } | Self::Numbers { is_weighted: true, .. })
    }

    /// Adds a feature's rows to its tally.
    pub fn count(&self, Coded { codes, levels }: Coded, tally: &mut Tally) {
        match self {
            Self::Counted { levels: targets, counter, .. } => {
                for (code, label, rows) in counter.count(codes.as_slice(), levels.len()).cells() {
                    if let Some(class) = targets[label as usize].checked_sub(1) {
                        tally.add(levels[code as usize], class, rows as f64);
                    }
                }
            }
            Self::Weighted { classes, weights } => codes.for_each(|row, code| {
                tally.add(levels[code], classes[row], weights[row]);
                *slot(&mut tally.squares, levels[code] as usize) += square(weights[row]);
            }),
            Self::Numbers { weights, offsets, is_weighted } => {
                let (totals, sums) = tally.moments(levels.iter().copied().max().unwrap_or(MISSING));
                codes.for_each(
                    #[inline(always)]
                    |row, code| {
                        totals[levels[code] as usize] += weights[row];
                        sums[levels[code] as usize] += offsets[row];
                    },
                );
                if *is_weighted {
                    codes.for_each(|row, code| {
                        *slot(&mut tally.squares, levels[code] as usize) += square(weights[row])
                    });
                }
            }
        }
    }

    /// The table of a feature that has no other rows.
    pub fn table(&self, feature: Coded) -> Table {
        let mut tally = Tally::default();
        self.count(feature, &mut tally);
        tally.table()
    }
}

/// Adds a row to the population if it counts, and returns the weight that it counts with.
#[inline]
fn admit(class: Option<u32>, weight: f64, all: &mut Population) -> f64 {
    let Some(class) = class else {
        all.unlabelled_rows += 1;
        return 0.0;
    };
    all.rows += u64::from(weight > 0.0);
    all.has_fractions |= weight != weight as u64 as f64;
    *slot(&mut all.class_weights, class as usize) += weight;
    weight
}
