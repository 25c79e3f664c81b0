//! How much each feature tells about a target.
//!
//! Every score comes from a feature's table of weights by value and class. There are three ways to fill one:
//!
//! - A [`Counter`] takes rows a block at a time, and keeps only the tables.
//! - [`rank`] takes columns that are in memory. It can therefore bin a column with millions of values, and
//!   look at features together.
//! - [`rank_in_passes`] finds the same bins in a few [`Pass`]es over rows that are not in memory, and that
//!   may be spread over a cluster.
//!
//! Weights are added in row order and tables are scored in value order, so no result depends on threads,
//! blocks or the instruction set.

mod binning;
mod entropy;
mod error;
mod frame;
mod notes;
mod options;
mod outcomes;
mod outliers;
mod passes;
mod population;
mod report;
mod score;
mod shuffles;
mod sketch;
mod stream;
mod table;
mod tally;

pub use entropy::{Entropy, EntropyCounter, ValueEntropy};
pub use error::Error;
pub use frame::{binned, rank};
pub use notes::Note;
pub use options::{Binning, Measure, Scoring, Selection};
pub use outcomes::check_weighting;
pub use passes::{Answer, Pass, Shares, count_keys, rank_in_passes};
pub use report::{
    ClassMeasures, FeatureMeasures, FeatureScore, NumberMeasures, Pair, Ranking, TargetMeasures,
};
pub use stream::{ColumnSpec, Counter, Overflow, Subject};
