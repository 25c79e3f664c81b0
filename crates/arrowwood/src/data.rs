//! Where a job's rows come from, and which of their columns it means.

use std::fmt::{self, Debug, Formatter};
use std::path::{Path, PathBuf};

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::{DataType, Field};
use arrowwood_table::{CsvOptions, Place, ReadOptions, Source, is_numeric, value_type};
use arrowwood_tree::{Model, Router};

use crate::Error;

/// A table that is yet to be read. Paths and record batches convert into one.
///
/// ```
/// use arrowwood::{CsvOptions, Data, DecimalMark};
///
/// let csv = CsvOptions { decimal: Some(DecimalMark::Comma), ..CsvOptions::default() };
/// let data = Data::files(["2023.csv", "2024/*.csv.gz"]).with_csv(csv).filter("origin = 'JFK'");
/// ```
#[derive(Debug)]
pub struct Data {
    origin: Origin,
    csv: CsvOptions,
    conditions: Vec<String>,
}

enum Origin {
    Paths(Vec<PathBuf>),
    Stream(Box<dyn RecordBatchReader + Send>),
}

impl Data {
    /// The rows of Parquet, Arrow IPC and CSV files, in the order given. A path is a file, a folder,
    /// a glob pattern, or `-` for standard input.
    pub fn files(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self::new(Origin::Paths(paths.into_iter().map(Into::into).collect()))
    }

    /// The batches of any reader, which are read once.
    pub fn stream(reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self::new(Origin::Stream(Box::new(reader)))
    }

    fn new(origin: Origin) -> Self {
        Self { origin, csv: CsvOptions::default(), conditions: Vec::new() }
    }

    /// Keeps only the rows for which an SQL condition is true, and any earlier one too.
    #[must_use]
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.conditions.push(condition.into());
        self
    }

    /// Says how its CSV files are written.
    #[must_use]
    pub fn with_csv(self, csv: CsvOptions) -> Self {
        Self { csv, ..self }
    }

    /// The paths as given, which are none for a stream.
    pub fn paths(&self) -> &[PathBuf] {
        match &self.origin {
            Origin::Paths(paths) => paths,
            Origin::Stream(_) => &[],
        }
    }

    /// Finds the schema. Columns that have no types of their own, as in CSV, take those given.
    pub(crate) fn open(self, types: Vec<(String, DataType)>) -> Result<Source, Error> {
        let is_plain = self.conditions.is_empty() && self.csv == CsvOptions::default();
        Ok(match self.origin {
            Origin::Paths(paths) if is_plain && paths.len() == 1 => {
                Source::open(&paths[0], &ReadOptions { types })?
            }
            Origin::Stream(reader) if is_plain => Source::from_reader(reader),
            _ => {
                let cause = "several paths, conditions and CSV options are not supported".to_owned();
                return Err(arrowwood_table::Error::Stream { cause }.into());
            }
        })
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Data {
    fn from(path: &P) -> Self {
        Self::files([path.as_ref()])
    }
}

impl From<PathBuf> for Data {
    fn from(path: PathBuf) -> Self {
        Self::files([path])
    }
}

impl From<RecordBatch> for Data {
    fn from(batch: RecordBatch) -> Self {
        let schema = batch.schema();
        Self::stream(RecordBatchIterator::new([Ok(batch)], schema))
    }
}

impl Debug for Origin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Paths(paths) => paths.fmt(f),
            Self::Stream(reader) => f.debug_tuple("Stream").field(&reader.schema()).finish(),
        }
    }
}

/// The columns that a list names. An entry is a column's name, or else several with commas between.
pub(crate) fn resolve_list<'s>(source: &'s Source, list: &[String]) -> Result<Vec<&'s Field>, Error> {
    let mut fields = Vec::new();
    for entry in list {
        match source.resolve(entry) {
            Ok(field) => fields.push(field),
            Err(_) => {
                for name in entry.split(',') {
                    fields.push(source.resolve(name)?);
                }
            }
        }
    }
    Ok(fields)
}

/// Requires a column to hold numbers, or nothing.
pub(crate) fn require_numbers(source: &Source, field: &Field) -> Result<(), Error> {
    let data_type = value_type(field.data_type());
    if is_numeric(data_type) || data_type.is_null() {
        return Ok(());
    }
    let place = Place { file: source.name().to_owned(), column: Some(field.name().clone()), row: None };
    Err(arrowwood_table::Error::NotNumeric { place, data_type: data_type.clone() }.into())
}

/// The names and training types of the columns that a model tests.
pub(crate) fn feature_types(model: &Model) -> Vec<(String, DataType)> {
    model.features().iter().map(|feature| (feature.name.clone(), feature.data_type.clone())).collect()
}

/// A column that a model needs, by the name that it had in training.
pub(crate) fn needed<'s>(source: &'s Source, name: &str) -> Result<&'s Field, Error> {
    source.resolve(name).map_err(|cause| Error::NeededColumn { cause: Box::new(cause) })
}

/// Finds a model's features in a source, and returns their router and their names there.
pub(crate) fn bind<'m>(model: &'m Model, source: &Source) -> Result<(Router<'m>, Vec<String>), Error> {
    let (mut names, mut types) = (Vec::new(), Vec::new());
    for feature in model.features() {
        let field = needed(source, &feature.name)?;
        names.push(field.name().clone());
        types.push(value_type(field.data_type()).clone());
    }
    let router = Router::new(model, &types).map_err(|cause| Error::mismatch(source, cause))?;
    Ok((router, names))
}
