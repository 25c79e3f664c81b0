//! A source's rows in waves: those of each part in turn, filtered, and with their derived columns.

use std::iter::Peekable;
use std::sync::Arc;
use std::vec;

use arrow::array::BooleanArray;
use arrow::compute::FilterBuilder;
use arrow::datatypes::FieldRef;
use arrowwood_table::{Block, Error, Piece, Progress};
use hashbrown::HashMap;
use rayon::iter::Either;
use rayon::prelude::*;

use super::fragment::{Part, PartWaves};
use super::{Bound, Source};
use crate::decode::budget::Budget;
use crate::decode::{Selected, Waves};
use crate::filter::logic;

/// A file costs about as much memory as this many rows, however few it has.
const LEAST_PART_ROWS: u64 = 256;

pub(super) struct Rows<'a> {
    parts: Peekable<vec::IntoIter<Part>>,
    /// A part that is too large for one wave, and is being read.
    current: Option<PartWaves>,
    /// The columns to decode: those asked for, and those that conditions test.
    stored: Vec<Selected>,
    recipe: Option<Recipe>,
    block_rows: usize,
    budget: Budget,
    next_row: u64,
    progress: &'a Progress,
}

/// How to get from a block of the stored columns to one of those asked for. Its positions are in such a block.
struct Recipe {
    file: String,
    filters: Vec<Bound>,
    outputs: Vec<Output>,
}

enum Output {
    Stored(usize),
    Converted(usize, FieldRef),
    Derived(Bound),
}

impl Source {
    pub(super) fn into_rows<'a>(
        mut self,
        columns: &[Selected],
        block_rows: usize,
        progress: &'a Progress,
    ) -> Result<Rows<'a>, Error> {
        progress.begin(super::PHASE, self.most_rows().unwrap_or(0));
        let (mut stored, mut recipe) = (columns.to_vec(), None);
        if !self.is_stored(columns) {
            stored.retain(|column| self.derivation(column.position).is_none());
            let mut slots: HashMap<_, _> =
                stored.iter().enumerate().map(|(slot, column)| (column.position, slot)).collect();
            let mut next_stored = 0..;
            let mut rebind = |bound: &Bound| {
                let mut slot = |&position: &usize| match slots.get(&position) {
                    Some(&slot) => Ok(slot),
                    None => {
                        stored.push(self.select_at(position)?);
                        Ok(*slots.entry(position).or_insert(stored.len() - 1))
                    }
                };
                let positions = bound.positions.iter().map(&mut slot).collect::<Result<_, Error>>()?;
                Ok::<_, Error>(Bound { condition: bound.condition.clone(), positions })
            };
            let filters = self.filters.iter().map(&mut rebind).collect::<Result<_, _>>()?;
            let output = |column: &Selected| match self.derivation(column.position) {
                Some(bound) => rebind(bound).map(Output::Derived),
                None => {
                    let slot = next_stored.next().expect("an endless range");
                    Ok(match self.converted.contains_key(&column.position) {
                        true => Output::Converted(slot, column.field.clone()),
                        false => Output::Stored(slot),
                    })
                }
            };
            let outputs = columns.iter().map(output).collect::<Result<_, _>>()?;
            recipe = Some(Recipe { file: self.name.clone(), filters, outputs });
            stored = stored.into_iter().map(|column| self.as_stored(column)).collect();
        }
        self.parts.retain(|part| !part.is_skipped);
        let parts = self.parts.into_iter().peekable();
        Ok(Rows {
            parts,
            current: None,
            stored,
            recipe,
            block_rows,
            budget: self.budget,
            next_row: 0,
            progress,
        })
    }
}

