//! Ordered columns, against sorting them.

use arrowwood::measure::Contingency;
use arrowwood::{Binning, Number, Scalar};
use fastrand::Rng;

use super::*;
use crate::common::{floats, integers, table, texts};

/// A value, a class and a weight.
type Row = (Option<f64>, usize, i64);

/// Floats with a heavy value, a long tail and some missing.
fn draw(seed: u64, rows: usize) -> Vec<Row> {
    let mut rng = Rng::with_seed(seed);
    let row = |_| {
        let x = if rng.f64() < 0.2 { 0.25 } else { (rng.f64() * 4096.0).round().powi(3) / 1e10 };
        let class = usize::from(rng.f64() < (x * 3.0).sin().abs()) + usize::from(rng.u8(..9) == 0);
        ((rng.f64() > 0.1).then_some(x), class, rng.i64(1..5))
    };
    (0..rows).map(row).collect()
}

fn scored(rows: &[Row], bins: Binning, is_weighted: bool) -> FeatureScore {
    let data = table([
        ("x", floats(rows.iter().map(|row| row.0))),
        ("y", texts(rows.iter().map(|row| row.1.to_string()))),
        ("w", integers(rows.iter().map(|row| row.2))),
    ]);
    let ranking = rank_with(data, |options| {
        options.scoring.bins = bins;
        options.columns.weight = is_weighted.then(|| "w".to_owned());
    });
    feature(&ranking, "x").clone()
}

fn gain(rows: &[Row], level: impl Fn(Option<f64>) -> Option<usize>) -> f64 {
    let mut table = [[0.0; 3]; 400];
    for &(x, class, weight) in rows {
        level(x).into_iter().for_each(|level| table[level][class] += weight as f64);
    }
    Contingency::from_rows(table).information_gain()
}

#[test]
fn a_value_goes_in_the_bin_that_holds_its_middle() {
    for (seed, size, bins, is_weighted) in
        [(1, 3000, 10, false), (2, 3000, 32, true), (3, 200, 7, true), (4, 3000, 300, false)]
    {
        let mut rows = draw(seed, size);
        rows.iter_mut().filter(|_| !is_weighted).for_each(|row| row.2 = 1);
        let weight = |test: &dyn Fn(f64) -> bool| -> i64 {
            rows.iter().filter(|row| row.0.is_some_and(test)).map(|row| row.2).sum()
        };
        let total = weight(&|_| true);
        let bin = |x: f64| {
            (weight(&|other| other < x) + weight(&|other| other <= x)) * i64::from(bins) / (2 * total)
        };
        let expected = gain(&rows, |x| Some(x.map_or(0, |x| bin(x) as usize + 1)));
        assert_near(raw(&scored(&rows, Binning::Equal(bins), is_weighted)), expected, 1e-12);
    }
}

#[test]
fn the_threshold_is_the_best_cut_and_missing_rows_a_third_branch() {
    for (seed, size) in [(1, 120), (2, 1200)] {
        let rows = draw(seed, size);
        let among_known = |cut: f64| gain(&rows, |x| Some(usize::from(x? > cut)));
        let best = rows.iter().filter_map(|row| row.0).map(among_known).fold(0.0, f64::max);
        let found = scored(&rows, Binning::Threshold, true);
        let Some(Scalar::Number(Number(cut))) = found.threshold else { panic!("no threshold") };
        assert_near(among_known(cut), best, 1e-12);
        assert_near(raw(&found), gain(&rows, |x| Some(x.map_or(2, |x| usize::from(x > cut)))), 1e-12);
    }
}

#[test]
fn bins_see_a_season_that_one_cut_misses() {
    let month = |bins| {
        let ranking = rank_with(testdata("flights.parquet"), |options| {
            (options.columns.target, options.columns.features) =
                ("late".to_owned(), Some(vec!["month".to_owned()]));
            options.scoring.bins = bins;
        });
        raw(&ranking.features[0])
    };
    assert_near(month(Binning::Threshold), 0.003, 0.0005);
    assert_near(month(Binning::Auto), 0.014, 0.0005);
}

#[test]
fn only_floats_go_uncounted() {
    let rows = 70_000;
    let ranking = rank(table([
        ("float", floats((0..rows).map(f64::from))),
        ("whole", integers((0..rows).map(i64::from))),
        ("y", integers((0..rows).map(|row| i64::from(row % 2)))),
    ]));
    assert_eq!(["float", "whole"].map(|name| feature(&ranking, name).distinct), [None, Some(rows as usize)]);
}
