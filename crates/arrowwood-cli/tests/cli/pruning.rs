//! Pruning, in training and afterwards.

use crate::workdir::Workdir;

#[test]
fn entropy_loss_has_the_textbook_optimum() {
    let dir = Workdir::with_model();
    for (alpha, leaves) in [(3.2909, 5), (3.2911, 1)] {
        let options = format!("--prune entropy-loss --alpha {alpha} --json");
        assert_eq!(dir.json(&format!("prune model.json -o pruned.json {options}"))["leaves"], leaves);
        dir.run(&format!("train weather.csv --target play --algorithm id3 -o trained.json {options}"));
        assert_eq!(dir.read("pruned.json"), dir.read("trained.json"));
    }
}

#[test]
fn c45_gives_the_textbook_tree() {
    let dir = Workdir::with_model();
    dir.run("train weather.csv --target play --algorithm c45 -o c45.json");
    let branches = |model| dir.run(&format!("export {model}")).lines().take(8).collect::<Vec<_>>().join("\n");
    assert_eq!(branches("c45.json"), branches("model.json"));
}

#[test]
fn a_saved_model_is_pruned_by_leaves_or_by_validation() {
    let dir = Workdir::with_model();
    assert_eq!(dir.run("prune model.json -o small.json --max-leaves 4"), "Kept 4 of 5 leaves, to depth 2\n");
    assert_eq!(dir.json("prune model.json -o small.json --max-leaves 2 --json")["leaves"], 1);

    // Here humidity no longer tells sunny days apart, but wind still does rainy ones.
    let rows = "outlook,temperature,humidity,windy,play\nsunny,hot,normal,true,no\nrainy,hot,high,true,no\nrainy,hot,high,false,yes\n";
    dir.write("later.csv", rows);
    assert_eq!(dir.json("prune model.json -o small.json --validation later.csv --json")["leaves"], 4);
    dir.run("train weather.csv --target play --algorithm id3 --validation later.csv -o trained.json");
    assert_eq!(dir.read("small.json"), dir.read("trained.json"));
    // The pruned tree no longer needs the column.
    dir.write("dry.csv", "outlook,windy\nsunny,true\n");
    assert_eq!(dir.run("predict small.json dry.csv"), "prediction\nno\n");
}

#[test]
fn pruning_options_that_clash_are_refused() {
    let dir = Workdir::with_model();
    dir.write("thin.csv", "outlook,play\nsunny,no\n");
    dir.write("numbers.csv", "x,y\n1,0.5\n2,1.5\n3,4.25\n");
    dir.refuses("prune model.json -o out.json", 2, "--alpha");
    dir.refuses("prune model.json -o model.json --alpha 1", 2, "model.json");
    dir.refuses("prune model.json -o out.json --alpha -1", 2, "--alpha");
    dir.refuses("prune model.json -o out.json --prune reduced-error", 2, "--validation");
    dir.refuses("prune model.json -o out.json --validation thin.csv", 1, "humidity");
    dir.refuses("train weather.csv --target play --prune pessimistic --alpha 1", 2, "no effect");
    dir.refuses("train weather.csv --target play --confidence 1.5", 2, "between 0 and 1");
    dir.refuses("train numbers.csv --target y --algorithm c45", 2, "needs classes");
    dir.refuses("train numbers.csv --target y --prune entropy-loss", 2, "needs classes");
}

#[test]
fn the_summary_gives_the_validated_score_and_warns_of_timestamps() {
    let dir = Workdir::new();
    let rows: String =
        (0..60).map(|minute| format!("2024-01-01T10:{minute:02}:00,{}\n", ["a", "b"][minute / 40])).collect();
    dir.write("log.csv", format!("when,y\n{rows}"));
    let (summary, notes) = dir.run_noting("train log.csv --target y");
    assert!(summary.contains("Chose 2 of 2 leaves by 10-fold cross-validation"), "{summary}");
    assert!(summary.contains("validated  baseline") && summary.contains("0.666667"), "{summary}");
    assert!(notes.contains(r#"raw timestamp "when""#), "{notes}");
}
