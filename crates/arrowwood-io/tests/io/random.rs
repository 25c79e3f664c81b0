//! Random arrays of every supported type.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BooleanArray, StringArray, UInt32Array, make_array, new_null_array};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, TimeUnit};
use fastrand::Rng;

pub fn types() -> Vec<DataType> {
    use DataType::*;
    let numbers = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64];
    let decimals = [Decimal32(9, 2), Decimal64(18, 0), Decimal128(38, 10), Decimal256(76, 40)];
    let temporal = [
        Date32,
        Date64,
        Time32(TimeUnit::Millisecond),
        Time64(TimeUnit::Nanosecond),
        Timestamp(TimeUnit::Second, None),
        Timestamp(TimeUnit::Nanosecond, Some("Europe/Paris".into())),
        Duration(TimeUnit::Microsecond),
    ];
    let others = [Null, Boolean, Utf8, LargeUtf8, Utf8View, Binary, BinaryView, FixedSizeBinary(3)];
    [&numbers[..], &decimals, &temporal, &others].concat()
}

/// Values of any bit pattern, with the extremes among them.
pub fn values(rng: &mut Rng, data_type: &DataType, count: usize) -> ArrayRef {
    let width = match data_type {
        DataType::Null => return new_null_array(data_type, count),
        DataType::Boolean => return Arc::new((0..count).map(|_| Some(rng.bool())).collect::<BooleanArray>()),
        DataType::FixedSizeBinary(width) => *width as usize,
        _ => match data_type.primitive_width() {
            Some(width) => width,
            None => {
                let word = |_| {
                    Some(
                        (0..rng.usize(..9))
                            .map(|_| ['a', 'B', 'é', '"', '\n'][rng.usize(..5)])
                            .collect::<String>(),
                    )
                };
                return cast(&(0..count).map(word).collect::<StringArray>(), data_type).unwrap();
            }
        },
    };
    let value = |_| {
        let (low, top) = [(0, 0), (0, 0x80), (0xFF, 0x7F), (0xFF, 0xFF)][rng.usize(..4)];
        let mut bytes: Vec<u8> = [vec![low; width - 1], vec![top]].concat();
        match rng.u8(..8) {
            0 => {}
            1 => bytes[0] = rng.u8(..),
            _ => rng.fill(&mut bytes),
        }
        bytes
    };
    let bytes = Buffer::from_slice_ref((0..count).flat_map(value).collect::<Vec<_>>());
    make_array(
        ArrayData::builder(data_type.clone())
            .len(count)
            .add_buffer(bytes)
            .align_buffers(true)
            .build()
            .unwrap(),
    )
}

/// Rows drawn unevenly from about `distinct` values, in a slice with garbage under its nulls.
pub fn column(rng: &mut Rng, data_type: &DataType, rows: usize, distinct: usize) -> ArrayRef {
    let values = values(rng, data_type, distinct);
    let (skew, null_share) = (rng.i32(1..6), [0.0, 0.05, 0.9][rng.usize(..3)]);
    let picks: UInt32Array = (0..rows + 3).map(|_| (rng.f64().powi(skew) * distinct as f64) as u32).collect();
    let mut array = take(&values, &picks, None).unwrap();
    if null_share > 0.0 && *data_type != DataType::Null {
        let nulls: NullBuffer = (0..array.len()).map(|_| rng.f64() >= null_share).collect();
        array = make_array(array.to_data().into_builder().nulls(Some(nulls)).build().unwrap());
    }
    array.slice(3, rows)
}
