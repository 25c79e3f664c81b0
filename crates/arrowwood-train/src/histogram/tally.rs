//! One column's lanes at one node, code by code: all that a split search reads.

use std::marker::PhantomData;
use std::ops::Range;

use arrowwood_count::Code;
use rayon::iter::Either;
use smallvec::{SmallVec, smallvec};

use super::count::zeroed;
use super::labels::placed;
use super::moments::Moments;
use super::{Column, Labels, Run, TABLE_CELLS_A_ROW, Targets, with_codes};

/// A set of rows' sums: an array where their number is known, which lets the compiler unroll every loop.
pub(crate) trait Lanes: Clone + AsRef<[i64]> + AsMut<[i64]> + Send + Sync {
    /// The number of lanes, if the type fixes it.
    const FIXED: Option<usize>;

    fn zeroed(lanes: usize) -> Self;
}

impl<const N: usize> Lanes for [i64; N] {
    const FIXED: Option<usize> = Some(N);

    fn zeroed(_: usize) -> Self {
        [0; N]
    }
}

impl Lanes for SmallVec<[i64; 8]> {
    const FIXED: Option<usize> = None;

    fn zeroed(lanes: usize) -> Self {
        smallvec![0; lanes]
    }
}

/// The sums of the rows that share a code.
#[derive(Clone, Copy)]
pub(crate) enum Group<'a> {
    Dense(&'a [i64]),
    /// The lanes that are not zero, ascending.
    Sparse(&'a [(u32, i64)]),
}

impl Group<'_> {
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (usize, i64)> + Clone {
        match self {
            Self::Dense(cells) => Either::Left(cells.iter().copied().enumerate()),
            Self::Sparse(entries) => {
                Either::Right(entries.iter().map(|&(lane, amount)| (lane as usize, amount)))
            }
        }
    }

    /// Adds this group to `sums`, `times` over.
    #[inline]
    pub fn add_to(self, sums: &mut impl Lanes, times: i64) {
        let sums = sums.as_mut();
        match self {
            Self::Dense(cells) => sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += cell * times),
            Self::Sparse(entries) => {
                entries.iter().for_each(|&(lane, amount)| sums[lane as usize] += amount * times)
            }
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Dense(cells) if cells.iter().all(|&cell| cell == 0))
    }
}

/// A column's groups in code order. Some may be empty.
pub(crate) struct Tally<'a, L> {
    /// Each group's code, or empty if every code has a group.
    codes: &'a [u32],
    cells: &'a [i64],
    /// In place of `cells` when most would be zero: each group's range of `entries`.
    spans: &'a [(u32, u32)],
    entries: &'a [(u32, i64)],
    lanes: usize,
    /// The number of groups with a value.
    pub known: usize,
    /// Whether a group of missing rows, not empty, follows those.
    pub has_missing: bool,
    sums: PhantomData<L>,
}

#[derive(Default)]
pub(crate) struct TallyBuffers {
    seen: Vec<u64>,
    codes: Vec<u32>,
    /// The group of each code present; other elements are stale.
    groups: Vec<u32>,
    cells: Vec<i64>,
    spans: Vec<(u32, u32)>,
    entries: Vec<(u32, i64)>,
}

impl<'a, L: Lanes> Tally<'a, L> {
    /// Reads the column's table, or failing that tallies its rows, for which a numeric target's `moments`
    /// are needed.
    #[inline]
    pub fn new(
        column: &'a Column,
        labels: &Labels,
        moments: &[Moments],
        buffers: &'a mut TallyBuffers,
    ) -> Self {
        let lanes = L::FIXED.unwrap_or_else(|| labels.lanes());
        let mut tally = Self {
            codes: &[],
            cells: &column.table,
            spans: &[],
            entries: &[],
            lanes,
            known: column.slots as usize,
            has_missing: false,
            sums: PhantomData,
        };
        if column.table.is_empty() {
            with_codes!(&column.codes, codes => buffers.tally::<_, L>(codes, column.slots as usize, labels, moments));
            let TallyBuffers { codes, cells, spans, entries, .. } = buffers;
            tally = Self { codes, cells, spans, entries, known: codes.len(), ..tally };
        }
        if tally.code(tally.known - 1) == column.missing {
            tally.known -= 1;
            tally.has_missing = !tally.group(tally.known).is_empty();
        }
        tally
    }

