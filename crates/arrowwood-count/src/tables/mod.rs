//! Class-by-value tables for rows in any order.
//!
//! Once rows are grouped by class, a class's counts are a plain histogram of its codes, with no label in the
//! inner loop. The grouping is planned once, and then serves every feature:
//!
//! ```text
//! for each block of rows:
//!     grouped = the block's codes, stably ordered by class      Grouping::apply
//!     for each class: histogram(its run of grouped)             Kernel::histogram
//! ```
//!
//! Trees make the same two calls, but group a whole column in place and keep it so. A table with more cells than
//! rows is found by sorting instead, so that memory follows the rows.

mod dictionary;
mod table;

use std::cell::RefCell;

pub use dictionary::{DictionaryError, dictionary_tables};
use rayon::prelude::*;
pub use table::ClassTable;

use crate::backend::BYTE_CODES;
use crate::element::{slot, with_codes};
use crate::grouping::key_bits;
use crate::{Code, CodeSlice, Grouping, Kernel, Scratch};

/// The rows grouped by class at a time: few enough to stay in cache until they are counted.
const BLOCK_ROWS: usize = 32 * 1024;

/// The blocks in one parallel task, so that a few long features still use every core.
const TASK_BLOCKS: usize = 8;
/// A task counts in 32 bits, which this many blocks can't overflow.
const MAX_TASK_BLOCKS: usize = u32::MAX as usize / BLOCK_ROWS;

thread_local! {
    /// A block grouped by class, and the space to group it in. Clearing new buffers would take as long as
    /// counting.
    static BUFFERS: RefCell<[Scratch; 2]> = RefCell::default();
}

/// A feature and the class column have different numbers of rows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("feature {feature} has {rows} rows, but the class column has {expected}")]
#[non_exhaustive]
pub struct LengthMismatch {
    /// The feature's position.
    pub feature: usize,
    /// Its rows.
    pub rows: usize,
    /// The rows of the class column.
    pub expected: usize,
}

/// Counts every feature against the class, in parallel.
///
/// Each column comes with its number of levels, and a row whose code is not below that is left out.
///
/// ```
/// use arrowwood_count::{CodeSlice, Kernel, class_tables};
///
/// let outlook = (CodeSlice::U8(&[2, 2, 0, 1, 1]), 3);
/// let windy = (CodeSlice::U8(&[0, 1, 0, 0, 1]), 2);
/// let play = (CodeSlice::U8(&[0, 0, 1, 1, 0]), 2);
///
/// let tables = class_tables(Kernel::detect(), &[outlook, windy], play)?;
/// assert_eq!(tables[0].count(2, 0), 2);
/// assert!(tables[1].cells().eq([(0, 0, 1), (0, 1, 2), (1, 0, 2)]));
/// # Ok::<(), arrowwood_count::LengthMismatch>(())
/// ```
pub fn class_tables(
    kernel: Kernel,
    features: &[(CodeSlice, usize)],
    classes: (CodeSlice, usize),
) -> Result<Vec<ClassTable>, LengthMismatch> {
    let (labels, classes) = classes;
    if let Some(feature) = features.iter().position(|(codes, _)| codes.len() != labels.len()) {
        return Err(LengthMismatch { feature, rows: features[feature].0.len(), expected: labels.len() });
    }
    let counter = ClassCounter::new(kernel, labels, classes);
    Ok(features.par_iter().map(|&(codes, levels)| counter.count(codes, levels)).collect())
}

/// A class column, prepared once for counting any number of features against it.
#[derive(Debug)]
pub struct ClassCounter<'a> {
    kernel: Kernel,
    labels: CodeSlice<'a>,
    classes: usize,
    /// How to group each block by class, if that pays.
    blocks: Option<Vec<Grouping>>,
    /// Whether codes wider than a byte are grouped too, though vectors don't count them.
    groups_wide_codes: bool,
}

impl<'a> ClassCounter<'a> {
    /// Prepares to count the rows whose label is below `classes`. It groups them by class only where that is
    /// faster than one loop over codes and labels.
    pub fn new(kernel: Kernel, labels: CodeSlice<'a>, classes: usize) -> Self {
        // Counting rows with their labels costs about a scatter. Grouping may take half of that, and counting
        // the groups the rest.
        let blocks = (key_bits(classes) <= kernel.partitions_per_scatter().div_ceil(2))
            .then(|| with_codes!(labels, |labels| plan_blocks(kernel, labels, classes)));
        Self { kernel, labels, classes, blocks, groups_wide_codes: false }
    }

    /// A counter that groups rows by class as a tree does, whatever the kernel and the width of the codes.
    /// Any rows without a class have the label `classes`.
    fn grouping(kernel: Kernel, labels: CodeSlice<'a>, classes: usize, has_unlabelled: bool) -> Self {
        // A label outside every group would rule out the vector partition.
        let groups = classes + usize::from(has_unlabelled);
        // Each block's plan has a size for every class, which must not take more memory than its rows.
        let blocks =
            (groups <= BLOCK_ROWS).then(|| with_codes!(labels, |labels| plan_blocks(kernel, labels, groups)));
        Self { kernel, labels, classes, blocks, groups_wide_codes: true }
    }

