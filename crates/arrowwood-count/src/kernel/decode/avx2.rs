//! Decoding with AVX2.

use std::arch::x86_64::*;

use super::runs::MalformedRuns;
use super::scalar;
use crate::backend::BYTE_CODES;
use crate::{Code, Element, Mask};

/// The compiler turns the portable code's arrays of words into vectors.
#[target_feature(enable = "avx2,bmi2")]
pub(super) fn decode_runs<C: Code>(bytes: &[u8], width: usize, out: &mut [C]) -> Result<(), MalformedRuns> {
    scalar::decode_runs(bytes, width, out)
}

#[target_feature(enable = "avx2")]
pub(super) fn spread<T: Element>(values: &mut [T], mask: &Mask, filler: T) {
    scalar::spread(values, mask, filler);
}

#[target_feature(enable = "avx2,bmi2")]
pub(super) fn vectorise<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// A shuffle looks up sixteen entries, and gives 0 where the index has its top bit set.
#[target_feature(enable = "avx2")]
pub(super) fn translate_bytes(codes: &[u8], table: &[u8], out: &mut [u8]) {
    let table = &table[..table.len().min(BYTE_CODES)];
    let mut parts = [_mm_setzero_si128(); BYTE_CODES / 16];
    bytemuck::cast_slice_mut(&mut parts)[..table.len()].copy_from_slice(table);

    let (vectors, rest) = codes.as_chunks::<32>();
    let (out_vectors, out_rest) = out.as_chunks_mut::<32>();
    for (out, &codes) in out_vectors.iter_mut().zip(vectors) {
        let (mut codes, mut found) = (bytemuck::cast(codes), _mm256_setzero_si256());
        for &part in &parts[..table.len().div_ceil(16)] {
            let index = _mm256_adds_epu8(codes, _mm256_set1_epi8(0x70));
            found = _mm256_or_si256(found, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(part), index));
            codes = _mm256_sub_epi8(codes, _mm256_set1_epi8(16));
        }
        *out = bytemuck::cast(found);
    }
    scalar::translate(rest, table, out_rest);
}
