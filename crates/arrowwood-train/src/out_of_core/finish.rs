//! Grows in memory the branches below the nodes whose rows fit there.

use std::cmp::Reverse;
use std::ops::Range;

use arrowwood_io::Need;
use arrowwood_model::Tree;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::router::ChunkRouter;
use crate::data::Shuffle;
use crate::data::chunked::{Budget, Chunks};
use crate::error::Error;
use crate::grow::{Counting, grow};
use crate::histogram::{Rows, group};
use crate::parallel::{Parallelism, WorkspacePool};
use crate::settings::Settings;

/// The shuffle that finishes a tree. It groups the waiting nodes into partitions whose rows fit in memory
/// together.
#[derive(Serialize, Deserialize)]
pub(crate) struct Finish {
    router: ChunkRouter,
    partitions: Vec<Partition>,
    settings: Settings,
    /// The weight of the whole tree's rows.
    weight: f64,
}

#[derive(Serialize, Deserialize)]
struct Partition {
    /// A range of the router's nodes.
    nodes: Range<usize>,
    rows: u64,
}

impl Finish {
    /// For the nodes of a router, which have so many `rows` each.
    pub fn new(
        router: ChunkRouter,
        rows: impl Iterator<Item = u64>,
        budget: &Budget,
        settings: &Settings,
        weight: f64,
    ) -> Self {
        let mut partitions: Vec<Partition> = Vec::new();
        for (node, rows) in rows.enumerate() {
            match partitions.last_mut() {
                Some(partition)
                    if partition.rows + rows <= budget.partition_rows
                        && partition.nodes.len() < budget.nodes =>
                {
                    (partition.nodes.end, partition.rows) = (node + 1, partition.rows + rows);
                }
                _ => partitions.push(Partition { nodes: node..node + 1, rows }),
            }
        }
        // Largest first, so that the last to finish is short, and each fits in the memory of the one before.
        partitions.sort_by_key(|partition| Reverse(partition.rows));
        Self { router, partitions, settings: settings.clone(), weight }
    }
}

impl Shuffle for Finish {
    /// A node, and what grew below it.
    type Item = (usize, Tree);

    fn partitions(&self) -> usize {
        self.partitions.len()
    }

    fn scatter(
        &self,
        chunks: Chunks,
        sink: impl Fn(usize, Vec<u8>) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let mut partitions = vec![0; self.router.nodes.len()];
        (0..)
            .zip(&self.partitions)
            .for_each(|(index, partition)| partitions[partition.nodes.clone()].fill(index));
        let (prepared, pool) =
            (self.router.prepare(&chunks.columns().features, 0..partitions.len()), WorkspacePool::default());
        chunks.for_each_whole(
            |feature| prepared.need(feature, Need::Nothing),
            |part, buffers| {
                let mut keys = vec![self.partitions.len() as u32; buffers.rows()];
                let (features, mut store) = prepared.store(part.data.into_owned(), true);
                let arrive = |place, rows: Rows| {
                    rows.ids.iter().for_each(|&row| keys[row as usize] = partitions[place])
                };
                pool.lend(|workspace| {
                    prepared.descend(&features, store.root(), &mut Parallelism::Serial(workspace), arrive)
                });
                let grouping = group(keys.into_iter().map(|key| key as usize), self.partitions.len());
                buffers
                    .divide(&grouping, self.partitions.len())
                    .try_for_each(|(partition, chunk)| sink(partition, chunk))
            },
        )
    }

    /// Grows the branches of one partition, from all of its chunks.
    fn grow(&self, partition: usize, chunks: Chunks) -> Result<Vec<Self::Item>, Error> {
        let Partition { nodes, rows } = &self.partitions[partition];
        let data = chunks.join(*rows as usize)?;
        if data.labels.len() as u64 != *rows {
            return Err(Error::ChangedRows);
        }
        let prepared = self.router.prepare(&data.features, nodes.clone());
        let has_bins = data.features.iter().any(|feature| feature.bins().is_some());
        let ((features, mut store), mut roots) = (prepared.store(data, has_bins), Vec::new());
        let arrive = |place: usize, rows| roots.push((self.router.nodes[place].0, rows));
        prepared.descend(
            &features,
            store.root(),
            &mut Parallelism::Parallel(&WorkspacePool::default()),
            arrive,
        );
        let strategy = Counting::new(&features, &self.settings, self.router.table_weights.unit);
        let branch = |(id, rows)| (id, grow(&strategy, rows, self.weight, &self.settings, chunks.progress));
        let branches = roots.into_par_iter().with_max_len(1).map(branch).collect();
        if chunks.progress.is_cancelled() || self.settings.budget.is_spent() {
            Err(Error::Cancelled)
        } else {
            Ok(branches)
        }
    }
}
