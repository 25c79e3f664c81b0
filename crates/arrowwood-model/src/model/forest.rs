//! Models of several trees, or of several targets.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrowwood_table::Value;
use rayon::prelude::*;

use super::binary_node::BinaryNode;
use super::packed::PackedTree;
use super::{Model, Target, Tree};
use crate::criterion::Criterion;

/// Binary trees that share their features and targets. The targets are all classes or all numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Forest {
    /// The columns that are predicted.
    pub targets: Vec<Target>,
    /// Each target's heaviest class among the training rows, or 0 if it is a number.
    pub commonest: Vec<u32>,
    /// Each target's class shares, with any class weights, or its one mean, among the training rows.
    pub means: Vec<Vec<f64>>,
    /// The share of each prediction that is those means, the rest being the trees'.
    pub shrinkage: f64,
    /// Each feature's thresholds, ascending.
    pub thresholds: Vec<ArrayRef>,
    /// The trees, whose predictions are averaged.
    pub trees: Vec<PackedTree>,
}

/// How large a model is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelSize {
    /// The nodes of all its trees, leaves included.
    pub nodes: usize,
    /// The leaves of all its trees.
    pub leaves: usize,
    /// The depth of the deepest leaf; a root is at 0.
    pub depth: usize,
}

/// The numbers that each target's classes have in a leaf.
pub fn class_ranges(targets: &[Target]) -> Vec<Range<u32>> {
    let range = |end: &mut u32, target: &Target| {
        Some(std::mem::replace(end, *end + target.classes.len() as u32)..*end)
    };
    targets.iter().scan(0, range).collect()
}

impl Forest {
    /// One tree, with what its nodes hold of one target.
    pub fn unpack(&self, tree: &PackedTree, target: usize) -> Tree {
        let classes = &class_ranges(&self.targets)[target];
        let node = |binary_node| match binary_node {
            BinaryNode::Leaf(leaf) => leaf.to_node(target, classes.clone()),
            BinaryNode::Split(split) => {
                let thresholds = &self.thresholds[split.feature as usize];
                split
                    .into_node(|at: u32| Value::at(thresholds, at as usize).expect("thresholds are in range"))
            }
        };
        let mut tree = Tree { nodes: tree.binary_nodes().map(node).collect() };
        tree.sum_up_branches();
        tree
    }

    /// One tree, as each target sees it.
    pub fn unpack_all(&self, tree: &PackedTree) -> Vec<Tree> {
        (0..self.targets.len()).map(|target| self.unpack(tree, target)).collect()
    }

    /// Keeps those of `features` that some split tests, and makes the splits refer to them by position.
    pub fn renumber_features<T>(&mut self, features: impl Iterator<Item = T>) -> Vec<T> {
        let mut is_used = vec![false; self.thresholds.len()];
        for tree in &mut self.trees {
            if is_used.contains(&false) {
                tree.references().for_each(|(feature, _)| is_used[*feature as usize] = true);
            }
        }
        if is_used.contains(&false) {
            let positions = super::positions(&is_used);
            self.trees.par_iter_mut().for_each(|tree| {
                tree.references().for_each(|(feature, _)| *feature = positions[*feature as usize])
            });
        }
        let used = features
            .zip(self.thresholds.drain(..))
            .zip(is_used)
            .filter_map(|(feature, is_used)| is_used.then_some(feature));
        let (features, thresholds) = used.unzip();
        self.thresholds = thresholds;
        features
    }

    /// The mean over the trees of each feature's share of the impurity that they remove.
    pub fn importances(&self, criterion: Criterion) -> Vec<f64> {
        let of_tree = |tree| {
            let trees = self.unpack_all(tree);
            trees[0].importances(&mean_gains(&trees, criterion).0, self.thresholds.len())
        };
        let each: Vec<_> = self.trees.par_iter().map(of_tree).collect();
        super::shares(
            (0..self.thresholds.len())
                .map(|feature| each.iter().map(|shares| shares[feature]).sum())
                .collect(),
        )
    }
}

