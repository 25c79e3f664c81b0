//! Each way of pruning against a plain search for what it promises.

use arrowwood_model::{Criterion, Model, Node, Validation};
use arrowwood_train::{Error, Options, PruneOptions, Pruning, prune, train};
use fastrand::Rng;

use crate::growth::{cart, mixed_sample};
use crate::sample::{Feature, Sample, normal};

/// The leaves and total `cost` of every subtree that has the same root.
fn subtrees(nodes: &[Node], id: usize, cost: &impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
    let mut splits = if nodes[id].split.is_some() { vec![(0, 0.0)] } else { Vec::new() };
    for child in nodes[id].children() {
        let below = subtrees(nodes, child, cost);
        splits = splits.iter().flat_map(|a| below.iter().map(move |b| (a.0 + b.0, a.1 + b.1))).collect();
    }
    splits.push((1, cost(id)));
    splits
}

fn leaf_cost(model: &Model, criterion: Criterion) -> f64 {
    model.tree().nodes().iter().filter(|node| node.split.is_none()).map(|leaf| leaf.cost(criterion)).sum()
}

fn small_tree(seed: u64, classes: usize) -> (Sample, Model) {
    let sample = mixed_sample(&mut Rng::with_seed(seed), 200, classes);
    let model = sample.train(&Options { max_leaves: Some(16), ..cart() });
    (sample, model)
}

#[test]
fn a_price_for_leaves_gives_the_best_of_all_subtrees() {
    for seed in 0..30 {
        let (_, model) = small_tree(seed, [0, 2, 3][seed as usize % 3]);
        let nodes = model.tree().nodes();
        let methods = [
            (Pruning::CostComplexity, model.criterion(), nodes[0].weight),
            (Pruning::EntropyLoss, Criterion::Entropy, 1.0),
        ];
        for (method, criterion, weight) in
            methods.into_iter().take(if model.target().is_classes() { 2 } else { 1 })
        {
            let all = subtrees(nodes, 0, &|id| nodes[id].cost(criterion) / weight);
            for share in [0.001, 0.01, 0.02, 0.04, 0.1, 1.0] {
                let alpha = share * nodes[0].cost(criterion) / weight;
                let options = PruneOptions { prune: Some(method), alpha: Some(alpha), ..Default::default() };
                let pruned = prune(model.clone(), &options, None).unwrap();
                let found = leaf_cost(&pruned, criterion) / weight + alpha * pruned.tree().leaves() as f64;
                let best = all
                    .iter()
                    .map(|&(leaves, cost)| cost + alpha * leaves as f64)
                    .fold(f64::INFINITY, f64::min);
                assert!((found - best).abs() <= 1e-9 * best, "seed {seed}, {method} at {alpha}");
            }
        }
    }
}

#[test]
fn the_path_lists_the_tree_of_each_price() {
    for seed in 0..20 {
        let (sample, model) = small_tree(seed, 2 * (seed as usize % 2));
        let path = model.cost_complexity_path();
        assert_eq!((path[0].leaves, path[path.len() - 1].leaves), (model.tree().leaves(), 1));
        for pair in path.windows(2).filter(|pair| pair[1].alpha > pair[0].alpha * (1.0 + 1e-9)) {
            let alpha = Some(pair[0].alpha.midpoint(pair[1].alpha));
            let pruned = sample.train(&Options { max_leaves: Some(16), alpha, ..cart() });
            let impurity = leaf_cost(&pruned, model.criterion()) / model.tree().nodes()[0].weight;
            assert_eq!(pruned.tree().leaves(), pair[0].leaves);
            assert!((impurity - pair[0].impurity).abs() <= 1e-9 * impurity);

            let options = PruneOptions { max_leaves: Some(pair[0].leaves), ..Default::default() };
            assert!(prune(model.clone(), &options, None).unwrap() == pruned);
        }
    }
}

