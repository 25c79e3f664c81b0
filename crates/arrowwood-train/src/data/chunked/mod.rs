//! A table that is not in memory, but in chunks: in a temporary file, or spread over a cluster.

mod budget;
mod chunks;
mod cluster;

use std::sync::{Arc, Mutex, PoisonError};

use arrowwood_io::{Scheme, Source, Spill};
use arrowwood_table::Progress;
use hashbrown::HashMap;

use self::chunks::{Layout, Selection};
use crate::data::{Dataset, Pick, Recoding, Shard, Shuffle, Task};
use crate::error::Error;

pub(crate) use self::budget::Budget;
pub(crate) use self::chunks::Chunks;
pub use self::chunks::{encode, join};
pub use self::cluster::Cluster;
pub(crate) use self::cluster::{Order, pack, unpack};

/// A table that has been [encoded](encode) as chunks, which are read in passes.
///
/// Its scheme has the target, then the features, then any weight.
pub struct Chunked {
    layout: Layout,
    home: Home,
}

enum Home {
    Spill(Spill),
    Cluster(Arc<dyn Cluster>),
}

impl Chunked {
    /// Encodes a source into a temporary file. Training will then keep within about `memory` bytes.
    pub fn spill(scheme: Scheme, source: Source, memory: usize, progress: &Progress) -> Result<Self, Error> {
        let (layout, mut spill) = (Layout::new(scheme, memory)?, Spill::new(1)?);
        encode(&layout.scheme, source, 0, progress, |chunk| Ok(spill.push(0, &chunk)?))?;
        Ok(Self { layout, home: Home::Spill(spill) })
    }

    /// For the chunks that a cluster holds. Each of its tasks will keep within about `memory` bytes.
    pub fn on_cluster(scheme: Scheme, cluster: Arc<dyn Cluster>, memory: usize) -> Result<Self, Error> {
        Ok(Self { layout: Layout::new(scheme, memory)?, home: Home::Cluster(cluster) })
    }

    pub(crate) fn columns(&self) -> Dataset {
        self.layout.columns(self.layout.features())
    }

    pub(crate) fn rows(&self) -> u64 {
        self.layout.scheme.rows()
    }
}

/// Some of the features and rows of a chunked table.
pub(crate) struct View<'a> {
    table: &'a Chunked,
    /// Those features, with no rows.
    pub columns: &'a Dataset,
    selection: Selection,
    pub progress: &'a Progress,
}

impl<'a> View<'a> {
    pub fn new(
        table: &'a Chunked,
        columns: &'a Dataset,
        (left_out, recoding): (&[Pick], Option<Recoding>),
        progress: &'a Progress,
    ) -> Self {
        let all = table.columns().features;
        let by_name: HashMap<_, _> = all.iter().map(|column| column.name()).zip(0..).collect();
        let features = columns.features.iter().map(|column| by_name[column.name()]).collect();
        Self {
            table,
            columns,
            selection: Selection { features, left_out: left_out.to_vec(), recoding },
            progress,
        }
    }

    /// Makes one pass.
    pub fn ask<T: Task>(&self, task: &T) -> Result<T::Answer, Error> {
        match &self.table.home {
            Home::Spill(spill) => task.run(Shard::Chunks(self.chunks(&mut spill.chunks(0)))),
            Home::Cluster(cluster) => cluster::ask(&**cluster, &self.table.layout, &self.selection, task),
        }
    }

    /// Gathers rows into partitions in one pass, and works on a partition at a time.
    pub fn shuffle<S: Shuffle>(&self, job: &S) -> Result<Vec<S::Item>, Error> {
        let spill = match &self.table.home {
            Home::Spill(spill) => spill,
            Home::Cluster(cluster) => {
                return cluster::shuffle(&**cluster, &self.table.layout, &self.selection, job);
            }
        };
        let partitions = Mutex::new(Spill::new(job.partitions())?);
        let push = |partition, chunk: Vec<u8>| {
            Ok(partitions.lock().unwrap_or_else(PoisonError::into_inner).push(partition, &chunk)?)
        };
        job.scatter(self.chunks(&mut spill.chunks(0)), push)?;
        let partitions = partitions.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut items = Vec::new();
        for partition in 0..job.partitions() {
            items.extend(job.grow(partition, self.chunks(&mut partitions.chunks(partition)))?);
        }
        Ok(items)
    }

    pub fn budget(&self) -> &Budget {
        &self.table.layout.budget
    }

    fn chunks<'c>(&'c self, items: &'c mut chunks::Items<'c>) -> Chunks<'c> {
        Chunks::new(&self.table.layout, &self.selection, self.columns, items, self.progress)
    }
}
