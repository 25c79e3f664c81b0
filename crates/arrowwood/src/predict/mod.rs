//! Applying a model to a table.

mod columns;

use std::io::{self, Seek, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};
use arrowwood_export::words::count;
use arrowwood_io::{Expected, ReadOptions, Source};
use arrowwood_model::{Drift, DriftCounts, Model};
use arrowwood_table::{Block, Progress};

use columns::Columns;

use crate::binding::Binding;
use crate::columns::{expected_features, resolve_list};
use crate::data::streaming;
use crate::output::TableWriter;
use crate::store::beside;
use crate::{Data, Error, OutputFile, TableFormat};

/// More notes than this would bury the first.
const MAX_DRIFT_NOTES: usize = 10;

/// What to give besides the column `prediction`. With several targets there is a `prediction_<target>` for each.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    /// Add a column `proba_<class>`, or `proba_<target>_<class>`, for each class.
    pub proba: bool,
    /// Add a column `leaf`: the number of the node at which the row ends. A forest has none.
    pub leaf: bool,
    /// Columns to copy from the input. An entry is one name, or else several with commas between.
    pub keep: Vec<String>,
    /// Copy a CSV file's kept columns as the text that they are, rather than finding their types.
    pub keep_text: bool,
    /// Fail if there is any [`Drift`].
    pub strict: bool,
}

/// What prediction has to tell besides the rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PredictReport {
    /// The number of rows.
    pub rows: u64,
    /// The ways in which the table is unlike the training table.
    pub drifts: Vec<Drift>,
    /// The number of CSV cells that were given an apostrophe, lest a spreadsheet run them.
    pub defused_cells: usize,
    /// What was guessed about the files.
    pub reading_notes: Vec<String>,
}

/// A prediction for each row of a table, in its order. Nothing is read until they are asked for.
#[must_use = "nothing is predicted until the rows are asked for"]
pub struct Predictions<'a> {
    model: &'a Model,
    source: Source,
    binding: Binding<'a>,
    /// The model's features, then the columns to keep.
    inputs: Vec<String>,
    outputs: Columns<'a>,
    strict: bool,
    /// The bytes that the job may use, besides the model.
    limit: u64,
}

/// Finds a model's columns in a table, by name, ready to stream it in bounded memory.
pub fn predict<'a>(
    model: &'a Model,
    data: impl Into<Data>,
    options: &PredictOptions,
) -> Result<Predictions<'a>, Error> {
    let kept = options.keep.iter().flat_map(|entry| entry.split(',').chain([entry.as_str()]));
    let data = beside(model, data.into())?;
    let limit = data.memory_limit();
    let kept = kept
        .filter(|name| options.keep_text && !data.tests(name))
        .map(|name| Expected::new(name, DataType::Utf8));
    // Each row gets a prediction, even if it holds nothing.
    let reading = ReadOptions { keeps_empty_rows: true, ..streaming(kept.chain(expected_features(model))) };
    let source = data.open_with(reading)?;

    let (binding, mut inputs) = Binding::new(model, &source)?;
    let kept = resolve_list(&source, &options.keep)?;
    inputs.extend(kept.iter().map(|field| field.name().clone()));
    inputs.iter().try_for_each(|name| source.check(name))?;
    let outputs = Columns::new(model, &kept, options, limit)?;
    Ok(Predictions { model, source, binding, inputs, outputs, strict: options.strict, limit })
}

