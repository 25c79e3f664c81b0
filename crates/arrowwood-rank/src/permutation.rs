//! What a feature would score if it were shuffled among rows of unequal weight.
//!
//! A shuffle deals each level as many rows as it has, and every row keeps its target and its weight. The
//! effective number of rows alone doesn't fix the mean score: small levels depend on the weights' whole
//! distribution, and so does any level if weights go with the target.
//!
//! With S the weight that a level draws, S·ln S and 1/S are integrals over t of e^(−tS), whose mean is a
//! product over the rows. So each mean here is one integral over the points of a
//! [`WeightSketch`](crate::sketch::WeightSketch).

use std::f64::consts::LOG2_E;
use std::sync::OnceLock;

use libm::{exp, expm1, log, log1p};

use crate::sketch::Point;
use crate::target_stats::square;

/// Means are worked out for sizes of level whose log-odds are this far apart, and interpolated between those.
const SIZE_STEP: f64 = 0.25;
/// The trapezoid rule's step in ln t, at which its error is about 10⁻⁷.
const STEP: f64 = 0.6;
/// Up to this t an integrand is as good as constant, since the weights add up to 1.
const FIRST_T: f64 = 1e-4;
/// Beyond this many times the inverse of a level's mean weight, nothing is left to add.
const LAST_T: f64 = 1e10;
/// Nor is there once the mean of e^(−tS) is this small.
const NEGLIGIBLE: f64 = 1e-13;

/// The mean scores under the null hypothesis, in which a feature is shuffled among one table's rows.
#[derive(Clone, Debug)]
pub(crate) struct PermutationNull {
    rows: f64,
    /// Each class's share of the weight and its points, if the target is classes.
    classes: Option<Vec<(f64, Vec<Point>)>>,
    all: Vec<Point>,
    rates: Vec<OnceLock<f64>>,
}

impl PermutationNull {
    /// The shuffles of at least two rows, given each class's points.
    pub fn new(rows: u64, classes: Vec<Vec<Point>>, is_numeric: bool) -> Self {
        let normalised = |mut points: Vec<Point>| {
            let total: f64 = points.iter().map(|point| point.rows * point.weight).sum();
            points.iter_mut().for_each(|point| point.weight /= total);
            (total, points)
        };
        let (total, all) = normalised(classes.concat());
        let classes = classes.into_iter().map(normalised).map(|(own, points)| (own / total, points));
        let classes = (!is_numeric).then(|| classes.filter(|class| class.0 > 0.0).collect());
        let rows = rows.max(2) as f64;
        let rates = vec![OnceLock::new(); (2.0 * log(rows - 1.0) / SIZE_STEP) as usize + 2];
        Self { rows, classes, all, rates }
    }

    /// A level's mean part in the gain in bits, or in the share of the variance explained. `draw` is the
    /// share of all the weight that one of its effective rows has, which is Σw² / Σw over the total.
    ///
    /// Going by `draw` leaves the mean over shuffles as it is, and keeps the result right for a feature that
    /// goes with the weights, as a survey's strata do.
    pub fn expected(&self, rows: f64, draw: f64) -> f64 {
        let others = self.rows - rows;
        if others < 1.0 {
            return 0.0;
        }
        let place = (log(rows * (self.rows - 1.0) / others) / SIZE_STEP).max(0.0);
        let below = (place as usize).min(self.rates.len() - 2);
        let [low, high] = [below, below + 1].map(|at| *self.rates[at].get_or_init(|| self.rate(at)));
        (low + (high - low) * (place - below as f64)) * draw * others / self.rows
    }

    /// A level's mean score, over its mean `draw` and the share of the rows that it leaves to others.
    fn rate(&self, place: usize) -> f64 {
        let odds = exp(place as f64 * SIZE_STEP) / (self.rows - 1.0);
        let level = Level { share: odds / (1.0 + odds), all_rows: self.rows };
        let [excess, draw, explained] = level.means(&self.all);
        let score = self.classes.as_ref().map_or(explained, |classes| {
            let parts = classes.iter().map(|(share, points)| share * level.means(points)[0]);
            (parts.sum::<f64>() - excess) * LOG2_E
        });
        score / draw * (1.0 + odds)
    }
}

/// A level that draws a share of the rows.
struct Level {
    share: f64,
    all_rows: f64,
}

impl Level {
    /// The means of S·ln(S / mean S), of Σw² / S and of (Σwz)² / S, where z is a standard score. The points'
    /// weights add up to 1, and any other rows weigh nothing.
    fn means(&self, points: &[Point]) -> [f64; 3] {
        let (mut t, mut step, mut means) = (FIRST_T, -STEP / expm1(-STEP), [0.0; 3]);
        while t * self.share < LAST_T
            && let Some([transform, squares, scores]) = self.transforms(points, t)
        {
            let excess = exp(transform) * -expm1(-t * self.share - transform) / t;
            let terms = [excess, exp(transform) * squares * t, exp(transform) * scores * t];
            means.iter_mut().zip(terms).for_each(|(mean, term)| *mean += step * term);
            (t, step) = (t * exp(STEP), STEP);
        }
        means
    }

    /// The logarithm of the mean of e^(−tS), unless that is negligible, and the means of Σw² and of (Σwz)² over
    /// shuffles that are weighted by it.
    ///
    /// Each row is first taken to be drawn independently. A factor then holds the number of rows fixed, which
    /// is exact for a small level, for equal weights and for a few huge ones, and gives any level the right
    /// variance.
    fn transforms(&self, points: &[Point], t: f64) -> Option<[f64; 3]> {
        let Self { share, all_rows } = *self;
        let (mut transform, mut lost) = (0.0, 0.0);
        // Σw², Σwz and Σw²z², with rows counted by their chance of being drawn and by e^(−tw).
        let (mut drawn, mut damped) = ([0.0; 3], [0.0; 3]);
        for &Point { weight, rows, sum, squares } in points {
            let loss = -expm1(-t * weight);
            transform += rows * log1p(-share * loss);
            lost += rows * loss / all_rows;
            let chance = share * (1.0 - loss) / (1.0 - share * loss);
            let terms = [rows * weight * weight, sum * weight, squares * weight * weight];
            for (at, odds) in [chance, chance, chance * (1.0 - chance)].into_iter().enumerate() {
                drawn[at] += odds * terms[at];
                damped[at] += (1.0 - loss) * terms[at];
            }
        }
        transform += all_rows * (share * log1p(-lost) - log1p(-share * lost));
        let (fixed, free) = (1.0 / (1.0 - lost), 1.0 / (1.0 - share * lost));
        let [squares, sum, variance] = [0, 1, 2].map(|at| drawn[at] + share * (fixed - free) * damped[at]);
        let bend = share * (share * square(free) - square(fixed)) * square(damped[1]) / all_rows;
        (transform > log(NEGLIGIBLE)).then_some([transform, squares, square(sum) + variance + bend])
    }
}
