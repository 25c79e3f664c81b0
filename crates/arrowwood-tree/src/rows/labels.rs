//! A node's targets and weights, and how they are counted against a column.

use std::ops::Range;

use arrowwood_count::{Code, Grouping, Kernel, Mask, Scratch};
use smallvec::SmallVec;

use super::codes::split_off;
use super::moments::{self, Extent, Moments, Scale};
use super::{Codes, Column, Group, Several, with_codes};
use crate::Node;

/// Rows whose moments are worked out at a time: 64 KiB of them, which stay in cache for every column.
const MOMENT_BLOCK: usize = 2048;
/// Below this many rows, a class is counted straight into its table, without the kernel's own.
const LEAST_KERNEL_ROWS: usize = 24;

/// The targets and weights of a node's rows.
pub(crate) struct Labels<'a> {
    /// Each row's integer weight, or empty if all weigh 1. A sum of these is a *mass*; times any class
    /// factors, it is a weight.
    pub weights: &'a mut [i64],
    pub targets: Targets<'a>,
    /// Several targets, for the length of a search. `targets` is then one class that stands for them all.
    pub several: Option<&'a Several>,
}

pub(crate) enum Targets<'a> {
    /// The rows are these runs in turn, and each is a lane.
    Classes(Runs),
    Numbers {
        values: &'a mut [f64],
        extent: Extent,
        mass: i64,
        scale: Scale,
    },
}

type Runs = SmallVec<[Run; 2]>;

/// The rows of one class.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub class: u32,
    pub len: u32,
    pub mass: i64,
    /// The class's weight.
    pub factor: f64,
}

impl Run {
    /// The rows' weight, where a mass of 1 weighs `unit`.
    #[inline]
    pub fn weight(&self, unit: f64) -> f64 {
        self.mass as f64 * unit * self.factor
    }
}

#[derive(Default)]
pub(crate) struct CountBuffers {
    counts: Vec<u32>,
    sums: Vec<i64>,
    moments: Vec<Moments>,
}

/// Each run with the positions of its rows.
pub(super) fn placed(runs: &[Run]) -> impl Iterator<Item = (&Run, Range<usize>)> {
    runs.iter().scan(0, |end, run| {
        let start = std::mem::replace(end, *end + run.len as usize);
        Some((run, start..*end))
    })
}

/// What `mask` holds of each run. The masses are left to be filled in.
fn runs_in(runs: &[Run], mask: &Mask) -> Runs {
    placed(runs).map(|(run, rows)| Run { len: mask.count_in(rows) as u32, ..*run }).collect()
}

fn mass_of(weights: &[i64], rows: Range<usize>) -> i64 {
    if weights.is_empty() { rows.len() as i64 } else { weights[rows].iter().sum() }
}

/// Fills in the runs' masses.
pub(super) fn weigh(runs: &mut [Run], weights: &[i64]) {
    let mut start = 0;
    for run in runs {
        run.mass = mass_of(weights, start..start + run.len as usize);
        start += run.len as usize;
    }
}

impl<'a> Labels<'a> {
    /// Labels for rows grouped by class; the runs' masses are filled in.
    pub fn classes(mut runs: Runs, weights: &'a mut [i64]) -> Self {
        weigh(&mut runs, weights);
        Self { weights, targets: Targets::Classes(runs), several: None }
    }

