//! ISO 8601 text for nanosecond counts of any size.
//!
//! Arrow's types reach far beyond chrono's calendar. The Gregorian calendar repeats every 400
//! years, so a distant date is moved near by whole cycles, and its year moved back.

use arrow::array::timezone::Tz;
use arrow::compute::kernels::cast_utils::string_to_datetime;
use arrow::datatypes::{DataType, i256};
use chrono::{DateTime, Datelike, TimeDelta};

use super::text::{display_decimal, parse_decimal};
use super::types::{NANOS_PER_DAY, NANOS_PER_SECOND};

const SECOND: i128 = NANOS_PER_SECOND as i128;
const MINUTE: i128 = 60 * SECOND;
const DAY: i128 = NANOS_PER_DAY as i128;
const CYCLE_YEARS: i128 = 400;
const CYCLE_DAYS: i128 = 146_097;

pub(super) fn display_instant(nanos: i128, data_type: &DataType) -> String {
    let (days, time) = (nanos.div_euclid(DAY), nanos.rem_euclid(DAY));
    let near = DateTime::UNIX_EPOCH + TimeDelta::days(days.rem_euclid(CYCLE_DAYS) as i64);
    let year = match i128::from(near.year()) + days.div_euclid(CYCLE_DAYS) * CYCLE_YEARS {
        year @ 0..=9999 => format!("{year:04}"),
        year => format!("{year:+05}"),
    };
    let date = format!("{year}-{:02}-{:02}", near.month(), near.day());
    match data_type {
        DataType::Date32 | DataType::Date64 if time == 0 => date,
        DataType::Timestamp(_, Some(_)) => format!("{date}T{}Z", display_time(time)),
        _ => format!("{date}T{}", display_time(time)),
    }
}

/// Text that gives no offset is in the type's zone.
pub fn parse_instant(text: &str, data_type: &DataType) -> Option<i128> {
    let zone: Tz = match data_type {
        DataType::Timestamp(_, Some(zone)) if !text.ends_with('Z') => zone.parse().ok()?,
        _ => "+00:00".parse().ok()?,
    };
    let (cycles, near) = if text.starts_with(['+', '-']) {
        let (year, rest) = text.split_at(1 + text[1..].find('-')?);
        let year = i128::from(year.parse::<i64>().ok()?);
        let near = format!("{:04}{rest}", year.rem_euclid(CYCLE_YEARS));
        (year.div_euclid(CYCLE_YEARS), string_to_datetime(&zone, &near).ok()?)
    } else {
        (0, string_to_datetime(&zone, text).ok()?)
    };
    let nanos = i128::from(near.timestamp()) * SECOND + i128::from(near.timestamp_subsec_nanos());
    Some(nanos + cycles * CYCLE_DAYS * DAY)
}

/// Whether a timestamp ends with a zone or an offset from UTC.
pub fn has_offset(text: &str) -> bool {
    text.split_once(':').is_some_and(|(_, time)| time.contains(['+', '-', 'Z']) || time.ends_with("UTC"))
}

pub(super) fn display_time(nanos: i128) -> String {
    let (minutes, rest) = ((nanos / MINUTE).abs(), (nanos % MINUTE).abs());
    let sign = if nanos < 0 { "-" } else { "" };
    let padding = if rest < 10 * SECOND { "0" } else { "" };
    format!("{sign}{:02}:{:02}:{padding}{}", minutes / 60, minutes % 60, display_seconds(rest))
}

/// The nanoseconds since midnight of a time such as `09:30:00`.
pub fn parse_time(text: &str) -> Option<i128> {
    let (sign, text) = split_sign(text);
    let mut parts = text.splitn(3, ':');
    let hours: u32 = parts.next()?.parse().ok()?;
    let minutes: u8 = parts.next()?.parse().ok().filter(|&minutes| minutes < 60)?;
    let rest = parts.next().map_or(Some(0), parse_seconds).filter(|rest| (0..MINUTE).contains(rest))?;
    Some(sign * ((i128::from(hours) * 60 + i128::from(minutes)) * MINUTE + rest))
}

pub(super) fn display_duration(nanos: i128) -> String {
    let sign = if nanos < 0 { "-" } else { "" };
    format!("{sign}PT{}S", display_seconds(nanos).trim_start_matches('-'))
}

/// The nanoseconds in a duration such as `PT90S`.
pub fn parse_duration(text: &str) -> Option<i128> {
    let (sign, text) = split_sign(text);
    parse_seconds(text.strip_prefix("PT")?.strip_suffix('S')?)?.checked_mul(sign)
}

fn display_seconds(nanos: i128) -> String {
    display_decimal(i256::from_i128(nanos), 9)
}

fn parse_seconds(text: &str) -> Option<i128> {
    parse_decimal(text, 9)?.to_i128()
}

fn split_sign(text: &str) -> (i128, &str) {
    text.strip_prefix('-').map_or((1, text), |rest| (-1, rest))
}
