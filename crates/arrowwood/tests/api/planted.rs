//! The defaults on planted signals and on pure noise: rare classes, long tails, outliers, weights and repeats.

use std::f64::consts::TAU;
use std::sync::Arc;

use arrowwood::arrow::array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array};
use arrowwood::arrow::compute::take_record_batch;
use arrowwood::{Algorithm, ClassWeight, Model, TestData, TrainOptions, Trained};
use fastrand::Rng;
use serde_json::Value as Json;

use crate::common::*;

/// How the target is drawn.
#[derive(Clone, Copy, Debug)]
enum Target {
    /// True in this share of the rows.
    Event(f64),
    /// The same, with survey weights.
    Weighted(f64),
    /// The same, with three copies of each row.
    Repeated(f64),
    Normal,
    /// The same, with one value mistyped.
    Outlier,
    Lognormal,
}

use Target::*;

/// Each with its number of rows, and of tables to draw.
const CASES: [(Target, usize, u64); 12] = [
    (Event(0.5), 1_000, 10),
    (Event(0.05), 1_000, 10),
    (Event(0.05), 8_000, 4),
    (Event(0.015), 100_000, 2),
    (Event(0.001), 200_000, 1),
    (Event(0.0001), 2_000_000, 1),
    (Weighted(0.3), 2_000, 10),
    (Repeated(0.3), 1_000, 10),
    (Normal, 1_000, 5),
    (Outlier, 1_000, 5),
    (Outlier, 30_000, 2),
    (Lognormal, 20_000, 4),
];

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

fn uniforms(rng: &mut Rng, rows: usize) -> Vec<f64> {
    (0..rows).map(|_| rng.f64()).collect()
}

fn flags(values: impl IntoIterator<Item = bool>) -> ArrayRef {
    Arc::new(values.into_iter().map(Some).collect::<BooleanArray>())
}

/// So many copies of each row, shuffled.
fn repeated(rng: &mut Rng, rows: &RecordBatch, copies: impl Fn(usize) -> usize) -> RecordBatch {
    let mut order: Vec<_> = (0..rows.num_rows()).flat_map(|row| vec![row as u32; copies(row)]).collect();
    rng.shuffle(&mut order);
    take_record_batch(rows, &UInt32Array::from(order)).unwrap()
}

/// A table whose target is higher where `x > 0.5` by about `errors` standard errors, and by how many it came out.
fn planted(target: Target, rows: usize, errors: f64, seed: u64) -> (RecordBatch, f64) {
    let rng = &mut Rng::with_seed(seed);
    let x = uniforms(rng, rows);
    let spread = if matches!(target, Weighted(_)) { 1.0 } else { 0.0 };
    let weights: Vec<_> = (0..rows).map(|_| (1000.0 * (spread * normal(rng)).exp()).ceil()).collect();
    let step = errors * (f64::exp(spread) / rows as f64).sqrt();
    let draw = |&x: &f64| match (target, step.copysign(x - 0.5)) {
        (Event(rate) | Weighted(rate) | Repeated(rate), step) => {
            f64::from(rng.f64() < rate + step * (rate * (1.0 - rate)).sqrt())
        }
        (Normal | Outlier, step) => normal(rng) + step,
        (Lognormal, step) => (2.0 * normal(rng) + if step > 0.0 { 2.0 } else { 0.0 }).exp(),
    };
    let mut y: Vec<f64> = x.iter().map(draw).collect();

    let [low, high] = [false, true].map(|side| {
        let own = || (0..rows).filter(|&row| (x[row] > 0.5) == side).map(|row| (weights[row], y[row]));
        let total: f64 = own().map(|(weight, _)| weight).sum();
        let mean = own().map(|(weight, y)| weight * y).sum::<f64>() / total;
        (mean, own().map(|(weight, y)| (weight * (y - mean) / total).powi(2)).sum::<f64>())
    });
    if matches!(target, Outlier) {
        y[rows / 3] = 9_999_999.0;
    }
    let mut columns = vec![
        ("x", floats(x)),
        ("z", floats(uniforms(rng, rows))),
        ("flag", flags((0..rows).map(|_| rng.bool()))),
        ("y", floats(y)),
    ];
    columns.extend(matches!(target, Weighted(_)).then(|| ("w", floats(weights))));
    let copies = if matches!(target, Repeated(_)) { 3 } else { 1 };
    let data = if copies > 1 { repeated(rng, &table(columns), |_| copies) } else { table(columns) };
    (data, (high.0 - low.0) / (low.1 + high.1).sqrt())
}

