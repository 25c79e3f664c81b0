//! Where rows come from.

mod batches;
mod csv;
mod guard;
mod ipc;
mod options;
mod parquet;
mod scan;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use arrow::array::RecordBatchReader;
use arrow::datatypes::{DataType, Field, FieldRef, SchemaRef};
use hashbrown::HashMap;
use rayon::prelude::*;

use self::batches::{BatchStream, Batches};
use self::csv::CsvFile;
use self::ipc::IpcFile;
pub use self::options::{CsvOptions, DateOrder, DecimalMark, Delimiter, Encoding};
use self::parquet::ParquetFile;
pub use self::scan::Block;
use self::scan::Waves;
use crate::{Error, Kind, Piece, Place, Progress};

/// The name of the phase in which a source reports its [`Progress`].
const PHASE: &str = "reading";
/// The most rows in a piece of a table. Larger columns are shared among threads.
const PIECE_ROWS: usize = 1 << 20;
/// The least Jaro-Winkler similarity at which a column's name is suggested for a mistyped one.
const SIMILAR: f64 = 0.7;

/// How to read a file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Columns of a CSV file to read as a type's family, whatever they look like: text may be all
    /// digits, and an integer column may hold 1.5. Names that the file lacks are ignored.
    pub types: Vec<(String, DataType)>,
}

/// A Parquet, Arrow IPC or CSV file, or a stream of record batches, to be read once.
pub struct Source {
    name: String,
    schema: SchemaRef,
    /// Each name's position in the schema, or `None` if several columns share it.
    positions: HashMap<String, Option<usize>>,
    format: Format,
}

enum Format {
    Parquet(ParquetFile),
    Ipc(IpcFile),
    Csv(CsvFile),
    Stream(Box<dyn RecordBatchReader + Send>),
}

/// A column that is to be read.
#[derive(Clone)]
pub(crate) struct Selected {
    pub(crate) position: usize,
    pub(crate) field: FieldRef,
    pub(crate) kind: Kind,
}

