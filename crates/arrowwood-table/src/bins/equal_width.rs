//! Equal parts of a range of order keys.

use serde::{Deserialize, Serialize};

/// Cuts a range of keys into parts whose width is a power of two.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ruler {
    low: u64,
    shift: u32,
}

impl Ruler {
    /// At most `2^bits` parts of the keys from `low` to `high`, where `bits` is at least 1.
    pub fn new(low: u64, high: u64, bits: u32) -> Self {
        Self { low, shift: (u64::BITS - high.saturating_sub(low).leading_zeros()).saturating_sub(bits) }
    }

    /// The part that holds a key of the range.
    #[inline]
    pub fn part(self, key: u64) -> usize {
        ((key - self.low) >> self.shift) as usize
    }

    /// The greatest key that a part can hold.
    #[inline]
    pub fn last_key(self, part: usize) -> u64 {
        self.low.saturating_add(((part as u64) << self.shift) | ((1 << self.shift) - 1))
    }

    /// Whether each part is a single key.
    #[inline]
    pub fn is_finest(self) -> bool {
        self.shift == 0
    }
}
