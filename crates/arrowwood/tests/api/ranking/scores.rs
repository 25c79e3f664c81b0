//! Scores on small and awkward tables.

use std::num::NonZeroUsize;

use arrowwood::measure::Unit;
use arrowwood::{Binning, Measure, Selection, TargetMeasures, Task, with_threads};
use fastrand::Rng;

use super::*;
use crate::common::{assert_says, chunked, floats, integers, letters, random_table, table, texts, xy};

/// The weather table, with a `day` that differs in every row.
fn weather(adjust: impl FnOnce(&mut RankOptions)) -> Ranking {
    let rows = std::fs::read_to_string(testdata("weather.csv")).unwrap().replace("play", "y");
    let days = ["day".to_owned()].into_iter().chain((1..).map(|day| format!("D{day}")));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        rows.lines().zip(days).map(|(row, day)| format!("{row},{day}\n")).collect::<String>(),
    )
    .unwrap();
    rank_with(file.path(), adjust)
}

#[test]
fn the_weather_table_has_its_textbook_scores() {
    let ranking = weather(|_| {});
    let TargetMeasures::Classes { entropy, gini } = ranking.target else { panic!("play is classes") };
    assert_near(entropy, 0.940286, 1e-6);
    assert_near(gini, 0.459184, 1e-6);
    use Measure::*;
    let measures = [ConditionalEntropy, Gain, SplitInfo, GainRatio, Uncertainty, GiniGain, AdjustedGain];
    let expected = [
        ("outlook", [0.693536, 0.246750, 1.577406, 0.156428, 0.262420, 0.116327, 0.116883]),
        ("humidity", [0.788450, 0.151836, 1.0, 0.151836, 0.161478, 0.091837, 0.092170]),
        ("day", [0.0, 0.940286, 3.807355, 0.246966, 1.0, 0.459184, 0.0]),
        ("windy", [0.892159, 0.048127, 0.985228, 0.048849, 0.051183, 0.030612, -0.012019]),
        ("temperature", [0.911063, 0.029223, 1.556657, 0.018773, 0.031078, 0.018707, -0.101485]),
    ];
    assert_eq!(names(&ranking), expected.map(|row| row.0));
    for (found, (_, scores)) in ranking.features.iter().zip(expected) {
        measures
            .into_iter()
            .zip(scores)
            .for_each(|(by, score)| assert_near(found.measure(by).unwrap(), score, 1e-6));
    }
    for by in [Gain, GainRatio, ConditionalEntropy] {
        let ranking = weather(|options| options.scoring.by = Some(by));
        assert_eq!(names(&ranking)[..2], ["day", "outlook"]);
    }
}

#[test]
fn a_constant_column_scores_exactly_nothing() {
    let rows = 1_000_000;
    let y = integers((0..rows).map(|row| i64::from(row < 100)));
    let data = table([
        ("number", floats((0..rows).map(|_| 0.5))),
        ("text", letters(&"a".repeat(rows))),
        ("same", y.clone()),
        ("y", y),
    ]);
    let ranking = rank(data);
    let TargetMeasures::Classes { entropy, .. } = ranking.target else { panic!("y is classes") };
    for name in ["number", "text"] {
        let constant = feature(&ranking, name);
        for measure in [Measure::Gain, Measure::AdjustedGain, Measure::GainRatio, Measure::GiniGain] {
            assert_eq!(constant.measure(measure), Some(0.0));
        }
    }
    assert!((entropy - 1e-15..=entropy).contains(&raw(feature(&ranking, "same"))));
}

#[test]
fn large_counts_keep_their_digits() {
    let weights = integers([52632, 2529, 14660, 793, 3271, 204, 814, 39, 316, 20]);
    let ranking = rank_with(
        table([("x", letters("aabbccddee")), ("y", letters("nynynynyny")), ("w", weights)]),
        |options| {
            weigh(options);
            options.scoring.unit = Unit::Nats;
        },
    );
    assert_near(raw(&ranking.features[0]), 0.000121217747, 1e-12);
}

#[test]
fn a_numeric_target_is_ranked_by_variance_beyond_chance() {
    for scale in [1.0, 1e-200, 1e200] {
        let y = floats([1.5, 2.5, 3.5, 5.5, 6.5, 7.5].map(|y| y * scale));
        let data = table([("id", letters("abcdef")), ("x", letters("aaabbb")), ("y", y)]);
        let ranking = rank_with(data, |options| options.task = Some(Task::Regression));
        assert_eq!(names(&ranking), ["x", "id"]);
        assert_near(raw(&ranking.features[0]), 24.0 / 28.0, 1e-14);
        assert_near(ranking.features[0].adjusted(), 24.0 / 28.0 - 1.0 / 5.0, 1e-14);
        assert_eq!(ranking.features[1].adjusted(), 0.0);
    }
}

