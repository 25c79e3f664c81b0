//! Numeric targets as integers.
//!
//! Targets are centred and scaled so that a node's sums just fit in 64 bits. A child keeps its parent's
//! scale, so that tables can be subtracted, until a scale of its own would be much finer. An outlier
//! therefore costs no precision once it has been split off.

use arrowwood_model::internal::{bits, power_of_two, rounded};
use arrowwood_model::{Node, Outcome};
use serde::{Deserialize, Serialize};

use crate::data::{Extent, MOMENT_CHANNELS};

/// The channels of a set of rows: weight, weighted sum, weighted sum of squares, and padding to 256 bits.
pub(crate) type Moments = [i64; 4];
const _: () = assert!(size_of::<Moments>() == MOMENT_CHANNELS * size_of::<i64>());

/// The bits that a node's sums may fill; the rest absorb rounding.
const SUM_BITS: i32 = 59;
/// A node takes a scale of its own when that gains this many bits.
const RESCALE_BITS: i32 = 8;

/// How targets become integers.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scale {
    centre: f64,
    /// Brings a distance from the centre within 1.
    normaliser: f64,
    /// The sum channel's value for a normalised distance of 1 at weight 1.
    factor: f64,
    /// The reciprocal of `factor`.
    step: f64,
}

impl Scale {
    fn new(extent: Extent, int_weight: i64) -> Self {
        let exponent = SUM_BITS - bits(int_weight as f64);
        Self {
            centre: extent.centre(),
            normaliser: power_of_two(-bits(extent.radius())),
            factor: power_of_two(exponent),
            step: power_of_two(-exponent),
        }
    }

    /// The scale for some rows: that of their parent, if they have one and it is fine enough.
    pub fn below(parent: Option<Self>, extent: Extent, int_weight: i64) -> Self {
        let own = Self::new(extent, int_weight);
        let gained = |parent: &Self| own.normaliser / parent.normaliser * (own.factor * parent.step);
        parent.filter(|parent| gained(parent) < power_of_two(RESCALE_BITS)).unwrap_or(own)
    }

    /// One row's channels. Squares round up, as they serve only in bounds.
    #[inline(always)]
    pub fn moments(&self, value: f64, weight: i64) -> Moments {
        let (sum, float) = rounded((value - self.centre) * self.normaliser * self.factor * weight as f64);
        [weight, sum, rounded(float * float * self.step / weight as f64).0 + 1, 0]
    }

    /// How many times wider its unit is than that of another scale for the same integer weight.
    pub fn over(self, other: Self) -> f64 {
        other.normaliser / self.normaliser
    }

    /// Converts the squares channel to the square of the sum channel's unit.
    pub fn squares_unit(&self) -> f64 {
        self.factor
    }

    /// A variance in the square of the sum channel's unit, as one in the target's.
    pub fn variance(&self, scaled: f64) -> f64 {
        scaled * self.step * self.step / self.normaliser / self.normaliser
    }
}

/// The mean and deviation of a leaf's targets, to full precision and in any order.
pub(crate) fn leaf(
    values: &[f64],
    weight_of: impl Fn(usize) -> i64,
    extent: Extent,
    int_weight: i64,
    unit: f64,
) -> Node {
    let mut averaging = Averaging::new(extent, int_weight);
    while !averaging.is_done() {
        averaging.advance(averaging.sum(values, &weight_of));
    }
    averaging.into_leaf(unit)
}

/// Finds a leaf's mean and then its deviation, each from one integer sum over its rows.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Averaging {
    extent: Extent,
    int_weight: i64,
    normaliser: f64,
    /// Both are normalised.
    mean: Option<f64>,
    deviation: Option<f64>,
}

impl Averaging {
    const FIXED_POINT: f64 = (1u64 << 62) as f64;

    #[inline]
    pub fn new(extent: Extent, int_weight: i64) -> Self {
        let zero = (extent.low == extent.high).then_some(0.0);
        let normaliser = zero.map_or_else(|| power_of_two(-bits(extent.high.max(-extent.low))), |_| 1.0);
        Self { extent, int_weight, normaliser, mean: zero, deviation: zero }
    }

    pub fn is_done(&self) -> bool {
        self.deviation.is_some()
    }

    /// What some of the leaf's rows add to the sum that is due.
    pub fn sum(&self, values: &[f64], weight_of: impl Fn(usize) -> i64) -> i128 {
        let reach = self.reach();
        // Every term lies within 1 of zero.
        let term = |value: f64| self.mean.map_or(value, |mean| ((value - mean) * reach).powi(2));
        let terms = values.iter().map(|&value| (term(self.normalised(value)) * Self::FIXED_POINT) as i64);
        terms.enumerate().map(|(row, term)| i128::from(term) * i128::from(weight_of(row))).sum()
    }

    /// Takes the sum over all the rows.
    pub fn advance(&mut self, sum: i128) {
        let average = sum as f64 / self.int_weight as f64 / Self::FIXED_POINT;
        match self.mean {
            None => self.mean = Some(average),
            Some(_) => self.deviation = Some(average.sqrt() / self.reach()),
        }
    }

    pub fn into_leaf(self, unit: f64) -> Node {
        let restored = |normalised: Option<f64>| normalised.unwrap_or_default() * 4.0 / self.normaliser;
        let mean = restored(self.mean).clamp(self.extent.low, self.extent.high) + 0.0;
        Node::leaf(
            self.int_weight as f64 * unit,
            Outcome::Numbers { mean, deviation: restored(self.deviation) },
        )
    }

    /// The normaliser can't get below 2^-1022, so the greatest floats need a further quarter.
    fn normalised(&self, value: f64) -> f64 {
        value * self.normaliser * 0.25
    }

    /// Brings the distance between any two normalised targets within 1.
    fn reach(&self) -> f64 {
        power_of_two(-bits(self.normalised(self.extent.high) - self.normalised(self.extent.low)))
    }
}
