//! Grown trees are the ones that brute force finds, and depend on nothing but the rows.

use arrowwood_model::{Criterion, Model, Test};
use arrowwood_train::{CategoricalSplit, ClassWeight, Options, best_cuts};
use fastrand::Rng;

use crate::brute_force::check;
use crate::sample::{Feature, Sample};

pub fn cart() -> Options {
    Options { algorithm: arrowwood_model::Algorithm::Cart, ..Options::default() }
}

fn random_options(rng: &mut Rng, classes: usize) -> Options {
    let criteria = [Criterion::Gini, Criterion::Entropy, Criterion::GainRatio];
    let shapes = [
        CategoricalSplit::Subset,
        CategoricalSplit::Subset,
        CategoricalSplit::OneVsRest,
        CategoricalSplit::Multiway,
    ];
    Options {
        criterion: rng.choice(criteria).filter(|_| classes > 0),
        categorical_split: rng.choice(shapes),
        min_leaf: rng.bool().then(|| f64::from(rng.u8(1..15))),
        min_split: (rng.u8(..4) == 0).then(|| f64::from(rng.u8(1..60))),
        min_gain: (rng.u8(..6) == 0).then(|| rng.f64() * 0.01),
        ..cart()
    }
}

pub fn mixed_sample(rng: &mut Rng, rows: usize, classes: usize) -> Sample {
    let feature = |_| match rng.usize(1..18) {
        levels @ ..9 => Feature::categorical(rng, rows, levels),
        _ => Feature::ordered(rng, rows),
    };
    let features = (0..4).map(feature).collect();
    Sample::new(rng, features, classes)
}

/// Checks the trees of some seeds, and that between them they have plenty of splits.
fn check_seeds(seeds: u64, make: impl Fn(&mut Rng) -> (Sample, Options)) {
    let check_seed = |seed| {
        println!("seed {seed}");
        let (sample, options) = make(&mut Rng::with_seed(seed));
        check(&sample, &options, &sample.train(&options))
    };
    assert!((0..seeds).map(check_seed).sum::<usize>() > 3 * seeds as usize);
}

#[test]
fn small_tables_split_as_brute_force_does() {
    check_seeds(400, |rng| {
        let (rows, classes) = (rng.usize(1..120), [0, 2, 2, 3, 7][rng.usize(..5)]);
        (mixed_sample(rng, rows, classes), random_options(rng, classes))
    });
}

#[test]
fn bounded_bins_find_the_cut_that_sorting_does() {
    check_seeds(80, |rng| {
        let (rows, classes) = (rng.usize(300..6000), [0, 0, 2, 2, 5, 40][rng.usize(..6)]);
        let features = (0..3).map(|_| Feature::ordered(rng, rows)).collect();
        let max_depth = Some(if rows < 1000 { 30 } else { 4 });
        (Sample::new(rng, features, classes), Options { max_depth, ..random_options(rng, classes) })
    });
}

#[test]
fn nodes_shared_among_threads_split_as_brute_force_does() {
    check_seeds(6, |rng| {
        let classes = [0, 2, 3][rng.usize(..3)];
        (mixed_sample(rng, 40_000, classes), Options { max_depth: Some(3), ..random_options(rng, classes) })
    });
}

#[test]
fn pure_noise_in_large_nodes_is_cut_where_sorting_does() {
    check_seeds(8, |rng| {
        let (rows, classes) = (60_000, [0, 2, 2, 3][rng.usize(..4)]);
        let features = (0..2).map(|_| Feature::ordered(rng, rows)).collect();
        let mut sample = Sample::new(rng, features, classes);
        rng.shuffle(&mut sample.targets);
        (sample, Options { max_depth: Some(3), min_leaf: Some(2000.0), ..cart() })
    });
}

