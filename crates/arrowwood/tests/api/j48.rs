//! C4.5 against the trees and predictions of Weka's J48.

use std::path::{Path, PathBuf};

use arrowwood::{Algorithm, Model, Options, Pruning, Task};
use serde_json::Value as Json;

use crate::common::{fit_with, nodes, numbers, output, try_evaluate};

/// Checks each JSON file in a folder's `j48`, and returns the number of trees checked.
fn check_folder(data: &Path) -> usize {
    let files = std::fs::read_dir(data.join("j48")).unwrap().map(|entry| entry.unwrap().path());
    let fixtures = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    fixtures
        .map(|path| check_fixture(data, &serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()))
        .sum()
}

fn check_fixture(data: &Path, fixture: &Json) -> usize {
    let c45 = Options { algorithm: Algorithm::C45, ..Options::default() };
    let settings = [
        ("unpruned", Options { prune: Some(Pruning::None), ..c45.clone() }),
        ("cautious", Options { confidence: Some(0.05), min_leaf: Some(5.0), ..c45.clone() }),
        ("pruned", c45),
    ];
    let table = data.join(fixture["table"].as_str().unwrap());
    let check = |(setting, tree): (&str, Options)| {
        let expected = fixture[setting].as_array()?;
        let model = fit_with(&table, |options| {
            options.target = fixture["target"].as_str().unwrap().to_owned();
            (options.task, options.tree) = (Some(Task::Classification), tree);
        });
        check_nodes(&nodes(&model), expected, &format!("{}, {setting}", fixture["table"]));
        if let ("pruned", Some(rows)) = (setting, fixture["probabilities"].as_array()) {
            check_predictions(&model, &table, rows);
        }
        Some(())
    };
    settings.into_iter().filter_map(check).count()
}

fn floats(values: &Json) -> Vec<f64> {
    values.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).collect()
}

fn assert_near(found: &[f64], expected: &[f64], context: &str) {
    let is_near =
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_near, "{context}: {found:?} should be {expected:?}");
}

/// `expected` lists [feature, threshold, class weights] in preorder.
fn check_nodes(nodes: &Json, expected: &[Json], context: &str) {
    let mut stack = vec![0];
    for entry in expected {
        let node = &nodes[stack.pop().unwrap_or_else(|| panic!("{context}: too few nodes"))];
        assert_eq!(node["feature"], entry[0], "{context}");
        assert_near(node["threshold"].as_f64().as_slice(), entry[1].as_f64().as_slice(), context);
        assert_near(&floats(&node["counts"]), &floats(&entry[2]), context);
        stack.extend(
            node["children"].as_array().into_iter().flatten().rev().map(|id| id.as_u64().unwrap() as usize),
        );
    }
    assert!(stack.is_empty(), "{context}: too many nodes");
}

fn check_predictions(model: &Model, table: &PathBuf, expected: &[Json]) {
    let predicted = output(model, table);
    let classes: Vec<_> = predicted.columns()[1..=model.target().classes.len()].iter().map(numbers).collect();
    for (row, expected) in expected.iter().enumerate() {
        assert_near(
            &classes.iter().map(|class| class[row]).collect::<Vec<_>>(),
            &floats(expected),
            "a prediction",
        );
    }

    // Evaluation must blend the same leaves as prediction does.
    let options = arrowwood::PredictOptions { keep: vec!["y".to_owned()], ..Default::default() };
    let kept = crate::common::try_predict(model, table, &options).unwrap().0;
    let is_right =
        |row| arrowwood::Value::at(&kept["y"], row) == arrowwood::Value::at(&kept["prediction"], row);
    let accuracy = (0..kept.num_rows()).filter(|&row| is_right(row)).count() as f64 / kept.num_rows() as f64;
    let scores = serde_json::to_value(try_evaluate(model, table, None).unwrap()).unwrap();
    assert_near(&[scores["accuracy"].as_f64().unwrap()], &[accuracy], "the accuracy");
}

#[test]
fn trees_and_predictions_are_those_of_j48() {
    assert_eq!(check_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata")), 12);
}

#[test]
#[ignore = "needs the reference data"]
fn trees_are_those_of_j48_on_public_tables() {
    assert!(check_folder(&crate::reference::data()) >= 30);
}
