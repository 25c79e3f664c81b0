//! The one builder: it decides when each node is split, and a [`Strategy`] decides how.
//!
//! Near the root, nodes are few and large, so the threads share each one. Below that, a thread takes a
//! whole subtree and finishes it depth first, while its rows are in cache. Neither affects the tree.

mod counting;
mod draft;
mod node;
mod sampling;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use arrowwood_model::{Node, Tree};
use arrowwood_table::Progress;
use rayon::prelude::*;

use crate::parallel::{LEAST_SHARED_CELLS, Parallelism, WorkspacePool};
use crate::search::SplitGain;
use crate::settings::{Settings, TreeBudget, in_units};

pub(crate) use counting::Counting;
pub(crate) use draft::{ModelDraft, feature_of, target_of};
pub(crate) use node::{GrowingNode, attach, graft};
pub(crate) use sampling::{Sampled, Sampling};

/// Subtrees for each thread: enough that uneven ones even out.
const SUBTREES_A_THREAD: usize = 8;

/// What a split takes for each level that it lists, in memory and in its file.
const LEVEL_BYTES: usize = 8;

/// How an algorithm holds a node's rows, chooses a split and divides them.
pub(crate) trait Strategy: Sync {
    /// The rows that reach one node.
    type Rows: Send;
    /// A split that has been chosen but not yet made.
    type Choice: Send;
    /// The form that the tree's nodes take.
    type Node: GrowingNode;
    /// One thread's reusable buffers.
    type Workspace: Default + Send;

    /// The number of rows and of columns still in play.
    fn shape(&self, rows: &Self::Rows) -> (usize, usize);

    /// The best split and how much it gains, or `None` for a leaf.
    fn choose(
        &self,
        rows: &mut Self::Rows,
        parallelism: &mut Parallelism<Self::Workspace>,
    ) -> Option<(Self::Choice, SplitGain)>;

    /// Makes a split, adding each child's rows to `children`. The split's `children` are left to the builder.
    fn divide(
        &self,
        rows: Self::Rows,
        choice: Self::Choice,
        children: &mut Vec<Self::Rows>,
        parallelism: &mut Parallelism<Self::Workspace>,
    ) -> <Self::Node as GrowingNode>::Split;

    /// Sums up the rows of a leaf.
    fn leaf(&self, rows: &Self::Rows) -> Self::Node;

    /// Grows a node's whole subtree, if there is a quicker way to the same splits, and says whether it did.
    /// The subtree's root replaces `nodes[id]`, and the rest of it is added.
    fn finish(
        &self,
        _rows: &Self::Rows,
        _workspace: &mut Self::Workspace,
        _nodes: &mut Vec<Self::Node>,
        _id: usize,
    ) -> bool {
        false
    }
}

/// Grows a tree, or a branch of one, from its root's rows. The whole tree's rows weigh `tree_weight`, in the
/// unit of [`SplitGain::gain`].
pub(crate) fn grow<S: Strategy<Node = Node>>(
    strategy: &S,
    root: S::Rows,
    tree_weight: f64,
    settings: &Settings,
    progress: &Progress,
) -> Tree {
    let mut tree = Tree::renumbered(grow_nodes(strategy, (root, tree_weight), settings, None, progress));
    tree.sum_up_branches();
    tree
}

/// The same tree's nodes, root first, in an order that depends on the threads. Given a workspace to work
/// in `alone`, it leaves the other threads to other trees.
pub(crate) fn grow_nodes<S: Strategy>(
    strategy: &S,
    (root, tree_weight): (S::Rows, f64),
    settings: &Settings,
    alone: Option<&mut S::Workspace>,
    progress: &Progress,
) -> Vec<S::Node> {
    let least_gain = in_units(settings.min_decrease, 1.0) * tree_weight;
    let builder =
        Builder { strategy, least_gain, pool: WorkspacePool::default(), budget: &settings.budget, progress };
    match (settings.max_leaves, alone) {
        (Some(limit), _) => builder.best_first(root, limit),
        (None, Some(workspace)) => builder.depth_first(root, workspace),
        (None, None) if settings.budget.allows_sharing(strategy.shape(&root).1) => builder.in_parallel(root),
        (None, None) => builder.depth_first(root, &mut S::Workspace::default()),
    }
}

