//! Sorts a chunk's rows by the node of the unfinished tree that they reach.

use std::ops::Range;

use arrowwood_count::Grouping;
use arrowwood_table::{Codes, Column, Need};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::weighing::Weighing;
use crate::rows::moments::Scale;
use crate::rows::{self, Arranger, Rows, StoredColumn, Targets, parts};
use crate::{Dataset, Error, Feature, Labels, Model, Router, Tree};

/// The way to some nodes.
#[derive(Serialize, Deserialize)]
pub(super) struct Sorter {
    pub weighing: Weighing,
    /// The splits above the nodes, which name columns and levels as the table does.
    pub tree: Tree,
    pub nodes: Vec<Destination>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Destination {
    pub id: usize,
    pub depth: usize,
    /// The scale on which to count a numeric target, if it is known.
    pub scale: Option<Scale>,
}

/// A sorter that is ready for rows.
pub(super) struct Sorting<'a> {
    weighing: &'a Weighing,
    nodes: &'a [Destination],
    router: Router<'a>,
    /// The features that the router reads, ascending.
    tested: &'a [usize],
    /// The position in `nodes` of each node of the tree, or else their number.
    places: Vec<u32>,
}

impl Sorter {
    /// Readies it for a range of its nodes, in a table of these columns.
    pub fn with<T>(
        &self,
        columns: &Dataset,
        nodes: Range<usize>,
        then: impl FnOnce(&Sorting) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (mut tree, nodes) = (self.tree.clone(), &self.nodes[nodes]);
        let mut places = vec![nodes.len() as u32; tree.nodes.len()];
        (0..).zip(nodes).for_each(|(place, node)| places[node.id] = place);
        let tested = tree.renumber_features(0..columns.features.len());
        let features: Vec<_> =
            tested.iter().map(|&feature| Feature::of(&columns.features[feature])).collect();
        let types: Vec<_> = features.iter().map(|feature| feature.data_type.clone()).collect();
        let model = Model::for_routing(features, tree);
        let router = Router::new(&model, &types)?;
        then(&Sorting { weighing: &self.weighing, nodes, router, tested: &tested, places })
    }
}

impl Sorting<'_> {
    /// What it takes of a feature to route rows, and then to have what is `wanted`.
    pub fn need(&self, feature: usize, wanted: Need) -> Need {
        if self.tested.binary_search(&feature).is_ok() { Need::Values } else { wanted }
    }

    /// The position of each row's node, or the number of nodes if it reaches none or doesn't count.
    pub fn places(&self, data: &Dataset) -> Vec<u32> {
        let mut places = Vec::with_capacity(data.labels.len());
        if self.tested.is_empty() {
            places.resize(data.labels.len(), self.places[0]);
        } else {
            for routes in data.route(&self.router, self.tested) {
                places.extend(routes.nodes.iter().map(|&node| self.places[node as usize]));
            }
        }
        if let Some(kept) = data.kept(self.weighing.factors.as_ref()) {
            (!&kept).set_indices().for_each(|row| places[row] = self.nodes.len() as u32);
        }
        places
    }

    /// Groups the rows by node and then by class, with the codes of the features that are `wanted`.
    pub fn sort(&self, data: Dataset, wanted: impl Fn(usize) -> Need + Sync) -> Sorted<'_> {
        let (mut keys, classes) = (self.places(&data), self.weighing.class_factors.len().max(1));
        let groups = self.nodes.len() * classes;
        if let Labels::Classes(column) = &data.labels {
            let key = |place: u32, class: usize| (place as usize * classes + class).min(groups) as u32;
            column.codes().for_each(|row, class| keys[row] = key(keys[row], class));
        }
        let (grouping, table_rows) = (grouping(&keys, groups), keys.len());
        drop(keys);
        let sizes = grouping.sizes()[..groups].to_vec();
        let arranger = Arranger::new(Some(&grouping), sizes.iter().map(|&size| size as usize).sum());

        let Dataset { mut features, labels, weights, .. } = data;
        let has_values =
            |(index, feature): (usize, &Column)| wanted(index) == Need::Values && feature.bins().is_some();
        let ids = features
            .iter()
            .enumerate()
            .any(has_values)
            .then(|| arranger.arrange((0..table_rows as u32).collect()));
        let arranged = features.par_iter_mut().enumerate().with_min_len(1 + (1 << 20) / table_rows.max(1));
        let arranged = arranged.filter(|&(index, _)| wanted(index) != Need::Nothing);
        let columns = arranged.map(|(index, feature)| arranger.column(index, feature)).collect();
        let masses = self.weighing.grain.zip(weights).map(|(grain, weights)| {
            arranger.arrange(weights.values).into_iter().map(|weight| grain.mass(weight)).collect()
        });
        let values = match labels {
            Labels::Numbers(numbers) => arranger.arrange(numbers.values),
            Labels::Classes(_) => Vec::new(),
        };
        let (ids, masses) = (ids.unwrap_or_default(), masses.unwrap_or_default());
        Sorted { sorting: self, features, columns, ids, masses, values, sizes }
    }
}

