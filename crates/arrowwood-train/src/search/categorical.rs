//! Splits on levels: one branch each, one against the rest, or the best subset.
//!
//! For two classes or a number, the best subset is a prefix of the levels in order of a class's share or the
//! mean, so it is found as a cut. Otherwise a few levels are searched exhaustively by branch and bound, and many
//! are ordered along the direction in which they differ most (`direction.rs`), which is a heuristic.

use arrowwood_table::float_key;
use smallvec::SmallVec;

use super::best_so_far::BestSoFar;
use super::cuts::{CutOrder, Cuts, WeighedCut, passes};
use super::lazy_sort::{Contents, LazilySorted};
use super::objective::Objective;
use super::{Candidates, Choice, NodeSearch, Rule};
use crate::histogram::{Channels, Group, Histogram};
use crate::options::CategoricalSplit;

/// Up to this many levels, the best subset is found among them all.
const EXHAUSTIVE_LEVELS: usize = 12;
/// The most orders of the levels to try, when no one order is sure to hold the best subset.
const ORDERS: usize = 3;

/// For each of a histogram's groups, whether it takes the first child.
type Sides = SmallVec<[bool; 32]>;

impl<O: Objective> NodeSearch<'_, O> {
    /// Offers a column's best split of the shape asked for.
    #[inline]
    pub(super) fn split_levels(
        &self,
        feature: u32,
        histogram: &Histogram<O::Sums>,
        candidates: &mut Candidates,
    ) {
        // No split on a column gains more than one with a branch for each level.
        let groups = (0..histogram.len()).map(|group| histogram.group(group));
        if candidates.could_admit(groups.clone().map(|group| self.objective.merit_bound(group)).sum()) {
            let column = Levels { node: self, feature, histogram, levels: histogram.present().collect() };
            let found = match self.search.settings.categorical_split {
                CategoricalSplit::Multiway => column
                    .multiway()
                    .map(|choice| (groups.map(|group| self.objective.merit(group)).sum(), choice)),
                CategoricalSplit::OneVsRest => {
                    column.one_vs_rest(candidates).map(|sides| column.binary(sides))
                }
                CategoricalSplit::Subset => column.subset(candidates).map(|sides| column.binary(sides)),
            };
            if let Some((gain, choice)) = found {
                candidates.offer(gain, (self.search.turn(feature), CutOrder::default()), choice);
            }
        }
    }
}

/// One categorical column at one node.
struct Levels<'a, O: Objective> {
    node: &'a NodeSearch<'a, O>,
    feature: u32,
    histogram: &'a Histogram<'a, O::Sums>,
    /// The groups that have a value and some rows.
    levels: SmallVec<[usize; 16]>,
}

impl<S: Channels> Contents<u32> for &Histogram<'_, S> {
    #[inline]
    fn with_group<R>(&self, group: u32, then: impl FnOnce(Group) -> R) -> R {
        then(self.group(group as usize))
    }
}

