//! The best cut of a sequence, by branch and bound.
//!
//! A range is halved only while some cut inside it could tie or beat the best so far. The same search
//! serves a column's codes, the rows of a reopened bin, and levels in order of their share or mean.

use std::ops::Range;

use super::best_so_far::BestSoFar;
use super::objective::Objective;
use crate::histogram::{Channels, Group};

/// Items in an order, between which cuts can be made.
pub(super) trait Sequence<S: Channels> {
    /// Says where a cut is.
    type Cut: Copy;

    /// Picks a cut near the middle of a range, and adds the items before it to `sums`. Returns the cut and
    /// the position that follows it, or `None` if the range can't be cut.
    fn halve(&mut self, range: Range<usize>, sums: &mut S) -> Option<(usize, Self::Cut)>;

    /// Visits a range's items in order, each with the cut that follows it, if that is inside the range.
    /// Bins are never walked.
    fn walk(&mut self, _range: Range<usize>, _visit: impl FnMut(Group, Option<Self::Cut>)) {}

    /// Whether the items are bins, which may hide cuts of their own.
    fn is_binned(&self) -> bool {
        false
    }

    /// Searches a short range in one sweep, if it can, and says whether it did.
    fn sweep<O: Objective<Sums = S>>(
        &mut self,
        _cuts: &mut Cuts<O, Self::Cut>,
        _range: Range<usize>,
        _stretch: &Stretch<S>,
    ) -> bool {
        false
    }

    /// Takes note of a bin that may hide a winning cut, to be reopened later.
    fn defer(&mut self, _bin: usize, _stretch: Stretch<S>) {}
}

/// A range of cuts, known by the sums of the left side at its first cut, `low`, and at its last, `high`.
#[derive(Clone)]
pub(super) struct Stretch<S> {
    pub low: S,
    pub high: S,
    /// At least the gain of any of them.
    pub bound: f64,
    pub pass: Pass,
}

/// One of the two searches of a column that has missing rows: with those on the right, or on the left.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    missing_left: bool,
    /// The left side's integer weight before the first known row, and after the last.
    start: i64,
    end: i64,
}

/// Orders tied cuts: the lower first, then missing rows to the right.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CutOrder {
    pub known_int_weight: i64,
    pub missing_left: bool,
}

/// A cut, and the weights either side of it.
pub(super) type WeighedCut<C> = (C, [f64; 2]);

/// A search for cuts that leave at least `min_leaf` either side.
pub(super) struct Cuts<'a, O, C> {
    pub objective: &'a O,
    pub min_leaf: f64,
    pub best_so_far: BestSoFar<CutOrder, WeighedCut<C>>,
}

/// The passes that try the missing rows on each side, each as the stretch of all the known rows.
#[inline]
pub(super) fn passes<O: Objective>(
    objective: &O,
    missing: &O::Sums,
) -> impl Iterator<Item = Stretch<O::Sums>> {
    let (total, missing_int_weight) = (objective.total(), objective.int_weight(missing));
    (0..if missing_int_weight > 0 { 2 } else { 1 }).map(move |side| {
        let (mut low, mut high) = (missing.clone(), total.clone());
        if side == 0 {
            low.as_mut().fill(0);
            Group::Dense(missing.as_ref()).add_to(&mut high, -1);
        }
        let pass = Pass {
            missing_left: side == 1,
            start: objective.int_weight(&low),
            end: objective.int_weight(&high),
        };
        Stretch { low, high, bound: f64::INFINITY, pass }
    })
}

impl<O: Objective, C: Copy> Cuts<'_, O, C> {
    /// Searches the cuts between the items in `range`, which make up `stretch`.
    pub fn search<Q>(&mut self, sequence: &mut Q, range: Range<usize>, stretch: Stretch<O::Sums>)
    where
        Q: Sequence<O::Sums, Cut = C>,
    {
        let (objective, pass) = (self.objective, stretch.pass);
        if sequence.sweep(self, range.clone(), &stretch) {
            return;
        } else if sequence.is_binned() {
            if range.len() == 1 {
                return sequence.defer(range.start, stretch);
            }
        } else if range.len() <= objective.walk_limit() {
            let mut walk = objective.walk(&stretch.low);
            return sequence.walk(range, |group, cut| {
                objective.step(&mut walk, group);
                if let Some(cut) = cut {
                    let gain = objective.gain_at(&walk, |estimate| self.best_so_far.could_admit(estimate));
                    if self.best_so_far.admits(gain) {
                        self.offer(gain, &walk.left, pass, cut);
                    }
                }
            });
        }

        let mut sums = stretch.low.clone();
        let Some((middle, cut)) = sequence.halve(range.clone(), &mut sums) else { return };
        let gain = objective.gain_if(&sums, |estimate| self.best_so_far.could_admit(estimate));
        if self.best_so_far.admits(gain) {
            self.offer(gain, &sums, pass, cut);
        }
        let mut halves = [
            (range.start..middle, self.stretch(stretch.low, sums.clone(), pass)),
            (middle..range.end, self.stretch(sums, stretch.high, pass)),
        ];
        // The more promising half goes first, as its best may rule out the other.
        if halves[1].1.bound > halves[0].1.bound {
            halves.swap(0, 1);
        }
        for (range, stretch) in halves {
            if self.best_so_far.could_admit(stretch.bound) {
                self.search(sequence, range, stretch);
            }
        }
    }

    /// Offers the cut after the last known row, which parts the known rows from the missing.
    pub fn part_missing(&mut self, stretch: &Stretch<O::Sums>, cut: C) {
        let Pass { missing_left, end, .. } = stretch.pass;
        if !missing_left && end < self.objective.int_weight(self.objective.total()) {
            let pass = Pass { end: i64::MAX, ..stretch.pass };
            let gain =
                self.objective.gain_if(&stretch.high, |estimate| self.best_so_far.could_admit(estimate));
            self.offer(gain, &stretch.high, pass, cut);
        }
    }

    #[inline]
    pub fn stretch(&self, low: O::Sums, high: O::Sums, pass: Pass) -> Stretch<O::Sums> {
        let objective = self.objective;
        // Two rows are the fewest that a cut can part, and every row has some integer weight.
        let is_cuttable = objective.int_weight(&high) - objective.int_weight(&low) > 1
            && objective.sides(&high)[0] >= self.min_leaf
            && objective.sides(&low)[1] >= self.min_leaf;
        let bound = if is_cuttable { objective.bound(&low, &high) } else { f64::NAN };
        Stretch { low, high, bound, pass }
    }

    #[inline(never)]
    pub fn offer(&mut self, gain: f64, left: &O::Sums, pass: Pass, cut: C) {
        let (int_weight, sides) = (self.objective.int_weight(left), self.objective.sides(left));
        if pass.start < int_weight && int_weight < pass.end && sides[0].min(sides[1]) >= self.min_leaf {
            let place =
                CutOrder { known_int_weight: int_weight - pass.start, missing_left: pass.missing_left };
            self.best_so_far.offer(gain, place, (cut, sides));
        }
    }
}

impl Pass {
    pub fn has_missing(self, objective: &impl Objective) -> bool {
        self.end - self.start < objective.int_weight(objective.total())
    }
}
