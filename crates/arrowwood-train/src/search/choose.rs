//! The choice among a node's columns: by gain, by gain ratio, or each column's own best.

use arrowwood_measure::entropy_cost;
use arrowwood_model::Criterion;
use arrowwood_table::Kind;
use smallvec::SmallVec;

use super::contest::{Contest, Entry};
use super::objective::Objective;
use super::ordered::Deferred;
use super::{Candidates, Choice, NodeSearch, Query, Rank, Search, Workspace, chance};
use crate::histogram::{Column, Tally};
use crate::parallel::{Hands, concatenate};

/// Into how many shares a thread to divide a node's columns. Fewer share more of what is best so far.
const SHARES: usize = 2;

/// Asks for the best admissible split, and the fall in impurity that it brings.
pub(super) struct Best;

impl Query for Best {
    type Answer = Option<(Choice, f64)>;

    fn ask<O: Objective>(
        self,
        node: NodeSearch<O>,
        columns: &mut [Column],
        hands: &mut Hands<Workspace>,
    ) -> Self::Answer {
        let (settings, objective) = (node.search.settings, node.objective);
        let least = node.search.least_gain(objective, node.rows());
        let winner = match settings.criterion {
            Criterion::GainRatio => node.by_ratio(columns, least, hands),
            _ => node.by_gain(columns, least, hands),
        }?;
        Some((winner.item, objective.impurity(winner.gain)))
    }
}

/// Asks for each column's own best split, and whether its gain is more than chance would give.
pub(super) struct EachBest {
    /// Whether to search only the rows that have a value.
    pub known_only: bool,
}

impl Query for EachBest {
    type Answer = Vec<Option<(Choice, bool)>>;

    fn ask<O: Objective>(
        self,
        node: NodeSearch<O>,
        columns: &mut [Column],
        hands: &mut Hands<Workspace>,
    ) -> Self::Answer {
        let search = |column: &mut Column, workspace: &mut Workspace| {
            let total = node.objective.total();
            let sums = if self.known_only {
                Tally::new(column, node.labels, node.moments, &mut workspace.tally).without_missing(total)
            } else {
                total.clone()
            };
            let objective = node.objective.of_part(sums);
            let node = NodeSearch { objective: &objective, known_only: self.known_only, ..node };
            let winner =
                node.by_gain(std::slice::from_mut(column), f64::NEG_INFINITY, &mut Hands::One(workspace))?;
            Some((winner.item, winner.gain >= node.search.chance(node.objective).significant_gain()))
        };
        hands.share(
            columns,
            16,
            |columns, workspace| columns.iter_mut().map(|column| search(column, workspace)).collect(),
            concatenate,
        )
    }
}

