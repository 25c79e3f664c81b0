//! Grouping an ordered feature's levels into bins, by its table.
//!
//! For bins of equal weight, lay the values end to end, each as long as its weight, and cut that line into
//! equal lengths. A value goes whole into the bin that holds its middle. A threshold and MDL intervals look
//! at the target instead, and cut where they gain most.

use std::ops::RangeInclusive;

use arrow::datatypes::DataType;
use arrowwood_measure::{best_cut, mdl_cuts};
use arrowwood_table::Value;
use serde::{Deserialize, Serialize};

use crate::Binning;
use crate::table::{MISSING, Table, levels_of};
use crate::target_stats::{TargetStats, square};

/// Four bins can show a U-shape, and beyond 32 a feature gains little but noise.
const AUTO_BINS: RangeInclusive<f64> = 4.0..=32.0;
/// Cuts within this share of the best are tied, and the lowest wins.
const TIE: f64 = 1e-12;
/// A middle that falls short of a bin by one part in 2 to this power does so by the rounding of weights.
const ROUNDING_BITS: u32 = 32;

/// Shares weight equally among bins. It works in integers, so the order of addition can't move a value.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Quantiles {
    pub bins: u16,
    /// A power of two, so whole weights stay exact.
    units_per_weight: f64,
    /// The binary exponent of the unit in which [`TargetStats`] counts weights.
    pub exponent: Option<i32>,
}

impl Quantiles {
    /// The bins that `binning` asks for, if they are of equal weight.
    pub fn new(binning: Binning, stats: &TargetStats) -> Option<Self> {
        let bins = match binning {
            Binning::Auto => {
                libm::cbrt(stats.size()).round().clamp(*AUTO_BINS.start(), *AUTO_BINS.end()) as u16
            }
            Binning::Equal(bins) => bins.max(1),
            _ => return None,
        };
        let exponent = (61 - libm::ilogb(stats.weight().max(f64::MIN_POSITIVE))).min(f64::MAX_EXP - 1);
        Some(Self { bins, units_per_weight: libm::scalbn(1.0, exponent), exponent: stats.exponent })
    }

    #[inline]
    pub fn units(self, weight: f64) -> u64 {
        (weight * self.units_per_weight) as u64
    }

    /// The bin that holds the middle of a value's `own` units, when `below` of the `total` come before it.
    pub fn bin(self, below: u64, own: u64, total: u64) -> u16 {
        let middle = 2 * u128::from(below) + u128::from(own);
        let whole = 2 * u128::from(total.max(1));
        (((middle * u128::from(self.bins) + (whole >> ROUNDING_BITS)) / whole) as u16).min(self.bins - 1)
    }

    fn cuts(self, table: &Table) -> Option<Vec<u32>> {
        let levels: Vec<_> =
            levels_of(table.known()).map(|(level, weight)| (level, self.units(weight))).collect();
        if levels.len() <= self.bins.into() {
            return None;
        }
        let total = levels.iter().map(|level| level.1).sum();
        let (mut cuts, mut below, mut last_bin) = (Vec::new(), 0, None);
        for (level, own) in levels {
            let bin = self.bin(below, own, total);
            if last_bin.replace(bin).is_some_and(|last| last != bin) {
                cuts.push(level);
            }
            below += own;
        }
        Some(cuts)
    }
}

/// The first level of each bin but the lowest.
pub(crate) struct Cuts(Vec<u32>);

impl Cuts {
    /// Cuts a table whose levels are in order, or gives `None` if each level stays as it is.
    pub fn choose(table: &Table, binning: Binning, stats: &TargetStats) -> Option<Self> {
        let cuts = match binning {
            Binning::Threshold if stats.moments.is_some() => best_numeric_cut(table).into_iter().collect(),
            Binning::Threshold => best_cut(table.known()).into_iter().collect(),
            Binning::Mdl if stats.sketch.is_empty() => mdl_cuts(table.known()),
            Binning::Mdl => {
                // Only effective rows can pay for a cut.
                let rows = stats.size() / stats.weight();
                mdl_cuts(
                    &table.known().iter().map(|cell| (cell.0, cell.1, cell.2 * rows)).collect::<Vec<_>>(),
                )
            }
            _ => Quantiles::new(binning, stats)?.cuts(table)?,
        };
        Some(Self(cuts))
    }

    /// The number of bins for known rows.
    pub fn bins(&self) -> usize {
        self.0.len() + 1
    }

    /// The bin of a level, numbered as levels are.
    pub fn bin(&self, level: u32) -> u32 {
        if level == MISSING { MISSING } else { self.0.partition_point(|&cut| cut <= level) as u32 + 1 }
    }

    /// The levels that rows hold on either side of the first cut.
    pub fn neighbours(&self, table: &Table) -> Option<(u32, u32)> {
        let above = *self.0.first()?;
        Some((table.known().iter().rfind(|cell| cell.0 < above)?.0, above))
    }
}

/// The name of a bin: its least and greatest values, or its only one.
pub(crate) fn label(least: &Value, greatest: &Value, data_type: &DataType) -> String {
    let text = least.display(data_type);
    if least == greatest { text } else { format!("[{text}, {}]", greatest.display(data_type)) }
}

/// The first level above the cut that leaves the least squared error.
fn best_numeric_cut(table: &Table) -> Option<u32> {
    let levels: Vec<_> = table
        .known()
        .iter()
        .map(|&(level, _, weight)| (level, weight, table.totals.sums[level as usize]))
        .collect();
    let (weight, sum) =
        levels.iter().fold((0.0, 0.0), |(weight, sum), level| (weight + level.1, sum + level.2));
    let scale = levels.iter().map(|level| (level.2 / level.1).abs()).fold(f64::MIN_POSITIVE, f64::max);
    let (mut weight_below, mut sum_below, mut best) = (0.0, 0.0, None);
    for [below, above] in levels.array_windows() {
        (weight_below, sum_below) = (weight_below + below.1, sum_below + below.2);
        let share = weight_below / weight;
        let removed =
            square((sum_below - share * sum) / weight / scale) / (share * (1.0 - share)).max(f64::EPSILON);
        if best.is_none_or(|(most, _)| removed > most * (1.0 + TIE)) {
            best = Some((removed, above.0));
        }
    }
    best.map(|(_, level)| level)
}
