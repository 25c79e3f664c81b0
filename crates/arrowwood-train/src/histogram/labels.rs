//! A node's targets and weights.

use std::ops::Range;

use arrowwood_count::{Grouping, Kernel, Mask, Scratch};
use arrowwood_model::Node;
use smallvec::SmallVec;

use super::codes::split_off;
use super::moments::{self, Moments, Scale};
use super::{Group, MultiTarget};
use crate::data::Extent;

/// The targets and weights of a node's rows.
pub(crate) struct NodeLabels<'a> {
    /// Each row's integer weight, or empty if all weigh 1. Times its class's factor and the store's unit, that is
    /// its real weight.
    pub weights: &'a mut [i64],
    pub targets: Targets<'a>,
    /// The targets if there are several, for the length of a search. `targets` is then a single class that
    /// carries the rows' weights.
    pub multi_target: Option<&'a MultiTarget>,
}

pub(crate) enum Targets<'a> {
    /// The rows are these runs in turn, and each run has a channel.
    Classes(Runs),
    Numbers {
        values: &'a mut [f64],
        extent: Extent,
        int_weight: i64,
        scale: Scale,
    },
}

type Runs = SmallVec<[Run; 2]>;

/// The rows of one class.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub class: u32,
    pub len: u32,
    pub int_weight: i64,
    /// The class's weight.
    pub factor: f64,
}

impl Run {
    /// The rows' weight, where an integer weight of 1 weighs `unit`.
    #[inline]
    pub fn weight(&self, unit: f64) -> f64 {
        // The factor is at most 1, and the unit may be huge.
        self.int_weight as f64 * self.factor * unit
    }
}

/// Each run with the positions of its rows.
pub(super) fn placed(runs: &[Run]) -> impl Iterator<Item = (&Run, Range<usize>)> {
    runs.iter().scan(0, |end, run| {
        let start = std::mem::replace(end, *end + run.len as usize);
        Some((run, start..*end))
    })
}

/// What `mask` holds of each run. The integer weights are left to be filled in.
fn runs_in(runs: &[Run], mask: &Mask) -> Runs {
    placed(runs).map(|(run, rows)| Run { len: mask.count_in(rows) as u32, ..*run }).collect()
}

fn int_weight_of(weights: &[i64], rows: Range<usize>) -> i64 {
    if weights.is_empty() { rows.len() as i64 } else { weights[rows].iter().sum() }
}

/// Fills in the runs' integer weights.
pub(super) fn weigh(runs: &mut [Run], weights: &[i64]) {
    let mut start = 0;
    for run in runs {
        run.int_weight = int_weight_of(weights, start..start + run.len as usize);
        start += run.len as usize;
    }
}

impl<'a> NodeLabels<'a> {
    /// Labels for rows grouped by class; the runs' integer weights are filled in.
    pub fn classes(mut runs: Runs, weights: &'a mut [i64]) -> Self {
        weigh(&mut runs, weights);
        Self { weights, targets: Targets::Classes(runs), multi_target: None }
    }

    /// Labels for numeric targets, on their parent's scale if that is fine enough.
    pub fn numbers(values: &'a mut [f64], weights: &'a mut [i64], parent: Option<Scale>) -> Self {
        let (extent, int_weight) = (Extent::of(values), int_weight_of(weights, 0..values.len()));
        let scale = Scale::below(parent, extent, int_weight);
        Self { weights, targets: Targets::Numbers { values, extent, int_weight, scale }, multi_target: None }
    }

    pub fn len(&self) -> usize {
        match &self.targets {
            Targets::Classes(runs) => runs.iter().map(|run| run.len as usize).sum(),
            Targets::Numbers { values, .. } => values.len(),
        }
    }

    /// The classes; none for a numeric target.
    pub fn runs(&self) -> &[Run] {
        match &self.targets {
            Targets::Classes(runs) => runs,
            Targets::Numbers { .. } => &[],
        }
    }

    pub fn channels(&self) -> usize {
        match &self.targets {
            Targets::Classes(runs) => {
                self.multi_target.map_or(runs.len(), |multi_target| multi_target.channels)
            }
            Targets::Numbers { .. } => Moments::default().len(),
        }
    }

    pub fn weight(&self) -> f64 {
        match &self.targets {
            Targets::Classes(runs) => runs.iter().map(|run| run.int_weight as f64 * run.factor).sum(),
            Targets::Numbers { int_weight, .. } => *int_weight as f64,
        }
    }

    #[inline]
    pub fn int_weight_at(&self, row: usize) -> i64 {
        self.weights.get(row).copied().unwrap_or(1)
    }

    /// Passes on the channels of the row at a position, whose class has this channel.
    #[inline]
    pub fn with_row<R>(&self, position: usize, channel: u32, then: impl FnOnce(Group) -> R) -> R {
        let int_weight = self.int_weight_at(position);
        match &self.targets {
            Targets::Classes(_) => then(Group::Sparse(&[(channel, int_weight)])),
            Targets::Numbers { values, scale, .. } => {
                then(Group::Dense(&scale.moments(values[position], int_weight)))
            }
        }
    }

    /// The integer weight of the rows that these channels sum.
    pub fn int_weight_of(&self, channels: &[i64]) -> i64 {
        match self.targets {
            Targets::Classes(_) => channels.iter().sum(),
            Targets::Numbers { .. } => channels[0],
        }
    }

