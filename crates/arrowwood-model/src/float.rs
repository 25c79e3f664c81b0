//! Exact scaling by powers of two, and quick stand-ins for conversions and logarithms.
//!
//! They use only basic arithmetic, so every processor gives the same bits.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// The least `e` with `value < 2^e`.
#[inline]
pub fn bits(value: f64) -> i32 {
    libm::frexp(value).1
}

/// `2^exponent`, kept finite and positive.
#[inline]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52)
}

/// The integer nearest to a number within ±2⁶², in both types. Unlike a cast, it compiles to vectors.
#[inline(always)]
pub fn rounded(value: f64) -> (i64, f64) {
    // Adding these leaves a multiple of 1, or of 2³², in the low bits.
    const LOW: f64 = (3_u64 << 51) as f64;
    const HIGH: f64 = LOW * (1_u64 << 32) as f64;
    let high = value + HIGH;
    let low = (value - (high - HIGH)) + LOW;
    let integer = (high.to_bits() << 32).wrapping_add(low.to_bits().wrapping_sub(LOW.to_bits()));
    (integer as i64, (high - HIGH) + (low - LOW))
}

/// The base-2 logarithm of a positive number, within 10⁻¹³. That of zero is finite.
#[inline(always)]
pub(crate) const fn rough_log2(value: f64) -> f64 {
    let exponent = value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    let near_one = f64::from_bits(value.to_bits().wrapping_sub((exponent << 52) as u64));
    // ln x = 2 artanh s, whose series is grouped so that its parts don't wait for each other.
    let s = (near_one - 1.0) / (near_one + 1.0);
    let (s2, s4) = (s * s, (s * s) * (s * s));
    let first = (1.0 + s2 * (1.0 / 3.0)) + s4 * (1.0 / 5.0 + s2 * (1.0 / 7.0));
    let second = (1.0 / 9.0 + s2 * (1.0 / 11.0)) + s4 * (1.0 / 13.0 + s2 * (1.0 / 15.0));
    exponent as f64 + 2.0 * LOG2_E * s * (first + s4 * s4 * second)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers() -> impl Iterator<Item = f64> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..100_000).map(move |_| (1.0 + random.f64()) * power_of_two(random.i32(-62..61)))
    }

    #[test]
    fn rounding_agrees_with_a_cast() {
        for value in numbers().chain([0.0, 0.5, 1.5, power_of_two(31)]).flat_map(|value| [value, -value]) {
            let whole = value.round_ties_even();
            assert_eq!(rounded(value), (whole as i64, whole), "{value}");
        }
    }

    #[test]
    fn the_rough_logarithm_is_as_close_as_it_says() {
        for value in numbers().chain([1.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2.next_down()]) {
            assert!((rough_log2(value) - value.log2()).abs() < 1e-13, "{value}");
        }
        assert!(rough_log2(0.0).is_finite());
    }
}
