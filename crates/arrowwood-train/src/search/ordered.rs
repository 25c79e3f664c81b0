//! Exact thresholds without sorting.
//!
//! A column's codes are searched first. Where a code is a bin of several values, and its bound says that a
//! cut inside might win, it is put off until every column has had its turn, and reopened only if it still
//! might. Bins therefore change the time taken, never the split.

use std::ops::Range;

use arrowwood_table::Bins;
use smallvec::{SmallVec, smallvec};

use super::cuts::{Cuts, Sequence, Stretch, passes};
use super::lazy_sort::{Contents, LazilySorted};
use super::objective::Objective;
use super::refine::Stream;
use super::small_subtree::members;
use super::sweep::{self, Sweep};
use super::{Candidates, NodeSearch, Rule, Search};
use crate::histogram::{Channels, Group, Histogram, NodeColumn};

/// In a node this small, nearly every row has a bin to itself.
const FEW_ROWS: usize = 48;
/// With more classes than this, a bound costs more than sorting the few rows that it could spare.
const FEW_CLASSES: usize = 8;

/// Fewer codes than this are not worth a sweep.
const LEAST_SWEPT: usize = 12;

/// A place in an ordered column: the first child takes lower codes, and values of this code up to `key`.
#[derive(Clone, Copy)]
pub(super) struct CodeCut {
    pub code: u32,
    /// `None` takes the whole code.
    pub key: Option<u64>,
}

impl CodeCut {
    /// The cut that follows a row.
    fn after((key, (position, _)): (u64, Row), codes: &[u8]) -> Self {
        Self { code: codes[position as usize].into(), key: Some(key) }
    }
}

/// A bin that may hide a winning cut.
pub(super) struct Deferred<S> {
    pub feature: u32,
    pub code: u32,
    pub stretch: Stretch<S>,
    /// What is taken off the column's gains.
    pub penalty: f64,
}

impl<S> Deferred<S> {
    /// The most that a cut inside it could gain, net of the penalty.
    pub fn promise(&self) -> f64 {
        self.stretch.bound - self.penalty
    }
}

/// A row of a reopened bin: its position in the node, and its class's channel.
pub(super) type Row = (u32, u32);

#[derive(Default)]
pub(crate) struct Buffers {
    pub(super) positions: Vec<u32>,
    pub(super) lookup: Lookup,
    items: Vec<(u64, Row)>,
    buckets: Vec<u32>,
    ordered: Vec<(u64, Row)>,
    pub(super) sweep: Box<Sweep>,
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
    penalty: f64,
    histogram: &'a Histogram<'a, S>,
    search: &'a Search<'a>,
    is_binned: bool,
    deferred: &'a mut Vec<Deferred<S>>,
    sweep: &'a mut Sweep,
}

impl<S: Channels> ByCode<'_, S> {
    #[inline]
    fn cut_after(&self, group: usize) -> Option<CodeCut> {
        Some(CodeCut { code: self.histogram.code(group), key: None })
    }
}

impl<S: Channels> Sequence<S> for ByCode<'_, S> {
    /// `None` parts the known rows from the missing.
    type Cut = Option<CodeCut>;

    #[inline]
    fn halve(&mut self, range: Range<usize>, sums: &mut S) -> Option<(usize, Self::Cut)> {
        let middle = range.start.midpoint(range.end);
        self.histogram.add_range(range.start..middle, sums);
        Some((middle, self.cut_after(middle - 1)))
    }

    #[inline]
    fn walk(&mut self, range: Range<usize>, mut visit: impl FnMut(Group, Option<Self::Cut>)) {
        for group in range.start..range.end - 1 {
            visit(self.histogram.group(group), Some(self.cut_after(group)));
        }
    }

    #[inline]
    fn is_binned(&self) -> bool {
        self.is_binned
    }

    #[inline]
    fn sweep<O: Objective<Sums = S>>(
        &mut self,
        cuts: &mut Cuts<O, Self::Cut>,
        range: Range<usize>,
        stretch: &Stretch<S>,
    ) -> bool {
        let (objective, is_binned, kernel) = (cuts.objective, self.is_binned, self.search.kernel);
        if !(objective.sweeps() && (LEAST_SWEPT..=sweep::GROUPS).contains(&range.len())) {
            return false;
        }
        let (sweep, cells, least) =
            (&mut *self.sweep, self.histogram.cells(range.clone()), cuts.best_so_far.least_bound());
        let [best, edges, bins] = kernel.vectorise(
            #[inline(always)]
            || {
                sweep.load(stretch.low.as_ref(), cells);
                objective.estimate(sweep, is_binned);
                let edges = sweep.reaching(&sweep.gains, least) & !1;
                let best =
                    if edges == 0 { 0 } else { edges & sweep.reaching(&sweep.gains, sweep.greatest_gain()) };
                [best, edges, if is_binned { sweep.reaching(&sweep.bounds, least) } else { 0 }]
            },
        );
        let left_of = |sweep: &Sweep, edge| {
            let mut sums = stretch.low.clone();
            sweep.read(edge, sums.as_mut());
            sums
        };
        let place = |sweep: &Sweep, group: usize| range.start + usize::from(sweep.places[group]);
        let offer = |cuts: &mut Cuts<O, Self::Cut>, edge: usize| {
            let left = left_of(self.sweep, edge);
            cuts.offer(
                objective.gain(&left),
                &left,
                stretch.pass,
                self.cut_after(place(self.sweep, edge - 1)),
            );
        };
        // The best goes first, as it rules out most of the others.
        members(best).for_each(|edge| offer(cuts, edge));
        let least = cuts.best_so_far.least_bound();
        let [edges, bins] = match best {
            0 => [edges, bins],
            _ => kernel.vectorise(
                #[inline(always)]
                || {
                    [
                        edges & !best & self.sweep.reaching(&self.sweep.gains, least),
                        bins & self.sweep.reaching(&self.sweep.bounds, least),
                    ]
                },
            ),
        };
        members(edges).for_each(|edge| offer(cuts, edge));
        for bin in members(bins) {
            let inside = cuts.stretch(left_of(self.sweep, bin), left_of(self.sweep, bin + 1), stretch.pass);
            if cuts.best_so_far.could_admit(inside.bound) {
                self.defer(place(self.sweep, bin), inside);
            }
        }
        true
    }

    fn defer(&mut self, bin: usize, stretch: Stretch<S>) {
        let code = self.histogram.code(bin);
        if self.search.holds_many(self.feature, code) {
            self.deferred.push(Deferred { feature: self.feature, code, stretch, penalty: self.penalty });
        }
    }
}

