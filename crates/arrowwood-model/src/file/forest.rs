//! A forest as its file holds it. As JSON it would take longer to save than to grow, so each tree is one
//! string: arrays of variable-length integers, in Base64.

use std::borrow::Cow;

use arrowwood_table::{Kind, Value, array_of};
use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::model::{Flaw, ascends, parse_values, require};
use super::scalar::Scalar;
use super::tree::{WEIGHT_TOLERANCE, are_disjoint};
use crate::model::{
    BinaryNode, Feature, Forest, Leaf, MissingRoute, PackedTree, Predicate, Target, class_ranges,
    threshold_type,
};

const SHORT: Flaw = "a tree's arrays end early";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredForest<'a> {
    commonest: Vec<u32>,
    /// Version 1 has neither of these.
    means: Option<Vec<Vec<f64>>>,
    #[serde(default)]
    shrinkage: f64,
    thresholds: Vec<Vec<Scalar>>,
    #[serde(borrow)]
    trees: Vec<Text<'a>>,
}

/// A string that stays in the file's bytes.
#[derive(Serialize, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// One tree's nodes, in breadth-first order. Each takes what it needs from the front of every array.
#[derive(Default, Serialize, Deserialize)]
struct Arrays {
    numbers: Vec<u32>,
    /// The weights, unless all are whole and so among the numbers; and means and deviations.
    reals: Vec<f64>,
    has_whole_weights: bool,
}

/// The low bits of the number that starts a split. The rest are its feature plus 1, since 0 starts a leaf.
mod flag {
    pub const MISSING_SECOND: u32 = 1;
    pub const LEARNED: u32 = 2;
    pub const BITS: u32 = 2;
}

impl StoredForest<'_> {
    pub(super) fn new(forest: &Forest, features: &[Feature]) -> Self {
        let thresholds = forest.thresholds.par_iter().zip(features).map(|(thresholds, feature)| {
            let values = (0..thresholds.len()).filter_map(|at| Value::at(thresholds, at));
            values.map(|value| Scalar::new(value, threshold_type(feature))).collect()
        });
        let trees = forest.trees.par_iter().map(|tree| {
            let bytes = postcard::to_stdvec(&Arrays::new(tree)).expect("plain data can be written to memory");
            Text(BASE64_STANDARD.encode(bytes).into())
        });
        Self {
            commonest: forest.commonest.clone(),
            means: Some(forest.means.clone()),
            shrinkage: forest.shrinkage,
            thresholds: thresholds.collect(),
            trees: trees.collect(),
        }
    }

    /// A little more than the length of its JSON.
    pub(super) fn likely_size(&self) -> usize {
        let thresholds: usize = self.thresholds.iter().map(Vec::len).sum();
        24 * thresholds + self.trees.iter().map(|tree| tree.0.len() + 3).sum::<usize>()
    }

    pub(super) fn into_forest(self, targets: Vec<Target>, features: &[Feature]) -> Result<Forest, Flaw> {
        require(!self.trees.is_empty(), "a forest has no trees")?;
        require(self.thresholds.len() == features.len(), "thresholds don't match the features")?;
        let is_class = |(&class, target): (&u32, &Target)| (class as usize) < target.classes.len().max(1);
        let fits = self.commonest.len() == targets.len() && self.commonest.iter().zip(&targets).all(is_class);
        require(fits, "a commonest class is absent")?;
        let thresholds = self.thresholds.into_par_iter().zip(features).map(|(scalars, feature)| {
            const FLAW: Flaw = "a threshold is not a value of its feature";
            let values = parse_values(scalars, threshold_type(feature))?;
            require(ascends(&values), "a feature's thresholds are out of order")?;
            let is_level = |value: &Value| value.to_f64().is_some_and(|at| at < feature.level_count() as f64);
            require(feature.kind != Kind::Ordinal || values.iter().all(is_level), FLAW)?;
            array_of(&values, threshold_type(feature)).map_err(|_| FLAW)
        });
        // Errors are picked in order, so that threads can't change the message.
        let thresholds: Vec<_> = thresholds.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
        require((0.0..1.0).contains(&self.shrinkage), "the shrinkage is not a share")?;
        let forest = Forest {
            targets,
            commonest: self.commonest,
            means: Vec::new(),
            shrinkage: self.shrinkage,
            thresholds,
            trees: Vec::new(),
        };
        let trees = self.trees.into_par_iter().map(|Text(text)| {
            const FLAW: Flaw = "a tree is malformed";
            let bytes = BASE64_STANDARD.decode(&*text).map_err(|_| FLAW)?;
            let arrays: Arrays = postcard::from_bytes(&bytes).map_err(|_| FLAW)?;
            Reader::new(&arrays, &forest, features).tree()
        });
        let forest =
            Forest { trees: trees.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?, ..forest };
        let of_first_tree = || {
            forest
                .unpack_all(&forest.trees[0])
                .iter()
                .zip(&forest.targets)
                .map(|(tree, target)| tree.means(target))
                .collect()
        };
        let means: Vec<Vec<f64>> = self.means.unwrap_or_else(of_first_tree);
        let suit = |(means, target): (&Vec<f64>, &Target)| match target.classes.len() {
            0 => means.len() == 1,
            classes => {
                means.len() == classes
                    && means.iter().all(|&share| share >= 0.0)
                    && (means.iter().sum::<f64>() - 1.0).abs() <= WEIGHT_TOLERANCE
            }
        };
        require(
            means.len() == forest.targets.len() && means.iter().zip(&forest.targets).all(suit),
            "means don't match the targets",
        )?;
        Ok(Forest { means, ..forest })
    }
}

