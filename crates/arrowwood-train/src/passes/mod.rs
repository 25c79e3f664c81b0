//! Training on a table that is not in memory, but in chunks: in a temporary file, or spread over a cluster.
//!
//! The top of the tree, its [`crown`], is grown from sums. Each pass sends every chunk's rows down the tree so
//! far ([`sorter`]) and adds up what the open nodes need ([`probes`]). Once a node's rows would fit in memory
//! it waits. At the end one pass gathers the rows of all such nodes, and their branches are grown as usual
//! ([`finish`]).

mod budget;
mod chunks;
mod cluster;
mod crown;
mod finish;
mod probes;
mod replay;
mod sorter;
mod weighing;

use std::sync::{Arc, Mutex, PoisonError};

use arrowwood_table::{Progress, Scheme, Source, Spill};
use hashbrown::HashMap;

use self::budget::Budget;
pub(crate) use self::chunks::Chunks;
use self::chunks::{Layout, Selection};
pub use self::chunks::{encode, join};
pub use self::cluster::{Cluster, Worker};
pub(crate) use self::crown::Root;
use self::finish::{Branches, Finish};
use crate::dataset::Recoding;
use crate::task::{Shard, Task};
use crate::{Dataset, Error, Pick};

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
    columns: &'a Dataset,
    selection: Selection,
    progress: &'a Progress,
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

    /// Gathers the rows of some nodes into piles, and grows their branches a pile at a time.
    fn finish(&self, finish: &Finish) -> Result<Branches, Error> {
        let spill = match &self.table.home {
            Home::Spill(spill) => spill,
            Home::Cluster(cluster) => {
                return cluster::finish(&**cluster, &self.table.layout, &self.selection, finish);
            }
        };
        let piles = Mutex::new(Spill::new(finish.piles())?);
        let push = |pile, chunk: Vec<u8>| {
            Ok(piles.lock().unwrap_or_else(PoisonError::into_inner).push(pile, &chunk)?)
        };
        finish.scatter(self.chunks(&mut spill.chunks(0)), push)?;
        let piles = piles.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut branches = Vec::new();
        for pile in 0..finish.piles() {
            branches.extend(finish.grow(pile, self.chunks(&mut piles.chunks(pile)))?);
        }
        Ok(branches)
    }

    fn budget(&self) -> &Budget {
        &self.table.layout.budget
    }

    fn chunks<'c>(&'c self, items: &'c mut chunks::Items<'c>) -> Chunks<'c> {
        Chunks::new(&self.table.layout, &self.selection, self.columns, items, self.progress)
    }
}
