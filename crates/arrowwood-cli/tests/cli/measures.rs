//! `rank`, `counts`, `entropy` and `bench`.

use std::fs;

use crate::workdir::{Workdir, testdata};

/// Gives the weather table a `day` that differs in every row.
fn with_days() -> Workdir {
    let dir = Workdir::new();
    let rows = String::from_utf8(dir.read("weather.csv")).unwrap();
    let days = ["day".to_owned()].into_iter().chain((1..).map(|day| format!("D{day}")));
    dir.write(
        "weather.csv",
        rows.lines().zip(days).map(|(row, day)| format!("{row},{day}\n")).collect::<String>(),
    );
    dir
}

#[test]
fn rank_prints_bars_and_notes_or_every_score() {
    let dir = with_days();
    let table = dir.run("rank weather.csv --target play");
    let line = |start: &str| table.lines().find(|line| line.trim_start().starts_with(start)).unwrap();
    assert!(line("outlook").contains(&format!("0.1169  {}", "█".repeat(20))), "{table}");
    assert!(!line("windy").contains('█') && line("day:").contains("identifier"), "{table}");

    let report = dir.json("rank weather.csv --target play --json --unit nats --by gain_ratio --top 2");
    assert!((report["entropy"].as_f64().unwrap() - 0.651757).abs() < 1e-6);
    let [day, outlook] = report["features"].as_array().unwrap().as_slice() else { panic!("{report}") };
    assert_eq!((day["notes"][0].as_str(), outlook["distinct"].as_u64()), (Some("identifier"), Some(3)));
    assert!(outlook["threshold"].is_null() && outlook["missing"] == 0);
}

#[test]
fn no_instruction_set_changes_a_ranking() {
    let dir = Workdir::new();
    fs::copy(testdata("flights.parquet"), dir.path("flights.parquet")).unwrap();
    let line = "rank flights.parquet --target late --select cmim --top 3 --json";
    let scalar = dir.command(line).env("ARROWWOOD_SIMD", "scalar").output().unwrap().stdout;
    assert_eq!(String::from_utf8(scalar).unwrap(), dir.run(line));
}

#[test]
fn train_shows_the_notes() {
    let summary = with_days().run_noting("train weather.csv --target play").0;
    assert!(summary.contains("day: identifier"), "{summary}");
}

#[test]
fn users_text_stays_text() {
    let dir = Workdir::new();
    dir.write("odd.csv", "a\u{1b}[2J,y\n=1+1,p\n\"b\nc\",q\n");
    for line in ["rank odd.csv --target y --pairs", "entropy odd.csv --of y --given a\u{1b}[2J"] {
        assert!(!dir.run(line).contains('\u{1b}'));
    }
    let (table, note) = dir.run_noting("counts odd.csv --target y");
    assert!(table.contains(",'=1+1,p,1\n") && note.contains("--raw-csv"), "{table}");
}

#[test]
fn counts_go_to_standard_output_or_a_file() {
    let dir = Workdir::new();
    let expected = "feature,value,class,count\nhumidity,high,no,4\nhumidity,high,yes,3\nhumidity,normal,no,1\nhumidity,normal,yes,6\n";
    assert_eq!(dir.run("counts weather.csv --target play --features humidity"), expected);
    let first = serde_json::json!({"feature": "outlook", "value": "overcast", "class": "yes", "count": 4});
    assert_eq!(dir.json("counts weather.csv --target play --json")["counts"][0], first);
    dir.run("counts weather.csv --target play --features humidity -o counts.parquet");
    let report = dir.json("entropy counts.parquet --of class --given value --weight count --json");
    assert!((report["mutual_information"].as_f64().unwrap() - 0.151836).abs() < 1e-6);
}

#[test]
fn a_table_of_frequencies_is_measured_as_its_rows_are() {
    let dir = Workdir::new();
    dir.run("counts weather.csv --target play --features humidity -o counts.parquet");
    let counted = "counts.parquet --target class --features value --frequency count";
    let ranking = dir.json(&format!("rank {counted} --json"));
    assert!((ranking["features"][0]["adjusted_gain"].as_f64().unwrap() - 0.092170).abs() < 1e-6);
    assert!(dir.run(&format!("counts {counted}")).contains("value,high,no,4\n"));
    assert_eq!(dir.json("entropy counts.parquet --of class --frequency count --json")["rows"], 14);
    dir.refuses(&format!("bench {counted} --weight count"), 2, "--weight and --frequency");
}

#[test]
fn entropy_lists_each_value() {
    let table = Workdir::new().run("entropy weather.csv --of play --given outlook");
    let has = |words: &str| table.lines().any(|line| line.split_whitespace().eq(words.split(' ')));
    assert!(has("mutual information I(play; outlook) 0.246750"), "{table}");
    assert!(has("sunny 5 0.357143 1.485427 0.970951"), "{table}");
}

#[test]
fn bench_counts_alike_on_every_instruction_set() {
    let dir = Workdir::new();
    let report = dir.json("bench weather.csv --target play --repeat 1 --threads 2 --json");
    let runs = report["runs"].as_array().unwrap();
    assert_eq!((&runs[0]["instruction_set"], &runs[1]["threads"]), (&"scalar".into(), &2.into()));
    for run in runs {
        let stages = run["stages"].as_array().unwrap().iter().map(|stage| stage["name"].as_str().unwrap());
        assert!(stages.eq(["read", "count", "score gini", "score entropy", "score gain-ratio", "grow"]));
        // Two columns have three values, and two have two.
        let search = &run["stages"][2];
        assert_eq!(search["splits"], 6);
        assert_eq!(search["splits_per_second"]["median"], 6.0 / search["seconds"].as_f64().unwrap());
        assert_eq!(run["checksum"], report["checksum"]);
    }
    let fewer = dir.json("bench weather.csv --target play --repeat 1 --threads 1 --exclude windy --json");
    assert_ne!(fewer["checksum"], report["checksum"]);
}

#[test]
fn mistakes_are_named() {
    let dir = Workdir::new();
    dir.refuses("rank weather.csv --target play --bins 1", 2, "from 2 to 65535");
    dir.refuses("rank weather.csv --target play --by variance-explained", 2, "numeric target");
    dir.refuses("rank weather.csv --target pley", 2, "play");
    dir.refuses("counts weather.csv --target play -o weather.csv", 2, "also an input");
    dir.refuses("counts weather.csv --target play --weight outlook -o out.csv", 1, "outlook");
    dir.refuses("entropy weather.csv --of play --given rain", 2, "rain");
    dir.refuses("bench weather.csv", 2, "--target");
}
