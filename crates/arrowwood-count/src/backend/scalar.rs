//! Portable code, for every processor and for the inputs on which vectors don't pay.

use crate::element::slot;
use crate::mask::WORD;
use crate::{Code, CodeSet, Element, Mask};

pub(crate) fn histogram<C: Code>(codes: &[C], counts: &mut [u32]) {
    for &code in codes {
        if let Some(count) = counts.get_mut(slot(code)) {
            *count = count.wrapping_add(1);
        }
    }
}

pub(crate) fn sum<C: Code>(codes: &[C], amounts: &[i64], sums: &mut [i64]) {
    for (&code, &amount) in codes.iter().zip(amounts) {
        if let Some(sum) = sums.get_mut(slot(code)) {
            *sum = sum.wrapping_add(amount);
        }
    }
}

pub(crate) fn sum_lanes<C: Code>(columns: &mut [(&[C], &mut [[i64; 4]])], amounts: &[[i64; 4]]) {
    for (codes, sums) in columns {
        for (&code, amount) in codes.iter().zip(amounts) {
            if let Some(sum) = sums.get_mut(slot(code)) {
                *sum = std::array::from_fn(|lane| sum[lane].wrapping_add(amount[lane]));
            }
        }
    }
}

pub(crate) fn select<C: Code>(codes: &[C], set: &CodeSet, words: &mut [u64]) {
    for (word, codes) in words.iter_mut().zip(codes.chunks(WORD)) {
        *word = codes.iter().rev().fold(0, |word, &code| word << 1 | u64::from(set.contains(code.into())));
    }
}

pub(crate) fn partition<T: Element>(values: &mut [T], mask: &Mask, spare: &mut [T]) {
    let (mut kept, mut moved) = (0, 0);
    for row in 0..values.len() {
        let keep = usize::from(mask.words()[row / WORD] >> (row % WORD) & 1 == 1);
        let value = values[row];
        values[kept] = value;
        spare[moved] = value;
        kept += keep;
        moved += 1 - keep;
    }
    values[kept..].copy_from_slice(&spare[..moved]);
}
