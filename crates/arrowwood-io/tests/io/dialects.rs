//! How CSV files are laid out, encoded and compressed.

use std::io::Write;

use arrow::datatypes::DataType;
use arrowwood_io::{CsvOptions, Expected, ReadOptions};
use arrowwood_table::Value;
use fastrand::Rng;

use crate::files::{open, open_with, read_all, shown, with_csv};
use crate::oracle::scan;

const CLEAN: &str = "name,size,ok\nÅsa,1.5,true\nBo,,false\nCy,3,true\n";

#[test]
fn a_file_as_people_save_it_gives_the_clean_table() {
    let variants = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', "\n\n \n,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace("e\n", "e,\n"),
        CLEAN.replace("ok\n", "ok,\n"),
        CLEAN.replace(",,", ",NA,").replace("true", "TRUE"),
        CLEAN.replace('Å', "A\u{30a}"),
        CLEAN.trim_end().to_owned(),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        format!("\u{feff}{CLEAN}"),
        format!("\n\n{CLEAN}"),
        format!("Sizes\n{CLEAN}"),
        format!("Sizes,,\n,,\n{CLEAN}"),
        format!("Sizes\nExported on Monday, by Bo\n\n{CLEAN}"),
        format!("# made by a, b, c, and d\n{CLEAN}"),
        format!("sep=:\r\n{}", CLEAN.replace(',', ":")),
    ];
    let clean = shown(open(CLEAN.as_bytes())).unwrap();
    assert_eq!(clean, "name Utf8 Åsa|Bo|Cy; size Float64 1.5|∅|3; ok Boolean true|false|true");
    for variant in variants {
        assert_eq!(shown(open(variant.as_bytes())), Ok(clean.clone()), "{variant:?}");
    }
}

#[test]
fn encoded_and_compressed_files_give_the_clean_table() {
    let (first, second) = CLEAN.as_bytes().split_at(20);
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    let compressed = [
        [gzip(first), gzip(second)].concat(),
        zstd::encode_all(CLEAN.as_bytes(), 0).unwrap(),
        bzip2.write_all(CLEAN.as_bytes()).and_then(|()| bzip2.finish()).unwrap(),
    ];
    let clean = shown(open(CLEAN.as_bytes()));
    for file in compressed {
        assert_eq!(shown(open(&file)), clean);
        assert!(shown(open(&file[..file.len() - 3])).unwrap_err().contains("cut short"));
    }
    let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(shown(open(&utf16)), clean);

    let latin: Vec<_> = CLEAN.chars().map(|c| c as u8).collect();
    let message = shown(open(&latin)).unwrap_err();
    assert!(message.contains("line 2") && message.contains("--encoding"), "{message}");
    let named = with_csv(CsvOptions { encoding: "latin1".parse().ok(), ..CsvOptions::default() });
    assert_eq!(shown(open_with(&latin, &named)), clean);
}

#[test]
fn options_override_what_would_be_guessed() {
    let read = |file: &str, csv| shown(open_with(file.as_bytes(), &with_csv(csv))).unwrap();
    let default = CsvOptions::default;
    assert_eq!(
        read("a,b\nc,d\n1,2\n", CsvOptions { skip_rows: Some(1), ..default() }),
        "c Int64 1; d Int64 2"
    );
    assert_eq!(read("1,a\n", CsvOptions { no_header: true, ..default() }), "column1 Int64 1; column2 Utf8 a");
    assert_eq!(
        read("a b\n1 2\n", CsvOptions { delimiter: " ".parse().ok(), ..default() }),
        "a Int64 1; b Int64 2"
    );
    assert_eq!(read("a\nNA\nb\n", CsvOptions { missing: Some(Vec::new()), ..default() }), "a Utf8 NA|b");
    assert_eq!(read("a\n'=1\n", CsvOptions { raw: true, ..default() }), "a Utf8 '=1");
    assert_eq!(read("x\n1,5\n2,5\n", default()), "x Float64 1.5|2.5");
    assert_eq!(read(",x\n0,a\n", default()), "column1 Int64 0; x Utf8 a");
}

#[test]
fn empty_rows_are_kept_only_if_asked_for() {
    let keeping = ReadOptions { keeps_empty_rows: true, ..ReadOptions::default() };
    assert_eq!(shown(open_with(b"a,b\r\n1,2\r\n,\r\n\r\n", &keeping)).unwrap(), "a Int64 1|∅; b Int64 2|∅");
    assert_eq!(shown(open_with(b"a\r\n1\r\n\r\n2\r\n", &keeping)).unwrap(), "a Int64 1|∅|2");
}

#[test]
fn malformed_files_are_refused_with_the_cause() {
    let cases: [(&[u8], &str); 10] = [
        (b"", "is empty"),
        (b"\n \n", "no header"),
        (b"x,y\n1,2\n3\n", "line 3: not readable as CSV (the header has 2 cells, but this row has 1)"),
        (b"x,y\r\n\"a\r\nb\",2\r\n1,2,3\r\n", "line 4"),
        (b"x,y\n1,a,b\n1,c,d\n", "this row has 3"),
        (b"x,y\n1,2\n3,\"a\n4,b\n", "line 3: not readable as CSV (a quoted cell is not closed"),
        (b"x,y\n1,\"a\n2,\"b\n3,c\n", "line 2: not readable as CSV (a quoted cell is not closed"),
        (b"a,b;c\n1,2;3\n", "--delimiter"),
        (b"x\0,\0y\0\n\0", "--encoding"),
        (b"PK\x03\x04", "spreadsheet"),
    ];
    for (bytes, part) in cases {
        let message = shown(open(bytes)).unwrap_err();
        assert!(message.contains(part), "{message}");
    }
    let late = format!("x,y\r\n{}1\r\n", "1000,2000\r\n".repeat(500_000));
    assert!(open(late.as_bytes()).and_then(read_all).unwrap_err().to_string().contains("line 500002"));
}

/// Quotes and line ends fall at every position of a word, a window and a block.
#[test]
fn any_text_survives_being_written_and_read() {
    let rng = &mut Rng::with_seed(1);
    for (rows, line_end) in [(300, "\n"), (3000, "\r"), (90_000, "\r\n")] {
        let cell = |rng: &mut Rng| {
            let middle =
                (0..rng.usize(..30)).map(|_| ['a', 'b', 'é', '"', '"', '\n', '\r', ',', ' '][rng.usize(..9)]);
            format!("<{}>", middle.collect::<String>())
        };
        let columns: [Vec<_>; 3] = std::array::from_fn(|_| (0..rows).map(|_| cell(rng)).collect());
        let mut file = format!("a,b,c{line_end}");
        for row in 0..rows {
            let cells = columns.each_ref().map(|column| {
                match column[row].contains([',', '\r', '\n']) || rng.bool() {
                    true => format!("{}\"{}\"", " ".repeat(rng.usize(..2)), column[row].replace('"', "\"\"")),
                    false => column[row].clone(),
                }
            });
            file += &(cells.join(",") + line_end);
        }
        let names = ["a", "b", "c"].map(String::from);
        let expected = names.iter().map(|name| Expected::new(name, DataType::Utf8)).collect();
        let options = ReadOptions { expected, memory: 600_000, ..ReadOptions::default() };
        let found = scan(open_with(file.as_bytes(), &options).unwrap(), &names).unwrap();
        assert!(
            found
                == columns
                    .map(|column| column.into_iter().map(|text| Some(Value::Text(text))).collect::<Vec<_>>())
        );
    }
}
