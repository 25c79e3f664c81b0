//! Which splits are too strong to be chance, judged on the training rows alone.
//!
//! Validation can miss them. A large table is validated on a tenth of its rows, and where events are rare or
//! tails long, walling off one row gains more squared loss than the whole signal does. So each split gets a
//! statistic that is about chi-square under chance whatever the target's distribution, and must pass a
//! Bonferroni bound over all the splits that were tried in its place.

use std::f64::consts::LN_2;

use arrowwood_model::{Criterion, Node, Outcome, Split, Test, Tree};

use crate::evidence::RowWeight;

/// The statistic that one fixed split must pass. Chance does so less than once in a hundred.
const CRITICAL_VALUE: f64 = 7.0;
/// The logarithm of the independent splits that all of a column's thresholds are worth.
const LOG_THRESHOLDS: f64 = 4.0;

/// The test for the splits of one table's trees.
#[derive(Clone, Copy)]
pub(crate) struct Significance {
    pub row_weight: RowWeight,
    /// The number of columns that were searched.
    pub features: usize,
}

impl Significance {
    /// Whether each node's split is significant, and every split above it.
    pub fn of_tree(self, tree: &Tree) -> Vec<bool> {
        let mut is_significant = vec![false; tree.nodes().len()];
        is_significant[0] = true;
        for (id, node) in tree.nodes().iter().enumerate() {
            let holds = is_significant[id] && self.of_node(tree, id);
            is_significant[id] = holds;
            is_significant[node.children()].fill(holds);
        }
        is_significant
    }

    /// Whether a node has a significant split.
    pub fn of_node(self, tree: &Tree, id: usize) -> bool {
        let node = &tree.nodes()[id];
        node.split
            .as_ref()
            .is_some_and(|split| self.of_split(split, node, &tree.nodes()[node.children()], tree.unit()))
    }

    /// Whether a split of a node into some children is significant. A numeric target is measured in `unit`.
    pub fn of_split(self, split: &Split, node: &Node, children: &[Node], unit: f64) -> bool {
        let cost = |node: &Node| node.cost_in(Criterion::Entropy, unit);
        let gain = cost(node) - children.iter().map(cost).sum::<f64>();
        let lightest = children.iter().fold(node.weight, |least, child| least.min(child.weight));
        let (gain, contrasts) = (gain / self.row_weight.within(lightest), (children.len() - 1) as f64);
        let (statistic, degrees) = match &node.outcome {
            // The likelihood ratio, or G, which unlike Pearson's statistic holds for a handful of events.
            Outcome::Classes(weights) => {
                (2.0 * LN_2 * gain, (weights.len() as f64 - 1.0).max(1.0) * contrasts)
            }
            Outcome::Numbers { .. } => (gain / robust_variance(node, children, unit), contrasts),
            other => unreachable!("growth makes no {other:?}"),
        };
        let log_splits = match &split.test {
            Test::Threshold(_) | Test::IsKnown => LOG_THRESHOLDS,
            Test::Subset([first, second]) => {
                let (levels, fewer) =
                    ((first.len() + second.len()).max(1) as f64, first.len().min(second.len()) as f64);
                ((levels - 1.0) * LN_2).min((fewer + 1.0) * libm::log(levels))
            }
            // Levels of a row or two gain more than their degrees of freedom say.
            Test::Multiway(_) => contrasts * LN_2 / 2.0,
            other => unreachable!("growth makes no {other:?}"),
        };
        let critical = CRITICAL_VALUE + 2.0 * (libm::log(self.features.max(1) as f64) + log_splits);
        statistic > (degrees.sqrt() + critical.sqrt() - 1.0).powi(2)
    }
}

/// The variance against which a split of a numeric target is judged: the node's own or, if it is greater, the
/// sandwich estimate, which counts a small child's spread the most. One extreme row then makes a gain of about
/// one such variance, however extreme it is.
pub(super) fn robust_variance(node: &Node, children: &[Node], unit: f64) -> f64 {
    let Outcome::Numbers { mean: centre, deviation } = node.outcome else { return 0.0 };
    let part = |child: &Node| match child.outcome {
        Outcome::Numbers { mean, deviation } => {
            (1.0 - child.weight / node.weight)
                * ((deviation / unit).powi(2) + (mean / unit - centre / unit).powi(2))
        }
        _ => 0.0,
    };
    (children.iter().map(part).sum::<f64>() / (children.len() - 1) as f64).max((deviation / unit).powi(2))
}
