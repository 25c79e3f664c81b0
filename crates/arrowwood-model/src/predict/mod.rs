//! Sending rows down a tree.
//!
//! Each feature's cells become `u64` keys, whatever their type (`input`). Each split becomes a test on
//! those keys (`step`). The rows of a run are then divided node by node, so that the loop over rows
//! holds one test and no branch. Where a node has few, they go on a step at a time.

mod blend;
mod drift;
mod forest;
mod input;
mod step;

use std::ops::Range;

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use arrowwood_table::{Block, comparable, is_zoned};
use forest::Narrowing;
use input::Input;
use rayon::prelude::*;
use step::Step;

use crate::model::Model;

pub use blend::Blend;
pub use drift::{Drift, DriftCounts};
pub use forest::Estimates;

/// Rows are routed in runs whose keys stay in the cache.
const RUN_ROWS: usize = 4096;
/// Fewer rows than this are not worth a loop of their own.
const FEW_ROWS: usize = 32;

/// A column's values can't be compared with those that the model was trained on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("column {column:?} holds {found}, but the model was trained on {trained}; convert the column{}", self.hint())]
#[non_exhaustive]
pub struct TypeMismatch {
    /// The column's name.
    pub column: String,
    /// Its type in training.
    pub trained: DataType,
    /// Its type now.
    pub found: DataType,
}

