//! Reading short numbers 16 bytes at a time, with no branch on their signs or their lengths.
//!
//! The cell is loaded as one 128-bit integer, its decimal mark is shifted out, and multiplications join the
//! digits in twos, fours and eights. That is nearly twice as quick as fast-float2, which reads every other
//! number.

use crate::DecimalMark;

const fn each_byte(byte: u8) -> u128 {
    u128::from_le_bytes([byte; 16])
}

/// Each is exact as an `f64`.
const POWERS_OF_TEN: [f64; 16] = {
    let (mut powers, mut exponent) = ([0.0; 16], 0);
    while exponent < 16 {
        powers[exponent] = 10_u64.pow(exponent as u32) as f64;
        exponent += 1;
    }
    powers
};

/// A cell of up to 15 bytes that starts as a number does, without its sign.
#[derive(Clone, Copy)]
pub(super) struct Digits {
    /// Its bytes, each digit as its value, and then whatever follows it.
    bytes: u128,
    len: usize,
    is_negative: bool,
}

impl Digits {
    /// Takes the first `len` of some bytes, if there are 16 to load. It refuses a leading zero, as in `007`.
    #[inline(always)]
    pub(super) fn new(text: &[u8], len: usize) -> Option<Self> {
        let word = text.first_chunk::<16>().filter(|_| len < 16)?;
        let is_negative = word[0] == b'-';
        let bytes = (u128::from_le_bytes(*word) ^ each_byte(b'0')) >> (8 * u32::from(is_negative));
        let [first, second] = (bytes as u16).to_le_bytes();
        let len = len.wrapping_sub(is_negative.into());
        ((first < 10) & ((first > 0) | (second > 9)) & (len.wrapping_sub(1) < 15)).then_some(Self {
            bytes,
            len,
            is_negative,
        })
    }

    #[inline(always)]
    pub(super) fn integer(self) -> Option<i64> {
        let size = value(self.bytes, self.len)? as i64;
        Some(if self.is_negative { -size } else { size })
    }

    /// The digits are below 2⁵³, so dividing them rounds once, and rightly.
    #[inline(always)]
    pub(super) fn float(self, mark: DecimalMark) -> Option<f64> {
        let whole = (others(self.bytes).trailing_zeros() as usize / 8).min(self.len);
        let has_mark = whole < self.len;
        if has_mark & ((self.bytes >> (8 * whole)) as u8 != mark.byte() ^ b'0') {
            return None;
        }
        let before = (1 << (8 * whole)) - 1;
        let len = self.len - usize::from(has_mark);
        let size = value(self.bytes & before | (self.bytes >> 8) & !before, len)? as i64 as f64;
        let size = size / POWERS_OF_TEN[(len - whole) % 16];
        Some(f64::from_bits(size.to_bits() | u64::from(self.is_negative) << 63))
    }
}

/// Sets a bit in the first byte that is not a digit, and in none before it.
#[inline(always)]
fn others(bytes: u128) -> u128 {
    (bytes.wrapping_add(each_byte(0x80 - 10)) | bytes) & each_byte(0x80)
}

/// The number in the first `len` bytes, of which there is at least one, if they are all digits.
#[inline(always)]
fn value(bytes: u128, len: usize) -> Option<u64> {
    // Neighbours are joined into twos, then fours, then all eight.
    let eight = |digits: u64| {
        let twos = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
        let fours = twos.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
        fours.wrapping_mul(10_000 << 32 | 1) >> 32
    };
    let padded = bytes << (8 * (16 - len));
    (others(padded) == 0).then(|| eight(padded as u64) * 100_000_000 + eight((padded >> 64) as u64))
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark, Digits};

    #[test]
    fn whatever_is_read_is_what_the_standard_library_reads() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut read = 0;
        for _ in 0..200_000 {
            let odd = ['-', '.', '.', '.', ',', 'e', '/', ':', 'é'];
            let character = |_| if rng.u8(..6) > 0 { rng.digit(10) } else { odd[rng.usize(..odd.len())] };
            let text: String = (0..20).map(character).collect();
            let len = text.floor_char_boundary(rng.usize(..17));
            let Some(digits) = Digits::new(text.as_bytes(), len) else { continue };
            let cell = &text[..len];
            assert_eq!(digits.integer(), cell.parse().ok(), "{cell}");
            assert_eq!(
                digits.float(DecimalMark::Point),
                cell.parse().ok().filter(|_| !cell.contains('e')),
                "{cell}"
            );
            read += usize::from(digits.float(DecimalMark::Point).is_some());
        }
        assert!(read > 50_000);
    }
}
