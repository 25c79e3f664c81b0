//! Judges a forest on its training rows, each by the trees that did not draw it.
//!
//! A feature's importance is the rise in each tree's loss when that feature is permuted among a sample of those
//! rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use arrow::util::bit_iterator::BitIndexIterator;
use arrowwood_model::internal::{Forest, NodeRef, PackedTree, class_ranges, shares};
use arrowwood_model::{Estimates, Model, Router};
use arrowwood_table::{Block, Column, Progress};
use rayon::prelude::*;

use super::Grower;
use super::bagging::Bagging;
use super::population::Population;
use crate::error::Error;
use crate::histogram::TargetValues;
use crate::random::draw;

const BLOCK_ROWS: usize = 64 * 1024;
/// Features are shuffled among a sample of up to about this many rows, or this many cells ...
const SAMPLE_ROWS: usize = 32 * 1024;
const SAMPLE_CELLS: usize = 8 << 20;
/// ... of which the trees between them try this many, or each at least the second number.
const TRIED_ROWS: usize = 100_000;
const TRIED_ROWS_A_TREE: usize = 100;
/// A useless feature's rise is seldom more than the loss of this many rows, plus this many standard errors.
const CHANCE_ROWS: f64 = 4.0;
const STANDARD_ERRORS: f64 = 2.0;

/// A forest's training rows, and which of them each tree did without.
#[derive(Clone)]
pub struct Bags {
    /// The model's features.
    columns: Vec<Column>,
    population: Arc<Population>,
    bagging: Arc<Bagging>,
    /// The number of rows in the table, and of trees.
    rows: usize,
    trees: usize,
    seed: u64,
    /// The weight of an effective row.
    row_weight: f64,
    /// What they showed, if tuning has looked already.
    assessed: Option<OutOfBag>,
}

/// What the trees make of the rows that they did not draw. Each list has an entry for every row of the table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutOfBag {
    /// Each target's predictions. A row that every tree drew, or that was not trained on, has none.
    pub estimates: Vec<Estimates>,
    /// Each target's true number, or the position of its true class.
    pub truths: Vec<Vec<f64>>,
    /// Each row's weight, or 0 if it has no prediction.
    pub weights: Vec<f64>,
    /// For each of the model's features, its share of the rises in a tree's error rate or mean squared error
    /// that shuffling each among those rows brings, on average over the trees and the targets.
    pub importances: Vec<f64>,
}

/// Some of the table's rows, with their keys a row at a time.
#[derive(Default)]
struct PermutationSample {
    rows: Vec<usize>,
    keys: Vec<u32>,
}

impl std::fmt::Debug for Bags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bags").field("trees", &self.trees).finish_non_exhaustive()
    }
}

impl Bags {
    /// For so many of a grower's `trees`, which test the features at some positions.
    pub(super) fn new(grower: &Grower, tested: &[usize], trees: usize) -> Self {
        Self {
            columns: tested.iter().map(|&feature| grower.table.features()[feature].clone()).collect(),
            population: Arc::clone(&grower.population),
            bagging: Arc::clone(&grower.bagging),
            rows: grower.table.data.labels.len(),
            trees,
            seed: grower.options.seed,
            row_weight: grower.row_weight,
            assessed: None,
        }
    }

    /// Keeps an assessment, to be given in place of another.
    pub(super) fn remember(&mut self, assessed: OutOfBag) {
        self.assessed = Some(assessed);
    }

