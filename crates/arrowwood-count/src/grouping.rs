//! Reordering rows by a key.

use crate::element::slot;
use crate::{Code, Element, Kernel, Scratch};

/// A stable reordering of rows into key order, planned once and applied to many columns.
#[derive(Clone, Debug)]
pub struct Grouping {
    sizes: Vec<u32>,
    destinations: Vec<u32>,
}

impl Grouping {
    /// Plans to order rows by `keys`. Rows whose key is not below `groups` go last, in no group.
    pub fn new<C: Code>(keys: &[C], groups: usize) -> Self {
        let mut sizes = vec![0; groups];
        Kernel::detect().histogram(keys, &mut sizes);
        let mut next = vec![0; groups + 1];
        for group in 0..groups {
            next[group + 1] = next[group] + sizes[group];
        }
        let place = |&key| {
            let next = &mut next[slot(key).min(groups)];
            *next += 1;
            *next - 1
        };
        Self { sizes, destinations: keys.iter().map(place).collect() }
    }

    /// The number of rows in each group.
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    /// Reorders `values`, which has one value for each key.
    pub fn apply<T: Element>(&self, _kernel: Kernel, values: &mut [T], scratch: &mut Scratch) {
        let spare = scratch.take(values.len());
        for (&value, &destination) in values.iter().zip(&self.destinations) {
            spare[destination as usize] = value;
        }
        values.copy_from_slice(spare);
    }
}
