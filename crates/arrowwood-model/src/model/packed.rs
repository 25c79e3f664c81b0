//! A forest's tree: a sixth of the size of a [`Tree`](super::Tree), and ready for rows as it stands.
//!
//! A cell is first made a 32-bit *key*: for an ordered feature, the number of the forest's thresholds below
//! it; for one of few levels, its level's bit. One test without a branch then serves nearly every split.

use super::binary_node::{BinaryNode, BinarySplit, Leaf, MissingRoute, Predicate};

/// The key of a missing value or an unseen level.
pub(crate) const MISSING_KEY: u32 = 1 << 31;
/// The most levels that can each have a bit. One more stays spare, so that a mask of levels is never empty.
pub(crate) const MASKED_LEVELS: usize = 30;
/// The threshold that no known value is above.
const ALL_KNOWN: u32 = MISSING_KEY - 1;

/// Splits in breadth-first order, and leaves likewise.
#[derive(Clone, Debug, PartialEq)]
pub struct PackedTree {
    splits: Vec<PackedSplit>,
    /// For each split, what prediction doesn't need.
    flags: Vec<SplitFlags>,
    /// For each split on levels, the number on each side, and then those levels.
    levels: Vec<u32>,
    /// The leaves of a tree of classes.
    shares: Vec<LeafClass>,
    /// The leaves of a tree of numbers, each as `width` figures.
    figures: Vec<f64>,
    width: usize,
    nodes: usize,
}

/// A split. A key takes the second child if `key & mask > bound`.
///
/// If the mask has no bit but that of [`MISSING_KEY`], the key is a level, and `bound` says where the
/// split's lists of levels start.
#[derive(Clone, Copy, Debug, PartialEq)]
struct PackedSplit {
    feature: u32,
    mask: u32,
    bound: u32,
    children: [NodeRef; 2],
}

/// What a file or an export needs of a split, and prediction doesn't.
#[derive(Clone, Copy, Debug, PartialEq)]
struct SplitFlags {
    is_learned: bool,
    is_subset: bool,
}

/// The keys that take the first of the two children that [`PackedTree::predicate`] gives.
pub(crate) enum PackedPredicate<'a> {
    /// Those for which `key & mask > bound`.
    Above {
        mask: u32,
        bound: u32,
    },
    Listed(&'a [u32]),
}

/// A class's weight in a leaf.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeafClass {
    pub class: u32,
    /// How many more of the same leaf follow.
    more: u32,
    pub weight: f64,
}

/// A node of a [`PackedTree`]: a split's position or, with the top bit set, a leaf's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NodeRef(u32);

impl NodeRef {
    const LEAF: u32 = 1 << 31;

    /// Whether the node has no children.
    #[inline]
    pub fn is_leaf(self) -> bool {
        self.0 >= Self::LEAF
    }

    #[inline]
    fn position(self) -> usize {
        (self.0 & !Self::LEAF) as usize
    }
}

impl PackedTree {
    /// An empty tree with room for so many splits. Nodes are then pushed in breadth-first order.
    #[inline]
    pub fn with_capacity(splits: usize) -> Self {
        let (splits, flags) = (Vec::with_capacity(splits), Vec::with_capacity(splits));
        Self {
            splits,
            flags,
            levels: Vec::new(),
            shares: Vec::new(),
            figures: Vec::new(),
            width: 0,
            nodes: 0,
        }
    }

    /// Whether every split has both its children.
    pub fn is_complete(&self) -> bool {
        self.nodes == 2 * self.splits.len() + 1
    }

    /// Adds a split on a feature with so many `levels`. Its threshold is a position among the feature's.
    #[inline]
    pub fn push_split(
        &mut self,
        feature: u32,
        predicate: &Predicate<u32>,
        route: MissingRoute,
        levels: usize,
    ) {
        self.attach(NodeRef(self.splits.len() as u32));
        let missing = if route.goes_second { MISSING_KEY } else { 0 };
        let (mask, bound) = match predicate {
            Predicate::AtMost(threshold) => (missing | !MISSING_KEY, *threshold),
            Predicate::IsKnown => (u32::MAX, ALL_KNOWN),
            Predicate::Subset(sides) => {
                let start = self.levels.len() as u32;
                self.levels.extend(sides.iter().map(|side| side.len() as u32));
                sides.iter().for_each(|side| self.levels.extend_from_slice(side));
                let bits = |side: &[u32]| side.iter().fold(0, |bits, level| bits | 1 << level);
                match (levels <= MASKED_LEVELS, route.goes_second) {
                    (true, true) => (!bits(&sides[0]), 0),
                    (true, false) => (bits(&sides[1]), 0),
                    (false, _) => (missing, start),
                }
            }
        };
        self.splits.push(PackedSplit { feature, mask, bound, children: [NodeRef::default(); 2] });
        self.flags.push(SplitFlags {
            is_learned: route.is_learned,
            is_subset: matches!(predicate, Predicate::Subset(_)),
        });
    }

    /// Adds a leaf, which must have some weight.
    #[inline]
    pub fn push_leaf(&mut self, leaf: &Leaf) {
        let leaves = self.splits.capacity() + 1;
        match leaf {
            Leaf::Classes(weights) => {
                self.attach(NodeRef(NodeRef::LEAF | self.shares.len() as u32));
                self.shares.reserve(if self.shares.is_empty() { leaves + leaves / 4 } else { 0 });
                let shares = weights.iter().zip((0..weights.len() as u32).rev());
                self.shares.extend(shares.map(|(&(class, weight), more)| LeafClass { class, more, weight }));
            }
            Leaf::Numbers(figures) => {
                self.attach(NodeRef(NodeRef::LEAF | (self.nodes - self.splits.len()) as u32));
                self.figures.reserve(if self.figures.is_empty() { leaves * figures.len() } else { 0 });
                self.width = figures.len();
                self.figures.extend_from_slice(figures);
            }
        }
    }

