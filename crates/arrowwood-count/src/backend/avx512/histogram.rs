//! Counting bytes without touching memory for each.
//!
//! Take the slots in groups of eight. One permute turns every code into a byte with a single bit set, or
//! none if the code is in another group, and counting the codes becomes counting each bit position:
//!
//! ```text
//! for each group:
//!     one_hot  = permute(codes, table[group])   code 8 * group + i becomes 1 << i
//!     sums     = carry_save_add(one_hot, ...)   long inputs only: 16 vectors become one
//!     counter += popcount(transpose(sums))       byte i of each 8 now counts bit i
//! ```
//!
//! The cost grows with the groups, so codes with many slots are first dealt into buckets of 64.

use std::arch::x86_64::*;
use std::array;
use std::mem::MaybeUninit;

use super::{DIAGONAL, VECTOR, load, load_partial, prefetch};
use crate::backend::{BYTE_CODES, scalar};

/// The slots that share a one-hot byte.
const GROUP: usize = 8;

/// The slots that one permute can tell apart, since it reads six bits of each code.
const BUCKET: usize = 64;

/// The bytes that one round of carry-save adders takes in.
const BLOCK: usize = 16 * VECTOR;

/// A block adds up to 8 to each byte of a counter, so this many can't overflow it.
const BLOCKS_PER_COUNTER: usize = 31;

/// A plain loop counts this many rows in the time that each group after the first takes to set up.
const MIN_ROWS_PER_GROUP: usize = 4;

/// Below this many rows, buckets are too short to pay for their groups.
const BUCKETED_MIN_ROWS: usize = 512;

/// The rows dealt into buckets at a time: few enough to stay in the nearest cache.
const DEAL_ROWS: usize = 16 * 1024;

#[inline]
#[target_feature(enable = "avx512vl,avx512vbmi,avx512vbmi2,avx512bitalg,gfni,bmi2,popcnt")]
pub(crate) fn histogram_bytes(codes: &[u8], counts: &mut [u32]) {
    // Clamping sends every stray code to the bucket's last slot, which must then be unused.
    let last_slot = _mm512_set1_epi8(BUCKET as i8 - 1);
    if counts.len() >= BUCKET || codes.len() < counts.len().saturating_sub(1) / GROUP * MIN_ROWS_PER_GROUP {
        count_many_slots(codes, counts);
    } else if codes.len() < VECTOR {
        // Deep nodes are mostly this short, and this copy compiles without the loop over vectors.
        count_short(codes, counts, last_slot);
    } else {
        count_bucket(codes, counts, last_slot);
    }
}

#[inline(never)]
#[target_feature(enable = "avx512vl,avx512vbmi,avx512vbmi2,avx512bitalg,gfni,bmi2,popcnt")]
fn count_many_slots(codes: &[u8], counts: &mut [u32]) {
    match counts.len().div_ceil(BUCKET) {
        _ if codes.len() < BUCKETED_MIN_ROWS => scalar::histogram(codes, counts),
        ..=2 => deal_and_count::<2>(codes, counts),
        3 => deal_and_count::<3>(codes, counts),
        _ => deal_and_count::<{ BYTE_CODES / BUCKET }>(codes, counts),
    }
}

/// Deals the codes into `N` buckets by their top two bits, and counts each bucket.
#[inline(never)]
#[target_feature(enable = "avx512vl,avx512vbmi,avx512vbmi2,avx512bitalg,gfni,bmi2,popcnt")]
fn deal_and_count<const N: usize>(codes: &[u8], counts: &mut [u32]) {
    let mut buckets = [const { [MaybeUninit::<u8>::uninit(); DEAL_ROWS + 5 * VECTOR] }; N];
    for codes in codes.chunks(DEAL_ROWS) {
        let mut lens = [0; N];
        let mut deal = |codes: __m512i, present: u64| {
            let top_bits = _mm512_and_si512(codes, _mm512_set1_epi8(!(BUCKET as i8 - 1)));
            for (index, (bucket, len)) in buckets.iter_mut().zip(&mut lens).enumerate() {
                let first_code = _mm512_set1_epi8((index * BUCKET) as i8);
                let members = _mm512_mask_cmpeq_epi8_mask(present, top_bits, first_code);
                let packed = _mm512_mask_compress_epi8(codes, members, codes);
                let added = members.count_ones() as usize;
                // SAFETY: `len` is at most `DEAL_ROWS`, and a bucket has more than a vector beyond that.
                unsafe {
                    let end = bucket.as_mut_ptr().add(*len);
                    // Unaligned stores set the pace, and one of several buckets seldom gets half the codes.
                    if N == 2 || added > VECTOR / 2 {
                        _mm512_storeu_si512(end.cast(), packed);
                    } else {
                        _mm256_storeu_si256(end.cast(), _mm512_castsi512_si256(packed));
                    }
                }
                *len += added;
            }
        };
        let (vectors, rest) = codes.as_chunks();
        for vector in vectors {
            prefetch(vector);
            deal(load(vector), u64::MAX);
        }
        let (rest, present) = load_partial(rest);
        deal(rest, present);

        for ((bucket, len), counts) in buckets.iter().zip(lens).zip(counts.chunks_mut(BUCKET)) {
            // SAFETY: dealing wrote the first `len` bytes.
            let codes = unsafe { bucket[..len].assume_init_ref() };
            count_bucket(codes, counts, _mm512_set1_epi8(u8::MAX as i8));
        }
    }
}

