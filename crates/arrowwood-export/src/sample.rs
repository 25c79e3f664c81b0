//! The targets of the rows at one place in a tree, in training or in another table.

use arrowwood_model::{Model, Node, Outcome};

use crate::condition::Place;

/// How far, as a share, dividing by a weight may leave a count from a whole number.
const ROUNDING: f64 = 1e-9;

/// A count that was found by division, without the error of rounding if it should be whole.
fn tidied(rows: f64) -> f64 {
    if (rows - rows.round()).abs() <= ROUNDING * rows { rows.round() } else { rows }
}

/// Some rows' targets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    /// The number of rows, unless they have weights.
    pub(crate) weight: f64,
    /// If they have, Σw² / Σw. Unlike Σw², it stays in range whatever their scale.
    pub(crate) row_weight: Option<f64>,
    /// The index and weight of each class present, by ascending index.
    pub(crate) classes: Vec<(u32, f64)>,
    pub(crate) mean: f64,
    /// The weighted mean of the squares about the mean.
    pub(crate) variance: f64,
}

impl Sample {
    /// A node's training rows, as they were before class weights.
    pub(crate) fn trained(model: &Model, node: &Node) -> Self {
        let empty = Self { row_weight: model.row_weight(), ..Self::default() };
        if let Outcome::Numbers { mean, deviation } = node.outcome {
            return Self { weight: node.weight, mean, variance: deviation.powi(2), ..empty };
        }
        let unweighted = |&(class, weight): &(u32, f64)| {
            let factor = model.target().class_weights.get(class as usize).filter(|&&factor| factor > 0.0);
            (class, tidied(weight / factor.unwrap_or(&1.0)))
        };
        let classes: Vec<_> = node.class_weights().iter().map(unweighted).collect();
        Self { weight: classes.iter().map(|entry| entry.1).sum(), classes, ..empty }
    }

    /// The number of unweighted rows that would be as much evidence, (Σw)² / Σw².
    pub(crate) fn effective_rows(&self) -> f64 {
        self.row_weight.map_or(self.weight, |row_weight| tidied(self.weight / row_weight))
    }

    /// The share of the weight that a class has; `None` if there are no rows.
    pub(crate) fn rate(&self, class: u32) -> Option<f64> {
        let found = self.classes.binary_search_by_key(&class, |entry| entry.0);
        (self.weight > 0.0).then(|| found.map_or(0.0, |at| self.classes[at].1) / self.weight)
    }

    fn add_class(&mut self, class: u32, weight: f64) {
        match self.classes.binary_search_by_key(&class, |entry| entry.0) {
            Ok(at) => self.classes[at].1 += weight,
            Err(at) => self.classes.insert(at, (class, weight)),
        }
    }

    fn merge(&mut self, other: &Self) {
        if other.weight > 0.0 {
            other.classes.iter().for_each(|&(class, weight)| self.add_class(class, weight));
            let before = self.weight;
            self.weight += other.weight;
            let (kept, share) = (before / self.weight, other.weight / self.weight);
            let step = other.mean - self.mean;
            self.mean += step * share;
            self.variance = kept * self.variance + share * other.variance + (kept * step) * (share * step);
            let own = self.row_weight.unwrap_or(0.0);
            self.row_weight = other.row_weight.map(|theirs| own + (theirs - own) * share);
        }
    }
}

/// Where another table's rows end in a tree, and what their targets are.
#[derive(Clone, Debug)]
pub struct Recount {
    is_classes: bool,
    is_weighted: bool,
    /// For each node, the rows that end there, and those that are shared among its children.
    samples: Vec<[Sample; 2]>,
}

impl Recount {
    /// A count of no rows. Unless it `is_weighted`, a row's weight is the number of copies that it stands for.
    pub fn new(model: &Model, is_weighted: bool) -> Self {
        let samples = vec![Default::default(); model.tree().nodes().len()];
        Self { is_classes: model.target().is_classes(), is_weighted, samples }
    }

    /// Adds a row whose `target` is a number or a class's index.
    ///
    /// # Panics
    /// If the model has no such node.
    pub fn add(&mut self, node: usize, is_shared: bool, target: f64, weight: f64) {
        let sample = &mut self.samples[node][usize::from(is_shared)];
        let (row_weight, mean) =
            (self.is_weighted.then_some(weight), if self.is_classes { 0.0 } else { target });
        sample.merge(&Sample { weight, row_weight, mean, ..Sample::default() });
        if self.is_classes {
            sample.add_class(target as u32, weight);
        }
    }

    /// The rows that end at a place.
    pub(crate) fn ending_at(&self, place: Place) -> &Sample {
        &self.samples[place.id()][usize::from(matches!(place, Place::Shared(_)))]
    }

    pub(crate) fn total(&self) -> Sample {
        let mut total = Sample::default();
        self.samples.iter().flatten().for_each(|sample| total.merge(sample));
        total
    }

    /// The rows that reach each node.
    pub(crate) fn reaching(&self, model: &Model) -> Vec<Sample> {
        let mut samples = vec![Sample::default(); self.samples.len()];
        for (id, node) in model.tree().nodes().iter().enumerate().rev() {
            let mut sum = Sample::default();
            self.samples[id].iter().chain(&samples[node.children()]).for_each(|sample| sum.merge(sample));
            samples[id] = sum;
        }
        samples
    }
}
