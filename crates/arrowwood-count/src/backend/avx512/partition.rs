//! Stable partitioning by compressing each vector twice, once for either side.

use std::arch::x86_64::*;

use super::{VECTOR, load_partial, prefetch};
use crate::backend::SPARE_ROWS;
use crate::mask::{WORD, low_bits};
use crate::{Element, Mask, Scratch};

#[inline]
#[target_feature(enable = "avx512vbmi2,bmi2,popcnt")]
pub(crate) fn partition<T: Element>(values: &mut [T], mask: &Mask, scratch: &mut Scratch) {
    match mask.words() {
        &[keep] if size_of_val(values) <= VECTOR => partition_vector(values, keep),
        _ => partition_vectors(None, values, mask, scratch),
    }
}

/// Partitions while it copies, so that the work overlaps the wait for `source` to come from memory.
#[target_feature(enable = "avx512vbmi2,bmi2,popcnt")]
pub(crate) fn partition_copy(source: &[u8], values: &mut [u8], mask: &Mask, scratch: &mut Scratch) {
    partition_vectors(Some(source), values, mask, scratch);
}

/// Partitions at most one vector, without leaving the registers.
#[inline]
#[target_feature(enable = "avx512vbmi2,bmi2,popcnt")]
fn partition_vector<T: Element>(values: &mut [T], keep: u64) {
    let kept_bytes = keep.count_ones() as usize * size_of::<T>();
    let bytes = bytemuck::cast_slice_mut(values);
    let (vector, _) = load_partial(bytes);
    let (kept, moved) = (compress::<T>(vector, keep), compress::<T>(vector, !keep));
    store_partial(bytes, _mm512_mask_expand_epi8(kept, !low_bits(kept_bytes), moved));
}

/// Partitions `source` into `values`, or else `values` in place.
#[inline(never)]
#[target_feature(enable = "avx512vbmi2,bmi2,popcnt")]
fn partition_vectors<T: Element>(source: Option<&[T]>, values: &mut [T], mask: &Mask, scratch: &mut Scratch) {
    assert!(values.len() == mask.len() && source.is_none_or(|source| source.len() == mask.len()));
    let lanes = VECTOR / size_of::<T>();
    let spare = scratch.take::<T>(mask.len() - mask.count() + SPARE_ROWS);
    let (start, spare_start) = (values.as_mut_ptr(), spare.as_mut_ptr());
    let source_start = source.map_or(start.cast_const(), <[T]>::as_ptr);
    let (mut row, mut kept) = (0, 0);
    let mut split = |word: u64, vectors: usize| {
        for index in 0..vectors {
            let keep = word >> (index * lanes) & low_bits(lanes);
            prefetch(source_start.wrapping_add(row));
            // SAFETY: the callers ask only for whole vectors of the rows. As `kept <= row`, the first store
            // stays within rows that were read already. `row - kept` counts clear bits of the mask, and
            // `spare` holds all of those and a vector more.
            unsafe {
                let vector = _mm512_loadu_si512(source_start.add(row).cast());
                _mm512_storeu_si512(start.add(kept).cast(), compress::<T>(vector, keep));
                _mm512_storeu_si512(spare_start.add(row - kept).cast(), compress::<T>(vector, !keep));
            }
            kept += keep.count_ones() as usize;
            row += lanes;
        }
    };
    let (whole, last) = mask.words().split_at(mask.len() / WORD);
    whole.iter().for_each(|&word| split(word, WORD / lanes));
    let last = last.first().copied().unwrap_or(0);
    split(last, mask.len() % WORD / lanes);

    let keep = last >> (row % WORD);
    let (rest, _) = load_partial(bytemuck::cast_slice(&source.unwrap_or(values)[row..]));
    store_partial(bytemuck::cast_slice_mut(&mut values[kept..mask.count()]), compress::<T>(rest, keep));
    let (moved, moved_last) = values[mask.count()..].split_at_mut(row - kept);
    store_partial(bytemuck::cast_slice_mut(moved_last), compress::<T>(rest, !keep));
    moved.copy_from_slice(&spare[..row - kept]);
}

/// Packs the lanes whose bit is set at the front.
///
/// Zen 4 compresses straight to memory very slowly, and its zeroing form waits for the register it
/// overwrites, so this merges into the input.
#[inline]
#[target_feature(enable = "avx512vbmi2")]
fn compress<T: Element>(vector: __m512i, keep: u64) -> __m512i {
    match size_of::<T>() {
        1 => _mm512_mask_compress_epi8(vector, keep, vector),
        2 => _mm512_mask_compress_epi16(vector, keep as u32, vector),
        4 => _mm512_mask_compress_epi32(vector, keep as u16, vector),
        _ => _mm512_mask_compress_epi64(vector, keep as u8, vector),
    }
}

/// Overwrites up to a vector of bytes.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn store_partial(bytes: &mut [u8], vector: __m512i) {
    // SAFETY: a masked store touches only the bytes that are present.
    unsafe { _mm512_mask_storeu_epi8(bytes.as_mut_ptr().cast(), low_bits(bytes.len()), vector) }
}
