//! What the default forest chooses on out-of-bag rows: its leaf size, the features that a node draws, and how
//! far its predictions are shrunk towards a constant.
//!
//! The first two are tried on small pilot forests. A small forest is noisier than the real one, and so would
//! favour large leaves. But the errors of its two halves share only what no number of trees averages out, so
//! the mean of their product is the loss of an endless forest, and their difference gives the rest.

use std::array::from_fn;

use arrowwood_model::{Model, Tuning, Validation, likeliest};

use super::{Grower, Hyperparameters, OutOfBag};
use crate::error::Error;

/// A pilot has trees enough to draw this many rows between them, within these limits.
const PILOT_ROWS: usize = 200_000;
const PILOT_TREES: [usize; 2] = [4, 32];
/// The least effective rows in a leaf that are tried. Each is about three times the one before.
const LEAF_ROWS: [f64; 12] = [0.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5];
/// Drawing more features takes longer, so it must add this share to what the forest gains over a constant, or
/// take this share off its loss.
const MARGIN: f64 = 0.01;
/// The shares of a prediction that may go to the constant.
const SHRINKAGES: [f64; 16] =
    [0.0, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8, 0.95];
/// Shrinking gives every class a probability in every row, which with more classes takes too much memory.
pub(super) const MOST_SHRUNK_CLASSES: usize = 256;

/// Some hyperparameters, and the loss that they promise, as a share of a constant's.
#[derive(Clone, Copy)]
struct Pilot {
    leaf_rows: usize,
    parameters: Hyperparameters,
    loss: f64,
}

impl Grower<'_> {
    /// The best hyperparameters for so many `trees`, climbing from the `usual` ones in whichever ways are free.
    pub(super) fn choose_parameters(
        &self,
        trees: usize,
        usual: Hyperparameters,
        [leaf_is_free, features_are_free]: [bool; 2],
    ) -> Result<Hyperparameters, Error> {
        let pilot = |leaf_rows: usize, features: usize| {
            let min_leaf = if leaf_is_free { LEAF_ROWS[leaf_rows] * self.row_weight } else { usual.min_leaf };
            let parameters = Hyperparameters { min_leaf, features };
            Ok::<_, Error>(Pilot { leaf_rows, parameters, loss: self.pilot_loss(parameters, trees)? })
        };
        let climb_leaves = |start: Pilot| {
            let mut best = start;
            for step in [1, -1].into_iter().filter(|_| leaf_is_free) {
                let is_allowed = |&next: &usize| {
                    LEAF_ROWS
                        .get(next)
                        .is_some_and(|rows| 2.0 * rows * self.row_weight < self.population.weight)
                };
                while let Some(next) = best.leaf_rows.checked_add_signed(step).filter(is_allowed) {
                    let next = pilot(next, best.parameters.features)?;
                    // Of two that do equally well, smaller leaves are the usual forest's.
                    if next.loss > best.loss || next.loss == best.loss && step > 0 {
                        break;
                    }
                    best = next;
                }
                if best.leaf_rows != start.leaf_rows {
                    break;
                }
            }
            Ok::<_, Error>(best)
        };

        let (first, all) = (climb_leaves(pilot(1, usual.features)?)?, self.table.features().len());
        let mut best = first;
        while features_are_free && best.parameters.features < all {
            let next = pilot(best.leaf_rows, (3 * best.parameters.features).min(all))?;
            if next.loss >= best.loss - MARGIN * best.loss.min((1.0 - best.loss).abs()) {
                break;
            }
            best = next;
        }
        Ok(if best.parameters.features == first.parameters.features { best } else { climb_leaves(best)? }
            .parameters)
    }

    /// The squared loss that so many `trees` with these `parameters` would have, as a share of a constant's.
    fn pilot_loss(&self, parameters: Hyperparameters, trees: usize) -> Result<f64, Error> {
        let pilots = (PILOT_ROWS / self.bagging.store.rows).clamp(PILOT_TREES[0], PILOT_TREES[1]);
        let (model, bags) = self.grow(pilots, parameters, "tuning")?;
        let Some((forest, bags)) = model.forest().zip(bags) else { return Ok(1.0) };
        let (unit, mut loss, mut constant) = (model.largest_unit(), 0.0, 0.0);
        bags.for_each_halved(&model, forest, |row, votes, target, [first, second]| {
            let (truth, weight) =
                (self.population.truth(target, row), self.population.influence(row) / self.row_weight);
            let [shared, own, other] = [(first, second), (first, first), (second, second)]
                .map(|(a, b)| error_product(a, b, truth, unit));
            let spread = (own + other - 2.0 * shared) / (1.0 / votes[0] + 1.0 / votes[1]);
            loss += weight * (shared + spread / trees as f64);
            constant += weight * error_product(&self.constants[target], &self.constants[target], truth, unit);
        })?;
        Ok(if constant > 0.0 { loss / constant } else { 1.0 })
    }
}

