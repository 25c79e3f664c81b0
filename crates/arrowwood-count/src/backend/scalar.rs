//! Portable code, for every processor and for the inputs on which vectors don't pay.

use std::array;

use super::{BYTE_CODES, SPARE_ROWS};
use crate::element::slot;
use crate::mask::WORD;
use crate::{Code, CodeSet, Element, Mask, Scratch};

/// Neighbouring rows go to different tables, so that a repeated code doesn't wait for its own last update.
const STRIPES: usize = 4;

/// Below this many rows, clearing and folding the stripes costs more than they save.
const STRIPED_MIN_ROWS: usize = 1024;

/// The fewest columns that [`sum_channels`] takes in turns, so that one's repeated code doesn't hold up the others.
const INTERLEAVED_COLUMNS: usize = 8;

/// The rows in each turn, whose amounts stay in registers.
const LANE_STEP: usize = 8;

/// One column of [`sum_channels`]: its codes, and the sums for each.
pub(crate) type ChannelColumn<'a, C> = (&'a [C], &'a mut [[i64; 4]]);

#[inline]
pub(crate) fn histogram<C: Code>(codes: &[C], counts: &mut [u32]) {
    for &code in codes {
        if let Some(count) = counts.get_mut(slot(code)) {
            *count = count.wrapping_add(1);
        }
    }
}

#[inline]
pub(crate) fn histogram_bytes(codes: &[u8], counts: &mut [u32]) {
    if codes.len() < STRIPED_MIN_ROWS { histogram(codes, counts) } else { histogram_striped(codes, counts) }
}

fn histogram_striped(codes: &[u8], counts: &mut [u32]) {
    let mut stripes = [[0u32; BYTE_CODES]; STRIPES];
    let (chunks, rest) = codes.as_chunks::<{ 4 * STRIPES }>();
    for chunk in chunks {
        for (row, &code) in chunk.iter().enumerate() {
            let count = &mut stripes[row % STRIPES][slot(code)];
            *count = count.wrapping_add(1);
        }
    }
    for stripe in &stripes {
        counts.iter_mut().zip(stripe).for_each(|(count, part)| *count = count.wrapping_add(*part));
    }
    histogram(rest, counts);
}

#[inline]
pub(crate) fn sum<C: Code>(codes: &[C], amounts: &[i64], sums: &mut [i64]) {
    for (&code, &amount) in codes.iter().zip(amounts) {
        if let Some(sum) = sums.get_mut(slot(code)) {
            *sum = sum.wrapping_add(amount);
        }
    }
}

#[inline]
pub(crate) fn sum_bytes(codes: &[u8], amounts: &[i64], sums: &mut [i64]) {
    // Stripes pay once there are a few rows for each of their slots, which must be cleared and added up.
    match (sums.len(), codes.len()) {
        (..16, 32..) => sum_striped::<16>(codes, amounts, sums),
        (..64, 128..) => sum_striped::<64>(codes, amounts, sums),
        (_, STRIPED_MIN_ROWS..) => sum_striped::<BYTE_CODES>(codes, amounts, sums),
        _ => sum(codes, amounts, sums),
    }
}

/// Codes that are too large share the last slot, which must be past the end of `sums` unless it is theirs alone.
fn sum_striped<const SLOTS: usize>(codes: &[u8], amounts: &[i64], sums: &mut [i64]) {
    let mut stripes = [[0i64; SLOTS]; STRIPES];
    let rows = codes.len().min(amounts.len());
    let (code_chunks, code_rest) = codes[..rows].as_chunks::<{ 2 * STRIPES }>();
    let (amount_chunks, amount_rest) = amounts[..rows].as_chunks::<{ 2 * STRIPES }>();
    for (codes, amounts) in code_chunks.iter().zip(amount_chunks) {
        for (row, (&code, &amount)) in codes.iter().zip(amounts).enumerate() {
            let sum = &mut stripes[row % STRIPES][slot(code).min(SLOTS - 1)];
            *sum = sum.wrapping_add(amount);
        }
    }
    for stripe in &stripes {
        sums.iter_mut().zip(stripe).for_each(|(sum, part)| *sum = sum.wrapping_add(*part));
    }
    sum(code_rest, amount_rest, sums);
}

