//! Sending rows down a tree.
//!
//! Each feature's cells become `u64` keys, whatever their type (`input`). Each split becomes a test on
//! those keys (`step`). The rows of a run are then divided node by node, so that the loop over rows
//! holds one test and no branch.

mod blend;
mod forest;
mod input;

mod step;
mod tally;

use std::ops::Range;

use arrow::datatypes::DataType;
use arrowwood_table::{Block, comparable};
use rayon::prelude::*;

pub use blend::Blend;
pub use forest::Estimates;
use forest::Narrowing;
use input::Input;

use step::{Step, contains};
pub use tally::{Surprise, Tally};

use crate::Model;

/// Rows are routed in runs whose keys stay in the cache.
const RUN_ROWS: usize = 4096;

/// A column's values can't be compared with those that the model was trained on.
#[derive(Debug, thiserror::Error)]
#[error("column {column:?} holds {found}, but the model was trained on {trained}; convert the column")]
pub struct TypeMismatch {
    /// The column's name.
    pub column: String,
    /// Its type in training.
    pub trained: DataType,
    /// Its type now.
    pub found: DataType,
}

impl TypeMismatch {
    /// Requires the values of two types to be comparable.
    pub fn check(column: &str, trained: &DataType, found: &DataType) -> Result<(), Self> {
        if comparable(trained, found) {
            return Ok(());
        }
        Err(Self { column: column.to_owned(), trained: trained.clone(), found: found.clone() })
    }
}

/// A model made ready for columns of particular types. Threads can share one.
pub struct Router<'a> {
    model: &'a Model,
    inputs: Vec<Input>,
    /// One for each feature of a forest.
    narrowings: Vec<Narrowing>,
    /// One for each node, unless there are several trees.
    steps: Vec<Step<'a>>,
    /// Whether any split shares missing values.
    shares: bool,
}

/// Where a block's rows ended.
#[derive(Clone, Debug)]
pub struct Routes {
    /// Each row's last node: a leaf, or a multiway split that has no branch for it. With several trees it is 0.
    pub nodes: Vec<u32>,
    /// The rows that met a split that shares missing values, ascending. Their last node is that split.
    pub blends: Vec<Blend>,
    /// Each target's predictions, unless the model [is plain](Model::is_plain) and `nodes` says it all.
    pub estimates: Vec<Estimates>,
    /// The missing values and unseen levels that were met.
    pub tally: Tally,
}

impl Routes {
    fn empty(model: &Model) -> Self {
        Self { nodes: Vec::new(), blends: Vec::new(), estimates: Vec::new(), tally: Tally::new(model) }
    }
}

impl<'a> Router<'a> {
    /// Prepares for blocks whose columns have these types, one for each of the model's features.
    ///
    /// # Panics
    /// If the numbers of types and features differ.
    pub fn new(model: &'a Model, types: &[DataType]) -> Result<Self, TypeMismatch> {
        assert_eq!(types.len(), model.features.len(), "one type for each feature");
        for (feature, found) in model.features.iter().zip(types) {
            TypeMismatch::check(&feature.name, &feature.data_type, found)?;
        }
        let inputs = Input::all(model, types);
        let narrowings = model.forest.as_ref().map_or(Vec::new(), |forest| {
            (&model.features, &forest.thresholds, &inputs)
                .into_par_iter()
                .map(|(feature, thresholds, input)| Narrowing::new(feature, thresholds, input))
                .collect()
        });
        let steps: Vec<_> = match model.trees() {
            1 => model.tree.nodes.iter().map(|node| Step::new(node, &inputs)).collect(),
            _ => vec![Step::Leaf],
        };
        let shares = steps.iter().any(|step| matches!(step, Step::Sharing { .. }));
        Ok(Self { model, inputs, narrowings, steps, shares })
    }

