//! Runs the same code on one thread or on all of them, with *workspaces*: buffers that are reused from node to
//! node.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

/// Below this many cells, a node costs less to split than to share.
pub(crate) const LEAST_SHARED_CELLS: usize = 1 << 16;

/// Lends workspaces to whichever threads need them.
#[derive(Default)]
pub(crate) struct WorkspacePool<W> {
    idle: Mutex<Vec<W>>,
}

impl<W: Default> WorkspacePool<W> {
    /// Runs a task with an idle workspace, or a new one if all are in use.
    pub fn lend<R>(&self, task: impl FnOnce(&mut W) -> R) -> R {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut workspace = idle().pop().unwrap_or_default();
        let result = task(&mut workspace);
        idle().push(workspace);
        result
    }
}

/// The threads that work on one node: just this one with its own workspace, or all of them with a pool.
pub(crate) enum Parallelism<'a, W> {
    Serial(&'a mut W),
    Parallel(&'a WorkspacePool<W>),
}

impl<W: Default + Send> Parallelism<'_, W> {
    /// Runs a task on this thread.
    pub fn run<R>(&mut self, task: impl FnOnce(&mut W) -> R) -> R {
        match self {
            Self::Serial(workspace) => task(workspace),
            Self::Parallel(pool) => pool.lend(task),
        }
    }

    /// Runs `side_task` before `task`, or at the same time if the work is parallel.
    pub fn join<R: Send>(
        &mut self,
        side_task: impl FnOnce(&mut W) + Send,
        task: impl FnOnce(&mut Parallelism<W>) -> R + Send,
    ) -> R {
        if let Self::Parallel(pool) = *self {
            return rayon::join(|| pool.lend(side_task), || task(&mut Parallelism::Parallel(pool))).1;
        }
        self.run(side_task);
        task(self)
    }

    /// Runs a task on all of `items` or, if the work is parallel, on about `shares` runs of them for each thread.
    /// The results are merged in order.
    pub fn map_reduce<T: Send, R: Send>(
        &mut self,
        items: &mut [T],
        shares: usize,
        task: impl Fn(&mut [T], &mut W) -> R + Sync,
        merge: impl Fn(R, R) -> R + Sync,
    ) -> R {
        if let Self::Parallel(pool) = self {
            let length = items.len().div_ceil(shares * rayon::current_num_threads()).max(1);
            let results = items.par_chunks_mut(length).map(|run| pool.lend(|workspace| task(run, workspace)));
            if let Some(result) = results.reduce_with(&merge) {
                return result;
            }
        }
        self.run(|workspace| task(items, workspace))
    }
}

/// Joins the lists that two threads made.
pub(crate) fn concatenate<T>(mut first: Vec<T>, mut second: Vec<T>) -> Vec<T> {
    first.append(&mut second);
    first
}
