//! The top of a tree, whose nodes have too many rows for memory.
//!
//! The builder names the nodes that it needs (`replay.rs`), one pass counts their histograms, and further passes
//! refine the bins that may hide their best cuts. That repeats until every open node is a leaf or fits in memory.

use arrowwood_model::{Model, Node, Test, Tree};
use arrowwood_table::EqualWidthBins;
use hashbrown::HashSet;
use rayon::prelude::*;

use super::finish::Finish;
use super::replay;
use super::router::ChunkRouter;
use super::tasks::{Average, Count, Counts, RefineBins};
use super::weights::{Summary, TableWeights};
use crate::data::chunked::View;
use crate::error::Error;
use crate::grow::{Counting, ModelDraft, attach, graft, target_of};
use crate::histogram::moments::{Averaging, Scale};
use crate::histogram::{NodeLabels, Targets};
use crate::parallel::{Parallelism, WorkspacePool};
use crate::search::{BinToRefine, Choice, CodeSplit, Decision, NodeHistograms, Search, SplitGain, Workspace};
use crate::settings::Settings;

/// A bin is cut into this many parts for each of its rows, so that few parts hold two values.
const PARTS_A_ROW: u64 = 8;
const LEAST_PARTS: usize = 4;

/// The nodes so far. Each list goes by node number.
struct TreeTop<'a> {
    view: &'a View<'a>,
    table_weights: TableWeights,
    /// The splits found so far. Some may not end up in the tree.
    nodes: Vec<Node>,
    split_gains: Vec<Option<SplitGain>>,
    top_nodes: Vec<TopNode>,
}

/// What the passes have shown of a node.
#[derive(Clone, Default)]
struct TopNode {
    parent: Option<usize>,
    depth: usize,
    /// Its own scale once it has a summary, and until then any that it may inherit.
    scale: Option<Scale>,
    /// Its number of rows, which is a guess until it has a summary.
    rows: u64,
    summary: Option<Summary>,
    state: State,
    code_split: Option<CodeSplit>,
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

/// The top of a tree while it is just the root, whose histograms have been counted.
pub(crate) struct Root<'a> {
    top: TreeTop<'a>,
    histograms: NodeHistograms,
    draft: ModelDraft,
}

impl<'a> Root<'a> {
    pub fn new(view: &'a View<'a>, settings: &Settings) -> Result<Self, Error> {
        let (labels, target) = (&view.columns.labels, target_of(&view.columns.labels));
        let table_weights = TableWeights::new(view, labels.factors(settings)?)?;
        let (nodes, split_gains, top_nodes) = (vec![Node::default()], vec![None], vec![TopNode::default()]);
        let mut top = TreeTop { view, table_weights, nodes, split_gains, top_nodes };
        // A numeric target can't be counted until a first pass has found its scale.
        let histograms = loop {
            let is_countable = labels.is_classes() || top.top_nodes[0].scale.is_some();
            match top.count(&[0], usize::from(is_countable))?.pop() {
                _ if top.top_nodes[0].rows == 0 => return Err(Error::NoRows { target: target.name }),
                Some((_, histograms)) => break histograms,
                None => {}
            }
        };

        let mut runs: Vec<_> = top.labels(0).runs().iter().copied().filter(|run| run.len > 0).collect();
        let TableWeights { factors, class_factors, unit, .. } = &mut top.table_weights;
        let draft = ModelDraft::new(target, &mut runs, factors.as_ref(), unit);
        runs.iter().for_each(|run| class_factors[run.class as usize] = run.factor);
        let root = Self { top, histograms, draft };
        if root.weight().is_finite() { Ok(root) } else { Err(Error::WeightOverflow) }
    }

    /// The weight of all the rows that count.
    pub fn weight(&self) -> f64 {
        self.top.labels(0).weight() * self.top.table_weights.unit
    }

    /// Each column's own best split, and whether its gain is more than chance would give.
    pub fn each_best(self, settings: &Settings) -> Result<Vec<Option<(Choice, bool)>>, Error> {
        let mut found = self.top.search(vec![(0, self.histograms)], settings, NodeHistograms::each_best)?;
        Ok(found.pop().map(|(_, best)| best).unwrap_or_default())
    }

    pub fn grow(self, settings: &Settings) -> Result<Model, Error> {
        let Self { mut top, histograms, draft } = self;
        let (statistics, weight) = (histograms.statistics(top.labels(0)), top.labels(0).weight());
        top.settle(&[0], vec![(0, histograms)], settings)?;
        let leaves = loop {
            let leaves = replay::leaves(&top.nodes, &top.split_gains, weight, settings);
            let unknown: Vec<_> =
                leaves.iter().copied().filter(|&id| top.top_nodes[id].state == State::Unknown).collect();
            if unknown.is_empty() {
                break leaves;
            }
            settings.budget.check(0)?;
            top.advance(unknown, settings)?;
        };
        let features = &top.view.columns.features;
        Ok(draft.into_model(top.finish(leaves, weight, settings)?, features, &statistics, settings))
    }
}

