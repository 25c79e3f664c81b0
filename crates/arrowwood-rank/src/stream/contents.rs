//! Counts apart from the counter that made them, for merging and for sending.

use arrowwood_table::{Kind, Value};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use super::{ColumnSpec, Counter, Subject};
use crate::Error;
use crate::population::Population;
use crate::table::{Table, levels_of};
use crate::tally::slot;

/// A counter's contents, with levels and classes in order.
#[derive(Serialize, Deserialize)]
pub(super) struct Contents {
    pub subject: Subject,
    pub classes: Vec<Value>,
    pub population: Population,
    pub features: Vec<Feature>,
}

/// A feature, its values, and its table by their positions.
pub(super) type Feature = (ColumnSpec, Vec<Value>, Table);

impl Counter {
    /// Adds the rows of another counter of the same columns.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        let refuse = |difference| Err(Error::OtherColumns { difference });
        let describe = |column: &ColumnSpec| format!("{:?} of {}", column.name, column.data_type);
        if let Some((own, other)) = self.columns().zip(other.columns()).find(|(own, other)| own != other) {
            return refuse(format!("{} in place of {}", describe(other), describe(own)));
        } else if self.features.len() != other.features.len() {
            return refuse(format!("{} features in place of {}", other.features.len(), self.features.len()));
        } else if self.weight != other.weight || self.population.is_frequency != other.population.is_frequency
        {
            return refuse("another weight or frequency".to_owned());
        } else if self.is_numeric != other.is_numeric {
            return refuse("another kind of target".to_owned());
        }
        self.add(other.contents());
        Ok(())
    }

    pub(super) fn contents(&self) -> Contents {
        let features = self.ordered_tables().map(|(dictionary, ordered, table)| {
            // An ordinal column's unused levels still say where others belong.
            let kept: Vec<_> = match dictionary.column.kind {
                Kind::Ordinal => (1..=ordered.len() as u32).collect(),
                _ => levels_of(table.known()).map(|level| level.0).collect(),
            };
            let values = kept.iter().map(|&place| dictionary.value(ordered[place as usize - 1]).clone());
            let table = table.grouped(|place| kept.partition_point(|&other| other <= place) as u32);
            (dictionary.column.clone(), values.collect(), table)
        });
        Contents {
            subject: self.subject(),
            classes: self.classes(),
            population: self.ordered_population(),
            features: features.collect(),
        }
    }

    fn add(&mut self, Contents { classes, population: mut other, features, .. }: Contents) {
        self.raise_unit(other.exponent);
        let factor = other.raise_unit(self.population.exponent);
        // Numbers are all of the first class.
        let classes =
            if self.is_numeric { vec![1] } else { self.target.learn(classes.into_iter().map(Some)) };
        let all = &mut self.population;
        for (level, weight) in classes.iter().zip(&other.class_weights) {
            *slot(&mut all.class_weights, *level as usize - 1) += weight;
        }
        all.rows = all.rows.saturating_add(other.rows);
        all.unlabelled_rows = all.unlabelled_rows.saturating_add(other.unlabelled_rows);
        all.squares += other.squares;
        let shift =
            other.spread.map(|spread| all.spread.get_or_insert_default().merge(spread, other.weight()));
        if let Some(uncapped) = other.uncapped {
            all.uncapped.get_or_insert_default().merge(uncapped, other.weight());
        }
        all.sketch.merge(
            &other.sketch,
            classes.iter().map(|&level| level as usize - 1),
            shift.unwrap_or(0.0),
        );
        all.tails.merge(other.tails);
        all.shares.extend(other.shares);
        self.features.par_iter_mut().zip(features).for_each(
            |((dictionary, tally), (_, values, mut table))| {
                if let Some(factor) = factor {
                    table.cells.iter_mut().for_each(|cell| cell.2 *= factor);
                    table.totals.scale(factor);
                }
                if let Some(shift) = shift {
                    let sums = &mut table.totals.sums;
                    table.cells.iter().for_each(|&(level, _, weight)| sums[level as usize] += weight * shift);
                }
                let levels = dictionary.learn([None].into_iter().chain(values.into_iter().map(Some)));
                tally.merge(
                    &table.renumbered(|place| levels[place as usize], |class| classes[class as usize] - 1),
                );
            },
        );
    }
}

impl From<Contents> for Counter {
    fn from(contents: Contents) -> Self {
        let columns = contents.features.iter().map(|feature| feature.0.clone()).collect();
        let mut counter = Self::new(contents.subject.clone(), columns);
        counter.add(contents);
        counter
    }
}

impl Serialize for Counter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.contents().serialize(serializer)
    }
}
