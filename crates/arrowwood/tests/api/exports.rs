//! The exports as text. `just test-exports` runs them in databases and a browser.

use arrowwood::arrow::datatypes::{DataType, TimeUnit};
use arrowwood::{Algorithm, Dialect, Error, ExportFormat, ExportOptions, Model, Progress, SqlOutput, Task};
use serde_json::json;

use crate::common::*;

#[test]
fn text_spells_out_every_route() {
    let size = floats([Some(1.0), Some(2.0), None, Some(1.0), Some(2.0), Some(2.0), Some(3.0)]);
    let data = table([("kind of", letters("pppqqrr")), ("size", size), ("y", letters("abacccc"))]);
    let expected = r#"y: c (57.1% of 7 rows)
├─ "kind of" = p: a (66.7% of 3 rows)
│  ├─ size <= 1.5 or missing: a (100.0% of 2 rows)
│  └─ size > 1.5: b (100.0% of 1 row)
└─ "kind of" in {q, r} *: c (100.0% of 4 rows)

Figures are of the training rows.
* Missing values take this branch, though no training row here had one.
At a split into two sets of levels, any other level goes where a missing value does.
"#;
    assert_eq!(exported(&fit(data), ExportFormat::Text), expected);
}

#[test]
fn nodes_have_the_documented_form() {
    let model =
        fit_with(xy(letters("qp_"), letters("abb")), |options| options.tree.algorithm = Algorithm::Id3);
    let expected = json!([
        {"id": 0, "weight": 3, "counts": [1, 2], "prediction": "b",
         "feature": "x", "values": [["p"], ["q"], []], "children": [1, 2, 3], "missing": 2},
        {"id": 1, "weight": 1, "counts": [0, 1], "prediction": "b"},
        {"id": 2, "weight": 1, "counts": [1, 0], "prediction": "a"},
        {"id": 3, "weight": 1, "counts": [0, 1], "prediction": "b"},
    ]);
    assert_eq!(nodes(&model), expected);

    let model = fit_with(xy(floats([80.0, 85.0]), floats([1.0, 2.0])), |options| {
        options.task = Some(Task::Regression)
    });
    let expected = json!({"id": 0, "weight": 2, "prediction": 1.5,
                          "feature": "x", "threshold": 82.5, "children": [1, 2], "missing": 1});
    assert_eq!(nodes(&model)[0], expected);
}

#[test]
fn an_outline_is_short_however_many_the_levels() {
    let data = xy(texts((0..1000).map(|level| format!("v{level:03}"))), letters(&"ab".repeat(500)));
    for (algorithm, cut_short) in
        [(Algorithm::Cart, "{v000, v002, v004, v006, … 496 more}"), (Algorithm::Id3, "… 995 more branches")]
    {
        let mut out = Vec::new();
        arrowwood::outline(
            &fit_with(data.clone(), |options| options.tree.algorithm = algorithm),
            3,
            &mut out,
        )
        .unwrap();
        let outline = String::from_utf8(out).unwrap();
        assert!(outline.contains(cut_short) && outline.len() < 400, "{outline}");
    }
}

fn sql(model: &Model, dialect: Dialect, output: SqlOutput) -> Result<String, Error> {
    let options = ExportOptions { dialect: Some(dialect), output: Some(output), ..ExportFormat::Sql.into() };
    Ok(arrowwood::export(model, options, &Progress::default())?.text)
}

#[test]
fn a_depth_limit_says_what_it_left_out() {
    let model = fit(xy(integers(0..64), floats((0..64).map(|row| f64::from(row) + 0.5))));
    for format in [ExportFormat::Text, ExportFormat::Dot, ExportFormat::Svg] {
        let top = exported(&model, ExportOptions { max_depth: Some(2), ..format.into() });
        assert!(top.contains("Shown to depth 2 of 6, which leaves out 120 of 127 nodes."), "{top}");
        assert_eq!(top.matches("… 16 leaves").count(), 4, "{top}");
        assert!(!exported(&model, ExportOptions { max_depth: Some(6), ..format.into() }).contains("leaves"));
    }
    assert!(exported(&model, ExportFormat::Svg).contains("Shown to depth 5 of 6"));
}

