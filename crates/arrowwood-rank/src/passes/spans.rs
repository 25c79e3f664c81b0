//! Finding the exact ends of bins of equal weight, without holding a column's values.
//!
//! A pass cuts some *spans* of keys into *buckets* of equal width, and weighs each bucket. A bucket whose
//! values all fall in one bin is done with. Any other becomes a span of the next pass, and is hundreds of
//! times narrower. Once a span has few rows, each of its values is a bucket.

use arrowwood_table::EqualWidthBins;
use serde::{Deserialize, Serialize};

use super::edges::positions;
use crate::binning::Quantiles;

/// The buckets that one pass cuts a column's spans into, in all.
const BUCKETS: usize = 1 << 14;

/// Some of a column's rows, whose keys are in a range that holds no other row's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Bucket {
    /// Tells which buckets of different shares are the same one, and orders them.
    label: u64,
    least: u64,
    greatest: u64,
    rows: u64,
    units: u64,
}

impl Bucket {
    const EMPTY: Self = Self { label: 0, least: u64::MAX, greatest: 0, rows: 0, units: 0 };
    /// Stands for all of a column's rows, before anything is known of them.
    pub const WHOLE: Self = Self { label: 0, least: 0, greatest: u64::MAX, rows: u64::MAX, units: 0 };

    #[inline]
    fn add(&mut self, other: Self) {
        (self.least, self.greatest) = (self.least.min(other.least), self.greatest.max(other.greatest));
        self.rows += other.rows;
        self.units += other.units;
    }
}

/// Puts buckets in order, and joins those that are the same.
pub(super) fn sort_and_merge(buckets: &mut Vec<Bucket>) {
    buckets.sort_unstable_by_key(|bucket| bucket.label);
    buckets.dedup_by(|next, kept| (next.label == kept.label).then(|| kept.add(*next)).is_some());
}

/// Weighs the buckets of some spans, which are in order.
pub(super) struct BucketCounter<'a> {
    spans: &'a [Bucket],
    /// Where each span starts and ends, so that a key is inside one if it has passed an odd number.
    edges: Vec<u64>,
    buckets_each: usize,
    dividers: Vec<EqualWidthBins>,
    /// Each span's buckets in turn.
    buckets: Vec<Bucket>,
    /// The rows of the spans that have few.
    rows: Vec<Bucket>,
}

impl<'a> BucketCounter<'a> {
    pub fn new(spans: &'a [Bucket]) -> Self {
        let bits = (BUCKETS / spans.len().max(1)).ilog2();
        let dividers =
            spans.iter().map(|span| EqualWidthBins::new(span.least, span.greatest, bits)).collect();
        let edges = spans
            .iter()
            .flat_map(|span| [Some(span.least), span.greatest.checked_add(1)])
            .flatten()
            .collect();
        Self { spans, edges, buckets_each: 1 << bits, dividers, buckets: Vec::new(), rows: Vec::new() }
    }

    /// Adds some rows, which are one unit each unless `units` says otherwise.
    pub fn add(&mut self, keys: &[u64], units: Option<&[u64]>) {
        let passed = positions(&self.edges, keys);
        let (mut inside, mut count) = (vec![0; keys.len()], 0);
        for (row, passed) in (0_u32..).zip(&passed) {
            inside[count] = row;
            count += *passed as usize % 2;
        }

        if self.spans.iter().any(|span| span.rows > self.buckets_each as u64) {
            self.buckets.resize(self.spans.len() * self.buckets_each, Bucket::EMPTY);
        }
        for row in inside[..count].iter().map(|&row| row as usize) {
            let (key, index) = (keys[row], passed[row] as usize / 2);
            let (span, units) = (&self.spans[index], units.map_or(1, |units| units[row]));
            let row = Bucket { label: key, least: key, greatest: key, rows: 1, units };
            if span.rows <= self.buckets_each as u64 {
                self.rows.push(row);
            } else {
                self.buckets[index * self.buckets_each + self.dividers[index].bin(key)].add(row);
            }
        }
    }

    /// The buckets that have rows, in order.
    pub fn finish(mut self) -> Vec<Bucket> {
        for ((span, divider), buckets) in
            self.spans.iter().zip(&self.dividers).zip(self.buckets.chunks(self.buckets_each))
        {
            let held = buckets.iter().zip(0..).filter(|(bucket, _)| bucket.rows > 0);
            self.rows.extend(held.map(|(bucket, index)| Bucket {
                label: divider.last_key(index).min(span.greatest),
                ..*bucket
            }));
        }
        sort_and_merge(&mut self.rows);
        self.rows
    }
}

/// What is known so far of where a column's bins start.
pub(super) struct QuantileSearch {
    quantiles: Quantiles,
    total: u64,
    pub rows: u64,
    /// The least key yet found in each bin.
    firsts: Vec<Option<u64>>,
    /// The spans that may hold values of several bins, each with the units below it.
    open: Vec<(Bucket, u64)>,
}

impl QuantileSearch {
    /// Starts from the buckets of the whole column.
    pub fn new(quantiles: Quantiles, buckets: &[Bucket]) -> Self {
        let (total, rows) =
            buckets.iter().fold((0, 0), |(units, rows), bucket| (units + bucket.units, rows + bucket.rows));
        let firsts = vec![None; quantiles.bins.into()];
        let mut search = Self { quantiles, total, rows, firsts, open: vec![(Bucket::WHOLE, 0)] };
        search.narrow(buckets);
        search
    }

    /// Takes in the buckets of the open spans.
    pub fn narrow(&mut self, buckets: &[Bucket]) {
        let (mut buckets, (quantiles, total)) = (buckets.iter().peekable(), (self.quantiles, self.total));
        for (span, mut below) in std::mem::take(&mut self.open) {
            while let Some(bucket) = buckets.next_if(|bucket| bucket.least <= span.greatest) {
                let [lowest, highest] = [below, below + bucket.units].map(|end| quantiles.bin(end, 0, total));
                if lowest == highest || bucket.least == bucket.greatest {
                    let first = &mut self.firsts[usize::from(quantiles.bin(below, bucket.units, total))];
                    *first = Some(first.map_or(bucket.least, |first| first.min(bucket.least)));
                } else {
                    self.open.push((*bucket, below));
                }
                below += bucket.units;
            }
        }
    }

    /// The spans that are still to be weighed.
    pub fn spans(&self) -> Vec<Bucket> {
        self.open.iter().map(|open| open.0).collect()
    }

    /// The first key of each bin that has any, once no span is left.
    pub fn firsts(&self) -> Vec<u64> {
        self.firsts.iter().flatten().copied().collect()
    }
}
