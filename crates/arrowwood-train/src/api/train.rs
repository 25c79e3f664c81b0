//! From a dataset to a finished model: tuning, growth and pruning, as the options ask.

use arrow::datatypes::DataType;
use arrowwood_model::{Algorithm, Model};
use arrowwood_table::{Column, Kind, Progress};
use rayon::prelude::*;

use crate::data::{Labels, TrainingSet};
use crate::error::Error;
use crate::evidence::Evidence;
use crate::forest;
use crate::forest::Bags;
use crate::options::{Options, Pruning};
use crate::prune::{pruned_at, pruned_pessimistically};
use crate::settings::{Settings, TreeBudget};
use crate::tune::{Auto, FoldSplitter, ValidatedTree, Validator, pruned_by_validation};

/// Without a validation table, reduced-error pruning holds out one row in this many.
const REDUCED_ERROR_FOLDS: usize = 3;

/// A trained model, and what became of the rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// The number of rows trained on, with those that frequencies stand for.
    pub rows: usize,
    /// The number of rows left out for want of a target.
    pub unlabelled_rows: usize,
    /// Things that the user should know.
    pub notes: Vec<String>,
    /// The rows that each tree did without, if rows were drawn.
    pub bags: Option<Bags>,
}

/// Trains a tree on the current rayon pool. The same rows in the same order give the same model.
pub fn train(data: impl Into<TrainingSet>, options: &Options, progress: &Progress) -> Result<Fit, Error> {
    train_with_validation(data.into(), None, options, progress)
}

/// As [`train`], but whatever is chosen by validation is chosen on `validation`, if it is given, and not on
/// folds of `data`. It needs the same columns, under the same names.
pub fn train_with_validation(
    data: TrainingSet,
    validation: Option<TrainingSet>,
    options: &Options,
    progress: &Progress,
) -> Result<Fit, Error> {
    let (labels, targets) = (&data.data.labels, data.all_labels().count());
    options.validate_forest_mode(targets, validation.is_some())?;
    let mut settings = Settings::new(options, labels.name(), labels.is_classes(), validation.is_some())?;
    let classes = if let Labels::Classes(column) = labels { column.cardinality() } else { 0 };
    settings.budget = TreeBudget::new(data.memory.trees, classes);
    if let Some(setting) = options.needs_memory(targets).filter(|_| !data.is_in_memory()) {
        return Err(Error::NeedsMemory { setting });
    }
    let (mut data, validation) = (data.validated()?, validation.map(TrainingSet::validated).transpose()?);
    if options.forest_mode(targets).is_some() {
        let unlabelled_rows = forest::leave_out_unlabelled(&mut data)?;
        let (model, bags, evidence, mut notes) = forest::train(data, settings, options, progress)?;
        notes.extend(timestamp_notes(&model));
        return Ok(Fit { model, rows: evidence.copies(), unlabelled_rows, notes, bags });
    }
    if settings.algorithm == Algorithm::C45 {
        data.data.features = data.data.features.into_par_iter().map(Column::into_ranks).collect();
    }
    let (is_auto, pruning) = (settings.algorithm == Algorithm::Auto, settings.pruning);
    let seeks_alpha =
        matches!(pruning, Pruning::CostComplexity | Pruning::EntropyLoss) && options.alpha.is_none();
    let needs_fold = pruning == Pruning::ReducedError && validation.is_none();
    let factors = data.data.labels.factors(&settings)?;
    let evidence = Evidence::new(&data, factors, is_auto || seeks_alpha || needs_fold, progress)?;
    let splitter = FoldSplitter { table: &data, evidence: &evidence, seed: options.seed, progress };
    let validator = match &validation {
        Some(table) => Validator::Table(table),
        None if is_auto || seeks_alpha => splitter.validator()?,
        None => Validator::Folds { folds: Vec::new(), of: 1 },
    };
    let fold = if needs_fold { splitter.fold(REDUCED_ERROR_FOLDS)? } else { None };
    let mut auto =
        is_auto.then(|| Auto::new(&validator, &evidence, data.features().len(), progress)).transpose()?;
    let plan =
        auto.as_mut().map(|auto| auto.plan(&mut data, &settings, options.criterion.is_none())).transpose()?;
    let rows = evidence.rows;
    if let Some(plan) = &plan {
        settings = plan.settings.clone();
    }
    let grow = |data: TrainingSet| {
        progress.begin("growing", rows as u64);
        let model = data.grow(&settings, progress)?;
        Ok::<_, Error>(model.with_planned_shrinkage(plan.as_ref().map_or(0.0, |plan| plan.shrinkage)))
    };

    let model = match (pruning, options.alpha, &validation) {
        (Pruning::None, ..) => match auto.as_ref().zip(plan.as_ref()) {
            Some((auto, plan)) if options.prune.is_none() => auto.size(plan, grow(data)?),
            _ => grow(data)?,
        },
        (Pruning::Pessimistic, ..) if settings.algorithm == Algorithm::C45 => grow(data)?,
        (Pruning::Pessimistic, ..) => pruned_pessimistically(grow(data)?, settings.confidence),
        (Pruning::ReducedError, _, Some(table)) => {
            ValidatedTree::new(grow(data)?, table, None, progress)?.reduce_errors()
        }
        (Pruning::ReducedError, _, None) => match fold {
            Some(fold) => {
                ValidatedTree::new(grow(data.clone().without(&fold))?, &data, Some(&fold), progress)?
                    .reduce_errors()
            }
            None => grow(data)?,
        },
        (_, Some(alpha), _) => pruned_at(grow(data)?, pruning, alpha),
        (_, None, _) => {
            let validated_trees = validator.validated_trees(&data, &settings, progress)?;
            pruned_by_validation(grow(data)?, pruning, &validated_trees, validator.describe())
        }
    };
    // Only the nodes that survive pruning need their estimates.
    let (shrinkage, estimates) = (model.shrinkage(), if model.shrinkage() > 0.0 { classes } else { 0 });
    settings.budget.admit((model.tree().nodes().len() * estimates * size_of::<f64>()) as f64)?;
    let model = model.shrunk(shrinkage).with_row_weight(evidence.effective_weight());
    let notes = auto
        .into_iter()
        .flat_map(|auto| auto.notes)
        .chain(evidence.note())
        .chain(timestamp_notes(&model))
        .chain(lightness_note(&model, rows, &settings))
        .collect();
    Ok(Fit { model, rows: evidence.copies(), unlabelled_rows: evidence.unlabelled_rows, notes, bags: None })
}

/// Weights that are shares of 1 leave nothing to split under limits that were meant for rows.
fn lightness_note(model: &Model, rows: usize, settings: &Settings) -> Option<String> {
    let (weight, least) = (model.tree().nodes()[0].weight, settings.min_split.max(2.0 * settings.min_leaf));
    (weight < least && least <= rows as f64 && model.tree().nodes().len() == 1).then(|| {
        format!("the weights add up to less than {least}, which --min-leaf and --min-split need for a split; scale them up")
    })
}

/// A threshold on a raw timestamp sends every later row the same way.
fn timestamp_notes(model: &Model) -> impl Iterator<Item = String> {
    let is_instant = |data_type: &DataType| {
        matches!(data_type, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64)
    };
    let instants = model
        .features()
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
