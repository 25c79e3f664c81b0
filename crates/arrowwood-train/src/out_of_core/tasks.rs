//! The passes that sum up the rows of some nodes.

use arrowwood_count::{CodeSet, Kernel};
use arrowwood_io::Need;
use arrowwood_table::{Column, EqualWidthBins};
use serde::{Deserialize, Serialize};

use super::router::ChunkRouter;
use super::weights::Summary;
use crate::data::{Merge, Shard, Task};
use crate::error::Error;
use crate::histogram::moments::Averaging;
use crate::histogram::{CountBuffers, Rows, Targets};
use crate::parallel::{Parallelism, WorkspacePool};
use crate::search::{BinToRefine, KeyExtent, RefinedBin};

/// Adds each chunk's rows of each node to that node's answer.
fn fold_nodes<A: Merge>(
    router: &ChunkRouter,
    shard: Shard,
    wanted: &[Need],
    add: impl Fn(usize, Rows, &[Column], &mut A) + Sync,
) -> Result<Vec<A>, Error> {
    let (prepared, pool) =
        (router.prepare(&shard.columns().features, 0..router.nodes.len()), WorkspacePool::default());
    shard.fold(
        |feature| prepared.need(feature, wanted.get(feature).copied().unwrap_or(Need::Nothing)),
        |part, answers: &mut Vec<A>| {
            answers.resize_with(router.nodes.len(), A::default);
            let (features, mut store) =
                prepared.store(part.data.into_owned(), wanted.contains(&Need::Values));
            let arrive = |place, rows| add(place, rows, &features, &mut answers[place]);
            pool.lend(|workspace| {
                prepared.descend(&features, store.root(), &mut Parallelism::Serial(workspace), arrive)
            });
            Ok(())
        },
    )
}

/// Asks for a summary of each node, and the histograms of the first few.
#[derive(Serialize, Deserialize)]
pub(crate) struct Count {
    pub router: ChunkRouter,
    pub counted: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub summary: Summary,
    pub histograms: Vec<Vec<i64>>,
}

impl Merge for Counts {
    fn merge(&mut self, other: Self) {
        self.summary.merge(other.summary);
        self.histograms.merge(other.histograms);
    }
}

impl Task for Count {
    const NAME: &'static str = "count";

    type Answer = Vec<Counts>;

    fn run(&self, shard: Shard) -> Result<Vec<Counts>, Error> {
        let wanted = vec![Need::Codes; if self.counted > 0 { shard.columns().features.len() } else { 0 }];
        fold_nodes(&self.router, shard, &wanted, |place, mut rows, _, Counts { summary, histograms }| {
            summary.add(&rows.labels);
            if place < self.counted {
                rows.columns
                    .iter_mut()
                    .zip(histograms.drain(..))
                    .for_each(|(column, histogram)| column.histogram = histogram);
                rows.labels.count(Kernel::detect(), rows.columns.iter_mut(), &mut CountBuffers::default());
                histograms.extend(rows.columns.into_iter().map(|column| column.histogram));
            }
        })
    }
}

/// Asks for some of each node's bins, in order, to be cut into parts.
#[derive(Serialize, Deserialize)]
pub(crate) struct RefineBins {
    pub router: ChunkRouter,
    pub requests: Vec<Vec<(BinToRefine, EqualWidthBins)>>,
}

impl Task for RefineBins {
    const NAME: &'static str = "refine bins";

    type Answer = Vec<Vec<RefinedBin>>;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error> {
        let mut needs = vec![Need::Nothing; shard.columns().features.len()];
        self.requests
            .iter()
            .flatten()
            .for_each(|(request, _)| needs[request.feature as usize] = Need::Values);
        fold_nodes(&self.router, shard, &needs, |place, rows, features, parts: &mut Vec<RefinedBin>| {
            let requests = &self.requests[place];
            if parts.is_empty() {
                parts.extend(requests.iter().map(|(request, divider)| {
                    let count = divider.bin(request.high) + 1;
                    RefinedBin {
                        histogram: vec![0; count * rows.labels.channels()],
                        keys: vec![KeyExtent::default(); count],
                    }
                }));
            }
            let mut parts = parts.as_mut_slice();
            for requests in requests.chunk_by(|a, b| a.0.feature == b.0.feature) {
                let feature = &features[requests[0].0.feature as usize];
                add_to_parts(
                    &rows,
                    feature,
                    requests,
                    parts.split_off_mut(..requests.len()).unwrap_or_default(),
                );
            }
        })
    }
}

/// Adds the rows that fall in some openings of one feature to their parts.
fn add_to_parts(
    rows: &Rows,
    feature: &Column,
    requests: &[(BinToRefine, EqualWidthBins)],
    parts: &mut [RefinedBin],
) {
    let (opened, channels) =
        (CodeSet::of(256, requests.iter().map(|(request, _)| request.bin.into())), rows.labels.channels());
    let (positions, keys): (Vec<_>, Vec<_>) = rows.keys_in(requests[0].0.feature, feature, &opened).unzip();
    for ((position, channel), key) in rows.labels.with_channels(positions.into_iter()).zip(keys) {
        let index = requests.partition_point(|(request, _)| request.high < key);
        let Some((_, divider)) = requests.get(index).filter(|(request, _)| request.low <= key) else {
            continue;
        };
        let (RefinedBin { histogram, keys }, part) = (&mut parts[index], divider.bin(key));
        keys[part].merge(KeyExtent(key, key));
        let cells = &mut histogram[part * channels..][..channels];
        rows.labels.with_row(position as usize, channel, |row| {
            row.entries().for_each(|(channel, sum)| cells[channel] += sum)
        });
    }
}

/// Asks for the next sum towards the mean and deviation of each of some leaves.
#[derive(Serialize, Deserialize)]
pub(crate) struct Average {
    pub router: ChunkRouter,
    pub leaves: Vec<Averaging>,
}

impl Task for Average {
    const NAME: &'static str = "average";

    type Answer = Vec<i128>;

    fn run(&self, shard: Shard) -> Result<Vec<i128>, Error> {
        fold_nodes(&self.router, shard, &[], |place, rows, _, sum: &mut i128| {
            if let Targets::Numbers { values, .. } = &rows.labels.targets {
                *sum += self.leaves[place].sum(values, |row| rows.labels.int_weight_at(row));
            }
        })
    }
}
