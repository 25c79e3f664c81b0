//! One bit for each row.

use std::ops::Range;

/// The rows that one word of a [`Mask`] covers.
pub(crate) const WORD: usize = u64::BITS as usize;

/// A word whose lowest `count` bits are set, for any count up to [`WORD`].
#[inline(always)]
pub(crate) fn low_bits(count: usize) -> u64 {
    if count >= WORD { u64::MAX } else { (1 << count) - 1 }
}

/// One bit for each row. [`Kernel::select`](crate::Kernel::select) fills it, reusing its memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    // The back ends' safety rests on these: there are just enough words for `len` bits, the bits past `len`
    // are clear, and `count` is the number of set bits.
    words: Vec<u64>,
    len: usize,
    count: usize,
}

impl Mask {
    /// Makes this a mask of `len` clear bits.
    pub fn reset(&mut self, len: usize) {
        self.fill(len, |words| words.fill(0));
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of set bits.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of set bits among `rows`.
    pub fn count_in(&self, rows: Range<usize>) -> usize {
        let (start, end) = (rows.start, rows.end.min(self.len));
        if start >= end {
            return 0;
        }
        let (first, last) = (start / WORD, (end - 1) / WORD);
        let before = self.words[first] & low_bits(start % WORD);
        let after = self.words[last] & !low_bits(end - last * WORD);
        count_ones(&self.words[first..=last]) - count_ones(&[before, after])
    }

    /// Whether the bit of `row` is set. Rows past the end are clear.
    #[inline]
    pub fn get(&self, row: usize) -> bool {
        self.words.get(row / WORD).is_some_and(|word| word >> (row % WORD) & 1 == 1)
    }

    /// Sets the bit of `row`. Rows past the end are ignored.
    #[inline]
    pub fn set(&mut self, row: usize) {
        if row < self.len {
            self.count += usize::from(!self.get(row));
            self.words[row / WORD] |= 1 << (row % WORD);
        }
    }

    /// Flips every bit.
    pub fn invert(&mut self) {
        self.words.iter_mut().for_each(|word| *word = !*word);
        self.clear_padding();
        self.count = self.len - self.count;
    }

    /// The bits, 64 to a word and lowest first. Those beyond the last row are clear.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Makes this a mask of `len` bits, whose every word `write` must overwrite.
    #[inline(always)]
    pub(crate) fn fill(&mut self, len: usize, write: impl FnOnce(&mut [u64])) {
        self.words.resize(len.div_ceil(WORD), 0);
        self.len = len;
        write(&mut self.words);
        self.clear_padding();
        self.count = count_ones(&self.words);
    }

    #[inline]
    fn clear_padding(&mut self) {
        if let [whole @ .., last] = &mut self.words[..] {
            *last &= low_bits(self.len - whole.len() * WORD);
        }
    }
}

#[inline(always)]
fn count_ones(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}
