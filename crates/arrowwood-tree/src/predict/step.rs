//! Splits as tests on keys.

use super::input::{Input, MISSING};
use crate::{Missing, Node, Split, Test};

/// What a node does with a key. Of two `children`, the first takes the keys that pass.
pub(super) enum Step<'a> {
    Leaf,
    /// Passes if `key + shift < bound`. A shift of 1 wraps the missing key round to pass.
    Below {
        feature: usize,
        shift: u64,
        bound: u64,
        children: [usize; 2],
    },
    /// Passes the levels whose bits are set.
    Marked {
        feature: usize,
        bits: Box<[u64]>,
        children: [usize; 2],
    },
    /// Passes the levels listed, which are too few among too many to be worth bits.
    Listed {
        feature: usize,
        levels: &'a [u32],
        children: [usize; 2],
    },
    Multiway(Branches<'a>),
    /// Stops the rows that are missing, to be shared among the children, and takes the step with the rest.
    Sharing {
        feature: usize,
        step: Box<Step<'a>>,
    },
}

/// The children of a multiway split.
pub(super) struct Branches<'a> {
    pub(super) feature: usize,
    levels: &'a [u32],
    first: usize,
    missing: Option<usize>,
}

impl<'a> Step<'a> {
    pub(super) fn new(node: &'a Node, inputs: &[Input]) -> Self {
        match &node.split {
            None => Self::Leaf,
            Some(split) if split.missing == Missing::Shared => {
                Self::Sharing { feature: split.feature, step: Box::new(Self::of(split, inputs)) }
            }
            Some(split) => Self::of(split, inputs),
        }
    }

    fn of(split: &'a Split, inputs: &[Input]) -> Self {
        let (feature, first, missing) = (split.feature, split.children.start, split.missing.child());
        let missing_goes_first = missing == Some(0);
        match &split.test {
            Test::IsKnown => Self::Below { feature, shift: 0, bound: MISSING, children: [first, first + 1] },
            Test::Threshold(threshold) => {
                let shift = u64::from(missing_goes_first);
                let bound = inputs[feature].first_key_above(threshold) + shift;
                Self::Below { feature, shift, bound, children: [first, first + 1] }
            }
            Test::Subset(sides) => {
                // Only the side that missing values avoid need be known; every other key goes with them.
                let side = usize::from(missing_goes_first);
                let (levels, children) = (&sides[side], [first + side, first + 1 - side]);
                match bits_of(levels) {
                    Some(bits) => Self::Marked { feature, bits, children },
                    None => Self::Listed { feature, levels, children },
                }
            }
            Test::Multiway(levels) => Self::Multiway(Branches { feature, levels, first, missing }),
        }
    }
}

impl Branches<'_> {
    /// The node that a key leads to, if it has a branch.
    pub(super) fn child(&self, key: u64) -> Option<usize> {
        let position = match key {
            MISSING => self.missing,
            _ => self.levels.binary_search_by_key(&key, |&level| level.into()).ok(),
        };
        Some(self.first + position?)
    }
}

/// Ascending levels as bits, with a last word of zeros; `None` if that would dwarf the list itself.
fn bits_of(levels: &[u32]) -> Option<Box<[u64]>> {
    let words = levels.last().map_or(0, |&last| last as usize / 64 + 1) + 1;
    (words <= 2 * levels.len() + 8).then(|| {
        let mut bits = vec![0; words];
        levels.iter().for_each(|&level| bits[level as usize / 64] |= 1 << (level % 64));
        bits.into()
    })
}

/// Whether a key's bit is set. Keys past the end read the word of zeros.
#[inline]
pub(super) fn contains(bits: &[u64], key: u64) -> bool {
    bits[(key / 64).min(bits.len() as u64 - 1) as usize] >> (key % 64) & 1 == 1
}
