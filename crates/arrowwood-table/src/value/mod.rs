//! Single values, at their own precision.

pub(crate) mod key;
mod midpoint;
pub(crate) mod temporal;
mod text;
pub(crate) mod types;

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, StringArray, new_empty_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{ArrowNativeType, DataType, i256};
use arrow::downcast_dictionary_array;
use serde::{Deserialize, Serialize};

use self::key::{Keyed, Storage, fixed_width_array, stored, with_storage};
use self::types::{scale_of, tick_of};
use crate::{Error, value_type};

/// One known value of any supported column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// A boolean.
    Bool(bool),
    /// An integer or decimal; or a date, timestamp, time or duration, in nanoseconds.
    Exact {
        /// The value times 10 to the power of `scale`.
        #[serde(with = "as_bytes")]
        units: i256,
        /// The number of digits after the point.
        scale: i8,
    },
    /// A float of any width. Never NaN or -0.0.
    Float(f64),
    /// Text.
    Text(String),
    /// Binary data.
    Bytes(Vec<u8>),
}

impl Value {
    /// A whole number.
    pub fn integer(number: impl Into<i128>) -> Self {
        Self::Exact { units: i256::from_i128(number.into()), scale: 0 }
    }

    /// An array's element, or `None` if it is null, NaN, out of range or of an unsupported type.
    pub fn at(array: &dyn Array, index: usize) -> Option<Self> {
        if index >= array.len() || array.is_null(index) {
            return None;
        }
        let data_type = array.data_type();
        Some(match data_type {
            DataType::Boolean => Self::Bool(array.as_boolean().value(index)),
            DataType::Utf8 => Self::Text(array.as_string::<i32>().value(index).into()),
            DataType::LargeUtf8 => Self::Text(array.as_string::<i64>().value(index).into()),
            DataType::Utf8View => Self::Text(array.as_string_view().value(index).into()),
            DataType::Binary => Self::Bytes(array.as_binary::<i32>().value(index).into()),
            DataType::LargeBinary => Self::Bytes(array.as_binary::<i64>().value(index).into()),
            DataType::BinaryView => Self::Bytes(array.as_binary_view().value(index).into()),
            DataType::FixedSizeBinary(_) => Self::Bytes(array.as_fixed_size_binary().value(index).into()),
            DataType::Decimal128(..) => Self::from_stored(i256::from_i128(stored(array)[index]), data_type),
            DataType::Decimal256(..) => Self::from_stored(stored(array)[index], data_type),
            DataType::Dictionary(..) => downcast_dictionary_array!(
                array => Self::at(array.values(), array.keys().value(index).as_usize())?,
                _ => return None
            ),
            _ => {
                let storage = Storage::of(data_type)?;
                let key = with_storage!(storage, T => {
                    Some(stored::<T>(array)[index]).filter(|number| !number.is_nan())?.key()
                });
                storage.value_of(key, data_type)
            }
        })
    }

    /// Compares by value, or gives `None` for values of different families.
    ///
    /// An integer is compared with a float exactly, and a decimal as its nearest `f64`.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b),
            (&Self::Exact { units: a, scale: a_scale }, &Self::Exact { units: b, scale: b_scale }) => {
                // At most one side is scaled up, and if it overflows then its sign decides.
                let scale = a_scale.max(b_scale);
                Some(match (rescale(a, a_scale, scale), rescale(b, b_scale, scale)) {
                    (Some(a), Some(b)) => a.cmp(&b),
                    (None, _) => a.cmp(&i256::ZERO),
                    (_, None) => i256::ZERO.cmp(&b),
                })
            }
            (&Self::Exact { units, scale }, &Self::Float(float)) => {
                let rounded = self.to_f64()?.partial_cmp(&float)?;
                let whole = (scale == 0 && rounded.is_eq()).then(|| i256::from_f64(float)).flatten();
                Some(whole.map_or(rounded, |whole| units.cmp(&whole)))
            }
            (Self::Float(_), Self::Exact { .. }) => other.compare(self).map(Ordering::reverse),
            _ => Some(self.as_bytes()?.cmp(other.as_bytes()?)),
        }
    }

    /// The `f64` nearest to a number.
    pub fn to_f64(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            Self::Exact { units, scale } => Some(nearest_f64(units, scale)),
            _ => None,
        }
    }

    /// The bytes of text or binary data.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The value that an integer, decimal or temporal type stores as this integer.
    pub(crate) fn from_stored(stored: i256, data_type: &DataType) -> Self {
        Self::Exact { units: stored * i256::from(tick_of(data_type)), scale: scale_of(data_type) }
    }

    /// The inverse of [`Self::from_stored`], if the type is fine enough. Its range is not checked.
    pub(crate) fn to_stored(&self, data_type: &DataType) -> Option<i256> {
        let units = match *self {
            Self::Exact { units, scale } => rescale(units, scale, scale_of(data_type))?,
            Self::Float(number) if number.fract() == 0.0 && scale_of(data_type) == 0 => {
                i256::from_f64(number)?
            }
            _ => return None,
        };
        divide_exactly(units, tick_of(data_type).into())
    }
}

