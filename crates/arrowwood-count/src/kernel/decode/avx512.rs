//! Decoding with AVX-512.

use std::arch::x86_64::*;

use super::runs::{self, BLOCK, MalformedRuns, Window};
use super::scalar;
use crate::backend::BYTE_CODES;
use crate::mask::low_bits;
use crate::{Code, Element, Mask};

/// A permute brings each word the bytes that hold its codes, and a multishift picks the codes out.
#[target_feature(enable = "avx512bw,avx512vbmi,bmi2")]
pub(super) fn decode_runs<C: Code>(bytes: &[u8], width: usize, out: &mut [C]) -> Result<(), MalformedRuns> {
    if width == 31 {
        // Two such codes may span nine bytes.
        return scalar::decode_runs(bytes, width, out);
    }
    let size = size_of::<C>();
    let first_bit = |byte: usize| byte / 8 * (8 / size) * width;
    let sources = vector_of(|byte| first_bit(byte) / 8 + byte % 8);
    let shifts = vector_of(|byte| first_bit(byte) % 8 + byte % 8 / size * width + byte % size * 8);
    let keep = vector_of(|byte| (1 << width.saturating_sub(byte % size * 8).min(8)) - 1);
    runs::decode(bytes, width, out, |window: &Window| {
        let words = _mm512_permutexvar_epi8(sources, bytemuck::pod_read_unaligned(&window[..BLOCK]));
        bytemuck::cast(_mm512_and_si512(_mm512_multishift_epi64_epi8(shifts, words), keep))
    })
}

#[inline(always)]
fn vector_of(byte_at: impl Fn(usize) -> usize) -> __m512i {
    bytemuck::cast::<[u8; BLOCK], _>(std::array::from_fn(|byte| byte_at(byte) as u8))
}

/// Works from the end, so that a vector is written only over values that have moved already.
#[target_feature(enable = "avx512bw,avx512vbmi2,bmi2,popcnt")]
pub(super) fn spread<T: Element>(values: &mut [T], mask: &Mask, filler: T) {
    let (size, rows) = (size_of::<T>(), values.len());
    let lanes = BLOCK / size;
    let fillers = vector_of(|byte| bytemuck::bytes_of(&filler)[byte % size].into());
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
    let mut unmoved = mask.count();
    for row in (0..rows).step_by(lanes).rev() {
        let bits = mask.words()[row / 64] >> (row % 64) & low_bits(lanes);
        unmoved -= bits.count_ones() as usize;
        let dense = load_up_to(&bytes[unmoved * size..]);
        let spread = match size {
            1 => _mm512_mask_expand_epi8(fillers, bits, dense),
            2 => _mm512_mask_expand_epi16(fillers, bits as u32, dense),
            4 => _mm512_mask_expand_epi32(fillers, bits as u16, dense),
            _ => _mm512_mask_expand_epi64(fillers, bits as u8, dense),
        };
        store_up_to(&mut bytes[row * size..], spread);
    }
}

#[target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi2")]
pub(super) fn vectorise<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// A two-vector permute looks up half of the table, and the code's top bit picks the half.
#[target_feature(enable = "avx512bw,avx512vbmi,bmi2")]
pub(super) fn translate_bytes(codes: &[u8], table: &[u8], out: &mut [u8]) {
    let parts: [_; BYTE_CODES / BLOCK] =
        std::array::from_fn(|part| load_up_to(table.get(part * BLOCK..).unwrap_or_default()));
    let look_up = |codes| {
        let lower = _mm512_permutex2var_epi8(parts[0], codes, parts[1]);
        let upper = _mm512_permutex2var_epi8(parts[2], codes, parts[3]);
        _mm512_mask_blend_epi8(_mm512_movepi8_mask(codes), lower, upper)
    };
    let (vectors, rest) = codes.as_chunks::<BLOCK>();
    let (out_vectors, out_rest) = out.as_chunks_mut::<BLOCK>();
    for (out, &codes) in out_vectors.iter_mut().zip(vectors) {
        *out = bytemuck::cast(look_up(bytemuck::cast(codes)));
    }
    store_up_to(out_rest, look_up(load_up_to(rest)));
}

/// The first bytes, padded with zeroes if they do not fill a vector.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn load_up_to(bytes: &[u8]) -> __m512i {
    // SAFETY: a masked load touches only the bytes that are present.
    unsafe { _mm512_maskz_loadu_epi8(low_bits(bytes.len()), bytes.as_ptr().cast()) }
}

/// Stores as much of a vector as fits.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn store_up_to(bytes: &mut [u8], vector: __m512i) {
    // SAFETY: a masked store touches only the bytes that are present.
    unsafe { _mm512_mask_storeu_epi8(bytes.as_mut_ptr().cast(), low_bits(bytes.len()), vector) }
}
