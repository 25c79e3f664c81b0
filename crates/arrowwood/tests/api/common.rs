//! Small tables, and short ways to train on them and predict.

use std::sync::Arc;

use arrowwood::arrow::array::*;
use arrowwood::arrow::compute::{cast, concat_batches};
use arrowwood::arrow::datatypes::{DataType, Field, Float64Type, Int8Type, Schema, TimeUnit, UInt32Type};
use arrowwood::{
    Data, Error, EvaluateOptions, Evaluation, ExportFormat, Model, PredictOptions, PredictReport, Progress,
    TrainOptions, Trained, Value,
};
use fastrand::Rng;
use serde_json::Value as Json;

pub fn floats<T: Into<Option<f64>>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<Float64Array>())
}

pub fn integers<T: Into<Option<i64>>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<Int64Array>())
}

pub fn texts<T: AsRef<str>>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(values.into_iter().map(Some).collect::<StringArray>())
}

/// One row for each character, where `_` is missing.
pub fn letters(rows: &str) -> ArrayRef {
    Arc::new(rows.chars().map(|c| (c != '_').then(|| c.to_string())).collect::<StringArray>())
}

pub fn recast(array: &ArrayRef, data_type: DataType) -> ArrayRef {
    cast(array, &data_type).unwrap()
}

/// A dictionary column is ordered if its name starts with `grade`.
pub fn table<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    let (fields, arrays): (Vec<_>, Vec<_>) = (columns.into_iter())
        .map(|(name, array)| {
            (
                Field::new(name, array.data_type().clone(), true)
                    .with_dict_is_ordered(name.starts_with("grade")),
                array,
            )
        })
        .unzip();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap()
}

pub fn xy(x: ArrayRef, y: ArrayRef) -> RecordBatch {
    table([("x", x), ("y", y)])
}

pub fn only_x(x: ArrayRef) -> RecordBatch {
    table([("x", x)])
}

/// A stream of batches of `rows` rows.
pub fn chunked(batch: &RecordBatch, rows: usize) -> Data {
    let slice = |start: usize| Ok(batch.slice(start, rows.min(batch.num_rows() - start)));
    let batches: Vec<_> = (0..batch.num_rows()).step_by(rows).map(slice).collect();
    Data::stream(RecordBatchIterator::new(batches, batch.schema()))
}

/// Trains on the target `y`.
pub fn try_train(data: impl Into<Data>, adjust: impl FnOnce(&mut TrainOptions)) -> Result<Trained, Error> {
    let mut options = TrainOptions::new("y");
    options.tree.algorithm = arrowwood::Algorithm::Cart;
    adjust(&mut options);
    arrowwood::train(data, options, &Progress::default())
}

/// Trains, and returns the model as it comes back from its file.
pub fn fit_with(data: impl Into<Data>, adjust: impl FnOnce(&mut TrainOptions)) -> Model {
    let model = try_train(data, adjust).unwrap().model;
    let reloaded = Model::from_json(&model.to_json()).unwrap();
    assert!(reloaded == model, "the model changed in its file");
    reloaded
}

pub fn fit(data: impl Into<Data>) -> Model {
    fit_with(data, |_| {})
}

pub fn try_predict(
    model: &Model,
    data: impl Into<Data>,
    options: &PredictOptions,
) -> Result<(RecordBatch, PredictReport), Error> {
    let predictions = arrowwood::predict(model, data, options)?;
    let schema = predictions.schema();
    let (batches, report) = predictions.collect(&Progress::default())?;
    Ok((concat_batches(&schema, &batches).unwrap(), report))
}

pub fn output(model: &Model, data: impl Into<Data>) -> RecordBatch {
    let options = PredictOptions { proba: model.target().is_classes(), leaf: true, ..Default::default() };
    try_predict(model, data, &options).unwrap().0
}

/// The predicted classes, run together.
pub fn predicted(model: &Model, data: impl Into<Data>) -> String {
    output(model, data)["prediction"].as_string::<i32>().iter().flatten().collect()
}

pub fn leaves(model: &Model, data: impl Into<Data>) -> Vec<u32> {
    output(model, data)["leaf"].as_primitive::<UInt32Type>().values().to_vec()
}

pub fn numbers(column: &ArrayRef) -> Vec<f64> {
    column.as_primitive::<Float64Type>().values().to_vec()
}

pub fn try_evaluate(model: &Model, data: impl Into<Data>, weight: Option<&str>) -> Result<Evaluation, Error> {
    arrowwood::evaluate(
        model,
        data,
        &EvaluateOptions { weight: weight.map(str::to_owned), frequency: None },
        &Progress::default(),
    )
}

pub fn exported(model: &Model, options: impl Into<arrowwood::ExportOptions>) -> String {
    arrowwood::export(model, options, &Progress::default()).unwrap().text
}

pub fn nodes(model: &Model) -> Json {
    serde_json::from_str::<Json>(&exported(model, ExportFormat::Nodes)).unwrap()["nodes"].take()
}

#[track_caller]
pub fn assert_says<T>(result: Result<T, Error>, is_usage: bool, parts: &[&str]) {
    let error = result.err().expect("an error");
    let message = error.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    assert_eq!(error.is_usage(), is_usage, "{message}");
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-10 * expected.abs(), "{found} is not {expected}");
}