/// Counts codes by their low six bits, after clamping them to `ceiling`.
#[inline(never)]
#[target_feature(enable = "avx512vl,avx512vbmi,avx512bitalg,gfni,bmi2")]
fn count_bucket(codes: &[u8], counts: &mut [u32], ceiling: __m512i) {
    if codes.len() < BLOCK { count_short(codes, counts, ceiling) } else { count_long(codes, counts, ceiling) }
}

/// Counts less than a block.
#[inline]
#[target_feature(enable = "avx512vl,avx512vbmi,avx512bitalg,gfni,bmi2")]
fn count_short(codes: &[u8], counts: &mut [u32], ceiling: __m512i) {
    let (vectors, rest) = codes.as_chunks();
    let (rest, present) = load_partial(rest);
    let rest = _mm512_min_epu8(rest, ceiling);
    for (counts, table) in counts.chunks_mut(GROUP).zip(&ONE_HOT) {
        let mut counter = count_bit_positions(_mm512_maskz_permutexvar_epi8(present, rest, *table));
        for vector in vectors {
            let one_hot = _mm512_permutexvar_epi8(_mm512_min_epu8(load(vector), ceiling), *table);
            counter = _mm512_add_epi8(counter, count_bit_positions(one_hot));
        }
        add_counts(counts, totals(counter));
    }
}

#[inline(never)]
#[target_feature(enable = "avx512vl,avx512vbmi,avx512bitalg,gfni,bmi2")]
fn count_long(codes: &[u8], counts: &mut [u32], ceiling: __m512i) {
    let (blocks, rest) = codes.as_chunks::<BLOCK>();
    let groups = counts.len().div_ceil(GROUP);
    for blocks in blocks.chunks(BLOCKS_PER_COUNTER) {
        let mut counters = [Counter::new(); BUCKET / GROUP];
        for block in blocks {
            let mut vectors = [ceiling; BLOCK / VECTOR];
            for (vector, bytes) in vectors.iter_mut().zip(block.as_chunks().0) {
                *vector = _mm512_min_epu8(load(bytes), ceiling);
            }
            for (counter, table) in counters.iter_mut().zip(&ONE_HOT).take(groups) {
                counter.add(array::from_fn(|index| _mm512_permutexvar_epi8(vectors[index], *table)));
            }
        }
        for (counts, counter) in counts.chunks_mut(GROUP).zip(&counters) {
            add_counts(counts, counter.totals());
        }
    }
    count_short(rest, counts, ceiling);
}

/// For each group, the permute table that maps its codes to one bit each, and other codes to 0.
static ONE_HOT: [__m512i; BUCKET / GROUP] = {
    let mut tables = [[0; BUCKET / GROUP]; BUCKET / GROUP];
    let mut group = 0;
    while group < tables.len() {
        tables[group][group] = DIAGONAL;
        group += 1;
    }
    // SAFETY: any 64 bytes are a vector.
    unsafe { std::mem::transmute::<[[i64; 8]; 8], _>(tables) }
};

/// Counts how often each bit of a vector is set.
#[derive(Clone, Copy)]
struct Counter {
    /// The low four binary digits of each bit's count.
    digits: [__m512i; 4],
    /// A counter of the carries out of the last digit.
    sixteens: __m512i,
}

