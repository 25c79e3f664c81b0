//! Conditions against plain code with three truth values.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, TimeUnit};
use arrowwood_io::{Condition, Source};
use arrowwood_table::{Error, Value, limits};
use fastrand::Rng;

use crate::files::{batch, open, parquet, shown, stream};
use crate::oracle::scan;

const ROWS: usize = 60;
const COLUMNS: [&str; 3] = ["order", "float", "wide"];

/// A random condition, and its truth for each row of some columns.
fn random(rng: &mut Rng, columns: &[Vec<Option<f64>>], depth: usize) -> (String, Vec<Option<bool>>) {
    let [a, b] = [(); 2].map(|()| rng.usize(..COLUMNS.len()));
    let number = f64::from(rng.i8(-5..5)) / 2.0;
    let (sign, holds): (_, fn(&f64, &f64) -> bool) = [
        ("=", f64::eq as _),
        ("<>", f64::ne as _),
        ("<", f64::lt as _),
        ("<=", f64::le as _),
        (">", f64::gt as _),
        (">=", f64::ge as _),
    ][rng.usize(..6)];
    let each = |test: &dyn Fn(Option<f64>, Option<f64>) -> Option<bool>| {
        (0..ROWS).map(|row| test(columns[a][row], columns[b][row])).collect()
    };
    let (name, other) = (COLUMNS[a], COLUMNS[b]);
    match rng.usize(..if depth == 0 { 7 } else { 14 }) {
        0 => (format!("{name} {sign} {number}"), each(&|x, _| Some(holds(&x?, &number)))),
        1 => (format!("{number} {sign} {name}"), each(&|x, _| Some(holds(&number, &x?)))),
        2 => (format!("{name} {sign} {other}"), each(&|x, y| Some(holds(&x?, &y?)))),
        3 => (format!("{name} IS NULL"), each(&|x, _| Some(x.is_none()))),
        4 => (format!("{name} NOT IN ({number}, 1)"), each(&|x, _| Some(![number, 1.0].contains(&x?)))),
        5 => (format!("{name} in ({number}, NULL)"), each(&|x, _| (x? == number).then_some(true))),
        6 => (format!("{name} BETWEEN {number} AND 1"), each(&|x, _| Some((number..=1.0).contains(&x?)))),
        form => {
            let [(left, lefts), (right, rights)] = [(); 2].map(|()| random(rng, columns, depth - 1));
            let join = |decisive: bool| {
                let truth = |(x, y): (&Option<bool>, &Option<bool>)| {
                    if [*x, *y].contains(&Some(decisive)) { Some(decisive) } else { x.and(*y) }
                };
                lefts.iter().zip(&rights).map(truth).collect()
            };
            match form {
                7 => (
                    format!("({left}) IS NOT TRUE"),
                    lefts.iter().map(|&truth| Some(truth != Some(true))).collect(),
                ),
                8 | 9 => {
                    (format!("NOT ({left})"), lefts.iter().map(|truth| truth.map(|truth| !truth)).collect())
                }
                10 | 11 => (format!("({left}) AND ({right})"), join(false)),
                _ => (format!("({left}) OR ({right})"), join(true)),
            }
        }
    }
}

