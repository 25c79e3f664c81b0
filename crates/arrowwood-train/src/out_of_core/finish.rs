//! Grows in memory the branches below the nodes whose rows fit there.

use std::cmp::Reverse;
use std::ops::Range;

use arrowwood_model::Tree;
use arrowwood_table::Need;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sorter::Sorter;
use crate::data::Shuffle;
use crate::data::chunked::{Budget, Chunks};
use crate::error::Error;
use crate::grow::{Counting, grow};
use crate::histogram::{Rows, group};
use crate::parallel::{Crew, Hands};
use crate::settings::Settings;

/// Some nodes, in *piles* whose rows fit in memory together.
#[derive(Serialize, Deserialize)]
pub(crate) struct Finish {
    sorter: Sorter,
    piles: Vec<Pile>,
    settings: Settings,
    /// The weight of the whole tree's rows.
    weight: f64,
}

#[derive(Serialize, Deserialize)]
struct Pile {
    /// A range of the sorter's nodes.
    nodes: Range<usize>,
    rows: u64,
}

impl Finish {
    /// For the nodes of a sorter, which have so many `rows` each.
    pub fn new(
        sorter: Sorter,
        rows: impl Iterator<Item = u64>,
        budget: &Budget,
        settings: &Settings,
        weight: f64,
    ) -> Self {
        let mut piles: Vec<Pile> = Vec::new();
        for (node, rows) in rows.enumerate() {
            match piles.last_mut() {
                Some(pile) if pile.rows + rows <= budget.pile_rows && pile.nodes.len() < budget.nodes => {
                    (pile.nodes.end, pile.rows) = (node + 1, pile.rows + rows);
                }
                _ => piles.push(Pile { nodes: node..node + 1, rows }),
            }
        }
        // Largest first, so that the last to finish is short, and each fits in the memory of the one before.
        piles.sort_by_key(|pile| Reverse(pile.rows));
        Self { sorter, piles, settings: settings.clone(), weight }
    }
}

impl Shuffle for Finish {
    /// A node, and what grew below it.
    type Item = (usize, Tree);

    fn piles(&self) -> usize {
        self.piles.len()
    }

    fn scatter(
        &self,
        chunks: Chunks,
        sink: impl Fn(usize, Vec<u8>) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let mut piles = vec![0; self.sorter.nodes.len()];
        (0..).zip(&self.piles).for_each(|(index, pile)| piles[pile.nodes.clone()].fill(index));
        let (sorting, crew) =
            (self.sorter.prepare(&chunks.columns().features, 0..piles.len()), Crew::default());
        chunks.for_each_whole(
            |feature| sorting.need(feature, Need::Nothing),
            |part, strips| {
                let mut keys = vec![self.piles.len() as u32; strips.rows()];
                let (features, mut store) = sorting.store(part.data.into_owned(), true);
                let arrive =
                    |place, rows: Rows| rows.ids.iter().for_each(|&row| keys[row as usize] = piles[place]);
                crew.lend(|workspace| {
                    sorting.descend(&features, store.root(), &mut Hands::One(workspace), arrive)
                });
                let grouping = group(keys.into_iter().map(|key| key as usize), self.piles.len());
                strips.divide(&grouping, self.piles.len()).try_for_each(|(pile, chunk)| sink(pile, chunk))
            },
        )
    }

    /// Grows the branches of one pile, from all of its chunks.
    fn grow(&self, pile: usize, chunks: Chunks) -> Result<Vec<Self::Item>, Error> {
        let Pile { nodes, rows } = &self.piles[pile];
        let data = chunks.join(*rows as usize)?;
        if data.labels.len() as u64 != *rows {
            return Err(Error::ChangedRows);
        }
        let sorting = self.sorter.prepare(&data.features, nodes.clone());
        let has_bins = data.features.iter().any(|feature| feature.bins().is_some());
        let ((features, mut store), mut roots) = (sorting.store(data, has_bins), Vec::new());
        let arrive = |place: usize, rows| roots.push((self.sorter.nodes[place].0, rows));
        sorting.descend(&features, store.root(), &mut Hands::All(&Crew::default()), arrive);
        let strategy = Counting::new(&features, &self.settings, self.sorter.weighing.unit);
        let branch = |(id, rows)| (id, grow(&strategy, rows, self.weight, &self.settings, chunks.progress));
        let branches = roots.into_par_iter().with_max_len(1).map(branch).collect();
        if chunks.progress.is_cancelled() || self.settings.budget.is_spent() {
            Err(Error::Cancelled)
        } else {
            Ok(branches)
        }
    }
}
