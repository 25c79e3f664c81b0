//! The weakest-link path of cost-complexity pruning: the trees that minimise cost + α × leaves, for every α.
//!
//! A split's *strength* is its gain for each leaf that it adds, and it is pruned once α reaches that. But a split
//! can't outlast its parent, so a weak split is merged with the stronger ones below it into a *link*. One pass up
//! the tree, with a heap of links at each node, finds them all.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::forest::mean_gains;
use super::{Model, Tree};
use crate::criterion::Criterion;

/// Splits that stand or fall together.
#[derive(Clone, Copy)]
struct Link {
    /// The topmost of them.
    node: usize,
    gain: f64,
    /// The leaves that they add.
    leaves: f64,
}

impl Link {
    fn strength(&self) -> f64 {
        self.gain / self.leaves
    }
}

impl Ord for Link {
    fn cmp(&self, other: &Self) -> Ordering {
        self.strength().total_cmp(&other.strength()).then(other.node.cmp(&self.node))
    }
}

impl PartialOrd for Link {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Link {}

/// The order in which a tree's splits are pruned.
pub struct Path {
    /// For each node, the least α at which it is not split; −∞ for a leaf. It never rises down the tree.
    pub strengths: Vec<f64>,
    /// Each step's α, the gain that it gives up, and the leaves that it removes, weakest first.
    pub steps: Vec<(f64, f64, usize)>,
}

impl Path {
    /// The path of a tree whose splits have these `gains`, in time near to linear.
    ///
    /// Going up the tree, a split takes in every link below that is at least as strong as itself, since
    /// those could only go when it does.
    pub fn new(tree: &Tree, gains: &[f64]) -> Self {
        let mut below = vec![BinaryHeap::<Link>::new(); tree.nodes.len()];
        for (id, node) in tree.nodes.iter().enumerate().rev().filter(|(_, node)| node.split.is_some()) {
            let mut links = BinaryHeap::new();
            node.children().for_each(|child| links.append(&mut std::mem::take(&mut below[child])));
            let mut link = Link { node: id, gain: gains[id], leaves: (node.children().len() - 1) as f64 };
            while let Some(&strongest) =
                links.peek().filter(|strongest| strongest.strength() >= link.strength())
            {
                links.pop();
                link =
                    Link { gain: link.gain + strongest.gain, leaves: link.leaves + strongest.leaves, ..link };
            }
            links.push(link);
            below[id] = links;
        }

        let links = std::mem::take(&mut below[0]).into_sorted_vec();
        let mut strengths = vec![f64::INFINITY; tree.nodes.len()];
        links.iter().for_each(|link| strengths[link.node] = link.strength());
        for (id, node) in tree.nodes.iter().enumerate() {
            let own = if node.split.is_some() { strengths[id] } else { f64::NEG_INFINITY };
            strengths[id] = own;
            strengths[node.children()].iter_mut().for_each(|child| *child = child.min(own));
        }
        Self {
            strengths,
            steps: links.iter().map(|link| (link.strength(), link.gain, link.leaves as usize)).collect(),
        }
    }

    /// The tree that is best at `alpha`; the smaller, if two are.
    pub fn at(&self, tree: Tree, alpha: f64) -> Tree {
        tree.keeping(|id| self.strengths[id] > alpha)
    }

    /// The strongest splits that fit within a number of leaves.
    pub fn within(&self, tree: Tree, max_leaves: usize) -> Tree {
        let mut order: Vec<usize> =
            (0..tree.nodes.len()).filter(|&id| tree.nodes[id].split.is_some()).collect();
        order.sort_by(|&a, &b| self.strengths[b].total_cmp(&self.strengths[a]));
        let (mut is_reached, mut is_kept) = (vec![false; tree.nodes.len()], vec![false; tree.nodes.len()]);
        is_reached[0] = true;
        let mut leaves = 1;
        for id in order {
            let children = tree.nodes[id].children();
            if is_reached[id] && leaves + children.len() - 1 <= max_leaves {
                leaves += children.len() - 1;
                is_kept[id] = true;
                is_reached[children].fill(true);
            }
        }
        tree.keeping(|id| is_kept[id])
    }
}

/// One tree on the weakest-link path.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PathStep {
    /// The least α for which this tree is best.
    pub alpha: f64,
    /// Its leaves' mean impurity.
    pub impurity: f64,
    /// Its number of leaves.
    pub leaves: usize,
}

impl Model {
    /// The trees that cost-complexity pruning gives as α rises, from this one at 0 to a single leaf.
    /// Of a forest, it is the path of the first tree.
    pub fn cost_complexity_path(&self) -> Vec<PathStep> {
        let several = self.forest.as_ref().map(|forest| forest.unpack_all(&forest.trees[0]));
        let targets = several.as_deref().unwrap_or(std::slice::from_ref(&self.tree));
        let ((path, unit), weight) = (joint_path(targets, self.criterion), self.tree.nodes[0].weight);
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
}

/// The path of one tree, given as each target sees it, and the unit that its numbers are measured in.
pub fn joint_path(targets: &[Tree], criterion: Criterion) -> (Path, f64) {
    let ((gains, unit), weight) = (mean_gains(targets, criterion), targets[0].nodes[0].weight);
    (Path::new(&targets[0], &gains.iter().map(|gain| gain / weight).collect::<Vec<_>>()), unit)
}
