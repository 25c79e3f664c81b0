//! Which columns are counted against which.

use arrowwood_io::{Request, Source, Survey};
use arrowwood_rank::{ColumnSpec, TargetSpec};
use arrowwood_table::{Column, Kind, Place, Progress};
use arrowwood_train::{Labels, Numbers};

use crate::columns::require_numbers;
use crate::train::{Plan, labels, suits, surveyed_task};
use crate::{Error, Task, TrainOptions};

/// The part that each column plays.
///
/// In a list of columns, an entry is one name, or else several with commas between.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    /// The column that the others are counted against.
    pub target: String,
    /// The columns to count; `None` for all that have no other role.
    pub features: Option<Vec<String>>,
    /// Columns to leave out.
    pub exclude: Vec<String>,
    /// Columns whose values are unordered levels, whatever their type.
    pub categorical: Vec<String>,
    /// The column of row weights.
    pub weight: Option<String>,
    /// The column of whole numbers that stand for copies of each row, in place of `weight`.
    pub frequency: Option<String>,
}

impl Roles {
    /// Every other column as a feature of `target`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    /// Finds the columns in a source, as training would.
    pub(crate) fn plan(&self, source: &Source, task: Option<Task>) -> Result<Plan, Error> {
        let Self { target, features, exclude, categorical, weight, frequency } = self.clone();
        let options = TrainOptions {
            features,
            exclude,
            categorical,
            weight,
            frequency,
            task,
            ..TrainOptions::new(target)
        };
        Plan::new(source, &options)
    }
}

/// Prepares a source to be scanned for a plan's target and features, and says what each will be.
pub(crate) fn specs(source: &mut Source, plan: &Plan) -> Result<(ColumnSpec, Vec<ColumnSpec>), Error> {
    let mut specs = Vec::new();
    for request in plan.requests() {
        if let Request::Levels(name) = &request {
            source.admit_text(name)?;
        }
        let field = source.resolve(request.name())?;
        let kind = Kind::of(field).ok_or_else(|| arrowwood_table::Error::UnsupportedType {
            place: Place { file: source.name().to_owned(), column: Some(field.name().clone()), row: None },
            data_type: field.data_type().clone(),
        })?;
        match request {
            Request::Feature(name) => specs.push(ColumnSpec::new(&name, field.data_type(), kind)),
            Request::Levels(name) => specs.push(ColumnSpec::new(&name, field.data_type(), Kind::Categorical)),
            Request::Numbers(_) => require_numbers(source, field)?,
        }
    }
    Ok((specs.remove(0), specs))
}

/// What a plan's features are counted against. A `survey` is made only if the target's values must say whether
/// they are classes.
pub(crate) fn target_spec(
    plan: &Plan,
    target: ColumnSpec,
    survey: impl FnOnce(&[Request], Option<&str>) -> Result<Survey, Error>,
) -> Result<TargetSpec, Error> {
    let task = match plan.task {
        Some(task) => task,
        None if target.kind == Kind::Ordered => surveyed_task(plan, survey)?,
        None => Task::Classification,
    };
    let is_numeric = suits(task, &target.name, &target.data_type)? == Task::Regression;
    Ok(TargetSpec {
        target,
        is_numeric,
        weight: plan.weight.clone(),
        is_frequency: plan.is_frequency,
        caps: None,
    })
}

/// Features, their target and their weights, in memory.
type Rows = (Vec<Column>, Labels, Option<Numbers>);

/// Reads all of a plan's columns.
pub(crate) fn read(source: Source, plan: &Plan, progress: &Progress) -> Result<Rows, Error> {
    read_as(source, &plan.requests(), plan.task, progress)
}

/// Reads some of the features that [`specs`] gave.
pub(super) fn read_features(
    source: Source,
    target_spec: &TargetSpec,
    features: &[ColumnSpec],
    progress: &Progress,
) -> Result<Rows, Error> {
    let request = |column: &ColumnSpec| match column.kind {
        Kind::Categorical => Request::Levels(column.name.clone()),
        _ => Request::Feature(column.name.clone()),
    };
    let columns = [&target_spec.target].into_iter().chain(features).map(request);
    let requests: Vec<_> = columns.chain(target_spec.weight.clone().map(Request::Numbers)).collect();
    read_as(
        source,
        &requests,
        Some(if target_spec.is_numeric { Task::Regression } else { Task::Classification }),
        progress,
    )
}

/// Reads a target, then features, and then any weight.
fn read_as(
    source: Source,
    requests: &[Request],
    task: Option<Task>,
    progress: &Progress,
) -> Result<Rows, Error> {
    let mut table = source.read(requests, progress)?;
    let weights = requests.last().zip(table.numbers.pop());
    let weights = weights.map(|(request, values)| Numbers { name: request.name().to_owned(), values });
    let labels = labels(table.columns.remove(0), task, weights.as_ref())?;
    Ok((table.columns, labels, weights))
}
