//! Training beyond memory and on a cluster, against training in memory.

use std::io;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use arrowwood::arrow::array::{ArrayRef, DictionaryArray, Int16Array, RecordBatch};
use arrowwood::arrow::datatypes::{DataType, Int16Type};
use arrowwood::cluster::{self, Input, Scheduler, Step};
use arrowwood::{
    Algorithm, CategoricalSplit, ClassWeight, Criterion, Data, Error, Progress, Pruning, Task, TestData,
    TrainOptions, Trained, with_threads,
};

use crate::common::*;

type Adjust = fn(&mut TrainOptions);

fn weighted(options: &mut TrainOptions) {
    options.weight = Some("w".into());
}

/// The number of classes, and the options.
const SETTINGS: [(usize, Adjust); 16] = [
    (2, |_| {}),
    (0, |_| {}),
    (3, |options| options.tree.max_depth = Some(2)),
    (0, |options| (options.weight, options.tree.max_depth) = (Some("w".into()), Some(3))),
    (4, |options| options.tree.algorithm = Algorithm::Id3),
    (2, |options| options.tree.criterion = Some(Criterion::GainRatio)),
    (0, |options| options.tree.categorical_split = Some(CategoricalSplit::Multiway)),
    (3, |options| options.tree.categorical_split = Some(CategoricalSplit::OneVsRest)),
    (0, |options| options.tree.max_leaves = Some(40)),
    (3, |options| (options.tree.algorithm, options.tree.max_leaves) = (Algorithm::Id3, Some(30))),
    (2, |options| (options.tree.min_decrease, options.tree.min_leaf) = (Some(2e-4), Some(30.0))),
    (3, |options| {
        weighted(options);
        options.tree.class_weight = Some(ClassWeight::Balanced);
    }),
    (3, |options| {
        options.tree.class_weight = Some(ClassWeight::Given(vec![("k0".into(), 0.0), ("k1".into(), 2.5)]))
    }),
    (0, |options| (options.tree.prune, options.tree.max_depth) = (Some(Pruning::ReducedError), Some(6))),
    (2, |options| (options.tree.algorithm, options.tree.max_depth) = (Algorithm::Auto, Some(4))),
    (0, |options| {
        weighted(options);
        (options.tree.algorithm, options.tree.max_depth) = (Algorithm::Auto, Some(3));
    }),
];

/// Holds about a fifth of a random table of 12,000 rows.
const MEMORY: u64 = 700_000;

fn in_passes(
    data: Data,
    memory: u64,
    adjust: impl FnOnce(&mut TrainOptions) + Send,
) -> Result<Trained, Error> {
    with_threads(NonZeroUsize::new(3), || try_train(data.with_memory_limit(memory), adjust))
}

#[track_caller]
fn assert_same(found: Result<Trained, Error>, expected: &Trained, case: impl std::fmt::Debug) {
    let found = found.unwrap();
    assert!(found.model.to_json() == expected.model.to_json(), "{case:?}");
    let [found, expected] = [&found.report, &expected.report];
    assert_eq!((found.rows, &found.notes, &found.test), (expected.rows, &expected.notes, &expected.test));
}

#[test]
fn a_memory_limit_leaves_the_same_bytes() {
    for (seed, (classes, adjust)) in (0..).zip(SETTINGS) {
        let data = random_table(seed, 12_000, classes);
        let expected = try_train(data.clone(), adjust).unwrap();
        assert_same(in_passes(chunked(&data, 1000), MEMORY, adjust), &expected, seed);
    }
}

#[test]
fn awkward_columns_leave_the_same_bytes() {
    const ROWS: i64 = 9000;
    let mut rng = fastrand::Rng::with_seed(3);
    let noise: Vec<f64> = (0..ROWS).map(|_| rng.f64()).collect();
    let of =
        |value: &dyn Fn(i64, f64) -> Option<f64>| floats((0..).zip(&noise).map(|(row, &x)| value(row, x)));
    let ranks: Int16Array = noise.iter().map(|x| (x * 7919.0) as i16 % 400).collect();
    let grades =
        DictionaryArray::<Int16Type>::new(ranks, texts((0..400).rev().map(|grade| format!("g{grade}"))));
    let columns: [(_, ArrayRef); 9] = [
        ("row", integers(0..ROWS)),
        (
            "extreme",
            of(&|row, x| {
                Some([f64::INFINITY, f64::NEG_INFINITY, -0.0, 0.0, 1e300 * x, -x][row as usize % 6])
            }),
        ),
        ("rare", of(&|row, x| (row % 25 == 0).then_some(x))),
        ("absent", of(&|_, _| None)),
        ("spike", of(&|row, x| Some(if row % 10 == 0 { x } else { 0.5 }))),
        ("just_few", integers((0..ROWS).map(|row| row / 3 % 255))),
        ("just_many", integers((0..ROWS).map(|row| row / 5 % 256))),
        ("byte_full", texts((0..ROWS).map(|row| format!("v{}", row * 7 % 256)))),
        ("grade", Arc::new(grades)),
    ];
    let targets = [
        of(&|row, x| (row % 50 > 0).then_some(if row == 77 { 1e15 } else { x + (row / 2000) as f64 })),
        of(&|row, x| Some(1e9 + if row < 7000 { 0.0 } else { x })),
        recast(&of(&|row, x| Some(f64::from(x + (row % 6) as f64 / 8.0 > 0.8))), DataType::Int32),
    ];
    for (case, target) in targets.into_iter().enumerate() {
        let data = table(columns.iter().cloned().chain([("y", target)]));
        for algorithm in [Algorithm::Cart, Algorithm::Auto] {
            let adjust = move |options: &mut TrainOptions| {
                (options.tree.algorithm, options.tree.max_depth) = (algorithm, Some(5));
            };
            let expected = try_train(data.clone(), adjust).unwrap();
            assert_same(in_passes(chunked(&data, 700), 250_000, adjust), &expected, (case, algorithm));
        }
    }
}

