//! Sends rows down every tree of a forest, and averages the leaves that they reach.
//!
//! Rows are taken in *runs* that fit in the cache. Each cell of a run is ranked among the forest's thresholds
//! once, and then every tree compares integers. Threads take different runs, and each adds up the trees in the
//! same order, so threads can't change a prediction.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrowwood_count::{CodeSet, Kernel, Mask, Scratch};
use arrowwood_table::{Block, Kind};
use rayon::prelude::*;

use super::input::{Cells, Input, UNSEEN};
use super::{DriftCounts, FEW_ROWS, Router, Routes};
use crate::float::{bits, power_of_two};
use crate::model::{
    Feature, Forest, MASKED_LEVELS, MISSING_KEY, NodeRef, PackedPredicate, PackedTree, class_ranges,
    likeliest,
};

/// The more rows a run has, the more of them share each node; but its keys and sums should stay in a cache.
const RUN_CELLS: usize = 1 << 20;
const RUN_ROWS: Range<usize> = 256..32 * 1024;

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
    #[inline]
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

    /// The same, drawn towards the mean of a forest's target at a position by the forest's shrinkage.
    #[doc(hidden)]
    pub fn shrunk(self, forest: &Forest, target: usize) -> Self {
        let (share, means) = (forest.shrinkage, &forest.means[target]);
        if share == 0.0 {
            return self;
        }
        let mut shrunk = Self::default();
        for own in (0..self.ends.len()).map(|row| self.row(row)) {
            let start = shrunk.entries.len();
            shrunk.entries.extend(
                (0..).zip(means).filter(|_| !own.is_empty()).map(|(class, mean)| (class, share * mean)),
            );
            own.iter().for_each(|&(class, value)| {
                shrunk.entries[start + class as usize].1 += (1.0 - share) * value
            });
            shrunk.ends.push(shrunk.entries.len());
        }
        shrunk
    }

    /// Adds later rows to each target's.
    #[doc(hidden)]
    pub fn extend_all(all: &mut Vec<Self>, later: Vec<Self>) {
        all.resize_with(later.len(), Self::default);
        for (own, later) in all.iter_mut().zip(later) {
            own.ends.extend(later.ends.iter().map(|end| end + own.entries.len()));
            own.entries.extend(later.entries);
        }
    }
}