    /// Pairs each of some ascending positions with its class's channel.
    pub fn with_channels(&self, positions: impl Iterator<Item = u32>) -> impl Iterator<Item = (u32, u32)> {
        let runs = self.runs();
        let (mut channel, mut end) = (0, runs.first().map_or(u32::MAX, |run| run.len));
        positions.map(move |position| {
            while position >= end {
                channel += 1;
                end += runs[channel as usize].len;
            }
            (position, channel)
        })
    }

    pub fn is_pure(&self) -> bool {
        match &self.targets {
            Targets::Classes(runs) => runs.iter().filter(|run| run.len > 0).count() < 2,
            Targets::Numbers { extent, .. } => extent.low == extent.high,
        }
    }

    /// A numeric target's scale. Tables can be subtracted only if theirs are the same.
    pub fn scale(&self) -> Option<Scale> {
        match self.targets {
            Targets::Classes(_) => None,
            Targets::Numbers { scale, .. } => Some(scale),
        }
    }

    /// Puts a numeric target on another scale.
    pub(super) fn rescale(&mut self, other: Option<Scale>) {
        if let (Targets::Numbers { scale, .. }, Some(other)) = (&mut self.targets, other) {
            *scale = other;
        }
    }

    /// Drops the channels of classes with no rows. If there were any, returns which channels remain.
    pub(super) fn drop_absent_classes(&mut self) -> Option<Vec<bool>> {
        let Targets::Classes(runs) = &mut self.targets else { return None };
        runs.iter().any(|run| run.len == 0).then(|| {
            let kept = runs.iter().map(|run| run.len > 0).collect();
            runs.retain(|run| run.len > 0);
            kept
        })
    }

    pub fn to_leaf(&self, unit: f64) -> Node {
        match &self.targets {
            Targets::Classes(runs) => {
                let present = runs.iter().filter(|run| run.len > 0);
                Node::of_classes(present.map(|run| (run.class, run.weight(unit))).collect())
            }
            Targets::Numbers { values, extent, int_weight, .. } => {
                moments::leaf(values, |row| self.int_weight_at(row), *extent, *int_weight, unit)
            }
        }
    }

    /// The leaf that the rows in `mask` would make.
    pub fn leaf_of(&self, mask: &Mask, unit: f64) -> Node {
        fn chosen<T: Copy>(values: &[T], mask: &Mask) -> Vec<T> {
            values.iter().enumerate().filter(|&(row, _)| mask.get(row)).map(|(_, &value)| value).collect()
        }
        let mut weights = chosen(self.weights, mask);
        match &self.targets {
            _ if mask.count() == 0 => Node::default(),
            Targets::Classes(runs) => NodeLabels::classes(runs_in(runs, mask), &mut weights).to_leaf(unit),
            Targets::Numbers { values, .. } => {
                NodeLabels::numbers(&mut chosen(values, mask), &mut weights, None).to_leaf(unit)
            }
        }
    }

    /// Divides the rows into those in `mask` and the rest. Both keep every channel.
    pub(super) fn bisect(mut self, kernel: Kernel, mask: &Mask, scratch: &mut Scratch) -> [Self; 2] {
        let length = mask.count();
        if !self.weights.is_empty() {
            kernel.partition(self.weights, mask, scratch);
        }
        let other_weights = split_off(&mut self.weights, length);
        match self.targets {
            Targets::Classes(mut others) => {
                let chosen = runs_in(&others, mask);
                others.iter_mut().zip(&chosen).for_each(|(other, chosen)| other.len -= chosen.len);
                [Self::classes(chosen, self.weights), Self::classes(others, other_weights)]
            }
            Targets::Numbers { values, scale, .. } => {
                kernel.partition(values, mask, scratch);
                let (chosen, others) = values.split_at_mut(length);
                [
                    Self::numbers(chosen, self.weights, Some(scale)),
                    Self::numbers(others, other_weights, Some(scale)),
                ]
            }
        }
    }

    /// Divides the rows among the groups that `grouping` made from `keys`.
    pub(super) fn scatter(
        mut self,
        kernel: Kernel,
        keys: &[u32],
        grouping: &Grouping,
        scratch: &mut Scratch,
    ) -> Vec<Self> {
        if !self.weights.is_empty() {
            grouping.apply(kernel, self.weights, scratch);
        }
        let weights = parts(std::mem::take(&mut self.weights), grouping.sizes());
        match self.targets {
            Targets::Classes(runs) => {
                let mut groups = vec![Runs::new(); grouping.sizes().len()];
                for (run, rows) in placed(&runs) {
                    for &key in &keys[rows] {
                        match groups[key as usize].last_mut() {
                            Some(last) if last.class == run.class => last.len += 1,
                            _ => groups[key as usize].push(Run { len: 1, ..*run }),
                        }
                    }
                }
                groups.into_iter().zip(weights).map(|(runs, weights)| Self::classes(runs, weights)).collect()
            }
            Targets::Numbers { values, .. } => {
                grouping.apply(kernel, values, scratch);
                let values = parts(values, grouping.sizes());
                values.zip(weights).map(|(values, weights)| Self::numbers(values, weights, None)).collect()
            }
        }
    }
}

/// Consecutive parts of `values`, of the given sizes.
pub(super) fn parts<'a, T>(mut values: &'a mut [T], sizes: &[u32]) -> impl Iterator<Item = &'a mut [T]> {
    sizes.iter().map(move |&size| {
        let rest = split_off(&mut values, size as usize);
        std::mem::replace(&mut values, rest)
    })
}
