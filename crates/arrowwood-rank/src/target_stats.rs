//! The target's statistics over all the rows that count, which every feature's score is measured against.
//!
//! They are gathered in the pass that counts the features, and merge across shares of a table. Weights are
//! kept in a power-of-two unit, and numeric targets as scaled offsets, so that no sum of squares overflows or
//! cancels.

use std::sync::OnceLock;

use arrowwood_train::Error::WeightOverflow;
use arrowwood_train::{Outliers, Tails};
use serde::{Deserialize, Serialize};

use crate::permutation::PermutationNull;
use crate::sketch::WeightSketch;
use crate::table::Table;
use crate::{Binning, Error};

/// The unit of weight has a multiple of this as its exponent, so it is 1 for all but extreme weights.
const UNIT_STEP: i32 = 128;
/// No unit's exponent is further from 0 than this.
pub(crate) const MAX_EXPONENT: i32 = 7 * UNIT_STEP;
/// A share numbers its rows from its own number, shifted by this many bits.
pub(crate) const SHARE_BITS: u32 = 40;

/// The target's statistics, over the rows that have a target and some weight.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TargetStats {
    /// Whether any weights are numbers of copies, rather than measures of influence.
    pub is_frequency: bool,
    /// The rows that are scored, with the copies that any frequencies stand for.
    pub rows: u64,
    /// The rows that have no target, with their copies.
    pub unlabelled_rows: u64,
    /// Weights are counted in units of 2 to this power, in which their squares neither overflow nor vanish.
    pub exponent: Option<i32>,
    /// Each class's weight, in units. A numeric target is a single class.
    pub class_weights: Vec<f64>,
    /// For weights that are not frequencies, the sum of their squares and their distribution.
    pub squares: f64,
    pub sketch: WeightSketch,
    /// A numeric target's moments, with any outliers capped; `None` for classes.
    pub moments: Option<Moments>,
    /// The moments with outliers as they are, if they were capped.
    pub uncapped: Option<Moments>,
    pub tails: Tails,
    /// The number and the length of each share of the table that was counted.
    pub shares: Vec<(u64, u64)>,
    /// Made when the first table is scored, by when every row has been added.
    #[serde(skip)]
    pub permutation_null: OnceLock<PermutationNull>,
}

/// The weighted sums of a numeric target, as offsets from its first value so that few digits cancel.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Moments {
    origin: Option<f64>,
    sum: f64,
    /// The largest offset, in units of which no square overflows or vanishes.
    scale: f64,
    squares: f64,
}

/// The exponent of the unit that suits some weights, unless they are all 0.
pub(crate) fn unit_exponent(weights: &[f64]) -> Option<i32> {
    let greatest =
        weights.iter().fold(0.0, |greatest, &weight| if weight > greatest { weight } else { greatest });
    let steps = || (libm::ilogb(greatest) + UNIT_STEP / 2 - 1).div_euclid(UNIT_STEP);
    (greatest > 0.0).then(|| (steps() * UNIT_STEP).clamp(-MAX_EXPONENT, MAX_EXPONENT))
}

impl TargetStats {
    /// No rows yet, whose unit will suit these weights.
    pub fn new(weights: Option<&[f64]>, is_frequency: bool) -> Self {
        let exponent = weights.filter(|_| !is_frequency).and_then(unit_exponent);
        Self { is_frequency, exponent, ..Self::default() }
    }

    /// The total weight, in [units](Self::unit).
    pub fn weight(&self) -> f64 {
        self.class_weights.iter().sum()
    }

    /// The weight that a unit stands for.
    pub fn unit(&self) -> f64 {
        libm::scalbn(1.0, self.exponent.unwrap_or(0))
    }

    /// Moves to another unit if it is larger, and returns what weights must then be multiplied by.
    pub fn raise_unit(&mut self, exponent: Option<i32>) -> Option<f64> {
        let new = exponent.filter(|_| exponent > self.exponent)?;
        let factor = libm::scalbn(1.0, self.exponent.replace(new)? - new);
        self.class_weights.iter_mut().for_each(|weight| *weight *= factor);
        self.squares *= factor * factor;
        for moments in self.moments.iter_mut().chain(&mut self.uncapped) {
            (moments.sum, moments.squares) = (moments.sum * factor, moments.squares * factor);
        }
        Some(factor)
    }

    /// The effective number of rows, which for weights is Kish's (Σw)² / Σw².
    pub fn size(&self) -> f64 {
        if self.sketch.is_uneven() { square(self.weight()) / self.squares } else { self.rows as f64 }
    }

