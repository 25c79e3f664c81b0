//! Weights, which are influence, and frequencies, which are copies.

use arrowwood::arrow::array::{RecordBatch, UInt32Array};
use arrowwood::arrow::compute::take_record_batch;
use arrowwood::{Binning, Counts, EntropyOptions, Roles, Scoring, Selection, cluster};
use fastrand::Rng;

use super::*;
use crate::common::*;
use crate::passes::InTurn;

fn with_weights(data: &RecordBatch, weights: impl IntoIterator<Item = f64>) -> RecordBatch {
    let mut columns = data.columns().to_vec();
    columns[data.schema().index_of("w").unwrap()] = floats(weights);
    RecordBatch::try_new(data.schema(), columns).unwrap()
}

fn without_weights(data: &RecordBatch) -> RecordBatch {
    let mut data = data.clone();
    data.remove_column(data.schema().index_of("w").unwrap());
    data
}

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// The number of classes, or 0 for a number, and the bins.
const SETTINGS: [(usize, Binning); 5] = [
    (3, Binning::Auto),
    (2, Binning::Mdl),
    (2, Binning::Threshold),
    (0, Binning::Auto),
    (0, Binning::Threshold),
];

#[test]
fn frequencies_give_what_the_expanded_table_gives() {
    let progress = Progress::default();
    for (classes, bins) in SETTINGS {
        let (mut rng, data) = (Rng::with_seed(5), random_table(1, 1500, classes));
        let copies: Vec<_> = (0..data.num_rows()).map(|_| rng.usize(0..4)).collect();
        let rows = (0..).zip(&copies).flat_map(|(row, &copies)| vec![row; copies]);
        let copied =
            take_record_batch(&without_weights(&data), &UInt32Array::from_iter_values(rows)).unwrap();
        let data = with_weights(&data, copies.iter().map(|&copies| copies as f64));
        let columns = Roles { frequency: Some("w".to_owned()), ..Roles::new("y") };

        let found = rank_with(data.clone(), |options| {
            (options.columns, options.scoring.bins) = (columns.clone(), bins)
        });
        let expected = rank_with(copied.clone(), |options| options.scoring.bins = bins);
        assert_alike(&found, &expected);
        assert_eq!(found.rows, expected.rows);
        if classes == 0 {
            continue;
        }
        let counts = |data: &RecordBatch, columns| {
            let counts = arrowwood::counts_in_bins(data.clone(), columns, bins, &progress).unwrap();
            Counts::from_json(&counts.to_json()).unwrap().batches(Binning::Values).unwrap()
        };
        assert!(counts(&data, &columns) == counts(&copied, &Roles::new("y")));
        let entropy = |data, frequency| {
            let options = EntropyOptions {
                of: vec!["y".into()],
                given: vec!["few".into()],
                frequency,
                ..Default::default()
            };
            arrowwood::entropy(data, &options, &progress).unwrap()
        };
        assert_eq!(entropy(data, columns.frequency), entropy(copied, None));
    }
}

#[test]
fn a_frequency_must_be_whole_and_alone() {
    let (frequency, progress) = (Some("w".to_owned()), Progress::default());
    for x in [letters("abc"), integers([1, 2, 3])] {
        let data =
            || chunked(&table([("x", x.clone()), ("y", letters("nny")), ("w", floats([1.0, 2.5, 1.0]))]), 1);
        let says = ["\"w\"", "row 2", "2.5"];
        let columns = Roles { frequency: frequency.clone(), ..Roles::new("y") };
        assert_says(try_rank(data(), |options| options.columns = columns.clone()), false, &says);
        assert_says(arrowwood::counts_in_bins(data(), &columns, Binning::Auto, &progress), false, &says);
        let mut options =
            EntropyOptions { of: vec!["y".into()], frequency: frequency.clone(), ..Default::default() };
        assert_says(arrowwood::entropy(data(), &options, &progress), false, &says);
        options.weight = Some("w".to_owned());
        assert_says(arrowwood::entropy(data(), &options, &progress), true, &["--weight and --frequency"]);
    }
}

#[test]
fn equal_weights_of_any_size_give_the_unweighted_scores() {
    for (classes, bins) in SETTINGS {
        let data = random_table(2, 600, classes);
        let expected = rank_with(without_weights(&data), |options| options.scoring.bins = bins);
        for weight in [1e-300, 0.1, 7.0, 1e300] {
            let found = rank_with(with_weights(&data, [weight; 600]), |options| {
                weigh(options);
                options.scoring.bins = bins;
            });
            assert_alike(&found, &expected);
            assert_close(found.weight.0 / weight, 600.0);
        }
    }
}

#[test]
fn the_scale_of_weights_changes_nothing() {
    for (classes, bins) in SETTINGS {
        let data = random_table(3, 600, classes);
        let scaled = |scale: f64| with_weights(&data, numbers(&data["w"]).iter().map(|w| w * scale));
        let mut options = RankOptions::new("y");
        weigh(&mut options);
        options.scoring.bins = bins;
        let expected = rank_with(scaled(1.0), |own| *own = options.clone());
        for data in [1e-300, 7.0, 1e300].map(scaled) {
            assert_alike(&rank_with(data.clone(), |own| *own = options.clone()), &expected);
            let shares = InTurn::of(vec![data.slice(0, 250), data.slice(250, 350)]);
            assert_alike(&cluster::rank(data.slice(0, 0).into(), &options, shares).unwrap(), &expected);
        }
    }
    let data = random_table(3, 600, 3);
    let select = |scale: f64, selection| {
        let scaled = with_weights(&data, numbers(&data["w"]).iter().map(|w| w * scale));
        rank_with(scaled, |options| {
            weigh(options);
            (options.scoring.select, options.scoring.top) = (Some(selection), 3.try_into().ok());
        })
    };
    for selection in [Selection::Cmim, Selection::Mrmr] {
        for (found, expected) in select(1e300, selection).features.iter().zip(select(1.0, selection).features)
        {
            assert_near(found.selection_score.unwrap(), expected.selection_score.unwrap(), 1e-9);
        }
    }
}

