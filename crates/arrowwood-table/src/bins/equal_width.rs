//! Equal-width bins of a range of order keys, for looking inside one quantile bin.
//!
//! The width is a power of two, so a key's bin is a subtraction and a shift.

use serde::{Deserialize, Serialize};

/// Cuts a range of keys into bins whose width is a power of two.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct EqualWidthBins {
    low: u64,
    shift: u32,
}

impl EqualWidthBins {
    /// At most `2^bits` bins of the keys from `low` to `high`, where `bits` is at least 1.
    pub fn new(low: u64, high: u64, bits: u32) -> Self {
        Self { low, shift: (u64::BITS - high.saturating_sub(low).leading_zeros()).saturating_sub(bits) }
    }

    /// The bin that holds a key of the range.
    #[inline]
    pub fn bin(self, key: u64) -> usize {
        ((key - self.low) >> self.shift) as usize
    }

    /// The greatest key that a bin can hold.
    #[inline]
    pub fn last_key(self, bin: usize) -> u64 {
        self.low.saturating_add(((bin as u64) << self.shift) | ((1 << self.shift) - 1))
    }

    /// Whether each bin is a single key.
    #[inline]
    pub fn is_finest(self) -> bool {
        self.shift == 0
    }
}
