//! Finds a node's best split from its tallies.

mod apply;
mod categorical;
pub(crate) mod chance;
mod choose;
mod classes;
mod contest;
mod cuts;
mod direction;
mod draw;
mod joint;
mod objective;
mod ordered;
mod refine;
mod summed;
mod sweep;
mod twig;
mod unsorted;
mod variance;
mod workspace;

use arrowwood_count::Kernel;
use arrowwood_model::internal::Impurity;
use smallvec::SmallVec;

use self::choose::{Best, EachBest};
use self::contest::Contest;
use self::cuts::{Cuts, Place, Placed};
use self::joint::Joint;
use self::ordered::Cut;
use self::summed::Inquiry;
use self::variance::Variance;
use crate::histogram::moments::Moments;
use crate::histogram::{Column, Labels, Rows, Several, Tally, Targets, several};
use crate::parallel::Hands;
use crate::settings::{Settings, in_units};

pub(crate) use apply::{apply, branches};
pub(crate) use classes::Classes;
pub(crate) use draw::{Draw, Drawing};
pub(crate) use objective::Objective;
pub(crate) use ordered::Buffers;
pub(crate) use summed::{Decision, Fork, Opening, Parts, Reach, Shape, Summed};
pub(crate) use twig::{Neighbours, TwigBuffers};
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
    /// Stands in for the rows of a node that is known by its sums alone.
    inquiry: Option<&'a Inquiry<'a>>,
}

/// A split, in terms of a column's codes.
pub(crate) struct Choice {
    feature: u32,
    rule: Rule,
    /// The branch for the node's missing rows, if it has any.
    missing: Option<usize>,
    pub branch_weights: SmallVec<[f64; 2]>,
}

/// What a split brings and takes, for choosing among nodes when leaves are limited.
#[derive(Clone, Copy)]
pub(crate) struct Worth {
    /// The fall in weight times impurity, in a unit common to the whole tree.
    pub gain: f64,
    pub branches: usize,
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

/// A question about a node, which can be put to any objective.
trait Query {
    type Answer;

    fn ask<O: Objective>(
        self,
        node: NodeSearch<O>,
        columns: &mut [Column],
        hands: &mut Hands<Workspace>,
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
            inquiry: None,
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

    /// A feature's place in the order of the columns.
    #[inline]
    fn turn(&self, feature: u32) -> u32 {
        self.order.iter().position(|&other| other == feature).map_or(feature, |turn| turn as u32)
    }

    /// The best admissible split and the fall in impurity that it brings. Drops columns found constant.
    pub fn best(&self, rows: &mut Rows, hands: &mut Hands<Workspace>) -> Option<(Choice, f64)> {
        let best = self.answer(Best, rows, hands);
        rows.columns.retain(|column| column.slots > 0);
        best
    }

    /// Each column's own best split, and whether its gain is more than chance would give.
    pub fn each_best(
        &self,
        rows: &mut Rows,
        known_only: bool,
        hands: &mut Hands<Workspace>,
    ) -> Vec<Option<(Choice, bool)>> {
        self.answer(EachBest { known_only }, rows, hands)
    }

    /// The best two sets of a categorical column's levels, by an objective for the rows that have one.
    pub fn best_subset<O: Objective>(
        &self,
        feature: u32,
        tally: &Tally<O::Sums>,
        labels: &Labels,
        objective: &O,
    ) -> Option<[Vec<u32>; 2]> {
        let node = NodeSearch { known_only: true, ..self.at(objective, labels, &[], &[]) };
        let mut candidates = Contest::new(objective.cost(), 0.0);
        node.split_levels(feature, tally, &mut candidates);
        match candidates.winner()?.item.rule {
            Rule::Subset(sides) => Some(sides),
            _ => None,
        }
    }

    /// Whether a code is a bin that may hold several values.
    #[inline]
    fn holds_many(&self, feature: u32, code: u32) -> bool {
        self.features[feature as usize].bins().is_some_and(|bins| match self.inquiry {
            Some(inquiry) => inquiry.holds_many(feature, code),
            None => !bins.is_single(code as u8),
        })
    }

    fn answer<Q: Query>(&self, query: Q, rows: &mut Rows, hands: &mut Hands<Workspace>) -> Q::Answer {
        rows.count(self.kernel, hands);
        let Rows { labels, ids, columns, .. } = rows;
        let impurity = Impurity::of(self.settings.criterion);
        if let Some(&Several { targets, ref parts, .. }) = labels.several {
            return match parts {
                several::Parts::Classes(parts, _) => query.ask(
                    self.at(&Joint::of_classes(parts, targets, impurity), labels, ids, &[]),
                    columns,
                    hands,
                ),
                several::Parts::Numbers(parts, _) => {
                    query.ask(self.at(&Joint::of_numbers(parts, targets), labels, ids, &[]), columns, hands)
                }
            };
        }
        match &labels.targets {
            Targets::Classes(runs) if runs.len() == 2 => query.ask(
                self.at(&Classes::<[i64; 2]>::new(runs, impurity), labels, ids, &[]),
                columns,
                hands,
            ),
            Targets::Classes(runs) => query.ask(
                self.at(&Classes::<SmallVec<_>>::new(runs, impurity), labels, ids, &[]),
                columns,
                hands,
            ),
            &Targets::Numbers { scale, .. } => {
                let mut moments = hands.run(|workspace| std::mem::take(&mut workspace.moments));
                let is_counted = columns.iter().all(|column| !column.table.is_empty());
                labels.expand(self.kernel, 0..if is_counted { 0 } else { labels.len() }, &mut moments);
                let table = columns.first().filter(|column| !column.table.is_empty());
                let parts = table.map_or(&moments[..], |column| column.table.as_chunks().0);
                let total =
                    parts.iter().fold([0; 4], |sum: Moments, part| std::array::from_fn(|i| sum[i] + part[i]));
                let answer =
                    query.ask(self.at(&Variance::new(total, scale), labels, ids, &moments), columns, hands);
                hands.run(|workspace| workspace.moments = moments);
                answer
            }
        }
    }

    fn at<'n, O>(
        &'n self,
        objective: &'n O,
        labels: &'n Labels,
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
    labels: &'a Labels<'a>,
    ids: &'a [u32],
    /// Each row's lanes, if the target is numeric and some column has no table.
    moments: &'a [Moments],
    /// Whether the objective leaves out the rows that have no value.
    known_only: bool,
}

impl<O: Objective> NodeSearch<'_, O> {
    fn rows(&self) -> usize {
        self.search.inquiry.map_or_else(|| self.labels.len(), Inquiry::rows)
    }

    fn cuts<C>(&self, contest: Contest<Place, Placed<C>>) -> Cuts<'_, O, C> {
        Cuts { objective: self.objective, min_leaf: self.search.min_leaf, contest }
    }
}
