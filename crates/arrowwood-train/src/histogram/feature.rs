//! One feature's histogram at one node: all that a split search reads.
//!
//! It takes one of three forms, so that its size follows the node's rows and not the numbers of levels and
//! classes:
//!
//! - every channel of every code, which the node keeps so that a child can be found by subtraction;
//! - every channel of just the codes that are present, counted on demand;
//! - just the channels that are not zero, where classes are many as well.
//!
//! A *group* is one bin of any of these: the sums of the rows that share a code.

use std::marker::PhantomData;
use std::ops::Range;

use arrowwood_count::Code;
use rayon::iter::Either;
use smallvec::{SmallVec, smallvec};

use super::count::zeroed;
use super::labels::placed;
use super::moments::Moments;
use super::{HISTOGRAM_CELLS_A_ROW, NodeColumn, NodeLabels, Run, Targets, with_codes};

/// A set of rows' sums: an array where their number is known, which lets the compiler unroll every loop.
pub(crate) trait Channels: Clone + AsRef<[i64]> + AsMut<[i64]> + Send + Sync {
    /// The number of channels, if the type fixes it.
    const FIXED: Option<usize>;

    fn zeroed(channels: usize) -> Self;
}

impl<const N: usize> Channels for [i64; N] {
    const FIXED: Option<usize> = Some(N);

    fn zeroed(_: usize) -> Self {
        [0; N]
    }
}

impl Channels for SmallVec<[i64; 8]> {
    const FIXED: Option<usize> = None;

    fn zeroed(channels: usize) -> Self {
        smallvec![0; channels]
    }
}

/// The sums of the rows that share a code.
#[derive(Clone, Copy)]
pub(crate) enum Group<'a> {
    Dense(&'a [i64]),
    /// The channels that are not zero, ascending.
    Sparse(&'a [(u32, i64)]),
}

impl Group<'_> {
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (usize, i64)> + Clone {
        match self {
            Self::Dense(cells) => Either::Left(cells.iter().copied().enumerate()),
            Self::Sparse(entries) => {
                Either::Right(entries.iter().map(|&(channel, amount)| (channel as usize, amount)))
            }
        }
    }

    /// Adds this group to `sums`, `times` over.
    #[inline]
    pub fn add_to(self, sums: &mut impl Channels, times: i64) {
        let sums = sums.as_mut();
        match self {
            Self::Dense(cells) => sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += cell * times),
            Self::Sparse(entries) => {
                entries.iter().for_each(|&(channel, amount)| sums[channel as usize] += amount * times)
            }
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Dense(cells) if cells.iter().all(|&cell| cell == 0))
    }
}

/// A column's groups in code order. Some may be empty.
pub(crate) struct Histogram<'a, L> {
    /// Each group's code, or empty if every code has a group.
    codes: &'a [u32],
    cells: &'a [i64],
    /// In place of `cells` when most would be zero: each group's range of `entries`.
    spans: &'a [(u32, u32)],
    entries: &'a [(u32, i64)],
    channels: usize,
    /// The number of groups with a value.
    pub known: usize,
    /// Whether a group of missing rows, not empty, follows those.
    pub has_missing: bool,
    sums: PhantomData<L>,
}

#[derive(Default)]
pub(crate) struct HistogramBuffers {
    seen: Vec<u64>,
    codes: Vec<u32>,
    /// The group of each code present; other elements are stale.
    groups: Vec<u32>,
    cells: Vec<i64>,
    spans: Vec<(u32, u32)>,
    entries: Vec<(u32, i64)>,
}

impl<'a, L: Channels> Histogram<'a, L> {
    /// Reads the column's histogram, or failing that counts its rows, for which a numeric target's `moments`
    /// are needed.
    #[inline]
    pub fn new(
        column: &'a NodeColumn,
        labels: &NodeLabels,
        moments: &[Moments],
        buffers: &'a mut HistogramBuffers,
    ) -> Self {
        let channels = L::FIXED.unwrap_or_else(|| labels.channels());
        let mut histogram = Self {
            codes: &[],
            cells: &column.histogram,
            spans: &[],
            entries: &[],
            channels,
            known: column.slots as usize,
            has_missing: false,
            sums: PhantomData,
        };
        if column.histogram.is_empty() {
            with_codes!(&column.codes, codes => buffers.count::<_, L>(codes, column.slots as usize, labels, moments));
            let HistogramBuffers { codes, cells, spans, entries, .. } = buffers;
            histogram = Self { codes, cells, spans, entries, known: codes.len(), ..histogram };
        }
        if histogram.code(histogram.known - 1) == column.missing {
            histogram.known -= 1;
            histogram.has_missing = !histogram.group(histogram.known).is_empty();
        }
        histogram
    }

    /// Groups that have been counted already, of which none is empty.
    pub fn of_groups(codes: &'a [u32], cells: &'a [i64], has_missing: bool) -> Self {
        let (channels, known) = (cells.len() / codes.len(), codes.len() - usize::from(has_missing));
        Self { codes, cells, spans: &[], entries: &[], channels, known, has_missing, sums: PhantomData }
    }

    #[inline]
    pub fn code(&self, group: usize) -> u32 {
        self.codes.get(group).copied().unwrap_or(group as u32)
    }

