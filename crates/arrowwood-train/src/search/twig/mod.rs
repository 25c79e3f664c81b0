//! Whole subtrees of up to 64 rows, where a fully grown tree has nearly all its nodes.
//!
//! A node is a word with a bit for each of its rows, and each column's values are ranked once for the whole
//! twig. Nothing is moved, sorted or allocated from node to node. The objective and the contest are those of
//! the general search, and so are the splits.

mod ranked;
mod scan;

use std::ops::Range;

use arrowwood_model::Criterion;
use arrowwood_model::internal::{Bud, Fork, Impurity, Leaf};
use smallvec::{SmallVec, smallvec};

use self::ranked::Rankings;
use self::scan::Sheet;
use super::classes::Classes;
use super::objective::Objective;
use super::variance::Variance;
use super::{Drawing, NodeSearch, Search};
use crate::data::Extent;
use crate::histogram::moments::{self, Moments, Scale};
use crate::histogram::{Labels, Rows, Run, Targets};
use crate::options::CategoricalSplit;

/// The most rows in a twig, and the most classes.
const ROWS: usize = u64::BITS as usize;
const LANES: usize = 8;

/// A threshold, as the values either side of it in the form that [`arrowwood_table::Column::threshold`] takes.
pub(crate) type Neighbours = [u64; 2];

/// Writes a feature's code for each of a twig's rows.
pub(crate) type ReadCodes<'a> = &'a dyn Fn(u32, &mut [u32]);

/// One thread's reusable buffers.
#[derive(Default)]
pub(crate) struct TwigBuffers {
    /// The lists of features that the open nodes may split on. The root's is to be given.
    pub features: Vec<u32>,
    open: Vec<Open>,
    rankings: Rankings,
    sheet: Box<Sheet>,
}

/// A node that is yet to be visited.
struct Open {
    id: usize,
    rows: u64,
    depth: usize,
    features: Range<usize>,
    basis: Basis,
}

/// What the rows' lanes in the sheet were last worked out for.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Nothing,
    Classes(usize),
    Scale(Scale),
}

/// The growth of one twig.
struct Twig<'a> {
    search: &'a Search<'a>,
    root: &'a Rows<'a>,
    read: ReadCodes<'a>,
    drawing: Drawing,
    buffers: &'a mut TwigBuffers,
    masses: [i64; ROWS],
    /// The rows of each of the root's classes.
    classes: SmallVec<[(u64, Run); LANES]>,
}

/// The positions of a word's set bits, ascending.
#[inline(always)]
pub(super) fn members(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize % ROWS);
        word &= word.wrapping_sub(1);
        position
    })
}

/// A word with its `count` lowest bits set, where that is from 1 to 64.
#[inline(always)]
fn lowest(count: usize) -> u64 {
    u64::MAX >> (ROWS - count)
}

impl Search<'_> {
    /// Whether [`Self::grow_twig`] can finish a node.
    pub fn is_twig(&self, labels: &Labels) -> bool {
        let settings = self.settings;
        labels.len() <= ROWS
            && labels.runs().iter().filter(|run| run.len > 0).count() <= LANES
            && settings.categorical_split == CategoricalSplit::Subset
            && settings.criterion != Criterion::GainRatio
            && settings.min_decrease == 0.0
    }

    /// Grows a subtree on the features in `buffers`. Its root replaces `buds[id]`, and the rest is added.
    pub fn grow_twig(
        &self,
        (root, read, drawing): (&Rows, ReadCodes, Drawing),
        buffers: &mut TwigBuffers,
        buds: &mut Vec<Bud<Neighbours>>,
        id: usize,
    ) {
        let (labels, mut start) = (&root.labels, 0);
        let classes = labels.runs().iter().filter(|run| run.len > 0).map(|&run| {
            start += run.len;
            (lowest(run.len as usize) << (start - run.len), run)
        });
        let (classes, masses) = (classes.collect(), std::array::from_fn(|row| labels.mass_at(row)));
        buffers.rankings.forget(self.features.len());
        let (rows, features) = (lowest(labels.len()), 0..buffers.features.len());
        buffers.open.push(Open { id, rows, depth: root.depth, features, basis: Basis::Nothing });

        let mut twig = Twig { search: self, root, read, drawing, buffers, masses, classes };
        while let Some(mut node) = twig.buffers.open.pop() {
            let bud = match &labels.targets {
                Targets::Classes(_) => twig.of_classes(&mut node, buds.len()),
                Targets::Numbers { values, scale, .. } => {
                    twig.of_numbers(&mut node, values, *scale, buds.len())
                }
            };
            if let Bud::Fork(_) = bud {
                buds.extend([Bud::default(), Bud::default()]);
            }
            buds[node.id] = bud;
        }
    }
}

