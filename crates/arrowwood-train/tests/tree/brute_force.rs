//! Checks every node of a tree against a search that sorts the rows and tries everything.

use std::collections::BTreeMap;

use arrow::array::AsArray;
use arrowwood_model::{Criterion, Missing, Model, Node, Outcome, Split, Test};
use arrowwood_table::Value;
use arrowwood_train::{CategoricalSplit, Options};

use crate::sample::Sample;

/// A weight for each class, or a weight, sum and sum of squares.
type Sums = Vec<f64>;

struct Candidate {
    feature: usize,
    gain: f64,
    weights: Vec<f64>,
    /// For an ordered feature: the values either side (none above for "is missing"), and whether missing
    /// rows go left.
    cut: Option<(f64, Option<f64>, bool)>,
}

struct Oracle<'a> {
    sample: &'a Sample,
    options: &'a Options,
    criterion: Criterion,
    rows: &'a [usize],
    centre: f64,
    total: Sums,
}

/// Checks a `cart` tree, and returns the number of splits in it.
pub fn check(sample: &Sample, options: &Options, model: &Model) -> usize {
    let mut stack = vec![(0, 0, (0..sample.targets.len()).collect::<Vec<_>>())];
    while let Some((id, depth, rows)) = stack.pop() {
        let node = &model.tree().nodes()[id];
        let oracle = Oracle::new(sample, options, model.criterion(), &rows);
        oracle.check_outcome(node, model);
        let best = oracle.best(depth);
        let Some(split) = &node.split else {
            assert!(best.is_none(), "node {id} should be split");
            continue;
        };
        let best = best.unwrap_or_else(|| panic!("node {id} should be a leaf"));
        let feature: usize = model.features()[split.feature].name.parse().unwrap();
        let mut parts = vec![Vec::new(); split.children.len()];
        rows.iter()
            .for_each(|&row| parts[route(model, split, sample.features[feature].values[row])].push(row));
        oracle.check_split(split, feature, &parts, &best);
        stack.extend(split.children.clone().zip(parts).map(|(child, rows)| (child, depth + 1, rows)));
    }
    model.tree().nodes().len() - model.tree().leaves()
}

/// Checks a tree that may settle ties in any way, and returns the number of splits in it. `targets` has the
/// table and the tree as each target sees them. With `own_feature`, a split need only be its feature's best.
pub fn check_gains(targets: &[(Sample, Model)], options: &Options, own_feature: bool) -> usize {
    let (sample, model) = &targets[0];
    let mut stack = vec![(0, 0, (0..sample.targets.len()).collect::<Vec<_>>())];
    while let Some((id, depth, rows)) = stack.pop() {
        let oracles: Vec<_> = targets
            .iter()
            .map(|(sample, _)| Oracle::new(sample, options, model.criterion(), &rows))
            .collect();
        oracles
            .iter()
            .zip(targets)
            .for_each(|(oracle, (_, model))| oracle.check_outcome(&model.tree().nodes()[id], model));
        // Every target lists the same splits in the same order.
        let best_of = |feature| {
            let each: Vec<_> = oracles.iter().map(|oracle| oracle.candidates(feature)).collect();
            (0..each[0].len())
                .map(|split| each.iter().map(|own| own[split].gain).sum::<f64>())
                .reduce(f64::max)
        };
        let Some(split) = &model.tree().nodes()[id].split else {
            assert!(oracles.iter().all(|oracle| oracle.best(depth).is_none()), "node {id} should be split");
            continue;
        };
        let feature: usize = model.features()[split.feature].name.parse().unwrap();
        let mut parts = vec![Vec::new(); 2];
        rows.iter()
            .for_each(|&row| parts[route(model, split, sample.features[feature].values[row])].push(row));
        let made = oracles.iter().map(|oracle| {
            let sums: Vec<_> = parts.iter().map(|rows| oracle.sums(rows)).collect();
            oracle.candidate(feature, &sums).expect("an admissible split").gain
        });
        let rivals = (0..sample.features.len()).filter(|&rival| !own_feature || rival == feature);
        let cost = oracles.iter().map(|oracle| oracle.cost(&oracle.total)).sum();
        assert_close(made.sum(), rivals.filter_map(best_of).fold(0.0, f64::max), cost);
        stack.extend(split.children.clone().zip(parts).map(|(child, rows)| (child, depth + 1, rows)));
    }
    model.tree().nodes().len() - model.tree().leaves()
}

