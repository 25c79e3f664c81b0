//! Whole subtrees of up to 64 rows, where a fully grown tree has nearly all its nodes.
//!
//! A node is a word with a bit for each of its rows, and each column's values are ranked once for the whole
//! subtree. Nothing is moved, sorted or allocated from node to node. The objective and the rule for ties are
//! those of the general search, and so are the splits.

mod ranked;
mod scan;

use std::ops::Range;

use arrowwood_model::Criterion;
use arrowwood_model::internal::{BinaryNode, BinarySplit, Impurity, Leaf};
use smallvec::{SmallVec, smallvec};

use self::ranked::Rankings;
use self::scan::SubtreeSums;
use super::classes::Classes;
use super::objective::Objective;
use super::variance::Variance;
use super::{Drawing, NodeSearch, Search};
use crate::data::Extent;
use crate::histogram::moments::{self, Moments, Scale};
use crate::histogram::{NodeLabels, Rows, Run, Targets};
use crate::options::CategoricalSplit;

/// The most rows in a small subtree, and the most classes.
const ROWS: usize = u64::BITS as usize;
const CHANNELS: usize = 8;

/// A threshold, as the values either side of it in the form that [`arrowwood_table::Column::threshold`] takes.
pub(crate) type Neighbours = [u64; 2];

/// Writes a feature's code for each of a small subtree's rows.
pub(crate) type ReadCodes<'a> = &'a dyn Fn(u32, &mut [u32]);

/// One thread's reusable buffers.
#[derive(Default)]
pub(crate) struct SmallSubtreeBuffers {
    /// The lists of features that the open nodes may split on. The root's is to be given.
    pub features: Vec<u32>,
    open: Vec<OpenNode>,
    rankings: Rankings,
    scratch: Box<SubtreeSums>,
}

/// A node that is yet to be visited.
struct OpenNode {
    id: usize,
    rows: u64,
    depth: usize,
    features: Range<usize>,
    basis: Basis,
}

/// What the rows' channels in [`SubtreeSums`] were last worked out for. A child with the same basis reuses them.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Nothing,
    Classes(usize),
    Scale(Scale),
}

/// The growth of one small subtree.
struct SmallSubtree<'a> {
    search: &'a Search<'a>,
    root: &'a Rows<'a>,
    read: ReadCodes<'a>,
    drawing: Drawing,
    buffers: &'a mut SmallSubtreeBuffers,
    int_weights: [i64; ROWS],
    /// The rows of each of the root's classes.
    classes: SmallVec<[(u64, Run); CHANNELS]>,
}

/// The positions of a word's set bits, ascending.
#[inline(always)]
pub(super) fn members(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize % ROWS);
        word &= word.wrapping_sub(1);
        position
    })
}

/// A word with its `count` lowest bits set, where that is from 1 to 64.
#[inline(always)]
fn lowest(count: usize) -> u64 {
    u64::MAX >> (ROWS - count)
}

impl Search<'_> {
    /// Whether [`Self::grow_small_subtree`] can finish a node. A setting that it doesn't honour must be ruled out
    /// here.
    pub fn is_small_subtree(&self, labels: &NodeLabels) -> bool {
        let settings = self.settings;
        labels.len() <= ROWS
            && labels.runs().iter().filter(|run| run.len > 0).count() <= CHANNELS
            && settings.categorical_split == CategoricalSplit::Subset
            && settings.criterion != Criterion::GainRatio
            && settings.min_decrease == 0.0
    }

    /// Grows a subtree on the features in `buffers`. Its root replaces `binary_nodes[id]`, and the rest is added.
    pub fn grow_small_subtree(
        &self,
        (root, read, drawing): (&Rows, ReadCodes, Drawing),
        buffers: &mut SmallSubtreeBuffers,
        binary_nodes: &mut Vec<BinaryNode<Neighbours>>,
        id: usize,
    ) {
        let (labels, mut start) = (&root.labels, 0);
        let classes = labels.runs().iter().filter(|run| run.len > 0).map(|&run| {
            start += run.len;
            (lowest(run.len as usize) << (start - run.len), run)
        });
        let (classes, int_weights) =
            (classes.collect(), std::array::from_fn(|row| labels.int_weight_at(row)));
        buffers.rankings.forget(self.features.len());
        let (rows, features) = (lowest(labels.len()), 0..buffers.features.len());
        buffers.open.push(OpenNode { id, rows, depth: root.depth, features, basis: Basis::Nothing });

        let mut small_subtree =
            SmallSubtree { search: self, root, read, drawing, buffers, int_weights, classes };
        while let Some(mut node) = small_subtree.buffers.open.pop() {
            let binary_node = match &labels.targets {
                Targets::Classes(_) => small_subtree.of_classes(&mut node, binary_nodes.len()),
                Targets::Numbers { values, scale, .. } => {
                    small_subtree.of_numbers(&mut node, values, *scale, binary_nodes.len())
                }
            };
            if let BinaryNode::Split(_) = binary_node {
                binary_nodes.extend([BinaryNode::default(), BinaryNode::default()]);
            }
            binary_nodes[node.id] = binary_node;
        }
    }
}

