//! Cutting a tree back.

mod forest;
mod path;
mod pessimistic;

pub(crate) use path::Path;
pub(crate) use pessimistic::{MARGIN, Pessimist};

use crate::settings::DEFAULT_CONFIDENCE;
use crate::tune::{Loss, Sizing, Trial};
use crate::{Algorithm, Criterion, Error, Model, Options, Pruning, TrainingSet, Tree, Validation};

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

/// One tree on the weakest-link path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathStep {
    /// The least α for which this tree is best.
    pub alpha: f64,
    /// Its leaves' mean impurity.
    pub impurity: f64,
    /// Its number of leaves.
    pub leaves: usize,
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
    if let Some(pruning) = pruning.filter(|pruning| pruning.needs_classes() && !model.target.is_classes()) {
        return Err(Error::NeedsClasses { setting: format!("--prune {pruning}"), target: model.target.name });
    }
    let model = Model { tuning: None, ..model };
    let try_on = |rows: TrainingSet| Trial::new(model.clone(), &rows.validated()?, None, &Default::default());
    let trial = validation.map(try_on).transpose()?;
    let model = match (pruning, alpha, trial) {
        (Some(Pruning::Pessimistic), ..) => {
            model.pruned_pessimistically(confidence.unwrap_or(DEFAULT_CONFIDENCE))
        }
        (Some(pruning), Some(alpha), _) => model.pruned_at(pruning, alpha),
        (Some(Pruning::ReducedError), _, Some(trial)) => trial.reduce_errors(),
        (Some(pruning), _, Some(trial)) => model.pruned_by_trials(pruning, &[trial], Validation::Table),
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
    let path = model.path(pruning.unwrap_or(Pruning::CostComplexity));
    Ok(model.pruned(|tree| path.within(tree, max_leaves)))
}

impl Model {
    /// The trees that cost-complexity pruning gives as α rises, from this one at 0 to a single leaf.
    /// Of a forest, it is the path of the first tree.
    pub fn cost_complexity_path(&self) -> Vec<PathStep> {
        let several = self.forest.as_ref().map(|forest| forest.unpack_all(&forest.trees[0]));
        let targets = several.as_deref().unwrap_or(std::slice::from_ref(&self.tree));
        let ((path, unit), weight) = (forest::path(targets, self.criterion), self.tree.nodes[0].weight);
        let leaves = targets.iter().flat_map(|tree| &tree.nodes).filter(|node| node.split.is_none());
        let impurity =
            leaves.map(|leaf| leaf.cost(self.criterion)).sum::<f64>() / weight / targets.len() as f64;
        let mut steps = vec![PathStep { alpha: 0.0, impurity, leaves: self.tree.leaves() }];
        for (alpha, gain, leaves) in path.steps {
            let last = steps[steps.len() - 1];
            steps.push(PathStep {
                alpha: alpha.max(0.0) * unit * unit,
                impurity: last.impurity + gain * unit * unit,
                leaves: last.leaves - leaves,
            });
        }
        steps
    }

    /// The path by entropy loss, or else by cost-complexity, with a numeric target in the tree's unit.
    pub(crate) fn path(&self, pruning: Pruning) -> Path {
        let (criterion, weight) = match pruning {
            Pruning::EntropyLoss => (Criterion::Entropy, 1.0),
            _ => (self.criterion, self.tree.nodes[0].weight),
        };
        Path::new(
            &self.tree,
            &self.tree.gains(criterion).iter().map(|gain| gain / weight).collect::<Vec<_>>(),
        )
    }

    pub(crate) fn pruned_at(self, pruning: Pruning, alpha: f64) -> Self {
        if alpha == 0.0 {
            return self;
        }
        let (path, unit) = (self.path(pruning), self.tree.unit());
        self.pruned(|tree| path.at(tree, alpha / unit / unit))
    }

    /// Prunes at the α that does best in some trials.
    pub(crate) fn pruned_by_trials(self, pruning: Pruning, trials: &[Trial], validation: Validation) -> Self {
        let unit = self.tree.unit();
        let strengths = |model: &Model| {
            let scale = (model.tree.unit() / unit).powi(2);
            model.path(pruning).strengths.into_iter().map(|strength| strength * scale).collect()
        };
        let (sizing, path) = (Sizing::new(trials, unit, strengths, None), self.path(pruning));
        let curve = sizing.curve(self.shrinkage, Loss::Squared);
        sizing.apply(
            self,
            (&path, |alpha| alpha * unit * unit),
            (&curve, Sizing::about_as_good(&curve)),
            validation,
        )
    }

    pub(crate) fn pruned_pessimistically(self, confidence: f64) -> Self {
        self.pruned(|tree| Pessimist::new(confidence).prune(tree))
    }
}

/// Keeps a split if it saves more than `margin`, together with the splits that are kept below it.
pub(crate) fn where_worth(tree: Tree, savings: &[f64], margin: f64) -> Tree {
    let mut kept = vec![0.0; savings.len()];
    for (id, node) in tree.nodes.iter().enumerate().rev() {
        let saving = savings[id] + kept[node.children()].iter().sum::<f64>();
        kept[id] = if saving > margin { saving } else { 0.0 };
    }
    tree.keeping(|id| kept[id] > 0.0)
}
