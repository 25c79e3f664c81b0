//! The buffers that a thread keeps from node to node, so that searching and dividing a node seldom allocate.

use arrowwood_count::Mask;
use arrowwood_model::internal::BinaryNode;

use super::{Buffers, Neighbours, SmallSubtreeBuffers};
use crate::histogram::moments::Moments;
use crate::histogram::{HistogramBuffers, RowBuffers};

/// One thread's reusable buffers.
#[derive(Default)]
pub(crate) struct Workspace {
    pub rows: RowBuffers,
    pub histogram: HistogramBuffers,
    pub search: Buffers,
    pub mask: Mask,
    pub moments: Vec<Moments>,
    /// The codes of the features that a node has drawn.
    pub fetched: Vec<Vec<u32>>,
    pub small_subtree: SmallSubtreeBuffers,
    pub binary_nodes: Vec<BinaryNode<Neighbours>>,
}

impl AsMut<RowBuffers> for Workspace {
    #[inline]
    fn as_mut(&mut self) -> &mut RowBuffers {
        &mut self.rows
    }
}
