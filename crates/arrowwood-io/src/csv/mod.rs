//! Delimited text, as people and programs save it.
//!
//! A column's type comes from all of its cells, in all of a table's files. So opening a file parses the
//! whole of it, into [`Cells`](cells::Cells) that commit to no type. They are kept if there is room, and
//! then reading only converts them. Otherwise, or if a guess was wrong, there is a second pass.

mod cell_text;
mod cells;
mod column_format;
mod date;
mod digits;
mod evidence;
mod fault;
mod formula;
mod infer;
mod layout;
mod lookalike;
mod number;
mod pass;
mod reader;
mod records;
mod text;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrowwood_table::{Error, Printable, abridged, is_numeric, limits, value_type};
use rayon::prelude::*;

use self::cells::{Cells, Forms};
use self::column_format::ColumnFormat;
use self::evidence::{Evidence, TIMESTAMP};
use self::fault::Fault;
pub use self::formula::is_formula;
use self::infer::{Conventions, word_among_numbers};
use self::layout::Layout;
pub use self::lookalike::number_among;
use self::pass::{Dialect, MIN_BLOCK_BYTES, Pass, Run, unreadable};
pub(crate) use self::text::Codec;
use self::text::{Text, count_lines};
use crate::decode::budget::Budget;
use crate::decode::names::Names;
use crate::options::Expected;
use crate::storage::object::Object;
use crate::{CsvOptions, ReadOptions};

/// What the CSV files of one table share while they are opened.
pub(crate) struct Inference<'a> {
    options: &'a ReadOptions,
    csv: Arc<CsvOptions>,
    pub(crate) budget: Budget,
    /// What each of the files that are parsed side by side may hold.
    pub(crate) each: Budget,
    /// The bytes that parsed cells may yet take.
    free_bytes: AtomicUsize,
}

#[derive(Clone)]
pub(crate) struct CsvFile {
    pub(crate) object: Arc<Object>,
    codec: Option<Codec>,
    layout: Arc<Layout>,
    dialect: Arc<Dialect>,
    rows: u64,
    empty_rows: u64,
    evidence: Vec<Evidence>,
    /// The parsed cells of every row, if they fit in the memory budget.
    runs: Option<Vec<Arc<Run>>>,
    /// How each column is read, once [`Inference::assign_types`] has said.
    formats: Vec<Arc<ColumnFormat>>,
}

impl<'a> Inference<'a> {
    pub(crate) fn new(options: &'a ReadOptions, files: usize) -> Self {
        let budget = Budget::of(options.memory);
        let (each, free_bytes) = (budget.split(files.min(budget.threads())), AtomicUsize::new(budget.kept()));
        Self { options, csv: Arc::new(options.csv.clone()), budget, each, free_bytes }
    }

    /// Parses a file, but leaves its types open.
    pub(crate) fn open(&self, object: Arc<Object>, codec: Option<Codec>) -> Result<CsvFile, Error> {
        let name = object.name();
        let mut text = Text::open(&object, codec, self.csv.encoding, self.each)
            .map_err(|cause| unreadable(name, cause))?;
        let mut head = Vec::new();
        text.read_block(MIN_BLOCK_BYTES, &mut head).map_err(|cause| unreadable(name, cause))?;
        if head.len() > limits::CSV_ROW_BYTES {
            return Err(Fault::LongRow.at(name, None));
        }
        let valid = simdutf8::compat::from_utf8(&head)
            .map_err(|error| Fault::NotUtf8.at(name, Some(count_lines(&head[..error.valid_up_to()]) + 1)))?;
        let layout = Layout::find(valid, &self.csv).map_err(|fault| fault.at(name, None))?;
        text.unread(&head[layout.offset..]);

        let dialect = Arc::new(Dialect {
            options: self.csv.clone(),
            delimiter: layout.delimiter,
            width: layout.names.len(),
            keeps_empty_rows: self.options.keeps_empty_rows,
        });
        let names = Names::new(&layout.column_names().collect::<Vec<_>>());
        let roles = self.expected(&names).into_iter().zip(self.categorical(&names));
        let forms = roles.map(|(expected, is_categorical)| self.forms(expected, is_categorical));
        let mut pass =
            Pass::new(name, text, layout.lines, dialect.clone(), forms.enumerate().collect(), self.each);
        let mut evidence = vec![Evidence::default(); dialect.width];
        let (mut rows, mut kept) = (0, Some(Vec::new()));
        while let Some(runs) = pass.next_runs()? {
            self.options.cancellation.check()?;
            evidence.par_iter_mut().enumerate().for_each(|(position, evidence)| {
                runs.iter().for_each(|run| evidence.merge(&Evidence::of(&run.cells[position], &self.csv)));
            });
            rows += runs.iter().map(|run| run.rows as u64).sum::<u64>();
            let bytes = runs.iter().flat_map(|run| &run.cells).map(Cells::bytes).sum();
            kept = kept.filter(|_| {
                self.free_bytes
                    .fetch_update(Relaxed, Relaxed, |free_bytes| free_bytes.checked_sub(bytes))
                    .is_ok()
            });
            if let Some(kept) = &mut kept {
                kept.extend(runs.into_iter().map(Arc::new));
            }
        }
        let empty_rows = pass.empty_rows;
        Ok(CsvFile {
            object,
            codec,
            layout: Arc::new(layout),
            dialect,
            rows,
            empty_rows,
            evidence,
            runs: kept,
            formats: Vec::new(),
        })
    }

