//! Keeps trees within a memory limit.
//!
//! A tree's size can't be known before it is grown, so the builder charges each node to a budget and stops when
//! that is spent. The share of the rows that had reached their leaves by then says what the whole would take.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrowwood_model::Algorithm;

use crate::error::Error;
use crate::options::{CategoricalSplit, Options};

/// What a node takes at the peak, which is when its tree is renumbered or saved.
pub(crate) const NODE_BYTES: u64 = 230;
/// And for each class that it holds.
const CLASS_BYTES: u64 = 36;
/// With more classes than these, sharing nodes takes so many bytes for each class of each column.
const FEW_CLASSES: u64 = 8;
const SHARING_BYTES: u64 = 256 << 10;
/// A large table's default tree stops at noise, and seldom has more than a node for this many rows.
const LARGE_TABLE_ROWS_A_NODE: u64 = 64;

/// The memory that training may use beside its rows.
#[derive(Clone, Copy, Debug)]
pub struct MemoryLimit {
    /// The bytes that trees may take.
    pub trees: u64,
    /// The bytes that are free before any tree is grown, which include those.
    pub idle: u64,
}

impl Default for MemoryLimit {
    fn default() -> Self {
        Self { trees: u64::MAX, idle: u64::MAX }
    }
}

/// The bytes that one tree may take. Clones share what is spent.
#[derive(Clone, Debug)]
pub(crate) struct TreeBudget {
    /// The bytes for all the trees that are held at once, and how many like this one they amount to.
    limit: u64,
    trees: f64,
    classes: u64,
    spent: Arc<Spent>,
}

#[derive(Debug, Default)]
struct Spent {
    bytes: AtomicU64,
    /// The rows that reached their leaves within the budget.
    rows: AtomicU64,
}

impl Default for TreeBudget {
    fn default() -> Self {
        Self::new(u64::MAX, 0)
    }
}

impl TreeBudget {
    /// For a target of so many classes.
    pub fn new(limit: u64, classes: usize) -> Self {
        Self { limit, trees: 1.0, classes: classes as u64, spent: Arc::default() }
    }

    /// A budget with nothing spent, for one of so many `trees` that share this one's limit.
    pub fn for_one_of(&self, trees: f64) -> Self {
        Self { trees: self.trees * trees, spent: Arc::default(), ..*self }
    }

    /// What a node of so many rows takes, apart from any levels that its split lists.
    pub fn node_bytes(&self, rows: usize) -> u64 {
        NODE_BYTES + CLASS_BYTES * self.classes.min(rows as u64)
    }

    /// Whether there is room for threads to share the nodes of a table of so many `columns`. With many classes,
    /// the histograms that they pass to each other can leave the allocator holding dozens of nodes' worth.
    pub fn allows_sharing(&self, columns: usize) -> bool {
        self.classes <= FEW_CLASSES || columns as u64 * self.classes * SHARING_BYTES <= self.limit
    }

    /// Records more nodes, and the rows whose leaves are among them.
    pub fn spend(&self, bytes: u64, rows: usize) {
        if !self.is_spent() {
            self.spent.bytes.fetch_add(bytes, Relaxed);
            self.spent.rows.fetch_add(rows as u64, Relaxed);
        }
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.spent.bytes.load(Relaxed) as f64 * self.trees > self.limit as f64
    }

    /// Refuses a tree of so many `rows` that was cut short.
    pub fn check(&self, rows: u64) -> Result<(), Error> {
        let [bytes, finished] = [&self.spent.bytes, &self.spent.rows].map(|spent| spent.load(Relaxed) as f64);
        match self.is_spent() {
            true => self.admit(bytes * self.trees * (rows as f64 / finished.max(1.0)).max(1.0)),
            false => Ok(()),
        }
    }

    /// Refuses more bytes than all the trees together may take.
    pub fn admit(&self, bytes: f64) -> Result<(), Error> {
        match bytes > self.limit as f64 {
            true => Err(Error::TreesOverLimit { bytes: bytes as u64, limit: self.limit }),
            false => Ok(()),
        }
    }
}

impl Options {
    /// The most that trees on so many rows are likely to take, for deciding how much memory the rows may have.
    pub fn likely_tree_bytes(&self, rows: u64) -> u64 {
        let is_multiway = self
            .categorical_split
            .map_or(matches!(self.algorithm, Algorithm::C45 | Algorithm::Id3), |shape| {
                shape == CategoricalSplit::Multiway
            });
        let by_depth = self
            .max_depth
            .filter(|_| !is_multiway)
            .and_then(|depth| 2_u64.checked_pow(depth.try_into().ok()?));
        let leaves = [by_depth, self.max_leaves.map(|leaves| leaves as u64)]
            .into_iter()
            .flatten()
            .fold(rows, u64::min);
        let nodes = leaves.saturating_mul(2);
        let nodes = match self.algorithm {
            Algorithm::Auto if rows > super::LARGE_ROWS as u64 => nodes.min(rows / LARGE_TABLE_ROWS_A_NODE),
            // Two ways of growing are compared, on up to ten folds each.
            Algorithm::Auto => nodes.saturating_mul(20),
            _ => nodes,
        };
        nodes.saturating_mul(NODE_BYTES)
    }
}