impl<O: Objective> Contents<Row> for &NodeSearch<'_, O> {
    #[inline(always)]
    fn with_group<R>(&self, (position, channel): Row, then: impl FnOnce(Group) -> R) -> R {
        if O::Sums::FIXED == Some(2) {
            return then(Group::Sparse(&[(channel, self.labels.int_weight_at(position as usize))]));
        }
        if let Some(multi_target) = self.labels.multi_target.filter(|_| O::Sums::FIXED.is_none()) {
            return then(multi_target.row(position as usize));
        }
        match self.moments.get(position as usize) {
            Some(moments) => then(Group::Dense(moments)),
            None => self.labels.with_row(position as usize, channel, then),
        }
    }
}

impl<O: Objective> NodeSearch<'_, O> {
    /// Offers the cuts between a column's codes, and lists the bins that may hide better ones.
    #[inline]
    pub(super) fn cut_between_codes(
        &self,
        feature: u32,
        histogram: &Histogram<O::Sums>,
        candidates: &mut Candidates,
        deferred: &mut Vec<Deferred<O::Sums>>,
        sweep: &mut Sweep,
    ) {
        let (search, penalty) = (self.search, candidates.penalty);
        let is_binned = search.features[feature as usize].bins().is_some();
        let mut cuts = self.cuts(candidates.empty_like());
        for stretch in passes(self.objective, &histogram.missing()) {
            cuts.part_missing(&stretch, None);
            let mut codes = ByCode { feature, penalty, histogram, search, is_binned, deferred, sweep };
            cuts.search(&mut codes, 0..histogram.known, stretch);
        }
        enter(
            cuts,
            (feature, search.turn(feature)),
            histogram.has_missing,
            |cut| cut.map_or(Rule::IsKnown, Rule::Cut),
            candidates,
        );
    }

    /// Whether a binned column's rows are so few, or so few of each class, that its bins are no help.
    #[inline]
    pub(super) fn sorts(&self, column: &NodeColumn) -> bool {
        (1..=FEW_ROWS).contains(&self.ids.len())
            || column.histogram.is_empty() && self.labels.channels() > FEW_CLASSES
    }

    /// Offers a binned column's cuts, from its exact values alone.
    pub(super) fn cut_by_sorting(
        &self,
        column: &NodeColumn,
        bins: &Bins,
        candidates: &mut Candidates,
        buffers: &mut Buffers,
    ) {
        let (codes, Buffers { lookup, items, .. }) = (column.codes.bytes(), buffers);
        let mut missing = O::Sums::zeroed(self.labels.channels());
        lookup.keys.clear();
        bins.gather(self.ids, &mut lookup.keys);
        items.clear();
        for ((&key, &code), row) in
            lookup.keys.iter().zip(codes).zip(self.labels.with_channels(0..codes.len() as u32))
        {
            if u32::from(code) != column.missing {
                items.push((key, row));
            } else if !self.known_only {
                self.with_group(row, |group| group.add_to(&mut missing, 1));
            }
        }
        let (known, mut cuts) = (items.len(), self.cuts(candidates.empty_like()));
        for stretch in passes(self.objective, &missing).filter(|_| known > 0) {
            cuts.part_missing(&stretch, None);
            cuts.search(
                &mut LazilySorted { items, contents: self, name: |row| Some(CodeCut::after(row, codes)) },
                0..known,
                stretch,
            );
        }
        let has_missing = known < codes.len() && !self.known_only;
        enter(
            cuts,
            (column.feature, self.search.turn(column.feature)),
            has_missing,
            |cut| cut.map_or(Rule::IsKnown, Rule::Cut),
            candidates,
        );
    }

    /// Offers the cuts inside some of one column's bins, which come most promising first.
    pub(super) fn cut_inside_bins(
        &self,
        column: &NodeColumn,
        deferred: &[Deferred<O::Sums>],
        candidates: &mut Candidates,
        buffers: &mut Buffers,
    ) {
        let hopeful = deferred.iter().take_while(|bin| candidates.could_admit(bin.stretch.bound)).count();
        let bins = self.search.features[column.feature as usize].bins();
        let (Some(bins), deferred @ [first, ..]) = (bins, &deferred[..hopeful]) else { return };
        let Buffers { positions, lookup, items, buckets, ordered, .. } = buffers;
        let mut rows = Reopened { items, buckets, codes: SmallVec::new(), stretches: SmallVec::new() };

        let (mut bucket_of, mut int_weight) = ([None; 256], 0);
        for Deferred { code, stretch, .. } in deferred {
            let bucket = *bucket_of[*code as usize].get_or_insert_with(|| {
                rows.codes.push(*code as u8);
                int_weight +=
                    self.objective.int_weight(&stretch.high) - self.objective.int_weight(&stretch.low);
                (rows.codes.len() - 1) as u8
            });
            rows.stretches.push((bucket.into(), stretch.clone()));
        }
        let (codes, mut cuts) = (column.codes.bytes(), self.cuts(candidates.empty_like()));
        let likely_rows =
            codes.len() as f64 * int_weight as f64 / self.objective.int_weight(self.objective.total()) as f64;
        let mut stream = Stream { bins, codes, positions, lookup };
        rows.items.clear();
        rows.buckets.clear();
        if !rows.sift(&mut cuts, self, likely_rows as usize, &mut stream) {
            stream.visit(self, &rows.codes, |code, key, row| {
                rows.items.push((key, row));
                rows.buckets.push(bucket_of[usize::from(code)].unwrap_or_default().into());
            });
        }
        // Parts of unequal rows may need refining again, but each round has far fewer bits of key to tell apart.
        while !rows.stretches.is_empty() && rows.refine(&mut cuts, self) {}
        let starts = rows.order_by_bucket(ordered);
        for (bucket, stretch) in rows.stretches {
            if cuts.best_so_far.could_admit(stretch.bound) {
                let mut sequence = LazilySorted {
                    items: rows.items,
                    contents: self,
                    name: |row| CodeCut::after(row, codes),
                };
                cuts.search(&mut sequence, starts[bucket]..starts[bucket + 1], stretch);
            }
        }
        enter(
            cuts,
            (column.feature, self.search.turn(column.feature)),
            first.stretch.pass.has_missing(self.objective),
            Rule::Cut,
            candidates,
        );
    }
}

