//! Scores against their definitions, worked out row by row from the predictions.

use arrowwood::arrow::array::{AsArray, RecordBatch};
use arrowwood::{ClassWeight, ClassificationScores, Evaluation, Model, RegressionScores, Scores, Task};
use fastrand::Rng;

use crate::common::*;

fn of_classes(evaluation: Evaluation) -> ClassificationScores {
    let Scores::Classification(scores) = evaluation.scores else { panic!("scores for classes") };
    scores
}

fn of_numbers(evaluation: Evaluation) -> RegressionScores {
    let Scores::Regression(scores) = evaluation.scores else { panic!("scores for numbers") };
    scores
}

#[test]
fn classification_scores_follow_their_definitions() {
    for (classes, weight) in [(2, None), (2, Some("w")), (4, None), (4, Some("w"))] {
        let model = fit_with(random_table(1, 800, classes), |options| options.tree.max_depth = Some(5));
        let data = random_table(2, 400, classes);
        let out = output(&model, data.clone());
        let index = |label: Option<&str>| label.unwrap()[1..].parse::<usize>().unwrap();
        let truth: Vec<_> = data["y"].as_string::<i32>().iter().map(index).collect();
        let guess: Vec<_> = out["prediction"].as_string::<i32>().iter().map(index).collect();
        let p: Vec<_> = (0..classes).map(|class| numbers(&out[&format!("proba_k{class}")])).collect();
        let w = weight.map_or(vec![1.0; 400], |name| numbers(&data[name]));
        let sum = |term: &dyn Fn(usize) -> f64| (0..400).map(|row| w[row] * term(row)).sum::<f64>();
        let mean = |term: &dyn Fn(usize) -> f64| sum(term) / sum(&|_| 1.0);
        let is = |row: usize, class| f64::from(truth[row] == class);

        let evaluation = try_evaluate(&model, data.clone(), weight).unwrap();
        assert_eq!(evaluation.rows as usize, w.iter().filter(|&&w| w > 0.0).count());
        assert_eq!(evaluation.weighted, weight.is_some());
        let scores = of_classes(evaluation);
        let trained = random_table(1, 800, classes);
        let share =
            |k| trained["y"].as_string::<i32>().iter().filter(|&y| index(y) == k).count() as f64 / 800.0;
        let shares: Vec<_> = (0..classes).map(share).collect();
        assert_close(scores.baseline_log_loss, mean(&|row| -shares[truth[row]].ln()));
        let brier = |row| (0..classes).map(|k| (shares[k] - is(row, k)).powi(2)).sum();
        assert_close(scores.baseline_brier, mean(&brier));
        let commonest = model.tree().nodes()[0].class().unwrap() as usize;
        assert_close(scores.accuracy, mean(&|row| is(row, guess[row])));
        assert_close(scores.baseline_accuracy, mean(&|row| is(row, commonest)));
        assert_close(scores.log_loss, mean(&|row| -p[truth[row]][row].max(f64::EPSILON).ln()));
        assert_close(scores.brier, mean(&|row| (0..classes).map(|k| (p[k][row] - is(row, k)).powi(2)).sum()));
        let auc = |k: usize| {
            let wins =
                |a: usize, b: usize| f64::from(p[k][a] > p[k][b]) + f64::from(p[k][a] == p[k][b]) / 2.0;
            let won = sum(&|a| is(a, k) * sum(&|b| (1.0 - is(b, k)) * wins(a, b)));
            won / (sum(&|row| is(row, k)) * sum(&|row| 1.0 - is(row, k)))
        };
        assert_close(scores.auc.unwrap(), (0..classes).map(auc).sum::<f64>() / classes as f64);
        for (k, (row_of_matrix, class)) in scores.confusion.rows().zip(&scores.per_class).enumerate() {
            let cell = |guessed: usize| sum(&|row| is(row, k) * f64::from(guess[row] == guessed));
            (0..classes).for_each(|guessed| assert_close(row_of_matrix[guessed], cell(guessed)));
            assert_close(class.recall.unwrap(), cell(k) / sum(&|row| is(row, k)));
            assert_close(class.precision.unwrap(), cell(k) / sum(&|row| f64::from(guess[row] == k)));
        }
    }
}