/// Always inlined, so that each back end compiles the four lanes to its own widest addition.
#[inline(always)]
pub(crate) fn sum_channels<C: Code>(columns: &mut [ChannelColumn<C>], amounts: &[[i64; 4]]) {
    let (steps, rest) = amounts.as_chunks::<LANE_STEP>();
    // A column or two left over would have none to take turns with.
    let groups = (columns.len() / INTERLEAVED_COLUMNS).max(1);
    let group_size = columns.len().div_ceil(groups).max(1);
    for columns in columns.chunks_mut(group_size) {
        for (step, &amounts) in steps.iter().enumerate() {
            for (codes, sums) in &mut *columns {
                let codes: &[C; LANE_STEP] = &codes.as_chunks().0[step];
                add_lanes(codes, &amounts, sums);
            }
        }
        for (codes, sums) in columns {
            add_lanes(&codes[steps.len() * LANE_STEP..amounts.len()], rest, sums);
        }
    }
}

#[inline(always)]
fn add_lanes<C: Code>(codes: &[C], amounts: &[[i64; 4]], sums: &mut [[i64; 4]]) {
    for (&code, amount) in codes.iter().zip(amounts) {
        if let Some(sum) = sums.get_mut(slot(code)) {
            *sum = array::from_fn(|lane| sum[lane].wrapping_add(amount[lane]));
        }
    }
}

pub(crate) fn select<C: Code>(codes: &[C], set: &CodeSet, mask: &mut Mask) {
    mask.fill(codes.len(), |words| {
        words.iter_mut().zip(codes.chunks(WORD)).for_each(|(word, codes)| *word = members(codes, set));
    });
}

pub(crate) fn positions<C: Code>(codes: &[C], set: &CodeSet, out: &mut Vec<u32>) {
    push_positions(codes.chunks(WORD).map(|codes| members(codes, set)), out);
}

/// One bit for each of up to [`WORD`] codes, set if the code is in `set`.
#[inline]
pub(super) fn members<C: Code>(codes: &[C], set: &CodeSet) -> u64 {
    let bit = |word, &code: &C| word << 1 | u64::from(set.contains(code.into()));
    // A byte at a time, since the bytes don't wait for each other.
    let (eights, rest) = codes.as_chunks::<8>();
    let rest = rest.iter().rev().fold(0, bit);
    eights.iter().rev().fold(rest, |word, eight| word << 8 | eight.iter().rev().fold(0, bit))
}

/// Appends the position of every set bit.
#[inline(always)]
pub(super) fn push_positions(words: impl Iterator<Item = u64>, out: &mut Vec<u32>) {
    for (index, mut word) in words.enumerate() {
        while word != 0 {
            out.push((index * WORD) as u32 + word.trailing_zeros());
            word &= word - 1;
        }
    }
}

pub(crate) fn partition<T: Element>(values: &mut [T], mask: &Mask, scratch: &mut Scratch) {
    finish_partition(values, mask, scratch.take(mask.len() - mask.count() + SPARE_ROWS), 0, 0);
}

/// Goes on from where `kept` rows are at the front of `values` and `moved` rows are in `spare`.
#[inline]
pub(super) fn finish_partition<T: Element>(
    values: &mut [T],
    mask: &Mask,
    spare: &mut [T],
    mut kept: usize,
    mut moved: usize,
) {
    for row in kept + moved..values.len() {
        // Writing to both sides avoids a branch that can't be predicted.
        let value = values[row];
        values[kept] = value;
        spare[moved] = value;
        kept += usize::from(mask.get(row));
        moved = row + 1 - kept;
    }
    values[kept..].copy_from_slice(&spare[..moved]);
}
