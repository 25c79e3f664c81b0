//! One of a table's files, or its stream of batches.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrowwood_table::{Block, Codes, ColumnSlice, Error, Place, value_type, widen_slice};

use crate::cache::Cache;
use crate::csv::CsvFile;
use crate::decode::batches::{self, BatchStream};
use crate::decode::budget::Budget;
use crate::decode::nested::FlatSchema;
use crate::decode::{BlockReader, SLICE_ROWS, Selected};
use crate::files::hive::Partition;
use crate::ipc::IpcFile;
use crate::parquet::ParquetFile;
use crate::storage::object::Object;

pub(super) struct Fragment {
    pub(super) name: String,
    pub(super) format: Format,
    /// Its own columns, which are flat.
    pub(super) schema: SchemaRef,
    pub(super) partitions: Vec<Partition>,
    /// The position in `schema` of each of the table's columns, up to those that come from partitions.
    pub(super) positions: Arc<[usize]>,
    /// The value of each partition column, which is the same for all its rows.
    pub(super) constants: Vec<ArrayRef>,
    /// Whether all its rows belong to other shares of the table.
    pub(super) is_skipped: bool,
    /// Its bytes, if it is a file.
    object: Option<Arc<Object>>,
}

pub(super) enum Format {
    Parquet(ParquetFile),
    Ipc(IpcFile),
    Csv(CsvFile),
    Stream(Box<dyn RecordBatchReader + Send>, FlatSchema),
    Cache(Cache),
}

impl Fragment {
    pub(super) fn from_reader(name: &str, reader: Box<dyn RecordBatchReader + Send>) -> Result<Self, Error> {
        let flat = FlatSchema::new(&reader.schema(), name)?;
        Ok(Self::new(name.to_owned(), Format::Stream(reader, flat), Vec::new(), None))
    }

    pub(super) fn new(
        name: String,
        format: Format,
        partitions: Vec<Partition>,
        object: Option<Arc<Object>>,
    ) -> Self {
        Self {
            name,
            schema: format.schema(),
            format,
            partitions,
            positions: Arc::default(),
            constants: Vec::new(),
            is_skipped: false,
            object,
        }
    }

    pub(super) fn try_clone(&self) -> Option<Self> {
        let format = match &self.format {
            Format::Parquet(file) => Format::Parquet(file.clone()),
            Format::Ipc(file) => Format::Ipc(file.clone()),
            Format::Csv(file) => Format::Csv(file.clone()),
            Format::Cache(cache) => Format::Cache(cache.clone()),
            Format::Stream(..) => return None,
        };
        Some(Self {
            name: self.name.clone(),
            format,
            schema: self.schema.clone(),
            partitions: self.partitions.clone(),
            positions: self.positions.clone(),
            constants: self.constants.clone(),
            is_skipped: self.is_skipped,
            object: self.object.clone(),
        })
    }

    /// Fails if its file has changed since it was opened.
    pub(super) fn verify(&self) -> Result<(), Error> {
        self.object.as_deref().map_or(Ok(()), Object::verify)
    }

    pub(super) fn is_remote(&self) -> bool {
        self.object.as_deref().and_then(Object::remote).is_some()
    }

    /// The size of its file.
    pub(super) fn bytes(&self) -> u64 {
        self.object.as_deref().map_or(0, Object::len)
    }

    pub(super) fn rows(&self) -> Option<u64> {
        match &self.format {
            _ if self.is_skipped => Some(0),
            Format::Cache(cache) => Some(cache.rows),
            Format::Parquet(file) => Some(file.rows()),
            Format::Ipc(file) => Some(file.rows()),
            Format::Csv(file) => Some(file.rows()),
            Format::Stream(..) => None,
        }
    }

    pub(super) fn notes(&self) -> Vec<String> {
        match &self.format {
            Format::Csv(file) => file.notes().collect(),
            Format::Ipc(file) => file.note().into_iter().collect(),
            Format::Parquet(_) | Format::Stream(..) | Format::Cache(_) => Vec::new(),
        }
    }

    /// Whether one of the table's columns declares an order here that the file has not kept.
    pub(super) fn has_lost_order(&self, column: usize) -> bool {
        matches!(&self.format, Format::Parquet(file) if file.has_lost_order(self.positions[column]))
    }

    /// The names of the structs around one of the table's columns, and then its own, if the format has structs.
    pub(super) fn names_to(&self, column: usize) -> Option<Vec<String>> {
        let flat = match &self.format {
            Format::Parquet(file) => file.flat(),
            Format::Ipc(file) => &file.flat,
            Format::Stream(_, flat) => flat,
            Format::Csv(_) | Format::Cache(_) => return None,
        };
        Some(flat.names(*self.positions.get(column)?))
    }

    /// Refuses a column that this fragment can't give: an ambiguous one of CSV, or one that a cache didn't keep.
    pub(super) fn check(&self, column: &Selected) -> Result<(), Error> {
        match (&self.format, column.within(&self.schema, &self.positions)) {
            (Format::Csv(file), Some(own)) => file.check(&own),
            (Format::Cache(cache), Some(own)) => cache.slot(&own).map(drop),
            _ => Ok(()),
        }
    }

