//! Judging a forest on its training rows, each by the trees that did not draw it.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use arrowwood_table::{Block, Column, Progress};
use rayon::prelude::*;

use super::population::Population;
use crate::model::{Forest, PackedTree, Place, class_ranges};
use crate::rows::{Draws, Responses, Store};
use crate::{Error, Estimates, Model, Router, Target, TrainingSet, draw};

const BLOCK_ROWS: usize = 64 * 1024;
/// Features are shuffled among a pool of up to about this many rows, or this many cells ...
const POOL_ROWS: usize = 32 * 1024;
const POOL_CELLS: usize = 8 << 20;
/// ... of which the trees between them try this many, or each at least the second number.
const TRIED_ROWS: usize = 100_000;
const TRIED_ROWS_A_TREE: usize = 100;

/// A forest's training rows, and which of them each tree did without.
#[derive(Clone)]
pub struct Bags {
    /// The model's features.
    columns: Vec<Column>,
    targets: Vec<Target>,
    responses: Responses,
    weights: Option<Vec<f64>>,
    /// The rows that could be drawn, of so many in the table.
    store: Arc<Store>,
    rows: usize,
    /// One for each tree.
    draws: Vec<Draws>,
    seed: u64,
}

/// What the trees make of the rows that they did not draw. Each list has an entry for every row of the table.
#[derive(Clone, Debug)]
pub struct OutOfBag {
    /// Each target's predictions. A row that every tree drew, or that was not trained on, has none.
    pub estimates: Vec<Estimates>,
    /// Each target's true number, or the position of its true class.
    pub truths: Vec<Vec<f64>>,
    /// Each row's weight, or 0 if it has no prediction.
    pub weights: Vec<f64>,
    /// For each of the model's features, how much shuffling it among those rows raises a tree's error rate
    /// or mean squared error, on average over the trees and the targets.
    pub importances: Vec<f64>,
}

/// Some of the table's rows, with their keys a row at a time.
#[derive(Default)]
struct Pool {
    rows: Vec<usize>,
    keys: Vec<u32>,
}

impl std::fmt::Debug for Bags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bags").field("trees", &self.draws.len()).finish_non_exhaustive()
    }
}

impl Bags {
    pub(super) fn new(
        table: TrainingSet,
        tested: &[usize],
        population: Population,
        draws: Vec<Draws>,
        seed: u64,
    ) -> Self {
        let rows = table.data.labels.len();
        let columns = tested.iter().map(|&feature| table.features()[feature].clone()).collect();
        let weights = table.data.weights.map(|weights| weights.values);
        Self {
            columns,
            targets: population.targets,
            responses: population.responses,
            weights,
            store: population.store.into(),
            rows,
            draws,
            seed,
        }
    }

