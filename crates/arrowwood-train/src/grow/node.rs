//! What the builder needs of a node, and how it puts nodes together.

use std::ops::Range;

use arrowwood_model::internal::{BinaryNode, BinarySplit, Predicate};
use arrowwood_model::{Node, Split};

/// A node of a growing tree. Its default holds a place for one that is yet to come.
pub(crate) trait GrowingNode: Default + Send {
    type Split;

    /// A node with this split, whose children are yet to be attached.
    fn of(split: Self::Split) -> Self;

    /// The number of levels that its split lists.
    fn listed_levels(&self) -> usize;

    /// Changes the numbers of its children, if it is split.
    fn move_children(&mut self, to: impl FnOnce(Range<usize>) -> Range<usize>);
}

impl GrowingNode for Node {
    type Split = Split;

    fn of(split: Split) -> Self {
        Self::of_split(split)
    }

    fn listed_levels(&self) -> usize {
        self.split.as_ref().map_or(0, |split| split.test.listed_levels())
    }

    fn move_children(&mut self, to: impl FnOnce(Range<usize>) -> Range<usize>) {
        if let Some(split) = &mut self.split {
            split.children = to(split.children.clone());
        }
    }
}

impl<T: Send> GrowingNode for BinaryNode<T> {
    type Split = BinarySplit<T>;

    fn of(split: BinarySplit<T>) -> Self {
        Self::Split(split)
    }

    fn listed_levels(&self) -> usize {
        match self {
            Self::Split(BinarySplit { predicate: Predicate::Subset([first, second]), .. }) => {
                first.len() + second.len()
            }
            _ => 0,
        }
    }

    fn move_children(&mut self, to: impl FnOnce(Range<usize>) -> Range<usize>) {
        if let Self::Split(BinarySplit { first_child, .. }) = self {
            *first_child = to(*first_child..*first_child + 2).start;
        }
    }
}

/// Stores `node` at `id`, and makes room for its children.
pub(crate) fn attach<N: GrowingNode>(
    nodes: &mut Vec<N>,
    id: usize,
    mut node: N,
    children: usize,
) -> Range<usize> {
    let ids = nodes.len()..nodes.len() + children;
    node.move_children(|_| ids.clone());
    nodes[id] = node;
    nodes.resize_with(ids.end, N::default);
    ids
}

/// Stores a subtree's root at `id`, and the rest of it at the end.
pub(crate) fn graft<N: GrowingNode>(nodes: &mut Vec<N>, id: usize, subtree: impl IntoIterator<Item = N>) {
    let offset = nodes.len() - 1;
    let mut moved = subtree.into_iter().map(|mut node| {
        node.move_children(|children| children.start + offset..children.end + offset);
        node
    });
    nodes[id] = moved.next().unwrap_or_default();
    nodes.extend(moved);
}
