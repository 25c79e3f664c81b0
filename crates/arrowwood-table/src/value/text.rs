//! Values as text, and back.

use arrow::datatypes::{DataType, i256};
use half::f16;

use super::key::Storage;
use super::temporal;
use super::types::{Family, scale_of};
use crate::{Value, value_type};

impl Value {
    /// The shortest text that [`Self::parse`] reads back as this value of the type.
    ///
    /// Temporal values are in ISO 8601, and in UTC if they have a zone. Binary is hexadecimal.
    pub fn display(&self, data_type: &DataType) -> String {
        let data_type = value_type(data_type);
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Text(text) => text.clone(),
            Self::Bytes(bytes) => {
                bytes.iter().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
            }
            &Self::Float(number) => display_float(number, data_type),
            &Self::Exact { units, scale } => match (Family::of(data_type), units.to_i128(), scale) {
                (Some(Family::Instant), Some(nanos), 0) => temporal::display_instant(nanos, data_type),
                (Some(Family::Time), Some(nanos), 0) => temporal::display_time(nanos),
                (Some(Family::Duration), Some(nanos), 0) => temporal::display_duration(nanos),
                _ => display_decimal(units, scale),
            },
        }
    }

    /// Reads a value of the type, or gives `None` if the text is not one.
    pub fn parse(text: &str, data_type: &DataType) -> Option<Self> {
        let data_type = value_type(data_type);
        let scale = scale_of(data_type);
        let value = match Family::of(data_type)? {
            Family::Null => return None,
            Family::Boolean => Self::Bool(text.parse().ok()?),
            Family::Bytes if *data_type == DataType::Utf8 => Self::Text(text.to_owned()),
            Family::Bytes => Self::Bytes(parse_hex(text)?),
            Family::Number if data_type.is_floating() => Self::Float(parse_float(text, data_type)? + 0.0),
            Family::Number => Self::Exact { units: parse_decimal(text, scale)?, scale },
            Family::Instant => Self::integer(temporal::parse_instant(text, data_type)?),
            Family::Time => Self::integer(temporal::parse_time(text)?),
            Family::Duration => Self::integer(temporal::parse_duration(text)?),
        };
        let fits = match (Storage::of(data_type), data_type) {
            (Some(storage), _) => storage.key_of(&value, data_type).is_some(),
            (_, DataType::Decimal128(..)) => value.to_stored(data_type)?.to_i128().is_some(),
            _ => true,
        };
        fits.then_some(value)
    }
}

fn display_float(number: f64, data_type: &DataType) -> String {
    let reads_back = |text: &String| parse_float(text, data_type) == Some(number);
    // `Debug` gives the fewest digits, with an exponent for very large and very small numbers.
    let narrow = match data_type {
        DataType::Float32 if f64::from(number as f32) == number => Some(format!("{:?}", number as f32)),
        DataType::Float16 => (0..5)
            .filter_map(|digits| format!("{number:.digits$e}").parse::<f64>().ok())
            .map(|rounded| format!("{rounded:?}"))
            .find(reads_back),
        _ => None,
    };
    let mut text = narrow.unwrap_or_else(|| format!("{number:?}"));
    text.truncate(text.trim_end_matches(".0").len());
    text
}

fn parse_float(text: &str, data_type: &DataType) -> Option<f64> {
    Some(match data_type {
        DataType::Float16 => f16::from_f64(text.parse().ok()?).into(),
        DataType::Float32 => text.parse::<f32>().ok()?.into(),
        _ => text.parse().ok()?,
    })
}

pub(super) fn display_decimal(units: i256, scale: i8) -> String {
    let text = units.to_string();
    let places = usize::from(scale.unsigned_abs());
    if units == i256::ZERO {
        return text;
    } else if scale <= 0 {
        return text + &"0".repeat(places);
    }
    let (sign, digits) = text.split_at(units.is_negative().into());
    let digits = format!("{digits:0>width$}", width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    format!("{sign}{whole}.{fraction}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The units at `scale` of a number in plain notation, unless it has finer digits.
pub(super) fn parse_decimal(text: &str, scale: i8) -> Option<i256> {
    let (sign, unsigned) = text.split_at(text.starts_with(['-', '+']).into());
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len().saturating_add_signed(scale.into());
    let (units, finer) = digits.split_at(kept.min(digits.len()));
    let zeros = "0".repeat(kept - units.len());
    finer.bytes().all(|digit| digit == b'0').then(|| i256::from_string(&format!("{sign}0{units}{zeros}")))?
}

fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let (pairs, []) = text.strip_prefix("0x")?.as_bytes().as_chunks() else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    pairs.iter().map(|&[high, low]| Some((digit(high)? * 16 + digit(low)?) as u8)).collect()
}
