//! The rows to train on, wherever they are.

use std::sync::Arc;

use arrowwood_table::{Column, Progress};

use super::chunked::View;
use super::dataset::check_length;
use super::{Chunked, Dataset, Labels, Pick, Recoding, Shard, Task, check_frequencies};
use crate::error::Error;
use crate::settings::MemoryLimit;

/// The rows to train on: a [`Dataset`] in memory, or a [`Chunked`] table that is read in passes.
/// Either gives the same model.
#[derive(Clone)]
pub struct TrainingSet {
    /// The columns. They have no rows if those are in the chunks of `elsewhere`.
    pub(crate) data: Dataset,
    /// The targets after the first, if there are several.
    pub(crate) more_labels: Vec<Labels>,
    /// The rows, if they are not in memory.
    elsewhere: Option<Arc<Chunked>>,
    /// The rows that are held out of those chunks, which can't be changed in place.
    left_out: Vec<Pick>,
    /// The change to make to their targets as they are read.
    recoding: Option<Recoding>,
    /// Whether the weights are numbers of copies.
    pub(crate) has_frequencies: bool,
    pub(crate) memory: MemoryLimit,
}

impl From<Dataset> for TrainingSet {
    fn from(data: Dataset) -> Self {
        Self {
            data,
            elsewhere: None,
            more_labels: Vec::new(),
            left_out: Vec::new(),
            recoding: None,
            has_frequencies: false,
            memory: MemoryLimit::default(),
        }
    }
}

impl From<Chunked> for TrainingSet {
    fn from(chunked: Chunked) -> Self {
        let columns = Self::from(chunked.columns());
        Self { elsewhere: Some(chunked.into()), ..columns }
    }
}

impl TrainingSet {
    /// The columns. They hold the rows only if those are in memory.
    pub fn columns(&self) -> &Dataset {
        &self.data
    }

    /// The same with more targets to predict, which needs the rows in memory.
    #[must_use]
    pub fn with_more_labels(self, more_labels: Vec<Labels>) -> Self {
        Self { more_labels, ..self }
    }

    /// The same, with weights that stand for copies of their rows or do not.
    #[must_use]
    pub fn with_frequencies(self, has_frequencies: bool) -> Self {
        Self { has_frequencies, ..self }
    }

    /// The same, for training that fails if it would take more memory than this beside the rows.
    #[must_use]
    pub fn with_memory_limit(self, memory: MemoryLimit) -> Self {
        Self { memory, ..self }
    }

    /// The same with a numeric target changed, which can be done once.
    pub(crate) fn recoded(mut self, recoding: Recoding) -> Self {
        self.data.labels.recode(recoding);
        Self { recoding: Some(recoding), ..self }
    }

    /// Whether the rows have weights, other than frequencies.
    pub(crate) fn has_weights(&self) -> bool {
        self.data.weights.is_some() && !self.has_frequencies
    }

    /// Every target.
    pub(crate) fn all_labels(&self) -> impl Iterator<Item = &Labels> {
        [&self.data.labels].into_iter().chain(&self.more_labels)
    }

    /// The same, less some rows.
    #[must_use]
    pub fn without(mut self, rows: &Pick) -> Self {
        if self.elsewhere.is_some() {
            self.left_out.push(rows.clone());
        } else {
            self.data.leave_out(rows, 0);
        }
        self
    }

    /// Refuses what [`Dataset::validated`] does, frequencies that are not whole, and targets of both kinds.
    pub fn validated(self) -> Result<Self, Error> {
        if let Some(frequencies) = self.data.weights.as_ref().filter(|_| self.has_frequencies) {
            check_frequencies(&frequencies.name, &frequencies.values, 0)?;
        }
        let data = self.data.validated()?;
        let validated = |labels: Labels| {
            let first = &data.labels;
            check_length(labels.name(), labels.len(), first.len())?;
            if labels.is_classes() != first.is_classes() {
                let pair = if first.is_classes() { [first, &labels] } else { [&labels, first] };
                let [classes, number] = pair.map(|labels| labels.name().to_owned());
                return Err(Error::MixedTargets { classes, number });
            }
            labels.validated()
        };
        let more_labels = self.more_labels.into_iter().map(validated).collect::<Result<_, _>>()?;
        Ok(Self { data, more_labels, ..self })
    }

    /// Whether the rows are in memory.
    pub fn is_in_memory(&self) -> bool {
        self.elsewhere.is_none()
    }

    /// The number of rows, whether or not they count.
    #[expect(clippy::len_without_is_empty, reason = "training refuses a table with no rows")]
    pub fn len(&self) -> u64 {
        self.elsewhere.as_ref().map_or(self.data.labels.len() as u64, |chunked| chunked.rows())
    }

    pub(crate) fn features(&self) -> &[Column] {
        &self.data.features
    }

    /// Runs a task on all the rows, wherever they are.
    pub(crate) fn ask<T: Task>(&self, task: &T, progress: &Progress) -> Result<T::Answer, Error> {
        match self.view(progress) {
            Some(view) => view.ask(task),
            None => task.run(Shard::Whole(&self.data)),
        }
    }

    /// The rows as chunks, unless they are in memory.
    pub(crate) fn view<'a>(&'a self, progress: &'a Progress) -> Option<View<'a>> {
        Some(View::new(self.elsewhere.as_ref()?, &self.data, (&self.left_out, self.recoding), progress))
    }
}
