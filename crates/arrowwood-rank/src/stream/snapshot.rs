//! Counts apart from the counter that made them, for merging and for sending.
//!
//! Two counters number their levels differently, so a snapshot lists values in order, and merging looks each
//! one up.

use arrowwood_table::{Kind, Value};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use super::{ColumnSpec, Counter, TargetSpec};
use crate::Error;
use crate::histogram::grow_to;
use crate::table::{Table, levels_of};
use crate::target_stats::TargetStats;

/// A counter's tables, with levels and classes in order.
#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub target_spec: TargetSpec,
    pub classes: Vec<Value>,
    pub stats: TargetStats,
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
        } else if self.weight != other.weight || self.stats.is_frequency != other.stats.is_frequency {
            return refuse("another weight or frequency".to_owned());
        } else if self.is_numeric != other.is_numeric {
            return refuse("another kind of target".to_owned());
        }
        self.add(other.snapshot());
        Ok(())
    }

    pub(super) fn snapshot(&self) -> Snapshot {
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
        Snapshot {
            target_spec: self.target_spec(),
            classes: self.classes(),
            stats: self.ordered_stats(),
            features: features.collect(),
        }
    }

    fn add(&mut self, Snapshot { classes, stats: mut other, features, .. }: Snapshot) {
        self.raise_unit(other.exponent);
        let factor = other.raise_unit(self.stats.exponent);
        // Numbers are all of the first class.
        let classes =
            if self.is_numeric { vec![1] } else { self.target.learn(classes.into_iter().map(Some)) };
        let stats = &mut self.stats;
        for (level, weight) in classes.iter().zip(&other.class_weights) {
            *grow_to(&mut stats.class_weights, *level as usize - 1) += weight;
        }
        stats.rows = stats.rows.saturating_add(other.rows);
        stats.unlabelled_rows = stats.unlabelled_rows.saturating_add(other.unlabelled_rows);
        stats.squares += other.squares;
        let shift =
            other.moments.map(|moments| stats.moments.get_or_insert_default().merge(moments, other.weight()));
        if let Some(uncapped) = other.uncapped {
            stats.uncapped.get_or_insert_default().merge(uncapped, other.weight());
        }
        stats.sketch.merge(
            &other.sketch,
            classes.iter().map(|&level| level as usize - 1),
            shift.unwrap_or(0.0),
        );
        stats.tails.merge(other.tails);
        stats.shares.extend(other.shares);
        self.features.par_iter_mut().zip(features).for_each(
            |((dictionary, histogram), (_, values, mut table))| {
                if let Some(factor) = factor {
                    table.cells.iter_mut().for_each(|cell| cell.2 *= factor);
                    table.totals.scale(factor);
                }
                if let Some(shift) = shift {
                    let sums = &mut table.totals.sums;
                    table.cells.iter().for_each(|&(level, _, weight)| sums[level as usize] += weight * shift);
                }
                let levels = dictionary.learn([None].into_iter().chain(values.into_iter().map(Some)));
                histogram.merge(
                    &table.renumbered(|place| levels[place as usize], |class| classes[class as usize] - 1),
                );
            },
        );
    }
}

impl From<Snapshot> for Counter {
    fn from(snapshot: Snapshot) -> Self {
        let columns = snapshot.features.iter().map(|feature| feature.0.clone()).collect();
        let mut counter = Self::new(snapshot.target_spec.clone(), columns);
        counter.add(snapshot);
        counter
    }
}

impl Serialize for Counter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.snapshot().serialize(serializer)
    }
}
