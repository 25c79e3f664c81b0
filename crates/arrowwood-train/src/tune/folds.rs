//! Which rows to validate on, and which to hold out.
//!
//! Folds are stratified: the rows are sorted by class, and within a class by a hash of their position, and then
//! go to the folds in turn. A large table needs no list of its rows, since the hash alone balances its classes.

use arrowwood_io::Need;
use arrowwood_model::Validation;
use arrowwood_table::Progress;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ValidatedTree;
use crate::data::{Batch, ClassFactors, Pick, Shard, Task, TrainingSet, Unordered};
use crate::error::Error;
use crate::evidence::Evidence;
use crate::random::{draw, uniform};
use crate::settings::Settings;

/// Folds are tried until this many rows have been validated on, so a large table needs only one.
const ENOUGH_ROWS: usize = 150_000;
/// Or until trees have been grown on this many cells, which a very wide table reaches first.
const MOST_CELLS: usize = 200_000_000;
/// Up to this many rows there are ten folds, and above it five.
const SMALL_ROWS: usize = 20_000;
/// Up to this many cells, the folds' copies of the codes are no burden.
const SMALL_CELLS: u64 = 1 << 22;
/// Cross-validation is repeated on a table of up to this many rows, since one set of folds is noisy.
const TINY_ROWS: usize = 2_000;
const TINY_REPEATS: usize = 3;
/// Above this many rows there are ten folds again, as a tenth is enough, and they aren't stratified.
const LARGE_ROWS: usize = 10 * ENOUGH_ROWS;

/// A holdout stratifies up to about this many rows, and leaves the largest classes of any more to chance.
const STRATIFIED_ROWS: usize = 250_000;

/// The memory that a validated tree keeps, as a share of what it took at the peak of growing.
const VALIDATED_TREE_SHARE: f64 = 0.7;

/// The rows on which trees are tried.
pub(crate) enum Validator<'a> {
    Table(&'a TrainingSet),
    /// Each tree is grown without some of the training rows: one fold `of` so many.
    Folds {
        folds: Vec<Pick>,
        of: usize,
    },
}

/// A row that is to be put in a fold. These sort by class, and at random within one.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ShuffledRow {
    class: u32,
    draw: u64,
    row: u64,
}

/// Divides the rows that count into folds, each class evenly, and with every duplicate beside its original.
pub(crate) struct FoldSplitter<'a> {
    pub table: &'a TrainingSet,
    pub evidence: &'a Evidence,
    pub seed: u64,
    pub progress: &'a Progress,
}

impl TrainingSet {
    /// About a share of the rows, to be held out for testing. There are none if that would leave either part
    /// empty.
    pub fn holdout(&self, share: f64, seed: u64, progress: &Progress) -> Result<Option<Pick>, Error> {
        let table = self.clone().validated()?;
        let evidence = Evidence::new(&table, None, true, progress)?;
        FoldSplitter { table: &table, evidence: &evidence, seed, progress }.holdout(share)
    }
}