/// Plans to order rows by keys of at most `groups`. Those with that key go last, in a group of their own.
pub(super) fn grouping(keys: &[u32], groups: usize) -> Grouping {
    // Narrow keys are planned with vectors, and fewer groups take fewer partitions.
    let groups = groups + usize::from(keys.contains(&(groups as u32)));
    match Codes::collect(keys.iter().map(|&key| key as usize), groups - 1) {
        Codes::U8(keys) => Grouping::new(&keys, groups),
        Codes::U16(keys) => Grouping::new(&keys, groups),
        Codes::U32(keys) => Grouping::new(&keys, groups),
    }
}

/// Rows in order of their nodes.
pub(super) struct Sorted<'a> {
    sorting: &'a Sorting<'a>,
    /// The features, for their bins' values.
    features: Vec<Column>,
    columns: Vec<StoredColumn>,
    ids: Vec<u32>,
    masses: Vec<i64>,
    values: Vec<f64>,
    /// The rows of each node's each class.
    sizes: Vec<u32>,
}

impl Sorted<'_> {
    /// The features, and the position and rows of each node that has any.
    pub fn nodes(&mut self) -> (&[Column], impl Iterator<Item = (usize, Rows<'_>)>) {
        let Sorting { weighing, nodes, .. } = *self.sorting;
        let by_node = self.sizes.chunks(weighing.class_factors.len().max(1));
        let lengths: Vec<u32> = by_node.clone().map(|sizes| sizes.iter().sum()).collect();
        let ids: Vec<_> = parts(&mut self.ids, &lengths).collect();
        let masses: Vec<_> = parts(&mut self.masses, &lengths).collect();
        let values: Vec<_> = parts(&mut self.values, &lengths).collect();
        let mut columns: Vec<_> = self.columns.iter_mut().map(StoredColumn::lend).collect();

        let slices = by_node.zip(lengths).zip(ids.into_iter().zip(masses).zip(values)).enumerate();
        let rows = slices.filter(|(_, ((_, length), _))| *length > 0).map(
            move |(place, ((sizes, length), ((ids, masses), values)))| {
                let mut labels = match values.is_empty() {
                    true => rows::Labels::classes(
                        weighing.runs(sizes.iter().map(|&len| (len, 0))).collect(),
                        masses,
                    ),
                    false => rows::Labels::numbers(values, masses, None),
                };
                if let (Targets::Numbers { scale, .. }, Some(given)) =
                    (&mut labels.targets, nodes[place].scale)
                {
                    *scale = given;
                }
                let take = |column: &mut _| {
                    let rest = rows::Column::split_off(column, length as usize);
                    std::mem::replace(column, rest)
                };
                let columns = columns.iter_mut().map(take).collect();
                (place, Rows { depth: nodes[place].depth, labels, ids, columns })
            },
        );
        (&self.features, rows)
    }
}
