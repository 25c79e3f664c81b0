//! The objective for classes, by Gini or entropy.
//!
//! A side's cost is concave in its class weights, so gain is convex. With two classes, the gain of any cut in a
//! range is therefore at most that at a corner of the range's box. With more, corners are too many, and cost is
//! bounded by its chords instead. Logarithms are slow, so entropy is first estimated, and worked out only for
//! cuts that might win.

use arrowwood_model::internal::Impurity;
use smallvec::SmallVec;

use super::chance::Chance;
use super::direction::Profiles;
use super::objective::{Objective, Walk};
use super::sweep::{self, Sweep};
use crate::histogram::{Channels, Group, Histogram, Run};

/// Above this many classes, a walk keeps running terms, so that a step doesn't cost a pass over them all.
const MANY_CLASSES: usize = 16;
/// Covers the rounding of formulas that subtract large terms, as a share of the node's weight.
const ROUNDING: f64 = 1e-10;

/// Entropy's [term](Impurity::term) for each whole weight that a small node can have.
static ENTROPY_TERMS: [f64; 1 << 13] = {
    let (mut terms, mut weight) = ([0.0; _], 0);
    while weight < terms.len() {
        terms[weight] = Impurity::Entropy.term(weight as f64);
        weight += 1;
    }
    terms
};

/// The objective for a node with one channel a class.
pub(crate) struct Classes<S> {
    total: S,
    factors: SmallVec<[f64; 8]>,
    impurity: Impurity,
    weight: f64,
    cost: f64,
    cost_a_weight: f64,
    /// The terms of integer weights below this can be looked up.
    tabulated: usize,
}

impl<S: Channels> Classes<S> {
    #[inline]
    pub fn new(runs: &[Run], impurity: Impurity) -> Self {
        let mut total = S::zeroed(runs.len());
        total.as_mut().iter_mut().zip(runs).for_each(|(sum, run)| *sum = run.int_weight);
        let mut factors = SmallVec::from_elem(0.0, runs.len());
        factors.iter_mut().zip(runs).for_each(|(factor, run)| *factor = run.factor);
        Self::with_total(total, factors, impurity)
    }

    #[inline(always)]
    fn with_total(total: S, factors: SmallVec<[f64; 8]>, impurity: Impurity) -> Self {
        let is_tabulated = impurity == Impurity::Entropy && factors.iter().all(|&factor| factor == 1.0);
        let tabulated = if is_tabulated { ENTROPY_TERMS.len() } else { 0 };
        let mut classes =
            Self { total, factors, impurity, weight: 0.0, cost: 0.0, cost_a_weight: 0.0, tabulated };
        let weight = classes.weights(&classes.total).sum();
        let cost = impurity.cost(classes.weights(&classes.total));
        (classes.weight, classes.cost, classes.cost_a_weight) = (weight, cost, cost / weight);
        classes
    }

    #[inline]
    fn factors(&self) -> &[f64] {
        &self.factors[..self.total.as_ref().len()]
    }

    #[inline]
    fn weights(&self, sums: &S) -> impl Iterator<Item = f64> + Clone {
        sums.as_ref().iter().zip(self.factors()).map(|(&sum, factor)| sum as f64 * factor)
    }

    /// The class weights of the rows that are not in `sums`.
    #[inline]
    fn other_weights(&self, sums: &S) -> impl Iterator<Item = f64> + Clone {
        let others = self.total.as_ref().iter().zip(sums.as_ref()).map(|(total, sum)| total - sum);
        others.zip(self.factors()).map(|(sum, factor)| sum as f64 * factor)
    }

    #[inline]
    fn group_weights(&self, group: Group) -> impl Iterator<Item = (usize, f64)> + Clone {
        let factors = self.factors();
        group.entries().map(|(channel, sum)| (channel, sum as f64 * factors[channel]))
    }

    /// The gain for any impurity and number of classes.
    #[inline(never)]
    fn fall_in_cost(&self, left: &S) -> f64 {
        self.cost - (self.impurity.cost(self.weights(left)) + self.impurity.cost(self.other_weights(left)))
    }

    #[inline(never)]
    fn cost_of(&self, group: Group) -> f64 {
        self.impurity.cost(self.group_weights(group).map(|(_, weight)| weight))
    }

    /// The cost of some channels' sums, with an error far below [`ROUNDING`].
    #[inline(always)]
    pub fn rough_cost(&self, sums: impl Iterator<Item = (usize, i64)> + Clone) -> f64 {
        let int_weight: i64 = sums.clone().map(|(_, sum)| sum).sum();
        if (int_weight as usize) < self.tabulated {
            let term = |int_weight: i64| ENTROPY_TERMS[int_weight as usize % ENTROPY_TERMS.len()];
            return sums.fold(term(int_weight), |cost, (_, sum)| cost - term(sum));
        }
        let factors = self.factors();
        let (weight, terms) = self.totals(sums.map(|(channel, sum)| sum as f64 * factors[channel]));
        self.cost_from_terms(weight, terms)
    }

