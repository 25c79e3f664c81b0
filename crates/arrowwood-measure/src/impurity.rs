//! Measures of one distribution.

use std::f64::consts::LOG2_E;

/// The entropy of a distribution, in bits. It is 0 when there is no weight.
pub fn entropy(counts: &[f64]) -> f64 {
    let total = counts.iter().sum();
    ratio(entropy_cost(counts.iter().copied(), total), total)
}

/// The Gini impurity of a distribution: the chance that two draws differ. It is 0 when there is no weight.
pub fn gini(counts: &[f64]) -> f64 {
    let total = counts.iter().sum();
    ratio(gini_cost(counts.iter().copied(), total), total)
}

/// `total` times the entropy in bits of `counts`, which add up to `total`.
///
/// Costs add over the children of a split, which is why a tree builder prefers them to [`entropy`].
#[inline]
pub fn entropy_cost(counts: impl Iterator<Item = f64>, total: f64) -> f64 {
    counts.filter(|&count| count > 0.0).fold(0.0, |cost, count| cost + count * self_information(count, total))
}

/// `total` times the Gini impurity of `counts`, which add up to `total`.
#[inline]
pub fn gini_cost(counts: impl Iterator<Item = f64>, total: f64) -> f64 {
    // Multiplying by a share, not by a weight, keeps the product in range for weights of any size.
    let per_weight = ratio(1.0, total).min(f64::MAX);
    counts.fold(0.0, |cost, count| cost + count * ((total - count).max(0.0) * per_weight))
}

/// The bits that it takes to name an outcome with `count` of the `total` weight: −log₂(count / total).
///
/// An outcome with no weight gives a large finite number, so that 0 · log 0 = 0.
#[inline]
pub fn self_information(count: f64, total: f64) -> f64 {
    if count >= total {
        0.0
    } else if count > 0.5 * total {
        // Rounding a quotient near 1 would lose the digits that matter, but this difference is exact.
        libm::log1p((total - count) / count) * LOG2_E
    } else {
        libm::log2((total / count).min(f64::MAX))
    }
}

/// A quotient that is 0 when there is nothing to divide by.
#[inline]
pub(crate) fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