#[test]
fn a_holdout_a_filter_and_a_derived_target_work_in_passes() {
    let data = random_table(1, 12_000, 0);
    let adjust = |options: &mut TrainOptions| {
        (options.target, options.test) = ("y > 1".into(), Some(TestData::Holdout(0.25)));
        options.categorical = vec!["small".into()];
    };
    let filtered = || chunked(&data, 500).filter("few <> 'v1'");
    assert_same(in_passes(filtered(), MEMORY, adjust), &try_train(filtered(), adjust).unwrap(), "holdout");
}

#[test]
fn rows_of_no_weight_have_no_say_in_the_task() {
    let data = table([
        ("x", integers((0..30_000).map(|row| row % 700))),
        ("w", floats((0..30_000).map(|row| f64::from(row % 3)))),
        ("y", integers((0..30_000).map(|row| if row % 3 == 0 { row % 900 } else { row % 700 / 400 }))),
    ]);
    let adjust = |options: &mut TrainOptions| weighted(options);
    let expected = try_train(data.clone(), adjust).unwrap();
    assert!(expected.model.target().is_classes());
    // The classes that only weightless rows hold still take room in each table.
    let small = table(["w", "y"].map(|name| (name, data[name].clone())));
    assert_same(in_passes(small.clone().into(), 200_000, adjust), &try_train(small, adjust).unwrap(), "task");
}

#[test]
fn what_cannot_be_done_in_passes_is_refused() {
    let data = random_table(1, 12_000, 2);
    let c45 = in_passes(data.clone().into(), MEMORY, |options| options.tree.algorithm = Algorithm::C45);
    assert_says(
        c45,
        false,
        &["--algorithm c45 needs the rows in memory", "MiB", "683.6 KiB", "--memory-limit"],
    );

    let keyed = table([
        ("key", texts((0..20_000).map(|row| format!("k{row}")))),
        ("y", letters(&"ab".repeat(10_000))),
    ]);
    assert_says(in_passes(keyed.into(), 300_000, |_| {}), false, &["\"key\"", "--memory-limit", "--exclude"]);

    let mut values = vec![1.5; 20_000];
    values[17_000] = f64::INFINITY;
    let infinite = chunked(&xy(integers(0..20_000), floats(values)), 900);
    let refused = in_passes(infinite, 200_000, |options| options.task = Some(Task::Regression));
    assert_says(refused, false, &["\"y\", row 17001", "infinite"]);
    let unlabelled = xy(integers(0..20_000), letters(&"_".repeat(20_000)));
    assert_says(in_passes(unlabelled.into(), 200_000, |_| {}), false, &["no rows to train on"]);
}

/// A scheduler that runs every task in this process, one after another.
pub struct InTurn {
    batches: Vec<RecordBatch>,
    /// The shares, and then their chunks.
    kept: Mutex<Vec<Vec<Vec<u8>>>>,
}

/// Items, each with its partition.
type Given = Vec<(usize, Vec<u8>)>;

fn items(order: &[u8], share: usize, input: Input) -> io::Result<Given> {
    let given = Mutex::new(Vec::new());
    let give = |partition, item| {
        given.lock().unwrap().push((partition, item));
        Ok(())
    };
    cluster::work(order, share, input, give, &Progress::default()).map_err(io::Error::other)?;
    Ok(given.into_inner().unwrap())
}

fn map(order: &[u8], shares: &[Vec<Vec<u8>>]) -> io::Result<Vec<Given>> {
    let input = |share: &Vec<Vec<u8>>| Input::Items(Box::new(share.clone().into_iter().map(Ok)));
    shares.iter().enumerate().map(|(index, share)| items(order, index, input(share))).collect()
}

fn unkeyed(shares: Vec<Given>) -> Vec<Vec<Vec<u8>>> {
    shares.into_iter().map(|items| items.into_iter().map(|(_, item)| item).collect()).collect()
}

impl InTurn {
    pub fn of(batches: Vec<RecordBatch>) -> Arc<Self> {
        Arc::new(Self { batches, kept: Mutex::default() })
    }
}

impl Scheduler for InTurn {
    fn slots(&self) -> usize {
        3
    }

