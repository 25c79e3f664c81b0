//! A tree as a flat array of nodes: the form that is read, pruned and exported.

use std::ops::Range;

use arrowwood_table::Value;
use rayon::iter::Either;
use serde::{Deserialize, Serialize};

use crate::criterion::{Criterion, Impurity};
use crate::float::{bits, power_of_two};

/// Probabilities this close differ only by the rounding of their weights.
const TIED_PROBABILITIES: f64 = 1e-12;

/// Nodes in breadth-first order: the root is node 0, siblings are adjacent, and children follow their
/// parent. A plain loop therefore walks down the tree and a reversed one walks up, at any depth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub(crate) nodes: Vec<Node>,
}

/// The training rows that reached one place in the tree, and how they were divided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The rows' total weight, which is positive.
    pub weight: f64,
    /// Their targets.
    pub outcome: Outcome,
    /// `None` for a leaf.
    pub split: Option<Box<Split>>,
    /// Where the model shrinks its predictions: each class's probability, or the one number.
    pub(crate) estimate: Option<Box<[f64]>>,
}

/// A summary of a node's targets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Outcome {
    /// The index and weight of each class present, by ascending index.
    Classes(Vec<(u32, f64)>),
    /// A numeric target.
    Numbers {
        /// The weighted mean.
        mean: f64,
        /// The weighted standard deviation about it.
        deviation: f64,
    },
}

/// How a node divides its rows, by one feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Split {
    /// An index into the model's features.
    pub feature: usize,
    /// Where rows with a value go.
    pub test: Test,
    /// Where rows without one go.
    pub missing: Missing,
    /// The children's node numbers.
    pub children: Range<usize>,
}

/// How known values choose a child. Levels are ascending indices into the feature's levels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Test {
    /// Values up to the threshold take the first child and the rest the second. An ordinal feature's
    /// threshold is a position in its levels.
    Threshold(Value),
    /// Every value of an ordered feature takes the first child, leaving the second to missing rows.
    IsKnown,
    /// The levels of each of two children; the second may have none. Other levels go as missing rows do.
    Subset([Vec<u32>; 2]),
    /// The one level of each child, but for a last child that takes missing rows, if there is one.
    /// Other levels stop at this node.
    Multiway(Vec<u32>),
}

/// The route for a missing value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Missing {
    /// To the child at this position, where the node's missing training rows went.
    Learned(usize),
    /// To the child at this position, the heavier of two, as no training row here was missing.
    Heavier(usize),
    /// Nowhere: the row gets this node's own prediction.
    Stops,
    /// To every child: the row gets the mean of their predictions, weighted by their training weights.
    Shared,
}

impl Test {
    /// The number of levels that it lists.
    #[doc(hidden)]
    #[inline]
    pub fn listed_levels(&self) -> usize {
        match self {
            Self::Subset([first, second]) => first.len() + second.len(),
            Self::Multiway(levels) => levels.len(),
            Self::Threshold(_) | Self::IsKnown => 0,
        }
    }
}

impl Missing {
    /// The position of the one child that missing values take, if there is one.
    #[inline]
    pub fn child(self) -> Option<usize> {
        match self {
            Self::Learned(child) | Self::Heavier(child) => Some(child),
            Self::Stops | Self::Shared => None,
        }
    }
}

impl Tree {
    /// The nodes, root first.
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The number of leaves.
    pub fn leaves(&self) -> usize {
        self.nodes.iter().filter(|node| node.split.is_none()).count()
    }

    /// The depth of the deepest leaf; the root is at 0.
    pub fn depth(&self) -> usize {
        self.depths().last().copied().unwrap_or(0)
    }

    /// The depth of every node.
    pub fn depths(&self) -> Vec<usize> {
        let mut depths = vec![0; self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            let below = depths[id] + 1;
            depths[node.children()].fill(below);
        }
        depths
    }

    /// A power of two near the deviation of a numeric target, or else 1.
    #[doc(hidden)]
    #[inline]
    pub fn unit(&self) -> f64 {
        match self.nodes[0].outcome {
            Outcome::Numbers { deviation, .. } => power_of_two(bits(deviation)),
            Outcome::Classes(_) => 1.0,
        }
    }

    /// The fall in cost at each node, with a numeric target measured in [`Self::unit`].
    #[doc(hidden)]
    pub fn gains(&self, criterion: Criterion) -> Vec<f64> {
        let unit = self.unit();
        self.falls(&self.nodes.iter().map(|node| node.cost_in(criterion, unit)).collect::<Vec<_>>())
    }

