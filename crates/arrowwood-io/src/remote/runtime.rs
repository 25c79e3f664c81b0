//! The threads that wait on the network.

use std::io;
use std::sync::{Mutex, PoisonError, mpsc};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::AbortHandle;

use crate::storage::handle::Pending;

/// The most requests at once.
const REQUESTS: usize = 32;
/// They only decrypt and copy.
const MOST_THREADS: usize = 8;

struct Network {
    process: u32,
    runtime: Runtime,
    permits: Semaphore,
}

/// This process's. A forked child inherits its parent's without the threads, so it makes its own.
fn network() -> io::Result<&'static Network> {
    static NETWORK: Mutex<Option<&Network>> = Mutex::new(None);
    let (mut current, process) = (NETWORK.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    if let Some(network) = current.filter(|network| network.process == process) {
        return Ok(network);
    }
    let threads = rayon::current_num_threads().min(MOST_THREADS);
    let runtime = Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("arrowwood-net")
        .enable_all()
        .build()?;
    Ok(current.insert(Box::leak(Box::new(Network { process, runtime, permits: Semaphore::new(REQUESTS) }))))
}

/// Starts a task. Waiting for it only blocks a thread, which is allowed inside another runtime too.
pub(super) fn spawn<T: Send + 'static>(
    task: impl Future<Output = io::Result<T>> + Send + 'static,
) -> Pending<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    let running = network().map(|network| {
        Running(network.runtime.spawn(async move { _ = sender.send(task.await) }).abort_handle())
    });
    Box::new(move || {
        let _running = running?;
        receiver.recv().map_err(|_| io::Error::other("its download stopped"))?
    })
}

/// Waits until another request may be made.
pub(super) async fn permit() -> io::Result<SemaphorePermit<'static>> {
    network()?.permits.acquire().await.map_err(io::Error::other)
}

/// Stops a task once nobody can want its result.
struct Running(AbortHandle);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.abort();
    }
}
