//! The strategy of CART and ID3: every row takes one branch, and splits are chosen from counts.

use std::marker::PhantomData;

use arrowwood_count::Code;
use arrowwood_model::internal::BinaryNode;
use arrowwood_model::{Node, Split};
use arrowwood_table::Column;

use super::{Strategy, graft};
use crate::histogram::{NodeLabels, Rows, with_codes};
use crate::parallel::Parallelism;
use crate::search::{self, Choice, Drawing, Neighbours, Search, SplitGain, Workspace};
use crate::settings::Settings;

pub(crate) struct Counting<'a, 'rows> {
    search: Search<'a>,
    rows: PhantomData<Rows<'rows>>,
}

impl<'a> Counting<'a, '_> {
    pub fn new(features: &'a [Column], settings: &'a Settings, unit: f64) -> Self {
        Self { search: Search::new(features, settings, unit), rows: PhantomData }
    }

    /// Whether a node may be split.
    pub fn is_open(&self, labels: &NodeLabels, depth: usize) -> bool {
        self.search.may_split(labels.weight(), depth) && !labels.is_pure()
    }
}

impl<'rows> Strategy for Counting<'_, 'rows> {
    type Rows = Rows<'rows>;
    type Choice = Choice;
    type Node = Node;
    type Workspace = Workspace;

    fn shape(&self, rows: &Rows) -> (usize, usize) {
        (rows.labels.len(), rows.columns.len())
    }

    fn choose(
        &self,
        rows: &mut Rows,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Option<(Choice, SplitGain)> {
        if !self.is_open(&rows.labels, rows.depth) {
            return None;
        }
        let (choice, fall) = self.search.best(rows, parallelism)?;
        let split_gain =
            SplitGain { gain: fall * rows.labels.weight(), branches: choice.branch_weights.len() };
        Some((choice, split_gain))
    }

    fn divide(
        &self,
        rows: Rows<'rows>,
        choice: Choice,
        children: &mut Vec<Rows<'rows>>,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Split {
        let depth = rows.depth + 1;
        search::apply(&self.search, rows, choice, |labels| self.is_open(labels, depth), children, parallelism)
    }

    fn leaf(&self, rows: &Rows) -> Node {
        rows.labels.to_leaf(self.search.unit)
    }

    fn finish(&self, rows: &Rows, workspace: &mut Workspace, nodes: &mut Vec<Node>, id: usize) -> bool {
        if !(self.search.is_small_subtree(&rows.labels) && self.is_open(&rows.labels, rows.depth)) {
            return false;
        }
        let Workspace { small_subtree, binary_nodes, .. } = workspace;
        small_subtree.features.clear();
        small_subtree.features.extend(rows.columns.iter().map(|column| column.feature));
        let read =
            |feature, out: &mut [u32]| with_codes!(&rows.column(feature).codes, codes => widen(codes, out));
        binary_nodes.push(BinaryNode::default());
        self.search.grow_small_subtree((rows, &read, Drawing::ALL), small_subtree, binary_nodes, 0);
        let node = |binary_node: BinaryNode<Neighbours>| match binary_node {
            BinaryNode::Leaf(leaf) => leaf.to_node(0, 0..u32::MAX),
            BinaryNode::Split(split) => {
                let source = &self.search.features[split.feature as usize];
                split.into_node(|[below, above]| source.threshold(below, above))
            }
        };
        graft(nodes, id, binary_nodes.drain(..).map(node));
        true
    }
}

fn widen<C: Code>(codes: &[C], out: &mut [u32]) {
    out.iter_mut().zip(codes).for_each(|(out, &code)| *out = code.into());
}
