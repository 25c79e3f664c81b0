//! What must not change a model or a score.

use std::fs::File;
use std::num::NonZeroUsize;

use arrowwood::arrow::array::{RecordBatch, UInt32Array};
use arrowwood::arrow::compute::take_record_batch;
use arrowwood::{Algorithm, ClassWeight, Data, TestData, TrainOptions, with_threads};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::common::*;

type Adjust = fn(&mut TrainOptions);

/// The number of classes, and the options.
const SETTINGS: [(usize, Adjust); 5] = [
    (2, |options| options.tree.max_depth = Some(9)),
    (5, |options| options.tree.algorithm = Algorithm::Id3),
    (0, |options| options.tree.max_leaves = Some(200)),
    (0, |options| (options.weight, options.tree.min_leaf) = (Some("w".into()), Some(10.0))),
    (3, |options| {
        (options.weight, options.tree.class_weight) = (Some("w".into()), Some(ClassWeight::Balanced))
    }),
];

fn model_bytes(data: Data, threads: usize, adjust: Adjust) -> Vec<u8> {
    with_threads(NonZeroUsize::new(threads), || try_train(data, adjust)).unwrap().model.to_json()
}

#[test]
fn threads_batches_and_row_order_leave_the_same_bytes() {
    for (seed, (classes, adjust)) in (0..).zip(SETTINGS) {
        let data = random_table(seed, 6000, classes);
        let mut order: Vec<u32> = (0..6000).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let shuffled = take_record_batch(&data, &UInt32Array::from(order)).unwrap();

        let expected = model_bytes(data.clone().into(), 1, adjust);
        assert!(model_bytes(data.clone().into(), 5, adjust) == expected, "threads, setting {seed}");
        assert!(model_bytes(chunked(&data, 97), 2, adjust) == expected, "batches, setting {seed}");
        assert!(model_bytes(shuffled.into(), 3, adjust) == expected, "order, setting {seed}");
    }
}

#[test]
fn row_groups_and_encodings_leave_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let parquet = |data: &RecordBatch, rows: usize, dictionary: bool| {
        let path = folder.path().join("table.parquet");
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(rows))
            .set_dictionary_enabled(dictionary);
        let file = File::create(&path).unwrap();
        let mut writer = ArrowWriter::try_new(file, data.schema(), Some(properties.build())).unwrap();
        writer.write(data).unwrap();
        writer.close().unwrap();
        Data::from(path)
    };
    for (seed, (classes, adjust)) in (0..).zip(SETTINGS) {
        let mut data = random_table(seed, 3000, classes);
        // This writer doesn't keep a dictionary's order.
        data.remove_column(data.schema().index_of("grade").unwrap());
        let expected = model_bytes(data.clone().into(), 1, adjust);
        for (rows, dictionary) in [(3000, true), (170, true), (1000, false)] {
            assert!(
                model_bytes(parquet(&data, rows, dictionary), 2, adjust) == expected,
                "{rows}, setting {seed}"
            );
        }
    }
}

#[test]
fn threads_and_batches_leave_the_same_scores_and_holdout() {
    for classes in [0, 4] {
        let data = random_table(7, 5000, classes);
        let run = |threads, rows| {
            let job = || {
                let trained = try_train(chunked(&data, rows), |options| {
                    (options.weight, options.tree.max_depth) = (Some("w".into()), Some(5));
                    options.test = Some(TestData::Holdout(0.3));
                })?;
                let scores = try_evaluate(&trained.model, chunked(&data, rows), Some("w"))?;
                Ok((trained.model, trained.report.test, scores))
            };
            with_threads(NonZeroUsize::new(threads), job).unwrap()
        };
        assert!(run(1, 5000) == run(4, 123));
    }
}
