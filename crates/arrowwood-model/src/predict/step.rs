//! A tree's splits, compiled to predicates on the keys that `input.rs` makes.

use smallvec::SmallVec;

use super::input::{Input, MISSING};
use crate::model::{Missing, Node, Split, Test};

/// Those of most columns' levels lie in the step itself, which saves a second miss of the cache.
type Bits = SmallVec<[u64; 3]>;

/// What a node does with a key.
pub(super) enum Step<'a> {
    Leaf,
    /// The first of the `children` takes the keys that pass.
    Binary {
        feature: usize,
        predicate: KeyPredicate<'a>,
        children: [usize; 2],
    },
    Multiway(Branches<'a>),
    /// Stops the rows that are missing, to be shared among the children, and takes the step with the rest.
    Sharing {
        feature: usize,
        step: Box<Step<'a>>,
    },
}

/// The keys that a binary split passes.
pub(super) enum KeyPredicate<'a> {
    /// Those with `key + shift < bound`. A shift of 1 wraps the missing key round to pass.
    Below { shift: u64, bound: u64 },
    /// The levels whose bits are set.
    Marked(Bits),
    /// Levels that are too few among too many to be worth bits.
    Listed(&'a [u32]),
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
        let (predicate, passed) = match &split.test {
            Test::IsKnown => (KeyPredicate::Below { shift: 0, bound: MISSING }, 0),
            Test::Threshold(threshold) => {
                let shift = u64::from(missing_goes_first);
                (KeyPredicate::Below { shift, bound: inputs[feature].first_key_above(threshold) + shift }, 0)
            }
            Test::Subset(sides) => {
                // Only the side that missing values avoid need be known; every other key goes with them.
                let side = usize::from(missing_goes_first);
                (bits_of(&sides[side]).map_or(KeyPredicate::Listed(&sides[side]), KeyPredicate::Marked), side)
            }
            Test::Multiway(levels) => return Self::Multiway(Branches { feature, levels, first, missing }),
        };
        Self::Binary { feature, predicate, children: [first + passed, first + 1 - passed] }
    }
}

impl KeyPredicate<'_> {
    #[inline(always)]
    pub(super) fn passes(&self, key: u64) -> bool {
        match self {
            Self::Below { shift, bound } => key.wrapping_add(*shift) < *bound,
            // Keys past the end read the word of zeros.
            Self::Marked(bits) => bits[(key / 64).min(bits.len() as u64 - 1) as usize] >> (key % 64) & 1 == 1,
            Self::Listed(levels) => levels.binary_search_by_key(&key, |&level| level.into()).is_ok(),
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
fn bits_of(levels: &[u32]) -> Option<Bits> {
    let words = levels.last().map_or(0, |&last| last as usize / 64 + 1) + 1;
    (words <= 2 * levels.len() + 8).then(|| {
        let mut bits = Bits::from_elem(0, words);
        levels.iter().for_each(|&level| bits[level as usize / 64] |= 1 << (level % 64));
        bits
    })
}