fn default(data: RecordBatch, adjust: impl FnOnce(&mut TrainOptions)) -> Trained {
    let weight = data.column_by_name("w").map(|_| "w".to_owned());
    let adjust = |options: &mut TrainOptions| {
        (options.tree.algorithm, options.weight) = (Algorithm::Auto, weight);
        adjust(options);
    };
    try_train(data, adjust).unwrap()
}

fn tests(model: &Model, name: &str) -> bool {
    model.features().iter().any(|feature| feature.name == name)
}

fn scores(model: &Model, data: RecordBatch) -> Json {
    serde_json::to_value(try_evaluate(model, data, None).unwrap()).unwrap()
}

fn figure(scores: &Json, name: &str) -> f64 {
    scores[name].as_f64().unwrap()
}

#[test]
fn a_signal_of_five_standard_errors_is_kept() {
    for (target, rows, draws) in CASES {
        let clear = (0..)
            .map(|seed| (seed, planted(target, rows, 5.5, seed)))
            .filter(|(_, (_, errors))| *errors >= 5.0);
        for (seed, (data, _)) in clear.take(draws as usize) {
            assert!(tests(&default(data, |_| {}).model, "x"), "{target:?}, {rows} rows, seed {seed}");
        }
    }
}

#[test]
fn pure_noise_gives_one_leaf() {
    let (mut split, mut all) = (0, 0);
    for (target, rows, draws) in CASES {
        let is_split =
            |&seed: &u64| default(planted(target, rows, 0.0, 100 + seed).0, |_| {}).report.leaves > 1;
        let own = (0..draws).filter(is_split).count() as u64;
        assert!(own <= draws.div_ceil(10), "{target:?}, {rows} rows");
        (split, all) = (split + own, all + draws);
    }
    assert!(10 * split <= all);
}

#[test]
fn outliers_are_capped_and_named_unless_they_are_a_segment() {
    let rng = &mut Rng::with_seed(0);
    let x = uniforms(rng, 5000);
    let clean: Vec<_> = x.iter().map(|x| 10.0 * x + normal(rng)).collect();
    let with = |value: &dyn Fn(usize) -> Option<f64>| {
        xy(floats(x.clone()), floats((0..5000).map(|row| value(row).unwrap_or(clean[row]))))
    };
    for (trees, rows) in [(None, &[41][..]), (None, &[41, 900, 1700, 2500, 4000]), (Some(20), &[41])] {
        let data = with(&|row| rows.contains(&row).then_some(1e7 - row as f64));
        let Trained { model, report, .. } = default(data, |options| options.tree.trees = trees);
        assert!(report.notes.iter().any(|note| note.contains("row 42 (9999959)")), "{:?}", report.notes);
        assert!(figure(&scores(&model, with(&|_| None)), "rmse") < 1.1);
    }

    let segment = with(&|row| (x[row] > 0.998).then_some(1e7));
    assert!(figure(&scores(&default(segment.clone(), |_| {}).model, segment), "r2") > 0.99);
}

/// Three columns that tell of the class, with about 70% accuracy at best, and then some that don't.
fn noisy(rng: &mut Rng, rows: usize, useless: usize) -> RecordBatch {
    const NAMES: [&str; 8] = ["a", "b", "c", "n0", "n1", "n2", "n3", "n4"];
    let columns: Vec<Vec<_>> = (0..3 + useless).map(|_| (0..rows).map(|_| normal(rng)).collect()).collect();
    let y = flags(
        (0..rows)
            .map(|row| columns[0][row] + 0.7 * columns[1][row] + 0.5 * columns[2][row] > 1.5 * normal(rng)),
    );
    table(NAMES.into_iter().zip(columns.into_iter().map(floats)).chain([("y", y)]))
}

