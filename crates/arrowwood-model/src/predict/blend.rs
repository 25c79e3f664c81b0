//! Rows that take every branch of a split, as C4.5 has missing values do.

use super::Router;
use super::input::MISSING;
use super::step::Step;
use crate::model::{Node, Test, Tree};

/// A row that ends at several nodes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Blend {
    /// The row's position in its block.
    pub row: usize,
    /// Each node, and its share of the row.
    pub parts: Vec<(u32, f64)>,
}

impl Blend {
    /// A leaf that predicts what the row's nodes do together.
    pub fn to_leaf(&self, tree: &Tree) -> Node {
        let shares = self.parts.iter().flat_map(|&(node, share)| {
            tree.nodes[node as usize]
                .probabilities()
                .map(move |(class, probability)| (class, share * probability))
        });
        Node::of_unsorted_classes(shares.collect())
    }
}

impl Router<'_> {
    /// Whether a split that shares missing values shares this key. Levels in neither of two sets go likewise.
    #[inline]
    pub(super) fn is_shared(&self, node: usize, key: u64) -> bool {
        match self.model.tree.nodes[node].split.as_ref().map(|split| &split.test) {
            Some(Test::Subset(sides)) => {
                sides.iter().all(|side| side.binary_search_by_key(&key, |&level| level.into()).is_err())
            }
            _ => key == MISSING,
        }
    }

    /// The nodes at which one row ends, from `top` down, each with its share.
    pub(super) fn parts(&self, top: usize, keys: &[Vec<u64>], row: usize) -> Vec<(u32, f64)> {
        let nodes = &self.model.tree.nodes;
        let (mut open, mut parts) = (vec![(top, 1.0)], Vec::new());
        while let Some((node, share)) = open.pop() {
            match (self.child(node, keys, row), &self.steps[node]) {
                (Some(child), _) => open.push((child, share)),
                (None, Step::Sharing { feature, .. }) if self.is_shared(node, keys[*feature][row]) => {
                    let children = nodes[node].children();
                    let total: f64 = nodes[children.clone()].iter().map(|child| child.weight).sum();
                    open.extend(children.map(|child| (child, share * nodes[child].weight / total)));
                }
                (None, _) => parts.push((node as u32, share)),
            }
        }
        parts
    }
}
