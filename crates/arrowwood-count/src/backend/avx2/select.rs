//! Testing bytes for membership of a set, by looking up its bits with shuffles.

use std::arch::x86_64::*;

use super::{VECTOR, load};
use crate::backend::scalar;
use crate::mask::WORD;
use crate::{CodeSet, Mask};

#[target_feature(enable = "avx2,popcnt")]
pub(crate) fn select(codes: &[u8], set: &CodeSet, mask: &mut Mask) {
    mask.fill(codes.len(), |words| {
        words.iter_mut().zip(member_words(codes, set)).for_each(|(word, members)| *word = members);
    });
}

#[target_feature(enable = "avx2,bmi1")]
pub(crate) fn positions(codes: &[u8], set: &CodeSet, out: &mut Vec<u32>) {
    scalar::push_positions(member_words(codes, set), out);
}

/// One bit for each code, set if it is in `set`.
#[inline]
#[target_feature(enable = "avx2")]
fn member_words(codes: &[u8], set: &CodeSet) -> impl Iterator<Item = u64> {
    // A shuffle looks up 16 bytes, so the codes from 128 have a table of their own.
    let [low, high]: [__m128i; 2] = bytemuck::cast(set.byte_codes());
    let (low, high) = (_mm256_broadcastsi128_si256(low), _mm256_broadcastsi128_si256(high));
    let bits = _mm256_set1_epi64x(i64::from_le_bytes([1, 2, 4, 8, 16, 32, 64, 128]));
    let members = move |codes: &[u8; VECTOR]| {
        let codes = load(codes);
        let index = _mm256_and_si256(_mm256_srli_epi16::<3>(codes), _mm256_set1_epi8(15));
        let byte =
            _mm256_blendv_epi8(_mm256_shuffle_epi8(low, index), _mm256_shuffle_epi8(high, index), codes);
        let bit = _mm256_shuffle_epi8(bits, _mm256_and_si256(codes, _mm256_set1_epi8(7)));
        u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_and_si256(byte, bit), bit)) as u32)
    };
    codes.chunks(WORD).map(move |codes| match codes.as_chunks().0 {
        [first, second] => members(first) | members(second) << VECTOR,
        _ => scalar::members(codes, set),
    })
}
