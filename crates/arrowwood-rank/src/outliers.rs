//! Telling a numeric target's stray outliers from a segment that some feature explains.
//!
//! Features are scored both with the outliers capped and without. Only when all of them are scored is it known
//! which scores to report.

use libm::{lgamma, log};

use crate::table::Table;
use crate::{FeatureScore, Ranking};

/// Fewer outliers than this may well be copies of one mistake.
const LEAST_SEGMENT: f64 = 5.0;
/// The most chance that stray outliers are taken for a segment, over all the features.
const SIGNIFICANCE: f64 = 1e-3;

/// A feature's scores if the outliers are left as they are.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Uncapped {
    pub score: FeatureScore,
    /// What [`segment_chance`] gives.
    pub log_chance: f64,
}

/// A bound on the logarithm of the chance that stray outliers would crowd into a few of a table's levels as these
/// do. The levels must hold most of what capping takes off.
pub(crate) fn segment_chance(table: &Table) -> f64 {
    let (totals, levels) = (&table.totals, table.levels().count() as f64);
    let rows: f64 = table.rows().map(|level| level.1).sum();
    let held = table.rows().filter_map(|(level, own)| {
        let outliers = *totals.outliers.get(level as usize).filter(|&&outliers| outliers > 0.0)?;
        Some([outliers, own / rows, totals.excess[level as usize].abs()])
    });
    let mut held: Vec<_> = held.collect();
    held.sort_by(|a, b| (b[0] / b[1]).total_cmp(&(a[0] / a[1])));
    let [all, _, all_excess] = [0, 1, 2].map(|at| held.iter().map(|level| level[at]).sum::<f64>());

    let log_choose = |all: f64, some: f64| lgamma(all + 1.0) - lgamma(some + 1.0) - lgamma(all - some + 1.0);
    let (mut sums, mut least) = ([0.0; 3], 0.0_f64);
    for (level, taken) in held.iter().zip(1..) {
        sums = [0, 1, 2].map(|at| sums[at] + level[at]);
        let [outliers, share, excess] = sums;
        if outliers >= LEAST_SEGMENT && excess >= 0.5 * all_excess {
            let choices = log_choose(levels, f64::from(taken)) + log_choose(all, outliers);
            least = least.min(choices + outliers * log(share));
        }
    }
    least
}

impl Ranking {
    /// Settles which scores to report, once every feature is here.
    pub(crate) fn settle_outliers(&mut self) {
        let limit = log(SIGNIFICANCE / self.features.len() as f64);
        // Capping hides nothing from a feature that scores as well without the outliers, such as the one that a
        // table is sorted by, when a run of its rows is wrong.
        let explains = |feature: &FeatureScore| {
            let uncapped = feature.uncapped.as_ref();
            uncapped.is_some_and(|own| own.log_chance < limit && own.score.adjusted() > feature.adjusted())
        };
        let is_segment = self.features.iter().any(explains);
        for feature in &mut self.features {
            if let Some(uncapped) = feature.uncapped.take().filter(|_| is_segment) {
                *feature = uncapped.score;
            }
        }
        self.outliers.take_if(|_| is_segment);
    }
}
