//! A forest's nodes hold only the numbers of their rows. This fetches the codes of the features that one draws.

use arrowwood_table::{Codes as TableCodes, Column as TableColumn};
use bytemuck::{Pod, cast_slice_mut};
use rayon::prelude::*;

use super::{Codes, MultiTarget, NodeColumn, NodeLabels, Rows, Targets};

/// A table of fewer cells than this stays in the cache, however it is read.
const LEAST_TRANSPOSED_CELLS: usize = 1 << 19;
/// A longer row than this spans too many lines of the cache for its cells to share them.
const MOST_TRANSPOSED_COLUMNS: usize = 256;
/// With less than one of the table's rows in this many, a node's rows share no line of a column.
const SPARSE: usize = 32;
/// Rows are transposed this many at a time.
const TRANSPOSED_ROWS: usize = 512;

/// A table that rows are fetched from.
pub(crate) struct FeatureSource<'a> {
    columns: &'a [TableColumn],
    /// The one-byte codes again, a row at a time, or nothing. Whichever features the nodes of a small
    /// subtree draw, they then find them in the same few lines of the cache.
    by_row: Vec<u8>,
    /// Up to this many rows are fetched from there.
    sparse_rows: usize,
}

impl<'a> FeatureSource<'a> {
    pub fn new(columns: &'a [TableColumn]) -> Self {
        let (width, rows) = (columns.len(), columns.first().map_or(0, TableColumn::len));
        if rows * width < LEAST_TRANSPOSED_CELLS || width > MOST_TRANSPOSED_COLUMNS {
            return Self { columns, by_row: Vec::new(), sparse_rows: 0 };
        }
        let mut by_row = vec![0; rows * width];
        by_row.par_chunks_mut(TRANSPOSED_ROWS * width).enumerate().for_each(|(block, cells)| {
            for (feature, column) in columns.iter().enumerate() {
                if let TableCodes::U8(codes) = column.codes() {
                    let codes = &codes[block * TRANSPOSED_ROWS..];
                    cells.chunks_exact_mut(width).zip(codes).for_each(|(row, &code)| row[feature] = code);
                }
            }
        });
        Self { columns, by_row, sparse_rows: rows / SPARSE }
    }

    /// Copies a feature's codes for some rows into a buffer, at their own width, and says whether their
    /// values vary.
    pub fn fetch(&self, feature: u32, ids: &[u32], buffer: &mut Vec<u32>) -> bool {
        /// The one code of all the rows, if they have one.
        fn copy<C: Pod + Eq + Into<u32>>(
            codes: &[C],
            stride: usize,
            ids: &[u32],
            out: &mut [C],
        ) -> Option<u32> {
            gather::<C, C>(codes, stride, ids, out);
            let (first, out) = (out[0], &out[..ids.len()]);
            out.chunks(64)
                .all(|block| block.iter().fold(true, |all, &code| all & (code == first)))
                .then(|| first.into())
        }

        let source = &self.columns[feature as usize];
        let words = (ids.len() * width(source)).div_ceil(size_of::<u32>());
        buffer.resize(buffer.len().max(words), 0);
        let only = match source.codes() {
            TableCodes::U8(_) if ids.len() <= self.sparse_rows => {
                copy(&self.by_row[feature as usize..], self.columns.len(), ids, cast_slice_mut(buffer))
            }
            TableCodes::U8(codes) => copy(codes, 1, ids, cast_slice_mut(buffer)),
            TableCodes::U16(codes) => copy(codes, 1, ids, cast_slice_mut(buffer)),
            TableCodes::U32(codes) => copy(codes, 1, ids, buffer),
        };
        match (only, source.bins()) {
            (Some(code), Some(bins))
                if (code as usize) < source.cardinality() && !bins.is_single(code as u8) =>
            {
                let mut keys = Vec::new();
                bins.gather(ids, &mut keys);
                keys.iter().any(|&key| key != keys[0])
            }
            _ => only.is_none(),
        }
    }

    /// Writes a feature's codes for a few rows.
    pub fn read(&self, feature: u32, ids: &[u32], out: &mut [u32]) {
        match &self.columns[feature as usize] {
            source if ids.len() > self.sparse_rows || width(source) > 1 => read_codes(source, ids, out),
            _ => gather(&self.by_row[feature as usize..], self.columns.len(), ids, out),
        }
    }
}

/// Copies the codes of some rows, which lie `stride` apart. Unrolled, more of the loads are under way at once.
#[inline(always)]
fn gather<C: Copy + Into<D>, D>(codes: &[C], stride: usize, ids: &[u32], out: &mut [D]) {
    const WAYS: usize = 8;
    let ((outs, last_outs), (blocks, last_ids)) =
        (out[..ids.len()].as_chunks_mut::<WAYS>(), ids.as_chunks::<WAYS>());
    for (outs, ids) in outs.iter_mut().zip(blocks) {
        (0..WAYS).for_each(|way| outs[way] = codes[ids[way] as usize * stride].into());
    }
    last_outs.iter_mut().zip(last_ids).for_each(|(out, &id)| *out = codes[id as usize * stride].into());
}

/// Writes a column's codes for some rows.
pub(super) fn read_codes(source: &TableColumn, ids: &[u32], out: &mut [u32]) {
    match source.codes() {
        TableCodes::U8(codes) => gather(codes, 1, ids, out),
        TableCodes::U16(codes) => gather(codes, 1, ids, out),
        TableCodes::U32(codes) => gather(codes, 1, ids, out),
    }
}

fn width(source: &TableColumn) -> usize {
    match source.codes() {
        TableCodes::U8(_) => 1,
        TableCodes::U16(_) => 2,
        TableCodes::U32(_) => 4,
    }
}

impl<'a> Rows<'a> {
    /// The same rows for the length of one search, with no columns, and with any `multi_target` targets.
    pub fn lend<'s>(&'s mut self, multi_target: Option<&'s MultiTarget>) -> Rows<'s> {
        self.labels.drop_absent_classes();
        let targets = match &mut self.labels.targets {
            Targets::Classes(runs) => Targets::Classes(runs.clone()),
            &mut Targets::Numbers { ref mut values, extent, int_weight, scale } => {
                Targets::Numbers { values, extent, int_weight, scale }
            }
        };
        let labels = NodeLabels { weights: self.labels.weights, targets, multi_target };
        Rows { depth: self.depth, labels, ids: self.ids, columns: Vec::new() }
    }

    /// The rows with some of a table's features, each of which was [fetched](FeatureSource::fetch) into the next
    /// buffer.
    pub fn with_fetched(self, table: &[TableColumn], features: &[u32], buffers: &'a mut [Vec<u32>]) -> Self {
        let rows = self.ids.len();
        let columns = features.iter().zip(buffers).map(|(&feature, buffer)| {
            let source = &table[feature as usize];
            let codes = match width(source) {
                1 => Codes::U8(&mut cast_slice_mut(buffer)[..rows]),
                2 => Codes::U16(&mut cast_slice_mut(buffer)[..rows]),
                _ => Codes::U32(&mut buffer[..rows]),
            };
            let missing = source.cardinality() as u32;
            NodeColumn {
                feature,
                slots: missing + u32::from(source.has_missing()),
                missing,
                codes,
                histogram: Vec::new(),
            }
        });
        Self { columns: columns.collect(), ..self }
    }
}
