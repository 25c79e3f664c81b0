//! Thresholds between neighbouring values.

use arrow::datatypes::{DataType, i256};
use half::f16;

use super::key::{Keyed, Storage};
use super::types::{NANOS_PER_DAY, tick_of};
use crate::Value;

impl Value {
    /// The value `t` of the type with `self <= t < above` that is nearest to their midpoint.
    pub fn midpoint(&self, above: &Self, data_type: &DataType) -> Self {
        if let (&Self::Float(a), &Self::Float(b), Some(storage)) = (self, above, Storage::of(data_type)) {
            return Self::Float(between_floats(a, b, storage) + 0.0);
        }
        match (self.to_stored(data_type), above.to_stored(data_type)) {
            (Some(a), Some(b)) => Self::from_stored(between_integers(a, b, data_type), data_type),
            _ => self.clone(),
        }
    }
}

fn between_floats(a: f64, b: f64, storage: Storage) -> f64 {
    if b == f64::INFINITY {
        return match storage {
            _ if a == f64::NEG_INFINITY => 0.0,
            Storage::F16 => f16::MAX.into(),
            Storage::F32 => f32::MAX.into(),
            _ => f64::MAX,
        };
    }
    let middle = storage.approximate(a.midpoint(b).key());
    if middle < b { middle } else { a }
}

fn between_integers(a: i256, b: i256, data_type: &DataType) -> i256 {
    // The floor of the mean, which cannot overflow.
    let middle = (a & b) + ((a ^ b) >> 1_u8);
    if *data_type != DataType::Date64 {
        return middle;
    }
    let day = i128::from(NANOS_PER_DAY / tick_of(data_type));
    let midnight = i256::from_i128(middle.as_i128().div_euclid(day) * day);
    if midnight >= a { midnight } else { middle }
}
