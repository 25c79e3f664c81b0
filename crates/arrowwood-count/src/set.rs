//! Sets of codes.

use std::ops::Range;

use crate::backend::BYTE_CODES;
use crate::mask::{WORD, low_bits};

/// The words that cover every one-byte code.
const BYTE_WORDS: usize = BYTE_CODES / WORD;

/// A set of codes below a fixed number of slots. Up to 256 slots need no allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeSet {
    slots: usize,
    bits: Bits,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Bits {
    Inline([u64; BYTE_WORDS]),
    Heap(Box<[u64]>),
}

impl CodeSet {
    /// An empty set that can hold the codes below `slots`.
    #[inline]
    pub fn new(slots: usize) -> Self {
        let slots = slots.min(u32::MAX as usize);
        let bits = match slots.div_ceil(WORD) {
            ..=BYTE_WORDS => Bits::Inline([0; BYTE_WORDS]),
            words => Bits::Heap(vec![0; words].into()),
        };
        Self { slots, bits }
    }

    /// The set of those `codes` that are below `slots`.
    pub fn of(slots: usize, codes: impl IntoIterator<Item = u32>) -> Self {
        let mut set = Self::new(slots);
        codes.into_iter().for_each(|code| set.insert(code));
        set
    }

    /// Adds `code`, unless it is beyond the slots.
    #[inline]
    pub fn insert(&mut self, code: u32) {
        let code = code as usize;
        if code < self.slots {
            self.words_mut()[code / WORD] |= 1 << (code % WORD);
        }
    }

    /// Adds those of `codes` that are below the slots.
    #[inline]
    pub fn insert_range(&mut self, codes: Range<u32>) {
        let (start, end) = (codes.start as usize, self.slots.min(codes.end as usize));
        for (index, word) in self.words_mut().iter_mut().enumerate().take(end.div_ceil(WORD)) {
            let below = |limit: usize| low_bits(limit.saturating_sub(index * WORD));
            *word |= below(end) & !below(start);
        }
    }

    /// Whether `code` is in the set.
    #[inline]
    pub fn contains(&self, code: u32) -> bool {
        let code = code as usize;
        self.words().get(code / WORD).is_some_and(|word| word >> (code % WORD) & 1 == 1)
    }

    /// One bit for each one-byte code.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub(crate) fn byte_codes(&self) -> [u64; BYTE_WORDS] {
        std::array::from_fn(|word| self.words()[word])
    }

    #[inline]
    fn words_mut(&mut self) -> &mut [u64] {
        match &mut self.bits {
            Bits::Inline(words) => words,
            Bits::Heap(words) => words,
        }
    }

    /// One bit a code, for at least the one-byte codes.
    #[inline]
    fn words(&self) -> &[u64] {
        match &self.bits {
            Bits::Inline(words) => words,
            Bits::Heap(words) => words,
        }
    }
}
