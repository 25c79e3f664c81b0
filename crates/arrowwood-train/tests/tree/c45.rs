//! C4.5 without J48's faults. Its agreement with J48 is tested through the API, on files.

use arrowwood_model::{Algorithm, Criterion, Model};
use arrowwood_train::{CategoricalSplit, Options, Pruning};
use fastrand::Rng;

use crate::growth::{mixed_sample, on_threads};
use crate::sample::{Feature, Sample};

fn c45() -> Options {
    Options { algorithm: Algorithm::C45, ..Options::default() }
}

/// Ten rows of one class and ten of another, told apart by one column.
fn two_groups(is_categorical: bool, values: [f64; 2]) -> Sample {
    let values = (0..20).map(|row| Some(values[row / 10])).collect();
    let targets = (0..20).map(|row| f64::from(row / 10)).collect();
    Sample { features: vec![Feature { is_categorical, values }], classes: 2, targets, weights: None }
}

#[test]
fn tiny_and_huge_values_are_cut() {
    for values in [[1e-6, 2e-6], [1e308, 1.7e308], [f64::NEG_INFINITY, f64::INFINITY], [0.0, f64::INFINITY]] {
        assert_eq!(two_groups(false, values).train(&c45()).tree().leaves(), 2, "{values:?}");
    }
}

#[test]
fn two_heavy_rows_split_as_their_copies_do() {
    let copies = two_groups(false, [0.0, 1.0]);
    assert!(
        Sample { weights: Some(vec![10.0; 2]), ..copies.take(&[0, 10]) }.train_on_copies(&c45())
            == copies.train(&c45())
    );
}

#[test]
fn tiny_weights_do_not_vanish() {
    let sample = Sample { weights: Some(vec![1e-9; 20]), ..two_groups(true, [0.0, 1.0]) };
    let options = Options { min_leaf: Some(2e-9), prune: Some(Pruning::None), ..c45() };
    assert_eq!(sample.train(&options).tree().leaves(), 2);
}

#[test]
fn a_constant_column_does_not_stop_a_tree_on_many_valued_ones() {
    let mut sample = two_groups(false, [5.0, 5.0]);
    sample.features.push(Feature {
        is_categorical: true,
        values: (0..20).map(|row| Some(f64::from(row / 2))).collect(),
    });
    assert_eq!(sample.train(&Options { prune: Some(Pruning::None), ..c45() }).tree().leaves(), 10);
}

#[test]
fn no_weight_is_lost_under_any_setting() {
    let shapes = [CategoricalSplit::Multiway, CategoricalSplit::Subset, CategoricalSplit::OneVsRest];
    let mut splits = 0;
    for seed in 0..90 {
        let rng = &mut Rng::with_seed(seed);
        let (rows, classes) = (rng.usize(1..800), rng.usize(2..5));
        let sample = mixed_sample(rng, rows, classes);
        let options = Options {
            criterion: rng.choice([Criterion::GainRatio, Criterion::Entropy, Criterion::Gini]),
            categorical_split: rng.choice(shapes),
            max_depth: rng.bool().then_some(4),
            max_leaves: rng.bool().then_some(20),
            ..c45()
        };
        let model = on_threads(1, || sample.train(&options));
        assert!(model == on_threads(3, || sample.train(&options)), "seed {seed}");
        assert!(Model::from_json(&model.to_json()).unwrap() == model, "seed {seed}");
        let tree = model.tree();
        let in_leaves: f64 =
            tree.nodes().iter().filter(|node| node.split.is_none()).map(|leaf| leaf.weight).sum();
        assert!(
            (in_leaves - (0..rows).map(|row| sample.weight(row)).sum::<f64>()).abs() < 1e-4,
            "seed {seed}"
        );
        assert!(
            tree.depth() <= options.max_depth.unwrap_or(rows)
                && tree.leaves() <= options.max_leaves.unwrap_or(usize::MAX)
        );
        splits += tree.nodes().len() - tree.leaves();
    }
    assert!(splits > 200);
}
