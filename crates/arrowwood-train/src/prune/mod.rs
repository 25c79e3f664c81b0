//! Ways to cut a grown tree back that need none of its rows.

mod forest;
mod pessimistic;

use arrowwood_model::internal::Path;
use arrowwood_model::{Criterion, Model, Tree};

use crate::options::Pruning;

pub(crate) use self::forest::{prune_forest, prune_trees};
pub(crate) use self::pessimistic::{MARGIN, PessimisticBound};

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

/// Prunes at a price of `alpha` a leaf.
pub(crate) fn pruned_at(model: Model, pruning: Pruning, alpha: f64) -> Model {
    if alpha == 0.0 {
        return model;
    }
    let (path, unit) = (path_of(&model, pruning), model.tree().unit());
    model.pruned(|tree| path.at(tree, alpha / unit / unit))
}

/// Prunes by an upper limit, at this confidence, on the errors of each leaf.
pub(crate) fn pruned_pessimistically(model: Model, confidence: f64) -> Model {
    model.pruned(|tree| PessimisticBound::new(confidence).prune(tree))
}

/// Keeps a split if it saves more than `margin`, together with the splits that are kept below it.
pub(crate) fn keep_if_saving(tree: Tree, savings: &[f64], margin: f64) -> Tree {
    let mut kept = vec![0.0; savings.len()];
    for (id, node) in tree.nodes().iter().enumerate().rev() {
        let saving = savings[id] + kept[node.children()].iter().sum::<f64>();
        kept[id] = if saving > margin { saving } else { 0.0 };
    }
    tree.keeping(|id| kept[id] > 0.0)
}