    /// What sending the rows down a model takes: its router, their blocks, and those that each tree did without.
    fn prepare<'m>(&self, model: &'m Model) -> Result<(Router<'m>, Vec<Block>, Vec<BooleanBuffer>), Error> {
        let types: Vec<_> = self.columns.iter().map(|column| column.data_type().clone()).collect();
        let blocks = match self.columns.len() {
            0 => vec![Block { first_row: 0, rows: self.rows, slices: Vec::new() }],
            _ => Block::cut(&self.columns, BLOCK_ROWS),
        };
        let left_out =
            (0..self.trees).into_par_iter().map(|tree| self.bagging.left_out(tree, self.rows)).collect();
        Ok((Router::new(model, &types)?, blocks, left_out))
    }

    /// Visits, in order, each row that trees in both halves of a forest did without. It comes with the number of
    /// those in each half, and a target's position and its estimates by each half.
    pub(super) fn for_each_halved(
        &self,
        model: &Model,
        forest: &Forest,
        mut visit: impl FnMut(usize, [f64; 2], usize, [&[(u32, f64)]; 2]),
    ) -> Result<(), Error> {
        let (router, blocks, left_out) = self.prepare(model)?;
        for block in blocks {
            let runs = router.for_runs(forest, &block, |keyed, _, _| {
                let rows =
                    block.first_row as usize + keyed.rows.start..block.first_row as usize + keyed.rows.end;
                let half = |half: usize| {
                    let (mut votes, trees) = (vec![0.0; rows.len()], left_out.iter().skip(half).step_by(2));
                    trees
                        .flat_map(|own| offsets(own, &rows))
                        .for_each(|offset| votes[usize::from(offset)] += 1.0);
                    let choose = |tree: usize, chosen: &mut Vec<u16>| {
                        chosen.extend(
                            (tree % 2 == half).then(|| offsets(&left_out[tree], &rows)).into_iter().flatten(),
                        )
                    };
                    (votes, keyed.estimate(forest, choose))
                };
                ([0, 1].map(half), rows)
            });
            for ([first, second], rows) in runs {
                for (offset, row) in rows.enumerate().filter(|&(at, _)| first.0[at] * second.0[at] > 0.0) {
                    for (target, (own, other)) in first.1.iter().zip(&second.1).enumerate() {
                        visit(
                            row,
                            [first.0[offset], second.0[offset]],
                            target,
                            [own.row(offset), other.row(offset)],
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// Sends each row down the trees of `model` that did not draw it. Gives `None` for any other model than
    /// the forest that these bags came with.
    pub fn assess(&self, model: &Model, progress: &Progress) -> Result<Option<OutOfBag>, Error> {
        let is_own = |forest: &&Forest| {
            forest.trees.len() == self.trees
                && forest.thresholds.len() == self.columns.len()
                && forest.targets.iter().map(|own| &own.classes).eq(self
                    .population
                    .targets
                    .iter()
                    .map(|own| &own.classes))
        };
        let Some(forest) = model.forest().filter(is_own) else { return Ok(None) };
        if self.assessed.is_some() {
            return Ok(self.assessed.clone());
        }
        let (rows, features) = (self.rows, self.columns.len());
        progress.begin("scoring out of bag", rows as u64);
        let (router, blocks, left_out) = self.prepare(model)?;
        let sparsity = rows.div_ceil(SAMPLE_ROWS.min(SAMPLE_CELLS / features.max(1)).max(1)) as u64;
        let (mut estimates, mut sample) = (Vec::new(), PermutationSample::default());
        for block in blocks {
            let runs = router.for_runs(forest, &block, |keyed, _, _| {
                let (first, count) = (block.first_row as usize + keyed.rows.start, keyed.rows.len());
                let mut sample = PermutationSample::default();
                for row in
                    (first..first + count).filter(|&row| draw(self.seed, row as u64).is_multiple_of(sparsity))
                {
                    sample.rows.push(row);
                    sample.keys.extend((0..features).map(|feature| keyed.key(feature, row - first)));
                }
                (
                    keyed.estimate(forest, |tree, chosen| {
                        chosen.extend(offsets(&left_out[tree], &(first..first + count)))
                    }),
                    sample,
                )
            });
            for (later, own) in runs {
                Estimates::extend_all(&mut estimates, later);
                sample.rows.extend(own.rows);
                sample.keys.extend(own.keys);
            }
            progress.advance(block.rows as u64);
            if progress.is_cancelled() {
                return Err(Error::Cancelled);
            }
        }

        let unit = model.largest_unit();
        let each: Vec<_> = (0..forest.trees.len())
            .into_par_iter()
            .filter_map(|tree| self.rises((forest, unit), tree, &left_out[tree], &sample))
            .collect();
        let truths = match &self.population.target_values {
            TargetValues::Classes(targets) => {
                targets.iter().map(|(codes, _)| codes.iter().map(|&code| code.into()).collect()).collect()
            }
            TargetValues::Numbers(targets) => targets.clone(),
        };
        let weights = (0..rows)
            .map(|row| if estimates[0].row(row).is_empty() { 0.0 } else { self.population.row_weight(row) })
            .collect();
        Ok(Some(OutOfBag { estimates, truths, weights, importances: self.importances(&each, unit) }))
    }

    /// Each feature's share of the mean of the trees' `rises`. Any feature is a little correlated with the target
    /// in one table, and the trees try few rows, so a rise that those explain counts as none.
    fn importances(&self, rises: &[Vec<f64>], unit: f64) -> Vec<f64> {
        let (population, trees) = (&self.population, rises.len() as f64);
        let loss = |(target, means): (usize, &Vec<f64>)| match &population.target_values {
            TargetValues::Classes(_) => 1.0 - means.iter().map(|share| share * share).sum::<f64>(),
            TargetValues::Numbers(targets) => {
                let error = |&row: &u32| {
                    population.influence(row as usize) / population.weight
                        * (targets[target][row as usize] / unit - means[0] / unit).powi(2)
                };
                self.bagging.store.ids().iter().map(error).sum()
            }
        };
        let loss = population.means.iter().enumerate().map(loss).sum::<f64>() / population.means.len() as f64;
        let by_chance = CHANCE_ROWS * loss * (self.row_weight / population.weight);
        let (all, clear): (Vec<_>, Vec<_>) = (0..self.columns.len())
            .map(|feature| {
                let mean = rises.iter().map(|own| own[feature] / trees).sum::<f64>().max(0.0) + 0.0;
                let error = rises.iter().map(|own| (own[feature] - mean).powi(2)).sum::<f64>().sqrt() / trees;
                (mean, if mean > by_chance + STANDARD_ERRORS * error { mean } else { 0.0 })
            })
            .unzip();
        shares(if clear.iter().any(|&rise| rise > 0.0) { clear } else { all })
    }

    /// The rise in one tree's loss that shuffling each feature brings, if it left out rows to shuffle.
    ///
    /// Only a feature that a row is asked about can change its leaf, and only from the first split on it.
    fn rises(
        &self,
        (forest, unit): (&Forest, f64),
        position: usize,
        left_out: &BooleanBuffer,
        sample: &PermutationSample,
    ) -> Option<Vec<f64>> {
        let (tree, features, seed) =
            (&forest.trees[position], self.columns.len(), draw(!self.seed, position as u64));
        let mut tried: Vec<_> =
            (0..sample.rows.len()).filter(|&at| left_out.value(sample.rows[at])).collect();
        let count = tried.len().min((TRIED_ROWS / forest.trees.len()).max(TRIED_ROWS_A_TREE));
        for turn in 0..count {
            let other = turn + (draw(seed, turn as u64) % (tried.len() - turn) as u64) as usize;
            tried.swap(turn, other);
        }
        let tried = Some(&tried[..count]).filter(|tried| tried.len() > 1)?;

        let firsts: Vec<u32> = class_ranges(&forest.targets).iter().map(|range| range.start).collect();
        let total: f64 = tried.iter().map(|&at| self.population.influence(sample.rows[at])).sum();
        let (mut rises, mut last_diverted) = (vec![0.0; features], vec![usize::MAX; features]);
        let mut diversions = Vec::new();
        // Each row borrows the values of the next, which is a random permutation that moves them all.
        for (&at, &lender) in tried.iter().zip(tried.iter().cycle().skip(1)) {
            let [own, lent] = [at, lender].map(|at| &sample.keys[at * features..][..features]);
            let mut place = tree.root();
            while !place.is_leaf() {
                let feature = tree.feature(place);
                let other = tree.child(place, lent[feature]);
                place = tree.child(place, own[feature]);
                if other != place && std::mem::replace(&mut last_diverted[feature], at) != at {
                    diversions.push((feature, other));
                }
            }
            let row = sample.rows[at];
            let loss = self.loss(tree, place, row, (&firsts, unit));
            for (shuffled, mut place) in diversions.drain(..) {
                while !place.is_leaf() {
                    let feature = tree.feature(place);
                    place = tree.child(place, if feature == shuffled { lent } else { own }[feature]);
                }
                rises[shuffled] += self.population.influence(row) / total
                    * (self.loss(tree, place, row, (&firsts, unit)) - loss);
            }
        }
        Some(rises)
    }

    /// The share of a leaf that is not of a row's class, or its squared error, on average over the targets.
    /// `firsts` has the number of each target's first class, and numbers are measured in `unit`.
    fn loss(&self, tree: &PackedTree, leaf: NodeRef, row: usize, (firsts, unit): (&[u32], f64)) -> f64 {
        match &self.population.target_values {
            TargetValues::Classes(targets) => {
                let shares = tree.shares(leaf);
                let right = targets.iter().zip(firsts).filter_map(|((codes, _), first)| {
                    shares.binary_search_by_key(&(first + codes[row]), |share| share.class).ok()
                });
                1.0 - right.map(|at| shares[at].weight).sum::<f64>()
                    / shares.iter().map(|share| share.weight).sum::<f64>()
            }
            TargetValues::Numbers(targets) => {
                let means = tree.figures(leaf)[1..].iter().step_by(2);
                targets
                    .iter()
                    .zip(means)
                    .map(|(values, mean)| (values[row] / unit - mean / unit).powi(2))
                    .sum::<f64>()
                    / targets.len() as f64
            }
        }
    }
}

/// The offsets, among some rows, of those that a tree did without.
fn offsets<'a>(left_out: &'a BooleanBuffer, rows: &Range<usize>) -> impl Iterator<Item = u16> + use<'a> {
    BitIndexIterator::new(left_out.values(), left_out.offset() + rows.start, rows.len())
        .map(|offset| offset as u16)
}
