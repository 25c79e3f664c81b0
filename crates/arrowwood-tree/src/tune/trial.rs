//! A tree beside the validation rows that reach each of its nodes. Every loss follows from those, for any
//! pruning or shrinkage, without another look at a row.

use arrow::buffer::BooleanBuffer;
use arrowwood_table::{Block, Column};
use hashbrown::HashMap;
use rayon::prelude::*;

use crate::prune::where_worth;
use crate::{Dataset, Error, Labels, Model, Node, Outcome, Router, Routes, TypeMismatch};

const BLOCK_ROWS: usize = 64 * 1024;

/// What a wrong prediction costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    /// The Brier score, or squared error.
    Squared,
    /// 1 for a wrong class; for a numeric target, squared error again.
    Errors,
}

pub(crate) struct Trial {
    pub model: Model,
    /// For each node, a leaf made of the validation rows that reach it. It may have no weight.
    pub reached: Vec<Node>,
}

impl Trial {
    /// Sends a dataset's rows, or just the given ones, down a model's tree.
    pub fn new(model: Model, data: &Dataset, rows: Option<&BooleanBuffer>) -> Result<Self, Error> {
        let mut ends = Ends::new(&model, data)?;
        let kept = [rows.cloned(), data.kept(None)].into_iter().flatten().reduce(|a, b| &a & &b);
        let mut first_row = 0;
        for routes in route(&model, data)? {
            let mut blends = routes.blends.iter().peekable();
            for (row, &node) in routes.nodes.iter().enumerate() {
                let blend = blends.next_if(|blend| blend.row == row);
                if kept.as_ref().is_none_or(|kept| kept.value(first_row + row)) {
                    let whole = [(node, 1.0)];
                    blend
                        .map_or(&whole[..], |blend| &blend.parts)
                        .iter()
                        .for_each(|&part| ends.add(first_row + row, part));
                }
            }
            first_row += routes.nodes.len();
        }

        let mut reached = ends.into_leaves();
        for (id, node) in model.tree.nodes.iter().enumerate().rev().filter(|(_, node)| node.split.is_some()) {
            reached[id] = Node::merged(reached[node.children()].iter().chain([&reached[id]]));
        }
        if reached[0].weight == 0.0 {
            return Err(Error::NoValidationRows { target: model.target.name });
        }
        Ok(Self { model, reached })
    }

    /// The loss of the root as a leaf, and what each node's split saves, with a numeric target in `unit`.
    pub fn savings(&self, shrinkage: f64, loss: Loss, unit: f64) -> (f64, Vec<f64>) {
        let tree = &self.model.tree;
        let (mut root, mut by_child) = (0.0, vec![0.0; tree.nodes.len()]);
        tree.estimate(self.model.target.classes.len(), shrinkage, |id, above, own| {
            let rows = &self.reached[id];
            if id == 0 {
                root = loss.of(own, rows, unit);
            } else if rows.weight > 0.0 {
                by_child[id] = loss.of(above, rows, unit) - loss.of(own, rows, unit);
            }
        });
        (root, tree.nodes.iter().map(|node| by_child[node.children()].iter().sum()).collect())
    }

    /// The smallest subtree with the fewest validation errors.
    pub fn reduce_errors(self) -> Model {
        let (root, savings) = self.savings(self.model.shrinkage, Loss::Errors, self.model.tree.unit());
        // Savings that cancel may leave a trace of rounding.
        self.model.pruned(|tree| where_worth(tree, &savings, 1e-12 * root))
    }
}

impl Loss {
    /// The total loss of an estimate on some rows. A class past the estimate's last is one that it lacks.
    fn of(self, estimate: &[f64], rows: &Node, unit: f64) -> f64 {
        match (&rows.outcome, self) {
            (Outcome::Numbers { mean, deviation }, _) => {
                rows.weight * ((deviation / unit).powi(2) + (mean / unit - estimate[0] / unit).powi(2))
            }
            (Outcome::Classes(weights), Self::Squared) => {
                let hits = weights
                    .iter()
                    .map(|&(class, weight)| weight * estimate.get(class as usize).unwrap_or(&0.0));
                rows.weight * (1.0 + estimate.iter().map(|p| p * p).sum::<f64>()) - 2.0 * hits.sum::<f64>()
            }
            (Outcome::Classes(weights), Self::Errors) => {
                let predicted = crate::model::likeliest((0..).zip(estimate.iter().copied()));
                weights
                    .iter()
                    .filter(|&&(class, _)| Some(class) != predicted)
                    .map(|&(_, weight)| weight)
                    .sum()
            }
        }
    }
}

