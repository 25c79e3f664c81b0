//! The measures against textbook values, high-precision arithmetic and their plain definitions.

mod chance;

use arrowwood_measure::{Contingency, Unit, entropy, entropy_cost, gini, gini_cost, self_information};

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

/// Conditional entropy, gain, split information, gain ratio, uncertainty and Gini gain.
fn measures(table: &Contingency) -> [f64; 6] {
    [
        table.conditional_entropy(),
        table.information_gain(),
        table.split_information(),
        table.gain_ratio(),
        table.uncertainty(),
        table.gini_gain(),
    ]
}

#[test]
fn the_weather_table_has_its_textbook_values() {
    let outlook = vec![[0., 4.], [2., 3.], [3., 2.]];
    let day = [vec![[1., 0.]; 5], vec![[0., 1.]; 9]].concat();
    let columns = [
        (outlook.clone(), [0.693536, 0.246750, 1.577406, 0.156428, 0.262420, 0.116327]),
        (vec![[4., 3.], [1., 6.]], [0.788450, 0.151836, 1.0, 0.151836, 0.161478, 0.091837]),
        (vec![[2., 6.], [3., 3.]], [0.892159, 0.048127, 0.985228, 0.048849, 0.051183, 0.030612]),
        (vec![[1., 3.], [2., 2.], [2., 4.]], [0.911063, 0.029223, 1.556657, 0.018773, 0.031078, 0.018707]),
        (day, [0.0, 0.940286, 3.807355, 0.246966, 1.0, 0.459184]),
    ];
    for (rows, expected) in columns {
        let table = Contingency::from_rows(rows);
        measures(&table)
            .into_iter()
            .zip(expected)
            .for_each(|(actual, expected)| assert_near(actual, expected, 5e-7));
        assert_near(table.gini(), 0.459184, 5e-7);
        for (unit, expected) in [(Unit::Bits, 0.940286), (Unit::Nats, 0.651757), (Unit::Hartleys, 0.283054)] {
            assert_near(unit.express(table.entropy()), expected, 5e-7);
        }
    }
    assert_near(Contingency::from_rows(outlook).symmetric_uncertainty(), 0.196013, 5e-7);
    assert_near(Contingency::from_rows([[0., 4.], [5., 5.]]).gini_gain(), 0.102041, 5e-7);
    assert_near(entropy_cost([5., 9.].into_iter(), 14.0), 13.164004, 2e-6);
}

#[test]
fn powers_of_two_give_exact_entropies() {
    assert_eq!(entropy(&[0.5, 0.25, 0.125, 0.125]), 1.75);
    assert_eq!(entropy(&[1.0; 4]), 2.0);
    assert_eq!(self_information(1.0, 8.0), 3.0);

    let sex_by_subject = Contingency::from_rows([[1., 1.], [1., 0.], [0., 1.]]);
    assert_eq!(sex_by_subject.split_information(), 1.5);
    assert_eq!(sex_by_subject.entropy(), 1.0);
    assert_eq!(sex_by_subject.conditional_entropy(), 0.5);
    assert_eq!(Contingency::from_rows([[1., 1., 0.], [1., 0., 1.]]).conditional_entropy(), 1.0);
}

#[test]
fn a_constant_column_scores_exactly_zero() {
    for row in [[999_900.0, 100.0, 0.0], [0.1, 0.2, 0.3], [1e-300, 1.0, 1e300]] {
        let table = Contingency::from_rows([[0.0; 3], row]);
        assert_eq!(measures(&table)[1..], [0.0; 5]);
        let constant_class = Contingency::from_rows(row.map(|weight| [weight]));
        assert_eq!([constant_class.information_gain(), constant_class.gini_gain()], [0.0; 2]);
    }
}

#[test]
fn no_weight_scores_positive_zero() {
    let costs =
        [entropy_cost([0.0].into_iter(), 0.0), gini_cost([0.0].into_iter(), 0.0), entropy(&[]), gini(&[])];
    for measure in measures(&Contingency::default()).into_iter().chain(costs) {
        assert_eq!(measure.to_bits(), 0);
    }
}

