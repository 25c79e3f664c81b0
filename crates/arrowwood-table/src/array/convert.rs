//! Reading a column as a type that its own can't be compared with.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, NullArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};

use crate::{ColumnSlice, Value, comparable, is_numeric, value_type};

/// The type as which a column must be read to be compared with `trained`, unless its own will do.
///
/// Booleans match 0 and 1. Anything else can only be missing: libraries give an empty column any type they like.
pub fn conversion(trained: &DataType, found: &DataType) -> Option<DataType> {
    Some(match (value_type(trained), value_type(found)) {
        _ if comparable(trained, found) => return None,
        (DataType::Boolean, found) if is_numeric(found) => DataType::Boolean,
        (trained, DataType::Boolean) if is_numeric(trained) => DataType::Int8,
        _ => DataType::Null,
    })
}

impl ColumnSlice {
    /// The rows as the type of a [`conversion`], unless one of them has no value of it.
    pub fn convert(&self, data_type: &DataType) -> Option<Self> {
        let cells = self.to_arrow();
        let converted: ArrayRef = match data_type {
            DataType::Null if (0..cells.len()).any(|row| Value::at(&cells, row).is_some()) => return None,
            DataType::Null => Arc::new(NullArray::new(cells.len())),
            DataType::Boolean => {
                let numbers = cast(&cells, &DataType::Float64).ok()?;
                let flag = |number: Option<f64>| match number.filter(|number| !number.is_nan()) {
                    Some(number) => (number == 0.0 || number == 1.0).then_some(Some(number == 1.0)),
                    None => Some(None),
                };
                Arc::new(
                    numbers
                        .as_primitive::<Float64Type>()
                        .iter()
                        .map(flag)
                        .collect::<Option<BooleanArray>>()?,
                )
            }
            _ => cast(&cells, data_type).ok()?,
        };
        let (codes, values) = Self::Plain(converted).into_coded();
        Some(Self::Coded { codes, values })
    }
}
