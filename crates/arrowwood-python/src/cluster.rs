//! Jobs on a cluster. Each runs on a thread of its own and makes *calls*, which Python answers on its own
//! thread, so that Spark is only ever used from the thread that the user called it on.

use std::io;
use std::num::NonZeroUsize;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

use arrowwood::cluster::{self, Input, Scheduler, Step};
use arrowwood::{Data, Error, Progress, Trained, with_threads};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use pyo3_arrow::PyRecordBatchReader;

use crate::job::{SIGNAL_POLL, exception};
use crate::keywords::Keywords;

/// A verb, and whatever it takes of a number, some bytes and some names.
type Call = (&'static str, usize, Vec<Vec<u8>>, Vec<String>);
type Reply = Vec<Vec<u8>>;

enum Message {
    Call(Call),
    End(Result<(), Error>),
}

/// A running job, as an iterator of its calls. Each must be replied to. Dropping it ends the job.
#[pyclass(frozen, module = "arrowwood._native")]
pub struct Job {
    messages: Mutex<Receiver<Message>>,
    replies: Sender<Reply>,
    progress: Arc<Progress>,
}

/// The job's end of the line. Its threads take turns.
struct Line {
    ends: Mutex<(Sender<Message>, Receiver<Reply>)>,
    slots: usize,
}

impl Job {
    fn start(
        slots: usize,
        threads: Option<NonZeroUsize>,
        job: impl FnOnce(Arc<Line>, &Progress) -> Result<(), Error> + Send + 'static,
    ) -> PyResult<Self> {
        let ((sender, messages), (replies, receiver)) = (channel(), channel());
        let line = Arc::new(Line { ends: Mutex::new((sender.clone(), receiver)), slots });
        let progress = Arc::new(Progress::default());
        let shared = Arc::clone(&progress);
        // Nobody is listening if the job was dropped.
        std::thread::Builder::new()
            .spawn(move || _ = sender.send(Message::End(with_threads(threads, || job(line, &shared)))))?;
        Ok(Self { messages: Mutex::new(messages), replies, progress })
    }
}

#[pymethods]
impl Job {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Call>> {
        let wait = || self.messages.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(SIGNAL_POLL);
        loop {
            match py.detach(wait) {
                Ok(Message::Call(call)) => return Ok(Some(call)),
                Ok(Message::End(outcome)) => return outcome.map(|()| None).map_err(exception),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("the job's thread ended"));
                }
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            }
        }
    }

    fn reply(&self, items: Vec<PyBackedBytes>) {
        // A job that has failed meanwhile says so when it is next asked.
        _ = self.replies.send(items.iter().map(|item| item.to_vec()).collect());
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl Line {
    fn call(&self, call: Call) -> io::Result<Reply> {
        let (calls, replies) = &*self.ends.lock().unwrap_or_else(PoisonError::into_inner);
        let reply = calls.send(Message::Call(call)).ok().and_then(|()| replies.recv().ok());
        reply.ok_or_else(|| io::Error::other("the job was abandoned"))
    }

    /// Hands over some results, with a number.
    fn give(&self, number: usize, items: Vec<Vec<u8>>) -> io::Result<()> {
        self.call(("give", number, items, Vec::new())).map(drop)
    }
}

impl Scheduler for Line {
    fn slots(&self) -> usize {
        self.slots
    }

    fn run(&self, step: Step) -> io::Result<Reply> {
        self.call(match step {
            Step::Divide { shares } => ("divide", shares, Vec::new(), Vec::new()),
            Step::Pack { order, columns } => ("pack", 0, vec![order], columns),
            Step::Scan { order } => ("scan", 0, vec![order], Vec::new()),
            Step::Store { order } => ("store", 0, vec![order], Vec::new()),
            Step::Collect => ("collect", 0, Vec::new(), Vec::new()),
            Step::Reduce { order } => ("reduce", 0, vec![order], Vec::new()),
            Step::Shuffle { scatter, grow, partitions } => {
                ("shuffle", partitions, vec![scatter, grow], Vec::new())
            }
            _ => return Err(io::ErrorKind::Unsupported.into()),
        })
    }
}

/// Trains with a scheduler that has so many slots, and gives the model's file and its report.
#[pyfunction]
pub fn cluster_train(keywords: Bound<PyDict>, slots: usize) -> PyResult<Job> {
    let keywords = Keywords::new(keywords);
    let (data, options) = (keywords.data()?, keywords.training()?);
    Job::start(slots, keywords.finish()?, move |line, progress| {
        let Trained { model, report, .. } = cluster::train(data, options, Arc::clone(&line) as _, progress)?;
        let report = serde_json::to_vec(&report).map_err(io::Error::other);
        report.and_then(|report| line.give(0, vec![model.to_json(), report])).map_err(Error::writing)
    })
}

/// Ranks with a scheduler that has so many slots, and gives the report.
#[pyfunction]
pub fn cluster_rank(keywords: Bound<PyDict>, slots: usize) -> PyResult<Job> {
    let keywords = Keywords::new(keywords);
    let (data, options) = (keywords.data()?, crate::measures::rank_options(&keywords)?);
    Job::start(slots, keywords.finish()?, move |line, _| {
        let report = serde_json::to_vec(&cluster::rank(data, &options, Arc::clone(&line) as _)?);
        report.map_err(io::Error::other).and_then(|report| line.give(0, vec![report])).map_err(Error::writing)
    })
}

/// Carries out an order on a share: on some batches, or else on the items that it asks to `take`.
#[pyfunction]
pub fn cluster_work(
    order: PyBackedBytes,
    share: usize,
    batches: Option<PyRecordBatchReader>,
    threads: NonZeroUsize,
) -> PyResult<Job> {
    let (order, batches) = (order.to_vec(), batches.map(PyRecordBatchReader::into_reader).transpose()?);
    Job::start(1, Some(threads), move |line, progress| {
        let taker = Arc::clone(&line);
        let take =
            move || taker.call(("take", 0, Vec::new(), Vec::new())).map(|mut reply| reply.pop()).transpose();
        let input = match batches {
            Some(batches) => Input::Batches(Data::stream(batches)),
            None => Input::Items(Box::new(std::iter::from_fn(take))),
        };
        cluster::work(&order, share, input, |partition, item| line.give(partition, vec![item]), progress)
    })
}

/// The one item that stands for two of an order's.
#[pyfunction]
pub fn cluster_merge(order: &[u8], first: &[u8], second: &[u8]) -> PyResult<Vec<u8>> {
    cluster::merge(order, first, second).map_err(exception)
}
