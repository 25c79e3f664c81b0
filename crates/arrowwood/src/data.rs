//! Where a job's rows come from.

use std::collections::HashSet;
use std::fmt::{self, Debug, Formatter};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use arrow::array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrowwood_io::{
    Condition, CsvOptions, Expected, ReadOptions, STANDARD_INPUT, Source, files_of, is_url, local_path,
    same_name, shown_path,
};
use arrowwood_table::{Cancellation, Progress};
use same_file::Handle;

use crate::{Error, memory};

/// A job that streams gains nothing from more memory than this for each thread.
const STREAMING_BYTES_PER_THREAD: usize = 96 << 20;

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
    memory_limit: Option<u64>,
    cancellation: Cancellation,
}

enum Origin {
    Paths(Vec<PathBuf>),
    Stream(Box<dyn RecordBatchReader + Send>),
}

impl Data {
    /// The rows of Parquet, Arrow IPC and CSV files, in the order given. A path is a file, a folder,
    /// a glob pattern, the URL of any of those, or `-` for standard input.
    pub fn files(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self::new(Origin::Paths(
            paths.into_iter().map(|path| local_path(&path.into()).into_owned()).collect(),
        ))
    }

    /// The batches of any reader, which are read once.
    pub fn stream(reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self::new(Origin::Stream(Box::new(reader)))
    }

    fn new(origin: Origin) -> Self {
        Self {
            origin,
            csv: CsvOptions::default(),
            conditions: Vec::new(),
            memory_limit: None,
            cancellation: Cancellation::default(),
        }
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

    /// Keeps a job on this table within about so many bytes. The default is half of what the machine has,
    /// or of what the process's control group may use. The limit never changes a result.
    #[must_use]
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Lets [`Progress::cancel`] stop the table's opening too, which for CSV takes a whole pass. Every job that is
    /// given a `Progress` with its table does this itself.
    #[must_use]
    pub fn cancelled_by(self, progress: &Progress) -> Self {
        Self { cancellation: progress.cancellation(), ..self }
    }

    pub(crate) fn memory_limit(&self) -> u64 {
        self.memory_limit.unwrap_or_else(memory::default_limit)
    }

    /// The paths as given, which are none for a stream.
    pub fn paths(&self) -> &[PathBuf] {
        match &self.origin {
            Origin::Paths(paths) => paths,
            Origin::Stream(_) => &[],
        }
    }

    /// Whether two tables read the same URL, or the same file by whatever path, link, folder or pattern.
    /// Files that can't be listed are left for reading to report. Different conditions are taken to part the rows.
    pub fn shares_a_file_with(&self, other: &Self) -> bool {
        if !self.conditions.is_empty() && !other.conditions.is_empty() && self.conditions != other.conditions
        {
            return false;
        }
        let hasher = RandomState::new();
        let own: HashSet<_> = self.file_hashes(&hasher).collect();
        other.file_hashes(&hasher).any(|file| own.contains(&file))
    }

    /// A hash of each file's identity. A handle for each would keep too many files open.
    fn file_hashes(&self, hasher: &RandomState) -> impl Iterator<Item = u64> {
        let handle = |file: PathBuf| match file.as_os_str() == STANDARD_INPUT {
            true => Handle::stdin().ok(),
            // Opening a pipe would block.
            false => file.is_file().then(|| Handle::from_path(file).ok()).flatten(),
        };
        let (urls, local): (Vec<_>, Vec<_>) = self.paths().iter().partition(|path| is_url(path));
        let files = local.into_iter().flat_map(|path| files_of(path).unwrap_or_default()).filter_map(handle);
        urls.into_iter().map(|url| hasher.hash_one(url)).chain(files.map(|file| hasher.hash_one(file)))
    }

    /// The same table, if it can be opened a second time, which a stream or a pipe can't.
    pub(crate) fn try_clone(&self) -> Option<Self> {
        let is_lasting = |path: &PathBuf| {
            path.as_os_str() != STANDARD_INPUT && (path.is_file() || path.is_dir() || !path.exists())
        };
        let Origin::Paths(paths) = &self.origin else { return None };
        let (csv, conditions) = (self.csv.clone(), self.conditions.clone());
        paths.iter().all(is_lasting).then(|| Self {
            origin: Origin::Paths(paths.clone()),
            csv,
            conditions,
            cancellation: self.cancellation.clone(),
            ..*self
        })
    }

    /// The conditions that its rows must meet.
    pub(crate) fn conditions(&self) -> &[String] {
        &self.conditions
    }

    /// The columns that its conditions test, as they spell them.
    pub(crate) fn tested_columns(&self) -> Vec<String> {
        let conditions = self.conditions.iter().filter_map(|text| Condition::parse(text).ok());
        conditions.flat_map(|condition| condition.columns().to_vec()).collect()
    }

    /// Whether one of its conditions tests a column.
    pub(crate) fn tests(&self, column: &str) -> bool {
        self.tested_columns().iter().any(|name| same_name(name, column))
    }

    /// Opens it for a job whose target is a column, or else a condition on the columns.
    pub(crate) fn open_for(self, target: &str, options: ReadOptions) -> Result<Source, Error> {
        let mut source = self.open_with(options)?;
        derive_if_meant(&mut source, target)?;
        Ok(source)
    }

    /// Opens it for a model whose target is needed, deriving that as it was derived in training.
    pub(crate) fn open_labelled(
        self,
        target: &str,
        is_derived: bool,
        options: ReadOptions,
    ) -> Result<Source, Error> {
        let mut source = self.open_with(options)?;
        if is_derived {
            let derived = Condition::parse(target).and_then(|condition| source.derive(condition));
            derived.map_err(|cause| Error::NeededColumn { cause: Box::new(cause) })?;
        }
        Ok(source)
    }

    /// Its own CSV options replace those given, and its memory limit caps theirs.
    pub(crate) fn open_with(self, options: ReadOptions) -> Result<Source, Error> {
        let conditions =
            self.conditions.iter().map(|text| Condition::parse(text)).collect::<Result<Vec<_>, _>>()?;
        let memory = self.memory_limit().min(options.memory as u64) as usize;
        let mut source = match self.origin {
            Origin::Paths(paths) => Source::open(
                &paths,
                &ReadOptions { csv: self.csv, memory, cancellation: self.cancellation, ..options },
            ),
            Origin::Stream(reader) => Source::from_reader(reader).map(|source| source.with_memory(memory)),
        }?;
        conditions.into_iter().try_for_each(|condition| source.filter(condition))?;
        Ok(source)
    }
}

/// Adds a target to a source if it is a condition on the columns, and not one of them.
pub(crate) fn derive_if_meant(source: &mut Source, target: &str) -> Result<(), Error> {
    let is_absent = matches!(source.resolve(target), Err(arrowwood_table::Error::UnknownColumn { .. }));
    if is_absent && Condition::is_meant(target) {
        source.derive(Condition::parse(target)?)?;
    }
    Ok(())
}

/// The options of a job that streams a table, and expects some of its columns to have certain types.
pub(crate) fn streaming(expected: impl IntoIterator<Item = Expected>) -> ReadOptions {
    ReadOptions {
        expected: expected.into_iter().collect(),
        memory: STREAMING_BYTES_PER_THREAD.saturating_mul(rayon::current_num_threads()),
        ..ReadOptions::default()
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
            Self::Paths(paths) => f.debug_list().entries(paths.iter().map(|path| shown_path(path))).finish(),
            Self::Stream(reader) => f.debug_tuple("Stream").field(&reader.schema()).finish(),
        }
    }
}
