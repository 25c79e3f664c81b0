//! Exact comparisons of arrays with values and with each other, by Arrow's kernels.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Datum, Scalar};
use arrow::compute::cast;
use arrow::compute::kernels::cmp;
use arrow::datatypes::{ArrowPrimitiveType, DECIMAL256_MAX_PRECISION, DataType, Float32Type, Float64Type};
use arrowwood_table::{
    Family, Storage, Value, array_of, common_type, floor_key, has_offset, is_zoned, parse_duration,
    parse_instant, parse_time, scale_of,
};

use super::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Equal,
    Unequal,
    Below,
    AtMost,
    Above,
    AtLeast,
}

/// A value as it was written. What it means depends on the column that it meets.
#[derive(Clone, Debug)]
pub(super) enum Literal {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
}

impl Operator {
    /// The operator that gives the same with its sides swapped.
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Below => Self::Above,
            Self::AtMost => Self::AtLeast,
            Self::Above => Self::Below,
            Self::AtLeast => Self::AtMost,
            symmetric => symmetric,
        }
    }

    pub(super) fn needs_order(self) -> bool {
        !matches!(self, Self::Equal | Self::Unequal)
    }

    fn apply(self, left: &dyn Datum, right: &dyn Datum) -> Option<BooleanArray> {
        let kernel = match self {
            Self::Equal => cmp::eq,
            Self::Unequal => cmp::neq,
            Self::Below => cmp::lt,
            Self::AtMost => cmp::lt_eq,
            Self::Above => cmp::gt,
            Self::AtLeast => cmp::gt_eq,
        };
        kernel(left, right).ok()
    }
}

/// The array with NaN as null and -0.0 as 0.0, which Arrow's kernels would otherwise put in their own order.
pub(super) fn canonical(array: &ArrayRef) -> ArrayRef {
    fn floats<T: ArrowPrimitiveType<Native: std::ops::Add<Output = T::Native>>>(
        array: &dyn Array,
    ) -> ArrayRef {
        let known = |number: T::Native| number.partial_cmp(&number).map(|_| number + T::Native::default());
        Arc::new(array.as_primitive::<T>().unary_opt::<_, T>(known))
    }

    match array.data_type() {
        DataType::Float16 => floats::<arrow::datatypes::Float16Type>(array),
        DataType::Float32 => floats::<Float32Type>(array),
        DataType::Float64 => floats::<Float64Type>(array),
        _ => array.clone(),
    }
}

/// Compares two [`canonical`] arrays, if their types can be compared.
pub(super) fn with_column(left: &ArrayRef, operator: Operator, right: &ArrayRef) -> Option<BooleanArray> {
    let data_type = common_type(left.data_type(), right.data_type())?;
    if data_type.is_null() {
        return Some(BooleanArray::new_null(left.len()));
    }
    operator.apply(&cast(left, &data_type).ok()?, &cast(right, &data_type).ok()?)
}

/// Compares a [`canonical`] array of the named column with a value, which its type need not hold.
pub(super) fn with_literal(
    array: &ArrayRef,
    operator: Operator,
    literal: &Literal,
    column: &str,
) -> Result<BooleanArray, Problem> {
    let data_type = array.data_type();
    if data_type.is_null() || matches!(literal, Literal::Null) {
        return Ok(BooleanArray::new_null(array.len()));
    }
    literal.value(data_type).and_then(|value| with_value(array, operator, value)).ok_or_else(|| {
        let written = match literal {
            Literal::Text(text) => format!("'{text}'"),
            Literal::Number(digits) => digits.clone(),
            _ => "TRUE or FALSE".to_owned(),
        };
        let example = match Family::of(data_type) {
            Some(Family::Boolean) => "TRUE or FALSE",
            Some(Family::Number) => "a number",
            Some(Family::Instant) if is_zoned(data_type) => "a date such as '2024-01-31'",
            Some(Family::Instant) => "a date such as '2024-01-31', with no offset from UTC",
            Some(Family::Time) => "a time such as '09:30:00'",
            Some(Family::Duration) => "a duration such as 'PT90S'",
            _ => "text in single quotes",
        };
        format!("{column:?} holds {data_type}, so compare it with {example}, not with {written}")
    })
}

fn with_value(array: &ArrayRef, operator: Operator, value: Value) -> Option<BooleanArray> {
    let data_type = array.data_type();
    let Some(storage) = Storage::of(data_type) else {
        // Wide decimals meet the value at the finer of their scales.
        let common = match value {
            Value::Exact { scale, .. } => {
                DataType::Decimal256(DECIMAL256_MAX_PRECISION, scale.max(scale_of(data_type)))
            }
            _ => data_type.clone(),
        };
        return operator.apply(&cast(array, &common).ok()?, &Scalar::new(array_of(&[value], &common).ok()?));
    };
    // Comparing the array with itself gives one answer for every row that isn't null.
    let always = |truth: bool| if truth { Operator::Equal } else { Operator::Unequal }.apply(array, array);
    let Some(floor) = floor_key(&value, data_type) else {
        return always(matches!(operator, Operator::Unequal | Operator::Above | Operator::AtLeast));
    };
    let operator = match operator {
        _ if storage.value_of(floor, data_type).compare(&value)?.is_eq() => operator,
        Operator::Equal | Operator::Unequal => return always(operator == Operator::Unequal),
        Operator::Below | Operator::AtMost => Operator::AtMost,
        Operator::Above | Operator::AtLeast => Operator::Above,
    };
    operator.apply(array, &Scalar::new(storage.array_of(&[floor], data_type)))
}

impl Literal {
    /// The value that it stands for beside a column of this type.
    fn value(&self, data_type: &DataType) -> Option<Value> {
        Some(match (Family::of(data_type)?, self) {
            (Family::Boolean, &Self::Bool(truth)) => Value::Bool(truth),
            (Family::Boolean, Self::Text(text)) => Value::Bool(text.to_ascii_lowercase().parse().ok()?),
            (Family::Boolean, Self::Number(digit)) if digit == "0" || digit == "1" => {
                Value::Bool(digit == "1")
            }
            (Family::Bytes, Self::Text(text)) => Value::Text(text.clone()),
            (Family::Number, Self::Number(text) | Self::Text(text)) if data_type.is_floating() => {
                Value::parse(text, data_type)?
            }
            (Family::Number, Self::Number(text) | Self::Text(text)) => exact(text)?,
            (Family::Instant, Self::Text(text)) if has_offset(text) && !is_zoned(data_type) => return None,
            (Family::Instant, Self::Text(text)) => Value::integer(
                parse_instant(text, data_type).or_else(|| parse_instant(&format!("{text}:00"), data_type))?,
            ),
            (Family::Time, Self::Text(text)) => Value::integer(parse_time(text)?),
            (Family::Duration, Self::Text(text)) => Value::integer(parse_duration(text)?),
            _ => return None,
        })
    }
}

/// A number with all of its digits.
fn exact(text: &str) -> Option<Value> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let places = i8::try_from(digits.split_once('.').map_or(0, |(_, fraction)| fraction.len())).ok()?;
    let Value::Exact { units, .. } =
        Value::parse(digits, &DataType::Decimal256(DECIMAL256_MAX_PRECISION, places))?
    else {
        return None;
    };
    Some(Value::Exact { units, scale: places.checked_sub(exponent.parse().ok()?)? })
}
