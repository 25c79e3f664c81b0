//! A tree as its file holds it: parallel arrays in node order, so nothing nests with depth.

use arrowwood_table::{Kind, Value};
use serde::{Deserialize, Serialize};

use super::gaps::Gaps;
use super::model::{Flaw, only, require};
use super::scalar::{Number, Scalar};
use crate::model::{Feature, Missing, Node, Outcome, Split, Target, Test, Tree, threshold_type};

/// How far, as a share, rounding may take a node's class weights from its weight.
pub(super) const WEIGHT_TOLERANCE: f64 = 1e-6;
const UNEVEN: Flaw = "a tree's arrays differ in length";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredTree {
    // One entry for each node. Nodes are in breadth-first order, so counting children locates them.
    children: Vec<usize>,
    weights: Vec<Number>,
    // One entry for each target.
    outcomes: Vec<StoredOutcomes>,
    // One entry for each node that has children.
    features: Vec<usize>,
    tests: Vec<StoredTest>,
    missing: Vec<StoredMissing>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum StoredOutcomes {
    /// Each node takes the next `present` entries of the other two.
    Classes {
        present: Vec<usize>,
        indices: Vec<u32>,
        weights: Vec<Number>,
    },
    Numbers {
        means: Vec<Number>,
        deviations: Vec<Number>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredTest {
    AtMost(Scalar),
    IsKnown,
    Subset([Gaps; 2]),
    Multiway(Gaps),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredMissing {
    Learned(usize),
    Heavier(usize),
    Stops,
    Shared,
}

impl StoredTree {
    pub(super) fn new(tree: &Tree, features: &[Feature]) -> Self {
        let splits: Vec<_> = tree.nodes.iter().filter_map(|node| node.split.as_ref()).collect();
        Self {
            children: tree.nodes.iter().map(|node| node.children().len()).collect(),
            weights: tree.nodes.iter().map(|node| Number(node.weight)).collect(),
            outcomes: vec![StoredOutcomes::new(&tree.nodes)],
            features: splits.iter().map(|split| split.feature).collect(),
            tests: splits
                .iter()
                .map(|split| StoredTest::new(&split.test, &features[split.feature]))
                .collect(),
            missing: splits.iter().map(|split| split.missing.into()).collect(),
        }
    }

    pub(super) fn into_tree(self, target: &Target, features: &[Feature]) -> Result<Tree, Flaw> {
        let outcomes = only(self.outcomes)?.into_outcomes(target)?;
        let count = self.children.len();
        let splits = self.children.iter().filter(|&&children| children > 0).count();
        require([self.weights.len(), outcomes.len()] == [count; 2], UNEVEN)?;
        require([self.features.len(), self.tests.len(), self.missing.len()] == [splits; 3], UNEVEN)?;

        let mut splits = self.features.into_iter().zip(self.tests).zip(self.missing);
        let mut nodes = Vec::with_capacity(count);
        let mut placed = 1;
        for ((children, Number(weight)), outcome) in self.children.into_iter().zip(self.weights).zip(outcomes)
        {
            require(nodes.len() < placed, "a node has no parent")?;
            require(children <= count - placed, "a node's children are absent")?;
            let mut node = Node::leaf(weight, outcome);
            check_weights(&node)?;
            if children > 0 {
                let ((feature, test), missing) = splits.next().ok_or(UNEVEN)?;
                let test = test.into_test(features.get(feature).ok_or("a split's feature is absent")?)?;
                let split =
                    Split { feature, test, missing: missing.into(), children: placed..placed + children };
                check_branches(&split)?;
                require(
                    target.is_classes() || split.missing != Missing::Shared,
                    "a regression split shares missing rows",
                )?;
                node.split = Some(Box::new(split));
                placed += children;
            }
            nodes.push(node);
        }
        require(count > 0, "a tree has no nodes")?;
        Ok(Tree { nodes })
    }
}

fn check_weights(node: &Node) -> Result<(), Flaw> {
    require(node.weight > 0.0, "a node has no weight")?;
    let Outcome::Classes(classes) = &node.outcome else { return Ok(()) };
    let shares: f64 = classes.iter().map(|&(_, weight)| weight / node.weight).sum();
    require((shares - 1.0).abs() <= WEIGHT_TOLERANCE, "a node's classes don't add up to its weight")
}

fn check_branches(split: &Split) -> Result<(), Flaw> {
    let (children, missing) = (split.children.len(), split.missing.child());
    let is_shared = split.missing == Missing::Shared;
    let fits = match &split.test {
        Test::Threshold(_) | Test::Subset(_) => {
            children == 2 && (is_shared || matches!(missing, Some(0 | 1)))
        }
        Test::IsKnown => children == 2 && missing == Some(1),
        Test::Multiway(levels) if missing.is_none() => children == levels.len(),
        Test::Multiway(levels) => children == levels.len() + 1 && missing == Some(levels.len()),
    };
    require(fits && children >= 2, "a split's children don't suit its test")
}

impl StoredOutcomes {
    fn new(nodes: &[Node]) -> Self {
        if let Outcome::Classes(_) = nodes[0].outcome {
            let present = nodes.iter().map(|node| node.class_weights().len()).collect();
            let entries = nodes.iter().flat_map(Node::class_weights);
            let (indices, weights) = entries.map(|&(class, weight)| (class, Number(weight))).unzip();
            return Self::Classes { present, indices, weights };
        }
        let moments = nodes.iter().filter_map(|node| match node.outcome {
            Outcome::Numbers { mean, deviation } => Some((Number(mean), Number(deviation))),
            Outcome::Classes(_) => None,
        });
        let (means, deviations) = moments.unzip();
        Self::Numbers { means, deviations }
    }

    fn into_outcomes(self, target: &Target) -> Result<Vec<Outcome>, Flaw> {
        match self {
            Self::Classes { present, indices, weights } if target.is_classes() => {
                let total = present.iter().fold(0_usize, |total, &count| total.saturating_add(count));
                require([indices.len(), weights.len()] == [total; 2], UNEVEN)?;
                require(
                    indices.iter().all(|&class| (class as usize) < target.classes.len()),
                    "a class is absent",
                )?;
                require(weights.iter().all(|weight| weight.0 >= 0.0), "a class has a negative weight")?;
                let mut entries = indices.into_iter().zip(weights.into_iter().map(|weight| weight.0));
                let outcome = |count| {
                    let classes: Vec<_> = entries.by_ref().take(count).collect();
                    require(classes.is_sorted_by(|a, b| a.0 < b.0), "a node's classes are out of order")?;
                    Ok(Outcome::Classes(classes))
                };
                present.into_iter().map(outcome).collect()
            }
            Self::Numbers { means, deviations } if !target.is_classes() => {
                require(means.len() == deviations.len(), UNEVEN)?;
                require(deviations.iter().all(|deviation| deviation.0 >= 0.0), "a deviation is negative")?;
                let outcome = |(Number(mean), Number(deviation))| Outcome::Numbers { mean, deviation };
                Ok(means.into_iter().zip(deviations).map(outcome).collect())
            }
            _ => Err("the nodes' outcomes don't suit the target"),
        }
    }
}

impl StoredTest {
    fn new(test: &Test, feature: &Feature) -> Self {
        match test {
            Test::Threshold(value) => Self::AtMost(Scalar::new(value.clone(), threshold_type(feature))),
            Test::IsKnown => Self::IsKnown,
            Test::Subset(sides) => Self::Subset(sides.each_ref().map(|levels| Gaps::new(levels))),
            Test::Multiway(levels) => Self::Multiway(Gaps::new(levels)),
        }
    }

    fn into_test(self, feature: &Feature) -> Result<Test, Flaw> {
        let levels = feature.level_count();
        match (self, feature.kind) {
            (Self::AtMost(threshold), Kind::Ordered | Kind::Ordinal) => {
                let is_level =
                    |value: &Value| value.to_f64().is_some_and(|at| (0.0..levels as f64).contains(&at));
                let value = threshold.into_value(threshold_type(feature));
                let value = value.filter(|value| feature.kind == Kind::Ordered || is_level(value));
                value.map(Test::Threshold).ok_or("a threshold is not a value of its feature")
            }
            (Self::IsKnown, Kind::Ordered | Kind::Ordinal) => Ok(Test::IsKnown),
            (Self::Subset([first, second]), Kind::Categorical) => {
                let sides = [first.into_levels(levels)?, second.into_levels(levels)?];
                require(are_disjoint(&sides[0], &sides[1]), "a level takes two branches")?;
                Ok(Test::Subset(sides))
            }
            (Self::Multiway(gaps), Kind::Categorical) => gaps.into_levels(levels).map(Test::Multiway),
            _ => Err("a test doesn't suit its feature"),
        }
    }
}

/// Whether two ascending lists have nothing in common.
pub(super) fn are_disjoint(a: &[u32], b: &[u32]) -> bool {
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() && a[i] != b[j] {
        let a_is_behind = a[i] < b[j];
        i += usize::from(a_is_behind);
        j += usize::from(!a_is_behind);
    }
    i == a.len() || j == b.len()
}

impl From<Missing> for StoredMissing {
    fn from(missing: Missing) -> Self {
        match missing {
            Missing::Learned(child) => Self::Learned(child),
            Missing::Heavier(child) => Self::Heavier(child),
            Missing::Stops => Self::Stops,
            Missing::Shared => Self::Shared,
        }
    }
}

impl From<StoredMissing> for Missing {
    fn from(missing: StoredMissing) -> Self {
        match missing {
            StoredMissing::Learned(child) => Self::Learned(child),
            StoredMissing::Heavier(child) => Self::Heavier(child),
            StoredMissing::Stops => Self::Stops,
            StoredMissing::Shared => Self::Shared,
        }
    }
}
