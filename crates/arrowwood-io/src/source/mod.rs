//! Many files as one table.
//!
//! Paths give files ([`listing`]), each of which is opened as a [`fragment`] by the reader of its format. The
//! fragments' columns make one [`union`], whose [`rows`] are filtered and then streamed ([`scan`]) or loaded
//! ([`read`]).

mod fragment;
mod listing;
mod open;
mod passes;
mod read;
mod rows;
mod scan;
mod union;

use std::path::Path;
use std::sync::Arc;

use arrow::array::{RecordBatchReader, new_empty_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrowwood_table::{ColumnSlice, Error, Kind, Place, Progress, limits, value_type};
use hashbrown::HashMap;
use rayon::prelude::*;

use self::fragment::{Format, Fragment};
use self::listing::entries_of;
pub use self::read::{Request, Table};
pub(crate) use self::scan::BLOCK_ROWS;
use self::union::{Union, common_field, union_of};
use crate::ReadOptions;
use crate::csv::Inference;
use crate::decode::budget::Budget;
use crate::decode::names::Names;
use crate::decode::{BlockReader, SLICE_ROWS, Selected};
use crate::filter::Condition;
use crate::storage::address::shown_path;
use crate::storage::object::STANDARD_INPUT;

/// The name of the phase in which a source reports its [`Progress`].
const PHASE: &str = "reading";
/// Up to this many files stay open. More are opened whenever they are read.
const MAX_PINNED_FILES: usize = 32;
/// How often a file that doesn't stay open is opened, to read all of a table's columns.
const OPENINGS: usize = 8;
/// More notes on files than this would only repeat the first.
const MAX_FILE_NOTES: usize = 3;

/// Parquet, Arrow IPC and CSV files, or a stream of record batches, as one table.
///
/// Reading uses it up. For several passes, [cache](Self::cache) it and then [clone](Self::try_clone) it.
pub struct Source {
    name: String,
    /// The stored columns, and then the derived ones.
    schema: SchemaRef,
    names: Arc<Names>,
    fragments: Vec<Fragment>,
    filters: Vec<BoundCondition>,
    derived: Vec<BoundCondition>,
    /// The stored columns that the schema gives another type, by position.
    converted: HashMap<usize, Selected>,
    /// Notes on the columns at some positions.
    column_notes: Vec<(usize, String)>,
    budget: Budget,
}

/// A condition, and the position of each column that it names.
#[derive(Clone)]
struct BoundCondition {
    condition: Arc<Condition>,
    positions: Vec<usize>,
}

impl Source {
    /// Opens files, folders and glob patterns, their URLs, or [standard input](STANDARD_INPUT), and finds
    /// their schema.
    pub fn open(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self, Error> {
        let entries = entries_of(paths)?;
        let inference = Inference::new(options, entries.len());
        let fragments = Fragment::open_all(entries, &inference)?;
        let first = &fragments.first().ok_or_else(|| Error::NoFiles { path: "the input".to_owned() })?.name;
        let name = match paths {
            [only] if only.as_ref().as_os_str() != STANDARD_INPUT => shown_path(only.as_ref()),
            [_] => first.clone(),
            _ => format!("the table of {first} and {} more", fragments.len() - 1),
        };
        Self::new(name, fragments, &inference)
    }

    /// A source of the reader's batches. Their ordered columns are kept rather than copied.
    pub fn from_reader(reader: Box<dyn RecordBatchReader + Send>) -> Result<Self, Error> {
        let name = "the input";
        Self::new(
            name.to_owned(),
            vec![Fragment::from_reader(name, reader)?],
            &Inference::new(&ReadOptions::default(), 1),
        )
    }

    /// Changes the [memory](ReadOptions::memory) within which it is cached and scanned.
    #[must_use]
    pub fn with_memory(self, bytes: usize) -> Self {
        Self { budget: Budget::of(bytes), ..self }
    }

    fn new(name: String, mut fragments: Vec<Fragment>, inference: &Inference) -> Result<Self, Error> {
        let Union { fields, notes: column_notes } = union_of(&mut fragments, inference)?;
        if fields.len() > limits::COLUMNS {
            return Err(Error::too_many_columns(&name));
        }
        let schema = Arc::new(Schema::new(fields));
        Ok(Self {
            name,
            names: Arc::new(Names::of(&schema)),
            schema,
            fragments,
            filters: Vec::new(),
            derived: Vec::new(),
            converted: HashMap::new(),
            column_notes,
            budget: inference.budget,
        })
    }

    /// What messages call the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every column, supported or not. A struct's fields are columns, with dotted names.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The number of rows, if it is known before reading.
    pub(crate) fn rows_hint(&self) -> Option<u64> {
        self.most_rows().filter(|_| self.filters.is_empty())
    }

    /// What the user should be told of how the files were understood.
    pub fn notes(&self) -> Vec<String> {
        arrowwood_table::first_few(self.fragments.iter().flat_map(Fragment::notes), MAX_FILE_NOTES)
    }

    /// Any doubt about the type that a column was given.
    pub fn note_on(&self, name: &str) -> Option<&str> {
        let position = self.names.find(name).ok()?;
        let index = self.column_notes.binary_search_by_key(&position, |&(position, _)| position).ok()?;
        Some(&self.column_notes[index].1)
    }

    /// The one column of this name; or if there is none, the one whose name is [the same](crate::same_name) but for
    /// case.
    pub fn resolve(&self, name: &str) -> Result<&Field, Error> {
        Ok(self.schema.field(self.position(name)?))
    }

    /// The column of this name, or else all the fields of the struct of this name.
    pub fn resolve_group(&self, name: &str) -> Result<Vec<&Field>, Error> {
        self.resolve(name).map(|field| vec![field]).or_else(|error| {
            let fields: Vec<_> =
                self.names.fields_of(name).map(|position| self.schema.field(position)).collect();
            if fields.is_empty() { Err(error) } else { Ok(fields) }
        })
    }

    fn position(&self, name: &str) -> Result<usize, Error> {
        self.names.find(name).map_err(|miss| self.names.error(miss, &self.name, name))
    }

    /// Keeps only the rows for which a condition is true. Rows are numbered among those from then on.
    pub fn filter(&mut self, condition: Condition) -> Result<(), Error> {
        let bound = self.bind(condition)?;
        if self.filters.is_empty() {
            self.name += " (as filtered)";
        }
        self.filters.push(bound);
        Ok(())
    }

    /// Adds a boolean column that a condition gives, named by its text. It hides any other of that name.
    pub fn derive(&mut self, condition: Condition) -> Result<(), Error> {
        let field = Arc::new(Field::new(condition.text(), DataType::Boolean, true));
        self.derived.push(self.bind(condition)?);
        Arc::make_mut(&mut self.names).push(field.name());
        self.schema = Arc::new(Schema::new([self.schema.fields(), &[field][..]].concat()));
        Ok(())
    }

    /// The columns that a column is derived from, which are none if it is stored.
    pub fn origins(&self, name: &str) -> Vec<&Field> {
        let bound = self.names.find(name).ok().and_then(|position| self.derivation(position));
        bound.iter().flat_map(|bound| &bound.positions).map(|&position| self.schema.field(position)).collect()
    }

    /// The names of the structs around a column, and then its own; or none if it is in no struct.
    pub fn struct_path(&self, name: &str) -> Vec<String> {
        let names = self.names.find(name).ok().and_then(|position| self.fragments[0].names_to(position));
        names.filter(|names| names.len() > 1).unwrap_or_default()
    }

    /// Reads a stored column as the type of a [`conversion`](arrowwood_table::conversion). Add any conditions
    /// first: they see it as it is stored.
    pub fn convert(&mut self, name: &str, data_type: DataType) -> Result<(), Error> {
        let stored = self.as_stored(self.select(name)?);
        let mut fields = self.schema.fields().to_vec();
        fields[stored.position] = Arc::new(Field::new(stored.field.name(), data_type, true));
        self.schema = Arc::new(Schema::new(fields));
        self.converted.insert(stored.position, stored);
        Ok(())
    }

    /// A column as it is before any conversion.
    fn as_stored(&self, column: Selected) -> Selected {
        self.converted.get(&column.position).cloned().unwrap_or(column)
    }

    fn derivation(&self, position: usize) -> Option<&BoundCondition> {
        self.derived.get((position + self.derived.len()).checked_sub(self.names.len())?)
    }

    fn is_stored(&self, columns: &[Selected]) -> bool {
        self.filters.is_empty()
            && self.converted.is_empty()
            && columns.iter().all(|column| self.derivation(column.position).is_none())
    }

    /// Finds a condition's columns, and tries it on no rows so that its mistakes show at once.
    fn bind(&self, condition: Condition) -> Result<BoundCondition, Error> {
        let select = |name: &String| match self.select(name) {
            Ok(column) if self.derivation(column.position).is_some() => {
                Err(condition.refuse("it tests a derived column"))
            }
            Err(absent @ Error::UnknownColumn { nearest: None, .. }) => {
                Err(condition.refuse(format!("{absent}, and put text in single quotes")))
            }
            other => other,
        };
        let columns = condition.columns().iter().map(select).collect::<Result<Vec<_>, _>>()?;
        condition.check_order(|column| columns[column].kind == Kind::Ordinal)?;
        let empty =
            |column: &Selected| ColumnSlice::Plain(new_empty_array(value_type(column.field.data_type())));
        condition.evaluate(&columns.iter().map(empty).collect::<Vec<_>>().iter().collect::<Vec<_>>(), 0)?;
        Ok(BoundCondition {
            condition: Arc::new(condition),
            positions: columns.iter().map(|column| column.position).collect(),
        })
    }

    /// Refuses a column that can't be read, as reading would, but before any output has been started.
    pub fn check(&self, name: &str) -> Result<(), Error> {
        self.select(name).map(drop)
    }

    pub(crate) fn select(&self, name: &str) -> Result<Selected, Error> {
        self.select_at(self.position(name)?)
    }

    fn select_at(&self, position: usize) -> Result<Selected, Error> {
        let field = self.schema.fields()[position].clone();
        let kind = Kind::of(&field).ok_or_else(|| Error::UnsupportedType {
            place: Place::column(&self.name, field.name()),
            data_type: field.data_type().clone(),
        })?;
        let selected = Selected { position, field, kind };
        self.fragments.iter().try_for_each(|fragment| fragment.check(&selected)).map(|()| selected)
    }

    /// Reads a CSV column as text if it would otherwise be an error, as numbers with a few words are.
    pub fn admit_text(&mut self, name: &str) -> Result<(), Error> {
        let column = self.position(name)?;
        let mut is_changed = false;
        for fragment in &mut self.fragments {
            if let (Format::Csv(file), Some(&position)) =
                (&mut fragment.format, fragment.positions.get(column))
                && file.admit_text(position)
            {
                (fragment.schema, is_changed) = (file.schema(), true);
            }
        }
        if is_changed {
            let mut fields = self.schema.fields().to_vec();
            fields[column] = common_field(&self.fragments.iter().collect::<Vec<_>>(), column)?;
            self.schema = Arc::new(Schema::new(fields));
        }
        Ok(())
    }

    /// Passes all the slices of each column to `finish`, and returns the row count and the results.
    pub(crate) fn collect<T: Send>(
        self,
        columns: &[Selected],
        progress: &Progress,
        finish: &(impl Fn(usize, Vec<ColumnSlice>) -> Result<T, Error> + Sync),
    ) -> Result<(usize, Vec<T>), Error> {
        let name = self.name.clone();
        let check = |rows: u64| match u32::try_from(rows) {
            Ok(rows) => Ok(rows as usize),
            Err(_) => Err(Error::TooManyRows { file: name.clone() }),
        };
        let mut rows = check(self.rows_hint().unwrap_or(0))?;

        let columnar: Option<Vec<_>> = self
            .fragments
            .iter()
            .filter(|fragment| !fragment.is_skipped)
            .map(Fragment::as_columnar)
            .collect();
        let results: Vec<_> = if let Some(fragments) = columnar.filter(|_| self.is_stored(columns)) {
            self.fragments.iter().try_for_each(Fragment::verify)?;
            // A few columns at a time, so that the slices of only a few are ever in memory.
            let together =
                if fragments.len() > MAX_PINNED_FILES { columns.len().div_ceil(OPENINGS).max(1) } else { 1 };
            progress.begin(PHASE, columns.len() as u64);
            let read = |(turn, columns): (usize, &[Selected])| {
                let mut slices = vec![Vec::with_capacity(fragments.len()); columns.len()];
                for fragment in fragments
                    .par_iter()
                    .map(|fragment| progress.check().and_then(|()| fragment.read(columns)))
                    .collect::<Vec<_>>()
                {
                    slices.iter_mut().zip(fragment?).for_each(|(slices, more)| slices.extend(more));
                }
                let finish = |(index, slices)| {
                    progress.check()?;
                    finish(turn * together + index, slices).inspect(|_| progress.advance(1))
                };
                Ok(slices.into_par_iter().enumerate().map(finish).collect::<Vec<_>>())
            };
            let turns: Vec<Result<_, Error>> =
                columns.par_chunks(together).enumerate().with_max_len(1).map(read).collect();
            turns.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect()
        } else {
            let mut block_reader = self.into_rows(columns, SLICE_ROWS, progress)?;
            let mut slices = vec![Vec::new(); columns.len()];
            rows = 0;
            while let Some(block_group) = block_reader.next_block_group()? {
                for block in block_group {
                    rows = check(block.first_row + block.rows as u64)?;
                    slices.iter_mut().zip(block.slices).for_each(|(slices, slice)| slices.push(slice));
                }
            }
            slices.into_par_iter().enumerate().map(|(index, slices)| finish(index, slices)).collect()
        };
        // Of several errors, report the first column's, whichever thread met it.
        Ok((rows, results.into_iter().collect::<Result<_, _>>()?))
    }
}
