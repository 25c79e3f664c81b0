//! Stable partitioning by shuffles, which a table gives for every byte of the mask.

use std::arch::x86_64::*;

use crate::backend::{SPARE_ROWS, scalar};
use crate::{Element, Mask, Scratch};

/// The rows that one byte of a mask covers.
const STEP: usize = 8;

/// For each byte, the positions of its set bits, one to a byte.
static POSITIONS: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte = 1_usize;
    while byte < table.len() {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

#[target_feature(enable = "avx2,bmi2,popcnt")]
pub(crate) fn partition<T: Element>(values: &mut [T], mask: &Mask, scratch: &mut Scratch) {
    assert_eq!(values.len(), mask.len());
    let spare = scratch.take::<T>(mask.len() - mask.count() + SPARE_ROWS);
    let (start, spare_start) = (values.as_mut_ptr(), spare.as_mut_ptr());
    let (mut row, mut kept) = (0, 0);
    for &keep in &bytemuck::cast_slice::<u64, u8>(mask.words())[..mask.len() / STEP] {
        // SAFETY: the loop covers only whole steps of `values`. As `kept <= row`, the first write stays
        // within rows that were read already. `row - kept` counts clear bits of the mask, and `spare` holds
        // all of those and more than a step besides.
        unsafe {
            let rows = start.add(row).cast::<[T; STEP]>().read();
            compress(rows, keep, &mut *start.add(kept).cast());
            compress(rows, !keep, &mut *spare_start.add(row - kept).cast());
        }
        kept += keep.count_ones() as usize;
        row += STEP;
    }
    scalar::finish_partition(values, mask, spare, kept, row - kept);
}

/// Packs the rows whose bit is set at the front of `out`, and leaves anything in the rest.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn compress<T: Element>(rows: [T; STEP], keep: u8, out: &mut [T; STEP]) {
    let positions = |bits: u8| _mm_cvtsi64_si128(POSITIONS[usize::from(bits)] as i64);
    match size_of::<T>() {
        1 => {
            let packed = _mm_shuffle_epi8(_mm_cvtsi64_si128(bytemuck::cast(rows)), positions(keep));
            *out = bytemuck::cast(_mm_cvtsi128_si64(packed));
        }
        2 => {
            let first_bytes = _mm_add_epi8(positions(keep), positions(keep));
            let bytes = _mm_unpacklo_epi8(first_bytes, _mm_add_epi8(first_bytes, _mm_set1_epi8(1)));
            *out = bytemuck::cast(_mm_shuffle_epi8(bytemuck::cast(rows), bytes));
        }
        4 => {
            let lanes = _mm256_cvtepu8_epi32(positions(keep));
            *out = bytemuck::cast(_mm256_permutevar8x32_epi32(bytemuck::cast(rows), lanes));
        }
        _ => {
            // Eight rows take two vectors, and each row is a pair of 32-bit lanes.
            let halves: [__m256i; 2] = bytemuck::cast(rows);
            let mut written = 0;
            for (half, keep) in halves.into_iter().zip([keep & 0xF, keep >> 4]) {
                let first_lanes = _mm_add_epi8(positions(keep), positions(keep));
                let lanes = _mm_unpacklo_epi8(first_lanes, _mm_add_epi8(first_lanes, _mm_set1_epi8(1)));
                let packed = _mm256_permutevar8x32_epi32(half, _mm256_cvtepu8_epi32(lanes));
                out[written..][..STEP / 2].copy_from_slice(&bytemuck::cast::<_, [T; STEP / 2]>(packed));
                written += keep.count_ones() as usize;
            }
        }
    }
}
