//! A saved model predicts on Arrow data with this crate alone: no training code, and no reader of files.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use arrowwood_model::{Model, Router};
use arrowwood_table::{Block, ColumnSlice, Value};

/// Play unless the humidity is above 80 or missing; and then only if it is overcast.
const MODEL: &str = r#"{
    "algorithm": "cart",
    "criterion": "gini",
    "targets": [{"name": "play", "type": "Utf8", "classes": ["no", "yes"], "class_weights": []}],
    "features": [
        {"name": "humidity", "type": "Float64", "kind": "ordered", "missing_share": 0},
        {"name": "sky", "type": "Utf8", "kind": "categorical", "levels": ["overcast", "sunny"], "missing_share": 0}
    ],
    "trees": [{
        "children": [2, 0, 2, 0, 0],
        "weights": [7, 3, 4, 1, 3],
        "outcomes": [{"classes": {
            "present": [2, 1, 2, 1, 1], "indices": [0, 1, 1, 0, 1, 1, 0], "weights": [3, 4, 3, 3, 1, 1, 3]
        }}],
        "features": [0, 1],
        "tests": [{"at_most": 80}, {"subset": ["a", "b"]}],
        "missing": [{"heavier": 1}, {"heavier": 1}]
    }]
}"#;

#[test]
fn a_loaded_model_predicts_on_a_record_batch() {
    let checksum = crc32fast::hash(MODEL.as_bytes());
    let file = format!(
        r#"{{"format":"arrowwood-model","version":1,"checksum":"crc32:{checksum:08x}","model":{MODEL}}}"#
    );
    let model = Model::from_json(file.as_bytes()).unwrap();

    let sky: ArrayRef = Arc::new(StringArray::from(vec!["sunny", "sunny", "overcast", "sunny"]));
    let humidity: ArrayRef = Arc::new(Float64Array::from(vec![Some(80.0), Some(80.5), Some(95.0), None]));
    let batch = RecordBatch::try_from_iter([("sky", sky), ("humidity", humidity)]).unwrap();

    let columns: Vec<_> = model.features().iter().map(|feature| batch[&feature.name].clone()).collect();
    let types: Vec<_> = columns.iter().map(|column| column.data_type().clone()).collect();
    let block = Block {
        first_row: 0,
        rows: batch.num_rows(),
        slices: columns.into_iter().map(ColumnSlice::Plain).collect(),
    };
    let leaves = Router::new(&model, &types).unwrap().route(&block).nodes;

    let class = |&leaf: &u32| model.tree().nodes()[leaf as usize].class().unwrap() as usize;
    let predicted: Vec<_> = leaves.iter().map(|leaf| model.target().classes[class(leaf)].clone()).collect();
    assert_eq!(predicted, ["yes", "no", "yes", "no"].map(|class| Value::Text(class.into())));
}
