//! The parts of a data page: which rows have a value, and then those values.

use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrowwood_count::{CodeSet, Element, Kernel, MalformedRuns, Mask};
use arrowwood_table::{Code, largest};
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};

use super::column_chunk::invalid;

/// A decompressed page of a flat column.
pub(super) struct DataPage {
    pub(super) rows: usize,
    /// Whether the values are dictionary codes rather than plain.
    pub(super) is_coded: bool,
    /// Runs of one bit a row, set where it has a value, unless every row must have one.
    definitions: Option<Bytes>,
    pub(super) values: Bytes,
}

impl DataPage {
    /// Splits a page, or gives `None` if it is in an encoding that we leave to the Arrow reader.
    pub(super) fn split(page: Page, is_optional: bool) -> Result<Option<Self>> {
        let rows = page.num_values() as usize;
        let is_coded = match page.encoding() {
            Encoding::PLAIN => false,
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => true,
            _ => return Ok(None),
        };
        let (mut values, skip, length) = match page {
            Page::DataPage { buf, .. } if !is_optional => (buf, 0, 0),
            Page::DataPage { mut buf, def_level_encoding: Encoding::RLE, .. } => {
                let length = buf.try_get_u32_le().map_err(|_| cut_short())?;
                (buf, 0, length as usize)
            }
            Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => {
                (buf, rep_levels_byte_len as usize, def_levels_byte_len as usize)
            }
            _ => return Ok(None),
        };
        if skip.saturating_add(length) > values.len() {
            return Err(cut_short());
        }
        values.advance(skip);
        let definitions = Some(values.split_to(length)).filter(|_| is_optional);
        Ok(Some(Self { rows, is_coded, definitions, values }))
    }

    /// Decodes the page's first codes, each of which must be below `entries`.
    pub(super) fn read_codes<C: Code>(&self, entries: usize, out: &mut [C]) -> Result<()> {
        if out.is_empty() {
            return Ok(());
        }
        let (&width, runs) = self.values.split_first().ok_or_else(cut_short)?;
        let largest = if usize::from(width) <= 8 * size_of::<C>() {
            Kernel::detect().decode_runs(runs, width.into(), out).map_err(malformed)?;
            largest(out)
        } else {
            // A writer may use more bits than its dictionary needs.
            let mut wide = vec![0_u32; out.len()];
            Kernel::detect().decode_runs(runs, width.into(), &mut wide).map_err(malformed)?;
            out.iter_mut().zip(&wide).for_each(|(out, &code)| *out = C::usize_as(code as usize));
            largest(&wide)
        };
        if largest < entries { Ok(()) } else { Err(invalid("a code is outside its dictionary")) }
    }
}

/// Which rows of the latest page have a value.
#[derive(Default)]
pub(super) struct Presence {
    has_gaps: bool,
    /// Meaningful only if there are gaps.
    mask: Mask,
    definitions: Vec<u8>,
}

impl Presence {
    /// Moves on to a page, and returns how many values it has.
    pub(super) fn read(&mut self, page: &DataPage) -> Result<usize> {
        self.has_gaps = false;
        let Some(runs) = page.definitions.as_ref().filter(|runs| !is_all_ones(runs, page.rows)) else {
            return Ok(page.rows);
        };
        let kernel = Kernel::detect();
        self.definitions.resize(page.rows, 0);
        kernel.decode_runs(runs, 1, &mut self.definitions).map_err(malformed)?;
        if largest(&self.definitions) > 1 {
            return Err(malformed(MalformedRuns));
        }
        kernel.select(&self.definitions, &CodeSet::of(2, [1]), &mut self.mask);
        self.has_gaps = self.mask.count() < page.rows;
        Ok(self.mask.count())
    }

    /// Moves the page's values from the front of `rows` to their own rows.
    pub(super) fn spread<T: Element>(&self, rows: &mut [T], filler: T) {
        if self.has_gaps {
            Kernel::detect().spread(rows, &self.mask, filler);
        }
    }

    pub(super) fn nulls(&self) -> Option<NullBuffer> {
        let bits = || BooleanBuffer::new(Buffer::from_slice_ref(self.mask.words()), 0, self.mask.len());
        self.has_gaps.then(|| bits().into())
    }
}

/// Whether the runs are a single one, of exactly `rows` ones. Most pages' are.
fn is_all_ones(runs: &[u8], rows: usize) -> bool {
    let Some((1, header)) = runs.split_last() else { return false };
    let rests = std::iter::successors(Some(2 * rows), |rest| Some(rest >> 7).filter(|&rest| rest > 0));
    rests.map(|rest| rest as u8 & 0x7F | u8::from(rest > 0x7F) << 7).eq(header.iter().copied())
}

fn malformed(error: MalformedRuns) -> ParquetError {
    invalid(&error.to_string())
}

pub(super) fn cut_short() -> ParquetError {
    invalid("a page is cut short")
}
