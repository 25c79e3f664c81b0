//! Counting rows as they go by.

mod dictionary;
mod file;
mod long;

use arrow::datatypes::DataType;
use arrowwood_table::{Block, Column, Kind, Piece, Value, value_type};
use rayon::prelude::*;

use self::dictionary::{Dictionary, places};
use crate::outcomes::{Coded, Outcomes};
use crate::population::{Population, Spread, check_targets, check_weights};
use crate::score::Evidence;
use crate::table::Table;
use crate::tally::{Tally, slot};
use crate::{Error, Ranking, Scoring};

/// A column, and what it is taken for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnSpec {
    /// Its name.
    pub name: String,
    /// The [`value_type`] of its pieces.
    pub data_type: DataType,
    /// How its values relate to each other.
    pub kind: Kind,
}

impl ColumnSpec {
    /// A column whose values are of this type, in any layout.
    pub fn new(name: &str, data_type: &DataType, kind: Kind) -> Self {
        Self { name: name.to_owned(), data_type: value_type(data_type).clone(), kind }
    }

    /// A column that is in memory.
    pub fn of(column: &Column) -> Self {
        Self::new(column.name(), column.data_type(), column.kind())
    }
}

/// What a target's values are taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// Classes.
    Classes,
    /// Numbers.
    Numbers,
    /// Classes, until rows have held more than this many different values, and then numbers.
    ClassesUpTo(usize),
}

/// Every feature's table, in memory that grows with the distinct values and not with the rows.
#[derive(Clone, Debug)]
pub struct Counter {
    target: Dictionary,
    kind: TargetKind,
    weight: Option<String>,
    features: Vec<(Dictionary, Tally)>,
    population: Population,
}

impl Counter {
    /// Empty tables. `weight` names the column of row weights.
    pub fn new(
        target: ColumnSpec,
        kind: TargetKind,
        features: Vec<ColumnSpec>,
        weight: Option<String>,
    ) -> Self {
        let features =
            features.into_iter().map(|column| (Dictionary::new(column), Tally::default())).collect();
        let target = Dictionary::new(ColumnSpec { kind: Kind::Categorical, ..target });
        Self { target, kind, weight, features, population: Population::default() }
    }

    /// The target, and then the features.
    pub fn columns(&self) -> impl Iterator<Item = &ColumnSpec> {
        [&self.target]
            .into_iter()
            .chain(self.features.iter().map(|feature| &feature.0))
            .map(|known| &known.column)
    }

    /// The column of row weights.
    pub fn weight(&self) -> Option<&str> {
        self.weight.as_deref()
    }

    /// The number of rows counted, and of those left out because they have no target.
    pub fn rows(&self) -> (u64, u64) {
        (self.population.rows, self.population.unlabelled_rows)
    }

    /// Counts a block, or else none of it.
    ///
    /// # Panics
    /// Unless the block has a piece for each of [`Self::columns`], and then one for any weight.
    pub fn update(&mut self, block: &Block) -> Result<(), Error> {
        let rows_before = block.first_row as usize;
        let (target, features) = (&block.pieces[0], &block.pieces[1..=self.features.len()]);
        let weights = self.weight.as_ref().map(|name| {
            let weights = block.pieces[features.len() + 1].numbers();
            check_weights(name, &weights, rows_before).map(|()| weights)
        });
        let weights = weights.transpose()?;
        let weights = weights.as_deref();
        if self.kind != TargetKind::Classes && target.data_type().is_floating() {
            check_targets(&self.target.column.name, &target.numbers(), rows_before)?;
        }

        // Changing over at a row, not at a block, keeps the sums the same however the rows are cut up.
        let class_rows = self.class_rows(target, weights);
        for (start, rows) in [(0, class_rows), (class_rows, block.rows - class_rows)] {
            if rows > 0 {
                if start == class_rows {
                    self.take_as_numbers();
                }
                let weights = weights.map(|weights| &weights[start..start + rows]);
                self.count(target.slice(start, rows), features, start, weights);
            }
        }
        Ok(())
    }

    /// How many of the first rows are to be taken as classes.
    fn class_rows(&mut self, target: &Piece, weights: Option<&[f64]>) -> usize {
        let limit = match self.kind {
            TargetKind::Classes => return target.len(),
            TargetKind::Numbers => return 0,
            TargetKind::ClassesUpTo(limit) => limit,
        };
        let (codes, entries) = target.clone().into_coded();
        let levels = self.target.levels(&entries);
        if levels.iter().all(|&level| level as usize <= limit) && self.population.class_weights.len() <= limit
        {
            return target.len();
        }
        let mut is_held: Vec<_> = self.population.class_weights.iter().map(|&weight| weight > 0.0).collect();
        let mut held = is_held.iter().filter(|&&is_held| is_held).count();
        let is_one_too_many = |(row, code): (usize, u32)| {
            let class = levels[code as usize]
                .checked_sub(1)
                .filter(|_| weights.is_none_or(|weights| weights[row] > 0.0));
            held += usize::from(
                class.is_some_and(|class| !std::mem::replace(slot(&mut is_held, class as usize), true)),
            );
            held > limit
        };
        codes.iter().enumerate().position(is_one_too_many).unwrap_or(target.len())
    }