/// Where each of a dataset's rows ends, block by block.
fn route(model: &Model, data: &Dataset) -> Result<Vec<Routes>, Error> {
    let by_name: HashMap<&str, &Column> =
        data.features.iter().map(|column| (column.name(), column)).collect();
    let find = |name: &String| {
        by_name
            .get(name.as_str())
            .copied()
            .cloned()
            .ok_or_else(|| Error::NoValidationColumn { column: name.clone() })
    };
    let columns: Vec<Column> =
        model.features.iter().map(|feature| find(&feature.name)).collect::<Result<_, _>>()?;
    let router =
        Router::new(model, &columns.iter().map(|column| column.data_type().clone()).collect::<Vec<_>>())?;
    let blocks = match columns.is_empty() {
        true => vec![Block { first_row: 0, rows: data.labels.len(), pieces: Vec::new() }],
        false => Block::cut(&columns, BLOCK_ROWS),
    };
    Ok(blocks.par_iter().map(|block| router.route(block)).collect())
}

/// Sums up the rows that end at each node.
struct Ends<'a> {
    data: &'a Dataset,
    /// For each class code, the model's index and weight for it.
    classes: Vec<(u32, f64)>,
    class_weights: Vec<Vec<(u32, f64)>>,
    /// Each node's weight, mean and squared error, by Welford's method and in `unit`.
    moments: Vec<[f64; 3]>,
    unit: f64,
}

impl<'a> Ends<'a> {
    fn new(model: &Model, data: &'a Dataset) -> Result<Self, Error> {
        let target = &model.target;
        TypeMismatch::check(&target.name, &target.data_type, data.labels.data_type())?;
        let find = |class: arrowwood_table::Value| {
            let found = target
                .classes
                .binary_search_by(|known| known.compare(&class).unwrap_or(std::cmp::Ordering::Less));
            let index = found.unwrap_or(target.classes.len());
            (index as u32, target.class_weights.get(index).copied().unwrap_or(1.0))
        };
        let nodes = model.tree.nodes.len();
        let (class_nodes, number_nodes) =
            if matches!(data.labels, Labels::Classes(_)) { (nodes, 0) } else { (0, nodes) };
        if target.is_classes() != (class_nodes > 0) {
            let (trained, found) = (target.data_type.clone(), data.labels.data_type().clone());
            return Err(TypeMismatch { column: target.name.clone(), trained, found }.into());
        }
        Ok(Self {
            data,
            classes: data.labels.classes().into_iter().map(find).collect(),
            class_weights: vec![Vec::new(); class_nodes],
            moments: vec![[0.0; 3]; number_nodes],
            unit: model.tree.unit(),
        })
    }

    fn add(&mut self, row: usize, (node, share): (u32, f64)) {
        let weight = share * self.data.weights.as_ref().map_or(1.0, |weights| weights.values[row]);
        match &self.data.labels {
            Labels::Classes(column) => {
                let (class, factor) = self.classes[column.codes().get(row) as usize];
                let weights = &mut self.class_weights[node as usize];
                match weights.binary_search_by_key(&class, |&(class, _)| class) {
                    Ok(index) => weights[index].1 += weight * factor,
                    Err(index) => weights.insert(index, (class, weight * factor)),
                }
            }
            Labels::Numbers(numbers) => {
                let ([total, mean, error], value) =
                    (&mut self.moments[node as usize], numbers.values[row] / self.unit);
                let step = value - *mean;
                *total += weight;
                *mean += step * (weight / *total);
                *error += weight * step * (value - *mean);
            }
        }
    }

    fn into_leaves(self) -> Vec<Node> {
        let leaf = |[weight, mean, error]: [f64; 3]| match weight > 0.0 {
            true => Node::leaf(
                weight,
                Outcome::Numbers {
                    mean: mean * self.unit,
                    deviation: (error.max(0.0) / weight).sqrt() * self.unit,
                },
            ),
            false => Node::default(),
        };
        self.class_weights
            .into_iter()
            .map(Node::of_classes)
            .chain(self.moments.into_iter().map(leaf))
            .collect()
    }
}
