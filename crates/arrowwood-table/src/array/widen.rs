//! The type that holds the values of two others.

use arrow::array::{Array, ArrayRef};
use arrow::compute::cast;
use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, TimeUnit};

use crate::value::types::{Family, scale_of, tick_of};
use crate::{ColumnSlice, Value, value_type};

/// The type to which values of both types can be cast, if there is one.
///
/// It may yet lose a few values, which [`widen_slice`] refuses: integers beyond 2⁵³ among floats, and
/// distant dates among nanoseconds.
pub fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let (a, b) = (value_type(a), value_type(b));
    let finer = if tick_of(a) <= tick_of(b) { a } else { b };
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if Family::of(a)? != Family::of(b)? => return None,
        (Utf8 | Binary, _) => Binary,
        (Float16 | Float32, Float16 | Float32) => Float32,
        _ if a.is_floating() || b.is_floating() => Float64,
        _ if a.is_integer() && b.is_integer() => common_integer(a, b)?,
        _ if a.is_numeric() => {
            let scale = scale_of(a).max(scale_of(b)).max(0);
            match u8::try_from(whole_digits(a).max(whole_digits(b)) + i16::from(scale)).ok()? {
                precision @ ..=DECIMAL128_MAX_PRECISION => Decimal128(precision, scale),
                precision @ ..=DECIMAL256_MAX_PRECISION => Decimal256(precision, scale),
                _ => return None,
            }
        }
        (Timestamp(first, zone), Timestamp(second, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*first.max(second), if zone == other { zone.clone() } else { Some("UTC".into()) })
        }
        // A moment and a reading of some clock are not the same kind of thing.
        (Timestamp(_, Some(_)), _) | (_, Timestamp(_, Some(_))) => return None,
        (Timestamp(unit, _), Date64) | (Date64, Timestamp(unit, _)) => {
            Timestamp(TimeUnit::Millisecond.max(*unit), None)
        }
        _ => finer.clone(),
    })
}

fn common_integer(a: &DataType, b: &DataType) -> Option<DataType> {
    let is_signed = a.is_signed_integer() || b.is_signed_integer();
    let bytes =
        |of: &DataType| Some(of.primitive_width()? << u8::from(is_signed && of.is_unsigned_integer()));
    Some(match (bytes(a)?.max(bytes(b)?), is_signed) {
        (2, true) => DataType::Int16,
        (4, true) => DataType::Int32,
        (8, true) => DataType::Int64,
        (2, false) => DataType::UInt16,
        (4, false) => DataType::UInt32,
        (8, false) => DataType::UInt64,
        _ => DataType::Decimal128(20, 0),
    })
}

/// The most digits before the point of an integer or a decimal.
fn whole_digits(data_type: &DataType) -> i16 {
    use DataType::*;
    match *data_type {
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => i16::from(digits) - i16::from(scale),
        _ => 20,
    }
}

/// Casts a slice to a [`common_type`], or gives the text of a value that would change.
pub fn widen_slice(slice: ColumnSlice, data_type: &DataType) -> Result<ColumnSlice, String> {
    Ok(match slice {
        _ if slice.data_type() == data_type => slice,
        ColumnSlice::Coded { codes, values } => {
            ColumnSlice::Coded { codes, values: widen(&values, data_type)? }
        }
        ColumnSlice::Plain(values) => ColumnSlice::Plain(widen(&values, data_type)?),
    })
}

fn widen(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef, String> {
    let own = array.data_type();
    let wide = cast(array, data_type).map_err(|error| error.to_string())?;
    if own.is_null() || own.is_floating() {
        return Ok(wide);
    }
    let back = cast(&wide, own).map_err(|error| error.to_string())?;
    let is_changed = |&row: &usize| Value::at(array, row) != Value::at(&back, row);
    let changed = (back.as_ref() != array.as_ref()).then(|| (0..array.len()).find(is_changed)).flatten();
    changed.and_then(|row| Value::at(array, row)).map_or(Ok(wide), |value| Err(value.display(own)))
}
