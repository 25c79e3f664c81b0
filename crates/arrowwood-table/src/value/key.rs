//! Order keys: every ordered value of up to 64 bits as a `u64` that sorts as the value does.
//!
//! All floats share one key space, as do all signed integers and all unsigned ones. Temporal and
//! decimal types take the keys of the signed integers that they are stored as.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use arrow::array::{Array, ArrayData, ArrayRef, make_array, new_empty_array};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, i256};
use arrow::downcast_primitive_array;
use half::f16;

use crate::Value;

const SIGN: u64 = 1 << 63;

/// Whether a type's values have order keys. Decimals wider than 64 bits have none.
pub fn has_order_keys(data_type: &DataType) -> bool {
    Storage::of(crate::value_type(data_type)).is_some()
}

/// The order key of a float of any width.
#[inline]
pub fn float_key(number: f64) -> u64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = (number + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | SIGN)
}

/// The largest key of `data_type` whose value is at most `value`, if there is one.
///
/// A row is at most `value` exactly when its key is at most this key, so a threshold learned on
/// one type can be applied to another.
pub fn floor_key(value: &Value, data_type: &DataType) -> Option<u64> {
    let data_type = crate::value_type(data_type);
    let storage = Storage::of(data_type)?;
    storage.key_of(value, data_type).or_else(|| {
        let fits = |key| storage.value_of(key, data_type).compare(value).is_some_and(Ordering::is_le);
        let last = last_key_where(storage.keys(), fits)?;
        storage.key_of(&storage.value_of(last, data_type), data_type)
    })
}

/// The last of `keys` that passes a test which, once failed, fails for every later key.
pub(crate) fn last_key_where(keys: RangeInclusive<u64>, passes: impl Fn(u64) -> bool) -> Option<u64> {
    let (mut low, mut high) = keys.into_inner();
    if !passes(low) {
        return None;
    }
    while low < high {
        let middle = high - (high - low) / 2;
        if passes(middle) { low = middle } else { high = middle - 1 }
    }
    Some(low)
}

/// A machine number that has an order key.
pub(crate) trait Keyed: ArrowNativeType {
    const LEAST: Self;
    const GREATEST: Self;

    /// The order key. That of NaN means nothing.
    fn key(self) -> u64;
    /// The number nearest to a key's value.
    fn from_key(key: u64) -> Self;
    /// The nearest `f64`.
    fn approximate(self) -> f64;

    #[inline]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! keyed_integers {
    ($wide:ty, $flip:expr, $($T:ty),+) => {$(
        impl Keyed for $T {
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;

            #[inline]
            fn key(self) -> u64 {
                self as $wide as u64 ^ $flip
            }

            fn from_key(key: u64) -> Self {
                ((key ^ $flip) as $wide).clamp(Self::MIN as $wide, Self::MAX as $wide) as Self
            }

            #[inline]
            fn approximate(self) -> f64 {
                self as f64
            }
        }
    )+};
}

macro_rules! keyed_floats {
    ($($T:ty: $narrow:expr),+) => {$(
        impl Keyed for $T {
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;

            #[inline]
            fn key(self) -> u64 {
                float_key(self.approximate())
            }

            fn from_key(key: u64) -> Self {
                let key = key.clamp(Self::LEAST.key(), Self::GREATEST.key());
                $narrow(f64::from_bits(if key >= SIGN { key ^ SIGN } else { !key }))
            }

            #[inline]
            fn approximate(self) -> f64 {
                self.into()
            }
        }
    )+};
}

keyed_integers!(i64, SIGN, i8, i16, i32, i64);
keyed_integers!(u64, 0, u8, u16, u32, u64);
keyed_floats!(f16: f16::from_f64, f32: |wide| wide as f32, f64: f64::from);