#[test]
fn each_column_is_cut_among_its_known_rows() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let sample = mixed_sample(rng, 3000, [0, 2, 3][seed as usize % 3]);
        for (feature, cut) in sample.features.iter().zip(best_cuts(sample.dataset()).unwrap()) {
            let (known, missing): (Vec<usize>, _) = (0..3000).partition(|&row| feature.values[row].is_some());
            let alone = Sample { features: vec![feature.clone()], ..sample.clone() }.take(&known);
            let criterion = (sample.classes > 0).then_some(Criterion::Entropy);
            let stump = alone.train(&Options { criterion, max_depth: Some(1), ..cart() });
            let Some(cut) = cut else {
                assert!(feature.is_categorical);
                continue;
            };
            let nodes = stump.tree().nodes();
            assert_eq!(nodes[0].split.as_ref().unwrap().test, Test::Threshold(cut.threshold));
            let expected =
                [nodes[1].weight, nodes[2].weight, missing.iter().map(|&row| sample.weight(row)).sum()];
            assert!(
                cut.branches
                    .iter()
                    .zip(expected)
                    .all(|(branch, weight)| (branch.weight - weight).abs() < 1e-6)
            );
        }
    }
}

#[test]
fn twelve_levels_are_searched_exhaustively() {
    check_seeds(20, |rng| {
        let classes = [0, 2, 4, 30][rng.usize(..4)];
        let features = vec![Feature::categorical(rng, 300, 12)];
        (Sample::new(rng, features, classes), Options { min_leaf: Some(f64::from(rng.u8(1..80))), ..cart() })
    });
}

#[test]
fn many_levels_split_at_the_best_prefix() {
    check_seeds(24, |rng| {
        let (levels, classes) = ([20, 255, 256, 257, 3000][rng.usize(..5)], 2 * rng.usize(..2));
        let features = vec![Feature::categorical(rng, 2500, levels), Feature::ordered(rng, 2500)];
        (Sample::new(rng, features, classes), Options { max_depth: Some(4), ..cart() })
    });
}

#[test]
fn many_levels_and_classes_are_tallied_rightly() {
    check_seeds(16, |rng| {
        let features = vec![Feature::categorical(rng, 800, 300), Feature::categorical(rng, 800, 30)];
        let categorical_split = rng.choice([CategoricalSplit::OneVsRest, CategoricalSplit::Multiway]);
        let criterion = rng.choice([Criterion::Gini, Criterion::Entropy]);
        (
            Sample::new(rng, features, 100),
            Options { criterion, categorical_split, max_depth: Some(6), ..cart() },
        )
    });
}

#[test]
fn the_heuristic_for_many_classes_finds_a_planted_subset() {
    let rng = &mut Rng::with_seed(1);
    let is_odd = |level: usize| level.count_ones() % 2 == 1;
    let levels: Vec<usize> = (0..20_000).map(|_| rng.usize(..60)).collect();
    // Each half of the levels favours its own half of the classes, and no one class tells much.
    let targets = levels
        .iter()
        .map(|&level| (2 * rng.usize(..10) + usize::from(is_odd(level) ^ (rng.f64() < 0.2))) as f64);
    let values = levels.iter().map(|&level| Some(level as f64)).collect();
    let features = vec![Feature { is_categorical: true, values }];
    let sample = Sample { features, classes: 20, targets: targets.collect(), weights: None };
    let model = sample.train(&Options { max_depth: Some(1), ..cart() });
    let expected = [false, true].map(|odd| (0..60).filter(|&level| is_odd(level as usize) == odd).collect());
    assert_eq!(model.tree().nodes()[0].split.as_ref().unwrap().test, Test::Subset(expected));
}

#[test]
fn an_outlier_costs_the_other_rows_no_precision() {
    check_seeds(10, |rng| {
        let mut sample = mixed_sample(rng, 400, 0);
        sample.features.push(Feature {
            is_categorical: false,
            values: (0..400).map(|row| Some(f64::from(row))).collect(),
        });
        sample.targets[0] = 1e30;
        (sample, cart())
    });
}

pub fn on_threads(threads: usize, train: impl FnOnce() -> Model + Send) -> Model {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(train)
}

#[test]
fn threads_and_row_order_change_nothing() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let (rows, classes) = (20_000, [0, 2, 6, 30][seed as usize % 4]);
        let mut sample = mixed_sample(rng, rows, classes);
        sample.features.push(Feature::categorical(rng, rows, 400));
        let options = Options { max_depth: Some(9), ..random_options(rng, classes) };
        let mut order: Vec<usize> = (0..rows).collect();
        rng.shuffle(&mut order);
        assert!(
            on_threads(1, || sample.train(&options)) == on_threads(5, || sample.take(&order).train(&options)),
            "seed {seed}"
        );
    }
}