/// Columns of every family with some values missing, weights `w`, and a target `y` that depends on them
/// all: a number if `classes` is 0.
pub fn random_table(seed: u64, rows: usize, classes: usize) -> RecordBatch {
    let mut rng = Rng::with_seed(seed);
    let mut signal: Vec<f64> = (0..rows).map(|_| rng.f64()).collect();
    let mut draw = |distinct: i64, missing: f64| -> Vec<Option<i64>> {
        let cell = |signal: &mut f64| {
            let value = (rng.f64() >= missing).then(|| rng.i64(0..distinct));
            *signal += value.map_or(1.0, |value| (7.0 * value as f64 / distinct as f64).sin());
            value
        };
        signal.iter_mut().map(cell).collect()
    };
    let map =
        |cells: Vec<Option<i64>>, to: fn(i64) -> i64| integers(cells.into_iter().map(|cell| cell.map(to)));
    let named = |cells: Vec<Option<i64>>| -> ArrayRef {
        Arc::new(cells.into_iter().map(|cell| cell.map(|level| format!("v{level}"))).collect::<StringArray>())
    };
    let tenths =
        |cells: Vec<Option<i64>>| floats(cells.into_iter().map(|cell| Some(cell? as f64 / 10.0 - 30.0)));
    let grades: Int8Array = draw(4, 0.1).into_iter().map(|cell| Some(cell? as i8)).collect();
    let grades = DictionaryArray::<Int8Type>::new(grades, texts(["low", "fair", "high", "best"]));
    let mut columns = vec![
        ("few", named(draw(5, 0.1))),
        ("many", named(draw(rows as i64 / 8, 0.0))),
        ("grade", Arc::new(grades)),
        ("flag", recast(&integers(draw(2, 0.2)), DataType::Boolean)),
        ("bytes", recast(&named(draw(3, 0.0)), DataType::Binary)),
        ("small", recast(&map(draw(40, 0.0), |x| x - 20), DataType::Int8)),
        ("huge", map(draw(30, 0.1), |x| i64::MAX - x)),
        ("single", recast(&tenths(draw(600, 0.1)), DataType::Float32)),
        ("double", tenths(draw(100_000, 0.05))),
        ("price", recast(&tenths(draw(900, 0.1)), DataType::Decimal128(12, 2))),
        ("vast", recast(&tenths(draw(50, 0.1)), DataType::Decimal256(60, 20))),
        ("day", recast(&recast(&integers(draw(500, 0.0)), DataType::Int32), DataType::Date32)),
        (
            "at",
            recast(
                &map(draw(400, 0.1), |x| x + (1 << 60)),
                DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
            ),
        ),
    ];
    columns.push(("w", floats((0..rows).map(|_| f64::from(rng.u8(0..30)) / 7.0))));
    let class = |signal: &f64| format!("k{}", ((signal / 2.0).floor() as i64).rem_euclid(classes as i64));
    columns.push(("y", if classes == 0 { floats(signal) } else { texts(signal.iter().map(class)) }));
    table(columns)
}

/// Each row's last node, found by following the `nodes` export one row at a time.
pub fn follow_export(model: &Model, batch: &RecordBatch) -> Vec<u32> {
    let export: Json = serde_json::from_str(&exported(model, ExportFormat::Nodes)).unwrap();
    let branch = |node: &Json, row: usize| {
        let name = node["feature"].as_str()?;
        let data_type = &model.features().iter().find(|feature| feature.name == name).unwrap().data_type;
        let missing = node["missing"].as_u64().map(|child| child as usize);
        let Some(cell) = Value::at(&batch[name], row) else { return missing };
        let order = |json: &Json| {
            let value = match json {
                Json::Bool(flag) => Value::Bool(*flag),
                Json::String(text) => Value::parse(text, data_type).unwrap(),
                number => Value::Float(number.as_f64().unwrap()),
            };
            cell.compare(&value).unwrap()
        };
        let position =
            |levels: &Json| levels.as_array().unwrap().iter().position(|level| order(level).is_eq());
        match (node["values"].as_array(), &node["threshold"], export["orders"][name].as_array()) {
            (Some(sides), ..) if model.algorithm() == arrowwood::Algorithm::Id3 => {
                sides.iter().position(|side| position(side).is_some())
            }
            (Some(sides), ..) => sides.iter().position(|side| position(side).is_some()).or(missing),
            (_, Json::Null, _) => Some(0),
            (_, threshold, Some(levels)) => {
                let cut = levels.iter().position(|level| level == threshold).unwrap();
                position(&export["orders"][name]).map(|at| usize::from(at > cut)).or(missing)
            }
            (_, threshold, None) => Some(usize::from(order(threshold).is_gt())),
        }
    };
    let end = |row| {
        let mut id = 0;
        while let Some(child) = branch(&export["nodes"][id], row) {
            id = export["nodes"][id]["children"][child].as_u64().unwrap() as usize;
        }
        id as u32
    };
    (0..batch.num_rows()).map(end).collect()
}
