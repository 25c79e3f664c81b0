//! How much each feature tells about a target.
//!
//! Every score comes from a feature's table of weights by value and class. There are three ways to fill one:
//!
//! - A [`Counter`] (`stream/`) takes rows a block at a time, and keeps only the tables.
//! - [`rank`] (`frame/`) takes columns that are in memory. It can therefore bin a column with millions of values,
//!   and look at features together.
//! - [`rank_in_passes`] (`passes/`) finds the same bins in a few [`Pass`]es over rows that are not in memory, which
//!   an [`Executor`] may run on a cluster.
//!
//! All three count with `targets.rs` into a `Histogram`, bin its table with `binning.rs`, and score that with
//! `score.rs`. Weights are added in row order and tables are scored in value order, so no result depends on
//! threads, blocks or the instruction set.

mod binning;
mod entropy;
mod error;
mod frame;
mod histogram;
mod notes;
mod options;
mod outliers;
mod passes;
mod permutation;
mod report;
mod score;
mod sketch;
mod stream;
mod table;
mod target_stats;
mod targets;

pub use entropy::{Entropy, EntropyCounter, ValueEntropy};
pub use error::Error;
pub use frame::{binned, rank};
pub use notes::Note;
pub use options::{Binning, Measure, Scoring, Selection};
pub use passes::{Answer, Executor, Pass, count_keys, rank_in_passes};
pub use report::{
    ClassMeasures, FeatureMeasures, FeatureScore, NumberMeasures, Pair, Ranking, TargetMeasures,
};
pub use stream::{ColumnSpec, Counter, Overflow, TargetSpec};
pub use targets::check_weighting;
