//! The order in which `auto` gives up a tree's splits: the weakest-link path, with the significant ones last.

use arrowwood_model::internal::{Impurity, Path};
use arrowwood_model::{Criterion, Node, Outcome, Test, Tree};

use super::Significance;
use super::significance::robust_variance;
use crate::options::CategoricalSplit;
use crate::search::chance::{Chance, selection_bias};

/// The weakest significant splits may be given up while they hold no more than this share of those splits' gain.
const DISPENSABLE: f64 = 0.02;

/// Orders the splits of one table's trees.
#[derive(Clone, Copy)]
pub(super) struct Strength {
    pub significance: Significance,
    /// The unit in which a numeric target is measured.
    pub unit: f64,
    /// What a significant split gains on top, for each leaf that it adds. It is far more than any real gain.
    pub bonus: f64,
}

impl Strength {
    /// For trees grown on about the same rows as this one.
    pub fn new(tree: &Tree, significance: Significance) -> Self {
        let (unit, root) = (tree.unit(), &tree.nodes()[0]);
        let cost = root.cost_in(Criterion::Gini, unit).max(root.weight);
        Self { significance, unit, bonus: 1024.0 * (cost / significance.row_weight.usual) }
    }

    /// The path by gains in squared loss, in effective rows, each less what it owes to luck: `penalty_factor`
    /// times the chance gain of sorting levels, and whatever a few extreme targets add.
    pub fn path(&self, tree: &Tree, penalty_factor: f64) -> Path {
        let (unit, row_weight) = (self.unit, self.significance.row_weight.usual);
        let luck = |node: &Node| {
            let selection_bias = match node.split.as_ref().map(|split| &split.test) {
                Some(Test::Subset([first, second])) => {
                    selection_bias(Some(CategoricalSplit::Subset), first.len() + second.len())
                }
                Some(Test::Multiway(levels)) => {
                    selection_bias(Some(CategoricalSplit::Multiway), levels.len())
                }
                Some(_) => 0.0,
                None => return 0.0,
            };
            match &node.outcome {
                Outcome::Numbers { deviation, .. } => {
                    let variance = (deviation / unit).powi(2);
                    let excess = robust_variance(node, &tree.nodes()[node.children()], unit) - variance;
                    penalty_factor * selection_bias * Chance::of_numbers(variance).unit + excess
                }
                Outcome::Classes(weights) => {
                    let weights = weights.iter().map(|&(_, weight)| weight / row_weight);
                    penalty_factor * selection_bias * Chance::of_classes(Impurity::Gini, weights, 1.0).unit
                }
                other => unreachable!("growth makes no {other:?}"),
            }
        };
        let costs: Vec<_> =
            tree.nodes().iter().map(|node| node.cost_in(Criterion::Gini, unit) / row_weight).collect();
        let splits = tree.falls(&costs).into_iter().zip(tree.nodes()).zip(self.significance.of_tree(tree));
        let gains = splits.map(|((gain, node), is_significant)| {
            gain - luck(node)
                + if is_significant { self.bonus * (node.children().len() - 1) as f64 } else { 0.0 }
        });
        Path::new(tree, &gains.collect::<Vec<_>>())
    }

    /// The α that keeps just the significant splits of a path, but for the dispensable ones.
    pub fn significant_alpha(&self, path: &Path) -> f64 {
        let mut alpha = self.bonus / 2.0;
        let steps = &path.steps[path.steps.partition_point(|step| step.0 < alpha)..];
        let gain = |&(_, gain, leaves): &(f64, f64, usize)| (gain - self.bonus * leaves as f64).max(0.0);
        let mut spare = DISPENSABLE * steps.iter().map(gain).sum::<f64>();
        for step in steps {
            spare -= gain(step);
            if spare <= 0.0 {
                return alpha;
            }
            alpha = step.0;
        }
        f64::INFINITY
    }

    /// An α as the price of a leaf in the target's own unit and weight.
    pub fn price(&self, alpha: f64) -> f64 {
        let gain = if alpha < self.bonus / 2.0 { alpha } else { alpha - self.bonus };
        gain * self.significance.row_weight.usual * self.unit * self.unit
    }
}
