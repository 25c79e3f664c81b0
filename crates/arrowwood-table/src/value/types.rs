//! What each Arrow type means to us.

use arrow::datatypes::{DataType, Field, TimeUnit};
use serde::{Deserialize, Serialize};

pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// The nanoseconds in a day.
pub const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;

/// How a column's values relate to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// Levels with no order: text, binary and booleans.
    Categorical,
    /// Numbers, dates, times and durations.
    Ordered,
    /// The levels of an ordered dictionary, in their declared order.
    Ordinal,
}

impl Kind {
    /// The kind of a field, or `None` if its type is not supported.
    pub fn of(field: &Field) -> Option<Self> {
        Some(match Family::of(field.data_type())? {
            Family::Null => Self::Categorical,
            _ if field.dict_is_ordered() == Some(true) => Self::Ordinal,
            Family::Boolean | Family::Bytes => Self::Categorical,
            Family::Number | Family::Instant | Family::Time | Family::Duration => Self::Ordered,
        })
    }
}

/// A set of types whose values can be compared with each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// A column that has no values.
    Null,
    /// True and false.
    Boolean,
    /// Text and binary data.
    Bytes,
    /// Integers, floats and decimals.
    Number,
    /// Dates and timestamps.
    Instant,
    /// Times of day.
    Time,
    /// Lengths of time.
    Duration,
}

impl Family {
    /// The family of a type, if it is supported.
    pub fn of(data_type: &DataType) -> Option<Self> {
        Some(match value_type(data_type) {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Utf8 | DataType::Binary => Self::Bytes,
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Self::Instant,
            DataType::Time32(TimeUnit::Second | TimeUnit::Millisecond)
            | DataType::Time64(TimeUnit::Microsecond | TimeUnit::Nanosecond) => Self::Time,
            DataType::Duration(_) => Self::Duration,
            other if other.is_numeric() => Self::Number,
            _ => return None,
        })
    }
}

/// The type of a column's values, whatever their layout: never a dictionary, and `Utf8` or
/// `Binary` for every kind of string.
pub fn value_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::LargeUtf8 | DataType::Utf8View => &DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => &DataType::Binary,
        other => other,
    }
}

/// Whether values of one type can be compared with values of the other. An instant can't be compared with a
/// date or time that has no zone.
pub fn comparable(a: &DataType, b: &DataType) -> bool {
    let zones_agree = is_zoned(a) == is_zoned(b);
    let (Some(a), Some(b)) = (Family::of(a), Family::of(b)) else { return false };
    a == b && zones_agree || a == Family::Null || b == Family::Null
}

/// Whether a type holds timestamps with a time zone.
pub fn is_zoned(data_type: &DataType) -> bool {
    matches!(value_type(data_type), DataType::Timestamp(_, Some(_)))
}

/// Whether a type holds integers, floats or decimals.
pub fn is_numeric(data_type: &DataType) -> bool {
    Family::of(data_type) == Some(Family::Number)
}

/// The digits after the point of a decimal type, and 0 for any other.
pub fn scale_of(data_type: &DataType) -> i8 {
    match *data_type {
        DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale) => scale,
        _ => 0,
    }
}

/// The nanoseconds in one stored unit of a temporal type, and 1 for any other.
pub(crate) fn tick_of(data_type: &DataType) -> i64 {
    match data_type {
        DataType::Date32 => NANOS_PER_DAY,
        DataType::Date64 => 1_000_000,
        DataType::Timestamp(unit, _)
        | DataType::Time32(unit)
        | DataType::Time64(unit)
        | DataType::Duration(unit) => match unit {
            TimeUnit::Second => NANOS_PER_SECOND,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1_000,
            TimeUnit::Nanosecond => 1,
        },
        _ => 1,
    }
}
