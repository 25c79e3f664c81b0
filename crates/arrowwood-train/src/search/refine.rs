//! A finer histogram, for when so many rows are reopened that sorting them would be slow.
//!
//! Each reopened bin is cut into parts of equal width, and those are searched as bins are. The rows of parts that
//! can't hide a winner are dropped, and the rest are cut again until few enough are left to sort.

use std::ops::Range;

use arrowwood_count::CodeSet;
use arrowwood_table::{Bins, EqualWidthBins};

use super::NodeSearch;
use super::cuts::{Cuts, Sequence, Stretch};
use super::lazy_sort::Contents;
use super::objective::Objective;
use super::ordered::{CodeCut, Lookup, Reopened, Row};
use crate::histogram::{Channels, Group};

/// Fewer rows than this are simply sorted.
const LEAST_ROWS: usize = 1024;
/// Fewer than this stay in cache, so they are fetched before they are refined.
const LEAST_SIFTED_ROWS: usize = 16 * 1024;
const BLOCK_ROWS: usize = 16 * 1024;
/// The rows to aim at for each cell of the finer histogram, and the most parts of one bucket.
const ROWS_A_CELL: usize = 8;
const MOST_PARTS: usize = 64;
const LEAST_PARTS: usize = 4;

/// One bucket's parts as a sequence.
struct BucketParts<'a, S> {
    cells: &'a [i64],
    channels: usize,
    first: usize,
    code: u8,
    divider: EqualWidthBins,
    hopeful: &'a mut Vec<(usize, Stretch<S>)>,
}

impl<S: Channels> Sequence<S> for BucketParts<'_, S> {
    type Cut = CodeCut;

    fn halve(&mut self, range: Range<usize>, sums: &mut S) -> Option<(usize, CodeCut)> {
        let middle = range.start.midpoint(range.end);
        let cells = &self.cells[range.start * self.channels..middle * self.channels];
        cells.chunks_exact(self.channels).for_each(|cells| Group::Dense(cells).add_to(sums, 1));
        let last = self.divider.last_key(middle - 1 - self.first);
        Some((middle, CodeCut { code: self.code.into(), key: Some(last) }))
    }

    fn is_binned(&self) -> bool {
        true
    }

    fn defer(&mut self, part: usize, stretch: Stretch<S>) {
        if !self.divider.is_finest() {
            self.hopeful.push((part, stretch));
        }
    }
}

/// The new bucket of a part that can't hide a winner.
const DROPPED: u32 = u32::MAX;

