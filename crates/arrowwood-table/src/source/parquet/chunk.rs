//! One column of one row group, as a sequence of pieces.

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::errors::{ParquetError, Result};

use super::ParquetFile;
use super::file_range::FileRange;
use crate::Piece;
use crate::source::batches::normalise;

pub(super) struct Chunk {
    decoder: ParquetRecordBatchReader,
    /// Rows that were decoded but not taken.
    surplus: Option<Piece>,
    /// The number of rows not yet decoded.
    remaining: usize,
}

impl Chunk {
    /// Prepares to decode pieces of about `piece_rows` rows.
    pub(super) fn open(file: &ParquetFile, group: usize, position: usize, piece_rows: usize) -> Result<Self> {
        let leaf = file.leaves[position];
        let row_group = file.metadata.row_group(group);
        let metadata = row_group.column(leaf);
        let (start, length) = metadata.byte_range();
        let end = start.checked_add(length).filter(|&end| end <= file.bytes);
        let range =
            FileRange::new(file.file.clone(), end.ok_or_else(|| invalid("it ends outside the file"))?);
        if metadata.num_values() != row_group.num_rows() {
            return Err(invalid("its row counts disagree"));
        }

        let decoder = ParquetRecordBatchReaderBuilder::new_with_metadata(range, file.arrow_metadata()?)
            .with_projection(ProjectionMask::leaves(row_group.schema_descr(), [leaf]))
            .with_row_groups(vec![group])
            .with_batch_size(piece_rows)
            .build()?;
        Ok(Self { decoder, surplus: None, remaining: row_group.num_rows().try_into()? })
    }

    /// The next piece, or `None` after the row group's last row.
    pub(super) fn next_piece(&mut self) -> Result<Option<Piece>> {
        if self.surplus.is_some() || self.remaining == 0 {
            return Ok(self.surplus.take());
        }
        let batch = self.decoder.next().ok_or_else(|| invalid("it has too few rows"))??;
        let piece = Piece::Plain(normalise(batch.column(0))?);
        self.remaining =
            self.remaining.checked_sub(piece.len()).ok_or_else(|| invalid("it has too many rows"))?;
        Ok(Some(piece))
    }

    /// The next `rows` rows, cut into pieces of `block_rows` and a last one of the rest.
    pub(super) fn take(&mut self, rows: usize, block_rows: usize) -> Result<Vec<Piece>> {
        let lengths = (0..rows).step_by(block_rows).map(|start| block_rows.min(rows - start));
        lengths.map(|length| self.take_exactly(length)).collect()
    }

    fn take_exactly(&mut self, mut rows: usize) -> Result<Piece> {
        let mut parts = Vec::new();
        while rows > 0 {
            let piece = self.next_piece()?.ok_or_else(|| invalid("it has too few rows"))?;
            let taken = rows.min(piece.len());
            self.surplus = (taken < piece.len()).then(|| piece.slice(taken, piece.len() - taken));
            parts.push(piece.slice(0, taken));
            rows -= taken;
        }
        Ok(Piece::concat(&parts)?)
    }
}

pub(super) fn invalid(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}