impl FoldSplitter<'_> {
    /// Cross-validation, or for a large table a held-out share. With one row there are no folds.
    pub fn validator<'a>(&self) -> Result<Validator<'a>, Error> {
        let rows = self.evidence.rows;
        let of = match self.evidence.duplicates {
            // Such a fold is a list of its rows, which mustn't grow with the table.
            Some(_) if rows > 10 * LARGE_ROWS => rows / LARGE_ROWS,
            _ if rows > SMALL_ROWS && rows <= LARGE_ROWS => 5,
            _ => rows.min(10),
        };
        let times = if rows < 2 { 0 } else { (ENOUGH_ROWS * of).div_ceil(rows).min(of) };
        let times = times.min((MOST_CELLS / (rows * self.table.features().len()).max(1)).max(1));
        let repeats = if rows <= TINY_ROWS && rows > of { TINY_REPEATS } else { 1 };
        Ok(Validator::Folds { folds: self.folds(repeats, times, of)?, of })
    }

    /// One fold `of` so many.
    pub fn fold(&self, of: usize) -> Result<Option<Pick>, Error> {
        Ok(self.folds(1, usize::from(self.evidence.rows > 1), of)?.pop())
    }

    /// The first `few` folds `of` so many, for each of some `repeats` of the shuffle.
    fn folds(&self, repeats: usize, few: usize, of: usize) -> Result<Vec<Pick>, Error> {
        let is_small = self.evidence.rows <= LARGE_ROWS;
        let (mut shuffled_rows, mut folds) = (self.shuffled_rows(|_| is_small)?, Vec::new());
        for seed in (0..repeats as u64).map(|repeat| draw(self.seed, repeat)) {
            shuffle(&mut shuffled_rows, seed);
            let width = u64::MAX / of as u64;
            for fold in 0..few {
                let pick = match is_small {
                    true => Pick::listed(
                        shuffled_rows.iter().skip(fold).step_by(of).map(|shuffled_row| shuffled_row.row),
                    ),
                    false => Pick::drawn(seed, fold as u64 * width..(fold as u64 + 1) * width),
                };
                folds.extend(self.with_copies(pick, draw(!seed, fold as u64), 1.0 / of as f64)?);
            }
        }
        Ok(folds)
    }

    fn holdout(&self, share: f64) -> Result<Option<Pick>, Error> {
        let (rows, classes) = (self.evidence.rows, self.evidence.class_rows().count());
        let mut shuffled_rows =
            self.shuffled_rows(|size| rows <= STRATIFIED_ROWS || size as usize <= STRATIFIED_ROWS / classes)?;
        shuffle(&mut shuffled_rows, self.seed);
        let drawn = Pick::drawn(self.seed, 0..(share * u64::MAX as f64) as u64);
        // Every run of the shuffled rows, and so every class, gets its share to within one.
        let taken = |before: usize| (before as f64 * share + uniform(!self.seed, 0)) as usize;
        let is_held = |before: usize, row: u64| match self.table.data.labels.is_classes() {
            true => taken(before + 1) > taken(before),
            false => drawn.is_drawn(row),
        };
        let assigned: Vec<_> = shuffled_rows
            .iter()
            .enumerate()
            .map(|(before, shuffled_row)| (shuffled_row.row, is_held(before, shuffled_row.row)))
            .collect();
        if assigned.len() == self.evidence.copies() && assigned.iter().all(|own| own.1 == assigned[0].1) {
            return Ok(None);
        }
        self.with_copies(drawn.overruled(assigned.into_iter()), draw(!self.seed, 1), share)
    }

    /// The rows of the classes whose size is wanted.
    fn shuffled_rows(&self, is_wanted: impl Fn(u64) -> bool) -> Result<Vec<ShuffledRow>, Error> {
        let is_wanted: Vec<_> = self.evidence.class_rows().map(is_wanted).collect();
        if !is_wanted.contains(&true) {
            return Ok(Vec::new());
        }
        let rows: u64 = self
            .evidence
            .class_rows()
            .zip(&is_wanted)
            .filter_map(|(rows, &is_wanted)| is_wanted.then_some(rows))
            .sum();
        // The threads' lists and their union are held together.
        let (bytes, limit) = (2 * rows * size_of::<ShuffledRow>() as u64, self.table.memory.idle);
        if bytes > limit {
            return Err(Error::FoldsOverLimit { bytes, limit });
        }
        Ok(self.table.ask(&ListRows(self.evidence.factors.clone(), is_wanted), self.progress)?.0)
    }

    /// Completes a pick of about a `share` of the rows by deciding where their duplicates, or the copies that
    /// their frequencies stand for, go. Gives `None` if that takes no rows or all of them.
    fn with_copies(&self, pick: Pick, seed: u64, share: f64) -> Result<Option<Pick>, Error> {
        match &self.evidence.duplicates {
            Some(duplicates) => {
                let (pick, rows) = duplicates.kept_together(self.table, pick, self.progress)?;
                Ok((1..self.evidence.rows).contains(&rows).then_some(pick))
            }
            None if self.evidence.has_separate_copies() => Ok(Some(pick.of_copies(seed, share))),
            None => Ok(Some(pick)),
        }
    }
}

