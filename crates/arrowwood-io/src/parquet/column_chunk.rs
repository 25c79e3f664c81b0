//! Reading a column chunk, which is Parquet's name for one column of one row group.

use arrow::array::ArrayRef;
use arrowwood_table::{ColumnSlice, value_type};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::errors::{ParquetError, Result};

use super::ParquetFile;
use super::file_range::FileRange;
use super::pages::{Layout, PageDecoder, PageStart};
use crate::decode::batches::normalise;
use crate::decode::nested::descend;

/// Few enough that a batch of long text is unlikely to overflow an array.
const ARROW_BATCH_ROWS: usize = 64 * 1024;
/// What the Arrow reader may hold: a page and a dictionary, of the size that writers aim at.
const ARROW_READER_BYTES: usize = 2 << 20;
/// What the larger decompressors hold.
const DECOMPRESSOR_BYTES: usize = 256 * 1024;

/// Decodes with a [`PageDecoder`] for as long as that can, and from there with the Arrow reader.
pub(super) struct ColumnChunkReader {
    group: usize,
    leaf: usize,
    /// The column's position in the flat schema.
    position: usize,
    range: FileRange,
    own: Option<PageDecoder>,
    arrow: Option<ParquetRecordBatchReader>,
    /// Rows that were decoded but not taken.
    surplus: Option<ColumnSlice>,
    decoded: usize,
    rows: usize,
}

/// Where to resume a column chunk whose reader was closed to save memory. The default is its start.
#[derive(Default)]
pub(super) struct Bookmark {
    row: usize,
    /// The page that holds that row, unless the Arrow reader is to find it.
    page: Option<PageStart>,
    dictionary: Option<ArrayRef>,
}

impl ColumnChunkReader {
    pub(super) fn open(
        file: &ParquetFile,
        bytes: &FileRange,
        group: usize,
        position: usize,
        Bookmark { row, page, dictionary }: Bookmark,
    ) -> Result<Self> {
        let leaf = file.footer.shape.leaves[position];
        let row_group = file.footer.metadata.row_group(group);
        let metadata = row_group.column(leaf);
        if metadata.num_values() != row_group.num_rows() {
            return Err(invalid("its row counts disagree"));
        }
        let (start, length) = metadata.byte_range();
        let range = start.checked_add(length).and_then(|end| bytes.up_to(end));
        let range = range.ok_or_else(|| invalid("it ends outside the file"))?;

        let data_type = value_type(file.footer.shape.flat.schema.field(position).data_type());
        let layout = Layout::of(metadata.column_descr(), data_type).filter(|_| row == 0 || page.is_some());
        let own =
            layout.map(|layout| PageDecoder::new(&range, metadata, layout, data_type, page, dictionary));
        let mut chunk = Self {
            group,
            leaf,
            position,
            range,
            own: own.transpose()?,
            arrow: None,
            surplus: None,
            decoded: page.map_or(row, |page| page.row),
            rows: row_group.num_rows().try_into()?,
        };
        chunk.next_slices(file, row - chunk.decoded)?;
        Ok(chunk)
    }

    /// About how many bytes it holds while it stays open, apart from its dictionary.
    pub(super) fn held_bytes(&self, file: &ParquetFile) -> usize {
        let metadata = file.footer.metadata.row_group(self.group).column(self.leaf);
        let has_decompressor =
            matches!(metadata.compression(), Compression::ZSTD(_) | Compression::BROTLI(_));
        let decoder = match (&self.arrow, &self.own) {
            (None, Some(own)) => own.page_bytes(),
            _ => ARROW_READER_BYTES.min(metadata.uncompressed_size() as usize),
        };
        let surplus = self.surplus.as_ref().map_or(0, |slice| match slice {
            ColumnSlice::Plain(array) => array.get_buffer_memory_size(),
            ColumnSlice::Coded { codes, .. } => codes.as_array().get_buffer_memory_size(),
        });
        self.range.window_bytes() + usize::from(has_decompressor) * DECOMPRESSOR_BYTES + decoder + surplus
    }

    pub(super) fn dictionary_bytes(&self) -> usize {
        self.own
            .as_ref()
            .and_then(|own| own.dictionary.as_ref())
            .map_or(0, |values| values.get_buffer_memory_size())
    }

