//! The built-in table: categorical columns, of which the first few bear on two classes.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, RecordBatch, StringArray, UInt8Array};
use fastrand::Rng;
use tempfile::NamedTempFile;

use crate::output::TableWriter;
use crate::{Error, TableFormat};

pub(super) const NAME: &str = "built-in";
pub(super) const TARGET: &str = "y";

const SEED: u64 = 1;
const ROWS: usize = 1_000_000;
const LEVELS: [u8; 16] = [2, 3, 4, 5, 7, 8, 10, 12, 16, 24, 32, 50, 64, 100, 128, 200];
const SIGNAL_COLUMNS: usize = 10;

/// Writes the table as Parquet, so that reading it can be timed too.
pub(super) fn write() -> Result<NamedTempFile, Error> {
    let batch = draw();
    let write = || {
        let mut file = NamedTempFile::new()?;
        let mut writer =
            TableWriter::new(file.as_file_mut(), &batch.schema(), TableFormat::Parquet, u64::MAX)?;
        writer.write(&batch)?;
        writer.finish()?;
        Ok(file)
    };
    write().map_err(|cause| Error::Write { path: Some(std::env::temp_dir()), cause })
}

fn draw() -> RecordBatch {
    let mut rng = Rng::with_seed(SEED);
    let mut scores: Vec<_> = (0..ROWS).map(|_| 2.0 * (rng.f32() - 0.5)).collect();
    let mut columns = Vec::new();
    for (index, levels) in LEVELS.into_iter().enumerate() {
        let codes: Vec<_> = (0..ROWS).map(|_| rng.u8(0..levels)).collect();
        if index < SIGNAL_COLUMNS {
            let effects: Vec<_> = (0..levels).map(|_| rng.f32() - 0.5).collect();
            scores.iter_mut().zip(&codes).for_each(|(score, &code)| *score += effects[usize::from(code)]);
        }
        columns.push((format!("c{index}"), text(codes, levels)));
    }
    columns.push((TARGET.to_owned(), text(scores.iter().map(|&score| u8::from(score > 0.0)).collect(), 2)));
    RecordBatch::try_from_iter(columns).expect("the columns are of one length")
}

fn text(codes: Vec<u8>, levels: u8) -> ArrayRef {
    let names = StringArray::from_iter_values((0..levels).map(|level| format!("v{level}")));
    Arc::new(DictionaryArray::new(UInt8Array::from(codes), Arc::new(names)))
}