pub fn route(model: &Model, split: &Split, value: Option<f64>) -> usize {
    let Some(value) = value else {
        let Missing::Learned(child) = split.missing else { panic!("missing rows, but no learned route") };
        return child;
    };
    let levels = model.features()[split.feature].levels.as_ref();
    let is_value =
        |&level: &u32| levels.unwrap().as_string::<i32>().value(level as usize).parse() == Ok(value);
    match &split.test {
        Test::Threshold(Value::Float(threshold)) => usize::from(value > *threshold),
        Test::Threshold(other) => panic!("{other:?} is not a float"),
        Test::IsKnown => 0,
        Test::Subset(sides) => sides.iter().position(|side| side.iter().any(is_value)).unwrap(),
        Test::Multiway(levels) => levels.iter().position(is_value).unwrap(),
        other => panic!("{other:?} is not known"),
    }
}

fn plus(a: &Sums, b: &Sums, sign: f64) -> Sums {
    a.iter().zip(b).map(|(a, b)| a + sign * b).collect()
}

fn assert_close(found: f64, expected: f64, scale: f64) {
    assert!((found - expected).abs() <= 1e-9 * scale, "{found} should be {expected}");
}

impl<'a> Oracle<'a> {
    fn new(sample: &'a Sample, options: &'a Options, criterion: Criterion, rows: &'a [usize]) -> Self {
        let weight: f64 = rows.iter().map(|&row| sample.weight(row)).sum();
        let centre = rows.iter().map(|&row| sample.weight(row) * sample.targets[row]).sum::<f64>() / weight;
        let mut oracle = Self { sample, options, criterion, rows, centre, total: Vec::new() };
        oracle.total = oracle.sums(rows);
        oracle
    }

    fn sums(&self, rows: &[usize]) -> Sums {
        let mut sums = vec![0.0; if self.sample.classes == 0 { 3 } else { self.sample.classes }];
        for &row in rows {
            let (weight, target) = (self.sample.weight(row), self.sample.targets[row]);
            match self.sample.classes {
                0 => {
                    (0..3).for_each(|power| sums[power] += weight * (target - self.centre).powi(power as i32))
                }
                _ => sums[target as usize] += weight,
            }
        }
        sums
    }

    fn weight(&self, sums: &Sums) -> f64 {
        if self.sample.classes == 0 { sums[0] } else { sums.iter().sum() }
    }

    fn cost(&self, sums: &Sums) -> f64 {
        let weight = self.weight(sums);
        match self.criterion {
            Criterion::SquaredError => sums[2] - sums[1] * sums[1] / weight,
            Criterion::Gini => sums.iter().map(|part| part * (1.0 - part / weight)).sum(),
            _ => entropy(sums),
        }
    }

    fn candidate(&self, feature: usize, parts: &[Sums]) -> Option<Candidate> {
        let weights: Vec<f64> = parts.iter().map(|part| self.weight(part)).collect();
        let least = self.options.min_leaf.unwrap_or(0.0).max(1e-6) - 1e-9;
        let gain = self.cost(&self.total) - parts.iter().map(|part| self.cost(part)).sum::<f64>();
        (parts.len() > 1 && weights.iter().all(|&weight| weight >= least)).then_some(Candidate {
            feature,
            gain,
            weights,
            cut: None,
        })
    }

    /// Every admissible split on a feature, in the order that settles ties.
    fn candidates(&self, feature: usize) -> Vec<Candidate> {
        let column = &self.sample.features[feature];
        let (mut known, missing): (Vec<usize>, Vec<usize>) =
            self.rows.iter().partition(|&&row| column.values[row].is_some());
        let value = |row: usize| column.values[row].unwrap();
        known.sort_by(|&a, &b| value(a).partial_cmp(&value(b)).unwrap());
        let mut groups: Vec<(f64, Sums)> = known
            .chunk_by(|&a, &b| value(a) == value(b))
            .map(|rows| (value(rows[0]), self.sums(rows)))
            .collect();
        let (nothing, missing_sums) = (self.sums(&[]), self.sums(&missing));

        let mut candidates = Vec::new();
        let mut offer = |left: &Sums, cut: Option<(f64, Option<f64>)>| {
            for missing_left in [false, true].into_iter().take(if missing.is_empty() { 1 } else { 2 }) {
                let left = plus(left, &missing_sums, f64::from(missing_left));
                let candidate = self.candidate(feature, &[plus(&self.total, &left, -1.0), left]);
                let cut = cut.map(|(below, above)| (below, above, missing_left));
                candidates.extend(candidate.map(|candidate| Candidate { cut, ..candidate }));
            }
        };
        match self.options.categorical_split.unwrap_or(CategoricalSplit::Subset) {
            CategoricalSplit::Multiway if column.is_categorical => {
                let parts = groups
                    .into_iter()
                    .map(|(_, sums)| sums)
                    .chain((!missing.is_empty()).then_some(missing_sums));
                return self.candidate(feature, &parts.collect::<Vec<_>>()).into_iter().collect();
            }
            CategoricalSplit::OneVsRest if column.is_categorical => {
                groups.iter().map(|(_, sums)| sums).chain([&nothing]).for_each(|sums| offer(sums, None));
            }
            CategoricalSplit::Subset if column.is_categorical && groups.len() <= 12 => {
                for subset in 0..1 << groups.len() {
                    let members = groups.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
                    offer(
                        &members.fold(nothing.clone(), |left, (_, (_, sums))| plus(&left, sums, 1.0)),
                        None,
                    );
                }
            }
            _ => {
                if column.is_categorical {
                    assert!(self.sample.classes <= 2, "the heuristic for many classes has no oracle");
                    let key = |sums: &Sums| sums[usize::from(self.sample.classes == 0)] / self.weight(sums);
                    groups.sort_by(|a, b| key(&a.1).total_cmp(&key(&b.1)));
                }
                let mut left = nothing;
                for (index, (value, sums)) in groups.iter().enumerate() {
                    left = plus(&left, sums, 1.0);
                    offer(
                        &left,
                        (!column.is_categorical).then(|| (*value, groups.get(index + 1).map(|next| next.0))),
                    );
                }
            }
        }
        candidates
    }

