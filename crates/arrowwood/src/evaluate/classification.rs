//! Scores for predicted classes. All follow from the weight of each class that gets each prediction.

use std::collections::BTreeMap;

use arrowwood_model::{Blend, Model, Node, Number, Scalar, Tree, likeliest};
use hashbrown::HashMap;
use serde::{Serialize, Serializer};

use super::baseline::{Shortfall, is_lower};
use super::rankings::Rankings;
use crate::Error;

/// Stands in for a probability of zero, whose logarithm would make the log loss infinite.
const LEAST_PROBABILITY: f64 = f64::EPSILON;

/// How well a model of classes predicts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassificationScores {
    /// The share of rows whose class is predicted.
    pub accuracy: f64,
    /// The accuracy of always predicting the class that was commonest in training.
    pub baseline_accuracy: f64,
    /// The mean of −ln p for the true class, in nats, with p taken as at least 2⁻⁵².
    pub log_loss: f64,
    /// The log loss of always predicting each class's share of the training rows.
    pub baseline_log_loss: f64,
    /// The mean of Σ (p − y)² over all classes.
    pub brier: f64,
    /// The Brier score of always predicting those shares.
    pub baseline_brier: f64,
    /// The area under the ROC curve: the plain mean, over the model's classes that occur, of each against
    /// the rest. `None` if all rows are of one class.
    pub auc: Option<f64>,
    /// The figures for each of the model's classes, in its order.
    pub per_class: Vec<ClassScores>,
    /// Which classes were taken for which.
    pub confusion: Confusion,
}

/// How well one class is predicted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassScores {
    /// The class.
    pub class: Scalar,
    /// The weight of its rows.
    pub weight: Number,
    /// The share of its predictions that are right; `None` if it is never predicted.
    pub precision: Option<f64>,
    /// The share of its rows that are found; `None` if it has none.
    pub recall: Option<f64>,
}

/// The weight of rows by true class and predicted class.
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    classes: usize,
    cells: BTreeMap<(usize, usize), f64>,
}

impl Confusion {
    /// A row for each of the model's classes, holding the weight predicted as each. If the data has
    /// classes that the model lacks, one more row holds them all.
    pub fn rows(&self) -> impl Iterator<Item = Vec<f64>> + '_ {
        let has_unseen = self.cells.keys().next_back().is_some_and(|&(actual, _)| actual == self.classes);
        (0..self.classes + usize::from(has_unseen)).map(|actual| {
            let mut row = vec![0.0; self.classes];
            for (&(_, predicted), &weight) in self.cells.range((actual, 0)..(actual + 1, 0)) {
                row[predicted] = weight;
            }
            row
        })
    }

    fn hits(&self, class: usize) -> f64 {
        self.cells.get(&(class, class)).copied().unwrap_or(0.0)
    }
}

impl Serialize for Confusion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows().map(|row| row.into_iter().map(Number).collect::<Vec<_>>()))
    }
}

/// The weight of each true class at each node. The index past the last class stands for unseen ones.
#[derive(Default)]
pub(super) struct Arrivals {
    weights: HashMap<(u32, u32), f64>,
    /// The predictions of rows that end at several nodes, which are numbered after the tree's own.
    blends: Vec<Node>,
    numbers: HashMap<Vec<(u32, u64)>, u32>,
}

impl Arrivals {
    /// The number that stands for a blend's nodes.
    pub(super) fn number(&mut self, blend: &Blend, tree: &Tree) -> u32 {
        let parts = blend.parts.iter().map(|&(node, share)| (node, share.to_bits())).collect();
        *self.numbers.entry(parts).or_insert_with(|| {
            self.blends.push(blend.to_leaf(tree));
            (tree.nodes().len() + self.blends.len() - 1) as u32
        })
    }
    pub(super) fn add(&mut self, node: u32, class: u32, weight: f64) {
        *self.weights.entry((node, class)).or_default() += weight;
    }

    /// Adds up each node's rows, in the order of the nodes.
    pub(super) fn add_to(&self, sums: &mut ClassSums, tree: &Tree) {
        let mut cells: Vec<_> = self.weights.iter().map(|(&place, &weight)| (place, weight)).collect();
        cells.sort_unstable_by_key(|&(place, _)| place);
        for arrived in cells.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let (id, nodes) = (arrived[0].0.0 as usize, tree.nodes());
            let node = nodes.get(id).unwrap_or_else(|| &self.blends[id - nodes.len()]);
            let arrived: Vec<_> = arrived.iter().map(|&((_, class), weight)| (class, weight)).collect();
            sums.add(&node.probabilities().collect::<Vec<_>>(), &arrived);
        }
    }
}

/// Running sums over rows and their predictions.
pub(super) struct ClassSums {
    confusion: Confusion,
    actual: Vec<f64>,
    predicted: Vec<f64>,
    pub(super) rankings: Box<Rankings>,
    /// For each true class, the sum of its rows' [`losses`].
    losses: Vec<[f64; 2]>,
}

