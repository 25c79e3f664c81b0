//! Grows a tree on a table that is not in memory, but in chunks. The tree is the same as in memory.
//!
//! 1. The [`top`] of the tree is grown from histograms. Each pass sends every chunk's rows down the tree so far
//!    ([`router`]), and adds up what the open nodes need ([`tasks`]).
//! 2. A node whose rows would fit in memory waits.
//! 3. One last pass shuffles the rows of those nodes into partitions, and their subtrees are grown as usual
//!    ([`finish`]).

mod finish;
mod replay;
mod router;
mod tasks;
mod top;
mod weights;

pub(crate) use finish::Finish;
pub(crate) use tasks::{Average, Count, RefineBins};
pub(crate) use top::Root;
pub(crate) use weights::UsedBits;
