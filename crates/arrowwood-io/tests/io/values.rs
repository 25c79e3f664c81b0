//! Comparing, printing, parsing and keying single values.

use std::cmp::Ordering::{Equal, Greater, Less};

use arrow::array::{Array, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, TimeUnit, i256};
use arrowwood_table::{ColumnSlice, Value, array_of, comparable, floor_key, has_order_keys};
use fastrand::Rng;

use crate::oracle::{order, rows_of};
use crate::random;

fn decimal(units: i128, scale: i8) -> Value {
    Value::Exact { units: i256::from_i128(units), scale }
}

#[test]
fn every_value_survives_text_and_arrays() {
    let rng = &mut Rng::with_seed(1);
    for data_type in random::types().into_iter().chain([DataType::Decimal128(10, -3)]) {
        let values: Vec<_> = rows_of(&random::values(rng, &data_type, 2000)).into_iter().flatten().collect();
        for value in &values {
            let text = value.display(&data_type);
            assert_eq!(Value::parse(&text, &data_type).as_ref(), Some(value), "{data_type} {text}");
        }
        assert!(rows_of(&array_of(&values, &data_type).unwrap()).into_iter().flatten().eq(values));
    }
}

#[test]
fn values_are_ordered_as_arrow_orders_them() {
    let rng = &mut Rng::with_seed(2);
    for data_type in random::types().iter().filter(|data_type| !data_type.is_floating()) {
        let array = random::values(rng, data_type, 200);
        let compare = make_comparator(&array, &array, SortOptions::default()).unwrap();
        let values: Vec<_> = rows_of(&array).into_iter().flatten().collect();
        assert!((1..values.len()).all(|row| order(&values[row - 1], &values[row]) == compare(row - 1, row)));
    }
}

#[test]
fn text_is_short_and_standard() {
    let seconds = DataType::Timestamp(TimeUnit::Second, Some("Asia/Tokyo".into()));
    let cases = [
        (Value::Float(0.1_f32.into()), DataType::Float32, "0.1"),
        (Value::Float(0.099_975_585_937_5), DataType::Float16, "0.1"),
        (Value::Float(100.0), DataType::Float64, "100"),
        (decimal(-50, 3), DataType::Decimal128(9, 3), "-0.05"),
        (decimal(1000, 2), DataType::Decimal128(9, 2), "10"),
        (Value::integer(-86_400_000_000_000_i64), DataType::Date32, "1969-12-31"),
        (Value::integer(1_709_210_096_000_000_000_i64), seconds.clone(), "2024-02-29T12:34:56Z"),
        (Value::integer(i128::from(i64::MAX) * 1_000_000_000), seconds, "+292277026596-12-04T15:30:07Z"),
        (Value::integer(3_723_500_000_000_i64), DataType::Time32(TimeUnit::Millisecond), "01:02:03.5"),
        (Value::integer(-1_500_000_000), DataType::Duration(TimeUnit::Millisecond), "-PT1.5S"),
        (Value::Bytes(vec![0, 255]), DataType::Binary, "0x00ff"),
    ];
    for (value, data_type, text) in cases {
        assert_eq!(value.display(&data_type), text);
    }
}

#[test]
fn text_that_is_no_value_of_the_type_is_refused() {
    let cases = [
        ("128", DataType::Int8),
        ("1.5", DataType::Int64),
        ("NaN", DataType::Float64),
        ("2023-02-29", DataType::Date32),
    ];
    for (text, data_type) in cases {
        assert_eq!(Value::parse(text, &data_type), None, "{text}");
    }
    for data_type in random::types().iter().filter(|data_type| !comparable(data_type, &DataType::Utf8)) {
        for text in ["", "-", ".", "é-é", "+-1", "--1", "1:", "PTS", "-é"] {
            assert_eq!(Value::parse(text, data_type), None, "{text} as {data_type}");
        }
    }
    assert!(array_of(&[Value::Float(0.1)], &DataType::Float32).is_err());
}

#[test]
fn numbers_of_different_types_compare_by_value() {
    let cases = [
        (Value::integer(132), Value::Float(132.0), Some(Equal)),
        (Value::integer((1_i64 << 53) + 1), Value::Float((1_i64 << 53) as f64), Some(Greater)),
        (Value::integer(i64::MAX), Value::Float(i64::MAX as f64), Some(Less)),
        (decimal(1, 1), Value::Float(0.1), Some(Equal)),
        (decimal(150, 2), decimal(15, 1), Some(Equal)),
        (decimal(-1, -100), decimal(-1, 100), Some(Less)),
        (Value::Text("a".into()), Value::Bytes(b"a".into()), Some(Equal)),
        (Value::Text("1".into()), Value::integer(1), None),
    ];
    for (a, b, expected) in cases {
        assert_eq!(
            (a.compare(&b), b.compare(&a)),
            (expected, expected.map(|order| order.reverse())),
            "{a:?}"
        );
    }
}

#[test]
fn a_floor_key_divides_any_comparable_column_as_its_value_does() {
    let rng = &mut Rng::with_seed(3);
    let mut keys = Vec::new();
    for data_type in random::types().into_iter().filter(has_order_keys) {
        let array = random::column(rng, &data_type, 60, 60);
        let nulls = ColumnSlice::Plain(array.clone()).order_keys(&mut keys);
        let rows = rows_of(&array);
        assert!(
            (0..array.len()).all(|row| rows[row].is_none() == nulls.as_ref().is_some_and(|n| n.is_null(row)))
        );
        for other in random::types().iter().filter(|other| comparable(other, &data_type)) {
            for threshold in rows_of(&random::values(rng, other, 12)).iter().chain(&rows[..3]).flatten() {
                let floor = floor_key(threshold, &data_type);
                for (value, &key) in
                    rows.iter().zip(&keys).filter_map(|(value, key)| Some((value.as_ref()?, key)))
                {
                    assert_eq!(
                        Some(key) <= floor,
                        order(value, threshold).is_le(),
                        "{value:?} {threshold:?}"
                    );
                }
            }
        }
    }
}
