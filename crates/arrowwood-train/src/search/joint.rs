//! The objective for several targets: the mean of their impurities. Each target has its own channels and
//! objective, and their gains add, as do their bounds.

use std::ops::Range;

use arrowwood_model::internal::Impurity;
use smallvec::SmallVec;

use super::chance::Chance;
use super::classes::Classes;
use super::direction::Profiles;
use super::objective::Objective;
use super::variance::Variance;
use crate::histogram::moments::{Moments, Scale};
use crate::histogram::{Channels, Group, Histogram, Run};

type Sums = SmallVec<[i64; 8]>;

/// The objective for a node with several targets. Its costs and gains are the sums of theirs.
pub(super) struct Joint<O> {
    /// The first has a factor of 1.
    parts: Vec<TargetObjective<O>>,
    total: Sums,
    /// The number of targets, some of which may have no part.
    targets: usize,
    /// How much each channel counts in ordering levels.
    emphasis: Vec<f64>,
}

struct TargetObjective<O> {
    objective: O,
    channels: Range<usize>,
    /// Brings its costs to the unit of the first part's.
    factor: f64,
}

impl<O: Objective> TargetObjective<O> {
    #[inline]
    fn own(&self, sums: &Sums) -> O::Sums {
        let mut own = O::Sums::zeroed(self.channels.len());
        own.as_mut().copy_from_slice(&sums[self.channels.clone()]);
        own
    }
}

impl Joint<Classes<Sums>> {
    pub fn of_classes(parts: &[Vec<Run>], targets: usize, impurity: Impurity) -> Self {
        let parts = parts.iter().map(|runs| (Classes::new(runs, impurity), 1.0));
        Self::new(parts, targets, |_, _| 1.0)
    }
}

impl Joint<Variance> {
    pub fn of_numbers(parts: &[(Moments, Scale)], targets: usize) -> Self {
        let widest = parts.iter().map(|part| part.1).reduce(|a, b| if b.over(a) > 1.0 { b } else { a });
        let factor = |scale: Scale| widest.map_or(1.0, |widest| scale.over(widest).powi(2));
        let parts = parts.iter().map(|&(total, scale)| (Variance::new(total, scale), factor(scale)));
        // Only the sum tells levels apart.
        Self::new(parts, targets, |channel, factor| if channel == 1 { factor.sqrt() } else { 0.0 })
    }
}

impl<O: Objective> Joint<O> {
    fn new(
        objectives: impl Iterator<Item = (O, f64)>,
        targets: usize,
        emphasis: impl Fn(usize, f64) -> f64,
    ) -> Self {
        let mut joint = Self { parts: Vec::new(), total: Sums::new(), targets, emphasis: Vec::new() };
        for (objective, factor) in objectives {
            let (start, own) = (joint.total.len(), objective.total().as_ref());
            joint.emphasis.extend((0..own.len()).map(|channel| emphasis(channel, factor)));
            joint.total.extend_from_slice(own);
            joint.parts.push(TargetObjective { objective, channels: start..joint.total.len(), factor });
        }
        joint.parts.sort_by(|a, b| b.factor.total_cmp(&a.factor));
        joint
    }

    #[inline]
    fn sum(&self, term: impl Fn(&TargetObjective<O>) -> f64) -> f64 {
        self.parts.iter().map(|part| part.factor * term(part)).sum()
    }

    fn dense(&self, group: Group) -> Sums {
        if let Group::Dense(cells) = group {
            return Sums::from_slice(cells);
        }
        let mut sums = Sums::zeroed(self.total.len());
        group.add_to(&mut sums, 1);
        sums
    }
}

impl<O: Objective> Objective for Joint<O> {
    type Sums = Sums;

    fn total(&self) -> &Sums {
        &self.total
    }

    fn of_part(&self, sums: Sums) -> Self {
        let part = |part: &TargetObjective<O>| TargetObjective {
            objective: part.objective.of_part(part.own(&sums)),
            channels: part.channels.clone(),
            factor: part.factor,
        };
        Self {
            parts: self.parts.iter().map(part).collect(),
            targets: self.targets,
            emphasis: self.emphasis.clone(),
            total: sums,
        }
    }

    fn chance(&self, row_weight: f64) -> Chance {
        Chance::of_sum(self.parts.iter().map(|part| (part.objective.chance(row_weight), part.factor)))
    }

    fn cost(&self) -> f64 {
        self.sum(|part| part.objective.cost())
    }

    fn impurity(&self, gain: f64) -> f64 {
        self.parts[0].objective.impurity(gain / self.targets as f64)
    }

    fn int_weight(&self, sums: &Sums) -> i64 {
        self.parts[0].objective.int_weight(&self.parts[0].own(sums))
    }

    fn sides(&self, left: &Sums) -> [f64; 2] {
        self.parts[0].objective.sides(&self.parts[0].own(left))
    }

    fn weight(&self, group: Group) -> f64 {
        self.sides(&self.dense(group))[0]
    }

    fn gain(&self, left: &Sums) -> f64 {
        self.sum(|part| part.objective.gain(&part.own(left)))
    }

    fn merit(&self, group: Group) -> f64 {
        let sums = self.dense(group);
        self.sum(|part| part.objective.merit(Group::Dense(&sums[part.channels.clone()])))
    }

    fn bound(&self, low: &Sums, high: &Sums) -> f64 {
        self.sum(|part| part.objective.bound(&part.own(low), &part.own(high)))
    }

    fn orders_levels_exactly(&self) -> bool {
        false
    }

    fn level_keys(&self, histogram: &Histogram<Sums>, levels: &[usize], previous: Option<&Sums>) -> Vec<f64> {
        let profiles = Profiles::new(self, &self.emphasis, histogram, levels);
        profiles.along(&profiles.direction(previous))
    }
}
