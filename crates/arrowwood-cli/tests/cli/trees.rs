//! Training and evaluating.

use serde_json::json;

use crate::workdir::{Workdir, testdata};

#[test]
fn id3_grows_the_textbook_tree() {
    let expected = "\
play: yes (64.3% of 14 rows)
├─ outlook = overcast: yes (100.0% of 4 rows)
├─ outlook = rainy: yes (60.0% of 5 rows)
│  ├─ windy = false: yes (100.0% of 3 rows)
│  └─ windy = true: no (100.0% of 2 rows)
└─ outlook = sunny: no (60.0% of 5 rows)
   ├─ humidity = high: no (100.0% of 3 rows)
   └─ humidity = normal: yes (100.0% of 2 rows)
";
    let text = Workdir::with_model().run("export model.json --format text");
    assert!(text.starts_with(expected), "{text}");
}

#[test]
fn cart_first_splits_off_overcast_days() {
    let dir = Workdir::new();
    dir.run("train weather.csv --target play --algorithm cart -o model.json");
    let export = dir.json("export model.json --format nodes");
    assert_eq!((&export["target"], &export["classes"]), (&json!("play"), &json!(["no", "yes"])));
    assert_eq!(export["nodes"][0]["values"], json!([["overcast"], ["rainy", "sunny"]]));
    let impurity = |id: usize| {
        let [no, yes] = [0, 1].map(|class| export["nodes"][id]["counts"][class].as_f64().unwrap());
        2.0 * no * yes / (no + yes) / 14.0
    };
    assert!((impurity(0) - impurity(1) - impurity(2) - 0.102_041).abs() < 1e-6);
}

#[test]
fn every_tree_option_reaches_the_builder() {
    let dir = Workdir::new();
    for (options, leaves) in [
        ("--algorithm id3 --min-gain 0.25", 1),
        ("--algorithm id3 --min-gain 0.24", 5),
        ("--algorithm id3 --min-split 6", 3),
        ("--algorithm id3 --min-split 6 --criterion gini --min-gain 0.12", 1),
        ("--max-depth 1 --categorical-split multiway", 3),
        ("--min-leaf 7", 2),
        ("--max-leaves 4", 4),
        ("--features windy", 2),
        ("--exclude outlook,humidity --exclude windy", 3),
        ("--class-weight no=0", 1),
    ] {
        let cart = if options.contains("--algorithm") { "" } else { "--algorithm cart" };
        assert_eq!(
            dir.json(&format!("train weather.csv --target play --json {cart} {options}"))["leaves"],
            leaves,
            "{options}"
        );
    }
}

#[test]
fn class_labels_may_hold_signs_and_commas() {
    let dir = Workdir::new();
    dir.write("pay.csv", "x,y\n1,<=50K\n2,\">50,000\"\n");
    dir.run("train pay.csv --target y --algorithm cart --class-weight <=50K=2,>50,000=0.5 -o model.json");
    assert_eq!(dir.json("export model.json --format nodes")["nodes"][0]["counts"], json!([2, 0.5]));
}

#[test]
fn json_reports_have_the_documented_fields() {
    let dir = Workdir::with_model();
    let report = dir.json("train weather.csv --target play --algorithm id3 --test weather.csv --json");
    assert_eq!(
        ["rows", "nodes", "leaves", "depth"].map(|field| report[field].as_u64().unwrap()),
        [14, 8, 5, 2]
    );
    let [read, grow, total] =
        ["read", "grow", "total"].map(|phase| report["seconds"][phase].as_f64().unwrap());
    assert!(read > 0.0 && grow > 0.0 && total >= read + grow);
    let [log_loss, brier] =
        ["baseline_log_loss", "baseline_brier"].map(|field| report["test"][field].as_f64().unwrap());
    assert!((log_loss - 0.651_757).abs() < 1e-6 && (brier - 90.0 / 196.0).abs() < 1e-12);
    let expected = json!({
        "weighted": false, "baseline_log_loss": log_loss, "baseline_brier": brier,
        "rows": 14, "unlabelled_rows": 0, "accuracy": 1.0, "baseline_accuracy": 9.0 / 14.0, "log_loss": 0.0,
        "brier": 0.0, "auc": 1.0, "confusion": [[5, 0], [0, 9]], "notes": [],
        "per_class": [{"class": "no", "weight": 5, "precision": 1.0, "recall": 1.0},
                      {"class": "yes", "weight": 9, "precision": 1.0, "recall": 1.0}],
    });
    assert_eq!(report["test"], expected);
    assert_eq!(dir.json("evaluate model.json weather.csv --json"), expected);
    assert!(dir.run("evaluate model.json weather.csv").contains("baseline accuracy  0.6429"));
}

