//! Numeric targets as integers.
//!
//! Targets are centred and scaled so that a node's sums just fit in 64 bits. A child keeps its parent's
//! scale, so that tables can be subtracted, until a scale of its own would be much finer. An outlier
//! therefore costs no precision once it has been split off.

use crate::float::{bits, power_of_two};
use crate::{Node, Outcome};

/// The lanes of a set of rows: weight, weighted sum, weighted sum of squares, and padding to 256 bits.
pub(crate) type Moments = [i64; 4];

/// The bits that a node's sums may fill; the rest absorb rounding.
const SUM_BITS: i32 = 59;
/// A node takes a scale of its own when that gains this many bits.
const RESCALE_BITS: i32 = 8;

/// The least and greatest of some targets.
#[derive(Clone, Copy)]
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
        let mut extent = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };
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
        for &value in rest {
            extent = Self { low: least(extent.low, value), high: greatest(extent.high, value) };
        }
        extent
    }

    fn centre(self) -> f64 {
        self.low.midpoint(self.high)
    }

    fn radius(self) -> f64 {
        (self.high - self.centre()).max(self.centre() - self.low)
    }
}

/// How targets become integers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Scale {
    centre: f64,
    /// Brings a distance from the centre within 1.
    normaliser: f64,
    /// The sum lane's value for a normalised distance of 1 at weight 1.
    factor: f64,
    /// The reciprocal of `factor`.
    step: f64,
}

impl Scale {
    pub fn new(extent: Extent, mass: i64) -> Self {
        let exponent = SUM_BITS - bits(mass as f64);
        Self {
            centre: extent.centre(),
            normaliser: power_of_two(-bits(extent.radius())),
            factor: power_of_two(exponent),
            step: power_of_two(-exponent),
        }
    }

    /// The scale for a subset of this scale's rows.
    pub fn narrowed(self, extent: Extent, mass: i64) -> Self {
        let own = Self::new(extent, mass);
        let gained = own.normaliser / self.normaliser * (own.factor * self.step);
        if gained >= power_of_two(RESCALE_BITS) { own } else { self }
    }

    /// One row's lanes. Squares round up, as they serve only in bounds.
    #[inline]
    pub fn moments(&self, value: f64, weight: i64) -> Moments {
        let sum = ((value - self.centre) * self.normaliser * self.factor * weight as f64) as i64;
        let square = sum as f64 * sum as f64 * self.step;
        [weight, sum, (if weight == 1 { square } else { square / weight as f64 }) as i64 + 1, 0]
    }

    /// Converts the squares lane to the square of the sum lane's unit.
    pub fn squares_unit(&self) -> f64 {
        self.factor
    }

    /// A variance in the square of the sum lane's unit, as one in the target's.
    pub fn variance(&self, scaled: f64) -> f64 {
        scaled * self.step * self.step / self.normaliser / self.normaliser
    }
}

/// The mean and deviation of a leaf's targets, to full precision and in any order.
pub(super) fn leaf(
    values: &[f64],
    weight_of: impl Fn(usize) -> i64,
    extent: Extent,
    mass: i64,
    unit: f64,
) -> Node {
    const FIXED_POINT: f64 = (1u64 << 62) as f64;
    // The weighted mean of terms that lie within 1 of zero.
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        let terms = values.iter().map(|&value| i128::from((term(value) * FIXED_POINT) as i64));
        let sum: i128 = terms.enumerate().map(|(row, term)| term * i128::from(weight_of(row))).sum();
        sum as f64 / mass as f64 / FIXED_POINT
    };
    let outcome = if extent.low == extent.high {
        Outcome::Numbers { mean: extent.low + 0.0, deviation: 0.0 }
    } else {
        let normaliser = power_of_two(-bits(extent.high.max(-extent.low)));
        // The normaliser can't get below 2^-1022, so the greatest floats need a further quarter.
        let normalised = |value: f64| value * normaliser * 0.25;
        let mean = mean_of(&normalised);
        let reach = power_of_two(-bits(normalised(extent.high) - normalised(extent.low)));
        let deviation = mean_of(&|value| ((normalised(value) - mean) * reach).powi(2)).sqrt() / reach;
        let [mean, deviation] = [mean, deviation].map(|normalised| normalised * 4.0 / normaliser);
        Outcome::Numbers { mean: mean.clamp(extent.low, extent.high), deviation }
    };
    Node::leaf(mass as f64 * unit, outcome)
}
