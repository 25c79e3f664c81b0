//! Numbers that are written with a unit or stored as text, and codes that only look like numbers.

use std::path::PathBuf;

use arrowwood::arrow::array::RecordBatch;
use arrowwood::arrow::datatypes::DataType;
use arrowwood::{Algorithm, Data, Progress, RankOptions, Roles, Selection, Task, TrainOptions};
use fastrand::Rng;
use tempfile::TempDir;

use crate::common::*;

fn write(folder: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    path
}

/// The same rows every time, with these signs.
fn sales(dollar: &str, percent: &str) -> String {
    let rng = &mut Rng::with_seed(1);
    let row = |_| {
        let (price, rate) = (rng.u32(1000..9000), f64::from(rng.u8(..)) / 8.0);
        let profit = f64::from(price) / 4.0 - 100.0 * rate;
        format!("\"{dollar}{},{:03}\",{rate}{percent},{dollar}{profit}\n", price / 1000, price % 1000)
    };
    format!("price,rate,y\n{}", (0..300).map(row).collect::<String>())
}

#[test]
fn a_table_with_signs_is_the_table_without() {
    let folder = &TempDir::new().unwrap();
    let (signed, bare) = (write(folder, "a.csv", &sales("$", "%")), write(folder, "b.csv", &sales("", "")));
    for target in ["y", "y > 0"] {
        let [model, expected] = [&signed, &bare].map(|path| {
            fit_with(Data::from(path).filter("price > 2000 AND rate < 30"), |options| {
                options.target = target.into()
            })
        });
        assert!(model == expected && model.features().len() == 2);
        assert_eq!(output(&model, &signed), output(&model, &bare));
        assert_eq!(try_evaluate(&model, &signed, None).unwrap(), try_evaluate(&model, &bare, None).unwrap());
    }
}

#[test]
fn the_files_of_a_table_have_one_unit() {
    let folder = &TempDir::new().unwrap();
    let after = |first: &str, second: &str| {
        try_train(Data::files([write(folder, "a.csv", first), write(folder, "b.csv", second)]), |_| {})
    };
    assert_says(after(&sales("$", "%"), &sales("€", "%")), false, &["b.csv", "row 1", "\"€", "\"$", "unit"]);
    assert_says(after("x,y\n12%,a\n", "x,y\n0.125,b\n"), false, &["b.csv", "row 1", "0.125", "12%"]);
    assert_eq!(after(&sales("$", ""), &sales("", "")).unwrap().report.rows, 600);
}

#[test]
fn categorical_codes_stay_apart() {
    let folder = &TempDir::new().unwrap();
    let path = write(folder, "a.csv", "x,y\n1E4,a\n10E3,b\n1.1,c\n1.10,d\n47E5900,e\n48E5900,f\n");
    let model = fit_with(&path, |options| options.categorical = vec!["x".into()]);
    assert_eq!(predicted(&model, &path), "abcdef");
    assert_eq!(predicted(&model, write(folder, "b.csv", "x\n1.10\n")), "d");

    let columns = Roles { categorical: vec!["x".into()], ..Roles::new("y") };
    let (options, progress) = (RankOptions { columns, ..RankOptions::default() }, &Progress::default());
    let counted = arrowwood::counts(&path, &options.columns, progress).unwrap().rank(&options.scoring);
    for ranking in [arrowwood::rank(&path, &options, progress), counted] {
        assert_eq!(ranking.unwrap().features[0].distinct, Some(6));
    }
}

#[test]
fn categorical_integers_match_integers() {
    let folder = &TempDir::new().unwrap();
    let path = write(folder, "a.csv", "x,y\n10001,a\n2,b\n30,c\n");
    let model = fit_with(&path, |options| options.categorical = vec!["x".into()]);
    assert_eq!(predicted(&model, only_x(integers([30, 10001, 2]))), "cab");
}

/// Only `price`, `rate` and `size` deserve the note.
fn stored_as_text() -> RecordBatch {
    let column = |cell: fn(usize) -> String| texts((0..20_000).map(cell));
    let coded = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    table([
        ("price", column(|row| format!("$1,{:03}", row % 700))),
        ("rate", recast(&column(|row| format!("{}%", row % 30)), coded.clone())),
        ("size", column(|row| if row % 50 == 0 { "unknown".into() } else { format!("{}.5", row % 50) })),
        ("zip", column(|row| format!("{:05}", 9999 + row % 900))),
        ("flag", column(|row| (row % 2).to_string())),
        ("doors", column(|row| ["2", "3", "4", "more"][row % 4].into())),
        ("shop", column(|row| (row % 40).to_string())),
        ("grade", recast(&column(|row| (row % 5).to_string()), coded)),
        ("y", column(|row| (row % 3).to_string())),
    ])
}

#[track_caller]
fn assert_noted(notes: &[String]) {
    let note = notes.iter().find(|note| note.contains("looks like numbers")).expect("a note");
    let parts = ["\"price\" (such as \"$1,", "\"rate\"", "\"size\"", "convert", "--categorical"];
    assert!(parts.iter().all(|part| note.contains(part)) && note.matches("(such as").count() == 3, "{note}");
}

#[test]
fn training_notes_text_that_looks_like_numbers() {
    let data = || Data::from(stored_as_text());
    let cases = [
        (Algorithm::Auto, data()),
        (Algorithm::C45, data()),
        (Algorithm::Id3, data()),
        (Algorithm::Cart, chunked(&stored_as_text(), 1000).with_memory_limit(700_000)),
    ];
    for (algorithm, data) in cases {
        let adjust = |options: &mut TrainOptions| {
            (options.tree.algorithm, options.tree.max_depth) = (algorithm, Some(1));
            (options.categorical, options.task) = (vec!["shop".into()], Some(Task::Classification));
        };
        assert_noted(&try_train(data, adjust).unwrap().report.notes);
    }
    let report = try_train(xy(letters("abc"), texts(["$1", "$2", "$3"])), |_| {}).unwrap().report;
    assert!(report.notes.iter().any(|note| note.contains("\"y\" (such as \"$2\")")), "{:?}", report.notes);
}

#[test]
fn ranking_notes_text_that_looks_like_numbers() {
    let mut options = RankOptions::new("y");
    (options.columns.categorical, options.scoring.top) = (vec!["shop".into()], Some(1.try_into().unwrap()));
    for (select, limit) in [(None, u64::MAX), (None, 700_000), (Some(Selection::Mrmr), u64::MAX)] {
        options.scoring.select = select;
        let data = Data::from(stored_as_text()).with_memory_limit(limit);
        assert_noted(&arrowwood::rank(data, &options, &Progress::default()).unwrap().notes);
    }
}