    /// At least the gain. By entropy, it takes a small part of the time.
    fn rough_gain(&self, left: &S) -> f64 {
        let left = left.as_ref().iter().copied();
        let right = self.total.as_ref().iter().zip(left.clone()).map(|(total, sum)| total - sum);
        self.cost - self.rough_cost(left.enumerate()) - self.rough_cost(right.enumerate())
            + ROUNDING * self.weight
    }

    /// The weights of the two classes, if there are two and the impurity is Gini: the commonest case by
    /// far, and worth formulas of its own.
    #[inline(always)]
    fn gini_pair(&self, sums: &[i64]) -> Option<[f64; 2]> {
        match (S::FIXED, self.impurity, sums, self.factors()) {
            (Some(2), Impurity::Gini, &[a, b], &[factor_a, factor_b]) => {
                Some([a as f64 * factor_a, b as f64 * factor_b])
            }
            _ => None,
        }
    }

    #[inline]
    fn term(&self, weight: f64) -> f64 {
        self.impurity.term(weight)
    }

    #[inline]
    fn cost_from_terms(&self, weight: f64, terms: f64) -> f64 {
        self.impurity.cost_from_terms(weight, self.term(weight), terms)
    }

    #[inline(always)]
    fn totals(&self, weights: impl Iterator<Item = f64>) -> (f64, f64) {
        weights.fold((0.0, 0.0), |(total, terms), weight| (total + weight, terms + self.term(weight)))
    }

    /// A bound in time linear in the classes. Cost is concave, so a side's cost is at least its cost now
    /// plus, for each unit of a class that joins it, the mean rise if the whole range were of that class.
    fn bound_by_chords(&self, low: &S, high: &S) -> f64 {
        let (left, right) = (self.weights(low), self.other_weights(high));
        let between = self.weights(high).zip(left.clone()).map(|(high, low)| high - low);
        let moved: f64 = between.clone().sum();
        let [(left_cost, left_rise), (right_cost, right_rise)] =
            [self.totals(left.clone()), self.totals(right.clone())].map(|(total, terms)| {
                let cost = self.cost_from_terms(total, terms);
                let empty = self.cost_from_terms(total + moved, terms) - cost;
                // Cost is linear in the sum of terms, with this slope.
                let slope = if self.impurity == Impurity::Gini { 1.0 / (total + moved) } else { 1.0 };
                (cost, move |weight: f64| empty - slope * (self.term(weight + moved) - self.term(weight)))
            });
        let classes = between.zip(left.zip(right)).filter(|&(weight, _)| weight > 0.0);
        let rise: f64 =
            classes.map(|(weight, (left, right))| weight * left_rise(left).min(right_rise(right))).sum();
        self.cost - (left_cost + right_cost + rise / moved.max(f64::MIN_POSITIVE)) + ROUNDING * self.weight
    }

    #[inline]
    fn has_many_classes(&self) -> bool {
        S::FIXED.is_none() && self.factors.len() > MANY_CLASSES
    }
}

impl<S: Channels> Objective for Classes<S> {
    type Sums = S;

    fn total(&self) -> &S {
        &self.total
    }

    fn of_part(&self, sums: S) -> Self {
        Self::with_total(sums, self.factors.clone(), self.impurity)
    }

    fn chance(&self, row_weight: f64) -> Chance {
        Chance::of_classes(self.impurity, self.weights(&self.total), row_weight)
    }

    fn cost(&self) -> f64 {
        self.cost
    }

    fn impurity(&self, gain: f64) -> f64 {
        gain / self.weight
    }

    #[inline]
    fn int_weight(&self, sums: &S) -> i64 {
        sums.as_ref().iter().sum()
    }

    #[inline]
    fn sides(&self, left: &S) -> [f64; 2] {
        [self.weights(left).sum(), self.other_weights(left).sum()]
    }

    #[inline]
    fn weight(&self, group: Group) -> f64 {
        self.group_weights(group).map(|(_, weight)| weight).sum()
    }

    #[inline(always)]
    fn gain(&self, left: &S) -> f64 {
        let (sums, total) = (left.as_ref(), self.total.as_ref());
        if let Some([a, b]) = self.gini_pair(sums)
            && let Some([c, d]) = self.gini_pair(&[total[0] - sums[0], total[1] - sums[1]])
        {
            return 2.0 * (a * d - b * c).powi(2) / ((a + b) * (c + d) * self.weight);
        }
        self.fall_in_cost(left)
    }

