//! From a dataset to a finished model: tuning, growth and pruning, as the options ask.

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use arrowwood_table::{Column, Kind, Progress};
use rayon::prelude::*;

use crate::fit::Prepared;
use crate::settings::Settings;
use crate::tune::{Auto, Trial, Validator};
use crate::{Algorithm, Dataset, Error, Labels, Model, Options, Pruning};

/// Without a validation table, reduced-error pruning holds out one row in this many.
const REDUCED_ERROR_FOLDS: usize = 3;

/// A trained model, and what became of the rows.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// The number of rows trained on.
    pub rows: usize,
    /// The number of rows left out for want of a target.
    pub unlabelled_rows: usize,
    /// Things that the user should know.
    pub notes: Vec<String>,
}

/// Trains a tree on the current rayon pool. The same rows in the same order give the same model.
pub fn train(data: Dataset, options: &Options, progress: &Progress) -> Result<Fit, Error> {
    train_with_validation(data, None, options, progress)
}

/// As [`train`], but whatever is chosen by validation is chosen on `validation`, if it is given, and not on
/// folds of `data`. It needs the same columns, under the same names.
pub fn train_with_validation(
    data: Dataset,
    validation: Option<Dataset>,
    options: &Options,
    progress: &Progress,
) -> Result<Fit, Error> {
    let is_classes = matches!(data.labels, Labels::Classes(_));
    let mut settings = Settings::new(options, data.labels.name(), is_classes, validation.is_some())?;
    let (mut data, validation) = (data.validated()?, validation.map(Dataset::validated).transpose()?);
    if settings.algorithm == Algorithm::C45 {
        data.features = data.features.into_par_iter().map(Column::into_ranks).collect();
    }
    let factors = settings.class_weight.as_ref().map(|weight| data.labels.factors(weight)).transpose()?;
    let kept = data.kept(factors.as_ref()).unwrap_or_else(|| BooleanBuffer::new_set(data.labels.len()));
    let unlabelled_rows = data.labels.labelled().map_or(0, |rows| rows.len() - rows.count_set_bits());
    let rows = kept.count_set_bits();
    if rows == 0 {
        return Err(Error::NoRows { target: data.labels.name().to_owned() });
    }
    data.labels.check_classes(&kept)?;

    let (is_auto, pruning) = (settings.algorithm == Algorithm::Auto, settings.pruning);
    let seeks_alpha =
        matches!(pruning, Pruning::CostComplexity | Pruning::EntropyLoss) && options.alpha.is_none();
    let validator = match &validation {
        Some(table) => Validator::Table(table),
        None if is_auto || seeks_alpha => Validator::folds(&data, &kept, options.seed),
        None => Validator::Folds { folds: Vec::new(), of: 1 },
    };
    let mut auto = Auto::new(&validator, rows, progress);
    let plan = is_auto.then(|| auto.plan(&mut data, &settings, options.criterion.is_none())).transpose()?;
    if let Some(plan) = &plan {
        settings = plan.settings.clone();
    }
    let grow = |data| {
        progress.begin("growing", rows as u64);
        let model = Prepared::new(data, &settings)?.grow(&settings, progress)?;
        Ok::<_, Error>(Model { shrinkage: plan.as_ref().map_or(0.0, |plan| plan.shrinkage), ..model })
    };

    let model = match (pruning, options.alpha, &validation) {
        (Pruning::None, ..) => match &plan {
            Some(plan) if options.prune.is_none() => auto.size(plan, grow(data)?),
            _ => grow(data)?,
        },
        (Pruning::Pessimistic, ..) if settings.algorithm == Algorithm::C45 => grow(data)?,
        (Pruning::Pessimistic, ..) => grow(data)?.pruned_pessimistically(settings.confidence),
        (Pruning::ReducedError, _, Some(table)) => Trial::new(grow(data)?, table, None)?.reduce_errors(),
        (Pruning::ReducedError, _, None) => {
            match Validator::one_fold(&data, &kept, REDUCED_ERROR_FOLDS, options.seed) {
                Some(fold) => Trial::new(grow(data.without(&fold))?, &data, Some(&fold))?.reduce_errors(),
                None => grow(data)?,
            }
        }
        (_, Some(alpha), _) => grow(data)?.pruned_at(pruning, alpha),
        (_, None, _) => {
            let trials = validator.trials(&data, &settings, progress)?;
            grow(data)?.pruned_by_trials(pruning, &trials, validator.describe())
        }
    };
    // Only the nodes that survive pruning need their estimates.
    let shrinkage = model.shrinkage;
    let model = model.shrunk(shrinkage);
    let notes = auto.notes.into_iter().chain(timestamp_notes(&model)).collect();
    Ok(Fit { model, rows, unlabelled_rows, notes })
}

fn timestamp_notes(model: &Model) -> impl Iterator<Item = String> {
    let is_instant = |data_type: &DataType| {
        matches!(data_type, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64)
    };
    let instants = model
        .features
        .iter()
        .filter(move |feature| feature.kind == Kind::Ordered && is_instant(&feature.data_type));
    instants.map(|feature| {
        format!(
            "the tree splits on the raw timestamp {:?}, which won't carry into the future: every later row takes the same \
             branch; derive parts that recur, such as the hour or weekday, or --exclude it",
            feature.name
        )
    })
}
