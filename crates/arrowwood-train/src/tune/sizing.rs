//! The validation loss along the weakest-link path, and the choice of a size on it.
//!
//! Each validated tree has its own path, so they are compared at shared values of α. A split's saving is added at
//! the first α that keeps it, and a running sum then gives the whole curve from one walk of each tree.

use arrowwood_model::internal::{Path, shares};
use arrowwood_model::{CurvePoint, Model, Tuning, Validation};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::{Loss, ROUNDING, ValidatedTree};
use crate::options::Pruning;
use crate::prune::path_of;

/// Each size tried has about this many times the splits of the one before.
const SIZE_STEP: f64 = 1.15;
/// A loss within this share of the least is about as good ...
const ABOUT_AS_GOOD: f64 = 0.002;
/// ... unless that is more than this share of all that there is to gain.
const SHARE_OF_GAIN: f64 = 0.01;
/// The standard errors by which validation must overrule the significant splits: to add more to them, ...
const TO_ADD: f64 = 1.5;
/// ... to split at all where none is significant, or to drop some.
const TO_OVERRULE: f64 = 2.0;
/// On fewer validation rows than this hardly any gain could be shown, so the best size is simply taken.
const FEW_ROWS: f64 = 50.0;

/// Some validated trees, and the values of α at which to try them.
pub(crate) struct Sizing<'a> {
    validated_trees: &'a [ValidatedTree],
    /// The unit of a numeric target.
    unit: f64,
    /// Descending, from one that leaves no split to one that leaves them all.
    alphas: Vec<f64>,
    /// For each validated tree's nodes, the first of the `alphas` at which they are split.
    entries: Vec<Vec<u32>>,
}

impl<'a> Sizing<'a> {
    /// `strengths` gives those of a model's path, on one scale for all. Any `wanted` α is tried as well.
    pub fn new(
        validated_trees: &'a [ValidatedTree],
        unit: f64,
        strengths: impl Fn(&Model) -> Vec<f64> + Sync,
        wanted: Option<f64>,
    ) -> Self {
        let strengths: Vec<Vec<f64>> =
            validated_trees.par_iter().map(|validated| strengths(&validated.model)).collect();
        let mut pooled: Vec<f64> =
            strengths.iter().flatten().copied().filter(|strength| strength.is_finite()).collect();
        pooled.par_sort_unstable_by(|a, b| b.total_cmp(a));

        let mut alphas = vec![f64::INFINITY];
        let mut splits = 1.0_f64;
        while let Some(&[above, below]) =
            pooled.get(splits as usize * validated_trees.len().max(1) - 1..).and_then(<[f64]>::first_chunk)
        {
            alphas.push(if above > 0.0 && below > 0.0 {
                above.sqrt() * below.sqrt()
            } else {
                above.midpoint(below)
            });
            splits = (splits * SIZE_STEP).max(splits + 1.0);
        }
        alphas.push(f64::NEG_INFINITY);
        if let Some(wanted) = wanted {
            alphas.insert(alphas.partition_point(|&alpha| alpha > wanted), wanted);
        }
        alphas.dedup();
        let entry = |strength: &f64| alphas.partition_point(|alpha| alpha >= strength) as u32;
        let entries = strengths.iter().map(|strengths| strengths.iter().map(entry).collect()).collect();
        Self { validated_trees, unit, alphas, entries }
    }

    /// The mean loss at each α.
    pub fn curve(&self, shrinkage: f64, loss: Loss) -> Vec<f64> {
        self.curves([shrinkage], loss).into_flattened()
    }

    /// The same under several shrinkages, for one walk of each tree.
    pub fn curves<const N: usize>(&self, shrinkages: [f64; N], loss: Loss) -> Vec<[f64; N]> {
        self.running_means(|validated, add| {
            validated.savings(shrinkages, loss, self.unit, |id, saving| add(id, saving.map(|saving| -saving)))
        })
    }

    /// At each α, a figure for each unit of validation weight. `walk` gives a validated tree's figure with no
    /// split, and passes on what each node's split adds to it.
    fn running_means<const N: usize>(
        &self,
        walk: impl Fn(&ValidatedTree, &mut dyn FnMut(usize, [f64; N])) -> [f64; N] + Sync,
    ) -> Vec<[f64; N]> {
        let changes = |(validated, entries): (&ValidatedTree, &Vec<u32>)| {
            let mut changes = vec![[0.0; N]; self.alphas.len() + 1];
            let root = walk(validated, &mut |id, change| add(&mut changes[entries[id] as usize], change));
            add(&mut changes[0], root);
            changes
        };
        let changes: Vec<_> = self.validated_trees.par_iter().zip(&self.entries).map(changes).collect();
        let (mut total, weight) = ([0.0; N], self.weight());
        let mean = |entry: usize| {
            changes.iter().for_each(|changes| add(&mut total, changes[entry]));
            total.map(|total| (total / weight).max(0.0))
        };
        (0..self.alphas.len()).map(mean).collect()
    }

    fn weight(&self) -> f64 {
        self.validated_trees.iter().map(|validated| validated.reached[0].weight).sum()
    }

    /// The smallest size whose loss is about as low as any.
    pub fn about_as_good(curve: &[f64]) -> usize {
        let least = curve[lowest(curve)];
        curve
            .iter()
            .position(|&loss| loss <= least * (1.0 + ABOUT_AS_GOOD) + ROUNDING * curve[0])
            .unwrap_or(0)
    }

