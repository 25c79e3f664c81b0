//! A cluster's side of training: it reads an order, and runs the task that it names on its own chunks.

use std::io;

use arrowwood_io::Chunk;
use arrowwood_table::Progress;

use crate::data::chunked::{Chunks, Order, pack, unpack};
use crate::data::{Audit, Dataset, Merge, Shard, Shuffle, Task};
use crate::error::Error;
use crate::evidence::{CountLevels, FindKeys, Hashes, Repeats, Spans, Totals};
use crate::out_of_core::{Average, Count, Finish, RefineBins, UsedBits};
use crate::tune::{FindTails, ListRows, ValidationStatistics};

/// Evaluates `$body` with `$T` as the task of this name.
macro_rules! with_task {
    ($name:expr, $T:ident => $body:expr) => {
        with_task!($name, $T => $body;
            Audit, Average, Count, ValidationStatistics, FindTails, Hashes, FindKeys, RefineBins, Repeats, ListRows, Spans, Totals, UsedBits,
            CountLevels)
    };
    ($name:expr, $T:ident => $body:expr; $($task:ty),+) => {
        match $name {
            $(<$task>::NAME => {
                type $T = $task;
                $body
            })+
            other => Err(io::Error::other(format!("there is no task {other:?}")).into()),
        }
    };
}

/// Carries out one order of a [`Cluster`](crate::Cluster), on the current rayon pool.
pub struct Worker<'a> {
    order: Order<'a>,
    progress: &'a Progress,
}

impl<'a> Worker<'a> {
    /// Reads an order that the same release wrote.
    pub fn new(order: &'a [u8], progress: &'a Progress) -> Result<Self, Error> {
        Ok(Self { order: unpack(order)?, progress })
    }

    /// The answer for some chunks, of which there may be none.
    pub fn answer(&self, chunks: impl Iterator<Item = io::Result<Vec<u8>>> + Send) -> Result<Vec<u8>, Error> {
        self.read(chunks, |chunks| {
            with_task!(self.order.name, T => pack(&unpack::<T>(self.order.task)?.run(Shard::Chunks(chunks))?))
        })
    }

    /// The answer for the chunks of two others.
    pub fn merge(&self, first: &[u8], second: &[u8]) -> Result<Vec<u8>, Error> {
        with_task!(self.order.name, T => {
            let mut answer: <T as Task>::Answer = unpack(first)?;
            answer.merge(unpack(second)?);
            pack(&answer)
        })
    }

    /// Divides some chunks, and passes on each part with the number of its partition.
    pub fn scatter(
        &self,
        chunks: impl Iterator<Item = io::Result<Vec<u8>>> + Send,
        sink: impl Fn(usize, Vec<u8>) -> io::Result<()> + Sync,
    ) -> Result<(), Error> {
        let finish: Finish = unpack(self.order.task)?;
        self.read(chunks, |chunks| finish.scatter(chunks, |partition, chunk| Ok(sink(partition, chunk)?)))
    }

    /// Grows the branches of a partition from all of its parts.
    pub fn grow(
        &self,
        partition: usize,
        parts: impl Iterator<Item = io::Result<Vec<u8>>> + Send,
    ) -> Result<Vec<u8>, Error> {
        let finish: Finish = unpack(self.order.task)?;
        pack(&self.read(parts, |chunks| finish.grow(partition, chunks))?)
    }

    fn read<T>(
        &self,
        chunks: impl Iterator<Item = io::Result<Vec<u8>>> + Send,
        then: impl FnOnce(Chunks) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Order { layout, selection, .. } = &self.order;
        let columns: Dataset = layout.columns(selection.features.iter().copied());
        then(Chunks::new(layout, selection, &columns, &mut chunks.map(Chunk::received), self.progress))
    }
}
