//! The targets of the rows at one place in a tree, in training or in another table.

use arrowwood_tree::{Model, Node, Outcome, Target};

use crate::condition::Place;

/// How far, as a share, undoing class weights may leave a count from a whole number.
const ROUNDING: f64 = 1e-9;

/// Some rows' targets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub(crate) weight: f64,
    /// The index and weight of each class present, by ascending index.
    pub(crate) classes: Vec<(u32, f64)>,
    pub(crate) mean: f64,
    /// The weighted sum of squares about the mean.
    pub(crate) squares: f64,
}

impl Sample {
    /// A node's training rows, as they were before class weights.
    pub(crate) fn trained(target: &Target, node: &Node) -> Self {
        if let Outcome::Numbers { mean, deviation } = node.outcome {
            return Self {
                weight: node.weight,
                classes: Vec::new(),
                mean,
                squares: node.weight * deviation.powi(2),
            };
        }
        let unweighted = |&(class, weight): &(u32, f64)| {
            let factor = target.class_weights.get(class as usize).filter(|&&factor| factor > 0.0);
            let rows = weight / factor.unwrap_or(&1.0);
            (class, if (rows - rows.round()).abs() <= ROUNDING * rows { rows.round() } else { rows })
        };
        let classes: Vec<_> = node.class_weights().iter().map(unweighted).collect();
        Self { weight: classes.iter().map(|entry| entry.1).sum(), classes, ..Self::default() }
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
            self.weight += other.weight;
            let step = other.mean - self.mean;
            self.mean += step * (other.weight / self.weight);
            self.squares += other.squares + other.weight * step * (other.mean - self.mean);
        }
    }
}

/// Where another table's rows end in a tree, and what their targets are.
#[derive(Clone, Debug)]
pub struct Recount {
    is_classes: bool,
    /// For each node, the rows that end there, and those that are shared among its children.
    samples: Vec<[Sample; 2]>,
}

impl Recount {
    /// A count of no rows.
    pub fn new(model: &Model) -> Self {
        let samples = vec![Default::default(); model.tree().nodes().len()];
        Self { is_classes: model.target().is_classes(), samples }
    }

    /// Adds a row whose `target` is a number or a class's index.
    ///
    /// # Panics
    /// If the model has no such node.
    pub fn add(&mut self, node: usize, is_shared: bool, target: f64, weight: f64) {
        let sample = &mut self.samples[node][usize::from(is_shared)];
        if self.is_classes {
            sample.weight += weight;
            sample.add_class(target as u32, weight);
        } else {
            sample.merge(&Sample { weight, mean: target, ..Sample::default() });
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
