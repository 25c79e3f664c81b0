//! The codes that every chunk of a table shares.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::ArrowNativeType;
use arrowwood_count::Kernel;
use arrowwood_table::{
    Bins, Block, Column, Cut, Error, Grid, Kind, LevelMatcher, MAX_ORDERED_CODES, Piece, Progress, Storage,
    choose_cuts, with_codes, with_width,
};
use serde::{Deserialize, Serialize};

use super::buffers::Strip;
use super::{Need, Strips, Survey};
use crate::ipc::Shipped;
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
    levels: Shipped,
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
                let column = Column::from_pieces(
                    &survey.file,
                    &sketch.name,
                    levels.data_type(),
                    kind,
                    sketch.pieces(),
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
            Ok(Coding { name, kind, levels: Shipped(levels), cuts, column: OnceLock::new() })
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

    /// How many of those are codes.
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

    /// Encodes a source's rows, which follow `first_row` others. `check` sees runs of them on all threads, and
    /// `sink` takes the bytes of each chunk in order. Returns the number of rows, or fails if the rows hold a level that the survey didn't.
    pub fn encode<E: From<Error> + Send>(
        &self,
        mut source: Source,
        first_row: u64,
        progress: &Progress,
        check: impl Fn(&Strips) -> Result<(), E> + Sync,
        mut sink: impl FnMut(Vec<u8>) -> Result<(), E> + Send,
    ) -> Result<u64, E> {
        let selected = source.plan(&self.codings.iter().map(Coding::request).collect::<Vec<_>>())?;
        let encoders: Vec<_> = self.codings.iter().map(Encoder::new).collect();
        let encode = |block: Block| {
            let strips = encoders.iter().zip(&block.pieces).map(|(encoder, piece)| encoder.encode(piece));
            let changed = || Error::Io { file: self.file.clone(), cause: crate::storage::object::changed() };
            let strips = strips.collect::<Option<Vec<_>>>().ok_or_else(changed)?;
            let strips = Strips::of(self, first_row + block.first_row, block.rows, strips);
            check(&strips).map(|()| strips)
        };
        let (everything, chunk_rows) = (vec![Need::Values; self.len()], self.chunk_rows());
        let (mut waiting, mut rows) = (Strips::new(self, &everything, 0), 0);
        let mut flush = |strips: &Strips| {
            let mut starts = (0..strips.rows()).step_by(chunk_rows);
            starts.try_for_each(|start| sink(strips.to_chunk(start..strips.rows().min(start + chunk_rows))))
        };
        source.scan_selected(&selected, progress, encode, |strips| {
            if waiting.rows() + strips.rows() > chunk_rows {
                flush(&std::mem::replace(&mut waiting, Strips::new(self, &everything, 0)))?;
            }
            rows += strips.rows() as u64;
            waiting.extend(strips);
            Ok(())
        })?;
        flush(&waiting).map(|()| rows)
    }
}

impl Coding {
    /// The bytes a row of its codes, and of its values; either may be 0.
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

/// Turns one column's pieces into strips.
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
    fn encode(&self, piece: &Piece) -> Option<[Strip; 2]> {
        let levels = self.coding.levels.0.len();
        if self.coding.kind.is_none() {
            return Some([
                Strip::default(),
                piece.numbers().into_iter().map(f64::to_bits).collect::<Vec<_>>().into(),
            ]);
        } else if piece.data_type() != self.coding.levels.0.data_type() {
            return None;
        }
        let Some((bins, grid)) = &self.bins else {
            return with_width!(levels, C => Some([self.ranks::<C>(piece)?.into(), Strip::default()]));
        };
        let values: ArrayRef = match levels {
            0 => piece.to_arrow(),
            _ => arrowwood_table::Codes::U32(self.ranks::<u32>(piece)?.into()).to_arrow(levels),
        };
        let (codes, _) = bins.holding(vec![Piece::Plain(Arc::clone(&values))]).code_rows(grid);
        Some([codes.into(), Strip::of_array(&values)])
    }

    /// Each row's position among the levels, or their number if it is missing.
    fn ranks<C: arrowwood_table::Code>(&self, piece: &Piece) -> Option<Vec<C>> {
        let (codes, values) = piece.clone().into_coded();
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
