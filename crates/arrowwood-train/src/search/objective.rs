//! What a search needs to know about a criterion.

use super::chance::Chance;
use super::sweep::Sweep;
use crate::histogram::{Channels, Group, Histogram};

/// Scores divisions of one node's rows. A *cost* is weight times impurity, and a *gain* is a fall in cost.
pub(crate) trait Objective: Sync {
    type Sums: Channels;

    /// The sums of all the node's rows.
    fn total(&self) -> &Self::Sums;

    /// The objective for some of the node's rows.
    fn of_part(&self, sums: Self::Sums) -> Self;

    /// What a useless column gains, where an effective row weighs `row_weight`.
    fn chance(&self, row_weight: f64) -> Chance;

    /// The node's cost.
    fn cost(&self) -> f64;

    /// The fall in the node's impurity, in the criterion's own unit, that a gain stands for.
    fn impurity(&self, gain: f64) -> f64;

    /// The rows' total integer weight. It rises with every row added, so it ranks cuts.
    fn int_weight(&self, sums: &Self::Sums) -> i64;

    /// The weight of some rows, and of the node's other rows.
    fn sides(&self, left: &Self::Sums) -> [f64; 2];

    fn weight(&self, group: Group) -> f64;

    /// The gain of parting some rows from the rest. This alone decides among binary splits.
    /// It may be NaN if a side is empty.
    fn gain(&self, left: &Self::Sums) -> f64;

    /// As [`Self::gain`], or NaN if a quicker estimate, which is never too low, shows that it isn't `wanted`.
    #[inline(always)]
    fn gain_if(&self, left: &Self::Sums, _wanted: impl Fn(f64) -> bool) -> f64 {
        self.gain(left)
    }

    /// One branch's term in the gain of a split with any number of branches: the gain is the sum of these.
    fn merit(&self, part: Group) -> f64;

    /// At least [`Self::merit`], and perhaps quicker.
    #[inline(always)]
    fn merit_bound(&self, part: Group) -> f64 {
        self.merit(part)
    }

    /// At least the gain of any set of rows that includes those of `low` and is within those of `high`.
    fn bound(&self, low: &Self::Sums, high: &Self::Sums) -> f64;

    /// Whether some prefix of the levels, in the order of their keys, is sure to be the best subset.
    fn orders_levels_exactly(&self) -> bool;

    /// Gives each of `levels` a key to be ordered by. Where that is a heuristic, it refines the split
    /// whose first side is `previous`.
    fn level_keys(
        &self,
        histogram: &Histogram<Self::Sums>,
        levels: &[usize],
        previous: Option<&Self::Sums>,
    ) -> Vec<f64>;

    /// Whether [`Self::estimate`] works.
    fn sweeps(&self) -> bool {
        false
    }

    /// Fills in a sweep's gains and, if its groups are bins, its bounds.
    fn estimate(&self, _sweep: &mut Sweep, _is_binned: bool) {}

    /// The most items in a range that is quicker to walk through than to bound.
    fn walk_limit(&self) -> usize {
        16
    }

    /// Starts moving rows, a group at a time, to a left side that begins as `start`.
    fn walk(&self, start: &Self::Sums) -> Walk<Self::Sums> {
        Walk { left: start.clone(), running: [0.0; 3] }
    }

    #[inline]
    fn step(&self, walk: &mut Walk<Self::Sums>, group: Group) {
        group.add_to(&mut walk.left, 1);
    }

    /// [`Self::gain_if`] where a walk stands.
    #[inline]
    fn gain_at(&self, walk: &Walk<Self::Sums>, wanted: impl Fn(f64) -> bool) -> f64 {
        self.gain_if(&walk.left, wanted)
    }
}

/// A left side that is growing.
pub(crate) struct Walk<S> {
    pub left: S,
    /// Whatever the objective keeps up to date for its estimate.
    pub running: [f64; 3],
}