fn with_column(data: &RecordBatch, name: &str, column: ArrayRef) -> RecordBatch {
    let schema = data.schema();
    table(
        schema
            .fields()
            .iter()
            .map(|field| field.name().as_str())
            .zip(data.columns().iter().cloned())
            .chain([(name, column)]),
    )
}

#[test]
fn copies_of_rows_do_not_flatter_validation() {
    let rng = &mut Rng::with_seed(1);
    let (rows, new) = (noisy(rng, 2000, 1), noisy(rng, 20_000, 1));
    let tripled = repeated(rng, &rows, |_| 3);
    let forms = [
        (with_column(&tripled, "id", integers(0..6000)), None),
        (tripled, None),
        (repeated(rng, &rows, |row| 1 + row % 4), None),
        (with_column(&rows, "copies", integers([3; 2000])), Some("copies".to_owned())),
    ];
    for trees in [None, Some(30)] {
        let plain = scores(&default(rows.clone(), |options| options.tree.trees = trees).model, new.clone());
        for (form, (data, frequency)) in forms.iter().cloned().enumerate() {
            let Trained { model, report, .. } = default(data, |options| {
                (options.tree.trees, options.frequency, options.test) =
                    (trees, frequency, Some(TestData::Holdout(0.3)));
            });
            let (found, held_out) = (scores(&model, new.clone()), serde_json::to_value(report.test).unwrap());
            for claimed in [report.tuning.unwrap().accuracy.unwrap(), figure(&held_out, "accuracy")] {
                assert!((claimed - figure(&found, "accuracy")).abs() < 0.05, "{form} {trees:?}");
            }
            assert!(figure(&found, "brier") < 1.06 * figure(&plain, "brier"), "{form} {trees:?}");
        }
    }
}

#[test]
fn repeats_that_chance_explains_are_separate_cases() {
    // Each of 60 cells has a rate of its own, which only its other rows can tell.
    let rng = &mut Rng::with_seed(2);
    for rates in [[0.1, 0.9], [0.0, 1.0]] {
        let rate: Vec<f64> = (0..60).map(|_| rates[rng.usize(..2)]).collect();
        let cells: Vec<_> = (0..120).map(|row| (row / 2, row % 2 == 1)).collect();
        let copies = |row: usize| {
            (50.0 * if cells[row].1 { rate[row / 2] } else { 1.0 - rate[row / 2] }).round() as usize
        };
        let rows = table([
            ("a", texts(cells.iter().map(|cell| format!("a{}", cell.0 / 6)))),
            ("b", texts(cells.iter().map(|cell| format!("b{}", cell.0 % 6)))),
            ("y", flags(cells.iter().map(|cell| cell.1))),
        ]);
        let counted = |times: i64| {
            with_column(&rows, "copies", integers((0..120).map(|row| times * copies(row) as i64)))
        };
        let forms = [
            (repeated(rng, &rows, copies), None),
            (counted(1), Some("copies")),
            (counted(1_000_000), Some("copies")),
        ];
        for (data, frequency) in forms {
            for trees in [None, Some(10)] {
                let report = default(data.clone(), |options| {
                    (options.tree.trees, options.frequency) = (trees, frequency.map(str::to_owned))
                })
                .report;
                assert!(
                    (report.tuning.unwrap().accuracy.unwrap() - rates[1]).abs() < 0.04,
                    "{frequency:?} {trees:?}"
                );
                assert!(report.notes.is_empty() && report.rows % 3000 == 0, "{:?}", report.notes);
            }
        }
    }
}

#[test]
fn the_scale_of_weights_changes_nothing() {
    let rng = &mut Rng::with_seed(3);
    let (rows, weights) = (noisy(rng, 6000, 2), uniforms(rng, 6000));
    for trees in [None, Some(4)] {
        let probabilities = |scale: f64| {
            let data = with_column(&rows, "w", floats(weights.iter().map(|weight| scale * (0.5 + weight))));
            figure(&scores(&default(data, |options| options.tree.trees = trees).model, rows.clone()), "brier")
        };
        let expected = probabilities(1.0);
        [2f64.powi(-990), 2f64.powi(990)]
            .map(probabilities)
            .into_iter()
            .for_each(|found| assert_close(found, expected));
    }
}

