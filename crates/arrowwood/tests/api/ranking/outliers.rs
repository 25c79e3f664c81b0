//! A numeric target with a few values that stand far apart.

use arrowwood::arrow::array::RecordBatch;
use arrowwood::{Selection, TargetMeasures, cluster};
use fastrand::Rng;

use super::*;
use crate::common::*;
use crate::passes::InTurn;

const ROWS: usize = 20_000;

/// A table whose target follows `x`, and less so `kind`, once `change` has seen each row's number, `z` and target.
fn prices(change: impl Fn(usize, f64, f64) -> f64) -> RecordBatch {
    let rng = &mut Rng::with_seed(1);
    let [x, z, kind, noise, error] = [(); 5].map(|()| (0..ROWS).map(|_| rng.f64()).collect::<Vec<_>>());
    let y = (0..ROWS).map(|row| change(row, z[row], 100.0 * x[row] + 30.0 * kind[row] + 10.0 * error[row]));
    let y = floats(y.collect::<Vec<_>>());
    let levels =
        |values: &[f64], count: f64| texts(values.iter().map(|value| format!("v{}", (value * count) as u32)));
    table([
        ("noise", levels(&noise, 500.0)),
        ("z", floats(z)),
        ("kind", levels(&kind, 4.0)),
        ("x", floats(x)),
        ("y", y),
    ])
}

/// Ranks in memory, and requires the same in passes and on a cluster.
fn rank_everywhere(data: &RecordBatch) -> Ranking {
    let ranking = rank(data.clone());
    assert_eq!(rank(chunked(data, 3000).with_memory_limit(600_000)), ranking);
    let shares = InTurn::of(vec![data.slice(0, 9000), data.slice(0, 0), data.slice(9000, ROWS - 9000)]);
    let spread = cluster::rank(data.slice(0, 0).into(), &RankOptions::new("y"), shares).unwrap();
    assert_alike(&spread, &ranking);
    assert_eq!(spread.notes, ranking.notes);
    ranking
}

#[test]
fn stray_outliers_are_capped_and_named() {
    let clean = rank(prices(|_, _, y| y));
    assert_eq!(clean.notes, [""; 0]);
    let scattered: Vec<_> =
        (0..12).map(|at| (12_345 + 601 * at, if at % 3 == 0 { -8e6 } else { 9e6 })).collect();
    for (typos, says) in [
        (vec![(12_345, 9_999_999.0)], "9999999 in row 12346"),
        (vec![(0, -1e30), (19_999, 1e9)], "1000000000 in row 20000"),
        (scattered, "9000000 in row 12947"),
    ] {
        let data = prices(|row, _, y| typos.iter().find(|typo| typo.0 == row).map_or(y, |typo| typo.1));
        let ranking = rank_everywhere(&data);
        assert_eq!(names(&ranking)[..2], ["x", "kind"]);
        assert!(ranking.notes[0].contains(says), "{:?}", ranking.notes);
        for own in &ranking.features {
            assert_near(own.adjusted(), feature(&clean, &own.name).adjusted(), 0.01);
        }
        assert_eq!(
            rank_with(data, |options| options.scoring.select = Some(Selection::Cmim)).notes,
            ranking.notes
        );
    }
}

#[test]
fn the_plain_share_of_the_variance_keeps_its_outliers() {
    let y: Vec<_> =
        (0..300).map(|row| if row == 7 { 5000.5 } else { f64::from(row % 3 + row % 7) }).collect();
    let ranking = rank(xy(letters(&"abc".repeat(100)), floats(y.clone())));
    let mean = y.iter().sum::<f64>() / 300.0;
    let variance = y.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / 300.0;
    let between =
        (0..3).map(|level| (y[level..].iter().step_by(3).sum::<f64>() / 100.0 - mean).powi(2) / 3.0);
    assert_close(raw(&ranking.features[0]), between.sum::<f64>() / variance);
    let TargetMeasures::Numbers { mean: found, variance: spread } = ranking.target else {
        panic!("y is a number")
    };
    assert_close(found, mean);
    assert_close(spread, variance);
    assert!(ranking.notes[0].contains("5000.5 in row 8"));
}

#[test]
fn outliers_that_a_column_explains_are_left_alone() {
    let ranking = rank_everywhere(&prices(|_, z, y| if z > 0.999 { 1e6 } else { y }));
    let z = &ranking.features[0];
    assert_eq!((z.name.as_str(), ranking.notes.len()), ("z", 0));
    assert_close(z.adjusted(), raw(z) - (z.levels - 1) as f64 / (ROWS - 1) as f64);
}

#[test]
fn a_run_of_mistakes_in_a_sorted_table_is_no_segment() {
    let y = (0..5000).map(|row| if row < 8 { 1e8 } else { f64::from(row + row % 100) + 0.5 });
    let ranking = rank(xy(floats((0..5000).map(f64::from)), floats(y)));
    assert!(ranking.features[0].adjusted() > 0.9 && ranking.notes[0].contains("in row 1,"));
}

#[test]
fn a_row_counts_as_an_outlier_by_its_copies() {
    let noted = |copies: f64, is_frequency: bool| {
        let y = floats((0..400).map(|row| if row == 0 { 1e6 } else { f64::from(row) / 8.0 }));
        let w = floats((0..400).map(|row| if row == 0 { copies } else { 1.0 }));
        let ranking = rank_with(table([("x", letters(&"ab".repeat(200))), ("y", y), ("w", w)]), |options| {
            let columns = &mut options.columns;
            *if is_frequency { &mut columns.frequency } else { &mut columns.weight } = Some("w".to_owned());
        });
        ranking.outliers.map_or(0, |outliers| outliers.rows.len())
    };
    assert_eq!([noted(2.0, true), noted(200.0, true), noted(200.0, false), noted(0.0, false)], [1, 0, 1, 0]);
}
