//! A sequence that is sorted only as far as the search looks: a quicksort that skips hopeless ranges.

use std::ops::Range;

use super::cuts::Sequence;
use crate::histogram::{Channels, Group};

/// Gives the sums of an item's rows.
pub(super) trait Contents<T> {
    fn with_group<R>(&self, item: T, then: impl FnOnce(Group) -> R) -> R;
}

/// Keyed items in any order. A cut lies between distinct keys.
pub(super) struct LazilySorted<'a, K, T, C, N> {
    pub items: &'a mut [(K, T)],
    pub contents: C,
    /// Names a cut by the last item before it.
    pub name: N,
}

impl<S: Channels, K: Ord + Copy, T: Copy, C: Contents<T>, Cut: Copy, N: Fn((K, T)) -> Cut> Sequence<S>
    for LazilySorted<'_, K, T, C, N>
{
    type Cut = Cut;

    fn halve(&mut self, range: Range<usize>, sums: &mut S) -> Option<(usize, Cut)> {
        let items = &mut self.items[range.clone()];
        let mut last = pivot(items);
        let mut length = partition(items, |key| key <= last.0);
        if length == items.len() {
            length = partition(items, |key| key < last.0);
            last = *items[..length].iter().max_by_key(|item| item.0)?;
        }
        items[..length]
            .iter()
            .for_each(|&(_, item)| self.contents.with_group(item, |group| group.add_to(sums, 1)));
        Some((range.start + length, (self.name)(last)))
    }

    #[inline]
    fn walk(&mut self, range: Range<usize>, mut visit: impl FnMut(Group, Option<Cut>)) {
        let items = &mut self.items[range];
        items.sort_unstable_by_key(|item| item.0);
        for (index, &(key, item)) in items.iter().enumerate() {
            let is_last_of_key = items.get(index + 1).is_some_and(|next| next.0 != key);
            self.contents
                .with_group(item, |group| visit(group, is_last_of_key.then(|| (self.name)((key, item)))));
        }
    }
}

/// The median of a few items, from places that follow no pattern that real data has.
fn pivot<K: Ord + Copy, T: Copy>(items: &[(K, T)]) -> (K, T) {
    let length = items.len() as u64;
    let mut sample = [1, 2, 3, 4, 5].map(|draw: u64| {
        let fraction = (draw + length).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        items[((fraction * length) >> 32) as usize]
    });
    sample.sort_unstable_by_key(|item| item.0);
    sample[2]
}

/// Moves the chosen items to the front, without a branch on their keys, and counts them.
fn partition<K: Copy, T>(items: &mut [(K, T)], is_chosen: impl Fn(K) -> bool) -> usize {
    let mut length = 0;
    for index in 0..items.len() {
        let chosen = is_chosen(items[index].0);
        items.swap(length, index);
        length += usize::from(chosen);
    }
    length
}
