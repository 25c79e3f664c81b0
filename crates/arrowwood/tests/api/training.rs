//! Choosing columns, guessing the task, and testing.

use std::sync::Arc;

use arrowwood::arrow::array::{ArrayRef, BooleanArray, ListArray, RecordBatch};
use arrowwood::arrow::compute::filter_record_batch;
use arrowwood::arrow::datatypes::{DataType, Int32Type};
use arrowwood::{Kind, Task, TestData, TrainOptions};

use crate::common::*;

fn with_list() -> RecordBatch {
    let list: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)]), None]));
    let number = || integers([1, 2]);
    table([
        ("a", number()),
        ("tags", list),
        ("b,c", number()),
        ("w", number()),
        ("d", number()),
        ("y", letters("pq")),
    ])
}

#[test]
fn features_keep_the_tables_order() {
    let columns = |adjust: fn(&mut TrainOptions)| {
        let report = try_train(with_list(), adjust).unwrap().report;
        report.columns.into_iter().map(|column| column.name).collect::<Vec<_>>()
    };
    assert_eq!(columns(|_| {}), ["a", "b,c", "w", "d"]);
    assert_eq!(
        columns(|o| o.features = Some(vec!["d,a".into(), "b,c".into(), "a".into()])),
        ["a", "b,c", "d"]
    );
    assert_eq!(columns(|o| (o.exclude, o.weight) = (vec!["a".into()], Some("w".into()))), ["b,c", "d"]);

    let report = try_train(with_list(), |options| options.categorical = vec!["a".into()]).unwrap().report;
    assert_eq!((report.columns[0].kind, report.columns[0].levels), (Kind::Categorical, Some(2)));
    assert_eq!(report.notes, ["left out, as their types are not supported: \"tags\""]);
}

#[test]
fn mistaken_columns_are_named() {
    let run = |adjust: fn(&mut TrainOptions)| try_train(with_list(), adjust);
    assert_says(run(|o| o.exclude = vec!["tgas".into()]), true, &["no column \"tgas\"", "\"tags\"?"]);
    assert_says(run(|o| o.features = Some(vec!["tags".into()])), false, &["\"tags\"", "not supported"]);
    assert_says(run(|o| o.features = Some(vec!["y".into()])), true, &["\"y\"", "the target and a feature"]);
    assert_says(run(|o| o.weight = Some("y".into())), true, &["the target and the weight"]);
    assert_says(run(|o| o.task = Some(Task::Regression)), false, &["\"y\"", "numbers are needed"]);
}

#[test]
fn the_task_is_guessed_from_the_targets_values() {
    let run = |y: ArrayRef, task| try_train(table([("y", y)]), |options| options.task = task);
    let classes = |y, task| run(y, task).unwrap().model.target().classes.len();
    assert_eq!(classes(recast(&integers([1, 1]), DataType::Boolean), None), 1);
    assert_eq!(classes(floats([0.5, 2.5, 0.5, f64::NAN]), None), 2);
    assert_eq!(classes(floats([0.0, 1.0, 2.5]), None), 0);
    assert_eq!(classes(integers([4, 4]), None), 0);
    assert_eq!(classes(integers(0..33), None), 0);
    assert_eq!(classes(integers((0..300).map(|y| i64::MAX - y)), None), 0);
    for y in [integers(0..3), integers(0..32), floats([1.0, 2.0, 3.0])] {
        assert_says(run(y.clone(), None), true, &["--task classification or --task regression"]);
        assert_eq!(classes(y.clone(), Some(Task::Classification)), y.len());
        assert_eq!(classes(y, Some(Task::Regression)), 0);
    }
    assert_says(run(floats([0.0, f64::INFINITY]), None), false, &["row 2", "infinite"]);
    let days = recast(&recast(&integers(0..5), DataType::Int32), DataType::Date32);
    assert_says(run(days.clone(), None), true, &["Date32", "--task classification"]);
    assert_eq!(classes(days, Some(Task::Classification)), 5);
}

