//! Orders levels for the subset heuristic. Each is a point, its class shares or its targets' means, and is
//! projected on the points' first principal component, which is found by power iteration.

use smallvec::SmallVec;

use super::objective::Objective;
use crate::histogram::{Group, Histogram};

/// Rounds of power iteration. Refining the split makes up for a rough direction.
const POWER_ROUNDS: usize = 6;

/// Some levels as points, whose coordinates are their channels times a factor, over their weight.
pub(super) struct Profiles<'a, O> {
    objective: &'a O,
    factors: &'a [f64],
    levels: SmallVec<[(Group<'a>, f64); 16]>,
}

impl<'a, O: Objective> Profiles<'a, O> {
    pub fn new(
        objective: &'a O,
        factors: &'a [f64],
        histogram: &Histogram<'a, O::Sums>,
        levels: &[usize],
    ) -> Self {
        let groups = levels.iter().map(|&level| histogram.group(level));
        Self { objective, factors, levels: groups.map(|group| (group, objective.weight(group))).collect() }
    }

    /// Each level's place along a direction.
    pub fn along(&self, direction: &[f64]) -> Vec<f64> {
        self.levels.iter().map(|&(group, weight)| self.project(group, direction) / weight).collect()
    }

    /// The line between the sides of a `previous` split, or else that along which the levels differ most.
    pub fn direction(&self, previous: Option<&O::Sums>) -> Vec<f64> {
        let Some(left) = previous else { return self.principal_direction() };
        let [left_weight, right_weight] = self.objective.sides(left);
        let channels = left.as_ref().iter().zip(self.objective.total().as_ref()).zip(self.factors);
        channels
            .map(|((&left, total), factor)| {
                (total - left) as f64 * factor / right_weight - left as f64 * factor / left_weight
            })
            .collect()
    }

    fn principal_direction(&self) -> Vec<f64> {
        // Any start will do that favours no pattern of channels.
        let golden = |channel: usize| (channel as f64 * 0.618_033_988_749_895).fract();
        let mut direction: Vec<f64> = (1..=self.factors.len()).map(golden).collect();
        let all = Group::Dense(self.objective.total().as_ref());
        for _ in 0..POWER_ROUNDS {
            let centre = self.project(all, &direction) / self.objective.weight(all);
            let mut next = vec![0.0; direction.len()];
            for &(group, weight) in &self.levels {
                let offset = self.project(group, &direction) / weight - centre;
                self.amounts(group).for_each(|(channel, amount)| next[channel] += offset * amount);
            }
            let length = next.iter().fold(f64::MIN_POSITIVE, |longest, x| x.abs().max(longest));
            direction = next.iter().map(|x| x / length).collect();
        }
        direction
    }

    #[inline]
    fn project(&self, group: Group, direction: &[f64]) -> f64 {
        self.amounts(group).fold(0.0, |along, (channel, amount)| along + amount * direction[channel])
    }

    #[inline]
    fn amounts(&self, group: Group) -> impl Iterator<Item = (usize, f64)> {
        group.entries().map(|(channel, sum)| (channel, sum as f64 * self.factors[channel]))
    }
}
