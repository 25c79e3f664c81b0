//! What `predict` and `export` write.

use std::fs::File;
use std::process::Stdio;

use arrowwood::arrow::datatypes::DataType;
use arrowwood::arrow::ipc::reader::FileReader;

use crate::workdir::Workdir;

#[test]
fn predictions_are_csv_in_input_order_and_need_only_the_tested_columns() {
    let dir = Workdir::with_model();
    dir.write(
        "new.csv",
        "id,windy,humidity,outlook\n1.50,true,high,rainy\n02,true,,overcast\n3,,high,rainy\n",
    );
    let (out, notes) = dir.run_noting("predict model.json new.csv --proba --leaf --keep id");
    let expected =
        "id,prediction,proba_no,proba_yes,leaf\n1.50,no,1.0,0.0,5\n02,yes,0.0,1.0,1\n3,yes,0.4,0.6,2\n";
    assert_eq!(out, expected);
    assert!(notes.contains("note: column \"windy\" is missing in 33.3% of rows, against 0.0%"), "{notes}");

    dir.write("none.csv", "windy,humidity,outlook\n");
    assert_eq!(dir.run("predict model.json none.csv"), "prediction\n");
}

#[test]
fn csv_columns_are_read_as_the_model_had_them() {
    let dir = Workdir::new();
    dir.write("old.csv", "code,size,y\n007,1,a\nx,1,b\nx,4,c\n");
    dir.write("new.csv", "code,size\n007,1.5\n");
    dir.run("train old.csv --target y --algorithm cart -o model.json");
    assert_eq!(dir.run("predict model.json new.csv"), "prediction\na\n");
}

#[test]
fn every_format_holds_the_same_rows() {
    let dir = Workdir::with_model();
    let expected = dir.run("predict model.json weather.csv --keep outlook,humidity,windy");
    for file in ["out.csv", "out.parquet", "out.ARROW"] {
        assert_eq!(
            dir.run(&format!("predict model.json weather.csv --keep outlook,humidity,windy -o {file}")),
            ""
        );
        assert_eq!(dir.run(&format!("predict model.json {file} --keep outlook,humidity,windy")), expected);
    }
    assert!(dir.read("out.parquet").starts_with(b"PAR1"));
    let schema = FileReader::try_new(File::open(dir.path("out.ARROW")).unwrap(), None).unwrap().schema();
    assert_eq!(schema.field_with_name("windy").unwrap().data_type(), &DataType::Boolean);

    dir.run("export model.json --format nodes -o nodes.json");
    assert_eq!(dir.read("nodes.json"), dir.run("export model.json --format nodes").as_bytes());
}

#[test]
fn a_long_csv_keeps_its_order() {
    let dir = Workdir::with_model();
    let rows = |rest: &str| (0..70_000).map(|id| format!("{id},{rest}\n")).collect::<String>();
    dir.write("long.csv", format!("id,outlook,humidity,windy\n{}", rows("sunny,high,true")));
    assert!(dir.run("predict model.json long.csv --keep id") == format!("id,prediction\n{}", rows("no")));
}

#[test]
fn formulas_are_defused_in_csv_alone() {
    let dir = Workdir::new();
    dir.write("risky.csv", "@x,y\np,=1+1\nq,-5\n");
    dir.run("train risky.csv --target y --algorithm cart -o model.json");
    let (out, notes) = dir.run_noting("predict model.json risky.csv --keep @x");
    assert_eq!(out, "'@x,prediction\np,'=1+1\nq,-5\n");
    assert!(notes.contains("2 cells") && notes.contains("--raw-csv"), "{notes}");
    assert_eq!(dir.run("predict model.json risky.csv --raw-csv"), "prediction\n=1+1\n-5\n");

    dir.run("predict model.json risky.csv -o out.arrow");
    let batch = FileReader::try_new(File::open(dir.path("out.arrow")).unwrap(), None)
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(arrowwood::Value::at(batch.column(0), 0), Some(arrowwood::Value::Text("=1+1".into())));
}

#[test]
fn strict_prediction_writes_all_or_nothing() {
    let dir = Workdir::with_model();
    dir.write("new.csv", "outlook,humidity,windy\nsunny,high,true\nfoggy,high,true\n");
    dir.write("out.csv", "the old contents");
    assert!(dir.run_noting("predict model.json new.csv").1.contains("\"foggy\", in row 2"));
    dir.refuses("predict model.json new.csv --strict", 1, "\"foggy\"");
    dir.refuses("predict model.json new.csv --strict -o out.csv", 1, "\"foggy\"");
    assert_eq!(dir.run("predict model.json weather.csv --strict"), dir.run("predict model.json weather.csv"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let dir = Workdir::with_model();
    for line in [
        "train weather.csv --target play",
        "train weather.csv --target play --json",
        "predict model.json weather.csv",
        "predict model.json weather.csv --strict",
        "evaluate model.json weather.csv",
        "export model.json --format nodes",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = dir.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_device_is_an_error() {
    let dir = Workdir::with_model();
    for line in ["predict model.json weather.csv", "export model.json"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = dir.command(line).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8(output.stderr).unwrap().starts_with("error: cannot write the output"));
    }
}
