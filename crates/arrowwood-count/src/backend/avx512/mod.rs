//! AVX-512 as Ice Lake and Zen 4 have it, with byte permutes, byte compression and GFNI.

mod histogram;
mod partition;
mod select;

use std::arch::x86_64::*;

pub(crate) use histogram::histogram_bytes;
pub(crate) use partition::{partition, partition_copy};
pub(crate) use select::{positions, select};

// A row's four lanes fill only half of a wider vector.
pub(crate) use super::avx2::sum_channels;
use crate::mask::low_bits;

/// The bytes in a vector.
const VECTOR: usize = 64;

/// How far ahead long scans ask for memory.
const PREFETCH_BYTES: usize = 4096;

/// Eight bytes, of which byte `i` has only bit `i` set.
const DIAGONAL: i64 = 0x8040_2010_0804_0201_u64 as i64;

/// Whether this processor has every feature that this back end enables, and those of the one below.
pub(crate) fn is_supported() -> bool {
    super::avx2::is_supported()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512bitalg")
        && is_x86_feature_detected!("gfni")
}

/// Asks for the bytes that a scan at `position` will soon need. The processor's own guess ends at each page.
#[inline]
#[target_feature(enable = "sse")]
fn prefetch<T>(position: *const T) {
    _mm_prefetch::<_MM_HINT_T1>(position.cast::<i8>().wrapping_add(PREFETCH_BYTES));
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn load(bytes: &[u8; VECTOR]) -> __m512i {
    // SAFETY: the array is as long as a vector.
    unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) }
}

/// Up to a vector of bytes, padded with zeroes, and a bit for each byte that is not padding.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn load_partial(bytes: &[u8]) -> (__m512i, u64) {
    let present = low_bits(bytes.len());
    // SAFETY: a masked load touches only the bytes that are present.
    (unsafe { _mm512_maskz_loadu_epi8(present, bytes.as_ptr().cast()) }, present)
}