impl Twig<'_> {
    fn of_classes(&mut self, node: &mut Open, first_child: usize) -> Bud<Neighbours> {
        let present =
            self.classes.iter().map(|&(rows, run)| (rows & node.rows, run)).filter(|&(rows, _)| rows != 0);
        let mut runs = SmallVec::<[Run; LANES]>::new();
        for (rows, run) in present.clone() {
            runs.push(Run { mass: members(rows).map(|row| self.masses[row]).sum(), ..run });
        }
        let weight = runs.iter().map(|run| run.mass as f64 * run.factor).sum();
        if runs.len() > 1 && self.search.may_split(weight, node.depth) {
            if node.basis != Basis::Classes(runs.len()) {
                node.basis = Basis::Classes(runs.len());
                for (lane, (rows, _)) in present.enumerate() {
                    for row in members(rows) {
                        self.buffers.sheet.rows[row] = [0; LANES];
                        self.buffers.sheet.rows[row][lane] = self.masses[row];
                    }
                }
            }
            let impurity = Impurity::of(self.search.settings.criterion);
            let fork = match runs.len() {
                2 => self.fork(&Classes::<[i64; 2]>::new(&runs, impurity), node, first_child),
                _ => self.fork(&Classes::<SmallVec<_>>::new(&runs, impurity), node, first_child),
            };
            if let Some(fork) = fork {
                return Bud::Fork(fork);
            }
        }
        let mut weights = SmallVec::new();
        runs.iter().for_each(|run| weights.push((run.class, run.weight(self.search.unit))));
        Bud::Leaf(Leaf::Classes(weights))
    }

    fn of_numbers(
        &mut self,
        node: &mut Open,
        values: &[f64],
        root: Scale,
        first_child: usize,
    ) -> Bud<Neighbours> {
        let (mut extent, mut mass) = (Extent::default(), 0);
        for row in members(node.rows) {
            (extent, mass) = (extent.with(values[row]), mass + self.masses[row]);
        }
        if extent.low == extent.high {
            return Bud::Leaf(Leaf::Numbers(smallvec![
                mass as f64 * self.search.unit,
                extent.low + 0.0,
                0.0
            ]));
        }
        if self.search.may_split(mass as f64, node.depth) {
            let scale = match node.basis {
                Basis::Scale(parent) => Scale::below(Some(parent), extent, mass),
                _ => root,
            };
            let (is_stale, mut total) = (node.basis != Basis::Scale(scale), Moments::default());
            node.basis = Basis::Scale(scale);
            for row in members(node.rows) {
                let lanes = &mut self.buffers.sheet.rows[row];
                if is_stale {
                    lanes[..total.len()].copy_from_slice(&scale.moments(values[row], self.masses[row]));
                }
                total = std::array::from_fn(|lane| total[lane] + lanes[lane]);
            }
            if let Some(fork) = self.fork(&Variance::new(total, scale), node, first_child) {
                return Bud::Fork(fork);
            }
        }
        let (own, masses): (SmallVec<[_; ROWS]>, SmallVec<[_; ROWS]>) =
            members(node.rows).map(|row| (values[row], self.masses[row])).unzip();
        Bud::Leaf(Leaf::of([(0, moments::leaf(&own, |row| masses[row], extent, mass, self.search.unit))]))
    }

    /// Splits a node if it can be, and opens its children.
    #[inline(always)]
    fn fork<O: Objective>(
        &mut self,
        objective: &O,
        node: &Open,
        first_child: usize,
    ) -> Option<Fork<Neighbours>> {
        let TwigBuffers { features, open, rankings, sheet } = &mut *self.buffers;
        // Every list above this node's belongs to a subtree that is finished.
        features.truncate(node.features.end);
        features.extend_from_within(node.features.clone());
        self.drawing = self.drawing.branch(0);
        let search = NodeSearch {
            search: self.search,
            objective,
            labels: &self.root.labels,
            ids: self.root.ids,
            moments: &[],
            known_only: false,
        };
        let (best, varying) = search.best_in_twig(
            node.rows,
            (&mut features[node.features.end..], self.drawing),
            (rankings, self.read),
            sheet,
        );
        let (fork, first) = best?.into_fork(&search, rankings, node.rows, sheet, first_child);
        for (id, rows) in [(first_child + 1, node.rows & !first), (first_child, first)] {
            let features = node.features.end..node.features.end + varying;
            open.push(Open { id, rows, depth: node.depth + 1, features, basis: node.basis });
        }
        Some(fork)
    }
}
