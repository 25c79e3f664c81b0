//! The top of a tree, whose nodes have too many rows for memory.

use arrowwood_model::{Model, Node, Test, Tree};
use arrowwood_table::Ruler;
use hashbrown::HashSet;
use rayon::prelude::*;

use super::finish::Finish;
use super::probes::{Average, Count, Counts, Open};
use super::replay;
use super::sorter::Sorter;
use super::weighing::{Summary, Weighing};
use crate::data::chunked::View;
use crate::error::Error;
use crate::grow::{Counting, Outline, attach, graft, target_of};
use crate::histogram::moments::{Averaging, Scale};
use crate::histogram::{Labels, Targets};
use crate::parallel::{Crew, Hands};
use crate::search::{Choice, Decision, Fork, Opening, Search, Summed, Workspace, Worth};
use crate::settings::Settings;

/// A bin is cut into this many parts for each of its rows, so that few parts hold two values.
const PARTS_A_ROW: u64 = 8;
const LEAST_PARTS: usize = 4;

struct Crown<'a> {
    view: &'a View<'a>,
    weighing: Weighing,
    /// The splits found so far. Some may not end up in the tree.
    nodes: Vec<Node>,
    worths: Vec<Option<Worth>>,
    spots: Vec<Spot>,
}

/// What is known of a node.
#[derive(Clone, Default)]
struct Spot {
    parent: Option<usize>,
    depth: usize,
    /// Its own scale once it has a summary, and until then any that it may inherit.
    scale: Option<Scale>,
    /// Its number of rows, which is a guess until it has a summary.
    rows: u64,
    summary: Option<Summary>,
    state: State,
    fork: Option<Fork>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Unknown,
    /// Its rows fit in memory, where its branch will be grown.
    Fits,
    /// Its best split, if it has one, has been found.
    Settled,
}

/// A crown of one node, whose tables have been counted.
pub(crate) struct Root<'a> {
    crown: Crown<'a>,
    summed: Summed,
    outline: Outline,
}

impl<'a> Root<'a> {
    pub fn new(view: &'a View<'a>, settings: &Settings) -> Result<Self, Error> {
        let (labels, target) = (&view.columns.labels, target_of(&view.columns.labels));
        let weighing = Weighing::new(view, labels.factors(settings)?)?;
        let (nodes, worths, spots) = (vec![Node::default()], vec![None], vec![Spot::default()]);
        let mut crown = Crown { view, weighing, nodes, worths, spots };
        // A numeric target can't be counted until a first pass has found its scale.
        let summed = loop {
            let is_countable = labels.is_classes() || crown.spots[0].scale.is_some();
            match crown.count(&[0], usize::from(is_countable))?.pop() {
                _ if crown.spots[0].rows == 0 => return Err(Error::NoRows { target: target.name }),
                Some((_, summed)) => break summed,
                None => {}
            }
        };

        let mut runs: Vec<_> = crown.labels(0).runs().iter().copied().filter(|run| run.len > 0).collect();
        let Weighing { factors, class_factors, unit, .. } = &mut crown.weighing;
        let outline = Outline::new(target, &mut runs, factors.as_ref(), unit);
        runs.iter().for_each(|run| class_factors[run.class as usize] = run.factor);
        let root = Self { crown, summed, outline };
        if root.weight().is_finite() { Ok(root) } else { Err(Error::WeightOverflow) }
    }

    /// The weight of all the rows that count.
    pub fn weight(&self) -> f64 {
        self.crown.labels(0).weight() * self.crown.weighing.unit
    }

    /// Each column's own best split, and whether its gain is more than chance would give.
    pub fn each_best(self, settings: &Settings) -> Result<Vec<Option<(Choice, bool)>>, Error> {
        let mut found = self.crown.search(vec![(0, self.summed)], settings, Summed::each_best)?;
        Ok(found.pop().map(|(_, best)| best).unwrap_or_default())
    }

    pub fn grow(self, settings: &Settings) -> Result<Model, Error> {
        let Self { mut crown, summed, outline } = self;
        let (census, weight) = (summed.census(crown.labels(0)), crown.labels(0).weight());
        crown.settle(&[0], vec![(0, summed)], settings)?;
        let leaves = loop {
            let leaves = replay::leaves(&crown.nodes, &crown.worths, weight, settings);
            let unknown: Vec<_> =
                leaves.iter().copied().filter(|&id| crown.spots[id].state == State::Unknown).collect();
            if unknown.is_empty() {
                break leaves;
            }
            settings.budget.check(0)?;
            crown.advance(unknown, settings)?;
        };
        let features = &crown.view.columns.features;
        Ok(outline.into_model(crown.finish(leaves, weight, settings)?, features, &census, settings))
    }
}