/// The fall in cost at each node, averaged over one tree's targets, and the unit that numbers are measured in.
#[doc(hidden)]
pub fn mean_gains(targets: &[Tree], criterion: Criterion) -> (Vec<f64>, f64) {
    let unit = targets.iter().map(Tree::unit).fold(0.0, f64::max);
    let cost = |id: usize| targets.iter().map(|tree| tree.nodes[id].cost_in(criterion, unit)).sum::<f64>();
    let costs: Vec<_> = (0..targets[0].nodes.len()).map(|id| cost(id) / targets.len() as f64).collect();
    (targets[0].falls(&costs), unit)
}

impl Model {
    /// The number of trees.
    pub fn trees(&self) -> usize {
        self.forest.as_ref().map_or(1, |forest| forest.trees.len())
    }

    /// The columns that the model predicts, which are all classes or all numbers.
    pub fn targets(&self) -> &[Target] {
        self.forest.as_ref().map_or(std::slice::from_ref(&self.target), |forest| &forest.targets)
    }

    /// Whether it is one tree for one target, so that [`Self::tree`] and [`Self::target`] are all of it.
    pub fn is_plain(&self) -> bool {
        self.forest.is_none()
    }

    /// The plain model made of the tree and the target at these positions, if there are such.
    pub fn member(&self, tree: usize, target: usize) -> Option<Self> {
        let Some(forest) = &self.forest else { return (tree == 0 && target == 0).then(|| self.clone()) };
        let (own, packed) = (forest.targets.get(target)?.clone(), forest.trees.get(tree)?);
        let mut tree = forest.unpack(packed, target);
        let features = tree.renumber_features(self.features.iter().cloned());
        Some(Self { target: own, features, tree, tuning: None, importances: None, forest: None, ..*self })
    }

    /// The size of all the trees together.
    pub fn size(&self) -> ModelSize {
        let Some(forest) = &self.forest else {
            return ModelSize {
                nodes: self.tree.nodes.len(),
                leaves: self.tree.leaves(),
                depth: self.tree.depth(),
            };
        };
        let nodes = forest.trees.iter().map(PackedTree::len).sum::<usize>();
        let depth = forest.trees.par_iter().map(PackedTree::depth).max().unwrap_or(0);
        ModelSize { nodes, leaves: (nodes + forest.trees.len()) / 2, depth }
    }

    /// The nodes of all its trees, which unlike [`Self::size`] takes no look at them.
    pub fn node_count(&self) -> usize {
        self.forest
            .as_ref()
            .map_or(self.tree.nodes.len(), |forest| forest.trees.iter().map(PackedTree::len).sum())
    }

    /// The class of the target at a position that was heaviest in training, before any class weights.
    pub fn commonest_class(&self, target: usize) -> usize {
        if let Some(forest) = &self.forest {
            return forest.commonest.get(target).map_or(0, |&class| class as usize);
        }
        let unweighted = self.tree.nodes[0].class_weights().iter().map(|&(class, weight)| {
            (class as usize, weight / self.target.class_weights.get(class as usize).copied().unwrap_or(1.0))
        });
        unweighted
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
            .map_or(0, |(class, _)| class)
    }

    /// The greatest [unit](Self::unit) of any target.
    #[doc(hidden)]
    pub fn largest_unit(&self) -> f64 {
        (0..self.targets().len()).map(|target| self.unit(target)).fold(0.0, f64::max)
    }

    /// A power of two near the deviation of the target at a position, if it is a number, or else 1.
    pub fn unit(&self, target: usize) -> f64 {
        match &self.forest {
            Some(forest) if (1..forest.targets.len()).contains(&target) => {
                forest.unpack(&forest.trees[0], target).unit()
            }
            _ => self.tree.unit(),
        }
    }
}