/// An array of the values, each of which the type must hold exactly.
///
/// The array has the type's [`value_type`].
pub fn array_of(values: &[Value], data_type: &DataType) -> Result<ArrayRef, Error> {
    fn each<'a, T>(
        values: &'a [Value],
        data_type: &DataType,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let refuse = |value: &Value| Error::Unrepresentable {
            value: value.display(data_type),
            data_type: data_type.clone(),
        };
        values.iter().map(|value| convert(value).ok_or_else(|| refuse(value))).collect()
    }

    let data_type = value_type(data_type);
    let decimals = |buffer| fixed_width_array(data_type, buffer, values.len(), None);
    Ok(match (data_type, Storage::of(data_type)) {
        (_, Some(storage)) => {
            storage.array_of(&each(values, data_type, |value| storage.key_of(value, data_type))?, data_type)
        }
        (DataType::Boolean, _) => {
            Arc::new(BooleanArray::from(each(values, data_type, |value| match *value {
                Value::Bool(flag) => Some(flag),
                _ => None,
            })?))
        }
        (DataType::Utf8, _) => Arc::new(StringArray::from(each(values, data_type, |value| {
            str::from_utf8(value.as_bytes()?).ok()
        })?)),
        (DataType::Binary, _) => Arc::new(BinaryArray::from(each(values, data_type, Value::as_bytes)?)),
        (DataType::Decimal128(..), _) => decimals(Buffer::from_vec(each(values, data_type, |value| {
            value.to_stored(data_type)?.to_i128()
        })?)),
        (DataType::Decimal256(..), _) => {
            decimals(Buffer::from_vec(each(values, data_type, |value| value.to_stored(data_type))?))
        }
        _ => {
            each(values, data_type, |_| None::<()>)?;
            new_empty_array(data_type)
        }
    })
}

/// The same number at another scale, if it loses no digits and does not overflow.
fn rescale(units: i256, from: i8, to: i8) -> Option<i256> {
    if from == to || units == i256::ZERO {
        return Some(units);
    }
    let factor = i256::from(10).checked_pow(from.abs_diff(to).into())?;
    if to > from { units.checked_mul(factor) } else { divide_exactly(units, factor) }
}

fn divide_exactly(dividend: i256, divisor: i256) -> Option<i256> {
    (dividend % divisor == i256::ZERO).then(|| dividend / divisor)
}

/// A decimal, correctly rounded.
pub(crate) fn nearest_f64(units: i256, scale: i8) -> f64 {
    match (units.to_i128(), scale) {
        (Some(units), 0) => units as f64,
        // Both operands are exact, so the division rounds once.
        (Some(units), 1..=19) if units.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
            units as f64 / 10_u64.pow(scale as u32) as f64
        }
        _ => format!("{units}e{}", -i32::from(scale)).parse().expect("digits with an exponent are a float"),
    }
}

/// Serialises a 256-bit integer.
mod as_bytes {
    use arrow::datatypes::i256;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(number: &i256, serializer: S) -> Result<S::Ok, S::Error> {
        number.to_le_bytes().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i256, D::Error> {
        Deserialize::deserialize(deserializer).map(i256::from_le_bytes)
    }
}
