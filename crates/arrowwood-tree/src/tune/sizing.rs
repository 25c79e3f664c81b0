//! The validation loss along the weakest-link path, and the choice of a place on it.

use rayon::prelude::*;

use super::{Loss, ROUNDING, Trial};
use crate::prune::Path;
use crate::{CurvePoint, Model, Tuning, Validation};

/// Each size tried has about this many times the splits of the one before.
const SIZE_STEP: f64 = 1.15;
/// A loss within this share of the least is about as good.
const ABOUT_AS_GOOD: f64 = 0.002;

/// Some trials, and the values of α at which to try them.
pub(crate) struct Sizing<'a> {
    trials: &'a [Trial],
    /// The unit of a numeric target.
    unit: f64,
    /// Descending, from one that leaves no split to one that leaves them all.
    alphas: Vec<f64>,
    /// For each trial's nodes, the first of the `alphas` at which they are split.
    entries: Vec<Vec<u32>>,
}

impl<'a> Sizing<'a> {
    /// `path` gives a model's strengths in its own tree's unit.
    pub fn new(trials: &'a [Trial], unit: f64, path: impl Fn(&Model) -> Path + Sync) -> Self {
        let in_unit = |trial: &Trial| {
            let scale = (trial.model.tree.unit() / unit).powi(2);
            path(&trial.model).strengths.into_iter().map(|strength| strength * scale).collect()
        };
        let strengths: Vec<Vec<f64>> = trials.par_iter().map(in_unit).collect();
        let mut pooled: Vec<f64> =
            strengths.iter().flatten().copied().filter(|strength| strength.is_finite()).collect();
        pooled.par_sort_unstable_by(|a, b| b.total_cmp(a));

        let mut alphas = vec![f64::INFINITY];
        let mut splits = 1.0_f64;
        while let Some(&[above, below]) =
            pooled.get(splits as usize * trials.len().max(1) - 1..).and_then(<[f64]>::first_chunk)
        {
            alphas.push(if above > 0.0 && below > 0.0 {
                above.sqrt() * below.sqrt()
            } else {
                above.midpoint(below)
            });
            splits = (splits * SIZE_STEP).max(splits + 1.0);
        }
        alphas.push(f64::NEG_INFINITY);
        alphas.dedup();
        let entry = |strength: &f64| alphas.partition_point(|alpha| alpha >= strength) as u32;
        let entries = strengths.iter().map(|strengths| strengths.iter().map(entry).collect()).collect();
        Self { trials, unit, alphas, entries }
    }

    /// The mean loss at each α.
    pub fn curve(&self, shrinkage: f64, loss: Loss) -> Vec<f64> {
        self.curves([shrinkage], loss).into_flattened()
    }

    /// The same under several shrinkages, for one walk of each tree.
    pub fn curves<const N: usize>(&self, shrinkages: [f64; N], loss: Loss) -> Vec<[f64; N]> {
        // How each trial's loss changes from one α to the next, starting from nothing.
        let changes = |(trial, entries): (&Trial, &Vec<u32>)| {
            let mut changes = vec![[0.0; N]; self.alphas.len() + 1];
            let root = trial.savings(shrinkages, loss, self.unit, |id, saving| {
                add(&mut changes[entries[id] as usize], saving.map(|saving| -saving));
            });
            add(&mut changes[0], root);
            changes
        };
        let changes: Vec<_> = self.trials.par_iter().zip(&self.entries).map(changes).collect();
        let weight: f64 = self.trials.iter().map(|trial| trial.reached[0].weight).sum();
        let mut total = [0.0; N];
        let mean_loss = |entry: usize| {
            changes.iter().for_each(|changes| add(&mut total, changes[entry]));
            total.map(|total| (total / weight).max(0.0))
        };
        (0..self.alphas.len()).map(mean_loss).collect()
    }

    /// The smallest size whose loss is about as low as any.
    fn choose(curve: &[f64]) -> usize {
        let least = curve.iter().copied().fold(f64::INFINITY, f64::min);
        curve
            .iter()
            .position(|&loss| loss <= least * (1.0 + ABOUT_AS_GOOD) + ROUNDING * curve[0])
            .unwrap_or(0)
    }

    /// Prunes a model, along its own `path`, to the size that a curve chooses, and records why.
    pub fn apply(&self, model: Model, path: &Path, curve: &[f64], validation: Validation) -> Model {
        if self.trials.is_empty() {
            return model;
        }
        let (chosen, is_classes) = (Self::choose(curve), model.target.is_classes());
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
            .map(|(&alpha, &loss)| CurvePoint { leaves: leaves(alpha), loss: reported(loss) })
            .collect();
        let (loss, baseline_loss, size) = (points[chosen].loss, points[0].loss, points[chosen].leaves);
        points.retain(|point| point.leaves != size || point.loss == loss);
        points.dedup_by_key(|point| point.leaves);

        let errors = is_classes.then(|| self.curve(model.shrinkage, Loss::Errors));
        let strongest = path.steps.last().map_or(0.0, |step| step.0);
        let tuning = Tuning {
            validation,
            alpha: (self.alphas[chosen].min(strongest).max(0.0) * self.unit * self.unit).min(f64::MAX),
            loss,
            baseline_loss,
            accuracy: errors.as_ref().map(|errors| 1.0 - errors[chosen]),
            baseline_accuracy: errors.map(|errors| 1.0 - errors[0]),
            curve: points,
        };
        Model { tuning: Some(tuning), ..model.pruned(|tree| path.at(tree, self.alphas[chosen])) }
    }
}

fn add<const N: usize>(sums: &mut [f64; N], amounts: [f64; N]) {
    sums.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
}
