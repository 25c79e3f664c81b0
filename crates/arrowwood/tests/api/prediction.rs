//! Routing, matching by value, and what is reported.

use std::sync::Arc;

use arrowwood::arrow::array::{ArrayRef, AsArray, DictionaryArray, NullArray};
use arrowwood::arrow::datatypes::{DataType, Int8Type, TimeUnit};
use arrowwood::{Algorithm, CategoricalSplit, Drift, PredictOptions, Task};

use crate::common::*;

#[test]
fn routes_equal_a_walk_of_the_exported_nodes() {
    for seed in 0..8 {
        let classes = [2, 0, 5, 2, 5, 2, 0, 0][seed as usize];
        let model = fit_with(random_table(seed, 1500, classes), |options| match seed % 4 {
            0 => options.tree.algorithm = Algorithm::Id3,
            1 => options.tree.categorical_split = Some(CategoricalSplit::OneVsRest),
            2 => options.categorical = vec!["small,single,vast,day".into()],
            _ => options.exclude = vec!["many".into()],
        });
        // More rows bring levels that the model never saw, and fill more than one run.
        let fresh = random_table(seed + 100, 4500, classes);
        assert!(leaves(&model, fresh.clone()) == follow_export(&model, &fresh), "seed {seed}");
    }
}

#[test]
fn a_level_among_very_many_is_found() {
    let x = texts((0..5000).map(|level| format!("{level:04}")));
    let y: String = (0..5000).map(|level| if level == 4000 { 'a' } else { 'b' }).collect();
    let data = xy(x, letters(&y));
    assert!(predicted(&fit(data.clone()), data) == y);
}

#[test]
fn values_are_matched_across_types() {
    let numeric = [
        DataType::UInt8,
        DataType::Int32,
        DataType::UInt64,
        DataType::Float32,
        DataType::Float64,
        DataType::Decimal64(9, 1),
        DataType::Decimal128(30, 3),
        DataType::Dictionary(Box::new(DataType::Int8), Box::new(DataType::Int64)),
    ];
    let x = integers([131, 132, 133]);
    for trained in &numeric {
        for categorical in [vec![], vec!["x".to_owned()]] {
            let model =
                fit_with(xy(recast(&x, trained.clone()), letters("aba")), |o| o.categorical = categorical);
            for found in &numeric {
                assert_eq!(
                    predicted(&model, only_x(recast(&x, found.clone()))),
                    "aba",
                    "{trained} on {found}"
                );
            }
        }
    }
    let model = fit(xy(letters("pq"), letters("ab")));
    for found in [DataType::LargeUtf8, DataType::Utf8View, DataType::Binary] {
        assert_eq!(predicted(&model, only_x(recast(&letters("qp"), found))), "ba");
    }
}

#[test]
fn thresholds_outside_the_input_type_still_divide_it() {
    let model = fit(xy(floats([Some(-1e30), Some(-1e29), Some(1e29), Some(1e30), None]), letters("abcda")));
    let x = integers([Some(i64::MIN), Some(0), Some(1), Some(i64::MAX), None]);
    assert_eq!(predicted(&model, only_x(x)), "bbcca");
    let x = recast(&integers([Some(0), Some(255), None]), DataType::UInt8);
    assert_eq!(predicted(&model, only_x(x)), "bca");

    let at = |values: [i64; 2], unit| recast(&integers(values), DataType::Timestamp(unit, None));
    let model = fit(xy(at([10, 12], TimeUnit::Second), letters("ab")));
    assert_eq!(predicted(&model, only_x(at([11_000, 11_001], TimeUnit::Millisecond))), "ab");
}

#[test]
fn decimals_beyond_64_bits_keep_their_order() {
    let decimals = |values: [f64; 4]| recast(&floats(values), DataType::Decimal128(38, 2));
    let extremes = decimals([-1e30, -1e25, 1e25, 1e30]);
    for (trained, y, expected) in [
        (decimals([-2.0, -1.0, 1.0, 2.0]), "abcd", "aadd"),
        (extremes.clone(), "abbb", "abbb"),
        (extremes.clone(), "aaab", "aaab"),
    ] {
        assert_eq!(predicted(&fit(xy(trained, letters(y))), only_x(extremes.clone())), expected);
    }
}

#[test]
fn a_null_column_is_all_missing_and_other_families_are_refused() {
    let nothing = || only_x(Arc::new(NullArray::new(2)));
    let (ordered, categorical) =
        (fit(xy(integers(0..3), letters("aab"))), fit(xy(letters("pqq"), letters("abb"))));
    assert_eq!(predicted(&ordered, nothing()), "aa");
    assert_eq!(predicted(&categorical, nothing()), "bb");
    assert_says(
        try_predict(&ordered, only_x(letters("1")), &Default::default()),
        false,
        &["\"x\"", "Utf8", "Int64"],
    );
}

