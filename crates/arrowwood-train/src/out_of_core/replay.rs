//! Lets the builder say which nodes matter, though it can't wait for a pass over the rows.
//!
//! It is run on the splits found so far, and takes any other node for a leaf. The nodes that it asked about
//! are then worked out, all in the same passes, and it is run again.

use std::sync::{Mutex, PoisonError};

use arrowwood_model::{Missing, Node, Split, Test};
use arrowwood_table::Progress;

use crate::grow::{Strategy, grow};
use crate::parallel::Parallelism;
use crate::search::SplitGain;
use crate::settings::{Settings, TreeBudget};

/// The nodes that the builder leaves unsplit, in order, given each node's best split and its gain so far as
/// they are known, and the weight of the root.
pub(super) fn leaves(
    nodes: &[Node],
    split_gains: &[Option<SplitGain>],
    weight: f64,
    settings: &Settings,
) -> Vec<usize> {
    let replay = Replay { nodes, split_gains, leaves: Mutex::default() };
    // These nodes are thrown away, and run again and again.
    let settings = &Settings { budget: TreeBudget::default(), ..settings.clone() };
    grow(&replay, 0, weight, settings, &Progress::default());
    let mut leaves = replay.leaves.into_inner().unwrap_or_else(PoisonError::into_inner);
    leaves.sort_unstable();
    leaves
}

struct Replay<'a> {
    nodes: &'a [Node],
    split_gains: &'a [Option<SplitGain>],
    leaves: Mutex<Vec<usize>>,
}

impl Strategy for Replay<'_> {
    /// A node's number stands for its rows.
    type Rows = usize;
    type Choice = ();
    type Node = Node;
    type Workspace = ();

    fn shape(&self, _: &usize) -> (usize, usize) {
        (0, 0)
    }

    fn choose(&self, &mut id: &mut usize, _: &mut Parallelism<()>) -> Option<((), SplitGain)> {
        Some(((), self.split_gains[id]?))
    }

    fn divide(&self, id: usize, (): (), children: &mut Vec<usize>, _: &mut Parallelism<()>) -> Split {
        children.extend(self.nodes[id].children());
        // Only the shape of the builder's tree is of interest.
        Split::new(0, Test::IsKnown, Missing::Stops)
    }

    fn leaf(&self, &id: &usize) -> Node {
        self.leaves.lock().unwrap_or_else(PoisonError::into_inner).push(id);
        Node::default()
    }
}
