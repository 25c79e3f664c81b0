//! Random columns.

use arrowwood_count::Code;
use fastrand::Rng;

/// A code type that tests can make from a number.
pub trait TestCode: Code {
    fn wrapping(code: usize) -> Self;
}

macro_rules! test_codes {
    ($($type:ty),*) => {$(
        impl TestCode for $type {
            fn wrapping(code: usize) -> Self {
                code as Self
            }
        }
    )*};
}
test_codes!(u8, u16, u32);

/// Every short length, and those around the sizes of blocks and thresholds.
pub fn lengths() -> impl Iterator<Item = usize> {
    let edges = [255, 320, 512, 1024, 2048, 8160, 16_384, 31_744, 32_768, 70_000];
    (0..=200).chain(edges.into_iter().flat_map(|edge| edge - 1..=edge + 1))
}

/// Codes that are even, skewed, constant, or mixed with strays beyond `slots`.
pub fn codes<C: TestCode>(rng: &mut Rng, len: usize, slots: usize) -> Vec<C> {
    let slots = slots.max(1);
    let (kind, favourite) = (rng.u8(..4), rng.usize(..slots));
    let draw = |_| match kind {
        0 => rng.usize(..slots),
        1 => (rng.f64().powi(4) * slots as f64) as usize,
        2 => favourite,
        _ if rng.bool() => rng.usize(..),
        _ => rng.usize(..=slots),
    };
    (0..len).map(draw).map(C::wrapping).collect()
}

pub fn index<C: Code>(code: C) -> usize {
    code.into() as usize
}
