//! Decoding the commonest pages ourselves, which keeps their dictionary and its narrow codes.
//!
//! That covers flat columns of strings and fixed-width numbers, in dictionary or plain encoding.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, NullBufferBuilder};
use arrow::datatypes::DataType;
use arrowwood_table::{Code, ColumnSlice, Storage, stored, with_width};
use parquet::basic::Type as PhysicalType;
use parquet::column::page::{Page, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescriptor;

use super::column_chunk::invalid;
use super::data_page::{DataPage, Presence};
use super::file_range::FileRange;
use super::plain::{self, Word};

/// How a plain page stores each value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Strings,
    Words32,
    Words64,
}

impl Layout {
    /// The layout of a column whose stored values are those of `data_type` as they stand.
    pub(super) fn of(column: &ColumnDescriptor, data_type: &DataType) -> Option<Self> {
        use Storage::*;
        if column.max_rep_level() > 0 || column.max_def_level() > 1 {
            return None;
        }
        match (column.physical_type(), Storage::of(data_type), data_type) {
            (PhysicalType::BYTE_ARRAY, _, DataType::Utf8 | DataType::Binary) => Some(Self::Strings),
            (PhysicalType::INT32, Some(I8 | I16 | I32 | U8 | U16 | U32), _) => Some(Self::Words32),
            (PhysicalType::FLOAT, Some(F32), _) => Some(Self::Words32),
            (PhysicalType::INT64, Some(I64 | U64), _) | (PhysicalType::DOUBLE, Some(F64), _) => {
                Some(Self::Words64)
            }
            _ => None,
        }
    }
}

/// Where a data page is.
#[derive(Clone, Copy)]
pub(super) struct PageStart {
    /// The rows of its column chunk before it.
    pub(super) row: usize,
    offset: u64,
}

pub(super) struct PageDecoder {
    bytes: FileRange,
    pages: SerializedPageReader<FileRange>,
    /// The column chunk from its start, if it was resumed without its dictionary, which may yet be needed.
    head: Option<SerializedPageReader<FileRange>>,
    layout: Layout,
    data_type: DataType,
    is_optional: bool,
    pub(super) dictionary: Option<ArrayRef>,
    /// A page that has been read but not decoded.
    page: Option<DataPage>,
    /// Whether a page was met in an encoding that we can't decode.
    is_stuck: bool,
    /// The pages that were read for the latest slice, and the one after them.
    starts: Vec<PageStart>,
    rows: usize,
    /// The rows of the pages that have not been read.
    unread: usize,
    presence: Presence,
}

impl PageDecoder {
    /// Starts at one of a column chunk's pages, or else at its first. The dictionary may be known already.
    pub(super) fn new(
        bytes: &FileRange,
        chunk: &ColumnChunkMetaData,
        layout: Layout,
        data_type: &DataType,
        start: Option<PageStart>,
        dictionary: Option<ArrayRef>,
    ) -> Result<Self> {
        let (rows, (offset, length)) = (chunk.num_values().try_into()?, chunk.byte_range());
        let reader = |bytes: FileRange, chunk: &ColumnChunkMetaData| {
            SerializedPageReader::new(Arc::new(bytes), chunk, rows, None)
        };
        let (pages, head) = match start {
            None => (reader(bytes.clone(), chunk)?, None),
            Some(start) => {
                let rest = (chunk.clone().into_builder().set_dictionary_page_offset(None))
                    .set_data_page_offset(start.offset.try_into()?)
                    .set_total_compressed_size((offset + length - start.offset).try_into()?);
                let head = bytes.up_to(start.offset).filter(|_| dictionary.is_none());
                (reader(bytes.clone(), &rest.build()?)?, head.map(|bytes| reader(bytes, chunk)).transpose()?)
            }
        };
        let start = start.unwrap_or(PageStart { row: 0, offset });
        Ok(Self {
            bytes: bytes.clone(),
            pages,
            head,
            layout,
            data_type: data_type.clone(),
            is_optional: chunk.column_descr().max_def_level() == 1,
            dictionary,
            page: None,
            is_stuck: false,
            starts: vec![start],
            rows,
            unread: rows - start.row,
            presence: Presence::default(),
        })
    }

    /// The start of the page that holds a row of the latest slice, or the row after it.
    pub(super) fn page_of(&self, row: usize) -> Option<PageStart> {
        self.starts.iter().rfind(|start| start.row <= row).copied()
    }

    /// The bytes of a page that has been read but not decoded.
    pub(super) fn page_bytes(&self) -> usize {
        self.page.as_ref().map_or(0, |page| page.values.len())
    }