struct Builder<'a, S: Strategy> {
    strategy: &'a S,
    /// The least [`SplitGain::gain`] for which a split is made.
    least_gain: f64,
    pool: WorkspacePool<S::Workspace>,
    budget: &'a TreeBudget,
    progress: &'a Progress,
}

impl<S: Strategy> Builder<'_, S> {
    fn in_parallel(&self, root: S::Rows) -> Vec<S::Node> {
        let threads = rayon::current_num_threads();
        let subtree_rows = self.strategy.shape(&root).0 / (threads * SUBTREES_A_THREAD);
        let mut nodes = vec![S::Node::default()];
        let (mut level, mut subtrees) = (vec![(0, root)], Vec::new());
        while !level.is_empty() {
            let (large, small): (Vec<_>, Vec<_>) = level.drain(..).partition(|(_, rows)| {
                self.strategy.shape(rows).0 > subtree_rows && self.is_worth_sharing(rows)
            });
            subtrees.extend(small);
            let expanded: Vec<_> = large
                .into_par_iter()
                .map(|(id, rows)| {
                    let mut children = Vec::new();
                    (id, self.expand(rows, &mut children, &mut Parallelism::Parallel(&self.pool)), children)
                })
                .collect();
            for (id, node, children) in expanded {
                level.extend(attach(&mut nodes, id, node, children.len()).zip(children));
            }
            // Each holds its histograms while it waits, and a tree that peels off small nodes makes many.
            if subtrees.len() > 4 * threads * SUBTREES_A_THREAD {
                self.finish_subtrees(std::mem::take(&mut subtrees), &mut nodes);
            }
        }
        self.finish_subtrees(subtrees, &mut nodes);
        nodes
    }

    /// Grows each subtree on one thread, in the place of its node.
    fn finish_subtrees(&self, mut subtrees: Vec<(usize, S::Rows)>, nodes: &mut Vec<S::Node>) {
        // Largest first, so that the last to finish is short.
        subtrees.sort_by_key(|(_, rows)| Reverse(self.strategy.shape(rows).0));
        let grow_subtree = |(id, rows)| (id, self.pool.lend(|workspace| self.depth_first(rows, workspace)));
        let grown: Vec<_> = subtrees.into_iter().par_bridge().map(grow_subtree).collect();
        nodes.reserve(grown.iter().map(|(_, subtree)| subtree.len()).sum());
        for (id, subtree) in grown {
            graft(nodes, id, subtree);
        }
    }

    fn depth_first(&self, root: S::Rows, workspace: &mut S::Workspace) -> Vec<S::Node> {
        let finished = self.strategy.shape(&root).0;
        let mut nodes = vec![S::Node::default()];
        let (mut stack, mut children) = (vec![(0, root)], Vec::new());
        while let Some((id, rows)) = stack.pop() {
            let before = nodes.len();
            if !self.is_stopped() && self.strategy.finish(&rows, workspace, &mut nodes, id) {
                let (added, count) = (nodes.len() - before + 1, self.strategy.shape(&rows).0);
                // Each row is in one node at every depth, and such a subtree is about this deep.
                let rows_a_node = (count * added.ilog2().max(1) as usize).div_ceil(added);
                self.budget.spend(added as u64 * self.budget.node_bytes(rows_a_node), count);
                continue;
            }
            let node = self.expand(rows, &mut children, &mut Parallelism::Serial(workspace));
            let waiting = stack.len();
            stack.extend(attach(&mut nodes, id, node, children.len()).zip(children.drain(..)));
            // The smallest goes first, which keeps the stack logarithmic however deep the tree.
            stack[waiting..].sort_by_key(|(_, rows)| Reverse(self.strategy.shape(rows).0));
        }
        self.progress.advance(finished as u64);
        nodes
    }

    fn best_first(&self, root: S::Rows, max_leaves: usize) -> Vec<S::Node> {
        let mut nodes = vec![S::Node::default()];
        let mut workspace = S::Workspace::default();
        let (mut fresh, mut children) = (vec![(0, root)], Vec::new());
        let (mut queue, mut waiting) = (BinaryHeap::new(), hashbrown::HashMap::new());
        let mut leaves = 1;
        loop {
            for (id, mut rows) in fresh.drain(..) {
                let mut parallelism = self.hands_for(&rows, &mut workspace);
                match (leaves < max_leaves).then(|| self.choose(&mut rows, &mut parallelism)).flatten() {
                    Some((choice, split_gain)) => {
                        // The bits of a non-negative float sort as it does.
                        queue.push((split_gain.gain.max(0.0).abs().to_bits(), Reverse(id)));
                        waiting.insert(id, (rows, choice, split_gain.branches));
                    }
                    None => nodes[id] = self.leaf(&rows),
                }
            }
            let next = queue.pop().and_then(|(_, Reverse(id))| waiting.remove_entry(&id));
            let Some((id, (rows, choice, branches))) = next else { return nodes };
            if leaves + branches - 1 > max_leaves {
                nodes[id] = self.leaf(&rows);
                continue;
            }
            leaves += branches - 1;
            let mut parallelism = self.hands_for(&rows, &mut workspace);
            let node = self.divide(rows, choice, &mut children, &mut parallelism);
            fresh.extend(attach(&mut nodes, id, node, children.len()).zip(children.drain(..)));
        }
    }

    fn expand(
        &self,
        mut rows: S::Rows,
        children: &mut Vec<S::Rows>,
        parallelism: &mut Parallelism<S::Workspace>,
    ) -> S::Node {
        match self.choose(&mut rows, parallelism) {
            Some((choice, _)) => self.divide(rows, choice, children, parallelism),
            None => self.leaf(&rows),
        }
    }

    fn divide(
        &self,
        rows: S::Rows,
        choice: S::Choice,
        children: &mut Vec<S::Rows>,
        parallelism: &mut Parallelism<S::Workspace>,
    ) -> S::Node {
        let bytes = self.budget.node_bytes(self.strategy.shape(&rows).0);
        let node = S::Node::of(self.strategy.divide(rows, choice, children, parallelism));
        self.budget.spend(bytes + (node.listed_levels() * LEVEL_BYTES) as u64, 0);
        node
    }

    fn leaf(&self, rows: &S::Rows) -> S::Node {
        let count = self.strategy.shape(rows).0;
        self.budget.spend(self.budget.node_bytes(count), count);
        self.strategy.leaf(rows)
    }

    fn is_stopped(&self) -> bool {
        self.progress.is_cancelled() || self.budget.is_spent()
    }

    /// Once it is stopped every node is a leaf, so the tree is soon finished.
    fn choose(
        &self,
        rows: &mut S::Rows,
        parallelism: &mut Parallelism<S::Workspace>,
    ) -> Option<(S::Choice, SplitGain)> {
        let choice = if self.is_stopped() { None } else { self.strategy.choose(rows, parallelism) };
        choice.filter(|(_, split_gain)| self.least_gain == 0.0 || split_gain.gain >= self.least_gain)
    }

    fn is_worth_sharing(&self, rows: &S::Rows) -> bool {
        let (rows, columns) = self.strategy.shape(rows);
        rows * columns >= LEAST_SHARED_CELLS && rayon::current_num_threads() > 1
    }

    fn hands_for<'w>(
        &'w self,
        rows: &S::Rows,
        workspace: &'w mut S::Workspace,
    ) -> Parallelism<'w, S::Workspace> {
        if self.is_worth_sharing(rows) {
            Parallelism::Parallel(&self.pool)
        } else {
            Parallelism::Serial(workspace)
        }
    }
}
