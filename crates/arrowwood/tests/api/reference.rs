//! The default tree against tuned peers, on the reference tables.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrowwood::arrow::array::{ArrayRef, RecordBatch};
use arrowwood::arrow::compute::concat_batches;
use arrowwood::arrow::datatypes::DataType;
use arrowwood::{Data, Progress, TestData, TrainOptions};
use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value as Json;

use crate::common::{floats, integers, numbers, recast, table, texts};

pub fn data() -> PathBuf {
    Path::new(&std::env::var_os("ARROWWOOD_SHARED").expect("ARROWWOOD_SHARED names the folder")).join("data")
}

/// Each table's name, and its entry in the index.
fn index() -> serde_json::Map<String, Json> {
    serde_json::from_slice(&std::fs::read(data().join("tables/index.json")).unwrap()).unwrap()
}

fn read(name: &str, part: &str) -> RecordBatch {
    let file = std::fs::File::open(data().join(format!("tables/{name}.{part}.parquet"))).unwrap();
    let batches: Vec<_> = ParquetRecordBatchReaderBuilder::try_new(file)
        .unwrap()
        .build()
        .unwrap()
        .map(Result::unwrap)
        .collect();
    concat_batches(&batches[0].schema(), &batches).unwrap()
}

fn loss(scores: &Json) -> f64 {
    scores["brier"].as_f64().map_or_else(|| scores["rmse"].as_f64().unwrap().powi(2), |brier| brier + 0.001)
}

fn default_loss(entry: &Json, [train, test]: [RecordBatch; 2]) -> f64 {
    let options = TrainOptions {
        task: entry["task"].as_str().unwrap().parse().ok(),
        test: Some(TestData::Table(Data::from(test))),
        ..TrainOptions::new(entry["target"].as_str().unwrap())
    };
    loss(
        &serde_json::to_value(arrowwood::train(train, options, &Progress::default()).unwrap().report.test)
            .unwrap(),
    )
}

#[test]
#[ignore = "needs the reference data"]
fn the_default_tree_beats_tuned_peers() {
    let ratio = |(name, entry): (&String, &Json)| {
        let best = entry["peers"].as_object().unwrap().values().map(loss).fold(f64::INFINITY, f64::min);
        let ratio = default_loss(entry, ["train", "test"].map(|part| read(name, part))) / best;
        println!("{name} {ratio:.3}");
        assert!(ratio <= 1.10, "{name}");
        ratio.ln()
    };
    let index = index();
    let mean = (index.iter().map(ratio).sum::<f64>() / index.len() as f64).exp();
    println!("geometric mean {mean:.3}");
    assert!(mean <= 0.92);
}

#[test]
#[ignore = "needs the reference data"]
fn useless_columns_hardly_change_the_default_tree() {
    let rng = &mut Rng::with_seed(0);
    for (name, entry) in index().iter().filter(|(_, entry)| entry["rows"].as_u64() >= Some(10_000)) {
        let parts = ["train", "test"].map(|part| read(name, part));
        let mut first = 0;
        let widened = parts.clone().map(|part| {
            let rows = first..first + part.num_rows() as i64;
            first = rows.end;
            let mut added: Vec<ArrayRef> =
                vec![integers(rows.clone()), texts(rows.clone().map(|row| format!("id{row}")))];
            added.extend((0..10).map(|_| floats(rows.clone().map(|_| rng.f64()))));
            let schema = Arc::clone(part.schema_ref());
            let names: Vec<String> = (0..added.len()).map(|index| format!("added{index}")).collect();
            let names = names.iter().chain(schema.fields().iter().map(|field| field.name()));
            table(names.map(String::as_str).zip(added.into_iter().chain(part.columns().iter().cloned())))
        });
        assert!((default_loss(entry, widened) / default_loss(entry, parts) - 1.0).abs() < 0.02, "{name}");
    }
}

fn scores(name: &str, train: RecordBatch, adjust: impl FnOnce(&mut TrainOptions)) -> (Json, Vec<String>) {
    let mut options = TrainOptions::new(index()[name]["target"].as_str().unwrap());
    options.test = Some(TestData::Table(read(name, "test").into()));
    adjust(&mut options);
    let report = arrowwood::train(train, options, &Progress::default()).unwrap().report;
    (serde_json::to_value(report.test).unwrap(), report.notes)
}

#[test]
#[ignore = "needs the reference data"]
fn a_mistyped_price_hardly_changes_the_default_tree() {
    let clean = read("diamonds", "train");
    let error = |scores: &Json| scores["mae"].as_f64().unwrap();
    let expected = error(&scores("diamonds", clean.clone(), |_| {}).0);
    for (price, is_named) in [(60_000.0, false), (9_999_999.0, true), (-99_999_999.0, true)] {
        let mut prices = numbers(&recast(&clean["price"], DataType::Float64));
        prices[1233] = price;
        let (schema, mut columns) = (clean.schema(), clean.columns().to_vec());
        columns[schema.index_of("price").unwrap()] =
            recast(&floats(prices), clean["price"].data_type().clone());
        let (scores, notes) = scores("diamonds", RecordBatch::try_new(schema, columns).unwrap(), |_| {});
        assert!(error(&scores) < 1.1 * expected, "{price}");
        assert_eq!(notes.iter().any(|note| note.contains("row 1234 ")), is_named, "{notes:?}");
    }
}

#[test]
#[ignore = "needs the reference data"]
fn the_default_forest_is_no_worse_than_the_default_tree() {
    for name in ["adult", "bank_marketing", "titanic", "flights"] {
        let [tree, forest] = [None, Some(100)]
            .map(|trees| scores(name, read(name, "train"), |options| options.tree.trees = trees).0);
        let both = |score: &str| [&tree, &forest].map(|scores| scores[score].as_f64().unwrap());
        let ([tree_loss, forest_loss], [tree_auc, forest_auc]) = (both("log_loss"), both("auc"));
        assert!(forest_loss <= tree_loss && forest_auc >= tree_auc, "{name}");
    }
}