/// The log loss and the Brier score of a row whose class gets `p`, where all the probabilities have this sum of
/// `squares`.
fn losses(p: f64, squares: f64) -> [f64; 2] {
    [-p.max(LEAST_PROBABILITY).ln(), squares - p * p + (1.0 - p).powi(2)]
}

impl ClassSums {
    pub(super) fn new(classes: usize) -> Self {
        Self {
            confusion: Confusion { classes, cells: BTreeMap::new() },
            actual: vec![0.0; classes + 1],
            predicted: vec![0.0; classes],
            rankings: Box::new(Rankings::new(classes)),
            losses: vec![[0.0; 2]; classes + 1],
        }
    }

    /// Adds the weight of each class that `arrived` at one prediction. Both lists ascend by class.
    pub(super) fn add(&mut self, probabilities: &[(u32, f64)], arrived: &[(u32, f64)]) {
        let of = |list: &[(u32, f64)], class| {
            list.binary_search_by_key(&class, |entry| entry.0).map_or(0.0, |at| list[at].1)
        };
        let prediction = likeliest(probabilities.iter().copied()).unwrap_or(0) as usize;
        let squares: f64 = probabilities.iter().map(|(_, p)| p * p).sum();
        let mut total = 0.0;
        for &(class, weight) in arrived {
            let own = losses(of(probabilities, class), squares);
            self.losses[class as usize].iter_mut().zip(own).for_each(|(sum, loss)| *sum += weight * loss);
            *self.confusion.cells.entry((class as usize, prediction)).or_default() += weight;
            self.actual[class as usize] += weight;
            total += weight;
        }
        self.predicted[prediction] += total;
        for &(class, probability) in probabilities {
            let positive = of(arrived, class);
            self.rankings.add(class, probability, positive, total - positive);
        }
    }

    /// The mean [`losses`] of the model, and of always predicting the training `shares`. `class_weights`, if
    /// there are any, multiply the shares and the rows alike.
    fn mean_losses(&self, shares: &[f64], class_weights: &[f64]) -> [[f64; 2]; 2] {
        // Taken relative to the greatest, they make no product overflow.
        let greatest = class_weights.iter().copied().reduce(f64::max).unwrap_or(1.0);
        let factor = |class: usize| class_weights.get(class).map_or(1.0, |weight| weight / greatest);
        let weighted = |amounts: &[f64]| -> Vec<f64> {
            amounts.iter().enumerate().map(|(class, amount)| amount * factor(class)).collect()
        };
        let (shares, actual) = (weighted(shares), weighted(&self.actual));
        let [all_shares, total] = [&shares, &actual].map(|amounts| amounts.iter().sum::<f64>());
        let squares = shares.iter().map(|share| (share / all_shares).powi(2)).sum();
        let (mut own, mut constant) = ([0.0; 2], [0.0; 2]);
        for (class, weight) in actual.iter().enumerate() {
            let of_constant = losses(shares.get(class).map_or(0.0, |share| share / all_shares), squares);
            for measure in 0..2 {
                own[measure] += self.losses[class][measure] * factor(class) / total;
                constant[measure] += of_constant[measure] * (weight / total);
            }
        }
        [own, constant]
    }

    /// The scores for the target at a position, and how they fall short of a constant's if they do.
    pub(super) fn into_scores(
        self,
        model: &Model,
        position: usize,
    ) -> Result<(ClassificationScores, Option<Shortfall>), Error> {
        let (target, shares) = (&model.targets()[position], model.class_shares(position));
        let plain @ [[log_loss, brier], [baseline_log_loss, baseline_brier]] = self.mean_losses(&shares, &[]);
        // Class weights shift the probabilities on purpose, so the model may also win on rows that have them.
        let is_better = [plain, self.mean_losses(&shares, &target.class_weights)]
            .iter()
            .any(|[own, constant]| own.iter().zip(constant).any(|(&own, &constant)| is_lower(own, constant)));
        let Self { confusion, actual, predicted, rankings, .. } = self;
        let total: f64 = actual.iter().sum();
        let areas = rankings.areas_under_roc(&actual, total)?;
        let share = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let per_class = target.classes.iter().enumerate().map(|(class, value)| ClassScores {
            class: Scalar::new(value.clone(), &target.data_type),
            weight: Number(actual[class]),
            precision: share(confusion.hits(class), predicted[class]),
            recall: share(confusion.hits(class), actual[class]),
        });
        let scores = ClassificationScores {
            accuracy: (0..predicted.len()).map(|class| confusion.hits(class)).sum::<f64>() / total,
            baseline_accuracy: actual[model.commonest_class(position)] / total,
            log_loss,
            baseline_log_loss,
            brier,
            baseline_brier,
            auc: share(areas.iter().sum(), areas.len() as f64),
            per_class: per_class.collect(),
            confusion,
        };
        let is_more_accurate = is_lower(scores.baseline_accuracy, scores.accuracy);
        Ok((scores, (!is_better).then_some(Shortfall::Probabilities { is_more_accurate })))
    }
}
