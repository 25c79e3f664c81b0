//! Which features a node searches, and in what order: a Fisher-Yates shuffle that stops once enough of them vary.
//! Its seed is a hash of the path to the node, so threads can't change it.

use crate::random::draw;

/// How features are taken at each node.
#[derive(Clone, Copy)]
pub(crate) struct Drawing {
    /// How many to search, of those that vary in the node. More are taken until one gives a split.
    pub count: usize,
    /// Seeds a random order, which also settles ties. Without it, the order is the table's.
    pub seed: Option<u64>,
}

impl Drawing {
    /// Every feature, in the table's order.
    pub const ALL: Self = Self { count: usize::MAX, seed: None };

    /// The drawing for something that comes under this one, such as a child.
    #[inline]
    pub fn branch(self, position: usize) -> Self {
        Self { seed: self.seed.map(|seed| draw(seed, position as u64)), ..self }
    }
}

/// One node's draw from a list of features, which forgets those that prove constant.
pub(crate) struct Draw<'a> {
    features: &'a mut [u32],
    /// The features that vary are gathered at the front.
    kept: usize,
    taken: usize,
    state: Option<u64>,
}

impl<'a> Draw<'a> {
    #[inline]
    pub fn new(features: &'a mut [u32], drawing: Drawing) -> Self {
        Self { features, kept: 0, taken: 0, state: drawing.seed }
    }

    /// The next feature, which is forgotten unless it is kept.
    #[inline]
    pub fn take(&mut self) -> Option<u32> {
        let (&next, left) = (self.features.get(self.taken)?, (self.features.len() - self.taken) as u64);
        // Knuth's linear congruential generator, of which only the high bits are used.
        self.state = self.state.map(|state| state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
        let position = self.taken + (((self.state.unwrap_or(0) >> 32) * left) >> 32) as usize;
        self.taken += 1;
        Some(std::mem::replace(&mut self.features[position], next))
    }

    /// Keeps the feature that was last taken.
    #[inline]
    pub fn keep(&mut self, feature: u32) {
        self.features[self.kept] = feature;
        self.kept += 1;
    }

    /// The features kept so far, in turn.
    #[inline]
    pub fn kept(&self) -> &[u32] {
        &self.features[..self.kept]
    }

    /// Moves the features that may still vary to the front of the list, and counts them.
    #[inline]
    pub fn finish(self) -> usize {
        if self.kept < self.taken {
            self.features.copy_within(self.taken.., self.kept);
        }
        self.features.len() - (self.taken - self.kept)
    }
}
