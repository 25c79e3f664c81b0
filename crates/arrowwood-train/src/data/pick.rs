//! Choosing rows by their place in the table, so that neither threads nor layout can change the choice.

use std::ops::Range;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};

use crate::random::{binomial, draw};

/// Some of a table's rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pick {
    seed: u64,
    /// A row is picked if its random draw, which is spread evenly over every `u64`, falls in this range ...
    draws: Range<u64>,
    /// ... and the other way round if it is at one of these positions, which ascend.
    exceptions: Vec<u64>,
    /// Where weights are frequencies, the above decides only each row's first copy. Each of the others is
    /// picked by this seed and chance.
    other_copies: Option<(u64, f64)>,
}

impl Pick {
    /// The rows whose random draw falls in a range.
    pub(crate) fn drawn(seed: u64, draws: Range<u64>) -> Self {
        Self { seed, draws, ..Self::default() }
    }

    /// The rows at these positions.
    pub(crate) fn listed(rows: impl Iterator<Item = u64>) -> Self {
        Self::default().overruled(rows.map(|row| (row, true)))
    }

    /// The same draw, but with a decision made for each of some rows.
    pub(crate) fn overruled(self, rows: impl Iterator<Item = (u64, bool)>) -> Self {
        let differing = rows.filter(|&(row, is_picked)| self.is_drawn(row) != is_picked);
        let mut exceptions: Vec<_> = differing.map(|(row, _)| row).collect();
        exceptions.sort_unstable();
        Self { exceptions, ..self }
    }

    /// The same, for rows whose copies are picked one by one.
    pub(crate) fn of_copies(self, seed: u64, share: f64) -> Self {
        Self { other_copies: Some((seed, share)), ..self }
    }

    /// Whether a row can be picked in part.
    pub(crate) fn divides_rows(&self) -> bool {
        self.other_copies.is_some()
    }

    /// Whether a row's own draw picks it.
    #[inline]
    pub(crate) fn is_drawn(&self, row: u64) -> bool {
        self.draws.contains(&draw(self.seed, row))
    }

    /// Which of `rows` rows are picked, when `first_row` others come before them.
    pub(crate) fn among(&self, first_row: u64, rows: usize) -> BooleanBuffer {
        let mut exceptions = BooleanBufferBuilder::new(rows);
        exceptions.append_n(rows, false);
        let later = &self.exceptions[self.exceptions.partition_point(|&position| position < first_row)..];
        let offsets = later.iter().map(|position| position - first_row).take_while(|&row| row < rows as u64);
        offsets.for_each(|row| exceptions.set_bit(row as usize, true));
        match self.draws.is_empty() {
            true => exceptions.finish(),
            false => {
                &exceptions.finish()
                    ^ &BooleanBuffer::collect_bool(rows, |row| self.is_drawn(first_row + row as u64))
            }
        }
    }

    /// How much is picked of the weight of each of the same rows, which is 1 if none are given.
    pub fn weights(&self, first_row: u64, rows: usize, weights: Option<&[f64]>) -> Vec<f64> {
        let picked = |(row, is_picked): (usize, bool)| {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            match self.other_copies {
                Some((seed, share)) if weight > 1.0 => {
                    f64::from(is_picked) + binomial(draw(seed, first_row + row as u64), weight - 1.0, share)
                }
                _ if is_picked => weight,
                _ => 0.0,
            }
        };
        self.among(first_row, rows).iter().enumerate().map(picked).collect()
    }
}