impl Arrays {
    fn new(tree: &PackedTree) -> Self {
        Self::with_weights(tree, true).or_else(|| Self::with_weights(tree, false)).unwrap_or_default()
    }

    /// Fails if it is wrong about the weights.
    fn with_weights(tree: &PackedTree, has_whole_weights: bool) -> Option<Self> {
        let mut arrays =
            Self { numbers: Vec::with_capacity(3 * tree.len()), reals: Vec::new(), has_whole_weights };
        for binary_node in tree.binary_nodes() {
            match binary_node {
                BinaryNode::Leaf(leaf) => arrays.push_leaf(&leaf)?,
                BinaryNode::Split(split) => {
                    let MissingRoute { goes_second, is_learned } = split.route;
                    let flags =
                        u32::from(goes_second) * flag::MISSING_SECOND + u32::from(is_learned) * flag::LEARNED;
                    arrays.numbers.push((split.feature + 1) << flag::BITS | flags);
                    arrays.push_predicate(&split.predicate);
                }
            }
        }
        Some(arrays)
    }

    fn push_predicate(&mut self, predicate: &Predicate<u32>) {
        match predicate {
            Predicate::IsKnown => self.numbers.push(0),
            Predicate::AtMost(threshold) => self.numbers.push(threshold + 1),
            Predicate::Subset(sides) => {
                for side in sides {
                    self.numbers.push(side.len() as u32);
                    let mut next = 0;
                    self.numbers
                        .extend(side.iter().map(|&level| level - std::mem::replace(&mut next, level + 1)));
                }
            }
        }
    }

    fn push_leaf(&mut self, leaf: &Leaf) -> Option<()> {
        self.numbers.push(0);
        match leaf {
            Leaf::Classes(weights) => {
                self.numbers.push(weights.len() as u32);
                weights.iter().try_for_each(|&(class, weight)| {
                    self.numbers.push(class);
                    self.push_weight(weight)
                })
            }
            Leaf::Numbers(figures) => {
                self.push_weight(figures[0])?;
                // Most leaves of a fully grown tree have one value.
                let varies = figures[1..].chunks(2).any(|pair| pair[1] != 0.0);
                self.numbers.push(varies.into());
                self.reals.extend(figures[1..].iter().step_by(if varies { 1 } else { 2 }));
                Some(())
            }
        }
    }

    fn push_weight(&mut self, weight: f64) -> Option<()> {
        match self.has_whole_weights {
            true => self.numbers.push(Some(weight as u32).filter(|&whole| f64::from(whole) == weight)?),
            false => self.reals.push(weight),
        }
        Some(())
    }
}

/// Reads a tree, and checks everything that the rest of the code assumes of it. No count is trusted
/// further than the arrays bear it out.
struct Reader<'a> {
    numbers: &'a [u32],
    reals: &'a [f64],
    has_whole_weights: bool,
    forest: &'a Forest,
    features: &'a [Feature],
    /// Where each target's classes end.
    class_ends: Vec<u32>,
}

impl<'a> Reader<'a> {
    fn new(arrays: &'a Arrays, forest: &'a Forest, features: &'a [Feature]) -> Self {
        let Arrays { numbers, reals, has_whole_weights } = arrays;
        let class_ends = class_ranges(&forest.targets).iter().map(|range| range.end).collect();
        Self { numbers, reals, has_whole_weights: *has_whole_weights, forest, features, class_ends }
    }