#[test]
fn regression_scores_follow_their_definitions() {
    let model = fit_with(random_table(1, 800, 0), |options| options.tree.max_depth = Some(4));
    let data = random_table(2, 400, 0);
    let (y, w) = (numbers(&data["y"]), numbers(&data["w"]));
    let guess = numbers(&output(&model, data.clone())["prediction"]);
    let mean = |term: &dyn Fn(usize) -> f64| {
        (0..400).map(|row| w[row] * term(row)).sum::<f64>() / w.iter().sum::<f64>()
    };
    let (squared, centre) = (mean(&|row| (y[row] - guess[row]).powi(2)), mean(&|row| y[row]));

    let scores = of_numbers(try_evaluate(&model, data, Some("w")).unwrap());
    let trained = numbers(&random_table(1, 800, 0)["y"]).iter().sum::<f64>() / 800.0;
    assert_close(scores.baseline_rmse, mean(&|row| (y[row] - trained).powi(2)).sqrt());
    assert_close(scores.baseline_mae, mean(&|row| (y[row] - trained).abs()));
    assert_close(scores.rmse, squared.sqrt());
    assert_close(scores.mae, mean(&|row| (y[row] - guess[row]).abs()));
    assert_close(scores.r2.unwrap(), 1.0 - squared / mean(&|row| (y[row] - centre).powi(2)));
}

#[test]
fn errors_of_any_size_are_measured() {
    for scale in [1e-200, 1e200] {
        let data = |y: [f64; 3]| xy(integers(0..3), floats(y.map(|y| y * scale)));
        let model = fit_with(data([1.5, 2.5, 3.5]), |options| options.task = Some(Task::Regression));
        let scores = of_numbers(try_evaluate(&model, data([3.5, 4.5, 5.5]), None).unwrap());
        assert_close(scores.rmse, 2.0 * scale);
        assert_close(scores.r2.unwrap(), -5.0);
        assert_eq!(of_numbers(try_evaluate(&model, data([0.1; 3]), None).unwrap()).r2, None);
    }
}

#[test]
fn unseen_classes_are_wrong_and_unlabelled_rows_are_left_out() {
    let model = fit(xy(letters("pq"), letters("ab")));
    let evaluation = try_evaluate(&model, xy(letters("pqpqp"), letters("abzw_")), None).unwrap();
    assert_eq!((evaluation.rows, evaluation.unlabelled_rows, evaluation.notes.len()), (4, 1, 2));
    let scores = of_classes(evaluation);
    assert_eq!((scores.accuracy, scores.brier), (0.5, 1.0));
    assert_eq!(scores.confusion.rows().collect::<Vec<_>>(), [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]);

    let scores = of_classes(try_evaluate(&model, xy(letters("p"), letters("a")), None).unwrap());
    assert_eq!((scores.auc, scores.per_class[1].precision, scores.per_class[1].recall), (None, None, None));
}

#[test]
fn classes_are_matched_by_value() {
    let model = fit(xy(letters("pq"), integers([0, 1])));
    assert_eq!(
        of_classes(try_evaluate(&model, xy(letters("qp"), floats([1.0, -0.0])), None).unwrap()).accuracy,
        1.0
    );
    assert_says(try_evaluate(&model, xy(letters("q"), letters("1")), None), false, &["\"y\"", "Utf8"]);
}

#[test]
fn the_baseline_ignores_class_weights() {
    let data = xy(letters("pppp"), letters("aaab"));
    let favour_b = ClassWeight::Given(vec![("b".into(), 10.0)]);
    let model = fit_with(data.clone(), |options| options.tree.class_weight = Some(favour_b));
    let scores = of_classes(try_evaluate(&model, data, None).unwrap());
    assert_eq!((scores.accuracy, scores.baseline_accuracy), (0.25, 0.75));
    assert_close(scores.baseline_brier, 2.0 * 0.25 * 0.75);
}