    /// For each split, its node's figure less the sum of its children's; 0 for a leaf.
    #[doc(hidden)]
    pub fn falls(&self, figures: &[f64]) -> Vec<f64> {
        let fall = |(node, own): (&Node, &f64)| match &node.split {
            Some(split) => own - figures[split.children.clone()].iter().sum::<f64>(),
            None => 0.0,
        };
        self.nodes.iter().zip(figures).map(fall).collect()
    }

    /// The nodes, to be changed in ways that keep the order of the tree.
    #[doc(hidden)]
    pub fn nodes_mut(&mut self) -> &mut [Node] {
        &mut self.nodes
    }

    /// Gives up the nodes, root first.
    #[doc(hidden)]
    pub fn into_nodes(self) -> Vec<Node> {
        self.nodes
    }

    /// The splits, in node order.
    #[doc(hidden)]
    pub fn splits_mut(&mut self) -> impl Iterator<Item = &mut Split> {
        self.nodes.iter_mut().filter_map(|node| node.split.as_deref_mut())
    }

    /// Keeps those of `features` that some split tests, and makes the splits refer to them by position.
    #[doc(hidden)]
    pub fn renumber_features<T>(&mut self, features: impl ExactSizeIterator<Item = T>) -> Vec<T> {
        let mut is_used = vec![false; features.len()];
        self.splits_mut().for_each(|split| is_used[split.feature] = true);
        let positions = super::positions(&is_used);
        self.splits_mut().for_each(|split| split.feature = positions[split.feature] as usize);
        features.zip(is_used).filter_map(|(feature, is_used)| is_used.then_some(feature)).collect()
    }

    /// Numbers breadth first the nodes that can be reached from the first, and drops the rest.
    #[doc(hidden)]
    pub fn renumbered(nodes: Vec<Node>) -> Self {
        let mut ordered = Vec::with_capacity(nodes.len());
        let mut unplaced: Vec<Option<Node>> = nodes.into_iter().map(Some).collect();
        ordered.extend(unplaced[0].take());
        let mut next = 0;
        while next < ordered.len() {
            let first = ordered.len();
            if let Some(split) = &mut ordered[next].split {
                let renumbered = first..first + split.children.len();
                let children = std::mem::replace(&mut split.children, renumbered);
                ordered.extend(unplaced[children].iter_mut().filter_map(Option::take));
            }
            next += 1;
        }
        Self { nodes: ordered }
    }

    /// The tree with only the splits, given by node number, that `is_kept`, and none below a dropped one.
    #[doc(hidden)]
    pub fn keeping(mut self, is_kept: impl Fn(usize) -> bool) -> Self {
        self.nodes
            .iter_mut()
            .enumerate()
            .filter(|&(id, _)| !is_kept(id))
            .for_each(|(_, node)| node.split = None);
        Self::renumbered(self.nodes)
    }

    /// Works out every inner node's weight and outcome from its children's.
    #[doc(hidden)]
    pub fn sum_up_branches(&mut self) {
        for id in (0..self.nodes.len()).rev() {
            let children = &self.nodes[self.nodes[id].children()];
            if !children.is_empty() {
                let Node { weight, outcome, .. } = Node::merged(children.iter());
                (self.nodes[id].weight, self.nodes[id].outcome) = (weight, outcome);
            }
        }
    }
}

impl Default for Node {
    /// A leaf with no rows.
    #[inline]
    fn default() -> Self {
        Self::of_classes(Vec::new())
    }
}

impl Node {
    /// A leaf with these class weights, by ascending class.
    #[inline]
    #[doc(hidden)]
    pub fn of_classes(weights: Vec<(u32, f64)>) -> Self {
        Self::leaf(weights.iter().fold(0.0, |total, &(_, weight)| total + weight), Outcome::Classes(weights))
    }

    /// As [`Self::of_classes`], but a class may come in any place, and more than once.
    #[doc(hidden)]
    #[inline]
    pub fn of_unsorted_classes(mut weights: Vec<(u32, f64)>) -> Self {
        weights.sort_by_key(|&(class, _)| class);
        weights.dedup_by(|next, kept| {
            kept.1 += if next.0 == kept.0 { next.1 } else { 0.0 };
            next.0 == kept.0
        });
        weights.shrink_to_fit();
        Self::of_classes(weights)
    }

