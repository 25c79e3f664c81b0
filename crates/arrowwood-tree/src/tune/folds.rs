//! Which rows to validate on.

use arrowwood_table::{Need, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Trial;
use crate::dataset::ClassFactors;
use crate::settings::Settings;
use crate::task::{Bag, Part, Shard, Task};
use crate::{Error, Labels, Pick, TrainingSet, Validation, draw};

/// Folds are tried until this many rows have been validated on, so a large table needs only one.
const ENOUGH_ROWS: usize = 150_000;
/// Or until trees have been grown on this many cells, which a very wide table reaches first.
const MOST_CELLS: usize = 200_000_000;
/// Up to this many rows there are ten folds, and above it five.
const SMALL_ROWS: usize = 20_000;
/// Up to this many cells, the folds' copies of the codes are no burden.
const SMALL_CELLS: u64 = 1 << 22;
/// A table of up to this many rows is dealt into folds several times over, since one deal is noisy.
const TINY_ROWS: usize = 2_000;
const TINY_DEALS: usize = 3;
/// Above this many rows there are ten folds again, as a tenth is enough, and they aren't stratified.
const LARGE_ROWS: usize = 10 * ENOUGH_ROWS;

/// The rows on which trees are tried.
pub(crate) enum Validator<'a> {
    Table(&'a TrainingSet),
    /// Each tree is grown without some of the training rows: one fold `of` so many.
    Folds {
        folds: Vec<Pick>,
        of: usize,
    },
}

/// A row that is to be dealt. Cards sort by class, and at random within one.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Card {
    class: u32,
    draw: u64,
    row: u64,
}

/// Deals the rows that count into folds.
pub(crate) struct Dealer {
    rows: usize,
    /// Every row, unless there are too many to deal each class evenly.
    roll: Option<Vec<Card>>,
    seed: u64,
}

impl Dealer {
    /// For a table of which so many `rows` count, given any class weights.
    pub fn new(
        table: &TrainingSet,
        factors: Option<ClassFactors>,
        rows: usize,
        seed: u64,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let roll = (rows <= LARGE_ROWS).then(|| table.ask(&Roll(factors), progress)).transpose()?;
        Ok(Self { rows, roll: roll.map(|Bag(rows)| rows), seed })
    }

    /// Cross-validation, or for a large table a held-out share. With one row there are no folds.
    pub fn into_validator<'a>(mut self, features: usize) -> Validator<'a> {
        let rows = self.rows;
        let of = if rows > SMALL_ROWS && rows <= LARGE_ROWS { 5 } else { rows.min(10) };
        let times = if rows < 2 { 0 } else { (ENOUGH_ROWS * of).div_ceil(rows).min(of) };
        let times = times.min((MOST_CELLS / (rows * features).max(1)).max(1));
        let deals = if rows <= TINY_ROWS && rows > of { TINY_DEALS } else { 1 };
        Validator::Folds {
            folds: (0..deals).flat_map(|deal| self.deal(deal as u64, times, of)).collect(),
            of,
        }
    }

    /// One fold `of` so many.
    pub fn into_fold(mut self, of: usize) -> Option<Pick> {
        self.deal(0, 1, of).pop().filter(|_| self.rows > 1)
    }

    /// The first few folds `of` so many.
    fn deal(&mut self, deal: u64, few: usize, of: usize) -> Vec<Pick> {
        let seed = draw(self.seed, deal);
        let Some(roll) = &mut self.roll else {
            let width = u64::MAX / of as u64;
            return (0..few as u64)
                .map(|fold| Pick::Drawn { seed, draws: fold * width..(fold + 1) * width })
                .collect();
        };
        roll.iter_mut().for_each(|card| card.draw = draw(seed, card.row));
        roll.par_sort_unstable();
        let fold = |fold| {
            let mut rows: Vec<_> = roll.iter().skip(fold).step_by(of).map(|card| card.row).collect();
            rows.sort_unstable();
            Pick::Listed(rows)
        };
        (0..few).map(fold).collect()
    }
}

impl Validator<'_> {
    pub fn describe(&self) -> Validation {
        match self {
            Self::Table(_) => Validation::Table,
            Self::Folds { folds, of } => Validation::Folds { times: folds.len(), of: *of },
        }
    }

    /// Grows trees, and counts the validation rows that reach their nodes.
    pub fn trials(
        &self,
        table: &TrainingSet,
        settings: &Settings,
        progress: &Progress,
    ) -> Result<Vec<Trial>, Error> {
        match self {
            Self::Table(others) => {
                progress.begin("validating", table.len());
                Ok(vec![Trial::new(table.clone().grow(settings, progress)?, others, None, progress)?])
            }
            Self::Folds { folds, of } => {
                progress.begin("validating", (folds.len() * (of - 1)) as u64 * table.len() / *of as u64);
                let trial = |fold| {
                    let model = table.clone().without(fold).grow(settings, progress)?;
                    Trial::new(model, table, Some(fold), progress)
                };
                // Each tree has its own copy of the codes, so large ones take turns.
                if table.is_in_memory()
                    && (table.len() <= SMALL_ROWS as u64
                        || table.len() * table.features().len() as u64 <= SMALL_CELLS)
                {
                    folds.par_iter().map(trial).collect()
                } else {
                    folds.iter().map(trial).collect()
                }
            }
        }
    }
}

/// Asks for the class and position of each row that counts, given any class weights.
#[derive(Serialize, Deserialize)]
pub(crate) struct Roll(Option<ClassFactors>);

impl Task for Roll {
    const NAME: &'static str = "roll";

    type Answer = Bag<Card>;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error> {
        shard.fold(
            |_| Need::Nothing,
            |Part { data, first_row }, Bag(roll): &mut Self::Answer| {
                let class = |row| match &data.labels {
                    Labels::Classes(column) => column.codes().get(row),
                    Labels::Numbers(_) => 0,
                };
                let kept = data.kept(self.0.as_ref());
                let rows =
                    (0..data.labels.len()).filter(|&row| kept.as_ref().is_none_or(|kept| kept.value(row)));
                roll.extend(rows.map(|row| Card { class: class(row), draw: 0, row: first_row + row as u64 }));
                Ok(())
            },
        )
    }
}
