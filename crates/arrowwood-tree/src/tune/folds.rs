//! Which rows to validate on.

use arrow::buffer::BooleanBuffer;
use arrowwood_table::Progress;
use rayon::prelude::*;

use super::Trial;
use crate::fit::Prepared;
use crate::settings::Settings;
use crate::{Dataset, Error, Labels, Validation};

/// Folds are tried until this many rows have been validated on, so a large table needs only one.
const ENOUGH_ROWS: usize = 150_000;
/// Or until trees have been grown on this many cells, which a very wide table reaches first.
const MOST_CELLS: usize = 200_000_000;
/// Up to this many rows there are ten folds, and above it five.
const SMALL_ROWS: usize = 20_000;
/// A table of up to this many rows is dealt into folds several times over, since one deal is noisy.
const TINY_ROWS: usize = 2_000;
const TINY_DEALS: usize = 3;
/// Above this many rows there are ten folds again, as a tenth is enough, and they aren't stratified.
const LARGE_ROWS: usize = 10 * ENOUGH_ROWS;

/// A random number that depends only on a seed and a position, by SplitMix64.
pub fn draw(seed: u64, position: u64) -> u64 {
    let mix = |seed: u64, position: u64| {
        let mut bits = seed.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    };
    mix(mix(seed, 0), position)
}

/// The rows on which trees are tried.
pub(crate) enum Validator<'a> {
    Table(&'a Dataset),
    /// Each tree is grown without some of the training rows: one fold `of` so many.
    Folds {
        folds: Vec<BooleanBuffer>,
        of: usize,
    },
}

impl Validator<'_> {
    /// Cross-validation, or for a large table a held-out share. With one row there are no folds.
    pub fn folds(data: &Dataset, kept: &BooleanBuffer, seed: u64) -> Self {
        let rows = kept.count_set_bits();
        let of = if rows > SMALL_ROWS && rows <= LARGE_ROWS { 5 } else { rows.min(10) };
        let times = if rows < 2 { 0 } else { (ENOUGH_ROWS * of).div_ceil(rows).min(of) };
        let times = times.min((MOST_CELLS / (rows * data.features.len()).max(1)).max(1));
        let deals = if rows <= TINY_ROWS && rows > of { TINY_DEALS } else { 1 };
        let folds =
            (0..deals).flat_map(|deal| deal_folds(data, kept, of, draw(seed, deal as u64)).take(times));
        Self::Folds { folds: folds.collect(), of }
    }

    /// One fold `of` so many.
    pub fn one_fold(data: &Dataset, kept: &BooleanBuffer, of: usize, seed: u64) -> Option<BooleanBuffer> {
        deal_folds(data, kept, of, draw(seed, 0)).next().filter(|_| kept.count_set_bits() > 1)
    }

    pub fn describe(&self) -> Validation {
        match self {
            Self::Table(_) => Validation::Table,
            Self::Folds { folds, of } => Validation::Folds { times: folds.len(), of: *of },
        }
    }

    /// Grows trees, and counts the validation rows that reach their nodes.
    pub fn trials(
        &self,
        data: &Dataset,
        settings: &Settings,
        progress: &Progress,
    ) -> Result<Vec<Trial>, Error> {
        let grow = |data| Prepared::new(data, settings)?.grow(settings, progress);
        match self {
            Self::Table(table) => {
                progress.begin("validating", data.labels.len() as u64);
                Ok(vec![Trial::new(grow(data.clone())?, table, None)?])
            }
            Self::Folds { folds, of } => {
                progress.begin("validating", (folds.len() * data.labels.len() * (of - 1) / of) as u64);
                let trial = |fold| Trial::new(grow(data.without(fold))?, data, Some(fold));
                // Each tree has its own copy of the codes, so large ones take turns.
                if data.labels.len() <= SMALL_ROWS {
                    folds.par_iter().map(trial).collect()
                } else {
                    folds.iter().map(trial).collect()
                }
            }
        }
    }
}

/// Deals the `kept` rows into folds at random, each class evenly.
fn deal_folds(
    data: &Dataset,
    kept: &BooleanBuffer,
    of: usize,
    seed: u64,
) -> impl Iterator<Item = BooleanBuffer> {
    const NO_FOLD: u8 = u8::MAX;
    let mut folds = vec![NO_FOLD; kept.len()];
    if kept.count_set_bits() > LARGE_ROWS {
        kept.set_indices()
            .for_each(|row| folds[row] = (((draw(seed, row as u64) >> 32) * of as u64) >> 32) as u8);
    } else {
        let class = |row: usize| match &data.labels {
            Labels::Classes(column) => column.codes().get(row),
            Labels::Numbers(_) => 0,
        };
        let mut order: Vec<_> =
            kept.set_indices().map(|row| (class(row), draw(seed, row as u64), row as u32)).collect();
        order.par_sort_unstable();
        order.iter().enumerate().for_each(|(turn, &(.., row))| folds[row as usize] = (turn % of) as u8);
    }
    (0..of as u8).map(move |fold| BooleanBuffer::collect_bool(folds.len(), |row| folds[row] == fold))
}
