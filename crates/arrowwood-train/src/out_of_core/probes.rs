//! The passes that sum up the rows of some nodes.

use arrowwood_count::{CodeSet, Kernel};
use arrowwood_table::{Column, Need, Ruler};
use serde::{Deserialize, Serialize};

use super::sorter::Sorter;
use super::weighing::Summary;
use crate::data::{Merge, Shard, Task};
use crate::error::Error;
use crate::histogram::moments::Averaging;
use crate::histogram::{CountBuffers, Rows, Targets};
use crate::parallel::{Crew, Hands};
use crate::search::{Opening, Parts, Reach};

/// Adds each chunk's rows of each node to that node's answer.
fn probe<A: Merge>(
    sorter: &Sorter,
    shard: Shard,
    wanted: &[Need],
    add: impl Fn(usize, Rows, &[Column], &mut A) + Sync,
) -> Result<Vec<A>, Error> {
    let (sorting, crew) = (sorter.prepare(&shard.columns().features, 0..sorter.nodes.len()), Crew::default());
    shard.fold(
        |feature| sorting.need(feature, wanted.get(feature).copied().unwrap_or(Need::Nothing)),
        |part, answers: &mut Vec<A>| {
            answers.resize_with(sorter.nodes.len(), A::default);
            let (features, mut store) = sorting.store(part.data.into_owned(), wanted.contains(&Need::Values));
            let arrive = |place, rows| add(place, rows, &features, &mut answers[place]);
            crew.lend(|workspace| {
                sorting.descend(&features, store.root(), &mut Hands::One(workspace), arrive)
            });
            Ok(())
        },
    )
}

/// Asks for a summary of each node, and the tables of the first few.
#[derive(Serialize, Deserialize)]
pub(crate) struct Count {
    pub sorter: Sorter,
    pub counted: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub summary: Summary,
    pub tables: Vec<Vec<i64>>,
}

impl Merge for Counts {
    fn merge(&mut self, other: Self) {
        self.summary.merge(other.summary);
        self.tables.merge(other.tables);
    }
}

impl Task for Count {
    const NAME: &'static str = "count";

    type Answer = Vec<Counts>;

    fn run(&self, shard: Shard) -> Result<Vec<Counts>, Error> {
        let wanted = vec![Need::Codes; if self.counted > 0 { shard.columns().features.len() } else { 0 }];
        probe(&self.sorter, shard, &wanted, |place, mut rows, _, Counts { summary, tables }| {
            summary.add(&rows.labels);
            if place < self.counted {
                rows.columns
                    .iter_mut()
                    .zip(tables.drain(..))
                    .for_each(|(column, table)| column.table = table);
                rows.labels.count(Kernel::detect(), rows.columns.iter_mut(), &mut CountBuffers::default());
                tables.extend(rows.columns.into_iter().map(|column| column.table));
            }
        })
    }
}

/// Asks for some of each node's bins, in order, to be cut into parts.
#[derive(Serialize, Deserialize)]
pub(crate) struct Open {
    pub sorter: Sorter,
    pub openings: Vec<Vec<(Opening, Ruler)>>,
}

impl Task for Open {
    const NAME: &'static str = "open";

    type Answer = Vec<Vec<Parts>>;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error> {
        let mut needs = vec![Need::Nothing; shard.columns().features.len()];
        self.openings
            .iter()
            .flatten()
            .for_each(|(opening, _)| needs[opening.feature as usize] = Need::Values);
        probe(&self.sorter, shard, &needs, |place, rows, features, parts: &mut Vec<Parts>| {
            let openings = &self.openings[place];
            if parts.is_empty() {
                parts.extend(openings.iter().map(|(opening, ruler)| {
                    let count = ruler.part(opening.high) + 1;
                    Parts { table: vec![0; count * rows.labels.lanes()], keys: vec![Reach::default(); count] }
                }));
            }
            let mut parts = parts.as_mut_slice();
            for openings in openings.chunk_by(|a, b| a.0.feature == b.0.feature) {
                let feature = &features[openings[0].0.feature as usize];
                add_to_parts(
                    &rows,
                    feature,
                    openings,
                    parts.split_off_mut(..openings.len()).unwrap_or_default(),
                );
            }
        })
    }
}

/// Adds the rows that fall in some openings of one feature to their parts.
fn add_to_parts(rows: &Rows, feature: &Column, openings: &[(Opening, Ruler)], parts: &mut [Parts]) {
    let (opened, lanes) =
        (CodeSet::of(256, openings.iter().map(|(opening, _)| opening.bin.into())), rows.labels.lanes());
    let (positions, keys): (Vec<_>, Vec<_>) = rows.keys_in(openings[0].0.feature, feature, &opened).unzip();
    for ((position, lane), key) in rows.labels.with_lanes(positions.into_iter()).zip(keys) {
        let index = openings.partition_point(|(opening, _)| opening.high < key);
        let Some((_, ruler)) = openings.get(index).filter(|(opening, _)| opening.low <= key) else {
            continue;
        };
        let (Parts { table, keys }, part) = (&mut parts[index], ruler.part(key));
        keys[part].merge(Reach(key, key));
        let cells = &mut table[part * lanes..][..lanes];
        rows.labels.with_row(position as usize, lane, |row| {
            row.entries().for_each(|(lane, sum)| cells[lane] += sum)
        });
    }
}

/// Asks for the next sum towards the mean and deviation of each of some leaves.
#[derive(Serialize, Deserialize)]
pub(crate) struct Average {
    pub sorter: Sorter,
    pub leaves: Vec<Averaging>,
}

impl Task for Average {
    const NAME: &'static str = "average";

    type Answer = Vec<i128>;

    fn run(&self, shard: Shard) -> Result<Vec<i128>, Error> {
        probe(&self.sorter, shard, &[], |place, rows, _, sum: &mut i128| {
            if let Targets::Numbers { values, .. } = &rows.labels.targets {
                *sum += self.leaves[place].sum(values, |row| rows.labels.mass_at(row));
            }
        })
    }
}
