//! Codes, levels, bins and thresholds.

use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::{DataType, Field, Int16Type, Schema};
use arrowwood_io::Request;
use arrowwood_table::{Codes, Error, Kind, Progress, Value};
use fastrand::Rng;

use crate::files::{FROM_PYARROW, batch, open, parquet, read_all, read_column, stream};
use crate::oracle::{check, rows_of};
use crate::random;

#[test]
fn every_type_is_coded_in_value_order_however_it_is_batched() {
    let rng = &mut Rng::with_seed(1);
    for data_type in random::types() {
        for (rows, distinct) in [(0, 1), (1, 1), (300, 5), (3000, 300), (12_000, 3000)] {
            let array = random::column(rng, &data_type, rows, distinct);
            let step = rng.usize(1..=rows / 2 + 1);
            let batches =
                (0..=rows).step_by(step).map(|start| batch(array.slice(start, step.min(rows - start))));
            let column = read_column(batches.collect());
            check(&column, &rows_of(&array));
            check(&column.into_levels(), &rows_of(&array));
        }
    }
}

#[test]
fn dictionaries_may_differ_and_hold_duplicates_nulls_and_nan() {
    let rng = &mut Rng::with_seed(2);
    for data_type in [DataType::LargeUtf8, DataType::Float32, DataType::Int64, DataType::Decimal128(38, 2)] {
        for distinct in [4, 200, 2000] {
            let mut part = || -> ArrayRef {
                let values = random::column(rng, &data_type, 2 * distinct, distinct);
                let keys = (0..6000).map(|_| (rng.u8(..9) > 0).then(|| rng.i16(0..values.len() as i16)));
                Arc::new(DictionaryArray::<Int16Type>::new(keys.collect(), values))
            };
            let (first, second) = (part(), part());
            let parts = [first.slice(0, 100), first.slice(100, 5900), second];
            let rows = parts.iter().flat_map(|part| rows_of(part)).collect();
            check(&read_column(parts.map(batch).into()), &rows);
        }
    }
}

#[test]
fn codes_take_the_narrowest_width_and_can_be_taken_back() {
    for levels in [255, 256, 257, 65_536, 65_537] {
        for missing in [0, 1] {
            let array: StringArray =
                (0..levels).map(|level| Some(level.to_string())).chain(vec![None; missing]).collect();
            let mut column = read_column(vec![batch(Arc::new(array.clone()))]);
            check(&column, &rows_of(&array));
            assert!(match column.take_codes() {
                Codes::U8(codes) => codes.into_inner().into_vec::<u8>().is_ok(),
                Codes::U16(codes) => codes.into_inner().into_vec::<u16>().is_ok(),
                Codes::U32(codes) => codes.into_inner().into_vec::<u32>().is_ok(),
            });
            assert_eq!((column.len(), column.cardinality()), (array.len(), levels));
        }
    }
}

#[test]
fn bins_are_even_and_a_repeated_value_has_its_own() {
    let rng = &mut Rng::with_seed(3);
    let shapes: [fn(f64, usize) -> f64; 6] = [
        |draw, _| draw - 0.5,
        |draw, _| (draw * 600.0 - 300.0).exp(),
        |draw, _| 1.0 + draw * 1e-10,
        |_, row| row as f64,
        |draw, row| if row % 2 == 0 { 0.25 } else { draw },
        |draw, row| if row % 3 == 0 { f64::INFINITY } else { 1.0 / (draw - 0.5) },
    ];
    // Cuts are moved to suit the lookup table only when there are many rows.
    for (shape, rows) in shapes.into_iter().flat_map(|shape| [(shape, 20_000), (shape, 200_000)]) {
        let array: Float64Array = (0..rows).map(|row| shape(rng.f64(), row)).collect();
        let column = read_column(vec![batch(Arc::new(array.clone()))]);
        check(&column, &rows_of(&array));
        let mut sizes = [0; 256];
        (0..rows).for_each(|row| sizes[column.codes().get(row) as usize] += 1);
        assert!(
            (0..=255)
                .all(|code| sizes[usize::from(code)] < rows / 100 || column.bins().unwrap().is_single(code))
        );
    }
}

