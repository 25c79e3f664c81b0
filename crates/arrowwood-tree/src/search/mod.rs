//! Finds a node's best split from its tallies.

mod apply;
mod categorical;
mod classes;
mod contest;
mod cuts;
mod objective;
mod ordered;
mod unsorted;
mod variance;

use arrowwood_count::Kernel;
use arrowwood_measure::entropy_cost;
use arrowwood_table::Kind;
use smallvec::SmallVec;

pub(crate) use apply::apply;
pub(crate) use ordered::Buffers;

use self::classes::Classes;
use self::contest::{Contest, Entry};
use self::cuts::{Cuts, Place, Placed};
use self::objective::Objective;
use self::ordered::{Cut, Deferred};
use self::variance::Variance;
use crate::Criterion;
use crate::grow::Hands;
use crate::rows::moments::Moments;
use crate::rows::{Column, Labels, Rows, Tally, Targets, Workspace, concatenate};
use crate::settings::Settings;

/// Into how many shares a thread to divide a node's columns. Fewer share more of what is best so far.
const SHARES: usize = 2;

/// What stays the same from node to node.
pub(crate) struct Search<'a> {
    pub kernel: Kernel,
    pub features: &'a [arrowwood_table::Column],
    pub settings: &'a Settings,
    /// The least weight in a branch, in the rows' units. It is above zero.
    pub min_leaf: f64,
}

/// A split, in terms of a column's codes.
pub(crate) struct Choice {
    feature: u32,
    rule: Rule,
    /// The branch for the node's missing rows, if it has any.
    missing: Option<usize>,
    pub branch_weights: SmallVec<[f64; 2]>,
}

enum Rule {
    Cut(Cut),
    IsKnown,
    Subset([Vec<u32>; 2]),
    Multiway(Vec<u32>),
}

/// Ties go to the earlier column, then to the earlier place in it.
type Rank = (u32, Place);
type Candidates = Contest<Rank, Choice>;

impl Search<'_> {
    /// The best admissible split and the fall in impurity that it brings. Drops columns found constant.
    pub fn best(&self, rows: &mut Rows, hands: &mut Hands<Workspace>) -> Option<(Choice, f64)> {
        rows.count(self.kernel, hands);
        let criterion = self.settings.criterion;
        let best = match &rows.labels.targets {
            Targets::Classes(runs) if runs.len() == 2 => {
                self.best_by(&Classes::<[i64; 2]>::new(runs, criterion), rows, &[], hands)
            }
            Targets::Classes(runs) => {
                self.best_by(&Classes::<SmallVec<_>>::new(runs, criterion), rows, &[], hands)
            }
            &Targets::Numbers { scale, .. } => {
                let mut moments = hands.run(|workspace| std::mem::take(&mut workspace.moments));
                let is_counted = rows.columns.iter().all(|column| !column.table.is_empty());
                rows.labels.expand(0..if is_counted { 0 } else { rows.labels.len() }, &mut moments);
                let table = rows.columns.first().filter(|column| !column.table.is_empty());
                let parts = table.map_or(&moments[..], |column| column.table.as_chunks().0);
                let total =
                    parts.iter().fold([0; 4], |sum: Moments, part| std::array::from_fn(|i| sum[i] + part[i]));
                let best = self.best_by(&Variance::new(total, scale), rows, &moments, hands);
                hands.run(|workspace| workspace.moments = moments);
                best
            }
        };
        rows.columns.retain(|column| column.slots > 0);
        best
    }

    fn best_by<O: Objective>(
        &self,
        objective: &O,
        rows: &mut Rows,
        moments: &[Moments],
        hands: &mut Hands<Workspace>,
    ) -> Option<(Choice, f64)> {
        let node = NodeSearch { search: self, objective, labels: &rows.labels, ids: rows.ids, moments };
        let least =
            if self.settings.min_gain > 0.0 { self.settings.min_gain / objective.impurity(1.0) } else { 0.0 };
        let winner = match self.settings.criterion {
            Criterion::GainRatio => node.by_ratio(&mut rows.columns, least, hands),
            _ => node.by_gain(&mut rows.columns, least, hands),
        }?;
        Some((winner.item, objective.impurity(winner.gain)))
    }
}

/// The search at one node.
struct NodeSearch<'a, O> {
    search: &'a Search<'a>,
    objective: &'a O,
    labels: &'a Labels<'a>,
    ids: &'a [u32],
    /// Each row's lanes, if the target is numeric and some column has no table.
    moments: &'a [Moments],
}

