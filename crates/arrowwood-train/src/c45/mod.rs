//! C4.5 as Weka's J48 computes it: a strategy for the builder, and the pruning that needs its rows.
//!
//! A row with a missing value enters every branch with a share of its weight, so children can't be parts of
//! their parent's slices. Each node gathers its own copy instead, and counts it as any other node would.

mod attribute;
mod cases;
mod cut;
mod raise;
mod score;

use std::sync::Arc;

use arrowwood_count::Kernel;
use arrowwood_model::{Missing, Node, Split, Test, Tree};
use arrowwood_table::{Column, Kind, Progress, Value};
use smallvec::SmallVec;

use self::cases::{CodeTest, Portion};
use self::score::{Offer, Scorer};
use crate::grow::{Strategy, grow};
use crate::histogram::{ColumnStatistics, Store, StoredColumn};
use crate::options::Pruning;
use crate::parallel::{Parallelism, concatenate};
use crate::search::{SplitGain, Workspace};
use crate::settings::Settings;

/// C4.5's tolerance: figures closer than this are equal. It decides ties, and so is part of the algorithm.
const EPSILON: f64 = 1e-6;
/// A subtree that saves no more errors than this is collapsed.
const COLLAPSE_MARGIN: f64 = 1e-3;

/// Whether `a` is above `b` by more than the tolerance.
fn exceeds(a: f64, b: f64) -> bool {
    a - b > EPSILON
}

/// Whether `a` is above `b` or within the tolerance of it.
fn reaches(a: f64, b: f64) -> bool {
    b - a < EPSILON
}

/// Grows, collapses and, if asked, prunes a tree. Every ordered feature's codes must be its exact ranks.
pub(crate) fn build(
    store: Store,
    features: &[Column],
    statistics: &[ColumnStatistics],
    settings: &Settings,
    progress: &Progress,
) -> Tree {
    let (columns, portion) = Portion::of_all(store);
    let strategy = C45 { scorer: Scorer::new(features, statistics, settings, &portion), features, settings };
    let root = NodeCases { depth: 0, columns: Arc::new(columns), portion };
    let raises = settings.pruning == Pruning::Pessimistic;
    let original = raises.then(|| (root.columns.clone(), root.portion.clone()));

    let weight = root.portion.to_leaf().weight;
    let mut tree = collapse(grow(&strategy, root, weight, settings, progress), strategy.scorer.weight_unit);
    if let Some((columns, portion)) = original {
        progress.begin("pruning", 0);
        tree = raise::prune(tree, &strategy, &columns, portion);
    }
    for split in tree.splits_mut() {
        let feature = &features[split.feature];
        if let (CodeTest::UpTo(rank), Kind::Ordered, Some(levels)) =
            (CodeTest::of(&split.test), feature.kind(), feature.levels())
        {
            split.test = Value::at(levels, rank as usize).map_or(Test::IsKnown, Test::Threshold);
        }
    }
    tree
}

/// Makes a leaf of every node whose subtree makes as many training errors as it does.
fn collapse(tree: Tree, weight_unit: f64) -> Tree {
    let own: Vec<f64> = tree.nodes().iter().map(Node::errors).collect();
    let mut below = own.clone();
    for (id, node) in tree.nodes().iter().enumerate().rev().filter(|(_, node)| node.split.is_some()) {
        below[id] = below[node.children()].iter().sum();
    }
    tree.keeping(|id| below[id] < own[id] - COLLAPSE_MARGIN * weight_unit)
}

struct C45<'a> {
    scorer: Scorer<'a>,
    features: &'a [Column],
    settings: &'a Settings,
}

/// Some of the rows of `columns`, which are an ancestor's until this node has been searched.
struct NodeCases {
    depth: usize,
    columns: Arc<Vec<StoredColumn>>,
    portion: Portion,
}

impl Strategy for C45<'_> {
    type Rows = NodeCases;
    type Choice = Offer;
    type Node = Node;
    type Workspace = Workspace;

    fn shape(&self, rows: &NodeCases) -> (usize, usize) {
        (rows.portion.len(), rows.columns.len())
    }

    fn choose(
        &self,
        rows: &mut NodeCases,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Option<(Offer, SplitGain)> {
        let (node, unit) = (rows.portion.to_leaf(), self.scorer.weight_unit);
        let least = self.settings.min_split.max(2.0 * self.settings.min_leaf);
        if rows.depth >= self.settings.max_depth
            || exceeds(least / unit, node.weight / unit)
            || node.errors() < EPSILON * unit
        {
            return None;
        }
        let mut store = rows.portion.gather(&rows.columns, parallelism);
        let int_weight_unit = store.unit;
        let mut counted = store.root();
        counted.count(Kernel::detect(), parallelism);
        let labels = &counted.labels;
        let score = |columns: &mut [crate::histogram::NodeColumn], workspace: &mut Workspace| match labels
            .channels()
        {
            2 => self.scorer.offers::<[i64; 2]>(columns, labels, int_weight_unit, &mut workspace.histogram),
            _ => {
                self.scorer.offers::<SmallVec<_>>(columns, labels, int_weight_unit, &mut workspace.histogram)
            }
        };
        let offers = parallelism.map_reduce(&mut counted.columns, 16, score, concatenate);
        drop(counted);

        store.columns.retain(|column| offers.binary_search_by_key(&column.feature, |offer| offer.0).is_ok());
        rows.columns = Arc::new(store.columns);
        let winner = self.scorer.select(offers.into_iter().filter_map(|(_, offer)| offer).collect())?;
        let split_gain = SplitGain { gain: winner.gain * node.weight, branches: winner.branches };
        Some((winner, split_gain))
    }

    fn divide(
        &self,
        rows: NodeCases,
        offer: Offer,
        children: &mut Vec<NodeCases>,
        _: &mut Parallelism<Workspace>,
    ) -> Split {
        let Offer { feature, mut test, .. } = offer;
        let portions = self.distribute(&rows.columns, feature, &mut test, &rows.portion.into_cases());
        let child = |portion| NodeCases { depth: rows.depth + 1, columns: rows.columns.clone(), portion };
        children.extend(portions.into_iter().map(child));
        Split::new(feature, test, Missing::Shared)
    }

    fn leaf(&self, rows: &NodeCases) -> Node {
        rows.portion.to_leaf()
    }
}
