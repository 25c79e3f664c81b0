//! From the builder's nodes to a model: packing each tree, and then listing the thresholds that they use.

use arrow::array::ArrayRef;
use arrowwood_model::internal::{BinaryNode, Forest, PackedTree, Predicate, threshold_type};
use arrowwood_model::{Feature, Model};
use arrowwood_table::{Column, Value, array_of};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::population::Population;
use crate::grow::feature_of;
use crate::prune::prune_trees;
use crate::search::Neighbours;
use crate::settings::Settings;

/// A tree that numbers features as the table does, and whose thresholds are positions in its own lists.
pub(super) struct Grown {
    tree: PackedTree,
    /// One list for each feature.
    thresholds: Vec<Vec<Neighbours>>,
}

/// What each node of a forest takes at the peak, which is when the forest is saved.
const NODE_BYTES: usize = 32;
/// And each level that a split lists, or class that a leaf holds beyond its first.
const LISTED_BYTES: usize = 8;
const CLASS_BYTES: usize = 20;
/// And each threshold on a column of many values, few of which other trees share.
const THRESHOLD_BYTES: usize = 90;

impl Grown {
    /// About what the tree adds to its forest's peak memory.
    pub fn bytes(&self, features: &[Column]) -> usize {
        let binned = self.thresholds.iter().zip(features).filter(|(_, column)| column.bins().is_some());
        let (levels, classes) = self.tree.listed();
        NODE_BYTES * self.tree.len()
            + LISTED_BYTES * levels
            + CLASS_BYTES * classes
            + THRESHOLD_BYTES * binned.map(|(thresholds, _)| thresholds.len()).sum::<usize>()
    }

    /// Packs the nodes breadth first, which forgets the order in which they were grown.
    pub fn new(
        binary_nodes: &[BinaryNode<Neighbours>],
        population: &Population,
        features: &[Column],
    ) -> Self {
        let (mut tree, mut thresholds) =
            (PackedTree::with_capacity(binary_nodes.len() / 2), vec![Vec::new(); features.len()]);
        let mut queue = Vec::with_capacity(binary_nodes.len());
        queue.push(0);
        for next in 0..binary_nodes.len() {
            let split = match &binary_nodes[queue[next]] {
                BinaryNode::Split(split) => split,
                BinaryNode::Leaf(leaf) => {
                    tree.push_leaf(leaf);
                    continue;
                }
            };
            let feature = split.feature as usize;
            let (thresholds, levels) = (&mut thresholds[feature], &population.levels[feature]);
            let predicate = match &split.predicate {
                Predicate::AtMost(neighbours) => {
                    thresholds.push(*neighbours);
                    Predicate::AtMost(thresholds.len() as u32 - 1)
                }
                Predicate::IsKnown => Predicate::IsKnown,
                Predicate::Subset(sides) => {
                    let mut sides = sides.clone();
                    sides.iter_mut().flatten().for_each(|level| *level = levels[*level as usize]);
                    Predicate::Subset(sides)
                }
            };
            let present = levels.last().zip(population.statistics[feature].is_present.last());
            tree.push_split(
                split.feature,
                &predicate,
                split.route,
                present.map_or(0, |(&before, &last)| before as usize + usize::from(last)),
            );
            queue.extend([split.first_child, split.first_child + 1]);
        }
        Self { tree, thresholds }
    }
}

/// The model, pruned at any `alpha`, and the position in the table of each feature that it tests.
pub(super) fn model(
    grown: Vec<Grown>,
    population: &Population,
    columns: &[Column],
    settings: &Settings,
    alpha: Option<f64>,
) -> (Model, Vec<usize>) {
    let features: Vec<_> = columns
        .par_iter()
        .zip(&population.statistics)
        .map(|(column, statistics)| feature_of(column, statistics))
        .collect();
    let (thresholds, positions): (Vec<_>, Vec<_>) = (columns, &features)
        .into_par_iter()
        .enumerate()
        .with_max_len(1)
        .map(|(index, (column, feature))| {
            merged(grown.iter().map(|tree| &tree.thresholds[index][..]), column, feature)
        })
        .unzip();
    let trees = grown.into_par_iter().enumerate().map(|(index, Grown { mut tree, .. })| {
        for (feature, threshold) in tree.references() {
            threshold
                .into_iter()
                .for_each(|threshold| *threshold = positions[*feature as usize][index][*threshold as usize]);
        }
        tree
    });
    let (targets, commonest) = (population.targets.clone(), population.commonest.clone());
    let means = population.means.clone();
    let mut forest = Forest { targets, commonest, means, shrinkage: 0.0, thresholds, trees: trees.collect() };
    if let Some(alpha) = alpha.filter(|&alpha| alpha > 0.0) {
        prune_trees(&mut forest, &features, settings.criterion, alpha);
    }
    let (tested, features) = forest.renumber_features(features.into_iter().enumerate()).into_iter().unzip();
    (Model::of_forest(settings.algorithm, settings.criterion, features, forest), tested)
}

/// One feature's distinct thresholds, ascending, and the position among them of each one in each list.
fn merged<'a>(
    lists: impl Iterator<Item = &'a [Neighbours]>,
    column: &Column,
    feature: &Feature,
) -> (ArrayRef, Vec<Vec<u32>>) {
    let (mut numbers, mut values) = (HashMap::new(), Vec::new());
    let mut number = |&neighbours: &Neighbours| {
        *numbers.entry(neighbours).or_insert_with(|| {
            values.push(column.threshold(neighbours[0], neighbours[1]));
            values.len() as u32 - 1
        })
    };
    let mut lists: Vec<Vec<u32>> = lists.map(|list| list.iter().map(&mut number).collect()).collect();

    // The nearest floats settle nearly every comparison, far sooner than the values would.
    let mut order: Vec<(f64, u32)> =
        values.iter().map(|value| value.to_f64().unwrap_or_default()).zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut positions, mut distinct) = (vec![0; values.len()], Vec::<Value>::new());
    for near in order.chunk_by_mut(|a, b| a.0 == b.0) {
        near.sort_unstable_by(|a, b| {
            values[a.1 as usize].compare(&values[b.1 as usize]).unwrap_or(std::cmp::Ordering::Equal)
        });
        for &mut (_, number) in near {
            let value = &values[number as usize];
            distinct.extend((distinct.last() != Some(value)).then(|| value.clone()));
            positions[number as usize] = distinct.len() as u32 - 1;
        }
    }
    lists.iter_mut().flatten().for_each(|number| *number = positions[*number as usize]);
    (array_of(&distinct, threshold_type(feature)).expect("a threshold is a value of its type"), lists)
}
