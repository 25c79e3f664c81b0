//! Prunes a model that has been trained already.

use arrowwood_model::{Algorithm, Model, Validation};

use crate::data::TrainingSet;
use crate::error::Error;
use crate::options::{Options, Pruning};
use crate::prune::{path_of, prune_forest, pruned_at, pruned_pessimistically};
use crate::settings::DEFAULT_CONFIDENCE;
use crate::tune::{ValidatedTree, pruned_by_validation};

/// How to prune a trained model. The method follows from whichever setting is given, as in [`Options`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PruneOptions {
    /// The method.
    pub prune: Option<Pruning>,
    /// The price of a leaf.
    pub alpha: Option<f64>,
    /// The confidence of pessimistic pruning.
    pub confidence: Option<f64>,
    /// The most leaves to keep: the last to go on the weakest-link path.
    pub max_leaves: Option<usize>,
}

/// Prunes a trained model. `validation` needs the model's features and target, under their names.
pub fn prune(model: Model, options: &PruneOptions, validation: Option<TrainingSet>) -> Result<Model, Error> {
    let PruneOptions { prune, alpha, confidence, max_leaves } = *options;
    let options =
        Options { algorithm: Algorithm::Cart, prune, alpha, confidence, max_leaves, ..Options::default() };
    options.validate()?;
    let pruning = options.pruning(validation.is_some())?;
    if !model.is_plain() {
        return prune_forest(model, &options, validation.is_some());
    }
    if let Some(pruning) = pruning.filter(|pruning| pruning.needs_classes() && !model.target().is_classes()) {
        return Err(Error::NeedsClasses {
            setting: format!("--prune {pruning}"),
            target: model.target().name.clone(),
        });
    }
    let model = model.with_tuning(None);
    let try_on =
        |rows: TrainingSet| ValidatedTree::new(model.clone(), &rows.validated()?, None, &Default::default());
    let validated = validation.map(try_on).transpose()?;
    let model = match (pruning, alpha, validated) {
        (Some(Pruning::Pessimistic), ..) => {
            pruned_pessimistically(model, confidence.unwrap_or(DEFAULT_CONFIDENCE))
        }
        (Some(pruning), Some(alpha), _) => pruned_at(model, pruning, alpha),
        (Some(Pruning::ReducedError), _, Some(validated)) => validated.reduce_errors(),
        (Some(pruning), _, Some(validated)) => {
            pruned_by_validation(model, pruning, &[validated], Validation::Table)
        }
        (Some(Pruning::ReducedError), ..) => {
            return Err(Error::NothingToPruneBy("reduced-error pruning needs --validation"));
        }
        _ if max_leaves.is_some() => model,
        _ => {
            return Err(Error::NothingToPruneBy(
                "give --alpha, --max-leaves, --validation or --confidence to prune by",
            ));
        }
    };
    let Some(max_leaves) = max_leaves else { return Ok(model) };
    let path = path_of(&model, pruning.unwrap_or(Pruning::CostComplexity));
    Ok(model.pruned(|tree| path.within(tree, max_leaves)))
}
