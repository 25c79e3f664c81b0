//! The strategy of forests, and of several targets: the table stays as it is, a node holds the numbers of
//! its rows, and only the features that it draws are fetched.

use std::marker::PhantomData;

use arrowwood_count::Mask;
use arrowwood_model::internal::{BinaryNode, BinarySplit, Leaf};

use super::Strategy;
use crate::histogram::{FeatureSource, NodeLabels, Rows, TargetValues};
use crate::parallel::Parallelism;
use crate::search::{Draw, Drawing, Neighbours, Search, SplitGain, Workspace};

pub(crate) struct Sampling<'a, 'rows> {
    search: Search<'a>,
    feature_source: &'a FeatureSource<'a>,
    /// The targets, if there are several. The rows' own labels then carry only their weights.
    multi_target: Option<&'a TargetValues>,
    rows: PhantomData<Rows<'rows>>,
}

/// The rows that reach one node, without their columns.
pub(crate) struct Sampled<'a> {
    pub rows: Rows<'a>,
    /// The features that may still vary.
    pub features: Vec<u32>,
    pub drawing: Drawing,
}

impl<'a> Sampling<'a, '_> {
    pub fn new(
        search: Search<'a>,
        feature_source: &'a FeatureSource<'a>,
        multi_target: Option<&'a TargetValues>,
    ) -> Self {
        Self { search, feature_source, multi_target, rows: PhantomData }
    }

    fn is_open(&self, labels: &NodeLabels, depth: usize) -> bool {
        self.search.may_split(labels.weight(), depth) && (self.multi_target.is_some() || !labels.is_pure())
    }

    /// Searches the next features of a draw, until `count` of them have been found to vary.
    /// Gives `None` if none was left, and otherwise any split that they have.
    fn try_next(
        &self,
        rows: Rows,
        (draw, count, is_random): (&mut Draw, usize, bool),
        buffers: &mut Vec<Vec<u32>>,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Option<Option<(BinarySplit<Neighbours>, Mask, f64)>> {
        let (features, start) = (self.search.features, draw.kept().len());
        let mut fetched = 0;
        while let Some(feature) = (fetched < count).then(|| draw.take()).flatten() {
            buffers.resize_with(buffers.len().max(fetched + 1), Vec::new);
            if self.feature_source.fetch(feature, rows.ids, &mut buffers[fetched]) {
                draw.keep(feature);
                fetched += 1;
            }
        }
        let order = Some(&draw.kept()[start..]).filter(|order| !order.is_empty())?;
        let mut rows = rows.with_fetched(features, order, buffers);
        let search = self.search.in_order(if is_random { order } else { &[] });
        Some(search.best(&mut rows, parallelism).map(|(choice, fall)| {
            parallelism.run(|workspace| {
                let mut mask = std::mem::take(&mut workspace.mask);
                (search.binary_split(&rows, choice, &mut mask, &mut workspace.search), mask, fall)
            })
        }))
    }
}

impl<'rows> Strategy for Sampling<'_, 'rows> {
    type Rows = Sampled<'rows>;
    /// A split, and the rows of its first child.
    type Choice = (BinarySplit<Neighbours>, Mask);
    type Node = BinaryNode<Neighbours>;
    type Workspace = Workspace;

    fn shape(&self, node: &Sampled) -> (usize, usize) {
        (node.rows.labels.len(), node.features.len().min(node.drawing.count))
    }

    fn choose(
        &self,
        node: &mut Sampled,
        parallelism: &mut Parallelism<Workspace>,
    ) -> Option<(Self::Choice, SplitGain)> {
        let Sampled { rows, features, drawing } = node;
        if !self.is_open(&rows.labels, rows.depth) {
            return None;
        }
        let multi_target = match self.multi_target {
            Some(target_values) => Some(target_values.of(rows)?),
            None => None,
        };
        let (mut draw, weight) = (Draw::new(features, *drawing), rows.labels.weight());
        let mut buffers = parallelism.run(|workspace| std::mem::take(&mut workspace.fetched));
        let counts = [drawing.count].into_iter().chain(std::iter::repeat(1));
        let best = counts
            .map_while(|count| {
                self.try_next(
                    rows.lend(multi_target.as_ref()),
                    (&mut draw, count, drawing.seed.is_some()),
                    &mut buffers,
                    parallelism,
                )
            })
            .flatten()
            .next();
        parallelism.run(|workspace| workspace.fetched = buffers);
        let varying = draw.finish();
        features.truncate(varying);
        best.map(|(split, mask, fall)| ((split, mask), SplitGain { gain: fall * weight, branches: 2 }))
    }

    fn divide(
        &self,
        Sampled { rows, features, drawing }: Sampled<'rows>,
        (split, mut mask): Self::Choice,
        children: &mut Vec<Sampled<'rows>>,
        parallelism: &mut Parallelism<Workspace>,
    ) -> BinarySplit<Neighbours> {
        let [first, second] = rows.bisect(self.search.kernel, &mut mask, |_| true, parallelism);
        parallelism.run(|workspace| workspace.mask = mask);
        children.push(Sampled { rows: first, features: features.clone(), drawing: drawing.branch(1) });
        children.push(Sampled { rows: second, features, drawing: drawing.branch(2) });
        split
    }

    fn leaf(&self, node: &Sampled) -> Self::Node {
        BinaryNode::Leaf(match self.multi_target {
            Some(target_values) => target_values.leaf(&node.rows, self.search.unit),
            None => Leaf::of([(0, node.rows.labels.to_leaf(self.search.unit))]),
        })
    }

    fn finish(
        &self,
        node: &Sampled,
        workspace: &mut Workspace,
        binary_nodes: &mut Vec<Self::Node>,
        id: usize,
    ) -> bool {
        let is_small_subtree = self.multi_target.is_none() && self.search.is_small_subtree(&node.rows.labels);
        if is_small_subtree {
            let read = |feature, codes: &mut [u32]| self.feature_source.read(feature, node.rows.ids, codes);
            workspace.small_subtree.features.clone_from(&node.features);
            self.search.grow_small_subtree(
                (&node.rows, &read, node.drawing),
                &mut workspace.small_subtree,
                binary_nodes,
                id,
            );
        }
        is_small_subtree
    }
}
