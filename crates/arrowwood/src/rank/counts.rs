//! Class-by-value tables that can be added to, merged and saved.

use std::io::{self, Write};

use arrow::array::{RecordBatch, RecordBatchIterator};
use arrow::datatypes::SchemaRef;
use arrowwood_io::{Expected, ReadOptions, Source};
use arrowwood_rank::{Binning, ColumnSpec, Counter, Ranking, Scoring, TargetSpec, binned};
use arrowwood_table::{Block, Column, Kind, Progress, value_type};
use arrowwood_train::Labels;

use super::budget::{MemoryBudget, cell_bytes, work_bytes};
use super::local::count;
use super::roles::{Roles, read_features, specs};
use crate::columns::require_numbers;
use crate::data::streaming;
use crate::evaluate::unlabelled_note;
use crate::output::TableWriter;
use crate::predict::defused_note;
use crate::train::again;
use crate::{Data, Error, OutputFile, TableFormat, Task};

/// What messages call counts, which may come from many files.
const NAME: &str = "the counts";
/// The memory limit of writing, of which four columns use so little that it suits any job.
const WRITING_BYTES: u64 = 32 << 20;

/// The weight of each value of each feature with each class of a target.
///
/// Memory grows with the distinct values and not with the rows, so a stream of any length can be scored.
///
/// ```
/// use std::sync::Arc;
/// use arrowwood::arrow::array::{ArrayRef, RecordBatch, StringArray};
/// use arrowwood::{Counts, Measure, Progress, Roles, Scoring};
///
/// let text = |rows: [&str; 2]| Arc::new(StringArray::from(rows.to_vec())) as ArrayRef;
/// let batch = RecordBatch::try_from_iter([("sky", text(["sun", "rain"])), ("play", text(["yes", "no"]))])?;
///
/// let mut counts = Counts::new(batch.schema(), &Roles::new("play"))?;
/// counts.update(batch, &Progress::default())?;
/// counts.merge(&Counts::from_json(&counts.to_json())?)?;
///
/// let ranking = counts.rank(&Scoring::default())?;
/// assert_eq!((ranking.rows, ranking.features[0].measure(Measure::Gain)), (4, Some(1.0)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Counts {
    counter: Counter,
    name: String,
    notes: Vec<String>,
}

/// Counts a table in one pass. Each of the target's values is a class, whatever its type.
pub fn counts(data: impl Into<Data>, columns: &Roles, progress: &Progress) -> Result<Counts, Error> {
    counts_in_bins(data, columns, Binning::Values, progress)
}

/// Counts a table with its ordered features in bins, whose names, such as `[1.5, 4]`, become their values.
///
/// Bins are found with a few columns at a time in memory, which for columns of many values takes far less time
/// and memory than counting every value. Other rows can't be added to these counts.
pub fn counts_in_bins(
    data: impl Into<Data>,
    columns: &Roles,
    bins: Binning,
    progress: &Progress,
) -> Result<Counts, Error> {
    let data = data.into().cancelled_by(progress);
    let limit = data.memory_limit();
    let reading = ReadOptions { categorical: columns.categorical.clone(), ..streaming([]) };
    let mut source = data.open_for(&columns.target, reading)?;
    let mut counts = Counts::empty(&mut source, columns)?;
    counts.name = source.name().to_owned();
    let target_spec = counts.counter.target_spec();
    let features: Vec<_> = counts.counter.columns().skip(1).cloned().collect();
    if bins == Binning::Values || features.iter().all(|column| column.kind == Kind::Categorical) {
        return counts.scan(source, limit, progress).map(|()| counts);
    }

    let source = source.with_memory(limit as usize).cache(&counts.counter.names(), progress)?;
    let (budget, rows) =
        (MemoryBudget { file: counts.name.clone(), limit }, source.most_rows().unwrap_or(u64::MAX));
    let runs = budget.runs(rows, &target_spec, &features, bins).ok_or_else(|| {
        let widest = features.iter().map(cell_bytes).max().unwrap_or(0) + work_bytes(&target_spec, 1, bins);
        let what = "--bins needs a whole column in memory, which".to_owned();
        budget.refusal(what, rows.saturating_mul(widest), "count fewer rows with --where")
    })?;
    counts.counter = Counter::new(target_spec.clone(), Vec::new());
    for run in runs {
        let (features, Labels::Classes(target), weights) =
            read_features(again(&source), &target_spec, run, progress)?
        else {
            unreachable!("classes were asked for")
        };
        let features = binned(features, &target, weights.as_ref(), target_spec.is_frequency, bins)
            .map_err(|cause| counts.failed(cause))?;
        let mut counter = Counter::new(target_spec.clone(), features.iter().map(ColumnSpec::of).collect());
        let weights = weights.map(|weights| Column::from_numbers(&weights.name, weights.values));
        let columns: Vec<_> = [target].into_iter().chain(features).chain(weights).collect();
        for block in Block::cut(&columns, usize::MAX) {
            counter.update(&block).map_err(|cause| counts.failed(cause))?;
        }
        counts.counter.widen(counter);
    }
    Ok(counts)
}

impl Counts {
    /// Empty counts, for tables of this schema.
    pub fn new(schema: SchemaRef, columns: &Roles) -> Result<Self, Error> {
        let no_rows = Data::stream(RecordBatchIterator::new([], schema));
        Self::empty(&mut no_rows.open_for(&columns.target, streaming([]))?, columns)
    }

