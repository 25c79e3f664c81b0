//! A source's rows in block groups: those of each fragment in turn, filtered, and with their derived columns.

use std::iter::Peekable;
use std::sync::Arc;
use std::vec;

use arrow::array::BooleanArray;
use arrow::compute::FilterBuilder;
use arrow::datatypes::FieldRef;
use arrowwood_table::{Block, ColumnSlice, Error, Progress};
use hashbrown::HashMap;
use rayon::iter::Either;
use rayon::prelude::*;

use super::fragment::{Fragment, FragmentReader};
use super::{BoundCondition, Source};
use crate::decode::budget::Budget;
use crate::decode::{BlockReader, Selected};
use crate::filter::logic;

/// A file costs about as much memory as this many rows, however few it has.
const LEAST_FRAGMENT_ROWS: u64 = 256;

pub(super) struct Rows<'a> {
    fragments: Peekable<vec::IntoIter<Fragment>>,
    /// A fragment that is too large for one block group, and is being read.
    current: Option<FragmentReader>,
    /// The columns to decode: those asked for, and those that conditions test.
    stored: Vec<Selected>,
    projection: Option<Projection>,
    block_rows: usize,
    budget: Budget,
    next_row: u64,
    progress: &'a Progress,
}

/// How to get from a block of the stored columns to one of those asked for. Its positions are in such a block.
struct Projection {
    file: String,
    filters: Vec<BoundCondition>,
    outputs: Vec<Output>,
}

enum Output {
    Stored(usize),
    Converted(usize, FieldRef),
    Derived(BoundCondition),
}

impl Source {
    pub(super) fn into_rows<'a>(
        mut self,
        columns: &[Selected],
        block_rows: usize,
        progress: &'a Progress,
    ) -> Result<Rows<'a>, Error> {
        progress.begin(super::PHASE, self.most_rows().unwrap_or(0));
        let (mut stored, mut projection) = (columns.to_vec(), None);
        if !self.is_stored(columns) {
            stored.retain(|column| self.derivation(column.position).is_none());
            let mut slots: HashMap<_, _> =
                stored.iter().enumerate().map(|(slot, column)| (column.position, slot)).collect();
            let mut next_stored = 0..;
            let mut rebind = |bound: &BoundCondition| {
                let mut slot = |&position: &usize| match slots.get(&position) {
                    Some(&slot) => Ok(slot),
                    None => {
                        stored.push(self.select_at(position)?);
                        Ok(*slots.entry(position).or_insert(stored.len() - 1))
                    }
                };
                let positions = bound.positions.iter().map(&mut slot).collect::<Result<_, Error>>()?;
                Ok::<_, Error>(BoundCondition { condition: bound.condition.clone(), positions })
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
            projection = Some(Projection { file: self.name.clone(), filters, outputs });
            stored = stored.into_iter().map(|column| self.as_stored(column)).collect();
        }
        self.fragments.retain(|fragment| !fragment.is_skipped);
        let fragments = self.fragments.into_iter().peekable();
        Ok(Rows {
            fragments,
            current: None,
            stored,
            projection,
            block_rows,
            budget: self.budget,
            next_row: 0,
            progress,
        })
    }
}