impl TypeMismatch {
    fn hint(&self) -> &'static str {
        match (is_zoned(&self.trained), is_zoned(&self.found)) {
            (true, false) if self.found.is_temporal() => {
                " to times with a zone (in CSV, with an offset such as +01:00)"
            }
            (false, true) if self.trained.is_temporal() => " to local times with no zone or offset",
            _ if self.trained == DataType::Boolean && self.found.is_numeric() => {
                " to booleans, or to 0 and 1"
            }
            _ => "",
        }
    }

    /// Requires the values of two types to be comparable.
    pub fn check(column: &str, trained: &DataType, found: &DataType) -> Result<(), Self> {
        if comparable(trained, found) {
            return Ok(());
        }
        Err(Self::new(column, trained, found))
    }

    /// For a column that was `trained` on as one type, and is `found` to be another.
    pub fn new(column: &str, trained: &DataType, found: &DataType) -> Self {
        Self { column: column.to_owned(), trained: trained.clone(), found: found.clone() }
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
#[non_exhaustive]
pub struct Routes {
    /// Each row's last node: a leaf, or a multiway split that has no branch for it. With several trees it is 0.
    pub nodes: Vec<u32>,
    /// The rows that met a split that shares missing values, ascending. Their last node is that split.
    pub blends: Vec<Blend>,
    /// Each target's predictions, unless the model [is plain](Model::is_plain) and `nodes` says it all.
    pub estimates: Vec<Estimates>,
    /// The missing values and unseen levels that were met.
    pub drift_counts: DriftCounts,
}

impl Routes {
    fn empty(model: &Model) -> Self {
        Self {
            nodes: Vec::new(),
            blends: Vec::new(),
            estimates: Vec::new(),
            drift_counts: DriftCounts::new(model),
        }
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

    /// Routes a block whose first slices are the model's features, in order. Later slices are ignored.
    ///
    /// # Panics
    /// If the block has too few slices, or they are not of the types that [`Self::new`] was given.
    pub fn route(&self, block: &Block) -> Routes {
        match &self.model.forest {
            Some(forest) => self.route_forest(forest, block),
            None => self.route_tree(block, None),
        }
    }

    /// Routes a block down a plain tree. The rows that a mask of them leaves out stay at the root.
    #[doc(hidden)]
    pub fn route_tree(&self, block: &Block, mask: Option<&BooleanBuffer>) -> Routes {
        let mut routes = Routes { nodes: vec![0; block.rows], ..Routes::empty(self.model) };
        routes.drift_counts.rows = block.rows as u64;
        let columns: Vec<_> =
            self.inputs.iter().zip(&block.slices).map(|(input, slice)| input.open(slice)).collect();
        let mut keys = vec![Vec::new(); columns.len()];
        for (run, nodes) in routes.nodes.chunks_mut(RUN_ROWS).enumerate() {
            let rows = run * RUN_ROWS..run * RUN_ROWS + nodes.len();
            for ((column, keys), counts) in
                columns.iter().zip(&mut keys).zip(&mut routes.drift_counts.features)
            {
                column.read(rows.clone(), block.first_row, keys, counts);
            }
            let routed: Vec<u16> = match mask {
                Some(mask) => {
                    mask.slice(rows.start, rows.len()).set_indices().map(|row| row as u16).collect()
                }
                None => (0..rows.len() as u16).collect(),
            };
            self.descend(&keys, routed.clone(), nodes);
            if self.shares {
                let last_nodes =
                    routed.into_iter().map(|row| (usize::from(row), nodes[usize::from(row)] as usize));
                let stopped =
                    last_nodes.filter(|&(_, node)| matches!(self.steps[node], Step::Sharing { .. }));
                let blend =
                    |(row, node)| Blend { row: rows.start + row, parts: self.parts(node, &keys, row) };
                routes.blends.extend(stopped.map(blend));
            }
        }
        routes
    }

    /// Finds the last node of each row of a run that is listed in `order`, given every feature's keys.
    fn descend(&self, keys: &[Vec<u64>], mut order: Vec<u16>, last_nodes: &mut [u32]) {
        let (mut spare, mut moving) = (vec![0; order.len()], Vec::new());
        // Nodes that are yet to be visited, each with its stretch of `order`.
        let mut open: Vec<(usize, Range<usize>)> = vec![(0, 0..order.len())];
        while let Some((node, mut stretch)) = open.pop() {
            let (mut rows, mut step) = (&mut order[stretch.clone()], &self.steps[node]);
            if let Step::Sharing { feature, step: own } = step {
                let routed = divide(rows, &mut spare, &keys[*feature], |key| !self.is_shared(node, key));
                rows[routed..].iter().for_each(|&row| last_nodes[usize::from(row)] = node as u32);
                (rows, step, stretch.end) = (&mut rows[..routed], own, stretch.start + routed);
            }
            match step {
                Step::Leaf => rows.iter().for_each(|&row| last_nodes[usize::from(row)] = node as u32),
                Step::Binary { feature, predicate, children } if rows.len() >= FEW_ROWS => {
                    let middle = stretch.start
                        + divide(rows, &mut spare, &keys[*feature], |key| predicate.passes(key));
                    open.extend([(children[0], stretch.start..middle), (children[1], middle..stretch.end)]);
                }
                _ => moving.extend(rows.iter().map(|&row| (u32::from(row), node as u32))),
            }
        }
        self.walk(keys, moving, last_nodes);
    }

    /// Finishes some rows, each from the node that it has reached. All take one step before any takes another.
    fn walk(&self, keys: &[Vec<u64>], mut moving: Vec<(u32, u32)>, last_nodes: &mut [u32]) {
        while !moving.is_empty() {
            // A large tree is far beyond the cache. With no branch here, its nodes are fetched many at a time.
            let mut left = 0;
            for index in 0..moving.len() {
                let (row, node) = moving[index];
                (last_nodes[row as usize], moving[left]) = (node, (row, node));
                left += usize::from(!matches!(self.steps[node as usize], Step::Leaf));
            }
            moving.truncate(left);
            moving.retain_mut(|(row, node)| {
                self.child(*node as usize, keys, *row as usize).map(|child| *node = child as u32).is_some()
            });
        }
    }

    /// The one node that a row goes on to, unless it ends at this one or is shared among its children.
    #[inline(always)]
    fn child(&self, node: usize, keys: &[Vec<u64>], row: usize) -> Option<usize> {
        let step = match &self.steps[node] {
            Step::Sharing { feature, .. } if self.is_shared(node, keys[*feature][row]) => return None,
            Step::Sharing { step, .. } => step,
            step => step,
        };
        match step {
            Step::Binary { feature, predicate, children } => {
                Some(children[usize::from(!predicate.passes(keys[*feature][row]))])
            }
            Step::Multiway(branches) => branches.child(keys[branches.feature][row]),
            Step::Leaf | Step::Sharing { .. } => None,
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
