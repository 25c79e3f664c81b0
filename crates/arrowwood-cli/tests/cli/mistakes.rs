//! Bad usage and bad data: one clear message, the right status, and nothing written.

use crate::workdir::{Workdir, testdata};

#[test]
fn bad_usage_has_status_2() {
    let dir = Workdir::with_model();
    for (options, part) in [
        ("", "--target"),
        ("--target paly", "did you mean \"play\"?"),
        ("--target play --features outlok", "did you mean \"outlook\"?"),
        ("--target play --algorithm c5", "cart"),
        ("--target play --max-depth -1", "--max-depth"),
        ("--target play --min-leaf -1", "--min-leaf is -1"),
        ("--target play --threads 0", "--threads"),
        ("--target play --holdout 20", "between 0 and 1"),
        ("--target play --holdout 0.2 --test weather.csv", "--test"),
        ("--target play --class-weight yes", "LABEL=WEIGHT"),
        ("--target play --class-weight maybe=2", "\"maybe\""),
        ("--target play --criterion squared-error", "needs a numeric target"),
    ] {
        dir.refuses(&format!("train weather.csv {options} -o new.json"), 2, part);
    }
    dir.refuses("predict model.json weather.csv -o out.xlsx", 2, ".parquet");
    dir.refuses("predict model.json weather.csv --keep windey", 2, "\"windy\"");
    dir.write("stars.csv", "x,y\n1,1\n2,2\n3,3\n");
    dir.refuses("train stars.csv --target y", 2, "--task");

    let output = dir.command("export model.json").env("ARROWWOOD_SIMD", "avx1024").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("ARROWWOOD_SIMD"));
}

#[test]
fn an_input_is_never_overwritten() {
    let dir = Workdir::with_model();
    std::fs::hard_link(dir.path("weather.csv"), dir.path("alias.csv")).unwrap();
    dir.write("test.csv", dir.read("weather.csv"));
    for line in [
        "train weather.csv --target play -o ./weather.csv",
        "train weather.csv --target play --test test.csv -o test.csv",
        "predict model.json weather.csv -o alias.csv",
        "export model.json -o model.json",
    ] {
        dir.refuses(line, 2, "is also an input");
    }
}

#[test]
fn an_output_neither_joins_its_input_nor_passes_for_a_table() {
    let dir = Workdir::with_model();
    dir.write("other.csv", "x\n1\n");
    dir.refuses("predict model.json . -o new.csv", 2, "outside it");
    dir.refuses("counts . --target play -o new.parquet", 2, "outside it");
    dir.refuses("train weather.csv --target play -o other.csv", 2, "model.json");
    dir.refuses("prune model.json --max-leaves 2 -o other.csv", 2, "model.json");
    dir.refuses("train weather.csv --target play -o -", 2, "model.json");
}

#[test]
fn a_condition_needs_a_table_and_quotes() {
    let dir = Workdir::with_model();
    dir.refuses("rules model.json --where windy", 2, "--data");
    dir.refuses("export model.json --where windy", 2, "--data");
    dir.refuses("prune model.json --max-leaves 2 --where windy -o new.json", 2, "--validation");
    dir.write("people.csv", "age,sex,y\n1,male,a\n2,female,b\n");
    dir.refuses("train people.csv --target y --where sex=male", 2, "single quotes");
}

#[test]
fn times_with_and_without_an_offset_are_not_mixed() {
    let dir = Workdir::new();
    dir.write("zoned.csv", "t,y\n2024-01-01T10:00:00+02:00,a\n");
    dir.write("local.csv", "t,y\n2024-01-01T10:00:00,b\n");
    dir.refuses("counts zoned.csv local.csv --target y", 1, "which other cells lack");
}

#[test]
fn bad_data_has_status_1() {
    let dir = Workdir::with_model();
    let flights = std::fs::read(testdata("flights.parquet")).unwrap();
    dir.write("cut.parquet", &flights[..flights.len() / 2]);
    dir.write("empty.csv", "x,y\n");
    dir.write("weights.csv", "x,w,y\n1,1,a\n2,-1,b\n");
    for (line, part) in [
        ("train absent.csv --target y -o model.json", "absent.csv"),
        ("train cut.parquet --target late -o model.json", "cut.parquet"),
        ("train empty.csv --target y -o model.json", "empty.csv: no rows"),
        ("train weights.csv --target y --weight w -o model.json", "weights.csv: column \"w\", row 2"),
        ("train weather.csv --target play --test absent.csv -o new.json", "absent.csv"),
        ("train weather.csv --target play --test weights.csv -o new.json", "no column \"play\""),
        ("train weather.csv --target play -o nowhere/model.json", "folder doesn't exist"),
        ("train weather.csv --target play -o .", "directory"),
        ("predict model.json weights.csv", "no column \"outlook\""),
        ("predict model.json cut.parquet -o out.csv", "cut.parquet"),
    ] {
        dir.refuses(line, 1, part);
    }
}

#[test]
fn a_bad_model_file_is_refused_by_name() {
    let dir = Workdir::with_model();
    let model = String::from_utf8(dir.read("model.json")).unwrap();
    dir.write("cut.json", &model[..model.len() - 1]);
    dir.write("edited.json", model.replace("sunny", "snowy"));
    dir.write("newer.json", model.replace("\"version\":2", "\"version\":99"));
    for (file, part) in [
        ("absent.json", "cannot read absent.json"),
        ("weather.csv", "weather.csv: not an Arrowwood model"),
        ("cut.json", "cut.json: the model file is cut short"),
        ("edited.json", "fails its checksum"),
        ("newer.json", "upgrade"),
    ] {
        dir.refuses(&format!("evaluate {file} weather.csv"), 1, part);
    }
}
