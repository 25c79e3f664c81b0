//! The tree as pictures, drawn from left to right so that long conditions have room.

pub(crate) mod dot;
pub(crate) mod html;
mod palette;
pub(crate) mod svg;

use arrowwood_model::{Model, Node, Tree};

pub use html::TestResults;

use crate::caption::{self, Detail};
use crate::sample::Sample;
use crate::words::name;

/// The words on one node.
struct Card {
    /// The branch that leads to it, at a glance.
    title: String,
    prediction: String,
    /// The predicted class's share of the training rows, and how many they are.
    figures: String,
}

impl Card {
    /// One for each of the first `count` nodes.
    fn all(model: &Model, count: usize) -> impl Iterator<Item = Self> {
        let titles = branch_captions(model, Detail::Abridged);
        titles.zip(model.tree().nodes()).take(count).map(|(title, node)| Self::new(model, node, title))
    }

    fn new(model: &Model, node: &Node, title: String) -> Self {
        let figures = match caption::figures(model, node) {
            (Some(share), rows) => format!("{share} · {rows}"),
            (None, rows) => format!("· {rows}"),
        };
        Self { title, prediction: caption::prediction(model, node), figures }
    }
}

/// For each node in order, the branch that leads to it.
fn branch_captions(model: &Model, detail: Detail) -> impl Iterator<Item = String> {
    let splits = model.tree().nodes().iter().filter_map(|node| node.split.as_deref());
    let branches = splits.flat_map(move |split| {
        (0..split.children.len()).map(move |position| caption::branch(model, split, position, detail))
    });
    std::iter::once("all rows".to_owned()).chain(branches)
}

fn heading(model: &Model) -> String {
    format!("Decision tree for {}", name(&model.target().name))
}

/// The number of nodes down to a depth. Being in breadth-first order, they are the first.
fn nodes_within(tree: &Tree, max_depth: usize) -> usize {
    tree.depths().partition_point(|&depth| depth <= max_depth)
}

/// The greatest depth, but at least 1, to which a tree can be drawn in `lines` lines of nodes.
fn depth_within(tree: &Tree, lines: usize) -> usize {
    let (mut ends, depths) = (1, tree.depths());
    for (node, &depth) in tree.nodes().iter().zip(&depths) {
        ends += node.children().len().saturating_sub(1);
        if ends > lines {
            return depth.max(1);
        }
    }
    tree.depth()
}

/// The share of the training rows that reach each of the first `count` nodes.
fn coverages(model: &Model, count: usize) -> Vec<f64> {
    let weight = |node| Sample::trained(model, node).weight;
    let nodes = model.tree().nodes();
    let all = weight(&nodes[0]);
    nodes[..count].iter().map(|node| weight(node) / all).collect()
}

/// An edge's thickness, which follows the share of the rows that take it but never vanishes.
fn thickness(coverage: f64, greatest: f64) -> f64 {
    (greatest * coverage).max(1.0)
}

/// Text for an element or an attribute of XML or HTML.
fn markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