    /// Decodes one page, and then as many like it as fit in `rows`.
    /// Gives `None` at the end, or at a page in another encoding.
    pub(super) fn next_slice(&mut self, rows: usize) -> Result<Option<ColumnSlice>> {
        self.starts.drain(..self.starts.len().saturating_sub(2));
        self.advance()?;
        let Some(page) = &self.page else { return Ok(None) };
        let rows = rows.clamp(page.rows, page.rows + self.unread);
        Ok(Some(match (self.kept_dictionary(page).cloned(), self.layout) {
            (Some(values), _) => {
                let codes =
                    with_width!(values.len(), C => C::wrap(self.codes::<C>(rows, values.len())?.into()));
                ColumnSlice::Coded { codes, values }
            }
            (None, Layout::Words32) => ColumnSlice::Plain(self.numbers::<u32>(rows)?),
            (None, Layout::Words64) => ColumnSlice::Plain(self.numbers::<u64>(rows)?),
            (None, Layout::Strings) => {
                self.presence.read(page)?;
                let nulls = self.presence.nulls();
                let strings = plain::strings(&page.values, page.rows, nulls, &self.data_type)?;
                self.page = None;
                ColumnSlice::Plain(strings)
            }
        }))
    }

    /// The page's dictionary, unless it is of so many numbers that codes would save nothing.
    fn kept_dictionary(&self, page: &DataPage) -> Option<&ArrayRef> {
        let worthwhile = |values: &&ArrayRef| {
            let is_narrowed = values.data_type().primitive_width().is_some_and(|width| width < 4);
            let most = (self.rows / 2).clamp(u8::MAX.into(), u16::MAX.into());
            self.layout == Layout::Strings || is_narrowed || values.len() <= most
        };
        self.dictionary.as_ref().filter(|_| page.is_coded).filter(worthwhile)
    }

    fn codes<C: Code>(&mut self, rows: usize, entries: usize) -> Result<Vec<C>> {
        let mut codes = Vec::with_capacity(rows);
        while let Some(page) = &self.page
            && page.is_coded
            && codes.len() + page.rows <= rows
        {
            let known = self.presence.read(page)?;
            let start = codes.len();
            codes.resize(start + page.rows, C::default());
            page.read_codes(entries, &mut codes[start..start + known])?;
            self.presence.spread(&mut codes[start..], C::usize_as(entries));
            self.finish_page(codes.len() < rows)?;
        }
        codes.shrink_to_fit();
        Ok(codes)
    }

    fn numbers<W: Word>(&mut self, rows: usize) -> Result<ArrayRef> {
        let mut words: Vec<W> = Vec::with_capacity(rows);
        let mut nulls = NullBufferBuilder::new(rows);
        let mut codes: Vec<u32> = Vec::new();
        while let Some(page) = &self.page
            && self.kept_dictionary(page).is_none()
            && words.len() + page.rows <= rows
        {
            let known = self.presence.read(page)?;
            let start = words.len();
            if let Some(values) = self.dictionary.as_ref().filter(|_| page.is_coded) {
                let values: &[W] = stored(values);
                codes.resize(known, 0);
                page.read_codes(values.len(), &mut codes)?;
                words.extend(codes.iter().map(|&code| values[code as usize]));
            } else {
                plain::append_words(&page.values, known, &mut words)?;
            }
            words.resize(start + page.rows, W::default());
            self.presence.spread(&mut words[start..], W::default());
            match self.presence.nulls() {
                Some(page_nulls) => nulls.append_buffer(&page_nulls),
                None => nulls.append_n_non_nulls(page.rows),
            }
            self.finish_page(words.len() < rows)?;
        }
        Ok(plain::numbers(words, nulls.finish(), &self.data_type))
    }

    fn finish_page(&mut self, wants_more: bool) -> Result<()> {
        // Letting go of the last page first lets its buffer be used again.
        self.page = None;
        if wants_more { self.advance() } else { Ok(()) }
    }

    /// Reads up to the next page that has rows, unless one is waiting.
    fn advance(&mut self) -> Result<()> {
        while self.unread > 0 && self.page.is_none() && !self.is_stuck {
            match self.pages.get_next_page()?.ok_or_else(|| invalid("it has too few rows"))? {
                Page::DictionaryPage { .. } if self.dictionary.is_some() => {
                    return Err(invalid("it has two dictionaries"));
                }
                page @ Page::DictionaryPage { .. } => self.take_dictionary(Some(page))?,
                page if page.num_values() == 0 => {}
                page => {
                    let Some(page) = DataPage::split(page, self.is_optional)? else {
                        self.is_stuck = true;
                        break;
                    };
                    if page.is_coded && self.dictionary.is_none() {
                        let first = self.head.take().map_or(Ok(None), |mut head| head.get_next_page())?;
                        self.take_dictionary(first)?;
                    }
                    self.unread =
                        self.unread.checked_sub(page.rows).ok_or_else(|| invalid("it has too many rows"))?;
                    self.page = Some(page);
                }
            }
            self.starts.push(PageStart { row: self.rows - self.unread, offset: self.bytes.page_end() });
        }
        Ok(())
    }

    fn take_dictionary(&mut self, page: Option<Page>) -> Result<()> {
        let Some(Page::DictionaryPage { buf, num_values, .. }) = page else {
            return Err(invalid("its dictionary is missing"));
        };
        self.dictionary = Some(plain::array(&buf, num_values as usize, self.layout, &self.data_type)?);
        Ok(())
    }
}
