//! The objective for a numeric target, by squared error.
//!
//! A cut's gain needs only each side's weight and sum. The sum of squares serves the bound: by Cauchy-Schwarz, it
//! limits how far the sum of any part of a range can stray from that part's share.

use super::chance::Chance;
use super::objective::Objective;
use super::sweep::Sweep;
use crate::histogram::moments::{Moments, Scale};
use crate::histogram::{Group, Histogram};

/// Covers the cancellation in a squared error worked out from a sum of squares.
const ROUNDING: f64 = 1e-12;

/// The objective for a node with a numeric target.
pub(super) struct Variance {
    total: Moments,
    scale: Scale,
    weight: f64,
    mean: f64,
    cost: f64,
}

impl Variance {
    pub fn new(total: Moments, scale: Scale) -> Self {
        let [weight, sum, squares, _] = total.map(|channel| channel as f64);
        let mean = sum / weight;
        Self { total, scale, weight, mean, cost: (squares * scale.squares_unit() - sum * mean).max(0.0) }
    }
}

/// A group's weight and sum.
#[inline]
fn weight_and_sum(group: Group) -> (f64, f64) {
    match group {
        Group::Dense(&[weight, sum, ..]) => (weight as f64, sum as f64),
        _ => (0.0, 0.0),
    }
}

impl Objective for Variance {
    type Sums = Moments;

    fn total(&self) -> &Moments {
        &self.total
    }

    fn of_part(&self, sums: Moments) -> Self {
        Self::new(sums, self.scale)
    }

    fn chance(&self, row_weight: f64) -> Chance {
        Chance::of_numbers(self.cost / self.weight * row_weight)
    }

    fn cost(&self) -> f64 {
        self.cost
    }

    fn impurity(&self, gain: f64) -> f64 {
        self.scale.variance(gain / self.weight)
    }

    #[inline]
    fn int_weight(&self, sums: &Moments) -> i64 {
        sums[0]
    }

    #[inline]
    fn sides(&self, left: &Moments) -> [f64; 2] {
        [left[0] as f64, (self.total[0] - left[0]) as f64]
    }

    #[inline]
    fn weight(&self, group: Group) -> f64 {
        weight_and_sum(group).0
    }

    #[inline]
    fn gain(&self, left: &Moments) -> f64 {
        // Written so that swapping the sides gives the very same float.
        let [left_weight, right_weight] = self.sides(left);
        let imbalance = left[1] as f64 * right_weight - (self.total[1] - left[1]) as f64 * left_weight;
        imbalance * imbalance / (left_weight * right_weight * self.weight)
    }

    #[inline]
    fn merit(&self, part: Group) -> f64 {
        let (weight, sum) = weight_and_sum(part);
        (sum - weight * self.mean).powi(2) / weight.max(1.0)
    }

    #[inline]
    fn bound(&self, low: &Moments, high: &Moments) -> f64 {
        let [weight, sum, squares] = [0, 1, 2].map(|channel| (high[channel] - low[channel]) as f64);
        let error = squares * self.scale.squares_unit() * (1.0 + ROUNDING) - sum * sum / weight;
        if low[0] == 0 || high[0] == self.total[0] {
            // One side lies within the range, and by Cauchy-Schwarz explains at most the range's squares.
            let squares = error + (sum - weight * self.mean).powi(2) / weight;
            return squares * self.weight / (self.weight - weight);
        }
        // By Cauchy-Schwarz, any part of the range sums to within `reach` of its weight's share. Those
        // sums fill a parallelogram, and gain is convex, so it is greatest at a corner.
        let reach = 0.5 * (weight * error).sqrt();
        let [low, high] = [low, high].map(|end| {
            let [left, right] = self.sides(end);
            ((end[1] as f64 - left * self.mean).abs() + reach).powi(2) * self.weight / (left * right)
        });
        if low > high { low } else { high }
    }

    #[inline]
    fn sweeps(&self) -> bool {
        true
    }

    #[inline(always)]
    fn estimate(&self, sweep: &mut Sweep, is_binned: bool) {
        sweep.estimate_variance(&self.total, self.scale.squares_unit() * (1.0 + ROUNDING), is_binned);
    }

    fn orders_levels_exactly(&self) -> bool {
        true
    }

    fn level_keys(&self, histogram: &Histogram<Moments>, levels: &[usize], _: Option<&Moments>) -> Vec<f64> {
        levels
            .iter()
            .map(|&level| weight_and_sum(histogram.group(level)))
            .map(|(weight, sum)| sum / weight)
            .collect()
    }
}
