//! Forests and trees of several targets, against brute force.

use arrowwood_model::{Algorithm, Criterion, Missing, Model, Test};
use arrowwood_table::{Progress, Value};
use arrowwood_train::{Bootstrap, CategoricalSplit, Fit, MaxFeatures, Options, TrainingSet, train};
use fastrand::Rng;

use crate::brute_force::{check_gains, route};
use crate::growth::{cart, mixed_sample, on_threads};
use crate::sample::{Feature, Sample, normal};

fn random_options(rng: &mut Rng, classes: usize) -> Options {
    Options {
        criterion: rng.choice([Criterion::Gini, Criterion::Entropy]).filter(|_| classes > 0),
        categorical_split: (rng.u8(..4) == 0).then_some(CategoricalSplit::OneVsRest),
        min_leaf: rng.bool().then(|| f64::from(rng.u8(1..15))),
        max_depth: (rng.u8(..4) == 0).then_some(4),
        seed: rng.u64(..),
        ..cart()
    }
}

fn forest(trees: usize) -> Options {
    Options { trees: Some(trees), ..Options::default() }
}

fn members(model: &Model) -> impl Iterator<Item = Model> {
    (0..model.trees()).map(|tree| model.member(tree, 0).unwrap())
}

/// Trains on the features of the first, and the targets of all.
fn train_together(samples: &[Sample], options: &Options) -> Model {
    let more = samples[1..].iter().map(|sample| sample.dataset().labels).collect();
    let table = TrainingSet::from(samples[0].dataset()).with_more_labels(more);
    train(table, options, &Progress::default()).unwrap().model
}

/// A table whose every row has its own target and its own values, so that a full tree shows what it drew.
fn telltale(rng: &mut Rng, rows: usize) -> Sample {
    let feature = |_| Feature { is_categorical: false, values: (0..rows).map(|_| Some(rng.f64())).collect() };
    let features: Vec<_> = (0..3).map(feature).collect();
    let targets = features[1].values.iter().map(|value| 10.0 * value.unwrap() + normal(rng)).collect();
    Sample { features, classes: 0, targets, weights: None }
}

/// The weight that each row of a telltale table has in a tree.
fn drawn_weights(sample: &Sample, tree: &Model) -> Vec<f64> {
    let leaves: Vec<_> = tree.tree().nodes().iter().filter(|node| node.split.is_none()).collect();
    let weight =
        |&target| leaves.iter().find(|leaf| leaf.value() == Some(target)).map_or(0.0, |leaf| leaf.weight);
    sample.targets.iter().map(weight).collect()
}

fn value_of(sample: &Sample, tree: &Model, row: usize) -> f64 {
    let mut node = &tree.tree().nodes()[0];
    while let Some(split) = &node.split {
        let feature: usize = tree.features()[split.feature].name.parse().unwrap();
        node = &tree.tree().nodes()
            [split.children.start + route(tree, split, sample.features[feature].values[row])];
    }
    node.value().unwrap()
}

#[test]
fn each_split_is_the_best_of_the_features_drawn() {
    let mut splits = 0;
    for seed in 0..120 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let (rows, classes) = ([40, 300, 1500][seed as usize % 3], [0, 2, 3, 12][rng.usize(..4)]);
        let (sample, draws_one) = (mixed_sample(rng, rows, classes), rng.bool());
        let options = Options {
            trees: Some(2),
            max_features: Some(MaxFeatures::Count(if draws_one { 1 } else { 4 })),
            bootstrap: Some(Bootstrap::None),
            ..random_options(rng, classes)
        };
        for tree in members(&sample.train(&options)) {
            splits += check_gains(&[(sample.clone(), tree)], &options, draws_one);
        }
    }
    assert!(splits > 10_000);
}

#[test]
fn features_are_drawn_evenly_and_win_ties_evenly() {
    let rng = &mut Rng::with_seed(1);
    for rows in [30, 300] {
        let mut sample = telltale(rng, rows);
        let constant = Feature { is_categorical: false, values: vec![Some(1.0); rows] };
        sample.features = [vec![sample.features[1].clone(); 4], vec![constant; 6]].concat();
        for count in [1, 10] {
            let options =
                Options { max_features: Some(MaxFeatures::Count(count)), max_depth: Some(1), ..forest(800) };
            let mut roots = [0; 4];
            members(&sample.train(&options))
                .for_each(|tree| roots[tree.features()[0].name.parse::<usize>().unwrap()] += 1);
            assert!(roots.iter().all(|times| (150..250).contains(times)), "{roots:?}");
        }
    }
}

