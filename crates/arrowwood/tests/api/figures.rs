//! What weights, frequencies and class weights do to the figures that are reported.

use arrowwood::arrow::array::{RecordBatch, UInt32Array};
use arrowwood::arrow::compute::take_record_batch;
use arrowwood::{
    Algorithm, ClassWeight, Data, EvaluateOptions, ExportFormat, Model, Progress, Rules, RulesOptions, Task,
    ValidationData,
};
use fastrand::Rng;
use serde_json::{Value as Json, to_value};

use crate::common::*;

fn rules_on(model: &Model, data: &RecordBatch, weight: Option<&str>, frequency: Option<&str>) -> Rules {
    let [weight, frequency] = [weight, frequency].map(|name| name.map(str::to_owned));
    let test = Some(ValidationData { data: data.clone().into(), weight, frequency });
    arrowwood::rules(model, RulesOptions { test, ..RulesOptions::default() }, &Progress::default()).unwrap()
}

#[track_caller]
fn assert_alike(found: &Json, expected: &Json) {
    match (found, expected) {
        (Json::Number(a), Json::Number(b)) => {
            let [a, b] = [a, b].map(|number| number.as_f64().unwrap());
            assert!((a - b).abs() <= 1e-9 * b.abs().max(1.0), "{a} is not {b}");
        }
        (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_alike(a, b));
        }
        (Json::Object(a), Json::Object(b)) if a.keys().eq(b.keys()) => {
            a.values().zip(b.values()).for_each(|(a, b)| assert_alike(a, b));
        }
        _ => assert_eq!(found, expected),
    }
}

#[test]
fn frequencies_give_what_the_expanded_table_gives() {
    for classes in [0, 3] {
        let model = fit_with(random_table(1, 600, classes), |options| {
            (options.features, options.tree.max_depth) = (Some(vec!["few,small,double".into()]), Some(3));
        });
        let (fresh, mut rng) = (random_table(2, 300, classes), Rng::with_seed(3));
        let copies: Vec<_> = (0..300).map(|_| rng.i64(0..5)).collect();
        let columns = ["few", "small", "double", "y"].map(|name| (name, fresh[name].clone()));
        let counted = table(columns.into_iter().chain([("n", integers(copies.clone()))]));
        let rows = (0..).zip(copies).flat_map(|(row, copies)| (0..copies).map(move |_| row));
        let expanded = take_record_batch(&counted, &UInt32Array::from_iter_values(rows)).unwrap();

        let options = EvaluateOptions { frequency: Some("n".into()), weight: None };
        let found = arrowwood::evaluate(&model, counted.clone(), &options, &Progress::default()).unwrap();
        let expected = try_evaluate(&model, expanded.clone(), None).unwrap();
        assert_alike(&to_value(found).unwrap(), &to_value(expected).unwrap());
        let [found, expected] =
            [rules_on(&model, &counted, None, Some("n")), rules_on(&model, &expanded, None, None)];
        assert_eq!(found.to_string(), expected.to_string());
        assert_alike(&to_value(found).unwrap(), &to_value(expected).unwrap());
    }
}

#[test]
fn frequencies_are_whole_and_count_in_the_notes() {
    let model = fit(xy(letters("pq"), letters("ab")));
    let run = |n: [f64; 3], weight: Option<&str>| {
        let data = table([("x", letters("pqp")), ("y", letters("az_")), ("n", floats(n))]);
        let options = EvaluateOptions { frequency: Some("n".into()), weight: weight.map(str::to_owned) };
        arrowwood::evaluate(&model, data, &options, &Progress::default())
    };
    let evaluation = run([20.0, 3.0, 4.0], None).unwrap();
    assert_eq!((evaluation.rows, evaluation.unlabelled_rows), (23, 4));
    assert!(evaluation.notes[0].contains("4 rows") && evaluation.notes[1].contains("3 rows"));
    assert_eq!(run([1.8e19; 3], None).unwrap().rows, u64::MAX);
    for bad in [0.5, -1.0, f64::NAN, f64::INFINITY] {
        assert_says(run([1.0, bad, 1.0], None), false, &["\"n\", row 2", "whole numbers"]);
    }
    assert_says(run([1.0; 3], Some("n")), true, &["--weight and --frequency"]);
}

