//! Counting a node's targets against its columns.

use std::ops::Range;

use arrowwood_count::{Code, Kernel};
use smallvec::SmallVec;

use super::labels::placed;
use super::moments::Moments;
use super::several::Parts;
use super::{Codes, Column, Labels, Run, Several, Targets, with_codes};

/// Rows whose moments are worked out at a time: 64 KiB of them, which stay in cache for every column.
const BLOCK_ROWS: usize = 2048;
/// Below this many rows, a class is counted straight into its table, without the kernel's own.
const LEAST_KERNEL_ROWS: usize = 24;

#[derive(Default)]
pub(crate) struct CountBuffers {
    counts: Vec<u32>,
    sums: Vec<i64>,
    moments: Vec<Moments>,
}

impl Labels<'_> {
    /// Into how many shares a thread to divide the columns. Each share works out the rows' moments anew.
    pub fn shares(&self) -> usize {
        if self.scale().is_some() || self.several.is_some() { 1 } else { 16 }
    }

    /// Replaces `out` with the moments of some rows of a numeric target.
    pub fn expand(&self, kernel: Kernel, rows: Range<usize>, out: &mut Vec<Moments>) {
        let &Targets::Numbers { ref values, scale, .. } = &self.targets else { return out.clear() };
        out.resize(rows.len(), Moments::default());
        let pairs = out.iter_mut().zip(&values[rows.clone()]);
        kernel.vectorise(
            #[inline(always)]
            || match self.weights.get(rows) {
                Some(weights) if !weights.is_empty() => {
                    for ((out, &value), &weight) in pairs.zip(weights) {
                        *out = scale.moments(value, weight);
                    }
                }
                _ => {
                    for (out, &value) in pairs {
                        *out = scale.moments(value, 1);
                    }
                }
            },
        );
    }

    /// Adds these rows to the table of each column, whose rows they are. An empty table counts as zeros.
    pub fn count<'c, 'r: 'c>(
        &self,
        kernel: Kernel,
        columns: impl Iterator<Item = &'c mut Column<'r>>,
        buffers: &mut CountBuffers,
    ) {
        let lanes = self.lanes();
        let columns = columns.map(|column| {
            if column.table.is_empty() {
                // Classes drop out from node to node, and an allocator keeps pages for every size it is asked for.
                let cells = column.slots as usize * lanes;
                column.table = vec![
                    0;
                    column.slots as usize
                        * if lanes > 8 { lanes.next_power_of_two() } else { lanes }
                ];
                column.table.truncate(cells);
            }
            (&column.codes, column.table.as_mut_slice())
        });
        if let Some(several) = self.several {
            return several.count(kernel, self.len(), columns.collect(), &mut buffers.moments);
        }
        match &self.targets {
            Targets::Classes(runs) => columns.for_each(|(codes, table)| {
                with_codes!(codes, codes => self.count_classes(kernel, runs, codes, table, buffers));
            }),
            Targets::Numbers { .. } => {
                count_moments(kernel, self.len(), columns, &mut buffers.moments, |rows, out| {
                    self.expand(kernel, rows, out)
                })
            }
        }
    }

    fn count_classes<C: Code>(
        &self,
        kernel: Kernel,
        runs: &[Run],
        codes: &[C],
        table: &mut [i64],
        buffers: &mut CountBuffers,
    ) {
        let lanes = runs.len();
        let slots = table.len() / lanes;
        for (lane, (_, rows)) in placed(runs).enumerate() {
            let codes = &codes[rows.clone()];
            let cells = table.chunks_exact_mut(lanes).map(|cells| &mut cells[lane]);
            if codes.len() < LEAST_KERNEL_ROWS.max(slots) {
                for (row, &code) in rows.zip(codes) {
                    table[code.into() as usize * lanes + lane] += self.mass_at(row);
                }
            } else if self.weights.is_empty() {
                kernel.histogram(codes, zeroed(&mut buffers.counts, slots));
                cells.zip(&buffers.counts).for_each(|(cell, &count)| *cell += i64::from(count));
            } else {
                kernel.sum(codes, &self.weights[rows], zeroed(&mut buffers.sums, slots));
                cells.zip(&buffers.sums).for_each(|(cell, &sum)| *cell += sum);
            }
        }
    }
}