impl<O: Objective> NodeSearch<'_, O> {
    /// The split with the greatest gain, if that is at least `least`.
    fn by_gain(
        &self,
        columns: &mut [Column],
        least: f64,
        hands: &mut Hands<Workspace>,
    ) -> Option<Entry<Rank, Choice>> {
        let handicap_unit = self.search.handicap_unit(self.objective);
        let scan = |columns: &mut [Column], workspace: &mut Workspace| {
            let (mut candidates, mut deferred) = (Contest::new(self.objective.cost(), least), Vec::new());
            for column in columns {
                self.scan(column, handicap_unit, &mut candidates, &mut deferred, workspace);
                if candidates.is_settled() {
                    break;
                }
            }
            candidates.handicap = 0.0;
            (candidates, deferred)
        };
        let (candidates, mut deferred) =
            hands.share(columns, SHARES, scan, |a, b| (a.0.merge(b.0), concatenate(a.1, b.1)));

        deferred.retain(|bin| candidates.could_admit(bin.promise()));
        if let Some(inquiry) = self.search.inquiry {
            inquiry.put_off(deferred.drain(..).map(|bin| (bin.feature, bin.code)));
        }
        if deferred.is_empty() {
            return candidates.winner();
        }
        let by_promise = |a: &Deferred<_>, b: &Deferred<_>| b.promise().total_cmp(&a.promise());
        deferred.sort_unstable_by(|a, b| a.feature.cmp(&b.feature).then_with(|| by_promise(a, b)));
        let mut by_column: SmallVec<[_; 8]> = deferred.chunk_by(|a, b| a.feature == b.feature).collect();
        by_column.sort_unstable_by(|a, b| by_promise(&a[0], &b[0]));
        let reopen = |by_column: &mut [&[Deferred<O::Sums>]], workspace: &mut Workspace| {
            let mut inside = candidates.heat();
            for bins in by_column {
                let turn = self.search.turn(bins[0].feature);
                let column =
                    &columns[columns.partition_point(|column| self.search.turn(column.feature) < turn)];
                inside.handicap = bins[0].handicap;
                self.cut_inside_bins(column, bins, &mut inside, &mut workspace.search);
            }
            inside.handicap = 0.0;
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
            let best = |column| self.by_gain(column, f64::NEG_INFINITY, &mut Hands::One(workspace));
            columns.chunks_mut(1).filter_map(best).collect()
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
        handicap_unit: f64,
        candidates: &mut Candidates,
        deferred: &mut Vec<Deferred<O::Sums>>,
        workspace: &mut Workspace,
    ) {
        let source = &self.search.features[column.feature as usize];
        if let Some(bins) = source.bins() {
            if handicap_unit > 0.0 {
                // Bins must not decide a split, so the column is taken to have a value for every row.
                candidates.handicap =
                    handicap_unit * self.search.freedom(column.feature, self.rows(), self.rows());
            }
            if self.sorts(column) {
                return self.cut_by_sorting(column, bins, candidates, &mut workspace.search);
            }
        }
        let mut tally = Tally::new(column, self.labels, self.moments, &mut workspace.tally);
        tally.has_missing &= !self.known_only;
        let varies = tally.present().next().is_some_and(|first| {
            tally.has_missing
                || (first + 1..tally.known).any(|group| !tally.group(group).is_empty())
                || self.search.holds_many(column.feature, tally.code(first))
        });
        if !varies {
            column.slots = 0;
            return;
        }
        if handicap_unit > 0.0 && source.bins().is_none() {
            let values = tally.present().count() + usize::from(tally.has_missing);
            candidates.handicap = handicap_unit * self.search.freedom(column.feature, values, self.rows());
        }
        match source.kind() {
            Kind::Categorical => self.split_levels(column.feature, &tally, candidates),
            Kind::Ordered | Kind::Ordinal => self.cut_between_codes(
                column.feature,
                &tally,
                candidates,
                deferred,
                &mut workspace.search.sweep,
            ),
        }
    }
}

/// What is asked of a split at a node of so many `rows`.
impl Search<'_> {
    #[inline]
    fn chance(&self, objective: &impl Objective) -> chance::Chance {
        objective.chance(self.settings.row_weight / self.unit)
    }

    /// The least gain, net of its handicap.
    #[inline]
    pub(super) fn least_gain(&self, objective: &impl Objective, rows: usize) -> f64 {
        if self.settings.min_gain > 0.0 {
            self.settings.min_gain / objective.impurity(1.0)
        } else if rows < self.settings.significant_below {
            self.chance(objective).significant_gain()
        } else if self.settings.spares_thresholds {
            0.0
        } else {
            f64::NEG_INFINITY
        }
    }

    /// The handicap for each unit of a column's [freedom](Self::freedom).
    #[inline]
    pub(super) fn handicap_unit(&self, objective: &impl Objective) -> f64 {
        let caution = self.settings.caution;
        if caution > 0.0 { caution * self.chance(objective).unit } else { 0.0 }
    }

    /// What searching a feature with so many `values` adds to its chance gain, so far as it is held against it.
    #[inline(always)]
    pub(super) fn freedom(&self, feature: u32, values: usize, rows: usize) -> f64 {
        if self.settings.caution == 0.0 {
            return 0.0;
        }
        let source = &self.features[feature as usize];
        let shape = (source.kind() == Kind::Categorical).then_some(self.settings.categorical_split);
        match (self.settings.spares_thresholds, shape) {
            (true, None) => 0.0,
            (true, _) if values <= 2 => 0.0,
            (true, _) => (chance::freedom(shape, values) - chance::freedom(None, rows)).max(0.0),
            (false, _) => chance::freedom(shape, if source.bins().is_some() { rows } else { values }),
        }
    }
}
