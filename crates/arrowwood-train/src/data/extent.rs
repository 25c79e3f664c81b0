//! The range of some numbers, which sets the scale on which they become integers.

use serde::{Deserialize, Serialize};

use super::Merge;

/// The least and greatest of some targets.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub fn of(values: &[f64]) -> Self {
        // Independent minima and maxima, which the compiler can keep in vectors.
        const WAYS: usize = 8;
        let (least, greatest) =
            (|a: f64, b: f64| if b < a { b } else { a }, |a: f64, b: f64| if b > a { b } else { a });
        let mut extent = Self::default();
        let (blocks, rest) = values.as_chunks::<WAYS>();
        if !blocks.is_empty() {
            let (mut lows, mut highs) = ([extent.low; WAYS], [extent.high; WAYS]);
            for block in blocks {
                lows = std::array::from_fn(|way| least(lows[way], block[way]));
                highs = std::array::from_fn(|way| greatest(highs[way], block[way]));
            }
            extent.low = lows.into_iter().fold(extent.low, least);
            extent.high = highs.into_iter().fold(extent.high, greatest);
        }
        rest.iter().copied().fold(extent, Self::with)
    }

    /// The same with one more target.
    #[inline]
    pub fn with(self, value: f64) -> Self {
        Self {
            low: if value < self.low { value } else { self.low },
            high: if value > self.high { value } else { self.high },
        }
    }

    pub fn centre(self) -> f64 {
        self.low.midpoint(self.high)
    }

    pub fn radius(self) -> f64 {
        (self.high - self.centre()).max(self.centre() - self.low)
    }
}

impl Default for Extent {
    fn default() -> Self {
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY }
    }
}

impl Merge for Extent {
    fn merge(&mut self, other: Self) {
        *self = Self { low: self.low.min(other.low), high: self.high.max(other.high) };
    }
}

impl FromIterator<f64> for Extent {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        values.into_iter().fold(Self::default(), Self::with)
    }
}