    /// The fragment, if its columns can be read one at a time. Across a network they are fetched together.
    pub(super) fn as_columnar(&self) -> Option<Columnar<'_>> {
        let Self { name, format: Format::Parquet(file), schema, positions, constants, .. } = self else {
            return None;
        };
        (!self.is_remote()).then_some(Columnar { name, file, schema, positions, constants })
    }

    pub(super) fn into_reader(
        self,
        columns: &[Selected],
        block_rows: usize,
        budget: Budget,
    ) -> Result<FragmentReader, Error> {
        self.verify()?;
        let Self { name, format, schema, positions, constants, object, .. } = self;
        let own: Vec<_> = columns.iter().filter_map(|column| column.within(&schema, &positions)).collect();
        let own_positions = own.iter().map(|column| column.position).collect();
        let stream = |batches| Box::new(BatchStream::new(batches, &name, &own, block_rows, budget));
        let block_reader: Box<dyn BlockReader> = match format {
            Format::Parquet(file) => Box::new(file.into_reader(&own, block_rows, budget)?),
            Format::Csv(file) => Box::new(file.into_reader(&own, budget)?),
            Format::Cache(cache) => cache.into_reader(&own, block_rows, budget)?,
            Format::Ipc(file) => stream(file.into_batches(own_positions, budget)),
            Format::Stream(reader, flat) => stream(batches::project(reader, flat, own_positions)),
        };
        let constant =
            |column: &Selected| Some(constants[column.position.checked_sub(positions.len())?].clone());
        let columns = columns.iter().map(|column| (column.clone(), constant(column))).collect();
        Ok(FragmentReader { name, object, block_reader, columns })
    }
}

impl Format {
    pub(super) fn schema(&self) -> SchemaRef {
        match self {
            Self::Parquet(file) => file.schema(),
            Self::Ipc(file) => file.schema(),
            Self::Csv(file) => file.schema(),
            Self::Stream(_, flat) => flat.schema.clone(),
            Self::Cache(cache) => cache.schema.clone(),
        }
    }
}

/// A Parquet fragment, which threads can share.
pub(super) struct Columnar<'a> {
    name: &'a str,
    file: &'a ParquetFile,
    schema: &'a SchemaRef,
    positions: &'a [usize],
    constants: &'a [ArrayRef],
}

impl Columnar<'_> {
    /// The fragment's rows of some of the table's columns.
    pub(super) fn read(&self, columns: &[Selected]) -> Result<Vec<Vec<ColumnSlice>>, Error> {
        let own: Vec<_> =
            columns.iter().filter_map(|column| column.within(self.schema, self.positions)).collect();
        let (mut own, rows) = (self.file.read_columns(&own)?.into_iter(), self.file.rows() as usize);
        let slices = |column: &Selected| match column.position.checked_sub(self.positions.len()) {
            Some(partition) => {
                let slice =
                    |start: usize| Ok(repeat(&self.constants[partition], SLICE_ROWS.min(rows - start)));
                (0..rows).step_by(SLICE_ROWS).map(slice).collect()
            }
            None => own.next().into_iter().flatten().map(|slice| conform(slice, self.name, column)).collect(),
        };
        columns.iter().map(slices).collect()
    }
}

/// A fragment's rows, with the table's columns and types.
pub(super) struct FragmentReader {
    name: String,
    object: Option<Arc<Object>>,
    block_reader: Box<dyn BlockReader>,
    /// Each column, and its value if that comes from a partition.
    columns: Vec<(Selected, Option<ArrayRef>)>,
}

impl BlockReader for FragmentReader {
    fn next_block_group(&mut self) -> Result<Option<Vec<Block>>, Error> {
        let block_group = self.block_reader.next_block_group();
        if !matches!(block_group, Ok(Some(_))) {
            // A change explains any damage, and spoils even rows that seemed sound.
            self.object.as_deref().map_or(Ok(()), Object::verify)?;
        }
        let Some(mut block_group) = block_group? else { return Ok(None) };
        for block in &mut block_group {
            let mut own = std::mem::take(&mut block.slices).into_iter();
            for (column, constant) in &self.columns {
                let slice = constant.as_ref().map(|value| repeat(value, block.rows)).or_else(|| own.next());
                block.slices.push(conform(
                    slice.expect("a slice for each of the fragment's own columns"),
                    &self.name,
                    column,
                )?);
            }
        }
        Ok(Some(block_group))
    }
}

fn repeat(value: &ArrayRef, rows: usize) -> ColumnSlice {
    ColumnSlice::Coded { codes: Codes::U8(vec![0; rows].into()), values: value.clone() }
}

fn conform(slice: ColumnSlice, file: &str, column: &Selected) -> Result<ColumnSlice, Error> {
    let data_type = value_type(column.field.data_type());
    widen_slice(slice, data_type).map_err(|value| Error::LossyWidening {
        place: Place::column(file, column.field.name()),
        value,
        data_type: data_type.clone(),
    })
}