impl SmallSubtree<'_> {
    fn of_classes(&mut self, node: &mut OpenNode, first_child: usize) -> BinaryNode<Neighbours> {
        let present =
            self.classes.iter().map(|&(rows, run)| (rows & node.rows, run)).filter(|&(rows, _)| rows != 0);
        let mut runs = SmallVec::<[Run; CHANNELS]>::new();
        for (rows, run) in present.clone() {
            runs.push(Run { int_weight: members(rows).map(|row| self.int_weights[row]).sum(), ..run });
        }
        let weight = runs.iter().map(|run| run.int_weight as f64 * run.factor).sum();
        if runs.len() > 1 && self.search.may_split(weight, node.depth) {
            if node.basis != Basis::Classes(runs.len()) {
                node.basis = Basis::Classes(runs.len());
                for (channel, (rows, _)) in present.enumerate() {
                    for row in members(rows) {
                        self.buffers.scratch.rows[row] = [0; CHANNELS];
                        self.buffers.scratch.rows[row][channel] = self.int_weights[row];
                    }
                }
            }
            let impurity = Impurity::of(self.search.settings.criterion);
            let split = match runs.len() {
                2 => self.split(&Classes::<[i64; 2]>::new(&runs, impurity), node, first_child),
                _ => self.split(&Classes::<SmallVec<_>>::new(&runs, impurity), node, first_child),
            };
            if let Some(split) = split {
                return BinaryNode::Split(split);
            }
        }
        let mut weights = SmallVec::new();
        runs.iter().for_each(|run| weights.push((run.class, run.weight(self.search.unit))));
        BinaryNode::Leaf(Leaf::Classes(weights))
    }

    fn of_numbers(
        &mut self,
        node: &mut OpenNode,
        values: &[f64],
        root: Scale,
        first_child: usize,
    ) -> BinaryNode<Neighbours> {
        let (mut extent, mut int_weight) = (Extent::default(), 0);
        for row in members(node.rows) {
            (extent, int_weight) = (extent.with(values[row]), int_weight + self.int_weights[row]);
        }
        if extent.low == extent.high {
            return BinaryNode::Leaf(Leaf::Numbers(smallvec![
                int_weight as f64 * self.search.unit,
                extent.low + 0.0,
                0.0
            ]));
        }
        if self.search.may_split(int_weight as f64, node.depth) {
            let scale = match node.basis {
                Basis::Scale(parent) => Scale::below(Some(parent), extent, int_weight),
                _ => root,
            };
            let (is_stale, mut total) = (node.basis != Basis::Scale(scale), Moments::default());
            node.basis = Basis::Scale(scale);
            for row in members(node.rows) {
                let channels = &mut self.buffers.scratch.rows[row];
                if is_stale {
                    channels[..total.len()]
                        .copy_from_slice(&scale.moments(values[row], self.int_weights[row]));
                }
                total = std::array::from_fn(|channel| total[channel] + channels[channel]);
            }
            if let Some(split) = self.split(&Variance::new(total, scale), node, first_child) {
                return BinaryNode::Split(split);
            }
        }
        let (own, int_weights): (SmallVec<[_; ROWS]>, SmallVec<[_; ROWS]>) =
            members(node.rows).map(|row| (values[row], self.int_weights[row])).unzip();
        BinaryNode::Leaf(Leaf::of([(
            0,
            moments::leaf(&own, |row| int_weights[row], extent, int_weight, self.search.unit),
        )]))
    }

    /// Splits a node if it can be, and opens its children.
    #[inline(always)]
    fn split<O: Objective>(
        &mut self,
        objective: &O,
        node: &OpenNode,
        first_child: usize,
    ) -> Option<BinarySplit<Neighbours>> {
        let SmallSubtreeBuffers { features, open, rankings, scratch } = &mut *self.buffers;
        // Every list above this node's belongs to a subtree that is finished.
        features.truncate(node.features.end);
        features.extend_from_within(node.features.clone());
        self.drawing = self.drawing.branch(0);
        let search = NodeSearch {
            search: self.search,
            objective,
            labels: &self.root.labels,
            ids: self.root.ids,
            moments: &[],
            known_only: false,
        };
        let (best, varying) = search.best_in_small_subtree(
            node.rows,
            (&mut features[node.features.end..], self.drawing),
            (rankings, self.read),
            scratch,
        );
        let (split, first) = best?.into_split(&search, rankings, node.rows, scratch, first_child);
        for (id, rows) in [(first_child + 1, node.rows & !first), (first_child, first)] {
            let features = node.features.end..node.features.end + varying;
            open.push(OpenNode { id, rows, depth: node.depth + 1, features, basis: node.basis });
        }
        Some(split)
    }
}
