//! The errors of numeric predictions.

use serde::Serialize;

use super::baseline::{Shortfall, is_lower};

/// How far a regression model's predictions are from the truth.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RegressionScores {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// That of always predicting the mean of the training rows.
    pub baseline_rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// That of always predicting the mean of the training rows.
    pub baseline_mae: f64,
    /// The share of the target's variance that the model explains; `None` if the target is constant.
    pub r2: Option<f64>,
}

/// Running sums, in a unit near the target's own size so that squares neither overflow nor vanish.
pub(super) struct Residuals {
    unit: f64,
    /// What the baseline predicts.
    constant: f64,

    weight: f64,
    /// The model's errors, and the baseline's.
    squared: [f64; 2],
    absolute: [f64; 2],
    mean: f64,
    /// The targets' weighted sum of squares about `mean`, by Welford's method.
    spread: f64,
}

impl Residuals {
    pub(super) fn new(unit: f64, constant: f64) -> Self {
        Self { unit, constant, weight: 0.0, squared: [0.0; 2], absolute: [0.0; 2], mean: 0.0, spread: 0.0 }
    }

    pub(super) fn add(&mut self, prediction: f64, target: f64, weight: f64) {
        let target = target / self.unit;
        self.weight += weight;
        for (which, prediction) in [prediction, self.constant].into_iter().enumerate() {
            let error = target - prediction / self.unit;
            self.squared[which] += weight * error * error;
            self.absolute[which] += weight * error.abs();
        }
        let step = target - self.mean;
        self.mean += step * (weight / self.weight);
        self.spread += weight * step * (target - self.mean);
    }

    /// The scores, and how they fall short of a constant's if they do.
    pub(super) fn scores(&self) -> (RegressionScores, Option<Shortfall>) {
        let [rmse, baseline_rmse] = self.squared.map(|sum| (sum / self.weight).sqrt() * self.unit);
        let [mae, baseline_mae] = self.absolute.map(|sum| sum / self.weight * self.unit);
        let r2 = (self.spread > 0.0).then(|| 1.0 - self.squared[0] / self.spread);
        let shortfall = Shortfall::Errors { has_lower_mae: is_lower(mae, baseline_mae) };
        (
            RegressionScores { rmse, baseline_rmse, mae, baseline_mae, r2 },
            (!is_lower(rmse, baseline_rmse)).then_some(shortfall),
        )
    }
}
