//! A first pass over a table: its size, and each column's levels or quantiles.
//!
//! Each column has a sketch of bounded size: its distinct values, until an ordered column has too many, and a
//! sample of its keys, which is halved whenever it grows too large. Sketches of different rows merge.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrowwood_table::{
    Codes, Column, ColumnSlice, Error, Kind, MAX_ORDERED_CODES, Place, Progress, Storage, distinct,
    held_values, limits, sample_rows, value_type,
};
use serde::{Deserialize, Serialize};

use crate::ipc::IpcArray;
use crate::source::{Request, Source};

/// The most keys in a column's sample, and the fewest that a wide table leaves it.
const MOST_SAMPLED: usize = 16 * 1024;
const LEAST_SAMPLED: usize = 256;
/// Dictionaries are merged once they have about this many entries more than twice their distinct values.
const LOOSE_ENTRIES: usize = 256;

/// What must be known of a table before its rows can be encoded a chunk at a time. Surveys of different rows
/// merge.
#[derive(Clone, Serialize, Deserialize)]
pub struct Survey {
    pub(super) file: String,
    pub(super) rows: u64,
    pub(super) sketches: Vec<Sketch>,
    /// The bytes that the dictionaries may take.
    max_bytes: usize,
}

/// What has been seen of one column.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sketch {
    pub name: String,
    /// `None` for a column that is read as numbers.
    pub kind: Option<Kind>,
    /// The values seen, some more than once. The first array has no repeats, and gives the type.
    values: Vec<IpcArray>,
    /// An ordinal column's dictionaries.
    declared: Vec<IpcArray>,
    /// Whether an ordered column holds too many values for each to have a code, so that none is kept.
    pub has_many: bool,
    pub sample: Sample,
}

/// The keys of about one known row in `2^shift`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sample {
    pub keys: Vec<u64>,
    shift: u32,
    limit: usize,
}