impl<S: Channels> Reopened<'_, S> {
    /// Cuts every bucket into parts, offers the cuts between them, and makes buckets of the parts that may
    /// still hide a winner. Returns `false`, having done nothing, if that would not pay.
    pub(super) fn refine<O: Objective<Sums = S>>(
        &mut self,
        cuts: &mut Cuts<O, CodeCut>,
        node: &NodeSearch<O>,
    ) -> bool {
        let channels = S::FIXED.unwrap_or(node.labels.channels());
        let Some(bits) = self.bits(self.items.len(), channels) else { return false };
        let mut extents = vec![(u64::MAX, u64::MIN); self.codes.len()];
        for (&(key, _), &bucket) in self.items.iter().zip(self.buckets.iter()) {
            let (low, high) = &mut extents[bucket as usize];
            (*low, *high) = (key.min(*low), key.max(*high));
        }
        let dividers: Vec<_> =
            extents.iter().map(|&(low, high)| EqualWidthBins::new(low, high, bits)).collect();

        let mut cells = vec![0; (dividers.len() << bits) * channels];
        for (&(key, row), bucket) in self.items.iter().zip(self.buckets.iter_mut()) {
            *bucket = (*bucket << bits) + dividers[*bucket as usize].bin(key) as u32;
            add(node, row, &mut cells[*bucket as usize * channels..][..channels]);
        }

        let (buckets, mut kept) = (self.narrow(cuts, &cells, &dividers, bits), 0);
        for index in 0..self.items.len() {
            let bucket = buckets[self.buckets[index] as usize];
            (self.items[kept], self.buckets[kept]) = (self.items[index], bucket);
            kept += usize::from(bucket != DROPPED);
        }
        self.items.truncate(kept);
        self.buckets.truncate(kept);
        true
    }

    /// Fetches the rows of bins that hold about so many, refining them on the way, so that only those that may
    /// still matter are ever held. Returns `false`, having done nothing, if that would not pay.
    pub(super) fn sift<O: Objective<Sums = S>>(
        &mut self,
        cuts: &mut Cuts<O, CodeCut>,
        node: &NodeSearch<O>,
        rows: usize,
        stream: &mut Stream,
    ) -> bool {
        let channels = S::FIXED.unwrap_or(node.labels.channels());
        let Some(bits) = self.bits(rows, channels).filter(|_| rows >= LEAST_SIFTED_ROWS) else {
            return false;
        };
        let divider = |&code: &u8| {
            EqualWidthBins::new(*stream.bins.keys(code).start(), *stream.bins.keys(code).end(), bits)
        };
        let dividers: Vec<_> = self.codes.iter().map(divider).collect();
        let mut by_code = [(0, dividers[0]); 256];
        (0..)
            .zip(&self.codes)
            .for_each(|(bucket, &code)| by_code[usize::from(code)] = (bucket << bits, dividers[bucket]));
        let part = |code: u8, key| by_code[usize::from(code)].0 + by_code[usize::from(code)].1.bin(key);

        let mut cells = vec![0; (dividers.len() << bits) * channels];
        stream.visit(node, &self.codes, |code, key, row| {
            add(node, row, &mut cells[part(code, key) * channels..][..channels])
        });
        let buckets = self.narrow(cuts, &cells, &dividers, bits);
        stream.visit(node, &self.codes, |code, key, row| {
            let bucket = buckets[part(code, key)];
            if bucket != DROPPED {
                self.items.push((key, row));
                self.buckets.push(bucket);
            }
        });
        true
    }

    /// The logarithm of the number of parts for each bucket, if so many rows are worth cutting at all.
    fn bits(&self, rows: usize, channels: usize) -> Option<u32> {
        let parts = (rows / (self.codes.len() * channels * ROWS_A_CELL)).min(MOST_PARTS);
        (rows >= LEAST_ROWS && parts >= LEAST_PARTS).then(|| parts.ilog2())
    }

    /// Offers the cuts between the parts, and makes buckets of those that may still hide a winner. Returns the
    /// new bucket of each part.
    fn narrow<O: Objective<Sums = S>>(
        &mut self,
        cuts: &mut Cuts<O, CodeCut>,
        cells: &[i64],
        dividers: &[EqualWidthBins],
        bits: u32,
    ) -> Vec<u32> {
        let (channels, mut hopeful) =
            (S::FIXED.unwrap_or(cells.len() / (dividers.len() << bits)), Vec::new());
        for (bucket, stretch) in self.stretches.drain(..) {
            if cuts.best_so_far.could_admit(stretch.bound) {
                let (first, code, divider) = (bucket << bits, self.codes[bucket], dividers[bucket]);
                let mut parts = BucketParts { cells, channels, first, code, divider, hopeful: &mut hopeful };
                cuts.search(&mut parts, first..first + (1 << bits), stretch);
            }
        }
        hopeful.retain(|(_, stretch)| cuts.best_so_far.could_admit(stretch.bound));
        hopeful.sort_unstable_by(|a, b| b.1.bound.total_cmp(&a.1.bound));

        let (mut buckets, mut codes) = (vec![DROPPED; self.codes.len() << bits], Vec::new());
        for (part, _) in &mut hopeful {
            if buckets[*part] == DROPPED {
                buckets[*part] = codes.len() as u32;
                codes.push(self.codes[*part >> bits]);
            }
            *part = buckets[*part] as usize;
        }
        (self.codes, self.stretches) = (codes.into(), hopeful.into());
        buckets
    }
}

#[inline(always)]
fn add<O: Objective>(node: &NodeSearch<O>, row: Row, cells: &mut [i64]) {
    node.with_group(row, |group| group.entries().for_each(|(channel, sum)| cells[channel] += sum));
}

/// One column's rows at a node, fetched a block at a time.
pub(super) struct Stream<'a> {
    pub bins: &'a Bins,
    pub codes: &'a [u8],
    pub positions: &'a mut Vec<u32>,
    pub lookup: &'a mut Lookup,
}

impl Stream<'_> {
    /// Passes on the bin, key and place of each row in some bins.
    #[inline]
    pub fn visit<O>(&mut self, node: &NodeSearch<O>, bins: &[u8], mut visit: impl FnMut(u8, u64, Row)) {
        let wanted = CodeSet::of(256, bins.iter().map(|&bin| bin.into()));
        for (start, block) in (0..).step_by(BLOCK_ROWS).zip(self.codes.chunks(BLOCK_ROWS)) {
            self.positions.clear();
            node.search.kernel.positions(block, &wanted, self.positions);
            self.positions.iter_mut().for_each(|position| *position += start as u32);
            let keys = self.lookup.keys(self.bins, node.ids, self.positions);
            for (row, &key) in node.labels.with_channels(self.positions.iter().copied()).zip(keys) {
                visit(self.codes[row.0 as usize], key, row);
            }
        }
    }
}