    #[inline(always)]
    fn gain_if(&self, left: &S, wanted: impl Fn(f64) -> bool) -> f64 {
        if self.impurity == Impurity::Gini || wanted(self.rough_gain(left)) {
            self.gain(left)
        } else {
            f64::NAN
        }
    }

    #[inline(always)]
    fn merit_bound(&self, part: Group) -> f64 {
        match self.impurity {
            Impurity::Gini => self.merit(part),
            Impurity::Entropy => {
                self.weight(part) * (self.cost_a_weight + ROUNDING) - self.rough_cost(part.entries())
            }
        }
    }

    #[inline(always)]
    fn merit(&self, part: Group) -> f64 {
        if let Group::Dense(sums) = part
            && let Some([a, b]) = self.gini_pair(sums)
        {
            return (a + b) * self.cost_a_weight - 2.0 * a * b / (a + b + f64::MIN_POSITIVE);
        }
        self.weight(part) * self.cost_a_weight - self.cost_of(part)
    }

    #[inline]
    fn bound(&self, low: &S, high: &S) -> f64 {
        if S::FIXED != Some(2) {
            return self.bound_by_chords(low, high);
        }
        // Gain is convex, so it is greatest at a corner of the box between `low` and `high`.
        let mut best = 0.0;
        for (first, second) in [(low, low), (low, high), (high, low), (high, high)] {
            let mut corner = first.clone();
            corner.as_mut()[1] = second.as_ref()[1];
            let gain =
                if self.impurity == Impurity::Gini { self.gain(&corner) } else { self.rough_gain(&corner) };
            best = if gain > best { gain } else { best };
        }
        best
    }

    fn orders_levels_exactly(&self) -> bool {
        self.factors.len() == 2
    }

    fn level_keys(&self, histogram: &Histogram<S>, levels: &[usize], previous: Option<&S>) -> Vec<f64> {
        let profiles = Profiles::new(self, &self.factors, histogram, levels);
        if self.orders_levels_exactly() {
            profiles.along(&[1.0, 0.0])
        } else {
            profiles.along(&profiles.direction(previous))
        }
    }

    #[inline]
    fn sweeps(&self) -> bool {
        self.impurity == Impurity::Gini && self.factors().len() <= sweep::CHANNELS
    }

    #[inline(always)]
    fn estimate(&self, sweep: &mut Sweep, is_binned: bool) {
        let offset = ROUNDING * self.weight - (self.weight - self.cost);
        sweep.estimate_gini(self.total.as_ref(), self.factors(), offset, is_binned);
    }

    #[inline]
    fn walk_limit(&self) -> usize {
        if self.has_many_classes() { 4 * self.factors.len() } else { 16 }
    }

    #[inline]
    fn walk(&self, start: &S) -> Walk<S> {
        let mut running = [0.0; 3];
        if self.has_many_classes() {
            let (weight, terms) = self.totals(self.weights(start));
            running = [weight, terms, self.totals(self.other_weights(start)).1];
        }
        Walk { left: start.clone(), running }
    }

    #[inline]
    fn step(&self, walk: &mut Walk<S>, group: Group) {
        if !self.has_many_classes() {
            return group.add_to(&mut walk.left, 1);
        }
        let [weight, left_terms, right_terms] = &mut walk.running;
        let (sums, totals, factors) = (walk.left.as_mut(), self.total.as_ref(), self.factors());
        group.entries().filter(|&(_, amount)| amount > 0).for_each(|(channel, amount)| {
            let term = |sum: i64| self.term(sum as f64 * factors[channel]);
            let (left, right) = (sums[channel], totals[channel] - sums[channel]);
            *weight += amount as f64 * factors[channel];
            *left_terms += term(left + amount) - term(left);
            *right_terms += term(right - amount) - term(right);
            sums[channel] += amount;
        });
    }

    #[inline]
    fn gain_at(&self, walk: &Walk<S>, wanted: impl Fn(f64) -> bool) -> f64 {
        if !self.has_many_classes() {
            return self.gain_if(&walk.left, wanted);
        }
        let [weight, left_terms, right_terms] = walk.running;
        let right_weight = self.weight - weight;
        let cost = self.cost_from_terms(weight, left_terms) + self.cost_from_terms(right_weight, right_terms);
        // The right side's terms shrink by subtraction, so their error grows as that side empties.
        let rounding = ROUNDING * self.weight * (self.weight / right_weight);
        if right_weight > 0.0 && !wanted(self.cost - cost + rounding) {
            f64::NAN
        } else {
            self.gain(&walk.left)
        }
    }
}