/// The rows of a column's reopened bins, in buckets that each hold a range of values.
pub(super) struct Reopened<'a, S> {
    pub items: &'a mut Vec<(u64, Row)>,
    /// Each item's bucket.
    pub buckets: &'a mut Vec<u32>,
    /// The bin that each bucket lies in.
    pub codes: SmallVec<[u8; 16]>,
    /// What is left to search, most promising first: a bucket, and the sums either side of it.
    pub stretches: SmallVec<[(usize, Stretch<S>); 2]>,
}

impl<S> Reopened<'_, S> {
    /// Sorts the items by bucket, by way of `spare`, and returns where each bucket starts.
    fn order_by_bucket(&mut self, spare: &mut Vec<(u64, Row)>) -> SmallVec<[usize; 8]> {
        if self.codes.len() == 1 {
            return smallvec![0, self.items.len()];
        }
        let mut starts = smallvec![0; self.codes.len() + 2];
        self.buckets.iter().for_each(|&bucket| starts[bucket as usize + 2] += 1);
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        spare.resize(self.items.len(), Default::default());
        for (&item, &bucket) in self.items.iter().zip(self.buckets.iter()) {
            let next = &mut starts[bucket as usize + 1];
            spare[*next] = item;
            *next += 1;
        }
        self.items.copy_from_slice(spare);
        starts
    }
}

/// Offers a column's best cuts to the node's candidates.
#[inline]
fn enter<O, C>(
    cuts: Cuts<O, C>,
    (feature, turn): (u32, u32),
    has_missing: bool,
    rule: impl Fn(C) -> Rule,
    candidates: &mut Candidates,
) {
    for entry in cuts.best_so_far.into_entries() {
        let (cut, sides) = entry.item;
        let missing = has_missing.then_some(usize::from(!entry.rank.missing_left));
        let choice = super::Choice { feature, rule: rule(cut), missing, branch_weights: sides.into() };
        candidates.offer(entry.gain, (turn, entry.rank), choice);
    }
}
