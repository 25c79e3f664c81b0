//! AVX2, with the bit instructions that came with it.

mod histogram;
mod partition;
mod select;

use std::arch::x86_64::*;

pub(crate) use histogram::histogram_bytes;
pub(crate) use partition::partition;
pub(crate) use select::{positions, select};

use super::scalar::{self, ChannelColumn};
use crate::Code;

/// The bytes in a vector.
const VECTOR: usize = 32;

/// Whether this processor has every feature that this back end enables.
pub(crate) fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

#[target_feature(enable = "avx2")]
pub(crate) fn sum_channels<C: Code>(columns: &mut [ChannelColumn<C>], amounts: &[[i64; 4]]) {
    scalar::sum_channels(columns, amounts);
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(bytes: &[u8; VECTOR]) -> __m256i {
    bytemuck::cast(*bytes)
}
