//! The strategy of forests, and of several targets: the table stays as it is, a node holds the numbers of
//! its rows, and only the features that it draws are fetched.

use std::marker::PhantomData;

use arrowwood_count::Mask;
use arrowwood_model::internal::{Bud, Fork, Leaf};

use super::Strategy;
use crate::histogram::{Labels, Responses, Rows, Stock};
use crate::parallel::Hands;
use crate::search::{Draw, Drawing, Neighbours, Search, Workspace, Worth};

pub(crate) struct Sampling<'a, 'rows> {
    search: Search<'a>,
    stock: &'a Stock<'a>,
    /// The targets, if there are several. The rows' own labels then carry only their weights.
    several: Option<&'a Responses>,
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
    pub fn new(search: Search<'a>, stock: &'a Stock<'a>, several: Option<&'a Responses>) -> Self {
        Self { search, stock, several, rows: PhantomData }
    }

    fn is_open(&self, labels: &Labels, depth: usize) -> bool {
        self.search.may_split(labels.weight(), depth) && (self.several.is_some() || !labels.is_pure())
    }

    /// Searches the next features of a draw, until `count` of them have been found to vary.
    /// Gives `None` if none was left, and otherwise any split that they have.
    fn try_next(
        &self,
        rows: Rows,
        (draw, count, is_random): (&mut Draw, usize, bool),
        buffers: &mut Vec<Vec<u32>>,
        hands: &mut Hands<Workspace>,
    ) -> Option<Option<(Fork<Neighbours>, Mask, f64)>> {
        let (features, start) = (self.search.features, draw.kept().len());
        let mut fetched = 0;
        while let Some(feature) = (fetched < count).then(|| draw.take()).flatten() {
            buffers.resize_with(buffers.len().max(fetched + 1), Vec::new);
            if self.stock.fetch(feature, rows.ids, &mut buffers[fetched]) {
                draw.keep(feature);
                fetched += 1;
            }
        }
        let order = Some(&draw.kept()[start..]).filter(|order| !order.is_empty())?;
        let mut rows = rows.with_fetched(features, order, buffers);
        let search = self.search.in_order(if is_random { order } else { &[] });
        Some(search.best(&mut rows, hands).map(|(choice, fall)| {
            hands.run(|workspace| {
                let mut mask = std::mem::take(&mut workspace.mask);
                (search.fork(&rows, choice, &mut mask, &mut workspace.search), mask, fall)
            })
        }))
    }
}

impl<'rows> Strategy for Sampling<'_, 'rows> {
    type Rows = Sampled<'rows>;
    /// A split, and the rows of its first child.
    type Choice = (Fork<Neighbours>, Mask);
    type Node = Bud<Neighbours>;
    type Workspace = Workspace;

    fn shape(&self, node: &Sampled) -> (usize, usize) {
        (node.rows.labels.len(), node.features.len().min(node.drawing.count))
    }

    fn choose(&self, node: &mut Sampled, hands: &mut Hands<Workspace>) -> Option<(Self::Choice, Worth)> {
        let Sampled { rows, features, drawing } = node;
        if !self.is_open(&rows.labels, rows.depth) {
            return None;
        }
        let several = match self.several {
            Some(responses) => Some(responses.of(rows)?),
            None => None,
        };
        let (mut draw, weight) = (Draw::new(features, *drawing), rows.labels.weight());
        let mut buffers = hands.run(|workspace| std::mem::take(&mut workspace.fetched));
        let counts = [drawing.count].into_iter().chain(std::iter::repeat(1));
        let best = counts
            .map_while(|count| {
                self.try_next(
                    rows.lend(several.as_ref()),
                    (&mut draw, count, drawing.seed.is_some()),
                    &mut buffers,
                    hands,
                )
            })
            .flatten()
            .next();
        hands.run(|workspace| workspace.fetched = buffers);
        let varying = draw.finish();
        features.truncate(varying);
        best.map(|(fork, mask, fall)| ((fork, mask), Worth { gain: fall * weight, branches: 2 }))
    }

    fn divide(
        &self,
        Sampled { rows, features, drawing }: Sampled<'rows>,
        (fork, mut mask): Self::Choice,
        children: &mut Vec<Sampled<'rows>>,
        hands: &mut Hands<Workspace>,
    ) -> Fork<Neighbours> {
        let [first, second] = rows.bisect(self.search.kernel, &mut mask, |_| true, hands);
        hands.run(|workspace| workspace.mask = mask);
        children.push(Sampled { rows: first, features: features.clone(), drawing: drawing.branch(1) });
        children.push(Sampled { rows: second, features, drawing: drawing.branch(2) });
        fork
    }

    fn leaf(&self, node: &Sampled) -> Self::Node {
        Bud::Leaf(match self.several {
            Some(responses) => responses.leaf(&node.rows, self.search.unit),
            None => Leaf::of([(0, node.rows.labels.to_leaf(self.search.unit))]),
        })
    }

    fn finish(
        &self,
        node: &Sampled,
        workspace: &mut Workspace,
        buds: &mut Vec<Self::Node>,
        id: usize,
    ) -> bool {
        let is_twig = self.several.is_none() && self.search.is_twig(&node.rows.labels);
        if is_twig {
            let read = |feature, codes: &mut [u32]| self.stock.read(feature, node.rows.ids, codes);
            workspace.twig.features.clone_from(&node.features);
            self.search.grow_twig((&node.rows, &read, node.drawing), &mut workspace.twig, buds, id);
        }
        is_twig
    }
}
