//! The tree as a JSON list of nodes.

use std::collections::BTreeMap;
use std::io::{self, Write};

use arrowwood_model::{Feature, Model, Node, Number, Scalar, Split, Test};
use arrowwood_table::Kind;
use serde::Serialize;

use crate::{cut, level};

#[derive(Serialize)]
struct NodeEntry<'a> {
    id: usize,
    weight: Number,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    counts: Vec<Number>,
    prediction: Option<Scalar>,
    /// Where shrinkage makes them differ from the shares of `counts`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    probabilities: Vec<f64>,
    #[serde(flatten)]
    split: Option<SplitEntry<'a>>,
}

#[derive(Serialize)]
struct SplitEntry<'a> {
    feature: &'a str,
    #[serde(flatten)]
    test: TestEntry,
    children: Vec<usize>,
    missing: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum TestEntry {
    Threshold(Option<Scalar>),
    Values(Vec<Vec<Scalar>>),
}

/// Writes one node a line, which keeps large trees fit for `grep` and `diff`.
pub(crate) fn write(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let target = model.target();
    let classes: Vec<_> =
        target.classes.iter().map(|class| Scalar::new(class.clone(), &target.data_type)).collect();
    let orders: BTreeMap<_, _> = model.features().iter().filter_map(declared_order).collect();

    write!(out, r#"{{"target":{}"#, serde_json::to_string(&target.name)?)?;
    write!(out, r#","classes":{}"#, serde_json::to_string(&target.is_classes().then_some(&classes))?)?;
    if !orders.is_empty() {
        write!(out, r#","orders":{}"#, serde_json::to_string(&orders)?)?;
    }
    out.write_all(br#","nodes":["#)?;
    let mut line = Vec::new();
    for (id, node) in model.tree().nodes().iter().enumerate() {
        line.clear();
        line.extend(if id == 0 { "\n" } else { ",\n" }.bytes());
        serde_json::to_writer(&mut line, &node_entry(id, node, model, &classes))?;
        out.write_all(&line)?;
    }
    out.write_all(b"\n]}\n")
}

fn declared_order(feature: &Feature) -> Option<(&str, Vec<Scalar>)> {
    let levels = feature.levels.as_ref().filter(|_| feature.kind == Kind::Ordinal)?;
    Some((&feature.name, scalars(feature, 0..levels.len() as u32)))
}

fn node_entry<'a>(id: usize, node: &Node, model: &'a Model, classes: &[Scalar]) -> NodeEntry<'a> {
    let mut counts = vec![Number(0.0); classes.len()];
    for &(class, weight) in node.class_weights() {
        counts[class as usize] = Number(weight);
    }
    let mut probabilities = vec![0.0; if model.shrinkage() > 0.0 { classes.len() } else { 0 }];
    for (class, probability) in node.probabilities().take(probabilities.len()) {
        probabilities[class as usize] = probability;
    }
    let class = node.class().map(|class| classes[class as usize].clone());
    NodeEntry {
        id,
        weight: Number(node.weight),
        counts,
        probabilities,
        prediction: class.or(node.value().map(|mean| Scalar::Number(Number(mean)))),
        split: node.split.as_ref().map(|split| split_entry(split, &model.features()[split.feature])),
    }
}

fn split_entry<'a>(split: &Split, feature: &'a Feature) -> SplitEntry<'a> {
    let test = match &split.test {
        Test::Threshold(threshold) => {
            TestEntry::Threshold(Some(Scalar::new(cut(feature, threshold), &feature.data_type)))
        }
        Test::IsKnown => TestEntry::Threshold(None),
        Test::Subset(sides) => {
            TestEntry::Values(sides.iter().map(|side| scalars(feature, side.iter().copied())).collect())
        }
        Test::Multiway(levels) => {
            let values = |child| scalars(feature, levels.get(child).copied());
            TestEntry::Values((0..split.children.len()).map(values).collect())
        }
        other => unreachable!("the exports know every test, but not {other:?}"),
    };
    SplitEntry {
        feature: &feature.name,
        test,
        children: split.children.clone().collect(),
        missing: split.missing.child(),
    }
}

fn scalars(feature: &Feature, positions: impl IntoIterator<Item = u32>) -> Vec<Scalar> {
    let values = positions.into_iter().filter_map(|position| level(feature, position as usize));
    values.map(|value| Scalar::new(value, &feature.data_type)).collect()
}
