//! The buffers that a thread keeps from node to node, so that searching and dividing a node seldom allocate.

use arrowwood_count::Mask;
use arrowwood_model::internal::Bud;

use super::{Buffers, Neighbours, TwigBuffers};
use crate::histogram::moments::Moments;
use crate::histogram::{RowBuffers, TallyBuffers};

/// One thread's reusable buffers.
#[derive(Default)]
pub(crate) struct Workspace {
    pub rows: RowBuffers,
    pub tally: TallyBuffers,
    pub search: Buffers,
    pub mask: Mask,
    pub moments: Vec<Moments>,
    /// The codes of the features that a node has drawn.
    pub fetched: Vec<Vec<u32>>,
    pub twig: TwigBuffers,
    pub buds: Vec<Bud<Neighbours>>,
}

impl AsMut<RowBuffers> for Workspace {
    #[inline]
    fn as_mut(&mut self) -> &mut RowBuffers {
        &mut self.rows
    }
}
