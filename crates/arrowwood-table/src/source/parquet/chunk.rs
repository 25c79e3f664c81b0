//! One column of one row group, as a sequence of pieces.

use std::sync::Arc;

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::errors::{ParquetError, Result};
use parquet::file::serialized_reader::SerializedPageReader;

use super::ParquetFile;
use super::file_range::FileRange;
use super::pages::{Layout, PageDecoder};
use crate::source::batches::normalise;
use crate::source::nested::descend;
use crate::{Piece, value_type};

/// Few enough that a batch of long text is unlikely to overflow an array.
const ARROW_BATCH_ROWS: usize = 64 * 1024;

/// Decodes with a [`PageDecoder`] for as long as that can, and from there with the Arrow reader.
pub(super) struct Chunk {
    group: usize,
    leaf: usize,
    /// The number of structs around the column.
    depth: usize,
    range: FileRange,
    piece_rows: usize,
    own: Option<PageDecoder>,
    arrow: Option<ParquetRecordBatchReader>,
    /// Rows that were decoded but not taken.
    surplus: Option<Piece>,
    decoded: usize,
    rows: usize,
}

impl Chunk {
    /// Prepares to decode a field in pieces of about `piece_rows` rows.
    pub(super) fn open(
        file: &ParquetFile,
        bytes: &FileRange,
        group: usize,
        position: usize,
        piece_rows: usize,
    ) -> Result<Self> {
        let leaf = file.footer.shape.leaves[position];
        let row_group = file.footer.metadata.row_group(group);
        let metadata = row_group.column(leaf);
        if metadata.num_values() != row_group.num_rows() {
            return Err(invalid("its row counts disagree"));
        }
        let rows = row_group.num_rows().try_into()?;
        let (start, length) = metadata.byte_range();
        let range = start.checked_add(length).and_then(|end| bytes.up_to(end));
        let range = range.ok_or_else(|| invalid("it ends outside the file"))?;

        let data_type = value_type(file.footer.shape.flat.schema.field(position).data_type());
        let own = Layout::of(metadata.column_descr(), data_type).map(|layout| {
            let pages = SerializedPageReader::new(Arc::new(range.clone()), metadata, rows, None)?;
            PageDecoder::new(pages, rows, metadata.column_descr(), layout, data_type)
        });
        Ok(Self {
            group,
            leaf,
            depth: file.footer.shape.flat.paths[position].len() - 1,
            range,
            piece_rows,
            own: own.transpose()?,
            arrow: None,
            surplus: None,
            decoded: 0,
            rows,
        })
    }

    /// The next piece, or `None` after the row group's last row.
    pub(super) fn next_piece(&mut self, file: &ParquetFile) -> Result<Option<Piece>> {
        if self.surplus.is_some() || self.decoded == self.rows {
            return Ok(self.surplus.take());
        }
        let own = self.own.as_mut().map_or(Ok(None), |own| own.next_piece(self.piece_rows))?;
        let piece = own.map_or_else(|| self.next_from_arrow(file), Ok)?;
        self.decoded += piece.len();
        if self.decoded > self.rows {
            return Err(invalid("it has too many rows"));
        }
        Ok(Some(piece))
    }

    /// The next `rows` rows, cut into pieces of `block_rows` and a last one of the rest.
    pub(super) fn take(&mut self, file: &ParquetFile, rows: usize, block_rows: usize) -> Result<Vec<Piece>> {
        let lengths = (0..rows).step_by(block_rows).map(|start| block_rows.min(rows - start));
        lengths.map(|length| self.take_exactly(file, length)).collect()
    }

    fn take_exactly(&mut self, file: &ParquetFile, mut rows: usize) -> Result<Piece> {
        let mut parts = Vec::new();
        while rows > 0 {
            let piece = self.next_piece(file)?.ok_or_else(|| invalid("it has too few rows"))?;
            if parts.is_empty() && piece.len() == rows {
                return Ok(piece);
            }
            let taken = rows.min(piece.len());
            self.surplus = (taken < piece.len()).then(|| piece.slice(taken, piece.len() - taken));
            parts.push(piece.slice(0, taken));
            rows -= taken;
        }
        Ok(Piece::concat(&parts)?)
    }

    fn next_from_arrow(&mut self, file: &ParquetFile) -> Result<Piece> {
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
                        .with_batch_size(self.piece_rows.min(ARROW_BATCH_ROWS))
                        .build()?,
                )
            }
        };
        let batch = reader.next().ok_or_else(|| invalid("it has too few rows"))??;
        Ok(Piece::Plain(normalise(&descend(batch.column(0), std::iter::repeat_n(0, self.depth))?)?))
    }
}

pub(super) fn invalid(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}
