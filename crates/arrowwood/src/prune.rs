//! Pruning a trained model, and reading the tables that pruning validates on.

use arrow::datatypes::DataType;
use arrowwood_table::{Progress, Request};
use arrowwood_tree::{Dataset, Labels, Model, Numbers, PruneOptions, TypeMismatch};

use crate::data::{feature_types, needed};
use crate::{Data, Error};

/// Rows to validate on.
#[derive(Debug)]
pub struct ValidationData {
    /// A table with the target and the features.
    pub data: Data,
    /// Its column of row weights.
    pub weight: Option<String>,
}

/// Cuts a trained model back. With `validation` and no other option, it prunes by reduced error.
pub fn prune(
    model: Model,
    options: &PruneOptions,
    validation: Option<ValidationData>,
    progress: &Progress,
) -> Result<Model, Error> {
    let target = model.target();
    let columns = Wanted {
        features: feature_types(&model),
        target: &target.name,
        classes: target.is_classes().then_some(&target.data_type),
    };
    let read = validation.map(|rows| columns.read(rows, true, progress)).transpose()?;
    let (file, validation) = read.map_or((String::new(), None), |(file, rows)| (file, Some(rows)));
    arrowwood_tree::prune(model, options, validation).map_err(|cause| Error::training(&file, cause))
}

/// The columns that a validation table must have, as they were in training.
pub(crate) struct Wanted<'a> {
    pub features: Vec<(String, DataType)>,
    pub target: &'a str,
    /// The target's type, unless it is a number.
    pub classes: Option<&'a DataType>,
}

impl Wanted<'_> {
    /// Returns the table's name and its rows. The weight column may be absent, unless it is `required`.
    pub fn read(
        self,
        rows: ValidationData,
        required: bool,
        progress: &Progress,
    ) -> Result<(String, Dataset), Error> {
        let target = (self.target.to_owned(), self.classes.cloned().unwrap_or(DataType::Float64));
        let columns: Vec<_> = self.features.into_iter().chain([target]).collect();
        let source = rows.data.open(columns.clone())?;
        for (name, trained) in &columns {
            TypeMismatch::check(name, trained, needed(&source, name)?.data_type())
                .map_err(|cause| Error::mismatch(&source, cause))?;
        }
        let weight = rows.weight.filter(|name| required || source.resolve(name).is_ok());
        let mut requests: Vec<_> = columns.into_iter().map(|(name, _)| Request::Feature(name)).collect();
        requests.pop();
        requests.push(if self.classes.is_some() { Request::Levels } else { Request::Numbers }(
            self.target.to_owned(),
        ));
        requests.extend(weight.clone().map(Request::Numbers));

        let file = source.name().to_owned();
        let mut table = source.read(&requests, progress)?;
        let mut numbers = |name: String| Numbers { name, values: table.numbers.pop().unwrap_or_default() };
        let weights = weight.map(&mut numbers);
        let labels = match self.classes.and_then(|_| table.columns.pop()) {
            Some(column) => Labels::Classes(column),
            None => Labels::Numbers(numbers(self.target.to_owned())),
        };
        let dataset = Dataset { features: table.columns, labels, weights, held_out: None };
        let dataset = dataset.validated().map_err(|cause| Error::training(&file, cause))?;
        Ok((file, dataset))
    }
}
