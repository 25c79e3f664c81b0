//! Weights as integers, and the factors of classes.
//!
//! Sums of floats depend on their order. So every weight is rounded once to a multiple of one *unit*, a power of
//! two chosen so that the sum of all the rows fits in 60 bits. Class weights stay apart, as factors on whole
//! sums.

use arrowwood_model::internal::{bits, power_of_two};
use serde::{Deserialize, Serialize};

use super::Run;
use crate::data::ClassFactors;

/// The bits that all the rows' integer weights may fill together.
const INT_WEIGHT_BITS: i32 = 60;

/// How unequal weights become integers.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct WeightScale {
    step: f64,
    /// The low bits that no row's integer uses.
    spare: u32,
}

impl WeightScale {
    /// The finest that fits so many rows.
    pub fn new(greatest: f64, rows: u64) -> Self {
        Self { step: power_of_two(bits(greatest) + bits(rows as f64) - INT_WEIGHT_BITS), spare: 0 }
    }

    /// The coarsest that loses nothing, given the bitwise or of every row's integer weight.
    pub fn coarsened(self, used_bits: i64) -> Self {
        Self { spare: used_bits.trailing_zeros(), ..self }
    }

    pub fn int_weight(self, weight: f64) -> i64 {
        ((weight / self.step + 0.5) as i64).max(1) >> self.spare
    }

    /// The weight that an integer weight of 1 stands for.
    pub fn unit(self) -> f64 {
        self.step * power_of_two(self.spare as i32)
    }
}

/// Positive weights as the smallest integers that keep their proportions, or as nearly as fits, and the
/// weight of 1. Equal weights need no integers at all.
pub(super) fn quantise(weights: &[f64]) -> (Vec<i64>, f64) {
    let greatest = weights.iter().copied().fold(0.0, f64::max);
    if weights.iter().all(|&weight| weight == greatest) {
        return (Vec::new(), greatest);
    }
    let weight_scale = WeightScale::new(greatest, weights.len() as u64);
    let mut int_weights: Vec<i64> = weights.iter().map(|&weight| weight_scale.int_weight(weight)).collect();
    let weight_scale = weight_scale.coarsened(int_weights.iter().fold(0, |all, int_weight| all | int_weight));
    int_weights.iter_mut().for_each(|int_weight| *int_weight >>= weight_scale.spare);
    (int_weights, weight_scale.unit())
}

/// Weights each of the classes present by a factor, and returns the factors.
pub(crate) fn weight_classes(runs: &mut [Run], factors: &ClassFactors, unit: &mut f64) -> Vec<f64> {
    let mean_int_weight = runs.iter().map(|run| run.int_weight).sum::<i64>() as f64 / runs.len() as f64;
    let factor = |run: &Run| match factors {
        ClassFactors::Balanced => mean_int_weight / run.int_weight as f64,
        ClassFactors::Given(factors) => factors[run.class as usize],
    };
    let factors: Vec<f64> = runs.iter().map(factor).collect();
    // The search squares products of weights, so their scale is kept apart, in the unit.
    let scale = power_of_two(bits(factors.iter().copied().fold(0.0, f64::max)));
    runs.iter_mut().zip(&factors).for_each(|(run, factor)| run.factor = factor / scale);
    *unit *= scale;
    factors
}
