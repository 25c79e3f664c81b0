//! A lean node of a binary tree, in which forests and small subtrees are grown. Unlike a [`Node`] it seldom
//! allocates, and an inner node holds no figures, since those follow from its leaves.

use std::ops::Range;

use arrowwood_table::Value;
use smallvec::SmallVec;

use super::{Missing, Node, Outcome, Split, Test};

/// A node whose thresholds are a `T`: the values either side while it grows, and then a position in a list.
pub enum BinaryNode<T> {
    /// A node with no children.
    Leaf(Leaf),
    /// A node with two.
    Split(BinarySplit<T>),
}

/// The training rows of a leaf, for every target.
#[derive(Clone)]
pub enum Leaf {
    /// The weight of each class present, ascending. Each target's classes are numbered after the last's.
    Classes(SmallVec<[(u32, f64); 2]>),
    /// The weight, and then each target's mean and deviation.
    Numbers(SmallVec<[f64; 4]>),
}

/// A split in two.
pub struct BinarySplit<T> {
    /// An index into the features.
    pub feature: u32,
    /// Where rows with a value go.
    pub predicate: Predicate<T>,
    /// Where rows without one go.
    pub route: MissingRoute,
    /// The number of the first child, which the second follows.
    pub first_child: usize,
}

/// Which known values take the first child: a [`Test`] that is never multiway.
pub enum Predicate<T> {
    /// Values up to the threshold take the first child.
    AtMost(T),
    /// Every value takes the first child, leaving the second to missing rows.
    IsKnown,
    /// The ascending levels of each child. Other levels go as missing rows do.
    Subset([SmallVec<[u32; 4]>; 2]),
}

/// Where missing values go.
#[derive(Clone, Copy)]
pub struct MissingRoute {
    /// Whether they take the second child.
    pub goes_second: bool,
    /// Whether training rows went that way.
    pub is_learned: bool,
}

impl<T> Default for BinaryNode<T> {
    #[inline]
    fn default() -> Self {
        Self::Leaf(Leaf::Classes(SmallVec::new()))
    }
}

impl MissingRoute {
    /// To the `learned` side if there is one, or else to the heavier.
    #[inline]
    pub fn new(learned: Option<usize>, weights: &[f64]) -> Self {
        let goes_second = learned.map_or(weights[1] >= weights[0], |side| side == 1);
        Self { goes_second, is_learned: learned.is_some() }
    }
}

impl From<MissingRoute> for Missing {
    #[inline]
    fn from(MissingRoute { goes_second, is_learned }: MissingRoute) -> Self {
        if is_learned { Self::Learned(goes_second.into()) } else { Self::Heavier(goes_second.into()) }
    }
}

impl Leaf {
    /// The same rows, as each target's node sums them up. Each comes with the number of its first class.
    #[inline]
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

impl<T> BinarySplit<T> {
    /// The node, still to be summed up, given the value of a threshold.
    #[inline]
    pub fn into_node(self, value: impl FnOnce(T) -> Value) -> Node {
        let test = match self.predicate {
            Predicate::AtMost(threshold) => Test::Threshold(value(threshold)),
            Predicate::IsKnown => Test::IsKnown,
            Predicate::Subset(sides) => Test::Subset(sides.map(SmallVec::into_vec)),
        };
        let children = self.first_child..self.first_child + 2;
        let split = Split { feature: self.feature as usize, test, missing: self.route.into(), children };
        Node::of_split(split)
    }
}
