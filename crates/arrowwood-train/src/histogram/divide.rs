//! Divides a node's rows among its children.
//!
//! A bit mask partitions every column in place, keeping the rows' order and so their grouping by class. Only the
//! smaller child is counted: the larger's histograms are the parent's less those.

use arrowwood_count::{Grouping, Kernel, Mask};

use super::codes::split_off;
use super::labels::parts;
use super::{NodeColumn, NodeLabels, RowBuffers, Rows, with_codes};
use crate::parallel::{Parallelism, concatenate};

/// Each column's slice lies in memory of its own, so it is asked for this many columns ahead.
const PREFETCH_COLUMNS: usize = 2;

impl<'a> Rows<'a> {
    /// Divides the rows into those in `mask` and the rest. Only a child that `is_open` gets columns.
    ///
    /// The smaller child's histograms are counted while its codes are in cache, and the larger's are what
    /// then remains of the parent's.
    pub fn bisect<W: AsMut<RowBuffers> + Default + Send>(
        self,
        kernel: Kernel,
        mask: &mut Mask,
        is_open: impl Fn(&NodeLabels) -> bool,
        parallelism: &mut Parallelism<W>,
    ) -> [Self; 2] {
        // The larger side goes first, so that only the smaller passes through scratch space.
        let swapped = mask.count() * 2 < mask.len();
        if swapped {
            mask.invert();
        }
        let (mask, length, scale) = (&*mask, mask.count(), self.labels.scale());
        let labels =
            parallelism.run(|workspace| self.labels.bisect(kernel, mask, &mut workspace.as_mut().scratch));
        let [mut larger, mut smaller] = labels.map(|labels| Self::leaf(self.depth + 1, labels));

        let (larger_is_open, smaller_is_open) = (is_open(&larger.labels), is_open(&smaller.labels));
        if larger_is_open || smaller_is_open {
            (larger.ids, larger.columns) = (self.ids, self.columns);

            let subtracts = larger_is_open && larger.labels.scale() == scale;
            // Counting a few rows twice, once on the parent's scale, beats counting all the others again.
            let own_scale = smaller.labels.scale();
            smaller.labels.rescale(scale);
            let divide = |columns: &mut [NodeColumn<'a>], workspace: &mut W| {
                let mut others = Vec::with_capacity(columns.len());
                // Moments are worked out once for all columns; classes are counted a column at a time.
                let batch = if scale.is_some() { columns.len() } else { 1 };
                for start in (0..columns.len()).step_by(batch.max(1)) {
                    if let Some(column) = columns.get(start + PREFETCH_COLUMNS) {
                        with_codes!(&column.codes, codes => kernel.prefetch(codes));
                    }
                    let columns = &mut columns[start..start + batch];
                    for column in columns.iter_mut() {
                        with_codes!(&mut column.codes, codes => kernel.partition(codes, mask, &mut workspace.as_mut().scratch));
                        others.push(column.split_off(length));
                        if !(column.histogram.is_empty()
                            || subtracts && column.wants_histogram(length, &larger.labels))
                        {
                            column.histogram = Vec::new();
                        }
                    }
                    let pairs = others[start..].iter_mut().zip(columns.iter());
                    let due =
                        pairs.filter(|(_, column)| !column.histogram.is_empty()).map(|(other, _)| other);
                    smaller.labels.count(kernel, due, &mut workspace.as_mut().counting);
                    for (column, other) in columns.iter_mut().zip(&others[start..]) {
                        column
                            .histogram
                            .iter_mut()
                            .zip(&other.histogram)
                            .for_each(|(cell, other)| *cell -= other);
                    }
                }
                others
            };
            let divide_ids = |workspace: &mut W| {
                if !larger.ids.is_empty() {
                    kernel.partition(larger.ids, mask, &mut workspace.as_mut().scratch);
                }
            };
            let shares = smaller.labels.shares();
            smaller.columns = parallelism.join(divide_ids, |parallelism| {
                parallelism.map_reduce(&mut larger.columns, shares, divide, concatenate)
            });
            smaller.ids = split_off(&mut larger.ids, length);
            if own_scale != scale {
                smaller.labels.rescale(own_scale);
                smaller.columns.iter_mut().for_each(|column| column.histogram = Vec::new());
            }
        }
        if swapped { [smaller, larger] } else { [larger, smaller] }
    }

    /// Divides the rows among `groups` children by their `keys`. Only a child that `is_open` gets columns.
    pub fn scatter<W: AsMut<RowBuffers> + Default + Send>(
        mut self,
        kernel: Kernel,
        keys: &[u32],
        groups: usize,
        is_open: impl Fn(&NodeLabels) -> bool,
        parallelism: &mut Parallelism<W>,
    ) -> Vec<Self> {
        let grouping = Grouping::new(keys, groups);
        let labels = parallelism
            .run(|workspace| self.labels.scatter(kernel, keys, &grouping, &mut workspace.as_mut().scratch));
        let mut children: Vec<Self> =
            labels.into_iter().map(|labels| Self::leaf(self.depth + 1, labels)).collect();
        if !children.iter().any(|child| is_open(&child.labels)) {
            return children;
        }

        if !self.ids.is_empty() {
            parallelism.run(|workspace| grouping.apply(kernel, self.ids, &mut workspace.as_mut().scratch));
        }
        let reorder = |columns: &mut [NodeColumn], workspace: &mut W| {
            for column in columns {
                with_codes!(&mut column.codes, codes => grouping.apply(kernel, codes, &mut workspace.as_mut().scratch));
            }
        };
        parallelism.map_reduce(&mut self.columns, 16, reorder, |(), ()| ());
        let mut end = keys.len();
        children.iter_mut().zip(parts(self.ids, grouping.sizes())).for_each(|(child, ids)| child.ids = ids);
        for child in children.iter_mut().rev() {
            end -= child.labels.len();
            let columns = self.columns.iter_mut().map(|column| column.split_off(end));
            if is_open(&child.labels) {
                child.columns = columns.collect();
            } else {
                columns.for_each(drop);
            }
        }
        children
    }

    fn leaf(depth: usize, labels: NodeLabels<'a>) -> Self {
        Self { depth, labels, ids: &mut [], columns: Vec::new() }
    }
}

impl NodeColumn<'_> {
    /// Keeps the first `length` rows, and returns the rest, uncounted.
    fn split_off(&mut self, length: usize) -> Self {
        Self { codes: self.codes.split_off(length), histogram: Vec::new(), ..*self }
    }
}
