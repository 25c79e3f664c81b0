//! The strategy of CART and ID3: every row takes one branch, and splits are chosen from counts.

use std::marker::PhantomData;

use arrowwood_table::Column;

use super::{Hands, Strategy, Worth};
use crate::rows::{Labels, Rows, Workspace};
use crate::search::{self, Choice, Search};
use crate::settings::{Settings, in_units};
use crate::{Node, Split};

pub(crate) struct Counting<'a, 'rows> {
    search: Search<'a>,
    settings: &'a Settings,
    /// The weight of one unit of the rows' integer weights.
    unit: f64,
    /// The least weight, in those units, of a node that can be split.
    min_split: f64,
    rows: PhantomData<Rows<'rows>>,
}

impl<'a> Counting<'a, '_> {
    pub fn new(features: &'a [Column], settings: &'a Settings, unit: f64) -> Self {
        let search = Search::new(features, settings, unit);
        let min_split = in_units(settings.min_split, unit).max(2.0 * search.min_leaf);
        Self { search, settings, unit, min_split, rows: PhantomData }
    }

    /// Whether a node may be split.
    pub fn is_open(&self, labels: &Labels, depth: usize) -> bool {
        depth < self.settings.max_depth && labels.weight() >= self.min_split && !labels.is_pure()
    }
}

impl<'rows> Strategy for Counting<'_, 'rows> {
    type Rows = Rows<'rows>;
    type Choice = Choice;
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
        rows.labels.to_leaf(self.unit)
    }
}