impl Survey {
    /// Scans the requested columns. It refuses dictionaries that would take over a share of `memory`.
    pub fn of(
        mut source: Source,
        requests: &[Request],
        memory: usize,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let (selected, file) = (source.plan(requests)?, source.name().to_owned());
        let limit =
            (memory / 8 / size_of::<u64>() / requests.len().max(1)).clamp(LEAST_SAMPLED, MOST_SAMPLED);
        let shift = (source.rows_hint().unwrap_or(0) / limit as u64).checked_ilog2().unwrap_or(0);
        let sketch = |(request, column): (&Request, &crate::decode::Selected)| Sketch {
            name: request.name().to_owned(),
            kind: (!matches!(request, Request::Numbers(_))).then_some(column.kind),
            values: vec![IpcArray(new_empty_array(value_type(column.field.data_type())))],
            declared: Vec::new(),
            has_many: false,
            sample: Sample { keys: Vec::new(), shift, limit },
        };
        let sketches: Vec<_> = requests.iter().zip(&selected).map(sketch).map(Mutex::new).collect();
        let (mut rows, max_bytes) = (0, memory / 4);
        let look = |block: arrowwood_table::Block| {
            for (slice, sketch) in block.slices.iter().zip(&sketches) {
                Sketch::update(sketch, slice, block.first_row, &file, max_bytes)?;
            }
            Ok::<_, Error>(block.rows as u64)
        };
        source.scan_selected(&selected, progress, look, |more| {
            rows += more;
            Ok(())
        })?;
        let sketches =
            sketches.into_iter().map(|sketch| sketch.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut survey = Self { file, rows, sketches: sketches.collect(), max_bytes };
        survey.compact().map(|()| survey)
    }

    /// Takes in the survey of some other rows of the same columns.
    pub fn merge(&mut self, other: Self) -> Result<(), Error> {
        self.rows += other.rows;
        for (sketch, other) in self.sketches.iter_mut().zip(other.sketches) {
            sketch.has_many |= other.has_many;
            sketch.values.extend(other.values);
            other.declared.into_iter().for_each(|IpcArray(dictionary)| sketch.declare(dictionary));
            sketch.sample.add(other.sample.keys, other.sample.shift);
        }
        self.compact()
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// How a column's values relate to each other, unless it is read as numbers.
    pub fn kind(&self, column: usize) -> Option<Kind> {
        self.sketches[column].kind
    }

    /// The type of a column's values.
    pub fn data_type(&self, column: usize) -> &DataType {
        self.sketches[column].values[0].0.data_type()
    }

    /// A column with a row for each value that the surveyed one holds, unless it is ordered and has over 255.
    pub fn values(&self, column: usize) -> Result<Option<Column>, Error> {
        let Sketch { name, kind, values, has_many, .. } = &self.sketches[column];
        let (values, kind) = (&values[0].0, kind.filter(|_| !has_many));
        let slices = self.sketches[column].slices();
        kind.map(|kind| Column::from_slices(&self.file, name, values.data_type(), kind, slices)).transpose()
    }

    /// Reads a column as [`Request::Numbers`] would have.
    pub fn take_as_numbers(&mut self, column: usize) {
        self.sketches[column].kind = None;
    }

    /// Reads a column as [`Request::Levels`] would have, if its values were few enough to have been kept.
    pub fn take_as_levels(&mut self, column: usize) -> bool {
        let sketch = &mut self.sketches[column];
        sketch.values.append(&mut sketch.declared);
        sketch.kind = Some(Kind::Categorical);
        !sketch.has_many
    }

    fn compact(&mut self) -> Result<(), Error> {
        self.sketches.iter_mut().try_for_each(|sketch| sketch.compact(&self.file, self.max_bytes))
    }
}

impl Sketch {
    /// An empty array of the column's type.
    pub fn empty(&self) -> ArrayRef {
        new_empty_array(self.values[0].0.data_type())
    }

    /// Slices that have the same levels as the whole column.
    pub fn slices(&self) -> Vec<ColumnSlice> {
        let declared = self
            .declared
            .iter()
            .map(|values| ColumnSlice::Coded { codes: Codes::default(), values: values.0.clone() });
        declared.chain(self.values.iter().map(|values| ColumnSlice::Plain(values.0.clone()))).collect()
    }

    /// The machine number of a column that is coded by bins if it has many values.
    fn storage(&self) -> Option<Storage> {
        Storage::of(self.values[0].0.data_type()).filter(|_| self.kind == Some(Kind::Ordered))
    }

    /// Takes in a slice, holding the lock only to read and to record.
    fn update(
        sketch: &Mutex<Self>,
        slice: &ColumnSlice,
        first_row: u64,
        file: &str,
        max_bytes: usize,
    ) -> Result<(), Error> {
        let lock = || sketch.lock().unwrap_or_else(PoisonError::into_inner);
        let (kind, storage, has_many, shift) = {
            let sketch = lock();
            (sketch.kind, sketch.storage(), sketch.has_many, sketch.sample.shift)
        };
        let values = match (kind, storage, slice) {
            (None, ..) => return Ok(()),
            (Some(Kind::Ordinal), _, ColumnSlice::Coded { values, .. }) => {
                lock().declare(values.clone());
                return Ok(());
            }
            (_, Some(storage), _) => {
                let keys = sample(slice, first_row, shift);
                lock().sample.add(keys, shift);
                if has_many { None } else { held_values(slice, storage) }
            }
            _ => Some(slice.clone().into_coded().1),
        };

        let mut sketch = lock();
        sketch.has_many |= values.is_none();
        // Neighbouring blocks mostly share their dictionary.
        let is_new =
            |values: &ArrayRef| !sketch.values.iter().rev().take(8).any(|seen| Arc::ptr_eq(&seen.0, values));
        if let Some(values) = values.filter(is_new) {
            let entries: usize = sketch.values.iter().map(|values| values.0.len() + 1).sum();
            if entries > 2 * sketch.values[0].0.len() + LOOSE_ENTRIES {
                sketch.compact(file, max_bytes)?;
            }
            sketch.values.push(IpcArray(values));
        }
        Ok(())
    }

    fn declare(&mut self, dictionary: ArrayRef) {
        if !self.declared.iter().any(|seen| Arc::ptr_eq(&seen.0, &dictionary) || *seen.0 == *dictionary) {
            self.declared.push(IpcArray(dictionary));
        }
    }

    /// Merges the values seen, and refuses too many.
    fn compact(&mut self, file: &str, max_bytes: usize) -> Result<(), Error> {
        let place = || Place::column(file, &self.name);
        let arrays: Vec<_> = self.values.iter().map(|values| values.0.clone()).collect();
        let values = distinct(&arrays).map_err(|error| error.at(place()))?;
        self.has_many |= self.storage().is_some() && values.len() > MAX_ORDERED_CODES;
        if values.len() > limits::LEVELS && self.kind != Some(Kind::Ordered) {
            return Err(Error::too_many_levels(place()));
        } else if values.get_buffer_memory_size() > max_bytes {
            return Err(Error::LevelsOverLimit { place: place(), levels: values.len() });
        }
        self.values = vec![IpcArray(if self.has_many { self.empty() } else { values })];
        Ok(())
    }
}

impl Sample {
    fn add(&mut self, mut keys: Vec<u64>, shift: u32) {
        thin(&mut keys, self.shift.saturating_sub(shift));
        thin(&mut self.keys, shift.saturating_sub(self.shift));
        self.shift = self.shift.max(shift);
        self.keys.extend(keys);
        while self.keys.len() > self.limit {
            thin(&mut self.keys, 1);
            self.shift += 1;
        }
    }
}

/// Keeps one key in `2^shift`.
fn thin(keys: &mut Vec<u64>, shift: u32) {
    let mut position = 0_u64..;
    keys.retain(|_| position.next().is_some_and(|position| position.trailing_zeros() >= shift));
}

/// The keys of the known rows among one in `2^shift`, where `first_row` rows come before the slice.
fn sample(slice: &ColumnSlice, first_row: u64, shift: u32) -> Vec<u64> {
    let rows = first_row..first_row + slice.len() as u64;
    let picked = sample_rows(rows, 1 << shift).map(|row| (row - first_row) as u32);
    let picked = match slice {
        ColumnSlice::Plain(array) => ColumnSlice::Plain(
            take(array, &UInt32Array::from_iter_values(picked), None).expect("numbers always fit"),
        ),
        ColumnSlice::Coded { codes, values } => {
            let codes = Codes::collect(picked.map(|row| codes.get(row as usize) as usize), values.len());
            ColumnSlice::Coded { codes, values: values.clone() }
        }
    };
    let mut keys = Vec::new();
    if let Some(nulls) = picked.order_keys(&mut keys) {
        let mut is_known = nulls.iter();
        keys.retain(|_| is_known.next() == Some(true));
    }
    keys
}
