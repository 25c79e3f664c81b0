//! Reads chunks as datasets, a few at a time, and writes a table as chunks.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use arrowwood_io::{Chunk, ColumnBuffers, Need, Scheme, Source};
use arrowwood_table::Progress;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Budget;
use crate::data::{Batch, Dataset, Labels, Merge, Numbers, Pick, Recoding, check_targets, check_weights};
use crate::error::Error;

/// The chunks of one pass.
pub(crate) type Items<'a> = dyn Iterator<Item = Result<Chunk, arrowwood_table::Error>> + Send + 'a;

/// Encodes a source's rows, which follow `first_row` others, and passes on the bytes of each chunk.
/// Returns the number of rows, or refuses an infinite target or a bad weight.
pub fn encode(
    scheme: &Scheme,
    source: Source,
    first_row: u64,
    progress: &Progress,
    mut sink: impl FnMut(Vec<u8>) -> Result<(), Error> + Send,
) -> Result<u64, Error> {
    let check = |buffers: &ColumnBuffers| {
        let before = buffers.first_row() as usize;
        if scheme.is_numbers(TARGET) {
            check_targets(scheme.name(TARGET), &buffers.numbers(TARGET), before)?;
        }
        weight(scheme)
            .map_or(Ok(()), |column| check_weights(scheme.name(column), &buffers.numbers(column), before))
    };
    scheme.encode(source, first_row, progress, check, |chunk| {
        if progress.is_cancelled() { Err(Error::Cancelled) } else { sink(chunk) }
    })
}

/// All of a table's chunks, which may come in any order, as one dataset.
pub fn join(scheme: &Scheme, chunks: Vec<Vec<u8>>) -> Result<Dataset, Error> {
    let mut chunks =
        chunks.into_iter().map(|bytes| Chunk::received(Ok(bytes))).collect::<Result<Vec<_>, _>>()?;
    chunks.sort_unstable_by_key(Chunk::first_row);
    let mut buffers = ColumnBuffers::new(scheme, &vec![Need::Values; scheme.len()], scheme.rows() as usize);
    chunks.into_iter().try_for_each(|chunk| buffers.append(&chunk))?;
    Ok(dataset(scheme, buffers, features(scheme)))
}

/// The target's place in a scheme. The features follow it.
const TARGET: usize = 0;

fn features(scheme: &Scheme) -> Range<usize> {
    0..scheme.len() - 1 - usize::from(weight(scheme).is_some())
}

fn weight(scheme: &Scheme) -> Option<usize> {
    Some(scheme.len() - 1).filter(|&last| last != TARGET && scheme.is_numbers(last))
}

/// What a table's chunks hold, and how much of them fits in memory.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub scheme: Scheme,
    pub budget: Budget,
}

/// Some of a table's features, the rows to hold out, and any change to the target.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Selection {
    pub features: Vec<usize>,
    pub left_out: Vec<Pick>,
    pub recoding: Option<Recoding>,
}

impl Layout {
    pub fn new(scheme: Scheme, memory: usize) -> Result<Self, Error> {
        let budget =
            Budget::new(&scheme, &dataset(&scheme, ColumnBuffers::none(&scheme), features(&scheme)), memory)?;
        Ok(Self { scheme, budget })
    }

    pub fn features(&self) -> Range<usize> {
        features(&self.scheme)
    }

    /// Some features, the target and any weight, with no rows.
    pub fn columns(&self, features: impl Iterator<Item = usize>) -> Dataset {
        dataset(&self.scheme, ColumnBuffers::none(&self.scheme), features)
    }
}

fn dataset(scheme: &Scheme, mut buffers: ColumnBuffers, features: impl Iterator<Item = usize>) -> Dataset {
    let mut numbers =
        |column| Numbers { name: scheme.name(column).to_owned(), values: buffers.take_numbers(column) };
    let weights = weight(scheme).map(&mut numbers);
    let labels = match scheme.is_numbers(TARGET) {
        true => Labels::Numbers(numbers(TARGET)),
        false => Labels::Classes(buffers.take_column(TARGET)),
    };
    let features = features.map(|feature| buffers.take_column(TARGET + 1 + feature)).collect();
    Dataset { features, labels, weights, held_out: None }
}

