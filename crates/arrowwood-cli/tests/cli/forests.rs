//! Forests and several targets.

use crate::workdir::Workdir;

const FOREST: &str = "train weather.csv --target play --trees 25 -o forest.json";
const TWO: &str = "train weather.csv --target play --target windy";

/// Standard output of a training. Out of bag, 14 rows may be too few to beat a constant, which is noted.
#[track_caller]
fn train(dir: &Workdir, line: &str) -> String {
    let (out, notes) = dir.run_noting(line);
    assert!(notes.lines().all(|note| note.contains("no better than a constant")), "{notes}");
    out
}

#[track_caller]
fn train_json(dir: &Workdir, line: &str) -> serde_json::Value {
    serde_json::from_str(&train(dir, &format!("{line} --json"))).unwrap()
}

#[test]
fn a_forest_is_trained_applied_and_read_a_tree_at_a_time() {
    let dir = Workdir::new();
    let summary = train(&dir, FOREST);
    assert!(summary.starts_with("Grew 25 trees with "), "{summary}");
    assert!(
        summary.contains("\n  outlook ") && summary.contains("Scores on 14 out-of-bag rows"),
        "{summary}"
    );
    let report = train_json(&dir, FOREST);
    assert_eq!([&report["trees"], &report["out_of_bag"]["rows"]], [25, 14]);
    assert!(
        report["out_of_bag"]["accuracy"].is_f64() && report["out_of_bag"]["importances"]["outlook"].is_f64()
    );
    assert!(dir.json(&format!("{FOREST} --json --no-out-of-bag")).get("out_of_bag").is_none());

    assert!(
        dir.run("predict forest.json weather.csv --proba").starts_with("prediction,proba_no,proba_yes\nno,")
    );
    assert!(dir.json("evaluate forest.json weather.csv --json")["accuracy"].as_f64() > Some(0.9));
    let nodes = |tree| {
        dir.json(&format!("export forest.json --format nodes --tree {tree}"))["nodes"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(report["nodes"], (0..25).map(nodes).sum::<usize>());
    assert_eq!(
        dir.json("rules forest.json --tree 3 --json")["rules"].as_array().unwrap().len(),
        nodes(3).div_ceil(2)
    );
}

#[test]
fn outputs_are_named_by_target() {
    let dir = Workdir::new();
    dir.run(&format!("{TWO} --algorithm cart -o two.json"));
    let header = "prediction_play,prediction_windy,proba_play_no,proba_play_yes,proba_windy_false,proba_windy_true,leaf\n";
    assert!(dir.run("predict two.json weather.csv --proba --leaf").starts_with(header));
    assert_eq!(dir.json("evaluate two.json weather.csv --json")["targets"]["windy"]["rows"], 14);
    assert!(dir.run("evaluate two.json weather.csv").contains("\nScores for windy on 14 rows"));
    assert_eq!(dir.json("export two.json --format nodes --target windy")["target"], "windy");

    let derived = train_json(
        &dir,
        "train weather.csv --target play --target outlook='sunny' --trees 5 --test weather.csv",
    );
    assert_eq!(derived["test"]["targets"]["outlook='sunny'"]["rows"], 14);
    assert!(derived["out_of_bag"]["importances"].get("outlook").is_none());
}

#[test]
fn what_makes_no_sense_is_refused() {
    let dir = Workdir::new();
    for option in [
        "--algorithm c45",
        "--algorithm id3",
        "--criterion gain-ratio",
        "--categorical-split multiway",
        "--prune pessimistic",
        "--prune reduced-error",
    ] {
        dir.refuses(&format!("{FOREST} {option}"), 2, &format!("{option} can't be used with a forest"));
    }
    dir.write("mixed.csv", "x,a,b\n1,p,0.5\n2,q,1.5\n3,p,4.25\n");
    let trainings = [
        (format!("{FOREST} --validation weather.csv"), "--validation can't be used with a forest"),
        (format!("{FOREST} --prune cost-complexity"), "without --alpha"),
        (format!("{FOREST} --max-features 0"), "must be 1 or more"),
        (format!("{FOREST} --max-features 1.5"), "up to 1"),
        (format!("{FOREST} --max-features most"), "expected sqrt, log2, all"),
        (format!("{FOREST} --bootstrap 0"), "above 0"),
        ("train weather.csv --target play --trees 0".to_owned(), "--trees is 0"),
        ("train weather.csv --target play --max-features 2".to_owned(), "add --algorithm cart, or --trees N"),
        (TWO.to_owned(), "add --algorithm cart, or --trees N"),
        (
            format!("{TWO} --trees 3 --class-weight balanced"),
            "--class-weight can't be used with several targets",
        ),
        (format!("{TWO} --trees 3 --target play"), "both one target and another"),
        (format!("{TWO} --trees 3 --features windy,outlook"), "both the target and a feature"),
        (
            "train mixed.csv --target a --target b --trees 3".to_owned(),
            r#""a" is taken as classes and "b" as a number"#,
        ),
    ];
    trainings.iter().for_each(|(line, part)| dir.refuses(line, 2, part));

    train(&dir, FOREST);
    dir.run(&format!("{TWO} --algorithm cart -o two.json"));
    for line in ["export forest.json", "rules forest.json", "export forest.json --tree 25"] {
        dir.refuses(line, 2, "--tree K, from 0 to 24");
    }
    dir.refuses("export two.json", 2, r#"--target: "play", "windy""#);
    dir.refuses("predict forest.json weather.csv --leaf", 2, "--leaf needs one tree");
    dir.refuses("prune forest.json -o less.json --max-leaves 2", 2, "only by --alpha");
}
