//! Tasks and answers as bytes, for a scheduler such as Spark to carry.

use std::borrow::Cow;
use std::io;

use serde::{Deserialize, Serialize};

use super::chunks::{Layout, Selection};
use crate::data::{Shuffle, Task};
use crate::error::Error;

/// Machines that hold a table's chunks, and run a [`Worker`](crate::Worker) on each share of them.
pub trait Cluster: Send + Sync {
    /// Has each share [answer](crate::Worker::answer) an order, and [merges](crate::Worker::merge) the answers in
    /// any order. There is at least one share.
    fn reduce(&self, order: Vec<u8>) -> io::Result<Vec<u8>>;

    /// Has each share [scatter](crate::Worker::scatter) its chunks among so many partitions, and returns what
    /// [growing](crate::Worker::grow) each partition gives, in any order.
    fn shuffle(&self, order: Vec<u8>, partitions: usize) -> io::Result<Vec<Vec<u8>>>;
}

/// A task, and what a worker needs to read its chunks.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order<'a> {
    pub name: &'a str,
    pub task: &'a [u8],
    pub layout: Cow<'a, Layout>,
    pub selection: Cow<'a, Selection>,
}

pub(super) fn ask<T: Task>(
    cluster: &dyn Cluster,
    layout: &Layout,
    selection: &Selection,
    task: &T,
) -> Result<T::Answer, Error> {
    unpack(&cluster.reduce(order(T::NAME, task, layout, selection)?)?)
}

pub(super) fn shuffle<S: Shuffle>(
    cluster: &dyn Cluster,
    layout: &Layout,
    selection: &Selection,
    job: &S,
) -> Result<Vec<S::Item>, Error> {
    let partitions = cluster.shuffle(order("finish", job, layout, selection)?, job.partitions())?;
    if partitions.len() != job.partitions() {
        return Err(Error::ChangedRows);
    }
    let items = partitions
        .iter()
        .map(|partition| unpack::<Vec<S::Item>>(partition))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(items.into_iter().flatten().collect())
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

pub(crate) fn pack(value: &impl Serialize) -> Result<Vec<u8>, Error> {
    Ok(postcard::to_stdvec(value).map_err(io::Error::other)?)
}

pub(crate) fn unpack<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    Ok(postcard::from_bytes(bytes).map_err(io::Error::other)?)
}