#[test]
fn an_ordered_dictionary_keeps_its_training_order() {
    let grades = |keys: Vec<i8>, levels| -> ArrayRef {
        Arc::new(DictionaryArray::<Int8Type>::new(keys.into(), letters(levels)))
    };
    let model = fit(table([("grade", grades(vec![0, 0, 2, 2, 2], "zma")), ("y", letters("aabbb"))]));
    // `m` is the threshold, and `q` has no place in the order.
    assert_eq!(predicted(&model, table([("grade", letters("zmaq"))])), "aabb");
    assert_eq!(predicted(&model, table([("grade", grades(vec![0, 1], "az"))])), "ba");
}

#[test]
fn an_unseen_level_goes_as_missing_or_stops_at_a_multiway_split() {
    let data = xy(letters("pppqq_"), letters("aaabbb"));
    assert_eq!(predicted(&fit(data.clone()), only_x(letters("z"))), "b");
    let model = fit_with(data, |options| options.tree.algorithm = Algorithm::Id3);
    assert_eq!(leaves(&model, only_x(letters("pq_z"))), [1, 2, 3, 0]);
    assert_eq!(numbers(&output(&model, only_x(letters("z")))["proba_a"]), [0.5]);
}

#[test]
fn unseen_levels_and_drift_are_reported_or_refused() {
    let model = fit(xy(letters("ppppqqqq__"), letters("aaaabbbbbb")));
    let drifts =
        |x: &str| try_predict(&model, chunked(&only_x(letters(x)), 2), &Default::default()).unwrap().1.drifts;
    let unseen = Drift::UnseenLevels { column: "x".into(), rows: 2, first_row: 4, first_level: "z".into() };
    assert_eq!(drifts("pqpzqw"), [unseen]);
    let drift = Drift::MoreMissing { column: "x".into(), share: 0.75, trained_share: 0.2 };
    assert_eq!(drifts(&"___p".repeat(10)), [drift]);
    for ordinary in ["", "_", &"_ppq".repeat(500)] {
        assert_eq!(drifts(ordinary), []);
    }
    let strict = PredictOptions { strict: true, ..Default::default() };
    assert_says(try_predict(&model, only_x(letters("pz")), &strict), false, &["\"z\"", "row 2", "--strict"]);
    assert!(try_predict(&model, only_x(letters("pq")), &strict).is_ok());
}

#[test]
fn the_output_has_the_targets_type_and_the_kept_columns() {
    let y = recast(&integers([7, 3]), DataType::Int16);
    let data = table([("id", letters("u_")), ("x", integers([0, 1])), ("y", y.clone())]);
    let model = fit_with(data.clone(), |options| options.exclude = vec!["id".into()]);
    let options = PredictOptions { proba: true, leaf: true, keep: vec!["x,id".into()], ..Default::default() };
    let (out, report) = try_predict(&model, data.clone(), &options).unwrap();
    let names: Vec<_> = out.schema_ref().fields().iter().map(|field| field.name().as_str()).collect();
    assert_eq!(names, ["x", "id", "prediction", "proba_3", "proba_7", "leaf"]);
    assert_eq!((&out["prediction"], &out["id"], report.rows), (&y, &data["id"], 2));

    let twice = PredictOptions { keep: vec!["x,x".into()], ..Default::default() };
    assert_says(try_predict(&model, data.clone(), &twice), true, &["two columns named \"x\""]);
    let model = fit_with(data.clone(), |options| options.task = Some(Task::Regression));
    assert_eq!(numbers(&output(&model, data.clone())["prediction"]), [7.0, 3.0]);
    assert_says(try_predict(&model, data, &options), true, &["--proba"]);
}

#[test]
fn many_classes_keep_rows_and_probabilities_aligned() {
    let rows = || (0..3000).map(|row| row % 1000);
    let data = xy(integers(rows()), texts(rows().map(|class| format!("{class:03}"))));
    let options = PredictOptions { proba: true, keep: vec!["y".into()], ..Default::default() };
    let (out, _) = try_predict(&fit(data.clone()), data, &options).unwrap();
    assert!(out["y"].as_string::<i32>() == out["prediction"].as_string());
    assert!(numbers(&out["proba_999"]).into_iter().eq(rows().map(|class| f64::from(class == 999))));
}

#[test]
fn a_column_of_any_type_may_be_all_missing() {
    let no_text = recast(&(Arc::new(NullArray::new(2)) as ArrayRef), DataType::Utf8);
    let by_level = fit(xy(texts(["p", "q", "q"]), texts(["a", "b", "b"])));
    assert_eq!(predicted(&by_level, only_x(floats([Some(f64::NAN), None]))), "bb");
    let by_number = fit(xy(integers([1, 1, 2]), texts(["a", "a", "b"])));
    assert_eq!(predicted(&by_number, only_x(no_text)), "aa");

    let late_value = only_x(floats([None, None, Some(1.0)]));
    assert_says(
        try_predict(&by_level, chunked(&late_value, 1), &PredictOptions::default()),
        false,
        &["\"x\""],
    );
}
