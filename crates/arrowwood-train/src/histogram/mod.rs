//! The rows of a node, and the histograms counted from them.
//!
//! A node's rows are contiguous in every column, and grouped by class. Counting a class is then a plain count of
//! the codes in a slice, and a split reorders the slices in place and gives each child its part.
//!
//! A feature's *histogram* has a bin for each of its codes, and each bin has a few integer *channels* that add:
//! one for each class, or a numeric target's [`moments`]. Rows are weighted by integers too (`weights.rs`).
//! Integer sums are the same in any order, which is why threads and row order can't change a tree.

mod codes;
mod count;
mod divide;
mod feature;
mod fetch;
mod labels;
pub(crate) mod moments;
pub(crate) mod multi_target;
mod statistics;
mod store;
mod weights;

use arrowwood_count::{CodeSet, Kernel, Scratch};

use crate::parallel::Parallelism;

pub(crate) use codes::{ByWidth, Codes, with_codes};
pub(crate) use count::CountBuffers;
pub(crate) use statistics::ColumnStatistics;

pub(crate) use feature::{Channels, Group, Histogram, HistogramBuffers};
pub(crate) use fetch::FeatureSource;
pub(crate) use labels::{NodeLabels, Run, Targets};
pub(crate) use multi_target::{MultiTarget, TargetValues, runs};
pub(crate) use store::{Store, StoredColumn, TargetColumn, group};
pub(crate) use weights::{WeightScale, weight_classes};

/// A column keeps a histogram with a cell for every code and channel while it has at most this many cells a row.
/// Past that, it is quicker to count only the codes present, when they are wanted.
const HISTOGRAM_CELLS_A_ROW: usize = 4;

/// The rows that reach one node.
pub(crate) struct Rows<'a> {
    pub depth: usize,
    pub labels: NodeLabels<'a>,
    /// Each row's place in the source table, for looking up values in bins. Empty if no column is binned.
    pub ids: &'a mut [u32],
    /// The columns that may still vary, in the table's order.
    pub columns: Vec<NodeColumn<'a>>,
}

/// One feature's codes for the rows of one node.
pub(crate) struct NodeColumn<'a> {
    pub feature: u32,
    /// The number of codes, with that for missing values if there are any.
    pub slots: u32,
    /// The code for missing values, which follows all the others.
    pub missing: u32,
    pub codes: Codes<'a>,
    /// The channels of each code in turn, or empty if they have not been counted.
    pub histogram: Vec<i64>,
}

/// The part of a thread's workspace that counting and dividing rows need.
#[derive(Default)]
pub(crate) struct RowBuffers {
    counting: CountBuffers,
    scratch: Scratch,
}

impl NodeColumn<'_> {
    fn wants_histogram(&self, rows: usize, labels: &NodeLabels) -> bool {
        self.slots as usize * labels.channels() <= HISTOGRAM_CELLS_A_ROW * rows
    }
}

impl<'a> Rows<'a> {
    /// The column of a feature that is still in play.
    pub fn column(&self, feature: u32) -> &NodeColumn<'a> {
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

    /// Readies the rows for a search: drops absent classes, and counts the histograms that were not inherited.
    pub fn count<W: AsMut<RowBuffers> + Default + Send>(
        &mut self,
        kernel: Kernel,
        parallelism: &mut Parallelism<W>,
    ) {
        if let Some(kept) = self.labels.drop_absent_classes() {
            for column in &mut self.columns {
                let mut kept = kept.iter().cycle();
                column.histogram.retain(|_| kept.next() == Some(&true));
            }
        }
        let (labels, rows) = (&self.labels, self.labels.len());
        let is_due =
            |column: &NodeColumn| column.histogram.is_empty() && column.wants_histogram(rows, labels);
        if self.columns.iter().any(is_due) {
            let count = |columns: &mut [NodeColumn], workspace: &mut W| {
                labels.count(
                    kernel,
                    columns.iter_mut().filter(|column| is_due(column)),
                    &mut workspace.as_mut().counting,
                );
            };
            parallelism.map_reduce(&mut self.columns, labels.shares(), count, |(), ()| ());
        }
    }
}
