//! The target over all the rows that count.

use arrowwood_measure::Sample;
use arrowwood_tree::Error::WeightOverflow;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::table::Table;

/// Above this, weights are whole only because a float has no room for a fraction.
const MAX_COPIES: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The target over the rows that have one, and some weight.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Population {
    pub rows: u64,
    pub unlabelled_rows: u64,
    /// A numeric target is a single class.
    pub class_weights: Vec<f64>,
    /// Whether any weight is not a whole number.
    pub has_fractions: bool,
    /// `None` for classes.
    pub spread: Option<Spread>,
}

/// The weighted sums of a numeric target, as offsets from its first value so that few digits cancel.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spread {
    origin: Option<f64>,
    sum: f64,
    /// The largest offset, in units of which no square overflows or vanishes.
    scale: f64,
    squares: f64,
}

impl Population {
    pub fn weight(&self) -> f64 {
        self.class_weights.iter().sum()
    }

    /// Whether each weight is a number of copies of its row, rather than a mark of importance.
    pub fn has_copies(&self) -> bool {
        !self.has_fractions && self.weight() <= MAX_COPIES
    }

    /// The number of rows, with copies.
    pub fn size(&self) -> f64 {
        if self.has_copies() { self.weight() } else { self.rows as f64 }
    }

    /// Requires there to be something to score.
    pub fn check(&self, target: &str) -> Result<(), Error> {
        if self.rows == 0 {
            Err(Error::NoRows { target: target.to_owned() })
        } else if !self.weight().is_finite() {
            Err(WeightOverflow.into())
        } else if self.spread.is_some_and(|spread| !(spread.scale * self.weight()).is_finite()) {
            Err(Error::TargetOverflow { target: target.to_owned() })
        } else {
            Ok(())
        }
    }
}

impl Spread {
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
    pub fn moments(&self, weight: f64) -> (f64, f64) {
        (
            self.origin.unwrap_or(0.0) + self.sum / weight,
            self.scaled_variance(weight) * self.scale * self.scale,
        )
    }

    /// The share of the variance that lies between a table's levels.
    pub fn explained(&self, table: &Table, weight: f64) -> f64 {
        let variance = self.scaled_variance(weight);
        let between = table.levels().map(|(level, own)| {
            own / weight * square((table.sums[level as usize] / own - self.sum / weight) / self.scale)
        });
        if variance > 0.0 && table.cells.len() > 1 { (between.sum::<f64>() / variance).min(1.0) } else { 0.0 }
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

/// A table's levels as samples of the target. Weights that are not copies give Kish's effective size.
pub(crate) fn samples(table: &Table, has_copies: bool) -> Vec<Sample> {
    let sample = |(level, weight): (u32, f64)| {
        let draws = match table.squares.get(level as usize) {
            Some(squares) if !has_copies => square(weight / squares.sqrt()).round(),
            _ => weight.round(),
        };
        Sample { weight, draws: if draws.is_finite() { draws.max(1.0) } else { 1.0 } }
    };
    table.levels().map(sample).collect()
}
