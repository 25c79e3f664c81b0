//! The codes that every chunk of a table shares.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::ArrowNativeType;
use arrowwood_count::Kernel;
use arrowwood_table::{
    Bins, Block, Column, ColumnSlice, Cut, Error, Grid, Kind, LevelMatcher, MAX_ORDERED_CODES, Progress,
    Storage, choose_cuts, with_codes, with_width,
};
use serde::{Deserialize, Serialize};

use super::buffers::ColumnBuffer;
use super::{ColumnBuffers, Need, Survey};
use crate::ipc::IpcArray;
use crate::source::{BLOCK_ROWS, Request, Source};

/// Small blocks are joined into chunks of up to this many bytes.
const CHUNK_BYTES: usize = 1 << 20;

/// How each of a table's columns is coded. Its columns are in the order in which they were surveyed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scheme {
    file: String,
    rows: u64,
    pub(super) codings: Vec<Coding>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Coding {
    name: String,
    /// `None` for a column that is read as numbers.
    kind: Option<Kind>,
    /// The levels, of which there are none if the bins are of the values themselves.
    levels: IpcArray,
    /// Where the bins end, if there are any.
    cuts: Option<Vec<Cut>>,
    #[serde(skip)]
    column: OnceLock<Column>,
}

impl Scheme {
    /// The scheme for a table that has been surveyed whole.
    pub fn new(survey: &Survey) -> Result<Self, Error> {
        let coding = |sketch: &super::survey::Sketch| {
            let (mut levels, mut cuts) = (sketch.empty(), None);
            if let Some(kind) = sketch.kind.filter(|_| !sketch.has_many) {
                let column = Column::from_slices(
                    &survey.file,
                    &sketch.name,
                    levels.data_type(),
                    kind,
                    sketch.slices(),
                )?;
                levels = column.ranks().1;
                if kind != Kind::Categorical && levels.len() > MAX_ORDERED_CODES {
                    cuts = Some(choose_cuts(&(0..levels.len() as u64).collect::<Vec<_>>()));
                }
            } else if sketch.kind.is_some() {
                let mut sample = sketch.sample.keys.clone();
                sample.sort_unstable();
                cuts = Some(choose_cuts(&sample));
            }
            let (name, kind) = (sketch.name.clone(), sketch.kind);
            Ok(Coding { name, kind, levels: IpcArray(levels), cuts, column: OnceLock::new() })
        };
        let codings = survey.sketches.iter().map(coding).collect::<Result<_, Error>>()?;
        Ok(Self { file: survey.file.clone(), rows: survey.rows, codings })
    }

    /// The number of rows in the table.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The number of columns.
    #[expect(clippy::len_without_is_empty, reason = "a table with no columns is never surveyed")]
    pub fn len(&self) -> usize {
        self.codings.len()
    }

    /// A column's name.
    pub fn name(&self, column: usize) -> &str {
        &self.codings[column].name
    }

    /// Whether a column is read as numbers, and so has no codes.
    pub fn is_numbers(&self, column: usize) -> bool {
        self.codings[column].kind.is_none()
    }

    /// The bytes that a row takes.
    pub fn row_bytes(&self) -> usize {
        self.codings.iter().flat_map(Coding::widths).sum()
    }

    /// The bytes that a row's codes take, without the values inside its bins.
    pub fn code_bytes(&self) -> usize {
        self.codings.iter().map(|coding| coding.widths()[0]).sum()
    }

    /// The most bytes in a chunk.
    pub fn chunk_bytes(&self) -> usize {
        self.chunk_rows() * self.row_bytes()
    }

    /// The bytes that the levels take.
    pub fn dictionary_bytes(&self) -> usize {
        self.codings.iter().map(|coding| coding.levels.0.get_buffer_memory_size()).sum()
    }

    fn chunk_rows(&self) -> usize {
        (4 * CHUNK_BYTES / self.row_bytes().max(1)).clamp(1, BLOCK_ROWS)
    }

    /// Encodes a source's rows, which follow `first_row` others. `check` sees runs of them on all threads,
    /// and `sink` takes the bytes of each chunk in order. Returns the number of rows, or fails if the rows
    /// hold a level that the survey didn't.
    pub fn encode<E: From<Error> + Send>(
        &self,
        mut source: Source,
        first_row: u64,
        progress: &Progress,
        check: impl Fn(&ColumnBuffers) -> Result<(), E> + Sync,
        mut sink: impl FnMut(Vec<u8>) -> Result<(), E> + Send,
    ) -> Result<u64, E> {
        let selected = source.plan(&self.codings.iter().map(Coding::request).collect::<Vec<_>>())?;
        let encoders: Vec<_> = self.codings.iter().map(Encoder::new).collect();
        let encode = |block: Block| {
            let buffers = encoders.iter().zip(&block.slices).map(|(encoder, slice)| encoder.encode(slice));
            let changed = || Error::Io { file: self.file.clone(), cause: crate::storage::object::changed() };
            let buffers = buffers.collect::<Option<Vec<_>>>().ok_or_else(changed)?;
            let buffers = ColumnBuffers::of(self, first_row + block.first_row, block.rows, buffers);
            check(&buffers).map(|()| buffers)
        };
        let (everything, chunk_rows) = (vec![Need::Values; self.len()], self.chunk_rows());
        let (mut waiting, mut rows) = (ColumnBuffers::new(self, &everything, 0), 0);
        let mut flush = |buffers: &ColumnBuffers| {
            let mut starts = (0..buffers.rows()).step_by(chunk_rows);
            starts.try_for_each(|start| sink(buffers.to_chunk(start..buffers.rows().min(start + chunk_rows))))
        };
        source.scan_selected(&selected, progress, encode, |buffers| {
            if waiting.rows() + buffers.rows() > chunk_rows {
                flush(&std::mem::replace(&mut waiting, ColumnBuffers::new(self, &everything, 0)))?;
            }
            rows += buffers.rows() as u64;
            waiting.extend(buffers);
            Ok(())
        })?;
        flush(&waiting).map(|()| rows)
    }
}

