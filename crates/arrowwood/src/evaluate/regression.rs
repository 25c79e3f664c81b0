//! The errors of numeric predictions.

use serde::Serialize;

/// How far a regression model's predictions are from the truth.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RegressionScores {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The share of the target's variance that the model explains; `None` if the target is constant.
    pub r2: Option<f64>,
}

/// Running sums, in a unit near the target's own size so that squares neither overflow nor vanish.
pub(super) struct Residuals {
    unit: f64,

    weight: f64,
    squared: f64,
    absolute: f64,
    mean: f64,
    /// The targets' weighted sum of squares about `mean`, by Welford's method.
    spread: f64,
}

impl Residuals {
    pub(super) fn new(unit: f64) -> Self {
        Self { unit, weight: 0.0, squared: 0.0, absolute: 0.0, mean: 0.0, spread: 0.0 }
    }

    pub(super) fn add(&mut self, prediction: f64, target: f64, weight: f64) {
        let target = target / self.unit;
        let error = target - prediction / self.unit;
        self.weight += weight;
        self.squared += weight * error * error;
        self.absolute += weight * error.abs();
        let step = target - self.mean;
        self.mean += step * (weight / self.weight);
        self.spread += weight * step * (target - self.mean);
    }

    pub(super) fn scores(&self) -> RegressionScores {
        RegressionScores {
            rmse: (self.squared / self.weight).sqrt() * self.unit,
            mae: self.absolute / self.weight * self.unit,
            r2: (self.spread > 0.0).then(|| 1.0 - self.squared / self.spread),
        }
    }
}
