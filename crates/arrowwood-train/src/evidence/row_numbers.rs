//! Finds the columns that number the rows. In a sorted table such a column seems to predict, though it means
//! nothing for new rows.
//!
//! One pass finds each column's range. If that is about as long as the table, a second looks for a repeat with a
//! bitmap.

use arrowwood_io::Need;
use arrowwood_table::{Block, Column, Kind, Progress};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Extent, Merge, Shard, Task, TrainingSet};
use crate::error::Error;

/// Repeats are sought among this many of the lowest numbers, which bounds the memory at any size of table.
const WINDOW: u64 = 1 << 22;
/// Most columns are ruled out within one block of this many rows.
const BLOCK_ROWS: usize = 16 * 1024;

/// Whether each feature is over 255 whole numbers, all different, that fill half their range.
pub(super) fn find(table: &TrainingSet, progress: &Progress) -> Result<Vec<bool>, Error> {
    let mut is_row_number = vec![false; table.features().len()];
    if !table.features().iter().any(has_many_numbers) {
        return Ok(is_row_number);
    }
    let window = |span: Span| {
        // Fewer places than rows would mean a repeat, and twice as many a gap.
        let places = span.extent.high - span.extent.low + 1.0;
        let is_dense = (table.len() as f64..=2.0 * table.len() as f64).contains(&places);
        (is_dense && !span.is_ruled_out).then_some((span.extent.low, (places as u64).min(WINDOW)))
    };
    let windows: Vec<_> = table.ask(&Spans, progress)?.into_iter().map(window).collect();
    if windows.iter().any(Option::is_some) {
        let marks = table.ask(&Repeats(windows), progress)?;
        for (is_row_number, marks) in is_row_number.iter_mut().zip(marks) {
            *is_row_number = !marks.seen.is_empty() && !marks.has_repeat;
        }
    }
    Ok(is_row_number)
}

fn has_many_numbers(column: &Column) -> bool {
    column.kind() == Kind::Ordered && column.bins().is_some() && column.data_type().is_numeric()
}

fn numbers(column: &Column) -> impl Iterator<Item = Vec<f64>> {
    Block::cut(std::slice::from_ref(column), BLOCK_ROWS).into_iter().map(|block| block.slices[0].numbers())
}

/// Asks for the span of each feature that has many numbers.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spans;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Span {
    extent: Extent,
    /// Whether a value is missing or has a fraction.
    is_ruled_out: bool,
}

impl Merge for Span {
    fn merge(&mut self, other: Self) {
        self.extent.merge(other.extent);
        self.is_ruled_out |= other.is_ruled_out;
    }
}

impl Task for Spans {
    const NAME: &'static str = "spans";

    type Answer = Vec<Span>;

    fn run(&self, shard: Shard) -> Result<Vec<Span>, Error> {
        let features = &shard.columns().features;
        let need =
            |feature: usize| if has_many_numbers(&features[feature]) { Need::Values } else { Need::Nothing };
        shard.fold(need, |part, spans: &mut Vec<Span>| {
            spans.resize(features.len(), Span::default());
            let columns =
                part.data.features.par_iter().zip(spans).filter(|(column, _)| has_many_numbers(column));
            columns.for_each(|(column, span)| {
                for values in numbers(column) {
                    span.is_ruled_out |= !values.iter().all(|&value| value as i64 as f64 == value);
                    if span.is_ruled_out {
                        break;
                    }
                    span.extent.merge(Extent::of(&values));
                }
            });
            Ok(())
        })
    }
}

/// Asks whether a number repeats within a window of some features: its lowest number, and its length.
#[derive(Serialize, Deserialize)]
pub(crate) struct Repeats(Vec<Option<(f64, u64)>>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Marks {
    /// A bit for each number in the window.
    seen: Vec<u64>,
    has_repeat: bool,
}

impl Marks {
    fn mark(&mut self, word: usize, bits: u64) {
        self.has_repeat |= self.seen[word] & bits != 0;
        self.seen[word] |= bits;
    }
}

impl Merge for Marks {
    fn merge(&mut self, other: Self) {
        self.has_repeat |= other.has_repeat;
        self.seen.resize(self.seen.len().max(other.seen.len()), 0);
        other.seen.into_iter().enumerate().for_each(|(word, bits)| self.mark(word, bits));
    }
}

impl Task for Repeats {
    const NAME: &'static str = "repeats";

    type Answer = Vec<Marks>;

    fn run(&self, shard: Shard) -> Result<Vec<Marks>, Error> {
        let need = |feature: usize| if self.0[feature].is_some() { Need::Values } else { Need::Nothing };
        shard.fold(need, |part, marks: &mut Vec<Marks>| {
            marks.resize(self.0.len(), Marks::default());
            for ((column, window), marks) in part.data.features.iter().zip(&self.0).zip(marks) {
                let Some((low, length)) = *window else { continue };
                marks.seen.resize(length.div_ceil(64) as usize, 0);
                let offsets = numbers(column).flatten().map(|value| (value - low) as u64);
                offsets
                    .filter(|&at| at < length)
                    .for_each(|at| marks.mark((at / 64) as usize, 1 << (at % 64)));
            }
            Ok(())
        })
    }
}
