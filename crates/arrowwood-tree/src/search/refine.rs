//! A finer histogram, for when so many rows are reopened that sorting them would be slow.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::NodeSearch;
use super::cuts::{Cuts, Sequence, Stretch};
use super::objective::Objective;
use super::ordered::{Cut, Reopened};
use super::unsorted::Contents;
use crate::rows::{Group, Lanes};

/// Fewer rows than this are simply sorted.
const LEAST_ROWS: usize = 1024;
/// The rows to aim at for each cell of the finer histogram, and the most parts of one bucket.
const ROWS_A_CELL: usize = 8;
const MOST_PARTS: usize = 64;
const LEAST_PARTS: usize = 4;

/// Equal parts of a range of keys.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Ruler {
    low: u64,
    shift: u32,
}

impl Ruler {
    /// At most `2^bits` parts.
    pub fn new(low: u64, high: u64, bits: u32) -> Self {
        Self { low, shift: (u64::BITS - high.saturating_sub(low).leading_zeros()).saturating_sub(bits) }
    }

    /// The part that holds a key of the range.
    #[inline]
    pub fn part(self, key: u64) -> usize {
        ((key - self.low) >> self.shift) as usize
    }
}

/// One bucket's parts as a sequence.
struct Parts<'a, S> {
    cells: &'a [i64],
    lanes: usize,
    first: usize,
    code: u8,
    ruler: Ruler,
    hopeful: &'a mut Vec<(usize, Stretch<S>)>,
}

impl<S: Lanes> Sequence<S> for Parts<'_, S> {
    type Cut = Cut;

    fn halve(&mut self, range: Range<usize>, sums: &mut S) -> Option<(usize, Cut)> {
        let middle = range.start.midpoint(range.end);
        let cells = &self.cells[range.start * self.lanes..middle * self.lanes];
        cells.chunks_exact(self.lanes).for_each(|cells| Group::Dense(cells).add_to(sums, 1));
        let last = self.ruler.low.saturating_add((((middle - self.first) as u64) << self.ruler.shift) - 1);
        Some((middle, Cut { code: self.code.into(), key: Some(last) }))
    }

    fn is_binned(&self) -> bool {
        true
    }

    fn defer(&mut self, part: usize, stretch: Stretch<S>) {
        if self.ruler.shift > 0 {
            self.hopeful.push((part, stretch));
        }
    }
}

impl<S: Lanes> Reopened<'_, S> {
    /// Cuts every bucket into parts, offers the cuts between them, and makes buckets of the parts that may
    /// still hide a winner. Returns `false`, having done nothing, if that would not pay.
    pub(super) fn refine<O: Objective<Sums = S>>(
        &mut self,
        cuts: &mut Cuts<O, Cut>,
        node: &NodeSearch<O>,
    ) -> bool {
        let lanes = S::FIXED.unwrap_or(node.labels.lanes());
        let parts = (self.items.len() / (self.codes.len() * lanes * ROWS_A_CELL)).min(MOST_PARTS);
        if self.items.len() < LEAST_ROWS || parts < LEAST_PARTS {
            return false;
        }
        let bits = parts.ilog2();
        let mut extents = vec![(u64::MAX, u64::MIN); self.codes.len()];
        for (&(key, _), &bucket) in self.items.iter().zip(self.buckets.iter()) {
            let (low, high) = &mut extents[bucket as usize];
            (*low, *high) = (key.min(*low), key.max(*high));
        }
        let rulers: Vec<_> = extents.iter().map(|&(low, high)| Ruler::new(low, high, bits)).collect();

        let mut cells = vec![0; (rulers.len() << bits) * lanes];
        for (&(key, row), bucket) in self.items.iter().zip(self.buckets.iter_mut()) {
            *bucket = (*bucket << bits) + rulers[*bucket as usize].part(key) as u32;
            let cells = &mut cells[*bucket as usize * lanes..][..lanes];
            node.with_group(row, |group| group.entries().for_each(|(lane, sum)| cells[lane] += sum));
        }

        let mut hopeful = Vec::new();
        for (bucket, stretch) in self.stretches.drain(..) {
            if cuts.contest.could_admit(stretch.bound) {
                let (first, code, ruler) = (bucket << bits, self.codes[bucket], rulers[bucket]);
                let mut parts = Parts { cells: &cells, lanes, first, code, ruler, hopeful: &mut hopeful };
                cuts.search(&mut parts, first..first + (1 << bits), stretch);
            }
        }
        hopeful.retain(|(_, stretch)| cuts.contest.could_admit(stretch.bound));
        hopeful.sort_unstable_by(|a, b| b.1.bound.total_cmp(&a.1.bound));
        self.narrow(hopeful, bits);
        true
    }

    /// Keeps the rows of the `hopeful` parts, which become the buckets.
    fn narrow(&mut self, mut hopeful: Vec<(usize, Stretch<S>)>, bits: u32) {
        const DROPPED: u32 = u32::MAX;
        let (mut buckets, mut codes) = (vec![DROPPED; self.codes.len() << bits], Vec::new());
        for (part, _) in &mut hopeful {
            if buckets[*part] == DROPPED {
                buckets[*part] = codes.len() as u32;
                codes.push(self.codes[*part >> bits]);
            }
            *part = buckets[*part] as usize;
        }
        let mut kept = 0;
        for index in 0..self.items.len() {
            let bucket = buckets[self.buckets[index] as usize];
            (self.items[kept], self.buckets[kept]) = (self.items[index], bucket);
            kept += usize::from(bucket != DROPPED);
        }
        self.items.truncate(kept);
        self.buckets.truncate(kept);
        (self.codes, self.stretches) = (codes.into(), hopeful.into());
    }
}
