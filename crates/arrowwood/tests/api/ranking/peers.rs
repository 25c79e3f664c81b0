//! Agreement with scikit-learn and Weka, whose answers `testdata/make_peer_scores.py` recorded.

use std::fs::{self, File};

use arrowwood::Binning;
use arrowwood::arrow::array::{RecordBatch, UInt32Array};
use arrowwood::arrow::compute::take_record_batch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::Value as Json;

use super::*;

pub fn read(path: &Path) -> RecordBatch {
    ParquetRecordBatchReader::try_new(File::open(path).unwrap(), usize::MAX).unwrap().next().unwrap().unwrap()
}

/// Calls `check` with our scores and the peer's for each of its features, in each case.
fn compare(peer: &str, bins: Binning, check: impl Fn(&FeatureScore, &Json)) {
    let flights = read(&testdata("flights.parquet"));
    for case in serde_json::from_slice::<Vec<Json>>(&fs::read(testdata("peer_scores.json")).unwrap()).unwrap()
    {
        let rows = (0..flights.num_rows() as u32).step_by(case["step"].as_u64().unwrap() as usize);
        let ranking = rank_with(
            take_record_batch(&flights, &UInt32Array::from_iter_values(rows)).unwrap(),
            |options| {
                options.columns.target = case["target"].as_str().unwrap().to_owned();
                options.scoring.bins = bins;
            },
        );
        case[peer]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, theirs)| check(feature(&ranking, name), theirs));
    }
}

#[test]
fn gain_and_chance_equal_scikit_learns() {
    compare("sklearn", Binning::Values, |ours, theirs| {
        assert_near(raw(ours), theirs["gain"].as_f64().unwrap(), 1e-9);
        assert_near(raw(ours) - ours.adjusted(), theirs["chance"].as_f64().unwrap(), 1e-7);
    });
}

#[test]
fn mdl_intervals_equal_wekas() {
    compare("weka_mdl_gain", Binning::Mdl, |ours, theirs| {
        assert_near(raw(ours), theirs.as_f64().unwrap(), 1e-9)
    });
}
