//! Several files, standard input, conditions and CSV options, through every command.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use crate::workdir::Workdir;

const HEADER: &str = "origin,month,delay\n";
/// Each command that reads a table, with `{}` in its place.
const COMMANDS: [&str; 11] = [
    "train {} --target delay>15 --algorithm cart -o out.json",
    "train {} --target delay>15 --algorithm cart --test {} --validation {} --prune reduced-error -o out.json",
    "predict model.json {} --keep month,delay --proba",
    "evaluate model.json {} --json",
    "prune model.json -o out.json --validation {}",
    "rules model.json --data {}",
    "export model.json --format html --data {}",
    "rank {} --target delay>15 --json",
    "counts {} --target delay>15",
    "counts {} --target delay>15 --bins 3",
    "entropy {} --of origin --given month --json",
];

fn flight(row: usize) -> String {
    let (origin, month) = (["EWR", "JFK", "LGA"][row % 3], row % 11 + 1);
    let delay =
        if row.is_multiple_of(17) { String::new() } else { (row % 3 * 6 + month + row % 7).to_string() };
    format!("{origin},{month},{delay}\n")
}

fn flights(rows: impl Iterator<Item = usize>) -> String {
    rows.map(flight).fold(HEADER.to_owned(), |file, row| file + &row)
}

/// Has `clean.csv`, and its model.
fn workdir() -> Workdir {
    let dir = Workdir::new();
    dir.write("clean.csv", flights((0..300).filter(|row| row % 11 < 6)));
    dir.run_noting("train clean.csv --target delay>15 --algorithm cart -o model.json");
    dir
}

/// What a command saves, or else what it prints.
fn result(dir: &Workdir, command: &str, data: &str, options: &str) -> String {
    let (printed, _) = dir.run_noting(&format!("{} {options}", command.replace("{}", data)));
    if command.contains("out.json") { String::from_utf8(dir.read("out.json")).unwrap() } else { printed }
}

#[test]
fn every_command_takes_several_files_a_condition_and_csv_options() {
    let dir = workdir();
    fs::create_dir(dir.path("rest")).unwrap();
    for (name, rows) in [("first.txt", 0..100), ("rest/a.txt", 100..200), ("rest/b.txt", 200..300)] {
        dir.write(name, format!("1:2:3\n{}", flights(rows).replace(",\n", ",~\n").replace(',', ":")));
    }
    let options = "--where MONTH<7 --delimiter : --skip-rows 1 --missing ~";
    for command in COMMANDS {
        assert_eq!(
            result(&dir, command, "first.txt rest", options),
            result(&dir, command, "clean.csv", ""),
            "{command}"
        );
    }
    let bench =
        |data| dir.run_noting(&format!("bench {data} --target delay>15 --repeat 1 --threads 1 --json")).0;
    let checksum =
        |report: String| serde_json::from_str::<serde_json::Value>(&report).unwrap()["checksum"].take();
    assert_eq!(checksum(bench(format!("first.txt rest/* {options}"))), checksum(bench("clean.csv".into())));
}

