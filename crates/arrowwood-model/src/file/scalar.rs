//! Numbers and values in JSON, with nothing lost.

use arrow::datatypes::DataType;
use arrowwood_table::Value;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Every whole number smaller than this is an `f64`, and so survives any JSON reader.
const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A finite number that is serialised without a fraction if it is whole.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i64;
        // Comparing bits keeps the sign of -0.0.
        if (whole as f64).to_bits() == self.0.to_bits() && self.0.abs() < EXACT_BELOW {
            serializer.serialize_i64(whole)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

/// A [`Value`] as JSON holds it: a boolean or a number if that is exact, and otherwise text.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Scalar {
    /// Text, or what [`Value::display`] makes of any other value.
    Text(String),
    /// A finite float, or an integer within 2⁵³.
    Number(Number),
    /// A boolean.
    Bool(bool),
}

/// The derived code would try each variant in turn, and make an error message for each that fails.
impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any;

        impl Visitor<'_> for Any {
            type Value = Scalar;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("text, a number or a boolean")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Scalar, E> {
                Ok(Scalar::Text(text.to_owned()))
            }

            fn visit_f64<E: Error>(self, number: f64) -> Result<Scalar, E> {
                Ok(Scalar::Number(Number(number)))
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<Scalar, E> {
                self.visit_f64(number as f64)
            }

            fn visit_u64<E: Error>(self, number: u64) -> Result<Scalar, E> {
                self.visit_f64(number as f64)
            }

            fn visit_bool<E: Error>(self, flag: bool) -> Result<Scalar, E> {
                Ok(Scalar::Bool(flag))
            }
        }

        deserializer.deserialize_any(Any)
    }
}

impl Scalar {
    /// The JSON form of a value of `data_type`.
    pub fn new(value: Value, data_type: &DataType) -> Self {
        let is_exact = |number: &f64| match data_type.is_floating() {
            true => number.is_finite(),
            false => data_type.is_integer() && number.abs() < EXACT_BELOW,
        };
        match value {
            Value::Text(text) => Self::Text(text),
            Value::Bool(flag) => Self::Bool(flag),
            other => match other.to_f64().filter(is_exact) {
                Some(number) => Self::Number(Number(number)),
                None => Self::Text(other.display(data_type)),
            },
        }
    }

    /// The inverse of [`Self::new`], or `None` if this is the wrong sort of value for the type.
    pub(super) fn into_value(self, data_type: &DataType) -> Option<Value> {
        match self {
            Self::Text(text) if *data_type == DataType::Utf8 => Some(Value::Text(text)),
            Self::Text(text) => Value::parse(&text, data_type),
            Self::Bool(flag) => (*data_type == DataType::Boolean).then_some(Value::Bool(flag)),
            Self::Number(Number(number)) if data_type.is_floating() => Some(Value::Float(number + 0.0)),
            Self::Number(Number(number)) => {
                let is_exact = data_type.is_integer() && number.fract() == 0.0 && number.abs() < EXACT_BELOW;
                is_exact.then(|| Value::integer(number as i64))
            }
        }
    }
}