impl TreeTop<'_> {
    /// Counts and searches some nodes that have not been, in as few passes as memory allows.
    fn advance(&mut self, unknown: Vec<usize>, settings: &Settings) -> Result<(), Error> {
        let is_countable =
            |top_node: &TopNode| top_node.scale.is_some() || !self.table_weights.class_factors.is_empty();
        let (counted, weighed): (Vec<_>, Vec<_>) = unknown.into_iter().partition(|&id| {
            let top_node = &self.top_nodes[id];
            top_node.depth < settings.max_depth && !self.fits(top_node, settings) && is_countable(top_node)
        });
        let (budget, mut counted, mut weighed) = (*self.view.budget(), &counted[..], &weighed[..]);
        while !(counted.is_empty() && weighed.is_empty()) {
            let first = counted.split_off(..budget.counted_nodes.min(counted.len())).unwrap_or_default();
            let others = weighed.split_off(..(budget.nodes - first.len()).min(weighed.len()));
            let batch = [first, others.unwrap_or_default()].concat();
            let histograms = self.count(&batch, first.len())?;
            self.settle(&batch, histograms, settings)?;
        }
        Ok(())
    }

    /// With a limit on leaves, branches compete for them, so none can be grown alone.
    fn fits(&self, top_node: &TopNode, settings: &Settings) -> bool {
        top_node.rows <= self.view.budget().partition_rows
            && (settings.max_leaves.is_none() || top_node.parent.is_none())
    }

    /// Sums up some nodes in one pass. Returns the histograms of the first few, if they had the right scale.
    fn count(&mut self, ids: &[usize], counted: usize) -> Result<Vec<(usize, NodeHistograms)>, Error> {
        let mut counts = self.view.ask(&Count { router: self.router(ids), counted })?;
        counts.resize_with(ids.len(), Counts::default);
        let mut histograms = Vec::new();
        for (place, (&id, Counts { summary, histograms: own })) in ids.iter().zip(counts).enumerate() {
            let (top_node, rows) = (&mut self.top_nodes[id], summary.rows);
            if rows == 0 {
                return if top_node.parent.is_none() { Ok(histograms) } else { Err(Error::ChangedRows) };
            }
            let scale = self.table_weights.labels(&summary, top_node.scale).scale();
            if place < counted && scale == top_node.scale {
                let (features, channels) = (&self.view.columns.features, self.view.budget().channels);
                histograms.push((id, NodeHistograms::new(features, own, rows as usize, channels)));
            }
            (top_node.scale, top_node.rows, top_node.summary) = (scale, rows, Some(summary));
        }
        Ok(histograms)
    }

    /// Marks each of some nodes that have summaries as a leaf or as fitting in memory, or else splits it if its
    /// histograms are given.
    fn settle(
        &mut self,
        ids: &[usize],
        mut histograms: Vec<(usize, NodeHistograms)>,
        settings: &Settings,
    ) -> Result<(), Error> {
        let counting = Counting::new(&self.view.columns.features, settings, self.table_weights.unit);
        for &id in ids {
            if !counting.is_open(&self.labels(id), self.top_nodes[id].depth) {
                self.top_nodes[id].state = State::Settled;
            } else if self.fits(&self.top_nodes[id], settings) {
                self.top_nodes[id].state = State::Fits;
            }
        }
        histograms.retain(|&(id, _)| self.top_nodes[id].state == State::Unknown);
        for (id, decision) in self.search(histograms, settings, NodeHistograms::best)? {
            self.top_nodes[id].state = State::Settled;
            let Some(Decision { split, code_split, split_gain, shares }) = decision else { continue };
            let TopNode { depth, scale, rows, .. } = self.top_nodes[id];
            let scale = scale.filter(|_| !matches!(split.test, Test::Multiway(_)));
            let child = |share: &f64| {
                let rows = (rows as f64 * share).round() as u64;
                TopNode { parent: Some(id), depth: depth + 1, scale, rows, ..TopNode::default() }
            };
            settings.budget.spend(shares.len() as u64 * settings.budget.node_bytes(rows as usize), 0);
            self.top_nodes.extend(shares.iter().map(child));
            attach(&mut self.nodes, id, Node::of_split(split), shares.len());
            (self.split_gains[id], self.top_nodes[id].code_split) = (Some(split_gain), Some(code_split));
            self.split_gains.resize(self.nodes.len(), None);
        }
        Ok(())
    }

    /// Runs a query on some nodes' histograms, and refines their bins until each has its answer.
    fn search<T: Send>(
        &self,
        mut pending: Vec<(usize, NodeHistograms)>,
        settings: &Settings,
        query: impl Fn(
            &NodeHistograms,
            &Search,
            NodeLabels,
            &mut Parallelism<Workspace>,
        ) -> Result<T, Vec<BinToRefine>>
        + Sync,
    ) -> Result<Vec<(usize, T)>, Error> {
        let (search, pool) = (
            Search::new(&self.view.columns.features, settings, self.table_weights.unit),
            WorkspacePool::default(),
        );
        let mut answers = Vec::new();
        while !pending.is_empty() {
            let ask = |(id, histograms): (usize, NodeHistograms)| {
                let reply = query(&histograms, &search, self.labels(id), &mut Parallelism::Parallel(&pool));
                (id, histograms, reply)
            };
            let mut requests = Vec::new();
            for (id, histograms, reply) in
                std::mem::take(&mut pending).into_par_iter().map(ask).collect::<Vec<_>>()
            {
                match reply {
                    Ok(answer) => answers.push((id, answer)),
                    Err(wanted) => {
                        pending.push((id, histograms));
                        requests.push(wanted);
                    }
                }
            }
            if !pending.is_empty() {
                self.refine(&mut pending, requests)?;
            }
        }
        Ok(answers)
    }

    /// Cuts some bins of each node into parts, in one pass.
    fn refine(
        &self,
        nodes: &mut [(usize, NodeHistograms)],
        requests: Vec<Vec<BinToRefine>>,
    ) -> Result<(), Error> {
        let most = (self.view.budget().parts / requests.iter().map(Vec::len).sum::<usize>()).max(LEAST_PARTS);
        let ruled = |request: BinToRefine| {
            let parts = (request.rows.saturating_mul(PARTS_A_ROW)).min(most as u64);
            (request, EqualWidthBins::new(request.low, request.high, parts.ilog2()))
        };
        let requests =
            requests.into_iter().map(|requests| requests.into_iter().map(ruled).collect()).collect();
        let ids: Vec<_> = nodes.iter().map(|&(id, _)| id).collect();
        let task = RefineBins { router: self.router(&ids), requests };
        let mut parts = self.view.ask(&task)?;
        parts.resize_with(nodes.len(), Vec::new);
        for (((_, histograms), requests), parts) in nodes.iter_mut().zip(task.requests).zip(parts) {
            if parts.len() != requests.len() {
                return Err(Error::ChangedRows);
            }
            histograms
                .refine(&requests.into_iter().map(|(request, _)| request).zip(parts).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Completes the tree below the `frontier`, the nodes at which its top ends. All its rows have this `weight`.
    fn finish(mut self, frontier: Vec<usize>, weight: f64, settings: &Settings) -> Result<Tree, Error> {
        let (roots, leaves): (Vec<_>, Vec<_>) =
            frontier.into_iter().partition(|&id| self.top_nodes[id].state == State::Fits);
        for ids in leaves.chunks(self.view.budget().nodes) {
            for (&id, leaf) in ids.iter().zip(self.leaves(ids)?) {
                self.view.progress.advance(self.top_nodes[id].rows);
                self.nodes[id] = leaf;
            }
        }
        if !roots.is_empty() {
            let rows = roots.iter().map(|&id| self.top_nodes[id].rows);
            let finish = Finish::new(self.router(&roots), rows, self.view.budget(), settings, weight);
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
        let (unit, labels) = (self.table_weights.unit, ids.iter().map(|&id| self.labels(id)));
        let averaging = |labels: NodeLabels| match labels.targets {
            Targets::Numbers { extent, int_weight, .. } => Some(Averaging::new(extent, int_weight)),
            Targets::Classes(_) => None,
        };
        let Some(leaves) = labels.clone().map(averaging).collect() else {
            return Ok(labels.map(|labels| labels.to_leaf(unit)).collect());
        };
        let mut task = Average { router: self.router(ids), leaves };
        while !task.leaves.iter().all(Averaging::is_done) {
            let mut sums = self.view.ask(&task)?;
            sums.resize(ids.len(), 0);
            let unfinished = task.leaves.iter_mut().zip(sums).filter(|(leaf, _)| !leaf.is_done());
            unfinished.for_each(|(leaf, sum)| leaf.advance(sum));
        }
        Ok(task.leaves.into_iter().map(|leaf| leaf.into_leaf(unit)).collect())
    }

    fn labels(&self, id: usize) -> NodeLabels<'static> {
        let TopNode { summary, scale, .. } = &self.top_nodes[id];
        self.table_weights
            .labels(summary.as_ref().expect("a node is summed up before it is looked at"), *scale)
    }

    /// A router to some nodes, without the splits that lead to none of them.
    fn router(&self, ids: &[usize]) -> ChunkRouter {
        let (mut code_splits, mut is_listed) = (Vec::new(), HashSet::new());
        for &id in ids {
            let above =
                std::iter::successors(self.top_nodes[id].parent, |&above| self.top_nodes[above].parent);
            for id in above.take_while(|&id| is_listed.insert(id)) {
                code_splits.extend(
                    self.top_nodes[id]
                        .code_split
                        .clone()
                        .map(|code_split| (id, code_split, self.nodes[id].children().start)),
                );
            }
        }
        let nodes = ids.iter().map(|&id| (id, self.top_nodes[id].scale)).collect();
        ChunkRouter { table_weights: self.table_weights.clone(), code_splits, nodes }
    }
}
