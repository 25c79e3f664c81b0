//! Counts as one JSON document.

use std::io::Write;

use arrowwood::{Binning, Counts, Error, Scalar, Value};
use serde::Serialize;

use crate::terminal::{note_all, stdout};

#[derive(Serialize)]
struct Cell {
    feature: Option<Scalar>,
    value: Option<Scalar>,
    class: Option<Scalar>,
    count: Option<Scalar>,
}

/// Prints the long table, with an object for each row.
pub fn print(counts: &Counts) -> Result<(), Error> {
    counts.check()?;
    let (notes, mut out, mut separator) = (counts.notes(), stdout(), "");
    note_all("note", &notes);
    // The objects take far more memory than the counts, so each is written as it is made.
    write!(out, r#"{{"rows":{},"counts":["#, counts.rows()).map_err(Error::writing)?;
    counts.for_each_batch(Binning::Values, |batch| {
        let written = (0..batch.num_rows()).try_for_each(|row| {
            let at = |name| Some(Scalar::new(Value::at(&batch[name], row)?, batch[name].data_type()));
            let cell =
                Cell { feature: at("feature"), value: at("value"), class: at("class"), count: at("count") };
            out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
            Ok(serde_json::to_writer(&mut out, &cell)?)
        });
        written.map_err(Error::writing)
    })?;
    writeln!(out, r#"],"notes":{}}}"#, serde_json::json!(notes))
        .and_then(|()| out.flush())
        .map_err(Error::writing)
}
