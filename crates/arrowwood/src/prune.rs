//! Pruning a trained model.

use arrowwood_model::Model;
use arrowwood_table::Progress;
use arrowwood_train::PruneOptions;

use crate::columns::{expected_features, expected_target};
use crate::validation::Wanted;
use crate::{Error, ValidationData};

/// Cuts a trained model back. With `validation` and no other option, it prunes by reduced error.
pub fn prune(
    model: Model,
    options: &PruneOptions,
    validation: Option<ValidationData>,
    progress: &Progress,
) -> Result<Model, Error> {
    let target = model.target();
    let columns = Wanted {
        features: expected_features(&model).collect(),
        target: expected_target(target),
        is_classes: target.is_classes(),
        is_derived: target.is_derived,
    };
    let read = validation.map(|rows| columns.read(rows, true, progress)).transpose()?;
    let (file, validation) = read.map_or((String::new(), None), |(file, rows)| (file, Some(rows)));
    progress.check()?;
    arrowwood_train::prune(model, options, validation).map_err(|cause| Error::training(&file, cause))
}
