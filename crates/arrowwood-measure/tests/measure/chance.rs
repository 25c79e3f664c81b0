//! What chance gives, against every shuffle and against the full hypergeometric sum.

use arrowwood_measure::{Contingency, Sample, expected_gain, expected_variance_explained};

use crate::assert_near;

fn samples(sizes: &[usize]) -> Vec<Sample> {
    sizes.iter().map(|&size| Sample { weight: size as f64, draws: size as f64 }).collect()
}

#[test]
fn chance_is_the_mean_over_every_shuffle() {
    let values = [0, 0, 0, 0, 1, 1, 1, 2, 2, 3];
    let (mut gains, mut explained) = (Vec::new(), Vec::new());
    for positives in (0_u32..1 << values.len()).filter(|rows| rows.count_ones() == 4) {
        let mut table = [[0.0; 2]; 4];
        values
            .iter()
            .enumerate()
            .for_each(|(row, &value)| table[value][positives as usize >> row & 1] += 1.0);
        let table = Contingency::from_rows(table);
        gains.push(table.information_gain());
        // The variance of a 0/1 target is half of its Gini impurity.
        explained.push(table.gini_gain() / table.gini());
    }
    let mean = |scores: &[f64]| scores.iter().sum::<f64>() / scores.len() as f64;
    assert_near(expected_gain(&samples(&[4, 3, 2, 1]), &[6.0, 4.0]), mean(&gains), 1e-13);
    assert_near(expected_variance_explained(&samples(&[4, 3, 2, 1])), mean(&explained), 1e-13);
}

#[test]
fn the_shortcuts_stay_near_the_full_sum() {
    let mut rng = fastrand::Rng::with_seed(1);
    for rows in [30, 400, 820, 2000, 20_000].repeat(20) {
        let mut parts = |count: usize| {
            let mut ends: Vec<_> =
                (1..count).map(|_| (rng.f64().powi(2) * rows as f64) as usize).chain([0, rows]).collect();
            ends.sort_unstable();
            ends.dedup();
            ends.array_windows().map(|[start, end]| end - start).collect::<Vec<_>>()
        };
        let (values, classes) = (parts(2 + rows % 3), parts(3));
        let mut log_factorial = vec![0.0];
        (1..=rows).for_each(|n| log_factorial.push(log_factorial[n - 1] + (n as f64).ln()));
        let log_choose = |n: usize, k: usize| log_factorial[n] - log_factorial[k] - log_factorial[n - k];

        let mut expected = 0.0;
        for (&a, &b) in values.iter().flat_map(|a| classes.iter().map(move |b| (a, b))) {
            for n in (a + b).saturating_sub(rows).max(1)..=a.min(b) {
                let chance = (log_choose(b, n) + log_choose(rows - b, a - n) - log_choose(rows, a)).exp();
                expected += chance * n as f64 / rows as f64 * ((n * rows) as f64 / (a * b) as f64).log2();
            }
        }
        let classes: Vec<_> = classes.iter().map(|&size| size as f64).collect();
        assert_near(expected_gain(&samples(&values), &classes), expected, 1e-7);
    }
}