    /// An inner node whose weight and outcome are left to [`Tree::sum_up_branches`].
    #[inline]
    #[doc(hidden)]
    pub fn of_split(split: Split) -> Self {
        Self { split: Some(Box::new(split)), ..Self::default() }
    }

    /// A node with no split.
    #[inline]
    #[doc(hidden)]
    pub fn leaf(weight: f64, outcome: Outcome) -> Self {
        Self { weight, outcome, split: None, estimate: None }
    }

    /// A leaf with the rows of all of `parts`.
    #[doc(hidden)]
    pub fn merged<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let numbers = parts.clone().filter_map(|part| match part.outcome {
            Outcome::Numbers { mean, deviation } => Some((part.weight, mean, deviation)),
            Outcome::Classes(_) => None,
        });
        if numbers.clone().next().is_none() {
            return Self::of_unsorted_classes(parts.flat_map(Self::class_weights).copied().collect());
        }
        // Everything is taken relative to the largest figure, so that no product overflows.
        let largest =
            numbers.clone().fold(0.0, |largest, (_, mean, deviation)| mean.abs().max(deviation).max(largest));
        let unit = power_of_two(bits(largest));
        let weight: f64 = parts.map(|part| part.weight).sum();
        let mean = numbers.clone().map(|(weight, mean, _)| weight * (mean / unit)).sum::<f64>() / weight;
        let squares = numbers.map(|(part, own, deviation)| {
            part / weight * ((own / unit - mean).powi(2) + (deviation / unit).powi(2))
        });
        let outcome = Outcome::Numbers { mean: mean * unit, deviation: squares.sum::<f64>().sqrt() * unit };
        Self::leaf(weight, outcome)
    }

    /// The children's node numbers; none for a leaf.
    #[inline]
    pub fn children(&self) -> Range<usize> {
        self.split.as_ref().map_or(0..0, |split| split.children.clone())
    }

    /// The index and training weight of each class present; none for regression.
    #[inline]
    pub fn class_weights(&self) -> &[(u32, f64)] {
        match &self.outcome {
            Outcome::Classes(weights) => weights,
            Outcome::Numbers { .. } => &[],
        }
    }

    /// The predicted probability of each class that has any, by ascending class index.
    pub fn probabilities(&self) -> impl Iterator<Item = (u32, f64)> + '_ {
        match (&self.estimate, &self.outcome) {
            (Some(shares), Outcome::Classes(_)) => {
                Either::Left((0..).zip(shares.iter().copied()).filter(|&(_, share)| share > 0.0))
            }
            _ => Either::Right(
                self.class_weights().iter().map(|&(class, weight)| (class, weight / self.weight)),
            ),
        }
    }

    /// The index of the predicted class, the earliest of any tied; `None` for regression.
    pub fn class(&self) -> Option<u32> {
        likeliest(self.probabilities())
    }

    /// The predicted number; `None` for classification.
    #[inline]
    pub fn value(&self) -> Option<f64> {
        match self.outcome {
            Outcome::Classes(_) => None,
            Outcome::Numbers { mean, .. } => {
                Some(self.estimate.as_ref().map_or(mean, |estimate| estimate[0]))
            }
        }
    }

    /// Weight times impurity: Gini, entropy in bits, or variance.
    pub fn cost(&self, criterion: Criterion) -> f64 {
        self.cost_in(criterion, 1.0)
    }

    /// The cost with a numeric target measured in `unit`, which keeps its square in range.
    #[doc(hidden)]
    #[inline]
    pub fn cost_in(&self, criterion: Criterion, unit: f64) -> f64 {
        match &self.outcome {
            Outcome::Numbers { deviation, .. } => self.weight * (deviation / unit).powi(2),
            Outcome::Classes(weights) => {
                Impurity::of(criterion).cost(weights.iter().map(|&(_, weight)| weight))
            }
        }
    }

    /// The weight outside the heaviest class.
    #[doc(hidden)]
    #[inline]
    pub fn errors(&self) -> f64 {
        self.weight - self.class_weights().iter().fold(0.0, |heaviest, &(_, weight)| weight.max(heaviest))
    }
}

/// The class of greatest probability, the earliest of any tied.
pub fn likeliest(probabilities: impl Iterator<Item = (u32, f64)>) -> Option<u32> {
    probabilities
        .reduce(|best, next| if next.1 > best.1 + TIED_PROBABILITIES { next } else { best })
        .map(|best| best.0)
}