fn shuffle(shuffled_rows: &mut [ShuffledRow], seed: u64) {
    shuffled_rows.iter_mut().for_each(|shuffled_row| shuffled_row.draw = draw(seed, shuffled_row.row));
    shuffled_rows.par_sort_unstable();
}

impl Validator<'_> {
    pub fn describe(&self) -> Validation {
        match self {
            Self::Table(_) => Validation::Table,
            Self::Folds { folds, of } => Validation::Folds { times: folds.len(), of: *of },
        }
    }

    /// The weight that is worth one independent row in the validated trees together, given that of the training
    /// rows.
    pub fn row_weight(&self, training: &Evidence, progress: &Progress) -> Result<f64, Error> {
        Ok(match self {
            Self::Table(table) => {
                let own =
                    Evidence::new(table, None, false, progress).ok().and_then(|own| own.effective_weight());
                own.unwrap_or(1.0) * (training.row_weight(true).usual / training.row_weight(false).usual)
            }
            Self::Folds { folds, of } => training.row_weight(true).usual * folds.len().div_ceil(*of) as f64,
        })
    }

    /// Grows trees, and counts the validation rows that reach their nodes.
    pub fn validated_trees(
        &self,
        table: &TrainingSet,
        settings: &Settings,
        progress: &Progress,
    ) -> Result<Vec<ValidatedTree>, Error> {
        // The final tree is grown beside the validated trees of one of the two ways that are compared.
        let trees = if let Self::Folds { folds, .. } = self { folds.len() } else { 1 };
        let settings = &Settings {
            budget: settings.budget.for_one_of(VALIDATED_TREE_SHARE * trees as f64 + 0.5),
            ..settings.clone()
        };
        match self {
            Self::Table(others) => {
                progress.begin("validating", table.len());
                Ok(vec![ValidatedTree::new(table.clone().grow(settings, progress)?, others, None, progress)?])
            }
            Self::Folds { folds, of } => {
                progress.begin("validating", (folds.len() * (of - 1)) as u64 * table.len() / *of as u64);
                let validated = |fold| {
                    let model = table.clone().without(fold).grow(settings, progress)?;
                    ValidatedTree::new(model, table, Some(fold), progress)
                };
                // Each tree has its own copy of the codes, so large ones take turns.
                if table.is_in_memory()
                    && (table.len() <= SMALL_ROWS as u64
                        || table.len() * table.features().len() as u64 <= SMALL_CELLS)
                {
                    folds.par_iter().map(validated).collect()
                } else {
                    folds.iter().map(validated).collect()
                }
            }
        }
    }
}

/// Asks for the class and position of each row that counts, given any class weights, in the classes marked.
#[derive(Serialize, Deserialize)]
pub(crate) struct ListRows(Option<ClassFactors>, Vec<bool>);

impl Task for ListRows {
    const NAME: &'static str = "list rows";

    type Answer = Unordered<ShuffledRow>;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error> {
        let Self(factors, is_wanted) = self;
        shard.fold(
            |_| Need::Nothing,
            |Batch { data, first_row }, Unordered(listed): &mut Self::Answer| {
                let kept = data.kept(factors.as_ref());
                let rows =
                    (0..data.labels.len()).filter(|&row| kept.as_ref().is_none_or(|kept| kept.value(row)));
                let shuffled_row = |row| ShuffledRow {
                    class: data.labels.class(row) as u32,
                    draw: 0,
                    row: first_row + row as u64,
                };
                listed.extend(
                    rows.map(shuffled_row).filter(|shuffled_row| is_wanted[shuffled_row.class as usize]),
                );
                Ok(())
            },
        )
    }
}
