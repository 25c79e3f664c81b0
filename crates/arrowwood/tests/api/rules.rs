//! Rules, checked by reading them as a person would.

use std::cmp::Ordering;

use arrowwood::arrow::array::{AsArray, RecordBatch};
use arrowwood::arrow::datatypes::DataType;
use arrowwood::{
    Algorithm, CategoricalSplit, ClassWeight, Dialect, Feature, Kind, Model, Progress, Rule, RuleKind, Rules,
    RulesOptions, Task, ValidationData, Value,
};

use crate::common::*;

fn rules_of(model: &Model, options: RulesOptions) -> Rules {
    arrowwood::rules(model, options, &Progress::default()).unwrap()
}

fn on(table: &RecordBatch, weight: Option<&str>) -> RulesOptions {
    let test =
        ValidationData { data: table.clone().into(), weight: weight.map(str::to_owned), frequency: None };
    RulesOptions { test: Some(test), ..RulesOptions::default() }
}

fn conditions(model: &Model) -> Vec<String> {
    rules_of(model, RulesOptions::default()).rules.iter().map(|rule| rule.conditions.join("; ")).collect()
}

/// Whether a cell satisfies a printed condition on its column.
fn satisfies(condition: &str, feature: &Feature, cell: Option<Value>) -> bool {
    let Some(cell) = cell else {
        return condition.contains("or missing") || condition.contains("is missing");
    };
    let levels =
        feature.levels.iter().flat_map(|levels| (0..levels.len()).filter_map(|at| Value::at(levels, at)));
    let position = |value: &Value| levels.clone().position(|level| level == *value);
    if feature.levels.is_some() && position(&cell).is_none() {
        return condition.ends_with(" unseen");
    }
    let order = |text: &str| {
        let data_type = if feature.data_type.is_floating() { &DataType::Float64 } else { &feature.data_type };
        let value = Value::parse(text.trim_matches(['{', '}', ',']), data_type).unwrap();
        match feature.kind {
            Kind::Ordinal => position(&cell).cmp(&position(&value)),
            _ => cell.compare(&value).unwrap(),
        }
    };
    let is_among = |list: &[&str]| list.iter().any(|level| order(level) == Ordering::Equal);
    match condition.split(" or ").next().unwrap().split(' ').collect::<Vec<_>>()[..] {
        [above, "<", _, "<=", up_to] => order(above).is_gt() && order(up_to).is_le(),
        [_, "<=", up_to] => order(up_to).is_le(),
        [_, ">", above] => order(above).is_gt(),
        [_, "=" | "in", ref list @ ..] => is_among(list),
        [_, "!=", ref list @ ..] | [_, "not", "in", ref list @ ..] => !is_among(list),
        [_, "is", "not", "missing"] | [_, "is", "any", "training", "level"] => true,
        [_, "is", "missing" | "unseen"] => false,
        _ => panic!("cannot read {condition:?}"),
    }
}

fn fits(rule: &Rule, model: &Model, table: &RecordBatch, row: usize) -> bool {
    rule.conditions.iter().all(|condition| {
        let is_named = |feature: &&Feature| condition.split(' ').take(3).any(|word| word == feature.name);
        let feature = model.features().iter().find(is_named).unwrap();
        satisfies(condition, feature, Value::at(&table[&feature.name], row))
    })
}

#[test]
fn every_row_fits_only_the_printed_rule_of_its_leaf() {
    let shapes = [
        (Algorithm::Cart, None),
        (Algorithm::Cart, Some(CategoricalSplit::OneVsRest)),
        (Algorithm::Id3, None),
        (Algorithm::C45, None),
        (Algorithm::C45, Some(CategoricalSplit::Subset)),
    ];
    for (seed, (algorithm, shape)) in (0..).zip(shapes) {
        let model = fit_with(random_table(seed, 160, 3), |options| {
            (options.tree.algorithm, options.tree.categorical_split) = (algorithm, shape);
        });
        let fresh = random_table(seed + 100, 240, 3);
        let rules = rules_of(&model, on(&fresh, Some("w"))).rules;
        let leaf_rules = rules.iter().filter(|rule| rule.kind == RuleKind::Leaf).count();
        assert!(leaf_rules > 3 && leaf_rules == model.tree().leaves());

        let (weights, mut recounts) = (numbers(&fresh["w"]), vec![0.0; rules.len()]);
        for (row, leaf) in leaves(&model, fresh.clone()).into_iter().enumerate() {
            let fitting: Vec<_> =
                (0..rules.len()).filter(|&at| fits(&rules[at], &model, &fresh, row)).collect();
            assert!(fitting.len() == 1 && rules[fitting[0]].leaf == leaf as usize, "seed {seed}, row {row}");
            recounts[fitting[0]] += weights[row];
        }
        for (rule, recount) in rules.iter().zip(recounts) {
            assert_close(rule.test.as_ref().unwrap().rows.0, recount);
        }
    }
}

