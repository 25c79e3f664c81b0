//! Scaling by powers of two, which loses nothing.

/// The least `e` with `value < 2^e`.
pub(crate) fn bits(value: f64) -> i32 {
    libm::frexp(value).1
}

/// `2^exponent`, kept finite and positive.
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52)
}