    #[inline]
    pub fn group(&self, group: usize) -> Group<'a> {
        let channels = L::FIXED.unwrap_or(self.channels);
        if self.is_sparse() {
            let (start, end) = self.spans[group];
            Group::Sparse(&self.entries[start as usize..end as usize])
        } else {
            Group::Dense(&self.cells[group * channels..][..channels])
        }
    }

    /// The channels of a range of groups, one after another. The histogram must not be sparse.
    #[inline]
    pub fn cells(&self, groups: Range<usize>) -> &'a [i64] {
        let channels = L::FIXED.unwrap_or(self.channels);
        &self.cells[groups.start * channels..groups.end * channels]
    }

    /// Adds a range of groups to `sums`.
    #[inline]
    pub fn add_range(&self, groups: Range<usize>, sums: &mut L) {
        if self.is_sparse() {
            return groups.for_each(|group| self.group(group).add_to(sums, 1));
        }
        let channels = L::FIXED.unwrap_or(self.channels);
        self.cells(groups).chunks_exact(channels).for_each(|cells| Group::Dense(cells).add_to(sums, 1));
    }

    #[inline]
    pub fn is_sparse(&self) -> bool {
        L::FIXED.is_none() && self.cells.is_empty()
    }

    /// The number of groups, with that of missing rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.known + usize::from(self.has_missing)
    }

    /// The groups with a value that have rows.
    #[inline]
    pub fn present(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.known).filter(|&group| !self.group(group).is_empty())
    }

    /// The sums of the missing rows.
    #[inline]
    pub fn missing(&self) -> L {
        let mut sums = L::zeroed(self.channels);
        if self.has_missing {
            self.group(self.known).add_to(&mut sums, 1);
        }
        sums
    }

    /// The sums of the rows that have a value, given those of all the rows.
    pub fn without_missing(&self, total: &L) -> L {
        let mut sums = total.clone();
        if self.has_missing {
            self.group(self.known).add_to(&mut sums, -1);
        }
        sums
    }
}

impl HistogramBuffers {
    fn count<C: Code, L: Channels>(
        &mut self,
        codes: &[C],
        slots: usize,
        labels: &NodeLabels,
        moments: &[Moments],
    ) {
        self.number_groups(codes, slots);
        let channels = L::FIXED.unwrap_or_else(|| labels.channels());
        let size = self.codes.len() * channels;
        let groups = codes.iter().map(|&code| self.groups[code.into() as usize] as usize);
        if let Some(multi_target) = labels.multi_target {
            let cells = zeroed(&mut self.cells, size);
            for (row, group) in groups.enumerate() {
                multi_target
                    .row(row)
                    .entries()
                    .for_each(|(channel, amount)| cells[group * channels + channel] += amount);
            }
            return;
        }
        match &labels.targets {
            Targets::Classes(runs)
                if L::FIXED.is_none() && channels > 8 && size > HISTOGRAM_CELLS_A_ROW * codes.len() =>
            {
                self.count_sparsely(codes, runs, labels);
            }
            Targets::Classes(runs) => {
                let (cells, mut groups) = (zeroed(&mut self.cells, size), groups);
                for (channel, (_, rows)) in placed(runs).enumerate() {
                    rows.zip(&mut groups).for_each(|(row, group)| {
                        cells[group * channels + channel] += labels.int_weight_at(row)
                    });
                }
            }
            Targets::Numbers { .. } => {
                let cells: &mut [Moments] = zeroed(&mut self.cells, size).as_chunks_mut().0;
                for (group, row) in groups.zip(moments) {
                    cells[group] = std::array::from_fn(|channel| cells[group][channel] + row[channel]);
                }
            }
        }
    }

    /// Lists the distinct codes in order, in time that follows the rows and not the levels.
    fn number_groups<C: Code>(&mut self, codes: &[C], slots: usize) {
        let codes = codes.iter().map(|&code| code.into());
        let words = slots.div_ceil(64);
        self.codes.clear();
        if words > 4 * codes.len() {
            self.codes.extend(codes);
            self.codes.sort_unstable();
            self.codes.dedup();
        } else {
            let seen = zeroed(&mut self.seen, words);
            codes.for_each(|code: u32| seen[code as usize / 64] |= 1 << (code % 64));
            for (base, &word) in (0..).step_by(64).zip(&self.seen) {
                let mut word = word;
                while word != 0 {
                    self.codes.push(base + word.trailing_zeros());
                    word &= word - 1;
                }
            }
        }
        if self.groups.len() < slots {
            self.groups.resize(slots, 0);
        }
        (0..).zip(&self.codes).for_each(|(group, &code)| self.groups[code as usize] = group);
    }

    /// A counting sort of the rows by group. They arrive by class, so each group's channels ascend.
    fn count_sparsely<C: Code>(&mut self, codes: &[C], runs: &[Run], labels: &NodeLabels) {
        let group_of = |code: C| self.groups[code.into() as usize] as usize;
        self.cells.clear();
        let (spans, entries) =
            (zeroed(&mut self.spans, self.codes.len()), zeroed(&mut self.entries, codes.len()));
        codes.iter().for_each(|&code| spans[group_of(code)].1 += 1);
        let mut start = 0;
        for span in spans.iter_mut() {
            (*span, start) = ((start, start), start + span.1);
        }
        for (channel, (_, rows)) in (0..).zip(placed(runs)) {
            for row in rows {
                let (start, end) = &mut spans[group_of(codes[row])];
                if start == end || entries[*end as usize - 1].0 != channel {
                    *end += 1;
                }
                let entry = &mut entries[*end as usize - 1];
                *entry = (channel, entry.1 + labels.int_weight_at(row));
            }
        }
    }
}