/// The last two expected values come from 60-digit decimal arithmetic.
#[test]
fn huge_and_lopsided_counts_keep_their_digits() {
    let table =
        Contingency::from_rows([[52632., 2529.], [14660., 793.], [3271., 204.], [814., 39.], [316., 20.]]);
    assert_near(Unit::Nats.express(table.information_gain()), 0.000121217747, 5e-13);
    assert_near(gini_cost([1e15, 1.0].into_iter(), 1e15 + 1.0), 2.0 - 2e-15, 1e-15);

    assert_near(entropy_cost([1e15, 1.0].into_iter(), 1e15 + 1.0), 51.2716164641994, 1e-13);
    let weak = Contingency::from_rows([[1e12 + 1e6, 1e12], [1e12, 1e12 + 1e6]]);
    assert_near(weak.information_gain(), 1.803366997743831e-13, 1e-21);
}

#[test]
fn random_tables_match_the_definitions() {
    let shares = |counts: &[f64]| {
        let total: f64 = counts.iter().sum();
        counts.iter().filter(|&&count| count > 0.0).map(|count| count / total).collect::<Vec<_>>()
    };
    let plain_entropy = |counts: &[f64]| shares(counts).iter().map(|p| -p * p.log2()).sum::<f64>();
    let plain_gini = |counts: &[f64]| shares(counts).iter().map(|p| p * (1.0 - p)).sum::<f64>();

    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let (values, classes, scale) = (rng.usize(1..8), rng.usize(1..6), 10f64.powi(rng.i32(-200..200)));
        let mut weight = || if rng.u8(..3) == 0 { 0.0 } else { scale * rng.f64().powi(8) };
        let rows: Vec<Vec<f64>> = (0..values).map(|_| (0..classes).map(|_| weight()).collect()).collect();
        let by_class: Vec<f64> = (0..classes).map(|class| rows.iter().map(|row| row[class]).sum()).collect();
        let total = by_class.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = |impurity: &dyn Fn(&[f64]) -> f64| {
            rows.iter().map(|row| row.iter().sum::<f64>() / total * impurity(row)).sum::<f64>()
        };

        let table = Contingency::from_rows(rows.clone());
        assert_near(table.conditional_entropy(), mean(&plain_entropy), 1e-12);
        assert_near(table.information_gain(), plain_entropy(&by_class) - mean(&plain_entropy), 1e-12);
        assert_near(table.gini_gain(), plain_gini(&by_class) - mean(&plain_gini), 1e-12);
        assert!(measures(&table).iter().all(|&measure| measure >= 0.0));
        assert!(table.information_gain() <= table.entropy() && table.gain_ratio() <= 1.0);
    }
}

#[test]
fn the_best_cut_of_many_values_is_that_of_trying_them_all() {
    let rng = &mut fastrand::Rng::with_seed(9);
    for case in 0..40 {
        let (classes, step, signal) = (2 + case % 4, rng.u32(..3000), [0.0, 0.1, 1.0][case as usize % 3]);
        let mut cell = |row: u32| {
            let class = if row > step && rng.f64() < signal { 0 } else { rng.u32(..classes) };
            (row / (1 + case % 2 * 2), class, 0.5 + rng.f64())
        };
        let cells: Vec<_> = (0..3000).map(&mut cell).collect();
        let cost = |cut: u32| {
            let mut sides = [[0.0; 5]; 2];
            cells.iter().for_each(|cell| sides[usize::from(cell.0 >= cut)][cell.1 as usize] += cell.2);
            sides.iter().map(|side| side.iter().sum::<f64>() * arrowwood_measure::entropy(side)).sum::<f64>()
        };
        let least = (1..=cells[2999].0).map(cost).fold(f64::INFINITY, f64::min);
        assert!(cost(arrowwood_measure::best_cut(&cells).unwrap()) <= least + 1e-7, "{case}");
    }
}
