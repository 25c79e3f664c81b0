//! Measuring beyond memory and on a cluster, against measuring in memory.

use arrowwood::arrow::array::RecordBatch;
use arrowwood::arrow::datatypes::DataType;
use arrowwood::{Binning, EntropyOptions, Roles, Selection, TargetMeasures, Task, cluster};
use fastrand::Rng;

use super::*;
use crate::common::*;
use crate::passes::InTurn;

const ROWS: usize = 90_000;
/// Holds no column of the table along with its target.
const LITTLE: u64 = 1_500_000;

/// Columns whose bins are hard to find, with weights `w` and a target `y`: a number if `classes` is 0.
fn awkward(seed: u64, classes: u8) -> RecordBatch {
    let rng = &mut Rng::with_seed(seed);
    let mut column = |draw: fn(&mut Rng, usize) -> f64| {
        floats((0..ROWS).map(|row| (rng.u8(..20) > 0).then(|| draw(rng, row))).collect::<Vec<_>>())
    };
    let mut columns = vec![
        ("even", column(|rng, _| rng.f64() - 0.5)),
        ("sorted", recast(&column(|_, row| row as f64), DataType::Int32)),
        ("mostly_zero", column(|rng, _| if rng.bool() { 0.0 } else { (rng.f64() - 0.5).powi(41) })),
        ("crowded", column(|rng, _| if rng.u8(..) == 0 { f64::INFINITY } else { 1.0 + rng.f64() * 1e-12 })),
        ("few", recast(&column(|rng, _| rng.f64().powi(3) * 90.0), DataType::UInt8)),
        ("codes", recast(&column(|rng, _| rng.f64() * 700.0 - 300.0), DataType::Int16)),
        ("decimal", recast(&column(|rng, _| f64::from(rng.u16(..400)) / 4.0), DataType::Decimal128(20, 2))),
        ("absent", column(|_, _| f64::NAN)),
        ("level", recast(&column(|rng, _| rng.u8(..9).into()), DataType::Utf8)),
    ];
    let target = |row: usize| row as f64 / ROWS as f64 + rng.f64() + 1e6;
    let targets: Vec<_> =
        (0..ROWS).map(target).enumerate().map(|(row, y)| (row % 50 > 0).then_some(y)).collect();
    let class = |y: &Option<f64>| y.map(|y| (y * 2.0) as i64 % i64::from(classes));
    columns.push(("y", if classes == 0 { floats(targets) } else { integers(targets.iter().map(class)) }));
    columns.push(("w", floats((0..ROWS).map(|_| f64::from(rng.u8(..9)) / 7.0))));
    table(columns)
}

/// The number of classes, whether rows are weighted, and the bins.
const SETTINGS: [(u8, bool, Binning); 5] = [
    (2, false, Binning::Auto),
    (3, true, Binning::Auto),
    (0, false, Binning::Equal(255)),
    (0, true, Binning::Equal(7)),
    (2, true, Binning::Equal(2)),
];

fn options((classes, is_weighted, bins): (u8, bool, Binning)) -> RankOptions {
    let mut options = RankOptions::new("y");
    (options.scoring.bins, options.task) = (bins, (classes > 2).then_some(Task::Classification));
    options.columns.weight = is_weighted.then(|| "w".to_owned());
    options
}

#[test]
fn passes_give_the_same_scores_to_the_last_bit() {
    for (seed, setting) in (0..).zip(SETTINGS) {
        let data = awkward(seed, setting.0);
        let rank = |data: Data| rank_with(data, |own| *own = options(setting));
        assert_eq!(rank(chunked(&data, 7000).with_memory_limit(LITTLE)), rank(data.into()), "{setting:?}");
    }
}

#[test]
fn a_cluster_gives_the_same_scores() {
    for (seed, setting) in (0..).zip(SETTINGS).take(4) {
        let data = awkward(seed, setting.0);
        let shares = [(0, 0), (0, 50_000), (50_000, 1), (50_001, ROWS - 50_001)]
            .map(|(at, rows)| data.slice(at, rows));
        let schema = Data::from(data.slice(0, 0)).with_memory_limit(8 * LITTLE);
        let found = cluster::rank(schema, &options(setting), InTurn::of(shares.into())).unwrap();
        let expected = rank_with(data, |own| *own = options(setting));
        assert_alike(&found, &expected);
        assert!(found == expected || seed > 0);
        if let [
            TargetMeasures::Numbers { mean, variance },
            TargetMeasures::Numbers { mean: a, variance: b },
        ] = [found.target, expected.target]
        {
            assert_close(mean, a);
            assert_close(variance, b);
        }
    }
}

#[test]
fn other_bins_take_a_few_columns_at_a_time() {
    let data = awkward(7, 2);
    let limited = |bytes| Data::from(data.clone()).with_memory_limit(bytes);
    for (bins, bytes) in [(Binning::Threshold, 10_000_000), (Binning::Mdl, 14_000_000)] {
        let rank = |data| rank_with(data, |options| options.scoring.bins = bins);
        assert_eq!(rank(limited(bytes)), rank(limited(u64::MAX)));
    }
    let counts = |bytes| {
        arrowwood::counts_in_bins(limited(bytes), &Roles::new("y"), Binning::Auto, &Progress::default())
    };
    assert_eq!(counts(4_000_000).unwrap().to_json(), counts(u64::MAX).unwrap().to_json());
    assert_says(counts(LITTLE), false, &["--bins needs a whole column in memory", "raise --memory-limit"]);
}

#[test]
fn columns_of_many_levels_take_turns() {
    let words = |step: usize| texts((0..20_000).map(|row| format!("word {}", row * step % 3001)));
    let data =
        table([("a", words(1)), ("b", words(2)), ("c", words(3)), ("y", letters(&"ab".repeat(10_000)))]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.arrow");
    let mut writer = arrowwood::arrow::ipc::writer::FileWriter::try_new(
        std::fs::File::create(&path).unwrap(),
        &data.schema(),
    )
    .unwrap();
    writer.write(&data).and_then(|()| writer.finish()).unwrap();
    assert_eq!(rank(Data::from(path).with_memory_limit(LITTLE)), rank(data));
}

#[test]
fn what_cannot_fit_is_refused_with_the_amount() {
    let (data, progress) = (awkward(8, 2), Progress::default());
    let limited = || Data::from(data.clone()).with_memory_limit(LITTLE);
    let says = ["may take up to", " MiB, more than the limit of 1.4 MiB; raise --memory-limit, or"];
    assert_says(try_rank(limited(), |options| options.scoring.select = Some(Selection::Cmim)), false, &says);
    assert_says(try_rank(limited(), |options| options.scoring.bins = Binning::Mdl), false, &says);
    assert_says(arrowwood::counts(limited(), &Roles::new("y"), &progress), false, &says);
    let entropy = |of: &str| {
        arrowwood::entropy(
            limited(),
            &EntropyOptions { of: vec![of.into()], ..Default::default() },
            &progress,
        )
    };
    assert_says(entropy("even"), false, &says);
    assert_eq!(entropy("level,y").unwrap().values.len(), 30);
}
