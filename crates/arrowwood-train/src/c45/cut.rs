//! An ordered column's candidate.
//!
//! Going up the column, a cut takes over only if it beats the best so far by the tolerance. So the order matters,
//! but a range whose bound can't take over may still be skipped.

use std::ops::Range;

use arrowwood_model::internal::Impurity;
use smallvec::{SmallVec, smallvec};

use super::attribute::Attribute;
use super::cases::CodeTest;
use super::score::{Candidate, ColumnScorer};
use super::{EPSILON, exceeds};
use crate::histogram::Channels;
use crate::search::Objective;

/// Each side of a cut holds this share of a class's mean weight, but need not hold more than the cap.
const SIDE_SHARE: f64 = 0.1;
const SIDE_CAP: f64 = 25.0;

impl<L: Channels> ColumnScorer<'_, L> {
    /// The cut of greatest gain, less the bits that it takes to say which cut it is.
    pub fn cut(&self, attribute: &Attribute) -> Option<Candidate> {
        let is_admissible = self.admissible(attribute);
        let cuts = is_admissible.iter().filter(|&&is_admissible| is_admissible).count();
        let penalty = match self.scorer.impurity {
            _ if cuts == 0 => return None,
            Impurity::Entropy => libm::log2(cuts as f64) / self.weight,
            Impurity::Gini => 0.0,
        };
        let climb = |gain: f64, is_probe: bool| {
            let mut climb = Climb { column: self, is_admissible: &is_admissible, is_probe, gain, best: None };
            let total = self.known.total();
            climb.through(0..self.histogram.known, &L::zeroed(total.as_ref().len()), total);
            climb.best.map(|best| (best, climb.gain - penalty))
        };
        // Most columns have no cut that is worth its penalty, which is far quicker to show than which is best.
        climb(penalty - EPSILON, true)?;
        let ((last, sides), gain) = climb(0.0, false).filter(|&(_, gain)| gain >= EPSILON)?;
        let next = (last + 1..self.histogram.known).find(|&group| !self.histogram.group(group).is_empty())?;
        let threshold = attribute.threshold(self.histogram.code(last), self.histogram.code(next));
        Some((CodeTest::up_to(threshold), gain, sides.map(|int_weight| int_weight * self.unit).into()))
    }

    /// Whether a cut may follow each group.
    fn admissible(&self, attribute: &Attribute) -> SmallVec<[bool; 256]> {
        let (histogram, least) = (self.histogram, self.scorer.settings.min_leaf);
        let share = SIDE_SHARE * self.known_weight / self.scorer.classes;
        let least = if self.is_enough(least, share) { least } else { share.min(SIDE_CAP.max(least)) };

        let mut is_admissible: SmallVec<_> = smallvec![false; histogram.known];
        let (marks, mut int_weight, mut previous) = (is_admissible.as_mut_slice(), 0, None);
        for group in histogram.present() {
            if let Some(last) = previous.replace(group) {
                let left = int_weight as f64 * self.unit;
                marks[last] = self.is_enough(left.min(self.known_weight - left), least)
                    && attribute.can_cut(histogram.code(last), histogram.code(group));
            }
            int_weight += histogram.group(group).entries().map(|(_, int_weight)| int_weight).sum::<i64>();
        }
        is_admissible
    }
}

/// A walk up a column's cuts.
struct Climb<'a, L> {
    column: &'a ColumnScorer<'a, L>,
    is_admissible: &'a [bool],
    /// Whether any cut that takes over will do.
    is_probe: bool,
    /// The gain to beat.
    gain: f64,
    /// The group before the cut that gained it, and the integer weights either side.
    best: Option<(usize, [f64; 2])>,
}

impl<L: Channels> Climb<'_, L> {
    #[inline]
    fn yields_to(&self, fall: f64) -> bool {
        exceeds(self.column.gain(fall), self.gain)
    }

    /// Tries the cut after each of some `groups`, which take the left side from `low` to `high`.
    fn through(&mut self, groups: Range<usize>, low: &L, high: &L) {
        let ColumnScorer { histogram, known, .. } = *self.column;
        let is_done = self.is_probe && self.best.is_some();
        if is_done
            || !self.is_admissible[groups.clone()].contains(&true)
            || !self.yields_to(known.bound(low, high))
        {
            return;
        }
        if groups.len() > known.walk_limit() {
            let (middle, mut sums) = (groups.start.midpoint(groups.end), low.clone());
            histogram.add_range(groups.start..middle, &mut sums);
            self.through(groups.start..middle, low, &sums);
            return self.through(middle..groups.end, &sums, high);
        }
        let mut walk = known.walk(low);
        for group in groups {
            known.step(&mut walk, histogram.group(group));
            if self.is_admissible[group] {
                let fall = known.gain_at(&walk, |estimate| self.yields_to(estimate));
                if self.yields_to(fall) {
                    (self.gain, self.best) = (self.column.gain(fall), Some((group, known.sides(&walk.left))));
                }
            }
        }
    }
}