/// A target that depends on the first feature's sign, with noise.
fn noisy_step(rng: &mut Rng, rows: usize) -> Sample {
    let mut column =
        || Feature { is_categorical: false, values: (0..rows).map(|_| Some(normal(rng))).collect() };
    let features = vec![column(), column()];
    let targets =
        features[0].values.iter().map(|x| f64::from((x.unwrap() > 0.0) ^ (rng.f64() < 0.1))).collect();
    Sample { features, classes: 2, targets, weights: None }
}

/// The wrong predictions that each node would make as a leaf, on the rows that reach it.
fn errors_by_node(model: &Model, sample: &Sample) -> Vec<f64> {
    let nodes = model.tree().nodes();
    let mut errors = vec![0.0; nodes.len()];
    for (row, &target) in sample.targets.iter().enumerate() {
        let mut next = Some(0);
        while let Some(id) = next {
            errors[id] += f64::from(f64::from(nodes[id].class().unwrap()) != target);
            next = nodes[id].split.as_ref().map(|split| {
                let feature: usize = model.features()[split.feature].name.parse().unwrap();
                split.children.start
                    + crate::brute_force::route(model, split, sample.features[feature].values[row])
            });
        }
    }
    errors
}

#[test]
fn reduced_error_gives_the_smallest_subtree_with_the_fewest_errors() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let (model, validation) =
            (noisy_step(rng, 300).train(&Options { max_leaves: Some(16), ..cart() }), noisy_step(rng, 100));
        let errors = errors_by_node(&model, &validation);
        let all = subtrees(model.tree().nodes(), 0, &|id| errors[id]);
        let best = all.iter().map(|&(leaves, errors)| (errors as usize, leaves)).min().unwrap();

        let pruned = prune(model, &PruneOptions::default(), Some(validation.dataset().into())).unwrap();
        let nodes = pruned.tree().nodes().iter().zip(errors_by_node(&pruned, &validation));
        let found: f64 = nodes.filter(|(node, _)| node.split.is_none()).map(|(_, errors)| errors).sum();
        assert_eq!((found as usize, pruned.tree().leaves()), best, "seed {seed}");
    }
}

#[test]
fn every_method_cuts_noise_back_to_about_the_signal() {
    let sample = noisy_step(&mut Rng::with_seed(0), 3000);
    let grown = sample.train(&cart()).tree().leaves();
    assert!(grown > 300);
    let leaves = |method| sample.train(&Options { prune: Some(method), ..cart() }).tree().leaves();
    assert!((2..=4).contains(&leaves(Pruning::CostComplexity)));
    assert!((2..=4).contains(&leaves(Pruning::EntropyLoss)));
    assert!((2..20).contains(&leaves(Pruning::ReducedError)));
    assert!((2..grown / 3).contains(&leaves(Pruning::Pessimistic)));
}

#[test]
fn the_alpha_that_validation_reports_gives_the_same_tree() {
    let sample = noisy_step(&mut Rng::with_seed(1), 3000);
    let tuned = sample.train(&Options { prune: Some(Pruning::CostComplexity), ..cart() });
    let tuning = tuned.tuning().unwrap();
    assert_eq!(tuning.validation, Validation::Folds { times: 10, of: 10 });
    // One row in ten is flipped, so the best Brier score is 2 × 0.1 × 0.9.
    assert!((tuning.loss - 0.18).abs() < 0.02 && (tuning.baseline_loss - 0.5).abs() < 0.01, "{tuning:?}");
    assert_eq!(sample.train(&Options { alpha: Some(tuning.alpha), ..cart() }).tree(), tuned.tree());
}

#[test]
fn a_table_with_no_weight_is_refused_before_folds_are_dealt() {
    let sample = Sample { weights: Some(vec![0.0; 5]), ..noisy_step(&mut Rng::with_seed(0), 5) };
    for prune in [None, Some(Pruning::CostComplexity), Some(Pruning::ReducedError)] {
        let outcome = train(sample.dataset(), &Options { prune, ..Options::default() }, &Default::default());
        assert!(matches!(outcome, Err(Error::NoRows { .. })));
    }
}
