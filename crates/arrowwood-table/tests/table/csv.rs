//! The types and values of CSV files.

use arrow::datatypes::{DataType, TimeUnit};
use arrowwood_table::{Error, Place, Progress, ReadOptions, Request};

use crate::files::{open, open_with, read_all};
use crate::oracle::rows_of;

/// The type and the values, with `?` for missing, of a column of these cells.
fn read(cells: &str, wanted: Option<DataType>) -> Result<(DataType, String), Error> {
    let rows: Vec<_> = cells.split('|').map(|cell| format!("{cell},0\n")).collect();
    let options = ReadOptions {
        expected: wanted.map(|wanted| arrowwood_table::Expected::new("x", wanted)).into_iter().collect(),
        ..Default::default()
    };
    let column =
        read_all(open_with(format!("x,y\n{}", rows.concat()).as_bytes(), &options)?)?.columns.remove(0);
    let values = rows_of(&column.to_arrow()).into_iter();
    let texts: Vec<_> =
        values.map(|value| value.map_or("?".into(), |value| value.display(column.data_type()))).collect();
    Ok((column.data_type().clone(), texts.join("|")))
}

#[test]
fn types_come_from_all_the_cells() {
    let cases = [
        ("1|-2||NA|+3| 4", DataType::Int64, "1|-2|?|?|3|4"),
        ("1|2.5|1e3|NaN|-inf| 0.5", DataType::Float64, "1|2.5|1000|?|-inf|0.5"),
        ("007|12", DataType::Utf8, "007|12"),
        ("18446744073709551617|1", DataType::Decimal128(38, 0), "18446744073709551617|1"),
        ("TRUE|false|", DataType::Boolean, "true|false|?"),
        ("2024-02-29|NA", DataType::Date32, "2024-02-29|?"),
        (
            "2024-02-29|2024-03-01 10:00:00+01:00",
            DataType::Timestamp(TimeUnit::Microsecond, None),
            "2024-02-29T00:00:00|2024-03-01T09:00:00",
        ),
        ("\"a,\"\"b\"|1|NA", DataType::Utf8, "a,\"b|1|?"),
        ("|NA", DataType::Null, "?|?"),
    ];
    for (cells, data_type, values) in cases {
        assert_eq!(read(cells, None).unwrap(), (data_type, values.to_owned()));
    }
}

#[test]
fn a_wanted_type_gives_its_family() {
    let cases = [
        ("1|2", DataType::LargeUtf8, DataType::Utf8, "1|2"),
        ("1|1.5", DataType::Int32, DataType::Float64, "1|1.5"),
        ("007", DataType::UInt8, DataType::Int64, "7"),
        ("0.1", DataType::Float32, DataType::Float32, "0.1"),
        ("", DataType::Date64, DataType::Date32, "?"),
        ("09:30:00", DataType::Time32(TimeUnit::Second), DataType::Time64(TimeUnit::Nanosecond), "09:30:00"),
    ];
    for (cells, wanted, data_type, values) in cases {
        assert_eq!(read(cells, Some(wanted)).unwrap(), (data_type, values.to_owned()));
    }
    let refusal = read("1|two", Some(DataType::Int64));
    assert!(matches!(refusal, Err(Error::BadCell { place: Place { row: Some(2), .. }, .. })));
}

#[test]
fn a_late_fraction_widens_the_column_and_a_late_word_is_pointed_out() {
    let numbers = format!("x\n{}", "1\n".repeat(300_000));
    let widened = read_all(open(format!("{numbers}0.5\n").as_bytes()).unwrap()).unwrap();
    assert_eq!(widened.columns[0].numbers().unwrap()[300_000], 0.5);

    let source = || open(format!("{numbers}oops\n").as_bytes()).unwrap();
    let message = read_all(source()).unwrap_err().to_string();
    assert!(message.contains(r#"column "x", row 300001: "oops" is not a number"#), "{message}");
    let as_levels = source().read(&[Request::Levels("x".into())], &Progress::default()).unwrap();
    assert_eq!(as_levels.columns[0].cardinality(), 2);
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_are_not_data() {
    let table = read_all(open(b"\xEF\xBB\xBFx,y\r\n1,2\r\n").unwrap()).unwrap();
    assert_eq!((table.columns[0].name(), table.columns[1].numbers()), ("x", Some(vec![2.0])));
}

#[test]
fn malformed_files_are_refused() {
    for bytes in [&b""[..], b"x,y\n1\n", b"x,y\n1,2,3\n", b"x\n\xFF\n"] {
        assert!(matches!(open(bytes), Err(Error::NotCsv { .. })), "{bytes:?}");
    }
}
