//! Exact thresholds without sorting.
//!
//! A column's codes are searched first. Where a code is a bin of several values, and its bound says that a
//! cut inside might win, it is put off until every column has had its turn, and reopened only if it still
//! might. Bins therefore change the time taken, never the split.

use std::ops::Range;

use arrowwood_count::CodeSet;
use arrowwood_table::Bins;

use super::cuts::{Cuts, Sequence, Stretch, passes};
use super::objective::Objective;
use super::unsorted::{Contents, Unsorted};
use super::{Candidates, NodeSearch, Rule};
use crate::rows::{Column, Group, Labels, Lanes, Tally, Targets};

/// In a node this small, nearly every row has a bin to itself.
const FEW_ROWS: usize = 16;

/// A place in an ordered column: the first child takes lower codes, and values of this code up to `key`.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub code: u8,
    /// `None` takes the whole code.
    pub key: Option<u64>,
}

/// A bin that may hide a winning cut.
pub(super) struct Deferred<S> {
    pub feature: u32,
    /// `None` stands for all of the column's bins at once.
    code: Option<u8>,
    pub stretch: Stretch<S>,
}

/// A row of a reopened bin: its position in the node, and its class's lane.
type Row = (u32, u32);

#[derive(Default)]
pub(crate) struct Buffers {
    pub(super) positions: Vec<u32>,
    pub(super) lookup: Lookup,
    by_code: Vec<u32>,
    items: Vec<(u64, Row)>,
}

/// Fetches exact values from the source table.
#[derive(Default)]
pub(super) struct Lookup {
    rows: Vec<u32>,
    keys: Vec<u64>,
}

impl Lookup {
    /// The order keys of the rows at some positions in a node.
    pub fn keys(&mut self, bins: &Bins, ids: &[u32], positions: &[u32]) -> &[u64] {
        self.rows.clear();
        self.rows.extend(positions.iter().map(|&position| ids[position as usize]));
        self.keys.clear();
        bins.gather(&self.rows, &mut self.keys);
        &self.keys
    }
}

/// A column's codes as a sequence.
struct ByCode<'a, S> {
    feature: u32,
    tally: &'a Tally<'a, S>,
    bins: Option<&'a Bins>,
    deferred: &'a mut Vec<Deferred<S>>,
}

impl<S: Lanes> ByCode<'_, S> {
    #[inline]
    fn cut_after(&self, group: usize) -> Option<Cut> {
        Some(Cut { code: self.tally.code(group) as u8, key: None })
    }
}

impl<S: Lanes> Sequence<S> for ByCode<'_, S> {
    /// `None` parts the known rows from the missing.
    type Cut = Option<Cut>;

    #[inline]
    fn halve(&mut self, range: Range<usize>, sums: &mut S) -> Option<(usize, Self::Cut)> {
        let middle = range.start.midpoint(range.end);
        self.tally.add_range(range.start..middle, sums);
        Some((middle, self.cut_after(middle - 1)))
    }

    #[inline]
    fn walk(&mut self, range: Range<usize>, mut visit: impl FnMut(Group, Option<Self::Cut>)) {
        for group in range.start..range.end - 1 {
            visit(self.tally.group(group), Some(self.cut_after(group)));
        }
    }

    #[inline]
    fn is_binned(&self) -> bool {
        self.bins.is_some()
    }

    fn defer(&mut self, bin: usize, stretch: Stretch<S>) {
        let code = self.tally.code(bin) as u8;
        if self.bins.is_some_and(|bins| !bins.is_single(code)) {
            self.deferred.push(Deferred { feature: self.feature, code: Some(code), stretch });
        }
    }
}

impl Contents<Row> for &Labels<'_> {
    #[inline]
    fn with_group<R>(&self, (position, lane): Row, then: impl FnOnce(Group) -> R) -> R {
        let mass = self.mass_at(position as usize);
        match &self.targets {
            Targets::Classes(_) => then(Group::Sparse(&[(lane, mass)])),
            Targets::Numbers { values, scale, .. } => {
                then(Group::Dense(&scale.moments(values[position as usize], mass)))
            }
        }
    }
}

