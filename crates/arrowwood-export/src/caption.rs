//! The words beside a branch or a node, in outlines and pictures.

use arrow::datatypes::DataType;
use arrowwood_model::{Feature, Missing, Model, Node, Split, Test, Tree};
use arrowwood_table::Value;

use crate::sample::Sample;
use crate::words::{amount, count, label, name, percent, rounded, size};
use crate::{cut, level};

/// The most branches of one split, and levels of one branch, in abridged text.
pub(crate) const ABRIDGED_ITEMS: usize = 5;
/// A float with more characters than this, such as 34.519999999999996, is abridged to "~34.52".
const ABRIDGED_NUMBER: usize = 14;

/// How much to say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Every level, every digit, and every route for missing values.
    Full,
    /// What fits at a glance.
    Abridged,
}

/// What a training row had to satisfy to take the branch at `position`.
pub(crate) fn branch(model: &Model, split: &Split, position: usize, detail: Detail) -> String {
    let feature = &model.features()[split.feature];
    let column = name(&feature.name);
    let most = if detail == Detail::Full { usize::MAX } else { ABRIDGED_ITEMS };
    let membership = |levels: &[u32]| (!levels.is_empty()).then(|| membership(feature, levels, false, most));
    let test = match &split.test {
        Test::Threshold(value) => {
            Some(format!("{} {}", ["<=", ">"][position], threshold(feature, value, detail)))
        }
        Test::IsKnown => (position == 0).then(|| "is not missing".to_owned()),
        Test::Subset(sides) => membership(&sides[position]),
        Test::Multiway(levels) => membership(levels.get(position..=position).unwrap_or(&[])),
        other => unreachable!("the exports know every test, but not {other:?}"),
    };
    match (test, split.missing) {
        (None, _) => format!("{column} is missing"),
        (Some(test), Missing::Learned(child)) if child == position => format!("{column} {test} or missing"),
        (Some(test), Missing::Heavier(child)) if child == position && detail == Detail::Full => {
            format!("{column} {test} *")
        }
        (Some(test), _) => format!("{column} {test}"),
    }
}

pub(crate) fn threshold(feature: &Feature, threshold: &Value, detail: Detail) -> String {
    // A narrow float's shortest digits, read as a double, can fall on the wrong side of it.
    let in_full = feature.data_type.is_floating() && detail == Detail::Full;
    let value = cut(feature, threshold);
    let exact = label(&value, if in_full { &DataType::Float64 } else { &feature.data_type });
    match value {
        Value::Float(number) if !in_full && exact.len() > ABRIDGED_NUMBER => format!("~{}", rounded(number)),
        _ => exact,
    }
}

/// A test for being among `levels`, or for not being, that names at most `most` of them.
pub(crate) fn membership(feature: &Feature, levels: &[u32], is_negated: bool, most: usize) -> String {
    let label = |&position: &u32| {
        level(feature, position as usize).map(|value| label(&value, &feature.data_type)).unwrap_or_default()
    };
    let list = list(levels.iter().map(label), most);
    match (levels.len(), is_negated) {
        (1, false) => format!("= {list}"),
        (1, true) => format!("!= {list}"),
        (_, false) => format!("in {{{list}}}"),
        (_, true) => format!("not in {{{list}}}"),
    }
}

/// Items with commas between. If there are more than `most`, the last is a count of those left out.
pub(crate) fn list(mut items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let named = if items.len() > most { most - 1 } else { most };
    let mut shown: Vec<_> = items.by_ref().take(named).collect();
    if items.len() > 0 {
        shown.push(format!("… {} more", amount(items.len() as f64)));
    }
    shown.join(", ")
}

/// A node's class or number.
pub(crate) fn prediction(model: &Model, node: &Node) -> String {
    let target = model.target();
    match node.class() {
        Some(class) => label(&target.classes[class as usize], &target.data_type),
        None => rounded(node.value().unwrap_or(f64::NAN)),
    }
}

/// The probability that a node gives to a class.
pub(crate) fn probability(node: &Node, class: u32) -> f64 {
    node.probabilities().find(|&(other, _)| other == class).map_or(0.0, |(_, share)| share)
}

/// The share of a node's training rows that are of its class, if it has one, and how many they are. Its
/// probability may differ, by shrinkage and by class weights.
pub(crate) fn figures(model: &Model, node: &Node) -> (Option<String>, String) {
    let rows = Sample::trained(model, node);
    let share = node.class().map(|class| percent(rows.rate(class).unwrap_or(0.0)));
    (share, size(rows.weight, rows.row_weight.is_some()))
}

/// A node's prediction and the rows behind it.
pub(crate) fn outcome(model: &Model, node: &Node) -> String {
    match (prediction(model, node), figures(model, node)) {
        (prediction, (Some(share), rows)) => format!("{prediction} ({share} of {rows})"),
        (prediction, (None, rows)) => format!("{prediction} ({rows})"),
    }
}

/// Says what the nodes' [`figures`] are of.
pub(crate) fn figures_legend(model: &Model) -> String {
    let rows = if model.row_weight().is_some() { "weighted training rows" } else { "training rows" };
    match model.target().class_weights.is_empty() {
        true => format!("Figures are of the {rows}."),
        false => format!("Figures are of the {rows}, without the class weights that chose the predictions."),
    }
}

/// Says what the figures are of, and where rows go when the branches themselves don't.
pub(crate) fn legend(model: &Model) -> impl Iterator<Item = String> {
    let any =
        |is: fn(&Split) -> bool| model.tree().nodes().iter().filter_map(|node| node.split.as_deref()).any(is);
    let lines = [
        (
            any(|split| matches!(split.missing, Missing::Heavier(_))),
            "* Missing values take this branch, though no training row here had one.",
        ),
        (
            any(|split| split.missing == Missing::Shared),
            "A row with a missing value takes every branch, each in proportion to its rows.",
        ),
        (
            any(|split| matches!(split.test, Test::Subset(_))),
            "At a split into two sets of levels, any other level goes where a missing value does.",
        ),
        (
            any(|split| matches!(split.test, Test::Multiway(_))),
            "At a split with a branch for each level, a row that fits none stops above them.",
        ),
    ];
    [figures_legend(model)]
        .into_iter()
        .chain(lines.into_iter().filter(|line| line.0).map(|line| line.1.to_owned()))
}

/// Says what a depth limit hides, if anything.
pub(crate) fn left_out(tree: &Tree, max_depth: usize) -> Option<String> {
    let depths = tree.depths();
    let hidden = depths.iter().filter(|&&depth| depth > max_depth).count();
    (hidden > 0).then(|| {
        let (hidden, all) = (amount(hidden as f64), amount(depths.len() as f64));
        format!("Shown to depth {max_depth} of {}, which leaves out {hidden} of {all} nodes.", tree.depth())
    })
}

/// The number of leaves under each node.
pub(crate) struct Sizes(Vec<usize>);

impl Sizes {
    pub(crate) fn new(tree: &Tree) -> Self {
        let mut leaves = vec![1; tree.nodes().len()];
        for (id, node) in tree.nodes().iter().enumerate().rev() {
            leaves[id] = leaves[node.children()].iter().sum::<usize>().max(1);
        }
        Self(leaves)
    }

    /// What is hidden under a node whose branches are not shown.
    pub(crate) fn below(&self, id: usize) -> String {
        count(self.0[id] as f64, "leaf", "leaves")
    }
}
