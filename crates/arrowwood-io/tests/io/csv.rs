//! The types and values of a CSV file's columns.

use std::sync::Arc;

use arrow::array::StringArray;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit::{Microsecond, Nanosecond, Second};
use arrowwood_io::{CsvOptions, DateOrder, DecimalMark, Expected, ReadOptions, Request};
use arrowwood_table::{Error, Progress};

use crate::files::{open, open_with, read_all, shown, texts, with_csv};

/// The type and the values, with `∅` for missing, of a column of these cells.
fn read_with(cells: &str, delimiter: char, options: &ReadOptions) -> Result<(DataType, String), Error> {
    let rows: Vec<_> = cells.split('|').map(|cell| format!("{cell}{delimiter}0\n")).collect();
    let file = format!("x{delimiter}y\n{}", rows.concat());
    let read = |memory| {
        let column = read_all(open_with(file.as_bytes(), &ReadOptions { memory, ..options.clone() })?)?
            .columns
            .remove(0);
        Ok((column.data_type().clone(), texts(&column)))
    };
    let (once, twice) = (read(usize::MAX), read(0));
    assert_eq!(once.as_ref().ok(), twice.as_ref().ok());
    once
}

fn check(delimiter: char, cases: &[(&str, DataType, &str)]) {
    for (cells, data_type, values) in cases {
        let found = read_with(cells, delimiter, &ReadOptions::default()).map_err(|error| error.to_string());
        assert_eq!(found, Ok((data_type.clone(), values.to_string())), "{cells}");
    }
}

fn expecting(expected: Expected) -> ReadOptions {
    ReadOptions { expected: vec![expected], ..ReadOptions::default() }
}

#[test]
fn types_come_from_all_the_cells() {
    check(
        ',',
        &[
            ("1|-2||NA|+3| 4|?|-", Int64, "1|-2|∅|∅|3|4|∅|∅"),
            ("1000|\"2000\"| 3000 |N/A", Int64, "1000|2000|3000|∅"),
            ("1|2.5|1e3|NaN|-inf| 0.5", Float64, "1|2.5|1000|∅|-inf|0.5"),
            ("1000|2000|.5|−1", Float64, "1000|2000|0.5|-1"),
            ("007|12", Utf8, "007|12"),
            ("12345|00123", Utf8, "12345|00123"),
            ("18446744073709551617|1", Decimal128(38, 0), "18446744073709551617|1"),
            ("9223372036854775807|-9223372036854775808", Int64, "9223372036854775807|-9223372036854775808"),
            ("TRUE|false||True ", Boolean, "true|false|∅|true"),
            ("2|4|more", Utf8, "2|4|more"),
            ("1.2.10|1.2.11", Utf8, "1.2.10|1.2.11"),
            ("|NA", Null, "∅|∅"),
        ],
    );
}

#[test]
fn text_is_tidied_unless_it_is_quoted() {
    check(
        ',',
        &[
            ("\"a,\"\"b\"|1|NA|?", Utf8, "a,\"b|1|∅|∅"),
            (" a |a\u{a0}|\" a\"| \"b,c\" ", Utf8, "a|a| a|b,c"),
            ("\"NA\"|NA|\"\"||None|-", Utf8, "NA|∅||∅|None|-"),
            ("5'10\"|6'1\"|\"Al\" Y", Utf8, "5'10\"|6'1\"|\"Al\" Y"),
            ("cafe\u{301}|caf\u{e9}", Utf8, "café|café"),
            ("'=1+1|''=1|'tis|'-1", Utf8, "=1+1|'=1|'tis|'-1"),
            ("US|NA||DE", Utf8, "US|NA|∅|DE"),
            ("US|NA|Germany", Utf8, "US|∅|Germany"),
        ],
    );
}

#[test]
fn numbers_may_have_decimal_commas_and_groups() {
    check(
        ';',
        &[
            ("1,5|2|-0,25", Float64, "1.5|2|-0.25"),
            ("1000,5|2000,25", Float64, "1000.5|2000.25"),
            ("1.234|1.234,5", Float64, "1234|1234.5"),
            ("1 234,5|12\u{a0}345", Float64, "1234.5|12345"),
            ("1.234|0.5", Float64, "1.234|0.5"),
            ("1.234.567|1.000", Int64, "1234567|1000"),
        ],
    );
    check(
        ',',
        &[
            ("\"1,234\"|5", Int64, "1234|5"),
            ("\"1,234.5\"|\"12,34,567\"", Float64, "1234.5|1234567"),
            ("1.234", Float64, "1.234"),
        ],
    );
}

