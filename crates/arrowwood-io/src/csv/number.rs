//! The ways in which numbers are written.

use std::borrow::Cow;

use super::formula;
use crate::DecimalMark;

/// Separators of thousands that go with either decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS: char = '\u{2212}';

impl DecimalMark {
    pub(super) const ALL: [Self; 2] = [Self::Point, Self::Comma];

    pub(super) fn byte(self) -> u8 {
        b".,"[self as usize]
    }

    pub(super) fn other(self) -> Self {
        Self::ALL[1 - self as usize]
    }
}

/// A number as Rust would write it, if the text is one under this decimal mark.
pub(super) fn plain(text: &str, mark: DecimalMark) -> Option<Cow<'_, str>> {
    if fast_float2::parse::<f64, _>(text).is_ok() && (mark == DecimalMark::Point || !text.contains('.')) {
        return Some(text.into());
    }
    let unsigned = text.strip_prefix(['+', '-', MINUS]).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.' || first == ',') {
        return None;
    }
    let (whole, fraction) =
        unsigned.split_at(unsigned.find(char::from(mark.byte())).unwrap_or(unsigned.len()));
    let mut number = String::from(if text.starts_with(['-', MINUS]) { "-" } else { "" });
    match whole.chars().find(|&c| c == char::from(mark.other().byte()) || SPACERS.contains(&c)) {
        Some(separator) if is_grouped(whole, separator) => number.extend(whole.split(separator)),
        Some(_) => return None,
        None => number.push_str(whole),
    }
    number.extend(fraction.get(1..).into_iter().flat_map(|digits| [".", digits]));
    fast_float2::parse::<f64, _>(&number).is_ok().then(|| number.into())
}

/// Whether the text is a number under either decimal mark.
pub(super) fn is_number(text: &str) -> bool {
    DecimalMark::ALL.iter().any(|&mark| plain(text, mark).is_some())
}

/// Whether digits are in threes, as in 1,234,567; or in India's twos and a three, as in 12,34,567.
fn is_grouped(whole: &str, separator: char) -> bool {
    let groups: Vec<_> = whole.split(separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return false };
    let are =
        |digits| (1..=digits).contains(&first.len()) && middle.iter().all(|group| group.len() == digits);
    groups.iter().all(|group| is_digits(group))
        && !first.starts_with('0')
        && last.len() == 3
        && (are(3) || are(2) && separator == ',')
}

pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a character is a currency or a percent sign. The range is Unicode's block of currency symbols.
fn is_sign(c: char) -> bool {
    matches!(
        c,
        '$' | '%' | '¢' | '£' | '¥' | '฿' | '\u{20a0}'..='\u{20cf}' | '＄' | '％' | '￡' | '￥' | '￦'
    )
}

/// Any currency or percent sign that stands before or after a cell's digits, and the cell as it would be without.
pub(super) fn split_unit(text: &str) -> (Option<&str>, Cow<'_, str>) {
    let split = || {
        // Most words are told by their first letters.
        let mut characters = text.char_indices().take_while(|(_, c)| !c.is_ascii_lowercase());
        let (at, sign) = characters.find(|&(_, c)| is_sign(c))?;
        // Dollars are told apart by letters, as in US$ and R$.
        let start = text[..at].trim_end_matches(|c: char| sign == '$' && c.is_ascii_uppercase()).len();
        let end = at + sign.len_utf8();
        let sides = [formula::restore(text).strip_suffix(&text[start..])?, &text[end..]];
        let rest = sides.map(str::trim).concat();
        let bare = match sides.map(|side| side.contains(|c: char| c.is_ascii_digit())) {
            // Accounts show nought as a dash, and a negative in brackets.
            [false, false] if rest == "-" && sign != '%' => "0".to_owned(),
            [before, after] if before == after || at - start > 3 => return None,
            _ => match rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
                Some(size) => format!("-{}", size.trim()),
                None => rest,
            },
        };
        Some((Some(&text[start..end]), bare.into()))
    };
    split().unwrap_or((None, text.into()))
}

/// Whether the text is a number but for signs and brackets that leave its value in doubt, as in `(12)` or `$5+`.
pub(super) fn is_decorated(text: &str) -> bool {
    let is_decoration = |c: char| is_sign(c) || "()+-".contains(c) || c == MINUS || c.is_whitespace();
    let bare = text.trim_matches(is_decoration);
    let has_decoration = text.contains(|c| is_sign(c) || c == '(') || text.ends_with('-');
    has_decoration && is_number(bare)
}

/// Whether a number starts with a zero that it would lose, as `007` does.
#[inline]
pub(super) fn is_padded(cell: &[u8]) -> bool {
    matches!(cell, [b'0', b'0'..=b'9', ..] | [b'+' | b'-', b'0', b'0'..=b'9', ..])
}

/// Whether the text is a whole number, spelled as programs print one.
pub(super) fn is_plain_integer(text: &str) -> bool {
    is_digits(text.strip_prefix('-').unwrap_or(text)) && !is_padded(text.as_bytes())
}

/// Reads plain digits.
#[inline]
pub(super) fn integer(cell: &[u8]) -> Option<i64> {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    if !(1..=19).contains(&digits.len()) || is_padded(digits) {
        return None;
    }
    let push = |size: u64, byte: &u8| byte.is_ascii_digit().then(|| 10 * size + u64::from(byte - b'0'));
    let size = i64::try_from(digits.iter().try_fold(0, push)?).ok()?;
    Some(if digits.len() < cell.len() { -size } else { size })
}

/// Reads a number that has no separators of thousands.
#[inline]
pub(super) fn float<F: fast_float2::FastFloat>(cell: &[u8], mark: DecimalMark) -> Option<F> {
    if is_padded(cell) {
        return None;
    } else if mark == DecimalMark::Point {
        return fast_float2::parse(cell).ok();
    }
    let mut buffer = [0; 32];
    let swapped = buffer.get_mut(..cell.len())?;
    for (swapped, &byte) in swapped.iter_mut().zip(cell) {
        *swapped = if matches!(byte, b',' | b'.') { byte ^ b',' ^ b'.' } else { byte };
    }
    fast_float2::parse(swapped).ok()
}

/// Whether a [`float`] would also be a number if its mark separated thousands, as 1.234 would.
pub(super) fn may_be_grouped(cell: &[u8], mark: DecimalMark) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    let position = digits.iter().position(|&byte| byte == mark.byte());
    position.is_none_or(|at| (1..=3).contains(&at) && digits.len() == at + 4 && digits[0] != b'0')
}