    /// Makes a node the next child that is wanted, in breadth-first order.
    #[inline]
    fn attach(&mut self, node: NodeRef) {
        if let Some(child) = self.nodes.checked_sub(1) {
            self.splits[child / 2].children[child % 2] = node;
        }
        self.nodes += 1;
    }

    /// The number of nodes.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a finished tree has a root")]
    pub fn len(&self) -> usize {
        self.nodes
    }

    /// The levels that its splits list, and the classes or targets that its leaves hold beyond their first.
    pub fn listed(&self) -> (usize, usize) {
        (
            self.levels.len(),
            (self.shares.len() + self.figures.len() / 2).saturating_sub(self.splits.len() + 1),
        )
    }

    /// The depth of the deepest leaf, which is that of the last split's children.
    pub fn depth(&self) -> usize {
        let (mut depth, mut level) = (0, 0..self.splits.len().min(1));
        while !level.is_empty() {
            let children = self.splits[level.clone()].iter().flat_map(|packed| packed.children);
            (depth, level) =
                (depth + 1, level.end..level.end + children.filter(|child| !child.is_leaf()).count());
        }
        depth
    }

    /// Each split's feature, and its threshold if it has one, to be renumbered.
    pub fn references(&mut self) -> impl Iterator<Item = (&mut u32, Option<&mut u32>)> {
        self.splits.iter_mut().zip(&self.flags).map(|(PackedSplit { feature, bound, .. }, flags)| {
            (feature, Some(bound).filter(|bound| !flags.is_subset && **bound != ALL_KNOWN))
        })
    }

    /// The nodes in breadth-first order.
    pub fn binary_nodes(&self) -> impl Iterator<Item = BinaryNode<u32>> {
        let mut lists = 0;
        let nodes = [self.root()].into_iter().chain(self.splits.iter().flat_map(|packed| packed.children));
        nodes.map(move |node| {
            if node.is_leaf() {
                return BinaryNode::Leaf(match self.shares.is_empty() {
                    true => Leaf::Numbers(self.figures(node).into()),
                    false => Leaf::Classes(
                        self.shares(node).iter().map(|share| (share.class, share.weight)).collect(),
                    ),
                });
            }
            let (PackedSplit { feature, mask, bound, .. }, flags) =
                (self.splits[node.position()], self.flags[node.position()]);
            let predicate = match bound {
                _ if flags.is_subset => {
                    let sides = self.sides(lists);
                    lists += 2 + sides[0].len() + sides[1].len();
                    Predicate::Subset(sides.map(Into::into))
                }
                ALL_KNOWN => Predicate::IsKnown,
                threshold => Predicate::AtMost(threshold),
            };
            let route = MissingRoute { goes_second: mask >= MISSING_KEY, is_learned: flags.is_learned };
            BinaryNode::Split(BinarySplit { feature, predicate, route, first_child: 2 * node.position() + 1 })
        })
    }

    /// The node at which every row starts.
    #[inline]
    pub fn root(&self) -> NodeRef {
        NodeRef(if self.splits.is_empty() { NodeRef::LEAF } else { 0 })
    }

    /// The feature that a split tests.
    #[inline]
    pub fn feature(&self, split: NodeRef) -> usize {
        self.splits[split.0 as usize].feature as usize
    }

    /// The child of a split that takes a key.
    #[inline]
    pub fn child(&self, split: NodeRef, key: u32) -> NodeRef {
        let packed = &self.splits[split.0 as usize];
        if packed.mask << 1 == 0 {
            return self.child_by_list(split, key);
        }
        let [first, second] = packed.children;
        std::hint::select_unpredictable(key & packed.mask > packed.bound, second, first)
    }

    /// A split as a predicate and two children, for sending many keys through it.
    #[inline]
    pub(crate) fn predicate(&self, split: NodeRef) -> (PackedPredicate<'_>, [NodeRef; 2]) {
        let PackedSplit { mask, bound, children, .. } = self.splits[split.0 as usize];
        if mask << 1 != 0 {
            return (PackedPredicate::Above { mask, bound }, [children[1], children[0]]);
        }
        // Only the side that missing values avoid need be searched.
        let side = usize::from(mask < MISSING_KEY);
        (PackedPredicate::Listed(self.sides(bound as usize)[side]), [children[side], children[1 - side]])
    }

    #[inline(never)]
    fn child_by_list(&self, split: NodeRef, level: u32) -> NodeRef {
        let (predicate, children) = self.predicate(split);
        children[usize::from(
            !matches!(predicate, PackedPredicate::Listed(levels) if levels.binary_search(&level).is_ok()),
        )]
    }

    #[inline]
    fn sides(&self, start: usize) -> [&[u32]; 2] {
        let (first, rest) = self.levels[start + 2..].split_at(self.levels[start] as usize);
        [first, &rest[..self.levels[start + 1] as usize]]
    }

    /// The classes of a leaf, as in [`Leaf::Classes`].
    #[inline]
    pub fn shares(&self, leaf: NodeRef) -> &[LeafClass] {
        let shares = &self.shares[leaf.position()..];
        &shares[..=shares[0].more as usize]
    }

    /// The figures of a leaf, as in [`Leaf::Numbers`].
    #[inline]
    pub fn figures(&self, leaf: NodeRef) -> &[f64] {
        &self.figures[leaf.position() * self.width..][..self.width]
    }
}
