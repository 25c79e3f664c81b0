//! Selections, pairs and entropies: what takes several columns at once.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use arrowwood::arrow::array::{ArrayRef, RecordBatch};
use arrowwood::measure::Unit;
use arrowwood::{Binning, Entropy, EntropyOptions, Selection};
use fastrand::Rng;

use super::*;
use crate::common::{floats, integers, letters, table, texts};

fn named(columns: impl IntoIterator<Item = ArrayRef>, y: ArrayRef) -> RecordBatch {
    let columns = columns.into_iter().enumerate().map(|(index, column)| (format!("c{index}"), column));
    RecordBatch::try_from_iter(columns.chain([("y".to_owned(), y)])).unwrap()
}

/// Joint entropy by its definition.
fn plain_entropy(columns: &[&Vec<i64>]) -> f64 {
    let (rows, mut counts) = (columns[0].len(), HashMap::<Vec<_>, f64>::new());
    (0..rows).for_each(|row| {
        *counts.entry(columns.iter().map(|column| column[row]).collect()).or_default() += 1.0
    });
    counts.values().map(|count| count / rows as f64 * (rows as f64 / count).log2()).sum()
}

#[test]
fn lazy_selection_equals_scoring_every_candidate() {
    let mut rng = Rng::with_seed(1);
    let mut columns: Vec<Vec<i64>> =
        [2, 3, 5, 20, 30, 300, 4, 7].map(|levels| (0..1500).map(|_| rng.i64(0..levels)).collect()).to_vec();
    columns.push(columns[1].iter().map(|&x| if rng.f64() < 0.1 { 0 } else { x }).collect());
    let y: Vec<_> = (0..1500)
        .map(|row| (columns[0][row] + columns[1][row] + columns[3][row] / 7 + rng.i64(0..2)) / 3)
        .collect();
    let information =
        |a: &Vec<i64>, b: &Vec<i64>| plain_entropy(&[a]) + plain_entropy(&[b]) - plain_entropy(&[a, b]);

    for selection in [Selection::Cmim, Selection::Mrmr] {
        let score = |x: &Vec<i64>, chosen: &[usize]| {
            let chosen = || chosen.iter().map(|&index| &columns[index]);
            let given = |z| {
                plain_entropy(&[x, z]) + plain_entropy(&[&y, z])
                    - plain_entropy(&[x, &y, z])
                    - plain_entropy(&[z])
            };
            match selection {
                Selection::Cmim => chosen().map(given).fold(information(x, &y), f64::min),
                Selection::Mrmr => {
                    information(x, &y)
                        - chosen().map(|z| information(x, z) / chosen().len() as f64).sum::<f64>()
                }
                other => panic!("no oracle for {other}"),
            }
        };
        let data =
            named(columns.iter().map(|column| integers(column.clone())), texts(y.iter().map(i64::to_string)));
        let ranking = rank_with(data, |options| {
            (options.scoring.by, options.scoring.bins) = (Some(Measure::Gain), Binning::Values);
            (options.scoring.select, options.scoring.top) = (Some(selection), NonZeroUsize::new(7));
        });
        let mut chosen = Vec::new();
        for found in &ranking.features {
            let others = (0..columns.len()).filter(|index| !chosen.contains(index));
            let (best, index) = others
                .map(|index| (score(&columns[index], &chosen), index))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap();
            assert_eq!(found.name, format!("c{index}"));
            assert_near(found.selection_score.unwrap(), best, 1e-10);
            chosen.push(index);
        }
        assert_eq!(chosen.len(), 7);
    }
}

#[test]
fn a_selection_passes_over_repeats_and_identifiers() {
    let mut rng = Rng::with_seed(2);
    let [strong, weak]: [Vec<_>; 2] = [(); 2].map(|()| (0..2000).map(|_| rng.i64(0..4)).collect());
    let sum: Vec<_> = strong.iter().zip(&weak).map(|(a, b)| (2 * a + b) as f64 + rng.f64()).collect();
    let columns = [
        texts((0..2000).map(|row| row.to_string())),
        integers(strong.clone()),
        integers(strong),
        integers(weak),
    ];
    for y in [floats(sum.clone()), texts(sum.iter().map(|&sum| (sum > 5.0).to_string()))] {
        for selection in [Selection::Cmim, Selection::Mrmr] {
            let ranking = rank_with(named(columns.clone(), y.clone()), |options| {
                options.scoring.select = Some(selection)
            });
            assert_eq!(names(&ranking)[..2], ["c1", "c3"]);
        }
    }
}

