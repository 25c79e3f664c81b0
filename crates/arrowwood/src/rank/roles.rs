//! Which columns are counted against which.

use arrowwood_rank::ColumnSpec;
use arrowwood_table::{Column, Kind, Place, Progress, Request, Source};
use arrowwood_tree::{Labels, Numbers};

use crate::data::require_numbers;
use crate::train::{Plan, labels};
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
}

impl Roles {
    /// Every other column as a feature of `target`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    /// Finds the columns in a source, as training would.
    pub(crate) fn plan(&self, source: &Source, task: Option<Task>) -> Result<Plan, Error> {
        let Self { target, features, exclude, categorical, weight } = self.clone();
        let options =
            TrainOptions { features, exclude, categorical, weight, task, ..TrainOptions::new(target) };
        Plan::new(source, &options)
    }
}

/// Prepares a source to be scanned for a plan's target and features, and says what each will be.
pub(super) fn specs(source: &mut Source, plan: &Plan) -> Result<(ColumnSpec, Vec<ColumnSpec>), Error> {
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

/// Reads a plan's features, target and weights into memory.
pub(crate) fn read(
    source: Source,
    plan: &Plan,
    progress: &Progress,
) -> Result<(Vec<Column>, Labels, Option<Numbers>), Error> {
    let mut table = source.read(&plan.requests(), progress)?;
    let weights = plan.weight.clone().zip(table.numbers.pop()).map(|(name, values)| Numbers { name, values });
    let labels = labels(table.columns.remove(0), plan.task, weights.as_ref())?;
    Ok((table.columns, labels, weights))
}
