//! Running a job on a cluster, such as Spark's.
//!
//! This crate has no cluster code of its own. The job asks a [`Scheduler`] to carry out [`Step`]s, each of
//! which is an *order*, as bytes, to be handed to [`work`] on every share of the table. A worker keeps nothing
//! from one order to the next, so the scheduler may repeat any of them, anywhere. Orders and answers are
//! understood only by the release that wrote them.

mod distributed;
mod order;
mod rank;
mod worker;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use arrowwood_io::Scheme;
use arrowwood_table::Progress;
use arrowwood_train::{Chunked, Cluster, MemoryLimit, TrainingSet, join};

pub(crate) use self::distributed::DistributedTable;
use self::order::{Order, Scan};
pub use self::rank::rank;
pub use self::worker::{Input, merge, work};
use crate::memory::default_limit;
use crate::train::{Job, Plan, fits, scheme};
use crate::{Data, Error, Options, TrainOptions, Trained};

/// Runs orders on the shares of a table, and keeps what it is told to.
pub trait Scheduler: Send + Sync {
    /// How many tasks can run at once.
    fn slots(&self) -> usize;

    /// Carries out a step, and returns the results that the step names. A step that the scheduler doesn't know
    /// is an error of the kind [`io::ErrorKind::Unsupported`].
    fn run(&self, step: Step) -> io::Result<Vec<Vec<u8>>>;
}

/// What a [`Scheduler`] is asked to do. An order's *items* are the bytes that [`work`] gives for it.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant explains its fields")]
#[non_exhaustive]
pub enum Step {
    /// The table is files, which workers read themselves: make so many shares, with no items.
    Divide { shares: usize },
    /// The table is the scheduler's own batches, in one or more shares: run the order on each share's batches,
    /// of which these columns will do, and keep the items as that share.
    Pack { order: Vec<u8>, columns: Vec<String> },
    /// Run the order on each share, and [`merge`] the items into one result.
    Scan { order: Vec<u8> },
    /// Run the order on each share, and keep the items as its *chunks*. The shares aren't scanned again.
    Store { order: Vec<u8> },
    /// The results are all the chunks, in any order.
    Collect,
    /// Run the order on each share's chunks, and [`merge`] the items into one result.
    Reduce { order: Vec<u8> },
    /// Run `scatter` on each share, or on its chunks if it has any, and send each item to the one of so many
    /// shuffle `partitions` whose number comes with it. Run `grow` on each partition, as a share of that
    /// number. Its items are the results.
    Shuffle { scatter: Vec<u8>, grow: Vec<u8>, partitions: usize },
}

/// Grows the tree that [`train`](crate::train) would, on a cluster.
///
/// `data` is Parquet files that every worker can read, or else a stream with the schema of the scheduler's
/// batches. Its memory limit applies to each task, and a table that fits it is collected and trained on here.
/// The trees are held here too, within the default limit if that is more. Options that test or screen are refused.
pub fn train(
    data: Data,
    options: TrainOptions,
    scheduler: Arc<dyn Scheduler>,
    progress: &Progress,
) -> Result<Trained, Error> {
    let start = Instant::now();
    let local = [
        (!options.more_targets.is_empty(), "more than one --target"),
        (options.test.is_some(), "--test or --holdout"),
        (options.screen, "screening"),
    ];
    if let Some((_, setting)) = local.into_iter().find(|&(is_given, _)| is_given) {
        return Err(Error::Options(arrowwood_train::Error::NeedsMemory { setting }));
    }
    let (output, trees) = (options.check(&data)?, data.memory_limit().max(default_limit()));

    let (distributed, plan) =
        DistributedTable::new(data, &options.target, scheduler, |source| Plan::new(source, &options))?;

    let mut sizes = Vec::new();
    let scheme = scheme(&plan, |requests, filter| {
        let (survey, shares) = distributed.survey(requests, filter)?;
        if filter.is_none() {
            sizes = shares;
        }
        Ok(survey)
    })?;
    let file = distributed.name().to_owned();
    let rows = store(distributed, scheme, sizes, &options.tree)?.with_frequencies(plan.is_frequency);
    let rows = rows.with_memory_limit(MemoryLimit { trees, idle: trees });
    let trained = Job { file, plan, options, start }.fit(rows, progress)?;
    output.map(|output| output.write_model(&trained.model)).transpose()?;
    Ok(trained)
}

/// Has the shares, which have so many rows each, encoded.
fn store(
    distributed: DistributedTable,
    scheme: Scheme,
    sizes: Vec<u64>,
    options: &Options,
) -> Result<TrainingSet, Error> {
    let DistributedTable { scheduler, table } = distributed;
    let (file, memory) = (table.name.clone(), table.memory);
    let is_small = fits(&scheme, &file, (options, 1), memory)?;
    let order = Order::Store { table, scheme: scheme.clone(), sizes }.to_bytes()?;
    scheduler.run(Step::Store { order }).map_err(Error::cluster)?;
    let rows = match is_small {
        true => join(&scheme, scheduler.run(Step::Collect).map_err(Error::cluster)?).map(Into::into),
        false => Chunked::on_cluster(scheme, Arc::new(Chunks(scheduler)), memory as usize).map(Into::into),
    };
    rows.map_err(|cause| Error::training(&file, cause))
}

/// The chunks that a scheduler keeps.
struct Chunks(Arc<dyn Scheduler>);

impl Cluster for Chunks {
    fn reduce(&self, order: Vec<u8>) -> io::Result<Vec<u8>> {
        let order = Order::Answer(&order).to_bytes().map_err(io::Error::other)?;
        Ok(self.0.run(Step::Reduce { order })?.pop().unwrap_or_default())
    }

    fn shuffle(&self, order: Vec<u8>, partitions: usize) -> io::Result<Vec<Vec<u8>>> {
        let scatter = Order::Scatter(&order).to_bytes().map_err(io::Error::other)?;
        let grow = Order::Grow(&order).to_bytes().map_err(io::Error::other)?;
        self.0.run(Step::Shuffle { scatter, grow, partitions })
    }
}
