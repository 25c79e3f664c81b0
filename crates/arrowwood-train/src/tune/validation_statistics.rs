//! Sums up the validation rows that end at each node of a tree.
//!
//! The sums are in fixed point, so they are the same however the rows are divided and ordered.

use std::cmp::Ordering;

use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use arrowwood_io::Need;
use arrowwood_model::internal::{bits, power_of_two};
use arrowwood_model::{Model, Node, Outcome, Router, Routes, TypeMismatch};
use arrowwood_table::{Block, Progress, Value};
use hashbrown::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Audit, Batch, Dataset, Extent, Labels, Merge, Pick, Shard, Task, TrainingSet};
use crate::error::Error;

/// Stands for 1. Terms are no larger, so there is room to add 2^47 of them.
const FIXED_POINT: f64 = (1_u128 << 80) as f64;

const BLOCK_ROWS: usize = 64 * 1024;

/// The task that sends a table's rows, or the picked ones, down a model, and sums up their targets where they
/// end.
#[derive(Serialize, Deserialize)]
pub(crate) struct ValidationStatistics {
    #[serde(with = "arrowwood_model::internal::as_file")]
    model: Model,
    rows: Option<Pick>,
    /// Brings every weight within 1.
    weight_scale: f64,
    /// Brings within 1 half the distance from any target to any node's mean.
    target_scale: f64,
}

/// The sums of one node's rows, by ascending channel: the weight of each class code, or else the weight and the
/// first two moments about the node's own mean.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct NodeSums(Vec<(u32, i128)>);

impl NodeSums {
    fn add(&mut self, channel: u32, amount: i128) {
        match self.0.binary_search_by_key(&channel, |&(channel, _)| channel) {
            Ok(index) => self.0[index].1 += amount,
            Err(index) => self.0.insert(index, (channel, amount)),
        }
    }
}

impl Merge for NodeSums {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(channel, amount)| self.add(channel, amount));
    }
}

impl ValidationStatistics {
    /// Gives the model back, with a leaf for each node of the rows that end there.
    pub fn find(
        model: Model,
        table: &TrainingSet,
        rows: Option<&Pick>,
        progress: &Progress,
    ) -> Result<(Model, Vec<Node>), Error> {
        let (target, labels) = (model.target(), &table.data.labels);
        TypeMismatch::check(&target.name, &target.data_type, labels.data_type())?;
        if target.is_classes() != labels.is_classes() {
            return Err(TypeMismatch::new(&target.name, &target.data_type, labels.data_type()).into());
        }
        let findings = table.ask(&Audit(None), progress)?;
        let mut targets: Extent = model.tree().nodes().iter().filter_map(mean).collect();
        targets.merge(findings.targets);
        let within_one = |greatest: f64| power_of_two(-bits(greatest.max(0.0)));
        let task = Self {
            model,
            rows: rows.cloned(),
            weight_scale: within_one(findings.weights.high),
            target_scale: within_one(0.5 * targets.high - 0.5 * targets.low),
        };

        let mut sums = table.ask(&task, progress)?;
        sums.resize_with(task.model.tree().nodes().len(), NodeSums::default);
        let classes: Vec<_> = labels.classes().iter().map(|class| task.find_class(class)).collect();
        let leaves =
            task.model.tree().nodes().iter().zip(sums).map(|(node, sums)| task.leaf(node, sums, &classes));
        let leaves = leaves.collect();
        Ok((task.model, leaves))
    }

    /// The model's index and weight for a class. One that it lacks comes after all the others.
    fn find_class(&self, class: &Value) -> (u32, f64) {
        let target = self.model.target();
        let found = target.classes.binary_search_by(|known| known.compare(class).unwrap_or(Ordering::Less));
        let index = found.unwrap_or(target.classes.len());
        (index as u32, target.class_weights.get(index).copied().unwrap_or(1.0))
    }

    fn leaf(&self, node: &Node, NodeSums(sums): NodeSums, classes: &[(u32, f64)]) -> Node {
        let weight = |sum: i128| sum as f64 / FIXED_POINT / self.weight_scale;
        if let (Some(centre), &[(_, int_weight), (_, first), (_, second)]) = (mean(node), &sums[..]) {
            let [shift, square] = [first, second].map(|sum| sum as f64 / int_weight as f64);
            let mean = 2.0 * (0.5 * centre + shift / self.target_scale);
            let deviation = 2.0 * ((square - shift * shift).max(0.0).sqrt() / self.target_scale);
            return Node::leaf(weight(int_weight), Outcome::Numbers { mean, deviation });
        }
        let weighted = |(code, sum): (u32, i128)| {
            let (class, factor) = classes[code as usize];
            (class, weight(sum) * factor)
        };
        Node::of_unsorted_classes(sums.into_iter().map(weighted).collect())
    }

