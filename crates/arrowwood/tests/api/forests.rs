//! Forests and several targets, against their own trees taken one at a time.

use arrowwood::arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrowwood::arrow::datatypes::DataType;
use arrowwood::{
    Algorithm, Bootstrap, ClassWeight, Data, MaxFeatures, Model, PredictOptions, Progress, PruneOptions,
    Scores, Task, TestData, TrainOptions,
};

use crate::common::*;

fn weighted_forest(options: &mut TrainOptions) {
    (options.tree.trees, options.weight) = (Some(7), Some("w".to_owned()));
}

fn with_column(batch: &RecordBatch, name: &str, column: ArrayRef) -> RecordBatch {
    let schema = batch.schema();
    let kept = schema.fields().iter().map(|field| field.name().as_str()).zip(batch.columns().iter().cloned());
    table(kept.filter(|(own, _)| *own != name).chain([(name, column)]))
}

fn predictions(model: &Model, data: impl Into<Data>) -> RecordBatch {
    let options = PredictOptions { proba: model.target().is_classes(), ..Default::default() };
    try_predict(model, data, &options).unwrap().0
}

/// Requires each target's outputs to be the mean of what the trees give on their own.
fn assert_averages(model: &Model, data: &RecordBatch) {
    let found = predictions(model, chunked(data, 3000));
    for (position, target) in model.targets().iter().enumerate() {
        let trees: Vec<_> = (0..model.trees())
            .map(|tree| predictions(&model.member(tree, position).unwrap(), data.clone()))
            .collect();
        let own_name = |name: &str| match (model.targets().len(), name.split_once('_')) {
            (1, _) => name.to_owned(),
            (_, Some((stem, class))) => format!("{stem}_{}_{class}", target.name),
            (_, None) => format!("{name}_{}", target.name),
        };
        for field in trees[0].schema().fields().iter().skip(target.is_classes().into()) {
            let each: Vec<_> = trees.iter().map(|tree| numbers(&tree[field.name().as_str()])).collect();
            for (row, found) in numbers(&found[&own_name(field.name())]).into_iter().enumerate() {
                let mean = each.iter().map(|tree| tree[row]).sum::<f64>() / each.len() as f64;
                assert!((found - mean).abs() < 1e-12, "{} of row {row}: {found} is not {mean}", field.name());
            }
        }
    }
}

#[test]
fn a_forest_predicts_the_mean_of_its_trees() {
    for classes in [0, 2, 5] {
        let model = fit_with(random_table(1, 1500, classes), |options| {
            weighted_forest(options);
            options.tree.min_leaf = (classes == 5).then_some(9.0);
            options.tree.class_weight = (classes == 5).then_some(ClassWeight::Balanced);
        });
        assert_eq!((model.trees(), model.features().len()), (7, 13));
        // Its `many` has levels that training lacked.
        let mut test = random_table(2, 7000, classes);
        assert_averages(&model, &test);
        for (name, to) in [
            ("single", DataType::Float64),
            ("double", DataType::Int64),
            ("small", DataType::Float32),
            ("price", DataType::Float64),
        ] {
            test = with_column(&test, name, recast(&test[name], to));
        }
        assert_averages(&model, &test);
    }
}

#[test]
fn several_targets_are_predicted_and_scored_as_each_is_alone() {
    for (classes, trees) in [(0, 1), (3, 1), (0, 4), (3, 4)] {
        let with_second = |seed| {
            with_column(
                &random_table(seed, 900, classes),
                "z",
                random_table(9, 900, 2 * classes)["y"].clone(),
            )
        };
        let model = fit_with(with_second(1), |options| {
            (options.more_targets, options.tree.trees, options.tree.min_leaf) =
                (vec!["z".to_owned()], Some(trees), Some(4.0));
        });
        let test = with_second(2);
        assert_averages(&model, &test);
        let Scores::Several { targets } = try_evaluate(&model, test.clone(), Some("w")).unwrap().scores
        else {
            panic!("one target")
        };
        assert_eq!([&targets[0].target, &targets[1].target], ["y", "z"]);
        for (position, found) in targets.iter().enumerate().filter(|_| trees == 1) {
            let alone = model.member(0, position).unwrap();
            assert_eq!(leaves(&alone, test.clone()), leaves(&model, test.clone()));
            let [found, expected] =
                [&found.scores, &try_evaluate(&alone, test.clone(), Some("w")).unwrap().scores].map(
                    |scores| match scores {
                        Scores::Classification(own) => {
                            [own.accuracy, own.baseline_accuracy, own.brier, own.log_loss, own.auc.unwrap()]
                        }
                        Scores::Regression(own) => [own.rmse, own.mae, own.r2.unwrap(), 1.0, 1.0],
                        _ => panic!("nested targets"),
                    },
                );
            found.into_iter().zip(expected).for_each(|(found, expected)| assert_close(found, expected));
        }
    }
}