#[test]
fn noise_columns_get_little_importance() {
    for (seed, trees) in (0..6).zip([None, Some(50)].into_iter().cycle()) {
        let Trained { model, report, .. } =
            default(noisy(&mut Rng::with_seed(seed), 3000, 5), |options| options.tree.trees = trees);
        let noise: f64 =
            report.importances.iter().filter(|(name, _)| name.starts_with('n')).map(|entry| entry.1).sum();
        assert!(noise < 0.04 && report.importances[0].0 == "a", "{:?}", report.importances);
        let saved = Model::from_json(&model.to_json()).unwrap();
        assert!(saved.has_held_out_importances() && saved.importances() == model.importances());
    }
}

#[test]
fn class_weights_raise_a_forests_recall() {
    let rng = &mut Rng::with_seed(4);
    let mut rare = |rows: usize| {
        let y: Vec<_> = (0..rows).map(|_| rng.f64() < 0.05).collect();
        let mut column = || floats(y.iter().map(|&y| normal(rng) + 1.5 * f64::from(y)).collect::<Vec<_>>());
        table([("a", column()), ("b", column()), ("c", column()), ("y", flags(y.clone()))])
    };
    let (rows, new) = (rare(4000), rare(20_000));
    for algorithm in [Algorithm::Cart, Algorithm::Auto] {
        let [plain, weighted] =
            [None, Some(ClassWeight::Given(vec![("true".into(), 100.0)]))].map(|class_weight| {
                let trained = default(rows.clone(), |options| {
                    (options.tree.algorithm, options.tree.trees, options.tree.class_weight) =
                        (algorithm, Some(50), class_weight);
                });
                figure(&scores(&trained.model, new.clone())["per_class"][1], "recall")
            });
        assert!(weighted > plain + 0.1, "{algorithm}: {plain} {weighted}");
    }
}

#[test]
fn a_holdout_deals_each_class_evenly() {
    for (rows, seeds) in [(200, 12), (1_600_000, 2)] {
        let data = xy(integers(0..rows), flags((0..rows).map(|row| row < 8)));
        for seed in 0..seeds {
            let adjust = |options: &mut TrainOptions| {
                (options.test, options.tree.seed) = (Some(TestData::Holdout(0.2)), seed)
            };
            let held_out =
                serde_json::to_value(try_train(data.clone(), adjust).unwrap().report.test).unwrap();
            assert!((1.0..=2.0).contains(&figure(&held_out["per_class"][1], "weight")), "seed {seed}");
            assert!((figure(&held_out, "rows") / rows as f64 - 0.2).abs() <= 0.005);
        }
    }
}

#[test]
fn a_memory_limit_changes_none_of_this() {
    let rng = &mut Rng::with_seed(5);
    let small = table([
        ("x", integers((0..12_000).map(|_| rng.i64(0..9)))),
        ("y", flags((0..12_000).map(|_| rng.bool()))),
    ]);
    let counted = with_column(&small, "copies", integers((0..12_000).map(|_| rng.i64(0..5))));
    let tables = [planted(Outlier, 12_000, 9.0, 0).0, planted(Repeated(0.3), 4000, 9.0, 0).0, counted];
    for data in tables {
        let adjust = |options: &mut TrainOptions| {
            (options.tree.algorithm, options.tree.max_depth) = (Algorithm::Auto, Some(4));
            options.frequency = data.column_by_name("copies").map(|_| "copies".to_owned());
            options.test = Some(TestData::Holdout(0.2));
        };
        let [whole, in_passes] = [u64::MAX, 200_000]
            .map(|bytes| try_train(chunked(&data, 1000).with_memory_limit(bytes), adjust).unwrap());
        assert!(whole.model == in_passes.model);
        assert_eq!((whole.report.notes, whole.report.test), (in_passes.report.notes, in_passes.report.test));
    }
}
