//! Reordering rows by a key.
//!
//! With few groups, this is a radix sort: one vector partition for each bit of the key, by masks that every
//! column shares. With many groups or wide values, each row is scattered straight to its place, as in a
//! counting sort.

use std::borrow::Cow;

use crate::element::slot;
use crate::{Code, CodeSet, CodeSlice, Element, Kernel, Mask, Scratch};

/// A stable reordering of rows into key order, planned once and applied to many columns.
///
/// ```
/// use arrowwood_count::{Grouping, Kernel, Scratch};
///
/// let by_class = Grouping::new(&[2u8, 0, 1, 0], 3);
/// assert_eq!(by_class.sizes(), [2, 1, 1]);
///
/// let mut heights = [1.5, 1.6, 1.7, 1.8];
/// by_class.apply(Kernel::detect(), &mut heights, &mut Scratch::default());
/// assert_eq!(heights, [1.6, 1.8, 1.7, 1.5]);
/// ```
#[derive(Clone, Debug)]
pub struct Grouping {
    sizes: Vec<u32>,
    /// A radix sort: one partition for each bit of the key, lowest first. Empty if it would never win.
    passes: Vec<Mask>,
    /// Where each row goes, unless the passes are few.
    destinations: Option<Vec<u32>>,
}

impl Grouping {
    /// Plans to order rows by `keys`. Rows whose key is not below `groups` go last, in no group.
    ///
    /// # Panics
    /// If there are 2³² keys or more.
    pub fn new<C: Code>(keys: &[C], groups: usize) -> Self {
        Self::planned_with(Kernel::detect(), keys, groups)
    }

    pub(crate) fn planned_with<C: Code>(kernel: Kernel, keys: &[C], groups: usize) -> Self {
        let rows = u32::try_from(keys.len()).expect("a grouping has fewer than 2^32 rows");
        let mut sizes = vec![0; groups];
        kernel.histogram(keys, &mut sizes);

        let bits = key_bits(groups);
        let no_strays = sizes.iter().sum::<u32>() == rows;
        // A scatter's plan takes four bytes a row, which 8-byte columns alone would not repay.
        let always_partition = no_strays && (bits == 1 || partitions_win::<u32>(kernel, bits));
        let may_partition = always_partition || no_strays && partitions_win::<u8>(kernel, bits);
        Self {
            passes: if may_partition { radix_passes(kernel, keys, groups, bits) } else { Vec::new() },
            destinations: (!always_partition).then(|| destinations(keys, &sizes)),
            sizes,
        }
    }

    /// The number of rows in each group.
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    /// Reorders `values` as the keys would be by a stable sort.
    ///
    /// # Panics
    /// If `values` does not have one value for each key.
    pub fn apply<T: Element>(&self, kernel: Kernel, values: &mut [T], scratch: &mut Scratch) {
        let passes = &self.passes;
        match &self.destinations {
            Some(destinations) if passes.is_empty() || !partitions_win::<T>(kernel, passes.len()) => {
                scatter(values, destinations, scratch);
            }
            _ => passes.iter().for_each(|mask| kernel.partition(values, mask, scratch)),
        }
    }

    /// Fills `values` with `source`, reordered.
    pub(crate) fn apply_copy<C: Code>(
        &self,
        kernel: Kernel,
        source: &[C],
        values: &mut [C],
        scratch: &mut Scratch,
    ) {
        if let (CodeSlice::U8(source), [first, rest @ ..]) = (CodeSlice::new(source), &self.passes[..]) {
            kernel.partition_copy(source, bytemuck::cast_slice_mut(values), first, scratch);
            rest.iter().for_each(|mask| kernel.partition(values, mask, scratch));
        } else {
            values.copy_from_slice(source);
            self.apply(kernel, values, scratch);
        }
    }
}

/// The partitions that it takes to order rows into `groups`.
pub(crate) fn key_bits(groups: usize) -> usize {
    (groups.max(2) - 1).ilog2() as usize + 1
}

fn partitions_win<T: Element>(kernel: Kernel, passes: usize) -> bool {
    passes * size_of::<T>() <= kernel.partitions_per_scatter()
}

fn radix_passes<C: Code>(kernel: Kernel, keys: &[C], groups: usize, bits: usize) -> Vec<Mask> {
    let mut keys = Cow::from(keys);
    let mut scratch = Scratch::default();
    let mut passes = vec![Mask::default(); bits];
    for (bit, mask) in passes.iter_mut().enumerate() {
        let first = CodeSet::of(groups, (0..groups as u32).filter(|key| key >> bit & 1 == 0));
        kernel.select(&keys, &first, mask);
        if bit + 1 < bits {
            kernel.partition(keys.to_mut(), mask, &mut scratch);
        }
    }
    passes
}

fn destinations<C: Code>(keys: &[C], sizes: &[u32]) -> Vec<u32> {
    let mut next = vec![0; sizes.len() + 1];
    for (group, size) in sizes.iter().enumerate() {
        next[group + 1] = next[group] + size;
    }
    let place = |&key| {
        let next = &mut next[slot(key).min(sizes.len())];
        *next += 1;
        *next - 1
    };
    keys.iter().map(place).collect()
}

fn scatter<T: Element>(values: &mut [T], destinations: &[u32], scratch: &mut Scratch) {
    assert_eq!(values.len(), destinations.len(), "there must be one value for each key");
    let spare = scratch.take(values.len());
    for (&value, &destination) in values.iter().zip(destinations) {
        spare[destination as usize] = value;
    }
    values.copy_from_slice(spare);
}