#[test]
fn regression_is_weighted_in_training_and_scoring() {
    let dir = Workdir::new();
    dir.write("sales.csv", "w,y\n3,1\n1,5\n");
    dir.run_noting("train sales.csv --target y --task regression --weight w -o model.json");
    assert_eq!(dir.run("predict model.json sales.csv"), "prediction\n2.0\n2.0\n");
    let (scores, notes) = dir.run_noting("evaluate model.json sales.csv --weight w --json");
    assert_eq!(notes, "note: the model has no split, so it does no better than a constant\n");
    let scores: serde_json::Value = serde_json::from_str(&scores).unwrap();
    assert_eq!(["rmse", "mae", "r2"].map(|score| scores[score].as_f64().unwrap()), [3_f64.sqrt(), 1.5, 0.0]);
}

#[test]
fn the_summary_is_brief_for_a_wide_table() {
    let dir = Workdir::new();
    let row = |cell: &dyn Fn(usize) -> String| (0..2000).map(cell).collect::<Vec<_>>().join(",");
    let (header, first, second) = (row(&|at| format!("c{at}")), row(&|_| "p".into()), row(&|_| "q".into()));
    dir.write("wide.csv", format!("{header},n,y\n{first},1,a\n{second},2,\u{1b}[2J\n"));
    let summary = dir.run("train wide.csv --target y --algorithm cart");
    for part in ["c0 (2 levels)", "and 1,992 more", "ordered      n", "├─ c0 = p: a", "c0  100.0%"] {
        assert!(summary.contains(part), "{summary}");
    }
    assert!(summary.len() < 1000 && !summary.contains('\u{1b}'), "{summary}");
}

#[test]
fn threads_and_instruction_sets_leave_the_same_bytes() {
    let dir = Workdir::new();
    let train = |options: &str, simd, threads| {
        let mut command =
            dir.command(&format!("train {options} --max-depth 6 -o model.json --threads {threads}"));
        let output = command.arg(testdata("flights.parquet")).env("ARROWWOOD_SIMD", simd).output().unwrap();
        assert!(output.status.success());
        dir.read("model.json")
    };
    for options in ["--target late --holdout 0.2", "--target temperature"] {
        let expected = train(options, "scalar", 1);
        for (simd, threads) in [("avx2", 2), ("avx512", 5)] {
            assert!(train(options, simd, threads) == expected, "{options} on {simd}");
        }
    }
}

#[test]
fn the_index_that_pandas_saved_is_no_feature_unless_it_is_asked_for() {
    let dir = Workdir::new();
    dir.write("t.csv", "x,y,__index_level_0__\n1,a,3\n1,a,8\n1,b,40\n1,b,52\n");
    let (report, notes) = dir.run_noting("train t.csv --target y --algorithm cart --json");
    assert!(report.contains("\"leaves\":1") && notes.contains("pandas"), "{report} {notes}");
    assert_eq!(
        dir.json("train t.csv --target y --algorithm cart --features __index_level_0__ --json")["leaves"],
        2
    );
}

#[test]
fn huge_weights_can_be_balanced() {
    let dir = Workdir::new();
    dir.write("t.csv", "x,y,w\n1,a,1e300\n2,a,1e300\n3,b,1\n4,b,1\n");
    for algorithm in ["cart", "c45", "auto"] {
        dir.run(&format!(
            "train t.csv --target y --weight w --class-weight balanced --algorithm {algorithm} -o t.json"
        ));
        let root = &dir.json("export t.json --format nodes")["nodes"][0];
        assert!((root["counts"][0].as_f64().unwrap() / 1e300 - 1.0).abs() < 1e-9, "{algorithm}: {root}");
    }
}

#[test]
fn weights_that_are_too_light_to_split_are_noted() {
    let dir = Workdir::new();
    dir.write("t.csv", "x,y,w\n1,a,0.25\n2,a,0.25\n3,b,0.25\n4,b,0.25\n");
    assert!(dir.run_noting("train t.csv --target y --weight w --algorithm c45").1.contains("less than 4"));
    assert_eq!(dir.json("train t.csv --target y --weight w --algorithm cart --json")["leaves"], 2);
}