#[test]
fn random_conditions_derive_and_filter_as_sql_does() {
    let rng = &mut Rng::with_seed(1);
    let columns = [1.0, 0.5, 0.5].map(|step| {
        (0..ROWS).map(|_| (rng.u8(..5) > 0).then(|| step * f64::from(rng.i8(-2..3)))).collect::<Vec<_>>()
    });
    let typed =
        |column: usize, data_type| cast(&Float64Array::from(columns[column].clone()), &data_type).unwrap();
    let odd_floats = columns[1]
        .iter()
        .map(|number| number.map_or(f64::NAN, |number| if number == 0.0 { -0.0 } else { number }));
    let arrays = [
        typed(0, DataType::Int8),
        Arc::new(odd_floats.collect::<Float64Array>()),
        typed(2, DataType::Decimal128(30, 2)),
    ];
    let numbered = ("row", Arc::new(Int64Array::from_iter_values(0..ROWS as i64)) as ArrayRef);
    let rows = RecordBatch::try_from_iter(COLUMNS.into_iter().zip(arrays).chain([numbered])).unwrap();
    let file = parquet(&rows, Default::default());

    for round in 0..300 {
        let source = || {
            if round % 2 == 0 {
                open(&file).unwrap()
            } else {
                stream(vec![rows.slice(0, 7), rows.slice(7, ROWS - 7)])
            }
        };
        let (text, truths) = random(rng, &columns, 3);
        let (mut derived, mut filtered) = (source(), source());
        derived.derive(Condition::parse(&text).unwrap()).unwrap();
        let expected: Vec<_> = truths.iter().map(|truth| truth.map(Value::Bool)).collect();
        assert_eq!(scan(derived, std::slice::from_ref(&text)).unwrap(), [expected], "{text}");
        filtered.filter(Condition::parse(&text).unwrap()).unwrap();
        let kept =
            (0..ROWS).filter(|&row| truths[row] == Some(true)).map(|row| Some(Value::integer(row as u64)));
        assert_eq!(scan(filtered, &["row".into()]).unwrap(), [kept.collect::<Vec<_>>()], "{text}");
    }
}

fn filtered(mut source: Source, condition: &str) -> Result<Source, Error> {
    source.filter(Condition::parse(condition)?).map(|()| source)
}

#[test]
fn values_are_compared_exactly_in_the_columns_own_type() {
    let zoned = DataType::Timestamp(TimeUnit::Second, Some("Europe/Paris".into()));
    let cases = [
        ("9007199254740992|9007199254740993", DataType::Int64, "x > 9007199254740992.5", "9007199254740993"),
        ("0|255", DataType::UInt8, "x > -1 AND x < 1e3 AND x <> 0", "255"),
        ("0.1|0.2", DataType::Float32, "x = 0.1", "0.1"),
        ("it's|B", DataType::Utf8View, "\"X\" = 'it''s'", "it's"),
        ("true|false", DataType::Boolean, "NOT x", "false"),
        ("2024-01-31|2024-02-01", DataType::Date32, "x >= TIMESTAMP '2024-01-31 09:30'", "2024-02-01"),
        ("2024-01-30T22:59:59Z|2024-01-30T23:00:00Z", zoned, "x < DATE '2024-01-31'", "2024-01-30T22:59:59Z"),
    ];
    for (texts, data_type, condition, kept) in cases {
        let source =
            stream(vec![batch(cast(&StringArray::from_iter_values(texts.split('|')), &data_type).unwrap())]);
        assert_eq!(shown(filtered(source, condition)).unwrap().rsplit(' ').next(), Some(kept), "{condition}");
    }
}

#[test]
fn mistakes_are_explained_and_limits_are_kept() {
    let apply = |condition: &str| filtered(open(b"month,origin\n1,JFK\n").unwrap(), condition);
    let brackets = |levels| {
        format!("{}month IN (1){}", "NOT (month < 0 OR month > 0 AND ".repeat(levels), ")".repeat(levels))
    };
    let chain = |length| vec!["month=1"; length].join(" OR ");
    for condition in [brackets(limits::NESTING), chain(10_000)] {
        assert_eq!(shown(apply(&condition)).unwrap(), "month Int64 1; origin Utf8 JFK");
    }
    let cases = [
        ("mnth < 7".to_owned(), r#"did you mean "month""#),
        ("origin = JFK".to_owned(), "single quotes"),
        ("origin > 7".to_owned(), "compare it with text"),
        ("month = 'May'".to_owned(), "compare it with a number"),
        ("month = origin".to_owned(), "can't be compared"),
        ("month + 1 > 2".to_owned(), "use comparisons"),
        ("month <".to_owned(), "the end"),
        ("month < 7; DROP TABLE t".to_owned(), "use comparisons"),
        (brackets(limits::NESTING + 1), "limit of 64"),
        ("NOT ".repeat(10_000) + "month = 1", "limit of 64"),
        ("1+".repeat(60_000) + "1", "not supported"),
        (chain(20_000), "limit of 128 KiB"),
    ];
    for (condition, part) in cases {
        let error = apply(&condition).err().unwrap();
        assert!(error.is_usage() && error.to_string().contains(part), "{error}");
    }
}