#[test]
fn a_planted_xor_is_found_among_200_noise_columns() {
    let mut rng = Rng::with_seed(3);
    let columns: Vec<Vec<_>> = (0..202).map(|_| (0..600).map(|_| rng.f64()).collect()).collect();
    let y = columns[41]
        .iter()
        .zip(&columns[150])
        .map(|(&a, &b)| ((a > 0.5) ^ (b > 0.5) ^ (rng.f64() < 0.1)).to_string());
    let y = texts(y);
    let kinds = columns.into_iter().enumerate().map(|(index, column)| match index % 3 {
        0 => floats(column),
        1 => texts(column.iter().map(|x| ((x * 6.0) as u8).to_string())),
        _ => integers(column.iter().map(|&x| i64::from(x > 0.5))),
    });
    let ranking = rank_with(named(kinds, y), |options| options.scoring.pairs = true);
    let pairs = ranking.pairs.as_ref().unwrap();
    assert_eq!(pairs[0].features, ["c41", "c150"]);
    assert!(pairs[0].synergy > 0.4 && pairs[1].synergy < 0.1 && ranking.features[0].adjusted() < 0.03);
}

fn measure(data: impl Into<Data>, of: &str, given: &[&str], unit: Unit) -> Entropy {
    let given = given.iter().map(|&name| name.to_owned()).collect();
    let options = EntropyOptions { of: vec![of.to_owned()], given, unit, ..EntropyOptions::default() };
    arrowwood::entropy(data, &options, &Progress::default()).unwrap()
}

#[test]
fn entropies_have_their_textbook_values() {
    for (unit, expected) in [(Unit::Bits, 0.940286), (Unit::Nats, 0.651757), (Unit::Hartleys, 0.283054)] {
        assert_near(measure(testdata("weather.csv"), "play", &[], unit).entropy, expected, 1e-6);
    }
    let outlook = measure(testdata("weather.csv"), "play", &["outlook"], Unit::Bits);
    assert_near(outlook.mutual_information.unwrap(), 0.246750, 1e-6);
    for (value, expected) in outlook.given_values.iter().zip([0.970951, 0.970951, 0.0]) {
        assert_near(value.entropy.unwrap(), expected, 1e-6);
    }

    let code = measure(table([("x", letters("aaaabbc_"))]), "x", &[], Unit::Bits);
    let lengths: Vec<_> = code.values.iter().map(|value| value.self_information).collect();
    assert_eq!((code.entropy, lengths, &code.values[3].value), (1.75, vec![1.0, 2.0, 3.0, 3.0], &vec![None]));

    let of = |of, given: &[&str]| {
        measure(table([("subject", letters("mmie")), ("sex", letters("MFMF"))]), of, given, Unit::Bits)
    };
    assert_eq!(["subject", "sex", "subject,sex"].map(|columns| of(columns, &[]).entropy), [1.5, 1.0, 2.0]);
    assert_eq!(of("sex", &["subject"]).conditional_entropy, Some(0.5));
    assert_eq!(of("subject", &["sex"]).conditional_entropy, Some(1.0));
}

#[test]
fn joint_entropy_of_many_wide_columns_equals_its_definition() {
    let mut rng = Rng::with_seed(4);
    let columns =
        [256, 3, 700, 40, 2].map(|levels| (0..3000).map(|_| rng.i64(0..levels)).collect::<Vec<_>>());
    let [a, b, c, d, y] = &columns;
    let data = named(columns[..4].iter().map(|column| integers(column.clone())), integers(y.clone()));
    let found = measure(data, "c0,y", &["c1,c3", "c2"], Unit::Bits);
    assert_near(found.entropy, plain_entropy(&[a, y]), 1e-10);
    assert_near(found.joint_entropy.unwrap(), plain_entropy(&[a, b, c, d, y]), 1e-10);
    assert_near(
        found.conditional_entropy.unwrap(),
        plain_entropy(&[a, b, c, d, y]) - plain_entropy(&[b, c, d]),
        1e-10,
    );
}
