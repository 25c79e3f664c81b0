//! Parquet's plain encoding, which dictionaries use too.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use arrowwood_count::Element;
use arrowwood_table::fixed_width_array;
use parquet::errors::Result;

use super::column_chunk::invalid;
use super::data_page::cut_short;
use super::pages::Layout;

/// The bits of a fixed-width number.
pub(super) trait Word: Element + ArrowNativeType {
    fn all_in(bytes: &[u8]) -> impl ExactSizeIterator<Item = Self>;
}

impl Word for u32 {
    fn all_in(bytes: &[u8]) -> impl ExactSizeIterator<Item = Self> {
        bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes)
    }
}

impl Word for u64 {
    fn all_in(bytes: &[u8]) -> impl ExactSizeIterator<Item = Self> {
        bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes)
    }
}

/// The first `count` values, none of them null.
pub(super) fn array(bytes: &[u8], count: usize, layout: Layout, data_type: &DataType) -> Result<ArrayRef> {
    fn words<W: Word>(bytes: &[u8], count: usize, data_type: &DataType) -> Result<ArrayRef> {
        let mut words = Vec::new();
        append_words::<W>(bytes, count, &mut words)?;
        Ok(numbers(words, None, data_type))
    }

    match layout {
        Layout::Strings => strings(bytes, count, None, data_type),
        Layout::Words32 => words::<u32>(bytes, count, data_type),
        Layout::Words64 => words::<u64>(bytes, count, data_type),
    }
}

pub(super) fn append_words<W: Word>(bytes: &[u8], count: usize, words: &mut Vec<W>) -> Result<()> {
    words.extend(W::all_in(bytes.get(..count.saturating_mul(size_of::<W>())).ok_or_else(cut_short)?));
    Ok(())
}

/// An array of stored words. Parquet stores 8- and 16-bit integers in 32 bits.
pub(super) fn numbers<W: Word>(
    mut words: Vec<W>,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> ArrayRef {
    let rows = words.len();
    let values = match data_type.primitive_width() {
        Some(1) => words.iter().map(|word| word.as_usize() as u8).collect(),
        Some(2) => words.iter().map(|word| word.as_usize() as u16).collect(),
        _ => {
            words.shrink_to_fit();
            Buffer::from_vec(words)
        }
    };
    fixed_width_array(data_type, values, rows, nulls)
}

/// An array of `rows` rows, whose known values each follow their length.
pub(super) fn strings(
    mut bytes: &[u8],
    rows: usize,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> Result<ArrayRef> {
    let mut text = Vec::with_capacity(bytes.len());
    let mut ends = Vec::with_capacity(rows.min(bytes.len()) + 1);
    ends.push(0);
    for row in 0..rows {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            let (&length, rest) = bytes.split_first_chunk().ok_or_else(cut_short)?;
            bytes = rest;
            text.extend_from_slice(
                bytes.split_off(..u32::from_le_bytes(length) as usize).ok_or_else(cut_short)?,
            );
        }
        // A page's length is an `i32` too.
        ends.push(text.len() as i32);
    }
    let binary = BinaryArray::try_new(OffsetBuffer::new(ends.into()), text.into(), nulls)?;
    Ok(match data_type {
        DataType::Utf8 => {
            Arc::new(StringArray::try_from_binary(binary).map_err(|_| invalid("its text is not UTF-8"))?)
        }
        _ => Arc::new(binary),
    })
}