#[test]
fn a_tree_is_grown_on_a_bootstrap_sample() {
    let rng = &mut Rng::with_seed(2);
    let plain = telltale(rng, 600);
    let weighted =
        Sample { weights: Some((0..600).map(|_| f64::from(rng.u8(1..4)) / 4.0).collect()), ..plain.clone() };
    for (sample, share, expected) in [(&plain, 1.0, 0.632), (&weighted, 1.0, 0.632), (&plain, 0.25, 0.221)] {
        let all = Some(MaxFeatures::Share(1.0));
        let options = Options {
            trees: Some(10),
            max_features: all,
            bootstrap: Some(Bootstrap::Share(share)),
            ..cart()
        };
        let mut distinct = 0;
        for tree in members(&sample.train(&options)) {
            let weights = drawn_weights(sample, &tree);
            assert_eq!((0..600).map(|row| weights[row] / sample.weight(row)).sum::<f64>(), 600.0 * share);
            let rows: Vec<_> = (0..600).filter(|&row| weights[row] > 0.0).collect();
            distinct += rows.len();
            check_gains(
                &[(Sample { weights: Some(weights), ..sample.clone() }.take(&rows), tree)],
                &options,
                false,
            );
        }
        assert!((distinct as f64 / 6000.0 - expected).abs() < 0.02);
    }
}

#[test]
fn a_row_is_judged_by_the_trees_that_did_not_draw_it() {
    let sample = telltale(&mut Rng::with_seed(3), 700);
    let Fit { model, bags, .. } =
        train(sample.dataset(), &Options { algorithm: Algorithm::Cart, ..forest(6) }, &Progress::default())
            .unwrap();
    let found = bags.unwrap().assess(&model, &Progress::default()).unwrap().unwrap();
    let trees: Vec<_> = members(&model).map(|tree| (drawn_weights(&sample, &tree), tree)).collect();
    for row in 0..700 {
        let strangers = trees.iter().filter(|(weights, _)| weights[row] == 0.0);
        let values: Vec<_> = strangers.map(|(_, tree)| value_of(&sample, tree, row)).collect();
        let mean = (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
        assert_eq!((found.estimates[0].value(row), found.weights[row] > 0.0), (mean, mean.is_some()));
    }
    assert!(found.weights.contains(&0.0));

    // Shuffling the one feature that matters raises the loss, and shuffling the others hardly does.
    let [first, signal, third] = found.importances[..] else { panic!("three features") };
    assert!(
        (first + signal + third - 1.0).abs() < 1e-12 && first.max(third) < 0.035,
        "{:?}",
        found.importances
    );
}

#[test]
fn several_targets_split_by_their_mean_impurity() {
    let mut splits = 0;
    for seed in 0..150 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let (rows, is_classes) = ([30, 200, 1200][seed as usize % 3], rng.bool());
        let first = mixed_sample(rng, rows, 0);
        let target = |_| {
            let classes = if is_classes { rng.usize(2..7) } else { 0 };
            let mut own = Sample::new(rng, first.features.clone(), classes);
            let scale = if is_classes { 1.0 } else { [1.0, 0.1, 40.0][rng.usize(..3)] };
            own.targets.iter_mut().for_each(|target| *target *= scale);
            Sample { weights: first.weights.clone(), ..own }
        };
        let samples: Vec<_> = (0..2 + seed % 2).map(target).collect();
        let options = random_options(rng, samples[0].classes);
        let model = train_together(&samples, &options);
        let targets: Vec<_> =
            (0..).zip(samples).map(|(target, sample)| (sample, model.member(0, target).unwrap())).collect();
        splits += check_gains(&targets, &options, false);
    }
    assert!(splits > 5000);
}

#[test]
fn a_target_given_twice_is_split_and_pruned_as_it_is_alone() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let classes = [0, 2, 5][rng.usize(..3)];
        let features =
            vec![Feature::ordered(rng, 900), Feature::categorical(rng, 900, 3), Feature::ordered(rng, 900)];
        let sample = Sample::new(rng, features, classes);
        let options = Options {
            alpha: rng.bool().then_some(0.002),
            min_gain: rng.bool().then_some(0.01),
            max_leaves: (rng.u8(..4) == 0).then_some(20),
            ..random_options(rng, classes)
        };
        let (twice, alone) =
            (train_together(&[sample.clone(), sample.clone()], &options), sample.train(&options));
        let shape = |model: &Model| {
            let nodes = model.tree().nodes().iter();
            nodes.map(|node| (node.split.clone(), node.weight as f32, node.class())).collect::<Vec<_>>()
        };
        assert!(shape(&twice.member(0, 1).unwrap()) == shape(&alone), "seed {seed}");
        assert_eq!(
            twice.cost_complexity_path().last().unwrap().alpha as f32,
            alone.cost_complexity_path().last().unwrap().alpha as f32
        );
    }
}

