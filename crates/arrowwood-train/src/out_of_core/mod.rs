//! Training on a table that is not in memory, but in chunks: in a temporary file, or spread over a cluster.
//!
//! The top of the tree, its [`top`], is grown from sums. Each pass sends every chunk's rows down the tree so
//! far ([`router`]) and adds up what the open nodes need ([`probes`]). Once a node's rows would fit in memory
//! it waits. At the end one pass gathers the rows of all such nodes, and their branches are grown as usual
//! ([`finish`]).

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
