//! The ways in which dates and times are written.

use arrow::datatypes::DataType;
use arrowwood_table::{NANOS_PER_DAY, parse_instant, parse_time};
use chrono::{Month, NaiveDate, Weekday};

use super::number::is_digits;
use crate::DateOrder;

/// As in POSIX, 69 is 1969 and 68 is 2068.
const FIRST_SHORT_YEAR: u32 = 1969;

impl DateOrder {
    pub(super) const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
}

/// The nanoseconds since 1970 of a date, with or without a time. With no offset, it is in the type's zone.
pub(super) fn instant(text: &str, order: DateOrder, data_type: &DataType) -> Option<i128> {
    if !(6..64).contains(&text.len()) || !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    if is_iso(text)
        && let Some(nanos) = parse_instant(text, data_type)
    {
        return Some(nanos);
    }
    let (date, time) = split_time(text)?;
    let [year, month, day] = year_month_day(date, order)?;
    let time = time.map_or(Some(String::new()), |time| Some(format!("T{}", iso_time(time)?)))?;
    parse_instant(&format!("{year:04}-{month:02}-{day:02}{time}"), data_type)
}

/// Whether the text starts with a year of four digits, or of more and a sign. Its order is then plain.
pub(super) fn is_iso(text: &str) -> bool {
    let year = text.strip_prefix(['+', '-']).unwrap_or(text).split('-').next();
    year.is_some_and(|year| year.len() >= 4 && year.len() < text.len() && is_digits(year))
}

/// Whether a date's parts have points between them, which only those who put the day first do.
pub(super) fn is_dotted(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.')
}

/// The nanoseconds since midnight of a time of day.
pub(super) fn time_of_day(text: &str) -> Option<i128> {
    parse_time(&iso_time(text)?).filter(|nanos| (0..NANOS_PER_DAY.into()).contains(nanos))
}

/// The microseconds since 1970 of the commonest spelling: `2024-01-31 09:30:00`, and up to six places.
#[inline]
pub(super) fn plain_timestamp(cell: &[u8]) -> Option<i64> {
    let (head, fraction) = cell.split_first_chunk::<19>()?;
    let number = |digits: &[u8]| {
        digits
            .iter()
            .try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| 10 * sum + u32::from(byte - b'0')))
    };
    let micros = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=6).contains(&digits.len()) => {
            number(digits)? * 10_u32.pow(6 - digits.len() as u32)
        }
        _ => return None,
    };
    let [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', _, _, b':', _, _] = head else {
        return None;
    };
    let pair = |at: usize| number(&head[at..at + 2]);
    let date = NaiveDate::from_ymd_opt(number(&head[..4])? as i32, pair(5)?, pair(8)?)?;
    Some(date.and_hms_micro_opt(pair(11)?, pair(14)?, pair(17)?, micros)?.and_utc().timestamp_micros())
}

fn split_time(text: &str) -> Option<(&str, Option<&str>)> {
    let Some(colon) = text.find(':') else { return Some((text, None)) };
    let gap = text[..colon].rfind([' ', 'T'])?;
    Some((&text[..gap], Some(&text[gap + 1..])))
}

fn year_month_day(date: &str, order: DateOrder) -> Option<[u32; 3]> {
    let parts = date.split([' ', '-', '/', '.', ',']).filter(|part| !part.is_empty());
    let mut parts = parts.skip_while(|part| part.parse::<Weekday>().is_ok());
    let (a, b, c, None) = (parts.next()?, parts.next()?, parts.next()?, parts.next()) else { return None };
    let named = |part: &str| part.parse::<Month>().ok().map(|month| month.number_from_month());
    let small = |part: &str| (part.len() <= 2 && is_digits(part)).then(|| part.parse().ok()).flatten();
    let ordinal = |part: &str| {
        small(["st", "nd", "rd", "th"].iter().find_map(|end| part.strip_suffix(end)).unwrap_or(part))
    };
    let year = |part: &str| match part.len() {
        4 if is_digits(part) => part.parse().ok(),
        2 => small(part).map(|short| FIRST_SHORT_YEAR + (short + 100 - FIRST_SHORT_YEAR % 100) % 100),
        _ => None,
    };
    match (named(a), named(b)) {
        (Some(month), _) => return Some([year(c)?, month, ordinal(b)?]),
        (_, Some(month)) if a.len() == 4 && is_digits(a) => return Some([year(a)?, month, ordinal(c)?]),
        (_, Some(month)) => return Some([year(c)?, month, ordinal(a)?]),
        _ => {}
    }
    let is_joined_by = |separator| date.matches(separator).count() >= 2;
    // 1.2.10 is a version.
    let is_dotted_date =
        is_joined_by('.') && (a.len() == 4 || c.len() == 4 || date.len() == "31.01.24".len());
    if !(is_joined_by('/') || is_joined_by('-') || is_dotted_date) {
        return None;
    }
    match if a.len() == 4 { DateOrder::Ymd } else { order } {
        DateOrder::Dmy => Some([year(c)?, small(b)?, small(a)?]),
        DateOrder::Mdy => Some([year(c)?, small(a)?, small(b)?]),
        DateOrder::Ymd => Some([year(a)?, small(b)?, small(c)?]),
    }
}

/// A time such as `9:30 pm` as `21:30:00`. Any offset stays after it.
fn iso_time(time: &str) -> Option<String> {
    let (hours, rest) = time.split_once(':').filter(|(hours, _)| hours.len() <= 2 && is_digits(hours))?;
    let (clock, suffix) =
        rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(rest.len()));
    let (hours, suffix) = match (hours.parse::<u32>().ok()?, suffix.trim()) {
        (hours @ 1..=12, "AM" | "am") => (hours % 12, ""),
        (hours @ 1..=12, "PM" | "pm") => (hours % 12 + 12, ""),
        other => other,
    };
    let seconds = if clock.len() == 2 { ":00" } else { "" };
    (clock.len() == 2 || clock.find(':') == Some(2)).then(|| format!("{hours:02}:{clock}{seconds}{suffix}"))
}
