//! Finds a node's best split from its histograms.
//!
//! 1. `choose.rs` goes through the columns, keeping the best split so far (`best_so_far.rs`).
//! 2. An ordered column is searched for a threshold (`ordered.rs`), and a categorical one for a set of levels
//!    (`categorical.rs`). Both come down to the best cut of a sequence, found by branch and bound (`cuts.rs`).
//! 3. An [`Objective`] scores and bounds the cuts: `classes.rs`, `variance.rs`, or `joint.rs` for several
//!    targets.
//! 4. `apply.rs` makes the split that won.
//!
//! `small_subtree/` finds the same splits sooner for a few rows, and `from_histograms.rs` finds them without any
//! rows.

mod apply;
mod best_so_far;
mod categorical;
pub(crate) mod chance;
mod choose;
mod classes;
mod cuts;
mod direction;
mod draw;
mod from_histograms;
mod joint;
mod lazy_sort;
mod objective;
mod ordered;
mod refine;
mod small_subtree;
mod sweep;
mod variance;
mod workspace;

use arrowwood_count::Kernel;
use arrowwood_model::internal::Impurity;
use smallvec::SmallVec;

use self::best_so_far::BestSoFar;
use self::choose::{Best, EachBest};
use self::cuts::{CutOrder, Cuts, WeighedCut};
use self::from_histograms::SearchRound;
use self::joint::Joint;
use self::ordered::CodeCut;
use self::variance::Variance;
use crate::histogram::moments::Moments;
use crate::histogram::{Histogram, MultiTarget, NodeColumn, NodeLabels, Rows, Targets, multi_target};
use crate::parallel::Parallelism;
use crate::settings::{Settings, in_units};

pub(crate) use apply::{apply, branches};
pub(crate) use classes::Classes;
pub(crate) use draw::{Draw, Drawing};
pub(crate) use from_histograms::{
    BinToRefine, CodePredicate, CodeSplit, Decision, KeyExtent, NodeHistograms, RefinedBin,
};
pub(crate) use objective::Objective;
pub(crate) use ordered::Buffers;
pub(crate) use small_subtree::{Neighbours, SmallSubtreeBuffers};
pub(crate) use workspace::Workspace;

/// What stays the same from node to node.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub kernel: Kernel,
    pub features: &'a [arrowwood_table::Column],
    settings: &'a Settings,
    /// The weight of one unit of the rows' integer weights.
    pub unit: f64,
    /// The least weight, in those units, of a node that can be split.
    min_split: f64,
    /// The features in the order that settles ties, unless that is the table's.
    order: &'a [u32],
    /// The least weight in a branch, in the rows' units. It is above zero.
    pub min_leaf: f64,
    /// Set if the node's rows are not in memory, to collect the bins that a pass over them must refine.
    round: Option<&'a SearchRound<'a>>,
}

/// A split, in terms of a column's codes.
pub(crate) struct Choice {
    feature: u32,
    rule: Rule,
    /// The branch for the node's missing rows, if it has any.
    missing: Option<usize>,
    pub branch_weights: SmallVec<[f64; 2]>,
}

/// What a split gains and how many branches it makes, for choosing among nodes when leaves are limited.
#[derive(Clone, Copy)]
pub(crate) struct SplitGain {
    /// The fall in weight times impurity, in a unit common to the whole tree.
    pub gain: f64,
    pub branches: usize,
}

/// Which codes take which branch.
enum Rule {
    Cut(CodeCut),
    IsKnown,
    Subset([Vec<u32>; 2]),
    Multiway(Vec<u32>),
}

/// Ties go to the earlier column, then to the earlier place in it.
type Rank = (u32, CutOrder);
type Candidates = BestSoFar<Rank, Choice>;

/// What to find at a node. It is a trait because it is generic over the objective, which only [`Search::answer`]
/// knows.
trait Query {
    type Answer;

    fn ask<O: Objective>(
        self,
        node: NodeSearch<O>,
        columns: &mut [NodeColumn],
        parallelism: &mut Parallelism<Workspace>,
    ) -> Self::Answer;
}

impl<'a> Search<'a> {
    /// A search among rows whose integer weights are multiples of `unit`.
    pub fn new(features: &'a [arrowwood_table::Column], settings: &'a Settings, unit: f64) -> Self {
        let min_leaf = in_units(settings.min_leaf, unit).max(f64::MIN_POSITIVE);
        let min_split = in_units(settings.min_split, unit).max(2.0 * min_leaf);
        Self {
            kernel: Kernel::detect(),
            features,
            settings,
            unit,
            min_split,
            order: &[],
            min_leaf,
            round: None,
        }
    }

    /// The search of a node whose columns come in this order of features.
    pub fn in_order(self, order: &'a [u32]) -> Self {
        Self { order, ..self }
    }

    /// Whether a node of this weight and depth may be split.
    #[inline]
    pub fn may_split(&self, weight: f64, depth: usize) -> bool {
        depth < self.settings.max_depth && weight >= self.min_split
    }

