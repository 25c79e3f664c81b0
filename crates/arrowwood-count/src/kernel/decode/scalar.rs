//! Portable decoding.

use super::runs::{self, BLOCK, MalformedRuns, Window};
use crate::element::slot;
use crate::{Code, Element, Mask};

pub(super) use translate as translate_bytes;

#[inline(always)]
pub(super) fn decode_runs<C: Code>(bytes: &[u8], width: usize, out: &mut [C]) -> Result<(), MalformedRuns> {
    runs::decode(
        bytes,
        width,
        out,
        #[inline(always)]
        |window| unpack::<C>(window, width),
    )
}

/// Each word of the result takes its codes from one word of the window, and then halves them repeatedly,
/// moving each upper half up to its place.
#[inline(always)]
fn unpack<C: Code>(window: &Window, width: usize) -> [u8; BLOCK] {
    let lanes = 8 / size_of::<C>();
    let word_at = |bit: usize| {
        u64::from_le_bytes(bytemuck::pod_read_unaligned(&window[bit / 8 % BLOCK..][..8])) >> (bit % 8)
    };
    let mut words: [u64; BLOCK / 8] = std::array::from_fn(|word| word_at(word * lanes * width));
    if lanes == 2 && width == 31 {
        // The one case in which a word's codes and their offset pass 64 bits.
        words =
            std::array::from_fn(|word| word_at(62 * word) & (u64::MAX >> 33) | word_at(62 * word + 31) << 31);
    }
    for halving in 0..lanes.ilog2() {
        let (bits, place) = ((lanes * width) >> (halving + 1), 32 >> halving);
        let lower = ((1 << bits) - 1) * (u64::MAX / (u64::MAX >> (64 - 2 * place)));
        words.iter_mut().for_each(|word| *word = *word & lower | (*word >> bits & lower) << place);
    }
    bytemuck::cast(words)
}

/// Works from the end, moving the values between one clear bit and the next together.
pub(super) fn spread<T: Element>(values: &mut [T], mask: &Mask, filler: T) {
    let (mut end, mut gaps) = (values.len(), mask.len() - mask.count());
    for (index, &word) in mask.words().iter().enumerate().rev() {
        let mut clear = !word;
        while clear != 0 {
            let bit = clear.ilog2();
            clear ^= 1 << bit;
            let row = 64 * index + bit as usize;
            if row < end {
                values.copy_within(row + 1 - gaps..end - gaps, row + 1);
                values[row] = filler;
                (end, gaps) = (row, gaps - 1);
            }
        }
    }
}

pub(super) fn vectorise<R>(work: impl FnOnce() -> R) -> R {
    work()
}

pub(super) fn translate<C: Code, D: Code>(codes: &[C], table: &[D], out: &mut [D]) {
    for (out, &code) in out.iter_mut().zip(codes) {
        *out = table.get(slot(code)).copied().unwrap_or_default();
    }
}
