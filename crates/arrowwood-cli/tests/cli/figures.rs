//! Every figure says what it is.

use crate::workdir::Workdir;

/// `counted.csv` has frequencies in `n`, and `expanded.csv` the copies that they stand for.
fn with_counts() -> Workdir {
    let dir = Workdir::new();
    let rows = [("p,a", 30), ("p,b", 4), ("q,a", 6), ("q,b", 20), ("r,a", 1)];
    dir.write(
        "counted.csv",
        rows.iter().fold("x,y,n\n".to_owned(), |text, (row, n)| text + &format!("{row},{n}\n")),
    );
    dir.write(
        "expanded.csv",
        rows.iter().fold("x,y\n".to_owned(), |text, (row, n)| text + &format!("{row}\n").repeat(*n)),
    );
    dir.run("train expanded.csv --target y --algorithm cart -o model.json");
    dir
}

#[test]
fn frequencies_are_copies_and_weights_are_not() {
    let dir = with_counts();
    for command in ["evaluate model.json", "rules model.json --data"] {
        let expected = dir.run(&format!("{command} expanded.csv"));
        assert_eq!(dir.run(&format!("{command} counted.csv --frequency n")), expected);
        assert!(!expected.contains("test") && !expected.contains("weight"), "{expected}");
        dir.refuses(&format!("{command} counted.csv --frequency n --weight n"), 2, "together");
    }
    let page = dir.run("export model.json --format html --data counted.csv --frequency n");
    assert!(page.contains(r#""rows":61,"#) && page.contains(r#""weighted":false"#));
    let weighted = dir.run("evaluate model.json counted.csv --weight n");
    assert!(
        weighted.starts_with("Scores on 5 rows, weighted\n") && weighted.contains("class  weight"),
        "{weighted}"
    );
    dir.refuses("rules model.json --frequency n", 2, "--data");
    dir.refuses("prune model.json -o out.json --alpha 1 --frequency n", 2, "--validation");
}

#[test]
fn pruning_takes_frequencies() {
    let dir = with_counts();
    dir.run("prune model.json -o expanded.json --validation expanded.csv");
    dir.run("prune model.json -o counted.json --validation counted.csv --frequency n");
    dir.run("prune model.json -o once.json --validation counted.csv");
    assert!(
        dir.read("counted.json") == dir.read("expanded.json")
            && dir.read("counted.json") != dir.read("once.json")
    );
    dir.refuses(
        "prune model.json -o out.json --validation counted.csv --frequency n --weight n",
        2,
        "together",
    );
}

#[test]
fn the_summary_says_which_figures_have_class_weights() {
    let dir = with_counts();
    dir.write("later.csv", dir.read("expanded.csv"));
    let train = "train expanded.csv --target y --class-weight b=5 --test later.csv";
    let summary = dir.run(train);
    for part in
        ["weighted by class  validated", "y: b (39.3% of 61 rows)", "Scores on 61 test rows, unweighted"]
    {
        assert!(summary.contains(part), "{summary}");
    }
    let report = dir.json(&format!("{train} --json"));
    assert_eq!([&report["tuning"]["weighted"], &report["test"]["weighted"]], [true, false]);
}

#[test]
fn a_model_that_is_no_better_than_a_constant_says_so() {
    let dir = Workdir::new();
    dir.write("flat.csv", format!("x,y\n{}", "p,a\np,b\nq,a\nq,b\n".repeat(25)));
    let (summary, notes) = dir.run_noting("train flat.csv --target y --holdout 0.2");
    assert!(summary.contains("The model does no better than a constant"), "{summary}");
    assert!(
        notes.contains("on the test rows: the model") && notes.contains("no better than a constant"),
        "{notes}"
    );
    let (_, notes) = dir.run_noting("train flat.csv --target y --algorithm cart --trees 30");
    assert!(notes.contains("on the out-of-bag rows: the model does no better than a constant"), "{notes}");
}
