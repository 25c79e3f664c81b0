//! Lists of levels at about a byte each. They are most of a file whose columns have many levels.

use serde::{Deserialize, Serialize};

use super::model::{Flaw, require};

const LETTERS: u32 = 26;

/// Ascending level indices, each written as the number of levels skipped before it: a letter, from `a`
/// for 0 to `z` for 25, after any number of 26s in decimal. So `aab1c` is 0, 1, 3, 32.
#[derive(Serialize, Deserialize)]
pub(super) struct Gaps(String);

impl Gaps {
    pub(super) fn new(levels: &[u32]) -> Self {
        let mut text = Vec::with_capacity(levels.len() + levels.len() / 8);
        let mut next = 0;
        for &level in levels {
            let mut gap = level - next;
            if gap >= LETTERS {
                push_decimal(gap / LETTERS, &mut text);
                gap %= LETTERS;
            }
            text.push(b'a' + gap as u8);
            next = level + 1;
        }
        Self(String::from_utf8(text).expect("letters and digits are ASCII"))
    }

    /// The indices, which must be below `count`.
    pub(super) fn into_levels(self, count: usize) -> Result<Vec<u32>, Flaw> {
        const MALFORMED: Flaw = "a list of levels is malformed";
        require(!self.0.ends_with(|last: char| last.is_ascii_digit()), MALFORMED)?;
        let mut levels = Vec::with_capacity(self.0.len());
        let (mut next, mut rounds) = (0_u64, 0_u32);
        for byte in self.0.bytes() {
            if byte.is_ascii_digit() {
                rounds = rounds.saturating_mul(10).saturating_add((byte - b'0').into());
                continue;
            }
            require(byte.is_ascii_lowercase(), MALFORMED)?;
            let level = next + u64::from(rounds) * u64::from(LETTERS) + u64::from(byte - b'a');
            require(level < count as u64, "a split's level is absent")?;
            levels.push(level as u32);
            (next, rounds) = (level + 1, 0);
        }
        Ok(levels)
    }
}

fn push_decimal(number: u32, text: &mut Vec<u8>) {
    text.extend((0..=number.ilog10()).rev().map(|place| b'0' + (number / 10_u32.pow(place) % 10) as u8));
}

#[cfg(test)]
mod tests {
    use super::Gaps;

    #[test]
    fn gaps_are_written_as_documented_and_read_back() {
        assert_eq!(Gaps::new(&[0, 1, 3, 32]).0, "aab1c");
        let levels = [25, 52, 313, 1_000_000, u32::MAX - 1];
        assert_eq!(Gaps::new(&levels).into_levels(u32::MAX as usize).unwrap(), levels);
    }

    #[test]
    fn bad_text_is_refused() {
        for text in ["a1", "A", "é", "1a", "99999999999999999999999a"] {
            assert!(Gaps(text.to_owned()).into_levels(26).is_err(), "{text}");
        }
    }
}