    fn best(&self, depth: usize) -> Option<Candidate> {
        let (cost, weight) = (self.cost(&self.total), self.weight(&self.total));
        let is_pure =
            self.rows.iter().all(|&row| self.sample.targets[row] == self.sample.targets[self.rows[0]]);
        if is_pure || self.options.max_depth == Some(depth) || weight < self.options.min_split.unwrap_or(0.0)
        {
            return None;
        }
        let by_gain = |candidates| first_best(candidates, |candidate| candidate.gain, 1e-12 * cost);
        let features = 0..self.sample.features.len();
        let best = if self.criterion == Criterion::GainRatio {
            let mut offers: Vec<_> =
                features.filter_map(|feature| by_gain(self.candidates(feature))).collect();
            let average = offers.iter().map(|offer| offer.gain).sum::<f64>() / offers.len() as f64;
            offers.retain(|offer| offer.gain >= average - 1e-12 * cost);
            first_best(offers, |offer| offer.gain / entropy(&offer.weights), 1e-12)
        } else {
            by_gain(features.flat_map(|feature| self.candidates(feature)).collect())
        };
        best.filter(|best| best.gain >= self.options.min_gain.unwrap_or(0.0) * weight - 1e-12 * cost)
    }

    fn check_split(&self, split: &Split, feature: usize, parts: &[Vec<usize>], best: &Candidate) {
        let sums: Vec<Sums> = parts.iter().map(|rows| self.sums(rows)).collect();
        let made = self.candidate(feature, &sums).expect("an admissible split");
        assert_close(made.gain, best.gain, self.cost(&self.total));
        assert_eq!(feature, best.feature);
        if let Missing::Heavier(child) = split.missing {
            assert!(made.weights[child] >= made.weights[1 - child] - 1e-9);
        }
        let Some((below, above, missing_left)) = best.cut else { return };
        match (&split.test, above) {
            (Test::IsKnown, None) => {}
            (&Test::Threshold(Value::Float(threshold)), Some(above)) => {
                assert!(below <= threshold && threshold < above, "{below} <= {threshold} < {above}");
            }
            other => panic!("the wrong kind of test: {other:?}"),
        }
        assert_eq!(split.missing == Missing::Learned(0), missing_left);
    }

    fn check_outcome(&self, node: &Node, model: &Model) {
        let weight = self.weight(&self.total);
        assert_close(node.weight, weight, weight);
        match &node.outcome {
            Outcome::Numbers { mean, deviation } => {
                let expected = (self.cost(&self.total) / weight).max(0.0).sqrt();
                assert_close(*mean, self.centre, self.centre.abs() + expected);
                assert_close(*deviation, expected, self.centre.abs() + expected);
            }
            Outcome::Classes(weights) => {
                let class = |index: u32| match model.target().classes[index as usize] {
                    Value::Float(class) => class as usize,
                    _ => panic!("classes keep their type"),
                };
                let found: BTreeMap<_, _> =
                    weights.iter().map(|&(index, weight)| (class(index), weight)).collect();
                for (class, &expected) in self.total.iter().enumerate() {
                    assert_close(found.get(&class).copied().unwrap_or(0.0), expected, weight);
                }
            }
            other => panic!("{other:?} is not known"),
        }
    }
}

/// Total weight times entropy in bits.
fn entropy(weights: &[f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    weights.iter().filter(|&&part| part > 1e-9).map(|part| part * (total / part).log2()).sum()
}

fn first_best(
    candidates: Vec<Candidate>,
    score: impl Fn(&Candidate) -> f64,
    tolerance: f64,
) -> Option<Candidate> {
    let best = candidates.iter().map(&score).fold(f64::NEG_INFINITY, f64::max);
    candidates.into_iter().find(|candidate| score(candidate) >= best - tolerance)
}
