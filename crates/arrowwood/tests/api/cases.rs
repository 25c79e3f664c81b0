//! Small inputs that tree libraries are known to get wrong. Every model here has been through its file.

use std::sync::Arc;

use arrowwood::arrow::array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, UInt64Array};
use arrowwood::arrow::buffer::NullBuffer;
use arrowwood::arrow::datatypes::{DataType, Int32Type, TimeUnit};
use arrowwood::{ExportFormat, Outcome, Task};
use serde_json::json;

use crate::common::*;

#[test]
fn tiny_gaps_are_split() {
    for above in [1e-7, f64::from_bits(1)] {
        let data = xy(floats([0.0, above]), letters("ab"));
        assert_eq!(predicted(&fit(data.clone()), data), "ab");
    }
}

#[test]
fn wide_integers_are_cut_exactly_in_the_model_and_every_export() {
    let instant = DataType::Timestamp(TimeUnit::Nanosecond, None);
    let nanos = 1_700_000_000_000_000_001;
    let unsigned: ArrayRef = Arc::new(UInt64Array::from(vec![u64::MAX - 1, u64::MAX]));
    let cases = [
        (integers([20_180_130, 20_180_131]), json!(20_180_130)),
        (integers([i64::MAX - 1, i64::MAX]), json!("9223372036854775806")),
        (integers([i64::MAX - 2, i64::MAX - 1]), json!("9223372036854775805")),
        (integers([i64::MIN, i64::MIN + 1]), json!("-9223372036854775808")),
        (unsigned, json!("18446744073709551614")),
        (recast(&integers([nanos, nanos + 1]), instant), json!("2023-11-14T22:13:20.000000001")),
    ];
    for (x, threshold) in cases {
        let data = xy(x, letters("ab"));
        let model = fit(data.clone());
        assert_eq!(predicted(&model, data), "ab");
        assert_eq!(nodes(&model)[0]["threshold"], threshold);
        let printed = format!("x <= {}: a", threshold.to_string().trim_matches('"'));
        assert!(exported(&model, ExportFormat::Text).contains(&printed), "{printed}");
        for format in [ExportFormat::Dot, ExportFormat::Svg, ExportFormat::Html] {
            assert!(exported(&model, format).contains(threshold.to_string().trim_matches('"')), "{format}");
        }
    }
}

#[test]
fn predictions_agree_with_the_rule_as_printed() {
    let mut rng = fastrand::Rng::with_seed(1);
    for data_type in [DataType::Float16, DataType::Float32, DataType::Float64].iter().cycle().take(60) {
        let low = rng.f64() * 10_f64.powi(rng.i32(-3..4));
        let model = fit(xy(recast(&floats([low, low * 1.3]), data_type.clone()), letters("ab")));
        let text = exported(&model, ExportFormat::Text);
        let cut: f64 = text.split("x <= ").nth(1).unwrap().split(':').next().unwrap().parse().unwrap();
        assert_eq!(predicted(&model, only_x(floats([cut.next_down(), cut, cut.next_up()]))), "aab");
        assert_eq!(nodes(&model)[0]["threshold"].as_f64(), Some(cut));
    }
}

#[test]
fn infinities_are_values_and_nan_is_missing() {
    let data = xy(floats([0.0, 1.0, f64::INFINITY, f64::NAN, f64::NAN]), letters("aaabb"));
    assert_eq!(predicted(&fit(data.clone()), data), "aaabb");
    let data = xy(floats([f64::NEG_INFINITY, f64::MIN, f64::MAX, f64::INFINITY]), letters("abcd"));
    assert_eq!(predicted(&fit(data.clone()), data), "abcd");
}

#[test]
fn the_scale_of_a_target_does_not_change_the_splits() {
    let data = random_table(2, 500, 0);
    let shape = |scale: f64| {
        let y = floats(numbers(&data["y"]).into_iter().map(|y| y * scale));
        let columns = ["few", "small", "single", "double"].map(|name| (name, data[name].clone()));
        let model = fit_with(table(columns.into_iter().chain([("y", y)])), |o| o.tree.min_leaf = Some(5.0));
        model.tree().nodes().iter().map(|node| node.split.clone()).collect::<Vec<_>>()
    };
    let plain = shape(1.0);
    assert!(plain.len() > 50);
    for scale in [1e-9, 1e-200, 1e200] {
        assert!(shape(scale) == plain, "{scale}");
    }
}

#[test]
fn missingness_is_a_signal() {
    let data = xy(integers([Some(0), Some(0), Some(0), None, None]), letters("aaabb"));
    let model = fit(data.clone());
    assert_eq!(model.tree().leaves(), 2);
    assert!(exported(&model, ExportFormat::Text).contains("x is missing: b"));
    let root = &nodes(&model)[0];
    assert_eq!((root.get("threshold"), &root["missing"]), (Some(&json!(null)), &json!(1)));
    assert_eq!(predicted(&model, only_x(integers([Some(i64::MAX), None, Some(-5)]))), "aba");
}

#[test]
fn every_node_equals_a_recount_of_its_rows() {
    let data = xy(integers([None, None, Some(3), Some(4), Some(5), Some(6)]), integers(0..6));
    let model = fit_with(data.clone(), |options| options.task = Some(Task::Regression));
    let tree = model.tree().nodes();
    let mut rows = vec![Vec::new(); tree.len()];
    leaves(&model, data).into_iter().zip(0..).for_each(|(leaf, y)| rows[leaf as usize].push(f64::from(y)));
    for (id, node) in tree.iter().enumerate().rev() {
        let below = rows[node.children()].concat();
        rows[id].extend(below);
        let count = rows[id].len() as f64;
        let expected = rows[id].iter().sum::<f64>() / count;
        let variance = rows[id].iter().map(|y| (y - expected).powi(2)).sum::<f64>() / count;
        let Outcome::Numbers { mean, deviation } = node.outcome else { panic!("a regression node") };
        assert_eq!(node.weight, count);
        assert_close(mean, expected);
        assert_close(deviation, variance.sqrt());
    }
}

