//! Pessimistic pruning with subtree raising.
//!
//! Going up the tree, each node becomes whichever has the fewest estimated errors: itself as it is, a leaf, or
//! its heaviest child with all the node's rows sent down it. A child that is raised is counted and pruned again.

use arrowwood_model::{Node, Split, Test, Tree};

use super::cases::{Case, Portion, leaf_of};
use super::{C45, reaches};
use crate::histogram::StoredColumn;
use crate::prune::{MARGIN, PessimisticBound};

enum Step {
    /// Recount a node from its cases, and go on to its children.
    Descend(usize, Portion),
    /// The children are pruned: keep the node, make it a leaf, or put its heaviest child in its place.
    Decide(usize, Vec<Case>),
}

struct Pruner<'a> {
    strategy: &'a C45<'a>,
    columns: &'a [StoredColumn],
    error_bound: PessimisticBound,
    nodes: Vec<Node>,
    /// The estimated errors of each node that has been pruned.
    estimates: Vec<f64>,
}

pub(super) fn prune(tree: Tree, strategy: &C45, columns: &[StoredColumn], root: Portion) -> Tree {
    let error_bound = PessimisticBound::new(strategy.settings.confidence);
    let mut pruner = Pruner {
        strategy,
        columns,
        error_bound,
        estimates: vec![0.0; tree.nodes().len()],
        nodes: tree.into_nodes(),
    };
    let mut steps = vec![Step::Descend(0, root)];
    while let Some(step) = steps.pop() {
        match step {
            Step::Descend(id, portion) => pruner.descend(id, portion, &mut steps),
            Step::Decide(id, cases) => {
                if pruner.decide(id, &cases) {
                    pruner.descend(id, cases.into(), &mut steps);
                }
            }
        }
    }
    Tree::renumbered(pruner.nodes)
}

impl Pruner<'_> {
    fn descend(&mut self, id: usize, portion: Portion, steps: &mut Vec<Step>) {
        let split = self.nodes[id].split.take();
        self.nodes[id] = portion.to_leaf();
        self.estimates[id] = self.error_bound.errors(&self.nodes[id]);
        let Some(mut split) = split else { return };

        let cases = portion.into_cases();
        let (test, branches) = self.branches(&split, &cases);
        if test != split.test {
            // Raised rows have brought new levels, each of which gets a leaf.
            let first = self.nodes.len();
            for &(child, _) in &branches {
                let node = child.map(|child| std::mem::take(&mut self.nodes[child]));
                self.nodes.push(node.unwrap_or_default());
            }
            self.estimates.resize(self.nodes.len(), 0.0);
            (split.test, split.children) = (test, first..self.nodes.len());
        }
        steps.push(Step::Decide(id, cases));
        steps.extend(
            split.children.clone().zip(branches).map(|(child, (_, portion))| Step::Descend(child, portion)),
        );
        self.nodes[id].split = Some(split);
    }

    /// Returns whether a child was raised, and so must be pruned again.
    fn decide(&mut self, id: usize, cases: &[Case]) -> bool {
        let children = self.nodes[id].children();
        let (as_leaf, as_is) = (self.estimates[id], self.estimates[children.clone()].iter().sum::<f64>());
        let is_as_heavy =
            |next: usize, best: usize| reaches(self.nodes[next].weight, self.nodes[best].weight);
        let heaviest =
            children.reduce(|best, next| if is_as_heavy(next, best) { next } else { best }).unwrap_or(id);
        let as_raised = self.estimate(heaviest, cases, as_is + 2.0 * MARGIN);

        if reaches(as_is + MARGIN, as_leaf) && reaches(as_raised + MARGIN, as_leaf) {
            self.nodes[id].split = None;
        } else if reaches(as_is + MARGIN, as_raised) {
            self.nodes[id].split = self.nodes[heaviest].split.take();
            return true;
        } else {
            self.estimates[id] = as_is;
        }
        false
    }

    /// The estimated errors of a subtree's leaves with these cases, or any figure past `limit` if it is more.
    fn estimate(&self, root: usize, cases: &[Case], limit: f64) -> f64 {
        let Some(split) = &self.nodes[root].split else {
            return self.error_bound.errors(&leaf_of(cases));
        };
        let (mut open, mut errors) = (self.branches(split, cases).1, 0.0);
        while let Some((id, portion)) = open.pop().filter(|_| errors <= limit) {
            match id.and_then(|id| self.nodes[id].split.as_ref()) {
                Some(split) => open.extend(self.branches(split, &portion.into_cases()).1),
                None => errors += self.error_bound.errors(&portion.to_leaf()),
            }
        }
        errors
    }

    /// The test that these cases make of a split, and each branch's cases, with its node if it has one.
    fn branches(&self, split: &Split, cases: &[Case]) -> (Test, Vec<(Option<usize>, Portion)>) {
        let mut test = split.test.clone();
        let portions = self.strategy.distribute(self.columns, split.feature, &mut test, cases);
        let child = |branch: usize| match (&split.test, &test) {
            (Test::Multiway(old), Test::Multiway(new)) => old.binary_search(&new[branch]).ok(),
            _ => Some(branch),
        };
        let children =
            (0..portions.len()).map(|branch| child(branch).map(|position| split.children.start + position));
        let branches = children.zip(portions).collect();
        (test, branches)
    }
}
