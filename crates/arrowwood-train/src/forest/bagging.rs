//! The rows that each tree of a forest draws.
//!
//! It is the bootstrap, with three refinements. Duplicates are drawn or left out together, so that out-of-bag
//! rows are really new. The copies that a frequency stands for are drawn one by one. And a light row is drawn
//! less often in place of weighing less, since a tree that grows until its leaves are pure takes no notice of
//! weights. A heavy class is drawn more often, but only so far that some of its rows stay out of bag.

use arrow::buffer::BooleanBuffer;

use crate::histogram::{Run, Store};
use crate::random::{binomial, draw};

/// A heavy class is drawn up to this many times as often, which leaves 8% of its rows out of bag.
const MOST_OVERSAMPLING: f64 = 2.5;

/// The rows to draw from, and how. Lists go by a row's position in the store.
pub(super) struct Bagging {
    pub store: Store,
    /// The draws for each tree. With none, it takes every row once.
    count: Option<usize>,
    seed: u64,
    /// Each row's first duplicate, if any rows are duplicates.
    originals: Vec<u32>,
    /// Each row's frequency, if its copies are drawn one by one.
    frequencies: Vec<f64>,
    /// The class factor and the integer weight that a drawn row has at least.
    least_factor: f64,
    least_int_weight: i64,
    /// How many times as often as usual a row may be drawn.
    oversampling: f64,
}

impl Bagging {
    /// Draws a `share` of the rows, if one is given.
    pub fn new(store: Store, share: Option<f64>, seed: u64) -> Self {
        let count = share.map(|share| ((share * store.rows as f64).round() as usize).max(1));
        let (int_weight, weight) = store.runs.iter().fold((0.0, 0.0), |(int_weight, weight), run| {
            (int_weight + run.int_weight as f64, weight + run.weight(1.0))
        });
        let least_factor = if count.is_some() && int_weight > 0.0 { weight / int_weight } else { 0.0 };
        Self {
            store,
            count,
            seed,
            originals: Vec::new(),
            frequencies: Vec::new(),
            least_factor,
            least_int_weight: 1,
            oversampling: if count.is_some() { MOST_OVERSAMPLING } else { 1.0 },
        }
    }

    /// Keeps duplicates together, given each of the table's rows that counts with its first copy.
    pub fn keep_together(&mut self, first_copies: &[(u64, u64)], table_rows: usize) {
        let mut positions = vec![0; table_rows];
        (0..).zip(self.store.ids()).for_each(|(position, &row)| positions[row as usize] = position);
        self.originals = vec![0; self.store.rows];
        for &(row, first) in first_copies {
            self.originals[positions[row as usize] as usize] = positions[first as usize];
        }
    }

    /// Draws each copy on its own, given the frequency of each of the table's rows.
    pub fn separate_copies(&mut self, frequencies: &[f64]) {
        if self.count.is_some() {
            self.frequencies = self.store.ids().iter().map(|&row| frequencies[row as usize]).collect();
        }
    }

    /// Draws no row more often than usual, so that a small pilot forest has every class out of bag alike.
    pub fn without_oversampling(&mut self) {
        self.oversampling = 1.0;
    }

    /// Draws rows of less than the average weight less often, as it does those of a light class.
    pub fn thin_light_rows(&mut self) {
        if self.count.is_some() {
            let rows = self.store.rows;
            self.least_int_weight =
                (0..rows).map(|at| self.store.int_weight_at(at)).sum::<i64>() / rows as i64;
        }
    }

    /// Whether any tree leaves rows out.
    pub fn draws_rows(&self) -> bool {
        self.count.is_some()
    }

    /// How many times over drawing with replacement makes chance gains what they would have been.
    pub fn design_effect(&self) -> f64 {
        1.0 + self.share()
    }

    fn share(&self) -> f64 {
        self.count.map_or(0.0, |count| count as f64 / self.store.rows as f64)
    }

    /// The weight that an integer weight of 1 in a bag stands for.
    pub fn unit(&self) -> f64 {
        self.frequencies
            .first()
            .map_or(self.store.unit, |first| self.store.unit * (self.store.int_weight_at(0) as f64 / first))
    }

    /// The rows that a tree draws. One that is drawn again weighs more.
    pub fn bag(&self, tree: usize) -> Store {
        let (mut int_weights, seed) = (self.copies(tree), draw(draw(self.seed, tree as u64), 3));
        let rate = self.share() / self.store.rows as f64;
        self.for_each_chance(|at, chance| match self.frequencies.get(at) {
            Some(frequency) => {
                let draws = (frequency - 1.0) * self.store.rows as f64;
                int_weights[at] += binomial(draw(seed, at as u64), draws, rate * chance) as i64;
            }
            None => int_weights[at] *= self.store.int_weight_at(at).max(self.least_int_weight),
        });
        let mut bag = self.store.reweighed(&int_weights);
        bag.unit = self.unit();
        bag.runs
            .iter_mut()
            .for_each(|run| run.factor = (run.factor / self.oversampling).max(self.least_factor));
        bag
    }

    /// Those of a table's `rows` that a tree could have drawn, and did not. A row with a frequency goes by its
    /// first copy, which is as good a sample of them as any.
    pub fn left_out(&self, tree: usize, rows: usize) -> BooleanBuffer {
        let mut is_left_out = vec![false; rows];
        self.store
            .ids()
            .iter()
            .zip(self.copies(tree))
            .for_each(|(&id, copies)| is_left_out[id as usize] = copies == 0);
        is_left_out.into()
    }

    /// How often a tree draws each row.
    fn copies(&self, tree: usize) -> Vec<i64> {
        let (rows, tree_seed) = (self.store.rows, draw(self.seed, tree as u64));
        let Some(count) = self.count else { return vec![1; rows] };
        let (mut copies, seed, thinning) = (vec![0; rows], draw(tree_seed, 0), draw(tree_seed, 2));
        for turn in 0..count {
            copies[((u128::from(draw(seed, turn as u64)) * rows as u128) >> u64::BITS) as usize] += 1;
        }
        let original = |at: usize| self.originals.get(at).map_or(at, |&original| original as usize);
        if !self.originals.is_empty() {
            copies = (0..rows).map(|at| copies[original(at)]).collect();
        }
        self.for_each_chance(|at, chance| {
            if chance < 1.0 {
                copies[at] = binomial(draw(thinning, original(at) as u64), copies[at] as f64, chance) as i64;
            } else if chance > 1.0 {
                copies[at] += binomial(
                    draw(thinning, original(at) as u64),
                    count as f64,
                    ((chance - 1.0) / rows as f64).min(1.0),
                ) as i64;
            }
        });
        if copies.iter().all(|&copies| copies == 0) {
            copies[0] = 1;
        }
        copies
    }

    /// Visits each row with how many times as often as usual it is drawn.
    fn for_each_chance(&self, mut visit: impl FnMut(usize, f64)) {
        let all = [Run { class: 0, len: self.store.rows as u32, int_weight: 0, factor: 1.0 }];
        let mut rows = 0..self.store.rows;
        for run in if self.store.runs.is_empty() { &all[..] } else { &self.store.runs } {
            let of_class = if self.store.runs.is_empty() {
                1.0
            } else {
                (run.factor / self.least_factor).min(self.oversampling)
            };
            for at in rows.by_ref().take(run.len as usize) {
                let int_weight = self.store.int_weight_at(at);
                visit(
                    at,
                    if int_weight < self.least_int_weight {
                        of_class * int_weight as f64 / self.least_int_weight as f64
                    } else {
                        of_class
                    },
                );
            }
        }
    }
}
