//! A tree beside the validation rows that reach each of its nodes. Every loss follows from those, for any
//! pruning or shrinkage, without another look at a row.

use arrowwood_table::Progress;

use super::ends::Ends;
use crate::prune::where_worth;
use crate::{Error, Model, Node, Outcome, Pick, TrainingSet};

/// What a wrong prediction costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    /// The Brier score, or squared error.
    Squared,
    /// 1 for a wrong class; for a numeric target, squared error again.
    Errors,
}

pub(crate) struct Trial {
    pub model: Model,
    /// For each node, a leaf made of the validation rows that reach it. It may have no weight.
    pub reached: Vec<Node>,
}

impl Trial {
    /// Sends a table's rows, or just the picked ones, down a model's tree.
    pub fn new(
        model: Model,
        table: &TrainingSet,
        rows: Option<&Pick>,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let (model, mut reached) = Ends::find(model, table, rows, progress)?;
        for (id, node) in model.tree.nodes.iter().enumerate().rev().filter(|(_, node)| node.split.is_some()) {
            reached[id] = Node::merged(reached[node.children()].iter().chain([&reached[id]]));
        }
        if reached[0].weight == 0.0 {
            return Err(Error::NoValidationRows { target: model.target.name });
        }
        Ok(Self { model, reached })
    }

    /// The loss of the root as a leaf, and what each node's split saves, with a numeric target in `unit`.
    pub fn savings(&self, shrinkage: f64, loss: Loss, unit: f64) -> (f64, Vec<f64>) {
        let tree = &self.model.tree;
        let (mut root, mut by_child) = (0.0, vec![0.0; tree.nodes.len()]);
        tree.estimate(self.model.target.classes.len(), shrinkage, |id, above, own| {
            let rows = &self.reached[id];
            if id == 0 {
                root = loss.of(own, rows, unit);
            } else if rows.weight > 0.0 {
                by_child[id] = loss.of(above, rows, unit) - loss.of(own, rows, unit);
            }
        });
        (root, tree.nodes.iter().map(|node| by_child[node.children()].iter().sum()).collect())
    }

    /// The smallest subtree with the fewest validation errors.
    pub fn reduce_errors(self) -> Model {
        let (root, savings) = self.savings(self.model.shrinkage, Loss::Errors, self.model.tree.unit());
        // Savings that cancel may leave a trace of rounding.
        self.model.pruned(|tree| where_worth(tree, &savings, 1e-12 * root))
    }
}

impl Loss {
    /// The total loss of an estimate on some rows. A class past the estimate's last is one that it lacks.
    fn of(self, estimate: &[f64], rows: &Node, unit: f64) -> f64 {
        match (&rows.outcome, self) {
            (Outcome::Numbers { mean, deviation }, _) => {
                rows.weight * ((deviation / unit).powi(2) + (mean / unit - estimate[0] / unit).powi(2))
            }
            (Outcome::Classes(weights), Self::Squared) => {
                let hits = weights
                    .iter()
                    .map(|&(class, weight)| weight * estimate.get(class as usize).unwrap_or(&0.0));
                rows.weight * (1.0 + estimate.iter().map(|p| p * p).sum::<f64>()) - 2.0 * hits.sum::<f64>()
            }
            (Outcome::Classes(weights), Self::Errors) => {
                let predicted = crate::model::likeliest((0..).zip(estimate.iter().copied()));
                weights
                    .iter()
                    .filter(|&&(class, _)| Some(class) != predicted)
                    .map(|&(_, weight)| weight)
                    .sum()
            }
        }
    }
}
