//! Scores for predicted classes. All follow from one table: the weight of each class at each node.

use std::collections::BTreeMap;

use arrowwood_tree::{Blend, Model, Node, Number, Scalar, Tree};
use hashbrown::HashMap;
use serde::{Serialize, Serializer};

/// Stands in for a probability of zero, whose logarithm would make the log loss infinite.
const LEAST_PROBABILITY: f64 = f64::EPSILON;

/// How well a classification tree predicts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassificationScores {
    /// The share of rows whose class is predicted.
    pub accuracy: f64,
    /// The accuracy of always predicting the class that was commonest in training.
    pub baseline_accuracy: f64,
    /// The mean of −ln p for the true class, in nats, with p taken as at least 2⁻⁵².
    pub log_loss: f64,
    /// The mean of Σ (p − y)² over all classes.
    pub brier: f64,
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

    pub(super) fn scores(&self, model: &Model) -> ClassificationScores {
        let target = model.target();
        let classes = target.classes.len();
        let mut cells: Vec<_> = self.weights.iter().map(|(&place, &weight)| (place, weight)).collect();
        cells.sort_unstable_by_key(|&(place, _)| place);

        let mut confusion = Confusion { classes, cells: BTreeMap::new() };
        let mut actual = vec![0.0; classes + 1];
        let mut predicted = vec![0.0; classes];
        let mut rankings = vec![Vec::new(); classes];
        let (mut log_loss, mut brier) = (0.0, 0.0);
        for arrived in cells.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let id = arrived[0].0.0;
            let nodes = model.tree().nodes();
            let node = nodes.get(id as usize).unwrap_or_else(|| &self.blends[id as usize - nodes.len()]);
            let prediction = node.class().unwrap_or(0) as usize;
            let squares: f64 = node.probabilities().map(|(_, p)| p * p).sum();
            let probabilities: Vec<_> = node.probabilities().collect();
            let mut node_weight = 0.0;
            for &((_, class), weight) in arrived {
                let found = probabilities.binary_search_by_key(&class, |&(class, _)| class);
                let p = found.map_or(0.0, |index| probabilities[index].1);
                log_loss -= weight * p.max(LEAST_PROBABILITY).ln();
                brier += weight * (squares - p * p + (1.0 - p).powi(2));
                *confusion.cells.entry((class as usize, prediction)).or_default() += weight;
                actual[class as usize] += weight;
                node_weight += weight;
            }
            predicted[prediction] += node_weight;
            for (class, probability) in probabilities {
                let positive = self.weights.get(&(id, class)).copied().unwrap_or(0.0);
                rankings[class as usize].push(Rank {
                    probability,
                    positive,
                    negative: node_weight - positive,
                });
            }
        }

        let total: f64 = actual.iter().sum();
        let areas: Vec<f64> = (rankings.into_iter().zip(&actual))
            .filter_map(|(ranking, &positive)| area_under_roc(ranking, positive, total - positive))
            .collect();
        let share = |part: f64, whole: f64| (whole > 0.0).then(|| part / whole);
        let per_class = target.classes.iter().enumerate().map(|(class, value)| ClassScores {
            class: Scalar::new(value.clone(), &target.data_type),
            weight: Number(actual[class]),
            precision: share(confusion.hits(class), predicted[class]),
            recall: share(confusion.hits(class), actual[class]),
        });
        ClassificationScores {
            accuracy: (0..classes).map(|class| confusion.hits(class)).sum::<f64>() / total,
            baseline_accuracy: actual[commonest_class(&model.tree().nodes()[0], &target.class_weights)]
                / total,
            log_loss: log_loss / total,
            brier: brier / total,
            auc: share(areas.iter().sum(), areas.len() as f64),
            per_class: per_class.collect(),
            confusion,
        }
    }
}

/// The heaviest class at `root` before `class_weights` were applied; the earliest of any tied.
fn commonest_class(root: &Node, class_weights: &[f64]) -> usize {
    let unweighted = root.class_weights().iter().map(|&(class, weight)| {
        (class as usize, weight / class_weights.get(class as usize).copied().unwrap_or(1.0))
    });
    unweighted.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |(class, _)| class)
}

/// The rows of one node, as one class against the rest sees them.
#[derive(Clone)]
struct Rank {
    probability: f64,
    positive: f64,
    negative: f64,
}

/// The chance that a positive row outranks a negative one, a tie counting half. Rows that `ranking`
/// leaves out have a probability of zero.
fn area_under_roc(mut ranking: Vec<Rank>, positive: f64, negative: f64) -> Option<f64> {
    if positive <= 0.0 || negative <= 0.0 {
        return None;
    }
    ranking.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let (mut area, mut found, mut mistaken) = (0.0, 0.0, 0.0);
    for tied in ranking.chunk_by(|a, b| a.probability == b.probability) {
        let rise = tied.iter().map(|rank| rank.positive).sum::<f64>() / positive;
        let run = tied.iter().map(|rank| rank.negative).sum::<f64>() / negative;
        area += run * (found + rise / 2.0);
        found += rise;
        mistaken += run;
    }
    Some((area + (1.0 - mistaken) * (found + 1.0) / 2.0).clamp(0.0, 1.0))
}
