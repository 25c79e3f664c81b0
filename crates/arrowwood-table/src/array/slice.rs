//! Consecutive rows of one column, as they were decoded.
//!
//! A column slice is what Arrow calls a chunk of a chunked array. It keeps the dictionary that the data came
//! with, so that work on values is done once for each entry and not once for each row.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{FilterPredicate, concat, take};
use arrow::datatypes::{ArrowNativeType, DataType, UInt8Type, UInt16Type, UInt32Type, i256};
use arrow::error::ArrowError;

use super::hash;
use crate::Codes;
use crate::value::key::{Keyed, Storage, stored, stored_buffer, with_storage};
use crate::value::nearest_f64;
use crate::value::types::scale_of;

/// Consecutive rows of one column. Those from a source have the column's
/// [`value_type`](crate::value_type).
#[derive(Clone, Debug)]
pub enum ColumnSlice {
    /// Rows as positions in a dictionary.
    Coded {
        /// Each row's position in `values`, or the length of `values` if it is missing.
        codes: Codes,
        /// The dictionary. It is in any order, and may hold duplicates, nulls and NaN.
        values: ArrayRef,
    },
    /// Rows as an array of their values.
    Plain(ArrayRef),
}

impl ColumnSlice {
    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Coded { codes, .. } => codes.len(),
            Self::Plain(array) => array.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the values.
    pub fn data_type(&self) -> &DataType {
        self.values().data_type()
    }

    /// A run of the rows, sharing their memory and their dictionary.
    ///
    /// # Panics
    /// If the run passes the last row.
    pub fn slice(&self, offset: usize, len: usize) -> Self {
        match self {
            Self::Coded { codes, values } => {
                Self::Coded { codes: codes.slice(offset, len), values: values.clone() }
            }
            Self::Plain(array) => Self::Plain(array.slice(offset, len)),
        }
    }

    /// Each row's value.
    ///
    /// # Panics
    /// If the rows hold more than the 2 GiB of text that an array can.
    pub fn to_arrow(&self) -> ArrayRef {
        self.expand().expect("a slice's values fit in an array")
    }

    /// The rows as an array that shares their memory: a dictionary array if they are coded.
    pub fn to_encoded(&self) -> ArrayRef {
        let Self::Coded { codes, values } = self else { return self.to_arrow() };
        let (keys, values) = (codes.to_arrow(values.len()), values.clone());
        match codes {
            Codes::U8(_) => Arc::new(DictionaryArray::<UInt8Type>::new(keys.as_primitive().clone(), values)),
            Codes::U16(_) => {
                Arc::new(DictionaryArray::<UInt16Type>::new(keys.as_primitive().clone(), values))
            }
            Codes::U32(_) => {
                Arc::new(DictionaryArray::<UInt32Type>::new(keys.as_primitive().clone(), values))
            }
        }
    }

    /// The codes and their dictionary, found by hashing if the slice is plain.
    pub fn into_coded(self) -> (Codes, ArrayRef) {
        match self {
            Self::Coded { codes, values } => (codes, values),
            Self::Plain(array) => hash::encode(&array),
        }
    }

    /// Replaces `keys` with each row's order key, and marks the rows that are null or NaN, whose
    /// keys mean nothing. Every row is marked if the type [has no keys](crate::has_order_keys).
    pub fn order_keys(&self, keys: &mut Vec<u64>) -> Option<NullBuffer> {
        keys.clear();
        let Some(storage) = Storage::of(self.data_type()) else {
            keys.resize(self.len(), 0);
            return Some(NullBuffer::new_null(self.len()));
        };
        let array = self.to_arrow();
        let numbers = with_storage!(storage, T => append_keys::<T>(stored(&array), keys));
        NullBuffer::union(array.nulls(), numbers.as_ref())
    }

    /// The bytes that its rows take, apart from any dictionary.
    pub fn row_bytes(&self) -> usize {
        match self {
            Self::Coded { codes, .. } => codes.bytes().len(),
            Self::Plain(array) => bytes_of(array),
        }
    }

    /// The same rows in memory of their own, so that what they were sliced from can be freed.
    pub fn detached(&self) -> Self {
        match self {
            Self::Coded { codes, values } => {
                Self::Coded { codes: Codes::concat(&[codes], values.len()), values: values.clone() }
            }
            // One array alone would be shared rather than copied.
            Self::Plain(array) => {
                Self::Plain(concat(&[array, &array.slice(0, 0)]).unwrap_or_else(|_| array.clone()))
            }
        }
    }

    /// The dictionary of a coded slice, or the rows of a plain one.
    pub fn values(&self) -> &ArrayRef {
        let (Self::Coded { values, .. } | Self::Plain(values)) = self;
        values
    }