/// The machine number that a type with order keys is stored as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is the Rust number of that name")]
pub enum Storage {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

/// Evaluates `$body` with `$T` as the [`Keyed`] type of a [`Storage`].
macro_rules! with_storage {
    ($storage:expr, $T:ident => $body:expr) => {
        with_storage!(
            $storage, $T => $body;
            I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 half::f16, F32 f32, F64 f64
        )
    };
    ($storage:expr, $T:ident => $body:expr; $($variant:ident $native:ty),+) => {
        match $storage {
            $($crate::Storage::$variant => {
                type $T = $native;
                $body
            })+
        }
    };
}

pub(crate) use with_storage;

impl Storage {
    /// The storage of a type, if it has order keys.
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        Some(match data_type {
            Int8 => Self::I8,
            Int16 => Self::I16,
            Int32 | Date32 | Time32(_) | Decimal32(..) => Self::I32,
            Int64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) | Decimal64(..) => Self::I64,
            UInt8 => Self::U8,
            UInt16 => Self::U16,
            UInt32 => Self::U32,
            UInt64 => Self::U64,
            Float16 => Self::F16,
            Float32 => Self::F32,
            Float64 => Self::F64,
            _ => return None,
        })
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The bytes in one number.
    pub fn width(self) -> usize {
        with_storage!(self, T => size_of::<T>())
    }

    /// The keys of the least and greatest values.
    pub(crate) fn keys(self) -> RangeInclusive<u64> {
        with_storage!(self, T => T::LEAST.key()..=T::GREATEST.key())
    }

    /// The `f64` nearest to the stored number that is nearest to a key's value.
    pub(crate) fn approximate(self, key: u64) -> f64 {
        with_storage!(self, T => T::from_key(key).approximate())
    }

    /// The key of the integer zero.
    fn origin(self) -> i256 {
        i256::from_i128(with_storage!(self, T => T::default().key()).into())
    }

    /// The value of `data_type` that is nearest to a key's.
    pub fn value_of(self, key: u64, data_type: &DataType) -> Value {
        if self.is_float() {
            Value::Float(self.approximate(key) + 0.0)
        } else {
            Value::from_stored(i256::from_i128(key.into()) - self.origin(), data_type)
        }
    }

    /// The key of a value, if `data_type` holds it exactly.
    pub(crate) fn key_of(self, value: &Value, data_type: &DataType) -> Option<u64> {
        if self.is_float() {
            let key = value.to_f64().filter(|number| !number.is_nan())?.key();
            return self.value_of(key, data_type).compare(value)?.is_eq().then_some(key);
        }
        let key = value.to_stored(data_type)?.checked_add(self.origin())?.to_i128()?;
        u64::try_from(key).ok().filter(|key| self.keys().contains(key))
    }

    /// The array of `data_type` that has these keys.
    pub fn array_of(self, keys: &[u64], data_type: &DataType) -> ArrayRef {
        let values: Buffer = with_storage!(self, T => keys.iter().map(|&key| T::from_key(key)).collect());
        fixed_width_array(data_type, values, keys.len(), None)
    }
}

/// The numbers that a primitive array stores, whatever they stand for.
pub fn stored<T: ArrowNativeType>(array: &dyn Array) -> &[T] {
    stored_buffer(array).typed_data()
}

/// The buffer of a primitive array's numbers. It is empty for any other array.
pub(crate) fn stored_buffer(array: &dyn Array) -> &Buffer {
    static NONE: LazyLock<Buffer> = LazyLock::new(Buffer::default);
    downcast_primitive_array!(array => array.values().inner(), _ => &NONE)
}

/// The inverse of [`stored`]. The buffer must hold `len` aligned values of the type's width.
pub fn fixed_width_array(
    data_type: &DataType,
    values: Buffer,
    len: usize,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    if len == 0 {
        return new_empty_array(data_type);
    }
    let data = ArrayData::builder(data_type.clone()).len(len).add_buffer(values).nulls(nulls);
    make_array(data.build().expect("the buffer fits the type"))
}
