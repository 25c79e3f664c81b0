//! Values in SQL, with nothing lost.

use arrow::datatypes::{DataType, i256};
use arrowwood_table::Value;

use super::Dialect;

/// The most digits of a decimal in DuckDB and Spark.
const DECIMAL_DIGITS: u8 = 38;
/// Doubles tell apart all decimals whose digits, without the point, are less than this.
const DOUBLE_UNITS: u128 = 10_u128.pow(15);

/// Why a database can't hold a value.
type Cause = &'static str;

impl Dialect {
    pub(super) fn literal(self, value: &Value, data_type: &DataType) -> Result<String, Cause> {
        match value {
            // In SQLite, TRUE can be the name of a column.
            &Value::Bool(flag) if self == Self::Sqlite => Ok(u8::from(flag).to_string()),
            &Value::Bool(flag) => Ok(if flag { "TRUE" } else { "FALSE" }.to_owned()),
            Value::Text(text) => self.text(text),
            Value::Bytes(bytes) => Ok(self.bytes(bytes)),
            &Value::Float(number) => Ok(self.double(number)),
            &Value::Exact { units, .. } if data_type.is_temporal() => {
                self.temporal(units, &value.display(data_type), data_type)
            }
            &Value::Exact { units, scale } => self.exact(value, units, scale, data_type),
        }
    }

    /// A literal of the double type, so that a narrower column is widened rather than the literal rounded.
    pub(super) fn double(self, number: f64) -> String {
        let special = match number {
            f64::INFINITY => "Infinity",
            f64::NEG_INFINITY => "-Infinity",
            _ => "NaN",
        };
        let digits = format!("{number:?}");
        match (self, number.is_finite()) {
            (Self::DuckDb, true) if digits.contains('e') => digits,
            (Self::DuckDb, true) => digits + "e0",
            (Self::Postgres, true) => digits + "::float8",
            (Self::Spark, true) => digits + "D",
            (Self::Sqlite, true) => sqlite_double(number),
            (Self::DuckDb | Self::Spark, false) => format!("CAST('{special}' AS DOUBLE)"),
            (Self::Postgres, false) => format!("'{special}'::float8"),
            (Self::Sqlite, false) => special.replace("Infinity", "9e999"),
        }
    }

    /// An integer or a decimal.
    fn exact(self, value: &Value, units: i256, scale: i8, data_type: &DataType) -> Result<String, Cause> {
        let units = units.to_i128();
        match (self, data_type) {
            (Self::DuckDb | Self::Spark, &DataType::Decimal256(digits, _)) if digits > DECIMAL_DIGITS => {
                Err("its decimals have at most 38 digits")
            }
            (Self::Sqlite, _) if scale != 0 => (value.to_f64().map(sqlite_double))
                .filter(|_| units.is_some_and(|units| units.unsigned_abs() < DOUBLE_UNITS))
                .ok_or("it keeps only 15 digits of a decimal"),
            // A threshold at the greatest integer has values above it that SQLite would round.
            (Self::Sqlite, _)
                if units.is_none_or(|units| !(i64::MIN.into()..i64::MAX.into()).contains(&units)) =>
            {
                Err("its integers have 64 bits and a sign")
            }
            _ => Ok(value.display(data_type)),
        }
    }

    /// A date, time or duration, given as nanoseconds and as ISO 8601 text.
    fn temporal(self, nanos: i256, iso: &str, data_type: &DataType) -> Result<String, Cause> {
        let (micros, finer) = (nanos / i256::from(1000), nanos % i256::from(1000) != i256::ZERO);
        let is_zoned = iso.ends_with('Z');
        let text = iso.trim_end_matches('Z').replace('T', " ");
        let keyword = match (data_type, self) {
            (DataType::Duration(_), Self::Sqlite) => return Err("it has no durations"),
            (DataType::Duration(_), _) if !finer => return Ok(format!("INTERVAL '{micros} microseconds'")),
            (DataType::Duration(_), _) => return Err("it keeps only microseconds"),
            (DataType::Time32(_) | DataType::Time64(_), Self::Spark) => return Err("it has no times of day"),
            (DataType::Time32(_) | DataType::Time64(_), _) => "TIME",
            _ if iso.starts_with(['+', '-']) || iso.starts_with("0000") => {
                return Err("its dates are written only for the years 1 to 9999");
            }
            _ if !iso.contains('T') => "DATE",
            _ => "TIMESTAMP",
        };
        Ok(match self {
            Self::Sqlite if keyword == "DATE" => format!("'{text}'"),
            Self::Sqlite => {
                // With all nine digits, it sorts after any shorter spelling of the same time.
                let (seconds, fraction) = text.split_once('.').unwrap_or((&text, ""));
                format!("'{seconds}.{fraction:0<9}'")
            }
            Self::DuckDb if finer && !is_zoned => format!("{keyword}_NS '{text}'"),
            _ if finer => return Err("it keeps only microseconds"),
            Self::Spark if is_zoned => format!("TIMESTAMP '{text}Z'"),
            Self::Spark if keyword == "TIMESTAMP" => format!("TIMESTAMP_NTZ '{text}'"),
            _ if is_zoned => format!("TIMESTAMPTZ '{text}+00'"),
            _ => format!("{keyword} '{text}'"),
        })
    }
}

/// SQLite can misread the last bit of a decimal fraction, so this is arithmetic on whole numbers instead.
fn sqlite_double(number: f64) -> String {
    let plain = number.to_string();
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    let units = format!("{whole}{fraction}").parse::<i64>().ok();
    match units.filter(|units| u128::from(units.unsigned_abs()) < DOUBLE_UNITS && fraction.len() <= 15) {
        Some(_) if (number * 8.0).fract() == 0.0 && number.abs() >= 0.125 || number == 0.0 => {
            format!("{number:?}")
        }
        // Both operands are exact, so the division rounds once.
        Some(units) => format!("({units} / 1{}.0)", "0".repeat(fraction.len())),
        None => {
            let (biased, fraction) =
                ((number.to_bits() >> 52 & 0x7ff) as i32, number.to_bits() & ((1 << 52) - 1));
            let significand = if biased == 0 { fraction } else { fraction | 1 << 52 };
            let zeros = significand.trailing_zeros();
            let exponent = biased.max(1) - 1075 + zeros as i32;
            let (sign, operator) =
                (if number < 0.0 { "-" } else { "" }, if exponent < 0 { '/' } else { '*' });
            let steps = (0..exponent.abs()).step_by(62).map(|done| (exponent.abs() - done).min(62));
            let powers: String = steps.map(|bits| format!(" {operator} {}", 1_u64 << bits)).collect();
            format!("({sign}{} * 1.0{powers})", significand >> zeros)
        }
    }
}