#[test]
fn each_dialect_spells_text_in_its_own_way() {
    let model = fit(table([("a\"`", texts(["'\\${\u{1b}", "z", "z"])), ("y", letters("abb"))]));
    let tests = [
        (Dialect::DuckDb, r#"CAST("a""`" AS TEXT) COLLATE "C" = ('''\${' || chr(27))"#),
        (Dialect::Postgres, r#"CAST("a""`" AS TEXT) COLLATE "C" = E'''\\${\u001b'"#),
        (Dialect::Sqlite, r#"`a"``` COLLATE BINARY = ('''\${' || char(27))"#),
        (Dialect::Spark, r#"BINARY(`a"```) = BINARY('\u0027\\\u0024{\u001b')"#),
    ];
    for (dialect, test) in tests {
        let expected = format!("CASE\n  WHEN {test} THEN 1\n  ELSE 2\nEND\n");
        assert_eq!(sql(&model, dialect, SqlOutput::Leaf).unwrap(), expected);
    }
}

#[test]
fn sql_that_could_not_agree_is_refused() {
    let refuses = |model: &Model, dialect, cause| {
        assert_says(sql(model, dialect, SqlOutput::Prediction), false, &[cause])
    };
    let xor =
        |a: &str, b: &str| fit(table([(a, letters("ppqq")), (b, letters("pqpq")), ("y", letters("abba"))]));
    for dialect in [Dialect::DuckDb, Dialect::Sqlite, Dialect::Spark] {
        refuses(&xor("age", "Age"), dialect, r#"column "Age", as it takes it for "age""#);
    }
    assert!(sql(&xor("age", "Age"), Dialect::Postgres, SqlOutput::Prediction).is_ok());
    refuses(&xor(&"é".repeat(32), &"é".repeat(33)), Dialect::Postgres, "takes it for");
    refuses(&xor("${x}", "b"), Dialect::Spark, "variable");
    let typed = |values: [i64; 2], data_type| fit(xy(recast(&integers(values), data_type), letters("ab")));
    refuses(&typed([1, 2], DataType::Timestamp(TimeUnit::Nanosecond, None)), Dialect::Spark, "microseconds");
    refuses(&typed([1 << 40, 1 << 41], DataType::Timestamp(TimeUnit::Second, None)), Dialect::DuckDb, "9999");
    refuses(&typed([1, 2], DataType::Decimal256(60, 2)), Dialect::DuckDb, "38 digits");

    let chain = xy(
        integers((0..8000).map(|row| row / 100)),
        letters(&("a".repeat(100) + &"b".repeat(100)).repeat(40)),
    );
    let chain = fit_with(chain, |options| options.tree.algorithm = Algorithm::C45);
    refuses(&chain, Dialect::Sqlite, "shares rows with missing values");
    assert!(
        sql(&chain, Dialect::Sqlite, SqlOutput::Leaf).is_ok()
            && sql(&chain, Dialect::DuckDb, SqlOutput::Prediction).is_ok()
    );
}

#[test]
fn names_and_levels_stay_text() {
    let awkward = "</script><b>\u{1b}[2J\u{9b}\u{202e}\u{fffe}";
    let levels = || texts([awkward, "plain"]);
    let model = fit_with(table([(&*format!("x{awkward}"), levels()), (awkward, levels())]), |options| {
        options.target = awkward.to_owned();
    });
    let rules = arrowwood::rules(&model, Default::default(), &Progress::default()).unwrap().to_string();
    let [text, dot, svg, html] =
        [ExportFormat::Text, ExportFormat::Dot, ExportFormat::Svg, ExportFormat::Html]
            .map(|format| exported(&model, format));
    for printed in [&rules, &text, &dot, &svg, &html] {
        assert!(printed.contains("[2J") && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{fffe}']));
    }
    assert!(!svg.contains("<b>") && !html.contains("<b>") && html.matches("</script").count() == 2);
}