impl Predictions<'_> {
    /// The kept columns, `prediction`, and then any probabilities and `leaf`.
    pub fn schema(&self) -> SchemaRef {
        self.outputs.schema()
    }

    /// Passes the rows to `sink`, batch by batch. A strict failure comes after the last batch.
    pub fn for_each<E: From<Error> + Send>(
        self,
        progress: &Progress,
        mut sink: impl FnMut(RecordBatch) -> Result<(), E> + Send,
    ) -> Result<PredictReport, E> {
        let Self { model, source, binding, inputs, outputs, strict, limit } = self;
        let (file, reading_notes) = (source.name().to_owned(), source.notes());
        let mut drift_counts = DriftCounts::new(model);
        let route = |mut block: Block| {
            Ok((
                binding.route(&mut block).map_err(|error| Stop(error.into()))?,
                block.slices.split_off(model.features().len()),
            ))
        };
        let scanned =
            source.scan_within(&inputs, Binding::demand(model, limit), progress, route, |(routes, kept)| {
                outputs
                    .batches(&routes, &kept)
                    .try_for_each(|batch| {
                        progress.check().map_err(Error::from)?;
                        sink(batch?)
                    })
                    .map_err(Stop)?;
                drift_counts.merge(routes.drift_counts);
                Ok::<_, Stop<E>>(())
            });
        scanned.map_err(|Stop(error)| error)?;

        let drifts = drift_counts.drifts(model);
        if strict && !drifts.is_empty() {
            return Err(Error::Strict { file, drifts }.into());
        }
        Ok(PredictReport { rows: drift_counts.rows(), drifts, defused_cells: 0, reading_notes })
    }

    /// All the rows, in memory.
    pub fn collect(self, progress: &Progress) -> Result<(Vec<RecordBatch>, PredictReport), Error> {
        let mut batches = Vec::new();
        let report = self.for_each(progress, |batch| {
            batches.push(batch);
            Ok::<_, Error>(())
        })?;
        Ok((batches, report))
    }

    /// Writes the rows to a file, whole or not at all.
    pub fn save(
        self,
        file: &OutputFile,
        format: TableFormat,
        progress: &Progress,
    ) -> Result<PredictReport, Error> {
        file.write_with(|out| self.write_table(out, format, progress, &|cause| file.failed(cause)))
    }

    /// Writes the rows as they come; or, if strict, once they are all known to pass.
    pub fn write(
        self,
        out: &mut (dyn Write + Send),
        format: TableFormat,
        progress: &Progress,
    ) -> Result<PredictReport, Error> {
        if !self.strict {
            return self.write_table(out, format, progress, &Error::writing);
        }
        let spill_failed = |cause| Error::Write { path: Some(std::env::temp_dir()), cause };
        let mut spill = tempfile::tempfile().map_err(spill_failed)?;
        let report = self.write_table(&mut spill, format, progress, &spill_failed)?;
        spill.rewind().map_err(spill_failed)?;
        io::copy(&mut spill, out).and_then(|_| out.flush()).map_err(Error::writing)?;
        Ok(report)
    }

    fn write_table(
        self,
        out: &mut (dyn Write + Send),
        format: TableFormat,
        progress: &Progress,
        failed: &(dyn Fn(io::Error) -> Error + Sync),
    ) -> Result<PredictReport, Error> {
        let mut writer = TableWriter::new(out, &self.schema(), format, self.limit).map_err(failed)?;
        let report = self.for_each(progress, |batch| writer.write(&batch).map_err(failed))?;
        Ok(PredictReport { defused_cells: writer.finish().map_err(failed)?, ..report })
    }
}

/// The caller's error type, which a scan needs to be able to make from its own.
struct Stop<E>(E);

impl<E: From<Error>> From<arrowwood_table::Error> for Stop<E> {
    fn from(error: arrowwood_table::Error) -> Self {
        Self(Error::from(error).into())
    }
}

impl PredictReport {
    /// What the user should be told.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = [self.reading_notes.clone(), drift_notes(&self.drifts)].concat();
        notes.extend(defused_note(self.defused_cells));
        notes
    }
}

pub(crate) fn defused_note(defused: usize) -> Option<String> {
    let cells = count(defused as f64, "cell", "cells");
    (defused > 0).then(|| format!("put an apostrophe before {cells} that a spreadsheet would run as a formula; --raw-csv turns that off"))
}

pub(crate) fn drift_notes(drifts: &[Drift]) -> Vec<String> {
    arrowwood_table::first_few(drifts.iter().map(Drift::to_string), MAX_DRIFT_NOTES)
}