impl<O: Objective> NodeSearch<'_, O> {
    /// Offers the cuts between a column's codes, and lists the bins that may hide better ones.
    #[inline]
    pub(super) fn cut_between_codes(
        &self,
        feature: u32,
        tally: &Tally<O::Sums>,
        candidates: &mut Candidates,
        deferred: &mut Vec<Deferred<O::Sums>>,
    ) {
        let bins = self.search.features[feature as usize].bins();
        let mut cuts = self.cuts(candidates.heat());
        for stretch in passes(self.objective, &tally.missing()) {
            cuts.part_missing(&stretch, None);
            if bins.is_some() && (tally.is_sparse() || self.ids.len() <= FEW_ROWS) {
                // With so few rows, or so few of each class, bounding the bins would cost more than sorting the rows.
                deferred.push(Deferred { feature, code: None, stretch });
            } else {
                cuts.search(&mut ByCode { feature, tally, bins, deferred }, 0..tally.known, stretch);
            }
        }
        enter(cuts, feature, tally.has_missing, |cut| cut.map_or(Rule::IsKnown, Rule::Cut), candidates);
    }

    /// Offers the cuts inside some of one column's bins, which come most promising first.
    pub(super) fn cut_inside_bins(
        &self,
        column: &Column,
        deferred: &[Deferred<O::Sums>],
        candidates: &mut Candidates,
        buffers: &mut Buffers,
    ) {
        let source = &self.search.features[column.feature as usize];
        let hopeful = deferred.iter().take_while(|bin| candidates.could_admit(bin.stretch.bound)).count();
        let (Some(bins), deferred @ [first, ..]) = (source.bins(), &deferred[..hopeful]) else { return };
        let (codes, known) = (column.codes.bytes(), column.missing);
        let wanted = match first.code {
            Some(_) => CodeSet::of(256, deferred.iter().filter_map(|bin| bin.code.map(u32::from))),
            None => CodeSet::of(256, 0..known),
        };
        buffers.positions.clear();
        self.search.kernel.positions(codes, &wanted, &mut buffers.positions);
        let starts = (deferred.len() > 2).then(|| buffers.order_by_code(codes));

        let mut cuts = self.cuts(candidates.heat());
        for Deferred { code, stretch, .. } in deferred {
            if !cuts.contest.could_admit(stretch.bound) {
                break;
            }
            let Buffers { positions, by_code, lookup, items } = &mut *buffers;
            let positions = match (code, &starts) {
                (None, _) => &positions[..],
                (Some(code), Some(starts)) => &by_code[starts[*code as usize]..starts[*code as usize + 1]],
                (Some(code), None) => {
                    by_code.clear();
                    by_code.extend(positions.iter().filter(|&&position| codes[position as usize] == *code));
                    by_code
                }
            };
            let keys = lookup.keys(bins, self.ids, positions);
            items.clear();
            items.extend(keys.iter().copied().zip(self.labels.with_lanes(positions)));
            cuts.search(&mut Unsorted { items, contents: self.labels }, 0..positions.len(), stretch.clone());
        }
        let rule = |(key, (position, _)): (u64, Row)| {
            Rule::Cut(Cut { code: codes[position as usize], key: Some(key) })
        };
        enter(cuts, column.feature, first.stretch.pass.has_missing(self.objective), rule, candidates);
    }
}

impl Buffers {
    /// Sorts `positions` by code into `by_code`, and returns where each code starts.
    fn order_by_code(&mut self, codes: &[u8]) -> [usize; 258] {
        let code_at = |position: u32| usize::from(codes[position as usize]);
        let mut starts = [0; 258];
        self.positions.iter().for_each(|&position| starts[code_at(position) + 2] += 1);
        (1..starts.len()).for_each(|code| starts[code] += starts[code - 1]);
        self.by_code.resize(self.positions.len(), 0);
        for &position in &self.positions {
            let next = &mut starts[code_at(position) + 1];
            self.by_code[*next] = position;
            *next += 1;
        }
        starts
    }
}

/// Enters a column's best cuts among the node's candidates.
#[inline]
fn enter<O, C>(
    cuts: Cuts<O, C>,
    feature: u32,
    has_missing: bool,
    rule: impl Fn(C) -> Rule,
    candidates: &mut Candidates,
) {
    for entry in cuts.contest.into_entries() {
        let (cut, sides) = entry.item;
        let missing = has_missing.then_some(usize::from(!entry.rank.missing_left));
        let choice = super::Choice { feature, rule: rule(cut), missing, branch_weights: sides.into() };
        candidates.offer(entry.gain, (feature, entry.rank), choice);
    }
}
