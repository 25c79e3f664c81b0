//! The rows to train on, wherever they are, and the one way to ask about them.
//!
//! A [`TrainingSet`] is a [`Dataset`] in memory, or a [`Chunked`] table in a temporary file or on a cluster. A
//! [`Task`] is a function of some rows whose answers merge exactly, so it is written once for all three.

mod audit;
pub(crate) mod chunked;
mod dataset;
mod extent;
mod outliers;
mod pick;
mod task;
mod training_set;

pub(crate) use audit::Audit;
pub use chunked::{Chunked, Cluster, encode, join};
pub(crate) use dataset::{ClassFactors, Recoding, check_classes};
pub use dataset::{Dataset, Labels, Numbers, check_frequencies, check_targets, check_weights};
pub(crate) use extent::Extent;
pub use outliers::{Outlier, Outliers, Tails};
pub use pick::Pick;
pub(crate) use task::{Batch, Merge, Shard, Shuffle, Task, Unordered};
pub use training_set::TrainingSet;

/// The integers that a histogram holds in each bin for a numeric target.
pub(crate) const MOMENT_CHANNELS: usize = 4;