    /// A feature's place in the order that settles ties.
    #[inline]
    fn turn(&self, feature: u32) -> u32 {
        self.order.iter().position(|&other| other == feature).map_or(feature, |turn| turn as u32)
    }

    /// The best admissible split and the fall in impurity that it brings. Drops columns found constant.
    pub fn best(&self, rows: &mut Rows, parallelism: &mut Parallelism<Workspace>) -> Option<(Choice, f64)> {
        let best = self.answer(Best, rows, parallelism);
        rows.columns.retain(|column| column.slots > 0);
        best
    }

    /// Each column's own best split, and whether its gain is more than chance would give.
    pub fn each_best(
        &self,
        rows: &mut Rows,
        known_only: bool,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Vec<Option<(Choice, bool)>> {
        self.answer(EachBest { known_only }, rows, parallelism)
    }

    /// The best two sets of a categorical column's levels, by an objective for the rows that have one.
    pub fn best_subset<O: Objective>(
        &self,
        feature: u32,
        histogram: &Histogram<O::Sums>,
        labels: &NodeLabels,
        objective: &O,
    ) -> Option<[Vec<u32>; 2]> {
        let node = NodeSearch { known_only: true, ..self.at(objective, labels, &[], &[]) };
        let mut candidates = BestSoFar::new(objective.cost(), 0.0);
        node.split_levels(feature, histogram, &mut candidates);
        match candidates.winner()?.item.rule {
            Rule::Subset(sides) => Some(sides),
            _ => None,
        }
    }

    /// Whether a code is a bin that may hold several values.
    #[inline]
    fn holds_many(&self, feature: u32, code: u32) -> bool {
        self.features[feature as usize].bins().is_some_and(|bins| match self.round {
            Some(round) => round.holds_many(feature, code),
            None => !bins.is_single(code as u8),
        })
    }

    /// Counts the node's histograms, picks the objective that suits its targets, and runs a query with it.
    fn answer<Q: Query>(
        &self,
        query: Q,
        rows: &mut Rows,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Q::Answer {
        rows.count(self.kernel, parallelism);
        let Rows { labels, ids, columns, .. } = rows;
        let impurity = Impurity::of(self.settings.criterion);
        if let Some(&MultiTarget { targets, ref parts, .. }) = labels.multi_target {
            return match parts {
                multi_target::PerTarget::Classes(parts, _) => query.ask(
                    self.at(&Joint::of_classes(parts, targets, impurity), labels, ids, &[]),
                    columns,
                    parallelism,
                ),
                multi_target::PerTarget::Numbers(parts, _) => query.ask(
                    self.at(&Joint::of_numbers(parts, targets), labels, ids, &[]),
                    columns,
                    parallelism,
                ),
            };
        }
        match &labels.targets {
            Targets::Classes(runs) if runs.len() == 2 => query.ask(
                self.at(&Classes::<[i64; 2]>::new(runs, impurity), labels, ids, &[]),
                columns,
                parallelism,
            ),
            Targets::Classes(runs) => query.ask(
                self.at(&Classes::<SmallVec<_>>::new(runs, impurity), labels, ids, &[]),
                columns,
                parallelism,
            ),
            &Targets::Numbers { scale, .. } => {
                let mut moments = parallelism.run(|workspace| std::mem::take(&mut workspace.moments));
                let is_counted = columns.iter().all(|column| !column.histogram.is_empty());
                labels.expand(self.kernel, 0..if is_counted { 0 } else { labels.len() }, &mut moments);
                let histogram = columns.first().filter(|column| !column.histogram.is_empty());
                let parts = histogram.map_or(&moments[..], |column| column.histogram.as_chunks().0);
                let total =
                    parts.iter().fold([0; 4], |sum: Moments, part| std::array::from_fn(|i| sum[i] + part[i]));
                let answer = query.ask(
                    self.at(&Variance::new(total, scale), labels, ids, &moments),
                    columns,
                    parallelism,
                );
                parallelism.run(|workspace| workspace.moments = moments);
                answer
            }
        }
    }

    fn at<'n, O>(
        &'n self,
        objective: &'n O,
        labels: &'n NodeLabels,
        ids: &'n [u32],
        moments: &'n [Moments],
    ) -> NodeSearch<'n, O> {
        NodeSearch { search: self, objective, labels, ids, moments, known_only: false }
    }
}

/// The search at one node.
struct NodeSearch<'a, O> {
    search: &'a Search<'a>,
    objective: &'a O,
    labels: &'a NodeLabels<'a>,
    ids: &'a [u32],
    /// Each row's channels, if the target is numeric and some column has no histogram.
    moments: &'a [Moments],
    /// Whether the objective leaves out the rows that have no value.
    known_only: bool,
}

impl<O: Objective> NodeSearch<'_, O> {
    fn rows(&self) -> usize {
        self.search.round.map_or_else(|| self.labels.len(), SearchRound::rows)
    }

    fn cuts<C>(&self, best_so_far: BestSoFar<CutOrder, WeighedCut<C>>) -> Cuts<'_, O, C> {
        Cuts { objective: self.objective, min_leaf: self.search.min_leaf, best_so_far }
    }
}