impl Rows<'_> {
    /// The next blocks of the stored columns. Small fragments are read whole, side by side.
    fn next_stored(&mut self) -> Result<Option<Vec<Block>>, Error> {
        loop {
            if let Some(block_group) =
                self.current.as_mut().map(BlockReader::next_block_group).transpose()?.flatten()
            {
                return Ok(Some(block_group));
            }
            self.current = None;
            let (stored, block_rows, budget) = (&self.stored, self.block_rows, self.budget);
            let rows = budget.block_group_rows(stored.len(), size_of::<u32>() * stored.len(), block_rows);
            let mut free = (rows as u64, budget.block_group() as u64);
            let mut fits = |fragment: &Fragment| {
                let rows = fragment.rows().and_then(|rows| free.0.checked_sub(rows.max(LEAST_FRAGMENT_ROWS)));
                rows.zip(free.1.checked_sub(fragment.bytes())).map(|left| free = left).is_some()
            };
            let small: Vec<_> = std::iter::from_fn(|| self.fragments.next_if(&mut fits)).collect();

            if small.is_empty() {
                let Some(fragment) = self.fragments.next() else { return Ok(None) };
                self.current = Some(fragment.into_reader(stored, block_rows, budget)?);
                continue;
            }
            let per_thread = budget.tasks_per_thread(small.len());
            // Remote fragments are all started first, so that their waits overlap.
            let start = |fragment: Fragment| fragment.into_reader(stored, block_rows, budget);
            let small: Vec<_> = small
                .into_iter()
                .map(|fragment| {
                    if fragment.is_remote() { Either::Right(start(fragment)) } else { Either::Left(fragment) }
                })
                .collect();
            let read = |fragment: Either<Fragment, Result<FragmentReader, Error>>| {
                let mut block_reader = fragment.right_or_else(start)?;
                std::iter::from_fn(|| block_reader.next_block_group().transpose())
                    .collect::<Result<Vec<_>, _>>()
            };
            let fragments: Vec<_> = small.into_par_iter().with_min_len(per_thread).map(read).collect();
            let fragments = fragments.into_iter().collect::<Result<Vec<_>, _>>()?;
            return Ok(Some(fragments.into_iter().flatten().flatten().collect()));
        }
    }
}

impl BlockReader for Rows<'_> {
    fn next_block_group(&mut self) -> Result<Option<Vec<Block>>, Error> {
        self.progress.check()?;
        let Some(mut block_group) = self.next_stored()? else { return Ok(None) };
        self.progress.advance(block_group.iter().map(|block| block.rows as u64).sum());
        if let Some(projection) = &self.projection {
            let blocks: Vec<_> = block_group
                .into_par_iter()
                .map(|block| projection.convert(projection.apply(block)?))
                .collect();
            block_group = blocks.into_iter().collect::<Result<_, _>>()?;
            block_group.retain(|block| block.rows > 0);
        }
        for block in &mut block_group {
            block.first_row = self.next_row;
            self.next_row += block.rows as u64;
        }
        Ok(Some(block_group))
    }
}

impl Projection {
    /// Comes after the filters, since a row that they leave out need not be convertible.
    fn convert(&self, mut block: Block) -> Result<Block, Error> {
        for (output, slice) in self.outputs.iter().zip(&mut block.slices) {
            if let Output::Converted(_, field) = output {
                let refuse =
                    || Error::Inconvertible { file: self.file.clone(), column: field.name().clone() };
                *slice = slice.convert(field.data_type()).ok_or_else(refuse)?;
            }
        }
        Ok(block)
    }

    fn apply(&self, block: Block) -> Result<Block, Error> {
        let evaluate = |BoundCondition { condition, positions }: &BoundCondition| {
            condition
                .evaluate(&positions.iter().map(|&slot| &block.slices[slot]).collect::<Vec<_>>(), block.rows)
        };
        let output = |output: &Output| match output {
            Output::Stored(slot) | Output::Converted(slot, _) => Ok(block.slices[*slot].clone()),
            Output::Derived(bound) => {
                let (codes, values) = ColumnSlice::Plain(Arc::new(evaluate(bound)?)).into_coded();
                Ok(ColumnSlice::Coded { codes, values })
            }
        };
        let slices = self.outputs.iter().map(output).collect::<Result<Vec<_>, Error>>()?;
        let verdicts = self.filters.iter().map(evaluate).collect::<Result<Vec<BooleanArray>, _>>()?;
        let kept = verdicts.into_iter().reduce(|a, b| logic::and(&a, &b));
        let Some(kept) = kept.filter(|kept| kept.true_count() < kept.len()) else {
            return Ok(Block { slices, ..block });
        };
        let kept = FilterBuilder::new(&kept).optimize().build();
        Ok(Block {
            rows: kept.count(),
            slices: slices.iter().map(|slice| slice.filter(&kept)).collect(),
            ..block
        })
    }
}