/// Each of 400 leaves gets its own sample of one population, with whole weights like a survey's.
#[test]
fn weighted_intervals_cover_the_truth_at_any_scale() {
    const LEAVES: i64 = 400;
    let mut rng = Rng::with_seed(7);
    let x = integers((0..LEAVES * 150).map(|row| row % LEAVES));
    let weights: Vec<_> = (0..x.len()).map(|_| (100.0 * (4.0 * rng.f64()).exp()).round()).collect();
    let draws: Vec<_> = (0..x.len()).map(|_| rng.f64()).collect();
    for is_classes in [true, false] {
        let own = integers(0..LEAVES);
        let (model, y, truth) = if is_classes {
            let y = texts(draws.iter().map(|&draw| if draw < 0.3 { "a" } else { "b" }));
            (fit(xy(own, letters(&"ab".repeat(LEAVES as usize / 2)))), y, [0.3, 0.7])
        } else {
            let model = fit_with(xy(own.clone(), own), |options| options.task = Some(Task::Regression));
            (model, floats(draws.iter().map(|draw| 1e6 * draw)), [5e5; 2])
        };
        let intervals = |scale: f64| -> Vec<_> {
            let data =
                table([("x", x.clone()), ("y", y.clone()), ("w", floats(weights.iter().map(|w| w * scale)))]);
            let rules = rules_on(&model, &data, Some("w"), None).rules;
            rules.into_iter().map(|rule| rule.test.unwrap().interval.unwrap()).collect()
        };
        let found = intervals(1.0);
        let covers = |(leaf, [low, high]): &(usize, &[f64; 2])| (low..=high).contains(&&truth[leaf % 2]);
        // Of 400, 380 are expected, with a standard deviation of 4.4.
        let covered = found.iter().enumerate().filter(covers).count();
        assert!(found.len() == 400 && (367..=393).contains(&covered), "{covered}");
        for scale in [1e-300, 1e297] {
            assert_alike(&to_value(intervals(scale)).unwrap(), &to_value(&found).unwrap());
        }
    }
}

#[test]
fn a_weight_is_called_a_weight_and_is_no_evidence() {
    let model = fit(xy(letters("pp"), letters("ab")));
    let data = table([("y", letters("aab")), ("w", floats([100.0, 100.0, 400.0]))]);
    let rules = rules_on(&model, &data, Some("w"), None);
    assert!(rules.to_string().contains("data   weight 600 (100.0%), a in 33.3%"), "{rules}");
    let figures = rules.rules[0].test.as_ref().unwrap();
    assert_eq!((figures.weighted, figures.effective_rows.unwrap().0), (true, 2.0));
}

#[test]
fn class_weights_are_taken_out_of_what_is_shown() {
    let data = xy(letters("ppppqqqqqq"), letters("aaabaaaaaa"));
    let favour_b = ClassWeight::Given(vec![("b".into(), 5.0)]);
    let model = fit_with(data, |options| options.tree.class_weight = Some(favour_b));
    for (format, root, leaf) in [
        (ExportFormat::Text, "a (90.0% of 10 rows)", "b (25.0% of 4 rows)"),
        (ExportFormat::Dot, "a (90.0% of 10 rows)", "b (25.0% of 4 rows)"),
        (ExportFormat::Svg, "90.0% · 10 rows", "25.0% · 4 rows"),
        (ExportFormat::Html, "90.0% · 10 rows", "25.0% · 4 rows"),
    ] {
        let text = exported(&model, format);
        assert!([root, leaf, "without the class weights"].iter().all(|part| text.contains(part)), "{text}");
    }
    assert_eq!(nodes(&model)[0]["weight"], 14);
}

#[test]
fn training_weights_are_called_weights_and_do_not_make_a_rule_surer() {
    // 2 of 2, and 18 of 20.
    let (x, y) = ("pp".to_owned() + &"q".repeat(20), "y".repeat(20) + "nn");
    for scale in [1e-300, 1000.0, 1e300] {
        let data = table([("x", letters(&x)), ("y", letters(&y)), ("w", floats([scale; 22]))]);
        let model = fit_with(data, |options| {
            (options.tree.algorithm, options.weight) = (Algorithm::Id3, Some("w".into()));
        });
        let options = RulesOptions { class: Some("y".into()), top: Some(1), ..RulesOptions::default() };
        let rules = arrowwood::rules(&model, options, &Progress::default()).unwrap();
        assert_eq!(rules.rules[0].conditions, ["x = q"]);
        assert_close(rules.rules[0].training.effective_rows.unwrap().0, 20.0);
        assert!(rules.to_string().contains("train  weight "), "{rules}");
        assert!(exported(&model, ExportFormat::Text).contains("x = q: y (90.0% of weight "));
        assert!(exported(&model, ExportFormat::Svg).contains("90.0% · weight "));
    }
}

#[test]
fn a_file_is_known_by_any_of_its_names() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::create_dir(path("parts")).unwrap();
    for name in ["parts/a.csv", "parts/b.csv", "copy.csv"] {
        std::fs::write(path(name), "x,y\n1,a\n").unwrap();
    }
    std::fs::hard_link(path("parts/a.csv"), path("hard.csv")).unwrap();
    let shares = |a: &Data, b: &Data| [a.shares_a_file_with(b), b.shares_a_file_with(a)];
    let own = Data::from(path("parts/a.csv"));
    for name in ["parts/a.csv", "parts/../parts/a.csv", "parts", "*/*.csv", "hard.csv"] {
        assert_eq!(shares(&own, &path(name).into()), [true; 2], "{name}");
    }
    for name in ["parts/b.csv", "copy.csv", "parts/b*", "absent.csv"] {
        assert_eq!(shares(&own, &path(name).into()), [false; 2], "{name}");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(path("parts"), path("latest")).unwrap();
        assert_eq!(shares(&own, &path("latest").into()), [true; 2]);
    }
    // URLs are compared as text, and never opened.
    let url = |query: &str| Data::from(&format!("https://example.invalid/table?id={query}"));
    assert_eq!([shares(&url("1"), &url("1")), shares(&url("1"), &url("2"))], [[true; 2], [false; 2]]);
    assert_eq!(shares(&own, &only_x(letters("p")).into()), [false; 2]);
}
