//! How large a rule's segment is, and how it differs from the whole table.

use arrowwood_model::Number;
use serde::Serialize;

use crate::sample::Sample;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;
/// Student's quantile for 1 to 4 degrees of freedom, where the series in [`student`] is poor.
const FEW_DEGREES: [f64; 4] = [12.706_205, 4.302_653, 3.182_446, 2.776_445];

/// A rule's figures on one table. Row weights count, but class weights don't.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// The rows that fit the rule, or their weight if they are `weighted`.
    pub rows: Number,
    /// Whether the rows have weights, by which all the figures then go. Frequencies are no weights.
    pub weighted: bool,
    /// If they have, the number of unweighted rows that would be as much evidence, (Σw)² / Σw². For training rows
    /// it is estimated, by taking the weights to vary in each rule as they do in the whole table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effective_rows: Option<Number>,
    /// Their share of all rows.
    pub coverage: f64,
    /// The share of them that are of the rule's class; `None` if there are none, or for regression.
    pub rate: Option<f64>,
    /// Their mean target, for regression.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    /// The rate or mean, divided by that of all rows if that is positive.
    pub lift: Option<f64>,
    /// A 95% interval for the rate (Wilson's) or the mean (Student's). Training rows have none, because
    /// they chose the rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
}

impl Figures {
    pub(super) fn new(sample: &Sample, all: &Sample, class: Option<u32>) -> Self {
        let rate = class.and_then(|class| sample.rate(class));
        let mean = (class.is_none() && sample.weight > 0.0).then_some(sample.mean);
        let base = class.map_or(Some(all.mean), |class| all.rate(class)).filter(|&base| base > 0.0);
        let lift = rate.or(mean).zip(base).map(|(own, base)| own / base);
        let weighted = all.row_weight.is_some();
        Self {
            rows: Number(sample.weight),
            weighted,
            effective_rows: weighted.then(|| Number(sample.effective_rows())),
            coverage: sample.weight / all.weight,
            rate,
            mean,
            lift,
            interval: None,
        }
    }

    pub(super) fn held_out(sample: &Sample, all: &Sample, class: Option<u32>) -> Self {
        let figures = Self::new(sample, all, class);
        let degrees = sample.effective_rows() - 1.0;
        let around_mean = figures.mean.filter(|_| degrees >= 1.0).map(|mean| {
            let margin = student(degrees) * (sample.variance / degrees).sqrt();
            [mean - margin, mean + margin]
        });
        Self { interval: figures.rate_interval().or(around_mean), ..figures }
    }

    /// Wilson's score interval.
    pub(super) fn rate_interval(&self) -> Option<[f64; 2]> {
        let (rate, rows) = (self.rate?, self.effective_rows.unwrap_or(self.rows).0);
        let centre = rate * rows + Z * Z / 2.0;
        let margin = Z * (rate * (1.0 - rate) * rows + Z * Z / 4.0).sqrt();
        let [low, high] = [centre - margin, centre + margin].map(|end| end / (rows + Z * Z));
        Some([low.min(rate).max(0.0), high.max(rate).min(1.0)])
    }
}

/// Student's counterpart of [`Z`], by the Cornish-Fisher series, for one degree of freedom or more.
fn student(degrees: f64) -> f64 {
    FEW_DEGREES.get(degrees as usize - 1).copied().unwrap_or_else(|| {
        let terms = [
            Z,
            (Z.powi(3) + Z) / 4.0,
            (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0,
            (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0,
            (79.0 * Z.powi(9) + 776.0 * Z.powi(7) + 1482.0 * Z.powi(5) - 1920.0 * Z.powi(3) - 945.0 * Z)
                / 92_160.0,
        ];
        terms.iter().rev().fold(0.0, |sum, term| sum / degrees + term)
    })
}
