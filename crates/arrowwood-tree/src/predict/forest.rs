//! Sending rows down every tree of a forest, and averaging the leaves that they reach.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrowwood_table::{Block, Kind};
use rayon::prelude::*;

use super::input::{Cells, Input, UNSEEN};
use super::{Router, Routes, Tally};
use crate::Feature;
use crate::float::{bits, power_of_two};
use crate::model::{Forest, MASKED_LEVELS, MISSING_KEY, PackedTree, Place, class_ranges, likeliest};

/// A run's keys and sums should stay in the cache beside a tree, but be rows enough to pay for fetching it.
const RUN_CELLS: usize = 1 << 17;
const RUN_ROWS: Range<usize> = 256..4096;

/// What a forest, or a tree of several targets, predicts of one target for some rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimates {
    /// Where each row's entries end.
    ends: Vec<usize>,
    entries: Vec<(u32, f64)>,
}

impl Estimates {
    /// The probability of each class that has any, by ascending index; or for a number, 0 and that number.
    /// It is empty for a row that no tree was asked about.
    pub fn row(&self, row: usize) -> &[(u32, f64)] {
        &self.entries[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    /// The index of a row's predicted class, the earliest of any tied.
    pub fn class(&self, row: usize) -> Option<u32> {
        likeliest(self.row(row).iter().copied())
    }

    /// A row's predicted number.
    pub fn value(&self, row: usize) -> Option<f64> {
        self.row(row).first().map(|entry| entry.1)
    }

    /// Adds later rows to each target's.
    pub(crate) fn extend_all(all: &mut Vec<Self>, later: Vec<Self>) {
        all.resize_with(later.len(), Self::default);
        for (own, later) in all.iter_mut().zip(later) {
            own.ends.extend(later.ends.iter().map(|end| end + own.entries.len()));
            own.entries.extend(later.entries);
        }
    }
}

/// How one feature's 64-bit keys become those of a [`PackedTree`].
pub(super) enum Narrowing {
    /// The least key above each threshold.
    Ranks(Vec<u64>),
    Bits,
    Levels,
}

impl Narrowing {
    pub(super) fn new(feature: &Feature, thresholds: &ArrayRef, input: &Input) -> Self {
        match feature.kind {
            Kind::Ordered | Kind::Ordinal => Self::Ranks(input.first_keys_above(thresholds)),
            Kind::Categorical
                if feature.levels.as_ref().is_some_and(|levels| levels.len() <= MASKED_LEVELS) =>
            {
                Self::Bits
            }
            Kind::Categorical => Self::Levels,
        }
    }

    fn apply(&self, keys: &[u64], out: &mut Vec<u32>) {
        let known = |key: u64, narrowed: u32| if key >= UNSEEN { MISSING_KEY } else { narrowed };
        match self {
            Self::Ranks(bounds) => {
                let rank = |key| bounds.partition_point(|&bound| bound <= key) as u32;
                out.extend(keys.iter().map(|&key| if key > UNSEEN { MISSING_KEY } else { rank(key) }));
            }
            Self::Bits => out.extend(keys.iter().map(|&key| known(key, 1_u32.wrapping_shl(key as u32)))),
            Self::Levels => out.extend(keys.iter().map(|&key| known(key, key as u32))),
        }
    }
}

/// Every feature's keys for some rows.
pub(crate) struct KeyedRows {
    /// The rows' positions in their block.
    pub rows: Range<usize>,
    /// A feature at a time.
    keys: Vec<u32>,
}

impl KeyedRows {
    /// The key of the row at an offset among these.
    #[inline]
    pub fn key(&self, feature: usize, offset: usize) -> u32 {
        self.keys[feature * self.rows.len() + offset]
    }

    /// Each target's mean over the trees. `choose` lists the offsets of the rows to send down a tree.
    pub fn estimate(&self, forest: &Forest, choose: impl Fn(usize, &mut Vec<u32>)) -> Vec<Estimates> {
        let (ranges, targets) = (class_ranges(&forest.targets), forest.targets.len());
        let (is_classes, width) = (forest.targets[0].is_classes(), width(forest));
        // No sum of means this small can overflow.
        let small = power_of_two(-bits(forest.trees.len() as f64));
        let (mut sums, mut votes) = (vec![0.0; self.rows.len() * width], vec![0_u32; self.rows.len()]);
        let (mut chosen, mut moving, mut ends) =
            (Vec::new(), Vec::new(), vec![Place::default(); self.rows.len()]);
        for (position, tree) in forest.trees.iter().enumerate() {
            chosen.clear();
            choose(position, &mut chosen);
            self.descend(tree, &chosen, &mut moving, &mut ends);
            for offset in chosen.iter().map(|&offset| offset as usize) {
                let sums = &mut sums[offset * width..][..width];
                votes[offset] += 1;
                if !is_classes {
                    let means = tree.figures(ends[offset])[1..].iter().step_by(2);
                    sums.iter_mut().zip(means).for_each(|(sum, mean)| *sum += mean * small);
                    continue;
                }
                match tree.shares(ends[offset]) {
                    [only] => sums[only.class as usize] += 1.0,
                    shares => {
                        let first = shares.iter().take_while(|share| share.class < ranges[0].end);
                        let weight: f64 = first.map(|share| share.weight).sum();
                        shares.iter().for_each(|share| sums[share.class as usize] += share.weight / weight);
                    }
                }
            }
        }

        let of_target = |target: usize| {
            let mut estimates = Estimates::default();
            for (sums, votes) in sums.chunks(width).zip(votes.iter().map(|&votes| f64::from(votes))) {
                if is_classes {
                    let own = (0..).zip(&sums[ranges[target].start as usize..ranges[target].end as usize]);
                    estimates
                        .entries
                        .extend(own.filter(|entry| *entry.1 > 0.0).map(|(class, sum)| (class, sum / votes)));
                } else if votes > 0.0 {
                    estimates.entries.push((0, sums[target] / (votes * small)));
                }
                estimates.ends.push(estimates.entries.len());
            }
            estimates
        };
        (0..targets).map(of_target).collect()
    }

    /// Finds the leaves of the `chosen` rows. All take one step, then all that are left take another, so
    /// that no step waits for the one before and none can be mispredicted.
    fn descend(&self, tree: &PackedTree, chosen: &[u32], moving: &mut Vec<(u32, Place)>, ends: &mut [Place]) {
        if tree.root().is_leaf() {
            return ends.fill(tree.root());
        }
        moving.clear();
        moving.extend(chosen.iter().map(|&offset| (offset, tree.root())));
        let mut moving = moving.as_mut_slice();
        while !moving.is_empty() {
            for (offset, place) in moving.iter_mut() {
                *place = tree.child(*place, self.key(tree.feature(*place), *offset as usize));
            }
            let mut left = 0;
            for index in 0..moving.len() {
                let (offset, place) = moving[index];
                (ends[offset as usize], moving[left]) = (place, (offset, place));
                left += usize::from(!place.is_leaf());
            }
            moving = &mut moving[..left];
        }
    }
}

/// The number of sums that a row needs.
fn width(forest: &Forest) -> usize {
    forest.targets.iter().map(|target| target.classes.len().max(1)).sum()
}

impl Router<'_> {
    pub(super) fn route_forest(&self, forest: &Forest, block: &Block) -> Routes {
        let runs = self.for_runs(forest, block, |keyed, keys, tally| {
            let mut nodes = vec![0; keyed.rows.len()];
            self.descend(keys, &mut nodes);
            (nodes, keyed.estimate(forest, |_, chosen| chosen.extend(0..keyed.rows.len() as u32)), tally)
        });
        let mut routes = Routes::empty(self.model);
        Estimates::extend_all(&mut routes.estimates, vec![Estimates::default(); forest.targets.len()]);
        for (nodes, estimates, tally) in runs {
            routes.nodes.extend(nodes);
            Estimates::extend_all(&mut routes.estimates, estimates);
            routes.tally.merge(tally);
        }
        routes
    }

    /// Gives a task each run of a block's rows, on all threads: their keys, their wide keys, and their tally.
    pub(crate) fn for_runs<R: Send>(
        &self,
        forest: &Forest,
        block: &Block,
        task: impl Fn(KeyedRows, &[Vec<u64>], Tally) -> R + Sync,
    ) -> Vec<R> {
        let columns: Vec<Cells> =
            self.inputs.iter().zip(&block.pieces).map(|(input, piece)| input.open(piece)).collect();
        let most = (RUN_CELLS / (columns.len() + 2 * width(forest))).clamp(RUN_ROWS.start, RUN_ROWS.end);
        let runs = block.rows.div_ceil(most);
        // Runs are even, and as many for each thread. A row's sums don't depend on its run.
        let runs = if block.rows > RUN_ROWS.start {
            runs.next_multiple_of(rayon::current_num_threads())
        } else {
            runs
        };
        let length = block.rows.div_ceil(runs.max(1)).max(1);
        let run = |run: usize| {
            let rows = run * length..block.rows.min((run + 1) * length);
            let (mut tally, mut wide) = (Tally::new(self.model), vec![Vec::new(); columns.len()]);
            let mut keys = Vec::with_capacity(columns.len() * rows.len());
            tally.rows = rows.len() as u64;
            for (feature, column) in columns.iter().enumerate() {
                column.read(rows.clone(), block.first_row, &mut wide[feature], &mut tally.features[feature]);
                self.narrowings[feature].apply(&wide[feature], &mut keys);
            }
            task(KeyedRows { rows, keys }, &wide, tally)
        };
        (0..block.rows.div_ceil(length)).into_par_iter().map(run).collect()
    }
}