impl<O: Objective> Levels<'_, O> {
    /// The levels' groups, then that of missing rows if there are any.
    fn groups(&self) -> impl Iterator<Item = usize> {
        self.levels.iter().copied().chain(self.histogram.known..self.histogram.len())
    }

    fn sides_where(&self, is_left: impl Fn(usize) -> bool) -> Sides {
        (0..self.histogram.len()).map(is_left).collect()
    }

    fn nothing(&self) -> O::Sums {
        O::Sums::zeroed(self.node.objective.total().as_ref().len())
    }

    fn left_of(&self, sides: &Sides) -> O::Sums {
        let mut left = self.nothing();
        self.groups().for_each(|group| self.histogram.group(group).add_to(&mut left, sides[group].into()));
        left
    }

    fn is_admissible(&self, left: &O::Sums) -> bool {
        self.node.objective.sides(left).into_iter().all(|weight| weight >= self.node.search.min_leaf)
    }

    /// Offers a first side, if it is good enough and leaves both sides heavy enough.
    fn offer<R: Ord + Copy>(&self, best_so_far: &mut BestSoFar<R, ()>, left: &O::Sums, rank: R) {
        let gain = self.node.objective.gain_if(left, |estimate| best_so_far.could_admit(estimate));
        if best_so_far.admits(gain) && self.is_admissible(left) {
            best_so_far.offer(gain, rank, ());
        }
    }

    fn multiway(&self) -> Option<Choice> {
        let weights = self.groups().map(|group| self.node.objective.weight(self.histogram.group(group)));
        let branch_weights: SmallVec<_> = weights.collect();
        branch_weights.iter().all(|&weight| weight >= self.node.search.min_leaf).then(|| Choice {
            feature: self.feature,
            rule: Rule::Multiway(self.levels.iter().map(|&level| self.histogram.code(level)).collect()),
            missing: self.histogram.has_missing.then_some(self.levels.len()),
            branch_weights,
        })
    }

    fn one_vs_rest(&self, candidates: &Candidates) -> Option<Sides> {
        let (objective, missing) = (self.node.objective, self.histogram.known);
        let mut best_so_far = candidates.empty_with_ties();
        for stretch in passes(objective, &self.histogram.missing()) {
            let with_missing = objective.int_weight(&stretch.low) > 0;
            let mut walk = objective.walk(&stretch.low);
            let running = walk.running;
            for &level in &self.levels {
                objective.step(&mut walk, self.histogram.group(level));
                if best_so_far.admits(objective.gain_at(&walk, |estimate| best_so_far.could_admit(estimate)))
                {
                    self.offer(&mut best_so_far, &walk.left, (level, with_missing));
                }
                self.histogram.group(level).add_to(&mut walk.left, -1);
                walk.running = running;
            }
            if !with_missing && self.histogram.has_missing {
                self.offer(&mut best_so_far, &stretch.high, (missing, false));
            }
        }
        let (level, with_missing) = best_so_far.winner()?.rank;
        Some(self.sides_where(|group| {
            if group == missing { with_missing } else { group == level || level == missing }
        }))
    }

    fn subset(&self, candidates: &Candidates) -> Option<Sides> {
        let (objective, min_leaf) = (self.node.objective, self.node.search.min_leaf);
        let mut sides = match (self.levels.len() <= EXHAUSTIVE_LEVELS, objective.orders_levels_exactly()) {
            // The best subset of all is a prefix, and unless a side is too light, there is no need to go on.
            (true, true) if self.levels.len() > 3 => {
                let (_, sides) = self.best_prefix(None, f64::MIN_POSITIVE, candidates.empty_with_ties())?;
                if self.is_admissible(&self.left_of(&sides)) { sides } else { self.exhaustive(candidates)? }
            }
            (true, _) => self.exhaustive(candidates)?,
            (false, true) => self.best_prefix(None, min_leaf, candidates.empty_with_ties())?.1,
            (false, false) => self.refined_prefix()?,
        };
        if !sides[self.levels[0]] {
            sides.iter_mut().for_each(|side| *side = !*side);
        }
        // Which side is the right is known only now, and missing rows go there if it ties.
        if self.histogram.has_missing && sides[self.histogram.known] {
            let mut left = self.left_of(&sides);
            let mut best_so_far = BestSoFar::new(objective.cost(), objective.gain(&left));
            self.histogram.group(self.histogram.known).add_to(&mut left, -1);
            self.offer(&mut best_so_far, &left, ());
            sides[self.histogram.known] = best_so_far.winner().is_none();
        }
        Some(sides)
    }

    /// The best prefix of the levels in the objective's order, with the missing rows tried on each side.
    fn best_prefix(
        &self,
        previous: Option<&O::Sums>,
        min_leaf: f64,
        best_so_far: BestSoFar<CutOrder, WeighedCut<LevelKey>>,
    ) -> Option<(f64, Sides)> {
        let objective = self.node.objective;
        let keys = objective.level_keys(self.histogram, &self.levels, previous);
        let keyed =
            || keys.iter().zip(&self.levels).map(|(&key, &level)| (level_key(key, level), level as u32));
        let mut items: SmallVec<[_; 16]> = keyed().collect();
        let mut cuts = Cuts { objective, min_leaf, best_so_far };
        for stretch in passes(objective, &self.histogram.missing()) {
            cuts.part_missing(&stretch, LevelKey::MAX);
            cuts.search(
                &mut LazilySorted { items: &mut items, contents: self.histogram, name: |(key, _)| key },
                0..keys.len(),
                stretch,
            );
        }
        let winner = cuts.best_so_far.winner()?;
        let (last, _) = winner.item;
        let mut sides = self.sides_where(|_| winner.rank.missing_left);
        keyed().for_each(|(key, level)| sides[level as usize] = key <= last);
        Some((winner.gain, sides))
    }

    /// The heuristic for many levels and classes: order the levels along the direction in which their class
    /// shares differ most and take the best prefix, then again along the line between that split's sides.
    fn refined_prefix(&self) -> Option<Sides> {
        let (cost, min_leaf) = (self.node.objective.cost(), self.node.search.min_leaf);
        let (mut gain, mut sides) = self.best_prefix(None, min_leaf, BestSoFar::new(cost, 0.0))?;
        for _ in 1..ORDERS {
            match self.best_prefix(Some(&self.left_of(&sides)), min_leaf, BestSoFar::new(cost, gain)) {
                Some(next) if next.0 > gain => (gain, sides) = next,
                _ => break,
            }
        }
        Some(sides)
    }

    /// The best of all subsets, by branch and bound.
    fn exhaustive(&self, candidates: &Candidates) -> Option<Sides> {
        let objective = self.node.objective;
        let mut groups: SmallVec<[_; EXHAUSTIVE_LEVELS + 1]> =
            self.groups().map(|group| (group, objective.merit(self.histogram.group(group)))).collect();
        // The most telling levels go first, so that a wrong choice shows early.
        groups.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut search = Assignment {
            column: self,
            sums: [self.nothing(), self.nothing()],
            best_so_far: candidates.empty_with_ties(),
        };
        let (first, merit) = groups[0];
        self.histogram.group(first).add_to(&mut search.sums[0], 1);
        search.assign(&groups[1..], [merit, 0.0], 0);

        let bits = search.best_so_far.winner()?.rank;
        let mut sides = self.sides_where(|_| true);
        groups.iter().rev().enumerate().for_each(|(bit, &(group, _))| sides[group] = bits >> bit & 1 == 0);
        Some(sides)
    }

    fn binary(&self, sides: Sides) -> (f64, Choice) {
        let (objective, left) = (self.node.objective, self.left_of(&sides));
        let codes = [true, false].map(|side| {
            // The sides are as good as random, so a branch on them would mostly be mispredicted.
            let (mut codes, mut count) = (vec![0; self.levels.len() + 1], 0);
            for &level in &self.levels {
                codes[count] = self.histogram.code(level);
                count += usize::from(sides[level] == side);
            }
            codes[..count].to_vec()
        });
        let missing = self.histogram.has_missing.then(|| usize::from(!sides[self.histogram.known]));
        let branch_weights = objective.sides(&left).into();
        (
            objective.gain(&left),
            Choice { feature: self.feature, rule: Rule::Subset(codes), missing, branch_weights },
        )
    }
}