    fn tree(mut self) -> Result<PackedTree, Flaw> {
        // A split and a leaf take at least five numbers between them.
        let mut tree = PackedTree::with_capacity(self.numbers.len() / 5);
        while !tree.is_complete() {
            let head = self.number()?;
            let Some(position) = (head >> flag::BITS).checked_sub(1) else {
                tree.push_leaf(&if self.forest.targets[0].is_classes() {
                    self.classes()
                } else {
                    self.figures()
                }?);
                continue;
            };
            let feature = self.features.get(position as usize).ok_or("a split's feature is absent")?;
            let route = MissingRoute {
                goes_second: head & flag::MISSING_SECOND != 0,
                is_learned: head & flag::LEARNED != 0,
            };
            let (predicate, has_second) = if feature.kind == Kind::Categorical {
                let sides = [self.levels(feature)?, self.levels(feature)?];
                require(are_disjoint(&sides[0], &sides[1]), "a level takes two branches")?;
                let has_second = !sides[1].is_empty();
                (Predicate::Subset(sides), has_second)
            } else if let Some(threshold) = self.number()?.checked_sub(1) {
                let thresholds = self.forest.thresholds[position as usize].len();
                require((threshold as usize) < thresholds, "a split's threshold is absent")?;
                (Predicate::AtMost(threshold), true)
            } else {
                (Predicate::IsKnown, false)
            };
            require(has_second || route.goes_second, "a split's children don't suit its test")?;
            tree.push_split(position, &predicate, route, feature.level_count());
        }
        require(self.numbers.is_empty() && self.reals.is_empty(), "a node has no parent")?;
        Ok(tree)
    }

    fn levels(&mut self, feature: &Feature) -> Result<SmallVec<[u32; 4]>, Flaw> {
        let count = self.number()? as usize;
        let mut next = 0;
        let level = |&gap: &u32| {
            next += u64::from(gap) + 1;
            require(next <= feature.level_count() as u64, "a split's level is absent")
                .map(|()| (next - 1) as u32)
        };
        self.numbers.split_off(..count).ok_or(SHORT)?.iter().map(level).collect()
    }

    #[inline]
    fn classes(&mut self) -> Result<Leaf, Flaw> {
        let mut weights = SmallVec::<[(u32, f64); 2]>::new();
        for _ in 0..self.number()? {
            weights.push((self.number()?, self.weight()?));
        }
        require(weights.is_sorted_by(|a, b| a.0 < b.0), "a node's classes are out of order")?;
        let (mut rest, mut first) = (weights.as_slice(), None);
        for &end in &self.class_ends {
            let own =
                rest.split_off(..rest.iter().take_while(|entry| entry.0 < end).count()).unwrap_or_default();
            let total: f64 = own.iter().map(|entry| entry.1).sum();
            let ratio = total / *first.get_or_insert(total);
            require((ratio - 1.0).abs() <= WEIGHT_TOLERANCE, "a node's classes don't add up to its weight")?;
        }
        require(rest.is_empty(), "a class is absent").map(|()| Leaf::Classes(weights))
    }

    #[inline]
    fn figures(&mut self) -> Result<Leaf, Flaw> {
        let mut figures = SmallVec::new();
        figures.push(self.weight()?);
        let varies = self.number()? != 0;
        for _ in &self.forest.targets {
            let (mean, deviation) = (self.real()?, if varies { self.real()? } else { 0.0 });
            require(deviation >= 0.0, "a deviation is negative")?;
            figures.push(mean);
            figures.push(deviation);
        }
        Ok(Leaf::Numbers(figures))
    }

    #[inline]
    fn weight(&mut self) -> Result<f64, Flaw> {
        let weight = if self.has_whole_weights { self.number()?.into() } else { self.real()? };
        require(weight > 0.0, "a node has no weight").map(|()| weight)
    }

    #[inline]
    fn number(&mut self) -> Result<u32, Flaw> {
        self.numbers.split_off_first().copied().ok_or(SHORT)
    }

    #[inline]
    fn real(&mut self) -> Result<f64, Flaw> {
        let real = *self.reals.split_off_first().ok_or(SHORT)?;
        require(real.is_finite(), "a figure is not finite").map(|()| real)
    }
}
