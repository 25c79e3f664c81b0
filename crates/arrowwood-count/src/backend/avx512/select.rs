//! Testing bytes for membership of a set, by looking up its bits with a permute.

use std::arch::x86_64::*;
use std::array;

use super::{DIAGONAL, VECTOR, load, load_partial};
use crate::{CodeSet, Mask};

/// The positions in a vector.
const POSITIONS: usize = VECTOR / size_of::<u32>();

#[target_feature(enable = "avx512vbmi,bmi2,popcnt")]
pub(crate) fn select(codes: &[u8], set: &CodeSet, mask: &mut Mask) {
    mask.fill(codes.len(), |words| for_each_word(codes, set, |index, members| words[index] = members));
}

#[target_feature(enable = "avx512vbmi,avx512vbmi2,bmi2,popcnt")]
pub(crate) fn positions(codes: &[u8], set: &CodeSet, out: &mut Vec<u32>) {
    let lanes = load(&array::from_fn(|lane| lane as u8));
    for_each_word(codes, set, |index, members| {
        let found = members.count_ones() as usize;
        let first_row = _mm512_set1_epi32((index * VECTOR) as i32);
        let mut packed = _mm512_mask_compress_epi8(lanes, members, lanes);
        out.reserve(VECTOR);
        let len = out.len();
        // The first store happens even with nothing found, which is cheaper than a mispredicted branch.
        for written in (0..VECTOR).step_by(POSITIONS) {
            let rows = _mm512_add_epi32(first_row, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed)));
            // SAFETY: the stores cover at most the `VECTOR` positions that were reserved.
            unsafe { _mm512_storeu_si512(out.as_mut_ptr().add(len + written).cast(), rows) };
            if found <= written + POSITIONS {
                break;
            }
            packed = _mm512_alignr_epi32::<4>(packed, packed);
        }
        // SAFETY: at least `found` positions were just written.
        unsafe { out.set_len(len + found) };
    });
}

/// Calls `visit` with the index of each vector of codes, and a bit for each of them that is in `set`.
#[inline]
#[target_feature(enable = "avx512vbmi,bmi2,popcnt")]
fn for_each_word(codes: &[u8], set: &CodeSet, mut visit: impl FnMut(usize, u64)) {
    // Twice over, because the shift below leaves a neighbour's bit in the top of each index.
    let bitmap = _mm512_broadcast_i64x4(bytemuck::cast(set.byte_codes()));
    let members = |codes| {
        let byte = _mm512_permutexvar_epi8(_mm512_srli_epi16::<3>(codes), bitmap);
        _mm512_test_epi8_mask(byte, _mm512_permutexvar_epi8(codes, _mm512_set1_epi64(DIAGONAL)))
    };
    let (vectors, rest) = codes.as_chunks();
    for (index, vector) in vectors.iter().enumerate() {
        visit(index, members(load(vector)));
    }
    if !rest.is_empty() {
        let (rest, present) = load_partial(rest);
        visit(vectors.len(), members(rest) & present);
    }
}