impl<O: Objective> NodeSearch<'_, O> {
    /// The split with the greatest gain, if that is at least `least`.
    fn by_gain(
        &self,
        columns: &mut [Column],
        least: f64,
        hands: &mut Hands<Workspace>,
    ) -> Option<Entry<Rank, Choice>> {
        let scan = |columns: &mut [Column], workspace: &mut Workspace| {
            let (mut candidates, mut deferred) = (Contest::new(self.objective.cost(), least), Vec::new());
            for column in columns {
                self.scan(column, &mut candidates, &mut deferred, workspace);
                if candidates.is_settled() {
                    break;
                }
            }
            (candidates, deferred)
        };
        let (candidates, mut deferred) =
            hands.share(columns, SHARES, scan, |a, b| (a.0.merge(b.0), concatenate(a.1, b.1)));

        deferred.retain(|bin| candidates.could_admit(bin.stretch.bound));
        if deferred.is_empty() {
            return candidates.winner();
        }
        let by_promise = |a: &Deferred<_>, b: &Deferred<_>| b.stretch.bound.total_cmp(&a.stretch.bound);
        deferred.sort_unstable_by(|a, b| a.feature.cmp(&b.feature).then_with(|| by_promise(a, b)));
        let mut by_column: SmallVec<[_; 8]> = deferred.chunk_by(|a, b| a.feature == b.feature).collect();
        by_column.sort_unstable_by(|a, b| by_promise(&a[0], &b[0]));
        let reopen = |by_column: &mut [&[Deferred<O::Sums>]], workspace: &mut Workspace| {
            let mut inside = candidates.heat();
            for bins in by_column {
                let column = &columns[columns.partition_point(|column| column.feature < bins[0].feature)];
                self.cut_inside_bins(column, bins, &mut inside, &mut workspace.search);
            }
            inside
        };
        let inside = hands.share(&mut by_column, SHARES, reopen, Contest::merge);
        candidates.merge(inside).winner()
    }

    /// Each column offers its split of greatest gain. Of those whose gain is at least average, the one
    /// with the greatest ratio of gain to split information wins.
    fn by_ratio(
        &self,
        columns: &mut [Column],
        least: f64,
        hands: &mut Hands<Workspace>,
    ) -> Option<Entry<Rank, Choice>> {
        let each_best = |columns: &mut [Column], workspace: &mut Workspace| {
            columns
                .chunks_mut(1)
                .filter_map(|column| self.by_gain(column, 0.0, &mut Hands::One(workspace)))
                .collect()
        };
        let offers: Vec<_> = hands.share(columns, SHARES, each_best, concatenate);
        let cost = self.objective.cost();
        let average = offers.iter().map(|offer| offer.gain).sum::<f64>() / offers.len() as f64;
        let (above_average, enough) = (Candidates::new(cost, average), Candidates::new(cost, least));
        // No ratio is above 1, which stands in for the cost in judging ties.
        let mut ratios = Contest::new(1.0, 0.0);
        for offer in offers.into_iter().filter(|offer| above_average.admits(offer.gain)) {
            let weights = offer.item.branch_weights.iter().copied();
            ratios.offer(
                offer.gain.max(0.0) / entropy_cost(weights.clone(), weights.sum()),
                offer.rank,
                offer,
            );
        }
        Some(ratios.winner()?.item).filter(|winner| enough.admits(winner.gain))
    }

    /// Offers what a column's tally shows, or marks it as constant by giving it no slots.
    #[inline]
    fn scan(
        &self,
        column: &mut Column,
        candidates: &mut Candidates,
        deferred: &mut Vec<Deferred<O::Sums>>,
        workspace: &mut Workspace,
    ) {
        let source = &self.search.features[column.feature as usize];
        let tally =
            Tally::new(column, self.labels, self.moments, &mut workspace.tally);
        let mut present = tally.present();
        let varies = present.next().is_some_and(|first| {
            tally.has_missing
                || present.next().is_some()
                || source.bins().is_some_and(|bins| !bins.is_single(tally.code(first) as u8))
        });
        drop(present);
        match source.kind() {
            _ if !varies => column.slots = 0,
            Kind::Categorical => self.split_levels(column.feature, &tally, candidates),
            Kind::Ordered | Kind::Ordinal => {
                self.cut_between_codes(column.feature, &tally, candidates, deferred)
            }
        }
    }

    fn cuts<C>(&self, contest: Contest<Place, Placed<C>>) -> Cuts<'_, O, C> {
        Cuts { objective: self.objective, min_leaf: self.search.min_leaf, contest }
    }
}
