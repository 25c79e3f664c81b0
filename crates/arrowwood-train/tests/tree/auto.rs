//! The default algorithm finds what is there, and nothing else.

use arrowwood_model::Model;
use arrowwood_train::Options;
use fastrand::Rng;

use crate::growth::{mixed_sample, on_threads};
use crate::sample::{Feature, Sample, normal};

fn column(is_categorical: bool, values: impl Iterator<Item = f64>) -> Feature {
    Feature { is_categorical, values: values.map(Some).collect() }
}

fn used(model: &Model) -> Vec<&str> {
    model.features().iter().map(|feature| feature.name.as_str()).collect()
}

/// Two classes, the second with the given probability in each row.
fn drawn(
    rng: &mut Rng,
    features: Vec<Feature>,
    probability: impl Fn(&dyn Fn(usize) -> f64) -> f64,
) -> Sample {
    let target =
        |row: usize| f64::from(rng.f64() < probability(&|feature| features[feature].values[row].unwrap()));
    let targets = (0..features[0].values.len()).map(target).collect();
    Sample { features, classes: 2, targets, weights: None }
}

#[test]
fn identifiers_and_noise_leave_the_tree_as_it_was() {
    let rng = &mut Rng::with_seed(0);
    let features = (0..2).map(|_| column(false, (0..8000).map(|_| normal(rng)))).collect();
    let mut sample = drawn(rng, features, |x| 0.5 + 0.4 * (x(0) * 2.0).sin() * x(1).tanh().abs());
    // Sorted by class, a row number predicts perfectly.
    let mut order: Vec<usize> = (0..8000).collect();
    order.sort_by_key(|&row| sample.targets[row] as u8);
    sample = sample.take(&order);
    let plain = sample.train(&Options::default());
    assert_eq!(used(&plain), ["0", "1"]);

    sample
        .features
        .extend([true, false].map(|is_categorical| column(is_categorical, (0..8000).map(f64::from))));
    sample.features.extend([
        Feature::ordered(rng, 8000),
        Feature::categorical(rng, 8000, 500),
        Feature::categorical(rng, 8000, 3),
    ]);
    sample.features[4].values.iter_mut().for_each(|value| *value = Some(rng.f64()));
    assert_eq!(sample.train(&Options::default()).tree(), plain.tree());
}

#[test]
fn many_levels_are_used_only_where_they_predict() {
    let rng = &mut Rng::with_seed(1);
    let features = (0..2).map(|_| column(true, (0..6000).map(|_| f64::from(rng.u16(..300))))).collect();
    let model =
        drawn(rng, features, |x| if x(1) % 2.0 == 0.0 { 0.85 } else { 0.15 }).train(&Options::default());
    assert_eq!(used(&model), ["1"]);
    assert!(model.tree().leaves() <= 4);
}

#[test]
fn columns_that_matter_only_together_are_kept() {
    let rng = &mut Rng::with_seed(2);
    let features = (0..3).map(|_| column(false, (0..6000).map(|_| f64::from(rng.bool())))).collect();
    let model = drawn(rng, features, |x| if x(0) == x(2) { 0.9 } else { 0.1 }).train(&Options::default());
    assert!(model.tuning().unwrap().accuracy.unwrap() > 0.88);
}

#[test]
fn an_evenly_spaced_quantity_is_not_taken_for_a_row_number() {
    let model = drawn(&mut Rng::with_seed(3), vec![column(false, (0..1000).map(f64::from))], |x| {
        f64::from(x(0) > 600.0)
    });
    assert_eq!(model.train(&Options::default()).tree().leaves(), 2);
}

#[test]
fn size_goes_by_probability_and_not_accuracy() {
    let rng = &mut Rng::with_seed(4);
    let features = vec![column(true, (0..6000).map(|_| f64::from(rng.u8(..3))))];
    let model = drawn(rng, features, |x| [0.02, 0.2, 0.4][x(0) as usize]).train(&Options::default());
    assert_eq!(model.tree().leaves(), 3);
}

#[test]
fn shrunk_estimates_follow_the_formula_and_survive_the_file() {
    let rng = &mut Rng::with_seed(5);
    let features = (0..3).map(|_| column(false, (0..3000).map(|_| normal(rng)))).collect();
    let model = drawn(rng, features, |x| 0.5 + 0.45 * (x(0) + x(1) - x(2)).tanh()).train(&Options::default());
    let (nodes, shrinkage) = (model.tree().nodes(), model.shrinkage());
    assert!(shrinkage > 0.0 && nodes.len() > 10);
    let share = |id: usize| {
        nodes[id].class_weights().iter().find(|entry| entry.0 == 1).map_or(0.0, |entry| entry.1)
            / nodes[id].weight
    };
    let estimate = |id: usize| nodes[id].probabilities().find(|entry| entry.0 == 1).unwrap().1;
    for (id, node) in nodes.iter().enumerate() {
        for child in node.children() {
            let expected = estimate(id) + (share(child) - share(id)) / (1.0 + shrinkage / node.weight);
            assert!((estimate(child) - expected).abs() < 1e-12);
        }
    }
    assert!(Model::from_json(&model.to_json()).unwrap() == model);
}

#[test]
fn any_small_table_gives_one_model_on_any_threads() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let (rows, classes) = ([1, 2, 3, 11, 300][seed as usize % 5], [0, 2, 5][seed as usize % 3]);
        let sample = mixed_sample(rng, rows, classes);
        let model = on_threads(1, || sample.train(&Options::default()));
        assert!(model == on_threads(3, || sample.train(&Options::default())), "seed {seed}");
        assert!(Model::from_json(&model.to_json()).unwrap() == model, "seed {seed}");
    }
}

#[test]
fn the_scale_of_targets_and_weights_changes_no_split() {
    let sample = mixed_sample(&mut Rng::with_seed(9), 1000, 0);
    let splits = |sample: &Sample| {
        sample
            .train(&Options::default())
            .tree()
            .nodes()
            .iter()
            .map(|node| node.split.clone())
            .collect::<Vec<_>>()
    };
    let expected = splits(&sample);
    assert!(expected.len() > 1);
    for scale in [2f64.powi(-500), 2f64.powi(600)] {
        assert!(
            splits(&Sample { targets: sample.targets.iter().map(|y| y * scale).collect(), ..sample.clone() })
                == expected
        );
    }
    assert!(
        splits(&Sample {
            weights: Some((0..1000).map(|row| sample.weight(row) / 1024.0).collect()),
            ..sample.clone()
        }) == expected
    );
}
