//! Encoded rows in memory.

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::Buffer;
use arrowwood_count::{Grouping, Kernel, Scratch};
use arrowwood_table::{Codes, Column, Error, stored};

use super::{Chunk, Header, Scheme};

/// How much of a column to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// No rows.
    Nothing,
    /// The codes, but not the values inside bins.
    Codes,
    /// Everything.
    Values,
}

/// One fixed-width number a row.
pub(super) enum Strip {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    U64(Vec<u64>),
}

/// Evaluates `$body` with `$numbers` bound to a strip's vector.
macro_rules! with_strip {
    ($strip:expr, $numbers:ident => $body:expr) => {
        match $strip {
            Strip::U8($numbers) => $body,
            Strip::U16($numbers) => $body,
            Strip::U32($numbers) => $body,
            Strip::U64($numbers) => $body,
        }
    };
}

macro_rules! strip_from {
    ($($variant:ident $T:ty),+) => {$(
        impl From<Vec<$T>> for Strip {
            fn from(numbers: Vec<$T>) -> Self {
                Self::$variant(numbers)
            }
        }
    )+};
}

strip_from!(U8 u8, U16 u16, U32 u32, U64 u64);

impl Default for Strip {
    fn default() -> Self {
        Self::U8(Vec::new())
    }
}

impl Strip {
    fn with_capacity(width: usize, rows: usize) -> Self {
        match width {
            2 => Self::U16(Vec::with_capacity(rows)),
            4 => Self::U32(Vec::with_capacity(rows)),
            8 => Self::U64(Vec::with_capacity(rows)),
            _ => Self::U8(Vec::with_capacity(rows * width)),
        }
    }

    /// The numbers that a fixed-width array stores.
    pub(super) fn of_array(array: &ArrayRef) -> Self {
        let mut strip = Self::with_capacity(array.data_type().primitive_width().unwrap_or(1), array.len());
        with_strip!(&mut strip, numbers => numbers.extend_from_slice(stored(array)));
        strip
    }

    fn bytes(&self) -> &[u8] {
        with_strip!(self, numbers => bytemuck::cast_slice(numbers))
    }

    /// Adds so many rows, and returns their bytes to be filled.
    fn grow(&mut self, rows: usize) -> &mut [u8] {
        with_strip!(self, numbers => {
            let start = numbers.len();
            numbers.resize(start + rows, 0);
            bytemuck::cast_slice_mut(&mut numbers[start..])
        })
    }
}

/// A run of rows: for each column a strip of codes, and one of values if the codes don't tell those.
pub struct Strips<'a> {
    scheme: &'a Scheme,
    first_row: u64,
    rows: usize,
    /// In the order in which a chunk has them, each with its width there.
    strips: Vec<(usize, Option<Strip>)>,
}

impl<'a> Strips<'a> {
    /// No rows yet, but room for some, of what is needed of each column.
    pub fn new(scheme: &'a Scheme, needs: &[Need], rows: usize) -> Self {
        let strips = scheme.codings.iter().zip(needs).flat_map(|(coding, &need)| {
            let strip = |(width, is_needed): (usize, bool)| {
                (width, is_needed.then(|| Strip::with_capacity(width, rows)))
            };
            coding.widths().into_iter().zip([need != Need::Nothing, need == Need::Values]).map(strip)
        });
        Self { scheme, first_row: 0, rows: 0, strips: strips.collect() }
    }

    /// No rows.
    pub fn none(scheme: &'a Scheme) -> Self {
        Self::new(scheme, &vec![Need::Nothing; scheme.len()], 0)
    }

    pub(super) fn of(scheme: &'a Scheme, first_row: u64, rows: usize, strips: Vec<[Strip; 2]>) -> Self {
        let widths = scheme.codings.iter().flat_map(|coding| coding.widths());
        Self { scheme, first_row, rows, strips: widths.zip(strips.into_iter().flatten().map(Some)).collect() }
    }

