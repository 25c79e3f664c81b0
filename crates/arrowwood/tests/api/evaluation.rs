//! Scores against their definitions, worked out row by row from the predictions.

use arrowwood::arrow::array::AsArray;
use arrowwood::{ClassWeight, ClassificationScores, Evaluation, RegressionScores, Scores};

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
        let scores = of_classes(evaluation);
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
    assert_close(scores.rmse, squared.sqrt());
    assert_close(scores.mae, mean(&|row| (y[row] - guess[row]).abs()));
    assert_close(scores.r2.unwrap(), 1.0 - squared / mean(&|row| (y[row] - centre).powi(2)));
}

#[test]
fn errors_of_any_size_are_measured() {
    for scale in [1e-200, 1e200] {
        let data = |y: [f64; 3]| xy(integers(0..3), floats(y.map(|y| y * scale)));
        let model =
            fit_with(data([1.5, 2.5, 3.5]), |options| options.task = Some(arrowwood::Task::Regression));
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
