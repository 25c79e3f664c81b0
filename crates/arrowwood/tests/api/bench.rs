//! What the benchmark counts. Its timings are not tested.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use arrowwood::arrow::array::RecordBatch;
use arrowwood::{BenchTable, Benchmark, Progress, Roles};
use fastrand::Rng;

use crate::common::*;

fn bench(data: RecordBatch) -> Benchmark {
    let table = BenchTable { data: &|| data.clone().into(), columns: Roles::new("y"), task: None };
    let job = || arrowwood::bench(Some(table), NonZeroUsize::MIN, &Progress::default());
    let report = arrowwood::with_threads(NonZeroUsize::new(2), job).unwrap();
    assert!(report.runs.iter().all(|run| run.checksum == report.checksum));
    report
}

/// The name and the splits of each stage that searches.
fn searches(report: &Benchmark) -> Vec<(&str, usize)> {
    report.runs[0].stages.iter().filter_map(|stage| Some((stage.name.as_str(), stage.splits?))).collect()
}

#[test]
fn splits_are_the_boundaries_between_values() {
    let mut rng = Rng::with_seed(3);
    let many: Vec<_> = (0..2000).map(|_| rng.bool().then(|| rng.i64(..1500).rem_euclid(1500))).collect();
    // The letters have two boundaries, and the constant none.
    let splits = many.iter().collect::<BTreeSet<_>>().len() - 1 + 2;
    let with = |y| {
        let features = [("many", integers(many.clone())), ("few", letters(&"ab_b".repeat(500)))];
        bench(table(features.into_iter().chain([("same", integers([1; 2000])), ("y", y)])))
    };
    let classes = with(texts((0..2000).map(|_| ["p", "q", "r"][rng.usize(..3)])));
    let names = ["score gini", "score entropy", "score gain-ratio"];
    assert_eq!(searches(&classes), names.map(|name| (name, splits)));
    assert_eq!(searches(&with(floats((0..2000).map(|_| rng.f64())))), [("score squared-error", splits)]);
    assert_eq!(searches(&with(texts(["p"; 2000]))), names.map(|name| (name, 0)));
}

#[test]
fn the_checksum_is_that_of_a_plain_count() {
    let (x, y) = ("ab_cabca_b", "pqqp_rpqqq");
    let mut counts = BTreeMap::new();
    for (x, y) in x.chars().zip(y.chars()) {
        if let (Some(level), Some(class)) = ("abc_".find(x), "pqr".find(y)) {
            *counts.entry([level as u64, class as u64]).or_insert(0) += 1;
        }
    }
    let numbers = counts.into_iter().flat_map(|([level, class], count)| [0, level, class, count]);
    let bytes: Vec<_> = numbers.flat_map(u64::to_le_bytes).collect();
    assert_eq!(bench(xy(letters(x), letters(y))).checksum, format!("{:08x}", crc32fast::hash(&bytes)));
}
