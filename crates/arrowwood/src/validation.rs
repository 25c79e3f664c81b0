//! Reading the tables that pruning and tuning validate on.

use arrowwood_io::{Expected, ReadOptions, Request, same_name};
use arrowwood_model::TypeMismatch;
use arrowwood_table::Progress;
use arrowwood_train::TrainingSet;

use crate::binding::{Misfit, match_classes};
use crate::columns::all_needed;
use crate::train::{Plan, load};
use crate::weighting::Weighting;
use crate::{Data, Error, Task};

/// Rows to validate on.
#[derive(Debug)]
pub struct ValidationData {
    /// A table with the target and the features.
    pub data: Data,
    /// Its column of row weights.
    pub weight: Option<String>,
    /// The column of whole numbers that stand for copies of each row, in place of `weight`.
    pub frequency: Option<String>,
}

/// The columns that a validation table must have, as they were in training.
pub(crate) struct Wanted {
    pub features: Vec<Expected>,
    pub target: Expected,
    pub is_classes: bool,
    pub is_derived: bool,
}

impl Wanted {
    /// Returns the table's name and its rows. The weight column may be absent, unless it is `required`.
    pub fn read(
        self,
        rows: ValidationData,
        required: bool,
        progress: &Progress,
    ) -> Result<(String, TrainingSet), Error> {
        let (target, target_type) = (self.target.name.clone(), self.target.data_type.clone());
        let mut columns: Vec<_> = self.features.into_iter().chain([self.target]).collect();
        let reading = ReadOptions { expected: columns.clone(), ..ReadOptions::default() };
        let memory = rows.data.memory_limit();
        let mut source = rows.data.cancelled_by(progress).open_labelled(&target, self.is_derived, reading)?;
        let found = all_needed(&source, columns.iter().map(|column| column.name.as_str()))?;
        let misfits: Vec<_> = (columns.iter().zip(found).take(columns.len() - 1))
            .filter_map(|(trained, found)| Misfit::of(&trained.name, &trained.data_type, found.data_type()))
            .collect();
        for Misfit { data_type, mismatch } in &misfits {
            source.convert(&mismatch.column, data_type.clone())?;
        }
        if self.is_classes {
            match_classes(&mut source, &target, &target_type)?;
        }
        TypeMismatch::check(&target, &target_type, source.resolve(&target)?.data_type())
            .map_err(|cause| Error::mismatch(source.name(), cause))?;
        let weighting = Weighting::of(rows.weight.as_deref(), rows.frequency.as_deref())?;
        let weighting = weighting.filter(|by| required || source.resolve(&by.column).is_ok());
        let is_frequency = weighting.as_ref().is_some_and(|by| by.is_frequency);
        // A column takes the name that it is asked for by, which is the one that the model knows.
        columns.pop();
        let features = columns.into_iter().map(|column| Request::Feature(column.name)).collect();
        let file = source.name().to_owned();
        if source.resolve(&target)?.data_type().is_null() {
            return Err(Error::NothingToScore { file, target });
        }
        let task = if self.is_classes { Task::Classification } else { Task::Regression };
        let plan = Plan::given(target, task, features, weighting.map(|by| by.column));
        let rows = load(&plan.settle(source, progress)?, &plan, None, memory, progress);
        let rows = rows.map_err(|error| explained(error, misfits))?;
        let rows =
            rows.with_frequencies(is_frequency).validated().map_err(|cause| Error::training(&file, cause))?;
        Ok((file, rows))
    }
}

/// Puts a failed conversion as prediction does.
fn explained(error: Error, misfits: Vec<Misfit>) -> Error {
    if let Error::Read(arrowwood_table::Error::Inconvertible { file, column }) = &error
        && let Some(misfit) = misfits.into_iter().find(|misfit| same_name(&misfit.mismatch.column, column))
    {
        return Error::mismatch(file, misfit.mismatch);
    }
    error
}
