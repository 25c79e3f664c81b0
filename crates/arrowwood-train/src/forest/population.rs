//! The rows that a forest's trees are drawn from.

use arrowwood_model::internal::positions;
use arrowwood_model::{Target, likeliest};
use arrowwood_table::Codes;
use rayon::prelude::*;

use crate::data::{Labels, TrainingSet, check_classes};
use crate::error::Error;
use crate::grow::{ModelDraft, target_of};
use crate::histogram::{ColumnStatistics, Store, TargetColumn, TargetValues, runs};
use crate::settings::Settings;

/// The rows that count, and what they hold.
pub(super) struct Population {
    /// Their weight, with any class weights.
    pub weight: f64,
    /// Each row's weight, by the table's rows, unless all weigh 1.
    pub weights: Option<Vec<f64>>,
    /// Each target's class shares, with any class weights, or its one mean.
    pub means: Vec<Vec<f64>>,
    /// Each target's values by the table's rows, which mean nothing for those that don't count.
    pub target_values: TargetValues,
    pub targets: Vec<Target>,
    /// Each target's heaviest class.
    pub commonest: Vec<u32>,
    /// One for each feature.
    pub statistics: Vec<ColumnStatistics>,
    /// For each feature, the position of each code among those that are present.
    pub levels: Vec<Vec<u32>>,
}

/// Holds out the rows that lack any target, and counts them. It refuses a table with no others.
pub(crate) fn leave_out_unlabelled(table: &mut TrainingSet) -> Result<usize, Error> {
    let labelled = table.all_labels().filter_map(Labels::labelled).reduce(|a, b| &a & &b);
    let Some(unlabelled) = labelled.map(|rows| !&rows) else { return Ok(0) };
    table.data.hold_out(&unlabelled);
    if unlabelled.count_set_bits() == unlabelled.len() {
        return Err(Error::NoRows {
            target: table.all_labels().map(Labels::name).collect::<Vec<_>>().join(" and "),
        });
    }
    Ok(unlabelled.count_set_bits())
}

impl Population {
    /// It comes with the rows' numbers, weights and, if there is one target, their targets. There must be some.
    pub fn new(table: &TrainingSet, settings: &Settings) -> Result<(Self, Store), Error> {
        let data = &table.data;
        let factors = data.labels.factors(settings)?;
        let target_column = match &data.labels {
            _ if !table.more_labels.is_empty() => {
                TargetColumn::Classes { codes: Codes::U8(vec![0; data.labels.len()].into()), classes: 1 }
            }
            Labels::Classes(column) => {
                TargetColumn::Classes { codes: column.codes().clone(), classes: column.cardinality() }
            }
            Labels::Numbers(numbers) => TargetColumn::Numbers(numbers.values.clone()),
        };
        let weights = data.weights.as_ref().map(|weights| weights.values.clone());
        let mut store =
            Store::new(&mut [], target_column, weights.clone(), data.kept(factors.as_ref()).as_ref());

        let (mut targets, mut commonest, mut classes, mut numbers) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for labels in table.all_labels() {
            let mut own = Vec::new();
            match labels {
                Labels::Numbers(own) => numbers.push(own.values.clone()),
                Labels::Classes(column) => {
                    let codes: Vec<_> = (0..column.len()).map(|row| column.codes().get(row)).collect();
                    own = runs(&codes, column.cardinality(), &store.root());
                    check_classes(column.name(), own.len())?;
                    let position = |code| own.partition_point(|run| run.class < code) as u32;
                    classes.push((codes.into_iter().map(position).collect(), own.len()));
                }
            }
            commonest.push(likeliest((0..).zip(own.iter().map(|run| run.int_weight as f64))).unwrap_or(0));
            targets
                .push(ModelDraft::new(target_of(labels), &mut own, factors.as_ref(), &mut store.unit).target);
            if table.more_labels.is_empty() {
                (0..)
                    .zip(&mut store.runs)
                    .zip(own)
                    .for_each(|((class, run), own)| (run.class, run.factor) = (class, own.factor));
            }
        }
        let (unit, root) = (store.unit, store.root());
        // A tree's rows may all be copies of the heaviest.
        let heaviest = (0..root.ids.len()).map(|row| root.labels.int_weight_at(row)).max().unwrap_or(1);
        if !(heaviest as f64 * root.ids.len() as f64 * unit).is_finite() {
            return Err(Error::WeightOverflow);
        }
        let statistics: Vec<_> =
            data.features.par_iter().map(|column| ColumnStatistics::of(column, &root)).collect();
        let levels = statistics.iter().map(|statistics| positions(&statistics.is_present)).collect();
        let target_values =
            if numbers.is_empty() { TargetValues::Classes(classes) } else { TargetValues::Numbers(numbers) };
        let weight = root.labels.weight() * unit;
        drop(root);
        let mut population = Self {
            weight,
            weights,
            means: Vec::new(),
            target_values,
            targets,
            commonest,
            statistics,
            levels,
        };
        let means = |target: usize| {
            let mut means = vec![0.0; population.targets[target].classes.len().max(1)];
            for &row in store.ids() {
                let (class, value) = population.truth(target, row as usize);
                means[class as usize] += population.influence(row as usize) / weight * value;
            }
            means
        };
        population.means = (0..population.targets.len()).map(means).collect();
        Ok((population, store))
    }

    /// A row's class and 1, or 0 and its number, in the target at a position.
    #[inline]
    pub fn truth(&self, target: usize, row: usize) -> (u32, f64) {
        match &self.target_values {
            TargetValues::Classes(targets) => (targets[target].0[row], 1.0),
            TargetValues::Numbers(targets) => (0, targets[target][row]),
        }
    }

    /// A row's own weight.
    #[inline]
    pub fn row_weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// A row's own weight times that of its class.
    #[inline]
    pub fn influence(&self, row: usize) -> f64 {
        self.row_weight(row)
            * self.targets[0].class_weights.get(self.truth(0, row).0 as usize).unwrap_or(&1.0)
    }

    /// The targets, if there are several.
    pub fn multi_target(&self) -> Option<&TargetValues> {
        (self.targets.len() > 1).then_some(&self.target_values)
    }
}