impl Counter {
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn new() -> Self {
        Self { digits: [_mm512_setzero_si512(); 4], sixteens: _mm512_setzero_si512() }
    }

    #[inline]
    #[target_feature(enable = "avx512bitalg,gfni")]
    fn add(&mut self, ones: [__m512i; 16]) {
        let twos: [_; 8] = carry_save(&mut self.digits[0], &ones);
        let fours: [_; 4] = carry_save(&mut self.digits[1], &twos);
        let eights: [_; 2] = carry_save(&mut self.digits[2], &fours);
        let [sixteens] = carry_save(&mut self.digits[3], &eights);
        self.sixteens = _mm512_add_epi8(self.sixteens, count_bit_positions(sixteens));
    }

    #[inline]
    #[target_feature(enable = "avx512vbmi,avx512bitalg,gfni")]
    fn totals(&self) -> __m512i {
        let mut counter = _mm512_setzero_si512();
        for &digit in self.digits.iter().rev() {
            counter = _mm512_add_epi8(_mm512_add_epi8(counter, counter), count_bit_positions(digit));
        }
        _mm512_add_epi64(totals(counter), _mm512_slli_epi64::<4>(totals(self.sixteens)))
    }
}

/// Adds `2 * N` vectors to `digit` bit by bit, and returns the carries.
#[inline]
#[target_feature(enable = "avx512f")]
fn carry_save<const N: usize>(digit: &mut __m512i, inputs: &[__m512i]) -> [__m512i; N] {
    const PARITY: i32 = 0b1001_0110;
    // The majority of three bits, from two of them and the parity of all. Reading the new digit in place
    // of the old one saves a copy, since the instruction overwrites its first operand.
    const CARRY: i32 = 0b1101_0100;
    let mut carries = [*digit; N];
    for (carry, &[a, b]) in carries.iter_mut().zip(inputs.as_chunks().0) {
        *digit = _mm512_ternarylogic_epi64::<PARITY>(*digit, a, b);
        *carry = _mm512_ternarylogic_epi64::<CARRY>(a, b, *digit);
    }
    carries
}

/// In each run of eight bytes, makes byte `i` the number of them that have bit `i` set.
#[inline]
#[target_feature(enable = "avx512bitalg,gfni")]
fn count_bit_positions(bytes: __m512i) -> __m512i {
    _mm512_popcnt_epi8(_mm512_gf2p8affine_epi64_epi8::<0>(_mm512_set1_epi64(DIAGONAL), bytes))
}

/// Adds up a counter's eight runs, giving a 64-bit total for each bit position.
#[inline]
#[target_feature(enable = "avx512vbmi")]
fn totals(counter: __m512i) -> __m512i {
    let transpose = load(&array::from_fn(|byte| (byte % 8 * 8 + byte / 8) as u8));
    _mm512_sad_epu8(_mm512_permutexvar_epi8(transpose, counter), _mm512_setzero_si512())
}

/// Adds a group's totals to its counts, of which there may be fewer than eight.
///
/// A masked store would be shorter, but the next load near it would have to wait for it to reach the cache.
#[inline]
#[target_feature(enable = "avx512vl")]
fn add_counts(mut counts: &mut [u32], totals: __m512i) {
    let mut totals = _mm512_cvtepi64_epi32(totals);
    if let Some(eight) = counts.first_chunk_mut::<GROUP>() {
        *eight = bytemuck::cast(_mm256_add_epi32(bytemuck::cast(*eight), totals));
        return;
    }
    if counts.len() >= 4 {
        counts = add_first::<4>(counts, totals);
        totals = _mm256_alignr_epi32::<4>(totals, totals);
    }
    if counts.len() >= 2 {
        counts = add_first::<2>(counts, totals);
        totals = _mm256_alignr_epi32::<2>(totals, totals);
    }
    if !counts.is_empty() {
        add_first::<1>(counts, totals);
    }
}

/// Adds the first `N` totals to the first counts, and returns the other counts.
#[inline(always)]
fn add_first<const N: usize>(counts: &mut [u32], totals: __m256i) -> &mut [u32] {
    let totals: [u32; GROUP] = bytemuck::cast(totals);
    let (first, rest) = counts.split_at_mut(N);
    first.iter_mut().zip(totals).for_each(|(count, total)| *count = count.wrapping_add(total));
    rest
}
