//! The strategy of CART and ID3: every row takes one branch, and splits are chosen from counts.

use std::marker::PhantomData;

use arrowwood_count::Code;
use arrowwood_model::internal::Bud;
use arrowwood_model::{Node, Split};
use arrowwood_table::Column;

use super::{Strategy, graft};
use crate::histogram::{Labels, Rows, with_codes};
use crate::parallel::Hands;
use crate::search::{self, Choice, Drawing, Neighbours, Search, Workspace, Worth};
use crate::settings::Settings;

pub(crate) struct Counting<'a, 'rows> {
    search: Search<'a>,
    rows: PhantomData<Rows<'rows>>,
}

impl<'a> Counting<'a, '_> {
    pub fn new(features: &'a [Column], settings: &'a Settings, unit: f64) -> Self {
        Self { search: Search::new(features, settings, unit), rows: PhantomData }
    }

    /// Whether a node may be split.
    pub fn is_open(&self, labels: &Labels, depth: usize) -> bool {
        self.search.may_split(labels.weight(), depth) && !labels.is_pure()
    }
}

impl<'rows> Strategy for Counting<'_, 'rows> {
    type Rows = Rows<'rows>;
    type Choice = Choice;
    type Node = Node;
    type Workspace = Workspace;

    fn shape(&self, rows: &Rows) -> (usize, usize) {
        (rows.labels.len(), rows.columns.len())
    }

    fn choose(&self, rows: &mut Rows, hands: &mut Hands<Workspace>) -> Option<(Choice, Worth)> {
        if !self.is_open(&rows.labels, rows.depth) {
            return None;
        }
        let (choice, fall) = self.search.best(rows, hands)?;
        let worth = Worth { gain: fall * rows.labels.weight(), branches: choice.branch_weights.len() };
        Some((choice, worth))
    }

    fn divide(
        &self,
        rows: Rows<'rows>,
        choice: Choice,
        children: &mut Vec<Rows<'rows>>,
        hands: &mut Hands<Workspace>,
    ) -> Split {
        let depth = rows.depth + 1;
        search::apply(&self.search, rows, choice, |labels| self.is_open(labels, depth), children, hands)
    }

    fn leaf(&self, rows: &Rows) -> Node {
        rows.labels.to_leaf(self.search.unit)
    }

    fn finish(&self, rows: &Rows, workspace: &mut Workspace, nodes: &mut Vec<Node>, id: usize) -> bool {
        if !(self.search.is_twig(&rows.labels) && self.is_open(&rows.labels, rows.depth)) {
            return false;
        }
        let Workspace { twig, buds, .. } = workspace;
        twig.features.clear();
        twig.features.extend(rows.columns.iter().map(|column| column.feature));
        let read =
            |feature, out: &mut [u32]| with_codes!(&rows.column(feature).codes, codes => widen(codes, out));
        buds.push(Bud::default());
        self.search.grow_twig((rows, &read, Drawing::ALL), twig, buds, 0);
        let node = |bud: Bud<Neighbours>| match bud {
            Bud::Leaf(leaf) => leaf.to_node(0, 0..u32::MAX),
            Bud::Fork(fork) => {
                let source = &self.search.features[fork.feature as usize];
                fork.into_node(|[below, above]| source.threshold(below, above))
            }
        };
        graft(nodes, id, buds.drain(..).map(node));
        true
    }
}

fn widen<C: Code>(codes: &[C], out: &mut [u32]) {
    out.iter_mut().zip(codes).for_each(|(out, &code)| *out = code.into());
}