#[test]
fn a_forest_is_scored_by_its_probabilities() {
    let (model, test) = (fit_with(random_table(1, 800, 2), weighted_forest), random_table(2, 500, 2));
    let Scores::Classification(found) = try_evaluate(&model, test.clone(), None).unwrap().scores else {
        panic!("a number")
    };
    let shares = numbers(&predictions(&model, test.clone())["proba_k1"]);
    let rows: Vec<_> = shares
        .into_iter()
        .zip(test["y"].as_string::<i32>().iter().map(|class| class == Some("k1")))
        .collect();
    let mean =
        |of: fn(f64, bool) -> f64| rows.iter().map(|&(share, is_one)| of(share, is_one)).sum::<f64>() / 500.0;
    assert_close(found.accuracy, mean(|share, is_one| f64::from((share > 0.5) == is_one)));
    assert_close(found.brier, mean(|share, is_one| 2.0 * (share - f64::from(is_one)).powi(2)));
    let [ones, zeros] = [true, false]
        .map(|class| rows.iter().filter(|row| row.1 == class).map(|row| row.0).collect::<Vec<_>>());
    let wins = ones
        .iter()
        .flat_map(|one| zeros.iter().map(move |zero| f64::from(one > zero) + f64::from(one == zero) / 2.0));
    assert_close(found.auc.unwrap(), wins.sum::<f64>() / (ones.len() * zeros.len()) as f64);
}

#[test]
fn out_of_bag_scores_foretell_test_scores_and_leave_held_out_rows_alone() {
    let trained = try_train(random_table(1, 6000, 0), |options| {
        (options.tree.algorithm, options.tree.trees, options.test) =
            (Algorithm::Auto, Some(60), Some(TestData::Holdout(0.5)));
    });
    let report = trained.unwrap().report;
    let (out_of_bag, test) = (report.out_of_bag.unwrap(), report.test.unwrap());
    assert_eq!((out_of_bag.evaluation.rows, test.rows), (report.rows as u64, 6000 - report.rows as u64));
    let (Scores::Regression(own), Scores::Regression(test)) = (out_of_bag.evaluation.scores, test.scores)
    else {
        panic!("classes")
    };
    assert!((own.rmse / test.rmse - 1.0).abs() < 0.05, "{} and {}", own.rmse, test.rmse);
    // `w` is noise with many values, which impurity would credit.
    let rise = |wanted| out_of_bag.importances.iter().find(|(name, _)| name == wanted).unwrap().1;
    assert!(rise("w").abs() < 0.1 * rise("double"), "{:?}", out_of_bag.importances);
}

#[test]
fn pruning_a_forest_prunes_each_tree() {
    let data = random_table(3, 700, 3);
    let (grown, options) =
        (fit_with(data.clone(), weighted_forest), PruneOptions { alpha: Some(0.004), ..Default::default() });
    let prune = |model| arrowwood::prune(model, &options, None, &Progress::default()).unwrap();
    let pruned = prune(grown.clone());
    assert!(pruned.size().leaves < grown.size().leaves / 2);
    for tree in 0..7 {
        assert!(
            nodes(&pruned.member(tree, 0).unwrap()).as_array().unwrap().len()
                == prune(grown.member(tree, 0).unwrap()).tree().nodes().len()
        );
    }
    assert!(
        pruned
            == fit_with(data, |own| {
                weighted_forest(own);
                (own.tree.alpha, own.skip_out_of_bag) = (options.alpha, true);
            })
    );
}

#[test]
fn one_tree_that_draws_is_an_ordinary_model() {
    let data = random_table(4, 500, 2);
    let grow = |seed| {
        fit_with(data.clone(), |options| {
            (options.tree.max_features, options.tree.seed) = (Some(MaxFeatures::Count(2)), seed)
        })
    };
    assert!(grow(1).is_plain() && grow(1) == grow(1) && grow(1) != grow(2));
    assert!(output(&grow(1), data.clone())["prediction"] == data["y"].clone());
    assert!(
        fit(data.clone())
            == fit_with(data, |options| (options.tree.trees, options.tree.bootstrap) =
                (Some(1), Some(Bootstrap::None)))
    );
}

#[test]
fn the_smallest_and_most_extreme_tables_make_forests() {
    let tables = [
        xy(integers([1]), floats([2.5])),
        xy(letters("___"), floats([2.5, 2.5, 2.5])),
        table([("y", floats([2.5, 2.5]))]),
        xy(integers(0..9), floats([f64::MAX; 9])),
        xy(integers(0..9), floats([1e-300; 9])),
    ];
    for data in tables {
        let model = fit_with(data.clone(), |options| {
            (options.tree.algorithm, options.tree.trees, options.task) =
                (Algorithm::Auto, Some(4), Some(Task::Regression))
        });
        assert!(predictions(&model, data.clone())["prediction"] == data["y"].clone());
        assert_eq!(predictions(&model, data.slice(0, 0)).num_rows(), 0);
    }
}

#[test]
fn a_row_that_lacks_one_target_is_left_out_of_training_but_scored_on_the_others() {
    let data = table([("x", integers(0..6)), ("y", letters("aa_bbc")), ("z", letters("pqpqp_"))]);
    let trained = try_train(data.clone(), |options| options.more_targets = vec!["z".to_owned()]).unwrap();
    assert_eq!(trained.report.notes, [r#"left out 2 rows with no value in "y" or "z""#]);
    assert_eq!((trained.report.rows, trained.model.target().classes.len()), (4, 2));
    let evaluation = try_evaluate(&trained.model, data, None).unwrap();
    let Scores::Several { targets } = evaluation.scores else { panic!("one target") };
    assert_eq!([evaluation.rows, targets[0].rows, targets[1].rows], [6, 5, 5]);
}