/// The chunks that one process holds, to be read once.
pub(crate) struct Chunks<'a> {
    layout: &'a Layout,
    selection: &'a Selection,
    columns: &'a Dataset,
    items: Mutex<&'a mut Items<'a>>,
    pub(crate) progress: &'a Progress,
}

impl<'a> Chunks<'a> {
    pub(crate) fn new(
        layout: &'a Layout,
        selection: &'a Selection,
        columns: &'a Dataset,
        items: &'a mut Items<'a>,
        progress: &'a Progress,
    ) -> Self {
        Self { layout, selection, columns, items: Mutex::new(items), progress }
    }

    pub fn columns(&self) -> &'a Dataset {
        self.columns
    }

    pub fn fold<A: Merge>(
        &self,
        need: impl Fn(usize) -> Need,
        visit: impl Fn(Batch, &mut A) -> Result<(), Error> + Sync,
    ) -> Result<A, Error> {
        let needs = self.needs(need);
        self.share(|chunk, answer| visit(self.part(&chunk, &needs)?, answer))
    }

    /// Like [`Self::fold`], but also gives the buffers of every selected column.
    pub(crate) fn for_each_whole(
        &self,
        need: impl Fn(usize) -> Need,
        visit: impl Fn(Batch, ColumnBuffers) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let (needs, everything) = (self.needs(need), vec![Need::Values; self.layout.scheme.len()]);
        self.share(|chunk, ()| {
            let mut buffers = ColumnBuffers::new(&self.layout.scheme, &everything, chunk.rows());
            buffers.append(&chunk)?;
            let part = self.part(&chunk, &needs)?;
            // Which copies are left out depends on a row's position, which it is about to lose.
            if let Some((column, weights)) = weight(&self.layout.scheme).zip(part.data.weights.as_ref()) {
                buffers.set_numbers(column, &weights.values);
            }
            visit(part, buffers)
        })
    }

    /// All the chunks, of which there are so many rows, as one dataset. None of them is held out.
    pub(crate) fn join(&self, rows: usize) -> Result<Dataset, Error> {
        let mut buffers = ColumnBuffers::new(&self.layout.scheme, &self.needs(|_| Need::Values), rows);
        while let Some(chunk) = self.next()? {
            buffers.append(&chunk.into_memory()?)?;
        }
        Ok(self.dataset(buffers))
    }

    fn dataset(&self, buffers: ColumnBuffers) -> Dataset {
        let mut data = dataset(&self.layout.scheme, buffers, self.selection.features.iter().copied());
        self.selection.recoding.into_iter().for_each(|recoding| data.labels.recode(recoding));
        data
    }

    fn needs(&self, need: impl Fn(usize) -> Need) -> Vec<Need> {
        let scheme = &self.layout.scheme;
        let mut needs = vec![Need::Nothing; scheme.len()];
        [TARGET].into_iter().chain(weight(scheme)).for_each(|column| needs[column] = Need::Values);
        for (index, feature) in self.selection.features.iter().enumerate() {
            needs[TARGET + 1 + feature] = need(index);
        }
        needs
    }

    fn part(&self, chunk: &Chunk, needs: &[Need]) -> Result<Batch<'static>, Error> {
        let mut buffers = ColumnBuffers::new(&self.layout.scheme, needs, chunk.rows());
        buffers.append(chunk)?;
        let mut data = self.dataset(buffers);
        self.selection.left_out.iter().for_each(|rows| data.leave_out(rows, chunk.first_row()));
        Ok(Batch { data: Cow::Owned(data), first_row: chunk.first_row() })
    }

    /// Has a few threads take chunks in turn, each into an answer of its own.
    fn share<A: Merge>(&self, visit: impl Fn(Chunk, &mut A) -> Result<(), Error> + Sync) -> Result<A, Error> {
        let read = |_| {
            let mut answer = A::default();
            while let Some(chunk) = self.next()? {
                visit(chunk, &mut answer)?;
            }
            Ok(answer)
        };
        let merge = |mut answer: A, other| {
            answer.merge(other);
            Ok(answer)
        };
        (0..self.layout.budget.readers)
            .into_par_iter()
            .with_max_len(1)
            .map(read)
            .try_reduce(A::default, merge)
    }

    fn next(&self) -> Result<Option<Chunk>, Error> {
        if self.progress.is_cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(self.items.lock().unwrap_or_else(PoisonError::into_inner).next().transpose()?)
    }
}
