//! The targets and weights of some rows, prepared once for counting every feature against.
//!
//! Unweighted classes are counted in integers by the count kernel. Weights and numeric targets are added as
//! floats in row order, which keeps their sums the same on any number of threads.

use arrowwood_count::{ClassCounter, Kernel};
use arrowwood_table::Codes;
use arrowwood_train::{Tails, check_frequencies, check_weights};

use crate::Error;
use crate::histogram::{Histogram, grow_to};
use crate::table::{MISSING, Table, Totals};
use crate::target_stats::{Moments, TargetStats, square};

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

/// Refuses a bad weight or frequency. The error numbers its row from `rows_before`.
pub fn check_weighting(
    column: &str,
    values: &[f64],
    is_frequency: bool,
    rows_before: usize,
) -> Result<(), Error> {
    let check = if is_frequency { check_frequencies } else { check_weights };
    Ok(check(column, values, rows_before)?)
}

/// The targets of some rows. A target's level 1 is class 0, and a row that is left out has weight 0. Weights
/// are in the units of [`TargetStats`].
pub(crate) enum Targets<'a> {
    Counted {
        labels: &'a Codes,
        levels: Vec<u32>,
        counter: ClassCounter<'a>,
    },
    Weighted {
        classes: Vec<u32>,
        weights: Vec<f64>,
        is_frequency: bool,
    },
    Numbers {
        weights: Vec<f64>,
        offsets: Vec<f64>,
        capped: Vec<Capped>,
        is_weighted: bool,
        is_frequency: bool,
    },
}

/// A row whose target was capped, and the amount taken off.
type Capped = (usize, f64);

impl<'a> Targets<'a> {
    /// Prepares rows of classes, and adds them to the target's statistics.
    pub fn classes(
        labels: &'a Codes,
        levels: &[u32],
        weights: Option<&[f64]>,
        stats: &mut TargetStats,
    ) -> Self {
        let Some(weights) = weights else { return Self::counted(labels, levels, stats) };
        let per_unit = 1.0 / stats.unit();
        let admit = |(code, &weight): (u32, &f64)| {
            let class = levels[code as usize].checked_sub(1);
            let units = admit(class, weight * per_unit, stats);
            if units > 0.0 && !stats.is_frequency {
                stats.squares += square(units);
                stats.sketch.add(class.unwrap_or(0), weight, None);
            }
            (class.unwrap_or(0), units)
        };
        let (classes, weights) = labels.iter().zip(weights).map(admit).unzip();
        Self::Weighted { classes, weights, is_frequency: stats.is_frequency }
    }

    fn counted(labels: &'a Codes, levels: &[u32], stats: &mut TargetStats) -> Self {
        let counter = ClassCounter::new(Kernel::detect(), labels.as_slice(), levels.len() - 1);
        let mut labelled = 0;
        for (code, rows) in counter.class_sizes() {
            if let Some(class) = levels[code as usize].checked_sub(1) {
                *grow_to(&mut stats.class_weights, class as usize) += rows as f64;
                labelled += rows;
            }
        }
        stats.rows += labelled;
        stats.unlabelled_rows += labels.len() as u64 - labelled;
        Self::Counted { labels, levels: levels.to_vec(), counter }
    }

    /// Prepares rows of numbers, where NaN is missing, and adds them to the target's statistics. Values
    /// beyond any `caps` are brought back to them.
    pub fn numbers(
        values: &[f64],
        weights: Option<&[f64]>,
        caps: Option<[f64; 2]>,
        first_row: u64,
        stats: &mut TargetStats,
    ) -> Self {
        let (mut tails, is_frequency) = (std::mem::take(&mut stats.tails), stats.is_frequency);
        let find_tails = || add_tails(&mut tails, values, weights, is_frequency, first_row);
        let prepare = || match caps {
            None => Self::of_values(values, weights, stats),
            Some(caps) => Self::of_capped_values(values, weights, caps, stats),
        };
        let (targets, ()) = rayon::join(prepare, find_tails);
        stats.tails = tails;
        targets
    }

    fn of_values(values: &[f64], weights: Option<&[f64]>, stats: &mut TargetStats) -> Self {
        let (mut moments, per_unit) = (stats.moments.unwrap_or_default(), 1.0 / stats.unit());
        let kept: Vec<_> = if let Some(weights) = weights {
            let admit = |(value, weight): (&f64, &f64)| {
                admit((!value.is_nan()).then_some(0), weight * per_unit, stats)
            };
            values.iter().zip(weights).map(admit).collect()
        } else {
            let missing = values.iter().filter(|value| value.is_nan()).count();
            stats.unlabelled_rows += missing as u64;
            stats.rows += (values.len() - missing) as u64;
            *grow_to(&mut stats.class_weights, 0) += (values.len() - missing) as f64;
            values.iter().map(|value| f64::from(!value.is_nan())).collect()
        };
        let offset =
            |(&value, &weight): (&f64, &f64)| if weight > 0.0 { moments.add(value, weight) } else { 0.0 };
        let offsets = values.iter().zip(&kept).map(offset).collect();
        stats.moments = Some(moments);
        if let Some(weights) = weights.filter(|_| !stats.is_frequency) {
            for row in (0..values.len()).filter(|&row| kept[row] > 0.0) {
                stats.squares += square(kept[row]);
                stats.sketch.add(0, weights[row], Some(moments.offset(values[row])));
            }
        }
        let (is_weighted, is_frequency) = (weights.is_some(), stats.is_frequency);
        Self::Numbers { weights: kept, offsets, capped: Vec::new(), is_weighted, is_frequency }
    }