    /// What chance gives, if the weights differ. Otherwise it is as for unweighted rows.
    pub fn permutation_null(&self) -> Option<&PermutationNull> {
        let make = || {
            let (mean, deviation) = self.moments.map_or((0.0, 1.0), |moments| {
                (moments.sum / self.weight(), moments.scaled_variance(self.weight()).sqrt() * moments.scale)
            });
            PermutationNull::new(self.rows, self.sketch.points(mean, deviation), self.moments.is_some())
        };
        self.sketch.is_uneven().then(|| self.permutation_null.get_or_init(make))
    }

    /// The least and the greatest of a numeric target's usual values, if it has outliers that are to be capped.
    pub fn caps(&self, binning: Binning) -> Option<[f64; 2]> {
        // That cut is the one that a tree would make, outliers and all.
        self.tails.outliers().filter(|_| binning != Binning::Threshold).map(|outliers| outliers.usual)
    }

    /// The outliers that were capped, with rows numbered through the whole table.
    pub fn outliers(&self) -> Option<Outliers> {
        let mut outliers = self.uncapped.and(self.tails.outliers())?;
        for outlier in &mut outliers.rows {
            let earlier = self.shares.iter().filter(|share| share.0 < outlier.row >> SHARE_BITS);
            outlier.row = earlier.map(|share| share.1).sum::<u64>() + outlier.row % (1 << SHARE_BITS);
        }
        outliers.rows.dedup();
        Some(outliers)
    }

    /// The share of a numeric target's variance that lies between a table's levels, with any outliers capped
    /// or not.
    pub fn explained(&self, table: &Table, is_capped: bool) -> f64 {
        let Some(capped) = self.moments else { return 0.0 };
        let (moments, excess) = match self.uncapped.filter(|_| !is_capped) {
            Some(uncapped) => (uncapped, &table.totals.excess[..]),
            None => (capped, &[][..]),
        };
        let weight = self.weight();
        let (mean, variance) =
            ((capped.sum + excess.iter().sum::<f64>()) / weight, moments.scaled_variance(weight));
        let between = table.levels().map(|(level, own)| {
            let sum = table.totals.sums[level as usize] + excess.get(level as usize).unwrap_or(&0.0);
            own / weight * square((sum / own - mean) / moments.scale)
        });
        if variance > 0.0 && table.cells.len() > 1 { (between.sum::<f64>() / variance).min(1.0) } else { 0.0 }
    }

    /// Requires there to be something to score.
    pub fn check(&self, target: &str) -> Result<(), Error> {
        if self.rows == 0 {
            Err(Error::NoRows { target: target.to_owned() })
        } else if !(self.weight() * self.unit()).is_finite() {
            Err(WeightOverflow.into())
        } else if self
            .uncapped
            .or(self.moments)
            .is_some_and(|moments| !(moments.scale * self.weight()).is_finite())
        {
            Err(Error::TargetOverflow { target: target.to_owned() })
        } else {
            Ok(())
        }
    }
}

impl Moments {
    /// No values yet, which will be offsets from this one.
    pub fn about(origin: f64) -> Self {
        Self { origin: Some(origin), ..Self::default() }
    }

    /// Adds a value, and returns its weighted offset.
    #[inline]
    pub fn add(&mut self, value: f64, weight: f64) -> f64 {
        let offset = value - *self.origin.get_or_insert(value);
        if offset.abs() > self.scale {
            self.squares *= square(self.scale / offset);
            self.scale = offset.abs();
        }
        if offset != 0.0 {
            self.squares += weight * square(offset / self.scale);
        }
        self.sum += weight * offset;
        weight * offset
    }

    /// Takes in other values, of this total weight, and returns what to add to each of their offsets.
    pub fn merge(&mut self, other: Self, weight: f64) -> f64 {
        let Some(origin) = other.origin else { return 0.0 };
        let shift = origin - *self.origin.get_or_insert(origin);
        let scale = self.scale.max(other.scale + shift.abs());
        if scale > 0.0 {
            let moved = (2.0 * other.sum / scale + weight * (shift / scale)) * (shift / scale);
            self.squares = self.squares * square(self.scale / scale)
                + other.squares * square(other.scale / scale)
                + moved;
        }
        (self.scale, self.sum) = (scale, self.sum + other.sum + weight * shift);
        shift
    }

    pub fn offset(&self, value: f64) -> f64 {
        value - self.origin.unwrap_or(value)
    }

    /// The mean and the variance of values of this total weight.
    pub fn mean_and_variance(&self, weight: f64) -> (f64, f64) {
        (
            self.origin.unwrap_or(0.0) + self.sum / weight,
            self.scaled_variance(weight) * self.scale * self.scale,
        )
    }

    pub fn is_constant(&self) -> bool {
        self.scale == 0.0
    }

    fn scaled_variance(&self, weight: f64) -> f64 {
        if self.is_constant() {
            return 0.0;
        }
        (self.squares / weight - square(self.sum / weight / self.scale)).max(0.0)
    }
}

pub(crate) fn square(number: f64) -> f64 {
    number * number
}
