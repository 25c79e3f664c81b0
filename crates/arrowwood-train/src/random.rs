//! Random numbers that depend only on a seed and a position, so that neither threads nor layout change them.

use std::f64::consts::TAU;

/// From this many expected successes, a binomial count is near enough to normal.
const NORMAL_MEAN: f64 = 30.0;

/// A random number that depends only on a seed and a position, by SplitMix64.
pub fn draw(seed: u64, position: u64) -> u64 {
    let mix = |seed: u64, position: u64| {
        let mut bits = seed.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    };
    mix(mix(seed, 0), position)
}

/// The same, strictly between 0 and 1.
pub(crate) fn uniform(seed: u64, position: u64) -> f64 {
    ((draw(seed, position) >> 12) as f64 + 0.5) / (1_u64 << 52) as f64
}

/// The successes in so many `trials`, in a time that doesn't grow with them.
pub(crate) fn binomial(seed: u64, trials: f64, chance: f64) -> f64 {
    let mean = trials * chance;
    if chance > 0.5 {
        trials - binomial(seed, trials, 1.0 - chance)
    } else if mean <= 0.0 {
        0.0
    } else if mean < NORMAL_MEAN {
        // The waits between successes are geometric.
        let (miss, mut tried) = (libm::log1p(-chance), 0.0);
        let is_in_time = |&success: &u64| {
            tried += (libm::log(uniform(seed, success)) / miss).ceil();
            tried <= trials
        };
        (0..).take_while(is_in_time).count() as f64
    } else {
        let normal = (-2.0 * libm::log(uniform(seed, 0))).sqrt() * libm::cos(TAU * uniform(seed, 1));
        (mean + normal * (mean * (1.0 - chance)).sqrt()).round().clamp(0.0, trials)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binomial_counts_have_the_right_mean_and_variance() {
        for (trials, chance) in [(1.0, 0.3), (7.0, 0.9), (200.0, 0.1), (1e9, 1e-9), (1e6, 0.2)] {
            let counts: Vec<_> = (0..20_000).map(|seed| binomial(seed, trials, chance)).collect();
            let (mean, variance) = (trials * chance, trials * chance * (1.0 - chance));
            let moment =
                |power| counts.iter().map(|count| (count - mean).powi(power)).sum::<f64>() / 20_000.0;
            assert!(moment(1).abs() < 0.03 * variance.sqrt(), "{trials} {chance}");
            assert!((moment(2) / variance - 1.0).abs() < 0.05, "{trials} {chance}");
        }
    }
}
