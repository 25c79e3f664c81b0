//! What a feature would score if the target were shuffled.
//!
//! A shuffle keeps a table's row and column totals, so each cell's count is hypergeometric, and the mean gain
//! is a sum over the cells. A small cell is summed over its likely counts, and a large one comes from its
//! moments.

use std::f64::consts::LOG2_E;
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::impurity::{entropy, ratio};

/// From this mean count, a series in the moments is within 10⁻⁷ bits of the sum over all counts.
const SERIES_FROM_MEAN: f64 = 200.0;
/// Counts that are this much less likely than the likeliest are left out.
const NEGLIGIBLE: f64 = 1e-11;
/// Beyond every count that is not negligible when the mean is below [`SERIES_FROM_MEAN`].
const TABULATED_COUNTS: usize = 512;
/// Fewer cells than this are not worth another thread.
const CELLS_A_TASK: usize = 256;

/// One of a feature's values, as a sample of the target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The weight of the value's rows.
    pub weight: f64,
    /// The number of independent draws that they amount to: a whole number, and at least 1.
    pub draws: f64,
}

/// The mean information gain, in bits, over all ways to deal the classes to a feature's values.
///
/// Each cell's count is hypergeometric. Values of one size are worked out once, as are classes, so the time
/// hardly depends on the number of either.
///
/// ```
/// use arrowwood_measure::{Sample, entropy, expected_gain};
///
/// // A different value in every row explains any target, however it is shuffled.
/// let days = [Sample { weight: 1.0, draws: 1.0 }; 14];
/// assert_eq!(expected_gain(&days, &[5.0, 9.0]), entropy(&[5.0, 9.0]));
/// ```
pub fn expected_gain(values: &[Sample], class_weights: &[f64]) -> f64 {
    let classes = class_weights.iter().filter(|&&weight| weight > 0.0);
    if values.len() < 2 || classes.clone().count() < 2 {
        return 0.0;
    }
    let sizes = totals_by_key(values.iter().map(|value| (value.draws, value.weight)));
    let weight: f64 = sizes.iter().map(|size| size.1).sum();
    let draws: f64 = values.iter().map(|value| value.draws).sum();
    let class_sizes = totals_by_key(classes.map(|class| ((class / weight * draws).round().max(1.0), 1.0)));
    let population = class_sizes.iter().map(|(size, classes)| size * classes).sum();

    let entropy = entropy(class_weights);
    let divergence = |draws: f64| {
        if draws == 1.0 {
            return entropy;
        }
        let of_class = |&(size, classes): &(f64, f64)| classes * cell_excess(draws, size, population);
        class_sizes.iter().map(of_class).sum::<f64>() / draws * LOG2_E
    };
    // The terms are added in order, so threads can't change the sum.
    let sizes = sizes.par_iter().with_min_len(CELLS_A_TASK.div_ceil(class_sizes.len()));
    let terms: Vec<f64> = sizes.map(|&(draws, share)| share / weight * divergence(draws)).collect();
    terms.iter().sum::<f64>().clamp(0.0, entropy)
}

/// The mean share of a number's variance that a feature explains, over all ways to deal out the numbers.
///
/// With rows of equal weight, it is (values − 1) / (rows − 1).
pub fn expected_variance_explained(values: &[Sample]) -> f64 {
    let weight = values.iter().map(|value| value.weight).sum();
    let draws: f64 = values.iter().map(|value| value.draws).sum();
    let spread = |value: &Sample| value.weight * ratio(draws - value.draws, value.draws * (draws - 1.0));
    ratio(values.iter().map(spread).sum(), weight)
}

/// Adds up the amounts of each key, in the order of the keys.
fn totals_by_key(pairs: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
    let mut pairs: Vec<_> = pairs.collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.iter().map(|pair| pair.1).sum())).collect()
}

/// The mean of n·ln(n / mean n), where n counts the `marked` among `draws` from a `population`.
fn cell_excess(draws: f64, marked: f64, population: f64) -> f64 {
    if draws >= population {
        return 0.0;
    }
    let mean = draws * (marked / population);
    let unmarked = population - marked;
    if mean >= SERIES_FROM_MEAN {
        let second = mean * (unmarked / population) * ((population - draws) / (population - 1.0));
        let third =
            second * ((unmarked - marked) / population) * (population - 2.0 * draws) / (population - 2.0);
        return second / (2.0 * mean) - third / (6.0 * mean * mean)
            + second * second / (4.0 * mean * mean * mean);
    }

    static LOGS: LazyLock<[f64; TABULATED_COUNTS]> =
        LazyLock::new(|| std::array::from_fn(|count| libm::log(count.max(1) as f64)));
    let (logs, log_mean) = (&*LOGS, libm::log(mean));
    // The odds of a count against the one below it. Dividing these, and not the running odds, lets the
    // divisions overlap.
    let step = |count: usize| {
        let n = f64::from(count as u32);
        ((draws - n + 1.0) * (marked - n + 1.0), n * (unmarked - draws + n))
    };
    let least = (draws - unmarked).max(0.0) as usize;
    let most = (draws.min(marked) as usize).min(TABULATED_COUNTS - 1);
    let start = (mean as usize).max(least).min(most);

    let (mut sum, mut mass) = (0.0, 0.0);
    let mut add = |count: usize, odds: f64| {
        sum += odds * f64::from(count as u32) * (logs[count] - log_mean);
        mass += odds;
        (odds > NEGLIGIBLE).then_some(odds)
    };
    add(start, 1.0);
    (start + 1..most + 1).try_fold(1.0, |odds, count| {
        let (this, below) = step(count);
        add(count, odds * (this / below))
    });
    (least..start).rev().try_fold(1.0, |odds, count| {
        let (above, this) = step(count + 1);
        add(count, odds * (this / above))
    });
    sum / mass
}