#[test]
fn an_identifier_never_comes_first() {
    let mut rng = Rng::with_seed(2);
    let ids = texts((0..400).map(|row| format!("id{row}")));
    // The other column is independent of the target, and so scores below chance.
    let [x, y] = ["ab", "nnyy"].map(|unit| letters(&unit.repeat(400 / unit.len())));
    for weights in [floats([1.0; 400]), floats([3.0; 400]), floats((0..400).map(|_| rng.f64() / 100.0))] {
        let ranking = rank_with(
            table([("id", ids.clone()), ("x", x.clone()), ("w", weights), ("y", y.clone())]),
            weigh,
        );
        assert_eq!((names(&ranking), ranking.features[1].adjusted()), (vec!["x", "id"], 0.0));
    }
}

#[test]
fn threads_and_batches_change_no_digit() {
    for (classes, is_weighted, bins) in
        [(2, false, Binning::Auto), (5, true, Binning::Threshold), (0, true, Binning::Equal(7))]
    {
        let data = random_table(4, 2000, classes);
        let run = |threads, batch_rows, select| {
            let adjust = |options: &mut RankOptions| {
                options.columns.weight = is_weighted.then(|| "w".to_owned());
                (options.scoring.bins, options.scoring.select) = (bins, select);
            };
            with_threads(NonZeroUsize::new(threads), || try_rank(chunked(&data, batch_rows), adjust)).unwrap()
        };
        for select in [None, Some(Selection::Cmim)] {
            assert_eq!(run(1, 2000, select), run(3, 13, select));
        }
    }
}

#[test]
fn streaming_scores_as_memory_does() {
    for (classes, bins) in [(3, Binning::Auto), (3, Binning::Threshold), (0, Binning::Threshold)] {
        let run = |pairs| {
            rank_with(random_table(6, 1200, classes), |options| {
                (options.scoring.bins, options.scoring.pairs) = (bins, pairs)
            })
        };
        assert_alike(&run(false), &run(true));
    }
}

#[test]
fn the_task_is_told_from_the_targets_values() {
    let with = |y| xy(letters("aabbcc"), y);
    assert!(matches!(rank(with(integers([0, 0, 1, 1, 0, 1]))).target, TargetMeasures::Classes { .. }));
    let halves = rank(with(floats([0.5, 0.5, 1.5, 1.5, 2.5, 2.5])));
    assert_near(raw(&halves.features[0]), 1.0, 1e-15);
    let few = || with(integers([1, 2, 3, 1, 2, 3]));
    assert_says(try_rank(few(), |_| {}), true, &["3 different whole numbers", "--task"]);
    let TargetMeasures::Numbers { mean, .. } =
        rank_with(few(), |options| options.task = Some(Task::Regression)).target
    else {
        panic!("the task was given")
    };
    assert_eq!(mean, 2.0);
}

#[test]
fn rows_without_a_target_are_left_out_and_counted() {
    let ranking =
        rank(table([("x", letters("abc_")), ("n", integers([1, 2, 3, 4])), ("y", letters("ny_y"))]));
    assert_eq!((ranking.rows, ranking.unlabelled_rows, ranking.notes.len()), (3, 1, 1));
    assert_eq!([feature(&ranking, "x").distinct, feature(&ranking, "n").distinct], [Some(2), Some(3)]);
    assert_eq!(feature(&ranking, "x").missing.0, 1.0);
}

#[test]
fn bad_rows_and_options_are_refused() {
    for x in [letters("abc"), integers([1, 2, 3])] {
        let weighted = table([("x", x.clone()), ("y", letters("nny")), ("w", floats([1.0, -2.0, 1.0]))]);
        assert_says(try_rank(chunked(&weighted, 1), weigh), false, &["\"w\"", "row 2", "-2"]);
        assert_says(
            try_rank(xy(x.clone(), floats([0.5, 1.0, f64::INFINITY])), |_| {}),
            false,
            &["row 3", "infinite"],
        );
        assert_says(try_rank(xy(x.clone(), letters("___")), |_| {}), false, &["no rows"]);
        assert_says(
            try_rank(xy(x.clone(), floats([1e308, -1e308, 0.5])), |_| {}),
            false,
            &["scale them down"],
        );
        let numeric = || xy(x.clone(), floats([0.5, 1.0, 2.0]));
        assert_says(
            try_rank(numeric(), |options| options.scoring.bins = Binning::Mdl),
            true,
            &["--bins mdl"],
        );
        assert_says(
            try_rank(numeric(), |options| options.scoring.by = Some(Measure::Gain)),
            true,
            &["--by gain"],
        );
    }
}

#[test]
fn a_constant_target_is_explained_by_nothing() {
    for y in [letters(&"a".repeat(600)), floats([0.5; 600])] {
        for bins in [Binning::Auto, Binning::Threshold, Binning::Values] {
            let data = table([
                ("x", floats((0..600).map(f64::from))),
                ("z", letters(&"ab_".repeat(200))),
                ("y", y.clone()),
            ]);
            let ranking = rank_with(data, |options| options.scoring.bins = bins);
            assert!(ranking.features.iter().all(|feature| [raw(feature), feature.adjusted()] == [0.0; 2]));
        }
    }
}