    fn empty(source: &mut Source, columns: &Roles) -> Result<Self, Error> {
        let plan = columns.plan(source, Some(Task::Classification))?;
        let (target, features) = specs(source, &plan)?;
        let target_spec = TargetSpec {
            target,
            is_numeric: false,
            weight: plan.weight,
            is_frequency: plan.is_frequency,
            caps: None,
        };
        let counter = Counter::new(target_spec, features);
        Ok(Self { counter, name: NAME.to_owned(), notes: plan.notes })
    }

    /// Adds a batch, or any other table. Columns are found by name, and must keep their types.
    ///
    /// If a row is bad, some of those before it may have been counted.
    pub fn update(&mut self, data: impl Into<Data>, progress: &Progress) -> Result<(), Error> {
        let expected =
            self.counter.columns().map(|column| Expected::new(&column.name, column.data_type.clone()));
        let target = self.counter.columns().next().map_or("", |target| &target.name);
        let data = data.into().cancelled_by(progress);
        let limit = data.memory_limit();
        let mut source = data.open_for(target, streaming(expected))?;
        for column in self.counter.columns() {
            if column.kind == Kind::Categorical {
                source.admit_text(&column.name)?;
            }
            let found = value_type(source.resolve(&column.name)?.data_type());
            if *found != column.data_type && !found.is_null() {
                let difference = format!("{:?} of {found} in place of {}", column.name, column.data_type);
                return Err(Error::ranking(
                    source.name(),
                    arrowwood_rank::Error::OtherColumns { difference },
                ));
            }
        }
        if let Some(weight) = self.counter.weight() {
            require_numbers(&source, source.resolve(weight)?)?;
        }
        self.scan(source, limit, progress)
    }

    fn scan(&mut self, source: Source, limit: u64, progress: &Progress) -> Result<(), Error> {
        let budget = MemoryBudget { file: source.name().to_owned(), limit };
        let counted = count(&mut self.counter, source, budget.for_counts(), progress);
        counted.map_err(|cause| {
            budget.failure(cause, "count fewer columns with --features, or ordered ones in --bins")
        })
    }

    /// Adds the counts of other rows of the same columns.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        self.counter.merge(&other.counter).map_err(|cause| other.failed(cause))
    }

    /// The counts as JSON, for [`Self::from_json`].
    pub fn to_json(&self) -> Vec<u8> {
        self.counter.to_json()
    }

    /// Counts as [`Self::to_json`] wrote them.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let counter = Counter::from_json(json).map_err(|cause| Error::ranking("the input", cause))?;
        Ok(Self { counter, name: NAME.to_owned(), notes: Vec::new() })
    }

    /// The number of rows counted, with the copies that any frequencies stand for.
    pub fn rows(&self) -> u64 {
        self.counter.rows().0
    }

    /// What the user should be told.
    pub fn notes(&self) -> Vec<String> {
        let target = self.counter.columns().next();
        let unlabelled = target.and_then(|target| unlabelled_note(self.counter.rows().1, &target.name));
        self.notes.iter().cloned().chain(unlabelled).collect()
    }

    /// Scores the rows so far, as [`rank`](crate::rank) would. Selections and pairs need the rows themselves.
    pub fn rank(&self, scoring: &Scoring) -> Result<Ranking, Error> {
        let mut ranking = self.counter.score(scoring).map_err(|cause| self.failed(cause))?;
        ranking.notes = self.notes();
        Ok(ranking.arranged(scoring))
    }

    /// The columns of the long table: `feature`, `value`, `class` and `count`.
    pub fn schema(&self) -> SchemaRef {
        self.counter.schema()
    }

    /// The long table, as one batch or more for each feature. A value is text, and null for missing rows.
    pub fn batches(&self, bins: Binning) -> Result<Vec<RecordBatch>, Error> {
        self.counter.batches(bins).map_err(|cause| self.failed(cause))
    }

    /// Passes the same batches to `sink`, without holding them all.
    pub fn for_each_batch(
        &self,
        bins: Binning,
        sink: impl FnMut(RecordBatch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.counter.for_each_batch(bins, |cause| self.failed(cause), sink)
    }

    /// Writes the long table, and returns what the user should be told.
    pub fn write(
        &self,
        bins: Binning,
        out: &mut (dyn Write + Send),
        format: TableFormat,
    ) -> Result<Vec<String>, Error> {
        self.write_table(bins, out, format, &Error::writing)
    }

    /// [`Self::write`] to a file, whole or not at all.
    pub fn save(&self, bins: Binning, file: &OutputFile, format: TableFormat) -> Result<Vec<String>, Error> {
        file.write_with(|out| self.write_table(bins, out, format, &|cause| file.failed(cause)))
    }

    fn write_table(
        &self,
        bins: Binning,
        out: &mut (dyn Write + Send),
        format: TableFormat,
        failed: &dyn Fn(io::Error) -> Error,
    ) -> Result<Vec<String>, Error> {
        // Counts that are refused leave no header behind.
        self.check()?;
        let mut writer = TableWriter::new(out, &self.schema(), format, WRITING_BYTES).map_err(failed)?;
        self.for_each_batch(bins, |batch| writer.write(&batch).map_err(failed))?;
        Ok(self.notes().into_iter().chain(defused_note(writer.finish().map_err(failed)?)).collect())
    }

    /// Fails if there is no long table, as when no row has a target.
    pub fn check(&self) -> Result<(), Error> {
        self.counter.check_rows().map_err(|cause| self.failed(cause))
    }

    fn failed(&self, cause: arrowwood_rank::Error) -> Error {
        Error::ranking(&self.name, cause)
    }
}
