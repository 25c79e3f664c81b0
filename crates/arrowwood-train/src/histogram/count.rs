//! Counts a node's rows into a histogram for each column.
//!
//! Each class is a slice of the column, so the kernel counts its codes with no label in the inner loop. For a
//! numeric target, a block of rows' moments is worked out once, and added to every column while it is in cache.

use std::ops::Range;

use arrowwood_count::{Code, Kernel};
use smallvec::SmallVec;

use super::labels::placed;
use super::moments::Moments;
use super::multi_target::PerTarget;
use super::{Codes, MultiTarget, NodeColumn, NodeLabels, Run, Targets, with_codes};

/// Rows whose moments are worked out at a time: 64 KiB of them, which stay in cache for every column.
const BLOCK_ROWS: usize = 2048;
/// Below this many rows, a class is counted straight into its histogram, without the kernel's own.
const LEAST_KERNEL_ROWS: usize = 24;

#[derive(Default)]
pub(crate) struct CountBuffers {
    counts: Vec<u32>,
    sums: Vec<i64>,
    moments: Vec<Moments>,
}

impl NodeLabels<'_> {
    /// Into how many shares a thread to divide the columns. Each share works out the rows' moments anew.
    pub fn shares(&self) -> usize {
        if self.scale().is_some() || self.multi_target.is_some() { 1 } else { 16 }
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

    /// Adds these rows to the histogram of each column, whose rows they are. An empty histogram counts as zeros.
    pub fn count<'c, 'r: 'c>(
        &self,
        kernel: Kernel,
        columns: impl Iterator<Item = &'c mut NodeColumn<'r>>,
        buffers: &mut CountBuffers,
    ) {
        let channels = self.channels();
        let columns = columns.map(|column| {
            if column.histogram.is_empty() {
                column.histogram = vec![0; column.slots as usize * channels];
            }
            (&column.codes, column.histogram.as_mut_slice())
        });
        if let Some(multi_target) = self.multi_target {
            return multi_target.count(kernel, self.len(), columns.collect(), &mut buffers.moments);
        }
        match &self.targets {
            Targets::Classes(runs) => columns.for_each(|(codes, histogram)| {
                with_codes!(codes, codes => self.count_classes(kernel, runs, codes, histogram, buffers));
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
        histogram: &mut [i64],
        buffers: &mut CountBuffers,
    ) {
        let channels = runs.len();
        let slots = histogram.len() / channels;
        for (channel, (_, rows)) in placed(runs).enumerate() {
            let codes = &codes[rows.clone()];
            let cells = histogram.chunks_exact_mut(channels).map(|cells| &mut cells[channel]);
            if codes.len() < LEAST_KERNEL_ROWS.max(slots) {
                for (row, &code) in rows.zip(codes) {
                    histogram[code.into() as usize * channels + channel] += self.int_weight_at(row);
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

impl MultiTarget {
    /// Counts so many rows into the histogram of each column, which must be zeros.
    fn count(
        &self,
        kernel: Kernel,
        rows: usize,
        mut columns: Vec<(&Codes, &mut [i64])>,
        moments: &mut Vec<Moments>,
    ) {
        match &self.parts {
            PerTarget::Classes(parts, entries) => {
                for (block, entries) in entries.chunks(BLOCK_ROWS * parts.len()).enumerate() {
                    for (codes, histogram) in &mut columns {
                        with_codes!(codes, codes => add_entries(&codes[block * BLOCK_ROWS..], entries, [parts.len(), self.channels], histogram));
                    }
                }
            }
            // The kernel fills a histogram for one target, which then takes its place among the others'.
            PerTarget::Numbers(parts, all) => {
                for part in 0..parts.len() {
                    let mut own: Vec<_> =
                        columns.iter().map(|(_, histogram)| vec![0; histogram.len() / parts.len()]).collect();
                    let histograms =
                        columns.iter().zip(&mut own).map(|(&(codes, _), own)| (codes, own.as_mut_slice()));
                    count_moments(kernel, rows, histograms, moments, |rows, out| {
                        out.clear();
                        out.extend(rows.map(|row| all[row * parts.len() + part]));
                    });
                    for ((_, histogram), own) in columns.iter_mut().zip(own) {
                        let cells = histogram.as_chunks_mut().0[part..].iter_mut().step_by(parts.len());
                        cells.zip(own.as_chunks().0).for_each(|(cell, own): (&mut Moments, _)| *cell = *own);
                    }
                }
            }
        }
    }
}

/// Adds rows that have a channel and an integer weight for each of so many `targets`, to a histogram of so many
/// `channels`.
fn add_entries<C: Code>(
    codes: &[C],
    entries: &[(u32, i64)],
    [targets, channels]: [usize; 2],
    histogram: &mut [i64],
) {
    for (&code, entries) in codes.iter().zip(entries.chunks_exact(targets)) {
        entries.iter().for_each(|&(channel, int_weight)| {
            histogram[code.into() as usize * channels + channel as usize] += int_weight
        });
    }
}

/// Adds so many rows to the histogram of each column. `expand` replaces a buffer with the moments of some.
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
            .map(|(codes, histogram)| {
                (codes.split_off(..moments.len()).unwrap_or_default(), &mut **histogram)
            })
            .collect();
        kernel.sum_channels(&mut blocks, moments);
    }

    let (mut narrow, mut middle, mut wide) = (Vec::new(), Vec::new(), Vec::new());
    for (codes, histogram) in columns {
        let histogram = histogram.as_chunks_mut().0;
        match codes {
            Codes::U8(codes) => narrow.push((&**codes, histogram)),
            Codes::U16(codes) => middle.push((&**codes, histogram)),
            Codes::U32(codes) => wide.push((&**codes, histogram)),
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