impl Crown<'_> {
    /// Learns more about some unknown nodes, in as few passes as memory allows.
    fn advance(&mut self, unknown: Vec<usize>, settings: &Settings) -> Result<(), Error> {
        let is_countable = |spot: &Spot| spot.scale.is_some() || !self.weighing.class_factors.is_empty();
        let (counted, weighed): (Vec<_>, Vec<_>) = unknown.into_iter().partition(|&id| {
            let spot = &self.spots[id];
            spot.depth < settings.max_depth && !self.fits(spot, settings) && is_countable(spot)
        });
        let (budget, mut counted, mut weighed) = (*self.view.budget(), &counted[..], &weighed[..]);
        while !(counted.is_empty() && weighed.is_empty()) {
            let first = counted.split_off(..budget.counted_nodes.min(counted.len())).unwrap_or_default();
            let others = weighed.split_off(..(budget.nodes - first.len()).min(weighed.len()));
            let batch = [first, others.unwrap_or_default()].concat();
            let summed = self.count(&batch, first.len())?;
            self.settle(&batch, summed, settings)?;
        }
        Ok(())
    }

    /// With a limit on leaves, branches compete for them, so none can be grown alone.
    fn fits(&self, spot: &Spot, settings: &Settings) -> bool {
        spot.rows <= self.view.budget().pile_rows && (settings.max_leaves.is_none() || spot.parent.is_none())
    }

    /// Sums up some nodes in one pass. Returns the tables of the first few, if they had the right scale.
    fn count(&mut self, ids: &[usize], counted: usize) -> Result<Vec<(usize, Summed)>, Error> {
        let mut counts = self.view.ask(&Count { sorter: self.sorter(ids), counted })?;
        counts.resize_with(ids.len(), Counts::default);
        let mut summed = Vec::new();
        for (place, (&id, Counts { summary, tables })) in ids.iter().zip(counts).enumerate() {
            let (spot, rows) = (&mut self.spots[id], summary.rows);
            if rows == 0 {
                return if spot.parent.is_none() { Ok(summed) } else { Err(Error::ChangedRows) };
            }
            let scale = self.weighing.labels(&summary, spot.scale).scale();
            if place < counted && scale == spot.scale {
                let (features, lanes) = (&self.view.columns.features, self.view.budget().lanes);
                summed.push((id, Summed::new(features, tables, rows as usize, lanes)));
            }
            (spot.scale, spot.rows, spot.summary) = (scale, rows, Some(summary));
        }
        Ok(summed)
    }

    /// Decides what it can for some nodes that have summaries, given the tables of some of them.
    fn settle(
        &mut self,
        ids: &[usize],
        mut summed: Vec<(usize, Summed)>,
        settings: &Settings,
    ) -> Result<(), Error> {
        let counting = Counting::new(&self.view.columns.features, settings, self.weighing.unit);
        for &id in ids {
            if !counting.is_open(&self.labels(id), self.spots[id].depth) {
                self.spots[id].state = State::Settled;
            } else if self.fits(&self.spots[id], settings) {
                self.spots[id].state = State::Fits;
            }
        }
        summed.retain(|&(id, _)| self.spots[id].state == State::Unknown);
        for (id, decision) in self.search(summed, settings, Summed::best)? {
            self.spots[id].state = State::Settled;
            let Some(Decision { split, fork, worth, shares }) = decision else { continue };
            let Spot { depth, scale, rows, .. } = self.spots[id];
            let scale = scale.filter(|_| !matches!(split.test, Test::Multiway(_)));
            let child = |share: &f64| {
                let rows = (rows as f64 * share).round() as u64;
                Spot { parent: Some(id), depth: depth + 1, scale, rows, ..Spot::default() }
            };
            settings.budget.spend(shares.len() as u64 * settings.budget.node_bytes(rows as usize), 0);
            self.spots.extend(shares.iter().map(child));
            attach(&mut self.nodes, id, Node::of_split(split), shares.len());
            (self.worths[id], self.spots[id].fork) = (Some(worth), Some(fork));
            self.worths.resize(self.nodes.len(), None);
        }
        Ok(())
    }

    /// Puts a question to some nodes' tables, and opens their bins until each has its answer.
    fn search<T: Send>(
        &self,
        mut pending: Vec<(usize, Summed)>,
        settings: &Settings,
        question: impl Fn(&Summed, &Search, Labels, &mut Hands<Workspace>) -> Result<T, Vec<Opening>> + Sync,
    ) -> Result<Vec<(usize, T)>, Error> {
        let (search, crew) =
            (Search::new(&self.view.columns.features, settings, self.weighing.unit), Crew::default());
        let mut answers = Vec::new();
        while !pending.is_empty() {
            let ask = |(id, summed): (usize, Summed)| {
                let reply = question(&summed, &search, self.labels(id), &mut Hands::All(&crew));
                (id, summed, reply)
            };
            let mut openings = Vec::new();
            for (id, summed, reply) in
                std::mem::take(&mut pending).into_par_iter().map(ask).collect::<Vec<_>>()
            {
                match reply {
                    Ok(answer) => answers.push((id, answer)),
                    Err(wanted) => {
                        pending.push((id, summed));
                        openings.push(wanted);
                    }
                }
            }
            if !pending.is_empty() {
                self.open(&mut pending, openings)?;
            }
        }
        Ok(answers)
    }

    /// Cuts some bins of each node into parts, in one pass.
    fn open(&self, nodes: &mut [(usize, Summed)], openings: Vec<Vec<Opening>>) -> Result<(), Error> {
        let most = (self.view.budget().parts / openings.iter().map(Vec::len).sum::<usize>()).max(LEAST_PARTS);
        let ruled = |opening: Opening| {
            let parts = (opening.rows.saturating_mul(PARTS_A_ROW)).min(most as u64);
            (opening, Ruler::new(opening.low, opening.high, parts.ilog2()))
        };
        let openings =
            openings.into_iter().map(|openings| openings.into_iter().map(ruled).collect()).collect();
        let ids: Vec<_> = nodes.iter().map(|&(id, _)| id).collect();
        let task = Open { sorter: self.sorter(&ids), openings };
        let mut parts = self.view.ask(&task)?;
        parts.resize_with(nodes.len(), Vec::new);
        for (((_, summed), openings), parts) in nodes.iter_mut().zip(task.openings).zip(parts) {
            if parts.len() != openings.len() {
                return Err(Error::ChangedRows);
            }
            summed.open(&openings.into_iter().map(|(opening, _)| opening).zip(parts).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Completes the tree whose crown ends at these nodes, and whose rows have this weight.
    fn finish(mut self, ends: Vec<usize>, weight: f64, settings: &Settings) -> Result<Tree, Error> {
        let (roots, leaves): (Vec<_>, Vec<_>) =
            ends.into_iter().partition(|&id| self.spots[id].state == State::Fits);
        for ids in leaves.chunks(self.view.budget().nodes) {
            for (&id, leaf) in ids.iter().zip(self.leaves(ids)?) {
                self.view.progress.advance(self.spots[id].rows);
                self.nodes[id] = leaf;
            }
        }
        if !roots.is_empty() {
            let rows = roots.iter().map(|&id| self.spots[id].rows);
            let finish = Finish::new(self.sorter(&roots), rows, self.view.budget(), settings, weight);
            for (id, branch) in self.view.shuffle(&finish)? {
                graft(&mut self.nodes, id, branch.into_nodes());
            }
        }
        let mut tree = Tree::renumbered(self.nodes);
        tree.sum_up_branches();
        Ok(tree)
    }

    /// Some nodes as leaves. A numeric target takes two passes.
    fn leaves(&self, ids: &[usize]) -> Result<Vec<Node>, Error> {
        let (unit, labels) = (self.weighing.unit, ids.iter().map(|&id| self.labels(id)));
        let averaging = |labels: Labels| match labels.targets {
            Targets::Numbers { extent, mass, .. } => Some(Averaging::new(extent, mass)),
            Targets::Classes(_) => None,
        };
        let Some(leaves) = labels.clone().map(averaging).collect() else {
            return Ok(labels.map(|labels| labels.to_leaf(unit)).collect());
        };
        let mut task = Average { sorter: self.sorter(ids), leaves };
        while !task.leaves.iter().all(Averaging::is_done) {
            let mut sums = self.view.ask(&task)?;
            sums.resize(ids.len(), 0);
            let unfinished = task.leaves.iter_mut().zip(sums).filter(|(leaf, _)| !leaf.is_done());
            unfinished.for_each(|(leaf, sum)| leaf.advance(sum));
        }
        Ok(task.leaves.into_iter().map(|leaf| leaf.into_leaf(unit)).collect())
    }

    fn labels(&self, id: usize) -> Labels<'static> {
        let Spot { summary, scale, .. } = &self.spots[id];
        self.weighing.labels(summary.as_ref().expect("a node is summed up before it is looked at"), *scale)
    }

    /// The way to some nodes, without the splits that lead to none of them.
    fn sorter(&self, ids: &[usize]) -> Sorter {
        let (mut forks, mut is_listed) = (Vec::new(), HashSet::new());
        for &id in ids {
            let above = std::iter::successors(self.spots[id].parent, |&above| self.spots[above].parent);
            for id in above.take_while(|&id| is_listed.insert(id)) {
                forks.extend(
                    self.spots[id].fork.clone().map(|fork| (id, fork, self.nodes[id].children().start)),
                );
            }
        }
        let nodes = ids.iter().map(|&id| (id, self.spots[id].scale)).collect();
        Sorter { weighing: self.weighing.clone(), forks, nodes }
    }
}