    /// Writes the `f64` nearest to each row of a numeric slice, and NaN for missing rows.
    pub(crate) fn write_numbers(&self, out: &mut [f64]) {
        let array = self.to_arrow();
        let scale = scale_of(array.data_type());
        match array.data_type() {
            DataType::Decimal32(..) => convert(&array, out, |units: i32| nearest_f64(units.into(), scale)),
            DataType::Decimal64(..) => convert(&array, out, |units: i64| nearest_f64(units.into(), scale)),
            DataType::Decimal128(..) => {
                convert(&array, out, |units| nearest_f64(i256::from_i128(units), scale))
            }
            DataType::Decimal256(..) => convert(&array, out, |units| nearest_f64(units, scale)),
            other => match Storage::of(other) {
                Some(storage) => {
                    with_storage!(storage, T => convert(&array, out, |x: T| x.approximate() + 0.0))
                }
                None => out.fill(f64::NAN),
            },
        }
        fill_nulls(out, array.nulls(), f64::NAN);
    }

    /// The rows that a predicate keeps. They share the dictionary.
    pub fn filter(&self, kept: &FilterPredicate) -> Self {
        let filter = |array: &dyn Array| kept.filter(array).expect("the predicate is of these rows");
        match self {
            Self::Plain(array) => Self::Plain(filter(array)),
            Self::Coded { codes, values } => {
                let kept = stored_buffer(&filter(&codes.as_array())).clone();
                let codes = match codes {
                    Codes::U8(_) => Codes::U8(kept.into()),
                    Codes::U16(_) => Codes::U16(kept.into()),
                    Codes::U32(_) => Codes::U32(kept.into()),
                };
                Self::Coded { codes, values: values.clone() }
            }
        }
    }

    /// Joins one or more slices, which stay coded if they share a dictionary.
    pub fn concat(slices: &[Self]) -> Result<Self, ArrowError> {
        if let [only] = slices {
            return Ok(only.clone());
        }
        let values = slices[0].values();
        let shared = slices.iter().map(|slice| match slice {
            Self::Coded { codes, values: own } if Arc::ptr_eq(own, values) => Some(codes),
            _ => None,
        });
        if let Some(parts) = shared.collect::<Option<Vec<_>>>() {
            return Ok(Self::Coded { codes: Codes::concat(&parts, values.len()), values: values.clone() });
        }
        let arrays = slices.iter().map(Self::expand).collect::<Result<Vec<_>, _>>()?;
        concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map(Self::Plain)
    }

    /// Each row's value, unless the rows hold more text than an array can.
    pub fn expand(&self) -> Result<ArrayRef, ArrowError> {
        match self {
            Self::Plain(array) => Ok(array.clone()),
            Self::Coded { codes, values } if values.is_empty() => {
                Ok(new_null_array(values.data_type(), codes.len()))
            }
            Self::Coded { codes, values } => take(values, &codes.to_arrow(values.len()), None),
        }
    }
}

/// Appends the keys of `numbers`, and marks any NaN.
fn append_keys<T: Keyed>(numbers: &[T], keys: &mut Vec<u64>) -> Option<NullBuffer> {
    keys.extend(numbers.iter().map(|number| number.key()));
    let has_nan = numbers.iter().fold(false, |found, number| found | number.is_nan());
    has_nan.then(|| BooleanBuffer::collect_bool(numbers.len(), |row| !numbers[row].is_nan()).into())
}

fn convert<T: ArrowNativeType>(array: &dyn Array, out: &mut [f64], to_f64: impl Fn(T) -> f64) {
    out.iter_mut().zip(stored(array).iter()).for_each(|(out, &number)| *out = to_f64(number));
}

/// The bytes of an array's own rows, though it may be a slice of a longer one.
pub fn bytes_of(array: &dyn Array) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
}

/// Overwrites the rows that are null.
pub fn fill_nulls<T: Copy>(rows: &mut [T], nulls: Option<&NullBuffer>, filler: T) {
    if let Some(nulls) = nulls {
        (!nulls.inner()).set_indices().for_each(|row| rows[row] = filler);
    }
}

/// Pairs each slice with its rows of `out`.
pub(crate) fn split_like<'a, T>(
    slices: &'a [ColumnSlice],
    mut out: &'a mut [T],
) -> Vec<(&'a ColumnSlice, &'a mut [T])> {
    slices.iter().map(|slice| (slice, out.split_off_mut(..slice.len()).unwrap_or_default())).collect()
}

pub(crate) fn count_rows(slices: &[ColumnSlice]) -> usize {
    slices.iter().map(ColumnSlice::len).sum()
}

/// The length of an array's longest text or bytes, which is 0 if it holds anything else.
pub fn longest_value(array: &dyn Array) -> usize {
    let text = array.as_string_opt::<i32>().map(|text| text.offsets());
    let offsets = text.or_else(|| array.as_binary_opt::<i32>().map(|bytes| bytes.offsets()));
    offsets.and_then(|offsets| offsets.lengths().max()).unwrap_or(0)
}
