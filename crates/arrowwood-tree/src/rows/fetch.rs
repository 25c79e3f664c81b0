//! Rows that are known by their numbers in a table, whose columns are fetched when they are wanted.

use arrowwood_table::{Codes as TableCodes, Column as TableColumn};
use bytemuck::{Pod, cast_slice_mut};

use super::{Codes, Column, Labels, Rows, Several, Targets};

/// Copies the codes of some rows into a buffer, at their own width, and says whether their values vary.
pub(crate) fn fetch(source: &TableColumn, ids: &[u32], buffer: &mut Vec<u32>) -> bool {
    /// The one code of all the rows, if they have one.
    fn copy<C: Pod + Eq + Into<u32>>(codes: &[C], ids: &[u32], out: &mut [C]) -> Option<u32> {
        out.iter_mut().zip(ids).for_each(|(out, &id)| *out = codes[id as usize]);
        let (first, out) = (out[0], &out[..ids.len()]);
        out.chunks(64)
            .all(|block| block.iter().fold(true, |all, &code| all & (code == first)))
            .then(|| first.into())
    }

    let words = (ids.len() * width(source)).div_ceil(size_of::<u32>());
    buffer.resize(buffer.len().max(words), 0);
    let only = match source.codes() {
        TableCodes::U8(codes) => copy(codes, ids, cast_slice_mut(buffer)),
        TableCodes::U16(codes) => copy(codes, ids, cast_slice_mut(buffer)),
        TableCodes::U32(codes) => copy(codes, ids, buffer),
    };
    match (only, source.bins()) {
        (Some(code), Some(bins)) if (code as usize) < source.cardinality() && !bins.is_single(code as u8) => {
            let mut keys = Vec::new();
            bins.gather(ids, &mut keys);
            keys.iter().any(|&key| key != keys[0])
        }
        _ => only.is_none(),
    }
}

/// Writes the codes of a few rows.
pub(crate) fn read_codes(source: &TableColumn, ids: &[u32], out: &mut [u32]) {
    fn copy<C: Copy + Into<u32>>(codes: &[C], ids: &[u32], out: &mut [u32]) {
        out.iter_mut().zip(ids).for_each(|(out, &id)| *out = codes[id as usize].into());
    }
    match source.codes() {
        TableCodes::U8(codes) => copy(codes, ids, out),
        TableCodes::U16(codes) => copy(codes, ids, out),
        TableCodes::U32(codes) => copy(codes, ids, out),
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
    /// The same rows for the length of one search, with no columns, and with any `several` targets.
    pub fn lend<'s>(&'s mut self, several: Option<&'s Several>) -> Rows<'s> {
        self.labels.drop_absent_classes();
        let targets = match &mut self.labels.targets {
            Targets::Classes(runs) => Targets::Classes(runs.clone()),
            &mut Targets::Numbers { ref mut values, extent, mass, scale } => {
                Targets::Numbers { values, extent, mass, scale }
            }
        };
        let labels = Labels { weights: self.labels.weights, targets, several };
        Rows { depth: self.depth, labels, ids: self.ids, columns: Vec::new() }
    }

    /// The rows with some of a table's features, each of which was [fetched](fetch) into the next buffer.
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
            Column {
                feature,
                slots: missing + u32::from(source.has_missing()),
                missing,
                codes,
                table: Vec::new(),
            }
        });
        Self { columns: columns.collect(), ..self }
    }
}