    /// The size that keeps the splits above a `significant` α, unless another is surely better.
    ///
    /// Two sizes are compared by the mean of each row's difference in loss, over its standard error. That is
    /// worked out from the same differences, so one huge error counts for one standard error and no more.
    /// `row_weight` is the validation weight that is worth one independent row.
    pub fn by_paired_differences(
        &self,
        curve: &[f64],
        shrinkage: f64,
        significant: f64,
        row_weight: f64,
    ) -> usize {
        let squares = self.running_means(|validated, add| {
            validated.squared_differences(shrinkage, self.unit, |id, square| add(id, [square]));
            [0.0]
        });
        let (start, best) = (self.alphas.partition_point(|&alpha| alpha > significant), lowest(curve));
        let gain = curve[start] - curve[best];
        let variance = ((squares[start][0] - squares[best][0]).abs() - gain * gain).max(0.0);
        let errors = if start > 0 && best > start { TO_ADD } else { TO_OVERRULE };
        let rows = self.weight() / row_weight;
        if gain <= if rows < FEW_ROWS { 0.0 } else { errors * (variance / rows).sqrt() } {
            return start;
        }
        let slack = (ABOUT_AS_GOOD * curve[best]).min(SHARE_OF_GAIN * (curve[0] - curve[best]));
        (start..best).find(|&size| curve[size] <= curve[best] + slack + ROUNDING * curve[0]).unwrap_or(best)
    }

    /// Prunes a model along its own `path` to a `chosen` size, and records why. `price` converts an α.
    pub fn apply(
        &self,
        model: Model,
        (path, price): (&Path, impl Fn(f64) -> f64),
        (curve, chosen): (&[f64], usize),
        validation: Validation,
    ) -> Model {
        if self.validated_trees.is_empty() {
            return model;
        }
        let is_classes = model.target().is_classes();
        let reported = |loss: f64| match loss {
            _ if loss < ROUNDING * curve[0] => 0.0,
            _ if is_classes => loss,
            _ => (loss.sqrt() * self.unit).min(f64::MAX),
        };
        let leaves = |alpha: f64| {
            1 + path.steps.iter().filter(|step| step.0 > alpha).map(|step| step.2).sum::<usize>()
        };
        let mut points: Vec<_> = self
            .alphas
            .iter()
            .zip(curve)
            .map(|(&alpha, &loss)| CurvePoint::new(leaves(alpha), reported(loss)))
            .collect();
        let (loss, baseline_loss, size) = (points[chosen].loss, points[0].loss, points[chosen].leaves);
        points.retain(|point| point.leaves != size || point.loss == loss);
        points.dedup_by_key(|point| point.leaves);

        let errors = is_classes.then(|| self.curve(model.shrinkage(), Loss::Errors));
        let strongest = path.steps.last().map_or(0.0, |step| step.0);
        let mut tuning = Tuning::new(validation, loss, baseline_loss);
        tuning.alpha = price(self.alphas[chosen].min(strongest)).clamp(0.0, f64::MAX);
        tuning.accuracy = errors.as_ref().map(|errors| 1.0 - errors[chosen]);
        tuning.baseline_accuracy = errors.map(|errors| 1.0 - errors[0]);
        tuning.weighted = self.validated_trees[0].has_weights || !model.target().class_weights.is_empty();
        tuning.curve = points;
        let model = model.pruned(|tree| path.at(tree, self.alphas[chosen]));
        let importances = self.importances(&model, chosen);
        model.with_tuning(Some(tuning)).with_importances(&importances)
    }

    /// Each feature's share of the loss that the splits of a size save on validation rows.
    fn importances(&self, model: &Model, size: usize) -> Vec<f64> {
        let mut savings: HashMap<&str, f64> = HashMap::new();
        for (validated, entries) in self.validated_trees.iter().zip(&self.entries) {
            let (features, mut own) =
                (validated.model.features(), vec![0.0; validated.model.features().len()]);
            validated.savings([model.shrinkage()], Loss::Squared, self.unit, |id, [saving]| {
                let split =
                    validated.model.tree().nodes()[id].split.iter().filter(|_| entries[id] as usize <= size);
                split.for_each(|split| own[split.feature] += saving);
            });
            features
                .iter()
                .zip(own)
                .for_each(|(feature, own)| *savings.entry(&feature.name).or_default() += own);
        }
        let saved = model
            .features()
            .iter()
            .map(|feature| savings.get(feature.name.as_str()).map_or(0.0, |own| own.max(0.0)));
        shares(saved.collect())
    }
}

/// Prunes at the α that does best in some validated trees.
pub(crate) fn pruned_by_validation(
    model: Model,
    pruning: Pruning,
    validated_trees: &[ValidatedTree],
    validation: Validation,
) -> Model {
    let unit = model.tree().unit();
    let strengths = |model: &Model| {
        let scale = (model.tree().unit() / unit).powi(2);
        path_of(model, pruning).strengths.into_iter().map(|strength| strength * scale).collect()
    };
    let (sizing, path) = (Sizing::new(validated_trees, unit, strengths, None), path_of(&model, pruning));
    let curve = sizing.curve(model.shrinkage(), Loss::Squared);
    sizing.apply(
        model,
        (&path, |alpha| alpha * unit * unit),
        (&curve, Sizing::about_as_good(&curve)),
        validation,
    )
}

/// The first position of the least loss.
fn lowest(curve: &[f64]) -> usize {
    (0..curve.len()).min_by(|&a, &b| curve[a].total_cmp(&curve[b])).unwrap_or(0)
}

fn add<const N: usize>(sums: &mut [f64; N], amounts: [f64; N]) {
    sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
}
