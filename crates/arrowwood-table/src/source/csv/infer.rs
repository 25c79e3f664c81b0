//! Finding the type of a column of text.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, TimeUnit};

use crate::types::Family;
use crate::{Value, value_type};

/// Words among this many times as many numbers are taken for mistakes rather than for levels.
const NUMBERS_PER_STRAY: u64 = 100;

pub(super) fn is_missing(cell: &str) -> bool {
    matches!(cell.trim(), "" | "NA")
}

/// What a column's cells have looked like.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    known: u64,
    booleans: u64,
    numbers: u64,
    instants: u64,
    /// Digits with a leading zero, such as `007`, which a number would lose.
    has_padding: bool,
    has_fractions: bool,
    has_huge_integers: bool,
    has_times: bool,
    has_nanoseconds: bool,
}

impl Evidence {
    pub(super) fn add(&mut self, cell: &str) {
        if is_missing(cell) {
            return;
        }
        let cell = cell.trim();
        let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(cell);
        let whole = !unsigned.is_empty() && unsigned.bytes().all(|byte| byte.is_ascii_digit());
        if whole && unsigned.len() <= DECIMAL128_MAX_PRECISION.into() {
            self.numbers += 1;
            self.has_padding |= unsigned.len() > 1 && unsigned.starts_with('0');
            self.has_huge_integers |= cell.parse::<i64>().is_err();
        } else if cell.parse::<f64>().is_ok() {
            self.numbers += 1;
            self.has_fractions = true;
        } else if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") {
            self.booleans += 1;
        } else if cell.as_bytes().get(4) == Some(&b'-') {
            self.add_instant(cell);
        }
        self.known += 1;
    }

    fn add_instant(&mut self, cell: &str) {
        let fits = |unit| Value::parse(cell, &DataType::Timestamp(unit, None)).is_some();
        let coarse = fits(TimeUnit::Microsecond);
        if coarse || fits(TimeUnit::Nanosecond) {
            self.instants += 1;
            self.has_times |= cell.len() > "2024-01-31".len();
            self.has_nanoseconds |= !coarse;
        }
    }

    /// Whether the column is numbers but for a few words.
    pub(super) fn has_strays(&self) -> bool {
        let words = self.known - self.numbers;
        words > 0 && self.numbers / words >= NUMBERS_PER_STRAY && !self.has_padding
    }

    pub(super) fn best_type(&self) -> DataType {
        match self.known {
            0 => DataType::Null,
            all if all == self.booleans => DataType::Boolean,
            all if all == self.instants => self.instant_type(),
            all if (all == self.numbers && !self.has_padding) || self.has_strays() => self.number_type(),
            _ => DataType::Utf8,
        }
    }

    /// The type of `wanted`'s family that best holds the cells, if it has one.
    pub(super) fn type_like(&self, wanted: &DataType) -> Option<DataType> {
        Some(match (Family::of(wanted)?, value_type(wanted)) {
            (Family::Null, _) => return None,
            // The shortest text of an `f32` is that number only when read as one.
            (_, DataType::Float16 | DataType::Float32) => value_type(wanted).clone(),
            (Family::Number, _) => self.number_type(),
            (_, DataType::Timestamp(_, zone)) => DataType::Timestamp(self.time_unit(), zone.clone()),
            (Family::Instant, _) => self.instant_type(),
            (Family::Time, _) => DataType::Time64(TimeUnit::Nanosecond),
            (_, same) => same.clone(),
        })
    }

    fn number_type(&self) -> DataType {
        match (self.has_fractions, self.has_huge_integers) {
            (true, _) => DataType::Float64,
            (false, true) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0),
            (false, false) => DataType::Int64,
        }
    }

    fn instant_type(&self) -> DataType {
        if self.has_times { DataType::Timestamp(self.time_unit(), None) } else { DataType::Date32 }
    }

    fn time_unit(&self) -> TimeUnit {
        if self.has_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
    }
}