#[test]
fn thresholds_are_as_near_the_midpoint_as_the_type_allows() {
    const DAY: i64 = 86_400_000;
    let cases: [(ArrayRef, &str); 12] = [
        (Arc::new(Int32Array::from(vec![20_180_130, 20_180_131])), "20180130"),
        (Arc::new(Int8Array::from(vec![-4, -1])), "-3"),
        (Arc::new(Int64Array::from(vec![i64::MIN, i64::MAX])), "-1"),
        (Arc::new(UInt64Array::from(vec![u64::MAX - 2, u64::MAX])), "18446744073709551614"),
        (Arc::new(Float64Array::from(vec![0.0, 1e-7])), "5e-8"),
        (Arc::new(Float64Array::from(vec![1.0_f64.next_down(), 1.0])), "0.9999999999999999"),
        (Arc::new(Float64Array::from(vec![f64::NEG_INFINITY, 1.0])), "-inf"),
        (Arc::new(Float64Array::from(vec![f64::NEG_INFINITY, f64::INFINITY])), "0"),
        (Arc::new(Float32Array::from(vec![1.0, f32::INFINITY])), "3.4028235e38"),
        (Arc::new(Date64Array::from(vec![0, 3 * DAY])), "1970-01-02"),
        (Arc::new(TimestampNanosecondArray::from(vec![1, 2])), "1970-01-01T00:00:00.000000001"),
        (Arc::new(Decimal128Array::from(vec![-25, 110]).with_precision_and_scale(5, 2).unwrap()), "0.42"),
    ];
    for (array, expected) in cases {
        let column = read_column(vec![batch(array)]);
        assert_eq!(column.threshold(0, 1).display(column.data_type()), expected);
    }
}

fn ordinal(levels: &[&str], keys: &[i16]) -> RecordBatch {
    let array =
        DictionaryArray::new(Int16Array::from(keys.to_vec()), Arc::new(StringArray::from(levels.to_vec())));
    let field = Field::new("x", array.data_type().clone(), true).with_dict_is_ordered(true);
    RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(array)]).unwrap()
}

#[test]
fn an_ordered_dictionary_keeps_its_declared_levels() {
    let column =
        read_column(vec![ordinal(&["low", "high"], &[1]), ordinal(&["low", "mid", "high"], &[0, 2])]);
    assert_eq!(column.kind(), Kind::Ordinal);
    assert_eq!(column.levels().unwrap().as_string::<i32>(), &StringArray::from(vec!["low", "mid", "high"]));
    assert_eq!(*column.codes(), Codes::U8(vec![2, 0, 2].into()));
    assert_eq!(column.threshold(0, 2), Value::integer(1));
    assert_eq!(*column.into_levels().codes(), Codes::U8(vec![0, 1, 0].into()));

    let conflicting = stream(vec![ordinal(&["a", "b"], &[0]), ordinal(&["b", "a"], &[0])]);
    assert!(matches!(read_all(conflicting), Err(Error::ConflictingOrder { .. })));
}

#[test]
fn parquet_gives_a_declared_order_only_if_its_writer_kept_it() {
    let size = read_all(open(FROM_PYARROW).unwrap()).unwrap().columns.remove(1);
    assert_eq!(size.levels().unwrap().as_string::<i32>(), &StringArray::from(vec!["low", "mid", "high"]));
    assert_eq!((size.kind(), size.codes()), (Kind::Ordinal, &Codes::U8(vec![2, 3, 0].into())));

    let bytes = parquet(&ordinal(&["low", "high"], &[1, 0]), Default::default());
    assert_eq!(read_all(open(&bytes).unwrap()).unwrap().columns[0].kind(), Kind::Categorical);
}

#[test]
fn a_long_ordered_dictionary_is_binned_by_position() {
    let levels: Vec<_> = (0..1000).rev().map(|level| level.to_string()).collect();
    let levels: Vec<_> = levels.iter().map(String::as_str).collect();
    let column = read_column(vec![ordinal(&levels, &(0..1000).collect::<Vec<_>>())]);
    let mut keys = Vec::new();
    column.bins().unwrap().gather(&[999, 0, 500], &mut keys);
    assert_eq!(keys, [999, 0, 500]);
    assert_eq!(column.levels().unwrap().len(), 1000);
    assert!((0..1000).map(|row| column.codes().get(row)).is_sorted());
}

#[test]
fn numbers_are_the_nearest_floats() {
    let rng = &mut Rng::with_seed(4);
    for data_type in random::types().iter().filter(|data_type| data_type.is_numeric()) {
        let array = random::column(rng, data_type, 1000, 600);
        let exact_text = |value: Value| value.display(&DataType::Float64).parse::<f64>().unwrap();
        let expected: Vec<_> = rows_of(&array).into_iter().map(|value| value.map(exact_text)).collect();
        let requests = [Request::Numbers("x".into()), Request::Feature("x".into())];
        let table = stream(vec![batch(array)]).read(&requests, &Progress::default()).unwrap();
        for numbers in [&table.numbers[0], &table.columns[0].numbers().unwrap()] {
            assert!(numbers.iter().map(|&number| (!number.is_nan()).then_some(number)).eq(expected.clone()));
        }
    }
}
