//! Arrow's extension types, whose stored values are not what they mean.
//!
//! Parquet's logical types that Arrow has no type for are marked as extensions too, and so take the same path.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Decimal256Array, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Date32Type, Field, Int64Type, i256};
use arrow::error::ArrowError;
use arrowwood_table::value_type;
use chrono::NaiveDate;

const NAME_KEY: &str = "ARROW:extension:name";
pub(crate) const UUID: &str = "arrow.uuid";
pub(crate) const ENUM: &str = "parquet.enum";
/// The digits of the greatest unsigned 128-bit integer.
const U128_DIGITS: u8 = 39;

/// How stored values become what they mean.
#[derive(Clone, Copy)]
pub(crate) enum Decoder {
    Bool8,
    Enum,
    Uuid,
    /// DuckDB's 128-bit integers, which are little-endian.
    HugeInt,
    UnsignedHugeInt,
    /// pandas' periods of a day, counted from 1970.
    Days,
    /// Its periods of so many months, which become their first days.
    Months(i64),
}

/// The field, as one of an extension type.
pub(crate) fn marked(field: &Field, name: &str) -> Field {
    let mut metadata = field.metadata().clone();
    metadata.insert(NAME_KEY.to_owned(), name.to_owned());
    field.clone().with_metadata(metadata)
}

/// Whether a field means what it stores. An interval of pandas' is a struct of its two ends.
pub(crate) fn is_plain(field: &Field) -> bool {
    matches!(field.extension_type_name(), None | Some("arrow.json" | "pandas.interval"))
}

/// The field that an extension type is read as, and its decoder. One with none gets a type that is not supported.
pub(crate) fn meaning(field: &Field) -> (Field, Option<Decoder>) {
    let decoder = Decoder::of(field);
    let stored = Field::new(field.extension_type_name().unwrap_or_default(), field.data_type().clone(), true);
    let data_type = decoder.map_or_else(|| DataType::Struct(vec![stored].into()), Decoder::data_type);
    (Field::new(field.name(), data_type, true), decoder)
}

impl Decoder {
    fn of(field: &Field) -> Option<Self> {
        let parameter = |key: &str| {
            let parameters: serde_json::Value =
                serde_json::from_str(field.extension_type_metadata()?).ok()?;
            Some(parameters.get(key)?.as_str()?.to_owned())
        };
        Some(match (field.extension_type_name()?, field.data_type()) {
            ("arrow.bool8", DataType::Int8) => Self::Bool8,
            (ENUM, stored) if matches!(value_type(stored), DataType::Binary | DataType::Utf8) => Self::Enum,
            (UUID, DataType::FixedSizeBinary(16)) => Self::Uuid,
            ("arrow.opaque", DataType::FixedSizeBinary(16)) if parameter("vendor_name")? == "DuckDB" => {
                match parameter("type_name")?.as_str() {
                    "hugeint" => Self::HugeInt,
                    "uhugeint" => Self::UnsignedHugeInt,
                    _ => return None,
                }
            }
            ("pandas.period", DataType::Int64) => match parameter("freq")?.as_str() {
                "D" => Self::Days,
                "M" => Self::Months(1),
                "Q-DEC" => Self::Months(3),
                "Y-DEC" | "A-DEC" => Self::Months(12),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn data_type(self) -> DataType {
        match self {
            Self::Bool8 => DataType::Boolean,
            Self::Enum | Self::Uuid => DataType::Utf8,
            // As in DuckDB's own default export.
            Self::HugeInt => DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0),
            Self::UnsignedHugeInt => DataType::Decimal256(U128_DIGITS, 0),
            Self::Days | Self::Months(_) => DataType::Date32,
        }
    }

    pub(crate) fn decode(self, stored: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let unlike = || ArrowError::SchemaError("a column is not as its schema says".to_owned());
        let words = || {
            let words = stored.as_fixed_size_binary_opt().ok_or_else(unlike)?.iter();
            Ok::<_, ArrowError>(words.map(|word| <[u8; 16]>::try_from(word?).ok()))
        };
        let dates = |days: &dyn Fn(i64) -> Option<i32>| {
            let too_far = || ArrowError::CastError("a period is beyond the calendar".to_owned());
            let periods = stored.as_primitive_opt::<Int64Type>().ok_or_else(unlike)?;
            periods.try_unary::<_, Date32Type, _>(|period| days(period).ok_or_else(too_far))
        };
        Ok(match self {
            Self::Bool8 | Self::Enum => {
                let strictly = CastOptions { safe: false, ..CastOptions::default() };
                cast_with_options(stored, &self.data_type(), &strictly)?
            }
            Self::Uuid => Arc::new(words()?.map(|word| word.map(uuid)).collect::<StringArray>()),
            Self::HugeInt => {
                let numbers: Decimal128Array = words()?.map(|word| word.map(i128::from_le_bytes)).collect();
                Arc::new(numbers.with_data_type(self.data_type()))
            }
            Self::UnsignedHugeInt => {
                let widen = |word| i256::from_parts(u128::from_le_bytes(word), 0);
                let numbers: Decimal256Array = words()?.map(|word| word.map(widen)).collect();
                Arc::new(numbers.with_data_type(self.data_type()))
            }
            Self::Days => Arc::new(dates(&|day| day.try_into().ok())?),
            Self::Months(length) => Arc::new(dates(&|period| first_day(period.checked_mul(length)?))?),
        })
    }
}

fn uuid(bytes: [u8; 16]) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// The day on which a month starts, both counted from 1970.
fn first_day(month: i64) -> Option<i32> {
    let year = (1970 + month.div_euclid(12)).try_into().ok()?;
    NaiveDate::from_ymd_opt(year, month.rem_euclid(12) as u32 + 1, 1).map(Date32Type::from_naive_date)
}
