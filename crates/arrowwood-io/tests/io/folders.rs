//! Tables of several files.

use std::fs;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit::{Nanosecond, Second};
use arrowwood_io::{ReadOptions, Source};
use arrowwood_table::Error;
use tempfile::TempDir;

use crate::files::{ipc, parquet, read_all, shown};
use crate::oracle::{rows_of, scan};

struct Folder(TempDir);

impl Folder {
    fn of<N: AsRef<str>, B: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, B)>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = folder.path().join(name.as_ref());
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
        }
        Self(folder)
    }

    fn open(&self, paths: &str) -> Result<Source, Error> {
        let paths: Vec<_> = paths.split(' ').map(|path| self.0.path().join(path)).collect();
        Source::open(&paths, &ReadOptions::default())
    }

    /// The table, which scanning must give too, or the message without the folder's own path.
    fn show(&self, paths: &str) -> Result<String, String> {
        if let Ok(table) = self.open(paths).and_then(read_all) {
            let names: Vec<_> = table.columns.iter().map(|column| column.name().to_owned()).collect();
            let rows: Vec<_> = table.columns.iter().map(|column| rows_of(&column.to_arrow())).collect();
            assert_eq!(scan(self.open(paths).unwrap(), &names).unwrap(), rows);
        }
        shown(self.open(paths))
            .map_err(|message| message.replace(&format!("{}/", self.0.path().display()), ""))
    }
}

fn row(cells: &[(&str, &str, DataType)]) -> RecordBatch {
    let array = |text: &str, data_type: &DataType| match data_type {
        Null => arrow::array::new_null_array(&Null, 1),
        _ => cast(&(Arc::new(StringArray::from(vec![text])) as ArrayRef), data_type).unwrap(),
    };
    RecordBatch::try_from_iter(cells.iter().map(|(name, text, data_type)| (name, array(text, data_type))))
        .unwrap()
}

fn file(cells: &[(&str, &str, DataType)]) -> Vec<u8> {
    parquet(&row(cells), Default::default())
}

#[test]
fn folders_and_patterns_give_their_files_in_order_without_markers() {
    let data = ["t/b.csv", "t/a.csv", "t/more/c.csv"].map(|name| (name, format!("x\n{name}\n")));
    let markers = ["t/_SUCCESS", "t/.a.csv.crc", "t/_temporary/d.csv", "t/.hidden/e.csv"]
        .map(|name| (name, String::new()));
    let folder = Folder::of(data.into_iter().chain(markers));
    for paths in ["t", "t/*", "t/**/*", "t/**/*.csv", "t/[ab].csv t/more"] {
        assert_eq!(folder.show(paths).unwrap(), "x Utf8 t/a.csv|t/b.csv|t/more/c.csv", "{paths}");
    }
    assert_eq!(folder.show("t/b.csv t/a.csv").unwrap(), "x Utf8 t/b.csv|t/a.csv");
    assert!(folder.show("t/*.tsv").unwrap_err().contains("no data files"));
    assert!(
        Folder::of([("t/a.csv", "x\n1\n"), ("t/_delta_log/0.json", "")])
            .show("t")
            .unwrap_err()
            .contains("Delta Lake")
    );
}

#[cfg(unix)]
#[test]
fn a_file_is_read_once_however_it_is_reached() {
    let folder = Folder::of([("t/v=1/a.csv", "x\n1\n"), ("t/v=2/a.csv", "x\n2\n")]);
    let root = folder.0.path();
    let links = [("v=2", "latest"), ("v=2", "v=last"), ("v=1/a.csv", "a.csv"), (".", "on"), ("..", "v=1/up")];
    for (target, link) in links {
        std::os::unix::fs::symlink(target, root.join("t").join(link)).unwrap();
    }
    fs::create_dir(root.join("t/v=1/snapshot")).unwrap();
    fs::hard_link(root.join("t/v=1/a.csv"), root.join("t/v=1/snapshot/a.csv")).unwrap();
    for paths in ["t", "t t", "t/*", "t/**", "t/**/*.csv", "t/v=1/a.csv t/../t t/latest"] {
        assert_eq!(folder.show(paths).unwrap(), "x Int64 1|2; v Int64 1|2", "{paths}");
    }
    fs::create_dir(root.join("t/v=3")).unwrap();
    fs::hard_link(root.join("t/v=2/a.csv"), root.join("t/v=3/a.csv")).unwrap();
    assert_eq!(folder.show("t").unwrap(), "x Int64 1|2|2; v Int64 1|2|3");
    fs::hard_link(root.join("t/v=3/a.csv"), root.join("t/v=3/b.csv")).unwrap();
    assert_eq!(folder.show("t").unwrap(), "x Int64 1|2|2|2; v Int64 1|2|3|3");
}