#[test]
fn conditions_on_a_column_are_merged() {
    let ages = fit(xy(integers([Some(20), Some(40), Some(50), Some(50), None]), letters("abccc")));
    assert_eq!(conditions(&ages), ["x <= 30", "30 < x <= 45", "x > 45 or missing"]);

    let levels = fit(xy(letters("pqrsstu"), letters("abccccc")));
    assert_eq!(conditions(&levels), ["x = p", "x = q", "x not in {p, q} or missing or unseen"]);
}

#[test]
fn a_multiway_split_has_a_rule_for_anything_else() {
    let with = |algorithm| {
        fit_with(xy(letters("ppqq"), letters("aabb")), |options| options.tree.algorithm = algorithm)
    };
    assert_eq!(conditions(&with(Algorithm::Id3)), ["x = p", "x = q", "x is missing or unseen"]);
    assert_eq!(conditions(&with(Algorithm::C45)), ["x = p", "x = q", "x is unseen", "x is missing"]);
    let shared = rules_of(&with(Algorithm::C45), RulesOptions::default()).rules.remove(3);
    assert_eq!((shared.kind, shared.leaf, shared.prediction), (RuleKind::Shared, 0, None));
}

#[test]
fn figures_are_a_recount_without_class_weights_or_shrinkage() {
    let table = random_table(7, 3000, 3);
    for algorithm in [Algorithm::Cart, Algorithm::Auto] {
        let model = fit_with(table.clone(), |options| {
            (options.tree.algorithm, options.tree.max_depth) = (algorithm, Some(4));
            options.tree.class_weight = Some(ClassWeight::Balanced);
        });
        let is_hit: Vec<_> = table["y"].as_string::<i32>().iter().map(|class| class == Some("k1")).collect();
        let base = is_hit.iter().filter(|&&is_hit| is_hit).count() as f64 / 3000.0;
        let ends = leaves(&model, table.clone());
        for rule in rules_of(&model, RulesOptions { class: Some("k1".into()), ..on(&table, None) }).rules {
            let own = is_hit.iter().zip(&ends).filter(|row| *row.1 as usize == rule.leaf);
            let (rows, hits) = (own.clone().count() as f64, own.filter(|row| *row.0).count() as f64);
            for figures in [&rule.training, rule.test.as_ref().unwrap()] {
                assert_eq!(figures.rows.0, rows);
                assert_close(figures.coverage, rows / 3000.0);
                assert_close(figures.rate.unwrap(), hits / rows);
                assert_close(figures.lift.unwrap(), hits / rows / base);
            }
        }
    }
}

#[test]
fn the_best_segments_are_not_the_luckiest() {
    // 1 of 1, 16 of 20, 18 of 20 and 2 of 20.
    let x = "p".to_owned() + &"q".repeat(20) + &"r".repeat(20) + &"s".repeat(20);
    let y = [1, 16, 18, 2]
        .iter()
        .zip([0, 4, 2, 18])
        .map(|(&hits, misses)| "y".repeat(hits) + &"n".repeat(misses));
    let table = xy(letters(&x), letters(&y.collect::<String>()));
    let model = fit_with(table, |options| options.tree.algorithm = Algorithm::Id3);
    let listed = |top| {
        let rules =
            rules_of(&model, RulesOptions { class: Some("y".into()), top, ..RulesOptions::default() });
        rules.rules.iter().map(|rule| rule.training.rate).collect::<Vec<_>>()
    };
    assert_eq!(listed(Some(2)), [Some(0.9), Some(0.8)]);
    assert_eq!(listed(None), [Some(1.0), Some(0.9), Some(0.8), Some(0.1), None]);
}

/// The expected ends are from SciPy's `binomtest(...).proportion_ci(method="wilson")` and `ttest_1samp`.
#[test]
fn held_out_intervals_match_scipy() {
    let interval = |model: &Model, y| {
        let table = table([("y", y)]);
        rules_of(model, on(&table, None)).rules[0].test.as_ref().unwrap().interval.unwrap()
    };
    let assert_near = |found: [f64; 2], expected: [f64; 2]| {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3 * b.abs()), "{found:?}");
    };
    let classes = fit(xy(letters("ppp"), letters("aab")));
    assert_near(interval(&classes, letters("aaaabbbbbbb")), [0.15166, 0.64620]);
    let number =
        fit_with(xy(letters("pp"), floats([1.0, 2.0])), |options| options.task = Some(Task::Regression));
    assert_near(interval(&number, floats([1.0, 2.0])), [-4.85310, 7.85310]);
    assert_near(interval(&number, floats([1.0, 2.0, 4.0, 8.0, 9.0, 9.5])), [1.67897, 9.48769]);
}

#[test]
fn a_rule_that_a_dialect_cannot_express_has_a_note_for_its_sql() {
    let model = fit(xy(texts(["a\0", "b\0"]), letters("ab")));
    let rules = rules_of(&model, RulesOptions { dialect: Dialect::Postgres, ..RulesOptions::default() });
    assert!(rules.rules.iter().all(|rule| rule.sql.is_none()) && rules.notes[0].contains("NUL"));
}