#[test]
fn a_derived_target_is_its_column_without_the_columns_that_it_came_from() {
    let dir = workdir();
    let clean = String::from_utf8(dir.read("clean.csv")).unwrap();
    let late = |line: &str| {
        let (rest, delay) = line.rsplit_once(',').unwrap();
        format!("{rest},{}\n", delay.parse::<u32>().map_or(String::new(), |delay| (delay > 15).to_string()))
    };
    dir.write(
        "late.csv",
        clean.lines().skip(1).map(late).fold("origin,month,delay>15\n".to_owned(), |file, row| file + &row),
    );
    dir.run_noting("train late.csv --target delay>15 --algorithm cart -o stored.json");
    assert_eq!(dir.run("export model.json --format nodes"), dir.run("export stored.json --format nodes"));
    assert_eq!(
        dir.run_noting("evaluate model.json clean.csv --json"),
        dir.run_noting("evaluate stored.json late.csv --json")
    );

    dir.refuses("evaluate model.json late.csv", 1, r#"no column "delay""#);
    dir.refuses("evaluate stored.json clean.csv", 1, r#"no column "delay>15""#);
    dir.refuses("train clean.csv --target delay>15 --features delay", 2, "part of the target");
    dir.refuses("train clean.csv --target delay>", 2, "in the condition");
    dir.refuses("predict model.json clean.csv --where origin>1", 2, "compare it with text");
    dir.refuses("train clean.csv --target delay>15 --where month>99", 1, "(as filtered): no rows");
}

#[test]
fn names_match_despite_case_wherever_a_model_meets_a_table() {
    let dir = workdir();
    dir.write("loud.csv", String::from_utf8(dir.read("clean.csv")).unwrap().to_uppercase());
    let validated =
        "train clean.csv --target delay>15 --features ORIGIN,Month --validation {} --test {} -o out.json";
    for command in COMMANDS[3..7].iter().chain(&["predict model.json {}", validated]) {
        assert_eq!(
            result(&dir, command, "loud.csv", ""),
            result(&dir, command, "clean.csv", ""),
            "{command}"
        );
    }
    dir.write("two.csv", "x,X,y\n0,0,a\n0,1,b\n1,0,b\n1,1,a\n");
    dir.write("one.csv", "x\n0\n");
    dir.run("train two.csv --target y --algorithm cart -o two.json");
    dir.refuses("predict two.json one.csv", 1, r#"no column "X""#);
}

#[test]
fn standard_input_takes_every_format() {
    let dir = workdir();
    for name in ["rows.csv", "rows.parquet", "rows.arrow"] {
        dir.run(&format!("predict model.json clean.csv --keep origin,month,delay -o {name}"));
        let mut child =
            dir.command("predict model.json -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&dir.read(name)).unwrap();
        assert_eq!(
            child.wait_with_output().unwrap().stdout,
            dir.run("predict model.json clean.csv").as_bytes()
        );
    }
}

#[test]
fn our_reader_undoes_the_defusing_of_formulas() {
    let dir = Workdir::new();
    dir.write("odd.csv", "x,y\n1,=1+1\n2,'=1+1\n");
    dir.run("train odd.csv --target y --algorithm cart --raw-csv -o model.json");
    dir.run_noting("predict model.json odd.csv --keep x -o out.csv");
    assert_eq!(dir.read("out.csv"), b"x,prediction\n1,'=1+1\n2,''=1+1\n");
    assert_eq!(
        dir.run_noting("counts out.csv --target prediction").0,
        dir.run_noting("counts odd.csv --target y --raw-csv").0.replace(",'=", ",''=").replace(",=", ",'=")
    );
}

#[test]
fn no_file_of_a_folder_a_pattern_or_standard_input_is_overwritten() {
    let dir = workdir();
    for data in [".", "c*.csv", "weather.csv clean.csv"] {
        dir.refuses(&format!("predict model.json {data} -o clean.csv"), 2, "is also an input");
    }
    let redirected = dir
        .command("predict model.json - -o clean.csv")
        .stdin(File::open(dir.path("clean.csv")).unwrap())
        .output();
    assert_eq!(redirected.unwrap().status.code(), Some(2));
}

#[test]
fn guesses_and_doubts_are_noted() {
    let dir = Workdir::new();
    dir.write("odd.csv", "Cars\n,city,doors,y\n0,Oslo,2,a\n1,OSLO,4,b\n2,Rome,more,a\n");
    let (_, notes) = dir.run_noting("train odd.csv --target y --algorithm cart");
    for part in [
        "no name in the header",
        r#"title above the header, "Cars""#,
        r#""doors" is mostly numbers"#,
        r#""OSLO" and "Oslo""#,
    ] {
        assert!(notes.contains(part), "{notes}");
    }
}

#[test]
fn a_target_has_up_to_10_000_classes() {
    let dir = Workdir::new();
    dir.write(
        "many.csv",
        (0..=10_000).fold("x,y\n".to_owned(), |file, row| file + &format!("{row},c{row}\n")),
    );
    dir.refuses("train many.csv --target y", 1, "10001 classes, more than the limit of 10000");
    assert_eq!(
        dir.json("train many.csv --target y --where x>0 --algorithm cart --max-depth 1 --json")["rows"],
        10_000
    );
}