    fn of_capped_values(
        values: &[f64],
        weights: Option<&[f64]>,
        caps: [f64; 2],
        stats: &mut TargetStats,
    ) -> Self {
        let usual: Vec<_> = values.iter().map(|value| value.clamp(caps[0], caps[1])).collect();
        let mut targets = Self::of_values(&usual, weights, stats);
        if let Self::Numbers { weights, capped, .. } = &mut targets {
            let uncapped = stats.uncapped.get_or_insert(Moments::about(caps[0].midpoint(caps[1])));
            for row in (0..values.len()).filter(|&row| weights[row] > 0.0) {
                uncapped.add(values[row], weights[row]);
                capped.extend((values[row] != usual[row]).then(|| (row, values[row] - usual[row])));
            }
        }
        targets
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

    /// Adds a feature's rows to its histogram.
    pub fn count(&self, Coded { codes, levels }: Coded, histogram: &mut Histogram) {
        match self {
            Self::Counted { levels: targets, counter, .. } => {
                for (code, label, rows) in counter.count(codes.as_slice(), levels.len()).cells() {
                    if let Some(class) = targets[label as usize].checked_sub(1) {
                        histogram.add(levels[code as usize], class, rows as f64);
                    }
                }
            }
            Self::Weighted { classes, weights, is_frequency } => {
                codes.for_each(|row, code| histogram.add(levels[code], classes[row], weights[row]));
                if !is_frequency {
                    count_rows(Coded { codes, levels }, weights, &mut histogram.totals);
                }
            }
            Self::Numbers { weights, offsets, capped, is_weighted, is_frequency } => {
                let (totals, sums) =
                    histogram.weights_and_sums(levels.iter().copied().max().unwrap_or(MISSING));
                codes.for_each(
                    #[inline(always)]
                    |row, code| {
                        totals[levels[code] as usize] += weights[row];
                        sums[levels[code] as usize] += offsets[row];
                    },
                );
                if *is_weighted && !is_frequency {
                    count_rows(Coded { codes, levels }, weights, &mut histogram.totals);
                }
                for &(row, excess) in capped {
                    let level = levels[codes.get(row) as usize] as usize;
                    *grow_to(&mut histogram.totals.outliers, level) +=
                        if *is_frequency { weights[row] } else { 1.0 };
                    *grow_to(&mut histogram.totals.excess, level) += weights[row] * excess;
                }
            }
        }
    }

    /// The table of a feature that has no other rows.
    pub fn table(&self, feature: Coded) -> Table {
        let mut histogram = Histogram::default();
        self.count(feature, &mut histogram);
        histogram.table()
    }
}

/// Adds up each level's rows that have weight, and the squares of their weights.
fn count_rows(Coded { codes, levels }: Coded, weights: &[f64], Totals { rows, squares, .. }: &mut Totals) {
    let last = levels.iter().copied().max().unwrap_or(MISSING) as usize;
    grow_to(rows, last);
    grow_to(squares, last);
    codes.for_each(|row, code| {
        rows[levels[code] as usize] += f64::from(weights[row] > 0.0);
        squares[levels[code] as usize] += square(weights[row]);
    });
}

fn add_tails(tails: &mut Tails, values: &[f64], weights: Option<&[f64]>, is_frequency: bool, first_row: u64) {
    // From both ends inwards, since each row of a sorted column would otherwise be the farthest so far.
    for step in 0..values.len() {
        let row = if step % 2 == 0 { step / 2 } else { values.len() - 1 - step / 2 };
        let (number, value) = (first_row + row as u64, values[row]);
        match weights.map(|weights| weights[row]) {
            _ if value.is_nan() => {}
            Some(copies) if is_frequency || copies == 0.0 => tails.add_copies(number, value, copies as u64),
            _ => tails.add(number, value),
        }
    }
}

/// Adds a row to the target's statistics if it counts, and returns the weight that it counts with.
#[inline]
pub(crate) fn admit(class: Option<u32>, weight: f64, stats: &mut TargetStats) -> f64 {
    let copies = if stats.is_frequency { weight as u64 } else { 1 };
    let Some(class) = class else {
        stats.unlabelled_rows = stats.unlabelled_rows.saturating_add(copies);
        return 0.0;
    };
    stats.rows = stats.rows.saturating_add(if weight > 0.0 { copies } else { 0 });
    *grow_to(&mut stats.class_weights, class as usize) += weight;
    weight
}