impl Source {
    /// Opens a file and finds its schema. Its first bytes, or else its extension, give its format.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let (file, magic) = open_with_magic(path).map_err(|cause| Error::Io { file: name.clone(), cause })?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let format = match (magic.as_slice(), extension.to_str()) {
            ([b'P', b'A', b'R', b'1', 0x15, ..], _) => Format::Parquet(ParquetFile::open(file, &name)?),
            (b"ARROW1\0\0", _) => Format::Ipc(IpcFile::open(file, &name)?),
            (_, Some("parquet" | "pq")) => Format::Parquet(ParquetFile::open(file, &name)?),
            (_, Some("arrow" | "feather" | "ipc")) => Format::Ipc(IpcFile::open(file, &name)?),
            _ => Format::Csv(CsvFile::open(file, &name, options)?),
        };
        Ok(Self::new(name, format))
    }

    /// A source of the reader's batches. Their ordered columns are kept rather than copied.
    pub fn from_reader(reader: Box<dyn RecordBatchReader + Send>) -> Self {
        Self::new("the input".to_owned(), Format::Stream(reader))
    }

    fn new(name: String, format: Format) -> Self {
        let schema = match &format {
            Format::Parquet(file) => file.schema(),
            Format::Ipc(file) => file.schema(),
            Format::Csv(file) => file.schema(),
            Format::Stream(reader) => reader.schema(),
        };
        let mut positions = HashMap::with_capacity(schema.fields().len());
        for (position, field) in schema.fields().iter().enumerate() {
            positions
                .entry(field.name().clone())
                .and_modify(|shared| *shared = None)
                .or_insert(Some(position));
        }
        Self { name, schema, positions, format }
    }

    /// What messages call the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every column, supported or not.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The number of rows, if it is known before reading.
    pub fn rows_hint(&self) -> Option<u64> {
        match &self.format {
            Format::Parquet(file) => Some(file.rows()),
            Format::Csv(file) => Some(file.rows()),
            Format::Ipc(_) | Format::Stream(_) => None,
        }
    }

    /// The one column of this name.
    pub fn resolve(&self, name: &str) -> Result<&Field, Error> {
        Ok(self.schema.field(self.position(name)?))
    }

    fn position(&self, name: &str) -> Result<usize, Error> {
        match self.positions.get(name) {
            Some(&Some(position)) => Ok(position),
            Some(None) => Err(Error::DuplicateColumn { file: self.name.clone(), column: name.to_owned() }),
            None => Err(Error::UnknownColumn {
                file: self.name.clone(),
                column: name.to_owned(),
                nearest: self.nearest(name),
            }),
        }
    }

    fn nearest(&self, name: &str) -> Option<String> {
        let name = name.to_lowercase();
        let names = self.schema.fields().iter().rev().map(|field| field.name());
        let scored = names.map(|other| (strsim::jaro_winkler(&name, &other.to_lowercase()), other));
        let (similarity, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (similarity >= SIMILAR).then(|| nearest.clone())
    }

    pub(crate) fn select(&self, name: &str) -> Result<Selected, Error> {
        let position = self.position(name)?;
        let field = self.schema.fields()[position].clone();
        let kind = Kind::of(&field).ok_or_else(|| Error::UnsupportedType {
            place: Place::column(&self.name, name),
            data_type: field.data_type().clone(),
        })?;
        Ok(Selected { position, field, kind })
    }

    /// Reads a column as text if it is numbers but for a few words, which would be an error.
    pub fn admit_text(&mut self, name: &str) -> Result<(), Error> {
        let position = self.position(name)?;
        if let Format::Csv(file) = &mut self.format
            && file.admit_text(position)
        {
            self.schema = file.schema();
        }
        Ok(())
    }

    /// Passes all the pieces of each column to `finish`, and returns the row count and the results.
    pub(crate) fn collect<T: Send>(
        self,
        columns: &[Selected],
        progress: &Progress,
        finish: &(impl Fn(usize, Vec<Piece>) -> Result<T, Error> + Sync),
    ) -> Result<(usize, Vec<T>), Error> {
        let name = self.name.clone();
        let check = |rows: u64| match u32::try_from(rows) {
            Ok(rows) => Ok(rows as usize),
            Err(_) => Err(Error::TooManyRows { file: name.clone() }),
        };
        let hint = self.rows_hint().unwrap_or(0);
        let mut rows = check(hint)?;

        let results: Vec<_> = if let Format::Parquet(file) = &self.format {
            // A column at a time, so that the pieces of only a few are ever in memory.
            progress.begin(PHASE, columns.len() as u64);
            let read =
                |(index, column)| finish(index, file.read_column(column)?).inspect(|_| progress.advance(1));
            columns.par_iter().enumerate().with_max_len(1).map(read).collect()
        } else {
            progress.begin(PHASE, hint);
            let mut waves = self.into_waves(columns, PIECE_ROWS)?;
            let mut pieces = vec![Vec::new(); columns.len()];
            rows = 0;
            while let Some(wave) = waves.next_wave()? {
                for block in wave {
                    rows = check(block.first_row + block.rows as u64)?;
                    progress.advance(block.rows as u64);
                    pieces.iter_mut().zip(block.pieces).for_each(|(pieces, piece)| pieces.push(piece));
                }
            }
            pieces.into_par_iter().enumerate().map(|(index, pieces)| finish(index, pieces)).collect()
        };
        // Of several errors, report the first column's, whichever thread met it.
        Ok((rows, results.into_iter().collect::<Result<_, _>>()?))
    }

    fn into_waves(self, columns: &[Selected], block_rows: usize) -> Result<Box<dyn Waves>, Error> {
        let positions = columns.iter().map(|column| column.position).collect();
        let batches: Batches = match self.format {
            Format::Parquet(file) => return Ok(Box::new(file.into_waves(columns, block_rows))),
            Format::Ipc(file) => file.into_batches(positions)?,
            Format::Csv(file) => file.into_batches(positions)?,
            Format::Stream(reader) => batches::project(reader, positions),
        };
        Ok(Box::new(BatchStream::new(batches, &self.name, columns, block_rows)))
    }
}

fn open_with_magic(path: &Path) -> std::io::Result<(File, Vec<u8>)> {
    let mut file = File::open(path)?;
    let mut magic = Vec::with_capacity(8);
    file.by_ref().take(8).read_to_end(&mut magic)?;
    file.rewind()?;
    Ok((file, magic))
}