/// Class b has one rate where `x` is p, and another where it is q.
fn with_rates(seed: u64, rates: [f64; 2]) -> RecordBatch {
    let mut rng = Rng::with_seed(seed);
    let y = (0..20_000).map(|row| if rng.f64() < rates[row % 2] { "b" } else { "a" });
    xy(letters(&"pq".repeat(10_000)), texts(y))
}

fn shortfall(model: &Model, data: RecordBatch) -> Option<String> {
    let notes = try_evaluate(model, data, None).unwrap().notes;
    notes.into_iter().find(|note| note.contains("no better than a constant"))
}

#[test]
fn a_rare_class_is_judged_by_its_probabilities_whatever_the_class_weights() {
    for class_weight in
        [None, Some(ClassWeight::Balanced), Some(ClassWeight::Given(vec![("b".into(), 500.0)]))]
    {
        let is_weighted = class_weight.is_some();
        let model =
            fit_with(with_rates(1, [0.005, 0.02]), |options| options.tree.class_weight = class_weight);
        let fresh = with_rates(2, [0.005, 0.02]);
        let scores = of_classes(try_evaluate(&model, fresh.clone(), None).unwrap());
        assert!(scores.accuracy <= scores.baseline_accuracy);
        assert_eq!(scores.brier > scores.baseline_brier, is_weighted);
        assert_eq!(shortfall(&model, fresh), None);
        assert!(
            shortfall(&model, with_rates(3, [0.02, 0.005])).unwrap().ends_with("Brier score or log loss")
        );
    }
}

#[test]
fn a_model_that_is_no_better_than_a_constant_says_how() {
    // Class weights happen to suit the later table, but the model is still a constant.
    let leaf = fit_with(xy(letters("pppp"), letters("aaab")), |options| {
        options.tree.class_weight = Some(ClassWeight::Balanced);
    });
    assert!(shortfall(&leaf, xy(letters("pp"), letters("ab"))).unwrap().contains("no split"));

    let certain = fit(xy(letters("pq"), letters("ab")));
    let mostly_right = xy(letters("pppqqq"), letters("aababb"));
    assert!(shortfall(&certain, mostly_right).unwrap().ends_with("though its accuracy is higher"));

    let number =
        fit_with(xy(letters("pq"), floats([0.0, 2.0])), |options| options.task = Some(Task::Regression));
    let on = |y: [f64; 3]| shortfall(&number, xy(letters("pqq"), floats(y)));
    assert_eq!(on([0.1, 1.8, 2.1]), None);
    assert!(on([2.0, 0.0, 0.0]).unwrap().ends_with("by RMSE"));
    assert!(on([0.0, 2.0, -5.0]).unwrap().ends_with("though its MAE is lower"));
}

#[test]
fn bad_rows_are_refused_by_number() {
    let model = fit(xy(letters("pqr"), floats([0.5, 1.0, 2.0])));
    let run = |y: f64, w: Option<f64>| {
        let data = table([("x", letters("pq")), ("y", floats([f64::NAN, y])), ("w", floats([Some(1.0), w]))]);
        try_evaluate(&model, chunked(&data, 1), Some("w"))
    };
    for weight in [Some(-1.0), Some(f64::INFINITY), None] {
        assert_says(run(1.0, weight), false, &["\"w\", row 2"]);
    }
    assert_says(run(f64::INFINITY, Some(1.0)), false, &["\"y\", row 2", "infinite"]);
    assert_says(run(1.0, Some(0.0)), false, &["no rows to score"]);
    assert_says(try_evaluate(&model, only_x(letters("p")), None), false, &["no column \"y\""]);
    assert_says(
        try_evaluate(&model, xy(letters("p"), floats([1.0])), Some("x")),
        false,
        &["numbers are needed"],
    );
}