#[test]
fn a_row_of_no_weight_is_no_row_even_to_the_guess() {
    let weights = floats((0..400).map(|row| f64::from(row < 2)));
    let data = table([("x", integers(0..400)), ("w", weights), ("y", integers(0..400))]);
    let model = fit_with(data, |options| options.weight = Some("w".into()));
    assert_eq!(model, fit(xy(integers(0..2), integers(0..2))));
}

#[test]
fn rows_without_a_target_are_counted() {
    let report = try_train(xy(integers(0..4), letters("a_b_")), |_| {}).unwrap().report;
    assert_eq!((report.rows, report.unlabelled_rows), (2, 2));
    assert_eq!(report.notes, ["left out 2 rows with no value in \"y\""]);
}

#[test]
fn a_holdout_equals_training_and_testing_on_the_two_parts() {
    const ROWS: usize = 2000;
    let hold_out = |options: &mut TrainOptions| options.test = Some(TestData::Holdout(0.25));
    // With a class for each row, the model's classes tell which rows it saw.
    let seen = |seed| {
        let model = fit_with(table([("y", integers(0..ROWS as i64))]), |options| {
            (options.task, options.tree.seed) = (Some(Task::Classification), seed);
            hold_out(options);
        });
        let mut is_seen = vec![false; ROWS];
        model.target().classes.iter().for_each(|row| is_seen[row.to_f64().unwrap() as usize] = true);
        is_seen
    };
    let is_seen = seen(0);
    assert!((1420..1580).contains(&is_seen.iter().filter(|&&seen| seen).count()));
    assert!(is_seen != seen(1));

    for classes in [0, 3] {
        let data = random_table(3, ROWS, classes);
        // With a level for each row, the model's levels tell which rows it saw.
        let ids = ("id", texts((0..ROWS).map(|row| row.to_string())));
        let model = fit_with(table([ids, ("w", data["w"].clone()), ("y", data["y"].clone())]), |options| {
            options.weight = Some("w".into());
            hold_out(options);
        });
        let mut is_seen = vec![false; ROWS];
        let levels = recast(model.features()[0].levels.as_ref().unwrap(), DataType::Float64);
        numbers(&levels).into_iter().for_each(|row| is_seen[row as usize] = true);
        let part = |wanted| {
            let mask: BooleanArray = is_seen.iter().map(|&seen| Some(seen == wanted)).collect();
            filter_record_batch(&data, &mask).unwrap()
        };
        let run = |data, test| {
            try_train(data, |o| {
                (o.test, o.weight, o.tree.max_depth) = (Some(test), Some("w".into()), Some(7))
            })
            .unwrap()
        };
        let held = run(chunked(&data, 300), TestData::Holdout(0.25));
        let parted = run(part(true).into(), TestData::Table(part(false).into()));
        assert!(held.model == parted.model);
        assert_eq!(held.report.test.unwrap().scores, parted.report.test.unwrap().scores);
    }
}

#[test]
fn a_holdout_must_leave_rows_on_both_sides() {
    for share in [0.0, 1.0, -0.5, f64::NAN, 1e-9, 1.0 - 1e-9] {
        let result =
            try_train(xy(integers(0..2), letters("ab")), |o| o.test = Some(TestData::Holdout(share)));
        assert_says(result, true, &["--holdout"]);
    }
}

#[test]
fn a_test_table_need_not_have_the_weights() {
    let data = table([("x", integers(0..2)), ("w", integers(1..3)), ("y", letters("ab"))]);
    let test = TestData::Table(xy(integers(0..2), letters("ab")).into());
    let report = try_train(data, |options| (options.weight, options.test) = (Some("w".into()), Some(test)))
        .unwrap()
        .report;
    assert_eq!(report.test.unwrap().notes, ["there is no column \"w\", so the rows count equally"]);
}