    /// Labels for numeric targets, on their parent's scale if that is fine enough.
    pub fn numbers(values: &'a mut [f64], weights: &'a mut [i64], parent: Option<Scale>) -> Self {
        let (extent, mass) = (Extent::of(values), mass_of(weights, 0..values.len()));
        let scale = Scale::below(parent, extent, mass);
        Self { weights, targets: Targets::Numbers { values, extent, mass, scale }, several: None }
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

    pub fn lanes(&self) -> usize {
        match &self.targets {
            Targets::Classes(runs) => self.several.map_or(runs.len(), |several| several.lanes),
            Targets::Numbers { .. } => Moments::default().len(),
        }
    }

    pub fn weight(&self) -> f64 {
        match &self.targets {
            Targets::Classes(runs) => runs.iter().map(|run| run.mass as f64 * run.factor).sum(),
            Targets::Numbers { mass, .. } => *mass as f64,
        }
    }

    #[inline]
    pub fn mass_at(&self, row: usize) -> i64 {
        self.weights.get(row).copied().unwrap_or(1)
    }

    /// Passes on the lanes of the row at a position, whose class has this lane.
    #[inline]
    pub fn with_row<R>(&self, position: usize, lane: u32, then: impl FnOnce(Group) -> R) -> R {
        let mass = self.mass_at(position);
        match &self.targets {
            Targets::Classes(_) => then(Group::Sparse(&[(lane, mass)])),
            Targets::Numbers { values, scale, .. } => {
                then(Group::Dense(&scale.moments(values[position], mass)))
            }
        }
    }

    /// The mass of the rows that these lanes sum.
    pub fn mass_of(&self, lanes: &[i64]) -> i64 {
        match self.targets {
            Targets::Classes(_) => lanes.iter().sum(),
            Targets::Numbers { .. } => lanes[0],
        }
    }

    /// Pairs each of some ascending positions with its class's lane.
    pub fn with_lanes(&self, positions: impl Iterator<Item = u32>) -> impl Iterator<Item = (u32, u32)> {
        let runs = self.runs();
        let (mut lane, mut end) = (0, runs.first().map_or(u32::MAX, |run| run.len));
        positions.map(move |position| {
            while position >= end {
                lane += 1;
                end += runs[lane as usize].len;
            }
            (position, lane)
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

    /// Into how many shares a thread to divide the columns. Each share works out the rows' moments anew.
    pub fn shares(&self) -> usize {
        if self.scale().is_some() { 1 } else { 16 }
    }

    /// Drops the lanes of classes with no rows. If there were any, returns which lanes remain.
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
            Targets::Numbers { values, extent, mass, .. } => {
                moments::leaf(values, |row| self.mass_at(row), *extent, *mass, unit)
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
            Targets::Classes(runs) => Labels::classes(runs_in(runs, mask), &mut weights).to_leaf(unit),
            Targets::Numbers { values, .. } => {
                Labels::numbers(&mut chosen(values, mask), &mut weights, None).to_leaf(unit)
            }
        }
    }

    /// Replaces `out` with the moments of some rows of a numeric target.
    pub fn expand(&self, rows: Range<usize>, out: &mut Vec<Moments>) {
        out.clear();
        let Targets::Numbers { values, scale, .. } = &self.targets else { return };
        let values = values[rows.clone()].iter();
        match self.weights.get(rows) {
            Some(weights) if !weights.is_empty() => {
                out.extend(values.zip(weights).map(|(&value, &weight)| scale.moments(value, weight)));
            }
            _ => out.extend(values.map(|&value| scale.moments(value, 1))),
        }
    }

    /// Adds these rows to the table of each column, whose rows they are. An empty table counts as zeros.
    pub fn count<'c, 'r: 'c>(
        &self,
        kernel: Kernel,
        columns: impl Iterator<Item = &'c mut Column<'r>>,
        buffers: &mut CountBuffers,
    ) {
        let lanes = self.lanes();
        let columns = columns.map(|column| {
            if column.table.is_empty() {
                column.table = vec![0; column.slots as usize * lanes];
            }
            (&column.codes, column.table.as_mut_slice())
        });
        match &self.targets {
            Targets::Classes(runs) => columns.for_each(|(codes, table)| {
                with_codes!(codes, codes => self.count_classes(kernel, runs, codes, table, buffers));
            }),
            Targets::Numbers { .. } => self.count_moments(kernel, columns, &mut buffers.moments),
        }
    }

    fn count_classes<C: Code>(
        &self,
        kernel: Kernel,
        runs: &[Run],
        codes: &[C],
        table: &mut [i64],
        buffers: &mut CountBuffers,
    ) {
        let lanes = runs.len();
        let slots = table.len() / lanes;
        for (lane, (_, rows)) in placed(runs).enumerate() {
            let codes = &codes[rows.clone()];
            let cells = table.chunks_exact_mut(lanes).map(|cells| &mut cells[lane]);
            if codes.len() < LEAST_KERNEL_ROWS.max(slots) {
                for (row, &code) in rows.zip(codes) {
                    table[code.into() as usize * lanes + lane] += self.mass_at(row);
                }
            } else if self.weights.is_empty() {
                kernel.histogram(codes, zeroed(&mut buffers.counts, slots));
                cells.zip(&buffers.counts).for_each(|(cell, &count)| *cell += i64::from(count));
            } else {
                kernel.sum(codes, &self.weights[rows], zeroed(&mut buffers.sums, slots));
                cells.zip(&buffers.sums).for_each(|(cell, &sum)| *cell += sum);
            }
        }
    }

    fn count_moments<'c, 'r: 'c>(
        &self,
        kernel: Kernel,
        columns: impl Iterator<Item = (&'c Codes<'r>, &'c mut [i64])>,
        moments: &mut Vec<Moments>,
    ) {
        /// Adds the next block of each column, and moves past it.
        fn add_block<C: Code>(kernel: Kernel, columns: &mut [(&[C], &mut [Moments])], moments: &[Moments]) {
            let mut blocks: SmallVec<[_; 16]> = columns
                .iter_mut()
                .map(|(codes, table)| (codes.split_off(..moments.len()).unwrap_or_default(), &mut **table))
                .collect();
            kernel.sum_lanes(&mut blocks, moments);
        }

        let (mut narrow, mut middle, mut wide) = (Vec::new(), Vec::new(), Vec::new());
        for (codes, table) in columns {
            let table = table.as_chunks_mut().0;
            match codes {
                Codes::U8(codes) => narrow.push((&**codes, table)),
                Codes::U16(codes) => middle.push((&**codes, table)),
                Codes::U32(codes) => wide.push((&**codes, table)),
            }
        }
        if narrow.len() + middle.len() + wide.len() == 0 {
            return;
        }
        for start in (0..self.len()).step_by(MOMENT_BLOCK) {
            self.expand(start..self.len().min(start + MOMENT_BLOCK), moments);
            add_block(kernel, &mut narrow, moments);
            add_block(kernel, &mut middle, moments);
            add_block(kernel, &mut wide, moments);
        }
    }

    /// Divides the rows into those in `mask` and the rest. Both keep every lane.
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

pub(super) fn zeroed<T: Default + Clone>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.clear();
    buffer.resize(length, T::default());
    buffer
}
