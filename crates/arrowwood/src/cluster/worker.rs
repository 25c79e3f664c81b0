//! Carrying out an order on one share of a table.

use std::io;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchIterator};
use arrow::datatypes::{Field, Schema};
use arrow::error::ArrowError;
use arrowwood_io::{ReadOptions, Source, from_ipc, to_ipc};
use arrowwood_rank::count_keys;
use arrowwood_table::{Block, ColumnSlice, Progress};
use arrowwood_train::{Worker, encode};

use super::order::{Order, ShareOrigin, Table, from_bytes, to_bytes};
use crate::{Data, Error};

/// What a share consists of.
#[non_exhaustive]
pub enum Input {
    /// The scheduler's own batches.
    Batches(Data),
    /// The items that an earlier order gave.
    Items(Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send>),
}

/// Carries out an order on the share of this number, on the current rayon pool. `give` takes each item, with
/// the number of its shuffle partition if it is to be shuffled.
pub fn work(
    order: &[u8],
    share: usize,
    input: Input,
    give: impl Fn(usize, Vec<u8>) -> io::Result<()> + Sync,
    progress: &Progress,
) -> Result<(), Error> {
    let answer = |item| give(0, item).map_err(Error::cluster);
    let worker = |order| Worker::new(order, progress).map_err(in_training);
    match from_bytes(order)? {
        Order::Pack { table, columns } => {
            let pack = |block: Block| {
                let batch = RecordBatch::try_from_iter(
                    columns.iter().zip(block.slices.iter().map(ColumnSlice::to_encoded)),
                );
                batch
                    .and_then(|batch| to_ipc(&batch))
                    .map_err(|cause| Error::cluster(io::Error::other(cause)))
            };
            open(table, share, input)?.scan(&columns, progress, pack, answer)
        }
        Order::Scan { table, task } => {
            let memory = table.memory;
            answer(task.run(share, open(table, share, input)?, memory, progress)?)
        }
        Order::Store { table, scheme, sizes } => {
            let (file, first_row) = (table.name.clone(), sizes.iter().take(share).sum());
            match encode(&scheme, open(table, share, input)?, first_row, progress, |chunk| {
                Ok(give(0, chunk)?)
            }) {
                Ok(rows) if Some(&rows) == sizes.get(share) => Ok(()),
                Ok(_) => Err(Error::training(&file, arrowwood_train::Error::ChangedRows)),
                Err(cause) => Err(Error::training(&file, cause)),
            }
        }
        Order::ScatterKeys { table, pass, partitions_each } => {
            let give = |partition, run| {
                give(partition, run).map_err(|cause| arrowwood_train::Error::Cluster(cause).into())
            };
            let file = table.name.clone();
            pass.scatter(open(table, share, input)?, partitions_each, progress, give)
                .map_err(|cause| Error::ranking(&file, cause))
        }
        Order::CountKeys => answer(to_bytes(&(share, count_keys(input.items()).map_err(Error::cluster)?))?),
        Order::Answer(order) => answer(worker(order)?.answer(input.items()).map_err(in_training)?),
        Order::Scatter(order) => worker(order)?.scatter(input.items(), &give).map_err(in_training),
        Order::Grow(order) => answer(worker(order)?.grow(share, input.items()).map_err(in_training)?),
    }
}

/// The one item that stands for two that an order gave, or that this gave for it.
pub fn merge(order: &[u8], first: &[u8], second: &[u8]) -> Result<Vec<u8>, Error> {
    match from_bytes(order)? {
        Order::Scan { task, .. } => task.merge(first, second),
        Order::Answer(order) => Worker::new(order, &Progress::default())
            .and_then(|worker| worker.merge(first, second))
            .map_err(in_training),
        _ => Err(Error::cluster(io::Error::other("this order's items don't merge"))),
    }
}

fn in_training(cause: arrowwood_train::Error) -> Error {
    Error::training("the table", cause)
}

impl Input {
    fn items(self) -> Box<dyn Iterator<Item = io::Result<Vec<u8>>> + Send> {
        match self {
            Self::Items(items) => items,
            Self::Batches(_) => {
                Box::new([Err(io::Error::other("this order is not for batches"))].into_iter())
            }
        }
    }
}

fn open(table: Table, share: usize, input: Input) -> Result<Source, Error> {
    let Table { origin, conditions, target, memory, .. } = table;
    let open = |data| {
        let data = conditions.iter().fold(data, Data::filter).with_memory_limit(memory);
        data.open_for(&target, ReadOptions::default())
    };
    match (origin, input) {
        (ShareOrigin::Files { paths, shares }, _) => Ok(open(Data::files(paths))?.share(share, shares)),
        (ShareOrigin::Batches, Input::Batches(data)) => open(data),
        (ShareOrigin::Batches, Input::Items(_)) => {
            Err(Error::cluster(io::Error::other("this order is for batches")))
        }
        (ShareOrigin::Packed(columns), input) => {
            let fields =
                columns.iter().map(|(name, empty)| Field::new(name, empty.0.data_type().clone(), true));
            let batches = input
                .items()
                .map(|item| item.map_err(ArrowError::from).and_then(|item| from_ipc(item.into())));
            open(Data::stream(RecordBatchIterator::new(
                batches,
                Arc::new(Schema::new(fields.collect::<Vec<_>>())),
            )))
        }
    }
}