    /// Each class that occurs, in order, and its number of rows.
    pub fn class_sizes(&self) -> Vec<(u32, u64)> {
        let mut sizes = vec![0; self.classes];
        match &self.blocks {
            Some(blocks) => blocks.iter().for_each(|block| {
                sizes.iter_mut().zip(block.sizes()).for_each(|(size, &more)| *size += u64::from(more));
            }),
            None => with_codes!(self.labels, |labels| for &label in labels {
                sizes.get_mut(slot(label)).into_iter().for_each(|size| *size += 1);
            }),
        }
        (0..).zip(sizes).filter(|&(_, size)| size > 0).collect()
    }

    /// Counts the rows whose code is below `levels`.
    ///
    /// # Panics
    /// If there is not one code for each label.
    pub fn count(&self, codes: CodeSlice, levels: usize) -> ClassTable {
        let Self { kernel, labels, classes, ref blocks, groups_wide_codes } = *self;
        assert_eq!(codes.len(), labels.len(), "there must be one code for each label");
        match (codes, blocks) {
            _ if !ClassTable::is_dense(levels, classes, labels.len()) => {
                with_codes!(codes, |codes| with_codes!(labels, |labels| count_sparse(
                    codes, levels, labels, classes
                )))
            }
            (CodeSlice::U8(codes), Some(blocks)) if levels <= BYTE_CODES => {
                count_grouped(kernel, codes, levels, blocks, classes)
            }
            (_, Some(blocks)) if groups_wide_codes => {
                with_codes!(codes, |codes| count_grouped(kernel, codes, levels, blocks, classes))
            }
            _ => with_codes!(codes, |codes| with_codes!(labels, |labels| count_dense(
                codes, levels, labels, classes
            ))),
        }
    }
}

fn plan_blocks<L: Code>(kernel: Kernel, labels: &[L], classes: usize) -> Vec<Grouping> {
    labels.par_chunks(BLOCK_ROWS).map(|labels| Grouping::planned_with(kernel, labels, classes)).collect()
}

/// Groups each block by class, which takes the label out of the counting loop.
fn count_grouped<C: Code>(
    kernel: Kernel,
    codes: &[C],
    levels: usize,
    blocks: &[Grouping],
    classes: usize,
) -> ClassTable {
    // Each task has a table of its own, so it must have rows enough to pay for one.
    let task_blocks = (levels * classes / BLOCK_ROWS).clamp(TASK_BLOCKS, MAX_TASK_BLOCKS);
    let tasks = codes.par_chunks(task_blocks * BLOCK_ROWS).zip(blocks.par_chunks(task_blocks));
    let parts = tasks.map(|(codes, blocks)| {
        let mut by_class = vec![0; classes * levels];
        BUFFERS.with_borrow_mut(|[grouped, scratch]| {
            for (codes, block) in codes.chunks(BLOCK_ROWS).zip(blocks) {
                let grouped = grouped.take(codes.len());
                block.apply_copy(kernel, codes, grouped, scratch);
                let mut rest = &grouped[..];
                for (counts, &size) in by_class.chunks_mut(levels).zip(block.sizes()) {
                    kernel.histogram(rest.split_off(..size as usize).unwrap_or_default(), counts);
                }
            }
        });
        let mut counts = Vec::with_capacity(levels * classes);
        for level in 0..levels {
            counts.extend((0..classes).map(|class| u64::from(by_class[class * levels + level])));
        }
        counts
    });
    add_up(parts, levels, classes)
}

fn count_dense<C: Code, L: Code>(codes: &[C], levels: usize, labels: &[L], classes: usize) -> ClassTable {
    // Each task has a table of its own, so it must have rows enough to pay for one.
    let task_rows = (TASK_BLOCKS * BLOCK_ROWS).max(levels * classes);
    let parts = codes.par_chunks(task_rows).zip(labels.par_chunks(task_rows)).map(|(codes, labels)| {
        let mut counts = vec![0; levels * classes];
        for (&code, &label) in codes.iter().zip(labels) {
            if slot(label) < classes
                && let Some(count) = counts.get_mut(slot(code) * classes + slot(label))
            {
                *count += 1;
            }
        }
        counts
    });
    add_up(parts, levels, classes)
}

fn count_sparse<C: Code, L: Code>(codes: &[C], levels: usize, labels: &[L], classes: usize) -> ClassTable {
    let rows =
        codes.iter().zip(labels).filter(|&(&code, &label)| slot(code) < levels && slot(label) < classes);
    let mut keys: Vec<u64> =
        rows.map(|(&code, &label)| u64::from(code.into()) << u32::BITS | u64::from(label.into())).collect();
    keys.sort_unstable();
    let cells =
        keys.chunk_by(u64::eq).map(|run| ((run[0] >> u32::BITS) as u32, run[0] as u32, run.len() as u64));
    ClassTable::sparse(levels, classes, cells.collect())
}

fn add_up(parts: impl ParallelIterator<Item = Vec<u64>>, levels: usize, classes: usize) -> ClassTable {
    let counts = parts.reduce_with(|mut counts, part| {
        counts.iter_mut().zip(part).for_each(|(count, more)| *count += more);
        counts
    });
    ClassTable::dense(levels, classes, counts.unwrap_or_default())
}