impl Several {
    /// Counts so many rows into the table of each column, which must be zeros.
    fn count(
        &self,
        kernel: Kernel,
        rows: usize,
        mut columns: Vec<(&Codes, &mut [i64])>,
        moments: &mut Vec<Moments>,
    ) {
        match &self.parts {
            Parts::Classes(parts, entries) => {
                for (block, entries) in entries.chunks(BLOCK_ROWS * parts.len()).enumerate() {
                    for (codes, table) in &mut columns {
                        with_codes!(codes, codes => add_entries(&codes[block * BLOCK_ROWS..], entries, [parts.len(), self.lanes], table));
                    }
                }
            }
            // The kernel fills a table for one target, which then takes its place among the others'.
            Parts::Numbers(parts, all) => {
                for part in 0..parts.len() {
                    let mut own: Vec<_> =
                        columns.iter().map(|(_, table)| vec![0; table.len() / parts.len()]).collect();
                    let tables =
                        columns.iter().zip(&mut own).map(|(&(codes, _), own)| (codes, own.as_mut_slice()));
                    count_moments(kernel, rows, tables, moments, |rows, out| {
                        out.clear();
                        out.extend(rows.map(|row| all[row * parts.len() + part]));
                    });
                    for ((_, table), own) in columns.iter_mut().zip(own) {
                        let cells = table.as_chunks_mut().0[part..].iter_mut().step_by(parts.len());
                        cells.zip(own.as_chunks().0).for_each(|(cell, own): (&mut Moments, _)| *cell = *own);
                    }
                }
            }
        }
    }
}

/// Adds rows that have a lane and a mass for each of so many `targets`, to a table of so many `lanes`.
fn add_entries<C: Code>(
    codes: &[C],
    entries: &[(u32, i64)],
    [targets, lanes]: [usize; 2],
    table: &mut [i64],
) {
    for (&code, entries) in codes.iter().zip(entries.chunks_exact(targets)) {
        entries.iter().for_each(|&(lane, mass)| table[code.into() as usize * lanes + lane as usize] += mass);
    }
}

/// Adds so many rows to the table of each column. `expand` replaces a buffer with the moments of some.
fn count_moments<'c, 'r: 'c>(
    kernel: Kernel,
    rows: usize,
    columns: impl Iterator<Item = (&'c Codes<'r>, &'c mut [i64])>,
    moments: &mut Vec<Moments>,
    expand: impl Fn(Range<usize>, &mut Vec<Moments>),
) {
    /// Adds the next block of each column, and moves past it.
    fn add_block<C: Code>(kernel: Kernel, columns: &mut [(&[C], &mut [Moments])], moments: &[Moments]) {
        let mut blocks: SmallVec<[_; 16]> = columns
            .iter_mut()
            .map(|(codes, table)| (codes.split_off(..moments.len()).unwrap_or_default(), &mut **table))
            .collect();
        kernel.sum_lanes(&mut blocks, moments);
    }

    let (mut narrow, mut middle, mut wide) = (Vec::new(), Vec::new(), Vec::new());
    for (codes, table) in columns {
        let table = table.as_chunks_mut().0;
        match codes {
            Codes::U8(codes) => narrow.push((&**codes, table)),
            Codes::U16(codes) => middle.push((&**codes, table)),
            Codes::U32(codes) => wide.push((&**codes, table)),
        }
    }
    if narrow.len() + middle.len() + wide.len() == 0 {
        return;
    }
    for start in (0..rows).step_by(BLOCK_ROWS) {
        expand(start..rows.min(start + BLOCK_ROWS), moments);
        add_block(kernel, &mut narrow, moments);
        add_block(kernel, &mut middle, moments);
        add_block(kernel, &mut wide, moments);
    }
}

pub(super) fn zeroed<T: Default + Clone>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    buffer.clear();
    buffer.resize(length, T::default());
    buffer
}