    /// Routes a block whose first pieces are the model's features, in order. Later pieces are ignored.
    ///
    /// # Panics
    /// If the block has too few pieces, or they are not of the types that [`Self::new`] was given.
    pub fn route(&self, block: &Block) -> Routes {
        if let Some(forest) = &self.model.forest {
            return self.route_forest(forest, block);
        }
        let mut routes = Routes { nodes: vec![0; block.rows], ..Routes::empty(self.model) };
        routes.tally.rows = block.rows as u64;
        let columns: Vec<_> =
            self.inputs.iter().zip(&block.pieces).map(|(input, piece)| input.open(piece)).collect();
        let mut keys = vec![Vec::new(); columns.len()];
        for (run, nodes) in routes.nodes.chunks_mut(RUN_ROWS).enumerate() {
            let rows = run * RUN_ROWS..run * RUN_ROWS + nodes.len();
            for ((column, keys), tally) in columns.iter().zip(&mut keys).zip(&mut routes.tally.features) {
                column.read(rows.clone(), block.first_row, keys, tally);
            }
            self.descend(&keys, nodes);
            if self.shares {
                let stopped = nodes
                    .iter()
                    .enumerate()
                    .filter(|&(_, &node)| matches!(self.steps[node as usize], Step::Sharing { .. }));
                let blend = |(row, &node): (usize, &u32)| Blend {
                    row: rows.start + row,
                    parts: self.parts(node as usize, &keys, row),
                };
                routes.blends.extend(stopped.map(blend));
            }
        }
        routes
    }

    /// Finds the last node of each row of a run, given every feature's keys.
    fn descend(&self, keys: &[Vec<u64>], ends: &mut [u32]) {
        let mut order: Vec<u16> = (0..ends.len() as u16).collect();
        let mut spare = vec![0; ends.len()];
        // Nodes that are yet to be visited, each with its stretch of `order`.
        let mut open: Vec<(usize, Range<usize>)> = vec![(0, 0..ends.len())];
        while let Some((node, stretch)) = open.pop() {
            let rows = &mut order[stretch.clone()];
            let mut stop = |rows: &[u16]| rows.iter().for_each(|&row| ends[usize::from(row)] = node as u32);
            let (step, rows, stretch) = match &self.steps[node] {
                Step::Sharing { feature, step } => {
                    let routed = divide(rows, &mut spare, &keys[*feature], |key| !self.is_shared(node, key));
                    let (rows, shared) = rows.split_at_mut(routed);
                    stop(shared);
                    (&**step, rows, stretch.start..stretch.start + routed)
                }
                step => (step, rows, stretch),
            };
            let (passed, children) = match step {
                Step::Leaf | Step::Sharing { .. } => {
                    stop(rows);
                    continue;
                }
                &Step::Below { feature, shift, bound, children } => (
                    divide(rows, &mut spare, &keys[feature], |key| key.wrapping_add(shift) < bound),
                    children,
                ),
                Step::Marked { feature, bits, children } => {
                    (divide(rows, &mut spare, &keys[*feature], |key| contains(bits, key)), *children)
                }
                &Step::Listed { feature, levels, children } => {
                    let is_listed = |key| levels.binary_search_by_key(&key, |&level| level.into()).is_ok();
                    (divide(rows, &mut spare, &keys[feature], is_listed), children)
                }
                Step::Multiway(branches) => {
                    let key = |row: &u16| keys[branches.feature][usize::from(*row)];
                    rows.sort_unstable_by_key(key);
                    let mut start = stretch.start;
                    for alike in rows.chunk_by(|a, b| key(a) == key(b)) {
                        match branches.child(key(&alike[0])) {
                            Some(child) => open.push((child, start..start + alike.len())),
                            None => stop(alike),
                        }
                        start += alike.len();
                    }
                    continue;
                }
            };
            let middle = stretch.start + passed;
            let sides = children.into_iter().zip([stretch.start..middle, middle..stretch.end]);
            open.extend(sides.filter(|(_, stretch)| !stretch.is_empty()));
        }
    }
}

/// Moves to the front the rows whose keys pass, and returns how many did.
fn divide(rows: &mut [u16], spare: &mut [u16], keys: &[u64], passes: impl Fn(u64) -> bool) -> usize {
    let mut passed = 0;
    for seen in 0..rows.len() {
        // Writing to both sides and advancing one leaves nothing to mispredict.
        let row = rows[seen];
        rows[passed] = row;
        spare[seen - passed] = row;
        passed += usize::from(passes(keys[usize::from(row)]));
    }
    let failed = &mut rows[passed..];
    failed.copy_from_slice(&spare[..failed.len()]);
    passed
}
