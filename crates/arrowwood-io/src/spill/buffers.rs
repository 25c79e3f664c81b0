//! Encoded rows in memory, as one or two buffers of fixed-width numbers for each column.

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
pub(super) enum ColumnBuffer {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
    U64(Vec<u64>),
}

/// Evaluates `$body` with `$numbers` bound to a buffer's vector.
macro_rules! with_buffer {
    ($buffer:expr, $numbers:ident => $body:expr) => {
        match $buffer {
            ColumnBuffer::U8($numbers) => $body,
            ColumnBuffer::U16($numbers) => $body,
            ColumnBuffer::U32($numbers) => $body,
            ColumnBuffer::U64($numbers) => $body,
        }
    };
}

macro_rules! buffer_from {
    ($($variant:ident $T:ty),+) => {$(
        impl From<Vec<$T>> for ColumnBuffer {
            fn from(numbers: Vec<$T>) -> Self {
                Self::$variant(numbers)
            }
        }
    )+};
}

buffer_from!(U8 u8, U16 u16, U32 u32, U64 u64);

impl Default for ColumnBuffer {
    fn default() -> Self {
        Self::U8(Vec::new())
    }
}

impl ColumnBuffer {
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
        let mut buffer = Self::with_capacity(array.data_type().primitive_width().unwrap_or(1), array.len());
        with_buffer!(&mut buffer, numbers => numbers.extend_from_slice(stored(array)));
        buffer
    }

    fn bytes(&self) -> &[u8] {
        with_buffer!(self, numbers => bytemuck::cast_slice(numbers))
    }

    /// Adds so many rows, and returns their bytes to be filled.
    fn grow(&mut self, rows: usize) -> &mut [u8] {
        with_buffer!(self, numbers => {
            let start = numbers.len();
            numbers.resize(start + rows, 0);
            bytemuck::cast_slice_mut(&mut numbers[start..])
        })
    }
}

/// A run of rows: for each column a buffer of codes, and one of values if it is binned or read as numbers.
pub struct ColumnBuffers<'a> {
    scheme: &'a Scheme,
    first_row: u64,
    rows: usize,
    /// In the order in which a chunk has them, each with its width there.
    buffers: Vec<(usize, Option<ColumnBuffer>)>,
}

impl<'a> ColumnBuffers<'a> {
    /// Empty buffers with capacity for `rows` rows, for as much of each column as `needs` asks.
    pub fn new(scheme: &'a Scheme, needs: &[Need], rows: usize) -> Self {
        let buffers = scheme.codings.iter().zip(needs).flat_map(|(coding, &need)| {
            let buffer = |(width, is_needed): (usize, bool)| {
                (width, is_needed.then(|| ColumnBuffer::with_capacity(width, rows)))
            };
            coding.widths().into_iter().zip([need != Need::Nothing, need == Need::Values]).map(buffer)
        });
        Self { scheme, first_row: 0, rows: 0, buffers: buffers.collect() }
    }

    /// Buffers that hold nothing, from which only columns without rows can be taken.
    pub fn none(scheme: &'a Scheme) -> Self {
        Self::new(scheme, &vec![Need::Nothing; scheme.len()], 0)
    }

    pub(super) fn of(
        scheme: &'a Scheme,
        first_row: u64,
        rows: usize,
        buffers: Vec<[ColumnBuffer; 2]>,
    ) -> Self {
        let widths = scheme.codings.iter().flat_map(|coding| coding.widths());
        Self {
            scheme,
            first_row,
            rows,
            buffers: widths.zip(buffers.into_iter().flatten().map(Some)).collect(),
        }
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
        for (width, buffer) in self.buffers.iter_mut().filter(|(width, _)| *width > 0) {
            buffer
                .iter_mut()
                .try_for_each(|buffer| chunk.bytes.read_at(buffer.grow(chunk.rows()), offset))?;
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
        for ((width, buffer), (_, other)) in self.buffers.iter_mut().zip(&others.buffers) {
            if let (1.., Some(buffer), Some(other)) = (width, buffer, other) {
                buffer.grow(others.rows).copy_from_slice(other.bytes());
            }
        }
        self.rows += others.rows;
    }

    /// The bytes of a chunk of some rows, which must have been read whole.
    pub(super) fn to_chunk(&self, rows: Range<usize>) -> Vec<u8> {
        let header: Header = [self.first_row + rows.start as u64, rows.len() as u64];
        let mut bytes = Vec::with_capacity(size_of::<Header>() + rows.len() * self.scheme.row_bytes());
        bytes.extend_from_slice(bytemuck::bytes_of(&header));
        for (width, buffer) in &self.buffers {
            buffer.iter().for_each(|buffer| {
                bytes.extend_from_slice(&buffer.bytes()[rows.start * width..rows.end * width])
            });
        }
        bytes
    }

    /// Divides the rows as `grouping` says. Gives the index and the chunk of each of the first `groups` groups,
    /// leaving out the empty ones.
    pub fn divide(mut self, grouping: &Grouping, groups: usize) -> impl Iterator<Item = (usize, Vec<u8>)> {
        let mut scratch = Scratch::default();
        for buffer in
            self.buffers.iter_mut().filter(|(width, _)| *width > 0).filter_map(|(_, buffer)| buffer.as_mut())
        {
            with_buffer!(buffer, numbers => grouping.apply(Kernel::detect(), numbers, &mut scratch));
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
        match &self.buffers[2 * column + 1].1 {
            Some(ColumnBuffer::U64(bits)) => bits.iter().copied().map(f64::from_bits).collect(),
            _ => Vec::new(),
        }
    }

    /// Replaces a column that is read as numbers.
    pub fn set_numbers(&mut self, column: usize, numbers: &[f64]) {
        self.buffers[2 * column + 1].1 = Some(ColumnBuffer::U64(bytemuck::cast_slice(numbers).to_vec()));
    }

    /// Moves out a column that is read as numbers.
    pub fn take_numbers(&mut self, column: usize) -> Vec<f64> {
        match self.buffers[2 * column + 1].1.take() {
            Some(ColumnBuffer::U64(bits)) => bits.into_iter().map(f64::from_bits).collect(),
            _ => Vec::new(),
        }
    }

    /// Moves out what was read of a column that has codes.
    pub fn take_column(&mut self, column: usize) -> Column {
        let codes = match self.buffers[2 * column].1.take() {
            Some(ColumnBuffer::U8(codes)) => Codes::U8(codes.into()),
            Some(ColumnBuffer::U16(codes)) => Codes::U16(codes.into()),
            Some(ColumnBuffer::U32(codes)) => Codes::U32(codes.into()),
            _ => Codes::default(),
        };
        let values = self.buffers[2 * column + 1].1.take();
        let values = values.map(|buffer| with_buffer!(buffer, numbers => Buffer::from_vec(numbers)));
        self.scheme.codings[column].column().with_rows(codes, values)
    }
}