/// How one feature's 64-bit keys become the 32-bit keys that a [`PackedTree`] tests.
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
pub struct KeyedRows {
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
    pub fn estimate(&self, forest: &Forest, choose: impl Fn(usize, &mut Vec<u16>)) -> Vec<Estimates> {
        let (ranges, targets) = (class_ranges(&forest.targets), forest.targets.len());
        let (is_classes, width) = (forest.targets[0].is_classes(), width(forest));
        // No sum of means this small can overflow.
        let small = power_of_two(-bits(forest.trees.len() as f64));
        let (mut sums, mut votes) = (vec![0.0; self.rows.len() * width], vec![0_u32; self.rows.len()]);
        let leaves = vec![NodeRef::default(); self.rows.len()];
        let (mut chosen, mut descent) = (Vec::new(), Descent { leaves, ..Descent::default() });
        for (position, tree) in forest.trees.iter().enumerate() {
            chosen.clear();
            choose(position, &mut chosen);
            descent.order.clone_from(&chosen);
            self.descend(tree, &mut descent);
            let (leaves, sums, votes) =
                (descent.leaves.as_slice(), sums.as_mut_slice(), votes.as_mut_slice());
            for offset in chosen.iter().map(|&offset| usize::from(offset)) {
                let sums = &mut sums[offset * width..][..width];
                votes[offset] += 1;
                if !is_classes {
                    let means = tree.figures(leaves[offset])[1..].iter().step_by(2);
                    sums.iter_mut().zip(means).for_each(|(sum, mean)| *sum += mean * small);
                    continue;
                }
                match tree.shares(leaves[offset]) {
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
            estimates.shrunk(forest, target)
        };
        (0..targets).map(of_target).collect()
    }

    /// Finds the leaves of the rows in `descent.order`, which it reorders.
    ///
    /// While a node has many rows, they are divided in one loop that holds one test. The rest then all take
    /// one step, and all that are left take another, so that no step waits for the one before.
    #[inline(never)]
    fn descend(&self, tree: &PackedTree, descent: &mut Descent) {
        let Descent { order, divider, open, moving, leaves } = descent;
        let (rows, leaves, kernel) = (self.rows.len(), leaves.as_mut_slice(), Kernel::detect());
        moving.clear();
        open.push((tree.root(), 0..order.len()));
        while let Some((place, stretch)) = open.pop() {
            let own = &mut order[stretch.clone()];
            if place.is_leaf() {
                own.iter().for_each(|&offset| leaves[usize::from(offset)] = place);
            } else if own.len() < FEW_ROWS {
                moving.extend(own.iter().map(|&offset| (u32::from(offset), place)));
            } else {
                let (keys, (predicate, children)) =
                    (&self.keys[tree.feature(place) * rows..][..rows], tree.predicate(place));
                let middle = stretch.start
                    + match predicate {
                        PackedPredicate::Above { mask, bound } => {
                            divider.divide(kernel, own, keys, |key| key & mask > bound)
                        }
                        PackedPredicate::Listed(levels) => {
                            divider.divide(kernel, own, keys, |key| levels.binary_search(&key).is_ok())
                        }
                    };
                open.extend([(children[0], stretch.start..middle), (children[1], middle..stretch.end)]);
            }
        }

        let (keys, mut moving) = (self.keys.as_slice(), moving.as_mut_slice());
        while !moving.is_empty() {
            for (offset, place) in moving.iter_mut() {
                *place = tree.child(*place, keys[tree.feature(*place) * rows + *offset as usize]);
            }
            let mut left = 0;
            for index in 0..moving.len() {
                let (offset, place) = moving[index];
                (leaves[offset as usize], moving[left]) = (place, (offset, place));
                left += usize::from(!place.is_leaf());
            }
            moving = &mut moving[..left];
        }
    }
}

/// The buffers for sending a run's rows down one tree after another.
#[derive(Default)]
struct Descent {
    /// The offsets of the rows to send.
    order: Vec<u16>,
    divider: Divider,
    /// Nodes that are yet to be visited, each with its stretch of `order`.
    open: Vec<(NodeRef, Range<usize>)>,
    /// Rows that go on alone, each with the place that it has reached.
    moving: Vec<(u32, NodeRef)>,
    /// Each row's leaf.
    leaves: Vec<NodeRef>,
}

/// Divides rows by their keys. Those are far apart in memory, so all are tested before any row moves, and
/// no load waits for another.
#[derive(Default)]
struct Divider {
    flags: Vec<u8>,
    mask: Mask,
    scratch: Scratch,
}

impl Divider {
    /// Moves to the front the rows whose keys pass, and returns how many did.
    #[inline]
    fn divide(
        &mut self,
        kernel: Kernel,
        rows: &mut [u16],
        keys: &[u32],
        passes: impl Fn(u32) -> bool,
    ) -> usize {
        const WAYS: usize = 8;
        self.flags.resize(self.flags.len().max(rows.len()), 0);
        let (flags, flag) =
            (&mut self.flags[..rows.len()], |row: u16| u8::from(passes(keys[usize::from(row)])));
        let ((flag_blocks, last_flags), (blocks, last_rows)) =
            (flags.as_chunks_mut::<WAYS>(), rows.as_chunks::<WAYS>());
        for (flags, rows) in flag_blocks.iter_mut().zip(blocks) {
            (0..WAYS).for_each(|way| flags[way] = flag(rows[way]));
        }
        last_flags.iter_mut().zip(last_rows).for_each(|(own, &row)| *own = flag(row));
        kernel.select(flags, &CodeSet::of(2, [1]), &mut self.mask);
        kernel.partition(rows, &self.mask, &mut self.scratch);
        self.mask.count()
    }
}

/// The number of sums that a row needs.
fn width(forest: &Forest) -> usize {
    forest.targets.iter().map(|target| target.classes.len().max(1)).sum()
}

impl Router<'_> {
    pub(super) fn route_forest(&self, forest: &Forest, block: &Block) -> Routes {
        let runs = self.for_runs(forest, block, |keyed, keys, counts| {
            let mut nodes = vec![0; keyed.rows.len()];
            self.descend(keys, (0..nodes.len() as u16).collect(), &mut nodes);
            (nodes, keyed.estimate(forest, |_, chosen| chosen.extend(0..keyed.rows.len() as u16)), counts)
        });
        let mut routes = Routes::empty(self.model);
        Estimates::extend_all(&mut routes.estimates, vec![Estimates::default(); forest.targets.len()]);
        for (nodes, estimates, counts) in runs {
            routes.nodes.extend(nodes);
            Estimates::extend_all(&mut routes.estimates, estimates);
            routes.drift_counts.merge(counts);
        }
        routes
    }

    /// Runs a task on each run of a block's rows, on all threads. It gets their 32-bit keys, the 64-bit keys that
    /// those were made from, and the run's counts of missing values and unseen levels.
    #[doc(hidden)]
    pub fn for_runs<R: Send>(
        &self,
        forest: &Forest,
        block: &Block,
        task: impl Fn(KeyedRows, &[Vec<u64>], DriftCounts) -> R + Sync,
    ) -> Vec<R> {
        let columns: Vec<Cells> =
            self.inputs.iter().zip(&block.slices).map(|(input, slice)| input.open(slice)).collect();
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
            // Only a single tree's own steps need the wide keys afterwards.
            let kept = if forest.trees.len() == 1 { columns.len() } else { 1 };
            let (mut counts, mut wide) = (DriftCounts::new(self.model), vec![Vec::new(); kept]);
            let mut keys = Vec::with_capacity(columns.len() * rows.len());
            counts.rows = rows.len() as u64;
            for (feature, column) in columns.iter().enumerate() {
                column.read(
                    rows.clone(),
                    block.first_row,
                    &mut wide[feature % kept],
                    &mut counts.features[feature],
                );
                self.narrowings[feature].apply(&wide[feature % kept], &mut keys);
            }
            task(KeyedRows { rows, keys }, &wide, counts)
        };
        (0..block.rows.div_ceil(length)).into_par_iter().map(run).collect()
    }
}
