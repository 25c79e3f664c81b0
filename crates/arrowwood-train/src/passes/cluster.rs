//! Tasks and answers as bytes, for a scheduler such as Spark to carry.

use std::borrow::Cow;
use std::io;

use arrowwood_table::{Chunk, Progress};
use serde::{Deserialize, Serialize};

use super::Chunks;
use super::chunks::{Layout, Selection};
use super::finish::{Branches, Finish};
use super::probes::{Average, Count, Open};
use super::weighing::UsedBits;
use crate::audit::Audit;
use crate::evidence::{Hashes, Keys, Repeats, Spans, Totals};
use crate::task::{Merge, Shard, Task};
use crate::tune::{Ends, FindTails, Roll, Variety};
use crate::{Dataset, Error};

/// Machines that hold a table's chunks, and run a [`Worker`] on each share of them.
pub trait Cluster: Send + Sync {
    /// Has each share [answer](Worker::answer) an order, and [merges](Worker::merge) the answers in any order.
    /// There is at least one share.
    fn reduce(&self, order: Vec<u8>) -> io::Result<Vec<u8>>;

    /// Has each share [scatter](Worker::scatter) its chunks among so many piles, and returns what
    /// [growing](Worker::grow) each pile gives, in any order.
    fn shuffle(&self, order: Vec<u8>, piles: usize) -> io::Result<Vec<Vec<u8>>>;
}

#[derive(Serialize, Deserialize)]
struct Order<'a> {
    name: &'a str,
    task: &'a [u8],
    layout: Cow<'a, Layout>,
    selection: Cow<'a, Selection>,
}

pub(super) fn ask<T: Task>(
    cluster: &dyn Cluster,
    layout: &Layout,
    selection: &Selection,
    task: &T,
) -> Result<T::Answer, Error> {
    unpack(&cluster.reduce(order(T::NAME, task, layout, selection)?)?)
}

pub(super) fn finish(
    cluster: &dyn Cluster,
    layout: &Layout,
    selection: &Selection,
    finish: &Finish,
) -> Result<Branches, Error> {
    let piles = cluster.shuffle(order("finish", finish, layout, selection)?, finish.piles())?;
    if piles.len() != finish.piles() {
        return Err(Error::ChangedRows);
    }
    let branches = piles.iter().map(|pile| unpack::<Branches>(pile)).collect::<Result<Vec<_>, _>>()?;
    Ok(branches.into_iter().flatten().collect())
}

fn order(
    name: &str,
    task: &impl Serialize,
    layout: &Layout,
    selection: &Selection,
) -> Result<Vec<u8>, Error> {
    pack(&Order {
        name,
        task: &pack(task)?,
        layout: Cow::Borrowed(layout),
        selection: Cow::Borrowed(selection),
    })
}

fn pack(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    Ok(postcard::to_stdvec(value).map_err(io::Error::other)?)
}

fn unpack<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    Ok(postcard::from_bytes(bytes).map_err(io::Error::other)?)
}

/// Evaluates `$body` with `$T` as the task of this name.
macro_rules! with_task {
    ($name:expr, $T:ident => $body:expr) => {
        with_task!($name, $T => $body;
            Audit, Average, Count, Ends, FindTails, Hashes, Keys, Open, Repeats, Roll, Spans, Totals, UsedBits,
            Variety)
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

/// Carries out one order of a [`Cluster`], on the current rayon pool.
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

    /// Divides some chunks, and passes on each part with the number of its pile.
    pub fn scatter(
        &self,
        chunks: impl Iterator<Item = io::Result<Vec<u8>>> + Send,
        sink: impl Fn(usize, Vec<u8>) -> io::Result<()> + Sync,
    ) -> Result<(), Error> {
        let finish: Finish = unpack(self.order.task)?;
        self.read(chunks, |chunks| finish.scatter(chunks, |pile, chunk| Ok(sink(pile, chunk)?)))
    }

    /// Grows the branches of a pile from all of its parts.
    pub fn grow(
        &self,
        pile: usize,
        parts: impl Iterator<Item = io::Result<Vec<u8>>> + Send,
    ) -> Result<Vec<u8>, Error> {
        let finish: Finish = unpack(self.order.task)?;
        pack(&self.read(parts, |chunks| finish.grow(pile, chunks))?)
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