    /// The number of the table's rows that come before these.
    pub fn first_row(&self) -> u64 {
        self.first_row
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Reads a chunk's rows onto the end.
    pub fn append(&mut self, chunk: &Chunk) -> Result<(), Error> {
        let mut offset = size_of::<Header>();
        for (width, strip) in self.strips.iter_mut().filter(|(width, _)| *width > 0) {
            strip.iter_mut().try_for_each(|strip| chunk.bytes.read_at(strip.grow(chunk.rows()), offset))?;
            offset += *width * chunk.rows();
        }
        self.rows += chunk.rows();
        Ok(())
    }

    /// Adds the rows that follow these.
    pub(super) fn extend(&mut self, others: Self) {
        if self.rows == 0 {
            return *self = others;
        }
        for ((width, strip), (_, other)) in self.strips.iter_mut().zip(&others.strips) {
            if let (1.., Some(strip), Some(other)) = (width, strip, other) {
                strip.grow(others.rows).copy_from_slice(other.bytes());
            }
        }
        self.rows += others.rows;
    }

    /// The bytes of a chunk of some rows, which must have been read whole.
    pub(super) fn to_chunk(&self, rows: Range<usize>) -> Vec<u8> {
        let header: Header = [self.first_row + rows.start as u64, rows.len() as u64];
        let mut bytes = Vec::with_capacity(size_of::<Header>() + rows.len() * self.scheme.row_bytes());
        bytes.extend_from_slice(bytemuck::bytes_of(&header));
        for (width, strip) in &self.strips {
            strip.iter().for_each(|strip| {
                bytes.extend_from_slice(&strip.bytes()[rows.start * width..rows.end * width])
            });
        }
        bytes
    }

    /// The number, and the bytes of a chunk, of each of a grouping's first few groups that has any rows.
    pub fn divide(mut self, grouping: &Grouping, groups: usize) -> impl Iterator<Item = (usize, Vec<u8>)> {
        let mut scratch = Scratch::default();
        for strip in
            self.strips.iter_mut().filter(|(width, _)| *width > 0).filter_map(|(_, strip)| strip.as_mut())
        {
            with_strip!(strip, numbers => grouping.apply(Kernel::detect(), numbers, &mut scratch));
        }
        let ranges = grouping.sizes()[..groups].iter().scan(0, |end, &size| {
            *end += size as usize;
            Some(*end - size as usize..*end)
        });
        ranges
            .enumerate()
            .filter(|(_, rows)| !rows.is_empty())
            .map(move |(group, rows)| (group, self.to_chunk(rows)))
    }

    /// A copy of a column that is read as numbers.
    pub fn numbers(&self, column: usize) -> Vec<f64> {
        match &self.strips[2 * column + 1].1 {
            Some(Strip::U64(bits)) => bits.iter().copied().map(f64::from_bits).collect(),
            _ => Vec::new(),
        }
    }

    /// Replaces a column that is read as numbers.
    pub fn set_numbers(&mut self, column: usize, numbers: &[f64]) {
        self.strips[2 * column + 1].1 = Some(Strip::U64(bytemuck::cast_slice(numbers).to_vec()));
    }

    /// Moves out a column that is read as numbers.
    pub fn take_numbers(&mut self, column: usize) -> Vec<f64> {
        match self.strips[2 * column + 1].1.take() {
            Some(Strip::U64(bits)) => bits.into_iter().map(f64::from_bits).collect(),
            _ => Vec::new(),
        }
    }

    /// Moves out what was read of a column that has codes.
    pub fn take_column(&mut self, column: usize) -> Column {
        let codes = match self.strips[2 * column].1.take() {
            Some(Strip::U8(codes)) => Codes::U8(codes.into()),
            Some(Strip::U16(codes)) => Codes::U16(codes.into()),
            Some(Strip::U32(codes)) => Codes::U32(codes.into()),
            _ => Codes::default(),
        };
        let values = self.strips[2 * column + 1].1.take();
        let values = values.map(|strip| with_strip!(strip, numbers => Buffer::from_vec(numbers)));
        self.scheme.codings[column].column().with_rows(codes, values)
    }
}