    /// Adds a share of one row.
    fn add(
        &self,
        data: &Dataset,
        (row, weight): (usize, f64),
        (node, share): (u32, f64),
        sums: &mut [NodeSums],
    ) {
        let (int_weight, sums) = (weight * self.weight_scale * share * FIXED_POINT, &mut sums[node as usize]);
        match &data.labels {
            Labels::Classes(column) => sums.add(column.codes().get(row), (int_weight as i128).max(1)),
            Labels::Numbers(numbers) => {
                let centre = mean(&self.model.tree().nodes()[node as usize]).unwrap_or_default();
                let step = (0.5 * numbers.values[row] - 0.5 * centre) * self.target_scale;
                sums.add(0, (int_weight as i128).max(1));
                sums.add(1, (int_weight * step) as i128);
                sums.add(2, (int_weight * step * step) as i128);
            }
        }
    }
}

impl Task for ValidationStatistics {
    const NAME: &'static str = "validation statistics";

    type Answer = Vec<NodeSums>;

    fn run(&self, shard: Shard) -> Result<Vec<NodeSums>, Error> {
        let features = &shard.columns().features;
        let by_name: HashMap<_, _> = features.iter().map(|column| column.name()).zip(0..).collect();
        let find = |name: &String| {
            by_name
                .get(name.as_str())
                .copied()
                .ok_or_else(|| Error::NoValidationColumn { column: name.clone() })
        };
        let tested: Vec<usize> =
            self.model.features().iter().map(|feature| find(&feature.name)).collect::<Result<_, _>>()?;
        let types: Vec<DataType> = tested.iter().map(|&index| features[index].data_type().clone()).collect();
        let router = Router::new(&self.model, &types)?;

        let need = |feature| if tested.contains(&feature) { Need::Values } else { Need::Nothing };
        shard.fold(need, |Batch { data, first_row }, sums: &mut Vec<NodeSums>| {
            sums.resize_with(self.model.tree().nodes().len(), NodeSums::default);
            let (length, weights) =
                (data.labels.len(), data.weights.as_ref().map(|weights| &weights.values[..]));
            let copies = self
                .rows
                .iter()
                .find(|rows| rows.divides_rows())
                .map(|rows| rows.weights(first_row, length, weights));
            let picked = match &copies {
                Some(copies) => Some(BooleanBuffer::collect_bool(length, |row| copies[row] > 0.0)),
                None => self.rows.as_ref().map(|rows| rows.among(first_row, length)),
            };
            let kept = [picked, data.kept(None)].into_iter().flatten().reduce(|a, b| &a & &b);
            let mut rows = 0..;
            for routes in route(&data, &router, &tested, kept.as_ref()) {
                let mut blends = routes.blends.iter().peekable();
                for ((offset, &node), row) in routes.nodes.iter().enumerate().zip(&mut rows) {
                    let blend = blends.next_if(|blend| blend.row == offset);
                    if kept.as_ref().is_none_or(|kept| kept.value(row)) {
                        let whole = [(node, 1.0)];
                        let parts = blend.map_or(&whole[..], |blend| &blend.parts);
                        let weight = copies.as_deref().or(weights).map_or(1.0, |weights| weights[row]);
                        parts.iter().for_each(|&part| self.add(&data, (row, weight), part, sums));
                    }
                }
            }
            Ok(())
        })
    }
}

/// Where the rows that are `kept` end, block by block, in a tree that tests the features at some positions.
fn route(data: &Dataset, router: &Router, tested: &[usize], kept: Option<&BooleanBuffer>) -> Vec<Routes> {
    let columns: Vec<_> = tested.iter().map(|&feature| data.features[feature].clone()).collect();
    let blocks = match columns.is_empty() {
        true => vec![Block { first_row: 0, rows: data.labels.len(), slices: Vec::new() }],
        false => Block::cut(&columns, BLOCK_ROWS),
    };
    let route = |block: &Block| {
        router.route_tree(block, kept.map(|kept| kept.slice(block.first_row as usize, block.rows)).as_ref())
    };
    blocks.par_iter().map(route).collect()
}

fn mean(node: &Node) -> Option<f64> {
    match node.outcome {
        Outcome::Numbers { mean, .. } => Some(mean),
        _ => None,
    }
}