#[test]
fn table_formats_are_refused_by_name_however_the_path_is_given() {
    let id = "0b5f0a2e-9f3c-4c1d-8e55-3a7d2c9b1f04";
    for (format, log, data) in [
        ("Delta Lake", "_delta_log/0.json", format!("Xy/part-0-{id}.parquet")),
        ("Hudi", ".hoodie/hoodie.properties", format!("2024/01/{id}-0_0-1-1_2024.parquet")),
        ("Iceberg", "metadata/v1.metadata.json", "data/k=1/a.parquet".to_owned()),
        ("Paimon", "snapshot/snapshot-1", "k=1/bucket-0/data-0.parquet".to_owned()),
        ("Hive", "_orc_acid_version", "k=1/delta_0000002_0000002_0000/000000_0".to_owned()),
        ("DuckLake", "_", format!("main/ducklake-{id}.parquet")),
        ("Lance", "_versions/1.manifest", "data/a.lance".to_owned()),
    ] {
        let bytes = file(&[("x", "1", Int64)]);
        let folder = Folder::of([log, &data].map(|name| (format!("t/{name}"), &bytes)));
        let (parent, _) = data.rsplit_once('/').unwrap();
        for paths in ["t", "t/*", "t/**/*", &format!("t/{parent}"), &format!("t/{data}")] {
            let message = folder.show(paths).unwrap_err();
            assert!(message.contains(format) && message.contains("in Python with"), "{paths}: {message}");
        }
    }
}

#[test]
fn folders_that_only_resemble_a_table_or_lie_under_one_are_read() {
    let bytes = file(&[("x", "1", Int64)]);
    for [other, data] in [
        ["_delta_log/0.json", "exports/a.parquet"],
        ["metadata/a.parquet.metadata.json", "data/a.parquet"],
        ["snapshot/notes", "bucket-0/a.parquet"],
        ["_SUCCESS", "delta_20240101_20240131/a.parquet"],
        ["_SUCCESS", "_temporary/a.parquet"],
    ] {
        assert_eq!(Folder::of([(other, &bytes), (data, &bytes)]).show(data).unwrap(), "x Int64 1");
    }
}