impl Rows<'_> {
    /// The next blocks of the stored columns. Small parts are read whole, side by side.
    fn next_stored(&mut self) -> Result<Option<Vec<Block>>, Error> {
        loop {
            if let Some(wave) = self.current.as_mut().map(Waves::next_wave).transpose()?.flatten() {
                return Ok(Some(wave));
            }
            self.current = None;
            let (stored, block_rows, budget) = (&self.stored, self.block_rows, self.budget);
            let rows = budget.wave_rows(stored.len(), size_of::<u32>() * stored.len(), block_rows);
            let mut room = (rows as u64, budget.wave() as u64);
            let mut fits = |part: &Part| {
                let rows = part.rows().and_then(|rows| room.0.checked_sub(rows.max(LEAST_PART_ROWS)));
                rows.zip(room.1.checked_sub(part.bytes())).map(|left| room = left).is_some()
            };
            let small: Vec<_> = std::iter::from_fn(|| self.parts.next_if(&mut fits)).collect();

            if small.is_empty() {
                let Some(part) = self.parts.next() else { return Ok(None) };
                self.current = Some(part.into_waves(stored, block_rows, budget)?);
                continue;
            }
            let per_lane = budget.tasks_per_lane(small.len());
            // Remote parts are all started first, so that their waits overlap.
            let start = |part: Part| part.into_waves(stored, block_rows, budget);
            let small: Vec<_> = small
                .into_iter()
                .map(|part| if part.is_remote() { Either::Right(start(part)) } else { Either::Left(part) })
                .collect();
            let read = |part: Either<Part, Result<PartWaves, Error>>| {
                let mut waves = part.right_or_else(start)?;
                std::iter::from_fn(|| waves.next_wave().transpose()).collect::<Result<Vec<_>, _>>()
            };
            let parts: Vec<_> = small.into_par_iter().with_min_len(per_lane).map(read).collect();
            let parts = parts.into_iter().collect::<Result<Vec<_>, _>>()?;
            return Ok(Some(parts.into_iter().flatten().flatten().collect()));
        }
    }
}

impl Waves for Rows<'_> {
    fn next_wave(&mut self) -> Result<Option<Vec<Block>>, Error> {
        self.progress.check()?;
        let Some(mut wave) = self.next_stored()? else { return Ok(None) };
        self.progress.advance(wave.iter().map(|block| block.rows as u64).sum());
        if let Some(recipe) = &self.recipe {
            let blocks: Vec<_> =
                wave.into_par_iter().map(|block| recipe.convert(recipe.apply(block)?)).collect();
            wave = blocks.into_iter().collect::<Result<_, _>>()?;
            wave.retain(|block| block.rows > 0);
        }
        for block in &mut wave {
            block.first_row = self.next_row;
            self.next_row += block.rows as u64;
        }
        Ok(Some(wave))
    }
}

impl Recipe {
    /// Comes after the filters, since a row that they leave out need not be convertible.
    fn convert(&self, mut block: Block) -> Result<Block, Error> {
        for (output, piece) in self.outputs.iter().zip(&mut block.pieces) {
            if let Output::Converted(_, field) = output {
                let refuse =
                    || Error::Inconvertible { file: self.file.clone(), column: field.name().clone() };
                *piece = piece.convert(field.data_type()).ok_or_else(refuse)?;
            }
        }
        Ok(block)
    }

    fn apply(&self, block: Block) -> Result<Block, Error> {
        let evaluate = |Bound { condition, positions }: &Bound| {
            condition
                .evaluate(&positions.iter().map(|&slot| &block.pieces[slot]).collect::<Vec<_>>(), block.rows)
        };
        let output = |output: &Output| match output {
            Output::Stored(slot) | Output::Converted(slot, _) => Ok(block.pieces[*slot].clone()),
            Output::Derived(bound) => {
                let (codes, values) = Piece::Plain(Arc::new(evaluate(bound)?)).into_coded();
                Ok(Piece::Coded { codes, values })
            }
        };
        let pieces = self.outputs.iter().map(output).collect::<Result<Vec<_>, Error>>()?;
        let verdicts = self.filters.iter().map(evaluate).collect::<Result<Vec<BooleanArray>, _>>()?;
        let kept = verdicts.into_iter().reduce(|a, b| logic::and(&a, &b));
        let Some(kept) = kept.filter(|kept| kept.true_count() < kept.len()) else {
            return Ok(Block { pieces, ..block });
        };
        let kept = FilterBuilder::new(&kept).optimize().build();
        Ok(Block {
            rows: kept.count(),
            pieces: pieces.iter().map(|piece| piece.filter(&kept)).collect(),
            ..block
        })
    }
}
