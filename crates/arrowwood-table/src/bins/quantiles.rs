//! Choosing where bins end, from a sample of keys.
//!
//! The sorted sample is cut whenever a bin has reached some size. A value frequent enough to fill a bin gets one
//! to itself, which leaves bins to spare, so a binary search finds the smallest size that needs at most 255.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::MAX_ORDERED_CODES;

/// The last key of a bin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    pub(super) key: u64,
    /// Whether the cut borders a frequent value that has a bin to itself, so that the grid must not move it.
    pub(super) pinned: bool,
}

/// One row in each `stride` of a table, at a scrambled offset so that periodic data cannot hide. Which rows those
/// are doesn't depend on the range asked for, so a table gives the same sample whole or a block at a time.
pub fn sample_rows(rows: Range<u64>, stride: u64) -> impl Iterator<Item = u64> {
    let pick = move |start: u64| start + (start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % stride;
    let strides = rows.start / stride..rows.end.div_ceil(stride);
    strides.map(move |index| pick(index * stride)).filter(move |row| rows.contains(row))
}

/// Ascending cuts that share a sorted sample about equally among the bins.
/// A value that fills a bin has a cut on each side.
pub fn choose_cuts(sample: &[u64]) -> Vec<Cut> {
    let runs: Vec<_> = sample.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
    // Repeated values leave bins to spare, so look for the smallest size that still fits.
    // At `high` it would fit even if every bin needed two cuts.
    let (mut low, mut high) = (1, 2 * sample.len() / (MAX_ORDERED_CODES - 1) + 1);
    while low < high {
        let size = low.midpoint(high);
        if cut_every(size, &runs).len() < MAX_ORDERED_CODES { high = size } else { low = size + 1 }
    }
    cut_every(low, &runs)
}

/// Cuts runs of equal keys into bins of about `size`.
fn cut_every(size: usize, runs: &[(u64, usize)]) -> Vec<Cut> {
    let mut cuts: Vec<Cut> = Vec::new();
    let mut filled = 0;
    for &(key, count) in runs {
        let pinned = count >= size.max(2);
        if pinned && key > 0 {
            match cuts.last_mut() {
                Some(last) if last.key == key - 1 => last.pinned = true,
                _ => cuts.push(Cut { key: key - 1, pinned }),
            }
        }
        filled += count;
        if filled >= size {
            cuts.push(Cut { key, pinned });
            filled = 0;
        }
    }
    cuts
}
