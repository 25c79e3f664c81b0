//! The best candidate so far, with ties settled the same way whatever the order of arrival.
//!
//! Gains within a rounding error of the best are ties, and the tie of lowest rank wins. Being tied isn't
//! transitive: a later gain can put one of two ties out of reach and not the other. So every candidate is kept
//! until another beats it on both gain and rank, or it no longer ties with the best.

use smallvec::SmallVec;

/// Gains within this share of the node's cost from the best are ties.
const TIE: f64 = 1e-12;
/// A bound this far short of the best, as a share of the node's cost, is short by more than its rounding.
const BOUND_SLACK: f64 = 1e-9;

pub(super) struct Entry<R, T> {
    pub gain: f64,
    /// Among ties, the lowest rank wins.
    pub rank: R,
    pub item: T,
}

/// The candidates that could yet win: each has a higher gain or a lower rank than every other.
pub(super) struct BestSoFar<R, T> {
    /// The least gain that ties with the best so far.
    floor: f64,
    cost: f64,
    /// The selection-bias penalty of the column being searched, which is taken off each gain that is offered.
    pub penalty: f64,
    entries: SmallVec<[Entry<R, T>; 1]>,
}

impl<R: Ord, T> BestSoFar<R, T> {
    /// No candidates yet, at a node of the given cost. Only gains that tie or beat `least` are admitted.
    pub fn new(cost: f64, least: f64) -> Self {
        Self { floor: least - TIE * cost, cost, penalty: 0.0, entries: SmallVec::new() }
    }

    /// No candidates yet, admitting just the gains that `self` would with its current penalty. One column's
    /// search uses it, and then offers all that it kept to `self`.
    pub fn empty_like<Q, U>(&self) -> BestSoFar<Q, U> {
        BestSoFar {
            floor: self.floor + self.penalty,
            cost: self.cost,
            penalty: 0.0,
            entries: SmallVec::new(),
        }
    }

    /// As [`Self::empty_like`], but also admitting gains that tie with the least that `self` would. It suits a
    /// search that offers only its winner to `self`: whether a tie is dropped can't then depend on which columns
    /// came first.
    pub fn empty_with_ties<Q: Ord, U>(&self) -> BestSoFar<Q, U> {
        BestSoFar::new(self.cost, self.floor + self.penalty)
    }

    /// Whether a gain, less the penalty, ties or beats the best so far.
    #[inline]
    pub fn admits(&self, gain: f64) -> bool {
        gain - self.penalty >= self.floor
    }

    /// Whether candidates whose gain is at most `bound` are worth a look.
    #[inline]
    pub fn could_admit(&self, bound: f64) -> bool {
        self.admits(bound + BOUND_SLACK * self.cost)
    }

    /// The least bound that [`Self::could_admit`], or a little less.
    #[inline]
    pub fn least_bound(&self) -> f64 {
        self.floor + self.penalty - 2.0 * BOUND_SLACK * self.cost
    }

    /// The least gain that ties with another.
    #[inline]
    pub fn least_tie_of(&self, gain: f64) -> f64 {
        gain - TIE * self.cost
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether an entry leaves no impurity, so that only a lower rank could displace it.
    pub fn is_settled(&self) -> bool {
        !self.entries.is_empty() && self.floor >= self.cost * (1.0 - 1.5 * TIE)
    }

    #[inline]
    pub fn offer(&mut self, gain: f64, rank: R, item: T) {
        let (is_admitted, gain) = (self.admits(gain), gain - self.penalty);
        if is_admitted && self.entries.iter().all(|entry| entry.gain < gain - TIE * self.cost) {
            // The commonest case by far: it puts every entry out of the running.
            self.floor = self.floor.max(gain - TIE * self.cost);
            match &mut self.entries[..] {
                [only] => *only = Entry { gain, rank, item },
                _ => {
                    self.entries.clear();
                    self.entries.push(Entry { gain, rank, item });
                }
            }
            return;
        }
        if is_admitted {
            self.offer_tie(gain, rank, item);
        }
    }

    #[inline(never)]
    fn offer_tie(&mut self, gain: f64, rank: R, item: T) {
        if self.entries.iter().any(|entry| entry.gain >= gain && entry.rank <= rank) {
            return;
        }
        self.floor = self.floor.max(gain - TIE * self.cost);
        self.entries.retain(|entry| entry.gain >= self.floor && (entry.gain > gain || entry.rank < rank));
        self.entries.push(Entry { gain, rank, item });
    }

    pub fn merge(mut self, other: Self) -> Self {
        other.into_entries().for_each(|entry| self.offer(entry.gain, entry.rank, entry.item));
        self
    }

    pub fn into_entries(self) -> impl Iterator<Item = Entry<R, T>> {
        self.entries.into_iter()
    }

    #[inline]
    pub fn winner(mut self) -> Option<Entry<R, T>> {
        if self.entries.len() < 2 {
            return self.entries.pop();
        }
        self.into_entries().min_by(|a, b| a.rank.cmp(&b.rank))
    }
}