/// The dot product of two estimates' errors. A truth is a class with the number 1, or 0 with a number.
fn error_product(a: &[(u32, f64)], b: &[(u32, f64)], (class, value): (u32, f64), unit: f64) -> f64 {
    let others = a.iter().filter(|own| own.0 != class).map(|&(other, share)| share * entry(b, other));
    others.sum::<f64>() + (entry(a, class) / unit - value / unit) * (entry(b, class) / unit - value / unit)
}

fn entry(estimate: &[(u32, f64)], class: u32) -> f64 {
    estimate.binary_search_by_key(&class, |own| own.0).map_or(0.0, |at| estimate[at].1)
}

impl Grower<'_> {
    /// Shrinks a forest, and its out-of-bag estimates, by the share that gives those the least log loss or
    /// squared error. Returns a record of what was chosen.
    pub(super) fn shrink(
        &self,
        model: &mut Model,
        rows: &mut OutOfBag,
        parameters: Hyperparameters,
    ) -> Option<Tuning> {
        let (unit, population) = (model.largest_unit(), &self.population);
        let forest = model.forest_mut()?;
        let is_classes = forest.targets[0].is_classes();
        let scored = || {
            (0..rows.weights.len())
                .filter(|&row| rows.weights[row] > 0.0)
                .map(|row| (row, population.influence(row) / self.row_weight))
        };
        let mut losses = [0.0; SHRINKAGES.len()];
        for (target, (estimates, means)) in rows.estimates.iter().zip(&self.constants).enumerate() {
            for (row, weight) in scored() {
                let (class, value) = population.truth(target, row);
                let [own, mean] = [estimates.row(row), means].map(|estimate| entry(estimate, class) / unit);
                losses = from_fn(|way| {
                    let shrunk = own + SHRINKAGES[way] * (mean - own);
                    let loss = if is_classes {
                        -libm::log(shrunk.max(f64::EPSILON))
                    } else {
                        (shrunk - value / unit).powi(2)
                    };
                    losses[way] + weight * loss
                });
            }
        }
        if forest.targets.iter().all(|target| target.classes.len() <= MOST_SHRUNK_CLASSES) {
            let best = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b]));
            forest.shrinkage = SHRINKAGES[best.unwrap_or(0)];
        }
        let estimates = std::mem::take(&mut rows.estimates).into_iter().enumerate();
        rows.estimates = estimates.map(|(target, estimates)| estimates.shrunk(forest, target)).collect();

        let (weight, mut sums) = (scored().map(|(_, weight)| weight).sum::<f64>(), [0.0; 4]);
        for (row, own) in scored() {
            let (truth, both) = (population.truth(0, row), [rows.estimates[0].row(row), &self.constants[0]]);
            let [loss, baseline] = both.map(|estimate| error_product(estimate, estimate, truth, unit));
            let [hit, baseline_hit] =
                both.map(|estimate| f64::from(likeliest(estimate.iter().copied()) == Some(truth.0)));
            sums = from_fn(|at| sums[at] + own / weight * [loss, baseline, hit, baseline_hit][at]);
        }
        let [loss, baseline_loss, accuracy, baseline_accuracy] = sums;
        let reported = |loss: f64| if is_classes { loss } else { (loss.sqrt() * unit).min(f64::MAX) };
        let validation =
            Validation::OutOfBag { min_leaf: parameters.min_leaf, max_features: parameters.features };
        let mut tuning = Tuning::new(validation, reported(loss), reported(baseline_loss));
        tuning.accuracy = is_classes.then_some(accuracy);
        tuning.baseline_accuracy = is_classes.then_some(baseline_accuracy);
        tuning.weighted = self.table.has_weights() || !population.targets[0].class_weights.is_empty();
        (weight > 0.0).then_some(tuning)
    }
}
