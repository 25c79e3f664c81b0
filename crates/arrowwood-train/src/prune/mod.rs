//! Cutting a tree back.

mod forest;
mod pessimistic;

pub(crate) use forest::prune_trees;
pub(crate) use pessimistic::{MARGIN, Pessimist};

use arrowwood_model::internal::Path;
use arrowwood_model::{Algorithm, Criterion, Model, Tree, Validation};

use crate::settings::DEFAULT_CONFIDENCE;
use crate::tune::{Loss, Sizing, Trial};
use crate::{Error, Options, Pruning, TrainingSet};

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
        return forest::prune(model, &options, validation.is_some());
    }
    if let Some(pruning) = pruning.filter(|pruning| pruning.needs_classes() && !model.target().is_classes()) {
        return Err(Error::NeedsClasses {
            setting: format!("--prune {pruning}"),
            target: model.target().name.clone(),
        });
    }
    let model = model.with_tuning(None);
    let try_on = |rows: TrainingSet| Trial::new(model.clone(), &rows.validated()?, None, &Default::default());
    let trial = validation.map(try_on).transpose()?;
    let model = match (pruning, alpha, trial) {
        (Some(Pruning::Pessimistic), ..) => {
            pruned_pessimistically(model, confidence.unwrap_or(DEFAULT_CONFIDENCE))
        }
        (Some(pruning), Some(alpha), _) => pruned_at(model, pruning, alpha),
        (Some(Pruning::ReducedError), _, Some(trial)) => trial.reduce_errors(),
        (Some(pruning), _, Some(trial)) => pruned_by_trials(model, pruning, &[trial], Validation::Table),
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

/// The path by entropy loss, or else by cost-complexity, with a numeric target in the tree's unit.
pub(crate) fn path_of(model: &Model, pruning: Pruning) -> Path {
    let (criterion, weight) = match pruning {
        Pruning::EntropyLoss => (Criterion::Entropy, 1.0),
        _ => (model.criterion(), model.tree().nodes()[0].weight),
    };
    Path::new(
        model.tree(),
        &model.tree().gains(criterion).iter().map(|gain| gain / weight).collect::<Vec<_>>(),
    )
}

pub(crate) fn pruned_at(model: Model, pruning: Pruning, alpha: f64) -> Model {
    if alpha == 0.0 {
        return model;
    }
    let (path, unit) = (path_of(&model, pruning), model.tree().unit());
    model.pruned(|tree| path.at(tree, alpha / unit / unit))
}

/// Prunes at the α that does best in some trials.
pub(crate) fn pruned_by_trials(
    model: Model,
    pruning: Pruning,
    trials: &[Trial],
    validation: Validation,
) -> Model {
    let unit = model.tree().unit();
    let strengths = |model: &Model| {
        let scale = (model.tree().unit() / unit).powi(2);
        path_of(model, pruning).strengths.into_iter().map(|strength| strength * scale).collect()
    };
    let (sizing, path) = (Sizing::new(trials, unit, strengths, None), path_of(&model, pruning));
    let curve = sizing.curve(model.shrinkage(), Loss::Squared);
    sizing.apply(
        model,
        (&path, |alpha| alpha * unit * unit),
        (&curve, Sizing::about_as_good(&curve)),
        validation,
    )
}

pub(crate) fn pruned_pessimistically(model: Model, confidence: f64) -> Model {
    model.pruned(|tree| Pessimist::new(confidence).prune(tree))
}

/// Keeps a split if it saves more than `margin`, together with the splits that are kept below it.
pub(crate) fn where_worth(tree: Tree, savings: &[f64], margin: f64) -> Tree {
    let mut kept = vec![0.0; savings.len()];
    for (id, node) in tree.nodes().iter().enumerate().rev() {
        let saving = savings[id] + kept[node.children()].iter().sum::<f64>();
        kept[id] = if saving > margin { saving } else { 0.0 };
    }
    tree.keeping(|id| kept[id] > 0.0)
}
