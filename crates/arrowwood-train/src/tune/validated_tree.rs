//! A tree beside the validation rows that reach each of its nodes. Every loss follows from those, for any
//! pruning or shrinkage, without another look at a row.

use std::array::from_fn;

use arrowwood_model::internal::Shrunk;
use arrowwood_model::{Model, Node, Outcome, likeliest};
use arrowwood_table::Progress;

use super::ROUNDING;
use super::validation_statistics::ValidationStatistics;
use crate::data::{Pick, TrainingSet};
use crate::error::Error;
use crate::prune::keep_if_saving;

/// What a wrong prediction costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    /// The Brier score, or squared error.
    Squared,
    /// 1 for a wrong class; for a numeric target, squared error again.
    Errors,
}

/// A model, and what its validation rows showed at each node.
pub(crate) struct ValidatedTree {
    pub model: Model,
    /// For each node, a leaf made of the validation rows that reach it. It may have no weight.
    pub reached: Vec<Node>,
    /// Whether those rows have weights, other than frequencies.
    pub has_weights: bool,
}

impl ValidatedTree {
    /// Sends a table's rows, or just the picked ones, down a model's tree.
    pub fn new(
        model: Model,
        table: &TrainingSet,
        rows: Option<&Pick>,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let (model, mut reached) = ValidationStatistics::find(model, table, rows, progress)?;
        for (id, node) in
            model.tree().nodes().iter().enumerate().rev().filter(|(_, node)| node.split.is_some())
        {
            reached[id] = Node::merged(reached[node.children()].iter().chain([&reached[id]]));
        }
        if reached[0].weight == 0.0 {
            return Err(Error::NoValidationRows { target: model.target().name.clone() });
        }
        Ok(Self { model, reached, has_weights: table.has_weights() })
    }

    /// Returns the loss of the root as a leaf under each shrinkage, and passes on in parts what each node's split
    /// saves. A numeric target is in `unit`.
    pub fn savings<const N: usize>(
        &self,
        shrinkages: [f64; N],
        loss: Loss,
        unit: f64,
        mut save: impl FnMut(usize, [f64; N]),
    ) -> [f64; N] {
        let (mut root, is_reached) = ([0.0; N], |id: usize| self.reached[id].weight > 0.0);
        self.model.tree().estimate(
            self.model.target().classes.len(),
            shrinkages,
            is_reached,
            |parent, id, above, own| {
                let [above, own] = [above, own].map(|estimates| loss.of(estimates, &self.reached[id], unit));
                match id {
                    0 => root = own,
                    _ => save(parent, from_fn(|way| above[way] - own[way])),
                }
            },
        );
        root
    }

    /// Passes on in parts, for each node's split, the weighted sum over the rows of the square of what it saves.
    pub fn squared_differences(&self, shrinkage: f64, unit: f64, mut add: impl FnMut(usize, f64)) {
        let visit = |parent, id: usize, above: &Shrunk<1>, own: &Shrunk<1>| {
            let (above, own, rows) = (above.as_flattened(), own.as_flattened(), &self.reached[id]);
            let squares = match &rows.outcome {
                _ if id == 0 => return,
                Outcome::Numbers { mean, deviation } => {
                    let (step, offset) = (
                        own[0] / unit - above[0] / unit,
                        mean / unit - (own[0] / unit).midpoint(above[0] / unit),
                    );
                    4.0 * step * step * rows.weight * ((deviation / unit).powi(2) + offset * offset)
                }
                Outcome::Classes(weights) => {
                    let norms: f64 =
                        above.iter().zip(own).map(|(above, own)| above * above - own * own).sum();
                    let step = |class: usize| own.get(class).map_or(0.0, |own| own - above[class]);
                    weights
                        .iter()
                        .map(|&(class, weight)| weight * (norms + 2.0 * step(class as usize)).powi(2))
                        .sum()
                }
                other => unreachable!("growth makes no {other:?}"),
            };
            add(parent, squares);
        };
        self.model.tree().estimate(
            self.model.target().classes.len(),
            [shrinkage],
            |id| self.reached[id].weight > 0.0,
            visit,
        );
    }

    /// The smallest subtree with the fewest validation errors.
    pub fn reduce_errors(self) -> Model {
        let (tree, mut savings) = (self.model.tree(), vec![0.0; self.reached.len()]);
        let [root] = self
            .savings([self.model.shrinkage()], Loss::Errors, tree.unit(), |id, [part]| savings[id] += part);
        self.model.pruned(|tree| keep_if_saving(tree, &savings, ROUNDING * root))
    }
}

impl Loss {
    /// The total loss of each estimate on some rows. A class past the estimates' last is one that they lack.
    fn of<const N: usize>(self, estimates: &Shrunk<N>, rows: &Node, unit: f64) -> [f64; N] {
        match (&rows.outcome, self) {
            (Outcome::Numbers { mean, deviation }, _) => estimates[0].map(|estimate| {
                rows.weight * ((deviation / unit).powi(2) + (mean / unit - estimate / unit).powi(2))
            }),
            (Outcome::Classes(weights), Self::Squared) => {
                let squares =
                    estimates.iter().fold([1.0; N], |sum, p| from_fn(|way| sum[way] + p[way] * p[way]));
                let hits = weights
                    .iter()
                    .filter_map(|&(class, weight)| Some((estimates.get(class as usize)?, weight)));
                let hits = hits.fold([0.0; N], |sum, (p, weight)| from_fn(|way| sum[way] + weight * p[way]));
                from_fn(|way| rows.weight * squares[way] - 2.0 * hits[way])
            }
            (Outcome::Classes(weights), Self::Errors) => from_fn(|way| {
                let predicted = likeliest((0..).zip(estimates.iter().map(|p| p[way])));
                weights
                    .iter()
                    .filter(|&&(class, _)| Some(class) != predicted)
                    .map(|&(_, weight)| weight)
                    .sum()
            }),
            (other, _) => unreachable!("growth makes no {other:?}"),
        }
    }
}