#[test]
fn dates_may_be_spelled_in_many_ways() {
    let spellings = "2024-01-31|2024/1/31|31.01.2024|31/01/2024|01/31/2024|31-Jan-24|\"Jan 31, 2024\"|Wed 31st January 2024|31.01.24";
    spellings.split('|').for_each(|date| check(',', &[(date, Date32, "2024-01-31")]));
    let times = "2024-01-31 21:30:00|2024-01-31T21:30|1/31/2024 9:30 PM|31.01.2024 21:30:00.000";
    times
        .split('|')
        .for_each(|time| check(',', &[(time, Timestamp(Microsecond, None), "2024-01-31T21:30:00")]));
    check(
        ',',
        &[
            ("01/02/2024|13/02/2024|NA", Date32, "2024-02-01|2024-02-13|∅"),
            ("2024-03-01 10:00:00+01", Timestamp(Microsecond, Some("UTC".into())), "2024-03-01T09:00:00Z"),
            (
                "2024-03-01 10:00:00.5|2024-03-01 10:00:00.000000001",
                Timestamp(Nanosecond, None),
                "2024-03-01T10:00:00.5|2024-03-01T10:00:00.000000001",
            ),
            ("09:30:00|9:30 pm", Time64(Microsecond), "09:30:00|21:30:00"),
        ],
    );
}

