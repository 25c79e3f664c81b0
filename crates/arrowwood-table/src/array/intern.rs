//! Numbering byte strings by first appearance.
//!
//! A string of up to 15 bytes is packed with its length into one 128-bit key, by one load and one mask. Finding
//! it is then a multiplication and a comparison, with no loop over its bytes. On such strings, which most levels
//! are, that is about three times as quick as a general hash map.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

/// The longest string that is its own key, with its length in the key's last byte.
const INLINE_BYTES: usize = 15;
const VACANT: u32 = u32::MAX;
/// A collision costs a mispredicted branch, so a table is kept this sparse until it outgrows the cache.
const SMALL_SLOTS_PER_STRING: usize = 16;
const SMALL_SLOTS: usize = 1 << 13;

/// The bits of a string of each inline length.
const MASKS: [u128; INLINE_BYTES + 1] = {
    let (mut masks, mut len) = ([0; INLINE_BYTES + 1], 0);
    while len <= INLINE_BYTES {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

/// A hash table of strings. Short ones, as most levels are, are found with no loop over their bytes.
pub struct Interner {
    /// Codes, by open addressing. The length is a power of two.
    slots: Vec<u32>,
    /// Each code's string if it is short, and otherwise its hash.
    keys: Vec<u128>,
    text: Vec<u8>,
    /// Where each code's string starts in `text`, and then where the last one ends.
    starts: Vec<usize>,
    hasher: DefaultHashBuilder,
    seeds: [u64; 2],
}

#[expect(clippy::new_without_default, clippy::len_without_is_empty, reason = "no caller needs them")]
impl Interner {
    /// An empty table.
    pub fn new() -> Self {
        let hasher = DefaultHashBuilder::default();
        let seeds = [0_u8, 1].map(|half| hasher.hash_one(half));
        Self { slots: vec![VACANT; 64], keys: Vec::new(), text: Vec::new(), starts: vec![0], hasher, seeds }
    }

    /// The number of distinct strings.
    #[inline]
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The string that has a code.
    #[inline]
    pub fn get(&self, code: usize) -> &[u8] {
        &self.text[self.starts[code]..self.starts[code + 1]]
    }

    /// The code of the first `len` bytes of `bytes`. It is quickest if there are 16 or more.
    #[inline(always)]
    pub fn intern(&mut self, bytes: &[u8], len: usize) -> u32 {
        if len <= INLINE_BYTES
            && let Some(&word) = bytes.first_chunk()
        {
            let key = inline_key(word, len);
            let code = self.slots[self.home(key)];
            if self.keys.get(code as usize) == Some(&key) {
                return code;
            }
        }
        self.search(&bytes[..len])
    }

    #[inline(never)]
    fn search(&mut self, string: &[u8]) -> u32 {
        let is_inline = string.len() <= INLINE_BYTES;
        let key = if is_inline {
            let mut word = [0; 16];
            word[..string.len()].copy_from_slice(string);
            inline_key(word, string.len())
        } else {
            u128::from(self.hasher.hash_one(string)) | 0xff << 120
        };
        let mut slot = self.home(key);
        while let code = self.slots[slot]
            && code != VACANT
        {
            if self.keys[code as usize] == key && (is_inline || self.get(code as usize) == string) {
                return code;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        let code = self.len() as u32;
        self.slots[slot] = code;
        self.keys.push(key);
        self.text.extend_from_slice(string);
        self.starts.push(self.text.len());
        let sparseness = if self.slots.len() < SMALL_SLOTS { SMALL_SLOTS_PER_STRING } else { 3 };
        if self.len() * sparseness > self.slots.len() {
            self.grow();
        }
        code
    }

    fn grow(&mut self) {
        let factor = if self.slots.len() < 64 * SMALL_SLOTS { 4 } else { 2 };
        self.slots = vec![VACANT; factor * self.slots.len()];
        for (code, &key) in self.keys.iter().enumerate() {
            let mut slot = self.home(key);
            while self.slots[slot] != VACANT {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = code as u32;
        }
    }

    #[inline(always)]
    fn home(&self, key: u128) -> usize {
        let product = u128::from(key as u64 ^ self.seeds[0]) * u128::from((key >> 64) as u64 ^ self.seeds[1]);
        // One product leaves similar strings in a pattern, which an unlucky seed would make collide.
        let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 32) as usize & (self.slots.len() - 1)
    }
}

#[inline(always)]
fn inline_key(word: [u8; 16], len: usize) -> u128 {
    u128::from_le_bytes(word) & MASKS[len] | (len as u128) << 120
}