#[test]
fn batches_of_very_different_weights_add_up() {
    let data = random_table(4, 600, 3);
    let scale = |(row, weight): (usize, &f64)| weight * if row < 300 { 1e-60 } else { 1e40 };
    let data = with_weights(&data, numbers(&data["w"]).iter().enumerate().map(scale));
    let columns = Roles { weight: Some("w".to_owned()), ..Roles::new("y") };
    let count = |data: Data| arrowwood::counts(data, &columns, &Progress::default()).unwrap();
    let mut merged = count(data.slice(300, 300).into());
    merged.merge(&count(data.slice(0, 300).into())).unwrap();
    let scoring = Scoring { bins: Binning::Values, ..Scoring::default() };
    let expected =
        rank_with(data.clone(), |options| (options.columns, options.scoring) = (columns.clone(), scoring));
    for counts in [merged, count(chunked(&data, 100))] {
        let found = counts.rank(&scoring).unwrap();
        assert_alike(&found, &expected);
        assert_close(found.weight.0 / expected.weight.0, 1.0);
    }
}

/// A weight, given a row's number and its target as a standard normal.
type Weigher = fn(&mut Rng, usize, f64) -> f64;

#[test]
fn chance_is_the_mean_over_shuffles_whatever_the_weights() {
    const ROWS: usize = 1200;
    const SHUFFLES: usize = 100;
    let weighers: [(&str, Weigher); 5] = [
        ("whole", |rng, _, _| f64::from(rng.u32(1000..9000))),
        ("lognormal", |rng, _, _| (1.5 * normal(rng)).exp()),
        ("a few huge", |rng, row, _| if row < 6 { 1000.0 } else { 1.0 } * (1.0 + rng.f64())),
        ("balancing", |_, _, y| if y > 1.3 { 20.0 } else { 1.0 }),
        ("with the target", |rng, _, y| (y + 0.3 * normal(rng)).exp()),
    ];
    let names: Vec<_> = (0..SHUFFLES).map(|shuffle| format!("x{shuffle}")).collect();
    for ((kind, weigher), is_numeric) in weighers.into_iter().flat_map(|own| [(own, false), (own, true)]) {
        let rng = &mut Rng::with_seed(7);
        let mut y: Vec<_> = (0..ROWS).map(|_| normal(rng)).collect();
        y[..2].copy_from_slice(&[1.5, -0.5]);
        let w = floats(y.iter().enumerate().map(|(row, &y)| weigher(rng, row, y)).collect::<Vec<_>>());
        let y = if is_numeric { floats(y) } else { integers(y.iter().map(|&y| i64::from(y > 1.3))) };
        for levels in [3, 30, 400] {
            let mut x: Vec<_> = (0..ROWS).map(|_| rng.i64(0..levels)).collect();
            let shuffles = names.iter().map(|name| {
                rng.shuffle(&mut x);
                (name.as_str(), integers(x.iter().copied()))
            });
            let ranking = rank_with(table(shuffles.chain([("w", w.clone()), ("y", y.clone())])), |options| {
                weigh(options);
                options.scoring.bins = Binning::Values;
            });
            let mean = |of: &dyn Fn(&FeatureScore) -> f64| {
                ranking.features.iter().map(of).sum::<f64>() / SHUFFLES as f64
            };
            let bias = mean(&FeatureScore::adjusted);
            let error = (mean(&|feature| (feature.adjusted() - bias).powi(2)) / SHUFFLES as f64).sqrt();
            assert!(bias.abs() < 3.5 * error, "{kind}, {levels} levels: {bias} ± {error} of {}", mean(&raw));
        }
    }
}

#[test]
fn a_feature_that_fixes_the_weights_gains_nothing_by_it() {
    for is_numeric in [false, true] {
        let rng = &mut Rng::with_seed(8);
        let strata: Vec<_> = (0..2000).map(|_| normal(rng).exp()).collect();
        let rows = || (0..20_000).map(|row| row % strata.len());
        let y: Vec<_> = rows().map(|_| normal(rng)).collect();
        let y = if is_numeric { floats(y) } else { integers(y.iter().map(|&y| i64::from(y > 0.0))) };
        let x = texts(rows().map(|stratum| stratum.to_string()));
        let ranking = rank_with(
            table([("x", x), ("w", floats(rows().map(|stratum| strata[stratum]))), ("y", y)]),
            weigh,
        );
        let x = &ranking.features[0];
        assert!(x.adjusted().abs() < 0.15 * raw(x), "{} of {}", x.adjusted(), raw(x));
    }
}

#[test]
fn bins_are_paid_for_by_effective_rows() {
    let rng = &mut Rng::with_seed(9);
    let x = floats((0..8000).map(|_| rng.f64()).collect::<Vec<_>>());
    let y = integers((0..8000).map(|_| rng.i64(0..2)).collect::<Vec<_>>());
    // All but a thousand rows have next to no weight.
    let data =
        table([("x", x), ("y", y), ("w", floats((0..8000).map(|row| if row < 1000 { 1e6 } else { 1.0 })))]);
    for (bins, levels) in [(Binning::Auto, 10), (Binning::Mdl, 1)] {
        let ranking = rank_with(data.clone(), |options| {
            weigh(options);
            options.scoring.bins = bins;
        });
        assert_eq!(ranking.features[0].levels, levels);
    }
}
