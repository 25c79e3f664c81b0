//! The choice among a node's columns: by gain, by gain ratio, or each column's own best.
//!
//! It takes two rounds. The first scores every column's cuts between bins, which raises the best so far. The
//! second reopens just the bins whose bound still reaches that, the most promising first.

use arrowwood_measure::entropy_cost;
use arrowwood_model::Criterion;
use arrowwood_table::Kind;
use smallvec::SmallVec;

use super::best_so_far::{BestSoFar, Entry};
use super::objective::Objective;
use super::ordered::Deferred;
use super::{Candidates, Choice, NodeSearch, Query, Rank, Search, Workspace, chance};
use crate::histogram::{Histogram, NodeColumn};
use crate::parallel::{Parallelism, concatenate};

/// Into how many shares a thread to divide a node's columns. Fewer share more of what is best so far.
const SHARES: usize = 2;

/// Asks for the best admissible split, and the fall in impurity that it brings.
pub(super) struct Best;

impl Query for Best {
    type Answer = Option<(Choice, f64)>;

    fn ask<O: Objective>(
        self,
        node: NodeSearch<O>,
        columns: &mut [NodeColumn],
        parallelism: &mut Parallelism<Workspace>,
    ) -> Self::Answer {
        let (settings, objective) = (node.search.settings, node.objective);
        let least = node.search.least_gain(objective, node.rows());
        let winner = match settings.criterion {
            Criterion::GainRatio => node.by_ratio(columns, least, parallelism),
            _ => node.by_gain(columns, least, parallelism),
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
        columns: &mut [NodeColumn],
        parallelism: &mut Parallelism<Workspace>,
    ) -> Self::Answer {
        let search = |column: &mut NodeColumn, workspace: &mut Workspace| {
            let total = node.objective.total();
            let sums = if self.known_only {
                Histogram::new(column, node.labels, node.moments, &mut workspace.histogram)
                    .without_missing(total)
            } else {
                total.clone()
            };
            let objective = node.objective.of_part(sums);
            let node = NodeSearch { objective: &objective, known_only: self.known_only, ..node };
            let winner = node.by_gain(
                std::slice::from_mut(column),
                f64::NEG_INFINITY,
                &mut Parallelism::Serial(workspace),
            )?;
            Some((winner.item, winner.gain >= node.search.chance(node.objective).significant_gain()))
        };
        parallelism.map_reduce(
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
        columns: &mut [NodeColumn],
        least: f64,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Option<Entry<Rank, Choice>> {
        let penalty_unit = self.search.penalty_unit(self.objective);
        let scan = |columns: &mut [NodeColumn], workspace: &mut Workspace| {
            let (mut candidates, mut deferred) = (BestSoFar::new(self.objective.cost(), least), Vec::new());
            for column in columns {
                self.scan(column, penalty_unit, &mut candidates, &mut deferred, workspace);
                if candidates.is_settled() {
                    break;
                }
            }
            candidates.penalty = 0.0;
            (candidates, deferred)
        };
        let (candidates, mut deferred) =
            parallelism.map_reduce(columns, SHARES, scan, |a, b| (a.0.merge(b.0), concatenate(a.1, b.1)));

        deferred.retain(|bin| candidates.could_admit(bin.promise()));
        if let Some(round) = self.search.round {
            round.defer(deferred.drain(..).map(|bin| (bin.feature, bin.code)));
        }
        if deferred.is_empty() {
            return candidates.winner();
        }
        let by_promise = |a: &Deferred<_>, b: &Deferred<_>| b.promise().total_cmp(&a.promise());
        deferred.sort_unstable_by(|a, b| a.feature.cmp(&b.feature).then_with(|| by_promise(a, b)));
        let mut by_column: SmallVec<[_; 8]> = deferred.chunk_by(|a, b| a.feature == b.feature).collect();
        by_column.sort_unstable_by(|a, b| by_promise(&a[0], &b[0]));
        let reopen = |by_column: &mut [&[Deferred<O::Sums>]], workspace: &mut Workspace| {
            let mut inside = candidates.empty_like();
            for bins in by_column {
                let turn = self.search.turn(bins[0].feature);
                let column =
                    &columns[columns.partition_point(|column| self.search.turn(column.feature) < turn)];
                inside.penalty = bins[0].penalty;
                self.cut_inside_bins(column, bins, &mut inside, &mut workspace.search);
            }
            inside.penalty = 0.0;
            inside
        };
        let inside = parallelism.map_reduce(&mut by_column, SHARES, reopen, BestSoFar::merge);
        candidates.merge(inside).winner()
    }

    /// Each column offers its split of greatest gain. Of those whose gain is at least average, the one
    /// with the greatest ratio of gain to split information wins.
    fn by_ratio(
        &self,
        columns: &mut [NodeColumn],
        least: f64,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Option<Entry<Rank, Choice>> {
        let each_best = |columns: &mut [NodeColumn], workspace: &mut Workspace| {
            let best = |column| self.by_gain(column, f64::NEG_INFINITY, &mut Parallelism::Serial(workspace));
            columns.chunks_mut(1).filter_map(best).collect()
        };
        let offers: Vec<_> = parallelism.map_reduce(columns, SHARES, each_best, concatenate);
        let cost = self.objective.cost();
        let average = offers.iter().map(|offer| offer.gain).sum::<f64>() / offers.len() as f64;
        let (above_average, enough) = (Candidates::new(cost, average), Candidates::new(cost, least));
        // No ratio is above 1, which stands in for the cost in judging ties.
        let mut ratios = BestSoFar::new(1.0, 0.0);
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

    /// Offers what a column's histogram shows, or marks it as constant by giving it no slots.
    #[inline]
    fn scan(
        &self,
        column: &mut NodeColumn,
        penalty_unit: f64,
        candidates: &mut Candidates,
        deferred: &mut Vec<Deferred<O::Sums>>,
        workspace: &mut Workspace,
    ) {
        let source = &self.search.features[column.feature as usize];
        if let Some(bins) = source.bins() {
            if penalty_unit > 0.0 {
                // Bins must not decide a split, so the column is taken to have a value for every row.
                candidates.penalty =
                    penalty_unit * self.search.selection_bias(column.feature, self.rows(), self.rows());
            }
            if self.sorts(column) {
                return self.cut_by_sorting(column, bins, candidates, &mut workspace.search);
            }
        }
        let mut histogram = Histogram::new(column, self.labels, self.moments, &mut workspace.histogram);
        histogram.has_missing &= !self.known_only;
        let varies = histogram.present().next().is_some_and(|first| {
            histogram.has_missing
                || (first + 1..histogram.known).any(|group| !histogram.group(group).is_empty())
                || self.search.holds_many(column.feature, histogram.code(first))
        });
        if !varies {
            column.slots = 0;
            return;
        }
        if penalty_unit > 0.0 && source.bins().is_none() {
            let values = histogram.present().count() + usize::from(histogram.has_missing);
            candidates.penalty =
                penalty_unit * self.search.selection_bias(column.feature, values, self.rows());
        }
        match source.kind() {
            Kind::Categorical => self.split_levels(column.feature, &histogram, candidates),
            Kind::Ordered | Kind::Ordinal => self.cut_between_codes(
                column.feature,
                &histogram,
                candidates,
                deferred,
                &mut workspace.search.sweep,
            ),
        }
    }
}

/// The least gain and the penalties, which the search of small subtrees shares.
impl Search<'_> {
    #[inline]
    fn chance(&self, objective: &impl Objective) -> chance::Chance {
        objective.chance(self.settings.row_weight / self.unit)
    }

    /// The least gain, net of its penalty, for which a node of so many `rows` is split.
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

    /// The penalty for each unit of a column's [selection bias](Self::selection_bias).
    #[inline]
    pub(super) fn penalty_unit(&self, objective: &impl Objective) -> f64 {
        let penalty_factor = self.settings.penalty_factor;
        if penalty_factor > 0.0 { penalty_factor * self.chance(objective).unit } else { 0.0 }
    }

    /// What being the best of many splits adds to the chance gain of a feature with so many `values`, in units of
    /// [`chance::Chance`], or the part of that which the settings penalise.
    #[inline(always)]
    pub(super) fn selection_bias(&self, feature: u32, values: usize, rows: usize) -> f64 {
        if self.settings.penalty_factor == 0.0 {
            return 0.0;
        }
        let source = &self.features[feature as usize];
        let shape = (source.kind() == Kind::Categorical).then_some(self.settings.categorical_split);
        match (self.settings.spares_thresholds, shape) {
            (true, None) => 0.0,
            (true, _) if values <= 2 => 0.0,
            (true, _) => {
                (chance::selection_bias(shape, values) - chance::selection_bias(None, rows)).max(0.0)
            }
            (false, _) => chance::selection_bias(shape, if source.bins().is_some() { rows } else { values }),
        }
    }
}
