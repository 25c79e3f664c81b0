//! Counts as one JSON document.

use arrowwood::{Binning, Counts, Error, Scalar, Value};
use serde::Serialize;

use crate::terminal::{note_all, print_json};

#[derive(Serialize)]
struct Report {
    rows: u64,
    counts: Vec<Cell>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Cell {
    feature: Option<Scalar>,
    value: Option<Scalar>,
    class: Option<Scalar>,
    count: Option<Scalar>,
}

/// Prints the long table, with an object for each row.
pub fn print(counts: &Counts) -> Result<(), Error> {
    let mut report = Report { rows: counts.rows(), counts: Vec::new(), notes: counts.notes() };
    for batch in counts.batches(Binning::Values)? {
        report.counts.extend((0..batch.num_rows()).map(|row| {
            let at = |name| Some(Scalar::new(Value::at(&batch[name], row)?, batch[name].data_type()));
            Cell { feature: at("feature"), value: at("value"), class: at("class"), count: at("count") }
        }));
    }
    note_all("note", &report.notes);
    print_json(&report)
}
