//! The rows of a node, and the tables counted from them.
//!
//! A node's rows are contiguous in every column, and grouped by class. Counting is then a plain histogram
//! of a slice, and a split reorders the slices in place and hands each child its part.
//!
//! Every statistic is a few integer *lanes* that add: one a class, or a numeric target's [`moments`].
//! Integer sums are the same in any order, which is why threads and row order can't change a tree.

mod census;
mod codes;
mod count;
mod divide;
mod fetch;
mod labels;
pub(crate) mod moments;
pub(crate) mod several;
mod store;
mod tally;
mod weights;

use arrowwood_count::{CodeSet, Kernel, Scratch};

use crate::parallel::Hands;

pub(crate) use census::Census;
pub(crate) use codes::{Codes, with_codes};
pub(crate) use count::CountBuffers;

pub(crate) use fetch::Stock;
pub(crate) use labels::{Labels, Run, Targets};
pub(crate) use several::{Responses, Several, runs};
pub(crate) use store::{Response, Store, StoredCodes, StoredColumn, group};
pub(crate) use tally::{Group, Lanes, Tally, TallyBuffers};
pub(crate) use weights::{Grain, weight_classes};

/// A column keeps a table with a cell for every code and lane while it has at most this many cells a row.
/// Past that, it is quicker to tally only the codes present, when they are wanted.
const TABLE_CELLS_A_ROW: usize = 4;

/// The rows that reach one node.
pub(crate) struct Rows<'a> {
    pub depth: usize,
    pub labels: Labels<'a>,
    /// Each row's place in the source table, for looking up values in bins. Empty if no column is binned.
    pub ids: &'a mut [u32],
    /// The columns that may still vary, in the table's order.
    pub columns: Vec<Column<'a>>,
}

/// One feature's codes for the rows of one node.
pub(crate) struct Column<'a> {
    pub feature: u32,
    /// The number of codes, with that for missing values if there are any.
    pub slots: u32,
    /// The code for missing values, which follows all the others.
    pub missing: u32,
    pub codes: Codes<'a>,
    /// The lanes of each code in turn, or empty if they have not been counted.
    pub table: Vec<i64>,
}

/// The part of a thread's workspace that counting and dividing rows need.
#[derive(Default)]
pub(crate) struct RowBuffers {
    counting: CountBuffers,
    scratch: Scratch,
}

impl Column<'_> {
    fn wants_table(&self, rows: usize, labels: &Labels) -> bool {
        self.slots as usize * labels.lanes() <= TABLE_CELLS_A_ROW * rows
    }
}

impl<'a> Rows<'a> {
    /// The column of a feature that is still in play.
    pub fn column(&self, feature: u32) -> &Column<'a> {
        &self.columns[self.columns.partition_point(|column| column.feature < feature)]
    }
    /// The position and order key of each row that lies in some bins of a feature, which is this column.
    pub fn keys_in(
        &self,
        feature: u32,
        column: &arrowwood_table::Column,
        bins: &CodeSet,
    ) -> impl Iterator<Item = (u32, u64)> + use<> {
        let (mut positions, mut keys) = (Vec::new(), Vec::new());
        Kernel::detect().positions(self.column(feature).codes.bytes(), bins, &mut positions);
        let ids: Vec<_> = positions.iter().map(|&position| self.ids[position as usize]).collect();
        column.bins().inspect(|bins| bins.gather(&ids, &mut keys));
        positions.into_iter().zip(keys)
    }

    /// Readies the rows for a search: drops absent classes, and counts the tables that were not inherited.
    pub fn count<W: AsMut<RowBuffers> + Default + Send>(&mut self, kernel: Kernel, hands: &mut Hands<W>) {
        if let Some(kept) = self.labels.drop_absent_classes() {
            for column in &mut self.columns {
                let mut kept = kept.iter().cycle();
                column.table.retain(|_| kept.next() == Some(&true));
            }
        }
        let (labels, rows) = (&self.labels, self.labels.len());
        let is_due = |column: &Column| column.table.is_empty() && column.wants_table(rows, labels);
        if self.columns.iter().any(is_due) {
            let count = |columns: &mut [Column], workspace: &mut W| {
                labels.count(
                    kernel,
                    columns.iter_mut().filter(|column| is_due(column)),
                    &mut workspace.as_mut().counting,
                );
            };
            hands.share(&mut self.columns, labels.shares(), count, |(), ()| ());
        }
    }
}
