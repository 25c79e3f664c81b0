//! Choosing rows by their place in the table, so that neither threads nor layout can change the choice.

use std::ops::Range;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};

/// A random number that depends only on a seed and a position, by SplitMix64.
pub fn draw(seed: u64, position: u64) -> u64 {
    let mix = |seed: u64, position: u64| {
        let mut bits = seed.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    };
    mix(mix(seed, 0), position)
}

/// Some of a table's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pick {
    /// Those whose random draw falls in a range.
    Drawn {
        /// The seed of the draws.
        seed: u64,
        /// The range. Draws are spread evenly over every `u64`.
        draws: Range<u64>,
    },
    /// Those at these positions, which ascend.
    Listed(Vec<u64>),
}

impl Pick {
    /// Which of `rows` rows are picked, when `first_row` others come before them.
    pub fn among(&self, first_row: u64, rows: usize) -> BooleanBuffer {
        match self {
            Self::Drawn { seed, draws } => {
                let width = draws.end.saturating_sub(draws.start);
                let is_drawn = |row| draw(*seed, first_row + row as u64).wrapping_sub(draws.start) < width;
                BooleanBuffer::collect_bool(rows, is_drawn)
            }
            Self::Listed(positions) => {
                let mut picked = BooleanBufferBuilder::new(rows);
                picked.append_n(rows, false);
                let later = &positions[positions.partition_point(|&position| position < first_row)..];
                let offsets = later.iter().map(|position| position - first_row);
                offsets
                    .take_while(|&row| row < rows as u64)
                    .for_each(|row| picked.set_bit(row as usize, true));
                picked.finish()
            }
        }
    }
}
