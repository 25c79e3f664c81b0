//! `rules`, and the options of `export`.

use serde_json::json;

use crate::workdir::Workdir;

#[test]
fn the_best_segment_is_checked_on_other_rows() {
    let dir = Workdir::with_model();
    dir.write("later.csv", "outlook,humidity,windy,play\novercast,high,true,no\nrainy,high,false,yes\n");
    let expected = "\
1 of 8 rules for play

Leaf 1
  if     outlook = overcast
  then   play = yes
  train  4 rows (28.6%), yes in 100.0%, lift 1.56
  data   1 row (50.0%), yes in 0.0% (95% interval 0.0% to 79.3%), lift 0.00
";
    let (rules, notes) = dir.run_noting("rules model.json --class yes --top 1 --data later.csv");
    assert_eq!(rules, expected);
    assert!(notes.contains("no better than a constant"), "{notes}");
}

#[test]
fn rules_have_the_documented_form() {
    let expected = json!({
        "leaf": 1, "kind": "leaf", "conditions": ["outlook = overcast"], "sql": "`outlook` COLLATE BINARY = 'overcast'",
        "prediction": "yes", "class": "yes", "rows": 4, "coverage": 4.0 / 14.0, "rate": 1.0, "lift": 1.0 / (9.0 / 14.0),
        "weighted": false,
    });
    assert_eq!(Workdir::with_model().json("rules model.json --json --dialect sqlite")["rules"][0], expected);
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    let dir = Workdir::with_model();
    dir.write("other.csv", "outlook\nsunny\n");
    for (line, status, part) in [
        ("rules model.json --class maybe", 2, r#""play" has no class "maybe"; choose one of no, yes"#),
        ("rules model.json --top 0", 2, "--top"),
        ("rules model.json --data other.csv", 1, "the model needs a column"),
        ("export model.json --format sql --output proba:maybe -o out", 2, "has no class"),
        ("export model.json --format sql --output proba -o out", 2, "proba:CLASS"),
        (
            "export model.json --format sql --max-depth 1 -o out",
            2,
            "--max-depth has no effect on --format sql",
        ),
        ("export model.json --dialect sqlite", 2, "use --format sql"),
        ("export model.json --format svg --data weather.csv", 2, "use --format html"),
        ("export model.json --format html --data weather.csv -o weather.csv", 2, "also an input"),
    ] {
        dir.refuses(line, status, part);
    }
}

#[test]
fn the_extension_gives_the_format_and_a_dash_is_standard_output() {
    let dir = Workdir::with_model();
    for (file, format) in
        [("t.svg", "svg"), ("t.HTML", "html"), ("t.sql", "sql"), ("t.json", "nodes"), ("t", "text")]
    {
        dir.run(&format!("export model.json -o {file}"));
        assert_eq!(dir.read(file), dir.run(&format!("export model.json --format {format} -o -")).as_bytes());
    }
    assert_eq!(dir.run("predict model.json weather.csv -o -"), dir.run("predict model.json weather.csv"));
}

#[test]
fn an_outline_gives_shares_of_rows_and_not_shrunk_probabilities() {
    let dir = Workdir::new();
    let row = |row: usize| format!("{},{}\n", row % 8, u8::from(row * 7919 % 101 < 12 * (row % 8)));
    dir.write("t.csv", format!("x,y\n{}", (0..120).map(row).collect::<String>()));
    dir.run("train t.csv --target y --prune none -o t.json");
    let (outline, nodes) = (dir.run("export t.json"), dir.json("export t.json --format nodes"));
    assert!(String::from_utf8(dir.read("t.json")).unwrap().contains("shrinkage"));
    for node in nodes["nodes"].as_array().unwrap() {
        let (class, rows) = (node["prediction"].as_u64().unwrap(), node["weight"].as_f64().unwrap());
        let share = node["counts"][class as usize].as_f64().unwrap() / rows;
        assert!(
            outline.contains(&format!("{class} ({:.1}% of {rows} rows)", 100.0 * share)),
            "{node}: {outline}"
        );
    }
}