#[test]
fn many_levels_are_ordered_by_all_the_targets() {
    let rng = &mut Rng::with_seed(4);
    let levels: Vec<usize> = (0..6000).map(|_| rng.usize(..60)).collect();
    let is_odd = |level: usize| level.count_ones() % 2 == 1;
    let features = vec![Feature {
        is_categorical: true,
        values: levels.iter().map(|&level| Some(level as f64)).collect(),
    }];
    for classes in [0, 2] {
        let mut target = |noise: f64| {
            let targets =
                levels.iter().map(|&level| f64::from(is_odd(level) ^ (rng.f64() < noise))).collect();
            Sample { features: features.clone(), classes, targets, weights: None }
        };
        let model = train_together(
            &[target(0.5), target(0.2), target(0.8)],
            &Options { max_depth: Some(1), ..cart() },
        );
        let expected =
            [false, true].map(|odd| (0..60).filter(|&level| is_odd(level as usize) == odd).collect());
        assert_eq!(model.tree().nodes()[0].split.as_ref().unwrap().test, Test::Subset(expected));
    }
}

#[test]
fn threads_change_nothing_and_the_seed_does() {
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        let classes = [0, 2, 6][seed as usize % 3];
        let mut sample = mixed_sample(rng, 40_000, classes);
        sample.features.push(Feature::categorical(rng, 40_000, 400));
        let other =
            Sample { weights: sample.weights.clone(), ..Sample::new(rng, sample.features.clone(), classes) };
        let samples = if seed < 3 { vec![sample] } else { vec![sample, other] };
        // With more threads than trees, they share each tree.
        let options = Options { max_depth: Some(if seed < 3 { 40 } else { 6 }), ..forest(3) };
        let grow = |threads, seed| {
            on_threads(threads, || train_together(&samples, &Options { seed, ..options.clone() })).to_json()
        };
        let first = grow(1, 7);
        assert!(first == grow(2, 7) && first == grow(5, 7) && first != grow(2, 8), "seed {seed}");
    }
}

#[test]
fn identifiers_and_many_levels_do_not_spoil_a_forest() {
    let rng = &mut Rng::with_seed(5);
    let rows = 3000;
    let mut clean = telltale(rng, rows);
    clean.targets.iter_mut().for_each(|target| *target = f64::from(*target > 5.0));
    clean.classes = 2;
    let mut cluttered = clean.clone();
    let counting =
        |is_categorical| Feature { is_categorical, values: (0..rows).map(|row| Some(row as f64)).collect() };
    cluttered.features.extend([
        counting(true),
        counting(false),
        Feature::categorical(rng, rows, 1500),
        Feature::categorical(rng, rows, 200),
    ]);

    let error = |sample: &Sample, options: &Options| {
        let Fit { model, bags, notes, .. } = train(sample.dataset(), options, &Progress::default()).unwrap();
        let found = bags.unwrap().assess(&model, &Progress::default()).unwrap().unwrap();
        let right = |row| {
            found.estimates[0]
                .row(row)
                .iter()
                .find(|entry| f64::from(entry.0) == sample.targets[row])
                .map_or(0.0, |entry| entry.1)
        };
        ((0..rows).map(|row| (1.0 - right(row)).powi(2)).sum::<f64>() / rows as f64, notes)
    };
    let ((alone, _), (careful, notes)) = (error(&clean, &forest(60)), error(&cluttered, &forest(60)));
    let (careless, _) = error(&cluttered, &Options { trees: Some(60), ..cart() });
    assert!(careful < 1.1 * alone && careless > 1.5 * alone, "{alone} {careful} {careless}");
    assert!(
        notes[0].contains("\"4\": a row number") && notes[1].contains("\"3\": an identifier"),
        "{notes:?}"
    );
}

#[test]
fn thresholds_too_close_for_a_float_stay_apart() {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, Int64Array};
    use arrowwood_table::{Column, ColumnSlice, Kind};

    let values: ArrayRef = Arc::new(Int64Array::from_iter_values((0..300).map(|step| i64::MAX - 2 * step)));
    let column = Column::from_slices(
        "",
        "x",
        values.data_type(),
        Kind::Ordered,
        vec![ColumnSlice::Plain(values.clone())],
    )
    .unwrap();
    let mut data = telltale(&mut Rng::with_seed(6), 300).dataset();
    data.features = vec![column];
    let options = Options { trees: Some(2), bootstrap: Some(Bootstrap::None), ..cart() };
    let model = train(data, &options, &Progress::default()).unwrap().model;
    let splits = model.tree().nodes().iter().filter_map(|node| node.split.as_ref());
    let tests: Vec<_> = splits
        .inspect(|split| assert!(matches!(split.missing, Missing::Heavier(_))))
        .map(|split| &split.test)
        .collect();
    assert!((0..299).all(|step| tests.contains(&&Test::Threshold(Value::integer(i64::MAX - 1 - 2 * step)))));
}