impl Coding {
    /// The bytes for each row in the column's buffer of codes, and in its buffer of values. Either may be 0.
    pub(super) fn widths(&self) -> [usize; 2] {
        match (self.kind, self.binned()) {
            (None, _) => [0, size_of::<f64>()],
            (_, Some(storage)) => [1, storage.width()],
            _ => [with_width!(self.levels.0.len(), C => size_of::<C>()), 0],
        }
    }

    /// The column with no rows. Any chunk may have missing ones.
    pub(super) fn column(&self) -> &Column {
        self.column.get_or_init(|| {
            let kind = self.kind.unwrap_or(Kind::Ordered);
            Column::without_rows(&self.name, kind, self.levels.0.clone(), self.bins().map(|(bins, _)| bins))
        })
    }

    /// What its bins divide: the values, or else their ranks.
    fn binned(&self) -> Option<Storage> {
        let levels = &self.levels.0;
        self.cuts.as_ref().and(if levels.is_empty() {
            Storage::of(levels.data_type())
        } else {
            Some(Storage::U32)
        })
    }

    fn bins(&self) -> Option<(Bins, Grid)> {
        Some(Bins::planned(self.cuts.clone()?, self.binned()?, usize::MAX))
    }

    fn request(&self) -> Request {
        (match self.kind {
            None => Request::Numbers,
            Some(Kind::Categorical) => Request::Levels,
            Some(Kind::Ordered | Kind::Ordinal) => Request::Feature,
        })(self.name.clone())
    }
}

/// Turns one column's slices into buffers.
struct Encoder<'a> {
    coding: &'a Coding,
    matcher: LevelMatcher,
    bins: Option<(Bins, Grid)>,
}

impl<'a> Encoder<'a> {
    fn new(coding: &'a Coding) -> Self {
        let levels = &coding.levels.0;
        Self { coding, matcher: LevelMatcher::new(levels, levels.data_type()), bins: coding.bins() }
    }

    /// The codes and the values, unless a row's level or type is not the scheme's.
    fn encode(&self, slice: &ColumnSlice) -> Option<[ColumnBuffer; 2]> {
        let levels = self.coding.levels.0.len();
        if self.coding.kind.is_none() {
            return Some([
                ColumnBuffer::default(),
                slice.numbers().into_iter().map(f64::to_bits).collect::<Vec<_>>().into(),
            ]);
        } else if slice.data_type() != self.coding.levels.0.data_type() {
            return None;
        }
        let Some((bins, grid)) = &self.bins else {
            return with_width!(levels, C => Some([self.ranks::<C>(slice)?.into(), ColumnBuffer::default()]));
        };
        let values: ArrayRef = match levels {
            0 => slice.to_arrow(),
            _ => arrowwood_table::Codes::U32(self.ranks::<u32>(slice)?.into()).to_arrow(levels),
        };
        let (codes, _) = bins.holding(vec![ColumnSlice::Plain(Arc::clone(&values))]).code_rows(grid);
        Some([codes.into(), ColumnBuffer::of_array(&values)])
    }

    /// Each row's position among the levels, or their number if it is missing.
    fn ranks<C: arrowwood_table::Code>(&self, slice: &ColumnSlice) -> Option<Vec<C>> {
        let (codes, values) = slice.clone().into_coded();
        let (keys, missing) = (self.matcher.keys(&values), self.coding.levels.0.len() as u64);
        let is_unseen = |code: u32| keys[code as usize] == LevelMatcher::UNSEEN;
        if keys.contains(&LevelMatcher::UNSEEN) && codes.iter().any(is_unseen) {
            return None;
        }
        let rank = |key: &u64| C::usize_as(missing.min(*key) as usize);
        if keys.len() > codes.len() {
            return Some(
                with_codes!(&codes, codes => codes.iter().map(|code| rank(&keys[code.as_usize()])).collect()),
            );
        }
        let (table, mut ranks) = (keys.iter().map(rank).collect::<Vec<_>>(), vec![C::default(); codes.len()]);
        with_codes!(&codes, codes => Kernel::detect().translate(codes, &table, &mut ranks));
        Some(ranks)
    }
}