#[test]
fn small_subtrees_have_the_splits_and_ties_of_the_general_search() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (rows, classes) = (rng.usize(2..500), [0, 0, 2, 2, 3, 10][rng.usize(..6)]);
        let levels = rng.usize(4..90);
        let mut features = mixed_sample(rng, rows, classes).features;
        features.insert(rng.usize(..4), Feature::categorical(rng, rows, levels));
        let sample = Sample::new(rng, features, classes);
        let options = Options { categorical_split: None, ..random_options(rng, classes) };
        // A limit on leaves has every node searched on its own.
        let one_by_one = Options { max_leaves: Some(usize::MAX / 2), ..options.clone() };
        assert!(sample.train(&options) == sample.train(&one_by_one), "seed {seed}");
    }
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let sample = mixed_sample(rng, 400, 2 * (seed as usize % 2));
        let cautious = Options { prune: Some(arrowwood_train::Pruning::None), ..Options::default() };
        let one_by_one = Options { max_leaves: Some(usize::MAX / 2), ..cautious.clone() };
        assert!(sample.train(&cautious) == sample.train(&one_by_one), "seed {seed}");
    }
}

#[test]
fn a_whole_weight_equals_that_many_copies() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let classes = [0, 2, 4][rng.usize(..3)];
        let sample = Sample { weights: None, ..mixed_sample(rng, 400, classes) };
        let copies: Vec<usize> = (0..400).map(|_| rng.usize(..4)).collect();
        let class_weight = (classes > 0 && rng.bool()).then_some(ClassWeight::Balanced);
        let options = Options { class_weight, ..random_options(rng, classes) };
        let repeated: Vec<usize> = (0..400).flat_map(|row| vec![row; copies[row]]).collect();
        let weighted =
            Sample { weights: Some(copies.iter().map(|&count| count as f64).collect()), ..sample.clone() };
        assert!(weighted.train_on_copies(&options) == sample.take(&repeated).train(&options), "seed {seed}");
        assert!(weighted.train(&options).tree() == weighted.train_on_copies(&options).tree(), "seed {seed}");
    }
}

#[test]
fn class_weights_act_as_row_weights() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let classes = rng.usize(2..5);
        let mut sample = mixed_sample(rng, 500, classes);
        sample.targets[..2].copy_from_slice(&[0.0, 1.0]);
        let class_weight = Some(ClassWeight::Given(vec![("0".to_owned(), 0.3), ("1".to_owned(), 7.0)]));
        let options = Options { class_weight, ..random_options(rng, classes) };
        let model = sample.train(&options);
        let factor = |row: usize| [0.3, 7.0, 1.0, 1.0][sample.targets[row] as usize];
        sample.weights = Some((0..500).map(|row| sample.weight(row) * factor(row)).collect());
        check(&sample, &options, &model);
    }
}

#[test]
fn limited_leaves_go_to_the_splits_that_gain_most() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let sample = mixed_sample(rng, 300, 2 * (seed as usize % 2));
        let full = sample.train(&cart());
        let (nodes, criterion) = (full.tree().nodes(), full.criterion());
        let gain = |id: usize| {
            nodes[id].cost(criterion)
                - nodes[nodes[id].children()].iter().map(|child| child.cost(criterion)).sum::<f64>()
        };
        let mut leaves = vec![0];
        for _ in 1..6 {
            let open = (0..leaves.len()).filter(|&index| nodes[leaves[index]].split.is_some());
            let Some(best) = open.max_by(|&a, &b| gain(leaves[a]).total_cmp(&gain(leaves[b]))) else { break };
            let id = leaves.swap_remove(best);
            leaves.extend(nodes[id].children());
        }
        let limited = sample.train(&Options { max_leaves: Some(6), ..cart() });
        let found = limited
            .tree()
            .nodes()
            .iter()
            .filter(|node| node.split.is_none())
            .map(|node| node.cost(criterion));
        let expected: f64 = leaves.iter().map(|&id| nodes[id].cost(criterion)).sum();
        assert_eq!(limited.tree().leaves(), leaves.len());
        assert!((found.sum::<f64>() - expected).abs() <= 1e-9 * expected, "seed {seed}");
    }
}
