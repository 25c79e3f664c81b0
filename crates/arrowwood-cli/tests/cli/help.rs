//! Help and completions.

use std::fs::File;

use arrowwood::arrow::array::RecordBatchReader;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::workdir::{Workdir, testdata};

const COMMANDS: &str = "train predict evaluate prune rules export rank counts entropy bench completions";

#[test]
fn every_command_has_examples_that_run() {
    let dir = Workdir::new();
    let flights = ParquetRecordBatchReaderBuilder::try_new(File::open(testdata("flights.parquet")).unwrap());
    let mut flights = flights.unwrap().with_batch_size(3000).build().unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), flights.schema(), None).unwrap();
    writer.write(&flights.next().unwrap().unwrap()).unwrap();
    dir.write("flights.parquet", writer.into_inner().unwrap());

    for name in COMMANDS.split(' ') {
        let help = dir.run(&format!("{name} --help"));
        let examples = help.split_once("Examples:\n").unwrap().1.lines();
        for example in examples.map(|line| line.strip_prefix("  arrowwood ").unwrap()) {
            // Every other piece is one quoted word.
            let words = example.split('"').enumerate().flat_map(|(index, piece)| match index % 2 {
                0 => piece.split_whitespace().collect(),
                _ => vec![piece],
            });
            let output = dir.command("").args(words).output().unwrap();
            assert!(output.status.success(), "{example}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}

#[test]
fn completions_know_the_options_and_their_values() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Workdir::new().run(&format!("completions {shell}"));
        assert!(
            ["memory-limit", "gain-ratio", "evaluate"].iter().all(|word| script.contains(word)),
            "{shell}"
        );
    }
}
