//! Counting bytes with few slots, by comparing every vector with every slot.

use std::arch::x86_64::*;

use super::{VECTOR, load};
use crate::backend::scalar;

/// With more slots than this, comparing with each is slower than updating a table.
const MAX_SLOTS: usize = 64;

/// A plain loop counts this many rows in the time that each slot takes to set up.
const MIN_ROWS_PER_SLOT: usize = 8;

/// The slots compared in one pass, each with its counter in a register.
const GROUP: usize = 4;

/// A vector adds up to 1 to each byte of a counter, so this many can't overflow it.
const VECTORS_PER_COUNTER: usize = 255;

#[target_feature(enable = "avx2")]
pub(crate) fn histogram_bytes(codes: &[u8], counts: &mut [u32]) {
    if counts.len() > MAX_SLOTS || codes.len() < VECTOR.max(counts.len() * MIN_ROWS_PER_SLOT) {
        return scalar::histogram_bytes(codes, counts);
    }
    let (vectors, rest) = codes.as_chunks();
    for vectors in vectors.chunks(VECTORS_PER_COUNTER) {
        for (group, counts) in counts.chunks_mut(GROUP).enumerate() {
            let mut counters = [_mm256_setzero_si256(); GROUP];
            for vector in vectors {
                for (index, counter) in counters.iter_mut().enumerate() {
                    let slot = _mm256_set1_epi8((group * GROUP + index) as i8);
                    // A match is all ones, which is -1.
                    *counter = _mm256_sub_epi8(*counter, _mm256_cmpeq_epi8(load(vector), slot));
                }
            }
            for (count, counter) in counts.iter_mut().zip(counters) {
                let parts: [u64; 4] = bytemuck::cast(_mm256_sad_epu8(counter, _mm256_setzero_si256()));
                *count = count.wrapping_add(parts.iter().sum::<u64>() as u32);
            }
        }
    }
    scalar::histogram(rest, counts);
}
