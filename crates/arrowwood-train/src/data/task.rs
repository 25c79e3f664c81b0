//! Tasks: functions of the training rows whose answers merge exactly, so that they can run wherever the rows are.

use std::borrow::Cow;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Dataset;
use super::chunked::Chunks;
use crate::error::Error;

/// A function of the training rows. Each [`Shard`] runs it on its own, and their answers are merged.
pub(crate) trait Task: Serialize + DeserializeOwned + Sync {
    /// Tells a cluster's workers which kind of task they have been sent.
    const NAME: &'static str;

    type Answer: Merge + Serialize + DeserializeOwned;

    fn run(&self, shard: Shard) -> Result<Self::Answer, Error>;
}

/// A job that needs related rows together. It sends them to *partitions* that each fit in memory, and then works
/// on one partition at a time.
pub(crate) trait Shuffle: Serialize + Sync {
    /// One of the results of a partition.
    type Item: DeserializeOwned;

    /// The number of partitions.
    fn partitions(&self) -> usize;

    /// Divides every chunk, and passes on each partition's part of it as a chunk.
    fn scatter(
        &self,
        chunks: Chunks,
        sink: impl Fn(usize, Vec<u8>) -> Result<(), Error> + Sync,
    ) -> Result<(), Error>;

    /// The results of one partition, from all of its chunks.
    fn grow(&self, partition: usize, chunks: Chunks) -> Result<Vec<Self::Item>, Error>;
}

/// An answer that can take in another. No order of merging changes it, and the default stands for no rows.
pub(crate) trait Merge: Default + Send {
    fn merge(&mut self, other: Self);
}

/// The rows that one process holds.
pub(crate) enum Shard<'a> {
    Whole(&'a Dataset),
    Chunks(Chunks<'a>),
}

/// A run of a shard's rows. Features that were not needed may have none.
pub(crate) struct Batch<'a> {
    pub data: Cow<'a, Dataset>,
    /// The number of the table's rows that come before these.
    pub first_row: u64,
}

impl<'a> Shard<'a> {
    /// The columns, for their names and levels.
    pub fn columns(&self) -> &'a Dataset {
        match self {
            Self::Whole(data) => data,
            Self::Chunks(chunks) => chunks.columns(),
        }
    }

    /// Visits every batch, having read what `need` asks of each feature, and merges the threads' answers.
    pub fn fold<A: Merge>(
        self,
        need: impl Fn(usize) -> arrowwood_io::Need,
        visit: impl Fn(Batch, &mut A) -> Result<(), Error> + Sync,
    ) -> Result<A, Error> {
        match self {
            Self::Whole(data) => {
                let mut answer = A::default();
                visit(Batch { data: Cow::Borrowed(data), first_row: 0 }, &mut answer).map(|()| answer)
            }
            Self::Chunks(chunks) => chunks.fold(need, visit),
        }
    }
}

macro_rules! merge_by_adding {
    ($($T:ty),+) => {$(
        impl Merge for $T {
            fn merge(&mut self, other: Self) {
                *self += other;
            }
        }
    )+};
}

merge_by_adding!(u64, i64, i128);

impl Merge for () {
    fn merge(&mut self, (): Self) {}
}

impl Merge for bool {
    fn merge(&mut self, other: Self) {
        *self |= other;
    }
}

/// Element by element.
impl<T: Merge> Merge for Vec<T> {
    fn merge(&mut self, mut other: Self) {
        if self.len() < other.len() {
            std::mem::swap(self, &mut other);
        }
        self.iter_mut().zip(other).for_each(|(own, other)| own.merge(other));
    }
}

/// Items in no particular order.
#[derive(Serialize, serde::Deserialize)]
pub(crate) struct Unordered<T>(pub Vec<T>);

impl<T> Default for Unordered<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Send> Merge for Unordered<T> {
    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}