    /// What the caller expects of each of some columns.
    pub(crate) fn expected(&self, names: &Names) -> Vec<Option<&'a Expected>> {
        let mut found = vec![None; names.len()];
        for expected in &self.options.expected {
            if let Ok(position) = names.find(&expected.name) {
                found[position] = Some(expected);
            }
        }
        found
    }

    /// Whether the caller has named each of some columns as categorical.
    fn categorical(&self, names: &Names) -> Vec<bool> {
        let group =
            |name: &str| names.find(name).map_or_else(|_| names.fields_of(name).collect(), |at| vec![at]);
        let mut named = vec![false; names.len()];
        for entry in &self.options.categorical {
            let mut positions = group(entry);
            if positions.is_empty() {
                positions = entry.split(',').flat_map(group).collect();
            }
            positions.into_iter().for_each(|position| named[position] = true);
        }
        named
    }

    /// The forms that a column's cells may take before its type is known.
    fn forms(&self, expected: Option<&Expected>, is_categorical: bool) -> Forms {
        let data_type = expected.map(|expected| value_type(&expected.data_type));
        Forms {
            numbers: data_type.is_none_or(is_numeric),
            integers_only: is_categorical,
            mark: self.csv.decimal,
            singles: data_type == Some(&DataType::Float32),
            timestamps: data_type.is_none_or(|data_type| *data_type == TIMESTAMP),
        }
        .unless_markers_parse(&self.csv)
    }

    /// Gives the columns of some files their types, and returns notes on some of those columns.
    ///
    /// Each file comes with the position in it of each of the table's columns, of which `typed` has any
    /// type that the table's other files give it.
    pub(crate) fn assign_types(
        &self,
        files: &mut [(&mut CsvFile, &[usize])],
        names: &Names,
        typed: &[DataType],
    ) -> Vec<(usize, String)> {
        let Some((first, _)) = files.first() else { return Vec::new() };
        let mut evidence = vec![Evidence::default(); names.len()];
        for (file, positions) in files.iter() {
            evidence
                .iter_mut()
                .zip(*positions)
                .for_each(|(sum, &position)| sum.merge(&file.evidence[position]));
        }
        let conventions = Conventions::new(evidence.iter(), first.layout.delimiter, &self.csv);
        let mut notes = Vec::new();
        let (mut formats, categorical) = (Vec::new(), self.categorical(names));
        for (column, expected) in self.expected(names).into_iter().enumerate() {
            let (name, evidence) = (names.get(column), &evidence[column]);
            let is_codes = categorical[column] && !evidence.is_plainly_spelled();
            let typed = (!typed[column].is_null()).then(|| typed[column].clone());
            let typed =
                typed.or(is_codes.then_some(DataType::Utf8)).map(|family| Expected::new(name, family));
            let expected = expected.or(typed.as_ref());
            let format = conventions.format(evidence, expected);
            if let (None, DataType::Utf8, Some(word)) =
                (expected, &format.data_type, word_among_numbers(evidence))
            {
                notes.push((
                    column,
                    format!(
                        "{name:?} is mostly numbers, but is read as levels for cells such as {:?}; \
                     if those stand for missing values, name them with --missing",
                        abridged(word)
                    ),
                ));
            }
            if column == 0 && first.layout.names[0].is_empty() && !self.csv.no_header {
                notes.push((
                    column,
                    format!("{name:?} has no name in the header; if it only numbers the rows, --exclude it"),
                ));
            }
            formats.push(Arc::new(format));
        }
        for (file, positions) in files {
            let mut own: Vec<_> = positions.iter().zip(&formats).collect();
            own.sort_by_key(|&(position, _)| position);
            file.formats = own.into_iter().map(|(_, format)| format.clone()).collect();
            file.evidence = Vec::new();
        }
        notes
    }
}

impl CsvFile {
    /// The columns, which are of the null type until [`Inference::assign_types`] has run.
    pub(crate) fn schema(&self) -> SchemaRef {
        let field = |(position, name): (usize, String)| {
            Field::new(
                name,
                self.formats.get(position).map_or(DataType::Null, |format| format.data_type.clone()),
                true,
            )
        };
        Arc::new(Schema::new(self.layout.column_names().enumerate().map(field).collect::<Vec<_>>()))
    }

    pub(crate) fn rows(&self) -> u64 {
        self.rows
    }

    /// What was guessed that the user would want to know.
    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let file = Printable(self.object.name());
        let title = self.layout.title.as_deref().map(abridged).map(|title| {
            format!("{file}: skipped a title above the header, {title:?}; --skip-rows 0 keeps it")
        });
        let empty = (self.empty_rows > 0)
            .then(|| format!("{file}: kept the rows that hold nothing, {} in all; --where \"COL IS NOT NULL\" leaves them out", self.empty_rows));
        let spare = self.layout.may_have_row_names.then(|| {
            format!(
                "{file}: ignored an empty cell at the end of each row; \
                 if the rows start with names that the header leaves out, start it with a delimiter"
            )
        });
        title.into_iter().chain(empty).chain(spare)
    }

    /// Makes a column text if some cell contradicts its guessed type or is ambiguous, and says whether it did.
    pub(crate) fn admit_text(&mut self, position: usize) -> bool {
        let format = &mut self.formats[position];
        let is_doubtful = format.is_doubtful;
        if is_doubtful {
            *format = Arc::new(ColumnFormat {
                data_type: DataType::Utf8,
                ambiguity: None,
                is_doubtful: false,
                ..ColumnFormat::clone(format)
            });
        }
        is_doubtful
    }
}