#[test]
fn what_is_ambiguous_names_the_option_that_settles_it() {
    let decimal = |mark| CsvOptions { decimal: Some(mark), ..CsvOptions::default() };
    let order = |order| CsvOptions { date_order: Some(order), ..CsvOptions::default() };
    let missing = CsvOptions { missing: Some(vec!["x".into(), "-999".into()]), ..CsvOptions::default() };
    let cases = [
        ("1.234|2.500", ';', "--decimal", decimal(DecimalMark::Comma), "1234|2500"),
        ("1,234|2", ';', "--decimal", decimal(DecimalMark::Comma), "1.234|2"),
        ("\"1,5\"|2", ',', "--decimal", decimal(DecimalMark::Comma), "1.5|2"),
        ("01/02/2024", ',', "--date-order", order(DateOrder::Mdy), "2024-01-02"),
        ("24/01/31", ',', "--date-order", order(DateOrder::Ymd), "2024-01-31"),
        ("1.5|x|2.5|-999", ',', "--missing", missing, "1.5|∅|2.5|∅"),
    ];
    for (cells, delimiter, option, csv, values) in cases {
        let message = read_with(cells, delimiter, &ReadOptions::default()).unwrap_err().to_string();
        assert!(message.contains(option) && message.contains(r#"column "x""#), "{message}");
        assert_eq!(read_with(cells, delimiter, &with_csv(csv)).unwrap().1, values);
    }
}

#[test]
fn one_sign_is_the_unit_of_a_column_of_numbers() {
    check(
        ',',
        &[
            ("\"$1,200\"|-$5|$-5|NA||$ -|7|'-$3", Int64, "1200|-5|-5|∅|∅|0|7|-3"),
            ("\"($1,200.00)\"|$(5.25)| $ 0.5 |+$.25|−$1", Float64, "-1200|-5.25|0.5|0.25|-1"),
            ("12%|12 %|-0.5%|(3%)|05%|%7|0|15|-", Float64, "12|12|-0.5|-3|5|7|0|15|∅"),
            ("£ 3|£4", Int64, "3|4"),
            ("US$ 3|-US$4", Int64, "3|-4"),
            ("\"1.200,50 €\"|\"-1,5\u{a0}€\"", Float64, "1200.5|-1.5"),
            ("$|$$|$$$", Utf8, "$|$$|$$$"),
            ("1$2|3$4", Utf8, "1$2|3$4"),
            ("$5-$9|$10-$19", Utf8, "$5-$9|$10-$19"),
            ("<5%|>5%|5% off", Utf8, "<5%|>5%|5% off"),
        ],
    );
    check(';', &[("1.200,50 €|3 €|1.000 €", Float64, "1200.5|3|1000"), ("R$ 1 200,5", Float64, "1200.5")]);
    assert_eq!(read_with("$5|$1.5", ',', &expecting(Expected::new("x", Int64))).unwrap().1, "5|1.5");
    assert_eq!(read_with("$5|€1", ',', &expecting(Expected::new("x", Utf8))).unwrap().1, "$5|€1");
}

#[test]
fn signs_that_leave_a_value_in_doubt_are_refused() {
    let cases = [
        ("$5|$6|€7", ',', r#"row 3: "€7" is not in the same unit as "$5"; convert"#),
        ("5%|$6", ',', r#"row 2: "$6" is not in the same unit as "5%""#),
        ("US$5|C$6", ',', r#"row 2: "C$6" is not in the same unit"#),
        ("12%|0.12", ',', r#"row 2: "0.12" has no sign"#),
        ("$5|$20+", ',', r#"row 2: "$20+" is not a plain number"#),
        ("$5|(-$6)", ',', r#"row 2: "(-$6)" is not a plain number"#),
        ("5|(12)", ',', r#"row 2: "(12)" is not a plain number"#),
        ("$1.5|$2.5|free", ',', r#"row 3: "free" is not a number"#),
        ("1.200 €|3 €", ';', "--decimal"),
    ];
    for (cells, delimiter, part) in cases {
        let message = read_with(cells, delimiter, &ReadOptions::default()).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_categorical_column_keeps_its_text_unless_it_is_plainly_spelled() {
    let options = ReadOptions { categorical: vec!["y,X".into()], ..ReadOptions::default() };
    let codes = [
        "1E4|10E3|47E5900",
        "1.1|1.10",
        "1000|1000.0",
        "+1|1",
        "$5|$5.00|€5",
        "13.01.10|13.1.2010",
        "1 000|1000",
    ];
    for cells in codes {
        assert_eq!(read_with(cells, ',', &options).unwrap(), (Utf8, cells.to_owned()));
    }
    let values = [
        ("1|-2|NA", Int64, "1|-2|∅"),
        ("10001|20002", Int64, "10001|20002"),
        ("1000.0||2.0", Float64, "1000|∅|2"),
        ("True|False", Boolean, "true|false"),
        ("2024-01-31", Date32, "2024-01-31"),
    ];
    for (cells, data_type, values) in values {
        assert_eq!(read_with(cells, ',', &options).unwrap(), (data_type, values.to_owned()));
    }
}

#[test]
fn plainer_columns_settle_ambiguous_ones_and_unread_ones_do_not_matter() {
    let table = read_all(open(b"a;b;c;d\n1.234;0,5;01/02/2024;01/13/2024\n").unwrap()).unwrap();
    assert_eq!(
        table.columns.iter().map(texts).collect::<Vec<_>>(),
        ["1234", "0.5", "2024-01-02", "2024-01-13"]
    );
    assert_eq!(shown(open("a;b\n1.234;0,5 €\n".as_bytes())).unwrap(), "a Int64 1234; b Float64 0.5");
    assert!(shown(open(b"a;b\n1.234;$0.5\n")).unwrap_err().contains("--decimal"));
    let source = open(b"a,b\n01/02/2024,7\n").unwrap();
    assert_eq!(
        texts(&source.read(&[Request::Feature("b".into())], &Progress::default()).unwrap().columns[0]),
        "7"
    );
}

#[test]
fn a_date_does_not_mix_with_an_instant() {
    let read = read_with("2024-02-29|2024-03-01 10:00:00+01:00", ',', &ReadOptions::default());
    assert!(read.unwrap_err().to_string().contains("has an offset from UTC"));
}

#[test]
fn an_expected_type_gives_its_family() {
    let cases = [
        ("1|2.50", LargeUtf8, Utf8, "1|2.50"),
        ("1|1.5", Int32, Float64, "1|1.5"),
        ("007", UInt8, Int64, "7"),
        ("0.1|7.038531e-26", Float32, Float32, "0.1|7.038531e-26"),
        ("1|0|TRUE", Boolean, Boolean, "true|false|true"),
        ("", Date64, Date32, "∅"),
        ("09:30:00", Time32(Second), Time64(Nanosecond), "09:30:00"),
    ];
    for (cells, wanted, data_type, values) in cases {
        assert_eq!(
            read_with(cells, ',', &expecting(Expected::new("X", wanted))).unwrap(),
            (data_type, values.to_owned())
        );
    }
    let message = read_with("1|two", ',', &expecting(Expected::new("x", Int64))).unwrap_err().to_string();
    assert!(message.contains(r#"row 2: "two" is not a number"#), "{message}");
}

#[test]
fn known_levels_say_what_is_missing() {
    let knowing = |levels: Vec<&str>| {
        expecting(Expected { levels: Some(Arc::new(StringArray::from(levels))), ..Expected::new("x", Utf8) })
    };
    assert_eq!(read_with("NA|?| a", ',', &knowing(vec![" a", "?", "NA"])).unwrap().1, "NA|?| a");
    assert_eq!(read_with("NA|US", ',', &knowing(vec!["Chad", "US"])).unwrap().1, "∅|US");
}

#[test]
fn a_late_cell_changes_the_whole_column_or_is_pointed_out() {
    let numbers = format!("x\n{}", "1000\n".repeat(899_999));
    let read = |last: &str| read_all(open(format!("{numbers}{last}\n").as_bytes()).unwrap());
    assert_eq!(read("0.5").unwrap().columns[0].numbers().unwrap()[899_998..], [1000.0, 0.5]);
    assert_eq!(read("007").unwrap().columns[0].data_type(), &Utf8);
    let message = read("oops").unwrap_err().to_string();
    assert!(message.contains(r#"column "x", row 900000: "oops" is not a number"#), "{message}");

    let source = open(format!("{numbers}oops\n").as_bytes()).unwrap();
    assert_eq!(
        source.read(&[Request::Levels("x".into())], &Progress::default()).unwrap().columns[0].cardinality(),
        2
    );
}
