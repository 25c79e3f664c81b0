//! Training on a table that is not in memory, but in chunks: in a temporary file, or spread over a cluster.
//!
//! The top of the tree, its [`crown`], is grown from sums. Each pass sends every chunk's rows down the tree so
//! far ([`sorter`]) and adds up what the open nodes need ([`probes`]). Once a node's rows would fit in memory
//! it waits. At the end one pass gathers the rows of all such nodes, and their branches are grown as usual
//! ([`finish`]).

mod crown;
mod finish;
mod probes;
mod replay;
mod sorter;
mod weighing;

pub(crate) use crown::Root;
pub(crate) use finish::Finish;
pub(crate) use probes::{Average, Count, Open};
pub(crate) use weighing::UsedBits;
