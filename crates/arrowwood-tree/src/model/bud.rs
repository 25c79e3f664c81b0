//! A node of a binary tree in a lean form, which seldom allocates and holds nothing that can be worked out.

use std::ops::Range;

use arrowwood_table::Value;
use smallvec::SmallVec;

use super::{Missing, Node, Outcome, Split, Test};

/// A node whose thresholds are a `T`.
pub(crate) enum Bud<T> {
    Leaf(Leaf),
    Fork(Fork<T>),
}

/// The training rows of a leaf, for every target.
#[derive(Clone)]
pub(crate) enum Leaf {
    /// The weight of each class present, ascending. Each target's classes are numbered after the last's.
    Classes(SmallVec<[(u32, f64); 2]>),
    /// The weight, and then each target's mean and deviation.
    Numbers(SmallVec<[f64; 4]>),
}

/// A split in two.
pub(crate) struct Fork<T> {
    pub feature: u32,
    pub question: Question<T>,
    pub route: Route,
    /// The number of the first child, which the second follows.
    pub first_child: usize,
}

/// As a [`Test`].
pub(crate) enum Question<T> {
    AtMost(T),
    IsKnown,
    Subset([SmallVec<[u32; 4]>; 2]),
}

/// Where missing values go.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub goes_second: bool,
    /// Whether training rows went that way.
    pub is_learned: bool,
}

impl<T> Default for Bud<T> {
    fn default() -> Self {
        Self::Leaf(Leaf::Classes(SmallVec::new()))
    }
}

impl Route {
    /// To the `learned` side if there is one, or else to the heavier.
    #[inline]
    pub fn new(learned: Option<usize>, weights: &[f64]) -> Self {
        let goes_second = learned.map_or(weights[1] >= weights[0], |side| side == 1);
        Self { goes_second, is_learned: learned.is_some() }
    }
}

impl From<Route> for Missing {
    fn from(Route { goes_second, is_learned }: Route) -> Self {
        if is_learned { Self::Learned(goes_second.into()) } else { Self::Heavier(goes_second.into()) }
    }
}

impl Leaf {
    /// The same rows, as each target's node sums them up. Each comes with the number of its first class.
    pub fn of(nodes: impl IntoIterator<Item = (u32, Node)>) -> Self {
        let (mut classes, mut numbers) = (SmallVec::new(), SmallVec::new());
        for (first, node) in nodes {
            match node.outcome {
                Outcome::Classes(weights) => {
                    classes.extend(weights.into_iter().map(|(class, weight)| (first + class, weight)));
                }
                Outcome::Numbers { mean, deviation } => {
                    numbers.extend(numbers.is_empty().then_some(node.weight));
                    numbers.extend([mean, deviation]);
                }
            }
        }
        if numbers.is_empty() { Self::Classes(classes) } else { Self::Numbers(numbers) }
    }

    /// The node for the target at a position, whose classes have these numbers.
    #[inline]
    pub fn to_node(&self, target: usize, classes: Range<u32>) -> Node {
        match self {
            Self::Classes(weights) => {
                let own = weights.iter().filter(|(class, _)| classes.contains(class));
                Node::of_classes(own.map(|&(class, weight)| (class - classes.start, weight)).collect())
            }
            Self::Numbers(figures) => {
                let (mean, deviation) = (figures[1 + 2 * target], figures[2 + 2 * target]);
                Node::leaf(figures[0], Outcome::Numbers { mean, deviation })
            }
        }
    }
}

impl<T> Fork<T> {
    /// The node, still to be summed up, given the value of a threshold.
    #[inline]
    pub fn into_node(self, value: impl FnOnce(T) -> Value) -> Node {
        let test = match self.question {
            Question::AtMost(threshold) => Test::Threshold(value(threshold)),
            Question::IsKnown => Test::IsKnown,
            Question::Subset(sides) => Test::Subset(sides.map(SmallVec::into_vec)),
        };
        let children = self.first_child..self.first_child + 2;
        let split = Split { feature: self.feature as usize, test, missing: self.route.into(), children };
        Node { split: Some(Box::new(split)), ..Node::default() }
    }
}