    fn run(&self, step: Step) -> io::Result<Vec<Vec<u8>>> {
        let mut kept = self.kept.lock().unwrap();
        match step {
            Step::Divide { shares } => *kept = vec![Vec::new(); shares],
            Step::Pack { order, .. } => {
                let pack = |(share, batch): (_, &RecordBatch)| {
                    items(&order, share, Input::Batches(chunked(batch, 800)))
                };
                *kept = unkeyed(self.batches.iter().enumerate().map(pack).collect::<io::Result<_>>()?);
            }
            Step::Store { order } => *kept = unkeyed(map(&order, &kept)?),
            Step::Collect => return Ok(kept.concat().into_iter().rev().collect()),
            Step::Scan { order } | Step::Reduce { order } => {
                let answers = unkeyed(map(&order, &kept)?).into_iter().flatten().rev();
                return Ok(answers
                    .reduce(|a, b| cluster::merge(&order, &a, &b).unwrap())
                    .into_iter()
                    .collect());
            }
            Step::Shuffle { scatter, grow, partitions } => {
                let mut partitions = vec![Vec::new(); partitions];
                map(&scatter, &kept)?
                    .into_iter()
                    .flatten()
                    .rev()
                    .for_each(|(partition, item)| partitions[partition].push(item));
                return Ok(unkeyed(map(&grow, &partitions)?).concat());
            }
            other => panic!("an unknown step: {other:?}"),
        }
        Ok(Vec::new())
    }
}

fn on_cluster(
    data: Data,
    batches: Vec<RecordBatch>,
    adjust: impl FnOnce(&mut TrainOptions),
) -> Result<Trained, Error> {
    let mut options = TrainOptions::new("y");
    options.tree.algorithm = Algorithm::Cart;
    adjust(&mut options);
    let scheduler = InTurn::of(batches);
    cluster::train(data.with_memory_limit(MEMORY), options, scheduler, &Progress::default())
}

/// A random table without its ordered dictionary, which neither Spark nor this Parquet writer has.
fn unordered(seed: u64, classes: usize) -> RecordBatch {
    let mut data = random_table(seed, 9000, classes);
    data.remove_column(data.schema().index_of("grade").unwrap());
    data
}

#[test]
fn a_cluster_leaves_the_same_bytes() {
    for (seed, (classes, adjust)) in (0..).zip(SETTINGS).step_by(3) {
        let data = unordered(seed, classes);
        let shares =
            [(0, 0), (0, 5000), (5000, 1), (5001, 0), (5001, 3999)].map(|(at, rows)| data.slice(at, rows));
        let found = on_cluster(data.slice(0, 0).into(), shares.into(), adjust);
        assert_same(found, &try_train(data, adjust).unwrap(), seed);
    }
}

#[test]
fn a_cluster_reads_files_itself() {
    let (data, folder) = (unordered(5, 0), tempfile::tempdir().unwrap());
    let path = folder.path().join("table.parquet");
    let properties =
        parquet::file::properties::WriterProperties::builder().set_max_row_group_row_count(Some(2000));
    let file = std::fs::File::create(&path).unwrap();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(file, data.schema(), Some(properties.build())).unwrap();
    writer.write(&data).unwrap();
    writer.close().unwrap();

    let adjust: Adjust = |options| (options.target, options.weight) = ("y > 1".into(), Some("w".into()));
    let files = || Data::from(&path).filter("small > -15");
    assert_same(on_cluster(files(), Vec::new(), adjust), &try_train(files(), adjust).unwrap(), "files");
    let c45 = on_cluster(files(), Vec::new(), |options| options.tree.algorithm = Algorithm::C45);
    assert_says(c45, false, &["--algorithm c45 needs the rows in memory"]);

    // A table that fits is collected, so any algorithm will do.
    let few = || files().filter("small > 15");
    for adjust in [
        |options| options.tree.algorithm = Algorithm::C45,
        |options| options.tree.algorithm = Algorithm::Auto,
    ] as [Adjust; 2]
    {
        let adjust = move |options: &mut TrainOptions| {
            adjust(options);
            options.target = "y > 1".into();
        };
        assert_same(on_cluster(few(), Vec::new(), adjust), &try_train(few(), adjust).unwrap(), "collected");
    }
}

#[test]
fn a_cluster_saves_its_model_and_refuses_to_test_or_screen() {
    let (data, folder) = (random_table(0, 300, 2), tempfile::tempdir().unwrap());
    let train = |options| {
        cluster::train(data.slice(0, 0).into(), options, InTurn::of(vec![data.clone()]), &Progress::default())
    };
    let path = folder.path().join("model.json");
    let trained = train(TrainOptions { save_to: Some(path.clone()), ..TrainOptions::new("y") }).unwrap();
    assert!(arrowwood::load(path).unwrap() == trained.model);
    assert_says(
        train(TrainOptions { test: Some(TestData::Holdout(0.2)), ..TrainOptions::new("y") }),
        true,
        &["--holdout"],
    );
    assert_says(train(TrainOptions { screen: true, ..TrainOptions::new("y") }), true, &["screening"]);
}