    /// Closes it, after the last row that was taken.
    pub(super) fn into_bookmark(self, keeps_dictionary: bool) -> Bookmark {
        let row = self.decoded - self.surplus.map_or(0, |slice| slice.len());
        let own = self.own.filter(|_| self.arrow.is_none());
        let page = own.as_ref().and_then(|own| own.page_of(row));
        Bookmark { row, page, dictionary: own.and_then(|own| own.dictionary).filter(|_| keeps_dictionary) }
    }

    /// The next slice, of about `rows` rows; or `None` after the row group's last row.
    pub(super) fn next_slice(&mut self, file: &ParquetFile, rows: usize) -> Result<Option<ColumnSlice>> {
        if self.surplus.is_some() || self.decoded == self.rows {
            return Ok(self.surplus.take());
        }
        let own = self.own.as_mut().map_or(Ok(None), |own| own.next_slice(rows))?;
        let slice = own.map_or_else(|| self.next_from_arrow(file, rows), Ok)?;
        self.decoded += slice.len();
        if self.decoded > self.rows {
            return Err(invalid("it has too many rows"));
        }
        Ok(Some(slice))
    }

    /// The next `rows` rows, cut into slices of `block_rows` and a last one of the rest.
    pub(super) fn take(
        &mut self,
        file: &ParquetFile,
        rows: usize,
        block_rows: usize,
    ) -> Result<Vec<ColumnSlice>> {
        let mut slices = self.next_slices(file, rows)?.into_iter();
        let mut rest = None;
        let block = |start: usize| {
            let next = || Ok(rest.take().or_else(|| slices.next()));
            let (parts, surplus) = gather(block_rows.min(rows - start), next)?;
            rest = surplus;
            Ok(ColumnSlice::concat(&parts)?)
        };
        (0..rows).step_by(block_rows).map(block).collect()
    }

    /// Exactly the next `rows` rows.
    fn next_slices(&mut self, file: &ParquetFile, rows: usize) -> Result<Vec<ColumnSlice>> {
        let mut left = rows;
        let next = || {
            self.next_slice(file, left)
                .inspect(|slice| left = left.saturating_sub(slice.as_ref().map_or(0, ColumnSlice::len)))
        };
        let (slices, surplus) = gather(rows, next)?;
        self.surplus = surplus;
        Ok(slices)
    }

    fn next_from_arrow(&mut self, file: &ParquetFile, rows: usize) -> Result<ColumnSlice> {
        let reader = match &mut self.arrow {
            Some(reader) => reader,
            unopened => {
                let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
                    self.range.clone(),
                    file.arrow_metadata()?,
                );
                let leaf = ProjectionMask::leaves(builder.parquet_schema(), [self.leaf]);
                let builder = builder.with_projection(leaf).with_row_groups(vec![self.group]);
                unopened.insert(
                    builder
                        .with_offset(self.decoded)
                        .with_batch_size(rows.clamp(1024, ARROW_BATCH_ROWS))
                        .build()?,
                )
            }
        };
        let batch = reader.next().ok_or_else(|| invalid("it has too few rows"))??;
        let depth = file.flat().paths[self.position].len() - 1;
        let stored = descend(batch.column(0), std::iter::repeat_n(0, depth))?;
        Ok(ColumnSlice::Plain(normalise(&file.flat().decode(self.position, stored)?)?))
    }
}

/// The slices that make up `rows` rows, and what is left of the last of them.
fn gather(
    mut rows: usize,
    mut next: impl FnMut() -> Result<Option<ColumnSlice>>,
) -> Result<(Vec<ColumnSlice>, Option<ColumnSlice>)> {
    let mut slices = Vec::new();
    while rows > 0 {
        let slice = next()?.ok_or_else(|| invalid("it has too few rows"))?;
        if slice.len() > rows {
            slices.push(slice.slice(0, rows));
            return Ok((slices, Some(slice.slice(rows, slice.len() - rows))));
        }
        rows -= slice.len();
        slices.push(slice);
    }
    Ok((slices, None))
}

pub(super) fn invalid(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}