    fn count(&mut self, target: Piece, features: &[Piece], start: usize, weights: Option<&[f64]>) {
        let rows = target.len();
        let (labels, entries);
        let outcomes = if self.kind == TargetKind::Numbers {
            Outcomes::numbers(&target.numbers(), weights, &mut self.population)
        } else {
            (labels, entries) = target.into_coded();
            Outcomes::classes(&labels, self.target.levels(&entries), weights, &mut self.population)
        };
        self.features.par_iter_mut().zip(features).for_each(|((dictionary, tally), piece)| {
            let (codes, entries) = piece.slice(start, rows).into_coded();
            outcomes.count(Coded { codes: &codes, levels: dictionary.levels(&entries) }, tally);
        });
    }

    /// The classes that rows have held, in order, unless the target is taken as numbers.
    pub fn classes(&self) -> Option<Vec<Value>> {
        let value = |(level, _)| self.target.value(level).clone();
        (self.kind != TargetKind::Numbers).then(|| self.held_classes().map(value).collect())
    }

    /// The level and the weight of each class that rows have held, in order.
    fn held_classes(&self) -> impl Iterator<Item = (u32, f64)> {
        let weighed = |level: u32| Some((level, *self.population.class_weights.get(level as usize - 1)?));
        self.target.ordered().into_iter().filter_map(weighed).filter(|class| class.1 > 0.0)
    }

    /// Takes a numeric target as numbers, in the rows so far and in those to come.
    pub fn take_as_numbers(&mut self) {
        if std::mem::replace(&mut self.kind, TargetKind::Numbers) == TargetKind::Numbers {
            return;
        }
        let number = |level| self.target.value(level).to_f64().unwrap_or(0.0);
        let classes: Vec<_> = self.held_classes().map(|(level, weight)| (number(level), weight)).collect();
        let mut spread = Spread::default();
        classes.iter().for_each(|&(value, weight)| _ = spread.add(value, weight));

        let class_places = self.class_places();
        for (_, tally) in &mut self.features {
            let mut table = tally.table().renumbered(|level| level, |class| class_places[class as usize]);
            for &(level, class, weight) in &table.cells {
                *slot(&mut table.sums, level as usize) += weight * spread.offset(classes[class as usize].0);
            }
            *tally = Tally::default();
            tally.merge(&table.renumbered(|level| level, |_| 0));
        }
        self.population.class_weights = vec![classes.iter().map(|class| class.1).sum()];
        self.population.spread = Some(spread);
    }

    /// The place of each class among those that rows have held.
    fn class_places(&self) -> Vec<u32> {
        let mut places = vec![0; self.population.class_weights.len()];
        self.held_classes().zip(0..).for_each(|((level, _), place)| places[level as usize - 1] = place);
        places
    }

    /// The population, with its classes in order.
    fn ordered_population(&self) -> Population {
        let mut population = self.population.clone();
        if self.kind != TargetKind::Numbers {
            population.class_weights = self.held_classes().map(|class| class.1).collect();
        }
        population
    }

    /// Each feature's dictionary, its levels in order, and its table by their places and those of the classes.
    fn ordered_tables(&self) -> impl IndexedParallelIterator<Item = (&Dictionary, Vec<u32>, Table)> {
        let classes = if self.kind == TargetKind::Numbers { vec![0] } else { self.class_places() };
        self.features.par_iter().map(move |(dictionary, tally)| {
            let ordered = dictionary.ordered();
            let places = places(&ordered);
            let table =
                tally.table().renumbered(|level| places[level as usize], |class| classes[class as usize]);
            (dictionary, ordered, table)
        })
    }

    /// Scores the rows so far. The features are in their own order, ready to be [`Ranking::arranged`].
    pub fn score(&self, scoring: &Scoring) -> Result<Ranking, Error> {
        if scoring.needs_rows() {
            return Err(Error::NeedsRows { option: if scoring.pairs { "--pairs" } else { "--select" } });
        }
        let (all, target) = (self.ordered_population(), &self.target.column.name);
        all.check(target)?;
        let by = scoring.measure(target, all.spread.is_some())?;
        let features = self.ordered_tables().map(|(dictionary, ordered, table)| {
            let value = |place: u32| Some(dictionary.value(ordered[place as usize - 1]).clone());
            Evidence::of_values(&dictionary.column, table, value, scoring.bins, &all)
                .0
                .score(&all, scoring.unit)
        });
        Ok(Ranking::new(&all, by, scoring.unit, features.collect()))
    }
}