#[test]
fn a_value_that_is_missing_only_later_takes_the_heavier_child() {
    for (y, heavier) in [("aaab", "a"), ("abbb", "b"), ("aabb", "b")] {
        assert_eq!(predicted(&fit(xy(integers(0..4), letters(y))), only_x(integers([None]))), heavier);
        assert_eq!(predicted(&fit(xy(letters(y), letters(y))), only_x(letters("_"))), heavier);
    }
}

#[test]
fn bytes_under_nulls_are_ignored() {
    let known = NullBuffer::from(vec![true, true, false, true, false, true, true]);
    let dirty: ArrayRef =
        Arc::new(Float64Array::new(vec![9.0, 1.0, -1e300, 2.0, 1e300, 3.0, 4.0].into(), Some(known.clone())));
    let keys = Int32Array::new(vec![2, 0, 77, 0, -1, 1, 1].into(), Some(known));
    let coded: ArrayRef = Arc::new(DictionaryArray::<Int32Type>::new(keys, letters("pqr")));
    let plain = floats([Some(1.0), None, Some(2.0), None, Some(3.0), Some(4.0)]);
    for (dirty, plain) in [(dirty, plain), (coded, letters("p_p_qq"))] {
        let dirty = xy(dirty.slice(1, 6), letters("acacbb"));
        let model = fit(xy(plain, letters("acacbb")));
        assert_eq!(fit(chunked(&dirty, 4)), model);
        assert_eq!(predicted(&model, chunked(&dirty, 4)), "acacbb");
    }
}

#[test]
fn levels_are_matched_by_value_when_dictionaries_differ() {
    let model = fit(xy(letters("abc"), letters("ABC")));
    let later = DictionaryArray::<Int32Type>::new(vec![0, 1, 0].into(), letters("cb"));
    assert_eq!(predicted(&model, only_x(Arc::new(later))), "CBC");
}

#[test]
fn columns_are_matched_by_name() {
    let (first, second) = (("first", integers([0, 0, 1, 1])), ("second", integers([0, 1, 0, 1])));
    let model = fit(table([first.clone(), second.clone(), ("y", letters("abcd"))]));
    assert_eq!(predicted(&model, table([second, first.clone()])), "abcd");
    assert_says(try_predict(&model, table([first]), &Default::default()), false, &["no column \"second\""]);
}

#[test]
fn punctuation_stays_text() {
    let levels = ["'); --", "a,b", "say \"hi\"", "two\nlines", "</script>&", "\u{1b}[2J", "select", ""];
    let name = "order, \"by\"\n<";
    let data = table([(name, texts(levels)), ("y", texts(levels))]);
    let model = fit_with(data.clone(), |options| options.features = Some(vec![name.to_owned()]));
    assert_eq!(predicted(&model, data.clone()), levels.concat());
    assert_eq!(follow_export(&model, &data), leaves(&model, data));
    let text = exported(&model, ExportFormat::Text);
    assert!(!text.contains('\u{1b}'));
    assert_eq!(text.lines().take_while(|line| !line.is_empty()).count(), model.tree().nodes().len());
}

#[test]
fn a_second_split_lists_only_the_levels_that_can_arrive() {
    let model = fit(xy(letters("aaabbc"), letters("AAABBC")));
    let nodes = nodes(&model);
    assert_eq!(nodes[0]["values"], json!([["a"], ["b", "c"]]));
    assert_eq!(nodes[2]["values"], json!([["b"], ["c"]]));
}

#[test]
fn every_key_width_gives_the_perfect_split() {
    for levels in [255, 256, 257, 65_537] {
        let y: String = (0..levels).map(|level| if level % 3 == 1 { 'a' } else { 'b' }).collect();
        let data = xy(texts((0..levels).map(|level| format!("{level:05}"))), letters(&y));
        let model = fit(data.clone());
        assert_eq!(model.tree().leaves(), 2);
        assert!(predicted(&model, data) == y, "{levels} levels");
    }
}

#[test]
fn degenerate_tables_give_a_leaf_or_an_error() {
    for y in ["a", "aaa"] {
        let data = xy(integers(0..y.len() as i64), letters(y));
        let model = fit(data.clone());
        assert_eq!(model.tree().nodes().len(), 1);
        assert_eq!(predicted(&model, data), y);
    }
    assert_says(try_train(xy(letters(""), letters("")), |_| {}), false, &["no rows"]);
    assert_says(try_train(xy(letters("ab"), floats([None, None])), |_| {}), false, &["no rows"]);
}

#[test]
fn the_scale_of_weights_does_not_break_a_tie() {
    for scale in [1.0, 0.01] {
        let w = floats([1.0, 3.0, 7.0, 2.0, 5.0].map(|weight| weight * scale));
        let data = table([
            ("a", integers([0, 0, 1, 1, 1])),
            ("b", letters("qqppp")),
            ("w", w),
            ("y", letters("ababb")),
        ]);
        assert_eq!(nodes(&fit_with(data, |options| options.weight = Some("w".into())))[0]["feature"], "a");
    }
}

#[test]
fn leaves_of_one_class_keep_their_own_probabilities() {
    let y = format!("p{}{}{}", "n".repeat(99), "p".repeat(40), "n".repeat(60));
    let model = fit(xy(letters(&("a".repeat(100) + &"b".repeat(100))), letters(&y)));
    assert_eq!(numbers(&output(&model, only_x(letters("ab")))["proba_p"]), [0.01, 0.4]);
}