/// An assignment of some groups to sides, which is being extended in every way that could win.
struct Assignment<'a, O: Objective> {
    column: &'a Levels<'a, O>,
    sums: [O::Sums; 2],
    best_so_far: BestSoFar<u16, ()>,
}

impl<O: Objective> Assignment<'_, O> {
    /// `bits` has a bit for each group assigned, set for the second side.
    fn assign(&mut self, unassigned: &[(usize, f64)], merits: [f64; 2], bits: u16) {
        let Some((&(group, _), rest)) = unassigned.split_first() else {
            return self.column.offer(&mut self.best_so_far, &self.sums[0], bits);
        };
        // Merging never adds merit, so the rest can do no better than they would as branches of their own.
        let hope: f64 = rest.iter().map(|&(_, merit)| merit).sum();
        let group = self.column.histogram.group(group);
        for side in 0..2 {
            group.add_to(&mut self.sums[side], 1);
            let mut merits = merits;
            merits[side] = self.column.node.objective.merit_bound(Group::Dense(self.sums[side].as_ref()));
            if self.best_so_far.could_admit(merits[0] + merits[1] + hope) {
                self.assign(rest, merits, bits << 1 | side as u16);
            }
            group.add_to(&mut self.sums[side], -1);
        }
    }
}

/// A level's key and then its position, as one integer that sorts as they do.
type LevelKey = u128;

fn level_key(key: f64, level: usize) -> LevelKey {
    LevelKey::from(float_key(key)) << 64 | level as LevelKey
}
