//! The text and nodes exports.

use arrowwood::{Algorithm, ExportFormat, Task};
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