#[test]
fn only_the_files_that_databricks_committed_are_read() {
    let names = ["1-a", "2-a", "2-b", "3-a", "4-a"];
    let data = names.map(|name| (format!("t/part-0-tid-{name}.csv"), format!("x\n{name}\n")));
    let markers = [
        ("t/_committed_1", r#"{"added":["part-0-tid-1-a.csv"],"removed":[]}"#),
        ("t/_started_2", ""),
        ("t/_committed_2", r#"{"added":["part-0-tid-2-a.csv"],"removed":["part-0-tid-1-a.csv"]}"#),
        ("t/_started_3", ""),
        ("t/_temporary/0/task/part-0.csv", "x\n5\n"),
    ];
    let folder = Folder::of(data.into_iter().chain(markers.map(|(name, text)| (name.into(), text.into()))));
    for paths in ["t", "t/*.csv", "**/part-*"] {
        assert_eq!(folder.show(paths).unwrap(), "x Utf8 2-a|4-a", "{paths}");
    }
    assert!(folder.show("t/part-0-tid-3-a.csv").unwrap_err().starts_with("Spark has not committed"));
    assert!(folder.show("t/_temporary").unwrap_err().contains("unfinished"));
}

#[test]
fn partitions_are_columns() {
    let paths =
        ["month=01/city=New%20York/id=007/x=9/0", "month=12/city=__HIVE_DEFAULT_PARTITION__/id=8/x=9/0"];
    for bytes in [file(&[("x", "1", Int64)]), ipc(&row(&[("x", "1", Int64)])), b"x\n1\n".to_vec()] {
        let folder = Folder::of(paths.map(|path| (path, &bytes)));
        assert_eq!(
            folder.show("*").unwrap(),
            "x Int64 1|1; month Int64 1|12; city Utf8 New York|∅; id Utf8 007|8"
        );
    }
    let message = Folder::of([("a.csv", "x\n1\n"), ("k=1/b.csv", "x\n1\n")]).show("*").unwrap_err();
    assert!(message.starts_with(r#"a.csv has no column "k""#), "{message}");
}

#[test]
fn columns_are_matched_by_name_across_formats() {
    let folder = Folder::of([
        ("a", file(&[("x", "1", Int8), ("y", "a", Utf8)])),
        ("b", ipc(&row(&[("Y", "b", LargeUtf8), ("x", "2", Int32)]))),
        ("c", b"y;x\n10;2,5\n".to_vec()),
    ]);
    assert_eq!(folder.show("*").unwrap(), "x Float64 1|2|2.5; y Utf8 a|b|10");
    assert_eq!(
        Folder::of([("a", "x,y\n1000,\n"), ("b", "y,x\n2,007\n")]).show("*").unwrap(),
        "x Utf8 1000|007; y Int64 ∅|2"
    );
}

#[test]
fn types_are_widened_without_loss_in_either_order() {
    let cases = [
        (("-1", Int8), ("255", UInt8), Int16),
        (("-1", Int64), ("18446744073709551615", UInt64), Decimal128(20, 0)),
        (("0.5", Float32), ("0.1", Float64), Float64),
        (("9007199254740992", Int64), ("0.5", Float64), Float64),
        (("1.25", Decimal128(5, 2)), ("1234.5", Decimal128(5, 1)), Decimal128(6, 2)),
        (
            ("2024-01-31T00:00:01", Timestamp(Second, None)),
            ("2024-01-31T00:00:00.5", Timestamp(Nanosecond, None)),
            Timestamp(Nanosecond, None),
        ),
        (("∅", Null), ("a", Utf8), Utf8),
    ];
    for ((a, a_type), (b, b_type), common) in cases {
        let folder = Folder::of([("a", ipc(&row(&[("x", a, a_type)]))), ("b", file(&[("x", b, b_type)]))]);
        assert_eq!(folder.show("a b").unwrap(), format!("x {common} {a}|{b}"));
        assert_eq!(folder.show("b a").unwrap(), format!("x {common} {b}|{a}"));
    }
}

#[test]
fn files_that_disagree_are_refused_by_name_in_either_order() {
    let zoned = Timestamp(Nanosecond, Some("UTC".into()));
    let x = |text, data_type| file(&[("x", text, data_type)]);
    let cases = [
        (
            x("1", Int64),
            file(&[("x", "1", Int64), ("y", "1", Int64)]),
            r#"a has no column "y", though b has"#,
        ),
        (x("1", Int64), Vec::new(), "b is empty"),
        (x("1", Int64), x("1", Utf8), "Utf8 in b"),
        (x("2024-01-31", Timestamp(Nanosecond, None)), x("2024-01-31", zoned), "save it with one type"),
        (x("9007199254740993", Int64), x("0.5", Float64), r#"a, column "x": 9007199254740993 would change"#),
        (x("9999-01-01", Date32), x("2024-01-31", Timestamp(Nanosecond, None)), r#"a, column "x""#),
    ];
    for (a, b, part) in cases {
        let folder = Folder::of([("a", a), ("b", b)]);
        for message in ["a b", "b a"].map(|paths| folder.show(paths).unwrap_err()) {
            assert!(message.contains(part), "{message}");
        }
    }
}

#[test]
fn many_files_are_reopened_unless_they_have_changed() {
    let folder = Folder::of((0..100).map(|n| (format!("{n:02}"), file(&[("x", &n.to_string(), Int64)]))));
    let numbers: Vec<_> = (0..100).map(|n| n.to_string()).collect();
    assert_eq!(folder.show("*").unwrap(), format!("x Int64 {}", numbers.join("|")));

    let source = folder.open("*");
    fs::write(folder.0.path().join("42"), file(&[("x", "a longer file", Utf8)])).unwrap();
    assert!(shown(source).unwrap_err().contains("changed while it was being read"));
}

#[test]
fn names_match_despite_case_unless_that_is_ambiguous() {
    let source = Folder::of([("a", "Age,sex,Sex,café\n1,2,3,4\n")]).open("a").unwrap();
    let name =
        |name| source.resolve(name).map(|field| field.name().as_str()).map_err(|error| error.to_string());
    assert_eq!(["AGE", "sex", "Sex", "CAFE\u{301}"].map(name), ["Age", "sex", "Sex", "café"].map(Ok));
    assert!(name("SEX").unwrap_err().contains(r#"["sex", "Sex"]"#));
}