    /// Groups that have been tallied already, of which none is empty.
    pub fn of_groups(codes: &'a [u32], cells: &'a [i64], has_missing: bool) -> Self {
        let (lanes, known) = (cells.len() / codes.len(), codes.len() - usize::from(has_missing));
        Self { codes, cells, spans: &[], entries: &[], lanes, known, has_missing, sums: PhantomData }
    }

    #[inline]
    pub fn code(&self, group: usize) -> u32 {
        self.codes.get(group).copied().unwrap_or(group as u32)
    }

    #[inline]
    pub fn group(&self, group: usize) -> Group<'a> {
        let lanes = L::FIXED.unwrap_or(self.lanes);
        if self.is_sparse() {
            let (start, end) = self.spans[group];
            Group::Sparse(&self.entries[start as usize..end as usize])
        } else {
            Group::Dense(&self.cells[group * lanes..][..lanes])
        }
    }

    /// The lanes of a range of groups, one after another. The tally must not be sparse.
    #[inline]
    pub fn cells(&self, groups: Range<usize>) -> &'a [i64] {
        let lanes = L::FIXED.unwrap_or(self.lanes);
        &self.cells[groups.start * lanes..groups.end * lanes]
    }

    /// Adds a range of groups to `sums`.
    #[inline]
    pub fn add_range(&self, groups: Range<usize>, sums: &mut L) {
        if self.is_sparse() {
            return groups.for_each(|group| self.group(group).add_to(sums, 1));
        }
        let lanes = L::FIXED.unwrap_or(self.lanes);
        self.cells(groups).chunks_exact(lanes).for_each(|cells| Group::Dense(cells).add_to(sums, 1));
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
        let mut sums = L::zeroed(self.lanes);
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

impl TallyBuffers {
    fn tally<C: Code, L: Lanes>(&mut self, codes: &[C], slots: usize, labels: &Labels, moments: &[Moments]) {
        self.number_groups(codes, slots);
        let lanes = L::FIXED.unwrap_or_else(|| labels.lanes());
        let size = self.codes.len() * lanes;
        let groups = codes.iter().map(|&code| self.groups[code.into() as usize] as usize);
        if let Some(several) = labels.several {
            let cells = zeroed(&mut self.cells, size);
            for (row, group) in groups.enumerate() {
                several.row(row).entries().for_each(|(lane, amount)| cells[group * lanes + lane] += amount);
            }
            return;
        }
        match &labels.targets {
            Targets::Classes(runs)
                if L::FIXED.is_none() && lanes > 8 && size > TABLE_CELLS_A_ROW * codes.len() =>
            {
                self.tally_sparsely(codes, runs, labels);
            }
            Targets::Classes(runs) => {
                let (cells, mut groups) = (zeroed(&mut self.cells, size), groups);
                for (lane, (_, rows)) in placed(runs).enumerate() {
                    rows.zip(&mut groups)
                        .for_each(|(row, group)| cells[group * lanes + lane] += labels.mass_at(row));
                }
            }
            Targets::Numbers { .. } => {
                let cells: &mut [Moments] = zeroed(&mut self.cells, size).as_chunks_mut().0;
                for (group, row) in groups.zip(moments) {
                    cells[group] = std::array::from_fn(|lane| cells[group][lane] + row[lane]);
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

    /// A counting sort of the rows by group. They arrive by class, so each group's lanes ascend.
    fn tally_sparsely<C: Code>(&mut self, codes: &[C], runs: &[Run], labels: &Labels) {
        let group_of = |code: C| self.groups[code.into() as usize] as usize;
        self.cells.clear();
        let (spans, entries) =
            (zeroed(&mut self.spans, self.codes.len()), zeroed(&mut self.entries, codes.len()));
        codes.iter().for_each(|&code| spans[group_of(code)].1 += 1);
        let mut start = 0;
        for span in spans.iter_mut() {
            (*span, start) = ((start, start), start + span.1);
        }
        for (lane, (_, rows)) in (0..).zip(placed(runs)) {
            for row in rows {
                let (start, end) = &mut spans[group_of(codes[row])];
                if start == end || entries[*end as usize - 1].0 != lane {
                    *end += 1;
                }
                let entry = &mut entries[*end as usize - 1];
                *entry = (lane, entry.1 + labels.mass_at(row));
            }
        }
    }
}
