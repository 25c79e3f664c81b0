//! Trains on record batches as an earlier stage yields them, then scores a second stream.
//!
//! Run it with `cargo run --release --example pipeline`.

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;

use arrowwood::arrow::array::{
    ArrayRef, BooleanArray, Float64Array, RecordBatch, RecordBatchIterator, StringArray,
};
use arrowwood::arrow::error::ArrowError;
use arrowwood::{Data, Options, PredictOptions, Progress, Scores, TestData, TrainOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let progress = Progress::default();
    let options = TrainOptions {
        tree: Options { max_depth: Some(3), min_leaf: Some(50.0), ..Options::default() },
        test: Some(TestData::Holdout(0.2)),
        ..TrainOptions::new("failed")
    };
    let trained = arrowwood::train(readings(0..20)?, options, &progress)?;
    arrowwood::outline(&trained.model, 2, &mut std::io::stdout())?;
    if let Some(Scores::Classification(scores)) = trained.report.test.map(|test| test.scores) {
        println!("held-out accuracy {:.3}, against {:.3}", scores.accuracy, scores.baseline_accuracy);
    }

    let options = PredictOptions { proba: true, keep: vec!["machine".into()], ..PredictOptions::default() };
    let report =
        arrowwood::predict(&trained.model, readings(20..23)?, &options)?.for_each(&progress, |batch| {
            println!("the next stage gets {} rows of {} columns", batch.num_rows(), batch.num_columns());
            Ok::<_, arrowwood::Error>(())
        })?;
    report.notes().iter().for_each(|note| eprintln!("note: {note}"));
    Ok(())
}

/// Stands in for a query engine or a message queue: one batch an hour, made when it is asked for.
fn readings(hours: Range<u64>) -> Result<Data, ArrowError> {
    Ok(Data::stream(RecordBatchIterator::new(hours.map(hour_of_readings), hour_of_readings(0)?.schema())))
}

/// Presses fail when hot, and anything may fail by chance.
fn hour_of_readings(hour: u64) -> Result<RecordBatch, ArrowError> {
    let mut rng = fastrand::Rng::with_seed(hour);
    let machines: Vec<_> = (0..3600).map(|_| ["lathe", "mill", "press"][rng.usize(..3)]).collect();
    let heat: Vec<_> = machines.iter().map(|_| 40.0 + 60.0 * rng.f64()).collect();
    let fails = |(&machine, &heat)| (machine == "press" && heat > 80.0) || rng.f64() < 0.02;
    let failed: Vec<_> = machines.iter().zip(&heat).map(fails).collect();
    RecordBatch::try_from_iter([
        ("machine", Arc::new(StringArray::from(machines)) as ArrayRef),
        ("temperature", Arc::new(Float64Array::from(heat))),
        ("failed", Arc::new(BooleanArray::from(failed))),
    ])
}