    /// Sends each row down the trees of `model` that did not draw it. Gives `None` for any other model than
    /// the forest that these bags came with.
    pub fn assess(&self, model: &Model, progress: &Progress) -> Result<Option<OutOfBag>, Error> {
        let is_own = |forest: &&Forest| {
            forest.trees.len() == self.draws.len()
                && forest.thresholds.len() == self.columns.len()
                && forest
                    .targets
                    .iter()
                    .map(|own| &own.classes)
                    .eq(self.targets.iter().map(|own| &own.classes))
        };
        let Some(forest) = model.forest.as_deref().filter(is_own) else { return Ok(None) };
        let types: Vec<_> = self.columns.iter().map(|column| column.data_type().clone()).collect();
        let (router, rows, features) = (Router::new(model, &types)?, self.rows, self.columns.len());
        let blocks = match features {
            0 => vec![Block { first_row: 0, rows, pieces: Vec::new() }],
            _ => Block::cut(&self.columns, BLOCK_ROWS),
        };
        progress.begin("scoring out of bag", rows as u64);
        let left_out: Vec<_> = self.draws.par_iter().map(|&draws| self.store.left_out(draws, rows)).collect();
        let sparsity = rows.div_ceil(POOL_ROWS.min(POOL_CELLS / features.max(1)).max(1)) as u64;
        let (mut estimates, mut pool) = (Vec::new(), Pool::default());
        for block in blocks {
            let runs = router.for_runs(forest, &block, |keyed, _, _| {
                let (first, count) = (block.first_row as usize + keyed.rows.start, keyed.rows.len());
                let mut pool = Pool::default();
                for row in
                    (first..first + count).filter(|&row| draw(self.seed, row as u64).is_multiple_of(sparsity))
                {
                    pool.rows.push(row);
                    pool.keys.extend((0..features).map(|feature| keyed.key(feature, row - first)));
                }
                (
                    keyed.estimate(forest, |tree, chosen| {
                        chosen.extend(
                            left_out[tree].slice(first, count).set_indices().map(|offset| offset as u16),
                        )
                    }),
                    pool,
                )
            });
            for (later, own) in runs {
                Estimates::extend_all(&mut estimates, later);
                pool.rows.extend(own.rows);
                pool.keys.extend(own.keys);
            }
            progress.advance(block.rows as u64);
            if progress.is_cancelled() {
                return Err(Error::Cancelled);
            }
        }

        let each: Vec<_> = (0..forest.trees.len())
            .into_par_iter()
            .filter_map(|tree| self.rises(forest, tree, &left_out[tree], &pool))
            .collect();
        let mean =
            |feature: usize| each.iter().map(|rises| rises[feature] / each.len() as f64).sum::<f64>() + 0.0;
        let truths = match &self.responses {
            Responses::Classes(targets) => {
                targets.iter().map(|(codes, _)| codes.iter().map(|&code| code.into()).collect()).collect()
            }
            Responses::Numbers(targets) => targets.clone(),
        };
        let weights = (0..rows)
            .map(|row| if estimates[0].row(row).is_empty() { 0.0 } else { self.weight(row) })
            .collect();
        Ok(Some(OutOfBag { estimates, truths, weights, importances: (0..features).map(mean).collect() }))
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The rise in one tree's loss that shuffling each feature brings, if it left out rows to shuffle.
    ///
    /// Only a feature that a row is asked about can change its leaf, and only from the first split on it.
    fn rises(
        &self,
        forest: &Forest,
        position: usize,
        left_out: &BooleanBuffer,
        pool: &Pool,
    ) -> Option<Vec<f64>> {
        let (tree, features, seed) =
            (&forest.trees[position], self.columns.len(), draw(!self.seed, position as u64));
        let mut tried: Vec<_> = (0..pool.rows.len()).filter(|&at| left_out.value(pool.rows[at])).collect();
        let count = tried.len().min((TRIED_ROWS / forest.trees.len()).max(TRIED_ROWS_A_TREE));
        for turn in 0..count {
            let other = turn + (draw(seed, turn as u64) % (tried.len() - turn) as u64) as usize;
            tried.swap(turn, other);
        }
        let tried = Some(&tried[..count]).filter(|tried| tried.len() > 1)?;

        let firsts: Vec<u32> = class_ranges(&forest.targets).iter().map(|range| range.start).collect();
        let total: f64 = tried.iter().map(|&at| self.weight(pool.rows[at])).sum();
        let (mut rises, mut last_diverted) = (vec![0.0; features], vec![usize::MAX; features]);
        let mut diversions = Vec::new();
        // Each row borrows the values of the next, which is a random permutation that moves them all.
        for (&at, &lender) in tried.iter().zip(tried.iter().cycle().skip(1)) {
            let [own, lent] = [at, lender].map(|at| &pool.keys[at * features..][..features]);
            let mut place = tree.root();
            while !place.is_leaf() {
                let feature = tree.feature(place);
                let other = tree.child(place, lent[feature]);
                place = tree.child(place, own[feature]);
                if other != place && std::mem::replace(&mut last_diverted[feature], at) != at {
                    diversions.push((feature, other));
                }
            }
            let row = pool.rows[at];
            let loss = self.loss(tree, place, row, &firsts);
            for (shuffled, mut place) in diversions.drain(..) {
                while !place.is_leaf() {
                    let feature = tree.feature(place);
                    place = tree.child(place, if feature == shuffled { lent } else { own }[feature]);
                }
                rises[shuffled] += self.weight(row) / total * (self.loss(tree, place, row, &firsts) - loss);
            }
        }
        Some(rises)
    }

    /// The share of a leaf that is not of a row's class, or its squared error, on average over the targets.
    /// `firsts` has the number of each target's first class.
    fn loss(&self, tree: &PackedTree, leaf: Place, row: usize, firsts: &[u32]) -> f64 {
        match &self.responses {
            Responses::Classes(targets) => {
                let shares = tree.shares(leaf);
                let right = targets.iter().zip(firsts).filter_map(|((codes, _), first)| {
                    shares.binary_search_by_key(&(first + codes[row]), |share| share.class).ok()
                });
                1.0 - right.map(|at| shares[at].weight).sum::<f64>()
                    / shares.iter().map(|share| share.weight).sum::<f64>()
            }
            Responses::Numbers(targets) => {
                let means = tree.figures(leaf)[1..].iter().step_by(2);
                targets.iter().zip(means).map(|(values, mean)| (values[row] - mean).powi(2)).sum::<f64>()
                    / targets.len() as f64
            }
        }
    }
}
